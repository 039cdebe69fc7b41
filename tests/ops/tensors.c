/* The values that the ops of tensors.kspec compute. */
#include "tensors.kg.h"
#include "testing.h"

#include <math.h>

/* How far pairwise summation of n values of one sign may stray, relative to their sum. */
static real sum_error(kg_dtype dtype, int64_t n) { return test_epsilon(dtype) * (2 + log2l((real)n + 1)); }

static void check_total(const trial *t) {
    kg_dtype wide = t->dtype == KG_I32   ? KG_I64
                    : t->dtype == KG_U8  ? KG_U64
                    : t->dtype == KG_F64 ? KG_F64
                                         : KG_F32;
    real *x = test_is_float(t->dtype)
                  ? test_random(t->dtype, t->size, 0.5, 1)
                  : test_random(t->dtype, t->size, test_lowest(t->dtype), test_highest(t->dtype));
    real wanted = 0;
    for (int64_t i = 0; i < t->size; i++) wanted += x[i];
    kg_array *s = trial_output(t, wide, 0, NULL);
    CHECK_OK(tensors_total(trial_array(t, t->dtype, t->in, x), s, test_stream));
    CHECK(s->dtype == wide && s->ndim == 0);
    CHECK_CLOSE(s, &wanted, 1, sum_error(wide, t->size), 0);
}

static void total(void) { TRY(check_total, ANY_SHAPES, KG_F32, KG_F64, KG_F16, KG_BF16, KG_I32, KG_U8); }

static void sums_do_not_stall(void) {
    int64_t n = test_small ? 1 << 14 : 1 << 25;
    float *ones = test_alloc(n, sizeof *ones);
    for (int64_t i = 0; i < n; i++) ones[i] = 1;
    kg_array *x = test_upload(KG_F32, DENSE, ones, KG_SHAPE(n)), *s = test_empty();
    CHECK_OK(tensors_total(x, s, test_stream));
    CHECK_LIST(s, n);

    kg_array column = kg_reshape(x, KG_SHAPE(n, 1)), *sums = test_empty();
    CHECK_OK(tensors_column_sums(&column, sums, test_stream));
    CHECK_LIST(sums, n);

    kg_array halves =
        kg_wrap(TEST_LIST(KG_F16, 1)->data, KG_F16, test_device, KG_SHAPE(4096), (int64_t[]){0});
    CHECK_OK(tensors_total(&halves, s, test_stream));
    CHECK_LIST(s, 4096);
}

static void check_dot(const trial *t) {
    real *x = test_random(t->dtype, t->size, 0.5, 1), *y = test_random(t->dtype, t->size + t->n, 0.5, 1);
    kg_array *left = trial_array(t, t->dtype, t->in, x);
    FOR_EACH(bool, one_row, false, true) {
        real *wanted = test_values(t->rows);
        for (int64_t i = 0; i < t->size; i++) wanted[i / t->n] += x[i] * y[one_row ? i % t->n : i];
        kg_array *right = one_row ? test_array(t->dtype, t->other, y, KG_SHAPE(t->n))
                                  : trial_array(t, t->dtype, t->other, y);
        kg_array *s = trial_output(t, t->dtype, TRIAL_BATCH(t));
        CHECK_OK(tensors_dot(left, right, s, test_stream));
        CHECK_AXES(s, TRIAL_BATCH(t));
        CHECK_CLOSE(s, wanted, t->rows, sum_error(t->dtype, t->n), 0);
    }
}

static void dot(void) { TRY(check_dot, ROWS, KG_F32, KG_F64); }

static void check_row_sums(const trial *t) {
    real *x = test_random(t->dtype, t->size, 0.5, 1), *wanted = test_values(t->rows);
    for (int64_t i = 0; i < t->size; i++) wanted[i / t->n] += x[i];
    kg_array *s = trial_output(t, t->dtype, TRIAL_BATCH(t));
    CHECK_OK(tensors_row_sums(trial_array(t, t->dtype, t->in, x), s, test_stream));
    CHECK_CLOSE(s, wanted, t->rows, sum_error(t->dtype, t->n), 0);
}

