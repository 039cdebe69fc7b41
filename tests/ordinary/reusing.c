/* The ops of ordinary.kspec that use their data many times: products, convolutions, attention and stencils.
 */
#include "operands.h"
#include "ordinary.kg.h"

#include <math.h>

static real dot(const real *a, const real *b, int64_t b_step, int64_t n) {
    real total = 0;
    for (int64_t k = 0; k < n; k++) total += a[k] * b[k * b_step];
    return total;
}

/* For a sum of n products of numbers up to 1. Halves are summed as f32. */
static real sum_error(kg_dtype dtype, int64_t n) {
    return 2 * n * test_epsilon(dtype == KG_F64 ? KG_F64 : KG_F32);
}

static void check_matmul(kg_dtype dtype, const int64_t *s) {
    int64_t p = s[1], q = s[2], r = s[3];
    operand a = RANDOM(dtype, s[0], p, q), b = RANDOM(dtype, s[0], q, r), c = ZEROS(dtype, s[0], p, r);
    for (int64_t at = 0; at < c.size; at++)
        c.at[at] = dot(a.at + at / r * q, b.at + at / (p * r) * q * r + at % r, r, q);
    FOR_ARRANGEMENTS {
        kg_array *got = output(c);
        CHECK_OK(ordinary_matmul(input(a), input(b), got, test_stream));
        CHECK_RESULT(got, c, sum_error(dtype, q));
    }
}

static void matmul(void) {
    FOR_SIZES(s, {1, 2, 0, 3}, {2, 3, 5, 7}, {1, 5, 67, 9}, {1, 131, 37, 133}) {
        FOR_EACH(kg_dtype, dtype, KG_F32, KG_F64, KG_F16, KG_BF16) check_matmul(dtype, s);
    }
}

static void linear_gelu(void) {
    FOR_SIZES(s, {1, 1, 1}, {3, 37, 7}, {67, 131, 129}) {
        int64_t k = s[1], n = s[2];
        operand x = RANDOM(KG_BF16, s[0], k), w = RANDOM(KG_BF16, n, k), bias = RANDOM(KG_BF16, n);
        operand y = ZEROS(KG_BF16, s[0], n);
        for (int64_t at = 0; at < y.size; at++) {
            real z = dot(x.at + at / n * k, w.at + at % n * k, 1, k) + bias.at[at % n];
            y.at[at] = z * erfcl(-z / sqrtl(2)) / 2;
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(ordinary_linear_gelu(input(x), input(w), input(bias), got, test_stream));
            CHECK_RESULT(got, y, sum_error(KG_BF16, k + 1));
        }
    }
}

static void min_plus(void) {
    FOR_SIZES(s, {2, 0, 3}, {3, 5, 7}, {5, 67, 9}, {131, 37, 133}) {
        int64_t q = s[1], r = s[2];
        operand a = RANDOM(KG_F32, s[0], q), b = RANDOM(KG_F32, q, r), c = ZEROS(KG_F32, s[0], r);
        for (int64_t at = 0; at < c.size; at++) {
            real least = INFINITY;
            for (int64_t k = 0; k < q; k++) least = fminl(least, a.at[at / r * q + k] + b.at[k * r + at % r]);
            c.at[at] = test_round(KG_F32, least);
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(c);
            CHECK_OK(ordinary_min_plus(input(a), input(b), got, test_stream));
            CHECK_VALUES(got, c.at, c.size);
        }
    }
}

/* Points on a coarse grid have exact distances, and many ties, of which the first must win. */
static operand grid_points(int64_t n) {
    operand points = between(KG_I32, -4, 4, KG_SHAPE(n, 3));
    points.dtype = KG_F32;
    return points;
}

