/* The CPU's loops that every stage with accumulators has. An array of states is a struct of arrays: the field
 * at offset f has its n values from byte f * n on. */
#include "lower/cpu_loop.h"

const Type *state_type(const CpuBuilder *cpu) { return cpu->unit->states.items[0]; }

/* gcc does not vectorise a load of a bool, so those are bytes. */
Nodes pass_fields_of(CpuBuilder *cpu, const Type *flat, Node states, Node length, Node first) {
    int constness = pointer_qualifiers(states->type);
    int aliasing = cpu->code.function->linkage == LINK_CPU_LOOP ? UNALIASED : 0;
    Nodes fields = {0};
    EACH (field, flat->fields) {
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

Nodes pass_fields(CpuBuilder *cpu, Node states, Node length, Node first) {
    return pass_fields_of(cpu, state_type(cpu), states, length, first);
}

Node get_flat(CpuBuilder *cpu, const Type *flat, const char *name, Nodes fields, Node i) {
    Node value = add_declaration(&cpu->code, mutable_variable(flat, name), NULL);
    EACH (field, fields) add_assignment(&cpu->code, part_place(value, field_at), element_place(field, i));
    return value;
}

Node get_state(CpuBuilder *cpu, const char *name, Nodes fields, Node i) {
    return get_flat(cpu, state_type(cpu), name, fields, i);
}

void put_state(CpuBuilder *cpu, Nodes fields, Node i, Node state) {
    EACH (field, fields) add_assignment(&cpu->code, element_place(field, i), part_place(state, field_at));
}

Nodes declare_states(CpuBuilder *cpu, const char *name, int length) {
    Nodes fields = {0};
    EACH (field, state_type(cpu)->fields) {
        Node array =
            mutable_variable(fixed_type(memory_type(field.type), length), format("%s_%s", name, field.name));
        PUSH(fields, add_declaration(&cpu->code, array, NULL));
    }
    return fields;
}

void combine_into(CpuBuilder *cpu, Nodes lanes, Node i, Node term) {
    Node lane = get_state(cpu, "lane", lanes, i);
    put_state(cpu, lanes, i, call_unit(cpu, "next", cpu->unit->combine, NODES(lane, term)));
}

Node begin_lanes(CpuBuilder *cpu, int width) {
    Node i = local_variable(&type_i32, "i");
    begin_for(&cpu->code, i, zero_of(&type_i32), integer_constant(&type_i32, width), LOOP_VECTOR);
    return i;
}

Node or_identity(CpuBuilder *cpu, Node state, Node i, Node count, Node identity) {
    Node keeps = operation(PRIM_LESS, NODES(i, cast_to(&type_i32, count)));
    for (int field = 0; field < state->type->fields.count; field++)
        add_assignment(&cpu->code, part_place(state, field),
                       unguarded_select(keeps, part_place(state, field), part_place(identity, field)));
    return state;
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
    bool has_one_result = !axes_of(stage, true).count && !runs_over_batch(stage, true);
    Node i =
        begin_elements(cpu, n, has_one_result || !cpu->path->vector_epilogue ? LOOP_SCALAR : LOOP_VECTOR);
    Node in = load_element(cpu, EPILOGUE_LOADS, i), total = get_state(cpu, "total", fields, i);
    store_element(cpu, EPILOGUE_LOADS, call_unit(cpu, "out", cpu->unit->epilogue, NODES(in, total)), i);
    end_block(&cpu->code);
    end_loop(cpu);
    end_entry(cpu);
}
