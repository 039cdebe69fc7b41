/* Looking at this process from inside, and trying things in a child of it. */
#ifndef KGEN_TESTS_THREADS_PROBES_H
#define KGEN_TESTS_THREADS_PROBES_H
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define MIB (INT64_C(1) << 20)

/* A check for where CHECK cannot jump from: a child or another thread. A failed one ends the process. */
#define REQUIRE(condition) ((condition) ? (void)0 : fail_requirement(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void fail_requirement(const char *file, int line, const char *condition);

/* Whether a forked child gets through the function. One that hangs is killed. */
bool passes_in_child(void (*function)(void));

enum { MAX_WORKERS = 64 };
/* Gives the number of kgen's threads, and their ids if `ids` is not NULL. */
int find_workers(pid_t ids[MAX_WORKERS]);
/* A size in /proc/self/status, such as "VmSize". */
int64_t status_bytes(const char *name);
/* The number of threads in what `report`, which is kg_report, prints. */
int threads_in_report(void (*report)(FILE *file));

#endif
