/* Strides, groups and windows that the call gives. A call that meets the assumptions of an op's alternative
 * plan takes it, any other takes the general plan, and both give what plain loops do. */
#include "strides.kg.h"
#include "testing.h"
#include <stdlib.h>
#include <string.h>

#define HUGE_STEP (INT64_C(1) << 62)

/* The reference arithmetic wraps, as the language's does. */
static int64_t affine(int64_t start, int64_t index, int64_t step) {
    return (int64_t)((uint64_t)start + (uint64_t)index * (uint64_t)step);
}

static int64_t modulo(int64_t a, int64_t n) { return (a % n + n) % n; }

static bool any_bad_index;

static real read_at(const real *x, int64_t n, int64_t at) {
    any_bad_index |= at < 0 || at >= n;
    return at < 0 || at >= n ? 0 : x[at];
}

typedef enum Plan { GENERAL, ALTERNATIVE, EITHER } Plan;

/* A bad index must be reported if the reference has met one, and only the general plan does that. */
static void check_call(kg_status status, Plan plan) {
    bool took_alternative = strstr(test_end_trace(), ", alternative") != NULL, is_bad = any_bad_index;
    any_bad_index = false;
    if (is_bad) {
        CHECK_BAD_INDEX(status);
        return;
    }
    CHECK_OK(status);
    CHECK(plan == EITHER || took_alternative == (plan == ALTERNATIVE));
}
#define CHECK_CALL(plan, call) (test_begin_trace(), check_call(call, plan))

static kg_array *vector(test_layout layout, const real *values, int64_t n) {
    return test_array(KG_I32, layout, values, KG_SHAPE(n));
}

static void check_frames(kg_array *input, const real *x, int64_t n, int64_t count, int64_t from, int64_t hop,
                         Plan plan) {
    enum { SIZE = 5 };
    real *wanted = test_values(count * SIZE);
    kg_array *y = test_empty();
    test_context("%d frames from %lld, every %lld", (int)count, (long long)from, (long long)hop);
    for (int64_t at = 0; at < count * SIZE; at++)
        wanted[at] = read_at(x, n, affine(affine(from, at / SIZE, hop), at % SIZE, 1));
    CHECK_CALL(plan, strides_frames(input, count, SIZE, from, hop, y, test_stream));
    CHECK_VALUES(y, wanted, count * SIZE);
}

static void steps_of_any_sign_are_tested_at_the_corners(void) {
    enum { N = 41 };
    real *x = test_whole_numbers(N);
    FOR_EACH(test_layout, layout, DENSE, REVERSED)
    FOR_EACH(int64_t, count, 0, 1, 10)
    FOR_EACH(int64_t, from, -1, 0, 1, 35, 36, 37)
    FOR_EACH(int64_t, hop, -4, 0, 1, 4)
    check_frames(vector(layout, x, N), x, N, count, from, hop, ALTERNATIVE);
    /* The last frame wraps round to the first. */
    check_frames(vector(DENSE, x, N), x, N, 5, 0, HUGE_STEP, GENERAL);
    check_frames(vector(DENSE, x, N), x, N, 2, INT64_MAX, INT64_MIN + 1, GENERAL);
    check_frames(test_counted(vector(DENSE, x, N), 21), x, 21, 5, 0, 4, GENERAL);
    check_frames(test_counted(vector(DENSE, x, N), 20), x, 20, 5, 0, 4, GENERAL);
}

static void digits_of_a_mixed_radix_are_stored_once(void) {
    enum { N = 24, GROUPS = 3 };
    FOR_EACH(int64_t, per, 0, 1, 7, 8)
    FOR_EACH(int64_t, from, -1, 0, 3) {
        real *x = test_whole_numbers(GROUPS * per), *wanted = test_whole_numbers(N);
        kg_array *y = vector(STRIDED, wanted, N);
        for (int64_t at = from; at < from + GROUPS * per; at++) {
            real old = read_at(wanted, N, at);
            if (at >= 0 && at < N) wanted[at] = old + x[at - from];
        }
        CHECK_CALL(ALTERNATIVE, strides_spread(test_array(KG_I32, PADDED, x, KG_SHAPE(GROUPS, per)), from, y,
                                               test_stream));
        CHECK_VALUES(y, wanted, N);
    }
}

