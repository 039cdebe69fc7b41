/* What the tests of the standard library share. */
#ifndef KGEN_TESTS_STD_COMMON_H
#define KGEN_TESTS_STD_COMMON_H
#include "oracle.h"

#include <math.h>

/* Long enough for whole vectors on every device, with some left over. */
enum { LENGTH = 2051 };

static const kg_dtype numbers[] = {KG_F32, KG_F64, KG_I32, KG_I64};
/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name takes none */
#define FOR_FIRST(dtype, count)                                                                              \
    for (kg_dtype dtype##_k = 0, dtype; dtype##_k < (count) && (dtype = numbers[dtype##_k]); dtype##_k++)
/* NOLINTEND(bugprone-macro-parentheses) */
#define FOR_FLOATS(dtype) FOR_FIRST(dtype, 2)
#define FOR_NUMBERS(dtype) FOR_FIRST(dtype, 4)

typedef kg_status unary_op(const kg_array *x, kg_array *y, kg_stream stream);
typedef kg_status binary_op(const kg_array *a, const kg_array *b, kg_array *y, kg_stream stream);

static inline kg_array *vector_of(kg_dtype dtype, const real *values) {
    return test_array(dtype, DENSE, values, KG_SHAPE(LENGTH));
}

static inline kg_array *apply(unary_op *op, const kg_array *x) {
    kg_array *y = test_empty();
    CHECK_OK(op(x, y, test_stream));
    return y;
}

static inline kg_array *combine(binary_op *op, const kg_array *a, const kg_array *b) {
    kg_array *y = test_empty();
    CHECK_OK(op(a, b, y, test_stream));
    return y;
}

/* LENGTH whole numbers and halves with many repeats. Floats begin with their special values: a `stride` of 1
 * and one of SPECIAL_VALUES meet in every pair. */
static inline real *operands(kg_dtype dtype, int stride) {
    real *values = test_values(LENGTH);
    const real edges[] = {test_lowest(dtype), test_highest(dtype), -1, 0, 1};
    for (int i = 0; i < LENGTH; i++) {
        int special = i / stride % SPECIAL_VALUES;
        real small = (real)(test_random_below(41) - 20);
        if (test_is_float(dtype))
            values[i] = i < SPECIAL_VALUES * SPECIAL_VALUES ? special_value(dtype, special) : small / 2;
        else
            values[i] = special < COUNT_OF(edges) ? edges[special] : small;
    }
    return values;
}

/* Checks that `array` has this type and LENGTH elements, each equal to an expression of i. */
#define CHECK_EACH(array, type, expression)                                                                  \
    do {                                                                                                     \
        const kg_array *checked = array;                                                                     \
        real *each = test_values(LENGTH);                                                                    \
        for (int i = 0; i < LENGTH; i++) each[i] = test_round(type, expression);                             \
        CHECK_EQ(checked->dtype, type);                                                                      \
        CHECK_VALUES(checked, each, LENGTH);                                                                 \
    } while (0)

#endif
