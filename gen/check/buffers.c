/* Giving values a place in the program's list of arrays. */
#include "check/checker.h"

Node batch_of(const Checker *checker, const Operand *operand) {
    return operand->batched ? checker->frame->program->batch : NULL;
}

Buffer *add_buffer(Checker *checker, Buffer buffer) {
    Buffer *added = duplicate(&buffer, sizeof buffer);
    if (axis_count(&buffer) > MAX_AXES && !buffer.operand)
        fail(checker, buffer.span, "an array can have at most %d axes", MAX_AXES);
    if (buffer.operand) {
        added->previous = buffer.operand->latest;
        buffer.operand->latest = added;
    }
    if (added->previous) added->previous->next = added;
    PUSH(checker->frame->program->buffers, added);
    return added;
}

bool needs_op(Checker *checker, Span span, const char *what) {
    if (checker->frame->program) return true;
    fail(checker, span, "%s can stand only in an op", what);
    add_help(checker->report, "compute it in the op, and pass the array to the fn");
    return false;
}

bool enclosing_indices(Checker *checker, Nodes nodes, Span span, Nodes *indices) {
    Node all = make_tuple(nodes);
    EACH (variable, all->free) {
        if (!is_variable(variable, VARIABLE_INDEX)) continue;
        if (!has_known_range(variable))
            return !failed(
                fail(checker, span,
                     "this needs an array for each '%s', whose range is not known before the op runs",
                     variable->variable->name));
        PUSH(*indices, variable);
    }
    return true;
}

Value inside_loops(Buffer *buffer, Nodes indices, Span span) {
    Nodes positions = {0};
    EACH (index, indices) PUSH(positions, binary(PRIM_SUB, index, index->variable->begin));
    return rows_at(buffer_value(buffer, span), positions);
}

bool has_known_lengths(Checker *checker, Value array) {
    EACH (length, array.lengths)
        if (!is_length(length))
            return !failed(fail(checker, array.span,
                                "this array needs memory, but its length is not known before the op runs"));
    return true;
}

Value materialize(Checker *checker, Value value, const char *name) {
    Nodes outer = {0};
    value = settled(checker, value);
    if (failed(value) || !has_known_lengths(checker, value) ||
        !enclosing_indices(checker, NODES(value.node), value.span, &outer))
        return poisoned(value.span);
    Value all = over_indices(value, outer);
    Node stored = as_stored(all.node);
    /* A sort compares its keys' bytes, and the caller's true may be any byte but 0. */
    Buffer *buffer = stored->type == &type_bool ? NULL : whole_buffer(stored, all.lengths);
    if (!buffer)
        buffer = add_buffer(checker, (Buffer){BUFFER_ELEMENTS, name, value.span, stored->type,
                                              batch_in(stored), all.lengths, .body = stored});
    return inside_loops(buffer, outer, value.span);
}

Buffer *whole_buffer(Node node, Nodes lengths) {
    bool whole = node->kind == NODE_LOAD && same_lengths(node->buffer->lengths, lengths) &&
                 same_nodes(load_indices(node), index_parameters(lengths.count));
    return whole ? node->buffer : NULL;
}
