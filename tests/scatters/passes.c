/* Rows that are scattered whole, and kernels with several results, against loops in C. */
#include "passes.kg.h"
#include "testing.h"

#include <math.h>
#include <string.h>

/* Enough for several threads, for private copies and for groups of rows. */
static int64_t many(void) { return test_small ? 9000 : test_device == KG_CPU ? 100000 : 2200000; }

/* A third go to the last place. */
static real *skewed(int64_t count, int64_t places) {
    real *at = test_random(KG_I32, count, 0, (real)places - 1);
    for (int64_t i = 0; i < count; i += 3) at[i] = (real)places - 1;
    return at;
}

static void check_pairs(int64_t d, test_layout in, test_layout out) {
    enum { HEADS = 2, SIZE = 4 };
    int64_t width = HEADS * d, t = (test_small ? 1500 : 30000) / width + 2, blocks = t / 2 + 1,
            cells = blocks * SIZE * width;
    test_context("rows of %d, %s into %s", (int)d, test_layout_name(in), test_layout_name(out));
    real *slot = test_values(t), *items[2], *wanted[2];
    for (int64_t i = 0; i < t; i++) slot[i] = i % 5 == 3 ? -1 : (real)(2 * (t - 1 - i) + i % 2);
    kg_array *caches[2];
    for (int k = 0; k < 2; k++) {
        items[k] = test_random(KG_BF16, t * width, -9, 9);
        wanted[k] = test_random(KG_BF16, cells, 10, 20);
        caches[k] = test_array(KG_BF16, out, wanted[k], KG_SHAPE(blocks, SIZE, HEADS, d));
        for (int64_t i = 0; i < t * width; i++)
            if (slot[i / width] >= 0) wanted[k][(int64_t)slot[i / width] * width + i % width] = items[k][i];
    }
    CHECK_OK(passes_store_pairs(test_array(KG_BF16, in, items[0], KG_SHAPE(t, HEADS, d)),
                                test_array(KG_BF16, DENSE, items[1], KG_SHAPE(t, HEADS, d)),
                                test_array(KG_I64, DENSE, slot, KG_SHAPE(t)), caches[0], caches[1],
                                test_stream));
    for (int k = 0; k < 2; k++) CHECK_VALUES(caches[k], wanted[k], cells);
    test_release();
}

static void rows_are_assigned_in_any_layout(void) {
    FOR_EACH(int64_t, d, 1, 8, 19, 9000) { check_pairs(d, DENSE, DENSE); }
    FOR_LAYOUTS(layout) {
        check_pairs(32, layout, DENSE);
        check_pairs(32, DENSE, layout);
    }
}

/* The terms are whole numbers, so the only rounding is the one into the target. With `bad`, one row is read
 * from outside x, and one is sent outside y. */
static void check_send(int64_t d, int64_t n, test_layout in, test_layout out, bool bad) {
    enum { K = 7 };
    int64_t e = many() / d + 3;
    test_context("rows of %d into %d, %s into %s", (int)d, (int)n, test_layout_name(in),
                 test_layout_name(out));
    real *from = test_random(KG_I32, e, 0, K - 1), *to = skewed(e, n), *w = test_random(KG_I32, e, -2, 3);
    real *x = test_random(KG_I32, K * d, -4, 9), *wanted = test_random(KG_I32, n * d, -50, 50);
    if (bad) from[1] = K, to[2] = (real)n;
    kg_array *y = test_array(KG_BF16, out, wanted, KG_SHAPE(n, d));
    for (int64_t i = 0; i < e; i++)
        for (int64_t j = 0; j < d && from[i] < K && to[i] < n; j++)
            wanted[(int64_t)to[i] * d + j] += w[i] * x[(int64_t)from[i] * d + j];
    for (int64_t i = 0; i < n * d; i++) wanted[i] = test_round(KG_BF16, wanted[i]);
    kg_status status =
        passes_send(test_array(KG_I32, DENSE, from, KG_SHAPE(e)), test_array(KG_I32, in, to, KG_SHAPE(e)),
                    test_array(KG_F32, DENSE, w, KG_SHAPE(e)), test_array(KG_BF16, in, x, KG_SHAPE(K, d)), y,
                    test_stream);
    if (bad)
        CHECK_BAD_INDEX(status);
    else
        CHECK_OK(status);
    CHECK_VALUES(y, wanted, n * d);
    test_release();
}

