/* Choices, index checks, searches and tables, and where the code under them is placed.
 *
 * Arithmetic is total, so whatever does not load, check, loop or call may be computed speculatively. It is
 * hoisted ahead of the branch or loop, where all uses share it. A choice between two such values needs no
 * branch at all, and so vectorises. With `t = a * b`:
 *
 *     c ? t : t + 1                c ? x[j] * t : t
 *
 *     let v0 = mul(a, b)           let v0 = mul(a, b)
 *     let v1 = add(v0, 1)          var v1
 *     let v2 = c ? v0 : v1         if c { let v2 = x[j]; let v3 = mul(v2, v0); v1 = v3 } else { v1 = v0 }
 */
#include "lower/lowerer.h"

/* Whether all its variables have values here, and it is worth a variable of its own. */
static bool is_ready(const Lowerer *lowerer, Node node) {
    EACH (variable, node->free)
        if (!is_uniform(variable) && !map_get(&lowerer->operands, variable)) return false;
    return node->kind != NODE_LAMBDA && node->kind != NODE_MAKE && !is_continued(node);
}

static void hoist_from(Lowerer *lowerer, Node node, bool certain, Map *seen) {
    if (map_get(&lowerer->operands, node) || !map_add(&seen[certain], node)) return;
    if ((certain || !(node->traits & NEEDS_GUARD)) && is_ready(lowerer, node)) {
        lower(lowerer, node);
        return;
    }
    EACH (inner, node->arguments)
        if (!is_binder(node) || inner_at != BOUND_INDEX)
            hoist_from(lowerer, inner, certain && inner_at < always_evaluated(node), seen);
}

/* Computes the parts of a node that are ready: those that need no guard, and if the node is `certain` to be
 * evaluated, also the others that it always evaluates. */
static void hoist(Lowerer *lowerer, Node node, bool certain) {
    hoist_from(lowerer, node, certain, (Map[2]){{0}});
}

/* Whether whatever needs a guard in it is computed already. */
static bool is_safe_now(const Lowerer *lowerer, Node node, Map *seen) {
    if (!(node->traits & NEEDS_GUARD) || map_get(&lowerer->operands, node) || !map_add(seen, node))
        return true;
    EACH (inner, node->arguments)
        if (!is_safe_now(lowerer, inner, seen)) return false;
    return node->kind != NODE_LOAD && node->kind != NODE_APPLY && node->kind != NODE_CHECK &&
           node->kind != NODE_CALL && !is_binder(node);
}

static Node lower_select(Lowerer *lowerer, Node node, Node test) {
    /* Choosing part by part keeps a struct in registers. */
    if (part_count(node->type) && part_count(node->type) <= SHORT_RANGE) {
        Nodes parts = {0};
        for (int64_t i = 0; i < part_count(node->type); i++) PUSH(parts, part(node, i));
        return lower(lowerer, intern_node((NodeData){NODE_MAKE, .type = node->type, .arguments = parts}));
    }
    Node then = lower(lowerer, argument(node, 1)), otherwise = lower(lowerer, argument(node, 2));
    return define(lowerer, otherwise == bool_constant(false) ? operation(PRIM_AND, NODES(test, then))
                           : then == bool_constant(true)     ? operation(PRIM_OR, NODES(test, otherwise))
                                                             : unguarded_select(test, then, otherwise));
}

Node lower_choice(Lowerer *lowerer, Node node) {
    Node condition = argument(node, 0), then = argument(node, 1), otherwise = argument(node, 2);
    Node test = lower(lowerer, condition);
    Map seen = {0};
    if (node->type->kind != TYPE_FIXED && is_safe_now(lowerer, then, &seen) &&
        is_safe_now(lowerer, otherwise, &seen))
        return lower_select(lowerer, node, test);
    hoist(lowerer, then, false);
    hoist(lowerer, otherwise, false);
    if (lowerer->speculates && node->type->kind != TYPE_FIXED && is_straight(node))
        return speculate_choice(lowerer, node);
    Node result = lower_variable(lowerer, node->type, NULL, NULL);
    Scope scope = open_if(lowerer, test);
    for (int side = 1; side <= 2; side++) {
        if (argument(node, side)->traits & HAS_CHECK)
            lowerer->facts = assume(lowerer->facts, condition, side == 1);
        lower_into(lowerer, result, argument(node, side));
        (side == 1 ? open_else : close_block)(lowerer, scope);
    }
    return result;
}

Node lower_fit(Lowerer *lowerer, Node index, Node length) {
    bool narrow =
        index == lowerer->unit->stage->range || (index->low >= INT32_MIN && index->high <= INT32_MAX);
    const Type *type = narrow ? &type_u32 : &type_u64;
    if (narrow) length = binary(PRIM_MIN, length, index_constant((Wide)INT32_MAX + 1));
    Node at = cast_to(type, lower(lowerer, index)), limit = cast_to(type, lower(lowerer, length));
    return define(lowerer, operation(PRIM_LESS, NODES(at, limit)));
}

/* Evaluates a check's body whether or not the index fits. A check that fails gives 0, and leaves its site for
 * the end of the function to report. */
