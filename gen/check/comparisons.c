/* < <= and ==. Numbers of different kinds compare as the numbers that they are, even where no type holds
 * both. */
#include "check/checker.h"

#include <math.h>

Node are_equal(Node a, Node b, bool nans_too) {
    if (part_count(a->type)) {
        Node all = bool_constant(true);
        for (int64_t i = 0; i < part_count(a->type); i++)
            all = binary(PRIM_AND, all, are_equal(part(a, i), part(b, i), nans_too));
        return all;
    }
    a = as_read(a), b = as_read(b);
    Node same = binary(PRIM_EQUAL, a, b);
    return nans_too && !is_whole(a->type)
               ? binary(PRIM_OR, same, binary(PRIM_AND, unary(PRIM_ISNAN, a), unary(PRIM_ISNAN, b)))
               : same;
}

/* No type holds both, so the sign decides first. */
static Node compare_across_signs(Prim prim, Node a, Node b) {
    bool signed_first = a->type->kind == TYPE_SIGNED;
    Node with_sign = signed_first ? a : b, negative = binary(PRIM_LESS, with_sign, zero_of(with_sign->type));
    Node otherwise = binary(prim, convert(&type_u64, a), convert(&type_u64, b));
    return select_between(negative, bool_constant(signed_first && prim != PRIM_EQUAL), otherwise);
}

/* Every integer up to this magnitude is a value of the float type. */
static Wide max_consecutive_integer(const Type *type) {
    return (Wide)1 << (real_type(type) == &type_f32 ? 24 : 53);
}

bool converts_exactly(Value integer, const Type *type) {
    Node node = integer.node;
    if (is_constant(node)) return (Wide)convert(real_type(type), node)->real == node->integer;
    Wide limit = max_consecutive_integer(type);
    return node->type->weak || lies_within(range_of(integer), (Interval){-limit, limit});
}

/* Rounding never reverses an order, so the rounded integer decides unless it equals the float. The float is
 * then a whole number, and the two compare as integers, unless it is the one just above the integer's type.
 */
static Node compare_with_float(Prim prim, Node integer, Node rounded, Node real, bool integer_first) {
    Node whole = convert(integer->type, real);
    Node fits = binary(PRIM_LESS, real, real_constant(real->type, (double)(highest_of(integer->type) + 1)));
    Node on_tie =
        select_between(fits, integer_first ? binary(prim, integer, whole) : binary(prim, whole, integer),
                       bool_constant(integer_first && prim != PRIM_EQUAL));
    Node by_tie = binary(PRIM_AND, binary(PRIM_EQUAL, rounded, real), on_tie);
    if (prim == PRIM_EQUAL) return by_tie;
    return binary(
        PRIM_OR, integer_first ? binary(PRIM_LESS, rounded, real) : binary(PRIM_LESS, real, rounded), by_tie);
}

/* `x` and `y` are the operands in their common type. NULL if comparing those is exact already. */
static Node compare_exactly(Checker *checker, Prim prim, Values operands, Node x, Node y) {
    bool integer_first = is_integer(type_of(operands.items[0]));
    Value integer = operands.items[integer_first ? 0 : 1];
    Node rounded = integer_first ? x : y, real = integer_first ? y : x;
    if (is_whole(x->type) || !is_integer(type_of(integer)) || converts_exactly(integer, x->type) ||
        (is_constant(real) && fabs(real->real) < (double)max_consecutive_integer(x->type)))
        return NULL;
    Node exact = settled(checker, integer).node;
    if (x->type->kind == TYPE_REAL) return compare_with_float(prim, exact, rounded, real, integer_first);
    return binary(PRIM_AND, compare_with_float(prim, exact, part(rounded, 0), part(real, 0), integer_first),
                  binary(PRIM_EQUAL, part(rounded, 1), part(real, 1)));
}

/* A literal outside the other side's type is compared as the number that it is. */
static Value comparable(Checker *checker, Value value, const Type *other) {
    Node node = value.node;
    bool outside = node->type == &type_weak_integer && is_constant(node) && is_whole(other) &&
                   (other->weak || node->integer < lowest_of(other) || node->integer > highest_of(other));
    return outside ? settled(checker, value) : value;
}

Node compare(Checker *checker, Prim prim, Value a, Value b, Name symbol, Span span) {
    a = comparable(checker, a, type_of(b));
    b = comparable(checker, b, type_of(a));
    if (failed(a) || failed(b)) return poison();
    if (is_integer(type_of(a)) && is_integer(type_of(b)) && !common_type(type_of(a), type_of(b)))
        return compare_across_signs(prim, a.node, b.node);
    const Type *type = shared_type(checker, VALUES(a, b), span);
    if (!type) return poison();
    if (prim != PRIM_EQUAL && !is_ordered(type))
        return fail(checker, span, "'%s' does not work on %s, which has no order", symbol.text, type->name)
            .node;
    Node x = as_type(checker, a, default_type(type)), y = as_type(checker, b, default_type(type));
    if (is_poison(x->type) || is_poison(y->type)) return poison();
    Node exact = is_number(type) ? compare_exactly(checker, prim, VALUES(a, b), x, y) : NULL;
    return exact ? exact : prim == PRIM_EQUAL ? are_equal(x, y, false) : binary(prim, x, y);
}
