/* One block of a contraction's result, and the work on it for one slice of the depth. contraction.c cuts the
 * blocks and slices, and gives them to threads. */
#ifndef KGEN_KERNELS_CPU_PRODUCTS_H
#define KGEN_KERNELS_CPU_PRODUCTS_H
#include "kernels/cpu/drivers.h"
#include "kernels/cpu/panels.h"

#define KG_RIGHT_PANELS 8 /* that are packed at a time, and stay in the L2 cache */

/* Its totals are one structure of arrays, of `length`, with rows that are `pitch` apart. */
typedef struct kg_result_block {
    const kg_job *job;
    const kg_dimension *products;
    int64_t product;
    kg_stretch sides[2];
    char *totals;
    int64_t length, pitch;
} kg_result_block;

static inline int64_t kg_round_up(int64_t n, int64_t unit) { return kg_divide_up(n, unit) * unit; }

static inline int64_t kg_operand_bytes(const kg_stage *stage, int side) {
    return (int64_t)((const kg_cpu_kernels *)stage->cpu)->operand_sizes[side];
}

static inline kg_matrix kg_matrix_in(const kg_result_block *block, int access) {
    return kg_matrix_of(&block->job->space, &block->job->space.accesses[access], block->products,
                        block->product);
}

/* Combines the terms of that slice into the totals. `panels` has room for the left operands of the block's
 * rows, in whole panels, and then from the next cache line for KG_RIGHT_PANELS. */
void kg_multiply_slice(const kg_result_block *block, kg_stretch depth, char *panels);

#endif
