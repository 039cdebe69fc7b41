/* A call whose arguments are checked and bound, as the back ends see it, and the functions that they
 * implement to run it. It compiles as C and as C++. */
#ifndef KGEN_CALL_CALL_H
#define KGEN_CALL_CALL_H
#include "runtime/call/counts.h"
#include "runtime/core/launch.h"
#include <kgen/kernel/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A parameter or a temporary, in the numbering of kg_variant.operands. */
typedef struct kg_operand {
    char *data;                         /* its first element, or the value on the host */
    int64_t size;                       /* of an element, in bytes */
    int64_t batch_strides[KG_MAX_DIMS]; /* in elements; 0 where it is broadcast, or has no batch */
    int64_t strides[KG_MAX_DIMS];       /* of the core axes, in elements */
} kg_operand;

typedef struct kg_call {
    const kg_op *op;
    const kg_variant *variant;
    kg_scope *scope;                       /* NULL in a query of the scratch size */
    kg_look_back_status *look_back_status; /* holds words if any stage needs them */
    int threads;                           /* the most threads that the CPU may use */
    int64_t slices;       /* if not 0, this is one of that many slices of the rows, on the CPU */
    uint32_t prefetched;  /* in a slice: a bit for each parameter whose next slice the stage is to prefetch */
    uint64_t *fault_word; /* for kg_faults; set if any stage has sites */

    int batch_rank;
    int64_t batch_shape[KG_MAX_DIMS]; /* if counted, it has rank 1 and this is its capacity */
    kg_extent batch;                  /* their product */

    kg_operand *operands;
    /* The length of each slot. On a GPU it is a capacity, and a count in device memory if it depends on one;
     * a filter writes the count of its DATA slot. On the CPU `capacity` is the true length, once that is
     * known, and there is no count. */
    kg_extent *lengths;
} kg_call;

/* A slot as the length of an axis, which is never below 0. */
static inline kg_extent kg_call_extent(const kg_call *call, int slot) {
    kg_extent extent = call->lengths[slot];
    if (extent.capacity < 0) extent.capacity = 0;
    return extent;
}

/* The product of two lengths, or INT64_MAX if that overflows. */
static inline int64_t kg_length_product(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

/* The most indices that a stage's space can have, the batch included; INT64_MAX if that overflows. */
static inline int64_t kg_stage_size(const kg_call *call, const kg_stage *stage) {
    int64_t size = stage->batch == KG_BATCH_NONE ? 1 : call->batch.capacity;
    for (int a = 0; a < stage->outer_rank + stage->inner_rank; a++)
        size = kg_length_product(size, kg_call_extent(call, stage->axes[a]).capacity);
    return size;
}

/* ---- The back ends.
 *
 * A call asks every stage how much memory it needs before it runs any, and a size that overflows is SIZE_MAX.
 * At that time lengths are upper bounds and all strides are final, but operands that live in scratch still
 * have NULL data; they will be aligned to 256 bytes. A stage's own scratch has the same alignment, is
 * uninitialised, and is valid only while the stage runs. Stages of size 0 are run too. */

/* Calls `run`, which runs CPU stages of the call, on a stack that is large enough for them. */
kg_status kg_cpu_with_stack(const kg_call *call, kg_status (*run)(void *context), void *context);
size_t kg_cpu_stage_scratch(const kg_call *call, const kg_stage *stage);
/* The scratch for the slices that a plan will run in. It marks the temporaries that then need no other. */
size_t kg_cpu_slices_scratch(const kg_call *call, const kg_plan_node *node, bool *is_sliced);
/* A filter leaves its count in call->lengths. */
void kg_cpu_run_stage(const kg_call *call, const kg_stage *stage, void *scratch);
/* The fast path for a map over one dense batch axis that is too short to share among threads. It needs little
 * stack. For any other map it returns false and does nothing. */
bool kg_cpu_run_small_map(const kg_call *call, const kg_stage *stage);
/* Runs a choice between two versions of a stage. The scratch suits both. */
void kg_cpu_run_versions(const kg_call *call, const kg_plan_node *choice, void *scratch);
/* Runs a choice by slices, or returns false. The scratch is NULL if the lengths were not known for it. */
bool kg_cpu_run_slices(const kg_call *call, const kg_plan_node *choice, void *scratch);

typedef struct kg_cuda_needs {
    size_t scratch, look_back_words;
} kg_cuda_needs;

/* KG_WHEN_ROWS_FIT, for the ROWS stage that it prefers. Asked once, before the needs. */
bool kg_cuda_takes_rows(const kg_call *call, const kg_stage *stage);
/* The scratch and the look-back status that the stage needs in this call. */
kg_cuda_needs kg_cuda_stage_needs(const kg_call *call, const kg_stage *stage);
/* An upper bound on the needs of this dense call and of any with smaller lengths, on any GPU. No array has
 * data, and no GPU need exist. */
kg_cuda_needs kg_cuda_stage_needs_bound(const kg_call *call, const kg_stage *stage);
/* Queues the stage in call->scope. */
kg_status kg_cuda_run_stage(const kg_call *call, const kg_stage *stage, void *scratch);
/* Likewise for a choice between two versions of a map. */
kg_status kg_cuda_run_versions(const kg_call *call, const kg_plan_node *choice);
/* Queues a chain in tiles, or returns false. The other marks the temporaries that such chains do without. */
bool kg_cuda_run_chain(const kg_call *call, const kg_plan_node *choice, kg_status *status);
void kg_cuda_mark_tiled(const kg_call *call, bool *is_sliced);
/* Queues one thread that runs kg_run_count_step on each of `count` steps, at most KG_MAX_COUNT_STEPS. */
kg_status kg_cuda_run_counts(const kg_call *call, const kg_count_step *steps, int count);

#ifdef __cplusplus
}
#endif
#endif
