/* The CPU's loops for reductions, and those that every stage with accumulators has.
 *
 * Elements are folded into an array of independent states, the lanes. So one vector loop serves rows, columns
 * and whole arrays, and the order of the arithmetic is the one that the library chose. An array of states is
 * a struct of arrays: the field at offset f has its n values from byte f * n on. */
#include "lower/cpu_loop.h"

static const Type *state_type(const CpuBuilder *cpu) { return cpu->unit->states.items[0]; }

/* Gives a pointer to each field's values, from state `first` on if that is not NULL. gcc does not vectorise a
 * load of a bool, so these are bytes. */
static Nodes pass_fields(CpuBuilder *cpu, Node states, Node length, Node first) {
    int constness = pointer_qualifiers(states->type);
    int aliasing = cpu->code.function->linkage == LINK_CPU_LOOP ? UNALIASED : 0;
    Nodes fields = {0};
    EACH (field, state_type(cpu)->fields) {
        const Type *held = memory_type(field.type);
        Node start = field.offset
                         ? advance_bytes(states, native(PRIM_MUL, index_constant(field.offset), length))
                         : states;
        if (first) start = native(PRIM_ADD, cast_to(pointer_to(held, constness), start), first);
        PUSH(fields, pass(cpu, start, pointer_to(held, constness | aliasing),
                          format("%s_%s", states->variable->name, field.name)));
    }
    return fields;
}

static Node get_state(CpuBuilder *cpu, const char *name, Nodes fields, Node i) {
    Node state = add_declaration(&cpu->code, mutable_variable(state_type(cpu), name), NULL);
    EACH (field, fields) add_assignment(&cpu->code, part_place(state, field_at), element_place(field, i));
    return state;
}

static void put_state(CpuBuilder *cpu, Nodes fields, Node i, Node state) {
    EACH (field, fields) add_assignment(&cpu->code, element_place(field, i), part_place(state, field_at));
}

static void add_identity_entry(CpuBuilder *cpu) {
    begin_entry(cpu, "identity");
    Node states = take_memory(cpu, "states", 0), n = take_integer(cpu, "n");
    open_environment(cpu, NULL);
    Nodes fields = pass_fields(cpu, states, n, NULL);
    Node identity = call_unit(cpu, "identity", cpu->unit->identity, (Nodes){0});
    put_state(cpu, fields, begin_elements(cpu, n, element_tag(cpu)), identity);
    end_block(&cpu->code);
    end_entry(cpu);
}

static void add_merge_entry(CpuBuilder *cpu) {
    begin_entry(cpu, "merge");
    Node into = take_memory(cpu, "into", 0), from = take_memory(cpu, "from", TO_CONST);
    Node length = take_integer(cpu, "length"), first = take_integer(cpu, "first"), n = take_integer(cpu, "n");
    begin_loop(cpu, "merge");
    pass_on(cpu, n);
    Nodes left = pass_fields(cpu, into, length, NULL), right = pass_fields(cpu, from, length, first);
    open_environment(cpu, NULL);
    /* A reduction's lanes merge in vectors even if its body is scalar. */
    bool vectors = cpu->path->isa != ISA_BASELINE && skeleton_of(cpu->unit->stage) == SKELETON_REDUCE &&
                   !has_expensive_combine(cpu->unit);
    Node i = begin_elements(cpu, n, vectors ? LOOP_VECTOR : element_tag(cpu));
    Node a = get_state(cpu, "a", left, i), b = get_state(cpu, "b", right, i);
    put_state(cpu, left, i, call_unit(cpu, "both", cpu->unit->combine, NODES(a, b)));
    end_block(&cpu->code);
    end_loop(cpu);
    end_entry(cpu);
}

void add_monoid_entries(CpuBuilder *cpu) {
    add_identity_entry(cpu);
    add_merge_entry(cpu);
}

void add_epilogue_entry(CpuBuilder *cpu) {
    const Stage *stage = cpu->unit->stage;
    begin_entry(cpu, "epilogue");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), totals = take_memory(cpu, "totals", TO_CONST);
    begin_loop(cpu, "epilogue");
    pass_on(cpu, n);
    pass_accesses(cpu, EPILOGUE_LOADS);
    Nodes fields = pass_fields(cpu, totals, n, NULL);
    open_environment(cpu, NULL);
    bool has_one_result = !stage->outer.count && stage->batch != BATCH_OUTER;
    Node i = begin_elements(cpu, n, has_one_result ? LOOP_SCALAR : element_tag(cpu));
    Node in = load_element(cpu, EPILOGUE_LOADS, i), total = get_state(cpu, "total", fields, i);
    store_element(cpu, EPILOGUE_LOADS, call_unit(cpu, "out", cpu->unit->epilogue, NODES(in, total)), i);
    end_block(&cpu->code);
    end_loop(cpu);
    end_entry(cpu);
}

