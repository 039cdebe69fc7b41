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

/* Sizes saturate where no allocation can succeed, so that sums of a few do not overflow. */
static int64_t capped(int64_t size) { return size < KG_MAX_LENGTH ? size : KG_MAX_LENGTH; }
static int64_t capped_product(int64_t a, int64_t b) { return capped(kg_length_product(a, b)); }

static void add_axis(target_axes *axes, int64_t length, int64_t stride) {
    if (length == 1) return;
    axes->lengths[axes->count] = length;
    axes->strides[axes->count++] = stride;
}

static void find_axes(const kg_call *call, int operand, target_axes *axes) {
    const kg_operand_def *def = &call->variant->operands[operand];
    const kg_operand *target = &call->operands[operand];
    axes->count = 0;
    for (int b = 0; def->batched && b < call->batch_rank; b++)
        add_axis(axes, call->batch_shape[b], target->batch_strides[b]);
    for (int d = 0; d < def->rank; d++)
        add_axis(axes, kg_call_extent(call, def->lengths[d]).capacity, target->strides[d]);
}

static kg_target_reach reach_of(const target_axes *axes) {
    kg_target_reach reach = {0, 1, 1};
    for (int a = 0; a < axes->count; a++)
        if (axes->lengths[a] == 0) return (kg_target_reach){0, 0, 0};
    for (int a = 0; a < axes->count; a++) {
        int64_t distance = capped_product(axes->lengths[a] - 1, llabs(axes->strides[a]));
        if (axes->strides[a] < 0) reach.lowest -= distance;
        reach.span = capped(reach.span + distance);
        reach.elements = capped_product(reach.elements, axes->lengths[a]);
    }
    return reach;
}

kg_target_reach kg_reach_of_target(const kg_call *call, int operand) {
    target_axes axes;
    find_axes(call, operand, &axes);
    return reach_of(&axes);
}

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
    return b ? greatest_common_divisor(b, a % b) : a;
}

kg_target_runs kg_runs_of_target(const kg_call *call, int operand) {
    const kg_operand *target = &call->operands[operand];
    target_axes axes;
    find_axes(call, operand, &axes);
    kg_target_reach reach = reach_of(&axes);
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

int64_t kg_dense_cells(const kg_call *call, int operand) {
    target_axes axes;
    find_axes(call, operand, &axes);
    int64_t cells = 1;
    for (int a = axes.count - 1; a >= 0; a--) {
        if (axes.strides[a] != cells) return 0;
        cells = capped_product(cells, axes.lengths[a]);
    }
    return cells;
}

int64_t kg_scattered_row_length(const kg_call *call, const kg_stage *stage) {
    if (stage->scatters->column_axis < 0) return 0;
    for (int k = 0; k < stage->scatter_count; k++) {
        int target = stage->scatters[k].target;
        if (call->operands[target].strides[call->variant->operands[target].rank - 1] != 1) return 0;
    }
    return kg_call_extent(call, stage->axes[stage->scatters->column_axis]).capacity;
}

/* A target's elements do not overlap, so no other axis moves its offset by 1. */
int kg_axis_along_rows(const kg_stage *stage, const kg_space *space) {
    int axis = space->outer_rank - 1;
    while (axis > 0 && space->accesses[stage->scatters->offset_access].strides[axis] != 1) axis--;
    return axis;
}

/* The trip count of the stage's loops that have a bit in `loops`. A range from the data counts as
 * unbounded. */
static int64_t iterations(const kg_call *call, const kg_stage *stage, uint32_t loops, bool over_batch) {
    int64_t count = over_batch && stage->batch != KG_BATCH_NONE ? call->batch.capacity : 1;
    for (int a = 0; a < stage->outer_rank; a++)
        if (loops >> a & 1) count = capped_product(count, kg_call_extent(call, stage->axes[a]).capacity);
    return capped_product(count, loops >> stage->outer_rank & 1 ? KG_MAX_LENGTH : 1);
}

bool kg_plan_accumulators(const kg_call *call, const kg_stage *stage, int owner, kg_accumulators *table) {
    const kg_accumulator_def *def = &stage->scatters[owner].accumulator;
    if (def->kind == KG_ACCUMULATE_NONE) return false;
    int target = stage->scatters[owner].target;
    bool batch_collides = !call->variant->operands[target].batched;
    int64_t updates = 0, collisions = 0;
    for (const kg_scatter_def *scatter = stage->scatters; scatter < stage->scatters + stage->scatter_count;
         scatter++) {
        if (scatter->owner != owner) continue;
        updates = capped(updates + iterations(call, stage, def->loops, true));
        collisions += iterations(call, stage, scatter->accumulator.colliding_loops, batch_collides);
    }
    if (def->optional && collisions <= MAX_DIRECT_UPDATES) return false;

    kg_target_reach reach = kg_reach_of_target(call, target);
    int64_t places = capped_product(reach.elements, def->places);
    *table = (kg_accumulators){.lowest = reach.lowest, .numbers = capped_product(reach.span, def->numbers)};
    kg_size_accumulators(table, kg_value_words(def), updates < places ? updates : places);
    return true;
}
