/* The ops of branches.kspec, on data for which their speculation holds, and on data for which it fails. */
#include "branches.kg.h"
#include "operands.h"

#include <math.h>

static void shifted_sum(void) {
    FOR_SIZES(s, {1, 3, 1}, {2, 37, 70}, {1, 600, 9}, {3, 263, 1500}) {
        int64_t c = s[1], t = s[2];
        FOR_EACH(int64_t, far, 0, -t - 1, 2 * t, (INT64_C(1) << 32) + 1, INT64_MIN / 2) {
            operand x = WHOLE(KG_F32, -99, 99, s[0], c, t), delay = WHOLE(KG_I64, -t, t, c);
            operand y = ZEROS(KG_F32, s[0], t);
            delay.at[c / 2] = (real)far;
            for (int64_t at = 0; at < y.size; at++)
                for (int64_t k = 0; k < c; k++)
                    y.at[at] += x.at[(at / t * c + k) * t + ((at % t + (int64_t)delay.at[k]) % t + t) % t];
            FOR_ARRANGEMENTS {
                kg_array *got = output(y);
                CHECK_OK(branches_shifted_sum(input(x), input(delay), got, test_stream));
                CHECK_VALUES(got, y.at, y.size);
            }
        }
    }
}

static void rotate_rows(void) {
    FOR_SIZES(s, {2, 1}, {19, 37}, {3, 700}, {700, 1030}) {
        int64_t m = s[0], n = s[1];
        operand x = WHOLE(KG_I32, -9999, 9999, m, n), shift = WHOLE(KG_I64, 0, 3 * n / 2, m),
                y = zeros_like(x);
        shift.at[0] = 0x1p32L;
        for (int64_t at = 0; at < y.size; at++)
            y.at[at] = x.at[at / n * n + (at % n + (int64_t)shift.at[at / n]) % n];
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(branches_rotate_rows(input(x), input(shift), got, test_stream));
            CHECK_VALUES(got, y.at, y.size);
        }
        if (n == 1) continue;
        shift.at[m - 1] = -1; /* `%` keeps the sign */
        FOR_ARRANGEMENTS CHECK_BAD_INDEX(
            branches_rotate_rows(input(x), input(shift), output(y), test_stream));
    }
}

static void reverse_prefix(void) {
    FOR_SIZES(s, {3, 1}, {41, 19}, {9, 250}, {3000, 250}) {
        int64_t n = s[1];
        operand x = WHOLE(KG_U8, 0, 254, s[0], n), length = WHOLE(KG_I32, -2, n, s[0]), y = zeros_like(x);
        for (int64_t at = 0; at < y.size; at++) {
            int64_t from = (int64_t)length.at[at / n] - 1 - at % n;
            y.at[at] = from >= 0 ? x.at[at / n * n + from] : 255;
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(branches_reverse_prefix(input(x), input(length), got, test_stream));
            CHECK_VALUES(got, y.at, y.size);
        }
        length.at[s[0] / 2] = (real)(n + 1);
        FOR_ARRANGEMENTS CHECK_BAD_INDEX(
            branches_reverse_prefix(input(x), input(length), output(y), test_stream));
    }
}

/* An index that its guard skips is no error, even if the array has no element to read in its place. */
static void guarded_gathers(void) {
    FOR_SIZES(s, {0, 70}, {1, 5}, {50, 900}, {5000, 300000}) {
        int64_t m = s[0];
        operand table = WHOLE(KG_I32, -999, 999, m), link = WHOLE(KG_I32, -m, m - 1, m);
        operand at = WHOLE(KG_I32, -m - 1, m - 1, s[1]), y = zeros_like(at);
        for (int64_t i = 0; i < y.size; i++) {
            int64_t first = (int64_t)at.at[i];
            y.at[i] = first < 0 ? -1 : table.at[link.at[first] < 0 ? first : (int64_t)link.at[first]];
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(branches_follow(input(table), input(link), input(at), got, test_stream));
            CHECK_VALUES(got, y.at, y.size);
        }
        at.at[s[1] / 2] = 0;
        if (m) link.at[0] = 0x1p30L;
        FOR_ARRANGEMENTS CHECK_BAD_INDEX(
            branches_follow(input(table), input(link), input(at), output(y), test_stream));
    }
}

static void count_rises(void) {
    FOR_SIZES(s, {1}, {2048}, {9001}, {6000001}) {
        operand x = WHOLE(KG_U8, 0, 255, s[0]), doubled = zeros_like(x);
        real rises = 0;
        for (int64_t i = 0; i < x.size; i++) {
            rises += i > 0 && x.at[i] > x.at[i - 1];
            doubled.at[i] = (real)(2 * (int)x.at[i] % 256);
        }
        FOR_ARRANGEMENTS {
            kg_array *count = test_empty(), *got = output(doubled);
            CHECK_OK(branches_count_rises(input(x), count, got, test_stream));
            CHECK_LIST(count, rises);
            CHECK_VALUES(got, doubled.at, doubled.size);
        }
    }
}

