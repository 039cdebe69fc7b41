/* Gathers of whole rows, and of parts of large elements. */
#include "gathers.kg.h"
#include "testing.h"

enum { N = 11, BINS = 40 };

/* Rows that are shorter and longer than a vector, a block and a tile, in every layout. */
typedef void row_check(int64_t t, int64_t d, test_layout layout, test_layout other);
static void try_rows(row_check *check) {
    static const int64_t shapes[][2] = {{0, 8},   {5, 0},    {1, 1},   {300, 1},  {150, 3}, {1, 64},
                                        {70, 16}, {37, 100}, {9, 256}, {3, 2051}, {2, 4608}};
    for (int s = 0; s < COUNT_OF(shapes); s++) FOR_LAYOUTS(layout) {
            test_layout other = s % 2 ? DENSE : (test_layout)((layout + s) % LAYOUTS);
            test_context("%d rows of %d, %s and %s", (int)shapes[s][0], (int)shapes[s][1],
                         test_layout_name(layout), test_layout_name(other));
            check(shapes[s][0], shapes[s][1], layout, other);
            test_release();
        }
}

static real *indices_below(int64_t count, int64_t limit) { return test_random(KG_I64, count, 0, limit - 1); }

/* As the language reads it: 0 if the row is out of range. */
static real in_row(const real *x, real row, int64_t d, int64_t j) {
    return row >= 0 && row < N ? x[(int64_t)row * d + j] : 0;
}

#define CHECK_CALL(reports, call)                                                                            \
    do {                                                                                                     \
        if (reports)                                                                                         \
            CHECK_BAD_INDEX(call);                                                                           \
        else                                                                                                 \
            CHECK_OK(call);                                                                                  \
    } while (0)

static void check_embed(int64_t t, int64_t d, test_layout layout, test_layout other) {
    real *table = test_whole_numbers(N * d), *scale = test_whole_numbers(N), *wanted = test_values(t * d);
    real *token = test_random(KG_I32, t, -2, N - 1);
    for (int bad = 0; bad <= (t > 0); bad++) {
        if (bad) token[t / 2] = N;
        for (int64_t at = 0; at < t * d; at++) {
            real row = token[at / d];
            wanted[at] = row < 0 ? 0 : in_row(table, row, d, at % d) * in_row(scale, row, 1, 0) + 1;
        }
        kg_array *y = test_upload(KG_F32, other, NULL, KG_SHAPE(t, d));
        CHECK_CALL(bad && d, gathers_embed(test_array(KG_F16, layout, table, KG_SHAPE(N, d)),
                                           test_array(KG_F32, other, scale, KG_SHAPE(N)),
                                           test_array(KG_I32, layout, token, KG_SHAPE(t)), y, test_stream));
        CHECK_VALUES(y, wanted, t * d);
    }
}

static void rows_under_a_condition(void) { try_rows(check_embed); }

static void check_paged(int64_t t, int64_t d, test_layout layout, test_layout other) {
    enum { BATCH = 2, SIZE = 3 };
    int64_t p = t / SIZE + 1;
    real *cache = test_whole_numbers(BATCH * N * SIZE * d), *page = indices_below(BATCH * p, N);
    real *wanted = test_values(BATCH * t * d);
    for (int bad = 0; bad <= (t > 0); bad++) {
        if (bad) page[p] = -1;
        for (int64_t at = 0; at < BATCH * t * d; at++) {
            int64_t b = at / (t * d), i = at / d % t;
            wanted[at] =
                in_row(cache + b * N * SIZE * d, page[b * p + i / SIZE], SIZE * d, i % SIZE * d + at % d);
        }
        kg_array *y = test_upload(KG_I16, other, NULL, KG_SHAPE(BATCH, t, d));
        CHECK_CALL(bad && d,
                   gathers_paged(test_array(KG_I16, layout, cache, KG_SHAPE(BATCH, N, SIZE, d)),
                                 test_array(KG_I64, other, page, KG_SHAPE(BATCH, p)), t, y, test_stream));
        CHECK_VALUES(y, wanted, BATCH * t * d);
    }
}

static void rows_through_a_table(void) { try_rows(check_paged); }

static void check_masked(int64_t t, int64_t d, test_layout layout, test_layout other) {
    if (t * d == 0) return;
    real *x = test_whole_numbers(N * d), *at = indices_below(t, N), *mask = test_random(KG_BOOL, t * d, 0, 1);
    real *wanted = test_values(t * d);
    at[0] = 1e15;
    for (int64_t j = 0; j < d; j++) mask[j] = 0;
    for (int bad = 0; bad <= 1; bad++) {
        mask[d - 1] = bad;
        for (int64_t k = 0; k < t * d; k++) wanted[k] = mask[k] ? in_row(x, at[k / d], d, k % d) : -1;
        kg_array *y = test_upload(KG_F32, other, NULL, KG_SHAPE(t, d));
        CHECK_CALL(bad, gathers_masked(test_array(KG_F32, layout, x, KG_SHAPE(N, d)),
                                       test_array(KG_I64, DENSE, at, KG_SHAPE(t)),
                                       test_array(KG_BOOL, other, mask, KG_SHAPE(t, d)), y, test_stream));
        CHECK_VALUES(y, wanted, t * d);
    }
}

