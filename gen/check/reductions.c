/* Checks sum, min, argmax, reduce and the other reductions, and turns each into fold nodes, one for each
 * index:
 *
 *     sum(x[i] for i in n if x[i] > 0)   ->   fold(add, 0, i in 0..n, x[i] > 0 ? x[i] : 0)
 *
 * A fold may run in any order if its monoid commutes. Otherwise it keeps the order: as one loop, as blocks
 * that are folded in parallel, or by carrying each item's position. */
#include "check/foldings.h"

enum { REDUCE_MEAN = MONOID_CUSTOM + 1, REDUCE_COUNT };

/* What a reduction runs over. Its item keeps the last `rank` axes of an array. */
static Domain check_domain(Checker *checker, const Expr *call, const Expr *expr, int rank) {
    if (expr->kind == EXPR_GENERATOR) return check_generator(checker, expr);
    Value array = check_expression(checker, expr);
    if (!failed(array) && array.lengths.count <= rank) {
        fail(checker, call->span, "'%s' reduces an array, and this is a single value", call->name.text);
        if (batch_in(array.node))
            add_help(checker->report, "to reduce over the batch, write %s(%s for ..)", call->name.text,
                     excerpt(expr->span));
        array = poisoned(expr->span);
    }
    if (failed(array)) return (Domain){.failed = true, .item = array};
    Nodes indices = indices_over(nodes_of(array.lengths.count - rank, array.lengths.items));
    return (Domain){indices, bool_constant(true), .item = rows_at(array, indices)};
}

/* The position of an item: the value of the only index, or the row-major position among several. NULL if the
 * ranges depend on one another. */
static Node position_in_domain(const Domain *domain) {
    if (domain->indices.count + (domain->batch != NULL) == 1)
        return domain->batch ? domain->batch : domain->indices.items[0];
    Node position = domain->batch ? domain->batch : index_constant(0);
    EACH (index, domain->indices) {
        if (domain->batch && batch_in(extent_of(index))) return NULL;
        position = flat_position(NODES(position, binary(PRIM_SUB, index, index->variable->begin)),
                                 NODES(NULL, extent_of(index)));
    }
    return is_rectangular(domain->indices) ? position : NULL;
}

/* A `reduce` in a fn is a sequential loop. So is one over a short constant range, which is unrolled. */
static bool runs_in_order(const Checker *checker, const Domain *domain) {
    if (!checker->frame->program) return true;
    if (domain->batch || domain->indices.count != 1) return false;
    const Variable *index = domain->indices.items[0]->variable;
    return is_constant(index->begin) && is_constant(index->end) &&
           index->end->integer - index->begin->integer <= SHORT_RANGE;
}

static Node nested_loops(Nodes indices, Folding folding) {
    Node total = folding.item.node;
    for (int i = indices.count - 1; i >= 0; i--)
        total =
            fold(folding.monoid, i ? FOLD_CONTINUED : FOLD_IN_ORDER, indices.items[i], total, folding.start);
    return total;
}

static Node fold_in_order(const Domain *domain, Folding folding) {
    folding = skipping_unless(folding, domain->keep);
    return folding_result(folding, nested_loops(domain->indices, folding));
}

/* For a fn that is associative and does not commute. One long loop would leave a GPU idle, so blocks of the
 * first index are folded in parallel, and then their totals. Where there are many results, each is one loop.
 */
static Node fold_in_blocks(Checker *checker, const Domain *domain, Folding original, Grouping grouping) {
    enum { BLOCK = 1024 };
    Folding folding = grouped(original, grouping);
    folding.item.node = select_between(domain->keep, folding.item.node, folding.start);
    Node whole = nested_loops(domain->indices, folding), index = domain->indices.items[0];
    Node size = index_constant(BLOCK), length = at_least_zero(extent_of(index));
    Node count = binary(PRIM_DIV, binary(PRIM_ADD, length, index_constant(BLOCK - 1)), size);
    if (mentions_kind(whole, VARIABLE_INDEX) || mentions_kind(whole, VARIABLE_INDEX_PARAMETER) ||
        !has_known_range(index) || !is_length(count) || length->high <= BLOCK)
        return fold_in_order(domain, original);

    Node block = new_index("block", index_constant(0), count);
    Node first = binary(PRIM_ADD, index->variable->begin, binary(PRIM_MUL, block, size));
    Node inner = new_index("i", first, binary(PRIM_MIN, binary(PRIM_ADD, first, size), index->variable->end));
    Node total = fold(folding.monoid, FOLD_IN_ORDER, inner, open_binder(whole, inner), folding.start);
    Span span = domain->item.span;
    Value totals = over_indices(single(make_tuple(NODES(total)), span), NODES(block));
    totals.node = where_needed(checker, totals.node, batch_in(total), span);
    totals = materialize(checker, totals, "blocks");
    if (failed(totals)) return poison();
    folding.item.node = part(rows_at(totals, NODES(block)).node, 0);
    return folding_result(folding, nested_loops(NODES(block), folding));
}

