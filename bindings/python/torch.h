/* What the three files on PyTorch share. */
#ifndef KGEN_BINDINGS_PYTHON_TORCH_H
#define KGEN_BINDINGS_PYTHON_TORCH_H
#include "operand.h"

/* ---- torch_checks.c */
/* Looks up what the others need. `has_exchange` says that this PyTorch has DLPack's exchange table. */
bool kgpy_torch_load_checks(bool has_exchange);
bool kgpy_torch_check_tracers(const char *who);
/* Refuses a subclass that gives its tensors a meaning of its own. It comes before the tensor is viewed. */
bool kgpy_torch_check_class(const kgpy_operand *operand);
/* After the tensor is viewed: refuses it if its storage is missing or too small, or if it has state that an
 * op would ignore, such as a gradient or a lazy negation. */
bool kgpy_torch_check_plain(const kgpy_operand *operand);
/* Replaces PyTorch's error about a tensor that it could not describe. */
void kgpy_torch_raise_unshared(const kgpy_operand *operand);

/* ---- torch_native.c: fast checks. They raise nothing, and false means only that the checks in Python are
 * needed. */
typedef struct kgpy_storage {
    int64_t bytes;
    int64_t offset; /* of the tensor in it, in elements */
} kgpy_storage;

/* Whether this thread has no tracer and no mode of any kind. */
bool kgpy_torch_is_surely_eager(void);
/* Whether no gradient is required and no negation or conjugation is pending. If so, it fills in *storage. */
bool kgpy_torch_is_surely_plain(PyObject *tensor, kgpy_storage *storage);

#endif
