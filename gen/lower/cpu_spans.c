/* The CPU's loops for a reduction over ranges from the data, such as the rows of a CSR matrix.
 *
 * A loop over each range ends at a branch that the processor cannot predict, and adds one term at a time. So
 * if the terms do not depend on the row, another loop joins the ranges that adjoin. It computes their
 * terms into a local array, and checks the range's own index only at its two ends. Each range is then folded
 * from that array in vectors, in an order that does not depend on its neighbours. */
#include "lower/cpu_loop.h"
#include "lower/lowerer.h"

enum { LANES = 8, STEP = 2 * LANES, JOINED_TERMS = 1024, MOST_FIELDS = 4 };

static void fold_serially(CpuBuilder *cpu, Node n, Node spans, Nodes totals) {
    const Unit *unit = cpu->unit;
    Node i = begin_elements(cpu, n, LOOP_SCALAR), in = load_element(cpu, LOADS, i);
    Node total = call_unit(cpu, "total", unit->identity, (Nodes){0}), k = begin_span_loop(cpu, spans, i);
    Node term = field_place(call_unit(cpu, "out", unit->body, NODES(in, k)), "value");
    add_assignment(&cpu->code, total, call_unit(cpu, "next", unit->combine, NODES(total, term)));
    end_block(&cpu->code);
    put_state(cpu, totals, i, total);
    end_block(&cpu->code);
}

static Nodes terms_of(const Stage *stage) {
    Nodes terms = {0};
    Sinks accumulators = accumulators_of(stage);
    EACH (accumulator, accumulators) PUSH(terms, accumulator.value);
    return terms;
}

static bool joins_spans(const Unit *unit) {
    Node terms = make_tuple(terms_of(unit->stage));
    EACH (load, unit->stage->loads)
        if (mentions(terms, load.value)) return false;
    return !(terms->traits & (HAS_LOOP | HAS_CALL)) && unit->states.items[0]->fields.count <= MOST_FIELDS &&
           !has_expensive_combine(unit);
}

/* The checks of the range's index plus a constant. If one holds at both ends of a range, it holds between. */
static Nodes range_checks(const Stage *stage) {
    Nodes checks = {0}, nodes = reachable(terms_of(stage), HAS_CHECK);
    EACH (node, nodes) {
        if (node->kind != NODE_CHECK || !is_uniform(argument(node, 1))) continue;
        const Linear *form = wrapping_form(argument(node, 0));
        if (form->terms.count == 1 && factor_of(form, stage->range) == 1) PUSH(checks, node);
    }
    return checks;
}

/* Moves a function that was lowered last from the unit's code, which CUDA shares, to the path's. */
static const LoopFunction *adopt(CpuBuilder *cpu, Unit *unit) {
    PUSH(cpu->path->code.functions, LAST(unit->code.functions));
    return unit->code.functions.items[--unit->code.functions.count];
}

/* The body without the range's checks, and the test of an index that it relies on. */
typedef struct UncheckedBody {
    const LoopFunction *body, *in_range;
} UncheckedBody;

static UncheckedBody lower_unchecked(CpuBuilder *cpu, Unit *unit) {
    Nodes checks = range_checks(unit->stage);
    Facts facts = NULL;
    Node passes = bool_constant(true);
    EACH (check, checks) {
        Node index = argument(check, 0), length = argument(check, 1), zero = index_constant(0);
        facts = assume_between(facts, index, zero, length);
        passes = both(passes, both(binary(PRIM_AT_MOST, zero, index), binary(PRIM_LESS, index, length)));
    }
    lower_body(unit, "cpu_unchecked_body", facts);
    UncheckedBody unchecked = {.body = adopt(cpu, unit)};
    Lowerer test = begin_lowering(unit, "cpu_in_range", &type_bool, unit->stage->span);
    remember(&test, unit->stage->range, add_parameter(&test.code, mutable_variable(&type_i64, "k")));
    add_return(&test.code, lower(&test, passes));
    finish_lowering(&test);
    unchecked.in_range = adopt(cpu, unit);
    return unchecked;
}

/* Counts on `row` past the spans that adjoin and fit the array, and gives their total length. */
static Node join_spans(CpuBuilder *cpu, Node n, Node spans, Node row, Node begin) {
    Builder *code = &cpu->code;
    Node end = add_declaration(code, mutable_variable(&type_i64, "end"), begin);
    const Instruction *loop = begin_while(code, operation(PRIM_LESS, NODES(row, n)), LOOP_SERIAL);
    Node span = element_place(spans, row);
    add_break_if(code,
                 operation(PRIM_NOT, NODES(operation(PRIM_EQUAL, NODES(field_place(span, "begin"), end)))),
                 loop);
    Node next = add_declaration(code, local_variable(&type_i64, "next"),
                                operation(PRIM_MAX, NODES(field_place(span, "end"), end)));
    add_break_if(
        code, operation(PRIM_LESS, NODES(index_constant(JOINED_TERMS), native(PRIM_SUB, next, begin))), loop);
    add_assignment(code, end, next);
    add_update(code, row, PRIM_ADD, index_constant(1));
    end_block(code);
    return add_declaration(code, local_variable(&type_i64, "count"), native(PRIM_SUB, end, begin));
}

