/* What can be said of a nest of loops: whether its ranges are known before it runs, and whether two of its
 * iterations can reach the same element. */
#ifndef KGEN_ANALYSIS_RANGES_H
#define KGEN_ANALYSIS_RANGES_H
#include "analysis/lengths.h"

/* A length that bounds an i64 from above or below whatever its indices are, or NULL. */
Node uniform_bound(Node node, bool upper);
/* Is the index's extent a length, and its start the same all over a stage? It can then be an axis of a stage.
 */
bool has_known_range(Node index);
/* Widens the first `count` loops to known ranges, and renames the indices in the other loops and in the
 * nodes. The first node is a condition, which gains the test that each index is in its old range. False if a
 * range has no bound. */
bool bound_loops(Nodes *loops, int count, Nodes *nodes);
/* The loops that may differ between two iterations which have the same values of `indices`. If there are
 * none, each iteration has its own element. */
Nodes colliding_loops(Nodes loops, Nodes indices);
/* The same, but it sees only indices that follow one loop each, and not such as g * per + k. */
Nodes unindexed_loops(Nodes loops, Nodes indices);

#endif
