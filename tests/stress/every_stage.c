/* The faults of docs/internals/faults.md that any kind of stage could have, tried on each. */
#include "floats.kg.h"
#include "stage_ops.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Weak, since a build without CUDA links this too. */
__attribute__((weak)) int cudaSetDevice(int index);
__attribute__((weak)) int cudaGetDevice(int *index);
__attribute__((weak)) int cudaGetLastError(void);

static int64_t length(void) { return test_simulated ? 300 : 8001; }

static void check_call(const stage_op *op, int64_t n, test_layout in, kg_array *y) {
    const int64_t *values = stage_input(n);
    CHECK_OK(op->call(test_upload(KG_I64, in, values, KG_SHAPE(n)), y, test_stream));
    check_stage_result(op, values, n, y);
}

static void nothing_to_do(void) {
    FOR_STAGE_OPS(op) {
        test_context("%s", op->name);
        check_call(op, 0, DENSE, test_empty());
        check_call(op, 0, DENSE, stage_output(op, DENSE, 0));
    }
}

static void unaligned_and_negative_strides(void) {
    FOR_STAGE_OPS(op) FOR_EACH(int64_t, n, 3, 128, length()) {
        FOR_EACH(test_layout, in, DENSE, UNALIGNED, REVERSED)
        FOR_EACH(test_layout, out, UNALIGNED, REVERSED) {
            test_context("%s of %d, %s to %s", op->name, (int)n, test_layout_name(in), test_layout_name(out));
            check_call(op, n, in, stage_output(op, out, n));
        }
        test_release();
    }
}

static void outputs_that_overlap_the_input(void) {
    int64_t n = length();
    const int64_t slices[][3] = {{1, n + 1, 1}, {0, n, 1}, {2, n + 2, 1}, {n, 0, -1}};
    FOR_STAGE_OPS(op) for (int s = 0; s < COUNT_OF(slices); s++) {
        test_context("%s into slice %d", op->name, s);
        const int64_t *values = stage_input(n), *at = slices[s];
        kg_array *all = test_upload(KG_I64, DENSE, NULL, KG_SHAPE(n + 2)), x = kg_slice(all, 0, 1, n + 1, 1);
        kg_array y =
            op->result == ONE_VALUE ? kg_select(all, 0, at[0]) : kg_slice(all, 0, at[0], at[1], at[2]);
        test_overwrite(&x, values);
        CHECK_OK(op->call(&x, op->result == COUNTED ? test_counted(&y, 0) : &y, test_stream));
        check_stage_result(op, values, n, &y);
    }
}

static void wrong_outputs_are_left_unchanged(void) {
    FOR_STAGE_OPS(op) {
        test_context("%s", op->name);
        kg_array *x = TEST_LIST(KG_I64, 2, 0, 1), *too_short = TEST_LIST(KG_I64, 7, 8),
                 *unsigned_y = TEST_LIST(KG_U64, 7, 8, 9);
        CHECK_STATUS(op->call(x, unsigned_y, test_stream), KG_ERR_TYPE);
        CHECK_STATUS(op->call(x, too_short, test_stream), KG_ERR_SHAPE);
        CHECK_LIST(unsigned_y, 7, 8, 9);
        CHECK_LIST(too_short, 7, 8);
    }
}

static void impossible_sizes_are_refused(void) {
    kg_array x =
        kg_wrap(TEST_LIST(KG_I64, 0)->data, KG_I64, test_device, KG_SHAPE(INT64_C(1) << 50), (int64_t[]){0});
    FOR_STAGE_OPS(op) {
        test_context("%s", op->name);
        kg_array *y = test_empty();
        if (op->result != ONE_VALUE) CHECK_STATUS(op->call(&x, y, test_stream), KG_ERR_MEMORY);
        CHECK(y->dtype == KG_NONE);
    }
}

static void a_bad_index_is_reported_and_the_next_call_works(void) {
    FOR_STAGE_OPS(op) FOR_EACH(int64_t, bad, -1, -(INT64_C(1) << 32), INT64_C(1) << 32, 3) {
        if (!op->indexes || (bad > 0 && strcmp(op->name, "segments") == 0))
            continue; /* its range is then empty */
        test_context("%s at %lld", op->name, (long long)bad);
        CHECK_BAD_INDEX(op->call(TEST_LIST(KG_I64, 0, bad, 1), stage_output(op, DENSE, 3), test_stream));
        check_call(op, 3, DENSE, test_empty());
    }
}

static void a_stale_cuda_error_is_not_ours(void) {
    if (test_device == KG_CPU) test_skip("this needs a GPU");
    FOR_STAGE_OPS(op) {
        test_context("%s", op->name);
        int pending = cudaSetDevice(1000);
        check_call(op, length(), DENSE, test_empty());
        CHECK(pending != 0 && cudaGetLastError() == pending);
    }
}

static void another_gpu_stays_current(void) {
    if (test_device == KG_CPU || kg_gpu_count() < 2) test_skip("this needs two GPUs");
    CHECK_EQ(cudaSetDevice(1), 0);
    FOR_STAGE_OPS(op) check_call(op, length(), DENSE, test_empty());
    test_release();
    int current = -1;
    CHECK(cudaGetDevice(&current) == 0 && cudaSetDevice(0) == 0);
    CHECK_EQ(current, 1);
    CHECK_EQ(kg_get_stats(KG_CUDA(1)).allocations, 0);
}

