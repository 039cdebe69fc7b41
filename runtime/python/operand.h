/* Python objects seen as arrays, and what differs between the libraries that make them. */
#ifndef KGEN_PYTHON_OPERAND_H
#define KGEN_PYTHON_OPERAND_H
#include "common.h"
#include "dlpack_abi.h"

/* Whose arrays a call's results are. */
typedef enum kgpy_kind { KGPY_OWN, KGPY_NUMPY, KGPY_TORCH, KGPY_CUPY, KGPY_KINDS } kgpy_kind;

typedef struct kgpy_stream {
    kg_stream handle;
    PyObject *owner; /* a reference that keeps it alive, or NULL */
} kgpy_stream;

typedef struct kgpy_operand {
    kgpy_label label;
    PyObject *object;        /* borrowed */
    const kg_dtype *offered; /* the types that its parameter takes, up to KG_NONE; or NULL */
    kg_array view;
    kgpy_kind kind;
    bool read_only;
    bool foreign;             /* on a GPU, from a library whose streams we do not know */
    struct kgpy_array *array; /* if it is one of ours */
    PyObject *held;           /* keeps the view valid */
} kgpy_operand;

/* ---- operand.c */
static inline void kgpy_operand_begin(kgpy_operand *operand, kgpy_label label, PyObject *object,
                                      const kg_dtype *offered) {
    operand->label = label;
    operand->object = object;
    operand->offered = offered;
    operand->kind = KGPY_OWN;
    operand->read_only = operand->foreign = false;
    operand->array = NULL;
    operand->held = NULL;
}
static inline void kgpy_operand_end(kgpy_operand *operand) {
    if (!operand->held) return;
    /* A DLPack deleter may run Python code, which must not meet the call's error. */
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    Py_DECREF(operand->held);
    PyErr_Restore(type, error, traceback);
}
/* Whether it is a Python number, dict, tuple or list, and no array. It raises nothing. */
bool kgpy_is_literal(PyObject *object);
/* Of a foreign operand this finds only the device, and kgpy_open_foreign the rest. */
bool kgpy_open(kgpy_operand *operand);
/* Has the producer order `stream` after its own work. */
bool kgpy_open_foreign(kgpy_operand *operand, kg_stream stream);
/* Sets all of the view but its shape and strides. It refuses too many axes. */
bool kgpy_begin_view(kgpy_operand *operand, void *data, kg_dtype dtype, kg_device device, int ndim);
/* These fill the view in. The second keeps the capsule, which is NULL after the producer's error. */
bool kgpy_view_tensor(kgpy_operand *operand, const DLTensor *tensor);
bool kgpy_view_capsule(kgpy_operand *operand, PyObject *capsule);
/* The same, for host memory with strides in bytes. */
bool kgpy_view_memory(kgpy_operand *operand, void *data, kg_dtype dtype, int ndim, const Py_ssize_t *shape,
                      const Py_ssize_t *strides);

/* ---- numpy.c, torch.c and cupy.c. None is imported here: their objects show that they are loaded. */
typedef struct kgpy_framework {
    bool (*makes)(PyTypeObject *type); /* it raises nothing */
    bool (*open)(kgpy_operand *operand);
    /* NumPy has neither. The others allocate their results, so that their own rules for streams, reuse and
     * graphs hold for those. `layout` has a number type. */
    bool (*current_stream)(kg_device gpu, kgpy_stream *out);
    PyObject *(*allocate)(const kg_array *layout);
} kgpy_framework;
extern const kgpy_framework kgpy_numpy, kgpy_torch, kgpy_cupy;
/* NULL for KGPY_OWN. */
extern const kgpy_framework *const kgpy_frameworks[KGPY_KINDS];

/* Borrowed. NULL, with no error, if NumPy is not loaded or lacks the type. */
PyObject *kgpy_numpy_dtype(kg_dtype dtype);
/* An ndarray that shows the memory, of a type that NumPy has, and keeps `owner` alive. */
PyObject *kgpy_numpy_array(const kg_array *view, PyObject *owner);

#endif
