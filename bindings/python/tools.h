/* The namespace `kgen` in each extension: its types, and the runtime's devices, memory and threads. */
#ifndef KGEN_BINDINGS_PYTHON_TOOLS_H
#define KGEN_BINDINGS_PYTHON_TOOLS_H
#include "common.h"

PyObject *kgpy_tools_new(void);

#endif
