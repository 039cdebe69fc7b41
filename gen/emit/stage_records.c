/* What the back ends' templates know of a stage. docs/internals/stages.md lists the fields. */
#include "emit/printer.h"

enum { HIGHEST_COST = 10000, EXPENSIVE_FIELD_COST = 16 };

int stage_cost(Stage *stage) {
    return 1 + accumulators_of(stage).count + cost_of(nodes_in_stage(stage), HIGHEST_COST);
}

static bool has_expensive_combine(const Stage *stage) {
    Sinks accumulators = accumulators_of(stage);
    EACH (accumulator, accumulators) {
        const Type *type = accumulator.variable->type;
        Node both = combine(accumulator.monoid, new_local(type, "a"), new_local(type, "b"));
        if (cost_of(NODES(both), HIGHEST_COST) >
            EXPENSIVE_FIELD_COST * state_fields(stage, accumulator.phase).count)
            return true;
    }
    return false;
}

static int followed_axes(const Stage *stage, Access access) {
    if (access.kind == ACCESS_BATCH_INDEX || access.kind == ACCESS_BATCH_OFFSET) return 1;
    Nodes axes = axes_of(stage, false), at = access.kind == ACCESS_INDEX ? NODES(access.value) : access.at;
    int mask = access.buffer && access.buffer->batched;
    EACH (index, at)
        EACH (axis, axes) mask |= (factor_of(wrapping_form(index), axis) != 0) << (axis_at + 1);
    return mask;
}

static int last_axis(const Stage *stage) { return 1 << stage->outer.count; }

/* Whether each of a map's loads belongs to a column, which is a place on its last axis, or to a row. */
static bool is_separable(const Stage *stage) {
    bool columns = false, rows = false;
    Accesses loads = accesses_in_role(stage, LOADS);
    EACH (load, loads) {
        int axes = followed_axes(stage, load);
        if (axes & last_axis(stage) && axes != last_axis(stage)) return false;
        columns |= axes == last_axis(stage);
        rows |= (axes & ~last_axis(stage)) != 0;
    }
    return skeleton_of(stage) == SKELETON_MAP && columns && rows;
}

/* Whether two accesses keep their distance all over the stage's space. */
static bool move_together(const Stage *stage, Access a, Access b) {
    if (a.kind >= ACCESS_INDEX || b.kind >= ACCESS_INDEX || a.buffer->operand != b.buffer->operand)
        return false;
    Nodes axes = axes_of(stage, false);
    EACH (index, a.at)
        EACH (axis, axes)
            if (factor_of(wrapping_form(index), axis) != factor_of(wrapping_form(b.at.items[index_at]), axis))
                return false;
    return true;
}

static void describe_accesses(Printer *printer, const Stage *stage, Record *owner) {
    static const char *const names[] = {"loads", "stores", "epilogue_loads", "epilogue_stores"};
    for (AccessRole group = LOADS; group < ACCESS_ROLES; group++) {
        Accesses accesses = accesses_in_role(stage, group);
        RecordList list = {0};
        EACH (access, accesses) {
            Record *record = new_record(owner->all, "access");
            bool position = access.kind >= ACCESS_INDEX;
            set_number(record, "index", first_access(stage, group) + access_at);
            set_text(record, "type", access_type_name(&printer->tuples, group, access));
            set_number(record, "size", access.value->type->size);
            set_number(record, "position", position);
            set_number(record, "rounded", unrounded_value(stage, access) != NULL);
            int eldest = 0;
            while (eldest < access_at && !move_together(stage, accesses.items[eldest], access)) eldest++;
            set_number(record, "group", first_access(stage, group) + eldest);
            set_number(record, "axes", followed_axes(stage, access));
            set_number(record, "of_column", followed_axes(stage, access) == last_axis(stage));
            PUSH(list, record);
        }
        set_list(owner, names[group], list);
    }
}

