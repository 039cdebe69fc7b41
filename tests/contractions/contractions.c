/* Contractions other than plain products: other monoids and types, windows, and operands with checks. */
#include "contractions.kg.h"
#include "testing.h"
#include <math.h>

static real *whole_numbers(int64_t count, int64_t largest) {
    real *values = test_values(count);
    for (int64_t i = 0; i < count; i++) values[i] = (real)(test_random_below(2 * largest + 1) - largest);
    return values;
}

static void check_shortest(int64_t p, int64_t q, int64_t r, test_layout layout) {
    test_context("%d x %d x %d, %s", (int)p, (int)q, (int)r, test_layout_name(layout));
    real *a = whole_numbers(p * q, 20), *b = whole_numbers(q * r, 20), *least = test_values(p * r),
         *first = test_values(p * r);
    for (int64_t at = 0; at < p * r; at++)
        for (int64_t k = 0; k < q; k++) {
            real length = a[at / r * q + k] + b[k * r + at % r];
            if (k && length >= least[at]) continue;
            least[at] = length;
            first[at] = k;
        }
    kg_array *length = test_upload(KG_I32, layout, NULL, KG_SHAPE(p, r)), *via = test_empty();
    CHECK_OK(contractions_shortest(test_array(KG_I16, layout, a, KG_SHAPE(p, q)),
                                   test_array(KG_I16, DENSE, b, KG_SHAPE(q, r)), length, via, test_stream));
    CHECK_VALUES(length, least, p * r);
    CHECK_VALUES(via, first, p * r);
    test_release();
}

static void minima_and_their_first_places(void) {
    FOR_LAYOUTS(layout) {
        check_shortest(70, 45, 68, layout);
        check_shortest(9, 50, 131, layout);
    }
    check_shortest(130, 33, 9, DENSE);
    check_shortest(20, test_small ? 900 : 9000, 21, DENSE);
    if (!test_small) check_shortest(900, 40, 1000, DENSE);
}

static void complex_sums_over_a_counted_batch(void) {
    const int64_t batch = 400, n = 37, m = 52;
    real *x = whole_numbers(2 * batch * n, 5), *y = whole_numbers(2 * batch * m, 5);
    FOR_EACH(int64_t, count, 0, 70, batch) {
        real *wanted = test_values(2 * n * m);
        for (int64_t at = 0; at < n * m; at++)
            for (int64_t k = 0; k < count; k++) {
                const real *u = x + 2 * (k * n + at / m), *v = y + 2 * (k * m + at % m);
                wanted[2 * at] += u[0] * v[0] + u[1] * v[1];
                wanted[2 * at + 1] += u[1] * v[0] - u[0] * v[1];
            }
        kg_array *left = test_counted(test_array(KG_C64, DENSE, x, KG_SHAPE(batch, n)), count),
                 *c = test_empty();
        kg_array *right = test_array(KG_C64, PADDED, y, KG_SHAPE(batch, m));
        right->count = left->count;
        kg_status status = contractions_covariance(left, right, c, test_stream);
        right->count = NULL;
        CHECK_OK(status);
        CHECK_VALUES(c, wanted, n * m);
    }
}

typedef struct convolution {
    int64_t batch, groups, channels, side, filters, taps, stride, gap, pad;
} convolution;

static real window_total(convolution n, const real *planes, const real *filter, int64_t i, int64_t j) {
    real total = 0;
    for (int64_t at = 0; at < n.channels * n.taps * n.taps; at++) {
        int64_t row = i * n.stride + at / n.taps % n.taps * n.gap - n.pad,
                column = j * n.stride + at % n.taps * n.gap - n.pad;
        if (row >= 0 && row < n.side && column >= 0 && column < n.side)
            total += planes[(at / n.taps / n.taps * n.side + row) * n.side + column] * filter[at];
    }
    return total;
}

