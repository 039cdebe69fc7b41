/* Sums and products of floats by scatters, against the same in long double. */
#include "scatters.kg.h"
#include "testing.h"

#include <math.h>

static int64_t many(void) { return test_small ? 6000 : 300000; }

/* `count` copies of one element, in the memory of one. */
static kg_array repeated(kg_dtype dtype, real value, int64_t count) {
    kg_array *one = test_array(dtype, DENSE, VALUES(value, value), KG_SHAPE(1));
    return kg_wrap(one->data, dtype, test_device, KG_SHAPE(count), (int64_t[]){0});
}

static real *filled(int64_t count, real value) {
    real *values = test_values(count);
    for (int64_t i = 0; i < count; i++) values[i] = value;
    return values;
}

/* Half go to the last bin. */
static real *skewed_bins(int64_t count, int64_t bins) {
    real *bin = test_random(KG_I32, count, 0, (real)bins - 1);
    for (int64_t i = 0; i < count; i += 2) bin[i] = (real)bins - 1;
    return bin;
}

static void check_ones(kg_dtype dtype, real old, int64_t count, real wanted) {
    kg_array bin = repeated(KG_I32, 1, count), ones = repeated(dtype, 1, count);
    kg_array *y = TEST_LIST(dtype, 7, old, 7);
    CHECK_OK(scatters_add(&bin, &ones, y, test_stream));
    CHECK_LIST(y, 7, wanted, 7);
}

static void a_sum_of_ones_does_not_stall(void) {
    check_ones(KG_BF16, 0, 1000, 1000);
    check_ones(KG_BF16, 256, 2, 258);
    check_ones(KG_F32, 0x1p24L, 1000, 0x1p24L + 1000);
    check_ones(KG_F64, 0x1p53L, 1000, 0x1p53L + 1000);
    if (test_small) return;
    check_ones(KG_F32, 0, 1 << 25, 0x1p25L);
    check_ones(KG_BF16, 0, 1 << 25, 0x1p25L);
}

/* Terms of one size all round the same way, which is the worst case for a running sum. */
static void check_add(kg_dtype dtype, int64_t n, test_layout layout) {
    int64_t k = many(), parts = test_parts(dtype);
    test_context("%s, %d bins, %s", kg_dtype_name(dtype), (int)n, test_layout_name(layout));
    real tenth = test_round(dtype, 0.1L), *bin = skewed_bins(k, n), *hits = test_values(n);
    real *y = test_random(dtype, n * parts, 1, 2);
    kg_array *target = test_array(dtype, layout, y, KG_SHAPE(n)), x = repeated(dtype, tenth, k);
    for (int64_t i = 0; i < k; i++) hits[(int64_t)bin[i]]++;
    for (int64_t i = 0; i < n * parts; i++) y[i] += hits[i / parts] * tenth;
    CHECK_OK(scatters_add(test_array(KG_I32, DENSE, bin, KG_SHAPE(k)), &x, target, test_stream));
    CHECK_CLOSE(target, y, n, test_epsilon(dtype), 0);
    test_release();
}

static void sums_into_targets_of_any_size_and_layout(void) {
    FOR_EACH(kg_dtype, dtype, KG_BF16, KG_F32, KG_F64, KG_C64, KG_C128) {
        FOR_EACH(test_layout, layout, DENSE, STRIDED, REVERSED) {
            FOR_EACH(int64_t, n, 1, 20, many() / 70, many() / 2) { check_add(dtype, n, layout); }
        }
        check_add(dtype, 5 * many(), REVERSED);
    }
}

static void a_term_is_not_rounded_to_a_half(void) {
    enum { K = 4000 };
    const real tiny = 0x1p-26L; /* 0 in f16 */
    kg_array *y = TEST_LIST(KG_F16, 0, 0), *all = TEST_LIST(KG_F16, 0);
    kg_array bin = repeated(KG_I32, 1, K), x = repeated(KG_F32, tiny, K);
    CHECK_OK(scatters_subtract(&bin, &x, y, all, test_stream));
    CHECK_LIST(y, 0, -K * tiny);
    CHECK_LIST(all, -K * tiny);

    y = TEST_LIST(KG_F16, 60000, 1); /* the terms overflow f16, but not the results */
    CHECK_OK(scatters_subtract(TEST_LIST(KG_I32, 0, 1, 1), TEST_LIST(KG_F32, 100000, 1e6, -1e6), y, all,
                               test_stream));
    CHECK_LIST(y, -40000, 1);
}

static void infinities_nans_and_zeros_follow_ieee(void) {
    enum { N = 8, K = 12 };
    const real *bin = VALUES(0, 0, 1, 1, 2, 2, 3, 4, 5, 5, 6, 6);
    const real *x = VALUES(INFINITY, 1, INFINITY, -INFINITY, NAN, 1, 1, -0.0L, 1, -1, -INFINITY, -INFINITY);
    FOR_EACH(kg_dtype, dtype, KG_BF16, KG_F32, KG_F64) {
        kg_array *y = TEST_LIST(dtype, 1, 1, 1, -INFINITY, -0.0L, -0.0L, 0, -0.0L);
        CHECK_OK(scatters_add(test_array(KG_I32, DENSE, bin, KG_SHAPE(K)),
                              test_array(dtype, DENSE, x, KG_SHAPE(K)), y, test_stream));
        CHECK_LIST(y, INFINITY, NAN, NAN, -INFINITY, 0, 0, -INFINITY, 0);
        const real *got = test_read(y);
        CHECK(signbit(got[4]) && !signbit(got[5]) && signbit(got[N - 1]));
    }
}

