/* Sharing work among threads. */
#ifndef KGEN_PLATFORM_THREADS_H
#define KGEN_PLATFORM_THREADS_H
#include <kgen/base.h>
#include <kgen/kernel/portable.h>

#define KG_CACHE_LINE 64

static inline int64_t kg_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t kg_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t kg_divide_up(int64_t a, int64_t b) { return a / b + (a % b != 0); }

/* Does items [begin, end) as part number `part`. */
typedef void kg_part_function(void *context, int part, int64_t begin, int64_t end);

/* Cuts `count` items into `parts` even runs, the same for the same arguments, and shares them among threads.
 * One thread may do several, in any order, so a part must not wait for one that may not have started. */
void kg_run_parts(int parts, int64_t count, kg_part_function *function, void *context);
/* For uneven work: each of `parts` threads takes `run` items at a time, until none is left. */
void kg_partition_runs(int parts, int64_t count, int64_t run, kg_part_function *function, void *context);
/* The same, in runs long enough for the prefetcher and many enough to even out. */
static inline void kg_partition_evenly(int parts, int64_t count, kg_part_function *function, void *context) {
    if (parts == 1 || count == 1)
        function(context, 0, 0, count);
    else
        kg_partition_runs((int)kg_min(parts, count), count, kg_divide_up(count, 8 * (int64_t)parts), function,
                          context);
}

/* What kg_partition_runs is made of: a part that takes runs from the kg_runs in `context`. */
typedef struct kg_runs {
    int64_t next, count, run;
    kg_part_function *function;
    void *context;
} kg_runs;
kg_part_function kg_take_runs;

/* A step that items take in order, when they are dealt one at a time. `ticket` starts at 0. Unlike a barrier,
 * it does not hold up the others while a thread that has had its turn is off its core. */
void kg_await_ticket(const int64_t *ticket, int64_t item);
static inline void kg_pass_ticket(int64_t *ticket) { __atomic_fetch_add(ticket, 1, __ATOMIC_RELEASE); }

#endif
