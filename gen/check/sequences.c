/* Checks the built-in functions that work along one axis: scans, sorts, unique and the binary searches. A
 * scan or a sort becomes a buffer of its own, with an outer axis for each loop around the call. unique
 * becomes a filter, and a search becomes an expression. */
#include "check/foldings.h"

/* Checks an argument that must be an array of one axis, or of rows with at most `row_rank` axes each. */
static Value check_sequence(Checker *checker, const Expr *call, const Expr *expr, int row_rank) {
    Value array =
        expr->kind == EXPR_GENERATOR ? check_comprehension(checker, expr) : check_expression(checker, expr);
    array.span = expr->span;
    if (failed(array) || (array.lengths.count && array.lengths.count <= 1 + row_rank)) return array;
    fail(checker, expr->span, "'%s' works along one axis, and this is %s", call->name.text, describe(array));
    if (array.lengths.count)
        add_help(checker->report, "take one row at a time, as in y[i] = %s(x[i])", call->name.text);
    else if (batch_in(array.node))
        add_help(checker->report, "name the axis in its type, as in T[.., n]");
    return poisoned(expr->span);
}

static Value guarded(Checker *checker, Value items, const Expr *call) {
    bool batched = batch_in(items.node);
    return with_node(items, where_needed(checker, items.node, batched, call->span));
}

static Value check_scan(Checker *checker, const Expr *call, int kind) {
    int last = kind == MONOID_CUSTOM ? 2 : 0;
    if (!has_arguments(checker, call, last + 1, last ? "exclusive assume_associative" : "exclusive") ||
        !needs_op(checker, call->span, "a scan"))
        return poisoned(call->span);
    const Expr *expr = call->parts.items[last];
    bool exclusive = check_flag(checker, call, "exclusive");
    bool of_rows = expr->kind == EXPR_GENERATOR && expr->clauses->loops.count == 1;
    Value array = check_sequence(checker, call, expr,
                                 of_rows ? MAX_AXES
                                 : last  ? folded_rank(checker, call)
                                         : 0);
    if (failed(array) || !has_known_lengths(checker, array)) return poisoned(call->span);
    Node along = new_index("i", index_constant(0), array.lengths.items[0]);
    Value item = rows_at(array, NODES(along));
    Folding folding =
        last ? custom_folding(checker, item, call) : builtin_folding(checker, (MonoidKind)kind, item, call);
    Domain domain = {NODES(along), bool_constant(true), .item = item};
    Laws laws;
    if (!folding.monoid) return poisoned(call->span);
    if (folding.monoid->kind != MONOID_CUSTOM)
        folding = for_any_grouping(folding);
    else if (check_associative(checker, call, &domain, folding, &laws))
        folding = grouped(folding, laws.grouping);
    else
        return poisoned(call->span);
    Nodes axes = {0};
    if (!enclosing_indices(checker, NODES(over_indices(folding.item, NODES(along)).node), call->span, &axes))
        return poisoned(call->span);
    folding.item = guarded(checker, folding.item, call);

    /* The components of a row are scanned on their own, as further outer axes. */
    Nodes components = indices_over(folding.item.lengths), result_axes = NODES(along);
    EACH (component, components) {
        PUSH(axes, component);
        PUSH(result_axes, component);
    }
    PUSH(axes, along);
    Value all = over_indices(rows_at(folding.item, components), axes);
    Buffer *buffer = add_buffer(checker, (Buffer){BUFFER_SCAN, call->name.text, call->span,
                                                  boxed(all.node)->type, batch_in(all.node), all.lengths,
                                                  .body = all.node, .monoid = folding.monoid,
                                                  .identity = folding.start, .exclusive = exclusive});
    Nodes positions = {0};
    EACH (axis, axes) PUSH(positions, binary(PRIM_SUB, axis, axis->variable->begin));
    Node running = folding_result(folding, unboxed(load(buffer, positions), all.node->type));
    return over_indices(spread(running, (Nodes){0}, call->span), result_axes);
}

static Node check_bits(Checker *checker, const Expr *expr, const Type *key) {
    Node bits = check_length(checker, expr);
    if (is_poison(bits->type)) return bits;
    if (!is_integer(key))
        return fail(checker, expr->span, "'bits' orders integers, and the keys are %s", key->name).node;
    if (mentions_kind(bits, VARIABLE_COUNT) || (is_constant(bits) && bits->integer > 8 * key->size))
        return fail(checker, expr->span, "'bits' must be from 0 to %d, and known before the op runs",
                    8 * (int)key->size)
            .node;
    return bits;
}