static void a_row_is_reported_only_if_it_is_read(void) { try_rows(check_masked); }

static void check_bags(int64_t b, int64_t d, test_layout layout, test_layout other) {
    int64_t k = (int64_t[]){5, 70, 1}[layout % 3];
    real *x = test_whole_numbers(N * d), *at = indices_below(b * k, N);
    for (int bad = 0; bad <= (b > 0); bad++) {
        real *wanted = test_values(b * d);
        if (bad) at[b * k - 1] = N;
        for (int64_t m = 0; m < b * k; m++)
            for (int64_t j = 0; j < d; j++) wanted[m / k * d + j] += in_row(x, at[m], d, j);
        kg_array *y = test_upload(KG_F32, other, NULL, KG_SHAPE(b, d));
        CHECK_CALL(bad && d, gathers_bags(test_array(KG_F32, layout, x, KG_SHAPE(N, d)),
                                          test_array(KG_I64, other, at, KG_SHAPE(b, k)), y, test_stream));
        CHECK_VALUES(y, wanted, b * d);
    }
}

static void check_mixture(int64_t b, int64_t d, test_layout layout, test_layout other) {
    enum { K = 3 };
    real *x = indices_below(N * d, 100), *at = indices_below(b * K, N), *w = indices_below(b * K, 9);
    real *wanted = test_values(b * d);
    for (int64_t m = 0; m < b * K; m++)
        for (int64_t j = 0; j < d; j++) wanted[m / K * d + j] += w[m] * in_row(x, at[m], d, j);
    kg_array *y = test_upload(KG_F32, other, NULL, KG_SHAPE(b, d));
    CHECK_OK(gathers_mixture(test_array(KG_BF16, layout, x, KG_SHAPE(N, d)),
                             test_array(KG_I32, other, at, KG_SHAPE(b, K)),
                             test_array(KG_F32, other, w, KG_SHAPE(b, K)), y, test_stream));
    CHECK_VALUES(y, wanted, b * d);
}

static void sums_across_rows(void) {
    try_rows(check_bags);
    try_rows(check_mixture);
    check_mixture(300, 4104, DENSE, DENSE); /* enough for a GPU to take vectors of columns */
}

static void check_centred(int64_t t, int64_t d, test_layout layout, test_layout other) {
    real *x = test_whole_numbers(N * d), *at = indices_below(t, N), *wanted = test_values(t * d);
    for (int bad = 0; bad <= (t > 0); bad++) {
        if (bad) at[t - 1] = -5;
        for (int64_t i = 0; i < t; i++) {
            real top = -1000;
            for (int64_t j = 0; j < d; j++)
                if (in_row(x, at[i], d, j) > top) top = in_row(x, at[i], d, j);
            for (int64_t j = 0; j < d; j++) wanted[i * d + j] = in_row(x, at[i], d, j) - top;
        }
        kg_array *y = test_upload(KG_F32, other, NULL, KG_SHAPE(t, d));
        CHECK_CALL(bad && d, gathers_centred(test_array(KG_F32, layout, x, KG_SHAPE(N, d)),
                                             test_array(KG_I64, other, at, KG_SHAPE(t)), y, test_stream));
        CHECK_VALUES(y, wanted, t * d);
    }
}

static void passes_along_a_row(void) { try_rows(check_centred); }

static void check_spmm(int64_t r, int64_t d, test_layout layout, test_layout other) {
    real *start = test_values(r + 1);
    for (int64_t i = 0; i < r; i++)
        start[i + 1] = start[i] + (i == 1 && d < 1000 ? 300 : test_random_below(9));
    int64_t z = (int64_t)start[r];
    real *x = test_whole_numbers(N * d), *column = indices_below(z, N), *value = test_random(KG_I8, z, -3, 3);
    for (int bad = 0; bad <= (z > 0); bad++) {
        real *wanted = test_values(r * d);
        if (bad) column[z / 2] = N;
        for (int64_t i = 0; i < r; i++)
            for (int64_t k = (int64_t)start[i]; k < start[i + 1]; k++)
                for (int64_t j = 0; j < d; j++) wanted[i * d + j] += value[k] * in_row(x, column[k], d, j);
        kg_array *y = test_upload(KG_F32, other, NULL, KG_SHAPE(r, d));
        CHECK_CALL(bad && d, gathers_spmm(test_array(KG_I32, DENSE, start, KG_SHAPE(r + 1)),
                                          test_array(KG_I32, other, column, KG_SHAPE(z)),
                                          test_array(KG_F32, other, value, KG_SHAPE(z)),
                                          test_array(KG_F32, layout, x, KG_SHAPE(N, d)), y, test_stream));
        CHECK_VALUES(y, wanted, r * d);
    }
}

