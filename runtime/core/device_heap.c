/* Uses a CUDA memory pool if the GPU supports them, and otherwise platform/plain_heap.h. */
#include "runtime/core/device_heap.h"
#include "platform/plain_heap.h"
#include "runtime/core/deferred.h"
#include "runtime/core/error.h"
#include "runtime/core/gpu.h"

static kg_cuda_pool pool_of(kg_device device) { return kg_find_gpu(device)->pool; }

kg_status kg_heap_take(kg_scope *scope, size_t bytes, void **out) {
    kg_cuda_pool pool = pool_of(scope->device);
    return pool ? kg_cuda->allocate(scope->who, pool, bytes, scope->stream, out)
                : kg_plain_take(scope, bytes, out);
}

void kg_heap_give(kg_scope *scope, void *block) {
    if (pool_of(scope->device))
        kg_cuda->deallocate(block, scope->stream);
    else
        kg_plain_give(scope, block);
}

static void give_garbage(kg_scope *scope, void *block, size_t bytes) {
    (void)bytes;
    kg_plain_give(scope, block);
}

/* Without pools a graph has no allocation nodes, so it keeps the block for as long as it lives. */
kg_status kg_heap_take_for_graph(kg_scope *scope, size_t bytes, void **out) {
    void *block = NULL;
    KG_TRY(kg_heap_take(scope, bytes, &block));
    kg_status status =
        pool_of(scope->device) ? KG_OK : kg_defer_free(scope, (kg_garbage){give_garbage, block, bytes});
    if (status)
        kg_plain_give(scope, block);
    else
        *out = block;
    return status;
}

void kg_heap_give_for_graph(kg_scope *scope, void *block) {
    if (pool_of(scope->device)) kg_cuda->deallocate(block, scope->stream);
}

void kg_heap_trim(kg_device device) {
    if (pool_of(device))
        kg_cuda->trim_pool(pool_of(device));
    else
        kg_plain_trim(device);
}

size_t kg_heap_reserved(kg_device device) {
    return pool_of(device) ? kg_cuda->pool_reserved(pool_of(device)) : kg_plain_reserved(device);
}
