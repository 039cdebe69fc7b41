/* Validates a kg_array. Every call does this for every array, so the test itself only returns a code, and the
 * messages are built out of line. */
#include "runtime/core/array.h"
#include "runtime/core/dtype.h"
#include "runtime/core/error.h"
#include "runtime/core/view.h"

typedef enum flaw {
    NO_FLAW,
    IS_NULL,
    BAD_RANK,
    BAD_DTYPE,
    BAD_DEVICE,
    NEGATIVE_LENGTH,
    TOO_LARGE,
    NO_DATA,
    MISALIGNED,
    BAD_COUNT
} flaw;

static inline flaw find_flaw(const kg_array *a) {
    if (!a) return IS_NULL;
    if (a->ndim < 0 || a->ndim > KG_MAX_DIMS) return BAD_RANK;
    int64_t size = (int64_t)kg_element_size(a->dtype), bytes = size, span = 1;
    if (!size) return BAD_DTYPE;
    if (a->device < KG_CPU) return BAD_DEVICE;

    bool has_elements = true, overflow = false;
    for (int axis = 0; axis < a->ndim; axis++) {
        int64_t length = a->shape[axis], stride = a->strides[axis], reach;
        if (length < 0) return NEGATIVE_LENGTH;
        has_elements &= length > 0;
        if (length <= 1) continue;
        overflow |= __builtin_mul_overflow(bytes, length, &bytes);
        overflow |= __builtin_mul_overflow(stride, stride < 0 ? 1 - length : length - 1, &reach);
        overflow |= __builtin_add_overflow(span, reach, &span);
    }
    if (overflow || __builtin_mul_overflow(span, size, &span)) return TOO_LARGE;
    if (has_elements && !a->data) return NO_DATA;
    if ((uintptr_t)a->data & (kg_element_alignment(a->dtype) - 1)) return MISALIGNED;
    if (a->count && (a->ndim == 0 || (uintptr_t)a->count % sizeof *a->count)) return BAD_COUNT;
    return NO_FLAW;
}

__attribute__((cold, noinline)) static kg_status refuse(const char *who, const char *name, const kg_array *a,
                                                        flaw found) {
    const kg_status bad = KG_ERR_ARGUMENT;
    switch (found) {
    case NO_FLAW: break;
    case IS_NULL: return kg_fail(bad, "%s: %s is NULL", who, name);
    case BAD_RANK:
        if (kg_bad_view_reason(a))
            return kg_fail(bad, "%s: %s is a bad view: %s", who, name, kg_bad_view_reason(a));
        return kg_fail(bad, "%s: %s has %d axes, but an array has 0 to %d", who, name, a->ndim, KG_MAX_DIMS);
    case BAD_DTYPE:
        if (kg_is_empty(a)) return kg_fail(bad, "%s: %s is empty", who, name);
        return kg_fail(bad, "%s: %s has dtype %#llx, which is not a type", who, name,
                       (unsigned long long)a->dtype);
    case BAD_DEVICE:
        return kg_fail(bad, "%s: %s is on device %d, which is not a device", who, name, a->device);
    case NEGATIVE_LENGTH:
        return kg_fail(bad, "%s: %s has shape %s, with a length below 0", who, name,
                       kg_shape_text(a->ndim, a->shape).text);
    case TOO_LARGE:
        return kg_fail(KG_ERR_SHAPE, "%s: %s has shape %s and strides %s, which reach past 2^63 bytes", who,
                       name, kg_shape_text(a->ndim, a->shape).text, kg_shape_text(a->ndim, a->strides).text);
    case NO_DATA:
        return kg_fail(bad, "%s: %s has shape %s, but its data is NULL", who, name,
                       kg_shape_text(a->ndim, a->shape).text);
    case MISALIGNED:
        return kg_fail(bad, "%s: %s is at %p, but %s must be aligned to %zu bytes", who, name, a->data,
                       kg_dtype_name(a->dtype), kg_element_alignment(a->dtype));
    case BAD_COUNT:
        return kg_fail(bad, "%s: %s has a count %s", who, name,
                       a->ndim ? "that is not aligned to 8 bytes" : "but no axis");
    }
    return KG_OK;
}

kg_status kg_check_array(const char *who, const char *name, const kg_array *a) {
    flaw found = find_flaw(a);
    return found ? refuse(who, name, a, found) : KG_OK;
}

bool kg_is_well_formed(const kg_array *a) { return find_flaw(a) == NO_FLAW; }

bool kg_shape_fits(size_t element_size, int ndim, const int64_t *shape) {
    int64_t bytes = (int64_t)element_size;
    for (int axis = 0; axis < ndim; axis++)
        if (shape[axis] < 0 || (shape[axis] && __builtin_mul_overflow(bytes, shape[axis], &bytes)))
            return false;
    return true;
}

int64_t kg_size(const kg_array *a) {
    if (!a || a->dtype == KG_NONE || a->ndim < 0 || a->ndim > KG_MAX_DIMS) return 0;
    int64_t size = 1;
    for (int axis = 0; axis < a->ndim; axis++)
        if (a->shape[axis] < 0 || __builtin_mul_overflow(size, a->shape[axis], &size)) return 0;
    return size;
}
