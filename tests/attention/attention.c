/* Attention and its kin, at sizes around the edges of a GPU's tiles. */
#include "attention.kg.h"
#include "testing.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct problem {
    int64_t rows, keys, heads, depth, width, before, after;
    real *q, *k, *v;
} problem;

static const int64_t ALL = INT64_MAX;

/* Only a real GPU needs large sizes to fill its tiles. */
static bool is_large(void) { return !test_small && test_device != KG_CPU; }

/* Turns scores into weights that sum to 1, and gives their log-sum-exp. */
static double softmax(double *z, int64_t count) {
    double top = -INFINITY, total = 0;
    for (int64_t j = 0; j < count; j++) top = z[j] > top || isnan(z[j]) ? z[j] : top;
    for (int64_t j = 0; j < count; j++) total += z[j] = exp(z[j] - top);
    for (int64_t j = 0; j < count; j++) z[j] /= total;
    return top + log(total);
}

static double dot(const real *a, const real *b, int64_t count) {
    double total = 0;
    for (int64_t k = 0; k < count; k++) total += (double)a[k] * (double)b[k];
    return total;
}

static void add_weighted(real *sums, const double *weights, const real *v, int64_t keys, int64_t pitch,
                         int64_t width) {
    for (int64_t c = 0; c < width; c++) {
        double sum = 0;
        for (int64_t j = 0; j < keys; j++) sum += weights[j] * (double)v[j * pitch + c];
        sums[c] = sum;
    }
}

static problem filled(problem n) {
    n.q = test_random(KG_BF16, n.rows * n.heads * n.depth, -2, 2);
    n.k = test_random(KG_BF16, n.keys * n.heads * n.depth, -2, 2);
    n.v = test_random(KG_BF16, n.keys * n.heads * n.width, -1, 1);
    return n;
}

/* Whether the call that was just traced ran as one stage, as only a GPU's does. */
static bool was_fused(void) { return strstr(test_end_trace(), "; reduce; ") || test_device == KG_CPU; }

static bool check_heads(problem n, kg_dtype dtype, test_layout layout) {
    test_context("%d rows, %d keys, %d heads of %d and %d, %s %s", (int)n.rows, (int)n.keys, (int)n.heads,
                 (int)n.depth, (int)n.width, dtype == KG_F32 ? "f32" : "bf16", test_layout_name(layout));
    real *wanted = test_values(n.rows * n.heads * n.width), *sums = test_values(n.heads * n.rows);
    double *z = test_alloc(n.keys, sizeof *z);
    for (int64_t at = 0; at < n.rows * n.heads; at++) {
        const int64_t i = at / n.heads, head = at % n.heads;
        for (int64_t j = 0; j < n.keys; j++)
            z[j] = j - i <= n.after && i - j <= n.before
                       ? dot(n.q + at * n.depth, n.k + (j * n.heads + head) * n.depth, n.depth) / 4
                       : -INFINITY;
        sums[head * n.rows + i] = softmax(z, n.keys);
        add_weighted(wanted + at * n.width, z, n.v + head * n.width, n.keys, n.heads * n.width, n.width);
    }
    kg_array *q = test_array(dtype, layout, n.q, KG_SHAPE(n.rows, n.heads, n.depth)),
             *k = test_array(dtype, layout, n.k, KG_SHAPE(n.keys, n.heads, n.depth)),
             *v = test_array(dtype, layout, n.v, KG_SHAPE(n.keys, n.heads, n.width)),
             *o = test_upload(dtype, layout, NULL, KG_SHAPE(n.rows, n.heads, n.width)), *lse = test_empty();
    test_begin_trace();
    CHECK_OK(attention_heads(q, k, v, n.before, n.after, o, lse, test_stream));
    const bool fused = was_fused();
    CHECK_CLOSE(o, wanted, n.rows * n.heads * n.width, 0, dtype == KG_F32 ? 1e-5 : 8e-3);
    CHECK_CLOSE(lse, sums, n.heads * n.rows, 0, 2e-5);
    test_release();
    return fused;
}

