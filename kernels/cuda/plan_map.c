/* The launch of a map. A block takes one tile, or several if locating one takes much of its time. */
#include "kernels/cuda/planner.h"

enum {
    LOOPING_BLOCKS = 32, /* blocks on each multiprocessor, for a grid-stride loop over a counted space */
    /* Blocks on each multiprocessor, at one element a thread, that make an interior version pay. */
    INTERIOR_BLOCKS = 64,
    /* Blocks on each multiprocessor, below which the last blocks of a launch would leave the device idle for
       too long. */
    FEWEST_BLOCKS = 24,
    MOST_STEPS = 4, /* of the grid-stride loop */
    /* A thread's instructions: for each axis that it locates, and for each access that is no vector. */
    AXIS_COST = 45,
    SCALAR_COST = 4,
    INSTRUCTIONS_PER_BYTE = 4 /* that the time of the memory hides */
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

/* Cuts the space again, flat, if an eighth of the tiles lies outside it. */
static void flatten_if_wasteful(kg_cuda_launch *l) {
    const kg_cuda_shape *shape = l->shape;
    int64_t needed = l->space.outer_size >> (shape->thread_bits + kg_element_bits(shape));
    if (needed < kg_busy_blocks(l) || l->grid.blocks_x < needed + needed / 8 ||
        l->grid.blocks_x > (uint32_t)KG_MAX_TILES >> (shape->thread_bits + 1) || !kg_can_cut_flat(l))
        return;
    uint32_t blocks = l->grid.blocks_x;
    kg_cut_group(l, (kg_cut){.vectors = shape->vectors, .lanes = shape->lanes, .flat = true});
    l->grid.blocks_x = (uint32_t)kg_ceil_shift(l->plan.outer.tiles, shape->thread_bits);
    if (l->grid.blocks_x < blocks)
        l->plan.flat_bits = shape->thread_bits;
    else
        kg_cut_map(l, shape->thread_bits, false);
}

static bool is_bound_by_instructions(const kg_cuda_launch *l) {
    const kg_space *space = &l->space;
    int accesses = l->stage->load_count + l->stage->store_count, lane_axis = l->plan.outer.lane_axis;
    bool has_vectors = lane_axis < 0 || (!l->plan.outer.lane_bits && !l->shape->has_taps &&
                                         kg_moves_vectors(l, accesses, lane_axis, l->lanes));
    int64_t each = l->stage->cost + (has_vectors ? 0 : accesses * SCALAR_COST);
    for (int k = 0; k < accesses; k++) {
        kg_cuda_access access = l->kernels->accesses[k];
        bool is_dense = access.record || !access.rank;
        for (int a = 0; a < space->outer_rank; a++) is_dense &= space->accesses[k].strides[a] != 0;
        if (is_dense) each -= space->accesses[k].size * INSTRUCTIONS_PER_BYTE;
    }
    return each * l->shape->vectors * l->shape->lanes + (int64_t)(space->outer_rank + 2) * AXIS_COST > 0;
}

/* Cuts the slowest axis into slabs, and has each block take the same tile of each. Returns their number. */
static int plan_steps(kg_cuda_launch *l) {
    const kg_cuda_axis *slowest = &l->axes[0];
    int64_t steps = kg_min(MOST_STEPS, l->grid.blocks_x / (kg_multiprocessors(l) * FEWEST_BLOCKS));
    if (!l->shape->leaps || steps < 2 || !is_bound_by_instructions(l)) return 1;
    int64_t slices = kg_ceil_shift(slowest->extent.capacity, (int)slowest->span_bits);
    if (slices == 0) return 1;
    int64_t slice = l->plan.outer.tiles / slices, slab = (slices + steps - 1) / steps;
    if (slab << slowest->span_bits > UINT32_MAX) return 1;
    l->plan.loop = (kg_cuda_grid_loop){(uint32_t)(slab * slice), (uint32_t)(slowest->full_tiles * slice),
                                       (uint32_t)(slab << slowest->span_bits)};
    return (int)((slices + slab - 1) / slab);
}

static void plan_map(kg_cuda_launch *l) {
    kg_cut_map(l, l->shape->thread_bits, false);
    l->plan.flat_bits = 0;
    l->plan.loop = (kg_cuda_grid_loop){.stride = l->grid.blocks_x};
    if (l->space.axes[0].count || l->too_large) return;
    flatten_if_wasteful(l);
    l->plan.loop.stride = l->plan.outer.tiles;
    kg_plan_prefetches(l, plan_steps(l));
    l->grid.blocks_x = (uint32_t)kg_ceil_shift(l->plan.loop.stride, l->plan.flat_bits);
}

const struct kg_cuda_driver kg_cuda_map_driver = {
    .run = kg_cuda_run_kernel, .run_versions = kg_cuda_run_kernel_versions, .plan = plan_map};

int64_t kg_smallest_interior(const kg_call *call, const kg_stage *stage) {
    return (int64_t)call->scope->gpu->multiprocessors * INTERIOR_BLOCKS << kg_shape_of(stage)->thread_bits;
}
