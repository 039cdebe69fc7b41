/* Recognises a fn that only maps its right operand and then adds it to the left one, or multiplies by it, or
 * takes a minimum, and so on. The map moves into the item, and what remains is associative and commutative:
 *
 *     reduce(f, s, x) with f(a, b) = b == -9999 ? a : a + b   ->   reduce(add, s, x == -9999 ? 0 : x)
 *
 * Each field of a struct may have its own operation. No grouping of f itself would always be right here,
 * since a partial sum can be -9999 too. */
#include "check/foldings.h"

typedef struct Factors {
    Node operation; /* on the monoid's two variables */
    Node term;      /* what the right variable is mapped to */
} Factors;

static Node term_of(const Monoid *fn, MonoidKind kind, Node node, Node state);

/* For `t > state ? t : state`, which is a maximum that skips NaN, or the same for a minimum. Else NULL. */
static Node term_of_comparison(const Monoid *fn, MonoidKind kind, Node choice, Node state) {
    Node test = argument(choice, 0), term = argument(choice, 1);
    if (argument(choice, 2) != state || (kind != MONOID_MIN && kind != MONOID_MAX)) return NULL;
    if (test->kind == NODE_SELECT && argument(test, 2) == bool_constant(false)) {
        /* The two sides of a && may stand in either order. */
        int compares = mentions(argument(test, 1), fn->left);
        Node inner = select_between(argument(test, compares), term, state);
        Node guard = argument(test, 1 - compares);
        return mentions(guard, fn->left) ? NULL
                                         : term_of(fn, kind, select_between(guard, inner, state), state);
    }
    int term_side = kind == MONOID_MAX;
    if ((!is_prim(test, PRIM_LESS) && !is_prim(test, PRIM_AT_MOST)) || mentions(term, fn->left) ||
        argument(test, term_side) != term || argument(test, 1 - term_side) != state)
        return NULL;
    return is_integer(term->type)
               ? term
               : select_between(unary(PRIM_ISNAN, term), builtin_identity(kind, term->type), term);
}

/* Finds the term t for which `node` is `state` combined with t by that built-in monoid, and in which the left
 * variable does not occur. NULL if there is none. */
static Node term_of(const Monoid *fn, MonoidKind kind, Node node, Node state) {
    if (node == state) return builtin_identity(kind, state->type);
    if (node->kind == NODE_SELECT && !mentions(argument(node, 0), fn->left)) {
        Node then = term_of(fn, kind, argument(node, 1), state);
        Node otherwise = then ? term_of(fn, kind, argument(node, 2), state) : NULL;
        return otherwise ? select_between(argument(node, 0), then, otherwise) : NULL;
    }
    if (node->kind == NODE_SELECT) return term_of_comparison(fn, kind, node, state);
    if (!is_prim(node, monoid_primitive(kind))) return NULL;
    for (int side = 0; side < 2; side++)
        if (argument(node, side) == state && !mentions(argument(node, 1 - side), fn->left))
            return argument(node, 1 - side);
    return NULL;
}

/* Factors one part of the fn's result, of which `a` and `b` are the same part of the operands. */
static Factors factors_of(const Monoid *fn, Node node, Node a, Node b) {
    const Type *type = node->type;
    if (part_count(type)) {
        Nodes operations = {0}, terms = {0};
        for (int64_t i = 0; i < part_count(type); i++) {
            Factors factors = factors_of(fn, part(node, i), part(a, i), part(b, i));
            if (!factors.term) return factors;
            PUSH(operations, factors.operation);
            PUSH(terms, factors.term);
        }
        return (Factors){make(type, operations), make(type, terms)};
    }
    if (!is_integer(type) && type->kind != TYPE_REAL) return (Factors){0};
    static const MonoidKind kinds[] = {MONOID_ADD, MONOID_MUL, MONOID_MIN, MONOID_MAX,
                                       MONOID_AND, MONOID_OR,  MONOID_XOR};
    for (int k = 0; k < COUNT_OF(kinds); k++) {
        MonoidKind kind = kinds[k];
        if (!is_integer(type) && !(primitives[monoid_primitive(kind)].traits & ON_REAL)) continue;
        Node term = term_of(fn, kind, node, a);
        if (term) return (Factors){binary(monoid_primitive(kind), a, b), term};
    }
    return (Factors){0};
}

static bool has_same_parts(Node a, Node b) {
    for (int64_t i = 0; i < part_count(a->type); i++)
        if (!has_same_parts(part(a, i), part(b, i))) return false;
    return part_count(a->type) || a == b;
}

/* A fn that only adds or multiplies floats is then as accurate as sum or prod. */
static const Monoid *as_builtin(const Monoid *monoid) {
    const Type *type = monoid->left->type;
    if (type->kind != TYPE_REAL && type->kind != TYPE_COMPLEX) return monoid;
    static const MonoidKind kinds[] = {MONOID_ADD, MONOID_MUL};
    for (int k = 0; k < COUNT_OF(kinds); k++) {
        MonoidKind kind = kinds[k];
        const Monoid *builtin = builtin_monoid(kind, type);
        if (monoid->combine == combine(builtin, monoid->left, monoid->right) ||
            monoid->combine == combine(builtin, monoid->right, monoid->left))
            return builtin;
    }
    return monoid;
}

Folding factored(Folding folding) {
    const Monoid *fn = folding.monoid;
    Factors factors = factors_of(fn, fn->combine, fn->left, fn->right);
    if (factors.term && !has_same_parts(factors.term, fn->right)) {
        folding.monoid = NEW(Monoid, MONOID_CUSTOM, fn->left, fn->right, factors.operation);
        folding.item.node = substitute(factors.term, NODES(fn->right), NODES(folding.item.node));
    }
    folding.monoid = as_builtin(folding.monoid);
    return folding;
}
