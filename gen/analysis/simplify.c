/* Simplification by proof. It rewrites bottom-up, and asks the prover about each check and about each
 * comparison, clamp and remainder of indices. For i in 1..n, check(i - 1, n, x[max(i - 1, 0)]) becomes x[i -
 * 1]. */
#include "analysis/affine.h"
#include "analysis/prove.h"
#include "ir/function.h"
#include "ir/program.h"
#include "ir/rewrite.h"

/* A neighbour on a periodic grid is at most one period away, which needs no division. */
static Node without_division(Facts facts, Node node, Node a, Node period) {
    const Linear *value = exact_form(a), *n = exact_form(period);
    Node zero = number_constant(node->type, 0);
    bool not_below = proves(facts, value), not_above = proves_less(facts, a, period);
    if (!not_below && (node->prim == PRIM_REM || !proves(facts, add_forms(1, value, 1, n, 0)))) return node;
    if (!not_above && !proves(facts, add_forms(-1, value, 2, n, -1))) return node;
    Node result =
        not_above ? a : select_between(binary(PRIM_LESS, a, period), a, binary(PRIM_SUB, a, period));
    return not_below ? result
                     : select_between(binary(PRIM_LESS, a, zero), binary(PRIM_ADD, a, period), result);
}

static Node decide(Facts facts, Node node) {
    Node a = argument(node, 0), b = LAST(node->arguments);
    switch (node->prim) {
    case PRIM_LESS:
        return proves_less(facts, a, b)      ? bool_constant(true)
               : proves_at_most(facts, b, a) ? bool_constant(false)
                                             : node;
    case PRIM_AT_MOST:
        return proves_at_most(facts, a, b) ? bool_constant(true)
               : proves_less(facts, b, a)  ? bool_constant(false)
                                           : node;
    case PRIM_EQUAL:
        return proves_less(facts, a, b) || proves_less(facts, b, a) ? bool_constant(false) : node;
    case PRIM_MIN: return proves_at_most(facts, a, b) ? a : proves_at_most(facts, b, a) ? b : node;
    case PRIM_MAX: return proves_at_most(facts, b, a) ? a : proves_at_most(facts, a, b) ? b : node;
    case PRIM_ABS: return proves(facts, exact_form(a)) ? a : node;
    case PRIM_SUB: return affine_form(node) && !affine_form(node)->indices.count ? expanded(node) : node;
    case PRIM_MOD:
    case PRIM_REM: return without_division(facts, node, a, b);
    default: return node;
    }
}

static Node simplify_rule(Rewriter *rewriter, Node original) {
    Facts facts = rewriter->context;
    Node node = rewrite_arguments(rewriter, original);
    /* An index that holds a check is evaluated by the body too, if the body depends on it at all. */
    if (node->kind == NODE_CHECK && proves_in_range(facts, argument(node, 0), argument(node, 1)))
        return argument(node, 2);
    /* Proofs are about indices; data seldom yields to them, and may be most of a large body. */
    bool about_indices = node->kind == NODE_PRIMITIVE && is_integer(argument(node, 0)->type) &&
                         !(node->traits & NEEDS_GUARD) && mentions_kind(node, VARIABLE_INDEX);
    return about_indices ? decide(facts, node) : node;
}

Node simplify(Facts facts, Node node) {
    Rewriter rewriter = {simplify_rule, .context = (void *)facts};
    return rewrite(&rewriter, node);
}

bool is_total(Facts facts, Node node) {
    node = simplify(facts, node);
    if (node->traits & (HAS_CHECK | HAS_CALL)) return false;
    Nodes loads = loads_under(NODES(node));
    EACH (read, loads)
        EACH (length, read->buffer->lengths)
            if (!proves_in_range(facts, argument(read, length_at), length)) return false;
    return true;
}

static bool is_total_within(Facts facts, Node node, int *steps_left) {
    if (!(node->traits & NEEDS_GUARD)) return true;
    if (--*steps_left < 0 || node->traits & (HAS_CALL | HAS_LOOP | HAS_FOLD)) return false;
    if (node->kind == NODE_CHECK && !proves_in_range(facts, argument(node, 0), argument(node, 1)))
        return false;
    if (node->kind == NODE_LOAD)
        EACH (length, node->buffer->lengths)
            if (!proves_in_range(facts, argument(node, length_at), length)) return false;
    EACH (inner, node->arguments) {
        bool is_arm = node->kind == NODE_SELECT && inner_at > 0;
        if (!is_total_within(is_arm ? assume(facts, argument(node, 0), inner_at == 1) : facts, inner,
                             steps_left))
            return false;
    }
    return true;
}

bool is_total_by_its_conditions(Facts facts, Node node) {
    enum { MOST_STEPS = 200 };
    return is_total_within(facts, node, &(int){MOST_STEPS});
}

static Node guarding_rule(Rewriter *rewriter, Node original) {
    if (!(original->traits & (HAS_CHECK | HAS_CALL))) return original;
    Node node = rewrite_arguments(rewriter, original);
    if (original->kind != NODE_CHECK && original->kind != NODE_CALL) return node;
    return select_between(*(const Node *)rewriter->context, node, zero_of(node->type));
}

Node faults_only_if(Node needed, Node node) {
    Rewriter rewriter = {guarding_rule, .context = &needed};
    if (needed == bool_constant(true) || !(node->traits & (HAS_CHECK | HAS_CALL))) return node;
    return rewrite(&rewriter, simplify(NULL, node));
}
