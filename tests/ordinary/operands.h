/* Arrays on the host that know their shapes, and a loop that puts them on the device in each layout. */
#ifndef KGEN_TEST_OPERANDS_H
#define KGEN_TEST_OPERANDS_H
#include "testing.h"

typedef struct operand {
    kg_dtype dtype;
    int ndim;
    int64_t shape[KG_MAX_DIMS], size;
    real *at; /* row-major */
} operand;

operand zeros(kg_dtype dtype, int ndim, const int64_t *shape);
operand zeros_like(operand model);
operand between(kg_dtype dtype, real low, real high, int ndim, const int64_t *shape);
operand whole_numbers(kg_dtype dtype, int64_t low, int64_t high, int ndim, const int64_t *shape);
#define ZEROS(dtype, ...) zeros(dtype, KG_SHAPE(__VA_ARGS__))
#define RANDOM(dtype, ...) between(dtype, -1, 1, KG_SHAPE(__VA_ARGS__))
#define WHOLE(dtype, low, high, ...) whole_numbers(dtype, low, high, KG_SHAPE(__VA_ARGS__))

/* A loop over lists of lengths. The last list is large enough for threads and for several tiles, and is left
 * out where tests must be small. */
enum { MOST_LENGTHS = 8 };
#define FOR_SIZES(name, ...)                                                                                 \
    for (const int64_t name##_all[][MOST_LENGTHS] = {__VA_ARGS__}, (*name##_at)[MOST_LENGTHS] = name##_all,  \
                       *name;                                                                                \
         name##_at < name##_all + COUNT_OF(name##_all) - test_small && (name = begin_size(*name##_at));      \
         name##_at++)
const int64_t *begin_size(const int64_t *lengths);

/* A loop over the ways to lay out a call's arrays: all in one layout, or each in another. */
#define FOR_ARRANGEMENTS for (int arrangement = 0; begin_arrangement(arrangement); arrangement++)
bool begin_arrangement(int number);
/* An input with the operand's values, and an output of its shape, in the current arrangement. */
kg_array *input(operand x);
kg_array *output(operand wanted);

/* Within one rounding to the result's type, plus `error` from the arithmetic before that. */
#define CHECK_RESULT(array, wanted, error)                                                                   \
    CHECK_CLOSE(array, (wanted).at, (wanted).size, test_epsilon((wanted).dtype), error)

#endif
