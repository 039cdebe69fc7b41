/* The dimensions of a contraction (kernels/stage/contraction.h). The first two also name its left and its
 * right operands. */
#ifndef KGEN_KERNEL_DIMENSIONS_H
#define KGEN_KERNEL_DIMENSIONS_H

typedef enum kg_dimension_name {
    KG_ROWS,
    KG_COLUMNS,
    KG_DEPTH,
    KG_PRODUCTS,
    KG_DIMENSIONS
} kg_dimension_name;

#endif