static void check_fused(problem n, kg_dtype dtype, test_layout layout) {
    CHECK(check_heads(n, dtype, layout));
}

static void edges_of_tiles(void) {
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_BF16) {
        FOR_LAYOUTS(layout)
        check_fused(filled((problem){37, 70, 2, 16, 8, ALL, .after = ALL}), dtype, layout);
        check_fused(filled((problem){130, 129, 1, 64, 64, ALL, .after = ALL}), dtype, DENSE);
        check_fused(filled((problem){20, 200, 1, 7, 67, ALL, .after = ALL}), dtype, DENSE);
        check_fused(filled((problem){70, 131, 1, 128, 128, ALL, .after = ALL}), dtype, DENSE);
        check_fused(filled((problem){40, 1500, 1, 8, 72, ALL, .after = ALL}), dtype, DENSE);
        if (!is_large()) continue;
        check_fused(filled((problem){300, 9000, 16, 8, 8, ALL, .after = ALL}), dtype, DENSE);
        FOR_EACH(test_layout, layout, DENSE, UNALIGNED, TRANSPOSED)
        check_fused(filled((problem){257, 515, 20, 96, 128, ALL, .after = ALL}), dtype, layout);
    }
}

static void shapes_that_suit_no_tile(void) {
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_BF16) {
        check_heads(filled((problem){20, 30, 1, 130, 4, ALL, .after = ALL}), dtype, DENSE);
        check_heads(filled((problem){1, 300, 2, 16, 16, ALL, .after = ALL}), dtype, DENSE);
        check_heads(filled((problem){20, 1, 1, 16, 16, ALL, .after = ALL}), dtype, DENSE);
        check_heads(filled((problem){20, 30, 2, 16, 1, ALL, .after = ALL}), dtype, DENSE);
        check_heads(filled((problem){20, 30, 2, 1, 16, ALL, .after = ALL}), dtype, DENSE);
    }
}

/* A row that the mask leaves no key is NaN, and so is a whole tile of such rows. */
static void masks(void) {
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_BF16) {
        check_fused(filled((problem){200, 230, 1, 8, 8, ALL, .after = 0}), dtype, DENSE);
        check_fused(filled((problem){200, 256, 1, 8, 8, 63, .after = 64}), dtype, DENSE);
        check_fused(filled((problem){200, 100, 1, 8, 8, ALL, .after = -150}), dtype, DENSE);
        check_fused(filled((problem){100, 100, 1, 8, 8, INT64_MIN, .after = 0}), dtype, DENSE);
        check_fused(filled((problem){129, 2300, 1, 8, 8, -2100, .after = ALL}), dtype, DENSE);
        if (is_large()) check_fused(filled((problem){5000, 5000, 2, 72, 8, 300, .after = 0}), dtype, DENSE);
    }
}

/* A weight of 0 passes on a NaN or an infinity among the values, even from a masked tile. */
static void infinities_and_nans(void) {
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_BF16) FOR_EACH(test_layout, layout, DENSE, STRIDED) {
        problem n = filled((problem){130, 250, 1, 8, 8, ALL, .after = 0});
        n.v[249 * 8 + 1] = NAN;
        n.v[200 * 8 + 2] = INFINITY;
        n.v[3] = -INFINITY;
        n.q[5 * 8 + 1] = NAN;
        n.k[128 * 8 + 7] = INFINITY;
        check_fused(n, dtype, layout);
    }
}