static void elements_with_no_update_keep_their_bits(void) {
    const uint16_t signalling_nan = 0x7F81, four = 0x4080;
    kg_array *y = test_upload(KG_BF16, DENSE, (uint16_t[]){signalling_nan, 0}, KG_SHAPE(2));
    kg_array bin = repeated(KG_I32, 1, 16), x = repeated(KG_BF16, 0.25, 16);
    CHECK_OK(scatters_add(&bin, &x, y, test_stream));
    CHECK_BYTES(y, ((uint16_t[]){signalling_nan, four}), 2);
}

static void a_bad_index_drops_only_its_own_term(void) {
    kg_array *y = test_array(KG_BF16, PADDED, VALUES(1, 1), KG_SHAPE(2));
    CHECK_BAD_INDEX(scatters_add(TEST_LIST(KG_I32, 0, 2, -1), TEST_LIST(KG_BF16, 1, 1, 1), y, test_stream));
    CHECK_LIST(y, 2, 1);
    CHECK_BAD_INDEX(scatters_add(TEST_LIST(KG_I32, 0), TEST_LIST(KG_BF16, 1),
                                 test_array(KG_BF16, DENSE, NULL, KG_SHAPE(0)), test_stream));
}

static void products_round_once_and_no_order_overflows(void) {
    int64_t k = test_device == KG_CPU ? many() : 6000; /* a GPU's threads take turns at one product */
    real *x = test_values(k), near_one = 1 + 0x1p-17L;
    for (int64_t i = 0; i < k; i++) x[i] = i % 2 ? 0x1p-100L : 0x1p100L * near_one;
    FOR_EACH(kg_dtype, dtype, KG_BF16, KG_F64) {
        FOR_EACH(int64_t, n, 2, 5 * k) {
            real *y = filled(n, 3);
            kg_array *target = test_array(dtype, DENSE, y, KG_SHAPE(n)), bin = repeated(KG_I32, 1, k);
            CHECK_OK(scatters_multiply(&bin, test_array(KG_F32, DENSE, x, KG_SHAPE(k)), target, test_stream));
            y[1] *= powl(near_one, (real)k / 2);
            CHECK_CLOSE(target, y, n, fmaxl(test_epsilon(dtype), (real)k * test_epsilon(KG_F64)), 0);
        }
        kg_array *y = TEST_LIST(dtype, 2, 2, 0, 2);
        CHECK_OK(scatters_multiply(TEST_LIST(KG_I32, 0, 0, 1, 1, 2, 3),
                                   TEST_LIST(KG_F32, INFINITY, -3, 0, 5, INFINITY, NAN), y, test_stream));
        CHECK_LIST(y, -INFINITY, 0, NAN, NAN);
    }
}

static void a_product_over_the_batch_does_not_overflow(void) {
    enum { K = 4000 };
    real *x = test_values(K);
    for (int i = 0; i < K; i++) x[i] = i % 2 ? 0x1p-20L : 0x1p20L;
    kg_array *y = test_array(KG_F32, DENSE, VALUES(3), 0, NULL);
    CHECK_OK(scatters_multiply_all(test_array(KG_F32, DENSE, x, KG_SHAPE(K)), y, test_stream));
    CHECK_LIST(y, 3);
}

static void a_complex_product_leaves_an_infinite_neighbour_alone(void) {
    kg_array *y = TEST_LIST(KG_C64, INFINITY, 1, 2, 3),
             bin = repeated(KG_I32, 1, test_device == KG_CPU ? many() + 1 : 1001);
    CHECK_OK(scatters_rotate(&bin, y, test_stream));
    CHECK_LIST(y, INFINITY, 1, -3, 2);
}

static void check_rows(int64_t k, int64_t n, test_layout layout) {
    enum { BATCH = 2, D = 5 };
    test_context("%d rows into %d, %s", (int)k, (int)n, test_layout_name(layout));
    real *row = skewed_bins(BATCH * k, n), *x = test_random(KG_F32, BATCH * k * D, 0, 1);
    real *y = test_random(KG_F32, BATCH * n * D, 0, 1);
    kg_array *target = test_array(KG_F32, layout, y, KG_SHAPE(BATCH, n, D));
    for (int64_t i = 0; i < BATCH * k * D; i++) y[(i / D / k * n + (int64_t)row[i / D]) * D + i % D] += x[i];
    CHECK_OK(scatters_add_rows(test_array(KG_I32, DENSE, row, KG_SHAPE(BATCH, k)),
                               test_array(KG_F32, DENSE, x, KG_SHAPE(BATCH, k, D)), target, test_stream));
    CHECK_CLOSE(target, y, BATCH * n * D, (k > 8 ? 1 : 4) * test_epsilon(KG_F32), 0);
    test_release();
}

