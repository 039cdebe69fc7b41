/* Every reduction. The data are whole numbers, so that any order of adding gives the same result. */
#include "reductions.kg.h"
#include "testing.h"

#include <complex.h>
#include <math.h>

typedef struct summary {
    real *total, *lo, *hi, *places, *average, *truths;
} summary;

static void summarise_row(const summary *s, int64_t row, const real *x, const trial *t) {
    real *places = s->places + 3 * row, *truths = s->truths + 2 * row;
    s->lo[row] = t->dtype == KG_F32 ? INFINITY : test_highest(t->dtype);
    s->hi[row] = t->dtype == KG_F32 ? -INFINITY : test_lowest(t->dtype);
    places[0] = places[1] = -1;
    truths[1] = true;
    for (int64_t i = 0; i < t->n; i++) {
        s->total[row] += x[i];
        if (i == 0 || x[i] < s->lo[row]) s->lo[row] = x[(int64_t)(places[0] = (real)i)];
        if (i == 0 || x[i] > s->hi[row]) s->hi[row] = x[(int64_t)(places[1] = (real)i)];
        places[2] += x[i] > 3;
        if (x[i] == 5) truths[0] = true;
        if (x[i] == 7) truths[1] = false;
    }
    s->average[row] = s->total[row] / (real)t->n;
}

static void check_summary(const trial *t) {
    int64_t rows = t->rows;
    real *x = test_random(KG_I8, t->size, -128, 127);
    for (int64_t i = 0; i < t->size; i++) x[i] = test_round(t->dtype, x[i]);
    summary s = {test_values(rows),     test_values(rows), test_values(rows),
                 test_values(3 * rows), test_values(rows), test_values(2 * rows)};
    for (int64_t row = 0; row < rows; row++) summarise_row(&s, row, x + row * t->n, t);

    kg_array *total = test_empty(), *lo = trial_output(t, t->dtype, TRIAL_BATCH(t)), *hi = test_empty();
    kg_array *places = test_empty(), *average = test_empty(), *truths = test_empty();
    CHECK_OK(reductions_summary(trial_array(t, t->dtype, t->in, x), total, lo, hi, places, average, truths,
                                test_stream));
    CHECK_VALUES(total, s.total, rows);
    CHECK_VALUES(lo, s.lo, rows);
    CHECK_VALUES(hi, s.hi, rows);
    CHECK_VALUES(places, s.places, 3 * rows);
    CHECK_CLOSE(average, s.average, rows, 2 * test_epsilon(t->dtype == KG_F32 ? KG_F32 : KG_F64), 0);
    CHECK_VALUES(truths, s.truths, 2 * rows);
}

static void sibling_reductions(void) { TRY(check_summary, ROWS, KG_I8, KG_U32, KG_F32); }

static void check_integer_product(const trial *t) {
    real *x = test_whole_numbers(t->n), sum = 0;
    uint64_t product = 1;
    for (int64_t i = 0; i < t->n; i++) {
        sum += x[i] = 2 * x[i] + 1; /* odd, or the product would soon be 0 */
        product *= (uint64_t)(int64_t)x[i];
    }
    kg_array *p = test_empty(), *s = test_empty();
    CHECK_OK(reductions_product(trial_array(t, KG_I16, t->in, x), p, s, test_stream));
    CHECK_LIST(p, (int64_t)product);
    CHECK_LIST(s, sum);
}

static void check_complex_product(const trial *t) {
    real *x = test_values(2 * t->n);
    double complex product = 1, sum = 0;
    for (int64_t i = 0; i < t->n; i++) {
        x[2 * i + test_random_below(2)] = test_random_below(2) ? 1 : -1;
        product *= (double)x[2 * i] + I * (double)x[2 * i + 1];
        sum += (double)x[2 * i] + I * (double)x[2 * i + 1];
    }
    kg_array *p = test_empty(), *s = test_empty();
    CHECK_OK(reductions_product(trial_array(t, KG_C128, t->in, x), p, s, test_stream));
    CHECK_LIST(p, creal(product), cimag(product));
    CHECK_LIST(s, creal(sum), cimag(sum));
}

static void products(void) {
    TRY(check_integer_product, VECTORS, KG_I16);
    TRY(check_complex_product, VECTORS, KG_C128);
}

