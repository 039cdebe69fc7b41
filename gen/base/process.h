/* Running another program, with no shell. */
#ifndef KGEN_BASE_PROCESS_H
#define KGEN_BASE_PROCESS_H

/* Runs it in `folder`. Returns its output, or NULL with what went wrong. Its error messages go to ours. */
const char *run_program(const char *const *command, const char *folder, const char *input,
                        const char **problem);

#endif
