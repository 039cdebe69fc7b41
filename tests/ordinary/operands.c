#include "operands.h"

#include <inttypes.h>

/* LAYOUTS stands for a mixture. Large operands get only the first few. */
static const test_layout ARRANGEMENTS[] = {DENSE, LAYOUTS, PADDED, UNALIGNED, STRIDED, REVERSED, TRANSPOSED};
enum { LARGE = 10000, FEW_ARRANGEMENTS = 2 };

static const int64_t *current_lengths;
static int64_t largest;
static test_layout current_layout;
static int placed;

operand zeros(kg_dtype dtype, int ndim, const int64_t *shape) {
    operand x = {.dtype = dtype, .ndim = ndim, .size = 1};
    for (int axis = 0; axis < ndim; axis++) {
        x.shape[axis] = shape[axis];
        x.size *= shape[axis];
    }
    x.at = test_values(x.size);
    if (x.size > largest) largest = x.size;
    return x;
}

operand zeros_like(operand model) { return zeros(model.dtype, model.ndim, model.shape); }

operand between(kg_dtype dtype, real low, real high, int ndim, const int64_t *shape) {
    operand x = zeros(dtype, ndim, shape);
    x.at = test_random(dtype, x.size, low, high);
    return x;
}

operand whole_numbers(kg_dtype dtype, int64_t low, int64_t high, int ndim, const int64_t *shape) {
    operand x = zeros(dtype, ndim, shape);
    for (int64_t at = 0; at < x.size; at++) x.at[at] = (real)(low + test_random_below(high - low + 1));
    return x;
}

const int64_t *begin_size(const int64_t *lengths) {
    test_release();
    largest = 0;
    current_lengths = lengths;
    return lengths;
}

bool begin_arrangement(int number) {
    if (number == (largest > LARGE ? FEW_ARRANGEMENTS : COUNT_OF(ARRANGEMENTS))) return false;
    current_layout = ARRANGEMENTS[number];
    placed = 0;
    test_context("the lengths that begin %" PRId64 ", %" PRId64 ", %" PRId64 ", laid out %s",
                 current_lengths[0], current_lengths[1], current_lengths[2],
                 current_layout == LAYOUTS ? "in a mixture" : test_layout_name(current_layout));
    return true;
}

static test_layout next_layout(void) {
    return current_layout == LAYOUTS ? (test_layout)((PADDED + placed++) % LAYOUTS) : current_layout;
}

kg_array *input(operand x) { return test_array(x.dtype, next_layout(), x.at, x.ndim, x.shape); }

kg_array *output(operand wanted) {
    return test_upload(wanted.dtype, next_layout(), NULL, wanted.ndim, wanted.shape);
}
