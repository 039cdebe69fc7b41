/* Finds which library an object comes from, and views it through the buffer protocol or DLPack. */
#include "array.h"

const kgpy_framework *const kgpy_frameworks[KGPY_KINDS] = {NULL, &kgpy_numpy, &kgpy_torch, &kgpy_cupy};

/* A Python type is classified as a kgpy_kind, or as one of these. */
enum { LITERAL = KGPY_KINDS, UNKNOWN };

static int find_source(PyTypeObject *type) {
    if (kgpy_is_array_type(type)) return KGPY_OWN;
    for (int kind = KGPY_NUMPY; kind < KGPY_KINDS; kind++)
        if (kgpy_frameworks[kind]->makes(type)) return kind;
    PyTypeObject *const literals[] = {&PyLong_Type, &PyFloat_Type, &PyComplex_Type,
                                      &PyDict_Type, &PyTuple_Type, &PyList_Type};
    for (size_t at = 0; at < sizeof literals / sizeof(PyTypeObject *); at++)
        if (PyType_IsSubtype(type, literals[at])) return LITERAL;
    return UNKNOWN;
}

static int source_of(PyObject *object) {
    enum { REMEMBERED = 16 };
    static struct {
        PyObject *type;
        int source;
    } recent[REMEMBERED];
    static unsigned found;
    PyObject *type = (PyObject *)Py_TYPE(object);
    for (int at = 0; at < REMEMBERED; at++)
        if (recent[at].type == type) return recent[at].source;
    int source = find_source(Py_TYPE(object));
    unsigned slot = found++ % REMEMBERED;
    PyObject *forgotten = recent[slot].type;
    recent[slot].type = Py_NewRef(type);
    recent[slot].source = source;
    Py_XDECREF(forgotten);
    return source;
}

bool kgpy_is_literal(PyObject *object) { return source_of(object) == LITERAL; }

bool kgpy_begin_view(kgpy_operand *operand, void *data, kg_dtype dtype, kg_device device, int ndim) {
    kg_array *view = &operand->view;
    view->data = data;
    view->dtype = dtype;
    view->device = device;
    view->ndim = ndim;
    view->count = NULL;
    view->owner = NULL;
    return (ndim >= 0 && ndim <= KG_MAX_DIMS) ||
           kgpy_fail(PyExc_ValueError, "%s: %s has %d axes, but the limit is %d", operand->label.who,
                     operand->label.name, ndim, KG_MAX_DIMS);
}

bool kgpy_view_memory(kgpy_operand *operand, void *data, kg_dtype dtype, kg_device device, int ndim,
                      const Py_ssize_t *shape, const Py_ssize_t *strides) {
    if (!kgpy_begin_view(operand, data, dtype, device, ndim)) return false;
    Py_ssize_t size = (Py_ssize_t)kg_dtype_size(dtype);
    for (int axis = 0; axis < ndim; axis++) {
        operand->view.shape[axis] = shape[axis];
        operand->view.strides[axis] = strides[axis] == size ? 1 : strides[axis] / size;
        if (shape[axis] > 1 && operand->view.strides[axis] * size != strides[axis])
            return kgpy_fail(PyExc_ValueError,
                             "%s: %s has a stride of %zd bytes, which is no whole number of %s",
                             operand->label.who, operand->label.name, strides[axis], kg_dtype_name(dtype));
    }
    return true;
}

/* ---- The buffer protocol. `held` is a memoryview, which always has strides. */
static bool view_buffer(kgpy_operand *operand) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(operand->held, &buffer, PyBUF_RECORDS_RO))
        return kgpy_blame(PyExc_TypeError, operand->label, "cannot be shared");
    kg_dtype dtype = kgpy_type_of_format(buffer.format, buffer.itemsize);
    operand->read_only = buffer.readonly;
    bool viewed =
        dtype != KG_NONE
            ? kgpy_view_memory(operand, buffer.buf, dtype, KG_CPU, buffer.ndim, buffer.shape, buffer.strides)
            : kgpy_fail(PyExc_TypeError, "%s: %s has the buffer format '%s', which is no element type",
                        operand->label.who, operand->label.name, buffer.format);
    PyBuffer_Release(&buffer);
    return viewed;
}

/* ---- DLPack. */
static bool check_device(kgpy_label label, DLDevice device) {
    return kg_device_from_dlpack(device) >= 0 ||
           kgpy_fail(PyExc_ValueError,
                     "%s: %s is on DLPack's device (%d, %d), which is neither the CPU nor a CUDA GPU",
                     label.who, label.name, device.device_type, device.device_id);
}

