/* Loop-invariant code motion within fused rows. What all the elements of a row derive from its accumulators
 * is computed once, after the phase that completes those, and is kept in the carry. nvcc would repeat parts
 * of a maths function for each element.
 *
 *     store y[i] = x[i] - log(total)     becomes     carry.derived0 = log(total)
 *                                                    store y[i] = x[i] - carry.derived0 */
#include "lower/unit.h"

enum { MOST_ROW_VALUES = 8 }; /* each takes a register */

int phase_of_row_value(const Stage *stage, Node value) {
    int phase = -1;
    EACH (sink, stage->sinks)
        if (is_accumulator(sink) && sink.phase > phase && mentions(value, sink.variable)) phase = sink.phase;
    return phase;
}

static void collect(const Stage *stage, Node node, Map *seen, Nodes *found) {
    if (!node->arguments.count || is_binder(node) || !map_add(seen, node) ||
        phase_of_row_value(stage, node) < 0)
        return;
    if (node->traits & NEEDS_GUARD || part_count(node->type) || follows_inner_axes(stage, node))
        EACH (inner, node->arguments) collect(stage, inner, seen, found);
    else if (found->count < MOST_ROW_VALUES && cost_of(NODES(node), 2) > 1)
        PUSH(*found, node);
}

Nodes find_row_values(const Stage *stage) {
    Nodes found = {0};
    if (scans_in_passes(stage)) return found; /* its passes are loops, out of which nvcc moves them */
    Map seen = {0};
    EACH (sink, stage->sinks)
        if (!sink.in_epilogue && (is_accumulator(sink) || !is_of_columns(stage, sink)))
            collect(stage, sink.value, &seen, &found);
    return found;
}
