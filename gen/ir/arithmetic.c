/* Constants, operations on numbers, and conversions. Complex + - * become real arithmetic here. */
#include "ir/build.h"

#include <math.h>

Node integer_constant(const Type *type, Wide value) {
    return intern_node((NodeData){NODE_CONSTANT, .type = type, .integer = wrap_to(type, value)});
}

Node real_literal(double value, float single) {
    return intern_node((NodeData){NODE_CONSTANT, .type = &type_weak_real, .real = value, .single = single});
}

Node real_constant(const Type *type, double value) {
    if (type->weak) return real_literal(value, (float)value);
    value = isnan(value) ? NAN : type == &type_f32 ? (float)value : value;
    return intern_node((NodeData){NODE_CONSTANT, .type = type, .real = value});
}

Node index_constant(Wide value) { return integer_constant(&type_i64, value); }
Node bool_constant(bool value) { return integer_constant(&type_bool, value); }
Node number_constant(const Type *type, int value) { return convert(type, index_constant(value)); }
Node poison(void) { return intern_node((NodeData){NODE_CONSTANT, .type = &type_poison}); }

static Node make_complex(Node re, Node im) { return make(complex_type(re->type), NODES(re, im)); }

static Node with_real_operand(Prim prim, Node a, Node b) {
    bool real_first = a->type->kind != TYPE_COMPLEX;
    Node re = real_first ? binary(prim, a, part(b, 0)) : binary(prim, part(a, 0), b);
    if (prim == PRIM_MUL || prim == PRIM_QUOT)
        return make_complex(re, real_first ? binary(prim, a, part(b, 1)) : binary(prim, part(a, 1), b));
    Node im = part(real_first ? b : a, 1);
    return make_complex(re, real_first && prim == PRIM_SUB ? unary(PRIM_NEG, im) : im);
}

/* NULL for what the maths library computes. */
static Node in_parts(Prim prim, Node a, Node b) {
    if (prim == PRIM_QUOT && a->type->kind != TYPE_COMPLEX) return binary(prim, convert(b->type, a), b);
    if (a->type != b->type) return with_real_operand(prim, a, b);
    Node ar = part(a, 0), ai = part(a, 1), br = part(b, 0), bi = part(b, 1);
    switch (prim) {
    case PRIM_NEG: return make_complex(unary(prim, ar), unary(prim, ai));
    case PRIM_ADD:
    case PRIM_SUB: return make_complex(binary(prim, ar, br), binary(prim, ai, bi));
    case PRIM_MUL:
        return make_complex(binary(PRIM_SUB, binary(prim, ar, br), binary(prim, ai, bi)),
                            binary(PRIM_ADD, binary(prim, ar, bi), binary(prim, ai, br)));
    case PRIM_EQUAL: return both(binary(prim, ar, br), binary(prim, ai, bi));
    default: return NULL;
    }
}

static Node decided_by_bounds(Prim prim, Node a, Node b) {
    bool below = a->high < b->low, at_most = a->high <= b->low || a == b;
    bool above = a->low > b->high, at_least = a->low >= b->high || a == b;
    switch (prim) {
    case PRIM_LESS: return below || at_least ? bool_constant(below) : NULL;
    case PRIM_AT_MOST: return at_most || above ? bool_constant(at_most) : NULL;
    case PRIM_EQUAL: return below || above || a == b ? bool_constant(a == b) : NULL;
    case PRIM_MIN: return at_most ? a : at_least ? b : NULL;
    case PRIM_MAX: return at_least ? a : at_most ? b : NULL;
    default: return NULL;
    }
}

static Node simplified_whole(Prim prim, Node a, Node b) {
    Wide result = 0;
    if (is_constant(a) && is_constant(b) && fold_integers(prim, a->type, a->integer, b->integer, &result))
        return integer_constant(result_type(prim, a->type), result);
    if (prim == PRIM_NOT && is_prim(a, PRIM_NOT)) return argument(a, 0);
    bool scales = prim == PRIM_MUL || prim == PRIM_QUOT || prim == PRIM_DIV;
    if ((scales || prim == PRIM_ADD || prim == PRIM_SUB) && is_integer_constant(b, scales)) return a;
    if ((prim == PRIM_MUL || prim == PRIM_ADD) && is_integer_constant(a, scales)) return b;
    return a->type->weak ? NULL : decided_by_bounds(prim, a, b);
}

static Node simplified_real(Prim prim, Node a, Node b) {
    double result = 0;
    /* Adding 0 changes only -0, which no square is. */
    if (prim == PRIM_ADD && is_constant(a) && a->real == 0 && is_prim(b, PRIM_MUL) &&
        argument(b, 0) == argument(b, 1))
        return b;
    if (!is_constant(a) || !is_constant(b)) return NULL;
    /* Literals wait for the type that they are computed in. */
    if (a->type->weak) return prim == PRIM_NEG ? real_literal(-a->real, -a->single) : NULL;
    if (!fold_reals(prim, a->real, b->real, &result)) return NULL;
    return primitives[prim].traits & GIVES_BOOL ? bool_constant(result != 0) : real_constant(a->type, result);
}

