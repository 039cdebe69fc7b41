/* Converts Python's numbers, dicts and sequences to elements, including structs. */
#include "operand.h"

#include <math.h>

static bool parse_integer(kgpy_label label, PyObject *integer, kg_scalar *out) {
    int beyond = 0;
    *out = kg_int(PyLong_AsLongLongAndOverflow(integer, &beyond));
    if (!beyond) return true;
    if (beyond > 0) {
        *out = kg_uint(PyLong_AsUnsignedLongLong(integer));
        if (!PyErr_Occurred()) return true;
        PyErr_Clear();
    }
    double real = PyLong_AsDouble(integer);
    if (PyErr_Occurred()) return kgpy_blame(PyExc_TypeError, label, "fits no type");
    /* It is below INT64_MIN, and must not round to that, which an i64 would then accept. */
    *out = kg_real(real == -0x1p63 ? nextafter(real, -INFINITY) : real);
    return true;
}

/* A tensor is refused as a value for the same reasons as it is as an array. */
static bool check_tensor(kgpy_label label, PyObject *object) {
    if (!kgpy_torch.makes(Py_TYPE(object))) return true;
    kgpy_operand operand;
    kgpy_operand_begin(&operand, label, object, NULL);
    bool plain = kgpy_torch.open(&operand) && kgpy_torch_check_eager(label.who);
    kgpy_operand_end(&operand);
    return plain;
}

/* A Decimal, a Fraction or a long double may be an integer that a double cannot hold exactly. If so, this
 * replaces *rounded with the exact integer. It raises nothing. */
static void restore_integer(PyObject *object, kg_scalar *rounded) {
    if (rounded->as.c.im != 0) return;
    double real = rounded->as.c.re;
    if (!(fabs(real) >= 0x1p53 && fabs(real) <= 0x1p64)) return;
    PyObject *whole = PyNumber_Long(object);
    if (whole && PyObject_RichCompareBool(object, whole, Py_EQ) == 1)
        parse_integer((kgpy_label){"", ""}, whole, rounded);
    Py_XDECREF(whole);
    PyErr_Clear();
}

/* Whether a part that became infinite as a double was finite, as a Decimal or a long double can be. It raises
 * nothing. */
static bool overflowed(PyObject *object, const char *part_name, double rounded) {
    if (!isinf(rounded)) return false;
    PyObject *part = PyObject_GetAttrString(object, part_name), *infinity = PyFloat_FromDouble(rounded);
    bool differs = part && infinity && PyObject_RichCompareBool(part, infinity, Py_NE) == 1;
    Py_XDECREF(part);
    Py_XDECREF(infinity);
    PyErr_Clear();
    return differs;
}

/* Whether the pending error is not the object's fault: an interrupt, or a bad index that a wait reported. */
static bool failed_elsewhere(void) {
    return PyErr_Occurred() &&
           (PyErr_ExceptionMatches(PyExc_IndexError) || !PyErr_ExceptionMatches(PyExc_Exception));
}

/* NumPy's scalars, fractions, tensors of one element and the like. */
static bool parse_other_number(kgpy_label label, PyObject *object, kg_scalar *out) {
    if (!PyNumber_Check(object)) return kgpy_refuse(label, object, "a number");
    if (!check_tensor(label, object)) return false;
    PyObject *plain = PyIndex_Check(object) ? PyNumber_Index(object) : NULL;
    if (!plain && !failed_elsewhere()) {
        PyErr_Clear();
        plain = PyObject_CallFunctionObjArgs((PyObject *)&PyComplex_Type, object, NULL);
    }
    if (!plain && PyErr_ExceptionMatches(PyExc_OverflowError))
        return kgpy_blame(PyExc_TypeError, label, "fits no type");
    if (!plain) return !failed_elsewhere() && kgpy_refuse(label, object, "a single number");
    bool parsed = kgpy_parse_number(label, plain, out);
    Py_DECREF(plain);
    if (!parsed || out->dtype != KG_C128) return parsed;
    if (overflowed(object, "real", out->as.c.re) || overflowed(object, "imag", out->as.c.im))
        return kgpy_fail(PyExc_TypeError, "%s: %s is %R, which fits no type", label.who, label.name, object);
    restore_integer(object, out);
    return true;
}

bool kgpy_parse_number(kgpy_label label, PyObject *object, kg_scalar *out) {
    if (PyFloat_Check(object))
        *out = kg_real(PyFloat_AsDouble(object));
    else if (PyBool_Check(object))
        *out = (kg_scalar){KG_BOOL, {.u = object == Py_True}};
    else if (PyComplex_Check(object))
        *out = kg_complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
    else
        return (PyLong_Check(object) ? parse_integer : parse_other_number)(label, object, out);
    return true;
}

