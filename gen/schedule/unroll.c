/* Unrolling a kernel's short constant axes: each sink is repeated for each of their positions. One iteration
 * then loads and computes once what the positions share, and an index that was computed from a position
 * becomes a constant.
 *
 *     for each a in 3 along i: reduce s = add(p[i, a] * r[i])
 *     becomes   along i: reduce s0 = add(p[i, 0] * r[i]), s1 = add(p[i, 1] * r[i]), s2 = add(p[i, 2] * r[i])
 */
#include "schedule/cost.h"
#include "schedule/planner.h"

enum { MAX_POSITIONS = 48, MAX_UNROLLED_OPERATIONS = 4000 };
/* Unrolled code is larger, and takes more registers. */
static const double worth_unrolling = 1.25;

static Sinks sinks_at(Sinks sinks, Node axis, int position) {
    Nodes old = NODES(axis), values = NODES(index_constant(position));
    Sinks copies = {0};
    EACH (sink, sinks)
        if (is_accumulator(sink)) {
            PUSH(old, sink.variable);
            PUSH(values, new_local(sink.variable->type, sink.variable->variable->name));
        }
    EACH (sink, sinks) {
        sink = substitute_in_store(sink, old, values);
        if (is_accumulator(sink)) sink.variable = substitute(sink.variable, old, values);
        PUSH(copies, sink);
    }
    return copies;
}

Stage *unroll_axes(Plan *plan, const Stage *stage, Nodes axes) {
    Sinks sinks = stage->sinks;
    EACH (axis, axes) {
        Sinks before = sinks;
        sinks = (Sinks){0};
        for (int position = 0; position < axis->variable->end->integer; position++) {
            Sinks copies = sinks_at(before, axis, position);
            EACH (sink, copies) PUSH(sinks, sink);
        }
    }
    Nodes kept = {0};
    EACH (axis, stage->outer)
        if (position_in(axes, axis) < 0) PUSH(kept, axis);
    Stage *result = copy_stage(stage);
    result->outer = kept;
    result->sinks = (Sinks){0};
    add_sinks(result, sinks);
    kept = axes_of(result, false);
    result = with_axes(result, kept, stage_axes(plan, lengths_of(kept)), result->outer.count);
    Roots roots = roots_of(result, false);
    EACH (root, roots) *root = simplify(NULL, *root);
    return result;
}

static Wide positions_of(Nodes axes) { return volume(lengths_of(axes))->integer; }

/* Copies of a scatter must be able to go in any order, and one of rows is faster as it is. */
static bool can_repeat_targets(const Stage *stage) {
    Targets targets = target_sinks(stage);
    EACH (target, targets)
        if (target->kind != SINK_SCATTER || !scatters_commute(target->buffer, target->buffer)) return false;
    return !stage->sorted && !column_axis(stage);
}

Nodes short_axes(const Stage *stage) {
    Nodes axes = {0};
    if (!can_repeat_targets(stage) || stage->range || find_sink(stage, SINK_SCAN)) return axes;
    for (int at = stage->outer.count - 1; at >= 0; at--) {
        Node axis = stage->outer.items[at], length = axis->variable->end;
        if (is_constant(length) && length->integer >= 1 && length->integer <= SHORT_RANGE &&
            positions_of(axes) * length->integer <= MAX_POSITIONS)
            axes = concatenate(NODES(axis), axes);
    }
    return axes;
}

Stage *unroll_if_it_fits(Plan *plan, Stage *stage, Nodes axes) {
    Nodes nodes = nodes_in_stage(stage);
    Node all = make_tuple(nodes);
    if (all->traits & HAS_LOOP || all->weight > HEAVIEST_FUSED ||
        operations_in(nodes) > MAX_UNROLLED_OPERATIONS ||
        stage->sinks.count * positions_of(axes) > MAX_ACCESSES ||
        target_sinks(stage).count * positions_of(axes) > MAX_SCATTERS)
        return NULL;
    Stage *result = unroll_axes(plan, stage, axes);
    bool fits = !is_too_wide(result) &&
                buffer_uses_of(result).count <= MAX_ACCESSES - MAX_POSITION_ACCESSES &&
                operations_in(nodes_in_stage(result)) <= MAX_UNROLLED_OPERATIONS;
    return fits ? result : NULL;
}

Stage *unroll_if_faster(Plan *plan, Stage *stage) {
    /* A scatter's time goes to its updates, which unrolling does not make fewer. */
    if (find_sink(stage, SINK_SCATTER)) return stage;
    for (Nodes axes = short_axes(stage); axes.count; axes = nodes_from(axes, 1)) {
        /* Some axis must be left to give the threads their work. */
        Stage *result = axes.count < rank_of(stage) ? unroll_if_it_fits(plan, stage, axes) : NULL;
        if (result && typical_time(work_of_stage(plan, stage)) >
                          worth_unrolling * typical_time(work_of_stage(plan, result)))
            return result;
    }
    return stage;
}
