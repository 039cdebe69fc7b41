/* sum, min, reduce and the like, as folds. */
#include "check/checker.h"

enum { REDUCE_MEAN = MONOID_CUSTOM + 1, REDUCE_COUNT };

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
    Value identity = check_expression(checker, call->parts.items[1]);
    if (!fn || failed(identity) || failed(item)) return (Folding){0};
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
    Folding folding = {monoid, fit(checker, identity, type, target),
                       with_node(item, coerce(checker, item, innermost(type), target))};
    if (is_poison(monoid->combine->type) || is_poison(folding.identity->type) || failed(folding.item) ||
        !fills(checker, sample, trial.lengths, target))
        return (Folding){0};
    folding.item.node = pack(folding.item, outer);
    folding.item.lengths = nodes_of(outer, item.lengths.items);
    return folding;
}

Folding builtin_folding(Checker *checker, MonoidKind kind, Value item, const Expr *call) {
    item = settled(checker, item);
    const Type *type = type_of(item);
    bool adds = kind == MONOID_ADD || kind == MONOID_MUL, logical = kind == MONOID_AND || kind == MONOID_OR;
    if (!failed(item) && (logical ? type != &type_bool : type->kind >= (adds ? TYPE_STRUCT : TYPE_COMPLEX)))
        item = fail(checker, call->span, logical ? "'%s' needs bool, and got %s" : "'%s' does not work on %s",
                    call->name.text, type->name);
    if (failed(item)) return (Folding){0};
    type = adds ? wide_type(type) : type;
    return (Folding){builtin_monoid(kind, type), builtin_identity(kind, type),
                     with_node(item, convert(type, item.node))};
}

/* What a reduction runs over. Its item keeps the last `rank` axes of an array. */
static Domain check_domain(Checker *checker, const Expr *call, int rank) {
    const Expr *expr = LAST(call->parts);
    if (expr->kind == EXPR_GENERATOR) return check_generator(checker, expr);
    Value array = check_expression(checker, expr);
    if (!failed(array) && array.lengths.count <= rank) {
        fail(checker, call->span, "'%s' reduces an array, and this is a single value", call->name.text);
        if (mentions(array.node, batch_variable()))
            add_help(checker->report, "to reduce over the batch, write %s(%s for ..)", call->name.text,
                     excerpt(expr->span));
        array = poisoned(expr->span);
    }
    if (failed(array)) return (Domain){.failed = true, .item = array};
    Nodes indices = indices_over(nodes_of(array.lengths.count - rank, array.lengths.items));
    return (Domain){indices, bool_constant(true), .item = rows_at(array, indices)};
}

/* The same folding on pairs, whose first part says whether they hold anything. Its identity is a constant. */
static Folding without_identity(Folding folding) {
    Node item = make_tuple(NODES(bool_constant(true), folding.item.node));
    Node a = new_local(item->type, "a"), b = new_local(item->type, "b");
    Node combined = make_tuple(NODES(bool_constant(true), combine(folding.monoid, part(a, 1), part(b, 1))));
    Node chosen = select_between(part(a, 0), select_between(part(b, 0), combined, a), b);
    return (Folding){NEW(Monoid, MONOID_CUSTOM, a, b, chosen), zero_of(item->type),
                     with_node(folding.item, item)};
}

static Node fold_over(Checker *checker, const Domain *domain, Folding folding) {
    /* Only a stage of its own can run over the batch, and a stage's identity cannot read arrays. */
    if (domain->over_batch && !needs_only_uniforms(folding.identity)) {
        Node pair = fold_over(checker, domain, without_identity(folding));
        return select_between(part(pair, 0), part(pair, 1), folding.identity);
    }
    Node total = select_between(domain->keep, folding.item.node, folding.identity);
    for (int i = domain->indices.count - 1; i >= 0; i--) {
        FoldOrder order = checker->frame->program ? FOLD_ANY_ORDER : i ? FOLD_CONTINUED : FOLD_IN_ORDER;
        total = fold(folding.monoid, order, domain->indices.items[i], total, folding.identity);
    }
    if (!domain->over_batch) return total;
    total = guard_faults(checker, total, false, domain->item.span);
    return fold(folding.monoid, FOLD_ANY_ORDER, batch_variable(), total, folding.identity);
}

