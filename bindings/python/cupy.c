/* CuPy. An array is read from its attributes, because its DLPack tensor divides strides by the element's size
 * and drops any remainder. */
#include "operand.h"

static struct {
    PyObject *empty, *device_type, *current_stream;
    PyObject *data, *ptr, *device_id, *dtype, *shape, *strides; /* names */
} cupy;

static bool load(void) {
    if (cupy.strides) return true;
    cupy.empty = kgpy_loaded("cupy", "empty");
    cupy.device_type = kgpy_loaded("cupy.cuda", "Device");
    cupy.current_stream = kgpy_loaded("cupy.cuda", "get_current_stream");
    if (!cupy.empty || !cupy.device_type || !cupy.current_stream)
        return kgpy_fail(PyExc_RuntimeError, "this CuPy lacks empty, cuda.Device or cuda.get_current_stream");
    return (cupy.data = PyUnicode_InternFromString("data")) &&
           (cupy.ptr = PyUnicode_InternFromString("ptr")) &&
           (cupy.device_id = PyUnicode_InternFromString("device_id")) &&
           (cupy.dtype = PyUnicode_InternFromString("dtype")) &&
           (cupy.shape = PyUnicode_InternFromString("shape")) &&
           (cupy.strides = PyUnicode_InternFromString("strides"));
}

static bool makes(PyTypeObject *type) { return kgpy_derives_from(type, "cupy", "ndarray"); }

static bool read_memory(PyObject *array, void **data, kg_device *gpu) {
    PyObject *pointer = PyObject_GetAttr(array, cupy.data);
    PyObject *address = pointer ? PyObject_GetAttr(pointer, cupy.ptr) : NULL;
    PyObject *index = address ? PyObject_GetAttr(pointer, cupy.device_id) : NULL;
    *data = index ? PyLong_AsVoidPtr(address) : NULL;
    *gpu = KG_CUDA(index ? (int)PyLong_AsLong(index) : 0);
    Py_XDECREF(index);
    Py_XDECREF(address);
    Py_XDECREF(pointer);
    return !PyErr_Occurred();
}

static int read_axes(PyObject *array, PyObject *name, Py_ssize_t numbers[KG_MAX_DIMS]) {
    PyObject *tuple = PyObject_GetAttr(array, name);
    int count = tuple ? kgpy_read_axes(tuple, numbers) : -1;
    Py_XDECREF(tuple);
    return count;
}

static bool open_ndarray(kgpy_operand *operand) {
    PyObject *array = operand->object, *numpy_dtype = load() ? PyObject_GetAttr(array, cupy.dtype) : NULL;
    kg_dtype dtype;
    bool typed = numpy_dtype && kgpy_numpy_element_type(operand, numpy_dtype, &dtype);
    Py_XDECREF(numpy_dtype);
    void *data;
    kg_device gpu;
    if (!typed || !read_memory(array, &data, &gpu)) return false;
    Py_ssize_t shape[KG_MAX_DIMS], strides[KG_MAX_DIMS];
    int ndim = read_axes(array, cupy.shape, shape);
    return ndim >= 0 && read_axes(array, cupy.strides, strides) >= 0 &&
           kgpy_view_memory(operand, data, dtype, gpu, ndim, shape, strides);
}

static bool current_stream(kg_device gpu, kgpy_stream *out) {
    PyObject *stream = load() ? PyObject_CallFunction(cupy.current_stream, "i", gpu - KG_CUDA(0)) : NULL;
    PyObject *number = stream ? PyObject_GetAttr(stream, cupy.ptr) : NULL;
    void *handle = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(number);
    if (PyErr_Occurred()) Py_CLEAR(stream);
    *out = (kgpy_stream){handle, stream};
    return stream != NULL;
}

/* cupy.empty takes no strides, so the axes are allocated in their order in memory, and then put back. */
static PyObject *allocate_here(const kg_array *layout) {
    int64_t place[KG_MAX_DIMS], shape[KG_MAX_DIMS];
    bool row_major = true;
    for (int axis = 0; axis < layout->ndim; axis++) {
        place[axis] = 0;
        for (int other = 0; other < layout->ndim; other++)
            place[axis] += layout->strides[other] > layout->strides[axis] ||
                           (layout->strides[other] == layout->strides[axis] && other < axis);
        shape[place[axis]] = layout->shape[axis];
        row_major &= place[axis] == axis;
    }
    PyObject *dense = PyObject_CallFunction(cupy.empty, "Ns", kgpy_tuple_of(layout->ndim, shape),
                                            kgpy_type_name(layout->dtype));
    if (!dense || row_major) return dense;
    PyObject *array = PyObject_CallMethod(dense, "transpose", "(N)", kgpy_tuple_of(layout->ndim, place));
    Py_DECREF(dense);
    return array;
}

static PyObject *allocate(const kg_array *layout) {
    PyObject *device =
        load() ? PyObject_CallFunction(cupy.device_type, "i", layout->device - KG_CUDA(0)) : NULL;
    PyObject *entered = device ? PyObject_CallMethod(device, "__enter__", NULL) : NULL, *array = NULL;
    if (entered) {
        array = allocate_here(layout);
        PyObject *type, *error, *traceback;
        PyErr_Fetch(&type, &error, &traceback);
        Py_XDECREF(PyObject_CallMethod(device, "__exit__", "OOO", Py_None, Py_None, Py_None));
        PyErr_Restore(type, error, traceback);
    }
    Py_XDECREF(entered);
    Py_XDECREF(device);
    return array;
}

const kgpy_framework kgpy_cupy = {makes, open_ndarray, current_stream, allocate, open_ndarray};
