/* Whole numbers as a constant plus multiples of other nodes. The one form serves to compare lengths, to
 * find regular accesses and to prove indices. */
#ifndef KGEN_IR_LINEAR_H
#define KGEN_IR_LINEAR_H
#include "ir/build.h"

typedef struct Term {
    Node atom;
    Wide factor;
} Term;

typedef struct Linear {
    Wide constant;
    LIST(Term) terms; /* by the atoms' ids */
} Linear;

/* Equal to the node modulo its type's width: enough to prove it in a range that the type holds. */
const Linear *wrapping_form(Node node);
/* Equal to the node as a number. */
const Linear *exact_form(Node node);
const Linear *constant_form(Wide value);
/* a * x + b * y + constant, or NULL if that grows too large. Either form may be NULL too. */
const Linear *add_forms(Wide a, const Linear *x, Wide b, const Linear *y, Wide constant);
Wide factor_of(const Linear *form, Node atom);
Wide lowest_value(const Linear *form);

/* These are for i64 nodes. */
Node node_of_form(const Linear *form);
Node canonical(Node node);
Node difference(Node a, Node b);

#endif
