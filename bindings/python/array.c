/* The type kgen.Array: the lifetime of its memory, copies, and its attributes. */
#include "array.h"

static PyObject *array_type;

bool kgpy_is_array_type(PyTypeObject *type) {
    PyObject *mark = PyObject_GetAttrString((PyObject *)type, "_layout");
    bool is = mark && PyCapsule_IsValid(mark, KGPY_ARRAY_LAYOUT) &&
              PyCapsule_GetPointer(mark, KGPY_ARRAY_LAYOUT) == type;
    Py_XDECREF(mark);
    PyErr_Clear();
    return is;
}

void kgpy_open_array(kgpy_operand *operand) {
    operand->array = (kgpy_array *)operand->object;
    operand->kind = operand->array->kind;
    operand->view = operand->array->view;
    operand->view.owner = NULL; /* no op may resize it, since others may hold views */
}

void kgpy_array_move_home(kgpy_array *root, kgpy_stream stream) {
    /* The per-thread handle names another stream in each thread. Use the legacy stream, which runs after all
     * of them. */
    if ((uintptr_t)stream.handle == KGPY_PER_THREAD_STREAM) stream = (kgpy_stream){NULL, NULL};
    PyObject *old = root->home.owner;
    root->home = (kgpy_stream){stream.handle, Py_XNewRef(stream.owner)};
    Py_XDECREF(old);
}

static kgpy_array *make(PyTypeObject *type, const kg_array *view, kgpy_kind kind) {
    kgpy_array *array = PyObject_New(kgpy_array, type);
    if (!array) return NULL;
    array->view = *view;
    array->kind = kind;
    array->root = array;
    array->home = (kgpy_stream){NULL, NULL};
    array->escaped = false;
    return array;
}

PyObject *kgpy_array_new(kg_array *owning, kgpy_kind kind, kgpy_stream stream) {
    kgpy_array *array = make((PyTypeObject *)array_type, owning, kind);
    if (!array) return NULL;
    if (owning->device != KG_CPU) kgpy_array_move_home(array, stream);
    owning->owner = NULL;
    return (PyObject *)array;
}

PyObject *kgpy_array_view(kgpy_array *source, const kg_array *view) {
    kgpy_array *array = make(Py_TYPE((PyObject *)source), view, source->kind);
    if (array) array->root = (kgpy_array *)Py_NewRef((PyObject *)source->root);
    return (PyObject *)array;
}

static void destroy(PyObject *self) {
    kgpy_array *array = (kgpy_array *)self;
    if (array->root != array)
        Py_DECREF((PyObject *)array->root);
    else if (array->escaped || kg_free(&array->view, array->home.handle) != KG_OK)
        KGPY_LOCKED(kgpy_retire(&array->view));
    Py_XDECREF(array->home.owner);
    PyObject *type = (PyObject *)Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

/* ---- Reading it. */
static PyObject *copy_view(const kg_array *view, kg_device device, const kgpy_work *work) {
    kg_array copy = {0};
    kg_stream stream = work->stream.handle;
    bool between_gpus = device != KG_CPU && device != work->device;
    kg_status status;
    KGPY_WITHOUT_GIL(status = kg_to(view, device, &copy, stream));
    if (status == KG_ERR_MEMORY && !between_gpus && kgpy_reclaim(device, stream))
        KGPY_WITHOUT_GIL(status = kg_to(view, device, &copy, stream));
    /* The stream belongs to the source's GPU, so it cannot be the copy's home stream. Wait instead. */
    if (status == KG_OK && between_gpus) KGPY_WITHOUT_GIL(status = kg_sync_on(work->device, stream));
    PyObject *array =
        kgpy_check_wait(status, work->device)
            ? kgpy_array_new(&copy, KGPY_OWN, between_gpus ? (kgpy_stream){NULL, NULL} : work->stream)
            : NULL;
    if (!array) kg_free(&copy, stream);
    return array;
}

static PyObject *copy_object(PyObject *source, kg_device device, PyObject *stream) {
    kgpy_operand operand, *operands[] = {&operand};
    kgpy_operand_begin(&operand, (kgpy_label){"Array", "source"}, source, NULL);
    PyObject *copy = NULL;
    if (kgpy_open(&operand) &&
        (operand.kind != KGPY_TORCH || operand.array || kgpy_torch_check_eager(operand.label.who))) {
        kg_device from = operand.view.device, to = device < 0 ? from : device;
        kgpy_work work;
        if (kgpy_work_begin(&work, "Array", from == KG_CPU ? to : from, operands, 1, stream) &&
            kgpy_work_fork(&work))
            copy = copy_view(&operand.view, to, &work);
        if (!kgpy_work_end(&work, copy != NULL)) Py_CLEAR(copy);
    }
    kgpy_operand_end(&operand);
    return copy;
}

PyObject *kgpy_array_copy(PyObject *source, kg_device device, PyObject *stream) {
    PyObject *copy;
    KGPY_LOCKED(copy = copy_object(source, device, stream));
    return copy;
}

static bool find_contents(kgpy_array *array, kg_array *out) {
    kgpy_operand operand, *operands[] = {&operand};
    kgpy_operand_begin(&operand, (kgpy_label){"Array", "self"}, (PyObject *)array, NULL);
    kgpy_open_array(&operand);
    *out = operand.view;
    out->count = NULL;
    kgpy_work work;
    bool ready = kgpy_work_begin(&work, "Array", out->device, operands, 1, NULL) && kgpy_work_fork(&work);
    if (ready && operand.view.count) {
        kg_status status;
        KGPY_WITHOUT_GIL(status = kg_length(&operand.view, out->shape, work.stream.handle));
        ready = kgpy_check_wait(status, out->device);
    }
    return kgpy_work_end(&work, ready);
}

bool kgpy_array_contents(kgpy_array *array, kg_array *out) {
    bool found;
    KGPY_LOCKED(found = find_contents(array, out));
    return found;
}

static PyObject *construct(PyTypeObject *Py_UNUSED(type), PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"source", "device", "stream", NULL};
    PyObject *source, *place = Py_None, *stream = Py_None;
    kg_device device = -1;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O$O:Array", names, &source, &place, &stream) ||
        (place != Py_None && !kgpy_parse_device((kgpy_label){"Array", "device"}, place, &device)))
        return NULL;
    return kgpy_array_copy(source, device, stream == Py_None ? NULL : stream);
}