static Node defer_check(Lowerer *lowerer, Node check) {
    Node index = argument(check, 0), length = argument(check, 1), outer = lowerer->in_range;
    Node fits = lower_fit(lowerer, index, length);
    Node passes = outer ? operation(PRIM_OR, NODES(fits, operation(PRIM_NOT, NODES(outer)))) : fits;
    add_assignment(&lowerer->code, lowerer->bad_site,
                   unguarded_select(passes, lowerer->bad_site, site_constant(lowerer, check->site)));
    add_assignment(&lowerer->code, lowerer->all_fit, operation(PRIM_AND, NODES(lowerer->all_fit, fits)));
    hoist(lowerer, argument(check, 2), false);

    Scope scope = current_scope(lowerer);
    lowerer->in_range = outer ? define(lowerer, operation(PRIM_AND, NODES(outer, fits))) : fits;
    lowerer->facts = assume_between(lowerer->facts, index, index_constant(0), length);
    Node result = lower(lowerer, argument(check, 2));
    forget_since(lowerer, scope);
    lowerer->in_range = outer;
    Node keeps = define(lowerer, operation(PRIM_OR, NODES(fits, lowerer->is_trial)));
    return lower(lowerer,
                 select_between(value_in(lowerer, keeps), value_in(lowerer, result), zero_of(check->type)));
}

Node lower_check(Lowerer *lowerer, Node node) {
    Node index = argument(node, 0), length = argument(node, 1), body = argument(node, 2);
    if (proves_in_range(lowerer->facts, index, length)) {
        if (index->traits & HAS_CHECK) lower(lowerer, index);
        return lower(lowerer, body);
    }
    if (lowerer->speculates && is_straight(body)) {
        hoist(lowerer, body, false);
        return speculate_check(lowerer, node);
    }
    if (lowerer->bad_site) return defer_check(lowerer, node);
    /* As unsigned numbers, one comparison tests both ends. */
    Node at = cast_to(&type_u64, lower(lowerer, index));
    Node limit = cast_to(&type_u64, lower(lowerer, at_least_zero(length)));
    hoist(lowerer, body, false);
    Node result = lower_variable(lowerer, node->type, NULL, NULL);
    begin_if(&lowerer->code, operation(PRIM_LESS, NODES(at, limit)))->likely = true;
    Scope scope = current_scope(lowerer);
    lowerer->facts = assume_between(lowerer->facts, index, index_constant(0), length);
    lower_into(lowerer, result, body);
    open_else(lowerer, scope);
    report_bad_index(lowerer, node->site);
    lower_into(lowerer, result, zero_of(node->type));
    close_block(lowerer, scope);
    return result;
}

static Nodes lower_bounds(Lowerer *lowerer, Node binder) {
    return lower_all(lowerer, NODES(argument(binder, BOUND_BEGIN), argument(binder, BOUND_END)));
}

Node open_loop(Lowerer *lowerer, Node binder, Scope *scope) {
    Nodes bounds = lower_bounds(lowerer, binder);
    Node index = new_index("i", argument(binder, BOUND_BEGIN), argument(binder, BOUND_END));
    Node counter =
        local_variable(&type_i64, fresh_name(lowerer, argument(binder, BOUND_INDEX)->variable->name));
    begin_for(&lowerer->code, counter, bounds.items[0], bounds.items[1], LOOP_SERIAL);
    *scope = current_scope(lowerer);
    remember(lowerer, index, counter);
    return index;
}

Scope open_range(Lowerer *lowerer, Node binder) {
    Nodes bounds = lower_bounds(lowerer, binder);
    Node body = argument(binder, BOUND_BODY);
    hoist(lowerer, body, false);
    Scope scope = open_if(lowerer, operation(PRIM_LESS, bounds));
    hoist(lowerer, body, true);
    /* An invariant inner loop is hoisted even from under a condition, or it might run for each iteration. */
    Nodes loops = reachable(NODES(body), HAS_LOOP);
    EACH (node, loops)
        if (node->kind == NODE_FOLD && is_ready(lowerer, node) && is_total(lowerer->facts, node))
            lower(lowerer, node);
    return scope;
}

void lower_table(Lowerer *lowerer, Node place, Node tabulate) {
    Scope range = open_range(lowerer, tabulate), loop;
    Node index = open_loop(lowerer, tabulate, &loop), slot = element_place(place, lower(lowerer, index));
    lower_into(lowerer, slot, open_binder(tabulate, index));
    close_block(lowerer, loop);
    close_block(lowerer, range);
}

/* A binary search, with no branch in its loop. */
Node lower_search(Lowerer *lowerer, Node node) {
    Builder *code = &lowerer->code;
    Node begin = argument(node, BOUND_BEGIN), end = argument(node, BOUND_END), one = index_constant(1);
    Node low = lower_variable(lowerer, &type_i64, "low", begin);
    Node high = lower_variable(lowerer, &type_i64, "high", end);
    Scope range = open_range(lowerer, node), loop = current_scope(lowerer);
    begin_while(code, operation(PRIM_LESS, NODES(low, high)), LOOP_SERIAL);
    Node index = new_index("i", begin, end);
    Node middle = define(lowerer, native(PRIM_ADD, low, native(PRIM_SHR, native(PRIM_SUB, high, low), one)));
    remember(lowerer, index, middle);
    Node before = lower(lowerer, open_binder(node, index));
    add_assignment(code, low, unguarded_select(before, native(PRIM_ADD, middle, one), low));
    add_assignment(code, high, unguarded_select(before, high, middle));
    close_block(lowerer, loop);
    close_block(lowerer, range);
    return low;
}
