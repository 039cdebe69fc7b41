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

bool follows_column(const Stage *stage, Access access) {
    return followed_axes(stage, access) >> (position_in(stage->outer, stage->column) + 1) & 1;
}

int axes_under(const Stage *stage, Node node) {
    int axes = 0;
    EACH (load, stage->loads)
        if (mentions(node, load.value)) axes |= followed_axes(stage, load);
    return axes;
}

bool follows_inner_axes(const Stage *stage, Node node) {
    return axes_under(stage, node) & ~outer_axes_mask(stage);
}

/* Fusion may have put the axes in another order than that of the result. */
int column_mask(const Stage *stage) {
    const Sink *store = find_sink(stage, SINK_STORE);
    int place = store && store->at.count ? position_in(stage->outer, LAST(store->at)) : -1;
    return place < 0 ? 1 << stage->outer.count : 2 << place;
}

bool is_column_access(const Stage *stage, Access access) {
    return followed_axes(stage, access) == column_mask(stage);
}

bool is_separable(const Stage *stage) {
    bool columns = false, rows = false;
    EACH (load, stage->loads) {
        int axes = followed_axes(stage, load);
        if (axes & column_mask(stage) && axes != column_mask(stage)) return false;
        columns |= axes == column_mask(stage);
        rows |= (axes & ~column_mask(stage)) != 0;
    }
    return skeleton_of(stage) == SKELETON_MAP && columns && rows && !stage->row_axis;
}

/* Whether a map loads more bytes that depend on the column alone than on both the row and the column. */
static bool mostly_loads_columns(const Stage *stage) {
    enum { MOST_COLUMN_BYTES = 32 };
    int64_t of_columns = 0, of_both = 0;
    EACH (load, stage->loads)
        if (!is_position(load) && followed_axes(stage, load) & column_mask(stage))
            *(is_column_access(stage, load) ? &of_columns : &of_both) += load.value->type->size;
    EACH (sink, stage->sinks)
        if (sink.value->type->size > (int64_t)sizeof(double)) return false;
    return of_both && of_both < of_columns && of_columns <= MOST_COLUMN_BYTES && stage->sinks.count <= 2 &&
           !stage->row_axis;
}

bool is_separable_on_gpu(const Stage *stage) { return is_separable(stage) || mostly_loads_columns(stage); }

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
