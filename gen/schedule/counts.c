/* Finds the named lengths for which an input may bring a count: a true length, at most its capacity, that
 * stays on the device. The host sizes all memory from the capacities, which is enough only if no length grows
 * as a count falls. So a countable length must be the first axis wherever it appears, and all others must
 * grow with it. */
#include "schedule/planner.h"

/* Like grows_with, but the outermost factor or dividend may be negative, since a length is clamped to 0. */
static bool length_grows_with(Node length, Node named) {
    if ((is_prim(length, PRIM_QUOT) || is_prim(length, PRIM_DIV)) && argument(length, 1)->low > 0 &&
        !mentions(argument(length, 1), named))
        return length_grows_with(argument(length, 0), named);
    for (int side = 0; side < 2 && is_prim(length, PRIM_MUL); side++) {
        Node scaled = argument(length, side);
        if (scaled->low >= 0 && !mentions(argument(length, !side), named)) return grows_with(scaled, named);
    }
    return grows_with(length, named);
}

static bool takes_count(const Program *program, Node named) {
    EACH (operand, program->operands)
        EACH (length, operand->lengths)
            if (length_at ? mentions(length, named) : !grows_with(length, named)) return false;
    EACH (buffer, program->buffers) {
        Nodes lengths = concatenate(buffer->lengths, buffer->space);
        if (buffer->kind == BUFFER_FILTER) PUSH(lengths, buffer->lengths.items[0]->variable->end);
        /* The last loop of a statement need not be an axis. */
        EACH (loop, buffer->update.loops)
            if (loop_at < buffer->update.loops.count - 1 && has_known_range(loop))
                PUSH(lengths, difference(loop->variable->end, loop->variable->begin));
        EACH (length, lengths)
            if (!length_grows_with(length, named)) return false;
        if (buffer->sort.bits && mentions(buffer->sort.bits, named)) return false;
    }
    return true;
}

Nodes find_countable(const Program *program) {
    Nodes countable = {0};
    EACH (named, program->named_lengths)
        if (position_in(program->uncounted, named) < 0 && takes_count(program, named)) PUSH(countable, named);
    return countable;
}

bool may_have_count(const Plan *plan, Node length) {
    EACH (variable, length->free)
        if (is_variable(variable, VARIABLE_COUNT) || position_in(plan->countable, variable) >= 0) return true;
    return false;
}

bool is_axis_length(const Plan *plan, Node length) {
    EACH (named, plan->countable)
        if (!is_uniform(length) || !grows_with(length, named)) return false;
    return is_length(length);
}
