/* The index variables of stages. Two stages that have an axis of one length in one place get the same
 * variable. Nodes are hash-consed, so their equal spaces and equal accesses can then be compared by address.
 */
#include "schedule/planner.h"

static Node shared_index(Plan *plan, const char *name, Node place, Node begin, Node end) {
    Node key = make_tuple(NODES(place, begin, end)), index = map_get(&plan->indices, key);
    if (!index) map_put(&plan->indices, key, index = new_index(name, begin, end));
    return index;
}

Node stage_axis(Plan *plan, int place, Node length) {
    return shared_index(plan, "i", index_constant(place), index_constant(0), canonical(unclamped(length)));
}

Nodes stage_axes(Plan *plan, Nodes lengths) {
    Nodes axes = {0};
    EACH (length, lengths) PUSH(axes, stage_axis(plan, length_at, length));
    return axes;
}

Node stage_range(Plan *plan, Node begin, Node end) {
    return shared_index(plan, "k", index_constant(-1), begin, end);
}

Nodes axes_in(Node node, Nodes space) {
    Nodes axes = {0};
    EACH (axis, space)
        if (mentions(node, axis)) PUSH(axes, axis);
    return axes;
}
