/* Reductions, picking and sorting. */
#include "common.h"

#include "kg_index.kg.h"
#include "kg_order.kg.h"
#include "kg_reduce.kg.h"

/* LENGTH elements as a matrix. */
enum { HEIGHT = 7, WIDTH = LENGTH / HEIGHT };

/* Small whole numbers, whose sums are exact in any order. */
static real *whole_numbers(real low, real high) { return test_random(KG_I32, LENGTH, low, high); }

static kg_array *matrix_of(kg_dtype dtype, test_layout layout, const real *values) {
    return test_array(dtype, layout, values, KG_SHAPE(HEIGHT, WIDTH));
}

static void check_sums(kg_dtype t, test_layout layout) {
    const real *a = whole_numbers(-50, 50), *b = whole_numbers(-50, 50);
    real total = 0, sums[HEIGHT] = {0}, means[HEIGHT], dots[HEIGHT] = {0}, *running = test_values(LENGTH);
    for (int i = 0; i < LENGTH; i++) {
        total += a[i];
        running[i] = sums[i / WIDTH] += a[i];
        means[i / WIDTH] = running[i] / WIDTH;
        dots[i / WIDTH] += a[i] * b[i];
    }
    kg_array *x = matrix_of(t, layout, a);
    CHECK_LIST(apply(kg_reduce_total, x), total);
    CHECK_VALUES(apply(kg_reduce_sum, x), sums, HEIGHT);
    CHECK_EACH(apply(kg_reduce_cumsum, x), test_is_float(t) ? t : KG_I64, running[i]);
    if (!test_is_float(t)) return;
    CHECK_CLOSE(apply(kg_reduce_mean, x), means, HEIGHT, test_epsilon(t), 0);
    CHECK_VALUES(combine(kg_reduce_dot, x, matrix_of(t, DENSE, b)), dots, HEIGHT);
    CHECK_LIST(apply(kg_reduce_prod, test_array(t, layout, VALUES(1, 2, 3, -4, 0.5, 6), KG_SHAPE(2, 3))), 6,
               -12);
}

static void check_extremes(kg_dtype t, test_layout layout) {
    real *a = whole_numbers(-500, 500);
    if (test_is_float(t)) a[WIDTH + 100] = a[WIDTH + 200] = NAN;
    real min[HEIGHT], max[HEIGHT], min_at[HEIGHT], max_at[HEIGHT];
    for (int r = 0; r < HEIGHT; r++) {
        const real *row = a + r * WIDTH;
        int low = 0, high = 0;
        for (int j = 1; j < WIDTH && !isnan(row[low]); j++) {
            if (!(row[j] >= row[low])) low = j;
            if (!(row[j] <= row[high])) high = j;
        }
        min[r] = row[low], max[r] = row[high], min_at[r] = low, max_at[r] = high;
    }
    kg_array *x = matrix_of(t, layout, a);
    CHECK_VALUES(apply(kg_reduce_min, x), min, HEIGHT);
    CHECK_VALUES(apply(kg_reduce_max, x), max, HEIGHT);
    if (!test_is_float(t)) return;
    CHECK_VALUES(apply(kg_reduce_argmin, x), min_at, HEIGHT);
    CHECK_VALUES(apply(kg_reduce_argmax, x), max_at, HEIGHT);
}

static void rows_reduce(void) {
    FOR_NUMBERS(t) FOR_LAYOUTS(layout) {
        test_context("%s, %s", kg_dtype_name(t), test_layout_name(layout));
        check_sums(t, layout);
        check_extremes(t, layout);
        test_release();
    }
    CHECK_LIST(apply(kg_reduce_sum, TEST_LIST(KG_I32, INT32_MAX, INT32_MAX)), 2.0L * INT32_MAX);
}

static void masks_reduce(void) {
    kg_array *mask = test_array(KG_BOOL, DENSE, VALUES(0, 0, 0, 0, 1, 0, 1, 1, 1), KG_SHAPE(3, 3));
    CHECK_LIST(apply(kg_reduce_any, mask), 0, 1, 1);
    CHECK_LIST(apply(kg_reduce_all, mask), 0, 0, 1);
    CHECK_LIST(apply(kg_reduce_count, mask), 0, 1, 3);
}

static void empty_rows_give_identities(void) {
    kg_array *x = test_upload(KG_F32, DENSE, NULL, KG_SHAPE(1, 0));
    CHECK_LIST(apply(kg_reduce_sum, x), 0);
    CHECK_LIST(apply(kg_reduce_prod, x), 1);
    CHECK_LIST(apply(kg_reduce_mean, x), NAN);
    CHECK_LIST(apply(kg_reduce_min, x), INFINITY);
    CHECK_LIST(apply(kg_reduce_argmax, x), -1);
}