static void nearest(void) {
    FOR_SIZES(s, {1, 1}, {37, 5}, {5, 131}, {263, 517}) {
        operand a = grid_points(s[0]), b = grid_points(s[1]), at = ZEROS(KG_I64, s[0]);
        for (int64_t i = 0; i < s[0]; i++) {
            real least = INFINITY;
            for (int64_t j = 0; j < s[1]; j++) {
                const real *p = a.at + 3 * i, *q = b.at + 3 * j;
                real squared = dot(p, p, 1, 3) - 2 * dot(p, q, 1, 3) + dot(q, q, 1, 3);
                if (squared < least) at.at[i] = j;
                least = fminl(least, squared);
            }
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(at);
            CHECK_OK(ordinary_nearest(input(a), input(b), got, test_stream));
            CHECK_VALUES(got, at.at, at.size);
        }
    }
}

/* Adds the correlation of an h by w plane with a by b taps to `sums`. */
static void correlate(const real *plane, int64_t h, int64_t w, const real *taps, int64_t a, int64_t b,
                      real *sums) {
    for (int64_t i = 0; i + a <= h; i++) {
        for (int64_t j = 0; j + b <= w; j++, sums++) {
            for (int64_t p = 0; p < a; p++) *sums += dot(plane + (i + p) * w + j, taps + p * b, 1, b);
        }
    }
}

static void check_conv2d(kg_dtype dtype, const int64_t *s) {
    int64_t c = s[1], h = s[2], w = s[3], filters = s[4], a = s[5], b = s[6],
            plane = (h - a + 1) * (w - b + 1);
    operand x = between(dtype, -1, 1, 4, s), taps = RANDOM(dtype, filters, c, a, b);
    operand y = ZEROS(dtype, s[0], filters, h - a + 1, w - b + 1);
    for (int64_t at = 0; at < s[0] * filters; at++) {
        const real *image = x.at + at / filters * c * h * w, *filter = taps.at + at % filters * c * a * b;
        for (int64_t k = 0; k < c; k++)
            correlate(image + k * h * w, h, w, filter + k * a * b, a, b, y.at + at * plane);
    }
    FOR_ARRANGEMENTS {
        kg_array *got = output(y);
        CHECK_OK(ordinary_conv2d(input(x), input(taps), got, test_stream));
        CHECK_RESULT(got, y, sum_error(dtype, c * a * b));
    }
}

static void conv2d(void) {
    FOR_SIZES(s, {1, 1, 1, 1, 1, 1, 1}, {2, 3, 5, 7, 3, 3, 2}, {2, 5, 19, 37, 9, 3, 3}) {
        FOR_EACH(kg_dtype, dtype, KG_F32, KG_BF16) check_conv2d(dtype, s);
    }
}

/* For q of any number of rows in each batch element, and k and v of shape [batch, t, d]. */
static operand attend(operand q, operand k, operand v) {
    int64_t t = k.shape[1], d = k.shape[2], queries = q.size / d / k.shape[0];
    operand o = zeros_like(q);
    real *weights = test_values(t);
    for (int64_t row = 0; row < q.size / d; row++) {
        int64_t first = row / queries * t * d;
        real total = 0;
        for (int64_t j = 0; j < t; j++)
            total += weights[j] = expl(dot(q.at + row * d, k.at + first + j * d, 1, d) / sqrtl(d));
        for (int64_t c = 0; c < d; c++) o.at[row * d + c] = dot(weights, v.at + first + c, d, t) / total;
    }
    return o;
}

/* The op rounds its weights to the element type, which moves a mean of values up to 1 by one epsilon at most.
 */
static void check_attention(kg_dtype dtype, const int64_t *s) {
    operand q = between(dtype, -4, 4, KG_SHAPE(s[0], s[1], s[3]));
    operand k = RANDOM(dtype, s[0], s[2], s[3]), v = RANDOM(dtype, s[0], s[2], s[3]), o = attend(q, k, v);
    FOR_ARRANGEMENTS {
        kg_array *got = output(o);
        CHECK_OK(ordinary_attention(input(q), input(k), input(v), got, test_stream));
        CHECK_RESULT(got, o, test_epsilon(dtype) + 1e-5);
    }
}

static void attention(void) {
    FOR_SIZES(s, {1, 1, 1, 1}, {2, 3, 7, 5}, {3, 37, 67, 64}) {
        FOR_EACH(kg_dtype, dtype, KG_F32, KG_BF16) check_attention(dtype, s);
    }
}

