/* An op as a Python function, and the state of one call. The steps are declared in the order in which they
 * run. */
#ifndef KGEN_BINDINGS_PYTHON_CALL_H
#define KGEN_BINDINGS_PYTHON_CALL_H
#include "array.h"

typedef enum kgpy_option {
    KGPY_OUT,
    KGPY_STREAM,
    KGPY_KEEP_COUNT,
    KGPY_DEVICE,
    KGPY_LIKE,
    KGPY_OPTIONS
} kgpy_option;

/* Each argument has a slot: first the inputs, then the types that the caller names, and then the options. */
typedef struct kgpy_function {
    const kg_op *op;
    const kg_python_function *def;
    PyMethodDef method;
    int input_count, named_count, slot_count;
    bool filters;                         /* an output's length depends on the data */
    PyObject **keywords;                  /* for each slot; NULL for an option that the op lacks */
    kg_dtype *offered[KG_MAX_PARAMETERS]; /* for each parameter, as kgpy_operand.offered */
} kgpy_function;

/* A set of parameters. */
typedef uint32_t kgpy_set;
#define KGPY_HAS(set, parameter) ((set) >> (parameter)&1)
#define KGPY_ADD(set, parameter) ((set) |= (kgpy_set)1 << (parameter))

typedef struct kgpy_call {
    const kgpy_function *function;
    const kg_op *op;
    PyObject **slots; /* borrowed; NULL for what is not given, and for None in any but an input */
    kg_dtype *types;  /* the types that the caller names */
    bool keep_count;

    kgpy_operand operands[KG_MAX_PARAMETERS + 1]; /* the parameters, and `like` */
    kgpy_operand *opened[KG_MAX_PARAMETERS + 1];  /* the arrays among them that the caller gave */
    int opened_count;
    bool uses_torch;                     /* one is a tensor, or an Array whose results are tensors */
    kgpy_set literals;                   /* array inputs that were given as Python values */
    kgpy_set lent;                       /* outputs that have a temporary count for this call */
    kg_scalar values[KG_MAX_PARAMETERS]; /* also the storage of any small value */
    const void *arguments[KG_MAX_PARAMETERS];
    PyObject *made[KG_MAX_PARAMETERS]; /* outputs that a framework has allocated, or NULL */

    kgpy_kind kind;
    kgpy_work work;
} kgpy_call;

static inline const kg_operand_def *kgpy_parameter(const kgpy_call *call, int parameter) {
    return &call->op->variants[0].operands[parameter];
}

static inline PyObject *kgpy_option_of(const kgpy_call *call, kgpy_option option) {
    return call->slots[call->function->slot_count - KGPY_OPTIONS + (int)option];
}

/* ---- function.c */
/* The Python function, whose __module__ is `module_name`. */
PyObject *kgpy_function_new(const kg_op *op, const kg_python_function *def, PyObject *module_name);
/* Puts what METH_FASTCALL gives into the slots, which start as NULL. */
bool kgpy_fill_slots(const kgpy_function *function, PyObject *const *given, Py_ssize_t positional,
                     PyObject *keywords, PyObject **slots);

/* ---- call.c */
PyObject *kgpy_call_function(const kgpy_function *function, PyObject *const *given, Py_ssize_t positional,
                             PyObject *keywords);

/* ---- arguments.c */
/* Converts the values, and opens the arrays. */
bool kgpy_take_arguments(kgpy_call *call);
/* Returns zeroed storage for a parameter's value, which lasts until the call ends. */
void *kgpy_value_storage(kgpy_call *call, int parameter, kg_dtype dtype);
/* Chooses the device, and the library whose arrays the results will be. */
bool kgpy_place_call(kgpy_call *call, kg_device *device);

/* ---- inference.c */
/* Finds the types that were not named, and makes 0-d arrays of the literals. */
bool kgpy_infer_types(kgpy_call *call);

/* ---- results.c */
/* Has the framework allocate its results, and gives a temporary count to each output that needs one. */
bool kgpy_prepare_outputs(kgpy_call *call);
/* What the call returns. */
PyObject *kgpy_collect_results(kgpy_call *call);
/* Frees what no result has taken over. */
void kgpy_drop_outputs(kgpy_call *call);

#endif
