/* Tests of a kernel's position, such as i - pad >= 0. They make edges in its space, and on either side of one
 * the reads that it decides may be affine. The passes `strip-mine`, `split` and `interior` all look for them.
 */
#include "schedule/planner.h"

bool is_division(Node node) {
    bool divides = is_prim(node, PRIM_QUOT) || is_prim(node, PRIM_REM) || is_prim(node, PRIM_DIV) ||
                   is_prim(node, PRIM_MOD);
    return divides && is_integer(node->type);
}

bool is_remainder(Node node) { return is_prim(node, PRIM_REM) || is_prim(node, PRIM_MOD); }

Map find_irregular(const Plan *plan, Stage *stage) {
    Map irregular = {0};
    Nodes nodes = reachable(nodes_in_stage(stage), HAS_LOAD | HAS_CHECK), axes = axes_of(stage, false);
    EACH (node, nodes) {
        bool gathers =
            node->kind == NODE_CHECK ||
            (node->kind == NODE_LOAD && !is_regular(plan, NULL, axes, node->buffer, load_indices(node)));
        EACH (inner, node->arguments) gathers |= map_get(&irregular, inner) != NULL;
        if (gathers) map_add(&irregular, node);
    }
    return irregular;
}

Nodes indexing_nodes(const Plan *plan, Stage *stage) {
    Map irregular = find_irregular(plan, stage);
    Nodes nodes = reachable(nodes_in_stage(stage), HAS_LOAD | HAS_CHECK), roots = {0};
    EACH (node, nodes) {
        if (node->kind == NODE_LOAD && map_get(&irregular, node))
            roots = concatenate(roots, load_indices(node));
        if (node->kind == NODE_SELECT &&
            (map_get(&irregular, argument(node, 1)) || map_get(&irregular, argument(node, 2))))
            PUSH(roots, argument(node, 0));
    }
    return reachable(roots, 0);
}

bool is_edge(Node test) {
    return (is_prim(test, PRIM_LESS) || is_prim(test, PRIM_AT_MOST)) && !is_uniform(test) &&
           affine_form(argument(test, 0)) && affine_form(argument(test, 1)) &&
           affine_form(edge_slack(test, true));
}

Node edge_slack(Node edge, bool truth) {
    Node gap = index_constant(is_prim(edge, PRIM_LESS) == truth);
    return expanded(binary(PRIM_SUB, binary(PRIM_SUB, argument(edge, truth), argument(edge, !truth)), gap));
}

Nodes operand_slacks(Node edge) {
    return concatenate(magnitude_slacks(argument(edge, 0)), magnitude_slacks(argument(edge, 1)));
}

Node turning_point(Node test, Node axis) {
    if (!mentions(test, axis) || !is_edge(test)) return NULL;
    const Affine *form = affine_form(edge_slack(test, true));
    if (!same_nodes(form->indices, NODES(axis))) return NULL;
    return is_integer_constant(form->steps.items[0], 1)    ? difference(index_constant(0), form->start)
           : is_integer_constant(form->steps.items[0], -1) ? difference(form->start, index_constant(-1))
                                                           : NULL;
}

Node assume_edge(const Plan *plan, Stage *stage, Node edge, bool truth) {
    Nodes slacks = concatenate(operand_slacks(edge), NODES(edge_slack(edge, truth)));
    if (!can_assume(plan, slacks)) return edge;
    stage->assumed = concatenate(stage->assumed, slacks);
    return bool_constant(truth);
}
