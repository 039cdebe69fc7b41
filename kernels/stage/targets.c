/* Where a scatter's target lies in memory, and whether its updates may go straight there. */
#include "kernels/stage/targets.h"
#include <stdlib.h>

/* Up to this many updates of an element go straight to the target. They round no more often than a pairwise
 * sum of a few hundred terms does. */
enum { MAX_DIRECT_UPDATES = 8 };

typedef struct target_axes {
    int count;
    int64_t lengths[2 * KG_MAX_DIMS], strides[2 * KG_MAX_DIMS];
} target_axes;

/* The offsets of the target's elements, in all of the batch, lie in [lowest, lowest + span). */
typedef struct target_reach {
    int64_t lowest, span, elements;
} target_reach;

/* Sizes saturate where no allocation can succeed, so that sums of a few do not overflow. */
static int64_t capped(int64_t size) { return size < KG_MAX_LENGTH ? size : KG_MAX_LENGTH; }
static int64_t capped_product(int64_t a, int64_t b) { return capped(kg_length_product(a, b)); }

static void add_axis(target_axes *axes, int64_t length, int64_t stride) {
    if (length == 1) return;
    axes->lengths[axes->count] = length;
    axes->strides[axes->count++] = stride;
}

static void find_axes(const kg_call *call, const kg_stage *stage, target_axes *axes) {
    const kg_operand_def *def = &call->variant->operands[stage->target];
    const kg_operand *target = &call->operands[stage->target];
    axes->count = 0;
    for (int b = 0; def->batched && b < call->batch_rank; b++)
        add_axis(axes, call->batch_shape[b], target->batch_strides[b]);
    for (int d = 0; d < def->rank; d++)
        add_axis(axes, kg_call_extent(call, def->lengths[d]).capacity, target->strides[d]);
}

static target_reach reach_of(const target_axes *axes) {
    target_reach reach = {0, 1, 1};
    for (int a = 0; a < axes->count; a++)
        if (axes->lengths[a] == 0) return (target_reach){0, 0, 0};
    for (int a = 0; a < axes->count; a++) {
        int64_t distance = capped_product(axes->lengths[a] - 1, llabs(axes->strides[a]));
        if (axes->strides[a] < 0) reach.lowest -= distance;
        reach.span = capped(reach.span + distance);
        reach.elements = capped_product(reach.elements, axes->lengths[a]);
    }
    return reach;
}

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
    return b ? greatest_common_divisor(b, a % b) : a;
}

kg_target_runs kg_runs_of_target(const kg_call *call, const kg_stage *stage) {
    const kg_operand *target = &call->operands[stage->target];
    target_axes axes;
    find_axes(call, stage, &axes);
    target_reach reach = reach_of(&axes);
    if (reach.elements == 0) return (kg_target_runs){0, 0, 0};

    /* An axis whose stride is the run so far extends it. The others repeat it. */
    int64_t run = 1, period = 0;
    for (int pass = 0; pass < axes.count; pass++)
        for (int a = 0; a < axes.count; a++)
            if (llabs(axes.strides[a]) == run) {
                run *= axes.lengths[a];
                axes.strides[a] = 0;
            }
    for (int a = 0; a < axes.count; a++) period = greatest_common_divisor(llabs(axes.strides[a]), period);
    if (period && period < run) run = period = 1;
    return (kg_target_runs){(int64_t)(intptr_t)target->data + reach.lowest * target->size, run * target->size,
                            period * target->size};
}

/* The trip count of the stage's loops that have a bit in `loops`. A range from the data counts as
 * unbounded. */
static int64_t iterations(const kg_call *call, const kg_stage *stage, uint32_t loops, bool over_batch) {
    int64_t count = over_batch && stage->batch != KG_BATCH_NONE ? call->batch.capacity : 1;
    for (int a = 0; a < stage->outer_rank; a++)
        if (loops >> a & 1) count = capped_product(count, kg_call_extent(call, stage->axes[a]).capacity);
    return capped_product(count, loops >> stage->outer_rank & 1 ? KG_MAX_LENGTH : 1);
}

bool kg_plan_accumulators(const kg_call *call, const kg_stage *stage, kg_accumulators *table) {
    const kg_accumulator_def *def = &stage->accumulator;
    if (def->kind == KG_ACCUMULATE_NONE) return false;
    bool batch_collides = !call->variant->operands[stage->target].batched;
    if (def->optional && iterations(call, stage, def->colliding_loops, batch_collides) <= MAX_DIRECT_UPDATES)
        return false;

    target_axes axes;
    find_axes(call, stage, &axes);
    target_reach reach = reach_of(&axes);
    int64_t updates = iterations(call, stage, def->loops, true);
    int64_t places = capped_product(reach.elements, def->places);
    *table = (kg_accumulators){.lowest = reach.lowest, .numbers = capped_product(reach.span, def->numbers)};
    kg_size_accumulators(table, kg_value_words(stage), updates < places ? updates : places);
    return true;
}
