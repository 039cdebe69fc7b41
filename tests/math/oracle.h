/* The real functions, their bounds and true values, and the arguments that are hard for them. */
#ifndef KGEN_TESTS_MATH_ORACLE_H
#define KGEN_TESTS_MATH_ORACLE_H
#include "testing.h"

/* X(name, ULP allowed on the CPU, on a GPU in f32, and in f64, low, high). The GPU's are from the CUDA C++
 * Programming Guide. [low, high] is the function's most interesting range. */
/* clang-format off */
#define UNARY_FUNCTIONS(X)                                                                                   \
    X(sqrt, 0.5, 0, 0, 0, 4) X(rsqrt, 4, 2, 1, 0, 4) X(cbrt, 4, 1, 1, -8, 8)                                 \
    X(exp, 2, 2, 1, -750, 712) X(exp2, 4, 2, 1, -1080, 1030) X(expm1, 4, 1, 1, -45, 712)                     \
    X(log, 2, 1, 1, 0, 4) X(log2, 4, 1, 1, 0, 4) X(log10, 4, 2, 1, 0, 4)                                     \
    X(log1p, 4, 1, 1, -1, 3) X(sin, 2, 2, 2, -100, 100) X(cos, 2, 2, 2, -100, 100)                           \
    X(tan, 4, 4, 2, -100, 100) X(asin, 4, 2, 2, -1, 1) X(acos, 4, 2, 2, -1, 1)                               \
    X(atan, 4, 2, 2, -4, 4) X(sinh, 4, 3, 2, -712, 712) X(cosh, 4, 2, 1, -712, 712)                          \
    X(tanh, 4, 2, 1, -22, 22) X(asinh, 4, 3, 3, -4, 4) X(acosh, 4, 4, 3, 1, 4)                               \
    X(atanh, 4, 3, 2, -1, 1) X(erf, 4, 2, 2, -7, 7) X(erfc, 4, 4, 5, -7, 28)
/* clang-format on */
#define BINARY_FUNCTIONS(X) X(hypot, 4, 3, 2, -4, 4) X(pow, 4, 4, 2, -4, 4) X(atan2, 4, 3, 2, -4, 4)

#define FUNCTION_ID(name, ...) FUNCTION_##name,
enum { UNARY_FUNCTIONS(FUNCTION_ID) BINARY_FUNCTIONS(FUNCTION_ID) FUNCTIONS };
enum { UNARY_COUNT = FUNCTION_hypot };

typedef struct oracle {
    const char *name;
    double ulps, cuda_ulps[2], low, high;
    double (*unary)(double); /* libm's, which is quick and ample for f32; NULL if there are two arguments */
} oracle;
extern const oracle oracles[FUNCTIONS];

/* The true values come from MPFR, or in a build without it from long double libm. */
extern const char *const oracle_source;
real oracle_value(int function, real x, real y);
real *oracle_values(int function, int64_t count, const real *x, const real *y);

/* Fills x and y with numbers of type f32 or f64: first each pair of special values, as far as they fit, then
 * random ones of every size, subnormal and huge too, mixed with those near the function's edges. */
void oracle_arguments(const oracle *function, kg_dtype dtype, int64_t count, real *x, real *y);

/* Zeros, infinities, NaN, the ends of each range, and small whole numbers and halves, with both signs. */
enum { SPECIAL_VALUES = 40 };
real special_value(kg_dtype dtype, int index);

/* One ULP of a real float type at x. */
real last_place(kg_dtype dtype, real x);

/* The distance in ULP of `wanted`. It is infinite if only one is NaN, or if their signs differ, even at 0. */
double ulps_between(kg_dtype dtype, real got, real wanted);

#endif
