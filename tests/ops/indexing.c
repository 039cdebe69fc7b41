/* Neighbours, partial updates, scatters, random numbers, and the order of statements. */
#include "indexing.kg.h"
#include "testing.h"

#include <math.h>

static void check_neighbours(const trial *t) {
    int64_t n = t->n;
    real *x = test_whole_numbers(t->size);
    real *zeros = test_values(t->size), *edges = test_values(t->size), *wraps = test_values(t->size);
    for (int64_t at = 0; at < t->size; at++) {
        int64_t i = at % n;
        const real *row = x + at - i;
        zeros[at] = (i > 0 ? row[i - 1] : 0) + row[i] + (i + 1 < n ? row[i + 1] : 0);
        edges[at] = row[i < 2 ? 0 : i - 2] - row[i + 1 < n ? i + 1 : i];
        wraps[at] = row[(i + 3 * n - 3) % n] - row[(i + 1) % n];
    }
    kg_array *zero = trial_output(t, KG_I32, TRIAL_SHAPE(t)), *edge = test_empty(), *wrap = test_empty();
    CHECK_OK(indexing_neighbours(trial_array(t, KG_I32, t->in, x), zero, edge, wrap, test_stream));
    CHECK_VALUES(zero, zeros, t->size);
    CHECK_VALUES(edge, edges, t->size);
    CHECK_VALUES(wrap, wraps, t->size);
}

static void neighbours(void) {
    TRY(check_neighbours, ROWS, KG_I32);
    kg_array *reversed = test_array(KG_I32, REVERSED, VALUES(3, 2, 1), KG_SHAPE(3)), *sums = test_empty();
    CHECK_OK(indexing_neighbours(reversed, sums, test_empty(), test_empty(), test_stream));
    CHECK_LIST(sums, 5, 6, 3);
}

static void check_resample(const trial *t) {
    int64_t h = t->rows, w = t->n;
    real *x = test_whole_numbers(t->size);
    real *turns = test_values(t->size), *doubles = test_values(2 * t->size), *halves = test_values(t->size);
    for (int64_t at = 0; at < t->size; at++) {
        int64_t i = at / w, j = at % w;
        turns[(w - 1 - j) * h + i] = doubles[2 * at] = doubles[2 * at + 1] = x[at];
        if (j / 2 < w / 2) halves[i * (w / 2) + j / 2] += x[at];
    }
    kg_array *turned = trial_output(t, KG_I32, KG_SHAPE(w, h)), *doubled = test_empty(),
             *halved = test_empty();
    CHECK_OK(indexing_resample(trial_array(t, KG_I32, t->in, x), turned, doubled, halved, test_stream));
    CHECK_VALUES(turned, turns, t->size);
    CHECK_VALUES(doubled, doubles, 2 * t->size);
    CHECK_VALUES(halved, halves, h * (w / 2));
}

static void computed_indices_and_lengths(void) { TRY(check_resample, MATRICES, KG_I32); }

static void an_index_past_the_end_is_found(void) {
    FOR_EACH(int64_t, n, 1, 100, test_small ? 5000 : 500000) {
        CHECK_BAD_INDEX(
            indexing_one_too_far(test_array(KG_I32, DENSE, NULL, KG_SHAPE(n)), test_empty(), test_stream));
    }
    CHECK_OK(indexing_one_too_far(test_array(KG_I32, DENSE, NULL, KG_SHAPE(0)), test_empty(), test_stream));
}

static void each_axis_is_checked_unless_a_guard_skips_it(void) {
    kg_array *x = test_array(KG_I32, DENSE, VALUES(1, 2, -3, 4, 5, 6), KG_SHAPE(2, 3)), *y = test_empty();
    CHECK_OK(indexing_lookup(x, TEST_LIST(KG_I64, 1, -1, 0, INT64_MIN), TEST_LIST(KG_U8, 2, 200, 2, 0), y,
                             test_stream));
    CHECK_LIST(y, 6, -1, -1, -1);
    CHECK_BAD_INDEX(indexing_lookup(x, TEST_LIST(KG_I64, 0), TEST_LIST(KG_U8, 3), test_empty(), test_stream));
    FOR_EACH(int64_t, row, 2, INT64_C(1) << 32, INT64_MAX) {
        CHECK_BAD_INDEX(
            indexing_lookup(x, TEST_LIST(KG_I64, row), TEST_LIST(KG_U8, 0), test_empty(), test_stream));
    }
}

