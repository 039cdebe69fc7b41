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

/* All at once, and without capturing. */
Node substitute(Node node, Nodes variables, Nodes values);
Node fill_index_parameters(Node node, Nodes indices);
Node open_binder(Node binder, Node index);
/* Replaces whole nodes, which may be any that have no bound index. */
Node replace(Node node, Nodes old, Nodes replacements);

/* Every node under the roots that has one of the traits (or, with 0, every node), arguments first. */
Nodes reachable(Nodes roots, int traits);
Nodes loads_under(Nodes roots);
/* Rough arithmetic operations. It stops counting at about `limit`. */
int cost_of(Nodes roots, int limit);

#endif