/* A rounding error of such a score would overflow its exponential. */
static void huge_equal_scores(void) {
    FOR_EACH(real, size, -0x1p100L, -0x1p20L, 0x1.fep6L, 0x1.fep100L) {
        problem n = filled((problem){40, 200, 1, 8, 8, ALL, .after = ALL});
        real *mean = test_values(n.rows * n.width);
        for (int64_t at = 0; at < n.keys * n.depth; at++) {
            n.k[at] = n.q[at % (n.rows * n.depth)] = at % n.depth == 0;
            n.k[at] *= size;
            for (int64_t i = 0; i < n.rows; i++) mean[i * n.width + at % n.width] += n.v[at] / n.keys;
        }
        kg_array *o = test_empty();
        CHECK_OK(attention_heads(test_array(KG_BF16, DENSE, n.q, KG_SHAPE(n.rows, 1, n.depth)),
                                 test_array(KG_BF16, DENSE, n.k, KG_SHAPE(n.keys, 1, n.depth)),
                                 test_array(KG_BF16, DENSE, n.v, KG_SHAPE(n.keys, 1, n.width)), ALL, ALL, o,
                                 test_empty(), test_stream));
        CHECK_CLOSE(o, mean, n.rows * n.width, 0, 2e-3);
    }
}

/* Added one by one, equal terms would drift by a share that grows with their number. */
static void long_sums_stay_accurate(void) {
    if (!is_large()) test_skip("it is long");
    const int64_t rows = 4096, keys = 1 << 16;
    real *v = test_values(keys * 4), *wanted = test_values(rows * 4);
    for (int64_t at = 0; at < keys * 4; at++) v[at] = wanted[at % (rows * 4)] = 0.1F;
    kg_array *o = test_empty();
    CHECK_OK(attention_heads(test_array(KG_F32, DENSE, test_values(rows * 4), KG_SHAPE(rows, 1, 4)),
                             test_array(KG_F32, DENSE, v, KG_SHAPE(keys, 1, 4)),
                             test_array(KG_F32, DENSE, v, KG_SHAPE(keys, 1, 4)), ALL, ALL, o, test_empty(),
                             test_stream));
    CHECK_CLOSE(o, wanted, rows * 4, 1e-5, 0);
}

static void few_rows_on_tensor_cores(void) {
    FOR_EACH(int64_t, rows, 1, 4) {
        check_fused(filled((problem){rows, 1100, 2, 128, 128, ALL, .after = ALL}), KG_BF16, DENSE);
        check_fused(filled((problem){rows, 1500, 1, 16, 64, ALL, .after = 300}), KG_BF16, DENSE);
    }
}

static void check_paged(int64_t used, int64_t size, int64_t depth, test_layout layout) {
    test_context("%d pages of %d by %d, %s", (int)used, (int)size, (int)depth, test_layout_name(layout));
    const int64_t rows = 2, pool = 11, page = size * depth;
    real *q = test_random(KG_F16, rows * depth, -2, 2), *k = test_random(KG_F16, pool * page, -2, 2),
         *v = test_random(KG_F16, pool * page, -1, 1);
    real *pages = test_random(KG_I32, rows * used, 0, pool - 1), *values = test_values(used * page),
         *wanted = test_values(rows * depth);
    double *z = test_alloc(used * size, sizeof *z);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < used * size; j++) {
            const int64_t line = (int64_t)pages[i * used + j / size] * page + j % size * depth;
            z[j] = dot(q + i * depth, k + line, depth) / 4;
            memcpy(values + j * depth, v + line, (size_t)depth * sizeof *v);
        }
        softmax(z, used * size);
        add_weighted(wanted + i * depth, z, values, used * size, depth, depth);
    }
    kg_array *queries = test_array(KG_F16, DENSE, q, KG_SHAPE(rows, depth)),
             *table = test_array(KG_I32, layout, pages, KG_SHAPE(rows, used)),
             *keys = test_array(KG_F16, layout, k, KG_SHAPE(pool, size, depth)),
             *all = test_array(KG_F16, DENSE, v, KG_SHAPE(pool, size, depth)), *o = test_empty();
    test_begin_trace();
    CHECK_OK(attention_paged(queries, table, keys, all, o, test_stream));
    CHECK(was_fused());
    CHECK_CLOSE(o, wanted, rows * depth, 0, 1e-3);
    pages[rows * used - 1] = pool;
    CHECK_BAD_INDEX(attention_paged(queries, test_array(KG_I32, DENSE, pages, KG_SHAPE(rows, used)), keys,
                                    all, o, test_stream));
    test_release();
}