static void describe_fields(Record *owner, Types fields) {
    RecordList list = {0};
    EACH (field, fields) {
        PUSH(list, new_record(owner->all, "field"));
        set_word(LAST(list), "name", format("f%d", field_at));
        set_word(LAST(list), "type", field->c_name);
    }
    set_list(owner, "fields", list);
}

static void describe_extents(Unit *unit, Record *owner) {
    RecordList list = {0};
    EACH (capture, unit->captures) {
        if (capture.array || !is_counted(unit->plan, capture.variable)) continue;
        PUSH(list, new_record(owner->all, "extent"));
        set_text(LAST(list), "name", capture_name(unit, capture));
    }
    set_list(owner, "extents", list);
}

static void describe_target(Printer *printer, const Stage *stage, Record *record) {
    static const char *const operators[] = {"add", "mul", "min", "max", "and", "or", "xor"};
    const Update *update = skeleton_of(stage) == SKELETON_SCATTER ? &target_of(stage)->update : NULL;
    set_text(record, "item_type", target_sink(stage) ? type_name(&printer->tuples, item_type(stage)) : "");
    set_number(record, "boolean", target_sink(stage) && item_type(stage) == &type_bool);
    set_number(record, "target_rank", target_of(stage) ? target_of(stage)->lengths.count : 0);
    set_word(record, "scatter_op", update && update->combines ? operators[update->monoid] : "assign");
    set_number(record, "combining", update && is_combining(stage));
    set_number(record, "accumulates", update && has_scatter_accumulators(update));
    set_number(record, "merges", update && merges_directly(update));
    set_number(record, "packed", update && is_packed_place(update));
}

static bool gathers(const Unit *unit) {
    EACH (capture, unit->captures)
        if (capture.array) return true;
    return false;
}

Record *describe_stage(Printer *printer, Unit *unit) {
    static const char *const batch_places[] = {"none", "outer", "inner"};
    Stage *stage = unit->stage;
    Record *record = new_record(&printer->records, "stage");
    Nodes nodes = concatenate(nodes_in_stage(stage), NODES(bool_constant(true)));
    bool effects = unit->sites.count > (target_of(stage) && target_of(stage)->overflow) ||
                   make_tuple(nodes)->traits & (HAS_LOOP | HAS_CALL);
    set_text(record, "name", unit->name);
    set_text(record, "code", unit->text);
    set_word(record, "kind", skeleton_name(skeleton_of(stage)));
    set_word(record, "math", unit->plan->program->attributes.fastmath ? "KG_MATH_FAST" : "KG_MATH_TUNED");
    set_number(record, "cost", stage_cost(stage));
    set_number(record, "outer_rank", stage->outer.count);
    set_number(record, "inner_rank", stage->inner.count);
    set_word(record, "batch", batch_places[stage->batch]);
    set_number(record, "effects", effects);
    set_number(record, "scalar", effects || (!stage->batch && !axes_of(stage, false).count));
    /* A gather might read, the second time, what the first has stored. */
    set_number(record, "speculative",
               skeleton_of(stage) == SKELETON_MAP && unit->has_fast_path && !effects && !gathers(unit));
    set_number(record, "separable", is_separable(stage));
    set_number(record, "expensive_combine", has_expensive_combine(stage));
    set_number(record, "exclusive", find_sink(stage, SINK_SCAN) && find_sink(stage, SINK_SCAN)->exclusive);
    set_number(record, "ranged", stage->range != NULL);
    set_number(record, "on_gpu", printer->with_cuda && stage->runs_on[DEVICE_GPU]);
    describe_target(printer, stage, record);
    describe_accesses(printer, stage, record);
    describe_extents(unit, record);
    describe_fields(record, state_fields(stage, skeleton_of(stage) == SKELETON_ROWS ? -1 : 0));
    RecordList phases = {0};
    while (skeleton_of(stage) == SKELETON_ROWS && phases.count < phase_count(stage)) {
        Record *phase = new_record(record->all, "phase");
        set_number(phase, "index", phases.count);
        describe_fields(phase, state_fields(stage, phases.count));
        PUSH(phases, phase);
    }
    set_list(record, "phases", phases);
    return record;
}
