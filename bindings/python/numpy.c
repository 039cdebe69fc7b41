/* Reads and creates NumPy arrays through the part of its C ABI that versions 1 and 2 share. That needs none
 * of its headers, and is much faster than the buffer protocol, which is the fallback for any other
 * version. */
#include "operand.h"

typedef struct ndarray {
    PyObject head;
    char *data;
    int ndim;
    Py_ssize_t *shape, *strides;
    PyObject *base, *dtype;
    int flags;
} ndarray;

enum { WRITEABLE = 0x400, NEWEST_ABI = 2 };
/* Indices into NumPy's table _ARRAY_API. */
enum { ABI_VERSION = 0, ARRAY_TYPE = 2, DTYPE_TYPE = 3, NEW_FROM_DESCR = 94, SET_BASE_OBJECT = 282 };

static struct {
    PyTypeObject *array_type;
    PyObject *dtype_type, *dtypes[KGPY_NUMBER_TYPES];
    PyObject *(*new_array)(PyTypeObject *type, PyObject *dtype, int ndim, const Py_ssize_t *shape,
                           const Py_ssize_t *strides, void *data, int flags, PyObject *parent);
    int (*set_base)(PyObject *array, PyObject *base);
} numpy;

/* It raises nothing. */
static bool is_loaded(void) {
    if (numpy.array_type) return true;
    PyObject *capsule = kgpy_loaded("numpy._core._multiarray_umath", "_ARRAY_API");
    if (!capsule) capsule = kgpy_loaded("numpy.core._multiarray_umath", "_ARRAY_API");
    void **table = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    Py_XDECREF(capsule);
    PyErr_Clear();
    if (!table || ((unsigned (*)(void))table[ABI_VERSION])() >> 24 > NEWEST_ABI) return false;
    numpy.dtype_type = table[DTYPE_TYPE];
    numpy.new_array = table[NEW_FROM_DESCR];
    numpy.set_base = table[SET_BASE_OBJECT];
    numpy.array_type = table[ARRAY_TYPE];
    return true;
}

PyObject *kgpy_numpy_dtype(kg_dtype dtype) {
    kgpy_struct *entry = kgpy_is_struct(dtype) ? kgpy_find_struct(dtype) : NULL;
    if (!is_loaded() || (kgpy_is_struct(dtype) && !entry)) return NULL;
    PyObject **known = entry ? &entry->numpy_dtype : &numpy.dtypes[dtype - KG_BOOL];
    if (*known) return *known;
    /* bf16 is there only once ml_dtypes has been imported. */
    *known = entry ? PyObject_CallFunction(numpy.dtype_type, "(N)", kgpy_struct_layout(entry->def))
                   : PyObject_CallFunction(numpy.dtype_type, "s", kgpy_type_name(dtype));
    PyErr_Clear();
    return *known;
}

static bool means(PyObject *numpy_dtype, kg_dtype dtype) {
    PyObject *own = kgpy_numpy_dtype(dtype);
    int same = own ? PyObject_RichCompareBool(numpy_dtype, own, Py_EQ) : 0;
    if (same < 0) PyErr_Clear();
    return same == 1;
}

/* Returns KG_NONE, with no error, if nothing matches. The parameter's own types are tried first, since two
 * structs may have the same layout. */
static kg_dtype element_type(const kgpy_operand *operand, PyObject *numpy_dtype) {
    for (int at = 0; at < KGPY_NUMBER_TYPES; at++)
        if (numpy.dtypes[at] == numpy_dtype) return KG_BOOL + (kg_dtype)at;
    for (const kg_dtype *dtype = operand->offered; dtype && *dtype != KG_NONE; dtype++)
        if (means(numpy_dtype, *dtype)) return *dtype;
    for (kg_dtype dtype = KG_BOOL; dtype <= KG_C128; dtype++)
        if (means(numpy_dtype, dtype)) return dtype;
    for (const kgpy_struct *entry = kgpy_structs; entry; entry = entry->next)
        if (means(numpy_dtype, entry->def->dtype)) return entry->def->dtype;
    return KG_NONE;
}

