/* Rounding, the parts of floats, and random numbers. tests/math has kg_math and kg_trig. */
#include "common.h"

#include "kg_float.kg.h"
#include "kg_random.kg.h"

#include <stdlib.h>

static void floats_round_and_classify(void) {
    FOR_FLOATS(t) {
        test_context("%s", kg_dtype_name(t));
        const real *a = operands(t, 1);
        kg_array *x = vector_of(t, a);
        CHECK_EACH(apply(kg_float_floor, x), t, floorl(a[i]));
        CHECK_EACH(apply(kg_float_ceil, x), t, ceill(a[i]));
        CHECK_EACH(apply(kg_float_trunc, x), t, truncl(a[i]));
        CHECK_EACH(apply(kg_float_round, x), t, roundl(a[i]));
        CHECK_EACH(apply(kg_float_rint, x), t, rintl(a[i]));
        CHECK_EACH(apply(kg_float_isnan, x), KG_BOOL, isnan(a[i]) != 0);
        CHECK_EACH(apply(kg_float_isinf, x), KG_BOOL, isinf(a[i]) != 0);
        CHECK_EACH(apply(kg_float_isfinite, x), KG_BOOL, isfinite(a[i]) != 0);
    }
}

static real fused(kg_dtype dtype, real a, real b, real c) {
    return dtype == KG_F32 ? fmaf((float)a, (float)b, (float)c) : fma((double)a, (double)b, (double)c);
}

static void floats_come_apart_and_together(void) {
    FOR_FLOATS(t) {
        test_context("%s", kg_dtype_name(t));
        const real *a = operands(t, 1), *b = operands(t, SPECIAL_VALUES),
                   *shift = test_random(KG_I32, LENGTH, -300, 300);
        kg_array *x = vector_of(t, a), *y = vector_of(t, b);
        CHECK_EACH(combine(kg_float_copysign, x, y), t, copysignl(a[i], b[i]));
        CHECK_EACH(combine(kg_float_fmod, x, y), t, fmodl(a[i], b[i]));
        CHECK_EACH(combine(kg_float_ldexp, x, vector_of(KG_I32, shift)), t, ldexpl(a[i], (int)shift[i]));

        /* Adding the negated product leaves the product's rounding error. */
        real *c = test_values(LENGTH);
        for (int i = 0; i < LENGTH; i++) c[i] = test_round(t, -a[i] * b[i]);
        kg_array *sum = test_empty(), *mantissa = test_empty(), *exponent = test_empty();
        CHECK_OK(kg_float_fma(x, y, vector_of(t, c), sum, test_stream));
        CHECK_EACH(sum, t, fused(t, a[i], b[i], c[i]));

        int ignored;
        CHECK_OK(kg_float_frexp(x, mantissa, exponent, test_stream));
        CHECK_EACH(mantissa, t, frexpl(a[i], &ignored));
        CHECK_EACH(exponent, KG_I32, isfinite(a[i]) && a[i] != 0 ? logbl(a[i]) + 1 : 0);
    }
}

typedef kg_status random_op(kg_device, kg_dtype, int64_t n, uint64_t seed, uint64_t first, kg_array *,
                            kg_stream);

static kg_array *draw(random_op *op, kg_dtype dtype, int64_t n, uint64_t seed, uint64_t first) {
    kg_array *y = test_empty();
    CHECK_OK(op(test_device, dtype, n, seed, first, y, test_stream));
    return y;
}

static int compare_reals(const void *a, const void *b) {
    real x = *(const real *)a, y = *(const real *)b;
    return (x > y) - (x < y);
}

static real uniform_cdf(real x) { return x; }
static real normal_cdf(real x) { return erfcl(-x / sqrtl(2)) / 2; }

static void check_stream(random_op *op, kg_dtype dtype, real (*cdf)(real)) {
    enum { COUNT = 20000, SKIPPED = 77 };
    real *values = test_read(draw(op, dtype, COUNT, 5, 0));
    CHECK_VALUES(draw(op, dtype, LENGTH, 5, SKIPPED), values + SKIPPED, LENGTH);
    CHECK(*test_read(draw(op, dtype, 1, 6, 0)) != values[0]);

    real neighbours = 0; /* their covariance has a deviation of 1 / (12 sqrt(COUNT)) */
    for (int i = 1; i < COUNT; i++) neighbours += (cdf(values[i]) - 0.5) * (cdf(values[i - 1]) - 0.5) / COUNT;
    CHECK_NEAR(neighbours, 0, 4 / (12 * sqrt(COUNT)));

    /* Kolmogorov and Smirnov's test, at the level 0.001. */
    qsort(values, COUNT, sizeof *values, compare_reals);
    for (int i = 0; i < COUNT; i++) CHECK_NEAR(cdf(values[i]), (i + 0.5) / COUNT, 1.95 / sqrt(COUNT));
}

static void random_numbers_follow_their_laws(void) {
    FOR_FLOATS(t) {
        test_context("%s", kg_dtype_name(t));
        check_stream(kg_random_uniform, t, uniform_cdf);
        check_stream(kg_random_normal, t, normal_cdf);
    }
    /* The leading bits of Philox's published answer for key 0 and counter 0. */
    CHECK_LIST(draw(kg_random_uniform, KG_BF16, 1, 0, 0), 0x66 * 0x1p-8);
    CHECK_LIST(draw(kg_random_uniform, KG_F16, 1, 0, 0), (0x6627 >> 5) * 0x1p-11);
    CHECK_LIST(draw(kg_random_uniform, KG_F32, 1, 0, 0), 0x6627E8 * 0x1p-24);
    CHECK_LIST(draw(kg_random_uniform, KG_F64, 1, 0, 0), (UINT64_C(0x6627E8D5E169C58D) >> 11) * 0x1p-53L);
}

TEST_MAIN(TEST(floats_round_and_classify), TEST(floats_come_apart_and_together),
          TEST(random_numbers_follow_their_laws))
