/* Scans and reductions give what one loop from left to right would. */
#include "folds.kg.h"
#include "testing.h"

#include <math.h>

static int64_t longest(void) { return test_small ? 5000 : 300000; }

static kg_array *vector(kg_dtype dtype, const real *values, int64_t n) {
    return test_array(dtype, DENSE, values, KG_SHAPE(n));
}

static kg_array *single(kg_dtype dtype, real value) { return test_array(dtype, DENSE, &value, 0, NULL); }

static void scan_starts_once(void) {
    FOR_LENGTHS(n, longest()) {
        const real starts[] = {100, -7};
        real *x = test_random(KG_I32, 2 * n, -9, 9), *wanted = test_values(2 * n);
        for (int64_t i = 0; i < 2 * n; i++) wanted[i] = (i % n ? wanted[i - 1] : starts[i / n]) + x[i];
        kg_array *y = test_empty();
        CHECK_OK(folds_running(test_array(KG_F32, DENSE, x, KG_SHAPE(2, n)), vector(KG_F32, starts, 2), y,
                               test_stream));
        CHECK_VALUES(y, wanted, 2 * n);
        test_release();
    }
}

static real *odd_numbers(int64_t n) {
    real *values = test_values(n);
    for (int64_t i = 0; i < n; i++) values[i] = 2 * test_random_below(1000) + 1;
    return values;
}

static void scan_starts_on_the_left(void) {
    FOR_LENGTHS(n, longest()) {
        real *a = odd_numbers(n), *b = test_random(KG_U32, n, 0, 1000), *wanted = test_values(n + 1);
        wanted[0] = 5;
        for (int64_t i = 0; i < n; i++) wanted[i + 1] = (uint32_t)a[i] * (uint32_t)wanted[i] + (uint32_t)b[i];
        kg_array *through = test_empty(), *before = test_empty();
        CHECK_OK(
            folds_running_maps(vector(KG_U32, a, n), vector(KG_U32, b, n), through, before, test_stream));
        CHECK_VALUES(through, wanted + 1, n);
        CHECK_VALUES(before, wanted, n);
        test_release();
    }
}

static void reduce_starts_once(void) {
    FOR_LENGTHS(n, longest()) {
        real *x = test_random(KG_I32, 3 * n, -9, 9), rows[] = {100, 100, 100}, digits[] = {7, 7, 7};
        real total = 1000, low = 5;
        for (int64_t i = 0; i < 3 * n; i++) {
            total += x[i];
            low = fminl(low, x[i]);
            if (x[i] <= 0) continue;
            rows[i / n] += x[i];
            digits[i / n] = test_round(KG_I32, 2 * digits[i / n] + x[i]);
        }
        kg_array *out[] = {test_empty(), test_empty(), test_empty(), test_empty()};
        CHECK_OK(folds_totals(test_array(KG_I32, DENSE, x, KG_SHAPE(3, n)), 1000, out[0], out[1], out[2],
                              out[3], test_stream));
        CHECK_VALUES(out[0], rows, 3);
        CHECK_VALUES(out[1], digits, 3);
        CHECK_LIST(out[2], total);
        CHECK_LIST(out[3], low);
        test_release();
    }
}

static void each_range_starts_once(void) {
    real *x = test_values(5000);
    for (int i = 0; i < 5000; i++) x[i] = 1;
    kg_array *y = test_empty();
    CHECK_OK(folds_range_totals(vector(KG_I32, x, 5000), TEST_LIST(KG_I64, 0, 7, 9, 1),
                                TEST_LIST(KG_I64, 3, 7, 2, 5000), y, test_stream));
    CHECK_LIST(y, 103, 100, 100, 5099);
}

static void reduce_keeps_the_order(void) {
    FOR_LENGTHS(n, longest()) {
        real *a = odd_numbers(2 * n), *b = test_random(KG_U32, 2 * n, 0, 1000), all[] = {5, 5},
             odd[] = {5, 5};
        for (int64_t i = 0; i < 2 * n; i++) {
            all[i / n] = (uint32_t)a[i] * (uint32_t)all[i / n] + (uint32_t)b[i];
            if ((uint32_t)b[i] % 2) odd[i / n] = (uint32_t)a[i] * (uint32_t)odd[i / n] + (uint32_t)b[i];
        }
        kg_array *y = test_empty(), *z = test_empty();
        CHECK_OK(folds_composed(test_array(KG_U32, DENSE, a, KG_SHAPE(2, n)),
                                test_array(KG_U32, DENSE, b, KG_SHAPE(2, n)), y, z, test_stream));
        CHECK_VALUES(y, all, 2);
        CHECK_VALUES(z, odd, 2);
        test_release();
    }
}

