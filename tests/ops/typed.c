/* The typed functions, on plain pointers, and the workspaces that their _scratch functions size. */
#include "basics.kg.h"
#include "fields.kg.h"
#include "ordering.h"
#include "point_clouds.h"
#include "sparse.kg.h"
#include "tensors.kg.h"

#define TYPED(name, ...)                                                                                     \
    (test_device == KG_CPU ? name##_cpu(__VA_ARGS__) : name##_cuda(__VA_ARGS__, test_stream))

static kg_array *blank(kg_dtype dtype, int64_t n) { return test_upload(dtype, DENSE, NULL, KG_SHAPE(n)); }

static void elementwise(void) {
    kg_array *x = TEST_LIST(KG_F32, 1, 2, 3), *z = blank(KG_F32, 3), *half = blank(KG_F16, 2),
             *c = blank(KG_C128, 1);
    CHECK_OK(TYPED(basics_axpy_f32, 2, x->data, TEST_LIST(KG_F32, 10, 20, 30)->data, z->data, 3));
    CHECK_LIST(z, 12, 24, 36);
    CHECK_OK(TYPED(basics_axpy_f32, 2, x->data, z->data, z->data, 2));
    CHECK_LIST(z, 14, 28, 36);
    CHECK_OK(TYPED(basics_convert_u8_f16, TEST_LIST(KG_U8, 255, 3)->data, half->data, 2));
    CHECK_LIST(half, 255, 3);
    CHECK_OK(
        TYPED(basics_mul_f64_c128, TEST_LIST(KG_F64, 2)->data, TEST_LIST(KG_C128, 3, -4)->data, c->data, 1));
    CHECK_LIST(c, 6, -8);
    CHECK_OK(TYPED(basics_axpy_c128, (kg_c128){0, 1}, c->data, TEST_LIST(KG_C128, 1, 1)->data, c->data, 1));
    CHECK_LIST(c, 9, 7);
}

static void lengths_follow_the_batch(void) {
    kg_array *u = TEST_LIST(KG_F64, 0, 1, 0, 0, 2, 3, 4, 5, 0, 6, 7, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0);
    kg_array *y = blank(KG_F64, 4), *s = blank(KG_F64, 2), *counts = blank(KG_I64, 2);
    CHECK_OK(TYPED(fields_laplace_f64, u->data, 1, y->data, 2, 3, 4));
    CHECK_LIST(y, 1, -1, -4, 1);
    CHECK_OK(TYPED(tensors_row_sums_f64, u->data, s->data, 2, 12));
    CHECK_LIST(s, 28, 1);
    CHECK_OK(TYPED(tensors_arange_f64, 4, 1, 0.5, y->data));
    CHECK_LIST(y, 1, 1.5, 2, 2.5);
    CHECK_OK(TYPED(tensors_histogram, TEST_LIST(KG_F32, 0, 3, 4, 9)->data, 0, 4, 2, counts->data, 4));
    CHECK_LIST(counts, 1, 2);
}

static void bad_arguments(void) {
    kg_array *x = TEST_LIST(KG_F32, 1, 2, 3), *y = blank(KG_F32, 3);
    CHECK_OK(TYPED(basics_exp_f32, NULL, NULL, 0));
    CHECK_STATUS(TYPED(basics_exp_f32, x->data, y->data, -1), KG_ERR_SHAPE);
    CHECK_STATUS(TYPED(basics_exp_f32, NULL, y->data, 3), KG_ERR_ARGUMENT);
    CHECK_STATUS(TYPED(fields_laplace_f32, x->data, 1, y->data, 1, 1, 3), KG_ERR_SHAPE);
    CHECK_BAD_INDEX(TYPED(tensors_embed_f32, x->data, TEST_LIST(KG_I32, 3)->data, y->data, 1, 3, 1));
}

static void cuda_functions_say_when_there_is_no_gpu(void) {
    if (kg_gpu_count() > 0) test_skip("there is a GPU");
    float x = 0, y = 7;
    CHECK_STATUS(basics_exp_f32_cuda(&x, &y, 1, NULL), KG_ERR_NO_GPU);
    CHECK_EQ(y, 7);
}

/* Gives the next GPU calls a workspace of exactly this size, and returns the allocations so far. */
static uint64_t use_workspace(size_t bytes) {
    if (test_device != KG_CPU)
        CHECK_OK(kg_set_workspace(test_stream, blank(KG_U8, (int64_t)bytes)->data, bytes));
    return kg_get_stats(test_device).allocations;
}

static void end_workspace(kg_status status, uint64_t allocations) {
    if (test_device != KG_CPU) CHECK_OK(kg_set_workspace(test_stream, NULL, 0));
    CHECK_OK(status);
    if (test_device != KG_CPU) CHECK_EQ(kg_get_stats(test_device).allocations, allocations);
}

#define IN_WORKSPACE(bytes, call)                                                                            \
    do {                                                                                                     \
        uint64_t allocations = use_workspace(test_device == KG_CPU ? 0 : (bytes));                           \
        end_workspace(call, allocations);                                                                    \
    } while (0)

static void check_point_ops(int64_t n) {
    const lidar_Point *p = random_points(n);
    kg_array *input = test_upload(lidar_Point_dtype, DENSE, p, KG_SHAPE(n));
    kg_array *kept = test_counted(blank(lidar_Point_dtype, n), -1);
    IN_WORKSPACE(lidar_crop_cuda_scratch(n),
                 TYPED(lidar_crop, input->data, vehicle_body[1], kept->data, n, kept->count));
    cloud wanted = expected_crop(p, n, vehicle_body[1]);
    CHECK_BYTES(kept, wanted.points, wanted.count);

    kg_array *centre = test_counted(test_upload(KG_F32, DENSE, NULL, KG_SHAPE(n, 3)), -1),
             *points = blank(KG_I32, n);
    points->count = centre->count;
    IN_WORKSPACE(lidar_voxel_mean_cuda_scratch(n),
                 TYPED(lidar_voxel_mean, input->data, 0.5F, centre->data, points->data, n, centre->count));
    check_voxels(centre, points, expected_voxels(p, n, 0.5F));
}

static void check_number_ops(int64_t n) {
    real *x = test_random(KG_I32, n, -50, 50), *sums = test_values(n + 1);
    for (int64_t i = 0; i < n; i++) sums[i + 1] = sums[i] + x[i];
    kg_array *input = test_array(KG_I32, DENSE, x, KG_SHAPE(n)), *out = blank(KG_I32, n),
             *total = blank(KG_I64, 1);
    IN_WORKSPACE(tensors_total_i32_cuda_scratch(n), TYPED(tensors_total_i32, input->data, total->data, n));
    CHECK_LIST(total, sums[n]);
    IN_WORKSPACE(sparse_offsets_cuda_scratch(n), TYPED(sparse_offsets, input->data, out->data, n));
    CHECK_VALUES(out, sums, n);
    test_counted(out, -1);
    IN_WORKSPACE(sparse_distinct_i32_cuda_scratch(n),
                 TYPED(sparse_distinct_i32, input->data, out->data, n, out->count));
    CHECK_VALUES(out, x, keep_distinct(x, n));
}

static void scratch_functions_give_enough(void) {
    FOR_EACH(int64_t, n, 0, 1, 1000, test_small ? 9001 : 200003) {
        test_context("n = %d", (int)n);
        check_point_ops(n);
        check_number_ops(n);
    }
}

static void a_small_workspace_is_refused(void) {
    if (test_device == KG_CPU) test_skip("only a GPU has workspaces");
    enum { N = 5000 };
    kg_array *keys = test_array(KG_I32, DENSE, test_values(N), KG_SHAPE(N)), *values = test_empty();
    use_workspace(256);
    kg_status status = sparse_distinct(keys, values, test_stream);
    CHECK_OK(kg_set_workspace(test_stream, NULL, 0));
    CHECK_STATUS(status, KG_ERR_MEMORY);
    CHECK_ERROR_SAYS("workspace");
    CHECK(values->dtype == KG_NONE);
}

TEST_MAIN(TEST(elementwise), TEST(lengths_follow_the_batch), TEST(bad_arguments),
          TEST(cuda_functions_say_when_there_is_no_gpu), TEST(scratch_functions_give_enough),
          TEST(a_small_workspace_is_refused))
