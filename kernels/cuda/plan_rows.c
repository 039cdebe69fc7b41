/* The launch of fused passes over rows. A row's shape chooses among four kernels: several rows to a thread, a
 * team to a row, several blocks to a row, or a team to a column of the array. */
#include "kernels/cuda/planner.h"

enum {
    /* The blocks of a row wait for each other, so they may take only part of the device. */
    PARTS_PER_MULTIPROCESSOR = 2,
    ALWAYS_RESIDENT = 16,   /* blocks that even the smallest GPU runs at once */
    FEWEST_COLUMN_BITS = 3, /* log2 of the neighbouring columns that a block takes, to use whole sectors */
    MOST_PADDING = 4        /* how much larger than a long row of several axes its tiles may be */
};

/* The largest blocks are only for rows that need them. */
static int default_row_bits(const kg_cuda_shape *shape) { return shape->thread_bits - 1; }

/* The fewest blocks that hold a row, if one is not enough. */
static int64_t fewest_parts(const kg_cuda_shape *shape, int64_t length) {
    return kg_ceil_shift(length, kg_element_bits(shape) + default_row_bits(shape));
}

/* A block has a thread to wait for each part. */
static int64_t most_parts(const kg_cuda_shape *shape) { return INT64_C(1) << default_row_bits(shape); }

static size_t long_row_look_back_words(const kg_cuda_shape *shape, int64_t rows, int64_t parts) {
    return parts > 1 ? (size_t)kg_min(kg_length_product(rows, parts), KG_MAX_TILES) * shape->phases *
                           shape->look_back_words
                     : 0;
}

/* This and the next return whether one tile holds a whole row. */
static bool plan_short_rows(kg_cuda_launch *l) {
    if (!kg_has_short_rows(l)) return false;
    kg_plan_short_rows(l, KG_CUDA_SHORT_VECTORS(l->shape->vectors), l->shape->lanes,
                       kg_max_int(kg_widest_team(l), 0), default_row_bits(l->shape), false);
    return l->plan.inner.tiles <= 1;
}

bool kg_plan_row_teams(kg_cuda_launch *l) {
    int default_bits = default_row_bits(l->shape), widest = kg_widest_team(l);
    int team_bits = kg_max_int(kg_log2(l->space.inner_size) - kg_element_bits(l->shape), widest > 0);
    team_bits = kg_widen_teams(l, team_bits, kg_min_int(widest, default_bits));
    /* Each axis of a tile is a power of 2, so a row of several may need a larger team. */
    for (; team_bits <= l->shape->thread_bits; team_bits++) {
        kg_cut_inner(l, 0, team_bits, false);
        if (l->plan.inner.tiles > 1) continue;
        int thread_bits = kg_max_int(team_bits, default_bits);
        l->kernel = l->kernels->kernel;
        l->grid.threads = 1u << thread_bits;
        kg_cut_teams(l, team_bits, thread_bits);
        return true;
    }
    return false;
}

static void plan_long_rows(kg_cuda_launch *l) {
    int thread_bits = default_row_bits(l->shape);
    l->kernel = l->kernels->long_kernel;
    l->grid.threads = 1u << thread_bits;
    kg_cut_teams(l, thread_bits, thread_bits);
    kg_cut_inner(l, 0, thread_bits, false);
    int64_t parts = l->plan.inner.tiles, blocks = l->plan.outer.tiles * parts;
    int64_t resident = kg_max(kg_multiprocessors(l) * PARTS_PER_MULTIPROCESSOR, ALWAYS_RESIDENT);
    l->too_large |= blocks > KG_MAX_TILES || parts > kg_min(resident, most_parts(l->shape)) ||
                    parts > MOST_PADDING * fewest_parts(l->shape, l->space.inner_size);
    l->grid.blocks_x = (uint32_t)blocks;
    l->team.blocks = kg_divisor((uint32_t)parts);
    l->look_back_words = long_row_look_back_words(l->shape, l->plan.outer.tiles, kg_max(parts, 2));
}

/* Neighbouring threads take neighbouring columns, so a team is in the high bits of the thread index. */
static bool plan_columns(kg_cuda_launch *l) {
    const kg_cuda_shape *shape = l->shape;
    if (l->space.inner_size <= shape->lanes) {
        kg_plan_short_rows(l, KG_CUDA_SHORT_VECTORS(shape->vectors), shape->lanes, 0, default_row_bits(shape),
                           false);
        if (l->plan.inner.tiles == 1) return true;
    }
    l->kernel = l->kernels->columns_kernel;
    for (int team_bits = kg_max_int(0, kg_log2(l->space.inner_size) - kg_element_bits(shape));
         l->kernel && team_bits <= shape->thread_bits - FEWEST_COLUMN_BITS; team_bits++) {
        int thread_bits = default_row_bits(shape) + (team_bits + KG_CUDA_WARP_BITS > default_row_bits(shape));
        int column_bits = thread_bits - team_bits;
        kg_cut_inner(l, column_bits, team_bits, false);
        if (l->plan.inner.tiles > 1) continue;
        kg_cut_group(l, (kg_cut){.bits = column_bits, .vectors = 1, .lanes = 1});
        l->team.team_mask = ((1u << team_bits) - 1) << column_bits;
        l->grid.threads = 1u << thread_bits;
        l->grid.blocks_x = l->plan.outer.tiles;
        return true;
    }
    return false;
}

static void plan_rows(kg_cuda_launch *l) {
    if (kg_folds_columns(l->stage, &l->space)) {
        l->too_large |= !plan_columns(l);
        return;
    }
    if (!plan_short_rows(l) && !kg_plan_row_teams(l)) plan_long_rows(l);
    kg_plan_prefetches(l, 1);
}

static bool rows_fit(const kg_call *call, const kg_stage *stage) {
    kg_cuda_launch launch;
    kg_resolve_space(call, stage, NULL, &launch.space);
    if (!kg_folds_columns(stage, &launch.space) && launch.space.inner_rank == 1 &&
        fewest_parts(kg_shape_of(stage), launch.space.inner_size) <= 2)
        return true;
    kg_plan_launch(&launch, call, stage, NULL);
    return !launch.too_large;
}

static kg_cuda_needs rows_needs_bound(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = kg_shape_of(stage);
    int64_t outer = kg_group_capacity(call, stage, KG_BATCH_OUTER);
    int64_t parts = fewest_parts(shape, kg_group_capacity(call, stage, KG_BATCH_INNER));
    if (stage->inner_rank > 1 || stage->batch == KG_BATCH_INNER)
        parts *= MOST_PADDING;
    else if (parts <= 2)
        parts = 1;
    return (kg_cuda_needs){.look_back_words =
                               long_row_look_back_words(shape, outer, kg_min(parts, most_parts(shape)))};
}

const struct kg_cuda_driver kg_cuda_rows_driver = {.run = kg_cuda_run_kernel,
                                                   .needs = kg_cuda_kernel_needs,
                                                   .needs_bound = rows_needs_bound,
                                                   .plan = plan_rows,
                                                   .fits = rows_fit};
