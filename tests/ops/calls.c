/* The rules of a call, on real ops: broadcasting, output policies, shared memory and refusals. */
#include "basics.kg.h"
#include "fields.kg.h"
#include "tensors.kg.h"
#include "testing.h"

static kg_status add(const kg_array *x, const kg_array *y, kg_array *z) {
    return basics_axpy(kg_int(1), x, y, z, test_stream);
}

static void broadcasts_both_ways(void) {
    kg_array *z = test_empty();
    CHECK_OK(add(test_array(KG_F32, DENSE, VALUES(0, 10), KG_SHAPE(2, 1)),
                 test_array(KG_F32, DENSE, VALUES(1, 2), KG_SHAPE(1, 2)), z));
    CHECK_SHAPE(z, 2, 2);
    CHECK_LIST(z, 1, 2, 11, 12);
}

/* The position in an operand of the result's element i. The operand's axes outside `kept` have length 1. */
static int64_t operand_position(int64_t i, const int64_t shape[3], int kept) {
    int64_t position = 0, stride = 1;
    for (int axis = 2; axis >= 0; i /= shape[axis--]) {
        if (!(kept >> axis & 1)) continue;
        position += i % shape[axis] * stride;
        stride *= shape[axis];
    }
    return position;
}

/* x is broadcast by having length 1, and y by having stride 0. */
static void check_broadcast(const int64_t shape[3], int x_kept, int y_kept) {
    int64_t size = shape[0] * shape[1] * shape[2], x_shape[3], y_shape[3];
    for (int axis = 0; axis < 3; axis++) {
        x_shape[axis] = x_kept >> axis & 1 ? shape[axis] : 1;
        y_shape[axis] = y_kept >> axis & 1 ? shape[axis] : 1;
    }
    real *x = test_whole_numbers(size), *y = test_whole_numbers(size), *wanted = test_values(size);
    for (int64_t i = 0; i < size; i++)
        wanted[i] = x[operand_position(i, shape, x_kept)] + y[operand_position(i, shape, y_kept)];
    kg_array stretched = *test_array(KG_F32, DENSE, y, 3, y_shape), *z = test_empty();
    for (int axis = 0; axis < 3; axis++) {
        if (y_shape[axis] == 1) stretched.strides[axis] = 0;
        stretched.shape[axis] = shape[axis];
    }
    CHECK_OK(add(test_array(KG_F32, DENSE, x, 3, x_shape), &stretched, z));
    CHECK_VALUES(z, wanted, size);
    test_release();
}

static void broadcasts_along_any_axes(void) {
    static const int64_t shapes[][3] = {{3, 5, 64}, {4, 33, 7}, {2, 9, 1028}};
    for (int s = 0; s < COUNT_OF(shapes) - test_small; s++) {
        for (int pair = 0; pair < 64; pair += test_small ? 5 : 1) {
            test_context("shape %d, axis masks %d and %d", s, pair / 8, pair % 8);
            check_broadcast(shapes[s], pair / 8, pair % 8);
        }
    }
}

static void zero_d_stays_zero_d(void) {
    kg_array *y = test_empty();
    CHECK_OK(basics_exp(test_array(KG_F64, DENSE, VALUES(0), 0, NULL), y, test_stream));
    CHECK_EQ(y->ndim, 0);
    CHECK_LIST(y, 1);
}

static void a_host_value_is_read_at_the_call(void) {
    float value = 5;
    kg_array host = kg_wrap(&value, KG_F32, KG_CPU, 0, NULL, NULL), *z = test_empty();
    CHECK_OK(add(&host, TEST_LIST(KG_F32, 1, 2, 3), z));
    *(volatile float *)&value = 100;
    CHECK_EQ(z->device, test_device);
    CHECK_LIST(z, 6, 7, 8);
}

static void nothing_to_do_launches_nothing(void) {
    kg_array *flat = test_array(KG_F32, DENSE, NULL, KG_SHAPE(0)), *y = test_empty();
    kg_array *deep = test_array(KG_F32, DENSE, NULL, KG_SHAPE(3, 0, 2)), *z = test_empty();
    uint64_t launches = kg_get_stats(test_device).launches;
    CHECK_OK(basics_exp(flat, y, test_stream));
    CHECK_OK(add(deep, deep, z));
    CHECK_EQ(kg_get_stats(test_device).launches, launches);
    CHECK_SHAPE(y, 0);
    CHECK_SHAPE(z, 3, 0, 2);
}