Node primitive(Prim prim, Nodes operands) {
    Node a = operands.items[typed_operand(prim)], b = LAST(operands);
    Node simpler = a->type->kind == TYPE_COMPLEX || b->type->kind == TYPE_COMPLEX ? in_parts(prim, a, b)
                   : is_whole(a->type) ? simplified_whole(prim, a, b)
                                       : simplified_real(prim, a, b);
    return simpler ? simpler
                   : intern_node(
                         (NodeData){NODE_PRIMITIVE, prim, result_type(prim, a->type), .arguments = operands});
}

Node unary(Prim prim, Node a) { return primitive(prim, NODES(a)); }
Node binary(Prim prim, Node a, Node b) { return primitive(prim, NODES(a, b)); }

static Node converted_constant(const Type *type, Node node) {
    if (is_whole(node->type)) {
        if (is_whole(type)) return integer_constant(type, node->integer);
        return type->weak          ? real_literal((double)node->integer, (float)node->integer)
               : type == &type_f32 ? real_constant(type, (float)node->integer)
                                   : real_constant(type, (double)node->integer);
    }
    if (type->kind == TYPE_REAL)
        return real_constant(type, node->type->weak && type == &type_f32 ? node->single : node->real);
    if (isnan(node->real)) return integer_constant(type, 0);
    return integer_constant(type, node->real <= (double)lowest_of(type)    ? lowest_of(type)
                                  : node->real >= (double)highest_of(type) ? highest_of(type)
                                                                           : (Wide)node->real);
}

static bool holds_all_values(const Type *type, Node node) {
    return is_whole(node->type)
               ? is_integer(type) && node->low >= lowest_of(type) && node->high <= highest_of(type)
               : node->type->kind == TYPE_HALF;
}

/* Folds the bits of a long integer that an f64 might drop into one that it keeps. Then only the step from f64
 * to bf16 rounds. An f16 has overflowed long before. */
static Node with_low_bits_folded(Node node) {
    const Wide exact = (Wide)1 << 53;
    if (node->low >= -exact && node->high <= exact) return node;
    const Type *type = node->type;
    Node low_bits = integer_constant(type, 0x7FF);
    Node trace = binary(PRIM_ADD, binary(PRIM_AND, node, low_bits), low_bits);
    Node folded = binary(PRIM_AND, binary(PRIM_OR, node, trace), integer_constant(type, ~(Wide)0x7FF));
    Node is_long = binary(PRIM_LESS, integer_constant(type, exact), node);
    if (type->kind == TYPE_SIGNED)
        is_long = either(is_long, binary(PRIM_LESS, node, integer_constant(type, -exact)));
    return select_between(is_long, folded, node);
}

Node convert(const Type *type, Node node) {
    const Type *from = node->type;
    if (from == type) return node;
    if (from->kind == TYPE_HALF && type != &type_f32) return convert(type, convert(&type_f32, node));
    if (type->kind == TYPE_BOOL) return unary(PRIM_NOT, binary(PRIM_EQUAL, node, number_constant(from, 0)));
    if (type->kind == TYPE_COMPLEX && from->kind == TYPE_COMPLEX)
        return make_complex(convert(type->element, part(node, 0)), convert(type->element, part(node, 1)));
    if (type->kind == TYPE_COMPLEX)
        return make_complex(convert(type->element, node), real_constant(type->element, 0));
    if (type == &type_bf16 && is_whole(from)) node = with_low_bits_folded(node);
    if (type->kind == TYPE_HALF && is_whole(from))
        return convert(type, convert(from->size <= 2 ? &type_f32 : &type_f64, node));
    if (is_constant(node) && type->kind != TYPE_HALF) return converted_constant(type, node);
    if (node->kind == NODE_CONVERT && holds_all_values(from, argument(node, 0)) &&
        (is_whole(from) || argument(node, 0)->type == type))
        return convert(type, argument(node, 0));
    /* Rounding 0 gives 0, so a checked half need not go through f32. */
    if (node->kind == NODE_CHECK && type->kind == TYPE_HALF)
        return checked(node->site, argument(node, 0), argument(node, 1), convert(type, argument(node, 2)));
    return intern_node((NodeData){NODE_CONVERT, .type = type, .arguments = NODES(node)});
}

Node bitcast(const Type *type, Node node) {
    if (type == node->type || (is_whole(type) && is_whole(node->type))) return convert(type, node);
    return intern_node((NodeData){NODE_BITCAST, .type = type, .arguments = NODES(node)});
}

Node as_read(Node node) { return convert(read_type(node->type), node); }

Node as_stored(Node node) {
    Node inner = node;
    while (inner->kind == NODE_CHECK) inner = argument(inner, 2);
    bool from_half = inner->kind == NODE_CONVERT && argument(inner, 0)->type->kind == TYPE_HALF;
    return from_half ? convert(argument(inner, 0)->type, node) : node;
}
