/* Sizes and strides for which the runtime chooses a different method. The simulated device's limits are
 * tiny. */
#include "plans.kg.h"
#include "testing.h"

static void check_table(const trial *t) {
    enum { BATCH = 2 };
    int64_t h = t->rows, w = t->n, parts = test_parts(t->dtype), size = BATCH * t->size;
    real *a = test_random(KG_I8, BATCH * h * parts, -9, 9), *b = test_random(KG_I8, w * parts, -9, 9);
    real *wanted = test_values(size * parts);
    for (int64_t at = 0; at < size; at++) {
        const real *x = a + at / w * parts, *y = b + at % w * parts;
        int64_t offset = at / w % h % 5 - at % w % 3;
        wanted[at * parts] = x[0] * y[0] + (real)offset;
        if (parts == 1) continue;
        wanted[2 * at] -= x[1] * y[1];
        wanted[2 * at + 1] = x[0] * y[1] + x[1] * y[0];
    }
    kg_array *y = trial_output(t, t->dtype, KG_SHAPE(BATCH, h, w));
    CHECK_OK(plans_table(test_array(t->dtype, t->in, a, KG_SHAPE(BATCH, h)),
                         test_array(t->dtype, t->other, b, KG_SHAPE(w)), y, test_stream));
    CHECK_VALUES(y, wanted, size);
}

static void check_differences(const trial *t) {
    int64_t h = t->rows, w = t->n;
    real *a = test_whole_numbers(h + 1), *b = test_whole_numbers(w + 1), *wanted = test_values(t->size);
    for (int64_t i = 0; i < h; i++)
        for (int64_t j = 0; j < w; j++) wanted[i * w + j] = (a[i + 1] - a[i]) * (b[j + 1] - b[j]);
    kg_array *y = trial_output(t, KG_I32, TRIAL_SHAPE(t));
    CHECK_OK(plans_differences(test_array(KG_I32, t->in, a, KG_SHAPE(h + 1)),
                               test_array(KG_I32, t->other, b, KG_SHAPE(w + 1)), y, test_stream));
    CHECK_VALUES(y, wanted, t->size);
}

/* The bytes after the index array would be bad indices, so lanes past the end must not read them. */
static void check_pick(const trial *t) {
    enum { P = 5, Q = 7 };
    int64_t h = t->rows, w = t->n;
    real *x = test_whole_numbers((int64_t)P * Q), *wanted = test_values(t->size);
    real *row = test_random(KG_I32, h, 0, P - 1), *column = test_random(KG_I32, w, 0, Q - 1);
    for (int64_t i = 0; i < h; i++)
        for (int64_t j = 0; j < w; j++) wanted[i * w + j] = x[(int)row[i] * Q + (int)column[j]];
    kg_array *source = test_array(KG_I32, DENSE, x, KG_SHAPE(P, Q)),
             *y = trial_output(t, KG_I32, TRIAL_SHAPE(t));
    kg_array *rows = test_array(KG_I32, t->in, row, KG_SHAPE(h));
    CHECK_OK(plans_pick(source, rows, test_array(KG_I32, t->other, column, KG_SHAPE(w)), y, test_stream));
    CHECK_VALUES(y, wanted, t->size);
    if (t->size == 0) return;
    column[w - 1] = Q;
    CHECK_BAD_INDEX(
        plans_pick(source, rows, test_array(KG_I32, t->other, column, KG_SHAPE(w)), y, test_stream));
}

static void check_take_rows(const trial *t) {
    enum { P = 3, BATCH = 2 };
    int64_t h = t->rows, w = t->n, size = BATCH * t->size;
    real *x = test_whole_numbers(P * w), *row = test_random(KG_I32, BATCH * h, 0, P - 1),
         *wanted = test_values(size);
    for (int64_t at = 0; at < size; at++)
        wanted[at] = x[(int64_t)row[at / w] * w + at % w] + (real)(at / w % h);
    kg_array *source = test_array(KG_I32, t->in, x, KG_SHAPE(P, w)),
             *y = trial_output(t, KG_I32, KG_SHAPE(BATCH, h, w));
    CHECK_OK(plans_take_rows(source, test_array(KG_I32, t->other, row, KG_SHAPE(BATCH, h)), y, test_stream));
    CHECK_VALUES(y, wanted, size);
    if (size == 0) return;
    row[test_random_below(BATCH * h)] = -1;
    CHECK_BAD_INDEX(
        plans_take_rows(source, test_array(KG_I32, t->other, row, KG_SHAPE(BATCH, h)), y, test_stream));
}

static void maps_of_rows_and_columns(void) {
    TRY(check_take_rows, MATRICES, KG_I32);
    TRY(check_table, MATRICES, KG_I32, KG_I8, KG_C128);
    TRY(check_differences, MATRICES, KG_I32);
    TRY(check_pick, MATRICES, KG_I32);
}

/* Only a real GPU needs the full sizes, which take long to check. */
static bool needs_full_size(void) { return test_device != KG_CPU && !test_small; }

/* A row of i32 that the L2 cache cannot keep until the next. */
static int64_t long_row(void) { return needs_full_size() ? 1000003 : 70001; }

