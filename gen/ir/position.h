/* Where in a spec a computation comes from, for the #line directives of generated code.
 *
 * Equal nodes are one node, so a position cannot be part of a node's identity without undoing all sharing. It
 * is a note instead, and the first one stays: the checker notes each expression on its value, innermost
 * first, and a rewrite passes a node's note on to what the node becomes. After
 *
 *     3  let t = exp(x)
 *     4  y = t + 1
 *
 * is fused, `exp(x[i]) + 1` has line 4 and `exp(x[i])` has line 3. If two statements compute one value, it
 * has the line of the first.
 *
 * That is only sound for a node which belongs to one op or fn, by reading one of its arrays or variables. Any
 * other, such as `i + 1` of an index parameter, may be shared by unrelated ops, and so never has a position.
 * Its code takes the position of what uses it. */
#ifndef KGEN_IR_POSITION_H
#define KGEN_IR_POSITION_H
#include "ir/node.h"

/* Does nothing if the node has a position already or can have none, or if the span has no source. */
void set_position(Node node, Span span);
/* The node's position, or `otherwise`. */
Span position_or(Node node, Span otherwise);

#endif
