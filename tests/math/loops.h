/* The maths functions inside vector loops, as generated code has them. */
#ifndef KGEN_TESTS_MATH_LOOPS_H
#define KGEN_TESTS_MATH_LOOPS_H
#include "oracle.h"

#include <kgen/kernel/math.h>

/* out[i] = f(x[i], y[i]). Functions of one argument ignore y. */
typedef void loop(int64_t count, const void *x, const void *y, void *out);

/* Defines a loop over `value`, an expression of a = x[i] and b = y[i]. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a pragma takes none */
#define LOOP(name, attributes, pragma, X, Y, Out, value)                                                     \
    attributes void name(int64_t count, const void *x, const void *y, void *out) {                           \
        pragma for (int64_t i = 0; i < count; i++) {                                                         \
            X a = ((const X *)x)[i];                                                                         \
            KG_UNUSED Y b = ((const Y *)y)[i];                                                               \
            ((Out *)out)[i] = value;                                                                         \
        }                                                                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

extern loop complex_product; /* of c128, from real arithmetic */
extern loop widen_f16, narrow_f16, widen_bf16, narrow_bf16;
extern loop i64_from_f64, u64_from_f64, f64_from_i64, f64_from_u64, f32_from_i64, f32_from_u64;

/* Skips the case if this CPU cannot run them. */
void require_vector_loops(void);

#endif
