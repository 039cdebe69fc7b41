#include "common.h"

PyObject *kgpy_loaded(const char *module, const char *attribute) {
    PyObject *found = PyDict_GetItemString(PyImport_GetModuleDict(), module);
    PyObject *value = found ? PyObject_GetAttrString(found, attribute) : NULL;
    if (!value) PyErr_Clear();
    return value;
}

bool kgpy_derives_from(PyTypeObject *type, const char *module, const char *name) {
    PyObject *base = kgpy_loaded(module, name);
    bool derives = base && PyType_Check(base) && PyType_IsSubtype(type, (PyTypeObject *)base);
    Py_XDECREF(base);
    return derives;
}

PyObject *kgpy_tuple_of(int count, const int64_t *numbers) {
    PyObject *tuple = PyTuple_New(count);
    for (int at = 0; tuple && at < count; at++) {
        PyObject *number = PyLong_FromLongLong(numbers[at]);
        if (!number || PyTuple_SetItem(tuple, at, number)) Py_CLEAR(tuple);
    }
    return tuple;
}

int kgpy_read_axes(PyObject *sequence, Py_ssize_t numbers[KG_MAX_DIMS]) {
    PyObject *tuple = PySequence_Tuple(sequence);
    if (!tuple) return -1;
    int count = (int)PyTuple_Size(tuple);
    for (int at = 0; at < count && at < KG_MAX_DIMS; at++) {
        numbers[at] = PyNumber_AsSsize_t(PyTuple_GetItem(tuple, at), PyExc_OverflowError);
        if (numbers[at] == -1 && PyErr_Occurred()) count = -1;
    }
    Py_DECREF(tuple);
    return count;
}

PyObject *kgpy_tuple_names(PyObject *object) {
    if (PyTuple_CheckExact(object) || !PyTuple_Check(object)) return NULL;
    /* The second is how tuples that are written in C, such as torch.return_types, name theirs. */
    static const char *const attributes[] = {"_fields", "__match_args__"};
    for (size_t at = 0; at < sizeof attributes / sizeof *attributes; at++) {
        PyObject *names = PyObject_GetAttrString(object, attributes[at]);
        if (names && PyTuple_Check(names) && PyTuple_Size(names) == PyTuple_Size(object)) return names;
        Py_XDECREF(names);
        PyErr_Clear();
    }
    return NULL;
}

Py_ssize_t kgpy_find_name(PyObject *names, const char *name) {
    Py_ssize_t escaped = -1;
    size_t length = strlen(name);
    for (Py_ssize_t at = 0; at < PyTuple_Size(names); at++) {
        const char *text = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(names, at), NULL);
        if (!text) PyErr_Clear();
        if (!text || strncmp(text, name, length) != 0) continue;
        if (!text[length]) return at;
        if (strcmp(text + length, "_") == 0) escaped = at;
    }
    return escaped;
}

PyObject *kgpy_call_with(PyObject *function, PyObject *arguments, PyObject *keywords) {
    PyObject *result = arguments && keywords ? PyObject_Call(function, arguments, keywords) : NULL;
    Py_XDECREF(arguments);
    Py_XDECREF(keywords);
    return result;
}

bool kgpy_is_instance(PyObject *object, const char *module, const char *name) {
    PyObject *base = kgpy_loaded(module, name);
    bool is = base && PyObject_IsInstance(object, base) == 1;
    PyErr_Clear();
    Py_XDECREF(base);
    return is;
}