static void windows_that_overlap_are_gathered(void) {
    enum { N = 200 };
    FOR_EACH(int64_t, m, 0, 1, 30)
    FOR_EACH(int64_t, size, 0, 1, 6, 20)
    FOR_EACH(int64_t, hop, -1, 0, 1, 2, 4, 6, 7, HUGE_STEP) {
        real *x = test_whole_numbers(m * size), *added = test_whole_numbers(N),
             *stored = test_whole_numbers(N);
        kg_array *input = test_array(KG_I32, DENSE, x, KG_SHAPE(m, size));
        kg_array *y = vector(REVERSED, added, N), *z = vector(DENSE, stored, N);
        test_context("%d windows of %d, every %lld", (int)m, (int)size, (long long)hop);
        for (int64_t item = 0; item < m * size; item++) {
            int64_t at = affine(item % size, item / size, hop);
            if ((int)x[item] % 8 == 0) continue;
            real old = read_at(added, N, at);
            if (at >= 0 && at < N) added[at] = old + x[item];
        }
        bool is_whole = m && size && hop > 0 && size % hop == 0 && (m > 1 || size / hop <= 16);
        CHECK_CALL(is_whole ? ALTERNATIVE : GENERAL, strides_overlap(input, hop, y, test_stream));
        CHECK_VALUES(y, added, N);
        if (hop < size) continue; /* any of the writes to one place may win */
        for (int64_t item = 0; item < m * size; item++) {
            int64_t at = affine(item % size, item / size, hop);
            read_at(stored, N, at);
            if (at >= 0 && at < N) stored[at] = x[item];
        }
        CHECK_CALL(m && size && hop < N ? ALTERNATIVE : EITHER,
                   strides_interleave(input, hop, z, test_stream));
        if (hop < N) CHECK_VALUES(z, stored, N);
    }
}

static void blocks_of_a_scatter_are_gathered(void) {
    enum { H = 12, W = 24, SIDE = 6 };
    real *x = test_whole_numbers((int64_t)H * W);
    FOR_EACH(int64_t, size, -2, 1, 2, 5, 6, 12) {
        real *wanted = test_whole_numbers((int64_t)SIDE * SIDE);
        kg_array *y = test_array(KG_I32, TRANSPOSED, wanted, KG_SHAPE(SIDE, SIDE));
        for (int64_t at = 0; at < (int64_t)H * W; at++) {
            int64_t i = at / W / size, j = at % W % size;
            bool is_bad = i < 0 || i >= SIDE || j >= SIDE;
            any_bad_index |= is_bad;
            if (!is_bad) wanted[i * SIDE + j] += x[at];
        }
        CHECK_CALL(size == 5 ? GENERAL : ALTERNATIVE,
                   strides_bins(test_array(KG_I32, DENSE, x, KG_SHAPE(H, W)), size, y, test_stream));
        CHECK_VALUES(y, wanted, (int64_t)SIDE * SIDE);
    }
}

static void only_the_front_of_a_row_changes(void) {
    enum { D = 20 };
    FOR_EACH(int64_t, r, -2, 0, 2, 7, 8, 20, 22) {
        real *x = test_whole_numbers(D), *wanted = test_values(D);
        kg_array *array = vector(STRIDED, x, D);
        for (int64_t j = 0; j < D; j++)
            wanted[j] = read_at(x, D, j >= r ? j : j < r / 2 ? j + r / 2 : j - r / 2);
        CHECK_CALL(r > 0 && r % 2 == 0 ? ALTERNATIVE : GENERAL, strides_swap_front(array, r, test_stream));
        CHECK_VALUES(array, wanted, D);
    }
}