/* ---- Attributes. */
static const kg_array *view_of(PyObject *self) { return &((kgpy_array *)self)->view; }

static PyObject *get_capacity(PyObject *self, void *Py_UNUSED(closure)) {
    return kgpy_tuple_of(view_of(self)->ndim, view_of(self)->shape);
}

static PyObject *get_shape(PyObject *self, void *unused) {
    if (!view_of(self)->count) return get_capacity(self, unused);
    kg_array contents;
    return kgpy_array_contents((kgpy_array *)self, &contents) ? kgpy_tuple_of(contents.ndim, contents.shape)
                                                              : NULL;
}

static PyObject *get_count(PyObject *self, void *Py_UNUSED(closure)) {
    const kg_array *view = view_of(self);
    if (!view->count) return Py_NewRef(Py_None);
    kg_array count = kg_wrap(view->count, KG_I64, view->device, 0, NULL, NULL);
    return kgpy_array_view((kgpy_array *)self, &count);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(kg_dtype_name(view_of(self)->dtype));
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return kgpy_device_name(view_of(self)->device);
}

static Py_ssize_t length(PyObject *self) {
    kg_array contents = *view_of(self);
    if (!contents.ndim) {
        PyErr_SetString(PyExc_TypeError, "a 0-d array has no length");
        return -1;
    }
    return !contents.count || kgpy_array_contents((kgpy_array *)self, &contents) ? contents.shape[0] : -1;
}

static PyObject *describe(PyObject *self) {
    PyObject *capacity = get_capacity(self, NULL), *device = capacity ? get_device(self, NULL) : NULL;
    PyObject *text =
        device ? PyUnicode_FromFormat("<kgen.Array of %s, %s %R, on %U>", kg_dtype_name(view_of(self)->dtype),
                                      view_of(self)->count ? "counted, capacity" : "shape", capacity, device)
               : NULL;
    Py_XDECREF(device);
    Py_XDECREF(capacity);
    return text;
}

PyObject *kgpy_array_type(void) {
    static PyGetSetDef attributes[] = {
        {"shape", get_shape, NULL, "Its true lengths. For a counted array on a GPU, this waits.", NULL},
        {"room", get_capacity, NULL, "Its shape, with its capacity as the first length. This never waits.",
         NULL},
        {"count", get_count, NULL, "A 0-d array that shows its count on its device, or None.", NULL},
        {"dtype", get_dtype, NULL, "The element type, as a spec spells it.", NULL},
        {"device", get_device, NULL, "'cpu' or 'cuda:N'.", NULL},
        {"__cuda_array_interface__", kgpy_array_cuda_interface, NULL, NULL, NULL},
        {NULL, NULL, NULL, NULL, NULL}};
    static PyMethodDef methods[] = {
        {"item", kgpy_array_item, METH_NOARGS, "The number in a 0-d array. On a GPU, this waits."},
        {"__complex__", kgpy_array_complex, METH_NOARGS, NULL},
        {"__dlpack__", (PyCFunction)(void (*)(void))kgpy_array_dlpack, METH_VARARGS | METH_KEYWORDS, NULL},
        {"__dlpack_device__", kgpy_array_dlpack_device, METH_NOARGS, NULL},
        {"__array__", (PyCFunction)(void (*)(void))kgpy_array_to_numpy, METH_VARARGS | METH_KEYWORDS, NULL},
        {NULL, NULL, 0, NULL}};
    static PyType_Slot slots[] = {
        {Py_tp_doc, "Array(source, device=None, *, stream=None)\n--\n\n"
                    "An array in kgen's memory. This copies any array, at its true length, to a device."},
        {Py_tp_new, construct},
        {Py_tp_dealloc, destroy},
        {Py_tp_repr, describe},
        {Py_tp_getset, attributes},
        {Py_tp_methods, methods},
        {Py_mp_length, length},
        {Py_nb_int, kgpy_array_int},
        {Py_nb_float, kgpy_array_float},
        {Py_nb_index, kgpy_array_index},
        {Py_nb_bool, kgpy_array_truth},
        {Py_tp_richcompare, kgpy_array_compare},
        {Py_bf_getbuffer, kgpy_array_get_buffer},
        {Py_bf_releasebuffer, kgpy_array_release_buffer},
        {0, NULL}};
    static PyType_Spec spec = {"kgen.Array", sizeof(kgpy_array), 0, Py_TPFLAGS_DEFAULT, slots};
    if (array_type) return Py_NewRef(array_type);
    PyObject *type = PyType_FromSpec(&spec),
             *mark = type ? PyCapsule_New(type, KGPY_ARRAY_LAYOUT, NULL) : NULL;
    if (!mark || PyObject_SetAttrString(type, "_layout", mark)) Py_CLEAR(type);
    Py_XDECREF(mark);
    array_type = type;
    return Py_XNewRef(type);
}
