/* Exports a kgen.Array's memory to other libraries: DLPack, __cuda_array_interface__, the buffer protocol,
 * and NumPy's __array__. */
#include "array.h"

/* ---- DLPack. A tensor holds a reference to its array. */
typedef struct loan {
    union {
        DLManagedTensor plain;
        DLManagedTensorVersioned versioned;
    } as;
    kg_array view;
    PyObject *array;
} loan;

/* Any thread may call this, even after Python has ended. */
static void end_loan(loan *lent) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(lent->array);
        PyGILState_Release(state);
    }
    free(lent);
}

static void delete_plain(DLManagedTensor *tensor) { end_loan(tensor->manager_ctx); }
static void delete_versioned(DLManagedTensorVersioned *tensor) { end_loan(tensor->manager_ctx); }

/* A consumer renames the capsule, and then calls the deleter itself. */
static void drop_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, KGPY_CAPSULE) || PyCapsule_IsValid(capsule, KGPY_VERSIONED_CAPSULE))
        end_loan(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

static bool order_on_gpu(kgpy_array *array, PyObject *stream) {
    array->root->escaped = true;
    if (PyLong_Check(stream) && PyLong_AsLongLong(stream) == -1) return !PyErr_Occurred();
    kgpy_stream consumer = {NULL, NULL};
    bool ordered =
        (stream == Py_None || kgpy_parse_stream((kgpy_label){"__dlpack__", "stream"}, stream, &consumer)) &&
        kgpy_order(array->view.device, consumer.handle, array->root->home.handle, NULL);
    Py_XDECREF(consumer.owner);
    return ordered;
}

static bool order_consumer(kgpy_array *array, PyObject *stream) {
    bool ordered = true;
    if (array->view.device != KG_CPU) KGPY_LOCKED(ordered = order_on_gpu(array, stream));
    return ordered;
}

static PyObject *lend(PyObject *self, PyObject *stream, bool versioned, uint64_t flags) {
    kgpy_array *array = (kgpy_array *)self;
    loan *lent = malloc(sizeof *lent);
    if (!lent) return PyErr_NoMemory();
    lent->array = Py_NewRef(self);
    DLTensor tensor;
    PyObject *capsule = NULL;
    if (kgpy_array_contents(array, &lent->view) && kgpy_show_bytes(&lent->view) &&
        kgpy_check(kg_as_dlpack(&lent->view, &tensor)) && order_consumer(array, stream)) {
        if (versioned)
            lent->as.versioned = (DLManagedTensorVersioned){
                {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, lent, delete_versioned, flags, tensor};
        else
            lent->as.plain = (DLManagedTensor){tensor, lent, delete_plain};
        capsule = PyCapsule_New(lent, versioned ? KGPY_VERSIONED_CAPSULE : KGPY_CAPSULE, drop_capsule);
    }
    if (!capsule) end_loan(lent);
    return capsule;
}

PyObject *kgpy_array_dlpack(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    PyObject *stream = Py_None, *version = Py_None, *place = Py_None, *copy = Py_None;
    kg_device here = ((kgpy_array *)self)->view.device;
    DLDevice wanted = kg_device_to_dlpack(here);
    int major = 0, minor = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$OOOO:__dlpack__", names, &stream, &version,
                                     &place, &copy) ||
        (version != Py_None && !PyArg_Parse(version, "(ii)", &major, &minor)) ||
        (place != Py_None && !PyArg_Parse(place, "(ii)", &wanted.device_type, &wanted.device_id)))
        return NULL;
    kg_device device = kg_device_from_dlpack(wanted);
    if (device == here && copy != Py_True) return lend(self, stream, major >= 1, 0);
    if (device < 0 || copy == Py_False)
        return PyErr_Format(PyExc_BufferError, "%R cannot go to DLPack's device %R%s", self, place,
                            device < 0 ? "" : " without a copy");
    PyObject *copied = kgpy_array_copy(self, device, NULL);
    PyObject *capsule = copied ? lend(copied, stream, major >= 1, DLPACK_FLAG_BITMASK_IS_COPIED) : NULL;
    Py_XDECREF(copied);
    return capsule;
}

PyObject *kgpy_array_dlpack_device(PyObject *self, PyObject *Py_UNUSED(none)) {
    DLDevice device = kg_device_to_dlpack(((kgpy_array *)self)->view.device);
    return Py_BuildValue("ii", device.device_type, device.device_id);
}

/* ---- __cuda_array_interface__. It always names the legacy stream, after ordering that behind the array's
 * home. A consumer may keep the handle for longer than the home stream lives, and some ignore it and use the
 * legacy stream anyway. */
static PyObject *strides_in_bytes(const kg_array *view) {
    int64_t size = (int64_t)kg_dtype_size(view->dtype), dense = size, strides[KG_MAX_DIMS];
    bool row_major = true;
    for (int axis = view->ndim - 1; axis >= 0; axis--) {
        strides[axis] = view->strides[axis] * size;
        row_major &= view->shape[axis] == 1 || strides[axis] == dense;
        dense *= view->shape[axis];
    }
    return row_major || !dense ? Py_NewRef(Py_None) : kgpy_tuple_of(view->ndim, strides);
}

