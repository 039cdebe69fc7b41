/* Changes of type: literals that settle, implicit widening, and casts. */
#include "check/checker.h"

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

static Node settling_rule(Rewriter *rewriter, Node node) {
    Settling *settling = rewriter->context;
    const Type *real = real_type(settling->type);
    if (!node->type->weak) return node;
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

Node as_type(Checker *checker, Value value, const Type *type) {
    const Type *from = type_of(value);
    if (failed(value) || is_poison(type)) return poison();
    if (from == type) return value.node;
    if (value.is_quotient && !is_whole(type)) {
        fail(checker, value.span, "this integer division drops its remainder, and then turns into a float");
        add_help(checker->report,
                 "make one side a float, as in 1.0 / 3, or write div(a, b) if that is meant");
        return poison();
    }
    Node node = from->weak ? settle(checker, value.node, read_type(type), value.span) : value.node;
    return is_poison(node->type) ? node : convert(type, node);
}

Value settled(Checker *checker, Value value) {
    const Type *type = type_of(value);
    value.node =
        as_type(checker, value, type == &type_weak_integer ? own_type(value.node) : default_type(type));
    return value;
}

Node coerce(Checker *checker, Value value, const Type *type, const char *target) {
    const Type *from = type_of(value);
    if (failed(value) || is_poison(type) || widens_to(from, type)) return as_type(checker, value, type);
    fail(checker, value.span, "cannot store %s in %s, which is %s", from->name, target, type->name);
    const char *name = type->name, *text = excerpt(value.span);
    EACH (variable, checker->frame->item->variables)
        if (map_get(&checker->frame->types, variable.name.text) == type && name == type->name)
            name = variable.name.text;
    if (from->kind == TYPE_COMPLEX && is_number(type) && type->kind != TYPE_COMPLEX)
        add_help(checker->report, "write real(%s), or abs(%s)", text, text);
    else if (is_number(from) && is_number(type))
        add_help(checker->report, "write %s(%s)", name, text);
    return poison();
}

Node fit(Checker *checker, Value value, const Type *type, const char *target) {
    Nodes lengths = {0};
    for (; type->kind == TYPE_FIXED; type = type->element) PUSH(lengths, index_constant(type->length));
    if (is_poison(type) || !fills(checker, value, lengths, target)) return poison();
    Value stored = {coerce(checker, value, type, target), lengths, value.span, false};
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
    value.is_quotient = false;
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
                    add_help(checker->report, "cast one side, with u64(...) or i64(...)");
                return NULL;
            }
            shared = next;
        }
    return shared;
}

Node as_condition(Checker *checker, Value value) {
    if (failed(value) || type_of(value) == &type_bool) return value.node;
    fail(checker, value.span, "a condition must be bool, and this is %s", describe(value));
    if (is_number(type_of(value))) add_help(checker->report, "compare it: %s != 0", excerpt(value.span));
    return poison();
}

Node as_index(Checker *checker, Value value, const char *what) {
    if (failed(value) || (is_integer(type_of(value)) && !value.lengths.count))
        return as_type(checker, value, &type_i64);
    fail(checker, value.span, "%s must be one integer, and this is %s", what, describe(value));
    if (value.lengths.count)
        add_help(checker->report, "to gather, write y[i] = x[at[i]]");
    else if (is_number(type_of(value)))
        add_help(checker->report, "write i64(%s)", excerpt(value.span));
    return poison();
}
