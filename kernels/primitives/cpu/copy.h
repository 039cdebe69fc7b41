/* Copying an array in host memory. */
#ifndef KGEN_KERNELS_PRIMITIVES_CPU_COPY_H
#define KGEN_KERNELS_PRIMITIVES_CPU_COPY_H
#include "kernels/primitives/copy_kernels.h"

/* Follows the whole plan, which has no count, on up to so many threads. */
void kg_cpu_copy(const kg_copy_plan *plan, int threads);

#endif
