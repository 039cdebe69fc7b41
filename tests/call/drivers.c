/* The CPU's strategies for large arrays and many threads, against plain loops. */
#include "drivers.kg.h"
#include "testing.h"

#include <math.h>
#include <string.h>

/* Goes through 1, 3 and 7 threads, and then back to the default. */
static int next_threads(int threads) {
    threads = threads < 7 ? 2 * threads + 1 : 0;
    kg_set_threads(threads);
    return threads;
}
#define FOR_THREADS(threads)                                                                                 \
    for (int(threads) = next_threads(0); (threads); (threads) = next_threads(threads))

/* Element i of an array of unsigned integers, on a little-endian machine. */
static uint64_t word_at(const void *words, int64_t i, size_t size) {
    uint64_t word = 0;
    memcpy(&word, (const char *)words + (size_t)i * size, size);
    return word;
}

static void set_word(void *words, int64_t i, size_t size, uint64_t word) {
    memcpy((char *)words + (size_t)i * size, &word, size);
}

static void *random_words(int64_t count, size_t size) {
    void *words = test_alloc(count, size);
    for (int64_t i = 0; i < count; i++) set_word(words, i, size, test_random_bits());
    return words;
}

static kg_array vector(const void *data, kg_dtype dtype, int64_t n) {
    return kg_wrap(data, dtype, KG_CPU, KG_SHAPE(n), NULL);
}

static void check_transposed_sum(kg_dtype dtype, int64_t h, int64_t w) {
    size_t size = kg_dtype_size(dtype);
    void *a = random_words(h * w, size), *b = random_words(h * w, size), *wanted = test_alloc(h * w, size);
    for (int64_t i = 0; i < h * w; i++) set_word(wanted, i, size, word_at(a, i, size) + word_at(b, i, size));
    for (int turned = 1; turned < 7; turned++) {
        test_context("%s (%d, %d), transposed operands %d", kg_dtype_name(dtype), (int)h, (int)w, turned);
        kg_array *c = test_upload(dtype, turned & 4 ? TRANSPOSED : PADDED, NULL, KG_SHAPE(h, w));
        CHECK_OK(drivers_add(test_upload(dtype, turned & 1 ? TRANSPOSED : DENSE, a, KG_SHAPE(h, w)),
                             test_upload(dtype, turned & 2 ? TRANSPOSED : UNALIGNED, b, KG_SHAPE(h, w)), c,
                             NULL));
        CHECK_BYTES(c, wanted, h * w);
    }
    test_release();
}

static void transposes_of_every_width(void) {
    FOR_EACH(kg_dtype, dtype, KG_U8, KG_U16, KG_U32, KG_U64) {
        check_transposed_sum(dtype, 9, 70);
        check_transposed_sum(dtype, 301, 555);
        FOR_EACH(int64_t, channels, 2, 3, 4, 5, 7, 17) {
            check_transposed_sum(dtype, channels, 2100);
            check_transposed_sum(dtype, 2100, channels);
        }
    }
}

/* Three of each pixel's values are turned in place, and all others must stay as they are. */
static void check_channels(int64_t h, int64_t w, int64_t width, const int64_t *channels) {
    test_context("(%d, %d, %d)", (int)h, (int)w, (int)width);
    int64_t size = h * (w + 1) * width;
    uint32_t *data = random_words(size, sizeof *data), *wanted = test_alloc(size, sizeof *wanted);
    memcpy(wanted, data, (size_t)size * sizeof *data);
    uint32_t *original = memcpy(test_alloc(size, sizeof *data), data, (size_t)size * sizeof *data);
    for (int64_t pixel = 0; pixel < h * (w + 1); pixel++)
        for (uint32_t k = 0; k < 3 && pixel % (w + 1) < w; k++)
            wanted[pixel * width + channels[k]] = data[pixel * width + channels[(k + 1) % 3]] + k + 1;
    kg_array padded = kg_wrap(data, KG_U32, KG_CPU, KG_SHAPE(h, w + 1, width), NULL);
    kg_array image = kg_slice(&padded, 1, 0, w, 1), planes[3];
    for (int k = 0; k < 3; k++) planes[k] = kg_select(&image, 2, channels[k]);
    CHECK_OK(drivers_turn(&planes[0], &planes[1], &planes[2], &planes[0], &planes[1], &planes[2], NULL));
    CHECK_BYTES(&padded, wanted, size);
    CHECK_OK(drivers_turn_back(&planes[0], &planes[1], &planes[2], NULL));
    CHECK_BYTES(&padded, original, size);
    test_release();
}