/* How many items it has whatever the call, if all its loops are short; else -1. */
static Wide constant_items(const Domain *domain) {
    Wide items = 1;
    EACH (index, domain->indices) {
        Node extent = extent_of(index);
        if (!is_constant(extent) || extent->integer > SHORT_RANGE) return -1;
        items *= extent->integer > 0 ? extent->integer : 0;
        if (items > MAX_LENGTH) items = MAX_LENGTH;
    }
    return items;
}

/* Has it so few items that no kernel of its own could gain? */
static bool is_small(const Domain *domain) {
    return constant_items(domain) >= 0 && constant_items(domain) <= SHORT_RANGE;
}

/* Ranges that depend on the other indices go last, since a kernel's axes end at the first such. */
static Nodes independent_first(Nodes indices) {
    Nodes independent = {0}, dependent = {0};
    EACH (index, indices) {
        Node bounds = make_tuple(NODES(index->variable->begin, index->variable->end));
        bool depends = false;
        EACH (other, indices) depends |= mentions(bounds, other);
        if (depends || (dependent.count && bounds->traits & NEEDS_GUARD))
            PUSH(dependent, index);
        else
            PUSH(independent, index);
    }
    return concatenate(independent, dependent);
}

/* A range from the data gets a kernel of its own only as the outermost loop, so it goes before constant ones.
 */
static Nodes in_nesting_order(Nodes indices) {
    int first = 0;
    while (first < indices.count && is_constant(extent_of(indices.items[first])) &&
           extent_of(indices.items[first])->integer > 0)
        first++;
    if (first == indices.count) return indices;
    Node range = indices.items[first],
         bounds = make_tuple(NODES(range->variable->begin, range->variable->end));
    Nodes constant = nodes_of(first, indices.items);
    EACH (index, constant)
        if (mentions(bounds, index)) return indices;
    return bounds->traits & HAS_LOAD
               ? concatenate(concatenate(NODES(range), constant), nodes_from(indices, first + 1))
               : indices;
}

/* The monoid must commute, and the start must act as its identity. */
static Node fold_in_any_order(Checker *checker, const Domain *domain, Folding folding) {
    Node total = select_between(domain->keep, folding.item.node, folding.start);
    Nodes indices = in_nesting_order(independent_first(domain->indices));
    /* Short loops are unrolled, unless together they have too many items for one thread. */
    bool stay_rolled = constant_items(domain) > SHORT_RANGE * SHORT_RANGE;
    for (int i = indices.count - 1; i >= 0; i--) {
        Variable loop = *indices.items[i]->variable;
        loop.stays_rolled = true;
        Node index = stay_rolled ? new_variable(&type_i64, loop) : indices.items[i];
        if (stay_rolled) total = substitute(total, NODES(indices.items[i]), NODES(index));
        total = fold(folding.monoid, FOLD_ANY_ORDER, index, total, folding.start);
    }
    if (domain->batch)
        total = fold(folding.monoid, FOLD_ANY_ORDER, domain->batch,
                     where_needed(checker, total, false, domain->item.span), folding.start);
    return folding_result(folding, total);
}

/* A fold with a built-in monoid. A product is kept in order if it is short or in a fn, since it then needs no
 * separate exponent. Any other that is long may run in any order, so that it gets a kernel of its own once
 * its fn is inlined. */
static Node fold_over(Checker *checker, const Domain *domain, Folding folding) {
    if (runs_in_order(checker, domain) &&
        (folding.monoid->kind == MONOID_MUL || (!checker->frame->program && is_small(domain))))
        return fold_in_order(domain, folding);
    return fold_in_any_order(checker, domain, for_any_grouping(folding));
}

/* A fold with the spec's own fn. Its sampled laws decide how much of the order must be kept. */
static Node fold_with_fn(Checker *checker, const Domain *domain, Folding folding, const Expr *call) {
    bool commutes = check_flag(checker, call, "assume_commutative");
    Laws laws;
    if (folding.monoid->kind != MONOID_CUSTOM) return fold_over(checker, domain, folding);
    if (runs_in_order(checker, domain)) return fold_in_order(domain, folding);
    if (!check_associative(checker, call, domain, folding, &laws)) return poison();
    if (commutes || !laws.not_commutative)
        return fold_in_any_order(checker, domain, grouped(folding, laws.grouping));
    Node position = laws.chooses ? position_in_domain(domain) : NULL;
    if (position)
        return fold_in_any_order(checker, domain,
                                 with_positions(folding, laws.grouping, position, laws.first_wins_ties));
    if (!domain->batch) return fold_in_blocks(checker, domain, folding, laws.grouping);
    fail_not_commutative(checker, call, &laws);
    return poison();
}

/* An array of totals over the batch is stored. Otherwise a later use could index it with a value of one batch
 * element, and the total would have to be computed for each. */
