/* Lowers a stage to the functions that its skeleton calls. Each handles one element: it is given the values
 * that the skeleton has loaded, and returns those that go to the sinks. `s = sum(x * x)` becomes
 *
 *     identity() -> state                    out.f0 = 0
 *     combine(a, b) -> state                 out.f0 = a.f0 + b.f0
 *     body(in) -> out                        out.value.f0 = in.s0 * in.s0
 *     epilogue(in, accumulator) -> out       out.s1 = accumulator.f0
 */
#include "ir/position.h"
#include "lower/stage_function.h"

enum { LARGEST_ZEROED = 512 };

StageFunction begin_stage_function(Unit *unit, const char *name, const Type *result) {
    StageFunction function = {.lowerer = begin_lowering(unit, name, result, unit->stage->span)};
    Node out = mutable_variable(result, "out");
    /* Every member is assigned, but the C compiler may not see that zeroing a large one is in vain. */
    function.out = result->size > LARGEST_ZEROED ? add_declaration(&function.lowerer.code, out, NULL)
                                                 : add_zeroed(&function.lowerer.code, out);
    return function;
}

const LoopFunction *end_stage_function(StageFunction *function) {
    add_return(&function->lowerer.code, function->out);
    return finish_lowering(&function->lowerer);
}

Node take_parameter(Lowerer *lowerer, const Type *type, const char *name) {
    return add_parameter(&lowerer->code, mutable_variable(type, name));
}

void take_loads(Lowerer *lowerer, AccessRole role) {
    const Unit *unit = lowerer->unit;
    Node in = take_parameter(lowerer, unit->values[role], "in");
    Accesses loads = accesses_in_role(unit->stage, role);
    EACH (load, loads) remember(lowerer, load.value, read_memory(load.value->type, part_place(in, load_at)));
}

Node read_leaves(Lowerer *lowerer, const Type *type, Node flat, int *field) {
    Nodes parts = {0};
    for (int64_t i = 0; i < part_count(type); i++)
        PUSH(parts, read_leaves(lowerer, part_type(type, i), flat, field));
    return parts.count ? make(type, parts) : value_in(lowerer, part_place(flat, (*field)++));
}

void write_leaves(Lowerer *lowerer, Node operand, Node flat, int *field) {
    for (int64_t i = 0; i < part_count(operand->type); i++)
        write_leaves(lowerer, read_part(lowerer, operand, i), flat, field);
    if (!part_count(operand->type)) add_assignment(&lowerer->code, part_place(flat, (*field)++), operand);
}

static Sinks accumulators_in_phase(const Stage *stage, int phase) {
    Sinks all = accumulators_of(stage), chosen = {0};
    EACH (accumulator, all)
        if (accumulator.phase == phase) PUSH(chosen, accumulator);
    return chosen;
}

/* Adds the parameter that holds the accumulators, and binds the variables of those of the first phases. So
 * too what is derived from the first `derived` of those. */
static Node take_accumulators(Lowerer *lowerer, int phases, int derived) {
    const Unit *unit = lowerer->unit;
    Node given = unit->carry ? take_parameter(lowerer, pointer_to(unit->carry, TO_CONST), "carry")
                             : take_parameter(lowerer, unit->states.items[0], "accumulator");
    for (int phase = 0; phase < phases; phase++) {
        Node state = unit->carry ? part_place(pointee(given), phase) : given;
        Sinks accumulators = accumulators_in_phase(unit->stage, phase);
        int field = 0;
        EACH (accumulator, accumulators)
            remember(lowerer, accumulator.variable,
                     lower(lowerer, read_leaves(lowerer, accumulator.variable->type, state, &field)));
    }
    EACH (value, unit->row_values)
        if (phase_of_row_value(unit->stage, value) < derived)
            remember(lowerer, value, part_place(pointee(given), unit->states.count + value_at));
    return given;
}

