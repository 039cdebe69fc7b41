/* Sizes at which a GPU's threads or blocks share the work of a record, a range, a column or a row. */
#include "sharing.kg.h"
#include "testing.h"

#include <string.h>

/* A size on the simulated device, whose limits are tiny, or the one that does the same on a real GPU. */
static int64_t scaled(int64_t simulated, int64_t full) { return test_small ? simulated : full; }

static sharing_Padded *random_records(int64_t count) {
    sharing_Padded *records = test_alloc(count, sizeof *records);
    for (int64_t i = 0; i < count; i++) {
        records[i].tag = (uint8_t)test_random_bits();
        records[i].weight = (int32_t)test_random_below(30000);
        for (int k = 0; k < COUNT_OF(records->rest); k++)
            records[i].rest[k] = (int16_t)test_random_below(30000);
    }
    return records;
}

/* A warp passes other records' bytes through the registers that hold a struct's padding. */
static void structs_with_padding_keep_every_field(void) {
    enum { N = 333 };
    FOR_LAYOUTS(layout)
    FOR_EACH(int64_t, others, N, 1) {
        sharing_Padded *x = random_records(N), *by = random_records(others);
        kg_array *y = test_upload(sharing_Padded_dtype, DENSE, NULL, KG_SHAPE(N));
        CHECK_OK(sharing_reweigh(test_upload(sharing_Padded_dtype, layout, x, KG_SHAPE(N)),
                                 test_upload(sharing_Padded_dtype, DENSE, by, KG_SHAPE(others)), y,
                                 test_stream));
        const sharing_Padded *got = test_download(y);
        for (int64_t i = 0; i < N; i++) {
            CHECK_EQ(got[i].tag, x[i].tag);
            CHECK_EQ(got[i].weight, x[i].weight * by[i % others].weight);
            CHECK(memcmp(got[i].rest, by[i % others].rest, sizeof got->rest) == 0);
        }
    }
}

static void rows_of_a_fixed_length_move_in_any_layout(void) {
    enum { N = 301, SIZE = 6 * N };
    real *x = test_whole_numbers(SIZE), *wanted = test_values(SIZE);
    for (int at = 0; at < SIZE; at++)
        for (int k = 0; k < 6; k++) wanted[at] += x[at - at % 6 + k] * (k + at % 6);
    FOR_LAYOUTS(in)
    FOR_LAYOUTS(out) {
        kg_array *y = test_array(KG_I32, out, NULL, KG_SHAPE(N, 6));
        CHECK_OK(sharing_mix_six(test_array(KG_I32, in, x, KG_SHAPE(N, 6)), y, test_stream));
        CHECK_VALUES(y, wanted, SIZE);
    }
}

static real *prefix_sums(const real *x, int64_t n) {
    real *sums = test_values(n + 1);
    for (int64_t k = 0; k < n; k++) sums[k + 1] = sums[k] + x[k];
    return sums;
}

/* The ranges lie anywhere. Every `period`th has up to `longest` elements, and the others up to `usual`. */
static void check_ranges(test_layout layout, int64_t m, int64_t usual, int64_t period, int64_t longest) {
    int64_t n = scaled(9000, 1200000);
    real *x = test_whole_numbers(n), *before = prefix_sums(x, n);
    real *begin = test_values(m), *end = test_values(m), *wanted = test_values(m);
    for (int64_t r = 0; r < m; r++) {
        int64_t length = r % period ? test_random_below(usual + 1) : longest - test_random_below(longest / 4);
        int64_t first = test_random_below(n - length);
        begin[r] = (real)first;
        end[r] = (real)(first + length);
        wanted[r] = before[first + length] - before[first] + (real)(r * length);
    }
    kg_array *values = test_array(KG_I32, layout, x, KG_SHAPE(n)), *s = test_empty();
    kg_array *begins = test_array(KG_I32, DENSE, begin, KG_SHAPE(m));
    CHECK_OK(sharing_range_sums(values, begins, test_array(KG_I32, DENSE, end, KG_SHAPE(m)), s, test_stream));
    CHECK_VALUES(s, wanted, m);
    begin[m - 1] = (real)(n - usual);
    end[m - 1] = (real)n + 1;
    CHECK_BAD_INDEX(sharing_range_sums(values, test_array(KG_I32, DENSE, begin, KG_SHAPE(m)),
                                       test_array(KG_I32, DENSE, end, KG_SHAPE(m)), s, test_stream));
    test_release();
}

