/* Chains against loops in C. The trace shows that a call ran in slices, and took little memory. */
#include "chains.kg.h"
#include "testing.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

static int64_t clamped(int64_t i, int64_t n) { return i < 0 ? 0 : i < n ? i : n - 1; }

static real *spread(const real *u, int64_t h, int64_t w) {
    real *y = test_values(h * w);
    for (int64_t i = 0; i < h; i++)
        for (int64_t j = 0; j < w; j++)
            y[i * w + j] = u[clamped(i - 2, h) * w + j] - u[clamped(i + 1, h) * w + j] +
                           u[i * w + clamped(j - 1, w)] - u[i * w + clamped(j + 3, w)];
    return y;
}

static void check_thrice(int64_t h, int64_t w, test_layout layout) {
    test_context("%d x %d, %s", (int)h, (int)w, test_layout_name(layout));
    real *u = test_whole_numbers(h * w), *a = spread(u, h, w), *wanted = spread(spread(a, h, w), h, w);
    for (int64_t at = 0; at < h * w; at++) wanted[at] += a[at];
    kg_array *input = test_array(KG_F32, layout, u, KG_SHAPE(h, w)), *y = test_empty();
    test_begin_trace();
    CHECK_OK(chains_thrice(input, y, test_stream));
    CHECK(strstr(test_end_trace(), " 1 launch, ") || layout != DENSE);
    CHECK_VALUES(y, wanted, h * w);
    CHECK_OK(chains_thrice(input, input, test_stream));
    CHECK_VALUES(input, wanted, h * w);
    test_release();
}

static void stencils_with_halos(void) {
    FOR_EACH(test_layout, layout, DENSE, TRANSPOSED) check_thrice(401, 1003, layout);
    check_thrice(3, 100003, DENSE);
    check_thrice(60001, 5, PADDED);
}

/* Filters one axis of each plane. */
static real *filtered(const real *u, int64_t size, int64_t length, int64_t stride, const real *taps,
                      int64_t k) {
    real *y = test_values(size);
    for (int64_t at = 0; at < size; at++)
        for (int64_t p = 0, i = at / stride % length; p < k; p++)
            y[at] += u[at + (clamped(i + p - k / 2, length) - i) * stride] * taps[p];
    return y;
}

static void windows_of_any_size(void) {
    const int64_t planes = 2, h = 260, w = 1090, size = planes * h * w;
    FOR_EACH(int64_t, k, 0, 4, 19) {
        test_context("%d taps", (int)k);
        real *u = test_whole_numbers(size), *taps = test_random(KG_I32, k, -5, 5);
        kg_array *y = test_empty();
        CHECK_OK(chains_separable(test_array(KG_I32, DENSE, u, KG_SHAPE(planes, h, w)),
                                  test_array(KG_I32, DENSE, taps, KG_SHAPE(k)), y, test_stream));
        CHECK_VALUES(y, filtered(filtered(u, size, w, 1, taps, k), size, h, w, taps, k), size);
        test_release();
    }
}

/* For one query, which sees the first `keys`. */
static void attend(const real *q, const real *k, const real *v, int64_t keys, int64_t d, real *o) {
    double total = 0;
    for (int64_t j = 0; j < keys; j++) {
        double score = 0;
        for (int64_t c = 0; c < d; c++) score += (double)q[c] * (double)k[j * d + c];
        double weight = exp(score);
        total += weight;
        for (int64_t c = 0; c < d; c++) o[c] += weight * v[j * d + c];
    }
    for (int64_t c = 0; c < d; c++) o[c] /= total;
}

static void attention_stores_no_scores(void) {
    const int64_t heads = 48, s = 400, d = 12, size = heads * s * d;
    real *q = test_random(KG_F32, size, -1, 1), *k = test_random(KG_F32, size, -1, 1),
         *v = test_random(KG_F32, size, -1, 1), *wanted = test_values(size);
    for (int64_t row = 0; row < heads * s; row++)
        attend(q + row * d, k + row / s * s * d, v + row / s * s * d, row % s + 1, d, wanted + row * d);
    /* Even the queries that give this value a weight of 0 multiply it. */
    v[size - 1] = NAN;
    for (int64_t i = 0; i < s; i++) wanted[size - 1 - i * d] = NAN;
    kg_array *queries = test_array(KG_F32, DENSE, q, KG_SHAPE(heads, s, d)),
             *keys = test_array(KG_F32, PADDED, k, KG_SHAPE(heads, s, d)),
             *values = test_array(KG_F32, DENSE, v, KG_SHAPE(heads, s, d)), *o = test_empty();
    test_begin_trace();
    CHECK_OK(chains_attend(queries, keys, values, o, test_stream));
    const char *trace = test_end_trace(), *launches = strstr(trace, " 1 launch, ");
    CHECK_CLOSE(o, wanted, size, 0, 1e-5);
    CHECK(launches);
    CHECK(strtoll(launches + strlen(" 1 launch, "), NULL, 10) < heads * s * s * (int64_t)sizeof(float) / 3);
}

int main(int argc, char **argv) {
    static const test_case cases[] = {TEST(stencils_with_halos), TEST(windows_of_any_size),
                                      TEST(attention_stores_no_scores)};
    setenv("KG_TRACE", "1", 1);
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
