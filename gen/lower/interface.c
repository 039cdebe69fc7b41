/* The types through which a skeleton talks to a stage's functions. Access number k is the member `sk` of `in`
 * or `out`, or of the epilogue's. A state holds the accumulators of one phase as flat scalars f0, f1, ..., so
 * that a back end can keep each in a vector, or shuffle it between threads. */
#include "lower/unit.h"

static bool is_load_role(AccessRole role) { return role != STORES && role != EPILOGUE_STORES; }

Accesses accesses_in_role(const Stage *stage, AccessRole role) {
    if (!is_load_role(role)) return stores_of(stage, role == EPILOGUE_STORES);
    return role == LOADS ? stage->loads : role == ROW_KEYS ? stage->row_keys : stage->epilogue_loads;
}

int first_access(const Stage *stage, AccessRole role) {
    return role == LOADS ? 0 : first_access(stage, role - 1) + accesses_in_role(stage, role - 1).count;
}

const Type *memory_type(const Type *type) { return type == &type_bool ? &type_u8 : type; }

const Type *access_type(AccessRole role, Access access) {
    return is_load_role(role) ? memory_type(access.value->type) : access.value->type;
}

Node access_member(Node values, int number) { return field_place(values, format("s%d", number)); }
Node unrounded_member(Node out, int number) { return field_place(out, format("unrounded%d", number)); }

Node unrounded_value(const Stage *stage, Access store) {
    bool rounds = store.kind == ACCESS_STORE && store.value->kind == NODE_CONVERT &&
                  store.value->type == &type_f16 && argument(store.value, 0)->type == &type_f32;
    return rounds && skeleton_of(stage) == SKELETON_MAP ? argument(store.value, 0) : NULL;
}

const Type *item_type(const Sink *sink) {
    return sink->kind == SINK_APPEND ? sink->value->type : part_type(sink->value->type, SCATTER_VALUE);
}

Node scatter_member(Node out, int number) { return field_place(out, format("update%d", number)); }

const char *phase_suffix(const Stage *stage, int phase) {
    return skeleton_of(stage) == SKELETON_ROWS ? format("%d", phase) : "";
}

void add_leaves(Type *flat, const Type *type) {
    for (int64_t i = 0; i < part_count(type); i++) add_leaves(flat, part_type(type, i));
    if (!part_count(type)) add_field(flat, format("f%d", flat->fields.count), type);
}

Type *define_record(Unit *unit, const char *suffix) {
    Type *record = new_record_type(format("%s_%s", unit->name, suffix));
    PUSH(unit->code.records, record);
    return record;
}

static Type *define_values(Unit *unit, AccessRole role, const char *suffix) {
    Type *record = unit->values[role] = define_record(unit, suffix);
    Accesses accesses = accesses_in_role(unit->stage, role);
    int first = first_access(unit->stage, role);
    EACH (access, accesses) {
        add_field(record, format("s%d", first + access_at), access_type(role, access));
        if (unrounded_value(unit->stage, access))
            add_field(record, format("unrounded%d", first + access_at), &type_f32);
    }
    return record;
}

static void define_states(Unit *unit) {
    const Stage *stage = unit->stage;
    Sinks accumulators = accumulators_of(stage);
    for (int phase = 0; phase < phase_count(stage); phase++) {
        Type *state = define_record(unit, format("state%s", phase_suffix(stage, phase)));
        EACH (accumulator, accumulators)
            if (accumulator.phase == phase) add_leaves(state, accumulator.variable->type);
        PUSH(unit->states, state);
    }
    if (skeleton_of(stage) == SKELETON_ROWS) {
        unit->carry = define_record(unit, "carry");
        EACH (state, unit->states) add_field(unit->carry, format("accumulator%d", state_at), state);
        unit->row_values = find_row_values(stage);
        EACH (value, unit->row_values) add_field(unit->carry, format("derived%d", value_at), value->type);
    }
    define_values(unit, EPILOGUE_LOADS, "epilogue_in");
    define_values(unit, EPILOGUE_STORES, "epilogue_out");
}

static void define_scatter(Unit *unit, const Sink *sink) {
    Type *record = define_record(unit, format("update%d", unit->scatters.count));
    add_field(record, "keep", &type_bool);
    add_field(record, "item", item_type(sink));
    add_field(record, "at", fixed_type(&type_i64, sink->at.count ? sink->at.count : 1));
    add_field(record, "base", &type_i64);
    add_field(record, "byte", &type_i64);
    PUSH(unit->scatters, NEW(Scatter, sink, &sink->buffer->update, item_type(sink), .record = record));
}

void define_interface(Unit *unit) {
    const Stage *stage = unit->stage;
    const Sink *append = find_sink(stage, SINK_APPEND);
    Targets targets = target_sinks(stage);
    EACH (target, targets)
        if (target->kind == SINK_SCATTER) define_scatter(unit, target);
    if (has_epilogue(stage)) define_states(unit);
    if (stage->range) {
        unit->span = define_record(unit, "span");
        add_field(unit->span, "begin", &type_i64);
        add_field(unit->span, "end", &type_i64);
    }
    if (stage->row_axis) define_values(unit, ROW_KEYS, "keys");
    define_values(unit, LOADS, "in");
    Type *out = define_values(unit, STORES, "out");
    if (has_epilogue(stage) && !unit->carry) add_field(out, "value", unit->states.items[0]);
    EACH (scatter, unit->scatters) add_field(out, format("update%d", scatter_at), scatter->record);
    if (!append) return;
    add_field(out, "keep", &type_bool);
    add_field(out, "item", item_type(append));
}