PyObject *kgpy_array_cuda_interface(PyObject *self, void *Py_UNUSED(closure)) {
    kgpy_array *array = (kgpy_array *)self;
    kg_array view = array->view;
    /* Libraries probe for this attribute, and try another protocol only after an AttributeError. */
    if (view.device == KG_CPU || view.dtype == KG_BF16)
        return PyErr_Format(PyExc_AttributeError,
                            "%R has no __cuda_array_interface__, which needs a GPU and a type of NumPy's",
                            self);
    if (!kgpy_array_contents(array, &view) || !kgpy_show_bytes(&view) || !order_consumer(array, Py_None))
        return NULL;
    return Py_BuildValue("{sisNsNsNs(NO)si}", "version", 3, "shape", kgpy_tuple_of(view.ndim, view.shape),
                         "strides", strides_in_bytes(&view), "typestr", kgpy_typestr_of(view.dtype), "data",
                         PyLong_FromVoidPtr(kg_size(&view) ? view.data : NULL), Py_False, "stream",
                         KGPY_LEGACY_STREAM);
}

/* ---- The buffer protocol. `internal` holds the shape, and then the strides. */
static bool asks_for(int flags, int request) { return (flags & request) == request; }

static bool meets_request(const Py_buffer *buffer, int flags) {
    if (!asks_for(flags, PyBUF_STRIDES) || asks_for(flags, PyBUF_C_CONTIGUOUS))
        return PyBuffer_IsContiguous(buffer, 'C');
    if (asks_for(flags, PyBUF_F_CONTIGUOUS)) return PyBuffer_IsContiguous(buffer, 'F');
    return !asks_for(flags, PyBUF_ANY_CONTIGUOUS) || PyBuffer_IsContiguous(buffer, 'A');
}

static bool fill_buffer(PyObject *self, Py_buffer *buffer, int flags) {
    kg_array view = ((kgpy_array *)self)->view;
    const char *format = kgpy_format_of(view.dtype);
    if (view.device != KG_CPU || !format)
        return kgpy_fail(PyExc_BufferError, "%R has no buffer, which needs the CPU and a type of Python's",
                         self);
    if (!kgpy_array_contents((kgpy_array *)self, &view)) return false;
    Py_ssize_t *shape = PyMem_Malloc(sizeof *shape * 2 * KG_MAX_DIMS),
               size = (Py_ssize_t)kg_dtype_size(view.dtype);
    if (!shape) return PyErr_NoMemory();
    *buffer = (Py_buffer){.buf = view.data ? view.data : shape, /* some consumers take NULL for a failure */
                          .len = kg_size(&view) * size,
                          .itemsize = size,
                          .ndim = view.ndim,
                          .format = asks_for(flags, PyBUF_FORMAT) ? (char *)format : NULL,
                          .shape = shape,
                          .strides = shape + KG_MAX_DIMS,
                          .internal = shape};
    for (int axis = 0; axis < view.ndim; axis++) {
        buffer->shape[axis] = view.shape[axis];
        buffer->strides[axis] = view.strides[axis] * size;
    }
    if (!meets_request(buffer, flags)) {
        PyMem_Free(shape);
        return kgpy_fail(PyExc_BufferError, "%R is not contiguous in the order that was asked for", self);
    }
    if (!asks_for(flags, PyBUF_STRIDES) || !view.ndim) buffer->strides = NULL;
    if (!asks_for(flags, PyBUF_ND) || !view.ndim) buffer->shape = NULL;
    if (!asks_for(flags, PyBUF_ND)) buffer->ndim = 1;
    return true;
}

int kgpy_array_get_buffer(PyObject *self, Py_buffer *buffer, int flags) {
    buffer->obj = fill_buffer(self, buffer, flags) ? Py_NewRef(self) : NULL;
    return buffer->obj ? 0 : -1;
}

void kgpy_array_release_buffer(PyObject *Py_UNUSED(self), Py_buffer *buffer) { PyMem_Free(buffer->internal); }

/* ---- NumPy falls back on __array__ where there is no buffer: for structs, bf16, and arrays on a GPU. */
PyObject *kgpy_array_to_numpy(PyObject *self, PyObject *arguments, PyObject *keywords) {
    kg_array view = ((kgpy_array *)self)->view;
    if (view.device != KG_CPU)
        return PyErr_Format(PyExc_TypeError, "%R is not on the CPU; copy it with Array(a, 'cpu')", self);
    PyObject *numpy_dtype;
    KGPY_LOCKED(numpy_dtype = kgpy_numpy_dtype(view.dtype));
    if (!numpy_dtype)
        return PyErr_Format(PyExc_TypeError, "NumPy is not imported, or lacks the type of %R", self);
    static char *names[] = {"dtype", "copy", NULL};
    PyObject *dtype = Py_None, *copy = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|OO:__array__", names, &dtype, &copy) ||
        !kgpy_array_contents((kgpy_array *)self, &view))
        return NULL;
    /* NumPy converts the result to `dtype` itself. */
    PyObject *shared = kgpy_numpy_array(&view, self);
    if (!shared || copy != Py_True) return shared;
    PyObject *copied = PyObject_CallMethod(shared, "copy", "s", "K");
    Py_DECREF(shared);
    return copied;
}
