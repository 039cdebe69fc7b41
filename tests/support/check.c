/* The checks, and their messages. */
#include "testing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

void test_check_status(const char *file, int line, const char *what, kg_status got, kg_status wanted) {
    if (got == wanted) return;
    test_fail(file, line, "%s gave status %d, not %d: %s", what, got, wanted, got ? kg_error() : "no error");
}

void test_check_bad_index(const char *file, int line, const char *what, kg_status got) {
    if (test_device != KG_CPU) {
        test_check_status(file, line, what, got, KG_OK);
        got = kg_sync(test_stream);
    }
    test_check_status(file, line, what, got, KG_ERR_INDEX);
    test_check_status(file, line, "the wait after a reported index", kg_sync(test_stream), KG_OK);
}

void test_check_error_says(const char *file, int line, const char *text) {
    if (!strstr(kg_error(), text)) test_fail(file, line, "\"%s\" does not say \"%s\"", kg_error(), text);
}

static bool is_near(real got, real wanted, real distance) {
    if (isnan(got) || isnan(wanted)) return isnan(got) && isnan(wanted);
    return got == wanted || (isfinite(wanted) && fabsl(got - wanted) <= distance);
}

void test_check_near(const char *file, int line, const char *what, real got, real wanted, real distance) {
    if (!is_near(got, wanted, distance)) test_fail(file, line, "%s is %.21Lg, not %.21Lg", what, got, wanted);
}

void test_check_shape(const char *file, int line, const char *what, const kg_array *a, int ndim,
                      const int64_t *shape) {
    if (a->ndim != ndim) test_fail(file, line, "%s has %d axes, not %d", what, a->ndim, ndim);
    for (int axis = 0; axis < ndim; axis++) {
        int64_t length = a->shape[axis];
        if (axis == 0) CHECK_OK(kg_length(a, &length, test_stream));
        if (length != shape[axis])
            test_fail(file, line, "axis %d of %s has length %" PRId64 ", not %" PRId64, axis, what, length,
                      shape[axis]);
    }
}

static void check_size(const char *file, int line, const char *what, const kg_array *a, int64_t count) {
    test_check_status(file, line, "the wait for the result", kg_sync(test_stream), KG_OK);
    int64_t size = test_size(a);
    if (size != count) test_fail(file, line, "%s has %" PRId64 " elements, not %" PRId64, what, size, count);
}

void test_check_values(const char *file, int line, const char *what, const kg_array *a, const real *wanted,
                       int64_t count, real relative, real absolute) {
    check_size(file, line, what, a, count);
    const real *got = test_read(a);
    int parts = test_parts(a->dtype);
    for (int64_t i = 0; i < count * parts; i++)
        if (!is_near(got[i], wanted[i], relative * fabsl(wanted[i]) + absolute))
            test_fail(file, line, "element %" PRId64 " of %" PRId64 " in %s (%s) is %.21Lg, not %.21Lg",
                      i / parts, count, what, kg_dtype_name(a->dtype), got[i], wanted[i]);
}

void test_check_bytes(const char *file, int line, const char *what, const kg_array *a, const void *wanted,
                      int64_t count) {
    check_size(file, line, what, a, count);
    const unsigned char *got = test_download(a), *bytes = wanted;
    size_t size = kg_dtype_size(a->dtype);
    for (size_t i = 0; i < (size_t)count * size; i++)
        if (got[i] != bytes[i])
            test_fail(file, line, "byte %zu of element %zu of %" PRId64 " in %s is 0x%02x, not 0x%02x",
                      i % size, i / size, count, what, got[i], bytes[i]);
}
