/* Arithmetic across types gives the true value. A long double holds every integer here exactly. */
#include "mixed.kg.h"
#include "testing.h"

#include <float.h>
#include <math.h>

static void narrow_integers_do_not_overflow(void) {
    enum { N = 300 };
    real *x = test_random(KG_U16, N, 0, 65535), *s = test_random(KG_I16, N, -32768, 32767),
         *b = test_random(KG_I8, N, -128, 127);
    x[0] = 65535, s[0] = -32768, b[0] = -128;
    kg_array *y = test_empty(), *floats = test_empty(), *wrapped = test_empty();
    CHECK_OK(mixed_narrow(test_array(KG_U16, DENSE, x, KG_SHAPE(N)),
                          test_array(KG_I16, DENSE, s, KG_SHAPE(N)), test_array(KG_I8, DENSE, b, KG_SHAPE(N)),
                          y, floats, wrapped, test_stream));
    const real *got = test_read(y), *got_floats = test_read(floats), *got_wrapped = test_read(wrapped);
    for (int64_t i = 0; i < N; i++) {
        real square = x[i] * x[i];
        const real wanted[] = {square,
                               square * x[i],
                               s[i] * s[i] * s[i],
                               2 * s[i] * s[i],
                               floorl(square / 65536),
                               floorl(square / 3),
                               x[i] * 100000,
                               square > 2e9L,
                               fmaxl(square, 5) + 1,
                               square + 7,
                               fabsl(b[i])};
        for (int k = 0; k < COUNT_OF(wanted); k++) CHECK_EQ(got[i * COUNT_OF(wanted) + k], wanted[k]);
        CHECK_EQ(got_floats[2 * i], square);
        CHECK_EQ(got_floats[2 * i + 1], sqrt((double)(2 * s[i] * s[i])));
        CHECK_EQ(got_wrapped[i], test_round(KG_I32, square));
    }
}

static void totals_of_narrow_products(void) {
    kg_array *total = test_empty(), *average = test_empty(), *top = test_empty(), *running = test_empty(),
             *bins = test_empty();
    CHECK_OK(
        mixed_narrow_totals(TEST_LIST(KG_U16, 65535, 1), total, average, top, running, bins, test_stream));
    CHECK_LIST(total, 4294836226);
    CHECK_LIST(average, 2147418113);
    CHECK_LIST(top, 4294836225);
    CHECK_LIST(running, 4294836225, 4294836226);
    CHECK_LIST(bins, 4294836226);
}

static void negative_exponents_give_fractions(void) {
    kg_array *y = test_empty(), *large = test_empty();
    CHECK_OK(mixed_integer_powers(TEST_LIST(KG_F32, 1), TEST_LIST(KG_I32, 40), large, test_stream));
    CHECK_NEAR(test_read(large)[2], 0x1p40, 0x1p40 * 4 * FLT_EPSILON);
    CHECK_OK(mixed_integer_powers(TEST_LIST(KG_F32, 10, 10), TEST_LIST(KG_I32, -2, 3), y, test_stream));
    CHECK_CLOSE(y, VALUES(0.01, 2.5, 2.5, -2.5, 2.5, 2, 0, 0.01, 10.0 / 9, 80, 230, 80, 10.0 / 9, 80), 14,
                4 * FLT_EPSILON, 0);
}

static void powers_keep_their_bound(void) {
    enum { N = 4000, BOUND = 4 };
    static const int exponents[] = {-16, -7, -3, -2, -1, 3, 5, 6, 15, 16};
    static const real edges[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, 1e20, -1e-20, 2, -1, 1e-44, 3e38};
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_F64) {
        int digits = dtype == KG_F32 ? FLT_MANT_DIG : DBL_MANT_DIG,
            range = dtype == KG_F32 ? FLT_MAX_EXP : DBL_MAX_EXP;
        real *x = test_random(dtype, N, -2, 2);
        for (int i = 0; i < N; i++)
            x[i] =
                test_round(dtype, i < COUNT_OF(edges)
                                      ? edges[i]
                                      : ldexpl(x[i], (int)test_random_between(-range, range) / (1 + i % 16)));
        kg_array *y = test_empty();
        CHECK_OK(mixed_powers(test_array(dtype, DENSE, x, KG_SHAPE(N)), y, test_stream));
        const real *got = test_read(y);
        for (int i = 0; i < N; i++)
            for (int k = 0; k < COUNT_OF(exponents); k++, got++) {
                real exact = powl(x[i], exponents[k]), nearest = test_round(dtype, exact);
                test_context("pow(%La, %d)", x[i], exponents[k]);
                if (!isfinite(nearest) || exact == 0) {
                    CHECK_EQ(*got, nearest);
                    CHECK(isnan(nearest) || !signbit(*got) == !signbit(nearest));
                } else {
                    CHECK_NEAR(*got, exact, ldexpl(BOUND, (int)fmax(ilogbl(exact), 2 - range) + 1 - digits));
                }
            }
    }
}