static void check_where_positive(const trial *t) {
    real *x = test_whole_numbers(t->n), sum = 0, count = 0;
    int64_t min = -1, max = -1;
    for (int64_t i = 0; i < t->n; i++) {
        if (i >= 2 && (max < 0 || x[i] > x[max])) max = i;
        if (x[i] <= 0) continue;
        sum += x[i];
        count++;
        if (min < 0 || x[i] < x[min]) min = i;
    }
    kg_array *average = test_empty(), *at = test_empty(), *shifted = test_empty();
    CHECK_OK(reductions_where_positive(trial_array(t, KG_I32, t->in, x), average, at, shifted, test_stream));
    CHECK_CLOSE(average, VALUES(sum / count), 1, 0x1p-52, 0);
    CHECK_LIST(at, min);
    CHECK_LIST(shifted, max);
}

static void with_a_condition_or_a_start(void) { TRY(check_where_positive, VECTORS, KG_I32); }

static void check_whole_batch(const trial *t) {
    real *x = test_whole_numbers(t->size), *rows = test_values(t->rows), *sums = test_values(t->n);
    real sum = 0, largest = (real)INT64_MIN;
    kg_array *input = trial_array(t, KG_I32, t->in, x);
    for (int64_t i = 0; i < t->size; i++) {
        sum += x[i];
        rows[i / t->n] += x[i];
        sums[i % t->n] += x[i];
    }
    for (int64_t row = 0; row < t->rows; row++) largest = fmaxl(largest, rows[row]);
    for (int64_t i = 0; i < t->size; i++) x[i] -= sum;
    kg_array *total = test_empty(), *columns = test_empty(), *largest_row = test_empty();
    kg_array *centred = trial_output(t, KG_I64, TRIAL_SHAPE(t));
    CHECK_OK(reductions_whole_batch(input, total, columns, largest_row, centred, test_stream));
    CHECK_LIST(total, sum);
    CHECK_VALUES(columns, sums, t->n);
    CHECK_LIST(largest_row, largest);
    CHECK_VALUES(centred, x, t->size);
}

static void over_the_batch(void) { TRY(check_whole_batch, ROWS, KG_I32); }

static void an_identity_from_an_array(void) {
    kg_array *x = test_array(KG_I32, DENSE, VALUES(7, -1, 0, 3, -2, 9, 5, -3, 8), KG_SHAPE(3, 3));
    kg_array *ceiling = test_array(KG_I32, DENSE, VALUES(10, 20, 30), KG_SHAPE(3)), *y = test_empty();
    CHECK_OK(reductions_column_minima(x, ceiling, y, test_stream));
    CHECK_LIST(y, 3, 20, 8);
}

static void check_matmul(int64_t batch, int64_t h, int64_t k, int64_t w, test_layout layout) {
    test_context("%d of (%d, %d) by (%d, %d), %s", (int)batch, (int)h, (int)k, (int)k, (int)w,
                 test_layout_name(layout));
    real *a = test_whole_numbers(batch * h * k), *b = test_whole_numbers(k * w),
         *wanted = test_values(batch * h * w);
    for (int64_t i = 0; i < batch * h * w; i++)
        for (int64_t p = 0; p < k; p++) wanted[i] += a[i / w * k + p] * b[p * w + i % w];
    kg_array *c = test_empty();
    CHECK_OK(reductions_matmul(test_array(KG_I32, DENSE, a, KG_SHAPE(batch, h, k)),
                               test_array(KG_I32, layout, b, KG_SHAPE(k, w)), c, test_stream));
    CHECK_VALUES(c, wanted, batch * h * w);
}

static void matrix_products(void) {
    FOR_EACH(test_layout, layout, DENSE, TRANSPOSED, REVERSED) {
        check_matmul(2, 5, 37, 33, layout);
        check_matmul(1, 2, 3001, 3, layout);
        check_matmul(3, 40, 2, 19, layout);
        check_matmul(2, 3, 0, 4, layout);
    }
}

