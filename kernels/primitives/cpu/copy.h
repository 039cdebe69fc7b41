/* Copying an array in host memory. */
#ifndef KGEN_KERNELS_PRIMITIVES_CPU_COPY_H
#define KGEN_KERNELS_PRIMITIVES_CPU_COPY_H
#include "kernels/primitives/copy_kernels.h"

/* Runs the whole plan, which must have no count, on up to `threads` threads. */
void kg_cpu_copy(const kg_copy_plan *plan, int threads);

#endif
