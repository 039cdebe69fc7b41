/* Filling, converting, arithmetic and comparisons. */
#include "common.h"

#include "kg_arith.kg.h"
#include "kg_compare.kg.h"
#include "kg_convert.kg.h"
#include "kg_fill.kg.h"

static void arrays_are_filled(void) {
    static const kg_dtype others[] = {KG_BOOL, KG_U8, KG_F16, KG_BF16};
    for (int k = 0; k < COUNT_OF(others); k++) {
        kg_array *x = vector_of(others[k], test_values(LENGTH));
        CHECK_OK(kg_fill_with(x, kg_int(1), test_stream));
        CHECK_EACH(x, others[k], 1);
    }
    for (kg_dtype dtype = KG_C64; dtype <= KG_C128; dtype++) {
        kg_array *z = TEST_LIST(dtype, 0, 0, 0, 0);
        CHECK_OK(kg_fill_with(z, kg_complex(1.5, -2), test_stream));
        CHECK_LIST(z, 1.5, -2, 1.5, -2);
    }
    FOR_NUMBERS(dtype) {
        kg_array *x = test_array(dtype, STRIDED, operands(dtype, 1), KG_SHAPE(LENGTH));
        CHECK_EACH(apply(kg_fill_zeros_like, x), dtype, 0);
        CHECK_EACH(apply(kg_fill_ones_like, x), dtype, 1);
        CHECK_OK(kg_fill_with(x, kg_int(-7), test_stream));
        CHECK_EACH(x, dtype, -7);
    }
}

static real converted(kg_dtype from, kg_dtype to, real x) {
    if (!test_is_float(from) || test_is_float(to)) return x;
    return isnan(x) ? 0 : fminl(fmaxl(truncl(x), test_lowest(to)), test_highest(to));
}

static void types_convert(void) {
    FOR_NUMBERS(from) FOR_NUMBERS(to) {
        test_context("%s to %s", kg_dtype_name(from), kg_dtype_name(to));
        const real *x = operands(from, 1);
        kg_array *y = test_empty();
        CHECK_OK(kg_convert_to(to, vector_of(from, x), y, test_stream));
        CHECK_EACH(y, to, converted(from, to, x[i]));
    }
    static const kg_dtype narrow[] = {KG_U8, KG_F16, KG_BF16};
    real *x = operands(KG_F32, 1);
    for (int i = SPECIAL_VALUES; i < LENGTH; i++)
        x[i] = ldexpf((float)test_random_between(-1, 1), i % 48 - 28);
    for (int k = 0; k < COUNT_OF(narrow); k++) {
        test_context("%s", kg_dtype_name(narrow[k]));
        kg_array *y = test_empty();
        CHECK_OK(kg_convert_narrow(narrow[k], vector_of(KG_F32, x), y, test_stream));
        CHECK_EACH(y, narrow[k], converted(KG_F32, narrow[k], x[i]));
        CHECK_EACH(apply(kg_convert_widen, y), KG_F32,
                   test_round(narrow[k], converted(KG_F32, narrow[k], x[i])));
    }
    CHECK_LIST(apply(kg_convert_widen, TEST_LIST(KG_BOOL, 1, 0, 1)), 1, 0, 1);
}

/* The operation in the type's own arithmetic: a long double would round twice. */
/* NOLINTBEGIN(bugprone-macro-parentheses): an operator takes none */
#define IN_TYPE(dtype, a, operator, b)                                                                       \
    ((dtype) == KG_F32   ? (real)((float)(a) operator(float)(b))                                             \
     : (dtype) == KG_F64 ? (real)((double)(a) operator(double)(b))                                           \
                         : (real)(int64_t)(__extension__(__int128)(a) operator __extension__(__int128)(b)))
/* NOLINTEND(bugprone-macro-parentheses) */

static real lesser(real a, real b) { return isunordered(a, b) ? NAN : fminl(a, b); }
static real greater(real a, real b) { return isunordered(a, b) ? NAN : fmaxl(a, b); }

