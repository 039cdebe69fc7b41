/* The complex functions against long double libm. */
#include "loops.h"

#include <complex.h>
#include <math.h>

enum { SAMPLES = 1 << 13 };
typedef long double complex exact;
typedef enum function { QUOT, POW, SQRT, EXP, LOG, SIN, COS, COMPLEX_FUNCTIONS } function;
static const char *const names[COMPLEX_FUNCTIONS] = {"quot", "pow", "sqrt", "exp", "log", "sin", "cos"};

/* re + im * I would mix the parts if one is not finite. */
static exact from_parts(real re, real im) {
    union {
        real parts[2];
        exact whole;
    } z = {{re, im}};
    return z.whole;
}

#define EVALUATE(t, T)                                                                                       \
    static exact evaluate_##t(function f, exact x, exact y, kg_math math) {                                  \
        kg_##t a = {(T)creall(x), (T)cimagl(x)}, b = {(T)creall(y), (T)cimagl(y)}, z;                        \
        switch (f) {                                                                                         \
        case QUOT: z = kg_quot_##t(a, b, math); break;                                                       \
        case POW: z = kg_pow_##t(a, b, math); break;                                                         \
        case SQRT: z = kg_sqrt_##t(a, math); break;                                                          \
        case EXP: z = kg_exp_##t(a, math); break;                                                            \
        case LOG: z = kg_log_##t(a, math); break;                                                            \
        case SIN: z = kg_sin_##t(a, math); break;                                                            \
        default: z = kg_cos_##t(a, math); break;                                                             \
        }                                                                                                    \
        return from_parts(z.re, z.im);                                                                       \
    }
EVALUATE(c64, float)
EVALUATE(c128, double)

/* `dtype` is that of a part. */
static exact evaluate(kg_dtype dtype, function f, exact x, exact y, kg_math math) {
    exact z = (dtype == KG_F32 ? evaluate_c64 : evaluate_c128)(f, x, y, math);
    test_context("%s %s(%Lg%+Lgi, %Lg%+Lgi) = %Lg%+Lgi", kg_dtype_name(dtype), names[f], creall(x), cimagl(x),
                 creall(y), cimagl(y), creall(z), cimagl(z));
    return z;
}

static exact expected(function f, exact x, exact y) {
    switch (f) {
    case QUOT: return x / y;
    case POW: return cpowl(x, y);
    case SQRT: return csqrtl(x);
    case EXP: return cexpl(x);
    case LOG: return clogl(x);
    case SIN: return csinl(x);
    default: return ccosl(x);
    }
}

/* The error is relative to the whole number. That of a power grows with y log x, as its condition does. */
static void check_close(kg_dtype dtype, function f, exact x, exact y) {
    exact wanted = expected(f, x, y);
    if (!isfinite(test_round(dtype, 1.001 * creall(wanted))) ||
        !isfinite(test_round(dtype, 1.001 * cimagl(wanted))))
        return;
    real condition = f == POW ? 1 + cabsl(y * clogl(x)) : 1;
    if (!(condition < 1e4)) return;
    real size = fmaxl(cabsl(wanted), dtype == KG_F32 ? 0x1p-126 : 0x1p-1022);
    for (kg_math math = KG_MATH_LIBM; math <= KG_MATH_TUNED; math++) {
        real error = cabsl(evaluate(dtype, f, x, y, math) - wanted) / size;
        CHECK_NEAR(error / test_epsilon(dtype), 0, 4 * condition);
    }
}

static void finite_results_are_within_four_epsilons(void) {
    real *re = test_values(SAMPLES), *im = test_values(SAMPLES);
    for (kg_dtype dtype = KG_F32; dtype <= KG_F64; dtype++) {
        oracle_arguments(&oracles[FUNCTION_hypot], dtype, SAMPLES, re, im);
        for (int i = 0; i < SAMPLES; i++) {
            int64_t other = test_random_below(SAMPLES);
            if (!isfinite(re[i] + im[i] + re[other] + im[other])) continue;
            for (function f = QUOT; f < COMPLEX_FUNCTIONS; f++)
                check_close(dtype, f, from_parts(re[i], im[i]), from_parts(re[other], im[other]));
        }
    }
}

/* Where C leaves the sign of a zero or an infinity open, libm's choice is not asked for. */
static void check_part(real got, real wanted, bool signed_too) {
    if (isfinite(wanted) && wanted != 0) {
        CHECK_NEAR(got, wanted, 1e-6 * fabsl(wanted));
        return;
    }
    CHECK_EQ(fabsl(got), fabsl(wanted));
    if (signed_too && !isnan(wanted)) CHECK_EQ(copysignl(1, got), copysignl(1, wanted));
}

static void special_values_follow_c(void) {
    static const real parts[] = {0, -0.0, 1, -2, INFINITY, -INFINITY, NAN};
    const int count = COUNT_OF(parts);
    for (kg_dtype dtype = KG_F32; dtype <= KG_F64; dtype++)
        for (function f = SQRT; f < COMPLEX_FUNCTIONS; f++)
            for (int i = 0; i < 2 * count * count; i++) {
                exact x = from_parts(parts[i % count], parts[i / count % count]), wanted = expected(f, x, 0);
                exact got = evaluate(dtype, f, x, 0, i < count * count ? KG_MATH_LIBM : KG_MATH_TUNED);
                bool signed_too =
                    isfinite(f == EXP ? cimagl(x) : creall(x)) && !isnan(creall(x)) && !isnan(cimagl(x));
                check_part(creall(got), creall(wanted), signed_too);
                check_part(cimagl(got), cimagl(wanted), signed_too);
            }
}

static void check_equal(kg_dtype dtype, function f, exact x, exact y, real re, real im) {
    exact got = evaluate(dtype, f, x, y, KG_MATH_TUNED);
    CHECK_EQ(creall(got), test_round(dtype, re));
    CHECK_EQ(cimagl(got), test_round(dtype, im));
}

static void division_and_powers_have_their_limits(void) {
    for (kg_dtype dtype = KG_F32; dtype <= KG_F64; dtype++) {
        real huge = test_highest(dtype), tiny = dtype == KG_F32 ? 0x1p-149 : 0x1p-1074;
        check_equal(dtype, QUOT, 0, 1e-36, 0, 0);
        check_equal(dtype, QUOT, from_parts(huge, huge), from_parts(huge, huge), 1, 0);
        check_equal(dtype, QUOT, from_parts(-tiny, 7 * tiny), from_parts(tiny, tiny), 3, 4);
        check_equal(dtype, QUOT, from_parts(1, -2), 0, INFINITY, -INFINITY);
        check_equal(dtype, QUOT, from_parts(1, -2), from_parts(1, INFINITY), 0, 0);
        check_equal(dtype, QUOT, from_parts(INFINITY, 1), 2, INFINITY, 0.5);
        check_equal(dtype, QUOT, 1, from_parts(1, NAN), NAN, NAN);
        check_equal(dtype, POW, 0, 0, 1, 0);
        check_equal(dtype, POW, from_parts(NAN, 1), 0, 1, 0);
        check_equal(dtype, POW, 0, from_parts(2, 1), 0, 0);
        check_equal(dtype, POW, 0, -1, NAN, NAN);
    }
}

TEST_MAIN(TEST(finite_results_are_within_four_epsilons), TEST(special_values_follow_c),
          TEST(division_and_powers_have_their_limits))