static void interleaved_channels(void) {
    static const int64_t choices[][3] = {{0, 1, 2}, {2, 0, 1}, {3, 2, 0}};
    FOR_EACH(int64_t, w, 5, 33, 300, 5001) {
        check_channels(9, w, 3, choices[0]);
        check_channels(1, w, 3, choices[1]);
        check_channels(9, w, 4, choices[1]);
        check_channels(9, w, 4, choices[2]);
    }
    if (!test_small) check_channels(2, 900001, 3, choices[1]); /* past the cache */
}

/* The outputs start at different places in a cache line, and the elements around them must stay 0. */
static void outputs_larger_than_the_cache(void) {
    const int64_t n = 4000037;
    uint32_t *x = random_words(n, sizeof *x);
    kg_array in = vector(x, KG_U32, n);
    FOR_THREADS(threads) {
        uint8_t *low = test_alloc(n + 16, sizeof *low);
        uint64_t *high = test_alloc(n + 2, sizeof *high);
        kg_array lows = vector(low + threads, KG_U8, n), highs = vector(high + 1, KG_U64, n);
        CHECK_OK(drivers_halves(&in, &lows, &highs, NULL));
        for (int64_t i = 0; i < n; i++)
            CHECK(low[i + threads] == (x[i] & 255) && high[i + 1] == x[i] * UINT64_C(256));
        CHECK(!low[threads - 1] && !low[threads + n] && !high[0] && !high[n + 1]);
    }
}

static void stencils_larger_than_the_cache(void) {
    FOR_EACH(int64_t, w, 11, 102, 20002) {
        int64_t h = 8500000 / (w - 1);
        uint32_t *u = random_words(h * w, sizeof *u);
        kg_array field = kg_wrap(u, KG_U32, KG_CPU, KG_SHAPE(h, w), NULL), *slopes = test_empty();
        CHECK_OK(drivers_slope(&field, slopes, NULL));
        const uint32_t *y = slopes->data;
        for (int64_t i = 0; i < h - 1; i++)
            for (int64_t j = 0; j < w - 1; j++) CHECK(*y++ == u[(i + 1) * w + j + 1] - u[i * w + j]);
        test_release();
    }
}

/* Such arrays are reduced in pieces, with software prefetches in between. */
static void sums_larger_than_the_cache(void) {
    FOR_EACH(int64_t, w, 3, 33, 1021, 400009) {
        int64_t h = 4700000 / w;
        uint32_t *x = random_words(h * w, sizeof *x);
        uint64_t *across = test_alloc(h, sizeof *across), *down = test_alloc(w, sizeof *down);
        for (int64_t i = 0; i < h * w; i++) {
            across[i / w] += x[i];
            down[i % w] += x[i];
        }
        kg_array matrix = kg_wrap(x, KG_U32, KG_CPU, KG_SHAPE(h, w), NULL), *rows = test_empty(),
                 *columns = test_empty();
        CHECK_OK(drivers_margins(&matrix, rows, columns, NULL));
        CHECK_BYTES(rows, across, h);
        CHECK_BYTES(columns, down, w);
        test_release();
    }
}

