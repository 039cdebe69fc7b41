/* Matrix products of every float type, in shapes that reach each kind of tile and its edges. Most data are
 * small whole numbers, whose sums are exact in any order. */
#include "contractions.kg.h"
#include "testing.h"
#include <math.h>
#include <string.h>

typedef struct sizes {
    int64_t products, rows, depth, columns;
} sizes;

static real *multiply(sizes n, const real *a, const real *b) {
    real *c = test_values(n.products * n.rows * n.columns);
    double *row = test_alloc(n.columns, sizeof *row),
           *right = test_alloc(n.products * n.depth * n.columns, sizeof *right);
    for (int64_t at = 0; at < n.products * n.depth * n.columns; at++) right[at] = (double)b[at];
    for (int64_t i = 0; i < n.products * n.rows; i++) {
        memset(row, 0, (size_t)n.columns * sizeof *row);
        for (int64_t k = 0; k < n.depth; k++) {
            const double left = (double)a[i * n.depth + k],
                         *from = right + (i / n.rows * n.depth + k) * n.columns;
            for (int64_t j = 0; j < n.columns; j++) row[j] += left * from[j];
        }
        for (int64_t j = 0; j < n.columns; j++) c[i * n.columns + j] = row[j];
    }
    return c;
}

static real *small_numbers(int64_t count) {
    real *values = test_values(count);
    for (int64_t i = 0; i < count; i++) values[i] = (real)(test_random_below(7) - 3);
    return values;
}

/* One matrix has no axis for the batch, so that its transpose is column-major. The values may be NULL. */
static kg_array *matrices(kg_dtype dtype, test_layout layout, const real *values, int64_t products,
                          int64_t rows, int64_t columns) {
    const int64_t shape[] = {products, rows, columns};
    return test_upload(dtype, layout, values ? test_encode(dtype, values, products * rows * columns) : NULL,
                       3 - (products == 1), shape + (products == 1));
}

static const test_layout layouts[][3] = {{DENSE, DENSE, DENSE},           {DENSE, TRANSPOSED, PADDED},
                                         {TRANSPOSED, DENSE, TRANSPOSED}, {TRANSPOSED, TRANSPOSED, DENSE},
                                         {UNALIGNED, REVERSED, STRIDED},  {STRIDED, PADDED, UNALIGNED}};

/* In each float type, and in the first `ways` of those layouts. */
static void check_product(sizes n, const real *a, const real *b, int ways) {
    const int64_t results = n.products * n.rows * n.columns;
    real *exact = multiply(n, a, b), *wanted = test_values(results);
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_F64, KG_F16, KG_BF16) {
        for (int64_t at = 0; at < results; at++) wanted[at] = test_round(dtype, exact[at]);
        for (const test_layout(*way)[3] = layouts; way < layouts + ways; way++) {
            test_context("%s, %d of %d x %d x %d, layouts %d", kg_dtype_name(dtype), (int)n.products,
                         (int)n.rows, (int)n.depth, (int)n.columns, (int)(way - layouts));
            kg_array *c = matrices(dtype, (*way)[2], NULL, n.products, n.rows, n.columns);
            CHECK_OK(contractions_product(matrices(dtype, (*way)[0], a, n.products, n.rows, n.depth),
                                          matrices(dtype, (*way)[1], b, n.products, n.depth, n.columns), c,
                                          test_stream));
            CHECK_VALUES(c, wanted, results);
        }
    }
    test_release();
}

static void try_sizes(sizes n, int ways) {
    check_product(n, small_numbers(n.products * n.rows * n.depth),
                  small_numbers(n.products * n.depth * n.columns), ways);
}

static void small_and_thin_products(void) {
    static const sizes all[] = {{1, 2, 2, 2},     {1, 40, 72, 56},  {1, 67, 41, 65}, {1, 8, 80, 264},
                                {1, 13, 35, 131}, {1, 264, 24, 16}, {1, 129, 17, 7}, {3, 24, 40, 32},
                                {1, 40, 0, 40},   {1, 1, 300, 70}};
    for (int k = 0; k < COUNT_OF(all); k++) try_sizes(all[k], COUNT_OF(layouts));
}

/* They have enough tiles of the largest shape to fill a GPU. */
static void large_products(void) {
    const bool is_large = !test_small && test_device != KG_CPU;
    try_sizes(is_large ? (sizes){1, 1272, 328, 2040} : (sizes){1, 248, 136, 256}, 4);
    try_sizes(is_large ? (sizes){1, 1271, 67, 2041} : (sizes){1, 251, 67, 253}, 1);
    if (is_large) try_sizes((sizes){1, 1144, 136, 3576}, 4);
    if (is_large) try_sizes((sizes){66, 248, 264, 248}, 1);
    if (!test_small) try_sizes((sizes){1, 1100, 1100, 40}, 1);
}

static void deep_products(void) {
    try_sizes((sizes){1, 16, test_small ? 1400 : 70000, 24}, 2);
    try_sizes((sizes){2, 33, test_small ? 651 : 9001, 35}, 1);
}

