/* The launches of scans and filters. An inner tile belongs to one warp, and the blocks of a row form a chain
 * for the look-back. */
#include "kernels/cuda/planner.h"

/* The tiles for each warp. Small jobs take one, which spreads them over more multiprocessors. */
static int64_t choose_rounds(const kg_cuda_launch *l) {
    int64_t blocks = kg_length_product(l->space.outer_size, l->space.inner_size) >>
                     (kg_element_bits(l->shape) + l->shape->thread_bits);
    return blocks >= kg_busy_blocks(l) ? l->shape->rounds : 1;
}

/* Sizes the look-back: there is one chain of blocks for each outer tile. */
static void chain_blocks(kg_cuda_launch *l, int64_t chains, int64_t rounds) {
    int64_t warps = (l->team.team_mask >> KG_CUDA_WARP_BITS) + 1;
    int64_t warp_tiles = kg_max(1, (l->plan.inner.tiles + warps - 1) / warps);
    rounds = kg_min(rounds, warp_tiles);
    int64_t blocks = (warp_tiles + rounds - 1) / rounds;
    l->team.rounds = (uint32_t)rounds;
    l->team.blocks = kg_divisor((uint32_t)blocks);
    l->too_large |= chains * blocks > KG_MAX_TILES;
    l->grid.blocks_x = (uint32_t)(chains * blocks);
    if (blocks > 1 && !l->too_large)
        l->look_back_words = (size_t)(2 * chains * blocks * l->shape->look_back_words);
}

/* Returns false if the scan does not go down columns, or they are too few to occupy the device. */
static bool plan_columns(kg_cuda_launch *l) {
    enum { NARROWEST_BITS = 3 }; /* of a block's columns, which then fill a sector */
    int lanes = l->shape->column_lanes, thread_bits = l->shape->thread_bits;
    if (!l->kernels->columns_kernel || lanes == 1 || !kg_folds_columns(l->stage, &l->space) ||
        l->space.outer_size >> NARROWEST_BITS < kg_multiprocessors(l))
        return false;
    int max = kg_min_int(thread_bits - NARROWEST_BITS, kg_log2(l->space.inner_size) - kg_log2(lanes));
    int team_bits = kg_widen_teams(l, 0, max), column_bits = thread_bits - team_bits;
    l->kernel = l->kernels->columns_kernel;
    kg_cut_group(l, (kg_cut){.bits = column_bits, .vectors = 1, .lanes = 1});
    kg_cut_group(l, (kg_cut){true, column_bits, team_bits, 1, lanes, .ordered = true, .adjacent = true});
    l->team.team_mask = ((1u << team_bits) - 1) << column_bits;
    l->grid.blocks_x = l->plan.outer.tiles;
    return true;
}

static void plan_scan(kg_cuda_launch *l) {
    if (plan_columns(l)) return;
    if (kg_has_short_rows(l)) {
        kg_plan_short_rows(l, KG_CUDA_SHORT_VECTORS(l->shape->vectors), l->shape->lanes,
                           kg_max_int(kg_widest_team(l), 0), l->shape->thread_bits, true);
        return;
    }
    int64_t rounds = choose_rounds(l);
    int thread_bits = l->shape->thread_bits, widest = kg_widest_team(l);
    int needed = kg_log2((l->space.inner_size + rounds - 1) / rounds) - kg_element_bits(l->shape);
    int team_bits = kg_widen_teams(l, kg_min_int(thread_bits, kg_max_int(needed, widest > 0)), widest);
    /* With no outer axes every team would scan the same row, which is a race if the scan is in place. */
    if (l->space.outer_size == 1) team_bits = thread_bits;
    kg_cut_teams(l, team_bits, thread_bits);
    kg_cut_inner(l, 0, kg_min_int(team_bits, KG_CUDA_WARP_BITS), true);
    chain_blocks(l, l->space.inner_size ? l->plan.outer.tiles : 0, rounds);
}

static void plan_filter(kg_cuda_launch *l) {
    const kg_call *call = l->call;
    kg_cut_teams(l, l->shape->thread_bits, l->shape->thread_bits);
    kg_cut_inner(l, 0, KG_CUDA_WARP_BITS, true);
    chain_blocks(l, 1, choose_rounds(l));
    kg_describe_target(l->call, l->stage->target, &l->team.target);
    l->team.limit = kg_call_extent(call, call->variant->lengths[l->stage->length].a);
    l->team.count = (int64_t *)call->lengths[l->stage->length].count;
}

static kg_cuda_needs chain_needs_bound(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = kg_shape_of(stage);
    int64_t outer = kg_group_capacity(call, stage, KG_BATCH_OUTER);
    int64_t inner = kg_group_capacity(call, stage, KG_BATCH_INNER);
    /* Tiles over several axes may be mostly empty, but on average a warp has at least 4 elements. */
    int block_bits =
        shape->thread_bits + (stage->inner_rank > 1 ? 2 - KG_CUDA_WARP_BITS : kg_element_bits(shape));
    int64_t blocks = kg_ceil_shift(inner, block_bits);
    int64_t states = blocks > 1 ? kg_min(kg_length_product(outer, blocks), KG_MAX_TILES) * 2 : 0;
    return (kg_cuda_needs){.look_back_words = (size_t)(states * shape->look_back_words)};
}

const struct kg_cuda_driver kg_cuda_scan_driver = {.run = kg_cuda_run_kernel,
                                                   .needs = kg_cuda_kernel_needs,
                                                   .needs_bound = chain_needs_bound,
                                                   .plan = plan_scan};

const struct kg_cuda_driver kg_cuda_filter_driver = {.run = kg_cuda_run_kernel,
                                                     .needs = kg_cuda_kernel_needs,
                                                     .needs_bound = chain_needs_bound,
                                                     .plan = plan_filter};
