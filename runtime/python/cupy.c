/* CuPy. */
#include "operand.h"

static struct { PyObject *empty, *device_type, *current_stream, *dlpack, *ptr, *unordered; } cupy;

static bool load(void) {
    if (cupy.unordered) return true;
    cupy.empty = kgpy_loaded("cupy", "empty");
    cupy.device_type = kgpy_loaded("cupy.cuda", "Device");
    cupy.current_stream = kgpy_loaded("cupy.cuda", "get_current_stream");
    if (!cupy.empty || !cupy.device_type || !cupy.current_stream)
        return kgpy_fail(PyExc_RuntimeError, "this CuPy lacks empty, cuda.Device or cuda.get_current_stream");
    cupy.dlpack = PyUnicode_InternFromString("__dlpack__");
    cupy.ptr = PyUnicode_InternFromString("ptr");
    if (cupy.dlpack && cupy.ptr) cupy.unordered = Py_BuildValue("{si}", "stream", -1);
    return cupy.unordered != NULL;
}

static bool makes(PyTypeObject *type) { return kgpy_derives_from(type, "cupy", "ndarray"); }

static bool open_ndarray(kgpy_operand *operand) {
    PyObject *method = load() ? PyObject_GetAttr(operand->object, cupy.dlpack) : NULL;
    PyObject *capsule = method ? kgpy_call_with(method, PyTuple_New(0), Py_NewRef(cupy.unordered)) : NULL;
    Py_XDECREF(method);
    if (!kgpy_view_capsule(operand, capsule)) return false;
    /* CuPy divides a stride in bytes as if it had no sign. Multiplying it back wraps to what it was. */
    int64_t size = (int64_t)kg_dtype_size(operand->view.dtype);
    for (int axis = 0; axis < operand->view.ndim; axis++)
        operand->view.strides[axis] =
            (int64_t)((uint64_t)operand->view.strides[axis] * (uint64_t)size) / size;
    return true;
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

const kgpy_framework kgpy_cupy = {makes, open_ndarray, current_stream, allocate};
