/* Prints a stage's types and functions, as docs/internals/stages.md lists them. */
#include "emit/emitter.h"
#include "emit/scatter_accumulators.h"

Accesses accesses_in_role(const Stage *stage, AccessRole group) {
    if (group == LOADS || group == EPILOGUE_LOADS)
        return group == LOADS ? stage->loads : stage->epilogue_loads;
    return stores_of(stage, group == EPILOGUE_STORES);
}

int first_access(const Stage *stage, AccessRole group) {
    return group == LOADS ? 0 : first_access(stage, group - 1) + accesses_in_role(stage, group - 1).count;
}

const char *access_type_name(Tuples *tuples, AccessRole group, Access access) {
    return (group == LOADS || group == EPILOGUE_LOADS ? memory_type_name : type_name)(tuples,
                                                                                      access.value->type);
}

const Type *item_type(const Stage *stage) {
    return skeleton_of(stage) == SKELETON_FILTER ? target_sink(stage)->value->type
                                                 : part_type(target_sink(stage)->value->type, SCATTER_VALUE);
}

bool is_combining(const Stage *stage) {
    const Update *update = &target_of(stage)->update;
    return update->combines && !has_scatter_accumulators(update) && update->place == update->whole &&
           !target_of(stage)->batched;
}

Node unrounded_value(const Stage *stage, Access store) {
    bool rounds = skeleton_of(stage) == SKELETON_MAP && store.kind == ACCESS_STORE &&
                  store.value->kind == NODE_CONVERT && store.value->type == &type_f16 &&
                  argument(store.value, 0)->type == &type_f32;
    return rounds ? argument(store.value, 0) : NULL;
}

/* ---- States are flat scalars, so that a back end can keep each in a vector or shuffle it. */
static void add_leaves(const Type *type, Types *leaves) {
    for (int64_t i = 0; i < part_count(type); i++) add_leaves(part_type(type, i), leaves);
    if (!part_count(type)) PUSH(*leaves, type);
}

Types state_fields(const Stage *stage, int phase) {
    Types fields = {0};
    EACH (accumulator, stage->sinks)
        if (is_accumulator(accumulator) && accumulator.phase == phase)
            add_leaves(accumulator.variable->type, &fields);
    return fields;
}

static Node read_state(Emitter *emitter, const Type *type, const char *state, int *field) {
    Nodes parts = {0};
    for (int64_t i = 0; i < part_count(type); i++)
        PUSH(parts, read_state(emitter, part_type(type, i), state, field));
    if (parts.count) return make(type, parts);
    Node leaf = new_local(type, "state");
    remember(emitter, leaf, format("%s.f%d", state, (*field)++));
    return leaf;
}

static void write_leaves(Emitter *emitter, const Type *type, const char *value, const char *state,
                         int *field) {
    for (int64_t i = 0; i < part_count(type); i++)
        write_leaves(emitter, part_type(type, i), emit_part(emitter, type, value, i), state, field);
    if (!part_count(type)) line(emitter, "%s.f%d = %s;", state, (*field)++, value);
}

static void write_state(Emitter *emitter, Node value, const char *state, int *field) {
    write_leaves(emitter, value->type, emit(emitter, value), state, field);
}

static const char *phase_suffix(const Stage *stage, int phase) {
    return skeleton_of(stage) == SKELETON_ROWS ? format("%d", phase) : "";
}

/* Lets the function see the totals of the first phases. */
static void bind_accumulators(Emitter *emitter, int phases) {
    const Stage *stage = emitter->unit->stage;
    for (int phase = 0; phase < phases; phase++) {
        const char *state =
            skeleton_of(stage) == SKELETON_ROWS ? format("carry->accumulator%d", phase) : "accumulator";
        int field = 0;
        EACH (accumulator, stage->sinks)
            if (is_accumulator(accumulator) && accumulator.phase == phase)
                remember(emitter, accumulator.variable,
                         emit(emitter, read_state(emitter, accumulator.variable->type, state, &field)));
    }
}

/* ---- Functions. Each starts with an `out` of its result's type, and returns it. */
static Emitter begin(Unit *unit, const char *result, AccessRole loads) {
    Emitter emitter = {.unit = unit};
    Accesses accesses = loads < ACCESS_ROLES ? accesses_in_role(unit->stage, loads) : (Accesses){0};
    EACH (access, accesses)
        remember(
            &emitter, access.value,
            as_value(access.value->type, format("in.s%d", first_access(unit->stage, loads) + access_at)));
    line(&emitter, "%s_%s out = KG_ZERO;", unit->name, result);
    return emitter;
}

static void end(Emitter *emitter, const char *result, const char *name, const char *parameters) {
    line(emitter, "return out;");
    finish_function(emitter, "KG_INLINE", format("%s_%s", emitter->unit->name, result), name, parameters);
}

