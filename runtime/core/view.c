/* The public functions that make views. They only compute a new shape, strides and address. */
#include "runtime/core/view.h"
#include "runtime/core/dtype.h"

typedef enum mistake {
    BAD_SOURCE,
    WRAP_RANK,
    WRAP_SHAPE,
    SLICE_AXIS,
    SLICE_STEP,
    SLICE_RANGE,
    SLICE_COUNTED,
    SELECT_AXIS,
    SELECT_RANGE,
    SELECT_COUNTED,
    TRANSPOSE_AXIS,
    TRANSPOSE_COUNTED,
    RESHAPE_SIZE,
    RESHAPE_STRIDES,
    RESHAPE_COUNTED,
    MISTAKES
} mistake;

static const char *const reasons[MISTAKES] = {
    [BAD_SOURCE] = "it was made from a NULL, empty or malformed array",
    [WRAP_RANK] = "kg_wrap was given no shape, or a number of axes outside 0 to 8",
    [WRAP_SHAPE] = "kg_wrap was given a length below 0, or a shape whose size overflows",
    [SLICE_AXIS] = "kg_slice was given an axis that the array lacks",
    [SLICE_STEP] = "kg_slice was given a step of 0",
    [SLICE_RANGE] = "kg_slice was given positions outside the axis",
    [SLICE_COUNTED] = "kg_slice cannot cut a counted axis; use kg_to first",
    [SELECT_AXIS] = "kg_select was given an axis that the array lacks",
    [SELECT_RANGE] = "kg_select was given an index outside the axis",
    [SELECT_COUNTED] = "kg_select cannot drop a counted axis; use kg_to first",
    [TRANSPOSE_AXIS] = "kg_transpose was given an axis that the array lacks",
    [TRANSPOSE_COUNTED] = "kg_transpose cannot move a counted axis; use kg_to first",
    [RESHAPE_SIZE] = "kg_reshape was given a shape that is malformed or has another size",
    [RESHAPE_STRIDES] = "kg_reshape cannot give that shape without a copy; use kg_to first",
    [RESHAPE_COUNTED] = "kg_reshape cannot change a counted axis; use kg_to first",
};

static kg_array bad_view(mistake made) { return (kg_array){.ndim = INT32_MIN + (int32_t)made}; }

const char *kg_bad_view_reason(const kg_array *a) {
    return a && a->ndim < INT32_MIN + MISTAKES ? reasons[a->ndim - INT32_MIN] : NULL;
}

/* The first mistake in a chain of views is the one to report. */
static kg_array pass_on(const kg_array *source) {
    return kg_bad_view_reason(source) ? *source : bad_view(BAD_SOURCE);
}

static kg_array view_of(const kg_array *a) {
    kg_array view = *a;
    view.owner = NULL;
    return view;
}

static bool has_axis(const kg_array *a, int axis) { return axis >= 0 && axis < a->ndim; }

static bool is_shape(int ndim, const int64_t *shape) {
    return ndim == 0 || (ndim > 0 && ndim <= KG_MAX_DIMS && shape);
}

static void advance(kg_array *view, int axis, int64_t index) {
    if (kg_size(view))
        view->data = (char *)view->data + index * view->strides[axis] * (int64_t)kg_element_size(view->dtype);
}

void kg_lay_out(kg_array *a, const int *order) {
    int64_t stride = 1;
    for (int at = a->ndim - 1; at >= 0; at--) {
        int axis = order ? order[at] : at;
        a->strides[axis] = stride;
        if (a->shape[axis]) stride *= a->shape[axis];
    }
}

kg_array kg_wrap(const void *data, kg_dtype dtype, kg_device device, int ndim, const int64_t *shape,
                 const int64_t *strides) {
    if (!is_shape(ndim, shape)) return bad_view(WRAP_RANK);
    if (!kg_shape_fits(1, ndim, shape)) return bad_view(WRAP_SHAPE);
    kg_array view = {.data = (void *)data, .dtype = dtype, .device = device, .ndim = ndim};
    for (int axis = 0; axis < ndim; axis++) {
        view.shape[axis] = shape[axis];
        if (strides) view.strides[axis] = strides[axis];
    }
    if (!strides) kg_lay_out(&view, NULL);
    return view;
}

