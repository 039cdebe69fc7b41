/* The shapes of values: adding, removing and matching axes. */
#include "check/checker.h"

/* Past this a fixed array is made by a loop, not element by element. */
enum { MAX_LISTED = 64 };

Value single(Node node, Span span) { return (Value){node, .span = span}; }
Value poisoned(Span span) { return single(poison(), span); }
const Type *type_of(Value value) { return value.node->type; }
bool failed(Value value) { return value.node && is_poison(type_of(value)); }
Value with_node(Value value, Node node) { return (Value){node, value.lengths, .span = value.span}; }

bool any_failed(Values values) {
    EACH (value, values)
        if (failed(value)) return true;
    return false;
}

const char *describe(Value value) {
    if (!value.lengths.count) return type_of(value)->name;
    return format("%s%s", default_type(type_of(value))->name, shape_text(value.lengths));
}

Value spread(Node node, Nodes lengths, Span span) {
    if (is_poison(node->type)) return poisoned(span);
    lengths = nodes_of(lengths.count, lengths.items);
    while (node->type->kind == TYPE_FIXED) {
        PUSH(lengths, index_constant(node->type->length));
        node = element(node, index_parameter(lengths.count - 1));
    }
    return (Value){as_read(node), lengths, .span = span};
}

Value buffer_value(Buffer *buffer, Span span) {
    Node read = load(buffer, index_parameters(buffer->lengths.count));
    return spread(buffer->kind == BUFFER_SCAN ? unboxed(read, buffer->body->type) : read, buffer->lengths,
                  span);
}

Value rows_at(Value array, Nodes indices) {
    Nodes filling = nodes_of(indices.count, indices.items);
    for (int axis = indices.count; axis < array.lengths.count; axis++)
        PUSH(filling, index_parameter(axis - indices.count));
    array.node = fill_index_parameters(array.node, filling);
    array.lengths = nodes_from(array.lengths, indices.count);
    return array;
}

Value over_indices(Value row, Nodes indices) {
    Nodes old = {0}, new = {0}, lengths = {0};
    EACH (index, indices) {
        PUSH(old, index);
        PUSH(new, binary(PRIM_ADD, index_parameter(index_at), index->variable->begin));
        PUSH(lengths, extent_of(index));
    }
    EACH (length, row.lengths) {
        PUSH(old, index_parameter(length_at));
        PUSH(new, index_parameter(indices.count + length_at));
        PUSH(lengths, length);
    }
    return (Value){substitute(row.node, old, new), lengths, row.span, row.origin};
}

Nodes indices_over(Nodes lengths) {
    Nodes indices = {0};
    EACH (length, lengths) PUSH(indices, new_index("i", index_constant(0), length));
    return indices;
}

bool has_fixed_shape(Value value) {
    Wide bytes = type_of(value)->size;
    EACH (length, value.lengths) {
        if (!is_constant(length) || length->integer < 1) return false;
        bytes *= length->integer;
        if (bytes > MAX_ELEMENT_BYTES) return false;
    }
    return true;
}

static Node tabulate(Node index, Node body) {
    Node source = body->kind == NODE_ELEMENT && argument(body, 1) == index ? argument(body, 0) : NULL;
    bool copies = source && !mentions(source, index) && source->type->length == index->variable->end->integer;
    return copies ? source : bind_index(NODE_TABULATE, index, body);
}

Node pack(Value value, int first) {
    Node node = value.node;
    Wide elements = 1;
    for (int axis = value.lengths.count - 1; axis >= first; axis--) {
        Node length = value.lengths.items[axis];
        elements *= length->integer;
        if (elements > MAX_LISTED) {
            Node index = new_index("i", index_constant(0), length);
            node = tabulate(index, substitute(node, NODES(index_parameter(axis)), NODES(index)));
            continue;
        }
        Nodes parts = {0};
        while (parts.count < length->integer)
            PUSH(parts, substitute(node, NODES(index_parameter(axis)), NODES(index_constant(parts.count))));
        node = make(fixed_type(node->type, parts.count), parts);
    }
    return node;
}

Value conform(Checker *checker, Values values, Span span) {
    Value shape = {.span = span};
    if (any_failed(values)) return poisoned(span);
    EACH (value, values) {
        if (!shape.lengths.count) {
            shape.lengths = value.lengths;
        } else if (value.lengths.count && !same_lengths(shape.lengths, value.lengths)) {
            fail(checker, span, "arrays of shapes %s and %s cannot be combined element by element",
                 shape_text(shape.lengths), shape_text(value.lengths));
            add_help(checker->report, "give both the same lengths, or index them, as in y[i] = a[i] + b[i]");
            return poisoned(span);
        }
    }
    return shape;
}

bool fills(Checker *checker, Value value, Nodes lengths, const char *target) {
    if (!value.lengths.count || same_lengths(value.lengths, lengths)) return !failed(value);
    fail(checker, value.span, "%s %s, but this has shape %s", target,
         lengths.count ? format("has shape %s", shape_text(lengths)) : "is a single value",
         shape_text(value.lengths));
    if (mentions_kind(value.lengths.items[0], VARIABLE_COUNT))
        add_help(checker->report, "an output whose length the data decides is declared as T[m <= n]");
    else if (equal(shape_text(lengths), shape_text(value.lengths)))
        add_help(checker->report,
                 "a loop's bound may wrap in its own type, unlike a length: make its integers i64");
    else if (!lengths.count)
        add_help(checker->report, "index it, or reduce it, as with sum(%s)", excerpt(value.span));
    return false;
}
