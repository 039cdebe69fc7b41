/* Launching kernels in a GPU's scope, and the memory through which the blocks of a launch signal each other.
 */
#ifndef KGEN_CORE_LAUNCH_H
#define KGEN_CORE_LAUNCH_H
#include "runtime/core/scope.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `kernel` is a KG_KERNEL_HANDLE, and `parameters` its one argument, which is copied before this returns. */
kg_status kg_launch(kg_scope *scope, const void *kernel, kg_launch_shape shape, const void *parameters);
/* Accounts for `launches` that a library queued on scope->stream, and judges its cudaError_t. */
kg_status kg_launched(kg_scope *scope, int launches, int cuda_error);

/* A stream keeps its signal block from call to call, so that no launch is spent on resetting it. Under
 * capture it is scratch, cleared once by a memset. */

typedef struct kg_look_back_status {
    /* Write only (uint64_t)epoch << 32 | payload here. No word holds a new epoch until its launch writes it.
     */
    uint64_t *words;
    uint32_t epoch; /* the last one given out */

    /* The core's own. */
    size_t bytes;
    kg_scratch scratch;
} kg_look_back_status;

/* The most scratch that kg_look_back_take may use. */
static inline size_t kg_look_back_bytes(size_t words) { return kg_align_block(words * sizeof(uint64_t)); }
/* Once a call, with the most words that any of its launches needs. It nests with scratch as a piece does. */
kg_status kg_look_back_take(kg_scope *scope, size_t words, kg_look_back_status *out);
/* A new epoch, never 0, for each launch that uses the words. A call may draw up to 2^24. */
static inline uint32_t kg_look_back_next_epoch(kg_look_back_status *look_back_status) {
    return ++look_back_status->epoch;
}
/* Zeroed signals that were never taken are fine. */
void kg_look_back_give(kg_scope *scope, kg_look_back_status *look_back_status);

#ifdef __cplusplus
}
#endif
#endif
