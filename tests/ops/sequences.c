/* Scans, filters, sorts and searches. */
#include "ordering.h"
#include "sequences.kg.h"

#include <math.h>

static void check_running(const trial *t) {
    real *x = test_random(KG_I16, t->size, -300, 300), none = t->dtype == KG_F32 ? -INFINITY : INT16_MIN;
    real *totals = test_values(t->size), *min = test_values(t->size), *max = test_values(t->size);
    for (int64_t i = 0; i < t->size; i++) {
        bool first = i % t->n == 0;
        totals[i] = first ? x[i] : totals[i - 1] + x[i];
        min[i] = first ? x[i] : fminl(min[i - 1], x[i]);
        max[i] = first ? none : fmaxl(max[i - 1], x[i - 1]);
    }
    kg_array *sums = test_empty(), *lows = trial_output(t, t->dtype, TRIAL_SHAPE(t)), *highs = test_empty();
    CHECK_OK(sequences_running(trial_array(t, t->dtype, t->in, x), sums, lows, highs, test_stream));
    CHECK_VALUES(sums, totals, t->size);
    CHECK_VALUES(lows, min, t->size);
    CHECK_VALUES(highs, max, t->size);
}

static void running_results(void) {
    TRY(check_running, ROWS, KG_F32, KG_I16);
    kg_array *sums = test_empty(), *lows = test_empty(), *highs = test_empty();
    CHECK_OK(sequences_running(TEST_LIST(KG_F32, 2, NAN, 1, 3), sums, lows, highs, test_stream));
    CHECK_LIST(lows, 2, NAN, NAN, NAN);
    CHECK_LIST(highs, -INFINITY, 2, NAN, NAN);
}

static void check_wrapped(const trial *t) {
    real *x = test_random(KG_I16, t->size, INT16_MIN, INT16_MAX), *totals = test_values(t->rows);
    real *running_sums = test_values(t->size), *running_products = test_values(t->size);
    for (int64_t row = 0, i = 0; row < t->rows; row++) {
        uint64_t sum = 0, product = 1;
        for (; i < (row + 1) * t->n; i++) {
            running_sums[i] = (uint8_t)(sum += (uint64_t)(int64_t)x[i]);
            running_products[i] = (int16_t)(product *= (uint64_t)(int64_t)x[i] | 1);
        }
        totals[row] = (int8_t)sum;
    }
    kg_array *sums = trial_output(t, KG_U8, TRIAL_SHAPE(t)), *products = test_empty(), *total = test_empty();
    CHECK_OK(sequences_wrapped(trial_array(t, KG_I16, t->in, x), sums, products, total, test_stream));
    CHECK_VALUES(sums, running_sums, t->size);
    CHECK_VALUES(products, running_products, t->size);
    CHECK_VALUES(total, totals, t->rows);
}

static void narrow_totals_wrap(void) { TRY(check_wrapped, ROWS, KG_I16); }

static void check_fill_forward(const trial *t) {
    real *x = test_values(t->n), *fills = test_values(t->n), *running = test_values(t->n);
    uint64_t product = 1;
    for (int64_t i = 0; i < t->n; i++) {
        if (test_random_below(i / 4 + 2) == 0)
            x[i] = (real)i + 1; /* ever rarer, so values cross many tiles */
        if (i > 0) fills[i] = x[i - 1] != 0 ? x[i - 1] : fills[i - 1];
        product *= (uint64_t)x[i] | 1;
        running[i] = (real)(int64_t)product;
    }
    kg_array *filled = trial_output(t, KG_I32, TRIAL_SHAPE(t)), *products = test_empty();
    CHECK_OK(sequences_fill_forward(trial_array(t, KG_I32, t->in, x), filled, products, test_stream));
    CHECK_VALUES(filled, fills, t->n);
    CHECK_VALUES(products, running, t->n);
}

static void a_scan_keeps_the_order_of_its_operands(void) { TRY(check_fill_forward, VECTORS, KG_I32); }

static void check_split(const trial *t) {
    real *x = test_random(KG_I16, t->n, 0, 99), *pivot = test_random(KG_I16, 1, -10, 110);
    real *values = test_values(t->n), *positions = test_values(t->n);
    int64_t below = 0, above = 0;
    for (int64_t i = 0; i < t->n; i++) {
        if (x[i] < *pivot)
            values[below++] = x[i];
        else
            positions[above++] = (real)i;
    }
    kg_array *low = trial_counted_output(t, KG_I16, TRIAL_SHAPE(t)), *high = test_empty(),
             *balance = test_empty();
    CHECK_OK(sequences_split(trial_array(t, KG_I16, t->in, x), test_array(KG_I16, DENSE, pivot, 0, NULL), low,
                             high, balance, test_stream));
    CHECK_VALUES(low, values, below);
    CHECK_VALUES(high, positions, above);
    CHECK_LIST(balance, above - below);
}

