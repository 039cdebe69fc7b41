/* Finds interleaved channels from the addresses of a call: accesses with the same strides whose elements are
 * adjacent, such as the three of `x[i, 0] + x[i, 1] + x[i, 2]`. Packed one by one, each would take a strided
 * pass over the same memory. See tiles.h. */
#include "kernels/cpu/tiles.h"
#include <stdlib.h>

enum { SHORTEST_RUN = 32 }; /* of elements along which channels are worth transposing */

/* The candidate whose elements lie `direction` elements from those of access s, or -1. */
static int neighbour(const kg_tiling *tiling, kg_access_mask candidates, int s, int direction) {
    const kg_space_access *accesses = tiling->space->accesses, *access = &accesses[s];
    KG_FOR_ACCESSES (other, candidates)
        if (accesses[other].base == access->base + direction * access->size &&
            accesses[other].size == access->size &&
            !memcmp(accesses[other].strides, access->strides, (size_t)tiling->rank * sizeof(int64_t)))
            return other;
    return -1;
}

static void find_among(kg_tiling *tiling, kg_access_mask candidates, int axis) {
    while (candidates) {
        int first = kg_take_access(&(kg_access_mask){candidates});
        for (int before; (before = neighbour(tiling, candidates, first, -1)) >= 0;) first = before;
        const kg_space_access *access = &tiling->space->accesses[first];
        int64_t most = llabs(access->strides[axis]) / access->size;
        kg_access_mask others = 0;
        int count = 1;
        for (int last = first, next; count < most && (next = neighbour(tiling, candidates, last, 1)) >= 0;
             last = next, count++) {
            tiling->next_channel[last] = (uint8_t)next;
            others |= kg_access_bit(next);
        }
        candidates &= ~(others | kg_access_bit(first));
        if (!others) continue;
        tiling->channels[first] = (uint8_t)count;
        tiling->following |= others;
        tiling->interleaved |= others | kg_access_bit(first);
    }
}

void kg_find_channels(kg_tiling *tiling) {
    tiling->interleaved = tiling->following = tiling->streaming = 0;
    if (tiling->end_access - tiling->first_access < 2) return;
    int axis = tiling->columns == 1 ? tiling->row_axis : tiling->column_axis;
    if (axis < 0 || kg_tile_length(tiling, axis) < kg_min(SHORTEST_RUN, tiling->capacity)) return;
    kg_access_mask strided = 0;
    for (int s = tiling->first_access; s < tiling->end_access; s++) {
        const kg_space_access *access = &tiling->space->accesses[s];
        if (access->size && llabs(access->strides[axis]) > access->size) strided |= kg_access_bit(s);
    }
    strided &= ~(tiling->unbuffered | tiling->firsts | tiling->gathered);
    if (!strided) return;
    /* A scan walks the body's loads alone, so no group has members on both sides. */
    kg_access_mask body = kg_access_range(0, tiling->first_epilogue_access);
    find_among(tiling, strided & body & tiling->stores, axis);
    find_among(tiling, strided & body & ~tiling->stores, axis);
    find_among(tiling, strided & ~body & tiling->stores, axis);
    find_among(tiling, strided & ~body & ~tiling->stores, axis);
}
