/* What both back ends need to know of the targets of scatters. */
#ifndef KGEN_KERNELS_STAGE_TARGETS_H
#define KGEN_KERNELS_STAGE_TARGETS_H
#include "kernels/stage/space.h"
#include <kgen/kernel/accumulators.h>

/* The bytes that belong to the target for certain: `run` of them from `start` on, and again after each
 * `period` if that is not 0. */
typedef struct kg_target_runs {
    int64_t start, run, period;
} kg_target_runs;
kg_target_runs kg_runs_of_target(const kg_call *call, int operand);

/* The offsets of the target's elements, in all of the batch, lie in [lowest, lowest + span). */
typedef struct kg_target_reach {
    int64_t lowest, span, elements;
} kg_target_reach;
kg_target_reach kg_reach_of_target(const kg_call *call, int operand);

/* A target's elements, in all of the batch, if it is dense and row-major, else 0. */
int64_t kg_dense_cells(const kg_call *call, int operand);

/* The length of the rows that the stage scatters, if they are contiguous in every target; else 0. */
int64_t kg_scattered_row_length(const kg_call *call, const kg_stage *stage);
/* The axis of the space along such rows, which must be longer than 1. */
int kg_axis_along_rows(const kg_stage *stage, const kg_space *space);

/* Returns whether the scatters with that owner need accumulators, and if so describes their table, without
 * its memory. Smaller lengths never give a larger table. */
bool kg_plan_accumulators(const kg_call *call, const kg_stage *stage, int owner, kg_accumulators *table);

static inline int kg_value_words(const kg_accumulator_def *def) {
    return def->parts * KG_PART_WORDS(def->kind);
}

static inline int64_t kg_slot_bytes(const kg_accumulators *table) {
    return table->slot_words * (int64_t)sizeof *table->words;
}

#endif
