/* Cache blocking across stages: the choices KG_WHEN_SLICES_FIT, for several passes along the same rows as in
 * a softmax, and KG_WHEN_CHAIN_FITS, for chains of stencils and of contractions. The rows are cut into slices
 * that fit the L2 cache, and a thread runs all the passes over one slice before it takes the next. So memory
 * is read once, and a private temporary needs one slice's worth for each thread. The cut does not depend on
 * the number of threads, so neither do the results.
 *
 * Rows are numbered by the batch's axes, and then by the first axes of each pass. A slice of the batch is a
 * call with a smaller batch, and a slice of other axes is a box of each pass. In a chain, a producer's box
 * also has a halo with all that its consumers read (overlapped tiling). */
#ifndef KGEN_KERNELS_CPU_SLICES_H
#define KGEN_KERNELS_CPU_SLICES_H
#include "kernels/cpu/drivers.h"

#define KG_CHAIN_PASSES 16
#define KG_CHAIN_AXES 3

typedef struct kg_halo {
    int64_t before, after;
} kg_halo;

typedef struct kg_slicing {
    const kg_call *call;
    const kg_plan_node *choice;
    const kg_plan_node *passes; /* stages, or choices between versions of one */
    int pass_count;
    int batch_rank, rank; /* of the axes that number the rows */
    int64_t lengths[KG_MAX_SPACE_AXES];
    int64_t steps[KG_MAX_SPACE_AXES]; /* a slice's lengths */
    kg_halo halos[KG_CHAIN_PASSES][KG_CHAIN_AXES];
    int64_t count;
    int threads;
} kg_slicing;

/* slice_shapes.c. False if the call is to take the choice's fallback. */
bool kg_plan_slices(kg_slicing *plan, const kg_call *call, const kg_plan_node *choice);

static inline bool kg_is_chain(const kg_slicing *plan) {
    return plan->choice->condition == KG_WHEN_CHAIN_FITS;
}

static inline const kg_stage *kg_general_stage(const kg_plan_node *pass) {
    return pass->kind == KG_PLAN_CHOICE ? pass->children[KG_FALLBACK].stage : pass->stage;
}

/* Along one of the pass's own axes. */
static inline kg_halo kg_halo_of(const kg_slicing *plan, int pass, int axis) {
    return kg_is_chain(plan) ? plan->halos[pass][axis] : (kg_halo){0, 0};
}

/* The pass that stores a private temporary. */
int kg_producer_of(const kg_slicing *plan, int operand);
/* A bit for each parameter that the stage loads, and that is too large to stay cached from slice to slice. */
uint32_t kg_large_loads(const kg_call *call, const kg_stage *stage);

/* A slice's first index and length along each axis that numbers the rows. */
typedef struct kg_slice_place {
    int64_t begin[KG_MAX_SPACE_AXES], length[KG_MAX_SPACE_AXES];
} kg_slice_place;

kg_slice_place kg_slice_at(const kg_slicing *plan, int64_t number);
/* Gives a copy of the call the slice's batch. */
void kg_narrow_batch(const kg_slicing *plan, const kg_slice_place *slice, kg_call *copy);
/* The box of the pass's general stage. */
kg_box kg_box_of(const kg_slicing *plan, const kg_slice_place *slice, int pass);

#endif