static void fused_ops_launch_once_and_never_wait(void) {
    if (test_device == KG_CPU) test_skip("only a GPU has launches to save");
    kg_array *x = test_array(KG_F32, DENSE, test_whole_numbers(800), KG_SHAPE(8, 100));
    kg_array *y = test_array(KG_F32, DENSE, NULL, KG_SHAPE(8, 100)), row = kg_select(x, 0, 0);
    kg_stats before = kg_get_stats(test_device);
    CHECK_OK(add(x, x, y));
    CHECK_OK(tensors_softmax(x, y, test_stream));
    CHECK_OK(tensors_layer_norm(x, &row, &row, 1, y, test_stream));
    kg_stats after = kg_get_stats(test_device);
    CHECK_EQ(after.launches - before.launches, 3);
    CHECK_EQ(after.waits, before.waits);
    CHECK_EQ(after.allocations, before.allocations);
}

static void like_keeps_the_memory_order(void) {
    kg_array *x = test_array(KG_F64, TRANSPOSED, test_values(12), KG_SHAPE(3, 4));
    kg_array *like = test_empty(), *plain = test_empty();
    CHECK_OK(basics_exp(x, like, test_stream));
    CHECK_OK(add(x, x, plain));
    CHECK(like->strides[0] == 1 && like->strides[1] == 3);
    CHECK(plain->strides[0] == 4 && plain->strides[1] == 1);
}