static void two_filters_with_their_own_counts(void) { TRY(check_split, VECTORS, KG_I16); }

static void check_positive_cells(const trial *t) {
    real *x = test_random(KG_I32, t->size, -5, 2), *wanted = test_values(2 * t->size), *next = wanted;
    for (int64_t i = 0; i < t->rows; i++) {
        for (int64_t j = 0; j < t->n; j++) {
            if (x[i * t->n + j] <= 0) continue;
            *next++ = (real)i;
            *next++ = (real)j;
        }
    }
    kg_array *at = trial_counted_output(t, KG_I64, KG_SHAPE(t->size, 2));
    CHECK_OK(sequences_positive_cells(trial_array(t, KG_I32, t->in, x), at, test_stream));
    CHECK_VALUES(at, wanted, next - wanted);
}

static void a_filter_over_two_axes_keeps_rows(void) { TRY(check_positive_cells, MATRICES, KG_I32); }

static void too_many_keep_the_first(void) {
    enum { N = 9000 };
    real *x = test_values(N), *kept = test_values(N);
    for (int i = 0; i < N / 2; i++) kept[i] = x[2 * i] = i + 1;
    kg_array *input = test_array(KG_I32, DENSE, x, KG_SHAPE(N));
    FOR_EACH(int64_t, capacity, 0, 1, 2500, N / 2 - 1, N / 2) {
        test_context("capacity %d", (int)capacity);
        kg_array *y = test_counted(test_array(KG_I32, DENSE, NULL, KG_SHAPE(capacity)), 0);
        if (capacity < N / 2)
            CHECK_BAD_INDEX(sequences_first_few(input, capacity, y, test_stream));
        else
            CHECK_OK(sequences_first_few(input, capacity, y, test_stream));
        CHECK_VALUES(y, kept, capacity);
    }
}

static void unique_drops_only_neighbours(void) {
    kg_array *y = test_empty();
    CHECK_OK(sequences_runs(TEST_LIST(KG_F32, 1, 1, 2, 1, NAN, NAN, 0, -0.0, NAN, 3, 3), y, test_stream));
    CHECK_LIST(y, 1, 2, 1, NAN, 0, NAN, 3);
}

/* Many ties, and every special value of the type. */
static real *sort_keys(kg_dtype dtype, int64_t n) {
    bool is_float = test_is_float(dtype);
    const real specials[] = {0,        test_lowest(dtype), test_highest(dtype), -0.0, NAN, -NAN,
                             INFINITY, -INFINITY};
    real *keys =
        test_random(dtype, n, is_float ? -100 : test_lowest(dtype), is_float ? 100 : test_highest(dtype));
    for (int64_t i = 0; i < n; i++) {
        int64_t choice = test_random_below(32);
        if (choice < (is_float ? COUNT_OF(specials) : 3)) keys[i] = specials[choice];
        if (choice > 24) keys[i] = keys[test_random_below(i + 1)];
    }
    return keys;
}

static real *in_order(const real *x, const int64_t *order, int64_t n) {
    real *sorted = test_values(n);
    for (int64_t i = 0; i < n; i++) sorted[i] = x[order[i]];
    return sorted;
}

static void check_ascending(const trial *t) {
    real *x = sort_keys(t->dtype, t->size), *wanted = test_values(t->size);
    for (int64_t start = 0; start < t->size; start += t->n) {
        const int64_t *order = stable_order(x + start, t->n, ASCENDING);
        for (int64_t j = 0; j < t->n; j++) wanted[start + j] = x[start + order[j]];
    }
    kg_array *y = trial_output(t, t->dtype, TRIAL_SHAPE(t));
    CHECK_OK(sequences_ascending(trial_array(t, t->dtype, t->in, x), y, test_stream));
    CHECK_VALUES(y, wanted, t->size);
    const real *got = test_read(y);
    for (int64_t i = 0; i < t->size; i++)
        if (wanted[i] == 0) CHECK(!signbit(got[i]) == !signbit(wanted[i])); /* -0 and 0 keep their order */
}

