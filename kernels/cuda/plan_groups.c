/* The launches of a scatter that combines whole rows by grouping them: when that pays, and its scratch
 * memory. kgen/kernel/cuda/row_groups.h has the method. */
#include "kernels/cuda/scatters.h"

enum {
    SHORTEST_ROW = 12, /* sorting a row costs about as much as so many atomics */
    FEWEST_BLOCKS =
        64, /* of elements and slots for each multiprocessor; fewer do not pay for the extra launches */
    SLOTS_PER_ROW = 2,
    MOST_ROWS = 1 << 28 /* so that all counts fit their fields */
};

static void *take(char *scratch, size_t *used, int64_t count, size_t size) {
    size_t start = *used;
    *used += kg_align_block((size_t)count * size);
    return scratch ? scratch + start : NULL;
}

/* Returns the bytes that it takes. `wide_words` are those of all wide rows. */
static size_t lay_out(kg_cuda_groups *g, int64_t wide_words, char *scratch) {
    size_t used = 0;
    g->allotted = take(scratch, &used, 1, sizeof *g->allotted);
    g->groups = take(scratch, &used, g->slots, sizeof *g->groups);
    g->tickets = take(scratch, &used, g->rows, sizeof *g->tickets);
    g->order = take(scratch, &used, g->rows, sizeof *g->order);
    g->pieces = take(scratch, &used, g->rows, sizeof *g->pieces);
    g->wide = take(scratch, &used, g->wide_rows, sizeof *g->wide);
    g->words = take(scratch, &used, wide_words, sizeof *g->words);
    return used;
}

/* A group has one only if it has more rows than a piece. */
static uint32_t wide_rows_for(const kg_stage *stage, int64_t rows) {
    return stage->scatters->accumulator.kind ? (uint32_t)(rows / kg_shape_of(stage)->piece_rows) : 0;
}

static int64_t wide_words(const kg_cuda_launch *l) {
    const kg_cuda_groups *g = &l->scatter.groups;
    return (int64_t)g->wide_rows * g->vectors.value * l->shape->lanes *
           kg_value_words(&l->stage->scatters->accumulator);
}

/* Element by element there would also be two passes over any table. */
static bool is_large(const kg_cuda_launch *l) {
    const kg_cuda_scatter_details *details = l->scatter.details;
    int64_t slots = details->accumulates ? details->table.slots : 0;
    return l->space.outer_size >=
           (kg_multiprocessors(l) * FEWEST_BLOCKS << l->shape->thread_bits) - 2 * slots;
}

bool kg_plan_groups(kg_cuda_launch *l) {
    const kg_space *space = &l->space;
    int last = space->outer_rank - 1;
    if (!l->kernels->long_kernel || last == 0 || space->axes[last].count ||
        kg_scattered_row_length(l->call, l->stage) < SHORTEST_ROW ||
        kg_axis_along_rows(l->stage, space) != last || !is_large(l))
        return false;
    int64_t length = space->axes[last].capacity, rows = space->outer_size / length;
    int64_t vectors = kg_divide_up(length, l->shape->lanes);
    kg_target_reach reach = kg_reach_of_target(l->call, l->stage->scatters->target);
    int64_t places = reach.span / length + 1;
    if (rows > MOST_ROWS || vectors > KG_MAX_TILES / rows || places >= UINT32_MAX) return false;

    kg_cut_group(l, (kg_cut){.vectors = 1, .lanes = l->shape->lanes, .ordered = true});
    l->scatter.groups = (kg_cuda_groups){.rows = (uint32_t)rows,
                                         .slots = (uint32_t)kg_min(places, SLOTS_PER_ROW * rows),
                                         .wide_rows = wide_rows_for(l->stage, rows),
                                         .vectors = kg_divisor((uint32_t)vectors),
                                         .hashed = places > SLOTS_PER_ROW * rows,
                                         .lowest = reach.lowest,
                                         .row_length = length};
    l->scratch_bytes = lay_out(&l->scatter.groups, wide_words(l), NULL);
    return true;
}

void kg_place_groups(kg_cuda_launch *l, char *scratch) {
    lay_out(&l->scatter.groups, wide_words(l), scratch);
}

size_t kg_groups_scratch_bound(const kg_call *call, const kg_stage *stage) {
    const struct kg_cuda_kernels *kernels = stage->cuda;
    int64_t length = kernels->long_kernel ? kg_scattered_row_length(call, stage) : 0;
    if (length < SHORTEST_ROW) return 0;
    int64_t elements = kg_min(kg_stage_size(call, stage), KG_MAX_LENGTH),
            rows = kg_min(elements / length, MOST_ROWS);
    kg_cuda_groups g = {(uint32_t)rows, (uint32_t)(SLOTS_PER_ROW * rows),
                        .wide_rows = wide_rows_for(stage, rows)};
    int64_t padded = elements + rows * kernels->shape.lanes;
    return lay_out(&g, padded / kernels->shape.piece_rows * kg_value_words(&stage->scatters->accumulator),
                   NULL);
}
