/* Arrays that own their memory, and what else the runtime's tests share. */
#ifndef KGEN_TESTS_RUNTIME_COMMON_H
#define KGEN_TESTS_RUNTIME_COMMON_H
#include "testing.h"
#include <string.h>

#define MIB ((size_t)1 << 20)

static inline void need_gpu(void) {
    if (test_device == KG_CPU) test_skip("this needs a GPU");
}

static inline kg_stats stats(void) { return kg_get_stats(test_device); }

static inline kg_array *new_array(kg_dtype dtype, kg_device device, int ndim, const int64_t *shape) {
    kg_array *a = test_empty();
    CHECK_OK(kg_new(dtype, device, ndim, shape, a, test_stream));
    return a;
}

static inline kg_array *new_pinned(kg_dtype dtype, int ndim, const int64_t *shape) {
    kg_array *a = test_empty();
    CHECK_OK(kg_new_pinned(dtype, ndim, shape, a));
    return a;
}

/* The numbers first, first + 1, ... */
static inline int32_t *counting(int64_t count, int32_t first) {
    int32_t *values = (int32_t *)test_alloc(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) values[i] = first + (int32_t)i;
    return values;
}

static inline kg_array *counting_array(test_layout layout, int64_t count, int32_t first) {
    return test_upload(KG_I32, layout, counting(count, first), KG_SHAPE(count));
}

static inline bool is_unchanged(const kg_array *a, const kg_array *before) {
    return memcmp(a, before, sizeof *a) == 0;
}

#define CHECK_REFUSED(call, status, text) (CHECK_STATUS(call, status), CHECK_ERROR_SAYS(text))

#endif
