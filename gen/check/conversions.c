/* Changes of type: literals that settle, implicit widening, and casts. */
#include "check/checker.h"

#include <math.h>

typedef struct Settling {
    Checker *checker;
    const Type *type;
    Span span;
    bool failed;
} Settling;

static Node settle(Checker *checker, Node node, const Type *type, Span span);

static bool holds(const Type *type, Wide value) {
    return value >= lowest_of(type) && value <= highest_of(type);
}

/* What an integer literal is when it is alone. */
static const Type *own_type(Node node) {
    return is_constant(node) && node->integer > INT64_MAX ? &type_u64 : &type_i64;
}

static Node settle_integer(Settling *settling, Node node) {
    const Type *type = is_whole(settling->type) ? settling->type : own_type(node);
    if (holds(type, node->integer)) return convert(real_type(settling->type), node);
    if (holds(&type_i64, node->integer) || holds(&type_u64, node->integer))
        fail(settling->checker, settling->span, "%s does not fit in %s", wide_text(node->integer),
             type->name);
    else
        fail(settling->checker, settling->span, "this integer does not fit in 64 bits");
    settling->failed = true;
    return zero_of(real_type(settling->type));
}

static Node settle_node(Rewriter *rewriter, Node node) {
    Settling *settling = rewriter->context;
    const Type *real = real_type(settling->type);
    if (is_constant(node)) return is_whole(node->type) ? settle_integer(settling, node) : convert(real, node);
    if (node->kind == NODE_CONVERT) return convert(real, argument(node, 0));
    /* Integer arithmetic stays so, even where its result meets a float. */
    if (node->kind == NODE_PRIMITIVE && is_whole(node->type) && !is_whole(real)) {
        Node whole = settle(settling->checker, node, &type_i64, settling->span);
        settling->failed |= is_poison(whole->type);
        return settling->failed ? zero_of(real) : convert(real, whole);
    }
    return rewrite_arguments(rewriter, node);
}

static bool is_zero_or_infinite(double value) { return value == 0 || isinf(value); }

/* Whether the literals give an ordinary number in f64, where in their own type they give `value`. */
static bool vanishes(Checker *checker, Node literals, double value, Span span) {
    if (!is_zero_or_infinite(value)) return false;
    Node wide = settle(checker, literals, &type_f64, span);
    return is_constant(wide) && !is_zero_or_infinite(wide->real);
}

static Node settling_rule(Rewriter *rewriter, Node node) {
    Settling *settling = rewriter->context;
    if (!node->type->weak) return node;
    Node result = settle_node(rewriter, node);
    if (real_type(settling->type) != &type_f32 || settling->failed) return result;
    Map *vanishing = &settling->checker->vanishing;
    EACH (operand, node->arguments)
        if (map_get(vanishing, operand)) map_put(vanishing, node, map_get(vanishing, operand));
    if (is_constant(result) && vanishes(settling->checker, node, result->real, settling->span))
        map_put(vanishing, node, result);
    return result;
}

/* Computes an expression of literals in the type that it meets. */
static Node settle(Checker *checker, Node node, const Type *type, Span span) {
    Settling settling = {checker, type, span, false};
    /* Constants that build on one another are settled once. What failed must be reported at each use. */
    Rewriter *rewriter = map_get(&checker->settled, type);
    rewriter = rewriter ? rewriter : NEW(Rewriter, .rule = settling_rule);
    rewriter->context = &settling;
    node = rewrite(rewriter, node);
    rewriter->context = NULL;
    map_put(&checker->settled, type, settling.failed ? NULL : rewriter);
    return settling.failed ? poison() : convert(type, node);
}

/* What a constant that the node may choose becomes in a half: 0 or an infinity, or NULL if all keep their
 * size. */
static Node lost_in_half(Node node, const Type *half, int depth) {
    enum { MAX_DEPTH = 8 };
    if (node->kind == NODE_SELECT && depth < MAX_DEPTH) {
        Node lost = lost_in_half(argument(node, 1), half, depth + 1);
        return lost ? lost : lost_in_half(argument(node, 2), half, depth + 1);
    }
    if (!is_constant(node) || is_zero_or_infinite(node->real)) return NULL;
    double rounded = rounded_to_half(half, node->real);
    return is_zero_or_infinite(rounded) ? real_constant(&type_f32, rounded) : NULL;
}