static void write_stores(Emitter *emitter, AccessRole group) {
    Accesses stores = accesses_in_role(emitter->unit->stage, group);
    EACH (store, stores) {
        int index = first_access(emitter->unit->stage, group) + store_at;
        Node unrounded = unrounded_value(emitter->unit->stage, store);
        emit_into(emitter, format("out.s%d", index), store.value);
        if (unrounded) emit_into(emitter, format("out.unrounded%d", index), unrounded);
    }
}

static void write_values(Emitter *emitter, int phase, const char *state) {
    int field = 0;
    EACH (accumulator, emitter->unit->stage->sinks)
        if (is_accumulator(accumulator) && accumulator.phase == phase)
            write_state(emitter, accumulator.value, state, &field);
}

static void print_monoid(Unit *unit, int phase) {
    const char *suffix = phase_suffix(unit->stage, phase), *state = format("state%s", suffix);
    Emitter identity = begin(unit, state, ACCESS_ROLES), combining = begin(unit, state, ACCESS_ROLES);
    int fields[4] = {0};
    EACH (accumulator, unit->stage->sinks) {
        if (!is_accumulator(accumulator) || accumulator.phase != phase) continue;
        write_state(&identity, accumulator.identity, "out", &fields[0]);
        Node a = read_state(&combining, accumulator.variable->type, "a", &fields[1]),
             b = read_state(&combining, accumulator.variable->type, "b", &fields[2]);
        write_state(&combining, combine(accumulator.monoid, a, b), "out", &fields[3]);
    }
    end(&identity, state, format("identity%s", suffix), "");
    end(&combining, state, format("combine%s", suffix),
        format("%s_%s a, %s_%s b", unit->name, state, unit->name, state));
    if (skeleton_of(unit->stage) != SKELETON_ROWS) return;
    Emitter value = begin(unit, state, LOADS);
    bind_accumulators(&value, phase);
    write_values(&value, phase, "out");
    end(&value, state, format("value%s", suffix),
        format("%s_in in, const %s_carry *carry", unit->name, unit->name));
}

static void write_place(Emitter *emitter) {
    const Stage *stage = emitter->unit->stage;
    const char *tuple = emit(emitter, target_sink(stage)->value);
    line(emitter, "out.item = %s.v%d;", tuple, SCATTER_VALUE);
    line(emitter, "out.byte = %s.v%d;", tuple, SCATTER_BYTE);
    emit_into(emitter, "out.base", target_sink(stage)->base);
    for (int axis = 0; axis < target_sink(stage)->at.count; axis++)
        line(emitter, "out.at[%d] = %s.v%d;", axis, tuple, SCATTER_AT + axis);
}

static void print_body(Unit *unit) {
    const Stage *stage = unit->stage;
    const char *parameters = format("%s_in in", unit->name);
    Emitter emitter = begin(unit, "out", LOADS);
    if (stage->range) {
        Emitter range = begin(unit, "span", LOADS);
        emit_into(&range, "out.begin", stage->begin);
        emit_into(&range, "out.end", stage->end);
        end(&range, "span", "range", parameters);
        remember(&emitter, stage->range, "k");
        parameters = format("%s, int64_t k", parameters);
    }
    if (skeleton_of(stage) == SKELETON_ROWS) {
        bind_accumulators(&emitter, phase_count(stage));
        parameters = format("%s, const %s_carry *carry", parameters, unit->name);
    } else {
        write_values(&emitter, 0, "out.value");
    }
    write_stores(&emitter, STORES);
    if (target_sink(stage)) emit_into(&emitter, "out.keep", target_sink(stage)->keep);
    if (skeleton_of(stage) == SKELETON_FILTER) emit_into(&emitter, "out.item", target_sink(stage)->value);
    if (skeleton_of(stage) == SKELETON_SCATTER) write_place(&emitter);
    end(&emitter, "out", "body", parameters);
}

static void print_epilogue(Unit *unit) {
    Emitter emitter = begin(unit, "epilogue_out", EPILOGUE_LOADS);
    bind_accumulators(&emitter, phase_count(unit->stage));
    write_stores(&emitter, EPILOGUE_STORES);
    end(&emitter, "epilogue_out", "epilogue",
        format(skeleton_of(unit->stage) == SKELETON_ROWS ? "%s_epilogue_in in, const %s_carry *carry"
                                                         : "%s_epilogue_in in, %s_state accumulator",
               unit->name, unit->name));
}

static void print_merge(Unit *unit) {
    const Update *update = &target_of(unit->stage)->update;
    const Type *type = item_type(unit->stage);
    const char *name = type_name(unit->tuples, type);
    Emitter merge = {.unit = unit}, neutral = {.unit = unit};
    Node old = new_local(type, "old"), item = new_local(type, "item");
    remember(&merge, old, "old");
    remember(&merge, item, "item");
    line(&merge, "return %s;",
         emit(&merge, update->combines ? combine(builtin_monoid(update->monoid, type), old, item) : item));
    finish_function(&merge, "KG_INLINE", name, "merge", format("%s old, %s item", name, name));
    if (!is_combining(unit->stage)) return;
    line(&neutral, "return %s;", emit(&neutral, builtin_identity(update->monoid, type)));
    finish_function(&neutral, "KG_INLINE", name, "neutral", "");
}