static void check_add(test_layout layout, int64_t h, int64_t w, int64_t y_rows) {
    real *x = test_whole_numbers(h * w), *y = test_whole_numbers(y_rows * w), *wanted = test_values(h * w);
    for (int64_t at = 0; at < h * w; at++) wanted[at] = x[at] + y[at % (y_rows * w)];
    kg_array *z = test_array(KG_I32, DENSE, NULL, KG_SHAPE(h, w));
    CHECK_OK(plans_add(test_array(KG_I32, layout, x, KG_SHAPE(h, w)),
                       test_array(KG_I32, DENSE, y, KG_SHAPE(y_rows, w)), z, test_stream));
    CHECK_VALUES(z, wanted, h * w);
    test_release();
}

static void check_cross_in(test_layout in, test_layout out, kg_dtype dtype, int64_t batch, int64_t h,
                           int64_t w) {
    real *u = test_random(dtype, batch * (h + 2) * (w + 2), 0, 15), *wanted = test_values(batch * h * w);
    for (int64_t at = 0; at < batch * h * w; at++) {
        const real *here = u + (at / (h * w) * (h + 2) + at / w % h + 1) * (w + 2) + at % w + 1;
        wanted[at] = here[-w - 2] + 2 * here[w + 2] + 3 * here[-1] + 4 * here[1] + 5 * here[0];
    }
    kg_array *y = test_array(dtype, out, NULL, KG_SHAPE(batch, h, w));
    CHECK_OK(plans_cross(test_array(dtype, in, u, KG_SHAPE(batch, h + 2, w + 2)), y, test_stream));
    CHECK_VALUES(y, wanted, batch * h * w);
    test_release();
}

static void check_cross(kg_dtype dtype, int64_t batch, int64_t h, int64_t w) {
    check_cross_in(DENSE, DENSE, dtype, batch, h, w);
}

static void stencils_of_bytes_at_every_alignment(void) {
    for (int64_t w = 31; w <= 41; w++) FOR_LAYOUTS(layout) {
            check_cross_in(layout, PADDED, KG_U8, 1, w % 2 ? 67 : 5, w);
            check_cross_in(UNALIGNED, layout, KG_U8, 2, 3, w);
        }
}

static void long_rows_are_taken_down_their_columns(void) {
    check_add(DENSE, 3, long_row(), 1);
    check_add(TRANSPOSED, 19, 70001, 19);
    check_cross(KG_I32, 2, 3, long_row());
}

static void large_inputs_are_fetched_ahead(void) {
    int64_t side = needs_full_size() ? 2700 : 400;
    check_add(PADDED, side, side + 1, 1);
    check_cross(KG_I32, 1, side, side);
    check_cross(KG_U8, 4, side, side + 1);
}

static void large_targets_are_combined_by_large_blocks(void) {
    FOR_EACH(kg_dtype, dtype, KG_I32, KG_I8) {
        /* In bytes: a multiprocessor fits two private copies, one, and none. */
        FOR_EACH(int64_t, bytes, test_simulated ? 1101 : 40001, test_simulated ? 8189 : 200001,
                 test_simulated ? 8197 : 240001) {
            int64_t n = bytes / (int64_t)kg_dtype_size(dtype), k = 64 * n + 1;
            if (!needs_full_size() && k > 1000000) continue;
            real *bin = test_random(KG_I32, k, 0, (real)n - 1), *wanted = test_random(KG_I8, n, -9, 9);
            kg_array *y = test_array(dtype, DENSE, wanted, KG_SHAPE(n));
            for (int64_t i = 0; i < k; i++) wanted[(int64_t)bin[i]] += (real)(i % 7);
            for (int64_t j = 0; j < n; j++) wanted[j] = test_round(dtype, wanted[j]);
            CHECK_OK(plans_tally(test_array(KG_I32, DENSE, bin, KG_SHAPE(k)), y, test_stream));
            CHECK_VALUES(y, wanted, n);
            bin[k - 1] = (real)n;
            CHECK_BAD_INDEX(plans_tally(test_array(KG_I32, DENSE, bin, KG_SHAPE(k)), y, test_stream));
            test_release();
        }
    }
}

static void a_range_of_any_length_reports_its_own_bad_indices(void) {
    enum { P = 50, CAPACITY = 5010 };
    FOR_EACH(int64_t, length, 1, 2, 9, 32, 33, 257, 5000) {
        real *x = test_whole_numbers(P), *at = test_values(CAPACITY), sum = 0;
        for (int64_t k = 0; k < CAPACITY; k++) at[k] = k > 0 && k <= length ? (real)test_random_below(P) : P;
        for (int64_t k = 1; k <= length; k++) sum += x[(int)at[k]];
        kg_array *values = test_array(KG_I32, DENSE, x, KG_SHAPE(P)), *s = test_empty();
        kg_array *indices = test_array(KG_I32, DENSE, at, KG_SHAPE(CAPACITY));
        real end = (real)length + 1;
        CHECK_OK(plans_gathered_sums(values, indices, TEST_LIST(KG_I32, 1, end), s, test_stream));
        CHECK_LIST(s, sum);
        CHECK_BAD_INDEX(plans_gathered_sums(values, indices, TEST_LIST(KG_I32, 0, end), s, test_stream));
        CHECK_BAD_INDEX(plans_gathered_sums(values, indices, TEST_LIST(KG_I32, 1, end + 1), s, test_stream));
    }
}

TEST_MAIN(TEST(maps_of_rows_and_columns), TEST(stencils_of_bytes_at_every_alignment),
          TEST(long_rows_are_taken_down_their_columns), TEST(large_inputs_are_fetched_ahead),
          TEST(large_targets_are_combined_by_large_blocks),
          TEST(a_range_of_any_length_reports_its_own_bad_indices))
