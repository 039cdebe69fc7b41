/* The launch of a reduction over ranges from the data. A very few ranges are each split over the blocks along
 * y. */
#include "kernels/cuda/planner.h"

enum { SHORTEST_PIECE = 16384 }; /* the part of a range that is worth a block of its own */

/* The size of the largest array that the body gathers from. The host cannot see the ranges, and takes this as
 * an estimate of their total length. */
static int64_t largest_view(const kg_call *call, const kg_stage *stage) {
    int64_t largest = 0;
    for (int c = 0; c < stage->capture_count; c++)
        if (stage->captures[c].kind == KG_CAPTURE_VIEW)
            largest = kg_max(largest, kg_operand_capacity(call, stage->captures[c].index));
    return largest;
}

static void plan_segments(kg_cuda_launch *l) {
    kg_spread_ranges(l);
    if (l->team.team_mask + 1 < l->grid.threads || l->too_large) return;
    int64_t splits = kg_min(kg_min(2 * kg_busy_blocks(l), KG_MAX_SPLIT_BLOCKS),
                            largest_view(l->call, l->stage) / SHORTEST_PIECE) /
                     l->grid.blocks_x;
    if (splits < 2) return;
    l->grid.blocks_y = (uint32_t)splits;
    l->look_back_words = (size_t)(l->grid.blocks_x * splits * l->shape->look_back_words);
}

static kg_cuda_needs segments_needs_bound(const kg_call *call, const kg_stage *stage) {
    if (largest_view(call, stage) < 2 * SHORTEST_PIECE) return (kg_cuda_needs){0, 0};
    return (kg_cuda_needs){.look_back_words =
                               (size_t)KG_MAX_SPLIT_BLOCKS * kg_shape_of(stage)->look_back_words};
}

const struct kg_cuda_driver kg_cuda_segments_driver = {.run = kg_cuda_run_kernel,
                                                       .needs = kg_cuda_kernel_needs,
                                                       .needs_bound = segments_needs_bound,
                                                       .plan = plan_segments};