static void check_shuffle(const trial *t) {
    int64_t n = t->n;
    real *before = test_whole_numbers(n), *wanted = test_values(n), max = -INFINITY;
    for (int64_t i = 0; i < n; i++) {
        wanted[i] = before[i < n - 1 ? n - 2 - i : 0] + (i % 3 == 0 ? before[i] : 0);
        max = fmaxl(max, wanted[i]);
    }
    for (int64_t i = 0; i < n; i++) wanted[i] -= max;
    kg_array *x = trial_array(t, KG_I32, t->in, before);
    CHECK_OK(indexing_shuffle(x, test_stream));
    CHECK_VALUES(x, wanted, n);
}

static void statements_read_before_they_write(void) { TRY(check_shuffle, VECTORS, KG_I32); }

static void partial_updates(void) {
    kg_array *y = test_empty(), *single = test_empty();
    CHECK_OK(indexing_diagonal(test_array(KG_I32, DENSE, VALUES(1, 2, 3, 4, 5, 6), KG_SHAPE(2, 3)), 9, y,
                               test_stream));
    CHECK_LIST(y, 1, 0, 9, 0, 2, 0, 0, 0, 3, 4, 0, 9, 0, 5, 0, 0, 0, 6);
    CHECK_OK(indexing_diagonal(TEST_LIST(KG_I32, 7), 9, single, test_stream));
    CHECK_LIST(single, 7);
    CHECK_OK(
        indexing_diagonal(test_array(KG_I32, DENSE, NULL, KG_SHAPE(2, 0)), 9, test_empty(), test_stream));
}

static void check_positions(const trial *t) {
    real *wanted = test_values(t->size);
    for (int64_t i = 0; i < t->size; i++) {
        int64_t position = i / t->n * 1000000 + i % t->n;
        wanted[i] = (real)position;
    }
    kg_array *y = trial_output(t, KG_I64, TRIAL_SHAPE(t));
    CHECK_OK(indexing_positions(trial_array(t, KG_U8, t->in, NULL), y, test_stream));
    CHECK_VALUES(y, wanted, t->size);
}

static void batch_index_is_row_major_in_any_layout(void) { TRY(check_positions, ROWS, KG_U8); }

/* A few bins are privatised, and many are not. */
static int64_t some_bin_count(void) {
    static const int64_t counts[] = {1, 3, 100, 2500, 30000};
    return counts[test_random_below(COUNT_OF(counts) - test_small)];
}

static void check_combine(const trial *t) {
    int64_t n = some_bin_count();
    real *bin = test_random(KG_I32, t->n, 0, (real)n - 1), *x = test_random(KG_I8, t->n, -50, 50);
    real *y = test_random(KG_I8, 5 * n, -50, 50);
    kg_array *table = test_array(t->dtype, t->out % LAYOUTS, y, KG_SHAPE(5, n));
    for (int64_t i = 0; i < t->n; i++) {
        real *column = y + (int64_t)bin[i];
        column[0] = test_round(t->dtype, column[0] + x[i]);
        column[n] = test_round(t->dtype, column[n] - x[i]);
        column[2 * n] *= x[i] < 0 ? -1 : 1;
        column[3 * n] = fminl(column[3 * n], x[i]);
        column[4 * n] = fmaxl(column[4 * n], x[i]);
    }
    CHECK_OK(indexing_combine(trial_array(t, KG_I32, t->in, bin), trial_array(t, t->dtype, t->other, x),
                              table, test_stream));
    CHECK_VALUES(table, y, 5 * n);
}

static void arithmetic_scatters(void) { TRY(check_combine, VECTORS, KG_I64, KG_I8, KG_F32); }

static void scatters_pass_nan_on(void) {
    kg_array *table = test_array(KG_F32, DENSE, VALUES(0, 0, 0, 0, 1, 1, 0, NAN, 0, NAN), KG_SHAPE(5, 2));
    CHECK_OK(indexing_combine(TEST_LIST(KG_I32, 0, 0, 0, 1), TEST_LIST(KG_F32, -1, NAN, 2, 3), table,
                              test_stream));
    CHECK_LIST(table, NAN, 3, NAN, -3, -1, 1, NAN, NAN, NAN, NAN);
}

static void a_bad_write_is_dropped(void) {
    FOR_EACH(int, bin, -1, 2) { /* release checks the memory on either side */
        kg_array *table = test_array(KG_I64, PADDED, test_values(10), KG_SHAPE(5, 2));
        CHECK_BAD_INDEX(
            indexing_combine(TEST_LIST(KG_I32, 0, bin), TEST_LIST(KG_I64, -1, -1), table, test_stream));
        CHECK_BAD_INDEX(indexing_put(TEST_LIST(KG_I32, bin), 2,
                                     test_upload(indexing_Entry_dtype, DENSE, NULL, KG_SHAPE(2)),
                                     test_stream));
    }
}