static void ties_go_as_in_a_loop(void) {
    FOR_EACH(test_layout, layout, DENSE, TRANSPOSED)
    FOR_LENGTHS(n, longest()) {
        real *x = test_random(KG_I32, 3 * n, -20, 20), last = 9;
        int64_t first = -1;
        for (int64_t i = 0; i < 3 * n; i++) {
            if (first < 0 || x[i] < x[first]) first = i;
            if (x[i] != 0) last = x[i];
        }
        kg_array *y = test_empty(), *z = test_empty();
        CHECK_OK(folds_chosen(test_array(KG_I32, layout, x, KG_SHAPE(3, n)), y, z, test_stream));
        CHECK_LIST(y, first);
        CHECK_LIST(z, last);
        test_release();
    }
}

static void sums_in_fns_do_not_drift(void) {
    int64_t n = test_small ? 100000 : 3000000;
    real tenth = test_round(KG_F16, 0.1L), *x = test_values(n), total = tenth * n;
    for (int64_t i = 0; i < n; i++) x[i] = tenth;
    FOR_EACH(int64_t, w, 1, 100, n) {
        kg_array *out[] = {test_empty(), test_empty(), test_empty(), test_empty()};
        int64_t h = n / w;
        CHECK_OK(folds_looped_sums(test_array(KG_F16, DENSE, x, KG_SHAPE(h, w)), single(KG_I64, h), out[0],
                                   out[1], out[2], out[3], test_stream));
        CHECK_CLOSE(out[0], VALUES(total), 1, 1e-6, 0);
        CHECK_CLOSE(out[1], VALUES(tenth * tenth * w), 1, 2e-6, 0);
        CHECK_CLOSE(out[2], VALUES(total + 3), 1, 1e-6, 0);
        CHECK_CLOSE(out[3], VALUES(total, -total), 1, 1e-6, 0);
    }
}

static void sums_in_fns_keep_an_infinity(void) {
    real *x = test_values(1000);
    x[3] = INFINITY;
    kg_array *out[] = {test_empty(), test_empty(), test_empty(), test_empty()};
    CHECK_OK(folds_looped_sums(test_array(KG_F16, DENSE, x, KG_SHAPE(1, 1000)), single(KG_I64, 0), out[0],
                               out[1], out[2], out[3], test_stream));
    CHECK_LIST(out[0], INFINITY);
    CHECK_LIST(out[2], 3);
    CHECK_LIST(out[3], INFINITY, -INFINITY);
}

static void alternating_factors_stay_in_range(void) {
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_F64)
    FOR_EACH(int64_t, n, 0, 78, 1000, test_small ? 20000 : 1000000)
    FOR_EACH(test_layout, layout, DENSE, TRANSPOSED) {
        real *x = test_values(2 * n), wanted[] = {1, 1};
        for (int64_t i = 0; i < 2 * n; i++) wanted[i / n] *= x[i] = test_round(dtype, i % 2 ? 0.1L : -10);
        kg_array *y = test_empty();
        CHECK_OK(folds_product(test_array(dtype, layout, x, KG_SHAPE(2, n)), y, test_stream));
        CHECK_CLOSE(y, wanted, 2, n * test_epsilon(dtype), 0);
        test_release();
    }
}

static void complex_factors_stay_in_range(void) {
    enum { PAIRS = 1001 };
    real *x = test_values(4 * (int64_t)PAIRS);
    for (int64_t i = 0; i < PAIRS; i++) {
        x[4 * i] = x[4 * i + 1] = 0x1p100;
        x[4 * i + 2] = x[4 * i + 3] = 0x1p-100 / 2;
    }
    kg_array *y = test_empty();
    CHECK_OK(folds_product(vector(KG_C64, x, 2 * (int64_t)PAIRS), y, test_stream));
    CHECK_LIST(y, 0, 1); /* each pair's product is i */
}

static void products_keep_special_values(void) {
    kg_array *y = test_empty();
    const real *x = VALUES(2, 0, 3, 2, -INFINITY, 3, 0, INFINITY, 1, 1, NAN, 1, 0x1p100, 0x1p100, 1, 0x1p-100,
                           0x1p-100, 1, 0x1p-140, 0x1p-5, 3);
    CHECK_OK(folds_product(test_array(KG_F32, DENSE, x, KG_SHAPE(7, 3)), y, test_stream));
    CHECK_LIST(y, 0, -INFINITY, NAN, NAN, INFINITY, 0, 0x3p-145);
}

