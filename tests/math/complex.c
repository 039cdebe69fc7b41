/* The complex functions, as an op, against long double libm. Prints the largest errors, in epsilons. */
#include "measure.h"

#include "numbers.kg.h"

#include <complex.h>
#include <math.h>

typedef long double complex exact;
typedef enum function { QUOT, POW, SQRT, EXP, LOG, SIN, COS, COMPLEX_FUNCTIONS } function;
static const char *const names[COMPLEX_FUNCTIONS] = {"quot", "pow", "sqrt", "exp", "log", "sin", "cos"};
/* The column of each function in the output of numbers_complexes. */
static const int columns[COMPLEX_FUNCTIONS] = {3, 13, 8, 9, 10, 11, 12};
enum { COLUMNS = 14, ABS_AND_ARG = 5 };

/* re + im * I would mix the parts if one is not finite. */
static exact from_parts(real re, real im) {
    union {
        real parts[2];
        exact whole;
    } z = {{re, im}};
    return z.whole;
}

static kg_dtype complex_of(kg_dtype part) { return part == KG_F32 ? KG_C64 : KG_C128; }

/* A row of COLUMNS results for each x and y. Here and below, `dtype` is that of a part. */
static const exact *evaluate_all(kg_dtype dtype, int64_t count, const exact *x, const exact *y) {
    kg_array *out = test_empty();
    CHECK_OK(numbers_complexes(vector_of(complex_of(dtype), (const real *)x, count),
                               vector_of(complex_of(dtype), (const real *)y, count), out, test_stream));
    CHECK_SHAPE(out, count, COLUMNS);
    return (const exact *)test_read(out);
}

static void describe(kg_dtype dtype, function f, exact x, exact y, exact z) {
    test_context("%s %s(%La%+Lai, %La%+Lai) = %Lg%+Lgi", kg_dtype_name(dtype), names[f], creall(x), cimagl(x),
                 creall(y), cimagl(y), creall(z), cimagl(z));
}

static exact evaluate(kg_dtype dtype, function f, exact x, exact y) {
    exact z = evaluate_all(dtype, 1, &x, &y)[columns[f]];
    test_release();
    describe(dtype, f, x, y, z);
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

/* In epsilons. CUDA's real functions have wider bounds than the errors of ours. */
static const double BOUND = 4;

/* The error is relative to the result's magnitude. That of a power may grow with |y log x|, its condition
 * number. */
static double error_of(kg_dtype dtype, function f, exact x, exact y, exact got) {
    if (!isfinite(creall(x) + cimagl(x) + creall(y) + cimagl(y))) return 0;
    real condition = f == POW ? 1 + cabsl(y * clogl(x)) : 1;
    if (!(condition < 1e4)) return 0;
    exact wanted = expected(f, x, y);
    real margin = 1 + 8 * condition * test_epsilon(dtype);
    if (!isfinite(test_round(dtype, margin * creall(wanted))) ||
        !isfinite(test_round(dtype, margin * cimagl(wanted))))
        return 0;
    real size = fmaxl(cabsl(wanted), dtype == KG_F32 ? 0x1p-126 : 0x1p-1022);
    real error = cabsl(got - wanted) / size / test_epsilon(dtype) / condition;
    return isnan(error) ? INFINITY : (double)error;
}

static void check_real(int id, kg_dtype dtype, real a, real b, real got) {
    if (!is_within(bound_of(id, dtype), dtype, got, oracle_value(id, a, b)))
        test_fail(__FILE__, __LINE__, "%s(%La, %La) is not %La", oracles[id].name, a, b, got);
}

static void measure_round(kg_dtype dtype, double worst[COMPLEX_FUNCTIONS]) {
    real *re = test_values(SAMPLES), *im = test_values(SAMPLES);
    exact *x = test_alloc(SAMPLES, sizeof *x), *y = test_alloc(SAMPLES, sizeof *y);
    oracle_arguments(&oracles[FUNCTION_hypot], dtype, SAMPLES, re, im);
    for (int i = 0; i < SAMPLES; i++) x[i] = from_parts(re[i], im[i]);
    for (int i = 0; i < SAMPLES; i++) y[i] = x[test_random_below(SAMPLES)];
    const exact *row = evaluate_all(dtype, SAMPLES, x, y);
    for (int i = 0; i < SAMPLES; i++, row += COLUMNS) {
        check_real(FUNCTION_hypot, dtype, re[i], im[i], creall(row[ABS_AND_ARG]));
        check_real(FUNCTION_atan2, dtype, im[i], re[i], cimagl(row[ABS_AND_ARG]));
        for (function f = QUOT; f < COMPLEX_FUNCTIONS; f++) {
            double error = error_of(dtype, f, x[i], y[i], row[columns[f]]);
            if (error > BOUND) describe(dtype, f, x[i], y[i], row[columns[f]]);
            worst[f] = fmax(worst[f], error);
        }
    }
    test_release();
}

static void finite_results_keep_their_bound(void) {
    double c64[COMPLEX_FUNCTIONS] = {0}, c128[COMPLEX_FUNCTIONS] = {0}, worst = 0;
    for (long round = sample_rounds(); round > 0; round--) {
        measure_round(KG_F32, c64);
        measure_round(KG_F64, c128);
    }
    puts("| Function | c64 | c128 |");
    for (function f = QUOT; f < COMPLEX_FUNCTIONS; f++) {
        printf("| `%s` | %.2f | %.2f |\n", names[f], c64[f], c128[f]);
        worst = fmax(worst, fmax(c64[f], c128[f]));
    }
    CHECK_NEAR(worst, 0, BOUND);
}

/* Where C leaves the sign of a zero or an infinity unspecified, either is accepted. */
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
            for (int i = 0; i < count * count; i++) {
                exact x = from_parts(parts[i % count], parts[i / count]), wanted = expected(f, x, 0);
                exact got = evaluate(dtype, f, x, 0);
                bool signed_too =
                    isfinite(f == EXP ? cimagl(x) : creall(x)) && !isnan(creall(x)) && !isnan(cimagl(x));
                check_part(creall(got), creall(wanted), signed_too);
                check_part(cimagl(got), cimagl(wanted), signed_too);
            }
}

static void check_equal(kg_dtype dtype, function f, exact x, exact y, real re, real im) {
    exact got = evaluate(dtype, f, x, y);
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

TEST_MAIN(TEST(finite_results_keep_their_bound), TEST(special_values_follow_c),
          TEST(division_and_powers_have_their_limits))