static void check_combine_bits(const trial *t) {
    int64_t n = some_bin_count();
    real *bin = test_random(KG_I32, t->size, 0, (real)n - 1), *x = test_random(KG_U16, t->size, 0, 65535),
         *y[3];
    kg_array *tables[3];
    for (int k = 0; k < 3; k++) {
        y[k] = test_random(KG_U16, n, 0, 65535);
        tables[k] = test_array(KG_U16, t->out % LAYOUTS, y[k], KG_SHAPE(n));
    }
    for (int64_t i = 0; i < t->size; i++) {
        int at = (int)bin[i], bits = (int)x[i];
        y[0][at] = (int)y[0][at] & bits;
        y[1][at] = (int)y[1][at] | bits;
        y[2][at] = (int)y[2][at] ^ bits;
    }
    CHECK_OK(indexing_combine_bits(trial_array(t, KG_I32, t->in, bin), trial_array(t, KG_U16, t->other, x),
                                   tables[0], tables[1], tables[2], test_stream));
    for (int k = 0; k < 3; k++) CHECK_VALUES(tables[k], y[k], n);
}

static void bitwise_scatters(void) { TRY(check_combine_bits, ANY_SHAPES, KG_U16); }

static void scatters_into_halves_and_complex_numbers(void) {
    enum { K = 3000, N = 5 };
    FOR_EACH(kg_dtype, dtype, KG_F16, KG_C128) {
        int parts = test_parts(dtype);
        real *bin = test_random(KG_I32, K, 0, N - 1), *x = test_random(KG_I32, 2 * K, -1, 1),
             *sums = test_values(2 * N);
        kg_array *y = test_array(dtype, UNALIGNED, sums, KG_SHAPE(N));
        for (int i = 0; i < K * parts; i++) sums[(int)bin[i / parts] * parts + i % parts] += x[i];
        CHECK_OK(indexing_accumulate(test_array(KG_I32, DENSE, bin, KG_SHAPE(K)),
                                     test_array(dtype, DENSE, x, KG_SHAPE(K)), y, test_stream));
        CHECK_VALUES(y, sums, N);
    }
}

static void check_put(const trial *t) {
    int64_t n = some_bin_count();
    real *at = test_random(KG_I32, t->n, 0, (real)n - 1), *hit = test_values(n);
    for (int64_t i = 0; i < t->n; i++) hit[(int64_t)at[i]] = true;
    kg_array *y = trial_output(t, indexing_Entry_dtype, KG_SHAPE(n));
    CHECK_OK(indexing_put(trial_array(t, KG_I32, t->in, at), n, y, test_stream));
    const indexing_Entry *entry = test_download(y);
    for (int64_t j = 0; j < n; j++, entry++) {
        CHECK(entry->check == -entry->source && entry->again == entry->source);
        if (hit[j] != 0)
            CHECK(entry->source >= 0 && entry->source < t->n && at[entry->source] == j);
        else
            CHECK_EQ(entry->source, -1);
    }
}

static void one_whole_value_wins_a_collision(void) { TRY(check_put, VECTORS, KG_I32); }

static int64_t source_of(const indexing_Marked *marked) {
    CHECK(marked->kept == 7 && marked->marks[1] == marked->marks[0] && marked->marks[2] == marked->marks[0]);
    return marked->marks[0];
}

static void check_put_field(const trial *t) {
    int64_t n = some_bin_count();
    real *at = test_random(KG_I32, t->n, 0, (real)n - 1);
    kg_array *y = test_empty(), *only = test_empty();
    CHECK_OK(indexing_put_field(trial_array(t, KG_I32, t->in, at), n, y, only, test_stream));
    const indexing_Marked *marked = test_download(y);
    for (int64_t i = 0; i < t->n; i++) {
        int64_t source = source_of(&marked[(int64_t)at[i]]);
        CHECK(source >= 0 && source < t->n && at[source] == at[i]);
    }
    CHECK_EQ(source_of(test_download(only)) >= 0, t->n > 0);
}

static void a_fixed_array_is_one_value_in_a_collision(void) { TRY(check_put_field, VECTORS, KG_I32); }