static bool has_length(kgpy_label label, PyObject *object, int64_t wanted, const char *what) {
    Py_ssize_t length = PyObject_Size(object);
    if (length < 0) return kgpy_refuse(label, object, "a sequence");
    return length == wanted || kgpy_fail(PyExc_TypeError, "%s: %s has %zd %s, but must have %lld", label.who,
                                         label.name, length, what, (long long)wanted);
}

/* Stores a field, or its fixed array from `axis` on, and moves *next past it. */
static bool store_field(kgpy_label label, PyObject *object, const kg_field_def *field, int axis,
                        char **next) {
    if (axis == field->rank) {
        char *element = *next;
        *next += kg_dtype_size(field->dtype);
        return kgpy_store(label, object, field->dtype, element);
    }
    bool stored = has_length(label, object, field->shape[axis], "items");
    for (Py_ssize_t at = 0; stored && at < field->shape[axis]; at++) {
        char name[160];
        snprintf(name, sizeof name, "%s[%zd]", label.name, at);
        PyObject *item = PySequence_GetItem(object, at);
        stored = item ? store_field((kgpy_label){label.who, name}, item, field, axis + 1, next)
                      : kgpy_refuse(label, object, "a sequence");
        Py_XDECREF(item);
    }
    return stored;
}

/* NULL, with no error, if it has no such field. */
static PyObject *field_of(PyObject *object, PyObject *names, const kg_record_def *def, int index) {
    const char *name = def->fields[index].name;
    Py_ssize_t at = names ? kgpy_find_name(names, name) : index;
    if (at < 0) return NULL;
    PyObject *item = PyTuple_Check(object) || PyList_Check(object) ? PySequence_GetItem(object, at)
                                                                   : PyMapping_GetItemString(object, name);
    if (!item) PyErr_Clear();
    return item;
}

/* A NumPy record shows a bf16 field as its bits, which are then stored as they are. */
static kg_dtype type_to_store(PyObject *record, PyObject *item, kg_dtype dtype) {
    if (dtype != KG_BF16 || !kgpy_numpy.makes(Py_TYPE(record))) return dtype;
    PyObject *bits = kgpy_numpy_dtype(KG_U16), *shown = PyObject_GetAttrString(item, "dtype");
    bool is_bits = bits && shown && PyObject_RichCompareBool(shown, bits, Py_EQ) == 1;
    Py_XDECREF(shown);
    PyErr_Clear();
    return is_bits ? KG_U16 : dtype;
}

static bool store_fields(kgpy_label label, PyObject *object, PyObject *names, const kg_record_def *def,
                         char *element) {
    bool stored = true;
    for (int at = 0; stored && at < def->field_count; at++) {
        kg_field_def field = def->fields[at];
        PyObject *item = field_of(object, names, def, at);
        if (!item)
            return kgpy_fail(PyExc_TypeError, "%s: %s lacks the field '%s' of %s", label.who, label.name,
                             field.name, def->name);
        field.dtype = type_to_store(object, item, field.dtype);
        char name[160], *next = element + field.offset;
        snprintf(name, sizeof name, "%s.%s", label.name, field.name);
        stored = store_field((kgpy_label){label.who, name}, item, &field, 0, &next);
        Py_DECREF(item);
    }
    return stored;
}

static bool store_struct(kgpy_label label, PyObject *object, const kg_record_def *def, char *element) {
    if (PyUnicode_Check(object) || !PyMapping_Check(object))
        return kgpy_refuse(label, object, "a dict or a tuple of its fields");
    if ((PyTuple_Check(object) || PyList_Check(object)) &&
        !has_length(label, object, def->field_count, "fields"))
        return false;
    PyObject *names = kgpy_tuple_names(object);
    bool stored = store_fields(label, object, names, def, element);
    Py_XDECREF(names);
    return stored && (!PyDict_Check(object) || has_length(label, object, def->field_count, "fields"));
}

bool kgpy_store(kgpy_label label, PyObject *object, kg_dtype dtype, void *element) {
    if (kgpy_is_struct(dtype)) return store_struct(label, object, kgpy_find_struct(dtype)->def, element);
    kg_scalar number;
    return kgpy_parse_number(label, object, &number) &&
           (kg_store_scalar(&number, dtype, element) ||
            kgpy_fail(PyExc_TypeError, "%s: %s is %R, which %s cannot hold", label.who, label.name, object,
                      kg_dtype_name(dtype)));
}