static void check_convolution(convolution n, test_layout layout) {
    test_context("%d filters over %d channels of side %d, %s", (int)n.filters, (int)n.channels, (int)n.side,
                 test_layout_name(layout));
    const int64_t out = (n.side + 2 * n.pad - n.gap * (n.taps - 1) - 1) / n.stride + 1,
                  window = n.channels * n.taps * n.taps;
    const int64_t image = n.channels * n.side * n.side, results = n.batch * n.groups * n.filters * out * out;
    real *x = whole_numbers(n.batch * n.groups * image, 9),
         *taps = whole_numbers(n.groups * n.filters * window, 9), *wanted = test_values(results);
    for (int64_t at = 0; at < results; at++) {
        int64_t plane = at / out / out;
        wanted[at] = window_total(n, x + plane / n.filters * image,
                                  taps + plane % (n.groups * n.filters) * window, at / out % out, at % out);
    }
    kg_array *y = test_empty();
    CHECK_OK(contractions_convolve(
        test_array(KG_BF16, layout, x, KG_SHAPE(n.batch, n.groups, n.channels, n.side, n.side)),
        test_array(KG_BF16, layout, taps, KG_SHAPE(n.groups, n.filters, n.channels, n.taps, n.taps)),
        n.stride, n.gap, n.pad, out, out, y, test_stream));
    CHECK_VALUES(y, wanted, results);
    test_release();
}

static void convolutions(void) {
    FOR_EACH(test_layout, layout, DENSE, TRANSPOSED) {
        check_convolution((convolution){2, 1, 8, 9, 40, 3, 1, 1, 1}, layout);
        check_convolution((convolution){1, 3, 3, 21, 14, 5, 2, 1, 2}, layout);
        check_convolution((convolution){2, 2, 35, 8, 20, 3, 1, 2, 0}, layout);
    }
    check_convolution((convolution){2, 4, 1, 12, 1, 3, 1, 1, 1}, DENSE);
    if (!test_small) check_convolution((convolution){4, 1, 4, 80, 100, 3, 1, 1, 1}, DENSE);
}

static void a_skipped_index_is_not_reported(void) {
    const int64_t v = 50, p = 70, q = 45, r = 33;
    real *table = whole_numbers(v, 99), *w = whole_numbers(r * q, 9), *token = test_values(p * q),
         *length = test_values(p), *wanted = test_values(r * p);
    for (int64_t i = 0; i < p; i++) {
        length[i] = (real)test_random_below(q);
        for (int64_t k = 0; k < q; k++) token[i * q + k] = k < length[i] ? (real)test_random_below(v) : -1;
        for (int64_t j = 0; j < r; j++)
            for (int64_t k = 0; k < length[i]; k++)
                wanted[j * p + i] += table[(int64_t)token[i * q + k]] * w[j * q + k];
    }
    kg_array *values = test_array(KG_F32, DENSE, table, KG_SHAPE(v)),
             *tokens = test_array(KG_I32, DENSE, token, KG_SHAPE(p, q));
    kg_array *weights = test_array(KG_F32, DENSE, w, KG_SHAPE(r, q)), *y = test_empty();
    CHECK_OK(contractions_embed(values, tokens, test_array(KG_I32, DENSE, length, KG_SHAPE(p)), weights, y,
                                test_stream));
    CHECK_VALUES(y, wanted, r * p);
    length[p - 1] = q;
    CHECK_BAD_INDEX(contractions_embed(values, tokens, test_array(KG_I32, DENSE, length, KG_SHAPE(p)),
                                       weights, y, test_stream));
}

