/* Lengths that live on the device, through each kind of stage. */
#include "basics.kg.h"
#include "fields.kg.h"
#include "ordering.h"
#include "point_clouds.h"
#include "sparse.kg.h"
#include "tensors.kg.h"

#include <math.h>

enum { CAPACITY = 9001 };

/* Runs the check for each count. Outputs are made by the first call and serve the later ones. */
typedef struct frame {
    int64_t n;
    kg_array *out[3];
} frame;

static void for_each_count(void (*check)(const frame *)) {
    frame f = {.out = {test_empty(), test_empty(), test_empty()}};
    FOR_EACH(int64_t, n, 4097, 0, CAPACITY, 1, 2048, 255, 2) {
        test_context("a count of %d", (int)n);
        f.n = n;
        check(&f);
    }
}

/* Past the count lie values that would spoil the result. */
static kg_array *counted(kg_dtype dtype, real *values, int64_t n, real poison) {
    for (int64_t i = n; i < CAPACITY; i++) values[i] = poison;
    return test_counted(test_array(dtype, DENSE, values, KG_SHAPE(CAPACITY)), n);
}

static void check_map(const frame *f) {
    real *x = test_whole_numbers(CAPACITY), *wanted = test_values(f->n);
    for (int64_t i = 0; i < f->n; i++) wanted[i] = 2 * x[i] + 7;
    kg_array *seven = test_array(KG_F32, DENSE, VALUES(7), 0, NULL);
    CHECK_OK(basics_axpy(kg_int(2), counted(KG_F32, x, f->n, NAN), seven, f->out[0], test_stream));
    CHECK(f->out[0]->count != NULL && f->out[0]->shape[0] == CAPACITY);
    CHECK_VALUES(f->out[0], wanted, f->n);
}

static void through_a_map(void) { for_each_count(check_map); }

static void check_stencil(const frame *f) {
    real *u = test_whole_numbers(CAPACITY), *wanted = test_values(f->n);
    for (int64_t i = 0; i + 2 < f->n; i++)
        wanted[i] = u[i + 2] - 2 * u[i + 1] + u[i] + (u[i + 2] - u[i]) / (real)(2 * i + 1);
    CHECK_OK(fields_polar_laplace(counted(KG_F64, u, f->n, NAN), 1, f->out[0], test_stream));
    CHECK_CLOSE(f->out[0], wanted, f->n > 2 ? f->n - 2 : 0, 0, 1e-12);
}

static void through_a_computed_length(void) { for_each_count(check_stencil); }

static void check_reductions(const frame *f) {
    real *x = test_whole_numbers(CAPACITY), sum = 0, lowest = INFINITY, highest = -INFINITY;
    int64_t at = -1;
    for (int64_t i = 0; i < f->n; i++) {
        sum += x[i];
        lowest = fminl(lowest, x[i]);
        if (x[i] > highest) highest = x[at = i];
    }
    kg_array *input = counted(KG_F32, x, f->n, NAN);
    CHECK_OK(tensors_total(input, f->out[0], test_stream));
    CHECK_LIST(f->out[0], sum);
    CHECK_OK(tensors_row_sums(input, f->out[1], test_stream));
    CHECK_LIST(f->out[1], sum);
    CHECK_OK(tensors_extremes(input, f->out[0], f->out[1], f->out[2], test_stream));
    CHECK_LIST(f->out[0], lowest);
    CHECK_LIST(f->out[1], highest);
    CHECK_LIST(f->out[2], at);
}

static void through_reductions(void) { for_each_count(check_reductions); }

static void check_rows_and_columns(const frame *f) {
    enum { WIDTH = 5 };
    real *x = test_whole_numbers((int64_t)CAPACITY * WIDTH), *rows = test_values(f->n),
         *columns = test_values(WIDTH);
    for (int64_t i = 0; i < f->n * WIDTH; i++) {
        rows[i / WIDTH] += x[i];
        columns[i % WIDTH] += x[i];
    }
    kg_array *input = test_counted(test_array(KG_F64, DENSE, x, KG_SHAPE(CAPACITY, WIDTH)), f->n);
    CHECK_OK(tensors_row_sums(input, f->out[0], test_stream));
    CHECK_VALUES(f->out[0], rows, f->n);
    CHECK_OK(tensors_column_sums(input, f->out[1], test_stream));
    CHECK_VALUES(f->out[1], columns, WIDTH);
}

