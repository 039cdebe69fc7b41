/* Fused passes along rows and down columns. The values are whole numbers, so sums are exact in any order. */
#include "rows.kg.h"
#include "testing.h"

#include <float.h>
#include <math.h>

static void check_both_sums(const trial *t) {
    int64_t p = t->shape[0], q = t->shape[1];
    real *x = test_random(KG_I32, t->size, -9, 9), *across = test_values(p), *down = test_values(q);
    for (int64_t at = 0; at < t->size; at++) {
        across[at / q] += x[at];
        down[at % q] += x[at];
    }
    kg_array *rows = trial_output(t, KG_F32, KG_SHAPE(p)), *columns = trial_output(t, KG_F32, KG_SHAPE(q));
    CHECK_OK(rows_both_sums(trial_array(t, KG_F32, t->in, x), rows, columns, test_stream));
    CHECK_VALUES(rows, across, p);
    CHECK_VALUES(columns, down, q);
}

static void check_below_top(const trial *t) {
    int64_t n = t->n;
    real *x = test_random(KG_I32, t->size, -9, 9), *weight = test_random(KG_I32, n, -3, 3);
    real *score = test_values(t->size), *total = test_values(n), *least = test_values(n);
    for (int64_t j = 0; j < n; j++) total[j] = weight[j], least[j] = INT32_MAX;
    for (int64_t first = 0; first < t->size; first += n) {
        real top = -9, far = 0;
        for (int64_t j = 0; j < n; j++) top = fmaxl(top, x[first + j]);
        for (int64_t j = 0; j < n; j++) far += top - x[first + j] > 5;
        for (int64_t j = 0; j < n; j++) {
            total[j] += score[first + j] = (top - x[first + j]) * weight[j] + far;
            least[j] = fminl(least[j], score[first + j]);
        }
    }
    kg_array *rows = trial_array(t, KG_I32, t->in, x), *totals = trial_output(t, KG_I64, KG_SHAPE(n)),
             *minima = trial_output(t, KG_I32, KG_SHAPE(n));
    CHECK_OK(
        rows_below_top(rows, test_array(KG_I32, t->other, weight, KG_SHAPE(n)), totals, minima, test_stream));
    CHECK_VALUES(rows, score, t->size);
    CHECK_VALUES(totals, total, n);
    CHECK_VALUES(minima, least, n);
}

static void check_centre_columns(const trial *t) {
    int64_t q = t->shape[1];
    real *x = test_random(KG_I32, t->size, -4, 4), *top = test_values(q), *total = test_values(q);
    real *y = test_values(t->size);
    for (int64_t j = 0; j < q; j++) top[j] = -INFINITY;
    for (int64_t at = 0; at < t->size; at++) top[at % q] = fmaxl(top[at % q], x[at]);
    for (int64_t at = 0; at < t->size; at++) total[at % q] += x[at] - top[at % q];
    for (int64_t at = 0; at < t->size; at++) y[at] = x[at] - total[at % q];
    kg_array *centred = trial_output(t, KG_F32, TRIAL_SHAPE(t)), *tops = trial_output(t, KG_F32, KG_SHAPE(q));
    CHECK_OK(rows_centre_columns(trial_array(t, KG_F32, t->in, x), centred, tops, test_stream));
    CHECK_VALUES(centred, y, t->size);
    CHECK_VALUES(tops, top, q);
}

/* These shapes suit the fused kernels: a thread, part of a warp and a block for each row or column, and more
 * rows than the blocks take at once. */
static void try_fitting_shapes(trial_check *check) {
    FOR_EACH(int64_t, q, 24, 100, 1027)
    FOR_EACH(int64_t, p, 3, 40, 300, (test_small ? 60000 : 600000) / q)
    FOR_EACH(test_layout, layout, DENSE, PADDED) {
        test_context("%d rows of %d, %s", (int)p, (int)q, test_layout_name(layout));
        if (!test_small || p * q <= 60000)
            check(&(trial){KG_F32, 2, {p, q}, p * q, p, q, layout, DENSE, LAYOUTS});
        test_release();
    }
}

static void rows_and_columns_together(void) {
    TRY(check_both_sums, MATRICES, KG_F32);
    TRY(check_below_top, ROWS, KG_I32);
    try_fitting_shapes(check_both_sums);
    try_fitting_shapes(check_below_top);
}

static void passes_down_columns(void) {
    TRY(check_centre_columns, MATRICES, KG_F32);
    try_fitting_shapes(check_centre_columns);
}

/* Any float, or more often one of ordinary size, so that a thread's elements are of both kinds. */
static float some_float(int one_in) {
    static const float edges[] = {0,         INFINITY,       NAN, FLT_MAX, FLT_MIN, FLT_TRUE_MIN,
                                  0x1p-100F, 0x1.fffffep-1F, 6,   0x1p127F};
    float sign = test_random_below(2) ? 1 : -1, size = (float)test_random_between(1, 2);
    if (test_random_below(one_in)) return sign * size;
    return sign * (test_random_below(3) ? ldexpf(size, (int)test_random_below(277) - 149)
                                        : edges[test_random_below(COUNT_OF(edges))]);
}

static void division_by_a_total_is_correctly_rounded(void) {
    FOR_EACH(int64_t, n, 7, 300, 2001, 40000) {
        int64_t rows = (test_small ? 80000 : 600000) / n;
        float *x = test_alloc(rows * n, sizeof *x);
        real *wanted = test_values(rows * n);
        for (int64_t at = 0; at < rows * n; at++) {
            x[at] = some_float(at % n ? 20 : 2);
            wanted[at] = x[at] / x[at - at % n];
        }
        kg_array *array = test_upload(KG_F32, DENSE, x, KG_SHAPE(rows, n));
        CHECK_OK(rows_over_first(array, test_stream));
        CHECK_VALUES(array, wanted, rows * n);
        const real *got = test_read(array);
        for (int64_t at = 0; at < rows * n; at++)
            CHECK(wanted[at] != 0 || !signbit(got[at]) == !signbit(wanted[at]));
        test_release();
    }
}

TEST_MAIN(TEST(rows_and_columns_together), TEST(passes_down_columns),
          TEST(division_by_a_total_is_correctly_rounded))