static void check_matrix_facts(const trial *t) {
    real *a = test_whole_numbers(t->size), sum = 0, min = INT32_MAX, lower = 0;
    for (int64_t i = 0; i < t->rows; i++) {
        real max = INT32_MIN;
        for (int64_t j = 0; j < t->n; j++) {
            real value = a[i * t->n + j];
            sum += value;
            lower += j < i ? value : 0;
            max = fmaxl(max, value);
        }
        min = fminl(min, max);
    }
    kg_array *total = test_empty(), *minimax = test_empty(), *below = test_empty();
    CHECK_OK(reductions_matrix_facts(trial_array(t, KG_I32, t->in, a), total, minimax, below, test_stream));
    CHECK_LIST(total, sum);
    CHECK_LIST(minimax, min);
    CHECK_LIST(below, lower);
}

static void nested_and_over_two_axes(void) { TRY(check_matrix_facts, MATRICES, KG_I32); }

static void check_bounds(const trial *t) {
    real *p = test_whole_numbers(3 * t->n), min[3] = {INFINITY, INFINITY, INFINITY}, sums[3] = {0};
    for (int64_t i = 0; i < 3 * t->n; i++) {
        min[i % 3] = fminl(min[i % 3], p[i]);
        sums[i % 3] += i % 3 == 2 ? 1 : p[i];
    }
    kg_array *lo = trial_output(t, KG_F32, KG_SHAPE(3)), *total = test_empty();
    CHECK_OK(reductions_bounds(test_array(KG_F32, t->in, p, KG_SHAPE(t->n, 3)), lo, total, test_stream));
    CHECK_VALUES(lo, min, 3);
    CHECK_VALUES(total, sums, 3);
}

static void fixed_arrays_by_component(void) { TRY(check_bounds, VECTORS, KG_F32); }

static void check_top_two(const trial *t) {
    real *x = test_random(KG_I32, t->size, -1e6, 1e6), *parities = test_values(t->rows);
    kg_array *top = trial_output(t, reductions_TopTwo_dtype, TRIAL_BATCH(t)), *parity = test_empty();
    CHECK_OK(reductions_top_two(trial_array(t, KG_I32, t->in, x), top, parity, test_stream));
    const reductions_TopTwo *got = test_download(top);
    for (int64_t row = 0; row < t->rows; row++) {
        reductions_TopTwo wanted = {INT32_MIN, INT32_MIN, 0};
        for (int64_t j = 0; j < t->n; j++) {
            int32_t value = (int32_t)x[row * t->n + j];
            if (value > wanted.second) wanted.second = value < wanted.first ? value : wanted.first;
            if (value > wanted.first) wanted.first = value;
            wanted.seen |= 1 << (value & 7);
            parities[row] = (uint64_t)parities[row] ^ (uint64_t)value;
        }
        CHECK_EQ(got[row].first, wanted.first);
        CHECK_EQ(got[row].second, wanted.second);
        CHECK_EQ(got[row].seen, wanted.seen);
    }
    CHECK_VALUES(parity, parities, t->rows);
}

static void reduce_with_structs(void) { TRY(check_top_two, ROWS, KG_I32); }

static void check_windows(const trial *t) {
    int64_t n = t->n, reach = test_random_below(n < 600 ? 200 : 6);
    real *x = test_random(KG_I32, n, -20, 20), *sums = test_values(n), *places = test_values(n);
    for (int64_t i = 0; i < n; i++) {
        int64_t best = -1;
        for (int64_t k = i > reach ? i - reach : 0; k <= i + reach && k < n; k++) {
            sums[i] += x[k];
            if (k < i && (best < 0 || x[k] > x[best])) best = k;
        }
        places[i] = (real)best;
    }
    kg_array *total = trial_output(t, KG_I64, TRIAL_SHAPE(t)), *at = test_empty();
    CHECK_OK(reductions_windows(trial_array(t, KG_I32, t->in, x), reach, total, at, test_stream));
    CHECK_VALUES(total, sums, n);
    CHECK_VALUES(at, places, n);
}

static void ranges_that_follow_the_index(void) { TRY(check_windows, VECTORS, KG_I32); }

