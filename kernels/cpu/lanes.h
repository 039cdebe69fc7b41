/* How a reduction along axes lays its space over the lanes of a vector loop. reduce.c runs the result.
 *
 * A tile has two axes. Its outputs are the outer elements that it touches, and each has a power of 2 of
 * lanes. A strip is all the tiles of the same outputs. Which two axes a tile takes depends on where memory
 * runs, and on which axes are long:
 *
 *     Tile's axes        For
 *     inner, outer       Long rows: one output, with many lanes.
 *                        Columns, short rows and windows: many outputs, so that vectors run across them.
 *     outer, inner       Rows of medium length. Each is folded into a few lanes of its own.
 *     two outer ones     Columns and windows, if the last outer axis is too short for vectors.
 *     two inner ones     One output from many short runs. */
#ifndef KGEN_KERNELS_CPU_LANES_H
#define KGEN_KERNELS_CPU_LANES_H
#include "kernels/cpu/drivers.h"

typedef struct kg_lanes {
    kg_tiling body, epilogue; /* the epilogue has a tile for each strip */
    int64_t per_output;
    /* Medium rows keep an output's lanes together. Otherwise lane i belongs to output i % outputs. */
    bool by_output;
    bool in_registers; /* the loop `fold_rows` takes the medium rows, or `fold_columns` the columns */
    /* A lane adds the values of a block of tiles in sequence. */
    int64_t tiles_per_strip, tiles_per_block, blocks;
} kg_lanes;

/* The job's space must not be empty. */
void kg_plan_lanes(kg_lanes *lanes, const kg_job *job);
/* The most bytes that a tile's lanes take. */
int64_t kg_most_lane_bytes(const kg_stage *stage);

/* The number of outputs of a tile of that shape. */
static inline int64_t kg_tile_outputs(const kg_tiling *body, int64_t rows, int64_t columns) {
    int outer_rank = body->space->outer_rank;
    return (body->row_axis < outer_rank ? rows : 1) * (body->column_axis < outer_rank ? columns : 1);
}

#endif
