/* Polynomials in an op's lengths, in which the cost model counts bytes and operations. */
#ifndef KGEN_ANALYSIS_POLYNOMIAL_H
#define KGEN_ANALYSIS_POLYNOMIAL_H
#include "analysis/lengths.h"

/* A factor times some lengths, which are sorted by id. The batch's size counts as a length. So does an index
 * whose range comes from the data, which stands for the number of its values. */
typedef struct Monomial {
    double factor;
    Nodes lengths;
} Monomial;
typedef LIST(Monomial) Polynomial;

/* The lengths of an imagined call: `short_length` is short, if it is not NULL, and all others are `length`.
 */
typedef struct Sizes {
    double length;
    Node short_length;
} Sizes;

Polynomial product_of_lengths(double factor, Nodes lengths);
/* The number of iterations of a nest of loops over these indices. */
Polynomial iterations_of(Nodes indices);
/* a + factor * b */
Polynomial add_polynomials(Polynomial a, double factor, Polynomial b);
Polynomial multiply_polynomials(Polynomial a, Polynomial b);
double evaluate_polynomial(Polynomial polynomial, Sizes sizes);
/* Adds to the list the lengths that a call chooses freely, and on which the polynomial depends. */
void add_free_lengths(Nodes *lengths, Polynomial polynomial);
/* "8 * n * (w - 2) + 4 * n" */
const char *polynomial_text(Polynomial polynomial);

#endif
