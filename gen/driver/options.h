/* The command line. */
#ifndef KGEN_DRIVER_OPTIONS_H
#define KGEN_DRIVER_OPTIONS_H
#include "base/text.h"

enum { EXIT_FAULT = 1, EXIT_USAGE = 2 };

typedef struct Options {
    const char *program, *output_folder, *depfile;
    Strings import_folders, specs;
    bool check, explain, cpu_only, python, upgrade, verify;
    const struct Pass *dump; /* after which to print the IR and stop, or NULL */
} Options;

/* False if the program is done, with that exit status. */
bool parse_options(int count, char **arguments, Options *options, int *status);

#endif