static void row_sums(void) { TRY(check_row_sums, ROWS, KG_F32, KG_F64); }

static void check_column_sums(const trial *t) {
    real *x = test_random(t->dtype, t->size, 0.5, 1), *wanted = test_values(t->n);
    for (int64_t i = 0; i < t->size; i++) wanted[i % t->n] += x[i];
    kg_array *s = trial_output(t, t->dtype, KG_SHAPE(t->n));
    CHECK_OK(tensors_column_sums(trial_array(t, t->dtype, t->in, x), s, test_stream));
    CHECK_CLOSE(s, wanted, t->n, sum_error(t->dtype, t->rows), 0);
}

static void column_sums(void) { TRY(check_column_sums, MATRICES, KG_F32, KG_F64); }

static void check_extremes_are(const kg_array *x, real lowest, real highest, int64_t position) {
    kg_array *lo = test_empty(), *hi = test_empty(), *at = test_empty();
    CHECK_OK(tensors_extremes(x, lo, hi, at, test_stream));
    CHECK_LIST(lo, lowest);
    CHECK_LIST(hi, highest);
    CHECK_LIST(at, position);
}

static void check_extremes(const trial *t) {
    real *x = test_random(KG_I32, t->n, -(real)t->n - 9, floorl(-0.75 * (real)t->n) - 1); /* with ties */
    real lowest = INFINITY, highest = -INFINITY;
    int64_t position = -1;
    for (int64_t i = 0; i < t->n; i++) {
        lowest = fminl(lowest, x[i]);
        if (x[i] > highest) highest = x[position = i];
    }
    check_extremes_are(trial_array(t, t->dtype, t->in, x), lowest, highest, position);
    if (t->n == 0) return;

    position = test_random_below(t->n);
    x[position] = x[position + test_random_below(t->n - position)] = NAN;
    check_extremes_are(trial_array(t, t->dtype, t->in, x), NAN, NAN, position);
}

static void extremes(void) {
    TRY(check_extremes, VECTORS, KG_F32, KG_F64);
    test_context("special values");
    check_extremes_are(TEST_LIST(KG_F32, NAN, -1, 1), NAN, NAN, 0);
    check_extremes_are(TEST_LIST(KG_F32, -INFINITY, -INFINITY), -INFINITY, -INFINITY, 0);
    check_extremes_are(TEST_LIST(KG_F64, -0.0, 0, -1), -1, 0, 0);
}

static void check_softmax(const trial *t) {
    real *x = test_random(t->dtype, t->size, 96, 100), *wanted = test_values(t->size); /* exp(96) overflows */
    real *sums = test_values(t->rows);
    for (int64_t i = 0; i < t->size; i++) sums[i / t->n] += wanted[i] = expl(x[i]);
    for (int64_t i = 0; i < t->size; i++) wanted[i] /= sums[i / t->n];
    real relative = test_epsilon(t->dtype) + 2 * sum_error(KG_F32, t->n) + 4 * test_epsilon(KG_F32);
    real absolute = t->dtype == KG_F16 ? 0x1p-24 : 0;

    kg_array *input = trial_array(t, t->dtype, t->in, x), *y = trial_output(t, t->dtype, TRIAL_SHAPE(t));
    CHECK_OK(tensors_softmax(input, y, test_stream));
    CHECK_CLOSE(y, wanted, t->size, relative, absolute);
    CHECK_OK(tensors_softmax(input, input, test_stream));
    CHECK_CLOSE(input, wanted, t->size, relative, absolute);
}

static void softmax(void) { TRY(check_softmax, ROWS, KG_F32, KG_F16, KG_BF16); }

