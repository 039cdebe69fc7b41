/* A 0-d kgen.Array as a Python number. Without these, int() and float() would parse its buffer as text. */
#include "array.h"

#include <kgen/kernel/math/half.h>

static PyObject *number_at(kg_dtype dtype, const void *element) {
    switch (dtype) {
    case KG_BOOL: return PyBool_FromLong(*(const uint8_t *)element);
    case KG_I8: return PyLong_FromLong(*(const int8_t *)element);
    case KG_I16: return PyLong_FromLong(*(const int16_t *)element);
    case KG_I32: return PyLong_FromLong(*(const int32_t *)element);
    case KG_I64: return PyLong_FromLongLong(*(const int64_t *)element);
    case KG_U8: return PyLong_FromLong(*(const uint8_t *)element);
    case KG_U16: return PyLong_FromLong(*(const uint16_t *)element);
    case KG_U32: return PyLong_FromUnsignedLong(*(const uint32_t *)element);
    case KG_U64: return PyLong_FromUnsignedLongLong(*(const uint64_t *)element);
    case KG_F16: return PyFloat_FromDouble(kg_f32_from_f16(*(const kg_f16 *)element));
    case KG_BF16: return PyFloat_FromDouble(kg_f32_from_bf16(*(const kg_bf16 *)element));
    case KG_F32: return PyFloat_FromDouble(*(const float *)element);
    case KG_F64: return PyFloat_FromDouble(*(const double *)element);
    case KG_C64: return PyComplex_FromDoubles(((const kg_c64 *)element)->re, ((const kg_c64 *)element)->im);
    default: return PyComplex_FromDoubles(((const kg_c128 *)element)->re, ((const kg_c128 *)element)->im);
    }
}

static bool is_number(PyObject *self) {
    const kg_array *view = &((kgpy_array *)self)->view;
    return view->ndim == 0 && !kgpy_is_struct(view->dtype);
}

PyObject *kgpy_array_item(PyObject *self, PyObject *Py_UNUSED(none)) {
    if (!is_number(self)) return PyErr_Format(PyExc_TypeError, "%R is not a single number", self);
    PyObject *copy = kgpy_array_copy(self, KG_CPU, NULL);
    if (!copy) return NULL;
    const kg_array *view = &((kgpy_array *)copy)->view;
    PyObject *number = number_at(view->dtype, view->data);
    Py_DECREF(copy);
    return number;
}

static PyObject *convert(PyObject *self, PyTypeObject *type) {
    PyObject *item = kgpy_array_item(self, NULL);
    PyObject *converted = item ? PyObject_CallFunctionObjArgs((PyObject *)type, item, NULL) : NULL;
    Py_XDECREF(item);
    return converted;
}

PyObject *kgpy_array_int(PyObject *self) { return convert(self, &PyLong_Type); }
PyObject *kgpy_array_float(PyObject *self) { return convert(self, &PyFloat_Type); }
PyObject *kgpy_array_complex(PyObject *self, PyObject *Py_UNUSED(none)) {
    return convert(self, &PyComplex_Type);
}

PyObject *kgpy_array_index(PyObject *self) {
    return ((kgpy_array *)self)->view.dtype <= KG_U64
               ? kgpy_array_int(self)
               : PyErr_Format(PyExc_TypeError, "%R is not an integer", self);
}

int kgpy_array_truth(PyObject *self) {
    PyObject *item = kgpy_array_item(self, NULL);
    int truth = item ? PyObject_IsTrue(item) : -1;
    Py_XDECREF(item);
    return truth;
}

PyObject *kgpy_array_compare(PyObject *self, PyObject *other, int operation) {
    if (!is_number(self)) return Py_NewRef(Py_NotImplemented);
    PyObject *item = kgpy_array_item(self, NULL);
    PyObject *answer = item ? PyObject_RichCompare(item, other, operation) : NULL;
    Py_XDECREF(item);
    return answer;
}