/* A view of four axes, with any strides, whose last two are reduced. */
static void check_block_sums(const int64_t *shape, const int64_t *strides) {
    test_context("(%d, %d, %d, %d) by (%d, %d, %d, %d)", (int)shape[0], (int)shape[1], (int)shape[2],
                 (int)shape[3], (int)strides[0], (int)strides[1], (int)strides[2], (int)strides[3]);
    int64_t size = 1, outputs = shape[0] * shape[1];
    for (int a = 0; a < 4; a++) size += (shape[a] - 1) * strides[a];
    uint32_t *x = random_words(size, sizeof *x), *tops = test_alloc(outputs, sizeof *tops);
    uint64_t *sums = test_alloc(outputs, sizeof *sums);
    for (int64_t at = 0; at < outputs; at++)
        for (int64_t k = 0; k < shape[2] * shape[3]; k++) {
            uint32_t value = x[at / shape[1] * strides[0] + at % shape[1] * strides[1] +
                               k / shape[3] * strides[2] + k % shape[3] * strides[3]];
            sums[at] += value;
            if (tops[at] < value) tops[at] = value;
        }
    kg_array view = kg_wrap(x, KG_U32, KG_CPU, 4, shape, strides);
    FOR_THREADS(threads) {
        kg_array *got_sums = test_empty(), *got_tops = test_empty();
        CHECK_OK(drivers_block_sums(&view, got_sums, got_tops, NULL));
        CHECK_BYTES(got_sums, sums, outputs);
        CHECK_BYTES(got_tops, tops, outputs);
    }
    test_release();
}

static void reductions_over_every_kind_of_tile(void) {
    FOR_EACH(int64_t, w, 3, 13, 16, 33, 100, 513, 1100) {
        /* Rows, blocks with gaps, the channels of a batch, and columns. */
        check_block_sums((int64_t[]){3, 301, 1, w}, (int64_t[]){302 * w, w, 0, 1});
        check_block_sums((int64_t[]){1, 2, 700, w}, (int64_t[]){0, 700 * (w + 1), w + 1, 1});
        check_block_sums((int64_t[]){1, 5, 300, w}, (int64_t[]){0, w, 5 * w, 1});
        check_block_sums((int64_t[]){201, w, 1, 5}, (int64_t[]){5 * w, 1, 0, w});
    }
    /* Windows that overlap. */
    FOR_EACH(int64_t, w, 7, 130)
    for (int64_t step = 1; step <= 4; step++)
        for (int64_t k = 2; k <= 5; k++)
            check_block_sums((int64_t[]){91, w, k, k}, (int64_t[]){step * 600, step, 600, 1});
}

/* One angle is too large for the fast path of `sin`, and then one index is out of range. */
static void vector_loops_meet_huge_angles_and_bad_indices(void) {
    const int64_t n = 1003, m = 50;
    real *x = test_random(KG_F32, n, -3, 3), *table = test_random(KG_F32, m, -1, 1), *wanted = test_values(n);
    int32_t *at = test_alloc(n, sizeof *at);
    x[700] = 0x1.234p60;
    real total = 0;
    for (int64_t i = 0; i < n; i++) total += sin((double)x[i]);
    for (int64_t i = 0; i < n; i++) {
        at[i] = (int32_t)test_random_below(m / 2);
        wanted[i] = exp((double)(table[2 * (int64_t)at[i]] * (x[i] < 1 ? x[i] : 1) + total / n));
    }
    kg_array *angles = test_array(KG_F32, DENSE, x, KG_SHAPE(n)),
             *values = test_array(KG_F32, DENSE, table, KG_SHAPE(m));
    kg_array places = vector(at, KG_I32, n), *y = test_empty(), *z = test_empty();
    CHECK_OK(drivers_waves(angles, &places, values, y, z, NULL));
    CHECK_CLOSE(y, &total, 1, 0, 1e-4);
    CHECK_CLOSE(z, wanted, n, 2e-6, 0);
    at[n - 2] = (int32_t)m / 2;
    CHECK(drivers_waves(angles, &places, values, y, z, NULL) == KG_ERR_INDEX);
}

