/* Choices, aggregates, memory and binders. */
#include "ir/build.h"

#include "ir/function.h"
#include "ir/linear.h"
#include "ir/program.h"
#include "ir/rewrite.h"

Node zero_of(const Type *type) {
    if (is_number(type)) return number_constant(type, 0);
    Nodes parts = {0};
    for (int64_t i = 0; i < part_count(type); i++)
        PUSH(parts, i && type->kind == TYPE_FIXED ? LAST(parts) : zero_of(part_type(type, i)));
    return make(type, parts);
}

Node select_between(Node condition, Node then, Node otherwise) {
    if (is_constant(condition)) return condition->integer ? then : otherwise;
    if (then == otherwise && !(condition->traits & HAS_CHECK)) return then;
    if (then == bool_constant(true) && otherwise == bool_constant(false)) return condition;
    return intern_node(
        (NodeData){NODE_SELECT, .type = then->type, .arguments = NODES(condition, then, otherwise)});
}

Node both(Node a, Node b) { return select_between(a, b, bool_constant(false)); }
Node either(Node a, Node b) { return select_between(a, bool_constant(true), b); }

Node make(const Type *type, Nodes parts) {
    ENSURE(parts.count);
    Node source = parts.items[0]->kind == NODE_PART ? argument(parts.items[0], 0) : NULL;
    EACH (piece, parts)
        if (piece->kind != NODE_PART || argument(piece, 0) != source || piece->integer != piece_at)
            source = NULL;
    return source && source->type == type
               ? source
               : intern_node((NodeData){NODE_MAKE, .type = type, .arguments = parts});
}

Node make_tuple(Nodes parts) {
    Types members = {0};
    EACH (piece, parts) PUSH(members, piece->type);
    return make(tuple_type(members), parts);
}

Node part(Node whole, int64_t number) {
    if (whole->kind == NODE_MAKE) return argument(whole, (int)number);
    if (whole->kind == NODE_TABULATE) return open_binder(whole, index_constant(number));
    if (whole->kind != NODE_SELECT && whole->kind != NODE_CHECK)
        return intern_node((NodeData){NODE_PART, .type = part_type(whole->type, number), .integer = number,
                                      .arguments = NODES(whole)});
    /* Taking the part inside the branches leaves the other parts uncomputed. The cache keeps chains of
     * selects linear. */
    if (!whole->notes->parts) whole->notes->parts = NEW_ARRAY(Node, part_count(whole->type));
    Node *known = &whole->notes->parts[number];
    if (!*known) {
        Node second = whole->kind == NODE_SELECT ? part(argument(whole, 1), number) : argument(whole, 1);
        *known = rebuild(whole, NODES(argument(whole, 0), second, part(argument(whole, 2), number)));
    }
    return *known;
}

Node element(Node array, Node index) {
    /* A constant out of range stands under a check that always fails. */
    if (is_constant(index))
        return index->integer < 0 || index->integer >= array->type->length
                   ? zero_of(array->type->element)
                   : part(array, (int64_t)index->integer);
    if (array->kind == NODE_CHECK)
        return checked(array->site, argument(array, 0), argument(array, 1),
                       element(argument(array, 2), index));
    return intern_node(
        (NodeData){NODE_ELEMENT, .type = array->type->element, .arguments = NODES(array, index)});
}

Node boxed(Node node) { return node->type->kind == TYPE_FIXED ? make_tuple(NODES(node)) : node; }
Node unboxed(Node node, const Type *type) { return type->kind == TYPE_FIXED ? part(node, 0) : node; }

Node load(Buffer *buffer, Nodes indices) {
    Nodes arguments = {0};
    for (int axis = 0; axis < buffer->lengths.count; axis++) PUSH(arguments, canonical(indices.items[axis]));
    if (buffer->batch) PUSH(arguments, indices.count > arguments.count ? LAST(indices) : buffer->batch);
    return intern_node((NodeData){NODE_LOAD, .type = buffer->type, .buffer = buffer, .arguments = arguments});
}

Nodes load_indices(Node load) { return nodes_of(load->buffer->lengths.count, load->arguments.items); }