/* ---- Types. */
static void define_struct(Text *text, const Unit *unit, const char *suffix, const char *members) {
    append(text, "typedef struct %s_%s {%s } %s_%s;\n", unit->name, suffix,
           *members ? members : " char none;", unit->name, suffix);
}

static const char *access_members(const Unit *unit, AccessRole group) {
    Text members = {0};
    Accesses accesses = accesses_in_role(unit->stage, group);
    EACH (access, accesses) {
        int index = first_access(unit->stage, group) + access_at;
        append(&members, " %s s%d;", access_type_name(unit->tuples, group, access), index);
        if (unrounded_value(unit->stage, access)) append(&members, " float unrounded%d;", index);
    }
    return text_of(&members);
}

static const char *environment_members(Unit *unit) {
    Text members = {0};
    append(&members, " kg_faults faults;");
    EACH (capture, unit->captures) {
        const Operand *array = capture.array;
        if (array)
            append(&members, " struct { const %s *data;%s }", memory_type_name(unit->tuples, array->type),
                   array->lengths.count ? format(" int64_t strides[%d];", array->lengths.count) : "");
        else
            append(&members, " %s",
                   is_counted(unit->plan, capture.variable)
                       ? "kg_extent"
                       : type_name(unit->tuples, capture.variable->type));
        append(&members, " %s;", capture_name(unit, capture));
    }
    return text_of(&members);
}

static void define_states(Text *text, const Unit *unit) {
    const Stage *stage = unit->stage;
    Text carry = {0};
    for (int phase = 0; phase < phase_count(stage); phase++) {
        Text members = {0};
        Types fields = state_fields(stage, phase);
        EACH (field, fields) append(&members, " %s f%d;", field->c_name, field_at);
        define_struct(text, unit, format("state%s", phase_suffix(stage, phase)), text_of(&members));
        append(&carry, " %s_state%d accumulator%d;", unit->name, phase, phase);
    }
    if (skeleton_of(stage) == SKELETON_ROWS) define_struct(text, unit, "carry", text_of(&carry));
    define_struct(text, unit, "epilogue_in", access_members(unit, EPILOGUE_LOADS));
    define_struct(text, unit, "epilogue_out", access_members(unit, EPILOGUE_STORES));
}

static void define_types(Text *text, Unit *unit) {
    const Stage *stage = unit->stage;
    Text out = {0};
    append(&out, "%s", access_members(unit, STORES));
    define_struct(text, unit, "env", environment_members(unit));
    if (has_epilogue(stage)) define_states(text, unit);
    if (has_epilogue(stage) && skeleton_of(stage) != SKELETON_ROWS)
        append(&out, " %s_state value;", unit->name);
    if (target_sink(stage)) append(&out, " bool keep; %s item;", type_name(unit->tuples, item_type(stage)));
    if (skeleton_of(stage) == SKELETON_SCATTER)
        append(&out, " int64_t at[%d], base, byte;",
               target_sink(stage)->at.count ? target_sink(stage)->at.count : 1);
    if (stage->range) define_struct(text, unit, "span", " int64_t begin, end;");
    define_struct(text, unit, "in", access_members(unit, LOADS));
    define_struct(text, unit, "out", text_of(&out));
}

Unit *print_stage(const Plan *plan, Stage *stage, const char *name, Tuples *tuples) {
    Unit *unit = NEW(Unit, name, plan, stage, .tuples = tuples);
    if (skeleton_of(stage) == SKELETON_FILTER && target_of(stage)->overflow)
        PUSH(unit->sites, target_of(stage)->overflow);
    for (int phase = 0; phase < phase_count(stage); phase++) print_monoid(unit, phase);
    if (skeleton_of(stage) != SKELETON_SORT) print_body(unit);
    if (has_epilogue(stage)) print_epilogue(unit);
    if (skeleton_of(stage) == SKELETON_SCATTER && merges_directly(&target_of(stage)->update))
        print_merge(unit);
    Text text = {0};
    append(&text, "/* %s: %s, from line %d */\n", plan->program->interface->declaration->name,
           skeleton_name(skeleton_of(stage)), line_of(stage->span));
    define_types(&text, unit);
    if (skeleton_of(stage) == SKELETON_SCATTER && has_scatter_accumulators(&target_of(stage)->update))
        append(&text, "#define %s_accumulator %s\n", name, scatter_accumulator_initialiser(stage));
    unit->text = format("%s%s", text_of(&text), text_of(&unit->functions));
    return unit;
}
