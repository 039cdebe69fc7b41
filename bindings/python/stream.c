/* The type kgen.Stream, and the streams of other libraries. */
#include "array.h"

/* Returns a new reference to the object's stream handle, or NULL with no error. */
static PyObject *find_handle(PyObject *object) {
    if (PyLong_Check(object)) return Py_NewRef(object);
    static const char *const attributes[] = {"cuda_stream", "ptr"};
    for (size_t at = 0; at < sizeof attributes / sizeof *attributes; at++) {
        PyObject *handle = PyObject_GetAttrString(object, attributes[at]);
        if (handle) return handle;
        PyErr_Clear();
    }
    PyObject *pair = PyObject_CallMethod(object, "__cuda_stream__", NULL);
    PyObject *handle = pair ? PySequence_GetItem(pair, 1) : NULL;
    Py_XDECREF(pair);
    PyErr_Clear();
    return handle;
}

bool kgpy_parse_stream(kgpy_label label, PyObject *object, kgpy_stream *out) {
    PyObject *handle = find_handle(object);
    bool is_number = handle && PyLong_Check(handle) && !PyBool_Check(handle);
    long long number = is_number ? PyLong_AsLongLong(handle) : -1;
    void *pointer = number > KGPY_LEGACY_STREAM ? PyLong_AsVoidPtr(handle) : NULL;
    Py_XDECREF(handle);
    if (!is_number) return kgpy_refuse(label, object, "a stream, or its handle");
    /* CUDA would crash on a small number, which is most likely the index of a GPU. */
    if (number < 0 || (number > KGPY_PER_THREAD_STREAM && number < 4096)) {
        PyErr_Clear();
        return kgpy_fail(PyExc_ValueError, "%s: %s is %R, which is no stream's handle", label.who, label.name,
                         object);
    }
    *out = (kgpy_stream){pointer, Py_NewRef(object)};
    return true;
}

typedef struct stream_object {
    PyObject head;
    kg_stream handle;
} stream_object;

static PyObject *construct(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"device", NULL};
    PyObject *place = NULL, *current = PyUnicode_FromString("cuda");
    kg_device device;
    kg_stream handle;
    bool made = current && PyArg_ParseTupleAndKeywords(arguments, keywords, "|O:Stream", names, &place) &&
                kgpy_parse_device((kgpy_label){"Stream", "device"}, place ? place : current, &device) &&
                kgpy_check(kg_stream_new(device, &handle));
    Py_XDECREF(current);
    if (!made) return NULL;
    stream_object *stream = PyObject_New(stream_object, type);
    if (stream)
        stream->handle = handle;
    else
        kg_stream_free(handle);
    return (PyObject *)stream;
}

static void destroy(PyObject *self) {
    kg_stream_free_later(((stream_object *)self)->handle);
    PyObject *type = (PyObject *)Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *get_handle(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromVoidPtr(((stream_object *)self)->handle);
}

static PyObject *cuda_stream(PyObject *self, PyObject *unused) {
    return Py_BuildValue("iN", 0, get_handle(self, unused));
}

PyObject *kgpy_stream_type(void) {
    static PyGetSetDef attributes[] = {{"ptr", get_handle, NULL, "Its cudaStream_t.", NULL},
                                       {NULL, NULL, NULL, NULL, NULL}};
    static PyMethodDef methods[] = {{"__cuda_stream__", cuda_stream, METH_NOARGS, NULL},
                                    {NULL, NULL, 0, NULL}};
    static PyType_Slot slots[] = {
        {Py_tp_doc, "Stream(device='cuda')\n--\n\nA stream that does not synchronise with the default one."},
        {Py_tp_new, construct},
        {Py_tp_dealloc, destroy},
        {Py_tp_getset, attributes},
        {Py_tp_methods, methods},
        {0, NULL}};
    static PyType_Spec spec = {"kgen.Stream", sizeof(stream_object), 0, Py_TPFLAGS_DEFAULT, slots};
    return PyType_FromSpec(&spec);
}
