/* Walking and rewriting the graph. Each pass meets a node once, so it takes linear time. */
#ifndef KGEN_IR_REWRITE_H
#define KGEN_IR_REWRITE_H
#include "ir/build.h"

typedef struct Rewriter Rewriter;
struct Rewriter {
    /* What a node becomes. It calls rewrite_arguments to go deeper. */
    Node (*rule)(Rewriter *rewriter, Node node);
    void *context;
    Map done;
};
Node rewrite(Rewriter *rewriter, Node node);
Node rewrite_arguments(Rewriter *rewriter, Node node);

/* Replaces all the variables at once. A binder whose index would capture a value's variable gets a new index.
 */
Node substitute(Node node, Nodes variables, Nodes values);
Node fill_index_parameters(Node node, Nodes indices);
/* The binder's body, with this in place of its index. */
Node open_binder(Node binder, Node index);
/* Replaces nodes of any kind. They must not mention an index that is bound within `node`. */
Node replace(Node node, Nodes old, Nodes replacements);

/* Every node under the roots that has one of the traits (or, with 0, every node), arguments first. */
Nodes reachable(Nodes roots, int traits);
Nodes loads_under(Nodes roots);
/* Roughly how many arithmetic operations a node takes, without its arguments. */
int own_cost(Node node);
/* Roughly how many arithmetic operations the nodes take. It stops counting at about `limit`. */
int cost_of(Nodes roots, int limit);

#endif