static void arithmetic_is_exact(void) {
    FOR_NUMBERS(t) {
        test_context("%s", kg_dtype_name(t));
        const real *a = operands(t, 1), *b = operands(t, SPECIAL_VALUES);
        kg_array *x = vector_of(t, a), *y = vector_of(t, b), *clamped = test_empty();
        CHECK_EACH(combine(kg_arith_add, x, y), t, IN_TYPE(t, a[i], +, b[i]));
        CHECK_EACH(combine(kg_arith_subtract, x, y), t, IN_TYPE(t, a[i], -, b[i]));
        CHECK_EACH(combine(kg_arith_multiply, x, y), t, IN_TYPE(t, a[i], *, b[i]));
        CHECK_EACH(combine(kg_arith_divide, x, y), t,
                   b[i] == 0 && !test_is_float(t) ? 0 : IN_TYPE(t, a[i], /, b[i]));
        CHECK_EACH(combine(kg_arith_min, x, y), t, lesser(a[i], b[i]));
        CHECK_EACH(combine(kg_arith_max, x, y), t, greater(a[i], b[i]));
        CHECK_EACH(apply(kg_arith_negate, x), t, -a[i]);
        CHECK_EACH(apply(kg_arith_abs, x), t, fabsl(a[i]));
        CHECK_EACH(apply(kg_arith_sign, x), t, a[i] > 0 ? 1 : a[i] < 0 ? -1 : a[i]);
        CHECK_OK(kg_arith_clamp(x, kg_int(-3), kg_int(5), clamped, test_stream));
        CHECK_EACH(clamped, t, lesser(greater(a[i], -3), 5));
    }
}

static void div_and_mod_floor(void) {
    FOR_NUMBERS(t) {
        kg_array *a = TEST_LIST(t, 7, -7, 7, -7, 6, 5), *b = TEST_LIST(t, 2, 2, -2, -2, -3, 0);
        CHECK_LIST(combine(kg_arith_div, a, b), 3, -4, -4, 3, -2, test_is_float(t) ? INFINITY : 0);
        CHECK_LIST(combine(kg_arith_mod, a, b), 1, 1, -1, -1, 0, test_is_float(t) ? NAN : 0);
    }
}

static void comparisons_make_masks(void) {
    FOR_NUMBERS(t) {
        test_context("%s", kg_dtype_name(t));
        const real *a = operands(t, 1), *b = operands(t, SPECIAL_VALUES);
        kg_array *x = vector_of(t, a), *y = vector_of(t, b), *chosen = test_empty();
        kg_array *at_most = combine(kg_compare_less_equal, x, y),
                 *at_least = combine(kg_compare_greater_equal, x, y);
        CHECK_EACH(at_most, KG_BOOL, a[i] <= b[i]);
        CHECK_EACH(at_least, KG_BOOL, a[i] >= b[i]);
        CHECK_EACH(combine(kg_compare_less, x, y), KG_BOOL, a[i] < b[i]);
        CHECK_EACH(combine(kg_compare_greater, x, y), KG_BOOL, a[i] > b[i]);
        CHECK_EACH(combine(kg_compare_equal, x, y), KG_BOOL, a[i] == b[i]);
        CHECK_EACH(combine(kg_compare_not_equal, x, y), KG_BOOL, a[i] != b[i]);
        CHECK_EACH(combine(kg_compare_both, at_most, at_least), KG_BOOL, a[i] == b[i]);
        CHECK_EACH(combine(kg_compare_either, at_most, at_least), KG_BOOL, !isunordered(a[i], b[i]));
        CHECK_EACH(apply(kg_compare_invert, at_most), KG_BOOL, !(a[i] <= b[i]));
        CHECK_OK(kg_compare_where(at_most, x, y, chosen, test_stream));
        CHECK_EACH(chosen, t, a[i] <= b[i] ? a[i] : b[i]);
    }
}

TEST_MAIN(TEST(arrays_are_filled), TEST(types_convert), TEST(arithmetic_is_exact), TEST(div_and_mod_floor),
          TEST(comparisons_make_masks))