/* `node` is the value with its literals settled. */
static void check_literal_range(Checker *checker, Value value, Node node, const Type *type) {
    Node lost = real_type(read_type(type)) == &type_f32 ? map_get(&checker->vanishing, value.node) : NULL;
    if (!lost && type->kind == TYPE_HALF && node->type == &type_f32) lost = lost_in_half(node, type, 0);
    if (!lost || origin_of(value).is_lossy) return;
    fail(checker, value.span, "a number here is too %s for %s, and would be %s",
         lost->real == 0 ? "small" : "large", real_type(type)->name, lost->real == 0 ? "0" : "infinite");
    offer_cast(checker, value.span, type, "use a number in that type's range, or a wider type");
}

Node as_type(Checker *checker, Value value, const Type *type) {
    const Type *from = type_of(value);
    if (failed(value) || is_poison(type)) return poison();
    if (from == type) return value.node;
    check_conversion_of(checker, value, type);
    if (!from->weak && !is_whole(type) && find_loss(value, LOSS_FRACTION))
        return with_fractions(value.node, type);
    Node node = from->weak ? settle(checker, value.node, read_type(type), value.span) : value.node;
    if (is_poison(node->type)) return node;
    check_literal_range(checker, value, node, type);
    return convert(type, node);
}

Value settled(Checker *checker, Value value) {
    const Type *type = type_of(value);
    value.node =
        as_type(checker, value, type == &type_weak_integer ? own_type(value.node) : default_type(type));
    return value;
}

Node coerce(Checker *checker, Value value, const Type *type, const char *target) {
    return failed(value) || is_poison(type) || widens_to(nominal_type(value), type)
               ? as_type(checker, value, type)
               : refuse_store(checker, value, type, target, true);
}

Node fit(Checker *checker, Value value, const Type *type, const char *target) {
    Nodes lengths = {0};
    for (; type->kind == TYPE_FIXED; type = type->element) PUSH(lengths, index_constant(type->length));
    if (is_poison(type) || !fills(checker, value, lengths, target)) return poison();
    Value stored = {coerce(checker, value, type, target), lengths, .span = value.span};
    return failed(stored) ? poison() : pack(stored, 0);
}

Value cast(Checker *checker, Value value, const Type *type, Span span) {
    const Type *from = type_of(value);
    if (failed(value) || is_poison(type)) return poisoned(span);
    if (!is_number(from)) return fail(checker, span, "cannot convert %s to %s", from->name, type->name);
    if (from->kind == TYPE_COMPLEX && type->kind != TYPE_COMPLEX && type != &type_bool) {
        fail(checker, span, "converting %s to %s would drop its imaginary part", default_type(from)->name,
             type->name);
        add_help(checker->report, "take real(...) or abs(...) first");
        return poisoned(span);
    }
    /* A cast says that an integer is meant to become a float, and a literal to take the type. */
    Origin origin = origin_of(without_loss(without_loss(value, LOSS_REMAINDER), LOSS_ARGUMENT));
    origin.is_lossy = true;
    value = with_origin(value, origin);
    if (is_whole(type)) value = settled(checker, value);
    return spread(as_type(checker, value, type), value.lengths, span);
}

const Type *shared_type(Checker *checker, Values values, Span span) {
    /* Literals come last, so that they meet the type that the others share. */
    const Type *shared = NULL;
    for (int weak = 0; weak <= 1; weak++)
        EACH (value, values) {
            const Type *type = type_of(value);
            if (type->weak != weak) continue;
            const Type *next = shared ? common_type(shared, type) : type;
            if (!next) {
                fail(checker, span, "%s and %s have no common type", shared->name, type->name);
                if (is_integer(shared) && is_integer(type))
                    add_help(checker->report, "cast the u64 with i64(...) if it is below 2^63, or the other "
                                              "with u64(...) if it is never negative");
                return NULL;
            }
            shared = next;
        }
    return shared;
}

Node as_condition(Checker *checker, Value value) {
    if (failed(value) || type_of(value) == &type_bool) return value.node;
    fail(checker, value.span, "a condition must be bool, and this is %s", describe(value));
    if (is_number(type_of(value))) add_help(checker->report, "compare it: (%s != 0)", excerpt(value.span));
    return poison();
}

Node as_index(Checker *checker, Value value, const char *what) {
    note_use_as_index(value);
    if (failed(value) || (is_integer(type_of(value)) && !value.lengths.count))
        return as_type(checker, value, &type_i64);
    fail(checker, value.span, "%s must be one integer, and this is %s", what, describe(value));
    if (value.lengths.count)
        add_help(checker->report, "to gather, write y[i] = x[at[i]]");
    else if (is_ordered(type_of(value)))
        add_help(checker->report, "write i64(%s)%s", excerpt(value.span),
                 is_whole(type_of(value)) ? "" : ", which drops the fraction");
    return poison();
}