static void softmax_keeps_a_nan_in_its_row(void) {
    const real *x = VALUES(0, -INFINITY, 0, 1, NAN, 2, 7, -INFINITY, -INFINITY);
    kg_array *y = test_empty();
    CHECK_OK(tensors_softmax(test_array(KG_F32, DENSE, x, KG_SHAPE(3, 3)), y, test_stream));
    CHECK_LIST(y, 0.5, 0, 0.5, NAN, NAN, NAN, 1, 0, 0);
}

static void softmax_is_one_launch_for_short_and_long_rows(void) {
    if (test_device == KG_CPU) test_skip("only a GPU has launches to save");
    const int64_t shapes[][2] = {{600, 3}, {5, 1000}, {2, 17000}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        kg_array *x = test_array(KG_F32, DENSE, test_values(shapes[i][0] * shapes[i][1]), 2, shapes[i]);
        /* A stream's first call may clear its look-back status. */
        CHECK_OK(tensors_softmax(x, x, test_stream));
        uint64_t launches = kg_get_stats(test_device).launches;
        CHECK_OK(tensors_softmax(x, x, test_stream));
        CHECK_EQ(kg_get_stats(test_device).launches - launches, 1);
    }
}

static void check_layer_norm(const trial *t) {
    const float eps = 0.125F;
    real *x = test_random(t->dtype, t->size, -1, 3), *wanted = test_values(t->size);
    real *gain = test_random(t->dtype, t->n, 0.5, 2), *bias = test_random(t->dtype, t->n, -1, 1);
    for (int64_t start = 0; start < t->size; start += t->n) {
        real mean = 0, variance = 0, *row = x + start;
        for (int64_t j = 0; j < t->n; j++) mean += row[j] / (real)t->n;
        for (int64_t j = 0; j < t->n; j++) variance += (row[j] - mean) * (row[j] - mean) / (real)t->n;
        for (int64_t j = 0; j < t->n; j++)
            wanted[start + j] = (row[j] - mean) / sqrtl(variance + eps) * gain[j] + bias[j];
    }
    kg_array *y = trial_output(t, t->dtype, TRIAL_SHAPE(t));
    CHECK_OK(tensors_layer_norm(trial_array(t, t->dtype, t->in, x),
                                test_array(t->dtype, t->other, gain, 1, &t->n),
                                test_array(t->dtype, DENSE, bias, 1, &t->n), eps, y, test_stream));
    CHECK_CLOSE(y, wanted, t->size, test_epsilon(t->dtype), 1e-5);
}

static void layer_norm(void) { TRY(check_layer_norm, ROWS, KG_F32, KG_F16, KG_BF16); }

static void check_to_planes(const trial *t) {
    int64_t images = t->size < 5000 ? 1 + test_random_below(3) : 1, values = images * t->size * 3;
    real *image = test_random(KG_U8, values, 0, 255), *wanted = test_values(values);
    real *offset = test_random(KG_F32, 3, 100, 150), *scale = test_random(KG_F32, 3, 0.01, 0.02);
    for (int64_t i = 0; i < values; i++) {
        int64_t c = i % 3, pixel = i / 3 % t->size, plane = i / 3 / t->size * 3 + c;
        wanted[plane * t->size + pixel] =
            test_round(KG_F16, ((float)image[i] - (float)offset[c]) * (float)scale[c]);
    }
    kg_array *y = trial_output(t, KG_F16, KG_SHAPE(images, 3, t->rows, t->n));
    CHECK_OK(tensors_to_planes(test_array(KG_U8, t->in, image, KG_SHAPE(images, t->rows, t->n, 3)),
                               test_array(KG_F32, t->other, offset, KG_SHAPE(3)),
                               test_array(KG_F32, DENSE, scale, KG_SHAPE(3)), y, test_stream));
    CHECK_SHAPE(y, images, 3, t->rows, t->n);
    CHECK_VALUES(y, wanted, values);
}

static void to_planes(void) { TRY(check_to_planes, MATRICES, KG_U8); }

