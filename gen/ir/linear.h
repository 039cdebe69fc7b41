/* Affine forms: a whole number as a constant plus multiples of atoms, which are nodes that cannot be taken
 * apart further. So 2 * (i + 1) - i is i + 2. The one form serves to compare lengths, to find affine accesses
 * and to prove that indices are in range. */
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

/* These are for i64 nodes. Two nodes with the same form have the same canonical node. */
Node node_of_form(const Linear *form);
Node canonical(Node node);
Node difference(Node a, Node b);

#endif