static void through_rows_and_columns(void) { for_each_count(check_rows_and_columns); }

static void check_softmax(const frame *f) {
    real *x = test_random(KG_F32, (int64_t)2 * CAPACITY, -1, 1), *pairs = test_values(2 * f->n);
    real *whole = test_values(f->n), sum = 0;
    for (int64_t i = 0; i < 2 * f->n; i++) pairs[i] = 1 / (1 + expl(x[i ^ 1] - x[i]));
    for (int64_t i = 0; i < f->n; i++) sum += expl(x[i]);
    for (int64_t i = 0; i < f->n; i++) whole[i] = expl(x[i]) / sum;
    CHECK_OK(tensors_softmax(test_counted(test_array(KG_F32, DENSE, x, KG_SHAPE(CAPACITY, 2)), f->n),
                             f->out[0], test_stream));
    CHECK_CLOSE(f->out[0], pairs, 2 * f->n, 1e-6, 0);
    CHECK_OK(tensors_softmax(counted(KG_F32, x, f->n, NAN), f->out[1], test_stream));
    CHECK_CLOSE(f->out[1], whole, f->n, 3e-6, 0);
}

static void through_fused_rows(void) { for_each_count(check_softmax); }

static void check_gather_and_scatter(const frame *f) {
    real *word = test_random(KG_I32, CAPACITY, 0, 2), *rows = test_values(2 * f->n), *bins = test_values(3);
    for (int64_t i = 0; i < 2 * f->n; i++) rows[i] = 2 * word[i / 2] + (real)(i % 2);
    for (int64_t i = 0; i < f->n; i++) bins[(int)word[i]]++;
    kg_array *table = test_array(KG_F32, DENSE, VALUES(0, 1, 2, 3, 4, 5), KG_SHAPE(3, 2));
    CHECK_OK(tensors_embed(table, counted(KG_I32, word, f->n, 99), f->out[0], test_stream));
    CHECK_VALUES(f->out[0], rows, 2 * f->n);
    CHECK_OK(tensors_histogram(counted(KG_F32, word, f->n, 1), -0.5F, 2.5F, 3, f->out[1], test_stream));
    CHECK_VALUES(f->out[1], bins, 3);
}

static void through_gathers_and_scatters(void) { for_each_count(check_gather_and_scatter); }

static void check_scan_and_sort(const frame *f) {
    real *x = test_whole_numbers(CAPACITY), *sums = test_values(f->n);
    for (int64_t i = 1; i < f->n; i++) sums[i] = sums[i - 1] + x[i - 1];
    kg_array *input = counted(KG_I32, x, f->n, -999);
    CHECK_OK(sparse_offsets(input, f->out[0], test_stream));
    CHECK_VALUES(f->out[0], sums, f->n);
    CHECK_OK(sparse_distinct(input, f->out[1], test_stream));
    CHECK_VALUES(f->out[1], x, keep_distinct(x, f->n));
}

static void through_scans_and_sorts(void) { for_each_count(check_scan_and_sort); }

/* A GPU sort pads to the capacity with the highest key, which real elements may have too. */
static void check_highest_keys(const frame *f) {
    real *keys = test_values(CAPACITY), *wanted = test_values(f->n);
    for (int64_t i = 0; i < f->n; i++) {
        keys[i] = UINT32_MAX;
        wanted[i] = (real)i;
    }
    CHECK_OK(
        sparse_order_by_mask(counted(KG_U32, keys, f->n, 0), kg_uint(UINT32_MAX), f->out[0], test_stream));
    CHECK_VALUES(f->out[0], wanted, f->n);
}

static void the_highest_keys_stay_before_the_count(void) { for_each_count(check_highest_keys); }

