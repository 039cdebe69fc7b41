/* Maps that are split where a condition on the index changes, and gathers with 32-bit and 64-bit indexing. */
#include "pieces.kg.h"
#include "testing.h"

#include <math.h>

static kg_array *matrix(test_layout layout, const real *values, int64_t rows, int64_t columns) {
    return test_array(KG_I32, layout, values, KG_SHAPE(rows, columns));
}

static void check_halves(const trial *t) {
    int64_t half = t->n, size = 2 * t->size;
    real *x = test_whole_numbers(size), *c = test_whole_numbers(half);
    real *rotated = test_values(size), *swapped = test_values(size);
    for (int64_t at = 0; at < t->size; at++) {
        int64_t j = at % half, low = 2 * (at - j) + j, high = low + half;
        rotated[low] = x[low] * c[j] - x[high];
        rotated[high] = x[high] + x[low] * c[j];
        swapped[low] = x[high];
        swapped[high] = x[low];
    }
    kg_array *factors = test_array(KG_I32, t->other, c, KG_SHAPE(half));
    kg_array *first = matrix(t->in, x, t->rows, 2 * half), *second = matrix(t->in, x, t->rows, 2 * half);
    kg_array *y = trial_output(t, KG_I32, KG_SHAPE(t->rows, 2 * half));
    CHECK_OK(pieces_rotate(first, factors, y, test_stream));
    CHECK_VALUES(y, rotated, size);
    CHECK_OK(pieces_rotate(first, factors, first, test_stream));
    CHECK_VALUES(first, rotated, size);
    CHECK_OK(pieces_swap_halves(second, test_stream));
    CHECK_VALUES(second, swapped, size);
}

static void halves_share_a_pass(void) { TRY(check_halves, MATRICES, KG_I32); }

static void quarters_share_a_pass(void) {
    kg_array *y = test_empty();
    CHECK_OK(pieces_mirror_quarters(matrix(PADDED, VALUES(1, 2, 3, 4, 5, 6, 7, 8), 1, 8),
                                    TEST_LIST(KG_I32, 0, 0), y, test_stream));
    CHECK_LIST(y, 7, 8, 5, 6, 3, 4, 1, 2);
}

static void check_join(int64_t rows, const int64_t widths[3]) {
    int64_t total = widths[0] + widths[1] + widths[2];
    real *joined = test_values(rows * total), *padded = test_values(rows * total);
    kg_array *parts[3], *y = test_empty(), *z = test_empty();
    for (int64_t k = 0, start = 0; k < 3; start += widths[k++]) {
        real *part = test_whole_numbers(rows * widths[k]);
        parts[k] = matrix((test_layout)test_random_below(LAYOUTS), part, rows, widths[k]);
        for (int64_t at = 0; at < rows * widths[k]; at++) {
            int64_t i = at / widths[k], j = start + at % widths[k];
            joined[i * total + j] = part[at];
            if (k < 2) padded[i * (widths[0] + widths[1]) + j] = k ? (real)-j : part[at];
        }
    }
    CHECK_OK(pieces_join(parts[0], parts[1], parts[2], y, test_stream));
    CHECK_VALUES(y, joined, rows * total);
    CHECK_OK(pieces_pad(parts[0], parts[1], z, test_stream));
    CHECK_VALUES(z, padded, rows * (widths[0] + widths[1]));
}

static void pieces_of_any_length(void) {
    static const int64_t widths[] = {0, 1, 37, 260};
    for (int choice = 0; choice < 64; choice++) {
        test_context("choice %d", choice);
        check_join(choice % 5, (int64_t[]){widths[choice % 4], widths[choice / 4 % 4], widths[choice / 16]});
        test_release();
    }
}

static real clamped(real position, int64_t length) {
    return isnan(position) ? 0 : fminl(fmaxl(truncl(position), 0), (real)length - 1);
}

