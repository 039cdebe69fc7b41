#include "lower/builder.h"

Builder begin_function(LoopFunction function) {
    Builder builder = {duplicate(&function, sizeof function), .span = function.span};
    PUSH(builder.open, &builder.function->body);
    return builder;
}

Node add_parameter(Builder *builder, Node variable) {
    PUSH(builder->function->parameters, variable);
    return variable;
}

Instruction *add_instruction(Builder *builder, Instruction instruction) {
    Instructions *block = LAST(builder->open);
    instruction.span = builder->span;
    PUSH(*block, duplicate(&instruction, sizeof instruction));
    builder->added++;
    return LAST(*block);
}

Node add_declaration(Builder *builder, Node variable, Node value) {
    return add_instruction(builder, (Instruction){INSTR_DECLARE, variable, .value = value})->target;
}

Node add_zeroed(Builder *builder, Node variable) {
    return add_instruction(builder, (Instruction){INSTR_DECLARE, variable, .zeroed = true})->target;
}

Node add_call(Builder *builder, Node variable, const LoopFunction *callee, Nodes arguments) {
    add_instruction(builder, (Instruction){INSTR_CALL, variable, .callee = callee, .arguments = arguments});
    return variable;
}

void add_assignment(Builder *builder, Node place, Node value) {
    add_instruction(builder, (Instruction){INSTR_ASSIGN, place, .value = value});
}

void add_update(Builder *builder, Node place, Prim prim, Node amount) {
    add_assignment(builder, place, native(prim, place, amount));
}

void add_byte_copy(Builder *builder, Node to, Node from) {
    int64_t bytes = to->type->size > from->type->size ? to->type->size : from->type->size;
    add_instruction(builder, (Instruction){INSTR_COPY_BYTES, to, from, .bytes = bytes});
}

void add_return(Builder *builder, Node value) {
    add_instruction(builder, (Instruction){INSTR_RETURN, .value = value});
}

void add_break_if(Builder *builder, Node condition, const Instruction *loop) {
    begin_if(builder, condition);
    add_instruction(builder, (Instruction){INSTR_BREAK, .loop = loop});
    end_block(builder);
}

static Instruction *begin_block(Builder *builder, Instruction instruction) {
    Instruction *added = add_instruction(builder, instruction);
    PUSH(builder->open, &added->body);
    return added;
}

Instruction *begin_if(Builder *builder, Node condition) {
    return begin_block(builder, (Instruction){INSTR_IF, .value = condition});
}

Instruction *begin_for(Builder *builder, Node index, Node begin, Node end, LoopTag tag) {
    return begin_block(builder, (Instruction){INSTR_FOR, index, begin, end, .tag = tag});
}

Instruction *begin_while(Builder *builder, Node condition, LoopTag tag) {
    return begin_block(builder, (Instruction){INSTR_WHILE, .value = condition, .tag = tag});
}

void begin_else(Builder *builder) {
    end_block(builder);
    Instructions *block = LAST(builder->open);
    PUSH(builder->open, &LAST(*block)->otherwise);
}

void end_block(Builder *builder) { builder->open.count--; }
