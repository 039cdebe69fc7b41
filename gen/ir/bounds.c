/* The range of values that a whole number can take, whatever its context. */
#include "ir/bounds.h"

static Wide min(Wide a, Wide b) { return a < b ? a : b; }
static Wide max(Wide a, Wide b) { return a > b ? a : b; }
Interval interval_of(Node node) { return (Interval){node->low, node->high}; }
Interval values_of(const Type *type) { return (Interval){lowest_of(type), highest_of(type)}; }
bool lies_within(Interval inner, Interval outer) {
    return inner.low >= outer.low && inner.high <= outer.high;
}
Interval hull(Interval a, Interval b) { return (Interval){min(a.low, b.low), max(a.high, b.high)}; }

static Interval product(Interval a, Interval b, Interval any) {
    const Wide safe = (Wide)1 << 63;
    if (a.high > safe || b.high > safe) return any;
    Wide corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    Interval result = {corners[0], corners[0]};
    for (int i = 1; i < COUNT_OF(corners); i++) result = hull(result, (Interval){corners[i], corners[i]});
    return result;
}

static Interval of_division(Prim prim, Interval a, Interval b) {
    if (b.low < 0) {
        Interval bounding = prim == PRIM_MOD ? b : a;
        Wide magnitude = max(bounding.high, -bounding.low);
        return (Interval){-magnitude, magnitude};
    }
    Wide largest_remainder = max(b.high - 1, 0), divisor = max(b.low, 1);
    if (prim == PRIM_MOD || prim == PRIM_REM)
        return (Interval){prim == PRIM_REM && a.low < 0 ? -largest_remainder : 0, largest_remainder};
    return (Interval){min(a.low, 0), max(a.high, 0) / divisor};
}

/* The smallest range of all the values of some low bits, with their sign if need be, that holds both. */
static Interval of_bits(Interval a, Interval b) {
    Interval both = hull(a, b);
    Wide size = 1;
    while (both.high >= size || both.low < -size) size *= 2;
    return (Interval){both.low < 0 ? -size : 0, size - 1};
}

Interval primitive_bounds(Prim prim, Interval a, Interval b, Interval any) {
    switch (prim) {
    case PRIM_ADD: return (Interval){a.low + b.low, a.high + b.high};
    case PRIM_SUB: return (Interval){a.low - b.high, a.high - b.low};
    case PRIM_NEG: return (Interval){-a.high, -a.low};
    case PRIM_MUL: return product(a, b, any);
    case PRIM_ABS: return (Interval){0, max(a.high, -a.low)};
    case PRIM_SIGN: return (Interval){min(0, max(a.low, -1)), 1};
    case PRIM_MIN: return (Interval){min(a.low, b.low), min(a.high, b.high)};
    case PRIM_MAX: return (Interval){max(a.low, b.low), max(a.high, b.high)};
    case PRIM_QUOT:
    case PRIM_REM:
    case PRIM_DIV:
    case PRIM_MOD: return of_division(prim, a, b);
    case PRIM_AND:
        return a.low < 0 && b.low < 0
                   ? any
                   : (Interval){0, min(a.low < 0 ? any.high : a.high, b.low < 0 ? any.high : b.high)};
    case PRIM_SHR: return a.low < 0 ? any : (Interval){0, b.low > 0 && b.low < 64 ? a.high >> b.low : a.high};
    case PRIM_OR:
    case PRIM_XOR: return of_bits(a, b);
    default: return any;
    }
}

static Interval of_primitive(Node node, Interval any) {
    Node first = argument(node, 0);
    if (!is_whole(first->type)) return any;
    if (primitives[node->prim].traits & GIVES_I32) return (Interval){0, (Wide)8 * first->type->size};
    return primitive_bounds(node->prim, interval_of(first), interval_of(LAST(node->arguments)), any);
}

static Interval of_variable(const Variable *variable, Interval any) {
    Interval range = any;
    if (variable->kind == VARIABLE_INDEX)
        range = (Interval){variable->begin->low, max(variable->begin->low, variable->end->high - 1)};
    else if (variable->definition)
        range = interval_of(variable->definition);
    else if (variable->kind != VARIABLE_VALUE && variable->kind != VARIABLE_LOCAL &&
             variable->kind != VARIABLE_MUTABLE)
        range.low = 0; /* It is a length or a position. */
    return variable->is_length ? (Interval){0, min(range.high, MAX_LENGTH)} : range;
}

static Interval of_node(Node node, Interval any) {
    switch (node->kind) {
    case NODE_CONSTANT: return (Interval){node->integer, node->integer};
    case NODE_VARIABLE: return of_variable(node->variable, any);
    case NODE_PRIMITIVE: return of_primitive(node, any);
    case NODE_CONVERT: return is_whole(argument(node, 0)->type) ? interval_of(argument(node, 0)) : any;
    case NODE_SELECT: return hull(interval_of(argument(node, 1)), interval_of(argument(node, 2)));
    case NODE_CHECK: return hull(interval_of(argument(node, 2)), (Interval){0, 0});
    case NODE_NEEDED_IF: return interval_of(argument(node, 1));
    case NODE_SEARCH: return (Interval){0, max(argument(node, BOUND_END)->high, 0)};
    case NODE_ELEMENT: {
        Node array = argument(node, 0);
        if (array->kind != NODE_MAKE) return any;
        Interval all = interval_of(argument(array, 0));
        EACH (part, array->arguments) all = hull(all, interval_of(part));
        return all;
    }
    default: return any;
    }
}

void derive_bounds(NodeData *node) {
    Interval any = values_of(node->type);
    Interval range = node->type->weak && !is_constant(node) ? any : of_node(node, any);
    /* A result that may wrap around can be any value of its type. */
    if (!is_constant(node) && !lies_within(range, any)) range = any;
    node->low = range.low;
    node->high = range.high;
}
