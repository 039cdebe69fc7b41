/* Builds kernels that only store. A short constant axis is unrolled into several stores if its positions are
 * computed in different ways, so that each store's reads are affine and no position needs a branch:
 *
 *     y[i, c] = x[i, 2 - c] over [n, 3]
 *     becomes   y[i, 0] = x[i, 2]; y[i, 1] = x[i, 1]; y[i, 2] = x[i, 0] over [n] */
#include "schedule/planner.h"

enum { LONGEST_UNROLLED = 4, MAX_UNROLLED_STORES = 24 };

/* `stores` is how many the axes before this one have been unrolled into. */
static bool should_unroll(Node axis, Sink store, Wide stores) {
    Node length = axis->variable->end;
    if (!is_constant(length) || length->integer < 1 || length->integer * stores > MAX_UNROLLED_STORES)
        return false;
    bool listed = false, irregular = false;
    Nodes nodes = reachable(NODES(store.value), 0);
    EACH (node, nodes) {
        listed |= node->kind == NODE_ELEMENT && mentions(argument(node, 1), axis) &&
                  argument(node, 0)->kind == NODE_MAKE && !is_uniform(argument(node, 0));
        irregular |= node->kind == NODE_LOAD
                         ? mentions(node, axis) && !same_nodes(load_indices(node), store.at)
                         : position_in(node->arguments, axis) >= 0;
    }
    return listed || (irregular && length->integer <= LONGEST_UNROLLED);
}

Stage *map_kernel(Plan *plan, Span span, Buffer *target, Nodes axes, Nodes at, Node value) {
    Stage *stage = NEW(Stage, span, target->batch ? BATCH_OUTER : BATCH_NONE, .outer = axes);
    Sink whole = {SINK_STORE, value, .buffer = target, .at = at};
    Nodes irregular = {0};
    PUSH(stage->sinks, whole);
    EACH (axis, axes)
        if (should_unroll(axis, whole, volume(lengths_of(irregular))->integer)) PUSH(irregular, axis);
    return unroll_if_faster(plan, unroll_axes(plan, stage, irregular));
}

Stage *fill_kernel(Plan *plan, Span span, Buffer *target, Node body) {
    Nodes axes = stage_axes(plan, target->lengths);
    return map_kernel(plan, span, target, axes, axes, fill_index_parameters(body, axes));
}