static void check_row_histograms(const trial *t) {
    real *x = test_random(KG_U8, t->size, 0, 255), *wanted = test_values(4 * t->rows);
    for (int64_t i = 0; i < t->size; i++) wanted[i / t->n * 4 + (int)x[i] % 4]++;
    kg_array *counts = test_empty(), *rows = test_empty();
    CHECK_OK(indexing_row_histograms(trial_array(t, KG_U8, t->in, x), counts, rows, test_stream));
    CHECK_VALUES(counts, wanted, 4 * t->rows);
    CHECK_LIST(rows, 6, 5 + t->rows); /* once, and once for each batch element */
}

static void scatters_in_a_batch(void) { TRY(check_row_histograms, ROWS, KG_U8); }

static void a_scatter_over_ranges_from_the_data(void) {
    kg_array *owner = test_empty();
    CHECK_OK(indexing_expand(TEST_LIST(KG_I32, 1, 3, 3, 4, 7), 8, owner, test_stream));
    CHECK_LIST(owner, -1, 0, 0, 2, 3, 3, 3, -1);
    CHECK_BAD_INDEX(indexing_expand(TEST_LIST(KG_I32, 6, 9), 8, owner, test_stream));
}

typedef struct draws {
    kg_array *flat, *fine, *bell;
} draws;

static draws draw(kg_device device, uint64_t seed, int64_t first, int64_t n) {
    draws d = {test_empty(), test_empty(), test_empty()};
    CHECK_OK(indexing_random(device, seed, first, n, d.flat, d.fine, d.bell, test_stream));
    return d;
}

/* Pearson's test on pairs of neighbours, each of which should be uniform in [0, 1). */
static void check_uniform_pairs(const real *u, int64_t n) {
    enum { SIDE = 8, CELLS = SIDE * SIDE };
    real counts[CELLS] = {0}, expected = (real)n / 2 / CELLS, chi_squared = 0;
    for (int64_t i = 0; i < n; i++) CHECK(u[i] >= 0 && u[i] < 1);
    for (int64_t i = 0; i + 1 < n; i += 2) counts[(int)(u[i] * SIDE) * SIDE + (int)(u[i + 1] * SIDE)]++;
    for (int k = 0; k < CELLS; k++) chi_squared += (counts[k] - expected) * (counts[k] - expected) / expected;
    CHECK_NEAR(chi_squared, CELLS - 1, 4 * sqrt(2 * CELLS));
}

static void random_numbers_have_their_distribution(void) {
    int64_t n = test_small ? 10000 : 200000;
    draws d = draw(test_device, 42, 0, n);
    check_uniform_pairs(test_read(d.flat), n);
    check_uniform_pairs(test_read(d.fine), n);
    real *bell = test_read(d.bell);
    for (int64_t i = 0; i < n; i++) bell[i] = erfcl(bell[i] / sqrtl(2)) / 2;
    check_uniform_pairs(bell, n);
}

static void random_numbers_depend_on_seed_and_position_alone(void) {
    enum { N = 500, SKIPPED = 37 };
    const int64_t far = INT64_C(1) << 40;
    draws host = draw(KG_CPU, 7, far, SKIPPED + N), here = draw(test_device, 7, far + SKIPPED, N);
    CHECK_VALUES(here.flat, test_read(host.flat) + SKIPPED, N);
    CHECK_VALUES(here.fine, test_read(host.fine) + SKIPPED, N);
    CHECK_CLOSE(here.bell, test_read(host.bell) + SKIPPED, N, 0, 1e-5);
    real first = test_read(host.fine)[0];
    CHECK(test_read(draw(test_device, 7, 0, 1).fine)[0] != first);
    CHECK(test_read(draw(test_device, 7 + far, far, 1).fine)[0] != first);
}

TEST_MAIN(TEST(neighbours), TEST(computed_indices_and_lengths), TEST(an_index_past_the_end_is_found),
          TEST(each_axis_is_checked_unless_a_guard_skips_it), TEST(statements_read_before_they_write),
          TEST(partial_updates), TEST(batch_index_is_row_major_in_any_layout), TEST(arithmetic_scatters),
          TEST(scatters_pass_nan_on), TEST(a_bad_write_is_dropped), TEST(bitwise_scatters),
          TEST(scatters_into_halves_and_complex_numbers), TEST(one_whole_value_wins_a_collision),
          TEST(a_fixed_array_is_one_value_in_a_collision), TEST(scatters_in_a_batch),
          TEST(a_scatter_over_ranges_from_the_data), TEST(random_numbers_have_their_distribution),
          TEST(random_numbers_depend_on_seed_and_position_alone))