/* One bad row or column spoils the speculation wherever it lies in a tile. */
static void rows_and_columns_of_a_gather(void) {
    FOR_SIZES(s, {2, 2, 3, 5}, {9, 30, 37, 72}, {300, 400, 700, 1000}) {
        int64_t w = s[1], p = s[2], q = s[3];
        operand x = WHOLE(KG_I32, -999, 999, s[0], w), y = ZEROS(KG_I32, p, q);
        operand down = WHOLE(KG_F32, 0, 3 * s[0] - 4, p), across = WHOLE(KG_F32, 0, 3 * w - 4, q);
        down.at[p / 2] = across.at[q / 3] = 0x1p-140L; /* too small for a division with no branch */
        for (int64_t at = 0; at < y.size; at++) {
            const real *corner = x.at + (int64_t)down.at[at / q] / 3 * w + (int64_t)across.at[at % q] / 3;
            y.at[at] = corner[0] + 2 * corner[w] - corner[1];
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(branches_corners(input(x), input(down), input(across), 3, got, test_stream));
            CHECK_VALUES(got, y.at, y.size);
        }
        down.at[p / 2] = across.at[q / 3] = 0;
        begin_arrangement(0);
        for (int64_t k = 0; k < p + q; k += y.size < 10000 ? 1 : 97) {
            real *spoilt = k < p ? down.at + k : across.at + k - p, good = *spoilt;
            *spoilt = k % 2 ? -3 : 0x3p32L;
            CHECK_BAD_INDEX(
                branches_corners(input(x), input(down), input(across), 3, output(y), test_stream));
            *spoilt = good;
        }
    }
}

static real quotient(real a, float b) { return (float)a / b; }

/* Some are too small or too large for a division with no branch, and some are no ordinary numbers. */
static void sprinkle_extremes(operand x) {
    const real extremes[] = {0x1p-149L, -0x1.8p-127L, 0x1.234p-110L, 0x1.fffffep127L,
                             -0.0L,     INFINITY,     -INFINITY};
    for (int k = 0; k < COUNT_OF(extremes); k++) x.at[test_random_below(x.size)] = extremes[k];
}

static void divisions_along_rows(void) {
    FOR_SIZES(s, {3, 5}, {9, 1100}, {2, 9000}, {100, 30000}) {
        operand x = RANDOM(KG_F32, s[0], s[1]), across = ZEROS(KG_F32, s[0]), y = zeros_like(x);
        sprinkle_extremes(x);
        for (int64_t j = 0; j < s[1]; j++) x.at[j] = ldexpl((real)test_random_below(1 << 20), -149);
        FOR_EACH(float, by, 3, -0.7F, 0x1.8p-140F, 0x1.8p-127F, 0x1.cp127F) {
            for (int64_t at = 0; at < x.size; at++)
                across.at[at / s[1]] =
                    fmaxl(at % s[1] ? across.at[at / s[1]] : -INFINITY, quotient(x.at[at], by));
            for (int64_t at = 0; at < x.size; at++)
                y.at[at] = x.at[at] == 0 ? across.at[at / s[1]] : quotient(x.at[at], by);
            FOR_ARRANGEMENTS {
                kg_array *got = output(across), *in_place = input(x);
                CHECK_OK(branches_scale_rows(in_place, by, in_place, test_stream));
                CHECK_VALUES(in_place, y.at, y.size);
                CHECK_OK(branches_scaled_peaks(input(x), by, got, test_stream));
                CHECK_VALUES(got, across.at, across.size);
            }
        }
    }
}

/* The quotients are whole numbers, or in some columns multiples of the least float, so their sums are exact.
 */
static void divisions_down_columns(void) {
    FOR_SIZES(s, {3, 8}, {150, 64}, {41, 236}, {4100, 4100}) {
        int64_t q = s[1];
        operand x = WHOLE(KG_F32, -99, 99, s[0], q), down = ZEROS(KG_F32, q);
        for (int64_t at = 0; at < x.size; at++) {
            x.at[at] *= at % q % 13 != 5 ? 3 : at / q < s[0] / 2 ? 0 : 0x1p-149L;
            down.at[at % q] += quotient(x.at[at], 3);
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(down);
            CHECK_OK(branches_scaled_columns(input(x), 3, got, test_stream));
            CHECK_VALUES(got, down.at, down.size);
        }
    }
}

/* A thread's lanes share a weight only if they lie along a row of the table. */
static void blend_rows(void) {
    FOR_SIZES(s, {2, 3, 1, 5}, {7, 64, 4, 96}, {5, 40, 7, 104}, {900, 1000, 4, 520}) {
        int64_t k = s[2], d = s[3];
        operand table = WHOLE(KG_BF16, -99, 99, s[0], d), at = WHOLE(KG_I32, 0, s[0] - 1, s[1], k);
        operand weight = WHOLE(KG_F32, -9, 9, s[1], k), y = ZEROS(KG_F32, s[1], d);
        for (int64_t out = 0; out < y.size; out++)
            for (int64_t a = out / d * k; a < (out / d + 1) * k; a++)
                y.at[out] += weight.at[a] * table.at[(int64_t)at.at[a] * d + out % d];
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(branches_blend_rows(input(table), input(at), input(weight), got, test_stream));
            CHECK_VALUES(got, y.at, y.size);
        }
        kg_array *by_columns = test_upload(KG_F32, TRANSPOSED, NULL, y.ndim, y.shape);
        CHECK_OK(branches_blend_rows(test_array(KG_BF16, TRANSPOSED, table.at, table.ndim, table.shape),
                                     test_array(KG_I32, TRANSPOSED, at.at, at.ndim, at.shape),
                                     test_array(KG_F32, TRANSPOSED, weight.at, weight.ndim, weight.shape),
                                     by_columns, test_stream));
        CHECK_VALUES(by_columns, y.at, y.size);
    }
}

TEST_MAIN(TEST(shifted_sum), TEST(rotate_rows), TEST(reverse_prefix), TEST(guarded_gathers),
          TEST(count_rises), TEST(rows_and_columns_of_a_gather), TEST(divisions_along_rows),
          TEST(divisions_down_columns), TEST(blend_rows))
