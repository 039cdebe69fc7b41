/* Scratch, and the workspaces that callers lend for it. */
#include "platform/device_heap.h"
#include "runtime/core/deferred.h"
#include "runtime/core/error.h"
#include "runtime/core/gpu.h"
#include "runtime/core/pool.h"

typedef struct workspace {
    kg_stream stream;
    char *block;
    size_t bytes;
} workspace;

enum { MAX_WORKSPACES = 32 };
static _Thread_local workspace workspaces[MAX_WORKSPACES];
static _Thread_local int workspace_count;

static workspace *find_workspace(kg_stream stream) {
    for (int at = 0; at < workspace_count; at++)
        if (workspaces[at].stream == stream) return &workspaces[at];
    return NULL;
}

void kg_forget_workspace(kg_stream stream) {
    workspace *lent = find_workspace(stream);
    if (lent) *lent = workspaces[--workspace_count];
}

kg_status kg_set_workspace(kg_stream stream, void *block, size_t bytes) {
    if ((uintptr_t)block % KG_BLOCK_ALIGNMENT)
        return kg_fail(KG_ERR_ARGUMENT, "%s: the block at %p is not aligned to %d bytes", __func__, block,
                       KG_BLOCK_ALIGNMENT);
    kg_forget_workspace(stream);
    if (!block) return KG_OK;
    if (workspace_count == MAX_WORKSPACES)
        return kg_fail(KG_ERR_ARGUMENT, "%s: this thread already has workspaces for %d streams", __func__,
                       MAX_WORKSPACES);
    workspaces[workspace_count++] = (workspace){stream, block, bytes};
    return KG_OK;
}

static kg_status take_from_workspace(kg_scope *scope, const workspace *lent, size_t bytes, void **out) {
    size_t used = scope->workspace_used;
    if (used > lent->bytes || bytes > lent->bytes - used)
        return kg_fail(KG_ERR_MEMORY, "%s: the workspace has %zu bytes, but the call needs at least %zu",
                       scope->who, lent->bytes, used + bytes);
    *out = lent->block + used;
    scope->workspace_used += kg_align_block(bytes);
    return KG_OK;
}

static void give_garbage(kg_scope *scope, void *block, size_t bytes) {
    (void)bytes;
    kg_heap_give(scope, block);
}

static kg_status take_from_graph(kg_scope *scope, size_t bytes, void **out) {
    const kg_gpu *gpu = kg_find_gpu(scope->device);
    /* Refuse it here, because an allocation that fails inside CUDA would invalidate the capture. */
    if (bytes > gpu->description.memory) return kg_fail_memory(scope, bytes);
    void *block = NULL;
    KG_TRY(kg_heap_take(scope, bytes, &block));
    /* Without pools a graph has no allocation nodes, so it keeps the block for as long as it lives. */
    kg_status status =
        gpu->description.has_pools ? KG_OK : kg_defer_free(scope, (kg_garbage){give_garbage, block, bytes});
    if (status) {
        kg_heap_give(scope, block);
        return status;
    }
    *out = block;
    kg_count_allocation(scope->device);
    scope->allocated += bytes;
    return KG_OK;
}

kg_status kg_scratch_allocate(kg_scope *scope, size_t bytes, kg_scratch *out) {
    *out = (kg_scratch){.bytes = bytes, .source = scope->capturing ? KG_FROM_GRAPH : KG_FROM_POOL};
    if (!bytes) return KG_OK;
    return (scope->capturing ? take_from_graph : kg_block_take)(scope, bytes, &out->data);
}

kg_status kg_scratch_take(kg_scope *scope, size_t bytes, kg_scratch *out) {
    const workspace *lent = !bytes || scope->device == KG_CPU ? NULL : find_workspace(scope->stream);
    if (!lent) return kg_scratch_allocate(scope, bytes, out);
    *out = (kg_scratch){.bytes = bytes, .source = KG_FROM_WORKSPACE};
    return take_from_workspace(scope, lent, bytes, &out->data);
}

void kg_scratch_give(kg_scope *scope, kg_scratch *scratch) {
    if (!scratch->data) return;
    switch (scratch->source) {
    case KG_FROM_POOL: kg_block_give(scope, scratch->data, scratch->bytes); break;
    case KG_FROM_WORKSPACE: scope->workspace_used -= kg_align_block(scratch->bytes); break;
    case KG_FROM_GRAPH:
        if (kg_find_gpu(scope->device)->description.has_pools) kg_heap_give(scope, scratch->data);
        break;
    }
    scratch->data = NULL;
}