static void decode_attention(void) {
    FOR_SIZES(s, {1, 1, 1}, {3, 7, 5}, {2, 37, 16}, {3, 263, 128}) {
        operand q = between(KG_BF16, -4, 4, KG_SHAPE(s[0], s[2]));
        operand k = between(KG_BF16, -1, 1, 3, s), v = between(KG_BF16, -1, 1, 3, s), o = attend(q, k, v);
        FOR_ARRANGEMENTS {
            kg_array *got = output(o);
            CHECK_OK(ordinary_decode_attention(input(q), input(k), input(v), got, test_stream));
            CHECK_RESULT(got, o, 1e-5);
        }
    }
}

static void filter2d(void) {
    FOR_SIZES(s, {1, 1, 1, 1}, {5, 37, 2, 3}, {9, 11, 7, 7}, {67, 263, 7, 5}) {
        operand u = RANDOM(KG_F32, s[0], s[1]), taps = RANDOM(KG_F32, s[2], s[3]);
        operand y = ZEROS(KG_F32, s[0] - s[2] + 1, s[1] - s[3] + 1);
        correlate(u.at, s[0], s[1], taps.at, s[2], s[3], y.at);
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(ordinary_filter2d(input(u), input(taps), got, test_stream));
            CHECK_RESULT(got, y, sum_error(KG_F32, taps.size));
        }
    }
}

static void blur(void) {
    FOR_SIZES(s, {8, 11}, {9, 9}, {13, 45}, {75, 271}) {
        operand u = RANDOM(KG_F32, s[0], s[1]), taps = RANDOM(KG_F32, 9),
                y = ZEROS(KG_F32, s[0] - 8, s[1] - 8);
        real square[81];
        for (int at = 0; at < 81; at++) square[at] = taps.at[at / 9] * taps.at[at % 9];
        correlate(u.at, s[0], s[1], square, 9, 9, y.at);
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(ordinary_blur(input(u), input(taps), got, test_stream));
            CHECK_RESULT(got, y, sum_error(KG_F32, 81));
        }
    }
}

/* `down` and `across` are the steps to an element's neighbours. */
static real laplacian(const real *u, int64_t down, int64_t across) {
    return 4 * *u - u[down] - u[-down] - u[across] - u[-across];
}

/* From the element at u to its neighbour a step `along`. */
static real limited_flux(const real *u, int64_t along, int64_t aside) {
    real flux = laplacian(u + along, along, aside) - laplacian(u, along, aside);
    return flux * (u[along] - *u) > 0 ? 0 : flux;
}

/* Whole numbers keep every step exact, and so every decision of the limiter. */
static void hdiff(void) {
    FOR_SIZES(s, {5, 5, 1}, {7, 9, 3}, {6, 7, 37}, {37, 41, 20}) {
        int64_t columns = s[1] - 4, across = s[2], down = s[1] * across;
        operand u = zeros(KG_F64, 3, s), coeff = ZEROS(KG_F64, s[0] - 4, columns, s[2]),
                y = zeros_like(coeff);
        u.at = test_whole_numbers(u.size);
        coeff.at = test_whole_numbers(coeff.size);
        for (int64_t at = 0; at < y.size; at++) {
            const real *here =
                u.at + (at / across / columns + 2) * down + 2 * across + at % (columns * across);
            real outflow = limited_flux(here, down, across) - limited_flux(here - down, down, across) +
                           limited_flux(here, across, down) - limited_flux(here - across, across, down);
            y.at[at] = *here - coeff.at[at] * outflow;
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(ordinary_hdiff(input(u), input(coeff), got, test_stream));
            CHECK_VALUES(got, y.at, y.size);
        }
    }
}

TEST_MAIN(TEST(matmul), TEST(linear_gelu), TEST(min_plus), TEST(nearest), TEST(conv2d), TEST(attention),
          TEST(decode_attention), TEST(filter2d), TEST(blur), TEST(hdiff))
