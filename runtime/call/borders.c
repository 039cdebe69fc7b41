/* Parting the inside of a stencil from its borders. */
#include "call/call.h"

int kg_cut_borders(const kg_call *call, const kg_stage *stage, int64_t smallest, kg_box boxes[KG_MAX_BOXES]) {
    bool batched = stage->batch != KG_BATCH_NONE;
    if (!stage->inside || (batched && call->batch.count)) return 0;
    int rank = stage->outer_rank + stage->inner_rank, count = 1;
    kg_box rest, *inside = &boxes[0];
    int64_t size = batched ? call->batch.room : 1;
    for (int a = 0; a < rank; a++) {
        const int *margins = stage->margins + 2 * (ptrdiff_t)a;
        kg_extent extent = kg_call_extent(call, stage->axes[a]);
        rest.begin[a] = 0;
        rest.end[a] = extent.room;
        inside->begin[a] = margins[0];
        inside->end[a] = extent.room - margins[1];
        if (extent.count || inside->end[a] <= inside->begin[a]) return 0;
        size = kg_length_product(size, inside->end[a] - inside->begin[a]);
    }
    if (size < smallest) return 0;

    for (int a = 0; a < rank; a++) {
        kg_box low = rest, high = rest;
        rest.begin[a] = low.end[a] = inside->begin[a];
        rest.end[a] = high.begin[a] = inside->end[a];
        if (low.begin[a] < low.end[a]) boxes[count++] = low;
        if (high.begin[a] < high.end[a]) boxes[count++] = high;
    }
    return count;
}