static void a_wrong_output_is_left_unchanged(void) {
    kg_array *x = TEST_LIST(KG_F32, 1, 2), *wrong_type = TEST_LIST(KG_I8, 7, 8);
    kg_array *wrong_shape = TEST_LIST(KG_U8, 7, 8, 9), *m = test_empty();
    CHECK_STATUS(basics_convert(KG_U8, x, wrong_type, test_stream), KG_ERR_TYPE);
    CHECK_ERROR_SAYS("basics_convert");
    CHECK_ERROR_SAYS("i8");
    CHECK_STATUS(basics_convert(KG_U8, x, wrong_shape, test_stream), KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("(3");
    CHECK_STATUS(basics_frexp(x, m, wrong_type, test_stream), KG_ERR_TYPE);
    CHECK(m->dtype == KG_NONE);
    CHECK_LIST(wrong_type, 7, 8);
    CHECK_LIST(wrong_shape, 7, 8, 9);
}

static void wrong_inputs_are_refused(void) {
    kg_array *x = TEST_LIST(KG_F32, 1, 2), *z = test_empty(), misaligned = *x;
    misaligned.data = (char *)x->data + 1;
    CHECK_STATUS(add(x, TEST_LIST(KG_F64, 1, 2), z), KG_ERR_TYPE);
    CHECK_STATUS(add(x, TEST_LIST(KG_F32, 1, 2, 3), z), KG_ERR_SHAPE);
    CHECK_STATUS(add(x, NULL, z), KG_ERR_ARGUMENT);
    CHECK_STATUS(add(x, x, NULL), KG_ERR_ARGUMENT);
    CHECK_STATUS(add(x, test_empty(), z), KG_ERR_ARGUMENT);
    CHECK_STATUS(add(x, &misaligned, z), KG_ERR_ARGUMENT);
    CHECK_STATUS(basics_exp(TEST_LIST(KG_I32, 1), z, test_stream), KG_ERR_TYPE);
    CHECK_STATUS(basics_axpy(kg_complex(1, 1), x, x, z, test_stream), KG_ERR_TYPE);
    CHECK_STATUS(tensors_dot(x, TEST_LIST(KG_F32, 1), z, test_stream),
                 KG_ERR_SHAPE); /* n does not broadcast */
    if (test_device != KG_CPU) {
        kg_array host = kg_wrap((float[]){1, 2}, KG_F32, KG_CPU, KG_SHAPE(2), NULL);
        CHECK_STATUS(add(x, &host, z), KG_ERR_DEVICE);
    }
    CHECK(z->dtype == KG_NONE);
}

static void each_policy_keeps_its_word(void) {
    kg_array *two = TEST_LIST(KG_F32, 1, 2), *three = TEST_LIST(KG_F32, 1, 2, 3), *y = test_empty();
    CHECK_STATUS(basics_bias_gelu(two, two, y, test_stream), KG_ERR_ARGUMENT);
    CHECK_OK(add(three, three, y));
    const void *block = y->data;
    CHECK_STATUS(add(two, two, y), KG_ERR_SHAPE);
    CHECK_OK(basics_convert(KG_U8, two, y, test_stream));
    CHECK(y->dtype == KG_U8 && y->data == block);
    CHECK_LIST(y, 1, 2);

    real *many = test_whole_numbers(5000);
    CHECK_OK(basics_convert(KG_F32, test_array(KG_F32, DENSE, many, KG_SHAPE(50, 100)), y, test_stream));
    CHECK_SHAPE(y, 50, 100);
    CHECK_VALUES(y, many, 5000);
    CHECK_STATUS(basics_convert(KG_F16, y, y, test_stream), KG_ERR_TYPE); /* shared memory is never resized */
}

static void inout_is_never_broadcast_or_allocated(void) {
    basics_Adam with = {1, 0, 0, 0};
    kg_array *w = TEST_LIST(KG_F32, 1, 2), *m = TEST_LIST(KG_F32, 0, 0), *v = TEST_LIST(KG_F32, 0, 0);
    kg_array *one = TEST_LIST(KG_F32, 4);
    CHECK_STATUS(basics_adam(w, m, TEST_LIST(KG_F32, 0), one, with, test_stream), KG_ERR_SHAPE);
    CHECK_STATUS(basics_adam(w, m, test_empty(), one, with, test_stream), KG_ERR_ARGUMENT);
    CHECK_STATUS(basics_adam(w, m, m, one, with, test_stream), KG_ERR_OVERLAP);
    CHECK_OK(basics_adam(w, m, v, one, with, test_stream));
    CHECK_LIST(w, 0, 1);
}

static void the_same_view_costs_nothing(void) {
    FOR_LAYOUTS(layout) {
        real *x = test_whole_numbers(3500);
        kg_array *a = test_array(KG_F32, layout, x, KG_SHAPE(50, 70));
        uint64_t allocations = kg_get_stats(test_device).allocations;
        CHECK_OK(add(a, a, a));
        CHECK_EQ(kg_get_stats(test_device).allocations, allocations);
        for (int i = 0; i < 3500; i++) x[i] *= 2;
        CHECK_VALUES(a, x, 3500);
    }
}

static void a_matrix_plus_its_transpose_into_itself(void) {
    FOR_EACH(int64_t, n, 2, 100) {
        real *x = test_whole_numbers(n * n), *wanted = test_values(n * n);
        for (int64_t i = 0; i < n * n; i++) wanted[i] = x[i] + x[i % n * n + i / n];
        kg_array *a = test_array(KG_F64, DENSE, x, KG_SHAPE(n, n)), transposed = kg_transpose(a, 0, 1);
        CHECK_OK(add(a, &transposed, a));
        CHECK_VALUES(a, wanted, n * n);
    }
}

static void shifted_and_broadcast_views_of_the_output(void) {
    enum { N = 9000 };
    FOR_EACH(int, from, 0, 1) {
        real *x = test_whole_numbers(N + 1), *wanted = test_values(N);
        for (int i = 0; i < N; i++) wanted[i] = x[from + i] + x[1];
        kg_array *a = test_array(KG_F32, DENSE, x, KG_SHAPE(N + 1)), second = kg_select(a, 0, 1);
        kg_array in = kg_slice(a, 0, from, from + N, 1), out = kg_slice(a, 0, 1 - from, 1 - from + N, 1);
        CHECK_OK(add(&in, &second, &out));
        CHECK_VALUES(&out, wanted, N);
    }
}

static void stencils_and_reductions_into_their_input(void) {
    enum { SIDE = 70 };
    real *u = test_whole_numbers((int64_t)SIDE * SIDE), *sums = test_values(SIDE);
    kg_array *field = test_array(KG_F64, DENSE, u, KG_SHAPE(SIDE, SIDE)), *apart = test_empty();
    kg_array rows = kg_slice(field, 0, 1, SIDE - 1, 1), interior = kg_slice(&rows, 1, 1, SIDE - 1, 1);
    CHECK_OK(fields_laplace(field, 1, apart, test_stream));
    CHECK_OK(fields_laplace(field, 1, &interior, test_stream));
    CHECK_VALUES(&interior, test_read(apart), kg_size(apart));

    u = test_read(field);
    for (int i = 0; i < SIDE * SIDE; i++) sums[i / SIDE] += u[i];
    kg_array last_row = kg_select(field, 0, SIDE - 1);
    CHECK_OK(tensors_row_sums(field, &last_row, test_stream));
    CHECK_VALUES(&last_row, sums, SIDE);
}

static void outputs_may_interleave_but_not_overlap(void) {
    kg_array *table = test_array(KG_F32, DENSE, VALUES(1, 0, 0, 2, 0, 0), KG_SHAPE(2, 3));
    kg_array w = kg_select(table, 1, 0), m = kg_select(table, 1, 1), v = kg_select(table, 1, 2);
    CHECK_OK(basics_adam(&w, &m, &v, TEST_LIST(KG_F32, 4, -3), (basics_Adam){1, 0, 0, 0}, test_stream));
    CHECK_LIST(table, 0, 4, 16, 3, -3, 9);

    kg_array one_place = kg_wrap(table->data, KG_F32, test_device, KG_SHAPE(2), (int64_t[]){0});
    CHECK_STATUS(basics_exp(TEST_LIST(KG_F32, 1, 2), &one_place, test_stream), KG_ERR_OVERLAP);
    kg_array corner = kg_select(&w, 0, 0);
    CHECK_STATUS(tensors_extremes(TEST_LIST(KG_F32, 1), &corner, &corner, test_empty(), test_stream),
                 KG_ERR_OVERLAP);
}

static void running_out_of_memory_changes_nothing(void) {
    enum { SIDE = 128, ARRAY_BYTES = SIDE * SIDE * sizeof(double) };
    kg_array *c = test_array(KG_F64, DENSE, test_values((int64_t)SIDE * SIDE), KG_SHAPE(SIDE, SIDE));
    kg_array *next = test_empty(), *change = test_empty();
    size_t in_use = kg_get_stats(test_device).in_use;
    int refusals = 0;
    for (size_t capacity = 1; capacity < (size_t)8 * ARRAY_BYTES; capacity += ARRAY_BYTES / 4, refusals++) {
        CHECK_OK(kg_pool_limit(test_device, in_use + capacity));
        kg_status status = fields_cahn_hilliard(c, 1, 1, next, change, test_stream);
        CHECK_OK(kg_pool_limit(test_device, 0));
        if (status == KG_OK) break;
        CHECK_STATUS(status, KG_ERR_MEMORY);
        CHECK(next->dtype == KG_NONE && change->dtype == KG_NONE);
        CHECK_EQ(kg_get_stats(test_device).in_use, in_use);
    }
    CHECK(refusals >= 4);
    CHECK_LIST(change, 0);
}

TEST_MAIN(TEST(broadcasts_both_ways), TEST(broadcasts_along_any_axes), TEST(zero_d_stays_zero_d),
          TEST(a_host_value_is_read_at_the_call), TEST(nothing_to_do_launches_nothing),
          TEST(fused_ops_launch_once_and_never_wait), TEST(like_keeps_the_memory_order),
          TEST(a_wrong_output_is_left_unchanged), TEST(wrong_inputs_are_refused),
          TEST(each_policy_keeps_its_word), TEST(inout_is_never_broadcast_or_allocated),
          TEST(the_same_view_costs_nothing), TEST(a_matrix_plus_its_transpose_into_itself),
          TEST(shifted_and_broadcast_views_of_the_output), TEST(stencils_and_reductions_into_their_input),
          TEST(outputs_may_interleave_but_not_overlap), TEST(running_out_of_memory_changes_nothing))
