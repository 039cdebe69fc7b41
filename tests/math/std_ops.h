/* The real functions as the standard library's ops. */
#ifndef KGEN_TESTS_MATH_STD_OPS_H
#define KGEN_TESTS_MATH_STD_OPS_H
#include "oracle.h"

#include "kg_math.kg.h"
#include "kg_trig.kg.h"

#define MATH(name) [FUNCTION_##name] = kg_math_##name
#define TRIG(name) [FUNCTION_##name] = kg_trig_##name
static kg_status (*const unary_ops[UNARY_COUNT])(const kg_array *, kg_array *, kg_stream) = {
    MATH(sqrt),  MATH(rsqrt), MATH(cbrt), MATH(exp),  MATH(exp2), MATH(expm1), MATH(log),   MATH(log2),
    MATH(log10), MATH(log1p), MATH(erf),  MATH(erfc), TRIG(sin),  TRIG(cos),   TRIG(tan),   TRIG(asin),
    TRIG(acos),  TRIG(atan),  TRIG(sinh), TRIG(cosh), TRIG(tanh), TRIG(asinh), TRIG(acosh), TRIG(atanh)};
static kg_status (*const binary_ops[FUNCTIONS])(const kg_array *, const kg_array *, kg_array *,
                                                kg_stream) = {MATH(hypot), MATH(pow), TRIG(atan2)};

/* Functions of one argument ignore y. */
static inline kg_status call_function(int function, const kg_array *x, const kg_array *y, kg_array *out) {
    if (function < UNARY_COUNT) return unary_ops[function](x, out, test_stream);
    return binary_ops[function](x, y, out, test_stream);
}

#endif