Node apply(Node array, Nodes indices) {
    Nodes arguments = NODES(array);
    if (array->kind == NODE_VARIABLE) {
        EACH (index, indices) PUSH(arguments, index);
        return intern_node((NodeData){NODE_APPLY, .type = array->type, .arguments = arguments});
    }
    EACH (index, indices) array = open_binder(array, index);
    return array;
}

Node checked(const Site *site, Node index, Node length, Node body) {
    if (index->low >= 0 && index->high < length->low && !(index->traits & HAS_CHECK)) return body;
    /* Unrolling may give an index that always fails. What it would have read is then no dependence. */
    if (is_constant(index) && (index->integer < 0 || index->integer >= length->high) && is_number(body->type))
        body = zero_of(body->type);
    return intern_node(
        (NodeData){NODE_CHECK, .type = body->type, .site = site, .arguments = NODES(index, length, body)});
}

Node needed_if(Node condition, Node body) {
    if (condition == bool_constant(true) || !(body->traits & (HAS_CHECK | HAS_CALL))) return body;
    /* Conversions stay outside, where as_stored sees them. */
    if (body->kind == NODE_CONVERT) return convert(body->type, needed_if(condition, argument(body, 0)));
    return intern_node((NodeData){NODE_NEEDED_IF, .type = body->type, .arguments = NODES(condition, body)});
}

Node call(const Function *function, Nodes arguments) {
    if (function->expression) return substitute(function->expression, function->parameters, arguments);
    return intern_node(
        (NodeData){NODE_CALL, .type = function->result, .function = function, .arguments = arguments});
}

static Nodes binder_arguments(Node index, Node body) {
    return NODES(index, index->variable->begin, index->variable->end, body);
}

Node fold(const Monoid *monoid, int order, Node index, Node body, Node identity) {
    Nodes arguments = binder_arguments(index, body);
    PUSH(arguments, identity);
    return intern_node((NodeData){NODE_FOLD, .type = body->type, .integer = order, .monoid = monoid,
                                  .arguments = arguments});
}

Node bind_index(NodeKind kind, Node index, Node body) {
    const Type *type = kind == NODE_SEARCH ? &type_i64
                       : kind == NODE_TABULATE
                           ? fixed_type(body->type, (int64_t)index->variable->end->integer)
                           : body->type;
    return intern_node((NodeData){kind, .type = type, .arguments = binder_arguments(index, body)});
}

static const Type *type_made_of(const Type *old, Node first_part) {
    return old->kind == TYPE_FIXED     ? fixed_type(first_part->type, old->length)
           : old->kind == TYPE_COMPLEX ? complex_type(first_part->type)
                                       : old;
}

Node rebuild(Node node, Nodes arguments) {
    if (same_nodes(arguments, node->arguments)) return node;
    const Node *given = arguments.items;
    switch (node->kind) {
    case NODE_PRIMITIVE: return primitive(node->prim, arguments);
    case NODE_CONVERT: return convert(node->type, given[0]);
    case NODE_BITCAST: return bitcast(node->type, given[0]);
    case NODE_SELECT: return select_between(given[0], given[1], given[2]);
    case NODE_MAKE: return make(type_made_of(node->type, given[0]), arguments);
    case NODE_PART: return part(given[0], (int64_t)node->integer);
    case NODE_ELEMENT: return element(given[0], given[1]);
    case NODE_LOAD: return load(node->buffer, arguments);
    case NODE_APPLY: return apply(given[0], nodes_from(arguments, 1));
    case NODE_CHECK: return checked(node->site, given[0], given[1], given[2]);
    case NODE_NEEDED_IF: return needed_if(given[0], given[1]);
    case NODE_CALL: return call(node->function, arguments);
    case NODE_FOLD: {
        const Type *type = given[BOUND_BODY]->type;
        const Monoid *monoid = type == node->type ? node->monoid : builtin_monoid(node->monoid->kind, type);
        return fold(monoid, (int)node->integer, given[BOUND_INDEX], given[BOUND_BODY], given[FOLD_IDENTITY]);
    }
    default: return bind_index(node->kind, given[BOUND_INDEX], given[BOUND_BODY]);
    }
}
