/* A GPU's memory: its heap, behind a small cache for each stream. A block that a stream freed is safe for
 * that stream at once, so taking it from the cache needs no call to CUDA. No scope here is capturing. */
#ifndef KGEN_CORE_GPU_POOL_H
#define KGEN_CORE_GPU_POOL_H
#include "runtime/core/scope.h"

struct kg_stream_caches *kg_new_stream_caches(void);

kg_status kg_gpu_take(kg_scope *scope, size_t bytes, void **out);
void kg_gpu_give(kg_scope *scope, void *block, size_t bytes);
/* Waits for the whole device, empties every cache, and gives all unused memory back to the system. */
kg_status kg_gpu_release(kg_scope *scope);
/* Empties and forgets the cache of the scope's stream. */
void kg_cache_drop(kg_scope *scope);

/* The application may destroy a stream without telling kgen, so only a wait proves that its cached blocks are
 * idle. Read the caches' logical clock before waiting for a stream, and pass that time to the second function
 * afterwards. If the stream's cache has received no block since, it is marked idle. */
uint64_t kg_caches_time(const kg_scope *scope);
void kg_cache_mark_idle(kg_scope *scope, uint64_t time);

typedef struct kg_look_back_block {
    void *data;
    size_t bytes;
    uint32_t epoch;
} kg_look_back_block;

/* Removes and returns the stream's block of look-back status, so that no other thread uses it meanwhile.
 * `data` is NULL if the stream has none. */
kg_look_back_block kg_cache_take_look_back(kg_scope *scope);
/* Keeps a block of kg_gpu_take as the stream's look-back status, or frees it if that is not possible. */
void kg_cache_keep_look_back(kg_scope *scope, kg_look_back_block block);

#endif