static bool refuse_dtype(const kgpy_operand *operand, PyObject *numpy_dtype) {
    kg_dtype wanted = operand->offered ? operand->offered[0] : KG_NONE;
    PyObject *layout = kgpy_is_struct(wanted) ? kgpy_numpy_dtype(wanted) : NULL;
    if (layout)
        return kgpy_fail(PyExc_TypeError, "%s: %s has the dtype %S, but %s is %S", operand->label.who,
                         operand->label.name, numpy_dtype, kg_dtype_name(wanted), layout);
    return kgpy_fail(PyExc_TypeError, "%s: %s has the dtype %S, which is no element type", operand->label.who,
                     operand->label.name, numpy_dtype);
}

bool kgpy_numpy_element_type(const kgpy_operand *operand, PyObject *numpy_dtype, kg_dtype *out) {
    /* Successive arrays mostly have the same type, so the last one is tried first. */
    static kg_dtype last = KG_F32;
    *out = last;
    if (numpy.dtypes[last - KG_BOOL] == numpy_dtype) return true;
    *out = element_type(operand, numpy_dtype);
    if (*out != KG_NONE && !kgpy_is_struct(*out)) last = *out;
    return *out != KG_NONE || refuse_dtype(operand, numpy_dtype);
}

static bool makes(PyTypeObject *type) {
    return is_loaded() &&
           (PyType_IsSubtype(type, numpy.array_type) || kgpy_derives_from(type, "numpy", "generic"));
}

static bool open_ndarray(kgpy_operand *operand) {
    const ndarray *array = (const ndarray *)operand->object;
    bool is_scalar = !PyObject_TypeCheck(operand->object, numpy.array_type);
    if (!is_scalar && Py_TYPE(operand->object) != numpy.array_type &&
        kgpy_derives_from(Py_TYPE(operand->object), "numpy.ma", "MaskedArray"))
        return kgpy_fail(PyExc_TypeError, "%s: %s has a mask, which ops do not read; use filled() or data",
                         operand->label.who, operand->label.name);
    if (is_scalar) {
        operand->held = PyObject_CallMethod(operand->object, "__array__", NULL);
        if (!operand->held || !PyObject_TypeCheck(operand->held, numpy.array_type))
            return kgpy_refuse(operand->label, operand->object, "an array");
        array = (const ndarray *)operand->held;
    }
    kg_dtype dtype;
    if (!kgpy_numpy_element_type(operand, array->dtype, &dtype)) return false;
    operand->read_only = is_scalar || !(array->flags & WRITEABLE);
    return kgpy_view_memory(operand, array->data, dtype, KG_CPU, array->ndim, array->shape, array->strides);
}

PyObject *kgpy_numpy_array(const kg_array *view, PyObject *owner) {
    Py_ssize_t shape[KG_MAX_DIMS], strides[KG_MAX_DIMS], size = (Py_ssize_t)kg_dtype_size(view->dtype);
    for (int axis = 0; axis < view->ndim; axis++) {
        shape[axis] = view->shape[axis];
        strides[axis] = view->strides[axis] * size;
    }
    PyObject *dtype = Py_NewRef(kgpy_numpy_dtype(view->dtype));
    if (!view->data) return numpy.new_array(numpy.array_type, dtype, view->ndim, shape, NULL, NULL, 0, NULL);
    PyObject *array =
        numpy.new_array(numpy.array_type, dtype, view->ndim, shape, strides, view->data, WRITEABLE, NULL);
    if (array && numpy.set_base(array, Py_NewRef(owner))) Py_CLEAR(array);
    return array;
}

const kgpy_framework kgpy_numpy = {makes, open_ndarray, NULL, NULL, NULL};