static Value finished(Checker *checker, const Domain *domain, Value totals) {
    bool several = totals.lengths.count || mentions_kind(totals.node, VARIABLE_INDEX);
    return domain->batch && several ? materialize(checker, totals, "totals") : totals;
}

static Node count_of(Checker *checker, const Domain *domain, const Expr *call) {
    Nodes extents = domain->batch ? NODES(domain->batch->variable->end) : (Nodes){0};
    bool known = domain->keep == bool_constant(true) && is_rectangular(domain->indices);
    EACH (index, domain->indices) {
        PUSH(extents, extent_of(index));
        known &= !(domain->batch && batch_in(LAST(extents)));
    }
    return known
               ? volume(extents)
               : fold_over(checker, domain,
                           builtin_folding(checker, MONOID_ADD, single(index_constant(1), call->span), call));
}

static Value check_reduction(Checker *checker, const Expr *call, int kind) {
    if (!has_arguments(checker, call, 1, "")) return poisoned(call->span);
    Domain domain = check_domain(checker, call, call->parts.items[0], 0);
    if (domain.failed) return poisoned(call->span);
    Value item = settled(checker, domain.item);
    if (kind == REDUCE_COUNT) item.node = as_condition(checker, item);
    if (kind == REDUCE_MEAN && is_whole(type_of(item))) item = cast(checker, item, &type_f64, item.span);
    Folding folding = builtin_folding(
        checker, kind == REDUCE_MEAN || kind == REDUCE_COUNT ? MONOID_ADD : (MonoidKind)kind, item, call);
    if (!folding.monoid) return poisoned(call->span);
    Node total = fold_over(checker, &domain, folding);
    if (kind == REDUCE_MEAN)
        total = binary(PRIM_QUOT, total, convert(real_type(total->type), count_of(checker, &domain, call)));
    return finished(checker, &domain, spread(total, folding.item.lengths, call->span));
}

static Value check_reduce(Checker *checker, const Expr *call, int variant) {
    (void)variant;
    if (!has_arguments(checker, call, 3, "assume_associative assume_commutative"))
        return poisoned(call->span);
    Domain domain = check_domain(checker, call, call->parts.items[2], folded_rank(checker, call));
    Folding folding = domain.failed ? (Folding){0} : custom_folding(checker, domain.item, call);
    Node total = folding.monoid ? fold_with_fn(checker, &domain, folding, call) : poison();
    if (is_poison(total->type)) return poisoned(call->span);
    return finished(checker, &domain, spread(total, folding.item.lengths, call->span));
}

/* With several arguments, min and max work element by element. */
static Value check_extreme(Checker *checker, const Expr *call, int kind) {
    if (call->parts.count < 2) return check_reduction(checker, call, kind);
    if (!has_arguments(checker, call, call->parts.count, "")) return poisoned(call->span);
    Values given = check_arguments(checker, call, 0);
    Value result = given.items[0];
    for (int i = 1; i < given.count; i++)
        result = apply_primitive(checker, kind == MONOID_MIN ? PRIM_MIN : PRIM_MAX,
                                 VALUES(result, given.items[i]), call->name, call->span);
    return result;
}

static Value check_position(Checker *checker, const Expr *call, int kind) {
    if (!has_arguments(checker, call, 1, "")) return poisoned(call->span);
    Domain domain = check_domain(checker, call, call->parts.items[0], 0);
    Folding folding = domain.failed ? (Folding){0} : builtin_folding(checker, MONOID_MIN, domain.item, call);
    if (!folding.monoid) return poisoned(call->span);
    Node position = position_in_domain(&domain);
    if (!position)
        return fail(checker, call->span,
                    "'%s' over several indices needs ranges that do not depend on one another",
                    call->name.text);
    folding.item.node = make_tuple(NODES(folding.item.node, position));
    folding.monoid = builtin_monoid((MonoidKind)kind, type_of(folding.item));
    folding.start = builtin_identity((MonoidKind)kind, type_of(folding.item));
    Node found = part(fold_over(checker, &domain, folding), 1);
    found = select_between(binary(PRIM_EQUAL, found, part(folding.start, 1)), index_constant(-1), found);
    return finished(checker, &domain, with_node(folding.item, found));
}

const Builtin reduction_builtins[] = {
    {"sum", check_reduction, MONOID_ADD},
    {"prod", check_reduction, MONOID_MUL},
    {"mean", check_reduction, REDUCE_MEAN},
    {"count", check_reduction, REDUCE_COUNT},
    {"any", check_reduction, MONOID_OR},
    {"all", check_reduction, MONOID_AND},
    {"reduce", check_reduce, 0},
    {"min", check_extreme, MONOID_MIN},
    {"max", check_extreme, MONOID_MAX},
    {"argmin", check_position, MONOID_ARGMIN},
    {"argmax", check_position, MONOID_ARGMAX},
    {NULL, NULL, 0},
};
