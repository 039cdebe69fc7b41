/* Interval arithmetic on whole numbers. */
#ifndef KGEN_IR_BOUNDS_H
#define KGEN_IR_BOUNDS_H
#include "ir/node.h"

typedef struct Interval {
    Wide low, high;
} Interval;

Interval interval_of(Node node);
Interval values_of(const Type *type);
Interval hull(Interval a, Interval b);
bool lies_within(Interval inner, Interval outer);
/* What a primitive can give if nothing wraps, or `any` if that is not known. With one operand, b is a. */
Interval primitive_bounds(Prim prim, Interval a, Interval b, Interval any);

/* Sets a new node's `low` and `high` from its arguments'. */
void derive_bounds(NodeData *node);

#endif
