/* A GPU's chains against loops in C. The numbers are whole, so every order of a sum gives the same result. */
#include "testing.h"
#include "tiles.kg.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct plane {
    int64_t h, w;
} plane;

static int64_t clamped(int64_t i, int64_t n) { return i < 0 ? 0 : i < n ? i : n - 1; }

/* A real GPU takes tiles only for more elements. */
static int64_t scaled(int64_t length) { return test_simulated ? length : 8 * length; }

static real *small_numbers(int64_t count) { return test_random(KG_I32, count, -9, 9); }

static kg_array *output(kg_dtype dtype, test_layout layout, int ndim, const int64_t *shape) {
    return test_upload(dtype, layout, NULL, ndim, shape);
}

/* Ends a trace. With outputs that exist, tiles take one launch and no memory. */
static bool ran_in_tiles(void) { return strstr(test_end_trace(), " 1 launch, 0 bytes"); }

static real *spread(const real *u, int64_t planes, plane size) {
    int64_t h = size.h, w = size.w;
    real *y = test_values(planes * h * w);
    for (int64_t row = 0; row < planes * h; row++)
        for (int64_t j = 0, i = row % h; j < w; j++)
            y[row * w + j] = u[(row - i + clamped(i - 2, h)) * w + j] -
                             u[(row - i + clamped(i + 1, h)) * w + j] + u[row * w + clamped(j - 1, w)] -
                             u[row * w + clamped(j + 3, w)];
    return y;
}

static bool check_thrice(int64_t planes, plane size, test_layout layout, bool in_place) {
    test_context("%d of %d x %d, %s", (int)planes, (int)size.h, (int)size.w, test_layout_name(layout));
    int64_t count = planes * size.h * size.w;
    real *u = test_whole_numbers(count);
    u[0] = u[count / 2] = NAN;
    u[count - 1] = INFINITY;
    real *first = spread(u, planes, size), *wanted = spread(spread(first, planes, size), planes, size);
    for (int64_t at = 0; at < count; at++)
        wanted[at] += first[at] + (real)(at / size.w % size.h - at % size.w);
    kg_array *input = test_array(KG_F32, layout, u, KG_SHAPE(planes, size.h, size.w));
    kg_array *a = output(KG_F32, layout, KG_SHAPE(planes, size.h, size.w));
    kg_array *y = in_place ? input : output(KG_F32, layout, KG_SHAPE(planes, size.h, size.w));
    test_begin_trace();
    CHECK_OK(tiles_thrice(input, a, y, test_stream));
    bool tiled = ran_in_tiles();
    CHECK_VALUES(a, first, count);
    CHECK_VALUES(y, wanted, count);
    test_release();
    return tiled;
}

static void stencils_with_edges(void) {
    FOR_LAYOUTS(layout)
    CHECK(check_thrice(2, (plane){scaled(37), scaled(76)}, layout, false) == (layout != TRANSPOSED));
    CHECK(check_thrice(1, (plane){scaled(128) + 1, scaled(128) + 3}, DENSE, false));
    CHECK(check_thrice(1, (plane){scaled(64), scaled(128)}, DENSE, false));
}

static void thin_arrays(void) {
    FOR_EACH(int64_t, side, 1, 3, 4, 5, 9) {
        check_thrice(1, (plane){side, scaled(scaled(700))}, DENSE, false);
        check_thrice(2, (plane){scaled(scaled(300)), side}, PADDED, false);
    }
}

static void in_place_runs_step_by_step(void) {
    CHECK(!check_thrice(1, (plane){scaled(50), scaled(90)}, DENSE, true));
}

static bool check_convolution(plane size, plane window, test_layout layout) {
    test_context("%d x %d taps, %s", (int)window.h, (int)window.w, test_layout_name(layout));
    const int64_t planes = 2, h = size.h - window.h + 1, w = size.w - window.w + 1;
    real *u = small_numbers(planes * size.h * size.w), *taps = small_numbers(window.h * window.w);
    real *wanted = test_values(planes * h * w);
    for (int64_t at = 0; at < planes * h * w; at++) {
        const real *corner = u + (at / w / h * size.h + at / w % h) * size.w + at % w;
        for (int64_t p = 0; p < window.h; p++)
            for (int64_t q = 0; q < window.w; q++)
                wanted[at] += corner[(window.h - 1 - p) * size.w + q] * taps[p * window.w + q];
    }
    kg_array *input = test_array(KG_F32, layout, u, KG_SHAPE(planes, size.h, size.w));
    kg_array *weights = test_array(KG_F32, layout, taps, KG_SHAPE(window.h, window.w)),
             *y = output(KG_F32, layout, KG_SHAPE(planes, h, w));
    test_begin_trace();
    CHECK_OK(tiles_convolve(input, weights, y, test_stream));
    bool tiled = ran_in_tiles();
    CHECK_VALUES(y, wanted, planes * h * w);
    test_release();
    return tiled;
}

