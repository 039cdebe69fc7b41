/* What both back ends need to know of a scatter's target. */
#ifndef KGEN_KERNELS_STAGE_TARGETS_H
#define KGEN_KERNELS_STAGE_TARGETS_H
#include "runtime/call/call.h"
#include <kgen/kernel/accumulators.h>

/* The bytes that belong to the target for certain: `run` of them from `start` on, and again after each
 * `period` if that is not 0. */
typedef struct kg_target_runs {
    int64_t start, run, period;
} kg_target_runs;
kg_target_runs kg_runs_of_target(const kg_call *call, const kg_stage *stage);

/* Returns whether the scatter needs accumulators, and if so describes their table, without its memory.
 * Smaller lengths never give a larger table. */
bool kg_plan_accumulators(const kg_call *call, const kg_stage *stage, kg_accumulators *table);

static inline int kg_value_words(const kg_stage *stage) {
    return stage->accumulator.parts * KG_PART_WORDS(stage->accumulator.kind);
}

static inline int64_t kg_slot_bytes(const kg_accumulators *table) {
    return table->slot_words * (int64_t)sizeof *table->words;
}

#endif
