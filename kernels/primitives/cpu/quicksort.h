/* A quicksort of unsigned keys in vectors, for x86-64. It is not stable, so it serves keys that carry nothing
 * and are compared whole. */
#ifndef KGEN_KERNELS_PRIMITIVES_CPU_QUICKSORT_H
#define KGEN_KERNELS_PRIMITIVES_CPU_QUICKSORT_H
#include "kernels/primitives/cpu/radix.h"

/* Each sorts side 0 where it lies, on one thread, and overwrites side 1. */
void kg_quicksort_avx2(const kg_radix *sort);
void kg_quicksort_avx512(const kg_radix *sort);

#endif
