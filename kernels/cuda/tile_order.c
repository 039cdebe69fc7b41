/* The order in which a map's blocks take its tiles. It is row-major, unless rows are so long that data which
 * the next row reuses would have left the L2 cache by then. The last two axes are then interchanged. */
#include "kernels/cuda/launch.h"
#include <stdlib.h>

enum {
    CACHED_ROWS = 16,              /* a row survives until the next if the L2 cache holds this many */
    LONGEST_TRANSPOSED_ROW = 65536 /* beyond this, a transposed operand's lines are evicted before reuse */
};

/* Whether the next row reads again what access k reads in this one: a broadcast row, or a stencil's tap. */
static bool is_read_again(const kg_cuda_launch *l, int k, int down) {
    const kg_space_access *accesses = l->space.accesses;
    for (int other = 0; other < l->stage->load_count; other++)
        if ((uint64_t)accesses[other].base + (uint64_t)accesses[k].strides[down] ==
            (uint64_t)accesses[k].base)
            return true;
    return false;
}

static bool suits_columns(const kg_cuda_launch *l, int down, int along) {
    int64_t length = l->space.axes[along].capacity,
            cached = (int64_t)l->call->scope->gpu->l2_bytes / CACHED_ROWS;
    bool wide = length > LONGEST_TRANSPOSED_ROW && length > l->space.axes[down].capacity;
    for (int k = 0; k < l->stage->load_count; k++) {
        const kg_space_access *s = &l->space.accesses[k];
        if (!s->size || !s->strides[along]) continue;
        if (wide && llabs(s->strides[down]) == s->size) return true;
        if (kg_length_product(length, s->size) > cached && is_read_again(l, k, down)) return true;
    }
    return false;
}

static int16_t other_axis(int axis, int down) { return (int16_t)(axis < down ? axis : 2 * down + 1 - axis); }

void kg_order_tiles(kg_cuda_launch *l) {
    kg_space *space = &l->space;
    kg_cuda_tiling *t = &l->plan.outer;
    int along = t->rank - 1, down = along - 1;
    if (down < 0 || space->axes[0].count || l->too_large || !suits_columns(l, down, along)) return;

    /* Tiles are numbered in the order of the axes, so swap those. Each keeps its bits of the thread index. */
    kg_cuda_axis slow = l->axes[along], fast = l->axes[down];
    fast.tiles = kg_divisor((uint32_t)kg_ceil_shift(fast.extent.capacity, (int)fast.span_bits));
    l->axes[down] = slow;
    l->axes[along] = fast;
    space->axes[down] = slow.extent;
    space->axes[along] = fast.extent;
    for (int k = 0; k < space->access_count; k++) {
        int64_t *strides = space->accesses[k].strides, stride = strides[down];
        strides[down] = strides[along];
        strides[along] = stride;
    }
    t->lane_axis = other_axis(t->lane_axis, down);
    t->vector_axis = other_axis(t->vector_axis, down);
}
