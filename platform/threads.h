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

/* Splits `count` items into `parts` contiguous ranges of nearly equal length, the same for the same
 * arguments, and returns when all are done. One thread may do several parts, in any order, so a part must
 * not wait for one that may not have started. */
void kg_run_parts(int parts, int64_t count, kg_part_function *function, void *context);
/* Dynamic scheduling, for uneven work: each of `parts` threads takes the next `run` items until none is
 * left. */
void kg_partition_runs(int parts, int64_t count, int64_t run, kg_part_function *function, void *context);
/* The same with about 8 runs a thread, which are long enough for the hardware prefetcher and short enough
 * to balance the load. */
static inline void kg_partition_evenly(int parts, int64_t count, kg_part_function *function, void *context) {
    if (parts == 1 || count == 1)
        function(context, 0, 0, count);
    else
        kg_partition_runs((int)kg_min(parts, count), count, kg_divide_up(count, 8 * (int64_t)parts), function,
                          context);
}

/* The shared counter behind kg_partition_runs. kg_take_runs is a part that takes runs from the kg_runs in
 * `context`. */
typedef struct kg_runs {
    int64_t next, count, run;
    kg_part_function *function;
    void *context;
} kg_runs;
kg_part_function kg_take_runs;

/* An ordered section, for items that threads take one at a time in rising order. kg_await_ticket returns
 * once every earlier item has called kg_pass_ticket. `ticket` starts at 0. Unlike at a barrier, a thread
 * that is descheduled after its own section delays nobody. */
void kg_await_ticket(const int64_t *ticket, int64_t item);
static inline void kg_pass_ticket(int64_t *ticket) { __atomic_fetch_add(ticket, 1, __ATOMIC_RELEASE); }

#endif
