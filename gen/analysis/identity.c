/* Proves that a value is a monoid's identity. It is combined with a variable, on each side, and the laws of
 * 0, 1 and the extremes must simplify the result to that variable:
 *
 *     Affine(f.a * g.a, g.a * f.b + g.b) with f = Affine(1, 0)  ->  Affine(1 * g.a, g.a * 0 + g.b)  ->  g
 *
 * The laws are those of finite numbers, so they ignore the sign of a zero and that inf * 0 is NaN. */
#include "ir/function.h"
#include "ir/rewrite.h"

#include <math.h>

/* Unrolling more would cost more time than the proof is worth. */
enum { MAX_UNROLLED_TERMS = 4096 };

static bool is_number_constant(Node node, int value) { return node == number_constant(node->type, value); }

static bool is_identity_of(MonoidKind kind, Node node) {
    return is_constant(node) && node == builtin_identity(kind, node->type);
}

static Node simplified_primitive(Node node) {
    Node a = argument(node, 0), b = LAST(node->arguments);
    static const MonoidKind kinds[] = {MONOID_ADD, MONOID_MUL, MONOID_MIN, MONOID_MAX,
                                       MONOID_AND, MONOID_OR,  MONOID_XOR};
    for (int k = 0; k < COUNT_OF(kinds); k++) {
        MonoidKind kind = kinds[k];
        if (node->prim == monoid_primitive(kind) && is_identity_of(kind, a)) return b;
        if (node->prim == monoid_primitive(kind) && is_identity_of(kind, b)) return a;
    }
    switch (node->prim) {
    case PRIM_SUB: return is_number_constant(b, 0) ? a : node;
    case PRIM_QUOT: return is_number_constant(b, 1) ? a : node;
    case PRIM_MUL:
    case PRIM_AND: return is_number_constant(a, 0) ? a : is_number_constant(b, 0) ? b : node;
    case PRIM_MIN: return is_identity_of(MONOID_MAX, a) ? a : is_identity_of(MONOID_MAX, b) ? b : node;
    case PRIM_MAX: return is_identity_of(MONOID_MIN, a) ? a : is_identity_of(MONOID_MIN, b) ? b : node;
    case PRIM_LESS:
        return is_identity_of(MONOID_MIN, a) || is_identity_of(MONOID_MAX, b) ? bool_constant(false) : node;
    case PRIM_AT_MOST:
        return is_identity_of(MONOID_MAX, a) || is_identity_of(MONOID_MIN, b) ? bool_constant(true) : node;
    default: return node;
    }
}

/* Does the condition have that value only where `a` equals `b`? */
static bool implies_equal(Node condition, bool truth, Node a, Node b) {
    if (is_prim(condition, PRIM_NOT)) return implies_equal(argument(condition, 0), !truth, a, b);
    if (condition->kind != NODE_PRIMITIVE) return false;
    Node left = argument(condition, 0), right = LAST(condition->arguments);
    if (!(left == a && right == b) && !(left == b && right == a)) return false;
    if (condition->prim == PRIM_LESS && !truth)
        return is_identity_of(MONOID_MAX, left) || is_identity_of(MONOID_MIN, right);
    if (condition->prim == PRIM_AT_MOST && truth)
        return is_identity_of(MONOID_MIN, left) || is_identity_of(MONOID_MAX, right);
    return condition->prim == PRIM_EQUAL && truth;
}

static Node simplified_choice(Node node) {
    Node condition = argument(node, 0), then = argument(node, 1), otherwise = argument(node, 2);
    return implies_equal(condition, true, then, otherwise)    ? otherwise
           : implies_equal(condition, false, then, otherwise) ? then
                                                              : node;
}

/* Halves hold 0, 1 and the infinities exactly. */
static Node simplified_conversion(Node node) {
    Node half = argument(node, 0);
    if (half->kind != NODE_CONVERT || half->type->kind != TYPE_HALF) return node;
    Node value = argument(half, 0);
    bool exact = is_constant(value) && (value->real == 0 || value->real == 1 || isinf(value->real));
    return exact ? convert(node->type, value) : node;
}

static Node simplifying_rule(Rewriter *rewriter, Node original) {
    Wide *terms_left = rewriter->context;
    Node node = rewrite_arguments(rewriter, original);
    if (node->kind == NODE_FOLD && can_unroll(node) && (*terms_left -= SHORT_RANGE) >= 0)
        return rewrite(rewriter, unrolled(node));
    if (is_constant(node) && node->type->kind == TYPE_REAL && node->real == 0) return zero_of(node->type);
    if (is_prim(node, PRIM_FMA))
        return rewrite(rewriter, binary(PRIM_ADD, binary(PRIM_MUL, argument(node, 0), argument(node, 1)),
                                        argument(node, 2)));
    return node->kind == NODE_PRIMITIVE ? simplified_primitive(node)
           : node->kind == NODE_SELECT  ? simplified_choice(node)
           : node->kind == NODE_CONVERT ? simplified_conversion(node)
                                        : node;
}

static bool simplifies_to(Rewriter *rewriter, Node node, Node wanted) {
    for (int64_t i = 0; i < part_count(node->type); i++)
        if (!simplifies_to(rewriter, part(node, i), part(wanted, i))) return false;
    return part_count(node->type) || rewrite(rewriter, node) == wanted;
}

bool is_identity(const Monoid *monoid, Node value) {
    Wide terms_left = MAX_UNROLLED_TERMS;
    Rewriter rewriter = {simplifying_rule, .context = &terms_left};
    return needs_only_uniforms(value) &&
           simplifies_to(&rewriter, combine(monoid, value, monoid->right), monoid->right) &&
           simplifies_to(&rewriter, combine(monoid, monoid->left, value), monoid->left);
}

Node filled_with_identity(MonoidKind kind, const Type *type) {
    if (!part_count(type)) return builtin_identity(kind, type);
    Nodes parts = {0};
    for (int64_t i = 0; i < part_count(type); i++)
        PUSH(parts, filled_with_identity(kind, part_type(type, i)));
    return make(type, parts);
}

Node find_identity(const Monoid *monoid) {
    static const MonoidKind kinds[] = {MONOID_ADD, MONOID_MUL, MONOID_MIN, MONOID_MAX};
    for (int k = 0; k < COUNT_OF(kinds); k++) {
        MonoidKind kind = kinds[k];
        Node candidate = filled_with_identity(kind, monoid->left->type);
        if (is_identity(monoid, candidate)) return candidate;
    }
    return NULL;
}
