/* The built-in monoids and their identities, the monoid of products that carry their own exponent, and the
 * unrolling of short folds. A monoid is an expression in two variables, and is made once for each type. */
#include "ir/function.h"
#include "ir/rewrite.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* By type. Those of the custom kind are the scaled products. */
static Map monoids[MONOID_CUSTOM + 1];

void forget_monoids(void) { memset(monoids, 0, sizeof monoids); }

/* NaN is more extreme than any number. */
static Node beats(MonoidKind kind, Node x, Node y) {
    Node yields = kind == MONOID_ARGMIN ? binary(PRIM_AT_MOST, y, x) : binary(PRIM_AT_MOST, x, y);
    return x->type->kind == TYPE_REAL ? both(unary(PRIM_NOT, yields), binary(PRIM_EQUAL, y, y))
                                      : unary(PRIM_NOT, yields);
}

/* The first extreme wins. */
static Node pick_extreme(MonoidKind kind, Node a, Node b) {
    Node x = part(a, 0), y = part(b, 0), is_earlier = binary(PRIM_LESS, part(b, 1), part(a, 1));
    return select_between(either(beats(kind, y, x), both(unary(PRIM_NOT, beats(kind, x, y)), is_earlier)), b,
                          a);
}

Node pick_later_extreme(MonoidKind kind, Node best, Node later, Node identity) {
    Node is_first = binary(PRIM_EQUAL, part(best, 1), part(identity, 1));
    return select_between(either(beats(kind, part(later, 0), part(best, 0)), is_first), later, best);
}

Prim monoid_primitive(MonoidKind kind) {
    static const Prim prims[] = {
        [MONOID_ADD] = PRIM_ADD, [MONOID_MUL] = PRIM_MUL, [MONOID_MIN] = PRIM_MIN, [MONOID_MAX] = PRIM_MAX,
        [MONOID_AND] = PRIM_AND, [MONOID_OR] = PRIM_OR,   [MONOID_XOR] = PRIM_XOR};
    return prims[kind];
}

static Node combine_builtin(MonoidKind kind, Node a, Node b) {
    if (a->type->kind == TYPE_FIXED) {
        Nodes parts = {0};
        for (int64_t i = 0; i < a->type->length; i++)
            PUSH(parts, combine_builtin(kind, part(a, i), part(b, i)));
        return make(a->type, parts);
    }
    if (kind == MONOID_ARGMIN || kind == MONOID_ARGMAX) return pick_extreme(kind, a, b);
    if (a->type->kind == TYPE_BOOL && kind != MONOID_XOR)
        kind = kind == MONOID_MIN || kind == MONOID_MUL || kind == MONOID_AND ? MONOID_AND : MONOID_OR;
    return convert(a->type, binary(monoid_primitive(kind), as_read(a), as_read(b)));
}

const Monoid *builtin_monoid(MonoidKind kind, const Type *type) {
    Monoid *monoid = map_get(&monoids[kind], type);
    if (!monoid) {
        monoid = NEW(Monoid, .kind = kind, .left = new_local(type, "a"), .right = new_local(type, "b"));
        monoid->combine = combine_builtin(kind, monoid->left, monoid->right);
        map_put(&monoids[kind], type, monoid);
    }
    return monoid;
}

Node builtin_identity(MonoidKind kind, const Type *type) {
    if (type->kind == TYPE_FIXED) {
        Nodes parts = {0};
        while (parts.count < type->length) PUSH(parts, builtin_identity(kind, type->element));
        return make(type, parts);
    }
    switch (kind) {
    case MONOID_MUL: return number_constant(type, 1);
    case MONOID_AND: return number_constant(type, -1);
    case MONOID_MIN:
    case MONOID_MAX:
        if (is_whole(type))
            return integer_constant(type, kind == MONOID_MIN ? highest_of(type) : lowest_of(type));
        return convert(type, real_constant(&type_f32, kind == MONOID_MIN ? INFINITY : -INFINITY));
    case MONOID_ARGMIN:
    case MONOID_ARGMAX:
        return make_tuple(
            NODES(builtin_identity(kind == MONOID_ARGMIN ? MONOID_MIN : MONOID_MAX, part_type(type, 0)),
                  index_constant(INT64_MAX)));
    default: return zero_of(type);
    }
}

static Node times_power_of_two(Node value, Node exponent) {
    if (value->type->kind != TYPE_COMPLEX) return binary(PRIM_LDEXP, value, exponent);
    return make(value->type, NODES(times_power_of_two(part(value, 0), exponent),
                                   times_power_of_two(part(value, 1), exponent)));
}

Node join_exponent(Node scaled) { return times_power_of_two(part(scaled, 0), part(scaled, 1)); }

