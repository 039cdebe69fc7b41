/* The ops of row_scans.kspec. Their data are small whole numbers, so that every sum is exact. */
#include "operands.h"
#include "row_scans.kg.h"

#include <math.h>

/* Rows of each width of team, with full tiles and without; and few long ones, which take separate kernels. */
#define FOR_ROWS(s)                                                                                          \
    FOR_SIZES(s, {0, 5}, {1, 1}, {70, 7}, {37, 64}, {11, 513}, {2, 4100}, {33, 1100}, {9001, 257})

static uint64_t launches(void) { return kg_get_stats(test_device).launches; }

static void half_way(void) {
    FOR_ROWS(s) {
        int64_t n = s[1];
        operand x = WHOLE(KG_F32, 0, 9, s[0], n), weight = WHOLE(KG_F32, -9, 9, n);
        operand moment = ZEROS(KG_F32, s[0]), before = ZEROS(KG_I64, s[0]);
        for (int64_t row = 0; row < s[0]; row++) {
            real total = 0, running = 0;
            for (int64_t i = 0; i < n; i++) total += x.at[row * n + i];
            for (int64_t i = 0; i < n; i++) {
                moment.at[row] += x.at[row * n + i] * weight.at[i];
                running += x.at[row * n + i];
                before.at[row] += running < total / 2;
            }
        }
        FOR_ARRANGEMENTS {
            kg_array *got_moment = output(moment), *got_before = output(before);
            CHECK_OK(row_scans_half_way(input(x), input(weight), got_moment, got_before, test_stream));
            CHECK_VALUES(got_moment, moment.at, moment.size);
            CHECK_VALUES(got_before, before.at, before.size);
        }
    }
}

/* If the scan has a kernel of its own, the passes after it still share one. */
static void launches_follow_the_rows(void) {
    if (test_device == KG_CPU) test_skip("only a GPU has launches to save");
    FOR_EACH(int64_t, n, 513, 4000) {
        kg_array *x = test_array(KG_F32, DENSE, test_values(3 * n), KG_SHAPE(3, n));
        kg_array *weight = test_array(KG_F32, DENSE, test_values(n), KG_SHAPE(n));
        uint64_t earlier = launches();
        CHECK_OK(row_scans_half_way(x, weight, test_empty(), test_empty(), test_stream));
        CHECK_EQ(launches() - earlier, n == 513 ? 1 : 2);
    }
}

static void stores_in_place(void) {
    FOR_ROWS(s) {
        int64_t n = s[1];
        operand x = WHOLE(KG_I32, -9999, 9999, s[0], n), after = zeros_like(x), deepest = ZEROS(KG_I32, s[0]);
        for (int64_t row = 0; row < s[0]; row++) {
            real peak = -INFINITY;
            for (int64_t at = row * n; at < (row + 1) * n; at++) {
                peak = fmaxl(peak, x.at[at]);
                after.at[at] = x.at[at] - peak;
                deepest.at[row] = fmaxl(deepest.at[row], peak - x.at[at]);
            }
            for (int64_t at = row * n; at < (row + 1) * n; at++) after.at[at] += deepest.at[row];
        }
        FOR_ARRANGEMENTS {
            kg_array *updated = input(x), *got = output(deepest);
            CHECK_OK(row_scans_below_peak(updated, got, test_stream));
            CHECK_VALUES(got, deepest.at, deepest.size);
            CHECK_VALUES(updated, after.at, after.size);
        }
    }
}

static void exclusive_and_stored(void) {
    FOR_ROWS(s) {
        int64_t n = s[1];
        operand x = WHOLE(KG_I32, -99, 99, s[0], n), start = ZEROS(KG_I64, s[0], n),
                total = ZEROS(KG_I64, s[0]);
        for (int64_t at = 0; at < x.size; at++) {
            start.at[at] = at % n ? start.at[at - 1] + x.at[at - 1] : 0;
            total.at[at / n] += start.at[at] * x.at[at];
        }
        FOR_ARRANGEMENTS {
            kg_array *got_start = output(start), *got_total = output(total);
            CHECK_OK(row_scans_waiting(input(x), got_start, got_total, test_stream));
            CHECK_VALUES(got_start, start.at, start.size);
            CHECK_VALUES(got_total, total.at, total.size);
        }
    }
}

static void order_is_kept(void) {
    FOR_ROWS(s) {
        int64_t n = s[1];
        operand x = WHOLE(KG_I32, 1, 999, s[0], n), total = ZEROS(KG_I64, s[0]);
        real latest = 0;
        for (int64_t at = 0; at < x.size; at++) {
            if (test_random_below(6)) x.at[at] = 0;
            if (x.at[at] != 0 || at % n == 0) latest = x.at[at];
            total.at[at / n] += latest;
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(total);
            CHECK_OK(row_scans_filled_total(input(x), got, test_stream));
            CHECK_VALUES(got, total.at, total.size);
        }
    }
}

TEST_MAIN(TEST(half_way), TEST(launches_follow_the_rows), TEST(stores_in_place), TEST(exclusive_and_stored),
          TEST(order_is_kept))