static void copies_on_several_threads(void) {
    const int64_t shape[] = {3, 401, 667}, size = shape[0] * shape[1] * shape[2];
    uint32_t *x = random_words(size, sizeof *x);
    kg_set_threads(3);
    FOR_LAYOUTS(layout) {
        test_context("%s", test_layout_name(layout));
        kg_array *dense = test_upload(KG_U32, DENSE, NULL, 3, shape),
                 *laid_out = test_upload(KG_U32, layout, NULL, 3, shape);
        kg_array source = kg_wrap(x, KG_U32, KG_CPU, 3, shape, NULL);
        CHECK_OK(kg_copy(&source, laid_out, NULL));
        CHECK_BYTES(laid_out, x, size);
        CHECK_OK(kg_copy(laid_out, dense, NULL));
        CHECK_BYTES(dense, x, size);
    }
    kg_set_threads(0);
}

static void check_shares(test_layout layout, int64_t planes, int64_t rows, int64_t n) {
    test_context("(%d, %d, %d), %s", (int)planes, (int)rows, (int)n, test_layout_name(layout));
    int64_t size = planes * rows * n;
    real *x = test_random(KG_F32, size, -3, 3), *weights = test_random(KG_F32, rows, 1, 2);
    real *wanted = test_values(size), *tops = test_values(planes * rows);
    for (int64_t row = 0; row < planes * rows; row++) {
        real top = -INFINITY, total = 0;
        for (int64_t i = row * n; i < (row + 1) * n; i++) top = x[i] > top ? x[i] : top;
        for (int64_t i = row * n; i < (row + 1) * n; i++) total += wanted[i] = exp((double)(x[i] - top));
        for (int64_t i = row * n; i < (row + 1) * n; i++) wanted[i] *= weights[row % rows] / total;
        tops[row] = top;
    }
    FOR_THREADS(threads) {
        kg_array *in = test_array(KG_F32, layout, x, KG_SHAPE(planes, rows, n)), *top = test_empty();
        kg_array *y = threads == 3 ? in : test_empty();
        CHECK_OK(drivers_shares(in, test_array(KG_F32, DENSE, weights, KG_SHAPE(rows)), y, top, NULL));
        CHECK_CLOSE(y, wanted, size, 2e-6, 0);
        CHECK_VALUES(top, tops, planes * rows);
    }
    test_release();
}

static void check_centred(int64_t planes, int64_t rows, int64_t n) {
    test_context("(%d, %d, %d)", (int)planes, (int)rows, (int)n);
    int64_t size = planes * rows * n;
    int32_t *x = test_alloc(size, sizeof *x), *wanted = test_alloc(size, sizeof *wanted);
    for (int64_t first = 0; first < size; first += n) {
        int32_t low = INT32_MAX, high = 0;
        for (int64_t i = first; i < first + n; i++) {
            x[i] = (int32_t)test_random_below(1 << 28);
            low = x[i] < low ? x[i] : low;
            high = x[i] > high ? x[i] : high;
        }
        for (int64_t i = first; i < first + n; i++) wanted[i] = 2 * x[i] - low - high;
    }
    kg_array in = kg_wrap(x, KG_I32, KG_CPU, KG_SHAPE(planes, rows, n), NULL);
    FOR_THREADS(threads) {
        kg_array *y = test_empty();
        CHECK_OK(drivers_centre(&in, y, NULL));
        CHECK_BYTES(y, wanted, size);
    }
    test_release();
}

static void rows_in_slices(void) {
    check_centred(3, 37, 1000);
    check_centred(701, 5, 30);
    check_centred(3, 30011, 3);
    FOR_EACH(test_layout, layout, DENSE, PADDED, REVERSED, TRANSPOSED) {
        check_shares(layout, 3, 37, 1000);
        check_shares(layout, 701, 5, 30);
        check_shares(layout, 2, 3, 20000);
    }
    if (!test_small) check_shares(DENSE, 2, 4200, 1001); /* past the cache */
}

/* A running sum must be monotonic, so that it can be searched. At an input of 0, a change in the order of
 * rounding would show as a fall. */
