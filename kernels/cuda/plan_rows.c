/* The launch of fused passes over rows. A row's length chooses among three kernels: several rows to a thread,
 * a team to a row, or several blocks to a row. */
#include "kernels/cuda/planner.h"

enum {
    MAX_ROW_PARTS = 256, /* blocks that share a row. Each reads the totals of all the others */
};

/* The largest blocks are only for rows that need them. */
static int default_row_bits(const kg_cuda_shape *shape) { return shape->thread_bits - 1; }

static int64_t row_parts(const kg_cuda_shape *shape, int64_t length) {
    if (kg_log2(length) <= kg_element_bits(shape) + shape->thread_bits) return 1;
    return kg_ceil_shift(length, kg_element_bits(shape) + default_row_bits(shape));
}

static size_t long_row_look_back_words(const kg_cuda_shape *shape, int64_t rows, int64_t parts) {
    return parts > 1 ? (size_t)kg_min(kg_length_product(rows, parts), KG_MAX_TILES) * shape->phases *
                           shape->look_back_words
                     : 0;
}

static bool rows_fit(const kg_call *call, const kg_stage *stage) {
    kg_space space;
    kg_resolve_space(call, stage, NULL, &space);
    return row_parts(kg_shape_of(stage), space.inner_size) <= MAX_ROW_PARTS &&
           !kg_folds_columns(stage, &space);
}

static void plan_long_rows(kg_cuda_launch *l, int64_t parts) {
    int thread_bits = default_row_bits(l->shape);
    l->kernel = l->kernels->long_kernel;
    l->grid.threads = 1u << thread_bits;
    kg_cut_teams(l, thread_bits, thread_bits);
    kg_cut_inner(l, 0, thread_bits, false);
    int64_t blocks = ((int64_t)l->plan.outer.tiles + l->shape->phases) * parts;
    l->too_large |= blocks > KG_MAX_TILES;
    l->grid.blocks_x = (uint32_t)blocks;
    l->team.blocks = kg_divisor((uint32_t)parts);
    l->look_back_words = long_row_look_back_words(l->shape, l->plan.outer.tiles, parts);
}

static void plan_rows(kg_cuda_launch *l) {
    int64_t parts = row_parts(l->shape, l->space.inner_size);
    int default_bits = default_row_bits(l->shape), widest = kg_widest_team(l);
    if (parts > 1) {
        plan_long_rows(l, parts);
        return;
    }
    if (kg_has_short_rows(l)) {
        kg_plan_short_rows(l, KG_CUDA_SHORT_VECTORS(l->shape->vectors), kg_max_int(widest, 0), default_bits,
                           false);
    } else {
        int team_bits = kg_max_int(kg_log2(l->space.inner_size) - kg_element_bits(l->shape), widest > 0);
        team_bits = kg_widen_teams(l, team_bits, kg_min_int(widest, default_bits));
        int thread_bits = kg_max_int(team_bits, default_bits);
        l->grid.threads = 1u << thread_bits;
        kg_cut_teams(l, team_bits, thread_bits);
        kg_cut_inner(l, 0, team_bits, false);
    }
    kg_plan_prefetches(l);
}

static kg_cuda_needs rows_needs_bound(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = kg_shape_of(stage);
    int64_t outer = kg_group_capacity(call, stage, KG_BATCH_OUTER);
    int64_t inner = kg_group_capacity(call, stage, KG_BATCH_INNER);
    int64_t parts = kg_min(row_parts(shape, inner), MAX_ROW_PARTS);
    return (kg_cuda_needs){.look_back_words = long_row_look_back_words(shape, outer, parts)};
}

const struct kg_cuda_driver kg_cuda_rows_driver = {.run = kg_cuda_run_kernel,
                                                   .needs = kg_cuda_kernel_needs,
                                                   .needs_bound = rows_needs_bound,
                                                   .plan = plan_rows,
                                                   .fits = rows_fit};