static void short_axes_before_a_long_one(void) {
    FOR_LENGTHS(n, test_small ? 3000 : 300000) {
        if (n == 0) continue;
        real *x = test_whole_numbers(3 * n), total = 0, top = 0, in_ranges[3] = {0};
        const real ends[] = {0, floorl((real)n / 3), n};
        for (int64_t at = 0; at < 3 * n; at++) {
            const int64_t plane = at / n;
            total += x[at];
            top = fmaxl(top, x[at] * plane);
            for (int r = 0; r < 3; r++) in_ranges[r] += plane < 2 && at % n < ends[r] ? x[at] : 0;
        }
        kg_array *got = test_empty(), *got_top = test_empty(), *sums = test_empty();
        CHECK_OK(reductions_planes_together(test_array(KG_I32, DENSE, x, KG_SHAPE(3, n)), got, got_top,
                                            test_stream));
        CHECK_VALUES(got, &total, 1);
        CHECK_VALUES(got_top, &top, 1);
        CHECK_OK(reductions_planes_in_ranges(test_array(KG_I32, PADDED, x, KG_SHAPE(2, n)),
                                             test_array(KG_I32, DENSE, ends, KG_SHAPE(3)), sums,
                                             test_stream));
        CHECK_VALUES(sums, in_ranges, 3);
        test_release();
    }
}

static void only_short_axes(void) {
    enum { CUBES = 37, EACH = 9 * 8 * 7 };
    real *x = test_whole_numbers((int64_t)CUBES * EACH), wanted[CUBES] = {0};
    for (int at = 0; at < CUBES * EACH; at++) wanted[at / EACH] += x[at];
    FOR_LAYOUTS(layout) {
        kg_array *total = test_empty();
        CHECK_OK(reductions_cube_total(test_array(KG_I32, layout, x, KG_SHAPE(CUBES, 9, 8, 7)), total,
                                       test_stream));
        CHECK_VALUES(total, wanted, CUBES);
    }
}

/* Some start just below 0, beside others of each length that a GPU treats in its own way. */
static void ranges_that_start_below_zero(void) {
    const int64_t n = 700;
    real *x = test_whole_numbers(n);
    FOR_EACH(int64_t, most, 1, 5, 20, 100, 300) {
        real *reach = test_values(n), *wanted = test_values(n);
        for (int64_t i = 0; i < n; i++) {
            reach[i] = i % 7 == 3 && i < 70 ? i + 1 : most;
            for (int64_t k = i - (int64_t)reach[i]; k <= i + reach[i]; k++) wanted[i] += x[(k + n) % n];
        }
        kg_array *total = test_empty();
        CHECK_OK(reductions_around(test_array(KG_I32, DENSE, x, KG_SHAPE(n)),
                                   test_array(KG_I32, DENSE, reach, KG_SHAPE(n)), total, test_stream));
        CHECK_VALUES(total, wanted, n);
    }
}

static void reductions_in_fns_with_loops(void) {
    const int64_t n = 1001, steps = 3;
    real *x = test_whole_numbers(3 * n), *moved = test_values(n), low = x[0], products = 0,
         rows[] = {steps, steps, steps, -1, -1};
    for (int64_t i = 0; i < n; i++) {
        low = fminl(low, x[i]);
        for (int c = 0; c < 3; c++) {
            rows[c] += x[c * n + i];
            for (int d = 0; d <= c; d++) products += x[c * n + i] * x[d * n + i];
        }
    }
    for (int64_t i = 0; i < n; i++) moved[i] = x[n + i] + steps * (rows[0] - steps - n * low);
    kg_array *got[] = {test_empty(), test_empty(), test_empty()};
    CHECK_OK(reductions_through_fns(test_array(KG_I32, DENSE, x, KG_SHAPE(3, n)), steps, got[0], got[1],
                                    got[2], test_stream));
    CHECK_VALUES(got[0], moved, n);
    CHECK_VALUES(got[1], &products, 1);
    CHECK_VALUES(got[2], rows, 5);
}

TEST_MAIN(TEST(sibling_reductions), TEST(products), TEST(with_a_condition_or_a_start), TEST(over_the_batch),
          TEST(an_identity_from_an_array), TEST(matrix_products), TEST(nested_and_over_two_axes),
          TEST(fixed_arrays_by_component), TEST(reduce_with_structs), TEST(ranges_that_follow_the_index),
          TEST(short_axes_before_a_long_one), TEST(only_short_axes), TEST(ranges_that_start_below_zero),
          TEST(reductions_in_fns_with_loops))
