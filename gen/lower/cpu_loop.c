#include "lower/cpu_loop.h"

static Builder begin_cpu_function(const CpuBuilder *cpu, const char *name, Linkage linkage) {
    return begin_function((LoopFunction){format("%s_cpu_%s_%s", cpu->unit->name, name, cpu->path->name),
                                         linkage, &type_void, .isa = cpu->path->isa});
}

void begin_entry(CpuBuilder *cpu, const char *member) {
    cpu->code = begin_cpu_function(cpu, member, LINK_CPU_ENTRY);
    cpu->environment = take_memory(cpu, "environment", TO_CONST);
    PUSH(cpu->path->entries, (CpuEntry){member, cpu->code.function});
}

void end_entry(CpuBuilder *cpu) { PUSH(cpu->path->code.functions, cpu->code.function); }

void begin_loop(CpuBuilder *cpu, const char *name) {
    cpu->entry = cpu->code;
    cpu->code = begin_cpu_function(cpu, format("%s_loop", name), LINK_CPU_LOOP);
    cpu->arguments = (Nodes){0};
    pass_on(cpu, cpu->environment);
}

void end_loop(CpuBuilder *cpu) {
    const LoopFunction *loop = cpu->code.function;
    PUSH(cpu->path->code.functions, loop);
    cpu->code = cpu->entry;
    add_call(&cpu->code, NULL, loop, cpu->arguments);
}

Node take(CpuBuilder *cpu, const Type *type, const char *name) {
    return add_parameter(&cpu->code, mutable_variable(type, name));
}

Node take_integer(CpuBuilder *cpu, const char *name) { return take(cpu, &type_i64, name); }

Node take_memory(CpuBuilder *cpu, const char *name, int qualifiers) {
    return take(cpu, pointer_to(&type_void, qualifiers), name);
}

void take_accesses(CpuBuilder *cpu) {
    cpu->accesses = take(cpu, pointer_to(pointer_to(&type_void, 0), TO_CONST), "accesses");
}

Node pass(CpuBuilder *cpu, Node value, const Type *type, const char *name) {
    Node variable = mutable_variable(type, name);
    if (cpu->code.function->linkage != LINK_CPU_LOOP) return add_declaration(&cpu->code, variable, value);
    PUSH(cpu->arguments, value);
    return add_parameter(&cpu->code, variable);
}

Node pass_on(CpuBuilder *cpu, Node parameter) {
    PUSH(cpu->arguments, parameter);
    return add_parameter(&cpu->code, parameter);
}

Node value_at(Node memory, const Type *type) {
    return pointee(cast_to(pointer_to(type, pointer_qualifiers(memory->type) & TO_CONST), memory));
}

Node advance_bytes(Node pointer, Node bytes) {
    int qualifiers = pointer_qualifiers(pointer->type) & TO_CONST;
    Node moved = native(PRIM_ADD, cast_to(pointer_to(&type_char, qualifiers), pointer), bytes);
    return cast_to(pointer_to(&type_void, qualifiers), moved);
}

void open_environment(CpuBuilder *cpu, Node outside_fast_domain) {
    /* A local copy stays in registers, and may be read speculatively. */
    const Type *env = cpu->unit->env;
    cpu->env =
        address_of(add_declaration(&cpu->code, local_variable(env, "env"), value_at(cpu->environment, env)));
    choose_math(cpu, "math", outside_fast_domain);
}

void choose_math(CpuBuilder *cpu, const char *name, Node outside_fast_domain) {
    Node mode =
        global_variable(&type_i32, cpu->path->isa == ISA_BASELINE ? "KG_MATH_LIBM" : math_mode(cpu->unit));
    Node flag = outside_fast_domain ? address_of(outside_fast_domain)
                                    : global_variable(pointer_to(&type_void, 0), "NULL");
    const Type *math = new_record_type("kg_math");
    cpu->math = add_declaration(&cpu->code, local_variable(math, name), initialiser(math, NODES(mode, flag)));
}

Node call_unit(CpuBuilder *cpu, const char *name, const LoopFunction *function, Nodes arguments) {
    return add_call(&cpu->code, mutable_variable(function->result, name), function,
                    concatenate(NODES(cpu->env, cpu->math), arguments));
}

LoopTag element_tag(const CpuBuilder *cpu) { return cpu->path->vectorised ? LOOP_VECTOR : LOOP_SCALAR; }

Node begin_elements(CpuBuilder *cpu, Node n, LoopTag tag) {
    return begin_for(&cpu->code, local_variable(&type_i64, "i"), index_constant(0), n, tag)->target;
}

Chunk begin_chunks(CpuBuilder *cpu, Node n) {
    Builder *code = &cpu->code;
    Node first = add_declaration(code, mutable_variable(&type_i64, "chunk"), index_constant(0));
    begin_while(code, operation(PRIM_LESS, NODES(first, n)), LOOP_SERIAL);
    Node length = operation(PRIM_MIN, NODES(native(PRIM_SUB, n, first), index_constant(CHUNK)));
    return (Chunk){first, add_declaration(code, local_variable(&type_i64, "chunk_length"), length)};
}

void end_chunks(CpuBuilder *cpu, Chunk chunk) {
    add_update(&cpu->code, chunk.first, PRIM_ADD, index_constant(CHUNK));
    end_block(&cpu->code);
}

const Instruction *begin_blocks(CpuBuilder *cpu) {
    return begin_while(&cpu->code, bool_constant(true), LOOP_SERIAL);
}

void end_blocks(CpuBuilder *cpu, const Instruction *loop, Node blocks, Node pitches) {
    Builder *code = &cpu->code;
    add_update(code, blocks, PRIM_SUB, index_constant(1));
    add_break_if(code, operation(PRIM_EQUAL, NODES(blocks, index_constant(0))), loop);
    for (int number = 0, count = body_accesses(cpu); number < count; number++) {
        Node pointer = access_pointer(cpu, number);
        add_assignment(code, pointer, advance_bytes(pointer, element_place(pitches, index_constant(number))));
    }
    end_block(code);
}
