/* The values that the ops of sparse.kspec compute. */
#include "ordering.h"
#include "sparse.kg.h"

#include <math.h>

/* Keys from the type's whole range, many of them repeated. */
static real *random_keys(kg_dtype dtype, int64_t n) {
    real *keys = test_random(dtype, n, test_lowest(dtype), test_highest(dtype));
    for (int64_t i = 0; i < n; i++) {
        if (i % 97 == 5) keys[i] = i % 2 ? test_lowest(dtype) : test_highest(dtype);
        if (test_random_below(2)) keys[i] = keys[test_random_below(i + 1)];
    }
    return keys;
}

static void check_distinct(const trial *t) {
    real *keys = random_keys(t->dtype, t->n);
    kg_array *values = trial_counted_output(t, t->dtype, TRIAL_SHAPE(t));
    CHECK_OK(sparse_distinct(trial_array(t, t->dtype, t->in, keys), values, test_stream));
    CHECK_VALUES(values, keys, keep_distinct(keys, t->n));
}

static void distinct(void) { TRY(check_distinct, VECTORS, KG_I32, KG_I64, KG_U32, KG_U64); }

static void check_order_by_mask(const trial *t) {
    bool is_signed = test_lowest(t->dtype) < 0;
    uint64_t mask = (uint64_t)(is_signed ? -0x0F00FF01 : 0x7F0000F1); /* the signed one keeps the sign */
    real *keys = random_keys(t->dtype, t->n), *masked = test_values(t->n), *wanted = test_values(t->n);
    for (int64_t i = 0; i < t->n; i++)
        masked[i] = is_signed ? (real)((int64_t)keys[i] & (int64_t)mask) : (real)((uint64_t)keys[i] & mask);
    const int64_t *positions = stable_order(masked, t->n, ASCENDING);
    for (int64_t i = 0; i < t->n; i++) wanted[i] = (real)positions[i];
    kg_array *order = trial_output(t, KG_I32, TRIAL_SHAPE(t));
    CHECK_OK(sparse_order_by_mask(trial_array(t, t->dtype, t->in, keys), kg_int((int64_t)mask), order,
                                  test_stream));
    CHECK_VALUES(order, wanted, t->n);
}

static void order_by_mask(void) { TRY(check_order_by_mask, VECTORS, KG_U64, KG_I32, KG_I64, KG_U32); }

static void check_offsets(const trial *t) {
    real *sizes = test_random(KG_I32, t->n, -5, 100000), *wanted = test_values(t->n);
    for (int64_t i = 1; i < t->n; i++) wanted[i] = test_round(KG_I32, wanted[i - 1] + sizes[i - 1]);
    kg_array *input = trial_array(t, KG_I32, t->in, sizes), *start = trial_output(t, KG_I32, TRIAL_SHAPE(t));
    CHECK_OK(sparse_offsets(input, start, test_stream));
    CHECK_VALUES(start, wanted, t->n);
    CHECK_OK(sparse_offsets(input, input, test_stream));
    CHECK_VALUES(input, wanted, t->n);
}

static void offsets(void) { TRY(check_offsets, VECTORS, KG_I32); }

enum { TAPS = 27 };

static real reached(const real *site, int tap, sparse_Grid grid) {
    const int shifts[3] = {1 - tap % 3, 1 - tap / 3 % 3, 1 - tap / 9};
    real key = site[0];
    for (int axis = 0; axis < 3; axis++) {
        real cell = (site[axis + 1] + shifts[axis]) / grid.stride;
        if (cell < 0 || cell >= grid.size[axis] || cell != floorl(cell)) return -1;
        key = key * grid.size[axis] + cell;
    }
    return key;
}

static real position_in(const real *sorted, int64_t n, real key) {
    for (int64_t low = 0, high = n; low < high;) {
        int64_t middle = (low + high) / 2;
        if (sorted[middle] == key) return (real)middle;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

/* The cells go from one op to the next with their count. */
static void check_cells_and_pairs(const trial *t) {
    if (t->n > (test_small ? 300 : 5003)) return;
    sparse_Grid grid = {.size = {9, 14, 11}, .stride = 1 + (int32_t)test_random_below(2)};
    real *site = test_random(KG_I32, 4 * t->n, 0, 12), *keys = test_values(TAPS * t->n);
    real *wanted_cells = test_values(TAPS * t->n);
    int64_t count = 0;
    for (int64_t i = 0; i < TAPS * t->n; i++) {
        keys[i] = reached(site + i / TAPS * 4, (int)(i % TAPS), grid);
        if (keys[i] >= 0) wanted_cells[count++] = keys[i];
    }
    count = keep_distinct(wanted_cells, count);
    for (int64_t i = 0; i < TAPS * t->n; i++) keys[i] = position_in(wanted_cells, count, keys[i]);

    kg_array *sites = test_array(KG_I32, t->in, site, KG_SHAPE(t->n, 4));
    kg_array *cells = trial_counted_output(t, KG_I64, KG_SHAPE(TAPS * t->n));
    kg_array *pair = trial_output(t, KG_I32, KG_SHAPE(t->n, TAPS));
    CHECK_OK(sparse_output_cells(sites, grid, cells, test_stream));
    CHECK_OK(sparse_pairs(sites, cells, grid, pair, test_stream));
    CHECK_EQ(cells->shape[0], TAPS * t->n);
    CHECK_VALUES(cells, wanted_cells, count);
    CHECK_VALUES(pair, keys, TAPS * t->n);
}

static void output_cells_then_pairs(void) { TRY(check_cells_and_pairs, VECTORS, KG_I32); }

static void check_recurrence(const trial *t) {
    real *decay = test_random(KG_F64, t->size, 0.999, 1), *x = test_random(KG_F64, t->size, 0, 1);
    real *wanted = test_values(t->size);
    for (int64_t i = 0; i < t->size; i++) wanted[i] = x[i] + (i % t->n ? decay[i] * wanted[i - 1] : 0);
    kg_array *y = trial_output(t, KG_F64, TRIAL_SHAPE(t));
    CHECK_OK(sparse_recurrence(trial_array(t, KG_F64, t->in, decay), trial_array(t, KG_F64, t->other, x), y,
                               test_stream));
    CHECK_CLOSE(y, wanted, t->size, 1e-12, 0);
}

static void recurrence(void) { TRY(check_recurrence, ROWS, KG_F64); }

TEST_MAIN(TEST(distinct), TEST(order_by_mask), TEST(offsets), TEST(output_cells_then_pairs), TEST(recurrence))