/* Totals over the batch get an array, so that nothing of one batch element's can be put in their indices. */
static Value finished(Checker *checker, const Domain *domain, Value totals) {
    bool several = totals.lengths.count || mentions_kind(totals.node, VARIABLE_INDEX);
    return domain->over_batch && several ? materialize(checker, totals, "totals") : totals;
}

static Node count_of(Checker *checker, const Domain *domain, const Expr *call) {
    Nodes extents = domain->over_batch ? NODES(batch_size()) : (Nodes){0};
    bool known = domain->keep == bool_constant(true) && is_rectangular(domain->indices);
    EACH (index, domain->indices) {
        PUSH(extents, extent_of(index));
        known &= !(domain->over_batch && mentions(LAST(extents), batch_variable()));
    }
    return known
               ? volume(extents)
               : fold_over(checker, domain,
                           builtin_folding(checker, MONOID_ADD, single(index_constant(1), call->span), call));
}

static Value check_reduction(Checker *checker, const Expr *call, int kind) {
    if (!has_arguments(checker, call, kind == MONOID_CUSTOM ? 3 : 1, "")) return poisoned(call->span);
    Domain domain = check_domain(checker, call, kind == MONOID_CUSTOM ? folded_rank(checker, call) : 0);
    if (domain.failed) return poisoned(call->span);
    Value item = settled(checker, domain.item);
    if (kind == REDUCE_COUNT) item.node = as_condition(checker, item);
    if (kind == REDUCE_MEAN && is_whole(type_of(item))) item = cast(checker, item, &type_f64, item.span);
    Folding folding =
        kind == MONOID_CUSTOM
            ? custom_folding(checker, domain.item, call)
            : builtin_folding(checker, kind > MONOID_CUSTOM ? MONOID_ADD : (MonoidKind)kind, item, call);
    if (!folding.monoid) return poisoned(call->span);
    Node total = fold_over(checker, &domain, folding);
    if (kind == REDUCE_MEAN)
        total = binary(PRIM_QUOT, total, convert(real_type(total->type), count_of(checker, &domain, call)));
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

/* One index gives its own value; several give the row-major position among them. NULL if there is none. */
static Node position_in_domain(const Domain *domain) {
    if (domain->indices.count + domain->over_batch == 1)
        return domain->over_batch ? batch_variable() : domain->indices.items[0];
    Node position = domain->over_batch ? batch_variable() : index_constant(0);
    EACH (index, domain->indices) {
        if (domain->over_batch && mentions(extent_of(index), batch_variable())) return NULL;
        position = flat_position(NODES(position, binary(PRIM_SUB, index, index->variable->begin)),
                                 NODES(NULL, extent_of(index)));
    }
    return is_rectangular(domain->indices) ? position : NULL;
}

static Value check_position(Checker *checker, const Expr *call, int kind) {
    if (!has_arguments(checker, call, 1, "")) return poisoned(call->span);
    Domain domain = check_domain(checker, call, 0);
    Folding folding = domain.failed ? (Folding){0} : builtin_folding(checker, MONOID_MIN, domain.item, call);
    if (!folding.monoid) return poisoned(call->span);
    Node position = position_in_domain(&domain);
    if (!position)
        return fail(checker, call->span,
                    "'%s' over several indices needs ranges that do not depend on one another",
                    call->name.text);
    folding.item.node = make_tuple(NODES(folding.item.node, position));
    folding.monoid = builtin_monoid((MonoidKind)kind, type_of(folding.item));
    folding.identity = builtin_identity((MonoidKind)kind, type_of(folding.item));
    Node found = part(fold_over(checker, &domain, folding), 1);
    found = select_between(binary(PRIM_EQUAL, found, part(folding.identity, 1)), index_constant(-1), found);
    return finished(checker, &domain, with_node(folding.item, found));
}

const Builtin reduction_builtins[] = {
    {"sum", check_reduction, MONOID_ADD},       {"prod", check_reduction, MONOID_MUL},
    {"mean", check_reduction, REDUCE_MEAN},     {"count", check_reduction, REDUCE_COUNT},
    {"any", check_reduction, MONOID_OR},        {"all", check_reduction, MONOID_AND},
    {"reduce", check_reduction, MONOID_CUSTOM}, {"min", check_extreme, MONOID_MIN},
    {"max", check_extreme, MONOID_MAX},         {"argmin", check_position, MONOID_ARGMIN},
    {"argmax", check_position, MONOID_ARGMAX},  {NULL, NULL, 0},
};
