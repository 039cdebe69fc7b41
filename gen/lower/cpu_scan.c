/* The CPU's loops for a scan. Each group of a few elements is folded from the identity, and only then into
 * the running state, so the processor overlaps the groups' dependency chains. An element's result is built in
 * the same way as the next group's start, which keeps a running sum of positive floats from ever falling.
 *
 * That loop is scalar. So a scan with costly terms or results is distributed: vector loops compute the terms
 * before it and the epilogues after it, and it turns the one array of states into the other in place. */
#include "ir/rewrite.h"
#include "lower/cpu_loop.h"

enum { GROUP = 8, LIGHT_COST = 16, LIGHT_FIELDS = 2, DISTRIBUTED_COST = 16 };

/* The states that a distributed scan works on. Any other scan has none, and works on its accesses. */
static Nodes open_elements(CpuBuilder *cpu, Node count, bool with_epilogue) {
    if (cpu->path->vectorised) {
        Node states = add_declaration(&cpu->code, local_variable(pointer_to(&type_void, 0), "states"),
                                      element_place(cpu->accesses, index_constant(0)));
        return pass_fields(cpu, states, count, NULL);
    }
    pass_accesses(cpu, LOADS);
    if (with_epilogue) pass_accesses(cpu, EPILOGUE_LOADS);
    return (Nodes){0};
}

/* `within` holds what precedes element i in its group, and for an inclusive scan the element too. */
static void finish_element(CpuBuilder *cpu, Nodes states, Node i, Node prefix, Node state, Node within) {
    const Unit *unit = cpu->unit;
    Node in = states.count ? NULL : load_element(cpu, EPILOGUE_LOADS, i);
    Node in_block = call_unit(cpu, "in_block", unit->combine, NODES(state, within));
    Node whole = call_unit(cpu, "whole", unit->combine, NODES(prefix, in_block));
    if (in)
        store_element(cpu, EPILOGUE_LOADS, call_unit(cpu, "epilogue_out", unit->epilogue, NODES(in, whole)),
                      i);
    else
        put_state(cpu, states, i, whole);
}

/* Folds a group, the elements from `first` up to `limit`, into `state`, and moves `first` past it. With a
 * prefix, it also runs their epilogues. */
static void fold_group(CpuBuilder *cpu, Nodes states, Node first, Node limit, Node state, Node prefix) {
    const Unit *unit = cpu->unit;
    Builder *code = &cpu->code;
    Node local = call_unit(cpu, "local", unit->identity, (Nodes){0});
    Node stop = add_declaration(code, local_variable(&type_i64, "stop"), limit),
         i = local_variable(&type_i64, "i");
    begin_for(code, i, first, stop, LOOP_SCALAR);
    Node term =
        states.count
            ? get_state(cpu, "term", states, i)
            : field_place(call_unit(cpu, "out", unit->body, NODES(load_element(cpu, LOADS, i))), "value");
    Node next = call_unit(cpu, "next", unit->combine, NODES(local, term));
    if (prefix)
        finish_element(cpu, states, i, prefix, state,
                       find_sink(unit->stage, SINK_SCAN)->exclusive ? local : next);
    add_assignment(code, local, next);
    end_block(code);
    add_assignment(code, state, call_unit(cpu, "after", unit->combine, NODES(state, local)));
    add_assignment(code, first, stop);
}

/* Whether controlling a group's loop would be much of its work. */
static bool is_light(const Unit *unit, bool is_distributed) {
    return (is_distributed || stage_cost(unit->stage) <= LIGHT_COST) &&
           unit->states.items[0]->fields.count <= LIGHT_FIELDS && !has_effects(unit) &&
           !has_expensive_combine(unit);
}

/* A light scan has a loop of its own for the whole groups, whose constant length lets the C compiler unroll
 * them. */
static void fold_groups(CpuBuilder *cpu, Nodes states, Node begin, Node end, Node state, Node prefix) {
    Builder *code = &cpu->code;
    Node first = add_declaration(code, mutable_variable(&type_i64, "first"), begin);
    Node group = index_constant(GROUP), left = native(PRIM_SUB, end, first),
         whole = native(PRIM_ADD, first, group);
    if (cpu->path->isa != ISA_BASELINE && is_light(cpu->unit, states.count)) {
        begin_while(code, operation(PRIM_AT_MOST, NODES(group, left)), LOOP_SERIAL);
        fold_group(cpu, states, first, whole, state, prefix);
        end_block(code);
        begin_if(code, operation(PRIM_LESS, NODES(first, end)));
    } else {
        begin_while(code, operation(PRIM_LESS, NODES(first, end)), LOOP_SERIAL);
    }
    fold_group(cpu, states, first, operation(PRIM_MIN, NODES(whole, end)), state, prefix);
    end_block(code);
}

static void add_advance_entry(CpuBuilder *cpu, const Type *type) {
    begin_entry(cpu, "advance");
    take_accesses(cpu);
    Node n = take_integer(cpu, "n"), running = value_at(take_memory(cpu, "running", 0), type);
    open_environment(cpu, NULL);
    Nodes states = open_elements(cpu, n, false);
    Node state = add_declaration(&cpu->code, mutable_variable(type, "state"), running);
    fold_groups(cpu, states, index_constant(0), n, state, NULL);
    add_assignment(&cpu->code, running, state);
    end_entry(cpu);
}

static void add_scan_entry(CpuBuilder *cpu, const Type *type) {
    Builder *code = &cpu->code;
    begin_entry(cpu, "scan");
    take_accesses(cpu);
    Node rows = take_integer(cpu, "rows"), n = take_integer(cpu, "n");
    Node before = value_at(take_memory(cpu, "before", TO_CONST), type);
    Node running = value_at(take_memory(cpu, "running", 0), type);
    open_environment(cpu, NULL);
    Nodes states = open_elements(cpu, native(PRIM_MUL, rows, n), true);
    Node prefix = add_declaration(code, local_variable(type, "prefix"), before);
    Node start = add_declaration(code, local_variable(type, "start"), running);
    Node state = add_declaration(code, mutable_variable(type, "state"), start);
    Node end = add_declaration(code, mutable_variable(&type_i64, "end"), n);
    begin_while(code, operation(PRIM_AT_MOST, NODES(end, native(PRIM_MUL, rows, n))), LOOP_SERIAL);
    add_assignment(code, state, start);
    fold_groups(cpu, states, native(PRIM_SUB, end, n), end, state, prefix);
    add_update(code, end, PRIM_ADD, n);
    end_block(code);
    add_assignment(code, running, state);
    end_entry(cpu);
}

bool is_worth_distributing(const Unit *unit) {
    enum { LARGEST_STATE = 64 };
    return cost_of(nodes_in_stage(unit->stage), DISTRIBUTED_COST) >= DISTRIBUTED_COST && !has_effects(unit) &&
           !gathers(unit) && unit->states.items[0]->size <= LARGEST_STATE;
}

void add_scan_entries(CpuBuilder *cpu) {
    if (cpu->path->vectorised) {
        add_terms_entry(cpu);
        add_epilogue_entry(cpu);
    }
    add_advance_entry(cpu, cpu->unit->states.items[0]);
    add_scan_entry(cpu, cpu->unit->states.items[0]);
}
