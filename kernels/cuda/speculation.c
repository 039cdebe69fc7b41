/* Whether a call suits a stage's speculative body, which has 32-bit positions and offsets, and reads an
 * array's first element in place of one that it must not read. */
#include "kernels/cuda/planner.h"

static bool suits_speculation(const kg_call *call, int operand) {
    return kg_has_32_bit_offsets(call, operand) && kg_operand_capacity(call, operand) > 0 &&
           (!call->variant->operands[operand].batched || call->batch.capacity > 0);
}

bool kg_can_speculate(const kg_call *call, const kg_stage *stage) {
    for (int a = 0; a < stage->outer_rank + stage->inner_rank; a++)
        if (kg_call_extent(call, stage->axes[a]).capacity > KG_MAX_SPECULATIVE_LENGTH) return false;
    for (int c = 0; c < stage->capture_count; c++)
        if (stage->captures[c].kind == KG_CAPTURE_VIEW && !suits_speculation(call, stage->captures[c].index))
            return false;
    return true;
}
