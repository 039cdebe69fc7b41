/* Path conditions: when evaluating an expression reaches one of its nodes. For the node `t` in
 *
 *     a ? (b ? t : 0) : sum(t * x[k] for k in n)     it is     a ? b : any(true for k in n) */
#include "analysis/reaching.h"

#include "analysis/prove.h"
#include "ir/program.h"

typedef struct Search {
    Node target;
    Map conditions;
    bool needs_its_value;
} Search;

Node for_any_value(Node index, Node condition) {
    Node own = is_variable(index, VARIABLE_BATCH)
                   ? index
                   : new_index(index->variable->name, index->variable->begin, index->variable->end);
    if (!mentions(condition, index))
        return both(binary(PRIM_LESS, index->variable->begin, index->variable->end), condition);
    /* A reduction of bytes suits every skeleton. */
    Node flag = convert(&type_u8, substitute(condition, NODES(index), NODES(own)));
    return convert(&type_bool,
                   fold(builtin_monoid(MONOID_OR, &type_u8), FOLD_ANY_ORDER, own, flag, zero_of(&type_u8)));
}

/* Could the target read at this index, and so rely on its check? */
static bool may_rely_on(Node target, Node index) {
    EACH (variable, index->free)
        if (!mentions(target, variable)) return false;
    return true;
}

static Node condition_of(Search *search, Node node);

/* For the arguments that are not always evaluated. */
static Node condition_of_branches(Search *search, Node node) {
    Node never = bool_constant(false), first = argument(node, 0);
    if (node->kind == NODE_SELECT) {
        Node then = condition_of(search, argument(node, 1)),
             otherwise = condition_of(search, argument(node, 2));
        return then == otherwise ? then : select_between(first, then, otherwise);
    }
    if (node->kind == NODE_CHECK) {
        Node inside = condition_of(search, argument(node, 2));
        /* Where the index is bad there is a fault anyway, so a further one does no harm. */
        if (inside == never || (inside == bool_constant(true) && !may_rely_on(search->target, first)))
            return inside;
        return both(
            both(binary(PRIM_AT_MOST, index_constant(0), first), binary(PRIM_LESS, first, argument(node, 1))),
            inside);
    }
    Node inside = condition_of(search, argument(node, BOUND_BODY));
    if (inside != never) inside = for_any_value(first, inside);
    return node->kind == NODE_FOLD ? either(condition_of(search, argument(node, FOLD_IDENTITY)), inside)
                                   : inside;
}

static Node condition_of(Search *search, Node node) {
    Node never = bool_constant(false), target = search->target;
    if (node == target || node->id < target->id) return bool_constant(node == target);
    Node known = map_get(&search->conditions, node);
    if (known) return known;
    Node condition = never;
    for (int i = 0; i < always_evaluated(node); i++) {
        Node own = condition_of(search, argument(node, i));
        condition = own == bool_constant(true) || own == condition ? own : either(condition, own);
    }
    if (condition != bool_constant(true) && always_evaluated(node) < node->arguments.count) {
        Node branches = condition_of_branches(search, node);
        search->needs_its_value |= condition != never && branches != never;
        if (branches != never) condition = either(condition, branches);
    }
    map_put(&search->conditions, node, condition);
    return condition;
}

Node path_condition(Nodes roots, Node target) {
    Search search = {.target = target};
    Node condition = condition_of(&search, make_tuple(roots));
    return search.needs_its_value ? NULL : condition;
}

/* A load that has no check of its own, and no proof, relies on a check around the whole expression. */
static Node load_guarding_rule(Rewriter *rewriter, Node original) {
    if (!(original->traits & HAS_LOAD) || original->kind == NODE_CHECK) return original;
    Node node = rewrite_arguments(rewriter, original);
    if (original->kind != NODE_LOAD) return node;
    EACH (length, original->buffer->lengths)
        if (!proves_in_range(NULL, argument(original, length_at), length))
            return select_between(*(const Node *)rewriter->context, node, zero_of(node->type));
    return node;
}

Node harmless_unless(Node needed, Node node) {
    return faults_only_if(needed, rewrite(&(Rewriter){load_guarding_rule, .context = &needed}, node));
}