static void check_arange(const trial *t) {
    bool whole = t->dtype == KG_I64;
    int64_t huge = (INT64_C(1) << 60) + 1; /* a double cannot hold it */
    real *wanted = test_values(t->n);
    for (int64_t i = 0; i < t->n; i++) wanted[i] = whole ? (real)(huge - 3 * i) : 1.5 + 0.25 * (real)i;
    kg_array *y = trial_output(t, t->dtype, TRIAL_SHAPE(t));
    CHECK_OK(tensors_arange(test_device, t->dtype, t->n, whole ? kg_int(huge) : kg_real(1.5),
                            whole ? kg_int(-3) : kg_real(0.25), y, test_stream));
    CHECK_VALUES(y, wanted, t->n);
}

static void arange(void) {
    TRY(check_arange, VECTORS, KG_F32, KG_F64, KG_I64);
    kg_array *y = test_empty();
    CHECK_STATUS(tensors_arange(test_device, KG_F32, -1, kg_int(0), kg_int(1), y, test_stream), KG_ERR_SHAPE);
    CHECK_STATUS(tensors_arange(test_device, KG_I64, 3, kg_real(2.5), kg_int(1), y, test_stream),
                 KG_ERR_TYPE);
    CHECK_STATUS(tensors_arange(test_device, KG_U8, 3, kg_int(0), kg_int(1), y, test_stream), KG_ERR_TYPE);
}

static void check_embed(const trial *t) {
    enum { WORDS = 5 };
    real *table = test_random(t->dtype, WORDS * t->n, -1, 1),
         *word = test_random(KG_I32, t->rows, 0, WORDS - 1);
    real *wanted = test_values(t->size);
    for (int64_t i = 0; i < t->size; i++) wanted[i] = table[(int64_t)word[i / t->n] * t->n + i % t->n];
    kg_array *y = trial_output(t, t->dtype, TRIAL_SHAPE(t));
    CHECK_OK(tensors_embed(test_array(t->dtype, t->in, table, KG_SHAPE(WORDS, t->n)),
                           test_array(KG_I32, t->other, word, TRIAL_BATCH(t)), y, test_stream));
    CHECK_AXES(y, TRIAL_SHAPE(t));
    CHECK_VALUES(y, wanted, t->size);
}

static void embed(void) { TRY(check_embed, ROWS, KG_F32, KG_F16, KG_BF16); }

static void a_bad_word_is_reported_and_the_next_call_works(void) {
    kg_array *table = test_array(KG_F32, DENSE, VALUES(1, 2, 3, 4, 5, 6), KG_SHAPE(3, 2));
    FOR_EACH(int32_t, word, 3, -1, INT32_MAX, INT32_MIN) {
        kg_array *y = test_empty();
        CHECK_BAD_INDEX(tensors_embed(table, TEST_LIST(KG_I32, 0, word), y, test_stream));
        CHECK_ERROR_SAYS("embed");
        CHECK_ERROR_SAYS("table");
        CHECK_ERROR_SAYS("34"); /* the spec's line */
        CHECK_OK(tensors_embed(table, TEST_LIST(KG_I32, 2, 0), y, test_stream));
        CHECK_LIST(y, 5, 6, 1, 2);
    }
}

static void check_histogram(const trial *t) {
    static const int64_t bin_counts[] = {1, 7, 256, 5000, 70000};
    const float lo = -1, hi = 2;
    int64_t bins = bin_counts[test_random_below(COUNT_OF(bin_counts) - (t->size < 5000 || test_small))];
    real *x = test_random(KG_F32, t->size, -1.5, 2.5), *wanted = test_values(bins);
    for (int64_t i = 0; i < t->size; i++) {
        if (i % 50 < 3) x[i] = VALUES(hi, NAN, lo)[i % 50];
        if (!(x[i] >= lo && x[i] <= hi)) continue;
        int64_t bin = (int64_t)(((float)x[i] - lo) / (hi - lo) * (float)bins);
        wanted[bin < bins ? bin : bins - 1]++;
    }
    kg_array *counts = trial_output(t, KG_I64, KG_SHAPE(bins));
    CHECK_OK(tensors_histogram(trial_array(t, KG_F32, t->in, x), lo, hi, bins, counts, test_stream));
    CHECK_VALUES(counts, wanted, bins);
}

