/* Facts about a stage by which the back ends choose their loops and kernels. */
#include "ir/rewrite.h"
#include "lower/unit.h"

enum { HIGHEST_COST = 10000, EXPENSIVE_FIELD_COST = 16 };

RunSpace run_space(const Stage *stage) {
    if (!find_sink(stage, SINK_SCATTER))
        return (RunSpace){stage->batch, stage->outer.count, stage->inner.count};
    return (RunSpace){stage->batch == BATCH_NONE ? BATCH_NONE : BATCH_OUTER, axes_of(stage, false).count, 0};
}

int stage_cost(Stage *stage) {
    return 1 + accumulators_of(stage).count + cost_of(nodes_in_stage(stage), HIGHEST_COST);
}

bool has_expensive_combine(const Unit *unit) {
    Sinks accumulators = accumulators_of(unit->stage);
    EACH (accumulator, accumulators) {
        const Type *type = accumulator.variable->type;
        Node a = new_local(type, "a"), both = combine(accumulator.monoid, a, new_local(type, "b"));
        int fields = unit->states.items[accumulator.phase]->fields.count;
        if (cost_of(NODES(both), HIGHEST_COST) > EXPENSIVE_FIELD_COST * fields) return true;
    }
    return false;
}

bool is_position(Access access) { return access.kind != ACCESS_LOAD && access.kind != ACCESS_STORE; }

int followed_axes(const Stage *stage, Access access) {
    if (access.kind == ACCESS_BATCH_INDEX || access.kind == ACCESS_BATCH_OFFSET) return 1;
    Nodes axes = axes_of(stage, false), at = access.kind == ACCESS_INDEX ? NODES(access.value) : access.at;
    int mask = access.buffer && access.buffer->batch;
    if (access.byte) at = concatenate(at, NODES(access.byte));
    if (access.row)
        EACH (key, stage->row_keys) mask |= followed_axes(stage, key);
    EACH (index, at)
        EACH (axis, axes) mask |= !is_integer_constant(index_step(index, axis), 0) << (axis_at + 1);
    return mask;
}

bool follows_column(const Stage *stage, Access access) {
    return followed_axes(stage, access) >> (position_in(stage->outer, stage->column) + 1) & 1;
}

static int last_axis(const Stage *stage) { return 1 << stage->outer.count; }

bool is_column_access(const Stage *stage, Access access) {
    return followed_axes(stage, access) == last_axis(stage);
}

bool is_separable(const Stage *stage) {
    bool columns = false, rows = false;
    EACH (load, stage->loads) {
        int axes = followed_axes(stage, load);
        if (axes & last_axis(stage) && axes != last_axis(stage)) return false;
        columns |= axes == last_axis(stage);
        rows |= (axes & ~last_axis(stage)) != 0;
    }
    return skeleton_of(stage) == SKELETON_MAP && columns && rows && !stage->row_axis;
}

bool has_effects(const Unit *unit) {
    const Buffer *target = target_of(unit->stage);
    if (unit->body_sites > (target && target->overflow)) return true;
    Nodes nodes = nodes_in_stage(unit->stage);
    EACH (node, nodes)
        if (node->traits & (HAS_LOOP | HAS_CALL)) return true;
    return false;
}

bool gathers(const Unit *unit) {
    EACH (capture, unit->captures)
        if (capture.array && capture_at < unit->body_captures) return true;
    return false;
}

const char *math_mode(const Unit *unit) {
    return unit->plan->program->attributes.fastmath ? "KG_MATH_FAST" : "KG_MATH_TUNED";
}