static void sorts_of_every_kind_of_key(void) {
    TRY(check_ascending, ROWS, KG_F32, KG_BOOL, KG_I8, KG_U16, KG_I64, KG_F16, KG_F64);
    kg_array *y = test_empty();
    CHECK_OK(sequences_ascending(TEST_LIST(KG_F32, 2, 0, NAN, 1), y, test_stream));
    CHECK_LIST(y, 0, 1, 2, NAN);
}

static void check_descending(const trial *t) {
    real *x = sort_keys(t->dtype, t->size), *wanted = test_values(t->size);
    for (int64_t start = 0; start < t->size; start += t->n) {
        const int64_t *order = stable_order(x + start, t->n, DESCENDING);
        for (int64_t j = 0; j < t->n; j++) wanted[start + j] = (real)order[j];
    }
    kg_array *order = trial_output(t, KG_I64, TRIAL_SHAPE(t));
    CHECK_OK(sequences_descending(trial_array(t, t->dtype, t->in, x), order, test_stream));
    CHECK_VALUES(order, wanted, t->size);
}

static void descending_is_stable_with_nan_last(void) { TRY(check_descending, ROWS, KG_I32, KG_F32); }

static void check_by_low_bits(const trial *t) {
    real *x = sort_keys(KG_I32, t->n), *keys = test_values(t->n);
    for (int64_t i = 0; i < t->n; i++) keys[i] = (int32_t)x[i] & 31;
    kg_array *y = trial_output(t, KG_I32, TRIAL_SHAPE(t));
    CHECK_OK(sequences_by_low_bits(trial_array(t, KG_I32, t->in, x), y, test_stream));
    CHECK_VALUES(y, in_order(x, stable_order(keys, t->n, ASCENDING), t->n), t->n);
}

static void by_low_bits(void) { TRY(check_by_low_bits, VECTORS, KG_I32); }

static void check_by_words(const trial *t) {
    real *x = test_random(KG_F64, t->n, 0, 1), *words = test_random(KG_I32, 3 * t->n, -4, 4),
         *keys = test_values(t->n);
    for (int64_t i = 0; i < 3 * t->n; i++) keys[i / 3] = 10 * keys[i / 3] + words[i];
    kg_array *y = trial_output(t, KG_F64, TRIAL_SHAPE(t));
    CHECK_OK(sequences_by_words(trial_array(t, KG_F64, t->in, x),
                                test_array(KG_I32, t->other, words, KG_SHAPE(t->n, 3)), y, test_stream));
    CHECK_VALUES(y, in_order(x, stable_order(keys, t->n, ASCENDING), t->n), t->n);
}

static void by_several_words(void) { TRY(check_by_words, VECTORS, KG_F64); }

/* Also one row that is too long for a GPU's block, which the radix sort takes as it is. */
static void try_with_a_long_row(trial_check *check, trial_shapes shapes, kg_dtype dtype) {
    enum { LONG = 5000 };
    TRY(check, shapes, dtype);
    FOR_EACH(test_layout, out, DENSE, STRIDED)
    check(&(trial){dtype, 1, {LONG}, LONG, 1, LONG, DENSE, DENSE, out});
}

static void check_backwards(const trial *t) {
    real *x = sort_keys(t->dtype, t->size), *keys = test_values(t->n), *wanted = test_values(t->size);
    for (int64_t start = 0; start < t->size; start += t->n) {
        for (int64_t j = 0; j < t->n; j++) keys[j] = x[start + t->n - 1 - j];
        const int64_t *order = stable_order(keys, t->n, DESCENDING);
        for (int64_t j = 0; j < t->n; j++) wanted[start + j] = (real)order[j];
    }
    kg_array *order = trial_output(t, KG_I32, TRIAL_SHAPE(t));
    CHECK_OK(sequences_backwards(trial_array(t, t->dtype, t->in, x), order, test_stream));
    CHECK_VALUES(order, wanted, t->size);
}