static void check_sample(const trial *t) {
    enum { POINTS = 100, FRAMES = 2 };
    const real far[] = {NAN, -INFINITY, INFINITY, -0x1p31, 0x1p31, 0x1p32, 0x1p40, -0x1p63, 0x1p63, -1, -0.5};
    int64_t h = t->rows, w = t->n, count = (int64_t)FRAMES * POINTS;
    if (!t->size) return;
    real *image = test_whole_numbers(FRAMES * t->size), *nears = test_values(count),
         *nexts = test_values(count);
    real *y = test_random(KG_F32, POINTS, -2, (real)h + 2), *x = test_random(KG_F32, POINTS, -2, (real)w + 2);
    for (int k = 0; k < COUNT_OF(far); k++) y[k] = x[POINTS - 1 - k] = far[k];
    for (int64_t at = 0; at < count; at++) {
        const real *frame = image + at / POINTS * t->size;
        real row = clamped(y[at % POINTS], h), column = x[at % POINTS];
        /* INT64_MAX + 1 wraps to INT64_MIN. */
        real right = column >= 0x1p63 ? 0 : clamped(isnan(column) ? 1 : truncl(column) + 1, w);
        nears[at] = frame[(int64_t)row * w + (int64_t)clamped(column, w)];
        nexts[at] = frame[(int64_t)clamped(row + 1, h) * w + (int64_t)right];
    }
    kg_array *near = trial_output(t, KG_I32, KG_SHAPE(FRAMES, POINTS)), *next = test_empty();
    CHECK_OK(pieces_sample(test_array(KG_I32, t->in, image, KG_SHAPE(FRAMES, h, w)),
                           test_array(KG_F32, t->other, y, KG_SHAPE(POINTS)),
                           test_array(KG_F32, DENSE, x, KG_SHAPE(POINTS)), near, next, test_stream));
    CHECK_VALUES(near, nears, count);
    CHECK_VALUES(next, nexts, count);
}

static void any_float_clamps_to_an_index(void) { TRY(check_sample, MATRICES, KG_I32); }

static void check_rearrange(const kg_array *x, const real *values, int64_t n) {
    const int64_t k = 300, factor = 3000000007, shift = -(INT64_C(1) << 45);
    real *wanted = test_values(k);
    for (int64_t i = 0; i < k; i++) {
        int64_t exact = i * factor / (i + 1) + (i - n > -5 ? i - n : -5);
        wanted[i] =
            values[((i * factor + shift) % n + n) % n] + values[i / 3 < n ? i / 3 : n - 1] + (real)exact;
    }
    kg_array *y = test_empty();
    CHECK_OK(pieces_rearrange(x, k, shift, y, test_stream));
    CHECK_VALUES(y, wanted, k);
}

static void wide_numbers_stay_wide(void) {
    enum { N = 77, COUNTED = 50 };
    real *x = test_whole_numbers(N);
    FOR_LAYOUTS(layout) check_rearrange(test_array(KG_I32, layout, x, KG_SHAPE(N)), x, N);
    check_rearrange(test_counted(test_array(KG_I32, DENSE, x, KG_SHAPE(N)), COUNTED), x, COUNTED);
}

static void an_empty_array_is_still_checked(void) {
    kg_array *add = TEST_LIST(KG_I32, 10, 20), *at = TEST_LIST(KG_F32, 1), *y = test_empty();
    CHECK_OK(pieces_corner(matrix(DENSE, VALUES(1, 2, 3, 4), 2, 2), add, y, test_stream));
    CHECK_LIST(y, 12, 22);
    FOR_EACH(int64_t, rows, 0, 3) {
        kg_array *empty = matrix(DENSE, NULL, rows, 3 - rows);
        CHECK_BAD_INDEX(pieces_corner(empty, add, y, test_stream));
        CHECK_LIST(y, 10, 20);
        CHECK_BAD_INDEX(pieces_sample(empty, at, at, test_empty(), test_empty(), test_stream));
    }
    CHECK_BAD_INDEX(pieces_rearrange(test_counted(add, 0), 1, 0, test_empty(), test_stream));
}

TEST_MAIN(TEST(halves_share_a_pass), TEST(quarters_share_a_pass), TEST(pieces_of_any_length),
          TEST(any_float_clamps_to_an_index), TEST(wide_numbers_stay_wide),
          TEST(an_empty_array_is_still_checked))
