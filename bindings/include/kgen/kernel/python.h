/* The table that `kgen --python` writes for a module. bindings/python makes an extension of it. */
#ifndef KGEN_KERNEL_PYTHON_H
#define KGEN_KERNEL_PYTHON_H
#include <kgen/kernel/op.h>
#include <kgen/kernel/record.h>

typedef struct kg_python_function {
    const char *name;
    const char *const *keywords; /* of the inputs, then of the type variables that the caller names */
    int element_cost; /* rough operations for one element, if it is elementwise and has no loop; else 0 */
    const char *doc;
} kg_python_function;

typedef struct kg_python_constant {
    const char *name;
    kg_scalar value;
} kg_python_constant;

/* Each list ends with NULL, or with an entry whose name is NULL. */
typedef struct kg_python_module {
    const char *name; /* as a submodule */
    const char *doc;
    const kg_op *const *ops;
    const kg_python_function *functions; /* one for each op */
    const kg_record_def *const *records;
    const char *const *record_names;
    const kg_python_constant *constants;
} kg_python_module;

/* Returns a new reference to the extension's module, or NULL with a Python error set. `modules` ends with
 * NULL. A single module becomes the extension itself, and several become its submodules. */
void *kg_python_extension(const char *name, const kg_python_module *const *modules);

/* Defines the function through which Python imports `name`. The other arguments are its modules. */
#define KG_PYTHON_EXTENSION(name, ...)                                                                       \
    __attribute__((visibility("default"))) void *PyInit_##name(void) {                                       \
        return kg_python_extension(#name, (const kg_python_module *const[]){__VA_ARGS__, NULL});             \
    }

#endif
