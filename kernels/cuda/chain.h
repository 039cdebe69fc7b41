/* The tiles in which one call runs a chain of stencils on a GPU. kgen/kernel/cuda/chain.h has the kernel. */
#ifndef KGEN_KERNELS_CUDA_CHAIN_H
#define KGEN_KERNELS_CUDA_CHAIN_H
#include "kernels/cuda/launch.h"
#include <kgen/kernel/cuda/chain_plan.h>

enum {
    KG_CHAIN_MOST_BYTES =
        74 << 10,             /* of shared memory, so that three blocks fit a multiprocessor of a large GPU */
    KG_CHAIN_LINE_BYTES = 128 /* of the cache, and of all the banks of shared memory */
};

typedef struct kg_chain_tiles {
    const kg_call *call;
    const kg_plan_node *passes;
    const struct kg_cuda_chain *chain;
    int rank, pass_count;
    int64_t batch;              /* its size */
    int lengths[KG_CHAIN_AXES]; /* of the space that the tiles cover */
    int sides[KG_CHAIN_AXES];
    /* What a block needs of each array and computes of each pass. A box's `begin` counts from the start of
     * the tile, and its `end` from the end. */
    kg_chain_box needed[KG_CHAIN_ARRAYS], computed[KG_CHAIN_PASSES];
    /* How far from its own place each pass reads each array, if `reads` has the array's bit. */
    kg_chain_box reach[KG_CHAIN_PASSES][KG_CHAIN_ARRAYS];
    uint32_t reads[KG_CHAIN_PASSES];
    /* The layout of shared memory, as in kg_chain_array. */
    int corners[KG_CHAIN_ARRAYS], pitches[KG_CHAIN_ARRAYS][KG_CHAIN_AXES + 1];
    uint32_t shared_bytes;
    bool frees_inputs;      /* the last pass leaves their memory alone */
    uint32_t count, blocks; /* of tiles, and of the blocks that share them */
} kg_chain_tiles;

/* False if the steps should run one by one. The answer does not depend on where temporaries lie. */
bool kg_plan_chain(kg_chain_tiles *tiles, const kg_call *call, const kg_plan_node *choice);
/* Its parts: one fills in the space and the halos, and one the layout for the sides. Both fail if those are
 * too large. */
bool kg_find_chain_halos(kg_chain_tiles *tiles);
bool kg_lay_out_chain(kg_chain_tiles *tiles, int most_bytes);
/* The step in elements from one batch element of the operand to the next, if all are the same. */
bool kg_batch_step(const kg_call *call, int operand, int64_t *step);

/* The bytes that an access to global memory moves for each index along an axis of its stage. */
int64_t kg_access_step(const kg_call *call, const kg_stage *stage, const kg_access_def *access, int axis);

/* Offsets wrap, because nothing bounds the stride of an axis of length 1. */
static inline int64_t kg_add_product(int64_t sum, int64_t a, int64_t b) {
    return (int64_t)((uint64_t)sum + (uint64_t)a * (uint64_t)b);
}

/* A version of a pass. NULL for an edge that it does not have. */
static inline const kg_stage *kg_chain_stage(const kg_chain_tiles *tiles, int pass, bool is_edge) {
    const kg_plan_node *node = &tiles->passes[pass];
    if (node->kind == KG_PLAN_STAGE) return is_edge ? NULL : node->stage;
    if (is_edge && tiles->chain->is_periodic) return NULL;
    return node->children[is_edge ? KG_FALLBACK : KG_PREFERRED].stage;
}

static inline int64_t kg_chain_length(const kg_chain_tiles *tiles, int slot) {
    return tiles->call->lengths[slot].capacity;
}

/* The halo of a pass at the start (0) or the end (1) of an axis. */
static inline int64_t kg_chain_halo(const kg_chain_tiles *tiles, int pass, int axis, int side) {
    const int *halo = tiles->passes[pass].halo;
    return halo && !tiles->chain->is_periodic ? kg_chain_length(tiles, halo[2 * axis + side]) : 0;
}

static inline int kg_chain_channels(const kg_chain_tiles *tiles, int array) {
    const kg_operand_def *def = &tiles->call->variant->operands[tiles->chain->arrays[array].operand];
    return def->rank > tiles->rank ? (int)kg_chain_length(tiles, def->lengths[tiles->rank]) : 1;
}

/* The elements of an array in the widest access. */
static inline int kg_chain_lanes(const kg_chain_tiles *tiles, int array) {
    return KG_CUDA_VECTOR_BYTES / (int)tiles->call->operands[tiles->chain->arrays[array].operand].size;
}

static inline bool kg_is_within(int64_t value, int64_t limit) { return -limit <= value && value <= limit; }

/* Makes the box hold another too, or only that. */
static inline void kg_include_box(kg_chain_box *box, bool is_first, const kg_chain_box *other) {
    for (int a = 0; a < KG_CHAIN_AXES; a++) {
        box->begin[a] = is_first ? other->begin[a] : kg_min_int(box->begin[a], other->begin[a]);
        box->end[a] = is_first ? other->end[a] : kg_max_int(box->end[a], other->end[a]);
    }
}

static inline kg_chain_box kg_widened_box(kg_chain_box box, const kg_chain_box *by) {
    for (int a = 0; a < KG_CHAIN_AXES; a++) box.begin[a] += by->begin[a], box.end[a] += by->end[a];
    return box;
}

static inline int kg_round_down(int value, int unit) { return value - (value % unit + unit) % unit; }
static inline int kg_round_up(int value, int unit) { return kg_round_down(value + unit - 1, unit); }

#endif
