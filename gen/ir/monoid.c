#include "ir/function.h"
#include "ir/rewrite.h"

#include <math.h>
#include <string.h>

static Map monoids[MONOID_CUSTOM]; /* by type */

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

static Node combine_builtin(MonoidKind kind, Node a, Node b) {
    static const Prim prims[] = {PRIM_ADD, PRIM_MUL, PRIM_MIN, PRIM_MAX, PRIM_AND, PRIM_OR, PRIM_XOR};
    if (a->type->kind == TYPE_FIXED) {
        Nodes parts = {0};
        for (int64_t i = 0; i < a->type->length; i++)
            PUSH(parts, combine_builtin(kind, part(a, i), part(b, i)));
        return make(a->type, parts);
    }
    if (kind == MONOID_ARGMIN || kind == MONOID_ARGMAX) return pick_extreme(kind, a, b);
    if (a->type->kind == TYPE_BOOL && kind != MONOID_XOR)
        kind = kind == MONOID_MIN || kind == MONOID_MUL || kind == MONOID_AND ? MONOID_AND : MONOID_OR;
    return convert(a->type, binary(prims[kind], as_read(a), as_read(b)));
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