static void windows_of_any_size(void) {
    plane size = {scaled(45), scaled(72)};
    FOR_LAYOUTS(layout) check_convolution(size, (plane){7, 7}, layout);
    FOR_EACH(int64_t, rows, 1, 8, 9, 17) CHECK(check_convolution(size, (plane){rows, 5}, DENSE));
    check_convolution(size, (plane){0, 3}, DENSE);
    check_convolution(size, (plane){1, 1}, DENSE);
    check_convolution((plane){60, 70}, (plane){33, 33}, DENSE);
}

static void one_axis(void) {
    FOR_EACH(int64_t, n, scaled(scaled(2000)), scaled(scaled(1000)) + 1)
    FOR_EACH(int64_t, gap, 1, -3, 0, 5000) {
        test_context("%d elements, gap %d", (int)n, (int)gap);
        const int64_t rows = 3, k = 11;
        real *x = small_numbers(rows * n), *taps = small_numbers(k), *wanted = test_values(rows * n);
        for (int64_t at = 0; at < rows * n; at++) {
            for (int64_t p = 0; p < k; p++)
                wanted[at] += x[at - at % n + clamped(at % n + p * gap, n)] * taps[p];
            wanted[at] -= x[at];
        }
        kg_array *input = test_array(KG_F64, DENSE, x, KG_SHAPE(rows, n)),
                 *weights = test_array(KG_F64, DENSE, taps, KG_SHAPE(k));
        kg_array *y = output(KG_F64, DENSE, KG_SHAPE(rows, n));
        test_begin_trace();
        CHECK_OK(tiles_spaced_fir(input, weights, gap, y, test_stream));
        CHECK(ran_in_tiles() || gap != 1);
        CHECK_VALUES(y, wanted, rows * n);
        test_release();
    }
}

static void maxima_of_bytes(void) {
    FOR_EACH(int64_t, w, scaled(96), scaled(96) + 5)
    FOR_EACH(int64_t, k, 1, 4, 11) {
        test_context("%d columns, window of %d", (int)w, (int)k);
        const int64_t h = scaled(50);
        real *u = test_random(KG_U8, h * w, 0, 255), *wanted = test_values(h * w);
        for (int64_t at = 0; at < h * w; at++)
            for (int64_t tap = 0; tap < k * k; tap++) {
                real value =
                    u[clamped(at / w + tap / k - k / 2, h) * w + clamped(at % w + tap % k - k / 2, w)];
                if (value > wanted[at]) wanted[at] = value;
            }
        kg_array *input = test_array(KG_U8, DENSE, u, KG_SHAPE(h, w)),
                 *y = output(KG_U8, DENSE, KG_SHAPE(h, w));
        test_begin_trace();
        CHECK_OK(tiles_dilate(input, (int32_t)k, y, test_stream));
        CHECK(ran_in_tiles());
        CHECK_VALUES(y, wanted, h * w);
        test_release();
    }
}

static void three_axes(void) {
    const int64_t l = scaled(21), m = 37, n = 70, count = (l - 4) * (m - 4) * (n - 4), slab = m * n;
    real *u = small_numbers(l * slab), *scale = small_numbers(m - 4), *a = test_values(l * slab),
         *wanted = test_values(count);
    for (int64_t at = 0; at < (l - 2) * slab - 2 * n - 2; at++)
        for (int64_t p = 0; p < 3; p++)
            a[at] += u[at + p * (slab + n - 1) + 2] + u[at + p * slab + n] + u[at + p * n + 1];
    for (int64_t at = 0; at < count; at++) {
        int64_t j = at / (n - 4) % (m - 4), from = at / (n - 4) / (m - 4) * slab + j * n + at % (n - 4);
        for (int64_t p = 0; p < 3; p++)
            wanted[at] +=
                scale[j] * (a[from + p * slab + n + 1] + a[from + slab + p * n] - a[from + 2 * n + p]);
    }
    FOR_EACH(test_layout, layout, DENSE, UNALIGNED) {
        kg_array *input = test_array(KG_F64, layout, u, KG_SHAPE(l, m, n)),
                 *scales = test_array(KG_F64, STRIDED, scale, KG_SHAPE(m - 4));
        kg_array *y = output(KG_F64, layout, KG_SHAPE(l - 4, m - 4, n - 4));
        test_begin_trace();
        CHECK_OK(tiles_curvature(input, scales, y, test_stream));
        CHECK(ran_in_tiles());
        CHECK_VALUES(y, wanted, count);
    }
}

