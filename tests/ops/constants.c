/* @specialize: a call takes the variant with its constants, or else the general one, and all give the same
 * results. KG_TRACE tells which one ran. */
#include "constants.kg.h"
#include "testing.h"
#include <stdlib.h>
#include <string.h>

/* Ends the trace of a call that gave this status. `variant` is what its line must have between the module's
 * name and the device. */
static kg_status expect_variant(kg_status status, const char *variant) {
    const char *line = test_end_trace();
    char wanted[128];
    snprintf(wanted, sizeof wanted, "kgen: constants_%s on ", variant);
    test_context("wanted '%s' in the trace '%s'", wanted, line);
    CHECK(strncmp(line, wanted, strlen(wanted)) == 0);
    return status;
}
#define RUNS(variant, call) (test_begin_trace(), expect_variant(call, variant))

static void a_length_chooses_for_each_type(void) {
    FOR_EACH(kg_dtype, dtype, KG_I32, KG_F64)
    FOR_EACH(int64_t, d, 1, 3, 4, 63, 64, 65)
    FOR_LAYOUTS(layout) {
        /* The batch has the constants' lengths too, which must not count. */
        int64_t size = d * 64 * 3;
        real *x = test_whole_numbers(size), *wanted = test_values(size);
        for (int64_t row = 0; row < size; row += d) {
            real highest = x[row];
            for (int64_t j = 0; j < d; j++) highest = x[row + j] > highest ? x[row + j] : highest;
            for (int64_t j = 0; j < d; j++) wanted[row + j] = x[row + j] - highest;
        }
        char variant[64];
        snprintf(variant, sizeof variant, "centre_%s%s", kg_dtype_name(dtype),
                 d == 3    ? " with d = 3"
                 : d == 64 ? " with d = 64"
                           : "");
        kg_array *in = test_array(dtype, layout, x, KG_SHAPE(3, 64, d)), *y = test_empty();
        CHECK_OK(RUNS(variant, constants_centre(in, y, test_stream)));
        CHECK_VALUES(y, wanted, size);
        test_release();
    }
}

static void several_names_must_all_match(void) {
    enum { N = 301 };
    real *x = test_whole_numbers(N);
    kg_array *in = test_array(KG_I32, DENSE, x, KG_SHAPE(N));
    for (int k = 0; k <= 4; k++)
        for (int step = 1; step <= 3; step++) {
            int length = (N - k) / step;
            real *wanted = test_values(length);
            for (int i = 0; i < length; i++)
                for (int j = 0; j < k; j++) wanted[i] += x[i * step + j];
            char variant[64] = "window_sums";
            if ((k == 0 || k == 3) && step <= 2)
                snprintf(variant, sizeof variant, "window_sums with k = %d, step = %d", k, step);
            kg_array *y = test_empty();
            CHECK_OK(RUNS(variant, constants_window_sums(in, k, (uint8_t)step, y, test_stream)));
            CHECK_VALUES(y, wanted, length);
        }
}

static void a_constant_keeps_its_type(void) {
    kg_array *x = TEST_LIST(KG_I8, -128, -1, 2, 127), *y = test_empty();
    CHECK_OK(RUNS("scale with by = 100", constants_scale(x, 100, y, test_stream)));
    CHECK_LIST(y, -12800, -100, 200, 12700);
    CHECK_OK(RUNS("scale", constants_scale(x, 200, y, test_stream)));
    CHECK_LIST(y, -25600, -200, 400, 25400);
}

static void a_bad_index_is_reported_only_if_it_is_read(void) {
    kg_array *x = TEST_LIST(KG_I32, 1, 2), *never = TEST_LIST(KG_BOOL, 0, 0), *y = test_empty();
    CHECK_OK(RUNS("pick with n = 2, at = -1", constants_pick(x, never, -1, y, test_stream)));
    CHECK_LIST(y, 7, 7);
    kg_array *once = TEST_LIST(KG_BOOL, 0, 1);
    CHECK_BAD_INDEX(RUNS("pick with n = 2, at = 5", constants_pick(x, once, 5, y, test_stream)));
    kg_array *longer = TEST_LIST(KG_I32, 1, 2, 3, 40, 5, 600);
    CHECK_OK(RUNS("pick", constants_pick(longer, once, 5, y, test_stream)));
    CHECK_LIST(y, 7, 640);
}

