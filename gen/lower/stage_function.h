/* What the files that lower a stage's functions share. */
#ifndef KGEN_LOWER_STAGE_FUNCTION_H
#define KGEN_LOWER_STAGE_FUNCTION_H
#include "lower/lowerer.h"

/* A function that fills its variable `out`, and returns it. */
typedef struct StageFunction {
    Lowerer lowerer;
    Node out;
} StageFunction;

StageFunction begin_stage_function(Unit *unit, const char *name, const Type *result);
const LoopFunction *end_stage_function(StageFunction *function);
Node take_parameter(Lowerer *lowerer, const Type *type, const char *name);
/* These put a value together from a struct of flat scalars, and take one apart, from `*field` on. */
Node read_leaves(Lowerer *lowerer, const Type *type, Node flat, int *field);
void write_leaves(Lowerer *lowerer, Node operand, Node flat, int *field);
/* Gives the operand of combine(left, right). */
Node lower_combination(Lowerer *lowerer, Sink accumulator, Node left, Node right);

#endif
