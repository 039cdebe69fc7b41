#include "platform/threads.h"
#include "platform/workers.h"
#include <sched.h>

void kg_run_parts(int parts, int64_t count, kg_part_function *function, void *context) {
    if (parts == 1)
        function(context, 0, 0, count);
    else if (parts > 1)
        kg_run_on_workers(parts, count, function, context);
}

void kg_take_runs(void *context, int part, KG_UNUSED int64_t begin, KG_UNUSED int64_t end) {
    kg_runs *runs = context;
    for (int64_t first; (first = __atomic_fetch_add(&runs->next, runs->run, __ATOMIC_RELAXED)) < runs->count;)
        runs->function(runs->context, part, first, kg_min(first + runs->run, runs->count));
}

void kg_partition_runs(int parts, int64_t count, int64_t run, kg_part_function *function, void *context) {
    if (parts == 1)
        function(context, 0, 0, count);
    else
        kg_run_parts(parts, parts, kg_take_runs, &(kg_runs){0, count, run, function, context});
}

void kg_await_ticket(const int64_t *ticket, int64_t item) {
    enum { SPINS_BEFORE_YIELD = 4096 };
    for (int64_t tries = 0; __atomic_load_n(ticket, __ATOMIC_ACQUIRE) != item; tries++)
        if (tries >= SPINS_BEFORE_YIELD) sched_yield();
}
