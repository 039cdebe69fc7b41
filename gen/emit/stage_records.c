/* What the back ends' templates know of a stage. docs/stages.md lists the fields. */
#include "emit/printer.h"

enum { HIGHEST_COST = 10000, DEAR_FIELD_COST = 16 };

int stage_cost(Stage *stage) {
    return 1 + stage->totals.count + cost_of(nodes_in_stage(stage), HIGHEST_COST);
}

static bool has_dear_combine(const Stage *stage) {
    EACH (total, stage->totals) {
        const Type *type = total.variable->type;
        Node both = combine(total.monoid, new_local(type, "a"), new_local(type, "b"));
        if (cost_of(NODES(both), HIGHEST_COST) > DEAR_FIELD_COST * state_fields(stage, total.phase).count)
            return true;
    }
    return false;
}

static int followed_axes(const Stage *stage, Stream stream) {
    if (stream.kind == STREAM_BATCH_INDEX || stream.kind == STREAM_BATCH_OFFSET) return 1;
    Nodes axes = axes_of(stage, false), at = stream.kind == STREAM_INDEX ? NODES(stream.value) : stream.at;
    int mask = stream.buffer && stream.buffer->batched;
    EACH (index, at)
        EACH (axis, axes) mask |= (factor_of(wrapping_form(index), axis) != 0) << (axis_at + 1);
    return mask;
}

static int last_axis(const Stage *stage) { return 1 << stage->outer.count; }

/* Whether each of a map's loads belongs to a column, which is a place on its last axis, or to a row. */
static bool is_separable(const Stage *stage) {
    bool columns = false, rows = false;
    Streams loads = stream_group(stage, LOADS);
    EACH (load, loads) {
        int axes = followed_axes(stage, load);
        if (axes & last_axis(stage) && axes != last_axis(stage)) return false;
        columns |= axes == last_axis(stage);
        rows |= (axes & ~last_axis(stage)) != 0;
    }
    return stage->kind == STAGE_MAP && columns && rows;
}

/* Whether two accesses keep their distance all over the stage's space. */
static bool move_together(const Stage *stage, Stream a, Stream b) {
    if (a.kind >= STREAM_INDEX || b.kind >= STREAM_INDEX || a.buffer->operand != b.buffer->operand)
        return false;
    Nodes axes = axes_of(stage, false);
    EACH (index, a.at)
        EACH (axis, axes)
            if (factor_of(wrapping_form(index), axis) != factor_of(wrapping_form(b.at.items[index_at]), axis))
                return false;
    return true;
}

static void describe_streams(Printer *printer, const Stage *stage, Record *owner) {
    static const char *const names[] = {"loads", "stores", "finish_loads", "finish_stores"};
    for (StreamGroup group = LOADS; group < STREAM_GROUPS; group++) {
        Streams streams = stream_group(stage, group);
        RecordList list = {0};
        EACH (stream, streams) {
            Record *record = new_record(owner->all, "stream");
            bool position = stream.kind >= STREAM_INDEX;
            set_number(record, "index", first_stream(stage, group) + stream_at);
            set_text(record, "type", stream_type_name(&printer->tuples, group, stream));
            set_number(record, "size", stream.value->type->size);
            set_number(record, "position", position);
            set_number(record, "rounded", unrounded_value(stage, stream) != NULL);
            int eldest = 0;
            while (eldest < stream_at && !move_together(stage, streams.items[eldest], stream)) eldest++;
            set_number(record, "family", first_stream(stage, group) + eldest);
            set_number(record, "axes", followed_axes(stage, stream));
            set_number(record, "of_column", followed_axes(stage, stream) == last_axis(stage));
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
    const Update *update = stage->kind == STAGE_SCATTER ? &stage->target->update : NULL;
    set_text(record, "item_type", stage->item ? type_name(&printer->tuples, item_type(stage)) : "");
    set_number(record, "boolean", stage->item && item_type(stage) == &type_bool);
    set_number(record, "target_rank", stage->target ? stage->target->lengths.count : 0);
    set_word(record, "scatter_op", update && update->combines ? operators[update->monoid] : "assign");
    set_number(record, "combining", update && is_combining(stage));
    set_number(record, "accumulates", update && has_accumulators(update));
    set_number(record, "merges", update && merges_directly(update));
    set_number(record, "packed", update && is_packed_place(update));
}

static bool gathers(const Unit *unit) {
    EACH (capture, unit->captures)
        if (capture.array) return true;
    return false;
}

Record *describe_stage(Printer *printer, Unit *unit, bool is_inside) {
    static const char *const batch_places[] = {"none", "outer", "inner"};
    Stage *stage = unit->stage;
    Record *record = new_record(&printer->records, "stage");
    Nodes nodes = concatenate(nodes_in_stage(stage), NODES(bool_constant(true)));
    bool effects = unit->sites.count > (stage->target && stage->target->overflow) ||
                   make_tuple(nodes)->traits & (HAS_LOOP | HAS_CALL);
    set_text(record, "name", unit->name);
    set_text(record, "code", unit->text);
    set_word(record, "kind", stage_kind_names[stage->kind]);
    set_word(record, "math", unit->plan->program->attributes.fastmath ? "KG_MATH_FAST" : "KG_MATH_TUNED");
    set_number(record, "cost", stage_cost(stage));
    set_number(record, "outer_rank", stage->outer.count);
    set_number(record, "inner_rank", stage->inner.count);
    set_word(record, "batch", batch_places[stage->batch]);
    set_number(record, "effects", effects);
    set_number(record, "scalar", effects || (!stage->batch && !axes_of(stage, false).count));
    /* A gather might read, the second time, what the first has stored. */
    set_number(record, "hopeful",
               stage->kind == STAGE_MAP && unit->has_short_way && !effects && !gathers(unit));
    set_number(record, "separable", is_separable(stage));
    set_number(record, "dear_combine", has_dear_combine(stage));
    set_number(record, "exclusive", stage->exclusive);
    set_number(record, "ranged", stage->range != NULL);
    set_number(record, "has_inside", stage->inside != NULL);
    set_number(record, "is_inside", is_inside);
    set_number(record, "on_gpu",
               printer->with_cuda && (!is_inside || stage->kind == STAGE_MAP) &&
                   !unit->plan->program->attributes.cpu_only);
    describe_target(printer, stage, record);
    describe_streams(printer, stage, record);
    describe_extents(unit, record);
    describe_fields(record, state_fields(stage, stage->kind == STAGE_ROWS ? -1 : 0));
    RecordList phases = {0};
    while (phases.count < stage->phases) {
        Record *phase = new_record(record->all, "phase");
        set_number(phase, "index", phases.count);
        describe_fields(phase, state_fields(stage, phases.count));
        PUSH(phases, phase);
    }
    set_list(record, "phases", phases);
    return record;
}