static void a_running_sum_of_positive_floats_never_falls(void) {
    const int64_t n = 300007;
    float *x = test_alloc(n, sizeof *x), *y = test_alloc(n, sizeof *y);
    for (int64_t i = 0; i < n; i++) x[i] = test_random_below(2) ? (float)test_random_between(0, 1) : 0;
    kg_array in = vector(x, KG_F32, n), out = vector(y, KG_F32, n);
    FOR_THREADS(threads) {
        CHECK_OK(drivers_running(&in, &out, NULL));
        double total = x[0];
        for (int64_t i = 1; i < n; i++) {
            total += x[i];
            CHECK(y[i] >= y[i - 1] && fabs(y[i] - total) <= 1e-5 * total);
        }
    }
}

static void filters_of_many_shares(void) {
    FOR_EACH(kg_dtype, dtype, KG_U8, KG_U16, KG_U32, KG_U64) {
        const int64_t n =
            dtype == KG_U64 ? 2200001 : 900001; /* the widest is large enough to be fetched ahead */
        size_t size = kg_dtype_size(dtype);
        void *x = random_words(n, size), *wanted = test_alloc(n, size);
        int64_t kept = 0;
        for (int64_t i = 0; i < n; i++)
            if (word_at(x, i, size) % 2) set_word(wanted, kept++, size, word_at(x, i, size));
        kg_array in = vector(x, dtype, n);
        FOR_THREADS(threads) {
            kg_array *y = test_empty();
            CHECK_OK(drivers_odd(&in, y, NULL));
            CHECK_BYTES(y, wanted, kept);
        }
    }
}

typedef enum spread { EVEN, SKEWED, CLUSTERED, FEW, SPREADS } spread;

static uint64_t random_key(spread kind) {
    uint64_t bits = test_random_bits();
    switch (kind) {
    case EVEN: return bits;
    case SKEWED: return bits >> test_random_below(64);
    case CLUSTERED: return bits & UINT64_C(0x8300000FE0000FFF);
    default: return bits % 3 * UINT64_C(0x0101010101010101);
    }
}

/* A sort is stable if and only if the pairs of key and position rise strictly. */
static void check_order(kg_dtype dtype, spread kind, int64_t n) {
    size_t size = kg_dtype_size(dtype);
    void *x = test_alloc(n, size);
    for (int64_t i = 0; i < n; i++) set_word(x, i, size, random_key(kind));
    kg_array in = vector(x, dtype, n);
    FOR_THREADS(threads) {
        test_context("%d of %s, spread %d, %d threads", (int)n, kg_dtype_name(dtype), (int)kind, threads);
        kg_array *y = test_empty(), *positions = test_empty();
        CHECK_OK(drivers_ordered(&in, y, positions, NULL));
        const int64_t *order = positions->data;
        for (int64_t i = 0; i < n; i++) {
            uint64_t key = word_at(y->data, i, size), before = i ? word_at(y->data, i - 1, size) : 0;
            CHECK(order[i] >= 0 && order[i] < n && key == word_at(x, order[i], size));
            CHECK(i == 0 || before < key || (before == key && order[i - 1] < order[i]));
        }
        /* Keys alone need no stable sort. */
        kg_array *alone = test_empty();
        CHECK_OK(drivers_sorted(&in, alone, NULL));
        CHECK_BYTES(alone, y->data, n);
    }
    test_release();
}

static void sorts_of_any_spread(void) {
    FOR_EACH(int64_t, n, 2, 9, 33, 64, 127, 200, 257, 5000, 200003) {
        for (spread kind = EVEN; kind < SPREADS; kind++) {
            check_order(KG_U32, kind, n);
            check_order(KG_U64, kind, n);
        }
    }
}

/* Few bins are combined in a copy for each thread, and many under locks. */
static void scatters_into_small_and_large_targets(void) {
    const int64_t k = 400009;
    FOR_EACH(int64_t, n, 1, 300, 250000) {
        uint32_t *bins = test_alloc(k, sizeof *bins);
        uint64_t *wanted = test_alloc(n, sizeof *wanted);
        for (int64_t i = 0; i < k; i++) wanted[bins[i] = (uint32_t)test_random_below(n)] += (uint64_t)i;
        kg_array in = vector(bins, KG_U32, k);
        FOR_THREADS(threads) {
            kg_array *sums = test_empty(), *winners = test_empty();
            CHECK_OK(drivers_tally(&in, n, sums, winners, NULL));
            CHECK_BYTES(sums, wanted, n);
            const int64_t *last = winners->data;
            for (int64_t bin = 0; bin < n; bin++)
                CHECK(last[bin] < 0 ? !wanted[bin] : bins[last[bin]] == bin);
        }
    }
}