/* What lies past an edge must not make a NaN of them, and they must stay in their own rows and columns. */
static void infinities_at_the_edges(void) {
    FOR_EACH(int64_t, side, 37, 72) {
        real *a = test_values(side * side), *b = test_values(side * side);
        for (int64_t at = 0; at < side * side; at++) a[at] = b[at] = 1;
        a[0] = a[side * side - 1] = b[0] = INFINITY;
        b[side * side - 1] = NAN;
        check_product((sizes){1, side, side, side}, a, b, 4);
    }
}

/* Zeros may be skipped, but not those that meet an infinity. */
static void banded_matrices(void) {
    const sizes n = {1, 90, test_small ? 100 : 450, 40};
    real *a = small_numbers(n.rows * n.depth), *b = small_numbers(n.depth * n.columns);
    for (int64_t at = 0; at < n.rows * n.depth; at++)
        if (at % n.depth < at / n.depth || at % n.depth > at / n.depth + 9) a[at] = 0;
    check_product(n, a, b, 1);
    FOR_EACH(int64_t, at, 0, n.depth * n.columns - 1) {
        a = test_values(n.rows * n.depth), b = small_numbers(n.depth * n.columns);
        b[at] = -INFINITY;
        check_product(n, a, b, 1);
    }
}

/* Added one after another in f32, so many equal terms would be wrong by 1e-4 or more. */
static void long_sums_are_accurate_and_repeatable(void) {
    const sizes n =
        test_small ? (sizes){1, 16, 20000, 16} : (sizes){test_device == KG_CPU ? 1 : 300, 16, 30000, 16};
    const int64_t count = n.products * n.rows * n.depth, results = n.products * n.rows * n.columns;
    float *tenths = test_alloc(count, sizeof *tenths);
    for (int64_t at = 0; at < count; at++) tenths[at] = 0.1F;
    real *wanted = test_values(results);
    for (int64_t at = 0; at < results; at++) wanted[at] = (real)0.1F * (real)0.1F * n.depth;
    kg_array *a = test_upload(KG_F32, DENSE, tenths, KG_SHAPE(n.products, n.rows, n.depth));
    kg_array *b = test_upload(KG_F32, DENSE, tenths, KG_SHAPE(n.depth, n.columns)), *c = test_empty(),
             *again = test_empty();
    CHECK_OK(contractions_product(a, b, c, test_stream));
    CHECK_CLOSE(c, wanted, results, 1e-5, 0);
    CHECK_OK(contractions_product(a, b, again, test_stream));
    CHECK_BYTES(again, test_download(c), results);
}

static void counted_rows(void) {
    const sizes n = {1, 150, 300, 40};
    real *a = small_numbers(n.rows * n.depth), *b = small_numbers(n.depth * n.columns),
         *wanted = multiply(n, a, b);
    FOR_EACH(int64_t, count, 0, 1, 70, 150) {
        kg_array *c = test_empty(),
                 *left = test_counted(test_array(KG_F32, DENSE, a, KG_SHAPE(n.rows, 1, n.depth)), count);
        CHECK_OK(contractions_product(left, test_array(KG_F32, DENSE, b, KG_SHAPE(n.depth, n.columns)), c,
                                      test_stream));
        CHECK_VALUES(c, wanted, count * n.columns);
    }
}

static void tf32_updates_in_place(void) {
    FOR_EACH(int64_t, side, 20, 67, test_small ? 128 : 700) {
        const sizes n = {1, side, 50, side};
        real *a = small_numbers(side * n.depth), *b = small_numbers(side * n.depth),
             *wanted = multiply(n, a, b);
        real *bias = test_whole_numbers(side), *old = test_whole_numbers(side * side);
        for (int64_t at = 0; at < side * side; at++) wanted[at] += 2 * old[at] + bias[at % side];
        kg_array *c = test_array(KG_F32, DENSE, old, KG_SHAPE(side, side));
        CHECK_OK(contractions_rough_update(test_array(KG_F32, DENSE, a, KG_SHAPE(side, n.depth)),
                                           test_array(KG_F32, DENSE, b, KG_SHAPE(n.depth, side)),
                                           test_array(KG_F32, DENSE, bias, KG_SHAPE(side)), c, test_stream));
        CHECK_VALUES(c, wanted, side * side);
    }
}

/* TF32 would lose the low bits. */
static void f32_keeps_all_its_bits(void) {
    const sizes n = {1, 64, 64, 64};
    real *a = test_random(KG_F32, n.rows * n.depth, 1, 2), *unit = test_values(n.depth * n.columns);
    for (int64_t k = 0; k < n.depth; k++) unit[k * n.columns + k] = 1;
    kg_array *c = test_empty();
    CHECK_OK(contractions_product(matrices(KG_F32, DENSE, a, 1, n.rows, n.depth),
                                  matrices(KG_F32, DENSE, unit, 1, n.depth, n.columns), c, test_stream));
    CHECK_VALUES(c, a, n.rows * n.columns);
}

TEST_MAIN(TEST(small_and_thin_products), TEST(large_products), TEST(deep_products),
          TEST(infinities_at_the_edges), TEST(banded_matrices), TEST(long_sums_are_accurate_and_repeatable),
          TEST(counted_rows), TEST(tf32_updates_in_place), TEST(f32_keeps_all_its_bits))