static void loop_over_terms(CpuBuilder *cpu, const LoopFunction *body, Nodes terms, Node begin, Node count,
                            LoopTag tag) {
    Node i = begin_elements(cpu, count, tag);
    Node in = add_zeroed(&cpu->code, mutable_variable(cpu->unit->values[LOADS], "in"));
    Node out = call_unit(cpu, "out", body, NODES(in, native(PRIM_ADD, begin, i)));
    put_state(cpu, terms, i, field_place(out, "value"));
    end_block(&cpu->code);
}

/* The environment's member for a capture. The faults come first. */
static Node captured(const CpuBuilder *cpu, int number) {
    return part_place(argument(cpu->env, 0), 1 + number);
}

/* Whether every array of the body is dense along its last axis. Under this test the C compiler knows so. */
static Node are_dense(const CpuBuilder *cpu) {
    const Unit *unit = cpu->unit;
    Node dense = bool_constant(true);
    EACH (capture, unit->captures) {
        if (!capture.array || !capture.array->lengths.count) continue;
        Node array = captured(cpu, capture_at);
        Node stride = part_place(field_place(array, "strides"), capture.array->lengths.count - 1);
        dense = operation(PRIM_AND, NODES(dense, operation(PRIM_EQUAL, NODES(stride, index_constant(1)))));
    }
    return dense;
}

/* In a function of its own, the loop has all the registers. */
static void compute_terms(CpuBuilder *cpu, UncheckedBody unchecked, Nodes arrays, Node begin, Node count) {
    Builder *code = &cpu->code;
    Node env = cpu->env, math = cpu->math;
    begin_loop(cpu, "terms");
    pass_on(cpu, begin);
    pass_on(cpu, count);
    Nodes terms = {0};
    EACH (array, arrays)
        PUSH(terms, pass(cpu, address_of(element_place(array, index_constant(0))),
                         pointer_to(array->type->element, UNALIASED), array->variable->name));
    open_environment(cpu, NULL);
    Node last = operation(PRIM_ADD, NODES(begin, native(PRIM_SUB, count, index_constant(1))));
    Node starts_well = call_unit(cpu, "starts_well", unchecked.in_range, NODES(begin));
    Node ends_well = call_unit(cpu, "ends_well", unchecked.in_range, NODES(last));
    begin_if(code,
             operation(PRIM_AND, NODES(operation(PRIM_AND, NODES(starts_well, ends_well)), are_dense(cpu))));
    loop_over_terms(cpu, unchecked.body, terms, begin, count, LOOP_BY_FOURS);
    begin_else(code);
    loop_over_terms(cpu, cpu->unit->body, terms, begin, count, LOOP_SCALAR);
    end_block(code);
    end_loop(cpu);
    cpu->env = env;
    cpu->math = math;
}

/* Folding reads no memory, so it is the time to prefetch the arrays that run along the range. */
static void prefetch_terms(CpuBuilder *cpu, Node k) {
    const Stage *stage = cpu->unit->stage;
    Nodes loads = loads_under(terms_of(stage));
    EACH (capture, cpu->unit->captures) {
        bool along = false;
        EACH (load, loads)
            along |= load->buffer->operand == capture.array && load->arguments.count == 1 &&
                     argument(load, 0) == stage->range;
        if (along)
            add_call(&cpu->code, NULL, external_function("kg_cpu_prefetch", &type_void),
                     NODES(field_place(captured(cpu, capture_at), "data"), k,
                           index_constant(capture.array->type->size)));
    }
}

/* Combines a lane's terms from the two vectors at `first`. With a `count`, only so many terms are real. */
static Node pair_of_terms(CpuBuilder *cpu, Nodes terms, Node first, Node i, Node count, Node identity) {
    Nodes pair = {0};
    for (int v = 0; v < 2; v++) {
        Node start = index_constant((Wide)v * LANES);
        Node at = native(PRIM_ADD, native(PRIM_ADD, first, start), cast_to(&type_i64, i));
        Node term = get_state(cpu, format("term%d", v), terms, at);
        PUSH(pair, count ? or_identity(cpu, term, i, native(PRIM_SUB, count, start), identity) : term);
    }
    return call_unit(cpu, "pair", cpu->unit->combine, pair);
}

/* Folds `length` terms from `first` on. The first step is the partial one, and may read past them. `later` is
 * an index of the range whose turn will come next. */