static void huge_ranges_are_shared_without_changing_a_bit(void) {
    static const int64_t start[] = {0, 3, 3, 132, 700001, 700002, 1000000};
    const int64_t ranges = COUNT_OF(start) - 1, n = start[ranges];
    real *x = test_random(KG_F32, n, 0, 1), *wanted = test_values(ranges);
    for (int64_t r = 0; r < ranges; r++)
        for (int64_t k = start[r]; k < start[r + 1]; k++) wanted[r] += x[k];
    kg_array *in = test_array(KG_F32, DENSE, x, KG_SHAPE(n)), starts = vector(start, KG_I64, ranges + 1);
    const void *first = NULL;
    FOR_THREADS(threads) {
        kg_array *y = test_empty();
        CHECK_OK(drivers_pieces(in, &starts, y, NULL));
        CHECK_CLOSE(y, wanted, ranges, 1e-6, 0);
        if (!first) first = y->data;
        CHECK_BYTES(y, first, ranges);
    }
}

/* Most ranges adjoin, but some overlap, run backwards or are long. */
static void sparse_products_over_any_ranges(void) {
    const int64_t rows = 3000, z = 200000, n = 77;
    int64_t *first = test_alloc(rows, sizeof *first), *last = test_alloc(rows, sizeof *last);
    int32_t *column = test_alloc(2 * z, sizeof *column);
    uint32_t *value = random_words(z, sizeof *value), *x = random_words(n, sizeof *x);
    for (int64_t k = 0; k < 2 * z; k++) column[k] = (int32_t)test_random_below(n);
    for (int64_t r = 0; r < rows; r++) {
        first[r] = r > 0 && r % 100 ? last[r - 1] : 200 + test_random_below(z / 2);
        last[r] = first[r] + (r % 37 ? test_random_below(40) - 2 : 1020 + test_random_below(8));
    }
    kg_array begins = vector(first, KG_I64, rows), ends = vector(last, KG_I64, rows);
    kg_array values = vector(value, KG_U32, z), dense = vector(x, KG_U32, n);
    for (int64_t step = 1; step <= 2; step++) {
        kg_array columns = kg_wrap(column, KG_I32, KG_CPU, KG_SHAPE(z), &step), *y = test_empty();
        uint32_t *wanted = test_alloc(rows, sizeof *wanted);
        for (int64_t r = 0; r < rows; r++)
            for (int64_t k = first[r]; k < last[r]; k++) wanted[r] += value[k] * x[column[k * step]];
        CHECK_OK(drivers_product(&begins, &ends, &columns, &values, &dense, y, NULL));
        CHECK_BYTES(y, wanted, rows);
    }
    kg_array columns = vector(column, KG_I32, z);
    first[rows - 1] = z - 3;
    last[rows - 1] = z + 1;
    CHECK(drivers_product(&begins, &ends, &columns, &values, &dense, test_empty(), NULL) == KG_ERR_INDEX);
}

TEST_MAIN(TEST(transposes_of_every_width), TEST(interleaved_channels), TEST(outputs_larger_than_the_cache),
          TEST(stencils_larger_than_the_cache), TEST(sums_larger_than_the_cache),
          TEST(reductions_over_every_kind_of_tile), TEST(vector_loops_meet_huge_angles_and_bad_indices),
          TEST(copies_on_several_threads), TEST(rows_in_slices),
          TEST(a_running_sum_of_positive_floats_never_falls), TEST(filters_of_many_shares),
          TEST(sorts_of_any_spread), TEST(sparse_products_over_any_ranges),
          TEST(scatters_into_small_and_large_targets), TEST(huge_ranges_are_shared_without_changing_a_bit))
