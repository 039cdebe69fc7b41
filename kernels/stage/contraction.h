/* A contraction's space as a batch of matrix products. An outer axis is one of the rows if only the left
 * operands' loads move along it, one of the columns if only the right ones' do, and else one of the products.
 * The inner axes are the depth. Each of the four is numbered in row-major order, so a convolution is a
 * product whose right matrix is never formed (an implicit GEMM). */
#ifndef KGEN_KERNELS_STAGE_CONTRACTION_H
#define KGEN_KERNELS_STAGE_CONTRACTION_H
#include "kernels/stage/space.h"
#include <kgen/kernel/dimensions.h>

/* Axes of a space, slowest first. Only the first may have a count. */
typedef struct kg_dimension {
    int rank;
    uint8_t axes[KG_MAX_SPACE_AXES];
    int64_t size; /* the product of their capacities */
} kg_dimension;

/* False if a dimension would have two axes with counts. */
bool kg_find_dimensions(const kg_stage *stage, const kg_space *space, kg_dimension dimensions[KG_DIMENSIONS]);

#endif
