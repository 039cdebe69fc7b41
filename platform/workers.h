/* The pool of worker threads. */
#ifndef KGEN_PLATFORM_WORKERS_H
#define KGEN_PLATFORM_WORKERS_H
#include "platform/threads.h"

/* As kg_run_parts, for two parts or more. */
void kg_run_on_workers(int parts, int64_t count, kg_part_function *function, void *context);

#endif
