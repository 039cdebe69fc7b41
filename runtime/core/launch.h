/* Launching kernels in a GPU's scope, and the status words through which the blocks of one launch pass
 * results to each other, as in decoupled look-back. */
#ifndef KGEN_CORE_LAUNCH_H
#define KGEN_CORE_LAUNCH_H
#include "runtime/core/scope.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `kernel` is a KG_KERNEL_HANDLE, and `parameters` its one argument, which is copied before this returns. */
kg_status kg_launch(kg_scope *scope, const void *kernel, kg_launch_shape shape, const void *parameters);
/* Counts the `launches` that a library queued on scope->stream, and turns its cudaError_t into a status. */
kg_status kg_launched(kg_scope *scope, int launches, int cuda_error);

/* Each stream keeps its status words from call to call. A word is tagged with the epoch of the launch that
 * wrote it, so stale words are ignored and no launch is spent on clearing them. During a capture the words
 * are scratch instead, and are cleared by a memset. */

typedef struct kg_look_back_status {
    /* Kernels store only (uint64_t)epoch << 32 | payload here, so no word has a new epoch until its launch
     * writes it. */
    uint64_t *words;
    uint32_t epoch; /* the last one given out */

    /* Private to launch.c. */
    size_t bytes;
    kg_scratch scratch;
} kg_look_back_status;

/* The most scratch that kg_look_back_take may use. */
static inline size_t kg_look_back_bytes(size_t words) { return kg_align_block(words * sizeof(uint64_t)); }
/* Call this once in a call, with the most words that any of its launches needs. It may take scratch, so give
 * the two back in the reverse order of taking. */
kg_status kg_look_back_take(kg_scope *scope, size_t words, kg_look_back_status *out);
/* Returns a new epoch, never 0, for each launch that uses the words. One call may use up to 2^24. */
static inline uint32_t kg_look_back_next_epoch(kg_look_back_status *look_back_status) {
    return ++look_back_status->epoch;
}
/* Gives the words back. It does nothing for a zeroed struct. */
void kg_look_back_give(kg_scope *scope, kg_look_back_status *look_back_status);

#ifdef __cplusplus
}
#endif
#endif