/* Folds the next n elements into a lane each, and moves the accesses past them. */
static void fold_into_lanes(CpuBuilder *cpu, Nodes lanes, Node n, LoopTag tag) {
    Node i = begin_elements(cpu, n, tag), term = field_place(run_body(cpu, i), "value");
    Node lane = get_state(cpu, "lane", lanes, i);
    put_state(cpu, lanes, i, call_unit(cpu, "next", cpu->unit->combine, NODES(lane, term)));
    end_block(&cpu->code);
    for (int number = 0, count = body_accesses(cpu); number < count; number++)
        add_update(&cpu->code, access_pointer(cpu, number), PRIM_ADD, n);
}

/* A version of the loop for one constant width, in which the C compiler keeps the lanes in registers. */
static void fold_in_registers(CpuBuilder *cpu, Node lanes, Node left, Node width, int light_lanes) {
    Builder *code = &cpu->code;
    Node count = index_constant(light_lanes);
    begin_if(code, operation(PRIM_EQUAL, NODES(width, count)));
    begin_if(code, operation(PRIM_AT_MOST, NODES(index_constant((Wide)2 * light_lanes), left)));
    Node near =
        add_declaration(code, mutable_variable(fixed_type(lanes->type->element, light_lanes), "near"), NULL);
    add_byte_copy(code, near, pointee(lanes));
    begin_while(code, operation(PRIM_AT_MOST, NODES(count, left)), LOOP_SERIAL);
    fold_into_lanes(cpu, NODES(near), count, LOOP_UNROLLED);
    add_update(code, left, PRIM_SUB, count);
    end_block(code);
    add_byte_copy(code, pointee(lanes), near);
    end_block(code);
    end_block(code);
}

void add_fold_entry(CpuBuilder *cpu, int light_lanes) {
    Builder *code = &cpu->code;
    begin_entry(cpu, "fold");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), states = take_memory(cpu, "lanes", 0),
         length = take_integer(cpu, "length");
    Node first = take_integer(cpu, "first"), width = take_integer(cpu, "width");
    begin_loop(cpu, "fold");
    Node left = pass(cpu, n, &type_i64, "left");
    pass_on(cpu, width);
    pass_accesses(cpu, LOADS);
    Nodes lanes = pass_fields(cpu, states, length, first);
    open_environment(cpu, NULL);
    if (light_lanes) fold_in_registers(cpu, lanes.items[0], left, width, light_lanes);
    begin_while(code, operation(PRIM_LESS, NODES(index_constant(0), left)), LOOP_SERIAL);
    Node count = add_declaration(code, local_variable(&type_i64, "n"),
                                 unguarded_select(operation(PRIM_LESS, NODES(left, width)), left, width));
    fold_into_lanes(cpu, lanes, count, element_tag(cpu));
    add_update(code, left, PRIM_SUB, width);
    end_block(code);
    end_loop(cpu);
    end_entry(cpu);
}

void add_fold_spans_entry(CpuBuilder *cpu) {
    const Unit *unit = cpu->unit;
    begin_entry(cpu, "fold_spans");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), spans = take_spans(cpu, TO_CONST),
         totals = take_memory(cpu, "totals", 0);
    open_environment(cpu, NULL);
    pass_accesses(cpu, LOADS);
    Nodes fields = pass_fields(cpu, totals, n, NULL);
    Node i = begin_elements(cpu, n, LOOP_SCALAR), in = load_element(cpu, LOADS, i);
    Node total = call_unit(cpu, "total", unit->identity, (Nodes){0}), k = begin_span_loop(cpu, spans, i);
    Node term = field_place(call_unit(cpu, "out", unit->body, NODES(in, k)), "value");
    add_assignment(&cpu->code, total, call_unit(cpu, "next", unit->combine, NODES(total, term)));
    end_block(&cpu->code);
    put_state(cpu, fields, i, total);
    end_block(&cpu->code);
    end_entry(cpu);
}
