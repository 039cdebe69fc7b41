/* Checks of the IR's own rules. A fault that they find is one of the compiler, never of a spec. Each function
 * describes the first fault, or gives NULL. */
#ifndef KGEN_IR_VERIFY_H
#define KGEN_IR_VERIFY_H
#include "ir/program.h"

/* Start with {0}. It remembers the nodes that it has seen, so each is checked once. */
typedef struct NodeVerifier {
    Map seen;
    const Map *readable; /* the buffers that may be loaded, or NULL for any */
} NodeVerifier;

/* Checks the types, ranks and binders of the node, of all under it, and of the fns and monoids that they use.
 */
const char *node_fault(NodeVerifier *verifier, Node node);
/* Checks that each free variable is among `bound`, or is the same all over a stage. */
const char *scope_fault(Node node, Nodes bound);

/* `forbidden_traits` are those that no node may have any more, such as HAS_NEEDED_IF. */
const char *program_fault(const Program *program, int forbidden_traits);

#endif
