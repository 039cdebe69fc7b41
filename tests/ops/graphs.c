/* Ops captured in a CUDA graph and replayed on new data. */
#include "basics.kg.h"
#include "ordering.h"
#include "point_clouds.h"
#include "sparse.kg.h"
#include "tensors.kg.h"

#include <math.h>

static int64_t frame_capacity(void) { return test_small ? 5001 : 150001; }

typedef struct lidar_frame {
    kg_array *raw, *body, *kept, *broken, *centre, *points;
} lidar_frame;

static void run_lidar(const lidar_frame *f) {
    CHECK_OK(lidar_clean(f->raw, sensor_pose, f->body, f->kept, f->broken, test_stream));
    CHECK_OK(lidar_voxel_mean(f->kept, 0.4F, f->centre, f->points, test_stream));
}

static void check_lidar_replays(bool with_workspace) {
    int64_t capacity = frame_capacity();
    lidar_frame f = {test_counted(test_upload(lidar_Raw_dtype, DENSE, NULL, KG_SHAPE(capacity)), 0),
                     test_upload(lidar_Box_dtype, DENSE, vehicle_body, KG_SHAPE(BODY_BOXES)),
                     test_empty(),
                     test_empty(),
                     test_empty(),
                     test_empty()};
    run_lidar(&f);
    size_t bytes = lidar_clean_cuda_scratch(capacity, BODY_BOXES) + lidar_voxel_mean_cuda_scratch(capacity);
    if (with_workspace)
        CHECK_OK(kg_set_workspace(test_stream,
                                  test_upload(KG_U8, DENSE, NULL, KG_SHAPE((int64_t)bytes))->data, bytes));
    test_begin_capture();
    run_lidar(&f);
    test_end_capture();
    CHECK_OK(kg_set_workspace(test_stream, NULL, 0));

    FOR_EACH(int64_t, n, capacity / 2, 0, capacity, 1) {
        test_context("%d points", (int)n);
        const lidar_Raw *raw = random_raw(capacity);
        test_overwrite(f.raw, raw);
        CHECK_OK(kg_set_length(f.raw, n, test_stream));
        test_replay();
        cloud wanted = expected_clean(raw, n, BODY_BOXES);
        CHECK_BYTES(f.kept, wanted.points, wanted.count);
        CHECK_LIST(f.broken, wanted.broken);
        check_voxels(f.centre, f.points, expected_voxels(wanted.points, wanted.count, 0.4F));
    }
}

static void a_lidar_frame(void) { check_lidar_replays(false); }
static void a_lidar_frame_in_a_workspace(void) { check_lidar_replays(true); }

typedef struct number_frame {
    kg_array *x, *floats, *doubled, *total, *counts, *start, *shares;
} number_frame;

static void run_numbers(const number_frame *f) {
    kg_array backwards = kg_wrap((float *)f->doubled->data + f->x->shape[0] - 1, KG_F32, test_device,
                                 KG_SHAPE(f->x->shape[0]), (int64_t[]){-1});
    CHECK_OK(basics_axpy(kg_int(1), f->floats, f->floats, f->doubled, test_stream));
    CHECK_OK(basics_axpy(kg_int(0), f->floats, &backwards, f->doubled, test_stream)); /* through a copy */
    CHECK_OK(tensors_total(f->x, f->total, test_stream));
    CHECK_OK(tensors_histogram(f->floats, -0.5F, 3.5F, 4, f->counts, test_stream));
    CHECK_OK(sparse_offsets(f->x, f->start, test_stream));
    CHECK_OK(tensors_softmax(f->floats, f->shares, test_stream));
}

static void check_numbers_replay(const number_frame *f, int64_t n) {
    real *x = test_random(KG_I32, n, 0, 3), *sums = test_values(n + 1), *bins = test_values(4);
    real *reversed = test_values(n), *shares = test_values(n), weight = 0;
    for (int64_t i = 0; i < n; i++) {
        sums[i + 1] = sums[i] + x[i];
        bins[(int)x[i]]++;
        reversed[n - 1 - i] = 2 * x[i];
        weight += expl(x[i]);
    }
    for (int64_t i = 0; i < n; i++) shares[i] = expl(x[i]) / weight;
    test_overwrite(f->x, test_encode(KG_I32, x, n));
    test_overwrite(f->floats, test_encode(KG_F32, x, n));
    test_replay();
    CHECK_VALUES(f->doubled, reversed, n);
    CHECK_LIST(f->total, sums[n]);
    CHECK_VALUES(f->counts, bins, 4);
    CHECK_VALUES(f->start, sums, n);
    CHECK_CLOSE(f->shares, shares, n, 1e-5, 0);
}

