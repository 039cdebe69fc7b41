/* Turns the arguments of a reduction or scan into a monoid, its start and its item.
 *
 * A parallel stage splits the items into groups as it likes, and may combine the monoid's start into each.
 * So that start must act as an identity, and the spec's own start moves to an epilogue:
 *
 *     reduce(add, 100, x)   ->   100 + fold(add, 0, x)
 *
 * Where that is not enough, the state is extended: with a flag for "empty", an exponent, or a position. */
#include "check/foldings.h"

static const Item *combining_fn(Checker *checker, const Expr *call) {
    const Expr *name = call->parts.items[0];
    const Item *fn = name->kind == EXPR_NAME ? find_item(checker, NAMES_OF_CALLABLES, name->name) : NULL;
    if (fn && fn->kind == ITEM_FN && (fn->broken || fn->parameters.count == 2)) return fn->broken ? NULL : fn;
    fail(checker, name->span, "'%s' first takes the name of a fn with two parameters", call->name.text);
    return NULL;
}

int folded_rank(Checker *checker, const Expr *call) {
    const Item *fn = combining_fn(checker, call);
    return fn ? fn->parameters.items[0].type.lengths.count : 0;
}

Folding custom_folding(Checker *checker, Value item, const Expr *call) {
    const Item *fn = combining_fn(checker, call);
    Value start = check_expression(checker, call->parts.items[1]);
    if (!fn || failed(start) || failed(item)) return (Folding){0};
    int rank = folded_rank(checker, call), outer = item.lengths.count - rank;
    Value sample = outer < 0 ? item : rows_at(item, indices_over(nodes_of(outer, item.lengths.items)));
    Value trial = call_fn(checker, fn, VALUES(sample, sample), call->span);
    if (failed(trial)) return (Folding){0};
    const Type *type = pack(trial, 0)->type;
    Monoid *monoid = NEW(Monoid, MONOID_CUSTOM, new_local(type, "a"), new_local(type, "b"), NULL);
    Values sides =
        VALUES(spread(monoid->left, (Nodes){0}, call->span), spread(monoid->right, (Nodes){0}, call->span));
    const char *target = format("the total of '%s'", fn->name.text);
    monoid->combine = fit(checker, call_fn(checker, fn, sides, call->span), type, target);
    Folding folding = {monoid, fit(checker, start, type, target),
                       .item = with_node(item, coerce(checker, item, innermost(type), target))};
    if (is_poison(monoid->combine->type) || is_poison(folding.start->type) || failed(folding.item) ||
        !fills(checker, sample, trial.lengths, target))
        return (Folding){0};
    folding.item.node = pack(folding.item, outer);
    folding.item.lengths = nodes_of(outer, item.lengths.items);
    return factored(folding);
}

Folding builtin_folding(Checker *checker, MonoidKind kind, Value item, const Expr *call) {
    item = settled(checker, item);
    const Type *type = type_of(item);
    bool adds = kind == MONOID_ADD || kind == MONOID_MUL, logical = kind == MONOID_AND || kind == MONOID_OR;
    if (!failed(item) && (logical ? type != &type_bool : !(adds ? is_number(type) : is_ordered(type))))
        item = fail(checker, call->span, logical ? "'%s' needs bool, and got %s" : "'%s' does not work on %s",
                    call->name.text, type->name);
    if (failed(item)) return (Folding){0};
    type = adds ? wide_type(type) : type;
    return (Folding){builtin_monoid(kind, type), builtin_identity(kind, type),
                     .item = with_node(item, convert(type, item.node))};
}

Node folding_result(Folding folding, Node total) {
    return folding.epilogue ? substitute(folding.epilogue, NODES(folding.total), NODES(total)) : total;
}

bool has_constant_start(Folding folding) {
    return !folding.start->free.count && needs_only_uniforms(folding.start);
}

/* A folding over the same domain with this new item. The caller fills in its monoid and start. */
static Folding extended(Folding folding, Node item) {
    return (Folding){.item = with_node(folding.item, item), .total = new_local(item->type, "total")};
}

/* The same folding on pairs of a flag and a state. A false flag means "empty", and is the identity. */
static Folding with_flags(Folding folding) {
    Folding pairs = extended(folding, make_tuple(NODES(bool_constant(true), folding.item.node)));
    Node a = new_local(pairs.total->type, "a"), b = new_local(pairs.total->type, "b");
    Node combined = make_tuple(NODES(bool_constant(true), combine(folding.monoid, part(a, 1), part(b, 1))));
    Node chosen = select_between(part(a, 0), select_between(part(b, 0), combined, a), b);
    pairs.monoid = NEW(Monoid, MONOID_CUSTOM, a, b, chosen);
    pairs.start = zero_of(pairs.total->type);
    return pairs;
}

/* The same folding from this identity. Its epilogue combines the original start, once and on the left. */
static Folding starting_from(Folding folding, Node identity) {
    if (folding.start == identity) return folding;
    Folding result = extended(folding, folding.item.node);
    result.monoid = folding.monoid;
    result.start = identity;
    result.epilogue = folding_result(folding, combine(folding.monoid, folding.start, result.total));
    return result;
}