static void groups_may_be_ragged_or_absurd(void) {
    FOR_EACH(test_layout, layout, DENSE, TRANSPOSED)
    FOR_EACH(int64_t, c, 0, 12)
    FOR_EACH(int64_t, w, 0, 1, 70)
    FOR_EACH(int64_t, groups, 1, 3, 5, 12, 13) {
        int64_t per = c / groups;
        real *x = test_whole_numbers(c * w), *totals = test_values(groups), *wanted = test_values(c * w);
        kg_array *y = test_empty();
        test_context("%d by %d in %d groups", (int)c, (int)w, (int)groups);
        for (int64_t at = 0; at < groups * per * w; at++) totals[at / w / per] += x[at];
        /* A division by 0 gives 0. */
        for (int64_t at = 0; at < c * w; at++)
            wanted[at] = x[at] - read_at(totals, groups, per ? at / w / per : 0);
        CHECK_CALL(per && c % groups == 0 ? ALTERNATIVE : GENERAL,
                   strides_centre(test_array(KG_I32, layout, x, KG_SHAPE(c, w)), groups, y, test_stream));
        CHECK_VALUES(y, wanted, c * w);
    }
}

static void pairs_change_places_in_one_array(void) {
    enum { ROWS_IN_BATCH = 3 };
    FOR_EACH(test_layout, layout, DENSE, UNALIGNED, REVERSED)
    FOR_EACH(int64_t, d, 0, 1, 2, 7, 64, 1030) {
        int64_t size = ROWS_IN_BATCH * d;
        real *x = test_whole_numbers(size), *wanted = test_values(size);
        for (int64_t row = 0; row < size; row += d) {
            real total = 0;
            for (int64_t j = 0; j < d; j++) total += x[row + j];
            for (int64_t j = 0; j < d; j++) wanted[row + j] = read_at(x + row, d, j ^ 1) + total;
        }
        kg_array *array = test_array(KG_I32, layout, x, KG_SHAPE(ROWS_IN_BATCH, d));
        CHECK_CALL(ALTERNATIVE, strides_exchange(array, test_stream));
        CHECK_VALUES(array, wanted, size);
    }
}

static void an_axis_is_divided_twice(void) {
    enum { N = 30 };
    real *x = test_random(KG_U8, N, 0, 255), *wanted = test_values((int64_t)2 * N);
    FOR_EACH(int32_t, size, -4, 2, 3, 4, 8, 12, 60, 120) {
        kg_array *y = test_empty();
        test_context("groups of %d", size);
        for (int j = 0; j < 2 * N; j++) {
            int group = j / size, in_group = j % size / 2;
            wanted[j] = (((int)x[j / 2] >> 4 * (j % 2)) & 15) + 16 * group + x[in_group];
        }
        CHECK_CALL(size > 0 && size % 2 == 0 && 2 * N % size == 0 ? ALTERNATIVE : GENERAL,
                   strides_unpack(test_array(KG_U8, DENSE, x, KG_SHAPE(N)), size, y, test_stream));
        CHECK_VALUES(y, wanted, (int64_t)2 * N);
    }
}

static void check_pool(test_layout layout, int64_t side, int64_t k, int64_t stride, int64_t pad, Plan plan) {
    enum { BATCH = 2 };
    int64_t h = side, w = side + 3, rows = side / 2 + 1, columns = side / 2 + 4,
            size = BATCH * rows * columns;
    real *x = test_whole_numbers(BATCH * h * w), *wanted = test_values(size);
    kg_array *y = test_empty();
    test_context("side %d, window %d, stride %lld, pad %lld", (int)side, (int)k, (long long)stride,
                 (long long)pad);
    for (int64_t at = 0; at < size; at++)
        for (int64_t tap = 0; k > 0 && tap < k * k; tap++) {
            int64_t i = affine(affine(tap / k, pad, -1), at / columns % rows, stride);
            int64_t j = affine(affine(tap % k, pad, -1), at % columns, stride);
            wanted[at] += i >= 0 && i < h && j >= 0 && j < w ? x[(at / columns / rows * h + i) * w + j] : 7;
        }
    CHECK_CALL(plan, strides_pool(test_array(KG_I32, layout, x, KG_SHAPE(BATCH, h, w)), rows, columns, k,
                                  stride, pad, y, test_stream));
    CHECK_VALUES(y, wanted, size);
    test_release();
}