static void sums_of_rows_round_once(void) {
    FOR_EACH(int64_t, d, 6, 32, 37) {
        FOR_EACH(int64_t, n, 2, many() / d / 30) { check_send(d, n, DENSE, DENSE, false); }
    }
    check_send(32, many() / 15, DENSE, DENSE, false);
    check_send(2500, 3, DENSE, DENSE, false);
    FOR_LAYOUTS(layout) { check_send(24, many() / 200, layout, (layout + 1) % LAYOUTS, false); }
}

static void a_bad_row_is_dropped_and_reported(void) {
    FOR_EACH(int64_t, n, 2, many() / 200) { check_send(32, n, DENSE, DENSE, true); }
    kg_array *row = test_array(KG_BF16, DENSE, test_whole_numbers(32), KG_SHAPE(1, 1, 32));
    kg_array *keys = test_array(KG_BF16, DENSE, test_values(64), KG_SHAPE(1, 2, 1, 32));
    kg_array *values = test_array(KG_BF16, DENSE, test_values(64), KG_SHAPE(1, 2, 1, 32));
    CHECK_BAD_INDEX(passes_store_pairs(row, row, TEST_LIST(KG_I64, 2), keys, values, test_stream));
    CHECK_VALUES(keys, test_values(64), 64);
}

static void rows_of_each_batch_element_keep_their_maximum(void) {
    enum { BATCH = 3 };
    FOR_EACH(int64_t, d, 16, 21) {
        int64_t k = many() / BATCH / d;
        FOR_EACH(int64_t, n, 1, k / 8) {
            test_context("rows of %d into %d", (int)d, (int)n);
            real *to = skewed(BATCH * k, n), *x = test_random(KG_I16, BATCH * k * d, -30000, 30000);
            real *wanted = test_random(KG_I16, BATCH * n * d, -30000, 0);
            kg_array *y = test_array(KG_I16, DENSE, wanted, KG_SHAPE(BATCH, n, d));
            for (int64_t i = 0; i < BATCH * k * d; i++) {
                real *place = &wanted[(i / d / k * n + (int64_t)to[i / d]) * d + i % d];
                *place = fmaxl(*place, x[i]);
            }
            CHECK_OK(passes_pool(test_array(KG_I32, DENSE, to, KG_SHAPE(BATCH, k)),
                                 test_array(KG_I16, DENSE, x, KG_SHAPE(BATCH, k, d)), y, test_stream));
            CHECK_VALUES(y, wanted, BATCH * n * d);
            test_release();
        }
    }
}

/* Values are quarters, so the weights are exact. */
static void check_survey(int64_t n, int64_t bins, bool in_place) {
    test_context("%d values into %d bins", (int)n, (int)bins);
    real *x = test_random(KG_I32, n, 0, 4 * (real)bins - 1), *doubled = test_values(n), sum = 0;
    real *counts = test_random(KG_I32, bins, 0, 9), *weights = test_random(KG_I32, bins + 1, 0, 9);
    kg_array *got_counts = test_array(KG_I32, DENSE, counts, KG_SHAPE(bins)), *total = test_empty();
    kg_array *got_weights = test_array(KG_F32, DENSE, weights, KG_SHAPE(bins + 1));
    for (int64_t i = 0; i < n; i++) {
        x[i] /= 4;
        int64_t bin = (int64_t)x[i];
        doubled[i] = 2 * x[i];
        counts[bin]++;
        weights[bin] += 1 - (x[i] - bin);
        weights[bin + 1] += x[i] - bin;
        sum += (float)x[i] / 7.0F;
    }
    kg_array *given = test_array(KG_F32, DENSE, x, KG_SHAPE(n)), *y = in_place ? given : test_empty();
    CHECK_OK(passes_survey(given, got_counts, got_weights, y, total, test_stream));
    CHECK_VALUES(y, doubled, n);
    CHECK_VALUES(got_counts, counts, bins);
    CHECK_VALUES(got_weights, weights, bins + 1);
    CHECK_CLOSE(total, &sum, 1, 8 * test_epsilon(KG_F32), 0);
    test_release();
}

