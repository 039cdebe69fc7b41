/* Arrays whose length the data decides. */
#include "check/checker.h"

static Value fail_filter(Checker *checker, Span span, const char *reason, const char *help) {
    fail(checker, span, "a filtered array %s", reason);
    add_help(checker->report, "%s",
             help ? help : "a reduction can filter by itself, as in sum(x[i] for i in n if x[i] > 0)");
    return poisoned(span);
}

static Value filter_elements(Checker *checker, Nodes indices, Node keep, Node item, Span span) {
    Value space = over_indices(single(as_stored(item), span), indices);
    Node capacity = volume(space.lengths);
    Node count =
        new_variable(&type_i64, (Variable){VARIABLE_COUNT, "kept", .end = capacity, .is_length = true});
    promise_length(checker, capacity);
    Buffer filtered = {BUFFER_FILTER,
                       "kept",
                       span,
                       type_of(space),
                       false,
                       NODES(count),
                       .body = space.node,
                       .space = space.lengths,
                       .keep = over_indices(single(keep, span), indices).node};
    if (item->type == &type_i64 && proves_in_range(NULL, item, space.lengths.items[0]))
        filtered.below = space.lengths.items[0];
    return buffer_value(add_buffer(checker, filtered), span);
}

/* Rows are gathered afterwards, by the positions that were kept. */
static Value filter_rows(Checker *checker, const Domain *domain, Span span) {
    Value all = over_indices(domain->item, domain->indices);
    Nodes offsets = {0};
    EACH (index, domain->indices) PUSH(offsets, binary(PRIM_SUB, index, index->variable->begin));
    Value kept =
        filter_elements(checker, domain->indices, domain->keep, flat_position(offsets, all.lengths), span);
    ENSURE(offsets.count);
    Nodes row = indices_over(kept.lengths);
    Node position = rows_at(kept, row).node;
    for (int axis = offsets.count - 1; axis > 0; axis--) {
        offsets.items[axis] = binary(PRIM_REM, position, all.lengths.items[axis]);
        position = binary(PRIM_QUOT, position, all.lengths.items[axis]);
    }
    offsets.items[0] = position;
    return over_indices(rows_at(all, offsets), row);
}

Value filter(Checker *checker, Domain domain, Span span) {
    if (!checker->frame->program) return fail_filter(checker, span, "can stand only in an op", NULL);
    domain.item = settled(checker, domain.item);
    if (failed(domain.item)) return domain.item;
    Nodes nodes = NODES(domain.keep, domain.item.node);
    if (!bound_loops(&domain.indices, domain.indices.count, &nodes))
        return fail_filter(checker, span, "needs ranges that are bounded before the op runs",
                           "give the range a bound, as in for j in min(sizes[i], limit)");
    domain.keep = nodes.items[0], domain.item.node = nodes.items[1];
    Node all = over_indices(with_node(domain.item, make_tuple(nodes)), domain.indices).node;
    if (batch_in(all))
        return fail_filter(checker, span, "cannot take a batch: name its input's axis, as in T[n]", NULL);
    if (mentions_kind(all, VARIABLE_INDEX))
        return fail_filter(checker, span, "cannot depend on the index of an enclosing loop", NULL);
    domain.keep = where_needed(checker, domain.keep, false, span);
    if (domain.item.lengths.count) return filter_rows(checker, &domain, span);
    return filter_elements(checker, domain.indices, domain.keep,
                           where_needed(checker, domain.item.node, false, span), span);
}

/* The filter that decides this length, if this statement made it and nothing else has read it. */
static Buffer *fresh_filter(const Checker *checker, Node length) {
    const Program *program = checker->frame->program;
    Buffer *last = program->buffers.count > checker->frame->earlier_buffers ? LAST(program->buffers) : NULL;
    return last && last->kind == BUFFER_FILTER && last->lengths.items[0] == length ? last : NULL;
}

static bool is_spoken_for(const Program *program, Node count) {
    EACH (operand, program->operands)
        if (operand->count_name && operand->lengths.items[0] == count) return true;
    return false;
}

Value limit_length(Checker *checker, Value array, Node capacity, Name name, const char *owner) {
    Node length = array.lengths.items[0];
    if (!is_variable(length, VARIABLE_COUNT) || is_spoken_for(checker->frame->program, length) ||
        !(proves_at_most(NULL, length, at_least_zero(capacity)) || fresh_filter(checker, length))) {
        /* One past the capacity is enough to tell that it overflows. */
        Node max = binary(PRIM_ADD, at_least_zero(capacity), index_constant(1));
        Nodes index = indices_over(NODES(is_length(length) ? length : binary(PRIM_MIN, length, max)));
        array =
            filter(checker, (Domain){index, bool_constant(true), .item = rows_at(array, index)}, array.span);
        if (failed(array)) return array;
        length = array.lengths.items[0];
    }
    Variable *count = (Variable *)length->variable;
    count->name = name.text;
    if (!proves_at_most(NULL, length, at_least_zero(capacity))) {
        fresh_filter(checker, length)->overflow = NEW(Site, owner, array.span);
        count->end = capacity;
    }
    return array;
}

Node into_filter(Checker *checker, Node stored, Nodes lengths) {
    Buffer *buffer = lengths.count == 1 ? fresh_filter(checker, lengths.items[0]) : NULL;
    if (!buffer) return stored;
    Node read = load(buffer, index_parameters(1)), item = new_local(buffer->type, "item");
    Node function = replace(stored, NODES(read), NODES(item));
    if (stored == read || function->traits & NEEDS_GUARD || mentions(function, index_parameter(0)) ||
        mentions(function, lengths.items[0]))
        return stored;
    buffer->body = substitute(function, NODES(item), NODES(buffer->body));
    buffer->type = stored->type;
    buffer->below = NULL;
    return load(buffer, index_parameters(1));
}