static void keys_in_pages(void) {
    FOR_LAYOUTS(layout) check_paged(9, 7, 24, layout);
    check_paged(100, 16, 128, DENSE);
    check_paged(1, 150, 64, DENSE);
    check_paged(150, 1, 64, DENSE);
}

static void heads_that_share_keys(void) {
    const int64_t heads = 4, rows = 40, pages = 3, size = 30, depth = 8, keys = pages * size;
    problem n = filled((problem){rows, keys, heads, depth, .width = depth});
    real *wanted = test_values(heads * rows * depth);
    double *z = test_alloc(keys, sizeof *z);
    for (int64_t at = 0; at < heads * rows; at++) {
        const int64_t first = at / rows / 2 * keys * depth;
        for (int64_t j = 0; j < keys; j++)
            z[j] =
                j % size <= at % rows ? dot(n.q + at * depth, n.k + first + j * depth, depth) / 4 : -INFINITY;
        softmax(z, keys);
        add_weighted(wanted + at * depth, z, n.v + first, keys, depth, depth);
    }
    kg_array *q = test_array(KG_F32, DENSE, n.q, KG_SHAPE(heads, rows, depth)),
             *k = test_array(KG_F32, DENSE, n.k, KG_SHAPE(2, pages, size, depth)),
             *v = test_array(KG_F32, DENSE, n.v, KG_SHAPE(2, pages, size, depth)), *o = test_empty();
    test_begin_trace();
    CHECK_OK(attention_grouped(q, k, v, 2, o, test_stream));
    CHECK(was_fused());
    CHECK_CLOSE(o, wanted, heads * rows * depth, 0, 1e-5);
    CHECK_BAD_INDEX(attention_grouped(q, k, v, 1, o, test_stream));
}

/* The strides would let a key's axis and the depth run as one, and the other key's axis is as long as the
 * depth. */
static void queries_broadcast_along_the_depth(void) {
    const int64_t rows = 40, side = 8, size = 5;
    problem n = filled((problem){rows, side * (size + 1), 1, .depth = side});
    real *wanted = test_values(rows);
    double *z = test_alloc(side * size, sizeof *z);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t at = 0; at < side * size * side; at++)
            z[at / side] = (at % side ? z[at / side] : 0) +
                           (double)(n.q[i * side] * n.k[at + at / (size * side) * side]);
        wanted[i] = softmax(z, side * size);
    }
    kg_array q = *test_array(KG_F32, DENSE, n.q, KG_SHAPE(rows, side)),
             k = *test_array(KG_F32, DENSE, n.k, KG_SHAPE(side, size + 1, side)), *y = test_empty();
    q.strides[1] = 0;
    k.shape[1] = size;
    CHECK_OK(attention_spread(&q, &k, y, test_stream));
    CHECK_CLOSE(y, wanted, rows, 2e-6, 2e-6);
}

static void subnormal_weights_count(void) {
    problem n = {40, 2, 1, 4, 4, ALL, ALL, test_values(160), test_values(8), test_values(8)};
    for (int64_t i = 0; i < n.rows; i++) n.q[4 * i] = 4;
    n.k[4] = -88;
    n.v[4] = 0x1p124L;
    check_fused(n, KG_F32, DENSE);
}

static void an_output_may_be_an_input(void) {
    problem n = filled((problem){200, 200, 1, 8, 8, ALL, .after = ALL});
    kg_array *x = test_array(KG_F32, DENSE, n.q, KG_SHAPE(200, 1, 8)),
             *k = test_array(KG_F32, DENSE, n.k, KG_SHAPE(200, 1, 8)), *o = test_empty();
    CHECK_OK(attention_heads(x, k, x, ALL, ALL, o, test_empty(), test_stream));
    CHECK_OK(attention_heads(x, k, x, ALL, ALL, x, test_empty(), test_stream));
    CHECK_VALUES(x, test_read(o), 1600);
}