static void windows_have_a_halo_that_the_call_decides(void) {
    FOR_EACH(int64_t, side, 0, 12)
    FOR_EACH(int64_t, k, -1, 1, 3)
    FOR_EACH(int64_t, stride, -2, 0, 1, 2, 3)
    FOR_EACH(int64_t, pad, -3, 0, 1, 30)
    check_pool(DENSE, side, k, stride, pad, stride > 0 ? ALTERNATIVE : GENERAL);
    check_pool(DENSE, 12, 3, HUGE_STEP, 1, EITHER);
    check_pool(DENSE, 12, 3, 2, INT64_MIN, GENERAL);
    /* A GPU takes the interior only if it is large, and would split a window of 17 by 17 over blocks. */
    FOR_EACH(test_layout, layout, DENSE, TRANSPOSED)
    check_pool(layout, test_small ? 76 : 600, 4, 2, 1, ALTERNATIVE);
    check_pool(PADDED, test_small ? 26 : 160, 17, 2, 3, ALTERNATIVE);
}

static void a_clamped_range_is_a_window(void) {
    FOR_EACH(int64_t, n, 0, 1, 300, test_small ? 2000 : 400000)
    FOR_EACH(int32_t, r, -3, 0, 4, 200, INT32_MAX) {
        if (n > 300 && r != 4) continue;
        real *x = test_whole_numbers(n), *wanted = test_values(n);
        kg_array *y = test_empty();
        test_context("%d values, radius %d", (int)n, r);
        int64_t back = (int32_t)((uint32_t)r + 1);
        for (int64_t i = 0; i < n; i++)
            for (int64_t k = i < back ? 0 : i - back; k < n && k < i + r; k++) wanted[i] += x[k];
        CHECK_CALL(r <= 4 ? ALTERNATIVE : GENERAL, strides_moving(vector(DENSE, x, n), r, y, test_stream));
        CHECK_VALUES(y, wanted, n);
    }
}

static void clamps_wraps_and_reflections_take_any_radius(void) {
    FOR_EACH(int64_t, n, 0, 1, 100, test_small ? 9000 : 2300000)
    FOR_EACH(int64_t, r, -2, 0, 3, 70, 100, HUGE_STEP, INT64_MAX, INT64_MIN) {
        if (n > 100 && r != 3) continue;
        real *x = test_whole_numbers(n), *near = test_values(n), *rolled = test_values(n);
        kg_array *input = vector(REVERSED, x, n), *y = test_empty(), *z = test_empty();
        Plan plan = n && r >= -2 && r <= 100 ? ALTERNATIVE : EITHER;
        test_context("%d values, radius %lld", (int)n, (long long)r);
        for (int64_t i = 0; i < n; i++) rolled[i] = x[modulo(affine(i, r, 1), n)];
        CHECK_CALL(plan, strides_roll(input, r, z, test_stream));
        CHECK_VALUES(z, rolled, n);
        for (int64_t i = 0; i < n; i++) {
            int64_t ahead = affine(i, r, 1), behind = affine(i, r, -1);
            near[i] = read_at(x, n, ahead < n ? ahead : n - 1) + 2 * x[modulo(behind, n)] +
                      3 * read_at(x, n, affine(0, behind, behind < 0 ? -1 : 1));
        }
        CHECK_CALL(plan, strides_neighbours(input, r, y, test_stream));
        CHECK_VALUES(y, near, n);
        test_release();
    }
}

int main(int argc, char **argv) {
    static const test_case cases[] = {TEST(steps_of_any_sign_are_tested_at_the_corners),
                                      TEST(digits_of_a_mixed_radix_are_stored_once),
                                      TEST(windows_that_overlap_are_gathered),
                                      TEST(blocks_of_a_scatter_are_gathered),
                                      TEST(only_the_front_of_a_row_changes),
                                      TEST(groups_may_be_ragged_or_absurd),
                                      TEST(pairs_change_places_in_one_array),
                                      TEST(an_axis_is_divided_twice),
                                      TEST(windows_have_a_halo_that_the_call_decides),
                                      TEST(a_clamped_range_is_a_window),
                                      TEST(clamps_wraps_and_reflections_take_any_radius)};
    setenv("KG_TRACE", "1", 1);
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
