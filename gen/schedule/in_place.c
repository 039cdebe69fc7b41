/* The pass `in-place`: finds which inputs may be the very same view as an output. It pretends that the two
 * are one array, and looks for a read of the input that a write of the output would then spoil. Where there
 * is none, a call that passes one array for both needs no copy of the input.
 *
 *     y[i] = x[i] / sum(x)     y may be x
 *     y[i] = x[n - 1 - i]      it may not */
#include "schedule/planner.h"

/* `written` says whether the output has been written, before the node and then after it. */
static bool input_survives(const PlanNode *node, const Operand *output, const Operand *input, bool *written) {
    if (node->stage) {
        BufferUses uses = buffer_uses_of(node->stage);
        EACH (read, uses)
            if (read.buffer->operand == input &&
                (*written || !survives_writes(node->stage, uses, read, output)))
                return false;
        EACH (write, uses) *written |= write.writes && write.buffer->operand == output;
    }
    bool before = *written;
    EACH (child, node->children) {
        bool so_far = node->kind == PLAN_CHOICE ? before : *written;
        if (!input_survives(child, output, input, &so_far)) return false;
        *written |= so_far;
    }
    return true;
}

static bool works_in_place(const Plan *plan, const Operand *output, const Operand *input) {
    if (input->value || input->parameter->role != ROLE_INPUT || input->type != output->type ||
        input->batched != output->batched || !same_lengths(input->lengths, output->lengths))
        return false;
    bool written = false;
    return input_survives(plan->root, output, input, &written);
}

void find_in_place(Plan *plan) {
    EACH (output, plan->program->operands)
        EACH (input, plan->program->operands)
            if (output->parameter->role != ROLE_INPUT && works_in_place(plan, output, input))
                plan->in_place[output_at] |= UINT32_C(1) << input_at;
}