static void graphs_replay_on_new_data(void) {
    int64_t n = length();
    FOR_STAGE_OPS(op) {
        test_context("%s", op->name);
        kg_array *x = test_upload(KG_I64, DENSE, NULL, KG_SHAPE(n)), *y = stage_output(op, DENSE, n);
        test_begin_capture();
        CHECK_OK(op->call(x, y, test_stream));
        test_end_capture();
        size_t reserved = kg_get_stats(test_device).reserved;
        for (int round = 0; round < 4; round++) {
            const int64_t *values = stage_input(n);
            test_overwrite(x, values);
            for (int replay = 0; replay < (test_small ? 2 : 250); replay++) test_replay();
            check_stage_result(op, values, n, y);
        }
        CHECK_EQ(kg_get_stats(test_device).reserved, reserved);
        test_release();
    }
}

/* Large enough for the parent to have started worker threads, which the child lacks. */
static bool works_in_a_child(const stage_op *op, const kg_array *x, const int64_t *values, int64_t n) {
    kg_array host = kg_wrap(values, KG_I64, KG_CPU, KG_SHAPE(n), NULL), y = {0};
    if (test_device != KG_CPU && op->call(x, &y, test_stream) != KG_ERR_NO_GPU) return false;
    int64_t *wanted = test_alloc(n, sizeof *wanted), count = op->expect(values, n, wanted);
    return op->call(&host, &y, NULL) == KG_OK && memcmp(y.data, wanted, (size_t)count * sizeof *wanted) == 0;
}

static void a_forked_child_has_only_the_cpu(void) {
    int64_t n = test_device == KG_CPU ? 70000 : length();
    const int64_t *values = stage_input(n);
    const kg_array *x = test_upload(KG_I64, DENSE, values, KG_SHAPE(n));
    FOR_STAGE_OPS(op) {
        test_context("%s", op->name);
        kg_array *y = test_empty();
        CHECK_OK(op->call(x, y, test_stream));
        pid_t child = fork();
        if (child == 0) _exit(works_in_a_child(op, x, values, n) ? EXIT_SUCCESS : EXIT_FAILURE);
        int status = -1;
        CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
        check_stage_result(op, values, n, y);
    }
}

/* A naive f32 sum of ones stops growing at 2^24, and one in bf16 at 256. */
static void no_sum_stalls(void) {
    int64_t n = test_simulated ? 4096 : INT64_C(1) << 25;
    FOR_EACH(kg_dtype, dtype, KG_BF16, KG_F32, KG_C64) {
        test_context("%s", kg_dtype_name(dtype));
        const kg_array *one = test_array(dtype, DENSE, VALUES(1, 1), KG_SHAPE(1));
        kg_array ones = kg_wrap(one->data, dtype, test_device, KG_SHAPE(n), (int64_t[]){0});
        kg_array *whole = test_empty(), *ranges = test_empty();
        CHECK_OK(floats_sums(&ones, TEST_LIST(KG_I64, n), whole, ranges, test_stream));
        CHECK_VALUES(whole, VALUES(n, n), 1);
        CHECK_VALUES(ranges, VALUES(n, n), 1);
    }
}

static void no_stage_skips_a_nan(void) {
    int64_t n = length();
    FOR_EACH(kg_dtype, dtype, KG_F16, KG_F64) FOR_EACH(int64_t, at, 1, 40, n - 1) {
        test_context("%s, NaN at %d", kg_dtype_name(dtype), (int)at);
        real *x = test_values(n), *nans = test_values(n), *wanted = test_values(n);
        for (int64_t i = 0; i < n; i++) x[i] = 1, nans[i] = NAN, wanted[i] = i < at ? 1 : NAN;
        x[at] = NAN;
        kg_array *ranges = test_empty(), *gaps = test_empty(), *running = test_empty(),
                 *scattered = test_empty();
        CHECK_OK(floats_tops(test_array(dtype, DENSE, x, KG_SHAPE(n)), TEST_LIST(KG_I64, at, at + 1, n),
                             ranges, gaps, running, scattered, test_stream));
        CHECK_LIST(ranges, 1, NAN, NAN);
        CHECK_VALUES(gaps, nans, n);
        CHECK_VALUES(running, wanted, n);
        CHECK_LIST(scattered, NAN);
    }
}

TEST_MAIN(TEST(nothing_to_do), TEST(unaligned_and_negative_strides), TEST(outputs_that_overlap_the_input),
          TEST(wrong_outputs_are_left_unchanged), TEST(impossible_sizes_are_refused),
          TEST(a_bad_index_is_reported_and_the_next_call_works), TEST(a_stale_cuda_error_is_not_ours),
          TEST(another_gpu_stays_current), TEST(graphs_replay_on_new_data),
          TEST(a_forked_child_has_only_the_cpu), TEST(no_sum_stalls), TEST(no_stage_skips_a_nan))