static void write_stores(StageFunction *function, AccessRole role, bool of_columns) {
    Lowerer *lowerer = &function->lowerer;
    const Stage *stage = lowerer->unit->stage;
    Accesses stores = accesses_in_role(stage, role);
    int first = first_access(stage, role), count = 0;
    EACH (sink, stage->sinks) {
        if (sink.kind != SINK_STORE || sink.in_epilogue != (role == EPILOGUE_STORES)) continue;
        int number = first + count;
        Node unrounded = unrounded_value(stage, stores.items[count++]);
        if (is_of_columns(stage, sink) != of_columns) continue;
        lowerer->code.span =
            position_or(sink.value, sink.buffer->span.source ? sink.buffer->span : stage->span);
        lower_into_new(lowerer, access_member(function->out, number), sink.value);
        if (unrounded) lower_into(lowerer, unrounded_member(function->out, number), unrounded);
    }
    lowerer->code.span = stage->span;
}

/* Writes what an element gives the accumulators of a phase. */
static void write_terms(Lowerer *lowerer, int phase, Node state) {
    Sinks accumulators = accumulators_in_phase(lowerer->unit->stage, phase);
    int field = 0;
    EACH (accumulator, accumulators) write_leaves(lowerer, lower(lowerer, accumulator.value), state, &field);
}

Node lower_combination(Lowerer *lowerer, Sink accumulator, Node left, Node right) {
    MonoidKind kind = accumulator.monoid->kind;
    if (accumulator.kind != SINK_REDUCE || left->type != &type_f32 ||
        (kind != MONOID_MIN && kind != MONOID_MAX))
        return lower(lowerer, combine(accumulator.monoid, left, right));
    const char *name = kind == MONOID_MIN ? "kg_unordered_min_f32" : "kg_unordered_max_f32";
    return define_by_call(lowerer, external_function(name, left->type),
                          lower_all(lowerer, NODES(left, right)));
}

static void lower_monoid(Unit *unit, int phase) {
    const char *suffix = phase_suffix(unit->stage, phase);
    const Type *state = unit->states.items[phase];
    Sinks accumulators = accumulators_in_phase(unit->stage, phase);

    StageFunction function = begin_stage_function(unit, format("identity%s", suffix), state);
    Lowerer *lowerer = &function.lowerer;
    int field = 0;
    EACH (accumulator, accumulators)
        write_leaves(lowerer, lower(lowerer, accumulator.identity), function.out, &field);
    unit->identity = end_stage_function(&function);

    function = begin_stage_function(unit, format("combine%s", suffix), state);
    Node a = take_parameter(lowerer, state, "a"), b = take_parameter(lowerer, state, "b");
    field = 0;
    EACH (accumulator, accumulators) {
        Node left = read_leaves(lowerer, accumulator.variable->type, a, &(int){field});
        Node right = read_leaves(lowerer, accumulator.variable->type, b, &(int){field});
        write_leaves(lowerer, lower_combination(lowerer, accumulator, left, right), function.out, &field);
    }
    unit->combine = end_stage_function(&function);

    /* With several phases, each has a function for its terms, and the body only stores. */
    if (!unit->carry) return;
    function = begin_stage_function(unit, format("value%s", suffix), state);
    take_loads(lowerer, LOADS);
    take_accumulators(lowerer, phase, phase);
    write_terms(lowerer, phase, function.out);
    end_stage_function(&function);

    function = begin_stage_function(unit, format("derive%s", suffix), unit->carry);
    take_loads(lowerer, LOADS);
    add_assignment(&lowerer->code, function.out, pointee(take_accumulators(lowerer, phase + 1, phase)));
    EACH (value, unit->row_values)
        if (phase_of_row_value(unit->stage, value) == phase)
            lower_into(lowerer, part_place(function.out, unit->states.count + value_at), value);
    end_stage_function(&function);
}

static void lower_range(Unit *unit) {
    StageFunction function = begin_stage_function(unit, "range", unit->span);
    take_loads(&function.lowerer, shares_ranges(unit->stage) ? ROW_KEYS : LOADS);
    lower_into(&function.lowerer, field_place(function.out, "begin"), unit->stage->begin);
    lower_into(&function.lowerer, field_place(function.out, "end"), unit->stage->end);
    unit->range = end_stage_function(&function);
}

