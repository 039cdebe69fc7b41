/* Element types and devices, as Python's libraries spell them. */
#include "common.h"

#include <ctype.h>
#include <stdlib.h>

static const struct spelling {
    const char *name, *format, *builtin;
} spellings[KGPY_NUMBER_TYPES] = {
    {"bool", "?", "bool_"},
    {"int8", "b", NULL},
    {"int16", "h", NULL},
    {"int32", "i", NULL},
    {"int64", sizeof(long) == 8 ? "l" : "q", "int"},
    {"uint8", "B", NULL},
    {"uint16", "H", NULL},
    {"uint32", "I", NULL},
    {"uint64", sizeof(long) == 8 ? "L" : "Q", NULL},
    {"float16", "e", NULL},
    {"bfloat16", NULL, NULL},
    {"float32", "f", NULL},
    {"float64", "d", "float"},
    {"complex64", "Zf", NULL},
    {"complex128", "Zd", "complex"},
};

static const char native_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';

const char *kgpy_type_name(kg_dtype dtype) { return spellings[dtype - KG_BOOL].name; }

const char *kgpy_format_of(kg_dtype dtype) {
    return kgpy_is_struct(dtype) ? NULL : spellings[dtype - KG_BOOL].format;
}

kg_dtype kgpy_type_of_format(const char *format, Py_ssize_t size) {
    if (*format == '@' || *format == '=' || *format == native_order) format++;
    /* The size that an integer's letter means depends on the prefix, so use the item size instead. */
    if (*format && !format[1] && strchr("bhilqnBHILQN", *format) && size <= 8)
        format =
            kgpy_format_of((isupper((unsigned char)*format) ? KG_U8 : KG_I8) + (size == 8 ? 3 : size / 2));
    for (kg_dtype dtype = KG_BOOL; dtype <= KG_C128; dtype++)
        if (kgpy_format_of(dtype) && strcmp(kgpy_format_of(dtype), format) == 0)
            return kg_dtype_size(dtype) == (size_t)size ? dtype : KG_NONE;
    return KG_NONE;
}

/* NumPy's letter for a kind of number is the first of the type's name. */
PyObject *kgpy_typestr_of(kg_dtype dtype) {
    size_t size = kg_dtype_size(dtype);
    return PyUnicode_FromFormat("%c%c%zu", size > 1 ? native_order : '|', *kgpy_type_name(dtype), size);
}

kg_dtype kgpy_type_of_typestr(const char *text) {
    if ((*text != native_order && *text != '|' && *text != '=') || !text[1]) return KG_NONE;
    char *end;
    size_t size = strtoul(text + 2, &end, 10);
    for (kg_dtype dtype = KG_BOOL; dtype <= KG_C128 && !*end; dtype++)
        if (dtype != KG_BF16 && *kgpy_type_name(dtype) == text[1] && kg_dtype_size(dtype) == size)
            return dtype;
    return KG_NONE;
}

/* ---- Structs. */
kgpy_struct *kgpy_structs;

kgpy_struct *kgpy_find_struct(kg_dtype dtype) {
    kgpy_struct *entry = kgpy_structs;
    while (entry && entry->def->dtype != dtype) entry = entry->next;
    return entry;
}

bool kgpy_add_struct(const kg_record_def *def) {
    if (kgpy_find_struct(def->dtype)) return true;
    kgpy_struct *entry = PyMem_Malloc(sizeof *entry);
    if (!entry) return PyErr_NoMemory();
    *entry = (kgpy_struct){def, NULL, kgpy_structs};
    kgpy_structs = entry;
    return true;
}

static PyObject *field_format(const kg_field_def *field) {
    /* NumPy alone has no bf16, so such a field shows its bits. */
    PyObject *element =
        kgpy_is_struct(field->dtype)
            ? kgpy_struct_layout(kgpy_find_struct(field->dtype)->def)
            : PyUnicode_FromString(kgpy_type_name(field->dtype == KG_BF16 ? KG_U16 : field->dtype));
    return element && field->rank ? Py_BuildValue("NN", element, kgpy_tuple_of(field->rank, field->shape))
                                  : element;
}

static bool set_entry(PyObject *list, int at, PyObject *entry) {
    return entry && !PyList_SetItem(list, at, entry);
}

