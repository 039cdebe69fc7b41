/* The pass `check`. It checks an op by evaluating it symbolically, once for each specialisation: the result
 * of checking an expression is the node that computes it. An array is its element, written with index
 * parameters i0, i1, ...
 *
 *     y = a * x + 1    where x: f32[n]    gives the buffer    y: f32[n] = a * x[i0] + 1
 *
 * An expression with an error has the poison type, which causes no further errors, so checking goes on.
 *
 * Start at module.c, which calls ops.c for each op. That calls lets.c and assignments.c for each statement,
 * and they call expressions.c. A fn is checked at its first call, by fns.c and steps.c. Reductions and scans
 * share foldings.h. */
#ifndef KGEN_CHECK_CHECKER_H
#define KGEN_CHECK_CHECKER_H
#include "check/arrays.h"      /* shapes, loops, buffers and filters */
#include "check/context.h"     /* Checker, Frame and Value; scopes and errors */
#include "check/expressions.h" /* operators, subscripts and calls */
#include "check/precision.h"   /* lossy conversions, and the promotion of narrow integers */
#include "check/statements.h"  /* parameters, lets and assignments */
#include "check/types.h"       /* types and conversions */

#endif