/* The factors include subnormal numbers and the largest power of two. */
static void products_span_every_exponent(void) {
    kg_array *y = test_empty(), *z = test_empty();
    const real *x = VALUES(0x3p-149, 0x1p127, 0x5p-149, -0x1p127, 0x1p44);
    CHECK_OK(folds_product(vector(KG_F32, x, 5), y, test_stream));
    CHECK_LIST(y, -15);
    x = VALUES(0x3p-1074, 0x1p1023, 0x5p-1074, -0x1p1023, 0x1p102);
    CHECK_OK(folds_product(vector(KG_F64, x, 5), z, test_stream));
    CHECK_LIST(z, -15);
}

/* The running product swings between 2^-100 and 2^100, so a run of two factors can overflow. */
static real *swinging_factors(int64_t n, real *running) {
    real *x = test_values(n), product = 1;
    for (int64_t i = 0; i < n; i++)
        running[i] = product *= x[i] = i % 4 == 0 || i % 4 == 3 ? 0x1p100 : 0x1p-100;
    return x;
}

static void running_products_stay_in_range(void) {
    FOR_LENGTHS(n, longest()) {
        real *wanted = test_values(n), *x = swinging_factors(n, wanted);
        kg_array *through = test_empty(), *all = test_empty();
        CHECK_OK(folds_products(vector(KG_F32, x, n), through, all, test_stream));
        CHECK_VALUES(through, wanted, n);
        CHECK_LIST(all, test_round(KG_F32, 0x1p-100 * (n ? wanted[n - 1] : 1)));
        test_release();
    }
    kg_array *through = test_empty(), *all = test_empty();
    CHECK_OK(folds_products(test_array(KG_F32, DENSE, VALUES(0x1p100, 0x1p100), KG_SHAPE(2, 1)), through, all,
                            test_stream));
    CHECK_LIST(all, 0x1p100);
}

static void products_of_ranges_stay_in_range(void) {
    enum { N = 5000 };
    real *wanted = test_values(N), *x = swinging_factors(N, wanted);
    kg_array *y = test_empty();
    CHECK_OK(folds_range_products(vector(KG_BF16, x, N), TEST_LIST(KG_I64, 0, 3, 301, N), y, test_stream));
    CHECK_LIST(y, 1, wanted[2], wanted[300], wanted[N - 1]);
}

static void searches_compare_exactly(void) {
    enum { N = 100 };
    real *whole = test_values(N), *wanted = test_values(2 * (int64_t)N);
    const real reals[] = {-INFINITY, -1.5, 0x1p30, 0x1p63, NAN}, huge[] = {0, 0x1p30, 0x1p63, UINT64_MAX};
    for (int64_t i = 0; i < N; i++) {
        whole[i] = i == 0 ? -1 : i == N - 1 ? (real)INT64_MAX : 0x1p30L - 50 + i;
        for (int k = 0; k < COUNT_OF(reals); k++) wanted[2 * i] += reals[k] < whole[i];
        for (int k = 0; k < COUNT_OF(huge); k++) wanted[2 * i + 1] += huge[k] <= whole[i];
    }
    kg_array *of_real = test_empty(), *of_whole = test_empty();
    CHECK_OK(folds_places(vector(KG_I64, whole, N), vector(KG_F32, reals, COUNT_OF(reals)),
                          vector(KG_U64, huge, COUNT_OF(huge)), of_real, of_whole, test_stream));
    CHECK_LIST(of_real, 0, 0, 0, 0, 50, 51, N, N, N, N);
    CHECK_VALUES(of_whole, wanted, 2 * (int64_t)N);
}

TEST_MAIN(TEST(scan_starts_once), TEST(scan_starts_on_the_left), TEST(reduce_starts_once),
          TEST(each_range_starts_once), TEST(reduce_keeps_the_order), TEST(ties_go_as_in_a_loop),
          TEST(sums_in_fns_do_not_drift), TEST(sums_in_fns_keep_an_infinity),
          TEST(alternating_factors_stay_in_range), TEST(complex_factors_stay_in_range),
          TEST(products_keep_special_values), TEST(products_span_every_exponent),
          TEST(running_products_stay_in_range), TEST(products_of_ranges_stay_in_range),
          TEST(searches_compare_exactly))