kg_array kg_slice(const kg_array *a, int axis, int64_t start, int64_t stop, int64_t step) {
    if (!kg_is_well_formed(a)) return pass_on(a);
    if (!has_axis(a, axis)) return bad_view(SLICE_AXIS);
    if (step == 0) return bad_view(SLICE_STEP);
    int64_t extent = a->shape[axis];
    bool forward = step > 0;
    if (start < (forward ? 0 : -1) || start > extent) return bad_view(SLICE_RANGE);

    uint64_t length = 0;
    if (forward ? start < stop : stop < start) {
        uint64_t magnitude = forward ? (uint64_t)step : -(uint64_t)step;
        uint64_t distance = forward ? (uint64_t)stop - (uint64_t)start : (uint64_t)start - (uint64_t)stop;
        uint64_t steps = (distance - 1) / magnitude;
        if (start < 0 || start == extent ||
            steps * magnitude > (uint64_t)(forward ? extent - 1 - start : start))
            return bad_view(SLICE_RANGE);
        length = steps + 1;
    }
    if (a->count && axis == 0 && ((int64_t)length != extent || (!forward && extent > 1)))
        return bad_view(SLICE_COUNTED);

    kg_array view = view_of(a);
    view.shape[axis] = (int64_t)length;
    advance(&view, axis, start);
    if (length > 1) view.strides[axis] *= step;
    return view;
}

kg_array kg_select(const kg_array *a, int axis, int64_t index) {
    if (!kg_is_well_formed(a)) return pass_on(a);
    if (!has_axis(a, axis)) return bad_view(SELECT_AXIS);
    if (a->count && axis == 0) return bad_view(SELECT_COUNTED);
    if (index < 0 || index >= a->shape[axis]) return bad_view(SELECT_RANGE);
    kg_array view = view_of(a);
    advance(&view, axis, index);
    for (view.ndim--; axis < view.ndim; axis++) {
        view.shape[axis] = view.shape[axis + 1];
        view.strides[axis] = view.strides[axis + 1];
    }
    view.shape[axis] = view.strides[axis] = 0;
    return view;
}

kg_array kg_transpose(const kg_array *a, int axis1, int axis2) {
    if (!kg_is_well_formed(a)) return pass_on(a);
    if (!has_axis(a, axis1) || !has_axis(a, axis2)) return bad_view(TRANSPOSE_AXIS);
    if (a->count && (axis1 == 0) != (axis2 == 0)) return bad_view(TRANSPOSE_COUNTED);
    kg_array view = view_of(a);
    view.shape[axis1] = a->shape[axis2], view.strides[axis1] = a->strides[axis2];
    view.shape[axis2] = a->shape[axis1], view.strides[axis2] = a->strides[axis1];
    return view;
}

/* Finds strides for the view's shape, or returns false. It works from the last axis, on a run of elements
 * with one stride: old axes are merged into the run while they are contiguous with it, and new axes are split
 * off it. Neither array has size 0. */
static bool restride(kg_array *view, const kg_array *a) {
    int old = a->ndim;
    int64_t left = 1, stride = 1; /* of the run */
    for (int axis = view->ndim - 1; axis >= 0; axis--) {
        int64_t length = view->shape[axis];
        while (left % length) {
            if (a->shape[--old] == 1) continue;
            int64_t next;
            if (left == 1)
                stride = a->strides[old];
            else if (__builtin_mul_overflow(stride, left, &next) || next != a->strides[old])
                return false;
            left *= a->shape[old];
        }
        view->strides[axis] = stride;
        left /= length;
        if (left > 1) stride *= length;
    }
    return true;
}

kg_array kg_reshape(const kg_array *a, int ndim, const int64_t *shape) {
    if (!kg_is_well_formed(a)) return pass_on(a);
    kg_array view = kg_wrap(a->data, a->dtype, a->device, ndim, shape, NULL);
    if (kg_bad_view_reason(&view) || kg_size(&view) != kg_size(a)) return bad_view(RESHAPE_SIZE);
    if (a->count && (ndim == 0 || shape[0] != a->shape[0])) return bad_view(RESHAPE_COUNTED);
    view.count = a->count;
    return !kg_size(a) || restride(&view, a) ? view : bad_view(RESHAPE_STRIDES);
}
