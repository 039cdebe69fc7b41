/* Prints a stage's types and functions, as docs/stages.md lists them. */
#include "emit/accumulators.h"
#include "emit/emitter.h"

const char *const stage_kind_names[] = {"map",    "reduce",  "segments", "scan",
                                        "filter", "scatter", "sort",     "rows"};

Streams stream_group(const Stage *stage, StreamGroup group) {
    const Part *part = group < FINISH_LOADS ? &stage->body : &stage->finish;
    return group == LOADS || group == FINISH_LOADS ? part->loads : part->stores;
}

int first_stream(const Stage *stage, StreamGroup group) {
    return group == LOADS ? 0 : first_stream(stage, group - 1) + stream_group(stage, group - 1).count;
}

const char *stream_type_name(Tuples *tuples, StreamGroup group, Stream stream) {
    return (group == LOADS || group == FINISH_LOADS ? memory_type_name : type_name)(tuples,
                                                                                    stream.value->type);
}

const Type *item_type(const Stage *stage) {
    return stage->kind == STAGE_FILTER ? stage->item->type : part_type(stage->item->type, SCATTER_VALUE);
}

bool is_combining(const Stage *stage) {
    const Update *update = &stage->target->update;
    return update->combines && !has_accumulators(update) && update->place == update->whole &&
           !stage->target->batched;
}

Node unrounded_value(const Stage *stage, Stream store) {
    bool rounds = stage->kind == STAGE_MAP && store.kind == STREAM_STORE &&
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
    EACH (total, stage->totals)
        if (total.phase == phase) add_leaves(total.variable->type, &fields);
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
    return stage->kind == STAGE_ROWS ? format("%d", phase) : "";
}

static int phase_count(const Stage *stage) {
    return stage->kind == STAGE_ROWS ? stage->phases : has_finish(stage);
}

/* Lets the function see the totals of the first phases. */
static void bind_totals(Emitter *emitter, int phases) {
    const Stage *stage = emitter->unit->stage;
    for (int phase = 0; phase < phases; phase++) {
        const char *state = stage->kind == STAGE_ROWS ? format("carry->total%d", phase) : "total";
        int field = 0;
        EACH (total, stage->totals)
            if (total.phase == phase)
                remember(emitter, total.variable,
                         emit(emitter, read_state(emitter, total.variable->type, state, &field)));
    }
}

/* ---- Functions. Each starts with an `out` of its result's type, and returns it. */
static Emitter begin(Unit *unit, const char *result, StreamGroup loads) {
    Emitter emitter = {.unit = unit};
    Streams streams = loads < STREAM_GROUPS ? stream_group(unit->stage, loads) : (Streams){0};
    EACH (stream, streams)
        remember(
            &emitter, stream.value,
            as_value(stream.value->type, format("in.s%d", first_stream(unit->stage, loads) + stream_at)));
    line(&emitter, "%s_%s out = KG_ZERO;", unit->name, result);
    return emitter;
}

static void end(Emitter *emitter, const char *result, const char *name, const char *parameters) {
    line(emitter, "return out;");
    finish_function(emitter, "KG_INLINE", format("%s_%s", emitter->unit->name, result), name, parameters);
}

static void write_stores(Emitter *emitter, StreamGroup group) {
    Streams stores = stream_group(emitter->unit->stage, group);
    EACH (store, stores) {
        int index = first_stream(emitter->unit->stage, group) + store_at;
        Node unrounded = unrounded_value(emitter->unit->stage, store);
        emit_into(emitter, format("out.s%d", index), store.value);
        if (unrounded) emit_into(emitter, format("out.unrounded%d", index), unrounded);
    }
}

static void write_values(Emitter *emitter, int phase, const char *state) {
    int field = 0;
    EACH (total, emitter->unit->stage->totals)
        if (total.phase == phase) write_state(emitter, total.value, state, &field);
}

static void print_monoid(Unit *unit, int phase) {
    const char *suffix = phase_suffix(unit->stage, phase), *state = format("state%s", suffix);
    Emitter identity = begin(unit, state, STREAM_GROUPS), combining = begin(unit, state, STREAM_GROUPS);
    int fields[4] = {0};
    EACH (total, unit->stage->totals) {
        if (total.phase != phase) continue;
        write_state(&identity, total.identity, "out", &fields[0]);
        Node a = read_state(&combining, total.variable->type, "a", &fields[1]),
             b = read_state(&combining, total.variable->type, "b", &fields[2]);
        write_state(&combining, combine(total.monoid, a, b), "out", &fields[3]);
    }
    end(&identity, state, format("identity%s", suffix), "");
    end(&combining, state, format("combine%s", suffix),
        format("%s_%s a, %s_%s b", unit->name, state, unit->name, state));
    if (unit->stage->kind != STAGE_ROWS) return;
    Emitter value = begin(unit, state, LOADS);
    bind_totals(&value, phase);
    write_values(&value, phase, "out");
    end(&value, state, format("value%s", suffix),
        format("%s_in in, const %s_carry *carry", unit->name, unit->name));
}

