/* What the host's planner and the kernel of a chain share. chain.h explains the method. It compiles as C and
 * as C++. */
#ifndef KGEN_KERNEL_CUDA_CHAIN_PLAN_H
#define KGEN_KERNEL_CUDA_CHAIN_PLAN_H
#include <kgen/kernel/cuda/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { KG_CHAIN_AXES = 4, KG_CHAIN_WINDOW_AXES = 3, KG_CHAIN_PASSES = 8, KG_CHAIN_ARRAYS = 16 };

/* ---- The table of a chain. */
typedef struct kg_chain_array_def {
    int operand;
    int writer;      /* the pass that computes it, or -1 if it is copied in */
    bool is_private; /* else what a pass computes is copied out */
} kg_chain_array_def;

typedef struct kg_chain_strip_def {
    int axis, length;
} kg_chain_strip_def;

/* An access of one version of a pass, which goes to a shared array, or with -1 to global memory. */
typedef struct kg_chain_address_def {
    int pass;
    bool is_edge;
    int access, array;
} kg_chain_address_def;

struct kg_cuda_chain_driver;
extern const struct kg_cuda_chain_driver kg_cuda_chain_tiles_driver;

struct kg_cuda_chain {
    const void *kernel;
    const struct kg_cuda_chain_driver *driver;
    const kg_chain_array_def *arrays;
    const kg_chain_strip_def *strips; /* for each pass */
    const kg_chain_address_def *addresses;
    int array_count, address_count;
    size_t parameter_bytes;
    uint32_t threads;
    int smallest_tile; /* in elements, that is worth a block */
    bool early;
    bool is_periodic; /* halos wrap around the arrays, and the interior of each pass is its whole space */
};

/* ---- The kernel's parameter holds, in order: the grid, the arrays, the passes, the addresses, and each
 * version's environment. A local index is one that counts from the first corner of the block's tile. */
typedef struct kg_chain_grid {
    int sides[KG_CHAIN_AXES];
    kg_cuda_divisor tiles[KG_CHAIN_AXES];
    int64_t count; /* of all the batch */
} kg_chain_grid;

typedef struct kg_chain_box {
    int begin[KG_CHAIN_AXES], end[KG_CHAIN_AXES];
} kg_chain_box;

/* A box of local indices, cut into strips that are numbered in row-major order. The last may overshoot. */
typedef struct kg_chain_strips {
    kg_chain_box box;
    kg_cuda_divisor along[KG_CHAIN_AXES];
    uint32_t count;
} kg_chain_strips;

/* Affine in the batch, the outer axes and the inner ones, which follow those. It is an address, or a
 * position, or for a shared array the bytes from the element at the outer axes' own place. */
typedef struct kg_chain_address {
    int64_t base, batch_step;
    int steps[KG_CHAIN_AXES + KG_CHAIN_WINDOW_AXES];
} kg_chain_address;

/* If it has one axis more than the passes, each of those channels has a plane of its own. */
typedef struct kg_chain_array {
    kg_chain_address memory;
    int64_t channel_step;
    int corner, pitches[KG_CHAIN_AXES + 1]; /* in bytes of shared memory */
    int lengths[KG_CHAIN_AXES];
    kg_chain_strips copied; /* along the last axis but one, if there is one */
    int strip_length;
    bool in_vectors; /* the copy's strips are then numbered by whole vectors along the last axis */
} kg_chain_array;

typedef struct kg_chain_pass {
    kg_chain_strips strips;
    kg_chain_box interior;
    int lengths[KG_CHAIN_AXES], window[KG_CHAIN_WINDOW_AXES];
} kg_chain_pass;

#ifdef __cplusplus
}
#endif
#endif
