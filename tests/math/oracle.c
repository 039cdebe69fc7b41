#include "oracle.h"

#include <float.h>
#include <math.h>
#include <string.h>

static double rsqrt(double x) { return 1 / sqrt(x); }

#define UNARY(name, ulps, f32, f64, low, high) {#name, ulps, {f32, f64}, low, high, name},
#define BINARY(name, ulps, f32, f64, low, high) {#name, ulps, {f32, f64}, low, high, NULL},
const oracle oracles[FUNCTIONS] = {UNARY_FUNCTIONS(UNARY) BINARY_FUNCTIONS(BINARY)};

static real rounded(kg_dtype dtype, real x) { return dtype == KG_F32 ? (real)(float)x : (real)(double)x; }

static int digits(kg_dtype dtype) {
    return dtype == KG_F64 ? DBL_MANT_DIG : dtype == KG_F32 ? FLT_MANT_DIG : dtype == KG_F16 ? 11 : 8;
}

static real min_normal(kg_dtype dtype) {
    return dtype == KG_F64 ? DBL_MIN : dtype == KG_F16 ? 0x1p-14 : FLT_MIN;
}

real special_value(kg_dtype dtype, int index) {
    real epsilon = ldexpl(1, 1 - digits(dtype)), min = min_normal(dtype);
    real highest = dtype == KG_F32 ? FLT_MAX : DBL_MAX;
    /* The numbers of each type that are nearest to a multiple of pi / 2. */
    real nearly_turns = dtype == KG_F32 ? 16367173 * 0x1p72L : 6381956970095103 * 0x1p797L;
    const real sizes[SPECIAL_VALUES / 2] = {0,
                                            1,
                                            INFINITY,
                                            NAN,
                                            2,
                                            3,
                                            0.5,
                                            2.5,
                                            1000,
                                            min * epsilon,
                                            min * (1 - epsilon),
                                            min,
                                            highest,
                                            1 - epsilon / 2,
                                            1 + epsilon,
                                            1 / epsilon + 1,
                                            logl(highest),
                                            logl(2 * highest),
                                            acosl(0),
                                            nearly_turns};
    real size = rounded(dtype, sizes[index / 2]);
    return index % 2 ? -size : size;
}

static real any_bits(kg_dtype dtype) {
    uint64_t bits = test_random_bits();
    float narrow;
    double wide;
    memcpy(&narrow, &bits, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return dtype == KG_F32 ? narrow : wide;
}

/* With bits to spare, so that the last of an f64 is random too. */
static real between(real low, real high) {
    return low + (high - low) * ldexpl((real)test_random_bits(), -64);
}
static real of_size(int low, int high) {
    return ldexpl(between(-1, 1), low + (int)test_random_below(high - low));
}

static real random_argument(const oracle *function, kg_dtype dtype) {
    switch (test_random_below(10)) {
    case 0: return any_bits(dtype);
    case 1: return of_size(-60, 60);
    case 2: return (test_random_below(2) ? 1 : -1) + of_size(-digits(dtype), 0);
    case 3: return rintl(of_size(1, digits(dtype))) * acosl(0);
    case 4: return of_size(-3, 3);
    /* The division gives it an f32's eighth of the exponents. */
    case 5: return between(function->low, function->high) / 7;
    case 6: return of_size(-digits(dtype), 3) * min_normal(dtype);
    case 7: return of_size(-digits(dtype), 1) * test_highest(dtype);
    default: return between(function->low, function->high);
    }
}

static real second_argument(const oracle *function, kg_dtype dtype, real x) {
    switch (test_random_below(4)) {
    case 0: return x * of_size(-3, 3);
    case 1: return rintl(of_size(1, 8));
    /* A power anywhere from underflow to overflow. */
    case 2: return between(-1.1, 1.1) * logl(min_normal(dtype)) / logl(fabsl(x));
    default: return random_argument(function, dtype);
    }
}

void oracle_arguments(const oracle *function, kg_dtype dtype, int64_t count, real *x, real *y) {
    int specials = function->unary ? SPECIAL_VALUES : SPECIAL_VALUES * SPECIAL_VALUES;
    for (int64_t i = 0; i < count; i++) {
        bool special = i < specials;
        x[i] = special ? special_value(dtype, (int)i % SPECIAL_VALUES)
                       : rounded(dtype, random_argument(function, dtype));
        if (function->unary) continue;
        y[i] = special ? special_value(dtype, (int)i / SPECIAL_VALUES)
                       : rounded(dtype, second_argument(function, dtype, x[i]));
    }
}

real last_place(kg_dtype dtype, real x) {
    return ldexpl(1, ilogbl(fmaxl(fabsl(x), min_normal(dtype))) - (digits(dtype) - 1));
}

double ulps_between(kg_dtype dtype, real got, real wanted) {
    if (isnan(got) || isnan(wanted)) return isnan(got) && isnan(wanted) ? 0 : INFINITY;
    if (!signbit(got) != !signbit(wanted)) return INFINITY;
    if (got == wanted || (isinf(got) && isinf(test_round(dtype, wanted)))) return 0;
    if (isinf(wanted)) return INFINITY;
    /* An infinity counts as the number one ULP above the largest finite one. */
    if (isinf(got)) got = copysignl(4 / min_normal(dtype), got);
    return (double)(fabsl(got - wanted) / last_place(dtype, wanted));
}