/* The bits of a float's exponent field but for the lowest two, in place. A complex number gives those of its
 * larger part. */
static Node coarse_exponent(Node value) {
    if (value->type->kind == TYPE_COMPLEX)
        return binary(PRIM_MAX, coarse_exponent(part(value, 0)), coarse_exponent(part(value, 1)));
    const Type *word = value->type == &type_f32 ? &type_i32 : &type_i64;
    Wide mask = word == &type_i32 ? (Wide)0xFC << (FLT_MANT_DIG - 1) : (Wide)0x7FC << (DBL_MANT_DIG - 1);
    return binary(PRIM_AND, bitcast(word, value), integer_constant(word, mask));
}

/* It multiplies by the power of two whose exponent is the opposite of the coarse one, which brings a normal
 * number between 1 and 16. Without its lowest two bits, every exponent has an opposite that is that of a
 * normal number. So the product is exact and leaves 0, an infinity and NaN as they are, and nothing needs a
 * test. */
Node split_exponent(Node value) {
    const Type *real = real_type(value->type);
    int bias = (real == &type_f32 ? FLT_MAX_EXP : DBL_MAX_EXP) - 1;
    int shift = (real == &type_f32 ? FLT_MANT_DIG : DBL_MANT_DIG) - 1;
    Node field = coarse_exponent(value);
    Node opposite = binary(PRIM_SUB, integer_constant(field->type, (Wide)(2 * bias) << shift), field);
    /* A shift of unsigned numbers has a vector instruction in every instruction set. */
    Node biased =
        binary(PRIM_SHR, convert(real == &type_f32 ? &type_u32 : &type_u64, field), index_constant(shift));
    return make_tuple(NODES(binary(PRIM_MUL, value, bitcast(real, opposite)),
                            binary(PRIM_SUB, convert(&type_i64, biased), index_constant(bias))));
}

static Node multiply_scaled(Node a, Node b) {
    Node product = split_exponent(binary(PRIM_MUL, part(a, 0), part(b, 0)));
    Node exponent = binary(PRIM_ADD, part(a, 1), binary(PRIM_ADD, part(b, 1), part(product, 1)));
    return make_tuple(NODES(part(product, 0), exponent));
}

Node scaled_product_identity(const Type *type) {
    return make_tuple(NODES(number_constant(type, 1), index_constant(0)));
}

const Monoid *scaled_product_monoid(const Type *type) {
    Monoid *monoid = map_get(&monoids[MONOID_CUSTOM], type);
    if (!monoid) {
        const Type *state = scaled_product_identity(type)->type;
        monoid = NEW(Monoid, MONOID_CUSTOM, new_local(state, "a"), new_local(state, "b"), NULL);
        monoid->combine = multiply_scaled(monoid->left, monoid->right);
        map_put(&monoids[MONOID_CUSTOM], type, monoid);
    }
    return monoid;
}

Node combine(const Monoid *monoid, Node left, Node right) {
    return substitute(monoid->combine, NODES(monoid->left, monoid->right), NODES(left, right));
}

bool is_exact(const Monoid *monoid) {
    bool on_positions = monoid->kind == MONOID_ARGMIN || monoid->kind == MONOID_ARGMAX;
    return on_positions || (monoid->kind != MONOID_CUSTOM && is_whole(innermost(monoid->combine->type)));
}

bool is_short_range(Node binder) {
    Node begin = argument(binder, BOUND_BEGIN), end = argument(binder, BOUND_END);
    return is_constant(begin) && is_constant(end) && end->integer - begin->integer <= SHORT_RANGE &&
           !argument(binder, BOUND_INDEX)->variable->stays_rolled;
}

bool is_reduction(Node node) {
    if (node->kind != NODE_FOLD || node->integer != FOLD_ANY_ORDER) return false;
    Node body = argument(node, BOUND_BODY);
    return !is_short_range(node) || (is_reduction(body) && body->monoid == node->monoid);
}

bool can_unroll(Node node) {
    Node body = argument(node, BOUND_BODY);
    return is_short_range(node) && node->integer != FOLD_CONTINUED &&
           !(body->kind == NODE_FOLD && body->monoid == node->monoid);
}

Node unrolled(Node node) {
    Node total = argument(node, FOLD_IDENTITY);
    Wide i = argument(node, BOUND_BEGIN)->integer, end = argument(node, BOUND_END)->integer;
    /* Without the identity's huge position, each item is seen to come after the best so far, and so to lose a
     * tie. */
    MonoidKind kind = node->monoid->kind;
    if ((kind == MONOID_ARGMIN || kind == MONOID_ARGMAX) && i < end)
        total = open_binder(node, index_constant(i++));
    for (; i < end; i++) total = combine(node->monoid, total, open_binder(node, index_constant(i)));
    return total;
}
