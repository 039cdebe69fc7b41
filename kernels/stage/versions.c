/* The two conditions under which a specialised version of a stage may run, for both devices. The answer is a
 * list of boxes that cover the stage's space. The first is the specialisation's: the interior of a stencil,
 * or the whole space for 32-bit indices. The others are the halo, peeled off one axis at a time so that no
 * two overlap. */
#include "kernels/stage/space.h"

enum { LONG_ROW = 16 }; /* from this length on, gathering whole rows beats gathering their elements */

/* The elements between the two ends of an axis; INT64_MAX if that overflows. */
static int64_t reach(int64_t length, int64_t stride) {
    if (length <= 1) return 0;
    return stride == INT64_MIN ? INT64_MAX : kg_length_product(length - 1, stride < 0 ? -stride : stride);
}

bool kg_has_32_bit_offsets(const kg_call *call, int index) {
    const kg_operand_def *def = &call->variant->operands[index];
    const kg_operand *view = &call->operands[index];
    int64_t left = INT32_MAX;
    for (int b = 0; def->batched && b < call->batch_rank && left >= 0; b++)
        left -= reach(call->batch_shape[b], view->batch_strides[b]);
    for (int d = 0; d < def->rank && left >= 0; d++)
        left -= reach(call->lengths[def->lengths[d]].capacity, view->strides[d]);
    return left >= 0;
}

static bool fits_index32(const kg_call *call, const kg_plan_node *choice) {
    const kg_stage *specialised = choice->children[KG_PREFERRED].stage;
    const kg_stage *general = choice->children[KG_FALLBACK].stage;
    if (general->row_count && call->lengths[general->row_length].capacity >= LONG_ROW) return false;
    for (int s = 0; s < choice->slot_count; s++) {
        kg_extent length = call->lengths[choice->slots[s]];
        if (length.count || length.capacity < 1 || length.capacity >= KG_MAX_INDEX32_LENGTH) return false;
    }
    for (int c = 0; c < specialised->capture_count; c++)
        if (specialised->captures[c].kind == KG_CAPTURE_VIEW &&
            !kg_has_32_bit_offsets(call, specialised->captures[c].index))
            return false;
    return true;
}

int kg_version_boxes(const kg_call *call, const kg_plan_node *choice, int64_t smallest,
                     kg_box boxes[KG_MAX_BOXES]) {
    const kg_stage *stage = choice->children[KG_PREFERRED].stage;
    bool batched = stage->batch != KG_BATCH_NONE;
    if (batched && call->batch.count) return 0;
    int rank = stage->outer_rank + stage->inner_rank, count = 1;
    kg_box rest, *interior = &boxes[0];
    int64_t size = batched ? call->batch.capacity : 1;
    for (int a = 0; a < rank; a++) {
        int64_t halo[2] = {0, 0};
        for (int side = 0; choice->halo && side < 2; side++)
            halo[side] = call->lengths[choice->halo[2 * a + side]].capacity;
        kg_extent extent = kg_call_extent(call, stage->axes[a]);
        rest.begin[a] = 0;
        rest.end[a] = extent.capacity;
        interior->begin[a] = halo[0];
        interior->end[a] = extent.capacity - halo[1];
        if (extent.count || interior->end[a] <= interior->begin[a]) return 0;
        size = kg_length_product(size, interior->end[a] - interior->begin[a]);
    }
    if (choice->condition == KG_WHEN_INDEX32 ? !fits_index32(call, choice) : size < smallest) return 0;

    for (int a = 0; a < rank; a++) {
        kg_box low = rest, high = rest;
        rest.begin[a] = low.end[a] = interior->begin[a];
        rest.end[a] = high.begin[a] = interior->end[a];
        if (low.begin[a] < low.end[a]) boxes[count++] = low;
        if (high.begin[a] < high.end[a]) boxes[count++] = high;
    }
    return count;
}