/* A cache of kg_dtype_from_dlpack, whose linear search would be noticeable in a small call. */
static kg_dtype element_type(DLDataType type) {
    enum { CODES = 8, SIZES = 17 };
    static uint16_t known[CODES][SIZES];
    if (type.code >= CODES || type.bits % 8 || type.bits / 8 >= SIZES || type.lanes != 1) return KG_NONE;
    uint16_t *dtype = &known[type.code][type.bits / 8];
    if (!*dtype) *dtype = (uint16_t)kg_dtype_from_dlpack(type);
    return *dtype;
}

/* DLPack gives managed memory the index 0, whichever GPU it was allocated on. */
static bool hides_its_gpu(DLDevice device) {
    return device.device_type == kDLCUDAManaged && device.device_id == 0 && kg_gpu_count() > 1;
}

bool kgpy_view_tensor(kgpy_operand *operand, const DLTensor *tensor) {
    kg_dtype dtype = element_type(tensor->dtype);
    if (dtype == KG_NONE)
        return kgpy_fail(PyExc_TypeError,
                         "%s: %s has DLPack's type code %d with %d bits, which is no element type",
                         operand->label.who, operand->label.name, tensor->dtype.code, tensor->dtype.bits);
    char *data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    if (!check_device(operand->label, tensor->device) ||
        !kgpy_begin_view(operand, data, dtype, kg_device_from_dlpack(tensor->device), tensor->ndim))
        return false;
    kg_device gpu = KG_CPU;
    if (data && hides_its_gpu(tensor->device) && !kgpy_check(kg_gpu_of_address(data, &gpu))) return false;
    if (gpu != KG_CPU) operand->view.device = gpu;
    uint64_t dense = 1;
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        operand->view.shape[axis] = tensor->shape[axis];
        operand->view.strides[axis] = tensor->strides ? tensor->strides[axis] : (int64_t)dense;
        dense *= (uint64_t)tensor->shape[axis];
    }
    return true;
}

/* The capsule is never marked as used, so dropping it calls the tensor's deleter. */
bool kgpy_view_capsule(kgpy_operand *operand, PyObject *capsule) {
    operand->held = capsule;
    if (!capsule) return kgpy_blame(PyExc_TypeError, operand->label, "cannot be shared");
    if (PyCapsule_IsValid(capsule, KGPY_CAPSULE))
        return kgpy_view_tensor(operand,
                                &((DLManagedTensor *)PyCapsule_GetPointer(capsule, KGPY_CAPSULE))->dl_tensor);
    const DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, KGPY_VERSIONED_CAPSULE);
    if (!managed) return kgpy_blame(PyExc_TypeError, operand->label, "gave no DLPack capsule");
    if (managed->version.major != DLPACK_MAJOR_VERSION)
        return kgpy_fail(PyExc_TypeError, "%s: %s is a tensor of DLPack %u, but kgen knows DLPack %d",
                         operand->label.who, operand->label.name, managed->version.major,
                         DLPACK_MAJOR_VERSION);
    operand->read_only = managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED);
    return kgpy_view_tensor(operand, &managed->dl_tensor);
}

/* JAX's arrays are immutable, but its tensors do not say so. They are known by their type's module, because
 * isinstance would run JAX's native code for every library's arrays, and that crashes if an allocation fails.
 */
static bool protect_jax_array(kgpy_operand *operand) {
    PyObject *module = PyObject_GetAttrString((PyObject *)Py_TYPE(operand->object), "__module__");
    const char *name = module && PyUnicode_Check(module) ? PyUnicode_AsUTF8AndSize(module, NULL) : NULL;
    operand->read_only |= name && strncmp(name, "jaxlib.", strlen("jaxlib.")) == 0;
    Py_XDECREF(module);
    return !PyErr_Occurred();
}

static bool view_dlpack(kgpy_operand *operand, PyObject *stream) {
    PyObject *method = PyObject_GetAttrString(operand->object, "__dlpack__"), *capsule = NULL;
    if (method)
        capsule = kgpy_call_with(method, PyTuple_New(0),
                                 Py_BuildValue("{sOs(ii)}", "stream", stream, "max_version",
                                               DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION));
    if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError) && method) {
        PyErr_Clear();
        capsule = kgpy_call_with(method, PyTuple_New(0), Py_BuildValue("{sO}", "stream", stream));
    }
    Py_XDECREF(method);
    if (!kgpy_view_capsule(operand, capsule)) return false;
    /* An unversioned tensor has no flag to say that it is writable. */
    operand->read_only |= PyCapsule_IsValid(capsule, KGPY_CAPSULE);
    return operand->read_only || protect_jax_array(operand);
}

