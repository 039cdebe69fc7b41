/* Uses a CUDA memory pool if the GPU supports them, and otherwise platform/plain_heap.h. */
#include "platform/device_heap.h"
#include "platform/driver.h"
#include "platform/plain_heap.h"

static kg_cuda_pool pools[KG_MAX_GPUS]; /* NULL for a GPU that has none */

static kg_cuda_pool pool_of(kg_device device) { return pools[device - 1]; }

kg_status kg_heap_open(const char *who, kg_device device, bool has_pools) {
    return has_pools && !pool_of(device) ? kg_cuda->new_pool(who, device, &pools[device - 1]) : KG_OK;
}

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

void kg_heap_trim(kg_device device) {
    if (pool_of(device))
        kg_cuda->trim_pool(pool_of(device));
    else
        kg_plain_trim(device);
}

size_t kg_heap_reserved(kg_device device) {
    return pool_of(device) ? kg_cuda->pool_reserved(pool_of(device)) : kg_plain_reserved(device);
}