static void sums_over_ranges_of_rows(void) { try_rows(check_spmm); }

static void parts_of_large_structs(void) {
    enum { COUNT = 75 };
    FOR_LAYOUTS(layout) {
        gathers_Profile *p = test_alloc(COUNT, sizeof *p);
        real *at = indices_below(COUNT, COUNT);
        real *reversed = test_values(COUNT * BINS), *picked = test_values(COUNT * BINS);
        for (int k = 0; k < COUNT; k++) {
            p[k].id = 1000 * k;
            for (int j = 0; j < BINS; j++) p[k].bins[j] = (float)test_random_below(1000);
        }
        bool bad = layout == STRIDED;
        if (bad) at[7] = COUNT;
        for (int k = 0; k < COUNT; k++)
            for (int j = 0; j < BINS; j++) {
                reversed[k * BINS + j] = p[k].bins[BINS - 1 - j] + (real)p[k].id;
                picked[k * BINS + j] = (at[k] < COUNT ? p[(int)at[k]].bins[j] : 0) - p[k].bins[j * j % BINS];
            }
        kg_array *first = test_upload(KG_F32, layout, NULL, KG_SHAPE(COUNT, BINS)), *second = test_empty();
        CHECK_CALL(bad,
                   gathers_bins(test_upload(gathers_Profile_dtype, layout, p, KG_SHAPE(COUNT)),
                                test_array(KG_I64, DENSE, at, KG_SHAPE(COUNT)), first, second, test_stream));
        CHECK_VALUES(first, reversed, COUNT * BINS);
        CHECK_VALUES(second, picked, COUNT * BINS);
    }
}

static void large_structs_pass_through_fns(void) {
    enum { COUNT = 5 };
    gathers_Profile p[COUNT], wanted[COUNT];
    for (int k = 0; k < COUNT; k++) {
        p[k].id = k;
        for (int j = 0; j < BINS; j++) p[k].bins[j] = (float)test_random_below(1000);
        wanted[k] = p[k];
        for (int round = 0; round < 2; round++)
            for (int j = 1; j < BINS; j++) wanted[k].bins[j] += wanted[k].bins[j - 1] - p[k].bins[0];
    }
    kg_array *inout = test_upload(gathers_Profile_dtype, DENSE, p, KG_SHAPE(COUNT));
    CHECK_OK(gathers_twice_accumulated(inout, inout, test_stream));
    CHECK_BYTES(inout, wanted, COUNT);
}

static real in_table(const real *table, int64_t n, real at) { return at >= 0 && at < n ? table[(int)at] : 0; }

static void several_checked_gathers(void) {
    enum { ENTRIES = 50, COUNT = 300 };
    const real odd_places[] = {0, -1, ENTRIES - 2, ENTRIES, 0x1p32, -0x1p40};
    FOR_LAYOUTS(layout)
    for (int odd = 0; odd < 6; odd++) {
        real *table = indices_below(ENTRIES, 100), *at = indices_below(COUNT, ENTRIES - 2);
        real *wanted = test_values(COUNT);
        at[COUNT / 2] = odd_places[odd];
        for (int i = 0; i < COUNT; i++)
            wanted[i] = in_table(table, ENTRIES, at[i]) - 2 * in_table(table, ENTRIES, at[i] + 1) +
                        4 * in_table(table, ENTRIES, at[i] + 2) + (at[i] > ENTRIES);
        kg_array *y = test_upload(KG_F32, layout, NULL, KG_SHAPE(COUNT));
        CHECK_CALL(odd > 0, gathers_taps(test_array(KG_F32, layout, table, KG_SHAPE(ENTRIES)),
                                         test_array(KG_F32, layout, at, KG_SHAPE(COUNT)), y, test_stream));
        CHECK_VALUES(y, wanted, COUNT);
    }
}

TEST_MAIN(TEST(rows_under_a_condition), TEST(rows_through_a_table),
          TEST(a_row_is_reported_only_if_it_is_read), TEST(sums_across_rows), TEST(passes_along_a_row),
          TEST(sums_over_ranges_of_rows), TEST(parts_of_large_structs), TEST(large_structs_pass_through_fns),
          TEST(several_checked_gathers))