static void check_order(kg_dtype whole, kg_dtype fraction) {
    static const real centres[] = {0,       0x1p24L,  0x1p30L, 0x1p31L,  -0x1p31L,  0x1p53L,
                                   0x1p63L, -0x1p63L, 0x1p64L, INFINITY, -INFINITY, NAN};
    enum { REACH = 3, N = COUNT_OF(centres) * (2 * REACH + 1) };
    real *k = test_values(N), *x = test_values(N), *wanted = test_values((int64_t)N * N);
    for (int i = 0; i < N; i++) {
        real centre = centres[i % COUNT_OF(centres)];
        int offset = i / COUNT_OF(centres) - REACH;
        k[i] = fmaxl(fminl(centre + offset, test_highest(whole)), test_lowest(whole));
        x[i] = test_round(fraction, centre + offset * fmaxl(0.5, fabsl(centre) * test_epsilon(fraction) / 2));
    }
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            wanted[i * N + j] = (k[i] < x[j]) + 2 * (k[i] <= x[j]) + 4 * (k[i] == x[j]) + 8 * (x[j] < k[i]) +
                                16 * (x[j] <= k[i]) + 32 * (x[j] != k[i]);
    kg_array *bits = test_empty();
    CHECK_OK(mixed_order(test_array(whole, DENSE, k, KG_SHAPE(N, 1)),
                         test_array(fraction, DENSE, x, KG_SHAPE(N)), bits, test_stream));
    CHECK_VALUES(bits, wanted, (int64_t)N * N);
}

static void integers_and_floats_compare_exactly(void) {
    FOR_EACH(kg_dtype, whole, KG_I32, KG_I64, KG_U64) {
        check_order(whole, KG_F32);
        check_order(whole, KG_F64);
    }
    kg_array *y = test_empty();
    CHECK_OK(mixed_beside_literals(TEST_LIST(KG_I64, 0x1p53L + 1, 0x1p53L),
                                   TEST_LIST(KG_F32, 0x1p24L, 0x1p24L + 2), y, test_stream));
    CHECK_LIST(y, 1, 1, 0, 0);
}

/* That a sum is not above a limit says nothing of one term if the other is NaN. */
static void a_nan_hides_nothing_about_the_other_term(void) {
    kg_array *y = test_empty();
    CHECK_OK(
        mixed_beside_nan(TEST_LIST(KG_F32, NAN, NAN, 4), TEST_LIST(KG_F32, 1e30, 1, 1e30), y, test_stream));
    CHECK_LIST(y, 1, 0, 2);
}

static void random_halves_are_below_one(void) {
    enum { N = 20000 };
    FOR_EACH(kg_dtype, dtype, KG_F16, KG_BF16) {
        kg_array *flat = test_empty(), *bell = test_empty(), *fine_flat = test_empty(),
                 *fine_bell = test_empty();
        CHECK_OK(mixed_random_halves(test_device, dtype, N, flat, bell, fine_flat, fine_bell, test_stream));
        real *fractions = test_read(fine_flat), *normals = test_read(fine_bell),
             step = test_epsilon(dtype) / 2;
        int rounding_to_one = 0;
        for (int i = 0; i < N; i++) {
            rounding_to_one += test_round(dtype, fractions[i]) == 1;
            fractions[i] = floorl(fractions[i] / step) * step;
            normals[i] = test_round(dtype, normals[i]);
        }
        CHECK(rounding_to_one > 0);
        CHECK_VALUES(flat, fractions, N);
        CHECK_VALUES(bell, normals, N);
    }
}

static void an_update_can_run_for_each_batch_element(void) {
    FOR_EACH(int64_t, batch, 0, 3) {
        kg_array *seen = test_empty(), *bins = test_empty(), *once = test_empty();
        CHECK_OK(mixed_counters(test_array(KG_F32, DENSE, test_values(6), KG_SHAPE(2, batch)), 5, seen, bins,
                                once, test_stream));
        CHECK_LIST(seen, 2 * batch);
        CHECK_LIST(bins, 0, 10 * batch);
        CHECK_LIST(once, 1);
    }
}

TEST_MAIN(TEST(narrow_integers_do_not_overflow), TEST(totals_of_narrow_products),
          TEST(negative_exponents_give_fractions), TEST(powers_keep_their_bound),
          TEST(integers_and_floats_compare_exactly), TEST(a_nan_hides_nothing_about_the_other_term),
          TEST(random_halves_are_below_one), TEST(an_update_can_run_for_each_batch_element))
