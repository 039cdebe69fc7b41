/* The launch of a map: one block for each tile. */
#include "kernels/cuda/planner.h"

enum {
    LOOPING_BLOCKS = 32, /* blocks on each multiprocessor, for a grid-stride loop over a counted space */
    /* Blocks on each multiprocessor, at one element a thread, that make an interior version pay. */
    INTERIOR_BLOCKS = 64,
};

void kg_cut_map(kg_cuda_launch *l, int thread_bits, bool striped) {
    kg_cut_group(l, (kg_cut){.bits = thread_bits,
                             .vectors = l->shape->vectors,
                             .lanes = l->shape->lanes,
                             .striped = striped});
    kg_order_tiles(l);
    l->grid.threads = 1u << thread_bits;
    l->grid.blocks_x = l->plan.outer.tiles;
    if (l->space.axes[0].count)
        l->grid.blocks_x = (uint32_t)kg_min(l->grid.blocks_x, kg_multiprocessors(l) * LOOPING_BLOCKS);
}

static void plan_map(kg_cuda_launch *l) {
    kg_cut_map(l, l->shape->thread_bits, false);
    if (!l->space.axes[0].count) kg_plan_prefetches(l);
}

const struct kg_cuda_driver kg_cuda_map_driver = {
    .run = kg_cuda_run_kernel, .run_versions = kg_cuda_run_kernel_versions, .plan = plan_map};

int64_t kg_smallest_interior(const kg_call *call, const kg_stage *stage) {
    return (int64_t)call->scope->gpu->multiprocessors * INTERIOR_BLOCKS << kg_shape_of(stage)->thread_bits;
}
