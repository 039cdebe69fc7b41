/* What the host's planner and the kernels of a contraction share. It compiles as C and as C++. */
#ifndef KGEN_KERNEL_CUDA_CONTRACTION_PLAN_H
#define KGEN_KERNEL_CUDA_CONTRACTION_PLAN_H
#include <kgen/kernel/cuda/plan.h>
#include <kgen/kernel/dimensions.h>

/* Large, small, with few rows, and with few columns. */
#define KG_CUDA_TILE_SHAPES 4
/* A part of the depth is a multiple of this, and so of every kernel's step. */
#define KG_CUDA_DEPTH_UNIT 64
#define KG_CUDA_RESULT_LANES 4 /* of an epilogue */

/* The kernel for one shape of tile. */
typedef struct kg_cuda_tile {
    const void *kernel;
    int sides[2], threads;
    int resident;                               /* blocks on a multiprocessor, by their registers */
    uint32_t shared_bytes, hopper_shared_bytes; /* the second is for sm_90 alone */
    float step_cost; /* for each index of the depth, in the multiply-adds of a multiprocessor's cores */
    /* On Hopper: the length and number of a box's lines, across the depth and along it; or 0
     * (mapped_tiles.h). */
    uint16_t boxes[2][2];
} kg_cuda_tile;

/* Of a kernel that rescales (rescaling.h). A mask has a bit for each load. */
enum { KG_QUERIES, KG_KEYS, KG_VALUES };
typedef struct kg_cuda_rescaling {
    uint32_t operand_loads[3];
    int copied[3];   /* the load that is that operand, or -1 */
    int gathered[3]; /* the array whose rows are its lines, or -1 */
    uint32_t score_loads,
        fixed_loads; /* the second must not move within a tile, for the masks to be linear */
    int mask_count;
    bool has_values;
} kg_cuda_rescaling;

struct kg_cuda_tiles {
    kg_cuda_tile shapes[KG_CUDA_TILE_SHAPES];
    int shape_count;          /* a reduction over pairs has one, with one column */
    const void *parts_kernel; /* combines the totals of the parts of the depth, or of the keys */
    int copied[2];            /* for each side, the load that is its operand, or -1 */
    float untiled_cost;       /* of a term without tiles */
    kg_cuda_rescaling rescaling;
    const void *checks_kernel; /* looks through the values, for that */
};

/* As a kg_dimension (kernels/stage/contraction.h), but with the parameter's numbers for its axes. */
typedef struct kg_cuda_dimension {
    uint32_t faster; /* the product of the lengths of all but the first axis */
    uint8_t rank, axes[KG_MAX_DIMS + KG_MAX_STAGE_AXES + 1];
} kg_cuda_dimension;

/* It follows the kg_cuda_team in the parameter. There, an axis's `tiles` divides by its capacity. */
typedef struct kg_cuda_contraction {
    int64_t partial_totals; /* the address of [part][product][row][column], by capacities */
    kg_cuda_dimension dimensions[KG_DIMENSIONS];
    uint32_t sizes[KG_DIMENSIONS], tiles[2];
    uint32_t parts, part_depth;
    /* For each side: neighbouring threads load along the depth, and not across it; and its copies are
     * vectors. */
    bool along_depth[2], vectors[2];
    bool transposes_result;        /* the epilogue's stores run along the rows */
    bool is_mapped, is_batched[2]; /* it has tensor maps; and each side's has a matrix for each product */
} kg_cuda_contraction;

/* What Hopper's copy engine knows of an array. Two of them may follow, at the next such alignment. */
typedef struct __attribute__((aligned(64))) kg_cuda_tensor_map {
    uint64_t words[16];
} kg_cuda_tensor_map;

/* It follows the environment in the parameter of a kernel that rescales. */
typedef struct kg_cuda_rescaled_call {
    int64_t findings; /* the address of a bool for each check: whether its values hold an infinity or a NaN */
    int64_t partial_results; /* that of [problem][row][part][top, total, sums] */
    int64_t arrays[3];       /* from which each operand gathers its lines */
    uint32_t checks;         /* of each problem. With none, no tile of values is skipped */
    uint32_t keys, parts, part_keys, results;
    /* For each operand: its lines are copied as vectors; and else neighbouring threads take neighbouring
     * lines. */
    bool vectors[3], transposed[3];
} kg_cuda_rescaled_call;

#endif