static void a_map_histograms_and_a_sum_share_a_pass(void) {
    FOR_EACH(int64_t, n, 0, 1, (test_small ? 6003 : 300003)) {
        FOR_EACH(int64_t, bins, 3, n / 70 + 1, n / 8 + 2) { check_survey(n, bins, false); }
    }
    /* These bins take two slices of a GPU's shared memory, unless the input is overwritten. */
    int64_t bins = test_device == KG_CPU || test_simulated ? 800 : 21000;
    FOR_EACH(int, in_place, 0, 1) { check_survey(65 * bins, bins, in_place); }
}

static void each_image_has_its_own_histogram(void) {
    FOR_EACH(int64_t, images, 1, 3) {
        FOR_EACH(test_layout, layout, DENSE, PADDED) {
            int64_t n = (test_small ? 30000 : 300000) / images + 5;
            real *image = test_random(KG_U8, images * n, 0, 63),
                 *wanted = test_random(KG_I32, images * 64, 0, 9);
            kg_array *counts = test_array(KG_I32, layout, wanted, KG_SHAPE(images, 64));
            image[n - 2] = 64;
            for (int64_t i = 0; i < images * n; i++)
                if (image[i] < 64) wanted[i / n * 64 + (int64_t)image[i]]++;
            CHECK_BAD_INDEX(passes_count_levels(test_array(KG_U8, DENSE, image, KG_SHAPE(images, n)), counts,
                                                test_stream));
            CHECK_VALUES(counts, wanted, images * 64);
            test_release();
        }
    }
}

static void one_whole_struct_wins_each_place(void) {
    int64_t n = many() / 20 + 7, m = n / 2;
    real *at = test_random(KG_I32, n, -1, (real)m - 1);
    float(*x)[3] = test_alloc(n, sizeof *x), (*untouched)[3] = test_alloc(m, sizeof *x);
    bool *hit = test_alloc(m + 1, sizeof *hit);
    for (int64_t i = 0; i < n; i++) {
        memcpy(x[i], (float[]){(float)i, (float)i + 0.5F, -(float)i}, sizeof *x);
        hit[(int64_t)at[i] + 1] = true;
    }
    kg_array *y = test_upload(passes_Point_dtype, DENSE, untouched, KG_SHAPE(m));
    CHECK_OK(passes_put_points(test_upload(passes_Point_dtype, DENSE, x, KG_SHAPE(n)),
                               test_array(KG_I32, DENSE, at, KG_SHAPE(n)), y, test_stream));
    float(*got)[3] = test_download(y);
    for (int64_t place = 0; place < m; place++) {
        int64_t winner = (int64_t)got[place][0];
        if (hit[place + 1]) CHECK_EQ(at[winner], place);
        for (int k = 0; k < 3; k++) CHECK_EQ(got[place][k], hit[place + 1] ? x[winner][k] : 0);
    }
}

TEST_MAIN(TEST(rows_are_assigned_in_any_layout), TEST(sums_of_rows_round_once),
          TEST(a_bad_row_is_dropped_and_reported), TEST(rows_of_each_batch_element_keep_their_maximum),
          TEST(a_map_histograms_and_a_sum_share_a_pass), TEST(each_image_has_its_own_histogram),
          TEST(one_whole_struct_wins_each_place))