static Node fold_terms(CpuBuilder *cpu, Nodes terms, Node identity, Node first, Node length, Node later) {
    Builder *code = &cpu->code;
    Node half = index_constant(LANES / 2);
    Nodes near = declare_states(cpu, "near", LANES);
    Node done = add_declaration(code, mutable_variable(&type_i64, "done"),
                                operation(PRIM_AND, NODES(length, index_constant(STEP - 1))));
    prefetch_terms(cpu, later);
    Node i = begin_lanes(cpu, LANES);
    put_state(cpu, near, i, pair_of_terms(cpu, terms, first, i, done, identity));
    end_block(code);
    begin_while(code, operation(PRIM_LESS, NODES(done, length)), LOOP_SERIAL);
    prefetch_terms(cpu, operation(PRIM_ADD, NODES(later, done)));
    i = begin_lanes(cpu, LANES);
    combine_into(cpu, near, i, pair_of_terms(cpu, terms, native(PRIM_ADD, first, done), i, NULL, NULL));
    end_block(code);
    add_update(code, done, PRIM_ADD, index_constant(STEP));
    end_block(code);

    Nodes halved = declare_states(cpu, "halved", LANES / 2);
    i = begin_elements(cpu, half, LOOP_VECTOR);
    Node low = get_state(cpu, "low", near, i), high = get_state(cpu, "high", near, native(PRIM_ADD, half, i));
    put_state(cpu, halved, i, call_unit(cpu, "next", cpu->unit->combine, NODES(low, high)));
    end_block(code);
    Node total = get_state(cpu, "total0", halved, index_constant(0));
    for (int lane = 1; lane < LANES / 2; lane++)
        total = call_unit(cpu, format("total%d", lane), cpu->unit->combine,
                          NODES(total, get_state(cpu, format("lane%d", lane), halved, index_constant(lane))));
    return total;
}

static void fold_joined(CpuBuilder *cpu, UncheckedBody unchecked, Node n, Node spans, Nodes totals) {
    Builder *code = &cpu->code;
    Node zero = index_constant(0), identity = call_unit(cpu, "identity", cpu->unit->identity, (Nodes){0});
    Nodes terms = declare_states(cpu, "terms", JOINED_TERMS + STEP);
    Node row = add_declaration(code, mutable_variable(&type_i64, "row"), zero);
    begin_while(code, operation(PRIM_LESS, NODES(row, n)), LOOP_SERIAL);
    Node first_row = add_declaration(code, local_variable(&type_i64, "first_row"), row);
    Node begin = add_declaration(code, local_variable(&type_i64, "begin"),
                                 field_place(element_place(spans, row), "begin"));
    Node count = join_spans(cpu, n, spans, row, begin);
    compute_terms(cpu, unchecked, terms, begin, count);
    put_state(cpu, terms, native(PRIM_ADD, count, begin_elements(cpu, index_constant(STEP), LOOP_VECTOR)),
              identity);
    end_block(code);

    Node r = local_variable(&type_i64, "r"), span = element_place(spans, r);
    begin_for(code, r, first_row, row, LOOP_SCALAR);
    Node from = field_place(span, "begin");
    Node first = add_declaration(code, local_variable(&type_i64, "first"), native(PRIM_SUB, from, begin));
    Node length =
        add_declaration(code, local_variable(&type_i64, "length"),
                        native(PRIM_SUB, operation(PRIM_MAX, NODES(field_place(span, "end"), from)), from));
    Node later = add_declaration(code, local_variable(&type_i64, "later"),
                                 operation(PRIM_ADD, NODES(from, index_constant(JOINED_TERMS))));
    put_state(cpu, totals, r, fold_terms(cpu, terms, identity, first, length, later));
    end_block(code);
    end_block(code);
}

static void add_entry(CpuBuilder *cpu, const UncheckedBody *unchecked) {
    begin_entry(cpu, unchecked ? "fold_joined_spans" : "fold_spans");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), spans = take_spans(cpu, TO_CONST),
         totals = take_memory(cpu, "totals", 0);
    open_environment(cpu, NULL);
    pass_accesses(cpu, LOADS);
    Nodes fields = pass_fields(cpu, totals, n, NULL);
    if (unchecked)
        fold_joined(cpu, *unchecked, n, spans, fields);
    else
        fold_serially(cpu, n, spans, fields);
    end_entry(cpu);
}

void add_fold_spans_entries(CpuBuilder *cpu, Unit *unit) {
    add_entry(cpu, NULL);
    if (cpu->path->isa == ISA_BASELINE || !joins_spans(unit)) return;
    UncheckedBody unchecked = lower_unchecked(cpu, unit);
    add_entry(cpu, &unchecked);
    cpu->path->longest_span = JOINED_TERMS;
}