static void ranges_of_mixed_lengths(void) {
    int64_t many = scaled(700, 200000), huge = scaled(4000, 500000);
    FOR_EACH(test_layout, layout, DENSE, STRIDED, REVERSED) check_ranges(layout, many, 70, many / 3, huge);
    check_ranges(DENSE, many, 2, many, huge);
    check_ranges(DENSE, 5, 70, 2, huge);
    /* More long ranges than the list of them holds. */
    check_ranges(DENSE, 300, 3, 2, scaled(500, 60000));
}

static void a_range_is_not_read_again_once_its_result_replaces_it(void) {
    enum { M = 200 };
    int64_t n = scaled(9000, 1200000), longest = scaled(500, 60000);
    real *x = test_random(KG_I32, n, 3, 9), *before = prefix_sums(x, n);
    real *length = test_random(KG_I32, M, 0, (real)longest * 2), *wanted = test_values(M);
    for (int r = 0; r < M; r++) wanted[r] = before[(int64_t)length[r]];
    kg_array *lengths = test_array(KG_I64, DENSE, length, KG_SHAPE(M));
    CHECK_OK(sharing_fold_lengths(test_array(KG_I32, DENSE, x, KG_SHAPE(n)), lengths, test_stream));
    CHECK_VALUES(lengths, wanted, M);
}

static void check_columns(int64_t batch, int64_t h, int64_t w, int64_t live) {
    real *x = test_random(KG_U8, batch * h * w, 0, 255), *by = test_random(KG_I16, h, -9, 9);
    real *wanted = test_values(batch * live);
    for (int64_t at = 0; at < batch * h * w; at++)
        if (at % w < live) wanted[at / (h * w) * live + at % w] += x[at] * by[at / w % h];
    kg_array part = kg_slice(test_array(KG_U8, DENSE, x, KG_SHAPE(batch, h, w)), 2, 0, live, 1),
             *s = test_empty();
    CHECK_OK(sharing_weighted_columns(&part, test_array(KG_I16, DENSE, by, KG_SHAPE(h)), s, test_stream));
    CHECK_VALUES(s, wanted, batch * live);
    test_release();
}

static void columns_of_bytes(void) {
    check_columns(1, scaled(1001, 50001), 24, 24);
    check_columns(2, scaled(301, 3001), 208, 203);
    check_columns(scaled(9, 500), 3, 1024, 1024);
}

/* The simulated device holds fewer blocks than the longest rows have parts, so blocks stand in for others. */
static void rows_of_two_axes_are_replaced_in_one_launch(void) {
    const int64_t shapes[][3] = {
        {300, 2, 3}, {3, 7, 33}, {2, 9, scaled(1500, 15000)}, {2, 70, scaled(96, 960)}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        int64_t h = shapes[i][1], w = shapes[i][2], size = shapes[i][0] * h * w;
        real *x = test_whole_numbers(size), *by = test_random(KG_I32, h, -9, 9), *wanted = test_values(size);
        for (int64_t first = 0; first < size; first += h * w) {
            real top = x[first], total = 0;
            for (int64_t at = first; at < first + h * w; at++) top = x[at] > top ? x[at] : top;
            for (int64_t at = first; at < first + h * w; at++) total += top - x[at];
            for (int64_t at = first; at < first + h * w; at++)
                wanted[at] = x[at] * by[at / w % h] + total + (real)(at % w);
        }
        kg_array *rows = test_array(KG_I32, DENSE, x, 3, shapes[i]),
                 *weights = test_array(KG_I32, DENSE, by, KG_SHAPE(h));
        test_context("rows of %dx%d", (int)h, (int)w);
        CHECK_OK(sharing_centre(rows, weights, test_stream));
        CHECK_VALUES(rows, wanted, size);
        uint64_t launches = kg_get_stats(test_device).launches;
        CHECK_OK(sharing_centre(rows, weights, test_stream));
        CHECK_EQ(kg_get_stats(test_device).launches - launches, 1);
    }
}

TEST_MAIN(TEST(structs_with_padding_keep_every_field), TEST(rows_of_a_fixed_length_move_in_any_layout),
          TEST(ranges_of_mixed_lengths), TEST(a_range_is_not_read_again_once_its_result_replaces_it),
          TEST(columns_of_bytes), TEST(rows_of_two_axes_are_replaced_in_one_launch))