static void a_chain_of_ops_never_waits(void) {
    kg_array *body = test_upload(lidar_Box_dtype, DENSE, vehicle_body, KG_SHAPE(BODY_BOXES));
    kg_array *kept = test_empty(), *broken = test_empty(), *sorted = test_empty();
    kg_array *centre = test_empty(), *points = test_empty();
    FOR_EACH(int64_t, n, CAPACITY, 3000, 0, 1) { /* smaller frames, in the first one's buffers */
        test_context("%d points", (int)n);
        const lidar_Raw *raw = random_raw(n);
        kg_array *input = test_upload(lidar_Raw_dtype, DENSE, raw, KG_SHAPE(n));
        uint64_t waits = kg_get_stats(test_device).waits;
        CHECK_OK(lidar_clean(input, sensor_pose, body, kept, broken, test_stream));
        CHECK_OK(lidar_by_ring(kept, sorted, test_stream));
        CHECK_OK(lidar_voxel_mean(sorted, 0.7F, centre, points, test_stream));
        CHECK_EQ(kg_get_stats(test_device).waits, waits);

        cloud wanted = expected_clean(raw, n, BODY_BOXES);
        CHECK_BYTES(sorted, expected_by_ring(wanted.points, wanted.count), wanted.count);
        check_voxels(centre, points, expected_voxels(wanted.points, wanted.count, 0.7F));
    }
}

static void a_count_is_clamped_to_its_capacity(void) {
    kg_array *s = test_empty();
    CHECK_OK(tensors_total(test_counted(TEST_LIST(KG_I32, 1, 2, 3), INT64_MAX), s, test_stream));
    CHECK_LIST(s, 6);
    CHECK_OK(tensors_total(test_counted(TEST_LIST(KG_I32, 1, 2, 3), -4), s, test_stream));
    CHECK_LIST(s, 0);
}

static void every_call_rewrites_a_count(void) {
    kg_array *y = test_counted(TEST_LIST(KG_F32, 9, 9, 9, 9), 1);
    CHECK_OK(basics_ones_like(TEST_LIST(KG_F32, 0, 0, 0), y, test_stream));
    CHECK_LIST(y, 1, 1, 1);
    CHECK_OK(basics_ones_like(test_array(KG_F32, DENSE, NULL, KG_SHAPE(0)), y, test_stream));
    CHECK_SHAPE(y, 0);
}

static void an_index_past_the_count_is_bad(void) {
    kg_array *table = test_counted(test_array(KG_F32, DENSE, test_values(8), KG_SHAPE(4, 2)), 2);
    CHECK_BAD_INDEX(tensors_embed(table, TEST_LIST(KG_I32, 1, 2), test_empty(), test_stream));
}

static void misplaced_counts_are_refused(void) {
    kg_array *x = test_counted(TEST_LIST(KG_F32, 1, 2, 3), 2), *y = test_empty();
    CHECK_STATUS(basics_axpy(kg_int(1), x, test_array(KG_F32, DENSE, NULL, KG_SHAPE(2, 3)), y, test_stream),
                 KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("kg_to");
    CHECK(basics_exp(x, TEST_LIST(KG_F32, 0, 0, 0), test_stream) != KG_OK); /* a view without a count */
    CHECK_ERROR_SAYS("count");
    CHECK_STATUS(basics_exp(x, test_counted(TEST_LIST(KG_F32, 0, 0), 0), test_stream), KG_ERR_SHAPE);
}

TEST_MAIN(TEST(through_a_map), TEST(through_a_computed_length), TEST(through_reductions),
          TEST(through_rows_and_columns), TEST(through_fused_rows), TEST(through_gathers_and_scatters),
          TEST(through_scans_and_sorts), TEST(the_highest_keys_stay_before_the_count),
          TEST(a_chain_of_ops_never_waits), TEST(a_count_is_clamped_to_its_capacity),
          TEST(every_call_rewrites_a_count), TEST(an_index_past_the_count_is_bad),
          TEST(misplaced_counts_are_refused))