static void maps_reductions_scatters_and_scans(void) {
    int64_t n = frame_capacity();
    real *zeros = test_values(n);
    number_frame f = {test_array(KG_I32, DENSE, zeros, KG_SHAPE(n)),
                      test_array(KG_F32, DENSE, zeros, KG_SHAPE(n)),
                      test_array(KG_F32, DENSE, zeros, KG_SHAPE(n)),
                      test_empty(),
                      test_empty(),
                      test_empty(),
                      test_empty()};
    run_numbers(&f);
    test_begin_capture();
    run_numbers(&f);
    test_end_capture();
    for (int replay = 0; replay < 3; replay++) check_numbers_replay(&f, n);
}

static void many_replays_take_no_more_memory(void) {
    enum { N = 3000 };
    kg_array *keys = test_array(KG_I32, DENSE, test_values(N), KG_SHAPE(N)), *values = test_empty();
    CHECK_OK(sparse_distinct(keys, values, test_stream));
    test_begin_capture();
    CHECK_OK(sparse_distinct(keys, values, test_stream));
    test_end_capture();
    kg_stats before = kg_get_stats(test_device);
    for (int replay = 0; replay < (test_small ? 20 : 1000); replay++) {
        real *x = test_random(KG_I32, N, 0, replay);
        test_overwrite(keys, test_encode(KG_I32, x, N));
        test_replay();
        CHECK_VALUES(values, x, keep_distinct(x, N));
    }
    CHECK_EQ(kg_get_stats(test_device).in_use, before.in_use);
    CHECK_EQ(kg_get_stats(test_device).reserved, before.reserved);
}

static void a_bad_index_is_reported_for_its_replay(void) {
    kg_array *table = test_array(KG_F32, DENSE, VALUES(5, 6), KG_SHAPE(2, 1));
    kg_array *word = TEST_LIST(KG_I32, 0), *y = test_empty();
    CHECK_OK(tensors_embed(table, word, y, test_stream));
    test_begin_capture();
    CHECK_OK(tensors_embed(table, word, y, test_stream));
    test_end_capture();
    for (int round = 0; round < 2; round++) {
        test_overwrite(word, &(int32_t){2});
        test_replay();
        CHECK_STATUS(kg_sync(test_stream), KG_ERR_INDEX);
        test_overwrite(word, &(int32_t){1});
        test_replay();
        CHECK_LIST(y, 6);
    }
}

static void refusals_leave_the_capture_valid(void) {
    kg_array *x = TEST_LIST(KG_I32, 2, 1, 2), *y = test_empty(), *uncounted = test_empty();
    kg_array *z = TEST_LIST(KG_F32, 0, 0), host = kg_wrap(&(float){1}, KG_F32, KG_CPU, 0, NULL, NULL);
    CHECK_OK(basics_ones_like(x, uncounted, test_stream));
    test_begin_capture();
    CHECK_STATUS(basics_ones_like(x, y, test_stream), KG_ERR_CAPTURE);
    CHECK_STATUS(sparse_distinct(x, uncounted, test_stream), KG_ERR_CAPTURE);
    CHECK_STATUS(basics_axpy(kg_int(1), &host, z, z, test_stream), KG_ERR_CAPTURE);
    CHECK_OK(basics_exp(z, z, test_stream));
    test_end_capture();
    CHECK(y->dtype == KG_NONE && uncounted->count == NULL);
    CHECK_LIST(z, 0, 0);
    test_replay();
    CHECK_LIST(z, 1, 1);
}

TEST_MAIN(TEST(a_lidar_frame), TEST(a_lidar_frame_in_a_workspace), TEST(maps_reductions_scatters_and_scans),
          TEST(many_replays_take_no_more_memory), TEST(a_bad_index_is_reported_for_its_replay),
          TEST(refusals_leave_the_capture_valid))