static void check_closest(int64_t sets, int64_t n, int64_t m, test_layout layout) {
    test_context("%d sets of %d by %d, %s", (int)sets, (int)n, (int)m, test_layout_name(layout));
    real *a = whole_numbers(sets * n * 2, 30), *b = whole_numbers(sets * m * 2, 30),
         *first = test_values(sets * n), *pull = test_values(sets * n);
    for (int64_t i = 0; i < sets * n; i++) {
        real least = INFINITY;
        for (int64_t j = 0; j < m; j++) {
            const real *other = b + 2 * (i / n * m + j),
                       distance = fabsl(a[2 * i] - other[0]) + fabsl(a[2 * i + 1] - other[1]);
            if (distance < least) first[i] = j;
            least = fminl(least, distance);
            pull[i] += j == i % n ? 0 : (other[0] - a[2 * i]) * other[1];
        }
    }
    kg_array *at = test_empty(), *got = test_empty();
    CHECK_OK(contractions_closest(test_array(KG_I32, layout, a, KG_SHAPE(sets, n, 2)),
                                  test_array(KG_I32, layout, b, KG_SHAPE(sets, m, 2)), at, got, test_stream));
    CHECK_VALUES(at, first, sets * n);
    CHECK_VALUES(got, pull, sets * n);
    test_release();
}

static void all_pairs(void) {
    FOR_LAYOUTS(layout) check_closest(3, 131, 77, layout);
    check_closest(1, 60, 1500, DENSE);
    if (!test_small) check_closest(1, 3001, 2999, DENSE);
    if (!test_small) check_closest(300, 256, 300, DENSE);
}

/* Few values, so that the first of many equal ones must be found. A NaN beats them all. */
static void first_of_the_farthest(void) {
    const int64_t n = test_small ? 300 : 40000, m = 2100;
    FOR_EACH(int64_t, nan_at, -1, 0, 1031, m - 1) {
        real *a = whole_numbers(n, 400), *b = whole_numbers(m, 300), *wanted = test_values(n);
        int64_t lowest = 0, highest = 0;
        for (int64_t j = 0; j < m; j++) {
            if (b[j] < b[lowest]) lowest = j;
            if (b[j] > b[highest]) highest = j;
        }
        for (int64_t i = 0; i < n; i++) {
            const real gap = fabsl(a[i] - b[lowest]) - fabsl(a[i] - b[highest]);
            wanted[i] = nan_at >= 0 ? nan_at : gap > 0 || (gap == 0 && lowest < highest) ? lowest : highest;
        }
        if (nan_at >= 0) b[nan_at] = b[m - 1] = NAN;
        kg_array *at = test_empty();
        CHECK_OK(contractions_farthest(test_array(KG_F32, DENSE, a, KG_SHAPE(n)),
                                       test_array(KG_F32, DENSE, b, KG_SHAPE(m)), at, test_stream));
        CHECK_VALUES(at, wanted, n);
    }
}

static void check_masked(int64_t s, int64_t t, int64_t d, test_layout layout) {
    test_context("%d x %d x %d, %s", (int)s, (int)d, (int)t, test_layout_name(layout));
    real *a = whole_numbers(s * d, 9), *b = whole_numbers(t * d, 9), *wanted = test_values(s * t);
    for (int64_t i = 0; i < s; i++)
        for (int64_t j = 0; j < t; j++)
            for (int64_t k = 0; k < d; k++)
                wanted[i * t + j] += t - j < s - i ? -INFINITY : a[i * d + k] * b[j * d + k];
    kg_array *z = test_upload(KG_F32, layout, NULL, KG_SHAPE(s, t));
    CHECK_OK(contractions_masked(test_array(KG_F32, layout, a, KG_SHAPE(s, d)),
                                 test_array(KG_F32, DENSE, b, KG_SHAPE(t, d)), z, test_stream));
    CHECK_VALUES(z, wanted, s * t);
    test_release();
}

static void triangles(void) {
    FOR_LAYOUTS(layout) check_masked(70, 70, 20, layout);
    check_masked(40, 150, 33, DENSE);
    check_masked(150, 40, 33, DENSE);
    if (!test_small) check_masked(600, 611, 24, DENSE);
}

TEST_MAIN(TEST(triangles), TEST(all_pairs), TEST(first_of_the_farthest), TEST(minima_and_their_first_places),
          TEST(complex_sums_over_a_counted_batch), TEST(convolutions), TEST(a_skipped_index_is_not_reported))
