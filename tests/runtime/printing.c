/* kg_print. */
#include "common.h"
#include <kgen/kernel/record.h>
#include <math.h>
#include <stdlib.h>

static const char *printed(const kg_array *a) {
    enum { CAPACITY = 8192 };
    char *text = test_alloc(CAPACITY, 1);
    FILE *file = fmemopen(text, CAPACITY - 1, "w");
    kg_status status = kg_print(file, a, test_stream);
    fclose(file);
    CHECK_OK(status);
    return text;
}

static void check_prints(const kg_array *a, const char *wanted) {
    const char *text = printed(a);
    if (strcmp(text, wanted) != 0) test_fail(__FILE__, __LINE__, "it prints\n%sand not\n%s", text, wanted);
}

static void integers_and_truth(void) {
    check_prints(TEST_LIST(KG_BOOL, 1, 0), "[ true, false]\n");
    check_prints(TEST_LIST(KG_I8, -128, 0, 127), "[-128,    0,  127]\n");
    check_prints(TEST_LIST(KG_U16, 65535), "[65535]\n");
    check_prints(TEST_LIST(KG_I64, INT64_MIN), "[-9223372036854775808]\n");
    check_prints(TEST_LIST(KG_U64, UINT64_MAX), "[18446744073709551615]\n");
}

static void floats_take_the_fewest_digits(void) {
    check_prints(TEST_LIST(KG_F32, 0.1, 100, -0.0), "[0.1, 100,  -0]\n");
    check_prints(TEST_LIST(KG_F64, 0.1 + 0.2), "[0.30000000000000004]\n");
    check_prints(TEST_LIST(KG_F64, 5e-324, 1e300), "[5e-324, 1e+300]\n");
    check_prints(TEST_LIST(KG_F32, NAN, INFINITY, -INFINITY), "[ nan,  inf, -inf]\n");
    check_prints(TEST_LIST(KG_F16, 0.1, 0x1p-24, -INFINITY), "[  0.1, 6e-08,  -inf]\n");
    check_prints(TEST_LIST(KG_BF16, 3.14, -2), "[3.14,   -2]\n");
    check_prints(TEST_LIST(KG_C64, 1, -2.5, 0.1, 3), "[1-2.5i, 0.1+3i]\n");
}

static void floats_read_back_exactly(void) {
    for (int turn = 0; turn < 200; turn++) {
        double value = ldexp(test_random_between(-1, 1), (int)test_random_below(200) - 100);
        CHECK(strtod(printed(test_array(KG_F64, DENSE, VALUES(value), 0, NULL)), NULL) == value);
        CHECK(strtof(printed(test_array(KG_F32, DENSE, VALUES(value), 0, NULL)), NULL) == (float)value);
    }
}

static void axes_in_any_layout(void) {
    FOR_LAYOUTS(layout) {
        check_prints(test_upload(KG_I32, layout, counting(8, 5), KG_SHAPE(2, 2, 2)),
                     "[[[ 5,  6],\n  [ 7,  8]],\n\n [[ 9, 10],\n  [11, 12]]]\n");
    }
    check_prints(test_upload(KG_I32, DENSE, counting(1, 7), 0, NULL), "7\n");
    check_prints(test_upload(KG_I32, DENSE, NULL, KG_SHAPE(3, 0)), "[]\n");
    check_prints(test_counted(counting_array(DENSE, 5000, 0), 2), "[0, 1]\n");
    check_prints(test_counted(counting_array(DENSE, 5, 0), 0), "[]\n");
}

static void large_arrays_are_abridged(void) {
    check_prints(counting_array(REVERSED, 1001, 0), "[   0,    1,    2, ...,  998,  999, 1000]\n");
    check_prints(test_upload(KG_I32, TRANSPOSED, counting(2000, 0), KG_SHAPE(1000, 2)),
                 "[[   0,    1],\n [   2,    3],\n [   4,    5],\n ...,\n"
                 " [1994, 1995],\n [1996, 1997],\n [1998, 1999]]\n");
    const char *whole = printed(counting_array(DENSE, 1000, 0));
    CHECK(!strstr(whole, "...") && strstr(whole, "500") && strcspn(whole, "\n") <= 100);

    /* Only what is shown is fetched. */
    kg_array vast = *counting_array(DENSE, 1, 4);
    vast.shape[0] = INT64_C(1) << 50, vast.strides[0] = 0;
    check_prints(&vast, "[4, 4, 4, ..., 4, 4, 4]\n");
}

static void structs_show_their_fields(void) {
    typedef struct mark {
        float x;
        int16_t at[2];
    } mark;
    static const int64_t pair[] = {2};
    static const kg_field_def fields[] = {{"x", KG_F32, offsetof(mark, x), 0, NULL},
                                          {"at", KG_I16, offsetof(mark, at), 1, pair}};
    static kg_record_def record = {"Mark", KG_RECORD_BIT | 2 << 24 | sizeof(mark), 2, fields, NULL};
    kg_array *a = test_upload(record.dtype, STRIDED, (mark[]){{0.5F, {1, -2}}, {0, {3, 4}}}, KG_SHAPE(2));
    check_prints(a, "[{0000003f0100feff},\n {0000000003000400}]\n");
    kg_register_record(&record);
    const char *text = printed(a);
    kg_unregister_record(&record);
    CHECK(strcmp(text, "[{x: 0.5, at: [1, -2]},\n {x: 0, at: [3, 4]}]\n") == 0);
}

static void bad_arguments(void) {
    kg_array *a = TEST_LIST(KG_I32, 1);
    CHECK_REFUSED(kg_print(NULL, a, test_stream), KG_ERR_ARGUMENT, "file is NULL");
    CHECK_REFUSED(kg_print(stdout, test_empty(), test_stream), KG_ERR_ARGUMENT, "kg_print: a is empty");
    FILE *read_only = fmemopen(test_alloc(8, 1), 8, "r");
    kg_status status = kg_print(read_only, a, test_stream);
    fclose(read_only);
    CHECK_REFUSED(status, KG_ERR_ARGUMENT, "cannot be written");
}

TEST_MAIN(TEST(integers_and_truth), TEST(floats_take_the_fewest_digits), TEST(floats_read_back_exactly),
          TEST(axes_in_any_layout), TEST(large_arrays_are_abridged), TEST(structs_show_their_fields),
          TEST(bad_arguments))
