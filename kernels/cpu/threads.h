/* How many threads a stage is worth. */
#ifndef KGEN_KERNELS_CPU_THREADS_H
#define KGEN_KERNELS_CPU_THREADS_H
#include "kernels/stage/space.h"
#include "platform/threads.h"

/* Waking a thread costs about a microsecond, and far more after a pause, so each must get this much work. A
 * unit is roughly one vectorised operation on one element. */
#define KG_WORK_PER_THREAD (INT64_C(1) << 17)

static inline int kg_threads_for_work(const kg_call *call, int64_t elements, int64_t cost) {
    return (int)kg_max(1, kg_min(call->threads, kg_length_product(elements, cost) / KG_WORK_PER_THREAD));
}

static inline int64_t kg_stage_cost(const kg_stage *stage) {
    return (int64_t)stage->cost + stage->load_count + stage->store_count + 2;
}

/* It never falls as `elements` grows, so scratch memory that is sized for an upper bound is enough. */
static inline int kg_stage_threads(const kg_call *call, const kg_stage *stage, int64_t elements) {
    return kg_threads_for_work(call, elements, kg_stage_cost(stage));
}

#endif