static Folding lifted(Folding folding, Grouping grouping) {
    if (grouping.lifts) folding.item.node = combine(folding.monoid, grouping.seed, folding.item.node);
    return folding;
}

/* The dynamic grouping. Each group has two totals: that of its bare items, and that of a loop from the start.
 * The loop's total is extended over the next group with that group's bare total, which is right for any
 * associative fn. But if the start acts as an identity, the next group's loop total is used, which is also
 * right for a fn such as a + abs(b). A monoid cannot read arrays, so a start that is not a constant is
 * carried in the state. */
static Folding with_both_totals(Folding folding) {
    enum { BARE, STARTED, START };
    const Monoid *fn = folding.monoid;
    bool carries_start = !has_constant_start(folding);
    Nodes parts = NODES(folding.item.node, combine(fn, folding.start, folding.item.node));
    if (carries_start) PUSH(parts, folding.start);
    Folding totals = extended(folding, make_tuple(parts));
    Node a = new_local(totals.total->type, "a"), b = new_local(totals.total->type, "b");
    Node start = carries_start ? part(a, START) : folding.start, left = part(a, STARTED);
    Node right =
        select_between(are_equal(combine(fn, left, start), left, true), part(b, STARTED), part(b, BARE));
    parts = NODES(combine(fn, part(a, BARE), part(b, BARE)), combine(fn, left, right));
    if (carries_start) PUSH(parts, start);
    totals.monoid = NEW(Monoid, MONOID_CUSTOM, a, b, make_tuple(parts));
    Folding pairs = with_flags(totals);
    pairs.epilogue = select_between(part(pairs.total, 0), part(part(pairs.total, 1), STARTED), folding.start);
    return pairs;
}

Folding grouped(Folding folding, Grouping grouping) {
    if (grouping.kind == GROUPING_SEEDED) return starting_from(lifted(folding, grouping), grouping.seed);
    if (grouping.kind == GROUPING_DYNAMIC) return with_both_totals(folding);
    Folding pairs = with_flags(lifted(folding, grouping));
    Node started = combine(folding.monoid, folding.start, part(pairs.total, 1));
    pairs.epilogue = folding_result(folding, select_between(part(pairs.total, 0), started, folding.start));
    return pairs;
}

/* NULL if none can be proved. */
static Node known_identity(Folding folding) {
    if (folding.monoid->kind != MONOID_CUSTOM)
        return builtin_identity(folding.monoid->kind, folding.start->type);
    return is_identity(folding.monoid, folding.start) ? folding.start : find_identity(folding.monoid);
}

Folding skipping_unless(Folding folding, Node keep) {
    if (keep == bool_constant(true)) return folding;
    Node identity = known_identity(folding);
    if (identity) {
        folding.item.node = select_between(keep, folding.item.node, identity);
        return folding;
    }
    Folding pairs = with_flags(folding);
    pairs.item.node = select_between(keep, pairs.item.node, pairs.start);
    pairs.start = make_tuple(NODES(bool_constant(true), folding.start));
    pairs.epilogue = folding_result(folding, part(pairs.total, 1));
    return pairs;
}

/* A product that keeps its exponent in an i64. In a plain one, a lane that gets all the large factors could
 * overflow although the running product does not. */
static Folding with_wide_exponent(Folding folding) {
    const Type *type = folding.start->type;
    Folding scaled = extended(folding, split_exponent(folding.item.node));
    scaled.monoid = scaled_product_monoid(type);
    Node identity = scaled_product_identity(type);
    scaled.start =
        folding.start == builtin_identity(MONOID_MUL, type) ? identity : split_exponent(folding.start);
    scaled.epilogue = folding_result(folding, join_exponent(scaled.total));
    return starting_from(scaled, identity);
}

Folding for_any_grouping(Folding folding) {
    bool multiplies_floats = folding.monoid->kind == MONOID_MUL && !is_whole(folding.start->type);
    return multiplies_floats ? with_wide_exponent(folding) : starting_from(folding, known_identity(folding));
}

/* Each item carries its position, so the operands can be put back in order before the fn chooses one. The
 * start has no position, so the epilogue combines it. */
Folding with_positions(Folding folding, Grouping grouping, Node position, bool first_wins_ties) {
    Node item = make_tuple(NODES(position, lifted(folding, grouping).item.node));
    Node a = new_local(item->type, "a"), b = new_local(item->type, "b");
    Node in_order = binary(PRIM_LESS, part(a, 0), part(b, 0));
    Node first = select_between(in_order, a, b), last = select_between(in_order, b, a);
    Node chosen = combine(folding.monoid, part(first, 1), part(last, 1));
    Node favoured = first_wins_ties ? first : last, other = first_wins_ties ? last : first;
    Node at = select_between(are_equal(chosen, part(favoured, 1), true), part(favoured, 0), part(other, 0));

    Folding placed = extended(folding, item);
    placed.monoid = NEW(Monoid, MONOID_CUSTOM, a, b, make_tuple(NODES(at, chosen)));
    Folding pairs = with_flags(placed);
    Node started = combine(folding.monoid, folding.start, part(part(pairs.total, 1), 1));
    pairs.epilogue = folding_result(folding, select_between(part(pairs.total, 0), started, folding.start));
    return pairs;
}
