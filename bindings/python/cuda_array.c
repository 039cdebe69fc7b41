/* Viewing an object through __cuda_array_interface__, up to version 3, as numba and PyCUDA offer it. That is
 * a dict of an address, a shape, strides in bytes, a type in NumPy's notation and perhaps a stream. */
#include "array.h"

enum { NEWEST_VERSION = 3 };

static bool refuse_entry(const kgpy_operand *operand, const char *key) {
    PyErr_Clear();
    return kgpy_fail(PyExc_TypeError, "%s: %s has a __cuda_array_interface__ without a valid '%s'",
                     operand->label.who, operand->label.name, key);
}

/* Borrowed. NULL if it is missing or None. */
static PyObject *entry(PyObject *interface, const char *key) {
    PyObject *value = PyDict_GetItemString(interface, key);
    return value == Py_None ? NULL : value;
}

static bool read_type(const kgpy_operand *operand, PyObject *interface, kg_dtype *out) {
    PyObject *typestr = entry(interface, "typestr");
    const char *text = typestr ? PyUnicode_AsUTF8AndSize(typestr, NULL) : NULL;
    if (!text) return refuse_entry(operand, "typestr");
    if ((*out = kgpy_type_of_typestr(text)) != KG_NONE) return true;
    /* The typestr of a struct or a bf16 gives only its size, as in "|V2", so the array's `dtype` attribute
     * decides. */
    PyObject *dtype = text[0] && text[1] == 'V' ? PyObject_GetAttrString(operand->object, "dtype") : NULL;
    PyErr_Clear();
    bool known = dtype ? kgpy_numpy_element_type(operand, dtype, out)
                       : kgpy_fail(PyExc_TypeError, "%s: %s has the typestr %R, which is no element type",
                                   operand->label.who, operand->label.name, typestr);
    Py_XDECREF(dtype);
    return known;
}

static bool read_data(kgpy_operand *operand, PyObject *interface, void **data, kg_device *gpu) {
    PyObject *pair = entry(interface, "data"), *address;
    int read_only;
    if (!pair || !PyArg_Parse(pair, "(Op)", &address, &read_only)) return refuse_entry(operand, "data");
    operand->read_only = read_only;
    /* Before version 2, an array with no elements could give None. */
    PyObject *number = address == Py_None ? PyLong_FromLong(0) : PyNumber_Index(address);
    *data = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(number);
    if (PyErr_Occurred()) return refuse_entry(operand, "data");
    *gpu = kgpy_current_gpu();
    return !*data || (kgpy_check(kg_gpu_of_address(*data, gpu)) &&
                      (*gpu != KG_CPU || kgpy_fail(PyExc_ValueError, "%s: %s is at %p, which is on no GPU",
                                                   operand->label.who, operand->label.name, *data)));
}

static bool read_stream(kgpy_operand *operand, PyObject *interface) {
    /* numba gives no stream when it uses the default one, so a missing entry means the default stream. */
    PyObject *handle = entry(interface, "stream");
    kgpy_stream stream = {NULL, NULL};
    if (handle && !kgpy_parse_stream(operand->label, handle, &stream)) return refuse_entry(operand, "stream");
    Py_XDECREF(stream.owner);
    operand->producer_stream = stream.handle;
    return true;
}

static bool check_version_and_mask(const kgpy_operand *operand, PyObject *interface) {
    PyObject *number = entry(interface, "version");
    long version = number ? PyLong_AsLong(number) : -1;
    if (version < 0) return refuse_entry(operand, "version");
    if (version > NEWEST_VERSION)
        return kgpy_fail(PyExc_TypeError,
                         "%s: %s has version %ld of __cuda_array_interface__, but kgen knows %d",
                         operand->label.who, operand->label.name, version, NEWEST_VERSION);
    return !entry(interface, "mask") || kgpy_fail(PyExc_TypeError, "%s: %s has a mask, which ops do not read",
                                                  operand->label.who, operand->label.name);
}

bool kgpy_view_cuda_array(kgpy_operand *operand, PyObject *interface) {
    operand->held = interface;
    if (!PyDict_Check(interface)) return kgpy_refuse(operand->label, operand->object, "an array");
    kg_dtype dtype;
    kg_device gpu;
    void *data;
    if (!check_version_and_mask(operand, interface) || !read_type(operand, interface, &dtype) ||
        !read_data(operand, interface, &data, &gpu) || !read_stream(operand, interface))
        return false;

    Py_ssize_t shape[KG_MAX_DIMS], strides[KG_MAX_DIMS];
    PyObject *lengths = entry(interface, "shape"), *steps = entry(interface, "strides");
    int ndim = lengths ? kgpy_read_axes(lengths, shape) : -1;
    if (ndim < 0) return refuse_entry(operand, "shape");
    if (steps && kgpy_read_axes(steps, strides) != ndim) return refuse_entry(operand, "strides");
    size_t dense = kg_dtype_size(dtype);
    for (int axis = ndim - 1; !steps && ndim <= KG_MAX_DIMS && axis >= 0; axis--) {
        strides[axis] = (Py_ssize_t)dense;
        dense *= (size_t)shape[axis];
    }
    operand->foreign = KGPY_CUDA_ARRAY;
    return kgpy_view_memory(operand, data, dtype, gpu, ndim, shape, strides);
}