static void a_capacity_is_not_a_length(void) {
    kg_array *x = TEST_LIST(KG_I32, 5, -2, 9, 30), *y = test_empty(), *total = test_empty();
    CHECK_OK(RUNS("positive with n = 4", constants_positive(x, y, total, test_stream)));
    CHECK_LIST(y, 5, 9, 30);
    CHECK_LIST(total, 42);
    test_counted(x, 3);
    CHECK_OK(RUNS("positive", constants_positive(x, y, total, test_stream)));
    CHECK_LIST(y, 5, 9);
    CHECK_LIST(total, 12);
}

static void other_lengths_may_have_counts(void) {
    kg_array *bin = test_counted(TEST_LIST(KG_U8, 3, 0, 3, 1, 200), 4), *counts = test_empty();
    CHECK_OK(RUNS("histogram with bins = 4", constants_histogram(bin, 4, counts, test_stream)));
    CHECK_LIST(counts, 1, 1, 0, 2);
    kg_array *x =
        test_counted(test_array(KG_I32, DENSE, VALUES(1, 5, 2, 9, 7, 8, 0, 0, 0), KG_SHAPE(3, 3)), 2);
    kg_array *y = test_empty();
    CHECK_OK(RUNS("centre_i32 with d = 3", constants_centre(x, y, test_stream)));
    CHECK_LIST(y, -4, 0, -3, 0, -2, -1);
}

static void typed_functions_choose_too(void) {
    bool on_cpu = test_device == KG_CPU;
    kg_array *x = TEST_LIST(KG_I8, 1, -2, 3), *y = TEST_LIST(KG_I32, 0, 0, 0);
    CHECK_OK(RUNS("scale with by = 100", on_cpu
                                             ? constants_scale_cpu(x->data, 100, y->data, 3)
                                             : constants_scale_cuda(x->data, 100, y->data, 3, test_stream)));
    CHECK_LIST(y, 100, -200, 300);
    CHECK_OK(RUNS("centre_i32 with d = 3",
                  on_cpu ? constants_centre_i32_cpu(y->data, y->data, 1, 3)
                         : constants_centre_i32_cuda(y->data, y->data, 1, 3, test_stream)));
    CHECK_LIST(y, -200, -500, 0);
}

static void a_bad_call_gets_the_usual_error(void) {
    kg_array *y = test_empty(), *short_output = TEST_LIST(KG_I32, 0, 0);
    CHECK_STATUS(constants_centre(test_array(KG_I32, DENSE, VALUES(1), 0, NULL), y, test_stream),
                 KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("must have at least 1 axis: [.., d]");
    CHECK_STATUS(constants_positive(NULL, y, test_empty(), test_stream), KG_ERR_ARGUMENT);
    CHECK_ERROR_SAYS("x is NULL");
    CHECK_STATUS(constants_histogram(TEST_LIST(KG_U8, 1), 4, short_output, test_stream), KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("counts has shape (2), but bin gives (4)");
    CHECK_STATUS(constants_window_sums(short_output, 3, 1, y, test_stream), KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("which is -1 here");
}

int main(int argc, char **argv) {
    static const test_case cases[] = {
        TEST(a_length_chooses_for_each_type), TEST(several_names_must_all_match),
        TEST(a_constant_keeps_its_type),      TEST(a_bad_index_is_reported_only_if_it_is_read),
        TEST(a_capacity_is_not_a_length),     TEST(other_lengths_may_have_counts),
        TEST(typed_functions_choose_too),     TEST(a_bad_call_gets_the_usual_error)};
    setenv("KG_TRACE", "1", 1);
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