PyObject *kgpy_struct_layout(const kg_record_def *def) {
    int count = def->field_count;
    PyObject *names = PyList_New(count), *formats = PyList_New(count), *offsets = PyList_New(count);
    bool whole = names && formats && offsets;
    for (int at = 0; whole && at < count; at++)
        whole = set_entry(names, at, PyUnicode_FromString(def->fields[at].name)) &&
                set_entry(formats, at, field_format(&def->fields[at])) &&
                set_entry(offsets, at, PyLong_FromSize_t(def->fields[at].offset));
    PyObject *layout = whole ? Py_BuildValue("{sOsOsOsn}", "names", names, "formats", formats, "offsets",
                                             offsets, "itemsize", (Py_ssize_t)kg_dtype_size(def->dtype))
                             : NULL;
    Py_XDECREF(names);
    Py_XDECREF(formats);
    Py_XDECREF(offsets);
    return layout;
}

bool kgpy_show_bytes(kg_array *view) {
    if (!kgpy_is_struct(view->dtype)) return true;
    if (view->ndim == KG_MAX_DIMS)
        return kgpy_fail(PyExc_ValueError, "an array of %s with %d axes has none to spare for its bytes",
                         kg_dtype_name(view->dtype), KG_MAX_DIMS);
    int64_t size = (int64_t)kg_dtype_size(view->dtype);
    for (int axis = 0; axis < view->ndim; axis++) view->strides[axis] *= size;
    view->shape[view->ndim] = size;
    view->strides[view->ndim++] = 1;
    view->dtype = KG_U8;
    return true;
}

/* ---- Types and devices as arguments. */
static kg_dtype type_named(const char *name) {
    if (strncmp(name, "torch.", strlen("torch.")) == 0) name += strlen("torch.");
    for (kg_dtype dtype = KG_BOOL; dtype <= KG_C128; dtype++) {
        const struct spelling *known = &spellings[dtype - KG_BOOL];
        if (strcmp(name, kg_dtype_name(dtype)) == 0 || strcmp(name, known->name) == 0 ||
            (known->builtin && strcmp(name, known->builtin) == 0))
            return dtype;
    }
    for (const kgpy_struct *entry = kgpy_structs; entry; entry = entry->next)
        if (strcmp(name, entry->def->name) == 0) return entry->def->dtype;
    return KG_NONE;
}

bool kgpy_parse_type(kgpy_label label, PyObject *object, kg_dtype *out) {
    PyObject *text = PyType_Check(object) ? PyType_GetName((PyTypeObject *)object) : PyObject_Str(object);
    const char *name = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    if (name) *out = type_named(name);
    Py_XDECREF(text);
    if (!name) return false;
    for (const kgpy_struct *entry = kgpy_structs; entry && *out == KG_NONE; entry = entry->next) {
        PyObject *layout = kgpy_struct_layout(entry->def);
        if (!layout) return false;
        if (PyObject_RichCompareBool(object, layout, Py_EQ) == 1) *out = entry->def->dtype;
        PyErr_Clear();
        Py_DECREF(layout);
    }
    return *out != KG_NONE || kgpy_fail(PyExc_TypeError, "%s: %s is %R, which is not an element type",
                                        label.who, label.name, object);
}

kg_device kgpy_current_gpu(void) { return kg_default_device() == KG_CPU ? KG_CUDA(0) : kg_default_device(); }

/* Returns -1 if the name is not a device's. */
static kg_device device_named(const char *name) {
    if (strcmp(name, "cpu") == 0) return KG_CPU;
    if (strcmp(name, "cuda") == 0) return kgpy_current_gpu();
    size_t prefix = strlen("cuda:");
    if (strncmp(name, "cuda:", prefix) != 0) return -1;
    size_t digits = strspn(name + prefix, "0123456789");
    return digits && digits < 9 && !name[prefix + digits] ? KG_CUDA((int)strtol(name + prefix, NULL, 10))
                                                          : -1;
}

bool kgpy_parse_device(kgpy_label label, PyObject *object, kg_device *out) {
    PyObject *text = NULL;
    if (kgpy_is_instance(object, "cupy.cuda", "Device")) {
        PyObject *index = PyNumber_Long(object);
        text = index ? PyUnicode_FromFormat("cuda:%S", index) : NULL;
        Py_XDECREF(index);
    } else {
        text = PyObject_Str(object);
    }
    const char *name = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    if (name) *out = device_named(name);
    Py_XDECREF(text);
    return name &&
           (*out >= 0 || kgpy_fail(PyExc_ValueError, "%s: %s is %R, but must be 'cpu', 'cuda' or 'cuda:N'",
                                   label.who, label.name, object));
}

PyObject *kgpy_device_name(kg_device device) {
    return device == KG_CPU ? PyUnicode_FromString("cpu")
                            : PyUnicode_FromFormat("cuda:%d", device - KG_CUDA(0));
}
