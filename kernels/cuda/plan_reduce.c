/* The launch of a reduction. Teams lie along rows or across columns, whichever
 * way memory runs. If there are too few outer elements to fill the device, each is split over the blocks
 * along y. */
#include "kernels/cuda/planner.h"
#include <stdlib.h>

enum {
    MAX_GATHERED = 32, /* other blocks' totals that one thread waits for */
    SHORTEST_SPLIT_ROW = 256,
    LONGEST_SHORT_ROW = 8,     /* for the kernel in which a thread reduces several rows */
    LONGEST_SHORT_COLUMN = 32, /* the same, where neighbouring threads read neighbouring elements */
    COLUMN_THREAD_BITS = 5,    /* a warp's width of neighbouring columns, so that loads coalesce */
    COLUMN_TEAM_BITS = 4, /* the widest team of the kernel for columns, whose threads load whole vectors */
    LONGEST_WINDOW_LINE = 256, /* whose terms are added one after another */
    WIDEST_WINDOW_STEP = 32,   /* bytes from one window to the next */
    FEW_COLUMN_VECTORS = 64,   /* for which that team is twice as wide */
    ROW_TILE_BITS = 1,         /* log2 of the tiles that each thread reduces, if rows are plentiful */
};

/* Neighbouring threads take neighbouring columns, so a team is in the high bits of the thread index. Like
 * cut_rows, it returns log2 of the team's size. */
static int cut_columns(kg_cuda_launch *l) {
    int thread_bits = l->shape->thread_bits;
    int axis_thread_bits = kg_min_int(COLUMN_THREAD_BITS, kg_log2(l->space.outer_size));
    int max =
        kg_min_int(thread_bits - axis_thread_bits, kg_log2(l->space.inner_size) - kg_element_bits(l->shape));
    int team_bits = l->shape->shares_warps ? kg_widen_teams(l, 0, max) : 0;
    axis_thread_bits = thread_bits - team_bits;
    kg_cut_group(l, (kg_cut){.bits = axis_thread_bits, .vectors = 1, .lanes = 1});
    kg_cut_inner(l, axis_thread_bits, team_bits, false);
    l->team.team_mask = ((1u << team_bits) - 1) << axis_thread_bits;
    l->grid.blocks_x = l->plan.outer.tiles;
    return team_bits;
}

/* Whether the kernel for columns can load vectors, and has enough of them to fill the device. */
static bool suits_column_vectors(const kg_cuda_launch *l) {
    const kg_space *space = &l->space;
    int lanes = l->shape->column_lanes, last = space->outer_rank - 1;
    /* Wide elements in the cache gain less from vectors than a split loses in passing their totals on. */
    if (lanes <= 4 && space->inner_size >= SHORTEST_SPLIT_ROW &&
        space->outer_size < kg_multiprocessors(l) * KG_BUSY_THREADS &&
        kg_length_product(space->outer_size, space->inner_size) <=
            (int64_t)l->call->scope->gpu->l2_bytes / lanes)
        return false;
    for (int k = 0; k < space->access_count; k++)
        if (l->shape->across_columns & KG_CUDA_GROUP_BIT(l->kernels->accesses[k].group) &&
            space->accesses[k].strides[last])
            return false;
    return l->kernels->columns_kernel && lanes > 1 && space->axes[last].capacity >= lanes &&
           kg_length_product(space->outer_size, space->inner_size) / lanes >=
               kg_multiprocessors(l) * KG_BUSY_THREADS &&
           kg_moves_vectors(l, l->stage->load_count + l->stage->store_count, last, lanes);
}

static int cut_column_vectors(kg_cuda_launch *l) {
    int thread_bits = l->shape->thread_bits, lanes = l->shape->column_lanes;
    int64_t columns = l->space.outer_size / lanes, busy = kg_multiprocessors(l) * KG_BUSY_THREADS;
    /* Few columns are split over many blocks, whose totals a wider team gathers sooner. */
    int widest = COLUMN_TEAM_BITS + (columns <= FEW_COLUMN_VECTORS);
    int max = kg_min_int(kg_max_int(widest, thread_bits - kg_log2(columns)),
                         kg_log2(l->space.inner_size) - kg_log2(l->shape->column_vectors));
    int team_bits = kg_max_int(0, kg_min_int(max, kg_log2(busy / columns)));
    int column_bits = thread_bits - team_bits;
    l->kernel = l->kernels->columns_kernel;
    kg_cut_group(l, (kg_cut){.bits = column_bits, .vectors = 1, .lanes = lanes});
    kg_cut_group(l, (kg_cut){true, column_bits, team_bits, .vectors = l->shape->column_vectors, .lanes = 1});
    l->team.team_mask = ((1u << team_bits) - 1) << column_bits;
    l->grid.blocks_x = l->plan.outer.tiles;
    return team_bits;
}