static void check_negated(const trial *t) {
    real *x = sort_keys(KG_F32, t->size), *wanted = test_values(t->size), *positions = test_values(t->size);
    for (int64_t start = 0; start < t->size; start += t->n) {
        const int64_t *order = stable_order(x + start, t->n, DESCENDING);
        for (int64_t j = 0; j < t->n; j++) {
            wanted[start + j] = -x[start + order[j]];
            positions[start + j] = (real)order[j];
        }
    }
    kg_array *y = trial_output(t, KG_F32, TRIAL_SHAPE(t)), *order = trial_output(t, KG_I64, TRIAL_SHAPE(t));
    CHECK_OK(sequences_negated(trial_array(t, KG_F32, t->in, x), y, order, test_stream));
    CHECK_VALUES(y, wanted, t->size);
    CHECK_VALUES(order, positions, t->size);
    const real *got = test_read(y);
    for (int64_t i = 0; i < t->size; i++)
        if (wanted[i] == 0) CHECK(!signbit(got[i]) == !signbit(wanted[i]));
}

static void computed_keys(void) {
    FOR_EACH(kg_dtype, dtype, KG_I8, KG_F16, KG_F64) try_with_a_long_row(check_backwards, ROWS, dtype);
    try_with_a_long_row(check_negated, ROWS, KG_F32);
}

static void check_sums_by_key(const trial *t) {
    real *x = test_whole_numbers(t->n), *keys = sort_keys(KG_F32, t->n);
    real *wanted = in_order(x, stable_order(keys, t->n, ASCENDING), t->n);
    for (int64_t i = 1; i < t->n; i++) wanted[i] += wanted[i - 1];
    kg_array *y = trial_output(t, KG_I32, TRIAL_SHAPE(t));
    CHECK_OK(sequences_sums_by_key(trial_array(t, KG_I32, t->other, x), trial_array(t, KG_F32, t->in, keys),
                                   y, test_stream));
    CHECK_VALUES(y, wanted, t->n);
}

static void values_travel_with_their_keys(void) { try_with_a_long_row(check_sums_by_key, VECTORS, KG_F32); }

static void check_search(const trial *t) {
    enum { QUERIES = 40 };
    real *sorted = test_values(t->n), *v = test_random(KG_I32, QUERIES, -2, (real)t->n + 2);
    real *below = test_values(QUERIES), *not_above = test_values(QUERIES);
    for (int64_t i = 1; i < t->n; i++) sorted[i] = sorted[i - 1] + (real)test_random_below(3);
    for (int q = 0; q < QUERIES; q++) {
        for (int64_t i = 0; i < t->n && sorted[i] <= v[q]; i++) {
            below[q] += sorted[i] < v[q];
            not_above[q]++;
        }
    }
    kg_array *lower = test_empty(), *upper = test_empty();
    CHECK_OK(sequences_search(trial_array(t, KG_F32, t->in, sorted),
                              test_array(KG_F32, t->other, v, KG_SHAPE(QUERIES)), lower, upper, test_stream));
    CHECK_VALUES(lower, below, QUERIES);
    CHECK_VALUES(upper, not_above, QUERIES);
}

static void searches(void) {
    TRY(check_search, VECTORS, KG_F32);
    kg_array *lower = test_empty(), *upper = test_empty();
    CHECK_OK(sequences_search(TEST_LIST(KG_F32, 0, 1, NAN, NAN), TEST_LIST(KG_F32, -0.0, 5, NAN), lower,
                              upper, test_stream));
    CHECK_LIST(lower, 0, 2, 2); /* in the order that a sort gives */
    CHECK_LIST(upper, 1, 2, 4);
}

static void arguments_with_for(void) {
    kg_array *x = test_array(KG_I32, DENSE, VALUES(4, 1, -2, 9, 3, -5), KG_SHAPE(3, 2));
    kg_array *down = test_empty(), *columns = test_empty(), *gains = test_empty(), *at = test_empty();
    CHECK_OK(sequences_with_for(x, down, columns, gains, at, test_stream));
    CHECK_LIST(down, 4, 1, 2, 10, 5, 5);
    CHECK_LIST(columns, -2, 3, 4, -5, 1, 9);
    CHECK_LIST(gains, 4, 7);
    CHECK_LIST(at, 3);
}

TEST_MAIN(TEST(running_results), TEST(narrow_totals_wrap), TEST(a_scan_keeps_the_order_of_its_operands),
          TEST(two_filters_with_their_own_counts), TEST(a_filter_over_two_axes_keeps_rows),
          TEST(too_many_keep_the_first), TEST(unique_drops_only_neighbours), TEST(sorts_of_every_kind_of_key),
          TEST(descending_is_stable_with_nan_last), TEST(by_low_bits), TEST(by_several_words),
          TEST(computed_keys), TEST(values_travel_with_their_keys), TEST(searches), TEST(arguments_with_for))
