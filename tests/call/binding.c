/* What a call accepts, and what it says when it refuses. */
#include "binding.kg.h"
#include "testing.h"

#include <float.h>
#include <kgen/kernel/embed.h>
#include <math.h>

static kg_array *bytes(int ndim, const int64_t *shape) {
    return test_upload(KG_U8, DENSE, NULL, ndim, shape);
}

static void check_held(kg_dtype dtype, kg_scalar value, real wanted) {
    test_context("%s, %Lg", kg_dtype_name(dtype), wanted);
    kg_array *y = test_empty();
    CHECK_OK(binding_hold(test_device, dtype, value, y, test_stream));
    CHECK_EQ(test_read(y)[0], wanted);
}

static void check_not_held(kg_dtype dtype, kg_scalar value, const char *message) {
    kg_array *y = test_empty();
    CHECK_STATUS(binding_hold(test_device, dtype, value, y, test_stream), KG_ERR_TYPE);
    CHECK_ERROR_SAYS(message);
    CHECK(y->dtype == KG_NONE);
}

static void scalars_that_fit_are_converted(void) {
    check_held(KG_BOOL, kg_real(1), 1);
    check_held(KG_I8, kg_int(-128), -128);
    check_held(KG_I8, kg_uint(127), 127);
    check_held(KG_U8, kg_complex(255, 0), 255);
    check_held(KG_U8, kg_real(-0.0), 0);
    check_held(KG_I64, kg_real(-0x1p63), INT64_MIN);
    check_held(KG_U64, kg_uint(UINT64_MAX), UINT64_MAX);
    check_held(KG_F32, kg_real(0.1), 0.1F);
    check_held(KG_C64, kg_int(-3), -3);
    /* By way of a double this would round twice, to 2^60. */
    check_held(KG_F32, kg_int((INT64_C(1) << 60) + (INT64_C(1) << 36) + 1), 0x1p60 + 0x1p37);
}

static void scalars_that_do_not_fit_are_named(void) {
    check_not_held(KG_BOOL, kg_int(2), "value is 2, which bool cannot hold");
    check_not_held(KG_I8, kg_int(-129), "value is -129, which i8");
    check_not_held(KG_U8, kg_int(300), "value is 300, which u8");
    check_not_held(KG_U8, kg_real(2.5), "value is 2.5, which u8");
    check_not_held(KG_U64, kg_int(-1), "value is -1, which u64");
    check_not_held(KG_U64, kg_real(0x1p64), "which u64");
    check_not_held(KG_I64, kg_uint(UINT64_C(1) << 63), "value is 9223372036854775808, which i64");
    check_not_held(KG_I64, kg_real(NAN), "nan, which i64");
    check_not_held(KG_F32, kg_complex(1, 2), "value is 1+2i, which f32");
    check_not_held(KG_F64, kg_int(1), "is f64, but T must be bool | i8 | u8 | i64 | u64 | f32 | c64");
    CHECK_STATUS(binding_hold(test_device, KG_U8, (kg_scalar){0}, test_empty(), test_stream),
                 KG_ERR_ARGUMENT);
}

static void finite_numbers_do_not_become_infinite(void) {
    check_not_held(KG_F32, kg_real(1e40), "value is 1e+40, which f32 cannot hold");
    check_not_held(KG_C64, kg_complex(1, -1e40), "which c64");
    check_held(KG_F32, kg_real(-INFINITY), -INFINITY);
    check_held(KG_F32, kg_real(0x1.fffffefp127), FLT_MAX);
    kg_array *y = test_empty();
    CHECK_STATUS(binding_hold_real(test_device, KG_F32, -0x1.ffffffp127, y, test_stream), KG_ERR_TYPE);
    CHECK_OK(binding_hold_real(test_device, KG_F64, 1e40, y, test_stream));
    CHECK_LIST(y, 1e40);

    kg_scalar fits = kg_int(65519), too_large = kg_int(65520), huge = kg_real(FLT_MAX);
    uint16_t bits = 0;
    CHECK(kg_store_scalar(&fits, KG_F16, &bits) && bits == 0x7BFF);
    CHECK(!kg_store_scalar(&too_large, KG_F16, &bits) && !kg_store_scalar(&huge, KG_BF16, &bits));
}

static void lengths_from_values_are_checked(void) {
    kg_array *y = test_empty();
    CHECK_STATUS(binding_grid(test_device, -2, 3, y, test_stream), KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("which is -6");
    CHECK_STATUS(binding_grid(test_device, INT64_C(1) << 32, UINT64_C(1) << 32, y, test_stream),
                 KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("too large");
    CHECK_STATUS(binding_grid(test_device, 1, UINT64_MAX, y, test_stream), KG_ERR_SHAPE);
    CHECK_STATUS(binding_grid(test_device, 1 << 26, 1 << 26, y, test_stream), KG_ERR_MEMORY);
    CHECK_OK(binding_grid(test_device, 2, 2, y, test_stream));
    CHECK_LIST(y, 1, 1, 1, 1);
}

static void a_wrong_shape_is_traced_to_its_source(void) {
    kg_array *x = bytes(KG_SHAPE(3, 5)), *pairs = bytes(KG_SHAPE(5, 2)), *y = test_empty();
    CHECK_STATUS(binding_trim(x, bytes(KG_SHAPE(4, 2)), y, test_stream), KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("pairs has shape (4, 2), but is declared [n, 2], so axis 0 must be 5 (n comes from x");
    CHECK_STATUS(binding_trim(x, bytes(KG_SHAPE(5, 3)), y, test_stream), KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("axis 1 must be 2");
    CHECK_STATUS(binding_trim(x, bytes(KG_SHAPE(1, 5, 2)), y, test_stream), KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("must have 2 axes");
    CHECK_STATUS(binding_trim(bytes(0, NULL), pairs, y, test_stream), KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("must have at least 1 axis");
    CHECK_STATUS(binding_trim(bytes(KG_SHAPE(1)), bytes(KG_SHAPE(1, 2)), y, test_stream), KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("which is -1");
    CHECK_STATUS(binding_trim(x, pairs, bytes(KG_SHAPE(3, 4)), test_stream), KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("binding_trim: y has shape (3, 4), but x and pairs give (3, 3)");
    CHECK_STATUS(binding_outer(bytes(KG_SHAPE(1, 1, 1, 1, 1, 1, 1, 1)), bytes(KG_SHAPE(2)), y, test_stream),
                 KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("y would have 9 axes");
    CHECK(y->dtype == KG_NONE);
}

TEST_MAIN(TEST(scalars_that_fit_are_converted), TEST(scalars_that_do_not_fit_are_named),
          TEST(finite_numbers_do_not_become_infinite), TEST(lengths_from_values_are_checked),
          TEST(a_wrong_shape_is_traced_to_its_source))
