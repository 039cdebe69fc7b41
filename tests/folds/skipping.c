/* A fn that skips or changes its items gives what a loop from the start gives, whatever the start. */
#include "skipping.kg.h"
#include "testing.h"

#include <math.h>

typedef kg_status Folds(const kg_array *x, float start, const kg_array *end, kg_array *running,
                        kg_array *total, kg_array *ranges, kg_stream stream);
typedef real Combine(real a, real b);

/* Stores the state after each item, and returns the last state. */
static real loop(Combine *combine, real state, const real *x, int64_t n, real *running) {
    for (int64_t i = 0; i < n; i++) running[i] = state = combine(state, x[i]);
    return state;
}

/* `constant` is the op's second start, and `given` is passed as its third. The first item, and a third of the
 * rest, are `special`. */
static void compare_with_loops(Folds *folds, Combine *combine, real constant, real given, real special) {
    FOR_EACH(real, start, 0, given)
    FOR_LENGTHS(n, test_small ? 5000 : 100000) {
        real *x = test_random(KG_I32, n, -9, 9), *wanted = test_values(3 * n), *unused = test_values(n);
        for (int64_t i = 0; i < n; i++)
            if (i == 0 || test_random_below(3) == 0) x[i] = special;
        int64_t ninth = n / 9;
        real starts[] = {0, constant, start}, ends[] = {0, ninth, n}, totals[3], of_ranges[3];
        for (int k = 0; k < 3; k++) {
            totals[k] = loop(combine, starts[k], x, n, wanted + k * n);
            of_ranges[k] = loop(combine, 0, x, (int64_t)ends[k], unused);
        }
        kg_array *running = test_empty(), *total = test_empty(), *ranges = test_empty();
        CHECK_OK(folds(test_array(KG_F32, DENSE, x, KG_SHAPE(n)), (float)start,
                       test_array(KG_I64, DENSE, ends, KG_SHAPE(3)), running, total, ranges, test_stream));
        CHECK_VALUES(running, wanted, 3 * n);
        CHECK_VALUES(total, totals, 3);
        CHECK_VALUES(ranges, of_ranges, 3);
        test_release();
    }
}

static real sum(real a, real b) { return a + b; }
static real nan_sum(real a, real b) { return isnan(b) ? a : a + b; }
static real nan_max(real a, real b) { return b > a ? b : a; }
static real known_sum(real a, real b) { return b == -9999 ? a : a + b; }
static real positive_sum(real a, real b) { return b > 0 ? a + b : a; }
static real sum_of_sizes(real a, real b) { return a + fabsl(b); }
static real largest_size(real a, real b) { return fmaxl(a, fabsl(b)); }
static real chosen_size(real a, real b) { return fabsl(b) > a && b != 7 ? fabsl(b) : a; }
static real near_sum(real a, real b) { return b == -9 ? a : a + b; }
static real sum_of_squares(real a, real b) { return a + b * b; }
static real latest_number(real a, real b) { return isnan(b) ? a : b; }

static void nans_are_skipped(void) {
    compare_with_loops(skipping_nan_sum_folds, nan_sum, 100, -7, NAN);
    compare_with_loops(skipping_nan_max_folds, nan_max, -INFINITY, -7, NAN);
    compare_with_loops(skipping_latest_number_folds, latest_number, 100, -7, NAN);
}

static void marked_items_are_skipped(void) {
    compare_with_loops(skipping_known_sum_folds, known_sum, 100, -7, -9999);
    compare_with_loops(skipping_near_sum_folds, near_sum, 100, -7, -9);
    compare_with_loops(skipping_positive_sum_folds, positive_sum, -100, -7, -3);
}

static void every_item_loses_its_sign(void) {
    compare_with_loops(skipping_sum_of_sizes_folds, sum_of_sizes, -100, -7, -3);
    compare_with_loops(skipping_sum_of_squares_folds, sum_of_squares, 100, -7, -3);
    compare_with_loops(skipping_chosen_size_folds, chosen_size, -INFINITY, -7, -8);
    compare_with_loops(skipping_chosen_size_folds, chosen_size, -INFINITY, -1, NAN);
    compare_with_loops(skipping_largest_size_folds, largest_size, -INFINITY, -7, -8);
}

static void each_field_skips_marked_items(void) {
    FOR_LENGTHS(n, 5000) {
        real *x = test_random(KG_I32, n, -9, 9), total = 100, count = 10, largest = 1;
        for (int64_t i = 0; i < n; i++)
            if (x[i] != -9) total += x[i], count++, largest = largest_size(largest, x[i]);
        kg_array *y = test_empty();
        CHECK_OK(skipping_tallied(test_array(KG_I32, DENSE, x, KG_SHAPE(n)), y, test_stream));
        CHECK_LIST(y, total, count, largest);
        test_release();
    }
}

/* It may be associative with any start, or right only from a start that acts as an identity. */
static void an_assumed_fn_is_right_too(void) {
    compare_with_loops(skipping_resetting_sum_folds, sum, 100, -7, -3);
    compare_with_loops(skipping_resetting_folds, sum_of_sizes, 0, 0, -3);
}

TEST_MAIN(TEST(nans_are_skipped), TEST(marked_items_are_skipped), TEST(every_item_loses_its_sign),
          TEST(each_field_skips_marked_items), TEST(an_assumed_fn_is_right_too))
