/* Assigns threads to the rows of a stage. A team is the threads that share one outer element: as few as the
 * row needs, or more if the device would otherwise be idle. */
#include "kernels/cuda/planner.h"

enum { CACHE_LINE = 128 };

int kg_widen_teams(const kg_cuda_launch *l, int bits, int max) {
    int64_t busy = kg_busy_blocks(l) << l->shape->thread_bits;
    max = kg_min_int(max, l->shape->thread_bits);
    while (bits < max && l->space.outer_size < busy >> bits) bits++;
    return bits;
}

int kg_widest_team(const kg_cuda_launch *l) {
    return kg_log2(l->space.inner_size) - kg_log2(l->shape->lanes);
}

void kg_cut_teams(kg_cuda_launch *l, int team_bits, int thread_bits) {
    kg_cut_group(l,
                 (kg_cut){.first_bit = team_bits, .bits = thread_bits - team_bits, .vectors = 1, .lanes = 1});
    l->team.team_mask = (1u << team_bits) - 1;
    l->grid.blocks_x = l->plan.outer.tiles;
}

void kg_cut_inner(kg_cuda_launch *l, int first_bit, int bits, bool ordered) {
    kg_cut_group(l, (kg_cut){true, first_bit, bits, l->shape->vectors, l->shape->lanes, .ordered = ordered});
}

void kg_plan_short_rows(kg_cuda_launch *l, int vectors, int lanes, int team_bits, int thread_bits,
                        bool ordered) {
    l->kernel = l->kernels->short_kernel;
    kg_cut_group(
        l, (kg_cut){.first_bit = team_bits, .bits = thread_bits - team_bits, .vectors = vectors, .lanes = 1});
    kg_cut_group(
        l, (kg_cut){.inner = true, .bits = team_bits, .vectors = 1, .lanes = lanes, .ordered = ordered});
    l->team.team_mask = (1u << team_bits) - 1;
    l->grid.threads = 1u << thread_bits;
    l->grid.blocks_x = l->plan.outer.tiles;
}

bool kg_has_short_rows(const kg_cuda_launch *l) {
    return l->space.outer_size >= l->grid.threads && kg_widest_team(l) <= KG_CUDA_WARP_BITS;
}

void kg_spread_ranges(kg_cuda_launch *l) {
    kg_cut_teams(l, kg_widen_teams(l, 0, l->shape->thread_bits), l->shape->thread_bits);
}

/* The bytes of new cache lines that the body's accesses touch with each step along an axis. */
static int64_t step_cost(const kg_stage *stage, const kg_space *space, int axis) {
    int64_t cost = 0;
    for (int k = 0; k < stage->load_count + stage->store_count; k++) {
        uint64_t bytes = kg_distance(stage, space, k, axis);
        if (space->accesses[k].size) cost += bytes < CACHE_LINE ? (int64_t)bytes : CACHE_LINE;
    }
    return cost;
}

bool kg_folds_columns(const kg_stage *stage, const kg_space *space) {
    return space->outer_size > 1 && space->inner_size > 1 &&
           step_cost(stage, space, space->outer_rank - 1) <
               step_cost(stage, space, space->outer_rank + space->inner_rank - 1);
}
