#include "common.h"

static PyObject *exception_for(kg_status status) {
    switch (status) {
    case KG_ERR_TYPE: return PyExc_TypeError;
    case KG_ERR_ARGUMENT:
    case KG_ERR_SHAPE:
    case KG_ERR_DEVICE:
    case KG_ERR_OVERLAP: return PyExc_ValueError;
    case KG_ERR_INDEX: return PyExc_IndexError;
    case KG_ERR_MEMORY: return PyExc_MemoryError;
    default: return PyExc_RuntimeError;
    }
}

void kgpy_raise_status(kg_status status) { PyErr_Format(exception_for(status), "%s", kg_error()); }

void kgpy_raise_type(kgpy_label label, PyObject *object, const char *wanted) {
    PyErr_Clear();
    PyObject *name = PyType_GetName(Py_TYPE(object));
    if (!name) return;
    PyErr_Format(PyExc_TypeError, "%s: %s is of type %U, but must be %s", label.who, label.name, name,
                 wanted);
    Py_DECREF(name);
}

void kgpy_raise_instead(PyObject *type, kgpy_label label, const char *problem) {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) return;
    if (PyErr_ExceptionMatches(PyExc_MemoryError)) type = PyExc_MemoryError;
    PyObject *old_type, *old, *traceback;
    PyErr_Fetch(&old_type, &old, &traceback);
    PyErr_NormalizeException(&old_type, &old, &traceback);
    /* PyTorch puts a C++ backtrace after the first line. */
    PyObject *text = PyObject_Str(old),
             *parts = text ? PyObject_CallMethod(text, "partition", "s", "\n") : NULL;
    if (parts) PyErr_Format(type, "%s: %s %s: %S", label.who, label.name, problem, PyTuple_GetItem(parts, 0));
    Py_XDECREF(parts);
    Py_XDECREF(text);
    Py_XDECREF(old_type);
    Py_XDECREF(old);
    Py_XDECREF(traceback);
}
