/* Definitions and instructions of the loop IR as C. Each instruction is one statement. */
#include "emit/code.h"

#include <inttypes.h>

typedef struct Emitter {
    Tuples *tuples;
    LineWriter lines;
    int depth;
    const Instruction *loop; /* the innermost */
    Map labels;              /* from a loop that a `goto` leaves to the label after it */
} Emitter;

static void line(Emitter *emitter, const char *text) { write_line(&emitter->lines, emitter->depth, text); }

static const char *c_declaration(Tuples *tuples, Node variable) {
    bool constant = is_variable(variable, VARIABLE_LOCAL) && variable->type->kind != TYPE_POINTER;
    return format("%s%s", constant ? "const " : "",
                  declaration(tuples, variable->type, variable->variable->name));
}

/* As a pointer to char, the address of a part promises no alignment. */
static const char *c_bytes(Tuples *tuples, Node place, const char *qualifier) {
    const char *text = c_expression(tuples, place);
    return place->kind == NODE_VARIABLE ? format("&%s", text) : format("(%schar *)&%s", qualifier, text);
}

static const char *c_assignment(Tuples *tuples, Node place, Node value) {
    const char *target = c_expression(tuples, place);
    if (is_native(value) && argument(value, 0) == place)
        return format("%s %s= %s;", target, native_operator(value->prim),
                      c_expression(tuples, argument(value, 1)));
    return format("%s = %s;", target, c_expression(tuples, value));
}

static const char *c_call(Tuples *tuples, const Instruction *call) {
    Strings given = {0};
    EACH (value, call->arguments) PUSH(given, c_expression(tuples, value));
    const char *text = format("%s(%s);", call->callee->name, join(given, ", "));
    return call->target ? format("%s = %s", c_declaration(tuples, call->target), text) : text;
}

static const char *c_break(Emitter *emitter, const Instruction *loop) {
    if (loop == emitter->loop) return "break;";
    if (!map_get(&emitter->labels, loop))
        map_put(&emitter->labels, loop, format("done%zu", emitter->labels.count));
    return format("goto %s;", (const char *)map_get(&emitter->labels, loop));
}

/* Of an instruction that has no block. */
static const char *c_statement(Emitter *emitter, const Instruction *instruction) {
    Tuples *tuples = emitter->tuples;
    Node target = instruction->target, value = instruction->value;
    switch (instruction->kind) {
    case INSTR_DECLARE: {
        const char *declared = c_declaration(tuples, target);
        if (value) return format("%s = %s;", declared, c_expression(tuples, value));
        return format(instruction->zeroed ? "%s = KG_ZERO;" : "%s;", declared);
    }
    case INSTR_ASSIGN: return c_assignment(tuples, target, value);
    case INSTR_COPY_BYTES: {
        const char *to = c_bytes(tuples, target, "");
        return format("memcpy(%s, %s, %" PRId64 ");", to, c_bytes(tuples, value, "const "),
                      instruction->bytes);
    }
    case INSTR_CALL: return c_call(tuples, instruction);
    case INSTR_BREAK: return c_break(emitter, instruction->loop);
    case INSTR_CONTINUE: return "continue;";
    default: return value ? format("return %s;", c_expression(tuples, value)) : "return;";
    }
}

static void emit_block(Emitter *emitter, Instructions block);

static void emit_if(Emitter *emitter, const Instruction *branch) {
    line(emitter, format(branch->likely ? "if (__builtin_expect(%s, 1)) {" : "if (%s) {",
                         c_expression(emitter->tuples, branch->value)));
    emit_block(emitter, branch->body);
    if (branch->otherwise.count) {
        line(emitter, "} else {");
        emit_block(emitter, branch->otherwise);
    }
    line(emitter, "}");
}

static const char *c_loop_header(Tuples *tuples, const Instruction *loop) {
    const char *value = c_expression(tuples, loop->value);
    if (loop->kind == INSTR_WHILE)
        return is_integer_constant(loop->value, 1) ? "for (;;) {" : format("while (%s) {", value);
    const char *index = loop->target->variable->name;
    return format("for (%s %s = %s; %s < %s; %s++) {", loop->target->type->c_name, index, value, index,
                  c_operand(tuples, loop->end), index);
}

static void emit_loop(Emitter *emitter, const Instruction *loop) {
    const Instruction *outer = emitter->loop;
    emitter->loop = loop;
    if (loop->tag == LOOP_VECTOR) line(emitter, "KG_CPU_ROLLED");
    if (loop->tag == LOOP_FEW_VECTORS) line(emitter, "KG_CPU_FEW_VECTORS");
    if (loop->tag == LOOP_BY_FOURS) line(emitter, "#pragma GCC unroll 4");
    line(emitter, c_loop_header(emitter->tuples, loop));
    if (loop->tag == LOOP_SCALAR) line(emitter, "    KG_CPU_STAY_SCALAR;");
    emit_block(emitter, loop->body);
    line(emitter, "}");
    const char *label = map_get(&emitter->labels, loop);
    if (label) line(emitter, format("%s:;", label));
    emitter->loop = outer;
}

static void emit_block(Emitter *emitter, Instructions block) {
    emitter->depth++;
    EACH (instruction, block) {
        set_line(&emitter->lines, instruction->span);
        if (instruction->kind == INSTR_IF)
            emit_if(emitter, instruction);
        else if (is_loop(instruction))
            emit_loop(emitter, instruction);
        else
            line(emitter, c_statement(emitter, instruction));
    }
    emitter->depth--;
}

static void emit_function(Emitter *emitter, const LoopFunction *function) {
    static const char *const linkages[] = {[LINK_INLINE] = "KG_INLINE",
                                           [LINK_OUTLINE] = "KG_OUTLINE",
                                           [LINK_CPU_LOOP] = "KG_CPU_LOOP",
                                           [LINK_CPU_ENTRY] = "static"};
    static const char *const isas[] = {
        [ISA_BASELINE] = "", [ISA_VECTOR] = " KG_CPU_VECTOR", [ISA_WIDE] = " KG_CPU_WIDE"};
    Strings parameters = {0};
    EACH (parameter, function->parameters)
        PUSH(parameters, declaration(emitter->tuples, parameter->type, parameter->variable->name));
    line(emitter, "");
    set_line(&emitter->lines, function->span);
    line(emitter,
         format("%s%s %s %s(%s) {", linkages[function->linkage], isas[function->isa],
                type_name(emitter->tuples, function->result), function->name, join(parameters, ", ")));
    emit_block(emitter, function->body);
    /* The closing brace has the code that returns. */
    set_line(&emitter->lines, function->body.count ? LAST(function->body)->span : function->span);
    line(emitter, "}");
}

static void emit_record(Emitter *emitter, const Type *record) {
    Text members = {0};
    EACH (field, record->fields)
        append(&members, " %s;", declaration(emitter->tuples, field.type, field.c_name));
    line(emitter, format("typedef struct %s {%s } %s;", record->c_name,
                         record->fields.count ? text_of(&members) : " char none;", record->c_name));
}

const char *c_code(Tuples *tuples, const LoopCode *code, bool for_nvcc) {
    Emitter emitter = {.tuples = tuples, .lines.for_nvcc = for_nvcc};
    EACH (record, code->records) emit_record(&emitter, record);
    EACH (table, code->tables) {
        const char *declared = c_declaration(tuples, table.variable);
        line(&emitter, format("KG_TABLE %s = %s;", declared, c_expression(tuples, table.value)));
    }
    EACH (function, code->functions) emit_function(&emitter, function);
    set_line(&emitter.lines, (Span){0});
    return text_of(&emitter.lines.text);
}
