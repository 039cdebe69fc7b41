/* Packing for contractions: moves blocks of an access between its array and dense memory, whatever axes make
 * up their dimensions. */
#ifndef KGEN_KERNELS_CPU_PANELS_H
#define KGEN_KERNELS_CPU_PANELS_H
#include "kernels/cpu/moves.h"
#include "kernels/stage/contraction.h"

/* The most rows or columns that are packed at once, and the most steps of the depth. */
#define KG_PACKED_WIDTH 256
#define KG_PACKED_DEPTH 400

/* Some consecutive indices of a dimension. */
typedef struct kg_stretch {
    const kg_dimension *dimension;
    int64_t first, count;
} kg_stretch;

/* One access, within one product of the batch. */
typedef struct kg_matrix {
    const kg_space *space;
    const kg_space_access *access;
    int64_t base;
} kg_matrix;

kg_matrix kg_matrix_of(const kg_space *space, const kg_space_access *access, const kg_dimension *products,
                       int64_t product);

/* Writes panels of `width` indices of `across` each, in which the depth is the slower axis. The last index is
 * repeated to fill the last panel, so that loops see only real data. */
void kg_pack_panels(char *panels, kg_matrix from, kg_stretch across, int64_t width, kg_stretch depth);
/* Copies a block to a buffer whose rows are `pitch` elements apart, or with `stores` from it. */
void kg_move_block(char *buffer, int64_t pitch, kg_matrix matrix, kg_stretch rows, kg_stretch columns,
                   bool stores);
/* The block's address if it is dense and row-major itself, and else NULL. */
char *kg_dense_block(kg_matrix matrix, kg_stretch rows, kg_stretch columns);
/* The same if only its rows are dense. It then gives the bytes between them too. */
char *kg_dense_rows(kg_matrix matrix, kg_stretch rows, kg_stretch columns, int64_t *pitch);
/* The most that a position gains, from the start of its dimension, within a stretch. */
int64_t kg_highest_offset(kg_matrix position, kg_stretch stretch);

#endif
