/* The conditions under which part of an expression is evaluated. */
#ifndef KGEN_ANALYSIS_REACHING_H
#define KGEN_ANALYSIS_REACHING_H
#include "ir/node.h"

/* What holds wherever the target is evaluated, or NULL if that depends on its own value. It mentions no index
 * that is bound within the roots. */
Node path_condition(Nodes roots, Node target);
/* A node with the same value where `needed` holds. Elsewhere it neither faults nor reads out of range. */
Node harmless_unless(Node needed, Node node);
/* Whether the condition holds for some value of the index. */
Node for_any_value(Node index, Node condition);

#endif
