/* Making nodes. Operands already have the right types; constants fold on the way. */
#ifndef KGEN_IR_BUILD_H
#define KGEN_IR_BUILD_H
#include "ir/node.h"

Node integer_constant(const Type *type, Wide value);
Node real_constant(const Type *type, double value);
Node real_literal(double value, float single);
Node index_constant(Wide value);
Node bool_constant(bool value);
Node number_constant(const Type *type, int value);
Node zero_of(const Type *type); /* of any type */
Node poison(void);

Node primitive(Prim prim, Nodes operands);
Node unary(Prim prim, Node a);
/* For + - * /, one operand may be complex and the other of its real type. */
Node binary(Prim prim, Node a, Node b);
Node convert(const Type *type, Node node);
Node bitcast(const Type *type, Node node);
Node select_between(Node condition, Node then, Node otherwise);
Node both(Node a, Node b); /* && */
Node either(Node a, Node b);

Node make(const Type *type, Nodes parts);
Node make_tuple(Nodes parts);
Node part(Node whole, int64_t number);
Node element(Node array, Node index);
/* A half is computed with as an f32. as_read widens one, and as_stored undoes that if the node is such a
 * widened half. */
Node as_read(Node node);
Node as_stored(Node node);
/* C cannot pass or return an array, so fixed arrays travel in a tuple. */
Node boxed(Node node);
Node unboxed(Node node, const Type *type);

/* One index for each axis. A batched buffer takes one more, the batch element, which may be left out to mean
 * the current one. */
Node load(struct Buffer *buffer, Nodes indices);
Nodes load_indices(Node load);
Node apply(Node array, Nodes indices);
Node checked(const Site *site, Node index, Node length, Node body);
/* Just the body if it cannot fault, or is always needed. */
Node needed_if(Node condition, Node body);
Node call(const struct Function *function, Nodes arguments);
Node fold(const struct Monoid *monoid, int order, Node index, Node body, Node identity);
Node bind_index(NodeKind kind, Node index, Node body);

/* A node of the same kind with other arguments. */
Node rebuild(Node node, Nodes arguments);

#endif