static bool open_dlpack(kgpy_operand *operand) {
    PyObject *place = PyObject_CallMethod(operand->object, "__dlpack_device__", NULL);
    DLDevice device;
    bool found = place && PyArg_Parse(place, "(ii)", &device.device_type, &device.device_id);
    Py_XDECREF(place);
    if (!found) return kgpy_blame(PyExc_TypeError, operand->label, "cannot be shared");
    if (!check_device(operand->label, device)) return false;
    kgpy_begin_view(operand, NULL, KG_NONE, kg_device_from_dlpack(device), 0);
    if (operand->view.device == KG_CPU) return view_dlpack(operand, Py_None);
    operand->foreign = KGPY_DLPACK;
    if (!hides_its_gpu(device)) return true;
    /* The stream depends on the GPU, which only the tensor's address shows. So the tensor is requested once
     * here to find the GPU, and again later with the stream. */
    if (!view_dlpack(operand, Py_None)) return false;
    Py_CLEAR(operand->held);
    return true;
}

static bool open_cuda_array(kgpy_operand *operand) {
    PyObject *interface = PyObject_GetAttrString(operand->object, "__cuda_array_interface__");
    if (interface) return kgpy_view_cuda_array(operand, interface);
    return PyErr_ExceptionMatches(PyExc_AttributeError)
               ? kgpy_refuse(operand->label, operand->object, "an array")
               : kgpy_blame(PyExc_TypeError, operand->label, "cannot be shared");
}

static bool open_unknown(kgpy_operand *operand) {
    bool has_dlpack = PyObject_HasAttrString(operand->object, "__dlpack_device__");
    if (PyObject_CheckBuffer(operand->object)) {
        operand->held = PyMemoryView_FromObject(operand->object);
        if (operand->held) return view_buffer(operand);
        if (!has_dlpack) return kgpy_blame(PyExc_TypeError, operand->label, "cannot be shared");
        PyErr_Clear();
    }
    return has_dlpack ? open_dlpack(operand) : open_cuda_array(operand);
}

/* ---- Only NumPy has struct types. Other libraries pass structs as bytes, with a last axis of the struct's
 * size. */
static bool shows_struct(const kg_array *view, int64_t size) {
    int last = view->ndim - 1;
    if (last < (view->count ? 1 : 0) || view->shape[last] != size || (view->strides[last] != 1 && size > 1))
        return false;
    for (int axis = 0; axis < last; axis++)
        if (view->shape[axis] > 1 && view->strides[axis] % size) return false;
    return true;
}

static void read_bytes_as_struct(kgpy_operand *operand) {
    kg_array *view = &operand->view;
    if (view->dtype != KG_U8 || !operand->offered) return;
    kg_dtype match = KG_NONE;
    for (const kg_dtype *dtype = operand->offered; *dtype != KG_NONE; dtype++) {
        if (*dtype == KG_U8) return;
        if (!match && kgpy_is_struct(*dtype) && shows_struct(view, (int64_t)kg_dtype_size(*dtype)))
            match = *dtype;
    }
    if (!match) return;
    view->dtype = match;
    view->ndim--;
    for (int axis = 0; axis < view->ndim; axis++) view->strides[axis] /= view->shape[view->ndim];
}

bool kgpy_open(kgpy_operand *operand) {
    int source = source_of(operand->object);
    if (source == KGPY_OWN) {
        kgpy_open_array(operand);
    } else if (source < KGPY_KINDS) {
        operand->kind = source;
        if (!kgpy_frameworks[source]->open(operand)) return false;
    } else if (!open_unknown(operand)) {
        return false;
    }
    read_bytes_as_struct(operand);
    return true;
}

bool kgpy_open_foreign(kgpy_operand *operand, kg_stream stream) {
    if (operand->foreign == KGPY_CUDA_ARRAY)
        return kgpy_order(operand->view.device, stream, operand->producer_stream, NULL);
    PyObject *number = stream ? PyLong_FromVoidPtr(stream) : PyLong_FromLong(KGPY_LEGACY_STREAM);
    bool viewed = number && view_dlpack(operand, number);
    Py_XDECREF(number);
    if (viewed) read_bytes_as_struct(operand);
    return viewed;
}