const LoopFunction *lower_body(Unit *unit, const char *name, Facts facts) {
    const Stage *stage = unit->stage;
    StageFunction function = begin_stage_function(unit, name, unit->values[STORES]);
    Lowerer *lowerer = &function.lowerer;
    lowerer->facts = facts;
    take_loads(lowerer, LOADS);
    if (stage->range) remember(lowerer, stage->range, take_parameter(lowerer, &type_i64, "k"));
    if (unit->carry)
        take_accumulators(lowerer, unit->states.count, unit->states.count);
    else if (unit->states.count)
        write_terms(lowerer, 0, field_place(function.out, "value"));
    if (stage->defers_checks) begin_deferring_checks(lowerer);
    write_stores(&function, STORES, false);
    if (stage->defers_checks) report_deferred_checks(lowerer);
    const Sink *append = find_sink(stage, SINK_APPEND);
    if (append) {
        lower_into(lowerer, field_place(function.out, "keep"), append->keep);
        lower_into(lowerer, field_place(function.out, "item"), append->value);
    }
    EACH (scatter, unit->scatters)
        write_update(lowerer, scatter->sink, scatter_member(function.out, scatter_at));
    return end_stage_function(&function);
}

static void lower_speculative_body(Unit *unit) {
    StageFunction function = begin_stage_function(unit, "speculative_body", unit->values[STORES]);
    Lowerer *lowerer = &function.lowerer;
    take_loads(lowerer, LOADS);
    if (unit->stage->range) remember(lowerer, unit->stage->range, take_parameter(lowerer, &type_i64, "k"));
    begin_speculating(lowerer);
    if (unit->states.count) write_terms(lowerer, 0, field_place(function.out, "value"));
    write_stores(&function, STORES, false);
    unit->speculative_body = end_stage_function(&function);
}

static void lower_epilogue(Unit *unit) {
    StageFunction function = begin_stage_function(unit, "epilogue", unit->values[EPILOGUE_STORES]);
    take_loads(&function.lowerer, EPILOGUE_LOADS);
    take_accumulators(&function.lowerer, unit->states.count, 0);
    write_stores(&function, EPILOGUE_STORES, false);
    unit->epilogue = end_stage_function(&function);
    if (!unit->stage->reduces_columns) return;
    function = begin_stage_function(unit, "column_epilogue", unit->values[STORES]);
    take_loads(&function.lowerer, LOADS);
    take_accumulators(&function.lowerer, unit->states.count, 0);
    write_stores(&function, STORES, true);
    end_stage_function(&function);
}

Unit *lower_stage(const Plan *plan, Stage *stage, const char *name) {
    Unit *unit = NEW(Unit, name, plan, .stage = stage);
    const Sink *append = find_sink(stage, SINK_APPEND);
    /* The runtime reports a filter's overflow as site 0. */
    if (append && append->buffer->overflow) PUSH(unit->sites, append->buffer->overflow);
    begin_environment(unit);
    define_interface(unit);
    for (int phase = 0; phase < unit->states.count; phase++) lower_monoid(unit, phase);
    if (stage->range) lower_range(unit);
    if (stage->rescaling)
        lower_rescaling(unit);
    else if (skeleton_of(stage) != SKELETON_SORT)
        unit->body = lower_body(unit, "body", NULL);
    if (!stage->rescaling && has_speculative_body(stage)) lower_speculative_body(unit);
    if (stage->contraction) lower_contraction(unit);
    if (stage->slides) lower_add_term(unit);
    if (has_epilogue(stage)) lower_epilogue(unit);
    for (int number = 0; number < unit->scatters.count; number++) lower_scatter(unit, number);
    unit->body_captures = unit->captures.count;
    unit->body_sites = unit->sites.count;
    if (stage->row_axis) lower_locate(unit);
    PUSH(unit->code.records, unit->env); /* after the types of its members */
    return unit;
}