static void write_place(Emitter *emitter) {
    const Stage *stage = emitter->unit->stage;
    const char *tuple = emit(emitter, stage->item);
    line(emitter, "out.item = %s.v%d;", tuple, SCATTER_VALUE);
    line(emitter, "out.byte = %s.v%d;", tuple, SCATTER_BYTE);
    emit_into(emitter, "out.base", stage->base);
    for (int axis = 0; axis < stage->at.count; axis++)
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
    if (stage->kind == STAGE_ROWS) {
        bind_totals(&emitter, stage->phases);
        parameters = format("%s, const %s_carry *carry", parameters, unit->name);
    } else {
        write_values(&emitter, 0, "out.value");
    }
    write_stores(&emitter, STORES);
    if (stage->keep) emit_into(&emitter, "out.keep", stage->keep);
    if (stage->kind == STAGE_FILTER) emit_into(&emitter, "out.item", stage->item);
    if (stage->kind == STAGE_SCATTER) write_place(&emitter);
    end(&emitter, "out", "body", parameters);
}

static void print_finish(Unit *unit) {
    Emitter emitter = begin(unit, "finish_out", FINISH_LOADS);
    bind_totals(&emitter, phase_count(unit->stage));
    write_stores(&emitter, FINISH_STORES);
    end(&emitter, "finish_out", "finish",
        format(unit->stage->kind == STAGE_ROWS ? "%s_finish_in in, const %s_carry *carry"
                                               : "%s_finish_in in, %s_state total",
               unit->name, unit->name));
}

static void print_merge(Unit *unit) {
    const Update *update = &unit->stage->target->update;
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

static const char *stream_members(const Unit *unit, StreamGroup group) {
    Text members = {0};
    Streams streams = stream_group(unit->stage, group);
    EACH (stream, streams) {
        int index = first_stream(unit->stage, group) + stream_at;
        append(&members, " %s s%d;", stream_type_name(unit->tuples, group, stream), index);
        if (unrounded_value(unit->stage, stream)) append(&members, " float unrounded%d;", index);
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
        append(&carry, " %s_state%d total%d;", unit->name, phase, phase);
    }
    if (stage->kind == STAGE_ROWS) define_struct(text, unit, "carry", text_of(&carry));
    define_struct(text, unit, "finish_in", stream_members(unit, FINISH_LOADS));
    define_struct(text, unit, "finish_out", stream_members(unit, FINISH_STORES));
}

static void define_types(Text *text, Unit *unit) {
    const Stage *stage = unit->stage;
    Text out = {0};
    append(&out, "%s", stream_members(unit, STORES));
    define_struct(text, unit, "env", environment_members(unit));
    if (has_finish(stage)) define_states(text, unit);
    if (has_finish(stage) && stage->kind != STAGE_ROWS) append(&out, " %s_state value;", unit->name);
    if (stage->keep) append(&out, " bool keep; %s item;", type_name(unit->tuples, item_type(stage)));
    if (stage->kind == STAGE_SCATTER)
        append(&out, " int64_t at[%d], base, byte;", stage->at.count ? stage->at.count : 1);
    if (stage->range) define_struct(text, unit, "span", " int64_t begin, end;");
    define_struct(text, unit, "in", stream_members(unit, LOADS));
    define_struct(text, unit, "out", text_of(&out));
}

Unit *print_stage(const Plan *plan, Stage *stage, const char *name, Tuples *tuples) {
    Unit *unit = NEW(Unit, name, plan, stage, .tuples = tuples);
    if (stage->inside) unit->inside = print_stage(plan, stage->inside, format("%s_inside", name), tuples);
    if (stage->kind == STAGE_FILTER && stage->target->overflow) PUSH(unit->sites, stage->target->overflow);
    for (int phase = 0; phase < phase_count(stage); phase++) print_monoid(unit, phase);
    if (stage->kind != STAGE_SORT) print_body(unit);
    if (has_finish(stage)) print_finish(unit);
    if (stage->kind == STAGE_SCATTER && merges_directly(&stage->target->update)) print_merge(unit);
    Text text = {0};
    append(&text, "/* %s: %s, from line %d */\n", plan->program->item->name.text,
           stage_kind_names[stage->kind], line_of(stage->span));
    define_types(&text, unit);
    if (stage->kind == STAGE_SCATTER && has_accumulators(&stage->target->update))
        append(&text, "#define %s_accumulator %s\n", name, accumulator_initialiser(stage));
    unit->text = format("%s%s", text_of(&text), text_of(&unit->functions));
    return unit;
}