static void rows_in_a_batch(void) {
    FOR_LAYOUTS(layout) {
        check_rows(8, 3, layout);
        check_rows(many() / 6, 3, layout);
        check_rows(200, 3000, layout);
    }
}

static void ranges_from_the_data(void) {
    enum { K = 5000, USED = K - 1000 };
    FOR_EACH(int64_t, n, 2, 3000, test_simulated ? 200000 : 3000000) {
        real *bin = skewed_bins(K, n), *x = test_random(KG_F32, K, 0, 1), *y = filled(n, 0x1p24L);
        kg_array *target = test_array(KG_F32, DENSE, y, KG_SHAPE(n));
        for (int64_t i = 0; i < USED; i++) y[(int64_t)bin[i]] += x[i];
        CHECK_OK(scatters_add_ranges(TEST_LIST(KG_I32, 0, 7, 7, USED),
                                     test_array(KG_I32, DENSE, bin, KG_SHAPE(K)),
                                     test_array(KG_F32, DENSE, x, KG_SHAPE(K)), target, test_stream));
        CHECK_CLOSE(target, y, n, test_epsilon(KG_F32), 0);
    }
}

static void fields_of_a_packed_struct(void) {
    enum { K = 1000 };
    const uint16_t thousand = 0x447A; /* in bf16 */
    FOR_EACH(int64_t, n, 2, 100, 5000) {
        scatters_Cell *cells = test_alloc(n, sizeof *cells);
        for (int64_t i = 0; i < n; i++)
            cells[i] = (scatters_Cell){(uint8_t)i, {0}, {0x1p24F, 0x1p25F, -0x1p24F}};
        kg_array *y = test_upload(scatters_Cell_dtype, REVERSED, cells, KG_SHAPE(n));
        kg_array bin = repeated(KG_I32, 1, K), x = repeated(KG_F32, 1, K);
        CHECK_OK(scatters_deposit(&bin, &x, y, test_stream));
        cells[1] = (scatters_Cell){1, {thousand}, {0x1p24F + K, 0x1p25F + 2 * K, -0x1p24F - K}};
        CHECK_BYTES(y, cells, n);
    }
}

static void a_few_updates_need_little_scratch(void) {
    if (test_device == KG_CPU) test_skip("only a GPU has workspaces");
    const int64_t huge = INT64_C(1) << 32;
    CHECK_EQ(scatters_add_f32_cuda_scratch(8, huge), 0);
    CHECK(scatters_add_f32_cuda_scratch(1000, huge) < 40000);
    CHECK(scatters_add_f32_cuda_scratch(huge, 1000) < 10000);
}

static void a_graph_replays_on_counted_inputs_in_a_workspace(void) {
    enum { K = 3000 };
    FOR_EACH(int64_t, n, 2, 3000, 50000) {
        kg_array *bin = test_counted(test_array(KG_I32, DENSE, filled(K, 1), KG_SHAPE(K)), 0);
        kg_array *x = test_array(KG_F32, DENSE, filled(K, 1), KG_SHAPE(K));
        real *y = filled(n, 0x1p24L);
        kg_array *target = test_array(KG_F32, DENSE, y, KG_SHAPE(n));
        x->count = bin->count;
        CHECK_OK(scatters_add(bin, x, target, test_stream));
        if (test_device != KG_CPU) {
            size_t bytes = scatters_add_f32_cuda_scratch(K, n);
            CHECK_OK(kg_set_workspace(
                test_stream, test_upload(KG_U8, DENSE, NULL, KG_SHAPE((int64_t)bytes))->data, bytes));
        }
        test_begin_capture();
        kg_status status = scatters_add(bin, x, target, test_stream);
        test_end_capture();
        CHECK_OK(kg_set_workspace(test_stream, NULL, 0));
        CHECK_OK(status);
        FOR_EACH(int64_t, count, 1000, 0, K) {
            CHECK_OK(kg_set_length(bin, count, test_stream));
            test_replay();
            y[1] += (real)count;
            CHECK_VALUES(target, y, n);
        }
    }
}

TEST_MAIN(TEST(a_sum_of_ones_does_not_stall), TEST(sums_into_targets_of_any_size_and_layout),
          TEST(a_term_is_not_rounded_to_a_half), TEST(infinities_nans_and_zeros_follow_ieee),
          TEST(elements_with_no_update_keep_their_bits), TEST(a_bad_index_drops_only_its_own_term),
          TEST(products_round_once_and_no_order_overflows),
          TEST(a_complex_product_leaves_an_infinite_neighbour_alone),
          TEST(a_product_over_the_batch_does_not_overflow), TEST(rows_in_a_batch), TEST(ranges_from_the_data),
          TEST(fields_of_a_packed_struct), TEST(a_few_updates_need_little_scratch),
          TEST(a_graph_replays_on_counted_inputs_in_a_workspace))