static void unrounded_weights_and_gathered_scores(void) {
    FOR_EACH(int64_t, depth, 24, 72) {
        const int64_t rows = 50, keys = 150;
        problem n = filled((problem){rows, keys, 1, depth, .width = depth});
        real *bias = test_random(KG_F32, 9, -3, 3), *bucket = test_random(KG_I32, rows * keys, 0, 8),
             *wanted = test_values(rows * depth);
        double *z = test_alloc(keys, sizeof *z);
        n.v[7 * depth + 2] = INFINITY;
        for (int64_t i = 0; i < rows; i++) {
            for (int64_t j = 0; j < keys; j++)
                z[j] = dot(n.q + i * depth, n.k + j * depth, depth) / 4 +
                       (double)bias[(int)bucket[i * keys + j]];
            softmax(z, keys);
            add_weighted(wanted + i * depth, z, n.v, keys, depth, depth);
        }
        kg_array *q = test_array(KG_BF16, DENSE, n.q, KG_SHAPE(5, 10, depth)),
                 *k = test_array(KG_BF16, DENSE, n.k, KG_SHAPE(keys, depth)),
                 *v = test_array(KG_BF16, DENSE, n.v, KG_SHAPE(keys, depth)),
                 *table = test_array(KG_F32, DENSE, bias, KG_SHAPE(9)), *o = test_empty();
        CHECK_OK(attention_biased(q, k, v, test_array(KG_I32, DENSE, bucket, KG_SHAPE(5, 10, keys)), table, o,
                                  test_stream));
        CHECK_CLOSE(o, wanted, rows * depth, 0, 1e-5);
        bucket[rows * keys - 1] = 9;
        CHECK_BAD_INDEX(attention_biased(q, k, v, test_array(KG_I32, DENSE, bucket, KG_SHAPE(5, 10, keys)),
                                         table, o, test_stream));
    }
}

static void log_sum_exp_of_distances(void) {
    FOR_EACH(int64_t, depth, 3, 32, 70) FOR_EACH(int64_t, count, 140, 90) {
        problem n = filled((problem){140, 200, 1, .depth = depth});
        real *wanted = test_values(n.rows);
        double *z = test_alloc(n.keys, sizeof *z);
        for (int64_t i = 0; i < n.rows; i++) {
            for (int64_t j = 0; j < n.keys; j++) {
                z[j] = 0;
                for (int64_t k = 0; k < depth; k++)
                    z[j] -= (double)fabsl(n.q[i * depth + k] - 2 * n.k[j * depth + k]);
            }
            wanted[i] = softmax(z, n.keys);
        }
        kg_array *x = test_array(KG_F32, DENSE, n.q, KG_SHAPE(n.rows, depth)), *y = test_empty();
        CHECK_OK(attention_nearness(count < n.rows ? test_counted(x, count) : x,
                                    test_array(KG_F32, DENSE, n.k, KG_SHAPE(n.keys, depth)), y, test_stream));
        CHECK_CLOSE(y, wanted, count, 2e-6, 2e-6);
    }
}

int main(int argc, char **argv) {
    static const test_case cases[] = {TEST(edges_of_tiles),
                                      TEST(shapes_that_suit_no_tile),
                                      TEST(masks),
                                      TEST(infinities_and_nans),
                                      TEST(huge_equal_scores),
                                      TEST(long_sums_stay_accurate),
                                      TEST(few_rows_on_tensor_cores),
                                      TEST(keys_in_pages),
                                      TEST(heads_that_share_keys),
                                      TEST(queries_broadcast_along_the_depth),
                                      TEST(subnormal_weights_count),
                                      TEST(an_output_may_be_an_input),
                                      TEST(unrounded_weights_and_gathered_scores),
                                      TEST(log_sum_exp_of_distances)};
    setenv("KG_TRACE", "1", 1);
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
