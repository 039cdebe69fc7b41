/* What the files that plan and launch a stage of scatters share. */
#ifndef KGEN_KERNELS_CUDA_SCATTERS_H
#define KGEN_KERNELS_CUDA_SCATTERS_H
#include "kernels/cuda/planner.h"
#include "kernels/stage/targets.h"

/* log2 of the threads of a block that holds no large private copy. */
static inline int kg_usual_thread_bits(const kg_cuda_shape *shape) {
    return shape->thread_bits - shape->spare_bits;
}

/* ---- plan_private.c */
/* How the blocks hold private copies. If there are none, `blocks` is 0. */
typedef struct kg_private_plan {
    int64_t blocks; /* the most that are to share out the tiles, for each slice */
    int slices;
    bool large; /* the copies take more than shape.private_bytes */
} kg_private_plan;
/* Chooses the targets to privatise, once it is known which have accumulators. */
kg_private_plan kg_plan_private_copies(kg_cuda_launch *l);

/* ---- plan_groups.c */
/* Plans to group the stage's rows, if their layout allows it and it pays. Returns whether it did. */
bool kg_plan_groups(kg_cuda_launch *l);
/* Enough scratch for that, in this call or any smaller one. */
size_t kg_groups_scratch_bound(const kg_call *call, const kg_stage *stage);
/* Gives the groups their memory. */
void kg_place_groups(kg_cuda_launch *l, char *scratch);

#endif
