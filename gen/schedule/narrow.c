/* Shrinks an integer accumulator whose high bits nothing reads. Sums and products wrap, so
 * their low bits depend only on the low bits of the items, and a narrower accumulator fills more lanes of a
 * vector.
 *
 *     reduce total = add(i64(x[i]))      becomes     reduce total = add(i32(x[i]))
 *     epilogue: store y[] = i32(total)               epilogue: store y[] = total */
#include "schedule/planner.h"

enum { WIDEST_NARROWED = 4 }; /* bytes */

static void narrow_accumulator(Stage *stage, Sink *accumulator) {
    MonoidKind kind = accumulator->monoid->kind;
    if ((kind != MONOID_ADD && kind != MONOID_MUL) || !is_integer(accumulator->variable->type)) return;
    Roots roots = roots_of(stage, true);
    Nodes stored = NODES(bool_constant(true)); /* a tuple cannot be empty */
    EACH (root, roots) PUSH(stored, *root);
    Node values = make_tuple(stored);
    Nodes nodes = reachable(NODES(values), 0);
    EACH (node, nodes) {
        if (node->kind != NODE_CONVERT || argument(node, 0) != accumulator->variable ||
            !is_integer(node->type) || node->type->size > WIDEST_NARROWED ||
            node->type->size >= accumulator->variable->type->size)
            continue;
        Node narrow = new_local(node->type, "total");
        if (mentions(replace(values, NODES(node), NODES(narrow)), accumulator->variable)) return;
        EACH (root, roots) *root = replace(*root, NODES(node), NODES(narrow));
        accumulator->monoid = builtin_monoid(kind, node->type);
        accumulator->identity = builtin_identity(kind, node->type);
        accumulator->value = convert(node->type, accumulator->value);
        accumulator->variable = narrow;
        return;
    }
}

void narrow_accumulators(Plan *plan) {
    EACH (step, plan->root->children)
        for (int at = 0; step->stage && at < step->stage->sinks.count; at++)
            if (is_accumulator(step->stage->sinks.items[at]))
                narrow_accumulator(step->stage, &step->stage->sinks.items[at]);
}
