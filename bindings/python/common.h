/* Helpers that the whole binding shares: errors, and conversions of types, devices and values.
 *
 * Throughout this folder the GIL is held, or KGPY_LOCKED in a free-threaded Python. Unless its comment says
 * otherwise, a function that returns false or NULL has set a Python error, and a returned object is a new
 * reference. */
#ifndef KGEN_BINDINGS_PYTHON_COMMON_H
#define KGEN_BINDINGS_PYTHON_COMMON_H
#include <pyconfig.h>
#ifndef Py_GIL_DISABLED           /* free-threaded Python has no stable ABI */
#define Py_LIMITED_API 0x030B0000 /* the first with the buffer protocol */
#endif
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <kgen/kernel/embed.h>
#include <kgen/kernel/ieee754.h>
#include <kgen/kernel/python.h>
#include <string.h>

/* How a message names an argument: the function, such as "vec_axpy", and the parameter, such as "x". */
typedef struct kgpy_label {
    const char *who, *name;
} kgpy_label;

/* ---- errors.c */
/* Raises as PyErr_Format does, and evaluates to false. */
#define kgpy_fail(...) (PyErr_Format(__VA_ARGS__), false)
void kgpy_raise_status(kg_status status);
static inline bool kgpy_check(kg_status status) {
    if (status != KG_OK) kgpy_raise_status(status);
    return status == KG_OK;
}
/* A TypeError: "<who>: <name> is of type list, but must be <wanted>". */
void kgpy_raise_type(kgpy_label label, PyObject *object, const char *wanted);
#define kgpy_refuse(label, object, wanted) (kgpy_raise_type(label, object, wanted), false)
/* Replaces another library's error with "<who>: <name> <problem>: <its text>", unless it is an interrupt. */
void kgpy_raise_instead(PyObject *type, kgpy_label label, const char *problem);
#define kgpy_blame(type, label, problem) (kgpy_raise_instead(type, label, problem), false)

/* ---- extensions.c */
/* The capsule that all of kgen's extensions in the process share. kgpy_join_extensions sets it. */
extern PyObject *kgpy_extension_list;
bool kgpy_join_extensions(void);
/* It raises nothing. */
bool kgpy_is_only_extension(void);
/* Raises, once, if an op of any extension has met a bad index on that device. It does not wait. */
bool kgpy_check_faults(kg_device device);
/* As kgpy_check, after a call that has waited. The wait also covered the other extensions' work, so their
 * faults are raised too. */
static inline bool kgpy_check_wait(kg_status status, kg_device device) {
    return kgpy_check(status) && kgpy_check_faults(device);
}

/* Guards the binding's caches and its arrays' streams, at each entry from Python that uses them. Python
 * suspends a critical section wherever it would release the GIL, so long ops run concurrently in both kinds
 * of Python. */
#ifdef Py_GIL_DISABLED
#define KGPY_LOCKED(statement)                                                                               \
    do {                                                                                                     \
        Py_BEGIN_CRITICAL_SECTION(kgpy_extension_list);                                                      \
        statement;                                                                                           \
        Py_END_CRITICAL_SECTION();                                                                           \
    } while (0)
#else
#define KGPY_LOCKED(statement) statement
#endif

/* ---- objects.c */
/* Returns an attribute of a module that is already imported; it never imports. Returns NULL, with no error,
 * if either is missing. */
PyObject *kgpy_loaded(const char *module, const char *attribute);
/* Whether `type` derives from that class of a module that is imported. It raises nothing. */
bool kgpy_derives_from(PyTypeObject *type, const char *module, const char *name);
/* The same for an object, as isinstance has it. */
bool kgpy_is_instance(PyObject *object, const char *module, const char *name);
PyObject *kgpy_tuple_of(int count, const int64_t *numbers);
/* Returns the length of a sequence of integers, or -1 with an error, and stores the first KG_MAX_DIMS of
 * them. */
int kgpy_read_axes(PyObject *sequence, Py_ssize_t numbers[KG_MAX_DIMS]);
/* The names of a named tuple's items. NULL, with no error, for any other object. */
PyObject *kgpy_tuple_names(PyObject *object);
/* Returns the index of `name` among those, or else of `name_`, as a Python keyword is spelt. Returns -1, with
 * no error, if both are absent. */
Py_ssize_t kgpy_find_name(PyObject *names, const char *name);
/* Calls `function` with a tuple and a dict, and steals both references. Either may be NULL after an error. */
PyObject *kgpy_call_with(PyObject *function, PyObject *arguments, PyObject *keywords);

/* ---- types.c */
enum { KGPY_NUMBER_TYPES = KG_C128 - KG_BOOL + 1 };
static inline bool kgpy_is_struct(kg_dtype dtype) { return (dtype & KG_RECORD_BIT) != 0; }
/* The name of a numeric type in NumPy, PyTorch and CuPy, such as "float32". */
const char *kgpy_type_name(kg_dtype dtype);
/* To and from the formats of the buffer protocol. They return NULL or KG_NONE, with no error, if there is no
 * match. */
const char *kgpy_format_of(kg_dtype dtype);
kg_dtype kgpy_type_of_format(const char *format, Py_ssize_t size);
/* To and from the typestr of the array interfaces, such as "<f4". bf16 has none. The second returns KG_NONE,
 * with no error, if there is no match. */
PyObject *kgpy_typestr_of(kg_dtype dtype);
kg_dtype kgpy_type_of_typestr(const char *text);

typedef struct kgpy_struct {
    const kg_record_def *def;
    PyObject *numpy_dtype; /* once it has been needed */
    struct kgpy_struct *next;
} kgpy_struct;
/* The structs of all modules in this extension. */
extern kgpy_struct *kgpy_structs;
bool kgpy_add_struct(const kg_record_def *def);
/* NULL, with no error, for any other type. */
kgpy_struct *kgpy_find_struct(kg_dtype dtype);
/* A dict that NumPy takes as a dtype. */
PyObject *kgpy_struct_layout(const kg_record_def *def);
/* Turns a view of structs into a view of their bytes, with one more axis. Other views are unchanged. */
bool kgpy_show_bytes(kg_array *view);

bool kgpy_parse_type(kgpy_label label, PyObject *object, kg_dtype *out);
/* The GPU that "cuda" without an index means. */
kg_device kgpy_current_gpu(void);
bool kgpy_parse_device(kgpy_label label, PyObject *object, kg_device *out);
/* "cpu" or "cuda:0". */
PyObject *kgpy_device_name(kg_device device);

/* ---- values.c */
bool kgpy_parse_number(kgpy_label label, PyObject *object, kg_scalar *out);
/* Writes one element of any type, but not a struct's padding. */
bool kgpy_store(kgpy_label label, PyObject *object, kg_dtype dtype, void *element);

#endif