static void histogram(void) {
    TRY(check_histogram, ANY_SHAPES, KG_F32);
    CHECK_BAD_INDEX(tensors_histogram(TEST_LIST(KG_F32, 0.5), 0, 1, 0, test_empty(), test_stream));
}

/* The trial gives the number of rows and their mean length. One row is far longer, and many are empty. */
static void check_spmv(const trial *t) {
    enum { COLUMNS = 97 };
    real *start = test_values(t->rows + 1), *wanted = test_values(t->rows);
    for (int64_t r = 0; r < t->rows; r++)
        start[r + 1] = start[r] + (real)(r == 5 ? 3000 : test_random_below(2 * t->n + 1));
    int64_t nonzeros = (int64_t)start[t->rows];
    real *column = test_random(KG_I32, nonzeros, 0, COLUMNS - 1),
         *value = test_random(t->dtype, nonzeros, 0.5, 1);
    real *x = test_random(t->dtype, COLUMNS, 0.5, 1);
    for (int64_t r = 0; r < t->rows; r++)
        for (int64_t k = (int64_t)start[r]; k < start[r + 1]; k++)
            wanted[r] += value[k] * x[(int64_t)column[k]];
    kg_array *y = trial_output(t, t->dtype, KG_SHAPE(t->rows));
    CHECK_OK(tensors_spmv(test_array(KG_I32, t->in, start, KG_SHAPE(t->rows + 1)),
                          test_array(KG_I32, t->other, column, KG_SHAPE(nonzeros)),
                          test_array(t->dtype, t->in, value, KG_SHAPE(nonzeros)),
                          test_array(t->dtype, t->other, x, KG_SHAPE(COLUMNS)), y, test_stream));
    CHECK_CLOSE(y, wanted, t->rows, sum_error(t->dtype, nonzeros), 0);
}

static void spmv(void) { TRY(check_spmv, MATRICES, KG_F32, KG_F64); }

static void spmv_trusts_neither_ranges_nor_columns(void) {
    kg_array *ones = TEST_LIST(KG_F32, 1, 1, 1), *columns = TEST_LIST(KG_I32, 0, 1, 2), *y = test_empty();
    CHECK_BAD_INDEX(tensors_spmv(TEST_LIST(KG_I32, 0, 2, 4), columns, ones, ones, y, test_stream));
    CHECK_BAD_INDEX(tensors_spmv(TEST_LIST(KG_I32, -1, 2, 3), columns, ones, ones, y, test_stream));
    CHECK_BAD_INDEX(
        tensors_spmv(TEST_LIST(KG_I32, 0, 2, 3), TEST_LIST(KG_I32, 0, 3, 1), ones, ones, y, test_stream));
    CHECK_OK(
        tensors_spmv(TEST_LIST(KG_I32, 9, 1, 3), columns, ones, ones, y, test_stream)); /* 9..1 is empty */
    CHECK_LIST(y, 0, 2);
}

TEST_MAIN(TEST(total), TEST(sums_do_not_stall), TEST(dot), TEST(row_sums), TEST(column_sums), TEST(extremes),
          TEST(softmax), TEST(softmax_keeps_a_nan_in_its_row),
          TEST(softmax_is_one_launch_for_short_and_long_rows), TEST(layer_norm), TEST(to_planes),
          TEST(arange), TEST(embed), TEST(a_bad_word_is_reported_and_the_next_call_works), TEST(histogram),
          TEST(spmv), TEST(spmv_trusts_neither_ranges_nor_columns))