static void elements_are_picked(void) {
    const real *mask = test_random(KG_BOOL, LENGTH, 0, 1), *at = whole_numbers(0, LENGTH - 1);
    real *positions = test_values(LENGTH), *kept = test_values(LENGTH);
    int count = 0;
    for (int i = 0; i < LENGTH; i++)
        if (mask[i] != 0) positions[count++] = i;
    CHECK_VALUES(apply(kg_index_nonzero, vector_of(KG_BOOL, mask)), positions, count);
    FOR_NUMBERS(t) {
        test_context("%s", kg_dtype_name(t));
        const real *a = operands(t, 1);
        for (int k = 0; k < count; k++) kept[k] = a[(int)positions[k]];
        kg_array *x = vector_of(t, a), *range = test_empty();
        CHECK_VALUES(combine(kg_index_select, x, vector_of(KG_BOOL, mask)), kept, count);
        CHECK_EACH(combine(kg_index_take, x, vector_of(KG_I64, at)), t, a[(int)at[i]]);
        CHECK_BAD_INDEX(kg_index_take(x, TEST_LIST(KG_I64, 0, LENGTH), test_empty(), test_stream));
        CHECK_OK(kg_index_arange(test_device, t, LENGTH, kg_int(100), kg_int(-3), range, test_stream));
        CHECK_EACH(range, t, 100 - 3 * i);
    }
}

static bool precedes(real a, real b) { return a < b || (isnan(b) && !isnan(a)); }

/* A stable order, by insertion. */
static real *order_of(const real *keys, int count, real *order) {
    for (int i = 0; i < count; i++) {
        int at = i;
        for (; at > 0 && precedes(keys[i], keys[(int)order[at - 1]]); at--) order[at] = order[at - 1];
        order[at] = i;
    }
    return order;
}

/* Returns the number of runs. */
static int runs_of(const real *x, real *values, real *lengths) {
    int runs = 0;
    for (int i = 0; i < LENGTH; i++) {
        if (i == 0 || precedes(x[i], x[i - 1]) || precedes(x[i - 1], x[i])) values[runs++] = x[i];
        lengths[runs - 1]++;
    }
    return runs;
}

static void runs_are_measured(void) {
    FOR_NUMBERS(t) {
        test_context("%s", kg_dtype_name(t));
        real *a = operands(t, 3), *values = test_values(LENGTH), *lengths = test_values(LENGTH);
        int runs = runs_of(a, values, lengths);
        kg_array *got_values = test_empty(), *got_lengths = test_empty();
        CHECK_OK(kg_index_run_lengths(vector_of(t, a), got_values, got_lengths, test_stream));
        CHECK_VALUES(got_values, values, runs);
        CHECK_VALUES(got_lengths, lengths, runs);
    }
}

static void rows_sort(void) {
    FOR_NUMBERS(t) {
        test_context("%s", kg_dtype_name(t));
        real *a = operands(t, 1), *order = test_values(LENGTH);
        for (int r = 0; r < HEIGHT; r++) order_of(a + r * WIDTH, WIDTH, order + r * WIDTH);
        kg_array *x = matrix_of(t, DENSE, a);
        CHECK_EACH(apply(kg_order_argsort, x), KG_I64, order[i]);
        CHECK_EACH(apply(kg_order_sort, x), t, a[i / WIDTH * WIDTH + (int)order[i]]);
    }
}

static void keys_sort(void) {
    FOR_NUMBERS(t) {
        const real *keys = operands(t, 1), *order = order_of(keys, LENGTH, test_values(LENGTH));
        real *sorted = test_values(LENGTH), *distinct = test_values(LENGTH);
        for (int i = 0; i < LENGTH; i++) sorted[i] = keys[(int)order[i]];
        kg_array *x = vector_of(t, keys);
        CHECK_VALUES(apply(kg_order_unique, x), distinct, runs_of(sorted, distinct, test_values(LENGTH)));
        FOR_NUMBERS(v) {
            test_context("%s keys, %s values", kg_dtype_name(t), kg_dtype_name(v));
            const real *values = whole_numbers(-9999, 9999);
            kg_array *got_keys = test_empty(), *got_values = test_empty();
            CHECK_OK(kg_order_sort_by_key(x, vector_of(v, values), got_keys, got_values, test_stream));
            CHECK_EACH(got_keys, t, sorted[i]);
            CHECK_EACH(got_values, v, values[(int)order[i]]);
        }
    }
}

TEST_MAIN(TEST(rows_reduce), TEST(masks_reduce), TEST(empty_rows_give_identities), TEST(elements_are_picked),
          TEST(runs_are_measured), TEST(rows_sort), TEST(keys_sort))
