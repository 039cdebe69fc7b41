/* The launch of a map over the whole halo of its space, in which a thread takes one element. The elements are
 * numbered in the order of memory, so the end of a row and the start of the next share their cache lines.
 * kgen/kernel/cuda/map.h turns a number back into indices. */
#include "kernels/cuda/planner.h"
#include <string.h>

_Static_assert(sizeof(kg_cuda_halo_axis) == sizeof(kg_cuda_axis), "the two share their place in a parameter");

/* The space's axis that the stage's axis has become, or -1. The body tests its position along an axis that
 * has a halo, and that keeps the axis from merging with another. */
static int find_axis(const kg_cuda_launch *l, int stage_axis) {
    for (int k = 0; k < l->stage->load_count; k++) {
        const kg_access_def *def = &l->stage->accesses[k];
        for (int a = 0; def->kind == KG_ACCESS_INDEX && def->operand == stage_axis && a < l->space.outer_rank;
             a++)
            if (l->space.accesses[k].strides[a]) return a;
    }
    return -1;
}

/* The interior along the space's axes. With no box it is empty. */
static bool find_interior(const kg_cuda_launch *l, const kg_box *box, int64_t *begin, int64_t *end) {
    for (int a = 0; a < l->space.outer_rank; a++) {
        if (l->space.axes[a].count) return false;
        end[a] = box ? l->space.axes[a].capacity : 0;
    }
    for (int own = 0; box && own < l->stage->outer_rank; own++) {
        if (box->end[own] - box->begin[own] == kg_call_extent(l->call, l->stage->axes[own]).capacity)
            continue;
        int a = find_axis(l, own);
        if (a < 0) return false;
        begin[a] = box->begin[own];
        end[a] = box->end[own];
    }
    return true;
}

/* A size that is out of range belongs to a part that has no element. */
static kg_cuda_divisor divisor_for(int64_t size) {
    return kg_divisor((uint32_t)kg_max(1, kg_min(size, INT32_MAX)));
}

bool kg_plan_halo(kg_cuda_launch *l, const kg_box *interior) {
    int64_t begin[KG_MAX_SPACE_AXES] = {0}, end[KG_MAX_SPACE_AXES] = {0}, inside = 1;
    if (l->stage->kind != KG_STAGE_MAP || !l->kernels->short_kernel || !l->space.outer_size ||
        !find_interior(l, interior, begin, end))
        return false;
    for (int a = 0; a < l->space.outer_rank; a++) inside *= end[a] - begin[a];
    if (l->space.outer_size - inside > INT32_MAX) return false;

    /* The elements at one index of an axis: all of them, and those in the halos of the faster axes. */
    int64_t slab = 1, rim = 0;
    for (int a = l->space.outer_rank - 1; a >= 0; a--) {
        int64_t length = l->space.axes[a].capacity, middle = (end[a] - begin[a]) * rim;
        kg_cuda_halo_axis axis = {end[a],           (uint32_t)begin[a], (uint32_t)(begin[a] * slab),
                                  (uint32_t)middle, divisor_for(slab),  divisor_for(rim)};
        memcpy(&l->axes[a], &axis, sizeof axis);
        rim = middle + (length - (end[a] - begin[a])) * slab;
        slab *= length;
    }
    l->kernel = l->kernels->short_kernel;
    l->lanes = 1;
    l->too_large = false;
    l->plan.outer =
        (kg_cuda_tiling){l->space.outer_rank, .tiles = (uint32_t)rim, .lane_axis = -1, .vector_axis = -1};
    l->grid.blocks_x = (uint32_t)kg_ceil_shift(rim, l->shape->thread_bits);
    return true;
}