static void colours_and_guards(void) {
    const int64_t h = scaled(41), w = scaled(60), k = 6, count = h * w * 3;
    real *u = small_numbers(count), *taps = small_numbers(k), *wanted = test_values(count);
    for (int64_t at = 0; at < count; at++) {
        wanted[at] = 2 * u[at];
        for (int64_t tap = 0; tap < k * k; tap++) {
            int64_t i = at / 3 / w + tap / k - k / 2, j = at / 3 % w + tap % k - k / 2;
            if (0 <= i && i < h && 0 <= j && j < w)
                wanted[at] -= u[(i * w + j) * 3 + at % 3] * taps[tap / k] * taps[tap % k];
        }
    }
    FOR_EACH(test_layout, layout, DENSE, PADDED, REVERSED) {
        kg_array *input = test_array(KG_F32, layout, u, KG_SHAPE(h, w, 3)),
                 *weights = test_array(KG_F32, DENSE, taps, KG_SHAPE(k));
        kg_array *y = output(KG_F32, layout, KG_SHAPE(h, w, 3));
        test_begin_trace();
        CHECK_OK(tiles_sharpen(input, weights, y, test_stream));
        CHECK(ran_in_tiles());
        CHECK_VALUES(y, wanted, count);
    }
}

static real *sums_around(const real *a, int64_t planes, plane size) {
    int64_t h = size.h, w = size.w;
    real *y = test_values(planes * h * w);
    for (int64_t row = 0; row < planes * h; row++)
        for (int64_t j = 0, i = row % h; j < w; j++)
            y[row * w + j] = a[(row - i + (i + h - 1) % h) * w + j] + a[(row - i + (i + 1) % h) * w + j] +
                             a[row * w + (j + w - 1) % w] + a[row * w + (j + 1) % w];
    return y;
}

static bool check_torus(plane size, test_layout layout) {
    test_context("%d x %d, %s", (int)size.h, (int)size.w, test_layout_name(layout));
    const int64_t planes = 2, h = size.h, w = size.w;
    real *u = test_whole_numbers(planes * h * w), *source = test_whole_numbers(h * w),
         *a = test_values(planes * h * w);
    for (int64_t row = 0; row < planes * h; row++)
        for (int64_t j = 0, i = row % h; j < w; j++)
            a[row * w + j] = u[(row - i + (i + 2 * h - 2) % h) * w + j] - u[(row - i + (i + 1) % h) * w + j] +
                             u[row * w + (j + w - 1) % w] - u[row * w + (j + 3) % w] + source[i * w + j];
    kg_array *input = test_array(KG_F32, layout, u, KG_SHAPE(planes, h, w)),
             *sources = test_array(KG_F32, DENSE, source, KG_SHAPE(h, w));
    kg_array *y = output(KG_F32, layout, KG_SHAPE(planes, h, w));
    test_begin_trace();
    CHECK_OK(tiles_torus(input, sources, y, test_stream));
    bool tiled = ran_in_tiles();
    CHECK_VALUES(y, sums_around(a, planes, size), planes * h * w);
    test_release();
    return tiled;
}

static void periodic_halos(void) {
    FOR_EACH(test_layout, layout, DENSE, UNALIGNED, REVERSED)
    CHECK(check_torus((plane){scaled(40) + 1, scaled(72)}, layout));
    FOR_EACH(int64_t, side, 1, 2, 3, 4, 7, 8) {
        check_torus((plane){side, scaled(scaled(500))}, DENSE);
        check_torus((plane){scaled(scaled(200)), side}, DENSE);
    }
}

static void clamps_and_wraps(void) {
    plane size = {scaled(40), scaled(70)};
    real *u = test_whole_numbers(size.h * size.w);
    kg_array *y = test_empty();
    CHECK_OK(tiles_around(test_array(KG_F32, DENSE, u, KG_SHAPE(size.h, size.w)), y, test_stream));
    CHECK_VALUES(y, sums_around(spread(u, 1, size), 1, size), size.h * size.w);
}

static void bad_index_at_an_edge(void) {
    const int64_t h = scaled(200), w = scaled(70);
    kg_array *u = test_array(KG_F32, DENSE, test_whole_numbers(h * w), KG_SHAPE(h, w));
    CHECK_BAD_INDEX(tiles_overrun(u, output(KG_F32, DENSE, KG_SHAPE(h / 2, w)), test_stream));
}

int main(int argc, char **argv) {
    static const test_case cases[] = {TEST(stencils_with_edges),
                                      TEST(thin_arrays),
                                      TEST(in_place_runs_step_by_step),
                                      TEST(windows_of_any_size),
                                      TEST(one_axis),
                                      TEST(maxima_of_bytes),
                                      TEST(three_axes),
                                      TEST(colours_and_guards),
                                      TEST(periodic_halos),
                                      TEST(clamps_and_wraps),
                                      TEST(bad_index_at_an_edge)};
    setenv("KG_TRACE", "1", 1);
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
