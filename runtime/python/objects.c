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
