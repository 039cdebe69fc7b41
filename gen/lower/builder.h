/* Appends instructions to a function of the loop IR, block by block. */
#ifndef KGEN_LOWER_BUILDER_H
#define KGEN_LOWER_BUILDER_H
#include "ir/loop.h"

typedef struct Builder {
    LoopFunction *function;
    LIST(Instructions *) open; /* the blocks that are not closed yet, outermost first */
    Span span;                 /* what new instructions get */
    int added;                 /* how many there are */
} Builder;

Builder begin_function(LoopFunction function);
/* These give the variable back. */
Node add_parameter(Builder *builder, Node variable);
/* With a NULL value it holds nothing yet. */
Node add_declaration(Builder *builder, Node variable, Node value);
Node add_zeroed(Builder *builder, Node variable);
/* The variable, which the call declares, is NULL to drop the result. */
Node add_call(Builder *builder, Node variable, const LoopFunction *callee, Nodes arguments);

Instruction *add_instruction(Builder *builder, Instruction instruction);
void add_assignment(Builder *builder, Node place, Node value);
/* place = place + amount, or another native operation. */
void add_update(Builder *builder, Node place, Prim prim, Node amount);
/* Copies as many bytes as the larger of the two places has. */
void add_byte_copy(Builder *builder, Node to, Node from);
void add_return(Builder *builder, Node value);
/* Leaves the loop if the condition holds. */
void add_break_if(Builder *builder, Node condition, const Instruction *loop);

/* Each opens a block, which end_block closes. */
Instruction *begin_if(Builder *builder, Node condition);
Instruction *begin_for(Builder *builder, Node index, Node begin, Node end, LoopTag tag);
Instruction *begin_while(Builder *builder, Node condition, LoopTag tag);
/* Goes from the first block of the innermost `if` to its second. */
void begin_else(Builder *builder);
void end_block(Builder *builder);

#endif
