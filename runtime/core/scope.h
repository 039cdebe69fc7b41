/* A scope is the context of one call: its device, its stream, and whether that is being captured. This header
 * has what a call can do in one. A function that fails sets a message that starts with the scope's `who`. */
#ifndef KGEN_CORE_SCOPE_H
#define KGEN_CORE_SCOPE_H
#include "platform/scope.h"
#include <kgen/kgen.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes `device` current. Leave a scope if and only if entering it succeeded. Nearly free on the CPU. */
kg_status kg_scope_enter(kg_scope *scope, const char *who, kg_device device, kg_stream stream);
/* The same, at the start of a call that does not wait. If earlier work on the GPU has met a bad index, it
 * fails and reports that. It does not do so during a capture, where the graph would then lack this call. */
kg_status kg_scope_begin(kg_scope *scope, const char *who, kg_device device, kg_stream stream);
/* Restores the caller's current GPU, and adds scope->launches to the device's statistics. On the CPU each
 * stage counts as a launch. */
void kg_scope_leave(kg_scope *scope);
/* The same, and returns `status`. */
kg_status kg_leave_with(kg_scope *scope, kg_status status);
/* The calling thread's current GPU, for typed functions. */
kg_status kg_current_gpu(const char *who, kg_device *out);
/* KG_ERR_CAPTURE if the stream is being captured: "<who>: cannot <action> while the stream is ...". */
kg_status kg_refuse_capture(const kg_scope *scope, const char *action);

/* ---- Scratch: memory for one call. On a GPU it comes from the thread's workspace if one is set, else from
 * the graph being captured, else from the pool. Each allocation uses kg_align_block(bytes) of a workspace. */
typedef struct kg_scratch {
    void *data; /* NULL for 0 bytes */
    size_t bytes;
    enum kg_scratch_source { KG_FROM_POOL, KG_FROM_WORKSPACE, KG_FROM_GRAPH } source;
} kg_scratch;

kg_status kg_scratch_take(kg_scope *scope, size_t bytes, kg_scratch *out);
/* The same, but never from a workspace. */
kg_status kg_scratch_allocate(kg_scope *scope, size_t bytes, kg_scratch *out);
/* Call this once the work that uses it is queued, in the reverse order of taking. NULL data is ignored. */
void kg_scratch_give(kg_scope *scope, kg_scratch *scratch);

/* ---- Moving bytes within the scope's device, in stream order. All can be captured. */
kg_status kg_fill_bytes(kg_scope *scope, void *to, int byte, size_t bytes);
kg_status kg_copy_bytes(kg_scope *scope, void *to, const void *from, size_t bytes);
/* Copies from any host memory, which is read before this returns: a GPU gets it as a kernel argument. */
kg_status kg_upload(kg_scope *scope, void *to, const void *value, size_t bytes);
/* Between arrays of one type that do not overlap, with any strides. It copies the shape of `from`, up to its
 * count if it has one, and neither reads nor writes the count of `to`. */
kg_status kg_copy_elements(kg_scope *scope, const kg_array *to, const kg_array *from);

/* ---- Bad indices. */
/* KG_ERR_INDEX, with the message for the kg_site whose address a fault word held. */
kg_status kg_fail_index(uint64_t word);
/* On a GPU, waits for the scope's stream, and then reports a bad index if the GPU has met one. */
kg_status kg_scope_wait(kg_scope *scope);

#ifdef __cplusplus
}
#endif
#endif