static Value sort_keys(Checker *checker, const Expr *call, Value keys, bool gives_order) {
    Sort sort = {.has_words = keys.lengths.count > 1,
                 .descending = check_flag(checker, call, "descending"),
                 .gives_order = gives_order};
    keys = settled(checker, keys);
    if (!failed(keys) && !is_ordered(type_of(keys))) {
        fail(checker, keys.span, "%s has no order to sort by", type_of(keys)->name);
        add_help(checker->report, "give the keys, as in sort(x, by: x.field)");
        return poisoned(call->span);
    }
    if (!failed(keys) && labelled(call, "bits"))
        sort.bits = check_bits(checker, labelled(call, "bits"), type_of(keys));
    Nodes outer = {0};
    if (failed(keys) || (sort.bits && is_poison(sort.bits->type)) ||
        !enclosing_indices(checker, NODES(keys.node), call->span, &outer))
        return poisoned(call->span);
    Value stored = materialize(checker, over_indices(guarded(checker, keys, call), outer), "keys");
    if (failed(stored)) return stored;
    const Buffer *source = sort.inputs[SORT_KEYS] = as_stored(stored.node)->buffer;
    Nodes lengths = nodes_of(outer.count + 1, stored.lengths.items);
    Buffer *buffer = add_buffer(
        checker, (Buffer){BUFFER_SORT, call->name.text, call->span, gives_order ? &type_i64 : source->type,
                          source->batch, lengths, .below = gives_order ? LAST(lengths) : NULL, .sort = sort});
    return inside_loops(buffer, outer, call->span);
}

static Value check_sort(Checker *checker, const Expr *call, int gives_order) {
    if (!has_arguments(checker, call, 1, "by descending bits") || !needs_op(checker, call->span, "a sort"))
        return poisoned(call->span);
    const Expr *by = labelled(call, "by");
    Value array = check_sequence(checker, call, call->parts.items[0], by ? MAX_AXES : 0);
    Value keys = by ? check_sequence(checker, call, by, 1) : array;
    if (failed(array) || failed(keys)) return poisoned(call->span);
    if (!same_length(array.lengths.items[0], keys.lengths.items[0]))
        return fail(checker, keys.span, "there are %s keys for %s elements",
                    length_text(keys.lengths.items[0]), length_text(array.lengths.items[0]));
    Value sorted = sort_keys(checker, call, keys, gives_order || by);
    if (failed(sorted) || gives_order || !by) return sorted;
    Nodes position = indices_over(sorted.lengths);
    return over_indices(rows_at(array, NODES(rows_at(sorted, position).node)), position);
}

static Value check_unique(Checker *checker, const Expr *call, int variant) {
    (void)variant;
    if (!has_arguments(checker, call, 1, "") || !needs_op(checker, call->span, "'unique'"))
        return poisoned(call->span);
    Value array = settled(checker, check_sequence(checker, call, call->parts.items[0], MAX_AXES));
    if (failed(array)) return array;
    Node zero = index_constant(0), index = new_index("i", zero, array.lengths.items[0]);
    Value item = rows_at(array, NODES(index)),
          before = rows_at(array, NODES(binary(PRIM_SUB, index, index_constant(1))));
    Nodes columns = indices_over(item.lengths);
    Node differs =
        unary(PRIM_NOT, are_equal(rows_at(item, columns).node, rows_at(before, columns).node, true));
    EACH (column, columns)
        differs = fold(builtin_monoid(MONOID_OR, &type_bool), FOLD_ANY_ORDER, column, differs,
                       bool_constant(false));
    return filter(checker,
                  (Domain){NODES(index), either(binary(PRIM_EQUAL, index, zero), differs), .item = item},
                  call->span);
}

/* Does `a` come before `b` in the order of a sort, which puts NaN last? */
static Node sorts_before(Checker *checker, Value a, Value b, const Expr *call) {
    Value less = apply_binary(checker, (Name){"<", call->name.span}, a, b, call->span);
    a = settled(checker, a), b = settled(checker, b);
    if (failed(less) || failed(a) || failed(b) || is_whole(type_of(b))) return less.node;
    Node a_is_number =
        is_whole(type_of(a)) ? bool_constant(true) : unary(PRIM_NOT, unary(PRIM_ISNAN, a.node));
    return binary(PRIM_OR, less.node, binary(PRIM_AND, unary(PRIM_ISNAN, b.node), a_is_number));
}

static Value check_search(Checker *checker, const Expr *call, int upper) {
    if (!has_arguments(checker, call, 2, "")) return poisoned(call->span);
    Value array = check_sequence(checker, call, call->parts.items[0], 0),
          sought = check_expression(checker, call->parts.items[1]);
    if (failed(array) || failed(sought)) return poisoned(call->span);
    Nodes index = indices_over(array.lengths);
    Value entry = rows_at(array, index);
    Node before =
        upper ? sorts_before(checker, sought, entry, call) : sorts_before(checker, entry, sought, call);
    if (is_poison(before->type)) return poisoned(call->span);
    return with_node(sought,
                     bind_index(NODE_SEARCH, index.items[0], upper ? unary(PRIM_NOT, before) : before));
}

const Builtin sequence_builtins[] = {
    {"cumsum", check_scan, MONOID_ADD},
    {"cumprod", check_scan, MONOID_MUL},
    {"cummin", check_scan, MONOID_MIN},
    {"cummax", check_scan, MONOID_MAX},
    {"scan", check_scan, MONOID_CUSTOM},
    {"sort", check_sort, false},
    {"argsort", check_sort, true},
    {"unique", check_unique, 0},
    {"lower_bound", check_search, false},
    {"upper_bound", check_search, true},
    {NULL, NULL, 0},
};
