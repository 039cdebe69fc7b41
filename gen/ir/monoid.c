#include "ir/function.h"
#include "ir/rewrite.h"

#include <math.h>
#include <string.h>

/* By type. Those of the custom kind are the scaled products. */
static Map monoids[MONOID_CUSTOM + 1];

void forget_monoids(void) { memset(monoids, 0, sizeof monoids); }

/* The first extreme wins, and NaN is more extreme than any number. */
static Node pick_extreme(MonoidKind kind, Node a, Node b) {
    Node x = part(a, 0), y = part(b, 0);
    Node better = kind == MONOID_ARGMIN ? binary(PRIM_LESS, y, x) : binary(PRIM_LESS, x, y);
    Node tied = binary(PRIM_EQUAL, x, y);
    if (x->type->kind == TYPE_REAL) {
        Node x_nan = unary(PRIM_ISNAN, x), y_nan = unary(PRIM_ISNAN, y);
        better = either(better, both(y_nan, unary(PRIM_NOT, x_nan)));
        tied = either(tied, both(y_nan, x_nan));
    }
    return select_between(either(better, both(tied, binary(PRIM_LESS, part(b, 1), part(a, 1)))), b, a);
}

Prim monoid_primitive(MonoidKind kind) {
    static const Prim prims[] = {PRIM_ADD, PRIM_MUL, PRIM_MIN, PRIM_MAX, PRIM_AND, PRIM_OR, PRIM_XOR};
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

static Node size_of(Node value) {
    if (value->type->kind != TYPE_COMPLEX) return unary(PRIM_ABS, value);
    return binary(PRIM_MAX, size_of(part(value, 0)), size_of(part(value, 1)));
}

Node split_exponent(Node value) {
    bool is_real = value->type->kind != TYPE_COMPLEX;
    Node exponent = convert(&type_i64, unary(PRIM_EXPONENT, is_real ? value : size_of(value)));
    Node significand =
        is_real ? unary(PRIM_MANTISSA, value) : times_power_of_two(value, unary(PRIM_NEG, exponent));
    return make_tuple(NODES(significand, exponent));
}

Node join_exponent(Node scaled) { return times_power_of_two(part(scaled, 0), part(scaled, 1)); }

/* A significand's size, which for a complex one is that of its larger part, lies from 1/2 to 1. A real
 * product is then at least 1/4, and a complex one lies from 1/8 to 2. A power of two brings it back. */
static Node multiply_scaled(Node a, Node b) {
    static const struct {
        double below;
        int shift;
    } steps[] = {{0.5, 1}, {0.25, 2}};
    Node product = binary(PRIM_MUL, part(a, 0), part(b, 0)), size = size_of(product);
    const Type *real = size->type;
    bool is_real = product->type == real;
    Node large = is_real ? bool_constant(false) : binary(PRIM_LESS, real_constant(real, 1), size);
    Node factor = select_between(large, real_constant(real, 0.5), real_constant(real, 1)),
         shift = select_between(large, index_constant(-1), index_constant(0));
    for (int i = 0; i < (is_real ? 1 : COUNT_OF(steps)); i++) {
        Node small = binary(PRIM_LESS, size, real_constant(real, steps[i].below));
        factor = select_between(small, real_constant(real, 1 << steps[i].shift), factor);
        shift = select_between(small, index_constant(steps[i].shift), shift);
    }
    Node exponent = binary(PRIM_SUB, binary(PRIM_ADD, part(a, 1), part(b, 1)), shift);
    return make_tuple(NODES(binary(PRIM_MUL, product, factor), exponent));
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
    return is_constant(begin) && is_constant(end) && end->integer - begin->integer <= SHORT_RANGE;
}

bool can_unroll(Node node) {
    Node body = argument(node, BOUND_BODY);
    return is_short_range(node) && node->integer != FOLD_CONTINUED &&
           !(body->kind == NODE_FOLD && body->monoid == node->monoid);
}

Node unrolled(Node node) {
    Node total = argument(node, FOLD_IDENTITY);
    for (Wide i = argument(node, BOUND_BEGIN)->integer; i < argument(node, BOUND_END)->integer; i++)
        total = combine(node->monoid, total, open_binder(node, index_constant(i)));
    return total;
}
