/* Python objects seen as arrays, and what differs between the libraries that make them. */
#ifndef KGEN_BINDINGS_PYTHON_OPERAND_H
#define KGEN_BINDINGS_PYTHON_OPERAND_H
#include "common.h"
#include "dlpack_abi.h"

/* The library that an array belongs to. A call's results are of the same kind as its leading operand. */
typedef enum kgpy_kind { KGPY_OWN, KGPY_NUMPY, KGPY_TORCH, KGPY_CUPY, KGPY_KINDS } kgpy_kind;

typedef struct kgpy_stream {
    kg_stream handle;
    PyObject *owner; /* a reference that keeps it alive, or NULL */
} kgpy_stream;

/* A foreign array is on a GPU and from a library whose current stream we cannot query. This is the protocol
 * by which it arrived. */
typedef enum kgpy_protocol { KGPY_NOT_FOREIGN, KGPY_DLPACK, KGPY_CUDA_ARRAY } kgpy_protocol;

typedef struct kgpy_operand {
    kgpy_label label;
    PyObject *object;        /* borrowed */
    const kg_dtype *offered; /* the types that its parameter takes, up to KG_NONE; or NULL */
    kg_array view;
    kgpy_kind kind;
    bool read_only;
    kgpy_protocol foreign;
    kg_stream producer_stream; /* only of KGPY_CUDA_ARRAY */
    struct kgpy_array *array;  /* if it is one of ours */
    PyObject *held;            /* keeps the view valid */
} kgpy_operand;

/* ---- operand.c */
static inline void kgpy_operand_begin(kgpy_operand *operand, kgpy_label label, PyObject *object,
                                      const kg_dtype *offered) {
    operand->label = label;
    operand->object = object;
    operand->offered = offered;
    operand->kind = KGPY_OWN;
    operand->read_only = false;
    operand->foreign = KGPY_NOT_FOREIGN;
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
/* Fills in the operand's view. For a foreign DLPack producer it finds only the device, since __dlpack__ needs
 * the stream; kgpy_open_foreign then finds the rest. */
bool kgpy_open(kgpy_operand *operand);
/* Orders `stream` after the producer's own work. */
bool kgpy_open_foreign(kgpy_operand *operand, kg_stream stream);
/* Sets all of the view but its shape and strides. It refuses too many axes. */
bool kgpy_begin_view(kgpy_operand *operand, void *data, kg_dtype dtype, kg_device device, int ndim);
/* These fill in the view. The second steals the capsule, which may be NULL after the producer's error. */
bool kgpy_view_tensor(kgpy_operand *operand, const DLTensor *tensor);
bool kgpy_view_capsule(kgpy_operand *operand, PyObject *capsule);
/* The same, for strides in bytes. */
bool kgpy_view_memory(kgpy_operand *operand, void *data, kg_dtype dtype, kg_device device, int ndim,
                      const Py_ssize_t *shape, const Py_ssize_t *strides);

/* ---- cuda_array.c */
/* Fills in the view from the object's __cuda_array_interface__, and steals the reference to that dict. */
bool kgpy_view_cuda_array(kgpy_operand *operand, PyObject *interface);
/* Such an array with no elements has no address, so nothing says which GPU it is on. */
static inline bool kgpy_suits_any_gpu(const kgpy_operand *operand) {
    return operand->foreign == KGPY_CUDA_ARRAY && !operand->view.data;
}

/* ---- numpy.c, torch.c and cupy.c. The binding never loads a framework: if one of its arrays exists, it is
 * already loaded. */
typedef struct kgpy_framework {
    bool (*makes)(PyTypeObject *type); /* whether it is that library's array; raises nothing */
    bool (*open)(kgpy_operand *operand);
    /* These are NULL for NumPy. The other frameworks allocate the results themselves, so that their own rules
     * for streams, reuse and graphs apply to them. `layout` has a numeric type. */
    bool (*current_stream)(kg_device gpu, kgpy_stream *out);
    PyObject *(*allocate)(const kg_array *layout);
    bool (*open_allocated)(kgpy_operand *operand); /* as `open`, without checks */
} kgpy_framework;
extern const kgpy_framework kgpy_numpy, kgpy_torch, kgpy_cupy;
/* NULL for KGPY_OWN. */
extern const kgpy_framework *const kgpy_frameworks[KGPY_KINDS];

/* Borrowed. NULL, with no error, if NumPy is not loaded or lacks the type. */
PyObject *kgpy_numpy_dtype(kg_dtype dtype);
/* The element type that a NumPy dtype means for this operand. */
bool kgpy_numpy_element_type(const kgpy_operand *operand, PyObject *numpy_dtype, kg_dtype *out);
/* An ndarray that shows the memory, of a type that NumPy has, and keeps `owner` alive. */
PyObject *kgpy_numpy_array(const kg_array *view, PyObject *owner);

/* Refuses a call that a tracer would leave out of its graph. */
bool kgpy_torch_check_eager(const char *who);
/* Tells autograd that the tensor has changed, so that a backward pass which saved it raises. */
bool kgpy_torch_note_write(PyObject *tensor);

#endif
