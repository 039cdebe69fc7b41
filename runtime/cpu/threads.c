#include "cpu/threads.h"
#include <sched.h>

#ifdef _OPENMP
#define OPENMP(directive) _Pragma(#directive)
#else
#define OPENMP(directive)
#endif

static int64_t part_start(int parts, int64_t count, int part) {
    return count / parts * part + kg_least(part, count % parts);
}

void kg_run_parts(int parts, int64_t count, kg_part_function *function, void *context) {
    /* OpenMP's own `if` clause is slow even when it is false. */
    if (parts == 1) {
        function(context, 0, 0, count);
        return;
    }
    /* A loop, because the team may be smaller than we ask. */
    OPENMP(omp parallel for num_threads(parts) schedule(static, 1))
    for (int part = 0; part < parts; part++)
        function(context, part, part_start(parts, count, part), part_start(parts, count, part + 1));
}

typedef struct dealer {
    int64_t next, count, run;
    kg_part_function *function;
    void *context;
} dealer;

static void take_runs(void *context, int part, KG_UNUSED int64_t begin, KG_UNUSED int64_t end) {
    dealer *deck = context;
    for (int64_t first; (first = __atomic_fetch_add(&deck->next, deck->run, __ATOMIC_RELAXED)) < deck->count;)
        deck->function(deck->context, part, first, kg_least(first + deck->run, deck->count));
}

void kg_deal_runs(int parts, int64_t count, int64_t run, kg_part_function *function, void *context) {
    if (parts == 1)
        function(context, 0, 0, count);
    else
        kg_run_parts(parts, parts, take_runs, &(dealer){0, count, run, function, context});
}

void kg_offer_items(int count, kg_part_function *function, void *context) {
    for (int item = 0; item < count; item++) {
        OPENMP(omp task firstprivate(item, function, context))
        function(context, item, item, item + 1);
    }
    OPENMP(omp taskwait)
}

void kg_await_turn(const int64_t *turn, int64_t item) {
    enum { PATIENCE = 4096 };
    for (int64_t tries = 0; __atomic_load_n(turn, __ATOMIC_ACQUIRE) != item; tries++)
        if (tries >= PATIENCE) sched_yield();
}
