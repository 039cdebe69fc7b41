/* Indices whose steps are lengths, such as g * per + k or (i + 1) * stride - pad. To ir/linear.h a product of
 * two unknowns is an atom; here it is multiplied out, so that the host can work out a start and strides. */
#ifndef KGEN_ANALYSIS_AFFINE_H
#define KGEN_ANALYSIS_AFFINE_H
#include "analysis/lengths.h"

/* An i64 as the start plus the sum of step * index, modulo 2^64. The start and the steps are canonical
 * lengths, and no step is the constant 0. The indices are in order of their ids. */
typedef struct Affine {
    Node start;
    Nodes indices, steps;
} Affine;

/* NULL if the node has no such form. */
const Affine *affine_form(Node node);
/* The step of an affine node along an index, which is the constant 0 if it has none. */
Node index_step(Node node, Node index);

/* The canonical node with its products multiplied out. Equal polynomials give one node. */
Node expanded(Node node);
/* a / b if b divides each term of a, as 2 * n does 4 * n * m; else NULL. */
Node exact_quotient(Node a, Node b);

/* Is the node affine in indices whose ranges are lengths that no filter decides? Only then can the host find
 * its extremes, which lie at the corners of those ranges. */
bool has_corners(Node node);
/* The least value of an affine node as the `moving` indices go through their ranges. */
Node least_value(Node node, Nodes moving);
/* A length that is at least 0 if the affine node is so wherever its indices are in their ranges. */
Node corner_condition(Node at_least_zero);
/* Two affine nodes that are at least 0 only if the index is in range. The host computes corners without
 * wrapping, so the two together also show that the index does not wrap. */
Nodes range_slacks(Node index, Node length);
/* Likewise, that the affine node is far from wrapping. There are none if that is known. */
Nodes magnitude_slacks(Node node);

#endif