static int cut_rows(kg_cuda_launch *l) {
    int thread_bits = l->shape->thread_bits,
        filled = kg_log2(l->space.inner_size) - kg_element_bits(l->shape);
    int team_bits =
        kg_min_int(thread_bits, kg_max_int(filled - ROW_TILE_BITS, kg_max_int(0, kg_min_int(filled, 3))));
    team_bits = l->space.outer_size == 1 ? thread_bits : kg_widen_teams(l, team_bits, kg_widest_team(l));
    kg_cut_teams(l, team_bits, thread_bits);
    kg_cut_inner(l, 0, team_bits, false);
    return team_bits;
}

/* Whether neighbouring windows lie so close that neighbouring threads should take them. */
static bool suits_windows(const kg_cuda_launch *l) {
    const kg_space *space = &l->space;
    if (!l->shape->windows || space->inner_size > KG_MAX_TILES ||
        space->axes[space->outer_rank + space->inner_rank - 1].capacity > LONGEST_WINDOW_LINE)
        return false;
    for (int k = 0; k < l->stage->load_count; k++)
        if (space->accesses[k].size &&
            llabs(space->accesses[k].strides[space->outer_rank - 1]) > WIDEST_WINDOW_STEP)
            return false;
    return space->outer_size >= kg_multiprocessors(l) * KG_BUSY_THREADS;
}

static void plan_reduce(kg_cuda_launch *l) {
    const kg_space *space = &l->space;
    int64_t threads = l->grid.threads;
    bool columns =
        kg_folds_columns(l->stage, space) && (l->shape->shares_warps || space->outer_size >= threads);
    bool vectors = columns && suits_column_vectors(l);
    bool is_short = space->outer_size >= threads &&
                    space->inner_size <= (columns ? LONGEST_SHORT_COLUMN : LONGEST_SHORT_ROW);
    if (!vectors && (is_short || suits_windows(l))) {
        kg_plan_short_rows(l, l->shape->short_vectors, l->shape->windows ? 1 : l->shape->lanes, 0,
                           l->shape->thread_bits, true);
        return;
    }
    int team_bits = vectors ? cut_column_vectors(l) : columns ? cut_columns(l) : cut_rows(l);
    if (space->inner_size < SHORTEST_SPLIT_ROW || l->too_large || l->in_box) return;

    int64_t splits = kg_min(kg_busy_blocks(l), KG_MAX_SPLIT_BLOCKS) / l->grid.blocks_x;
    splits = kg_min(splits, kg_min(l->plan.inner.tiles, MAX_GATHERED << team_bits));
    if (splits < 2) return;
    l->grid.blocks_y = (uint32_t)splits;
    int64_t states = (threads >> team_bits) * (vectors ? l->lanes : 1);
    l->look_back_words = (size_t)(l->grid.blocks_x * states * splits * l->shape->look_back_words);
}

static kg_cuda_needs reduce_needs_bound(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = kg_shape_of(stage);
    int64_t outer = kg_group_capacity(call, stage, KG_BATCH_OUTER);
    int64_t inner = kg_group_capacity(call, stage, KG_BATCH_INNER);
    if (inner < SHORTEST_SPLIT_ROW) return (kg_cuda_needs){0, 0};
    int64_t blocks = kg_min(KG_MAX_SPLIT_BLOCKS, kg_length_product(outer, inner));
    int64_t states = outer > 1 ? blocks << shape->thread_bits : blocks;
    return (kg_cuda_needs){.look_back_words = (size_t)(states * shape->look_back_words)};
}

const struct kg_cuda_driver kg_cuda_reduce_driver = {.run = kg_cuda_run_kernel,
                                                     .run_versions = kg_cuda_run_kernel_versions,
                                                     .needs = kg_cuda_kernel_needs,
                                                     .needs_bound = reduce_needs_bound,
                                                     .plan = plan_reduce};
