/* The launches of a reduction over ranges from the data. The host cannot see the ranges, so it adds the
 * kernel for huge ones wherever there is enough data for one to matter. */
#include "kernels/cuda/planner.h"

enum {
    /* Among many ranges, one of so many pieces takes its block far longer than an idle launch takes. */
    FEWEST_PIECES = 64,
    HELPING_BLOCKS = 10 /* for each multiprocessor, which holds about half as many at once */
};

/* The size of the largest array that the body gathers from, as an estimate of the ranges' total length. */
static int64_t largest_view(const kg_call *call, const kg_stage *stage) {
    int64_t largest = 0;
    for (int c = 0; c < stage->capture_count; c++)
        if (stage->captures[c].kind == KG_CAPTURE_VIEW)
            largest = kg_max(largest, kg_operand_capacity(call, stage->captures[c].index));
    return largest;
}

/* The most blocks of the second kernel, which is also how many ranges its list holds. */
static int64_t helping_blocks(const kg_cuda_shape *shape, int64_t elements) {
    return kg_min(elements / shape->shortest_piece, KG_MAX_SPLIT_BLOCKS);
}

static size_t list_words(const kg_cuda_shape *shape, int64_t blocks) {
    return blocks < 2 ? 0 : (size_t)(1 + blocks * (KG_CUDA_ENTRY_WORDS + shape->look_back_words));
}

static void plan_segments(kg_cuda_launch *l) {
    kg_spread_ranges(l);
    kg_plan_prefetches(l, 1);
    l->team.longest_range = UINT64_MAX;
    int64_t elements = largest_view(l->call, l->stage),
            blocks = kg_min(helping_blocks(l->shape, elements), kg_multiprocessors(l) * HELPING_BLOCKS);
    bool few = 2 * l->space.outer_size <= blocks;
    if (l->too_large || (!few && blocks < FEWEST_PIECES)) return;
    /* Ranges that do not overlap fill at most half the list, which leaves blocks to share out. */
    l->team.longest_range = (uint64_t)(few ? l->shape->shortest_piece / 4 : 2 * (elements / blocks));
    l->team.blocks = kg_divisor((uint32_t)blocks);
    l->look_back_words = list_words(l->shape, blocks);
    l->second_kernel = l->kernels->long_kernel;
}

/* A small call needs nothing, and is not planned twice to find that out. */
static kg_cuda_needs segments_needs(const kg_call *call, const kg_stage *stage) {
    if (helping_blocks(kg_shape_of(stage), largest_view(call, stage)) < 2) return (kg_cuda_needs){0, 0};
    return kg_cuda_kernel_needs(call, stage);
}

static kg_cuda_needs segments_needs_bound(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = kg_shape_of(stage);
    return (kg_cuda_needs){.look_back_words =
                               list_words(shape, helping_blocks(shape, largest_view(call, stage)))};
}

const struct kg_cuda_driver kg_cuda_segments_driver = {.run = kg_cuda_run_kernel,
                                                       .needs = segments_needs,
                                                       .needs_bound = segments_needs_bound,
                                                       .plan = plan_segments};
