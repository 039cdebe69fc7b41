/* Whether a reduction is a contraction, as far as the indices of its reads can tell. */
#ifndef KGEN_ANALYSIS_REUSE_H
#define KGEN_ANALYSIS_REUSE_H
#include "ir/linear.h"

/* Whether an axis of this length may be the side of a tile. */
bool suits_a_tile(Node length);
/* Are there two of the `sides` that no read follows both of, and that each has a read along `depth` too? */
bool looks_like_contraction(Nodes reads, Nodes sides, Node depth);
/* For a condition that keeps a triangle, such as j <= i + t - s: a form that is at least 0 there. Its terms
 * are two indices and any named lengths, with factors of 1 or -1. Else NULL. */
const Linear *triangle_of(Node condition);
/* The type of half that holds every value of an f32 node; else its own type, or NULL if it is 0. */
const Type *narrowest_type(Node node);

#endif
