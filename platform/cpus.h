/* Which CPUs the process may use, and how many threads an op gets. */
#ifndef KGEN_PLATFORM_CPUS_H
#define KGEN_PLATFORM_CPUS_H
#include <pthread.h>

enum { KG_MAX_THREADS = 1024 };

/* The CPUs in the process's affinity mask, or its cgroup's quota if that is lower. It is at least 1. */
int kg_cpu_count(void);
/* Lets a new thread run on any CPU of that mask, even if the thread that started it is pinned. */
void kg_unpin_thread(pthread_t thread);
/* Moves the calling thread from this CPU to another that it may use, without pinning it there. */
void kg_leave_cpu(int cpu);

/* How many threads a CPU op may use now, the calling one included. */
int kg_thread_count(void);

#endif
