/* Each stream has a cache of the small blocks that it has freed, rounded up to size classes. A full cache
 * evicts its oldest block to the heap. When all caches are taken, a new stream inherits the least recently
 * used one that is known to be idle. If the heap runs out of memory, all caches are emptied and the
 * allocation is tried again. */
#include "runtime/core/gpu_pool.h"
#include "platform/device_heap.h"
#include "platform/size_class.h"
#include "runtime/core/deferred.h"
#include "runtime/core/error.h"
#include "runtime/core/gpu.h"
#include "runtime/core/pool.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A stream that gets no cache uses the heap directly, which costs about a microsecond more. */
enum { MAX_CACHES = 64, BLOCKS_PER_CACHE = 16, LARGEST_CACHED = 4 << 20, BYTES_PER_CACHE = 16 << 20 };

typedef struct cached_block {
    void *data;
    size_t bytes;
} cached_block;

typedef struct stream_cache {
    uint64_t stream_id; /* unique, unlike handles, which CUDA reuses and may share between threads */
    uint64_t changed;   /* the logical time at which it last received a block */
    bool idle;          /* no queued work uses its blocks */
    int count;
    size_t bytes;
    cached_block blocks[BLOCKS_PER_CACHE]; /* oldest first */
    kg_look_back_block look_back_status;
} stream_cache;

typedef struct kg_stream_caches {
    pthread_mutex_t lock;
    uint64_t time;
    int count;
    stream_cache of[MAX_CACHES];
} stream_caches;

stream_caches *kg_new_stream_caches(void) {
    stream_caches *caches = calloc(1, sizeof *caches);
    if (caches) pthread_mutex_init(&caches->lock, NULL);
    return caches;
}

static stream_caches *lock_caches(const kg_scope *scope) {
    stream_caches *caches = kg_find_gpu(scope->device)->caches;
    pthread_mutex_lock(&caches->lock);
    return caches;
}

static void unlock_caches(stream_caches *caches) { pthread_mutex_unlock(&caches->lock); }

static stream_cache *find_cache(stream_caches *caches, kg_scope *scope) {
    if (!kg_identify_stream(scope)) return NULL;
    for (int at = 0; at < caches->count; at++)
        if (caches->of[at].stream_id == scope->stream_id) return &caches->of[at];
    return NULL;
}

/* Returns the cache in which the scope's stream may put a block, or NULL. It may take over an idle cache,
 * along with its blocks. */
static stream_cache *claim_cache(stream_caches *caches, kg_scope *scope) {
    stream_cache *cache = find_cache(caches, scope);
    if (!scope->stream_known) return NULL;
    if (!cache && caches->count < MAX_CACHES) {
        cache = &caches->of[caches->count++];
        *cache = (stream_cache){0};
    }
    if (!cache) {
        for (stream_cache *other = caches->of; other < caches->of + MAX_CACHES; other++)
            if (other->idle && (!cache || other->changed < cache->changed)) cache = other;
        if (!cache) return NULL;
    }
    cache->stream_id = scope->stream_id;
    cache->changed = ++caches->time;
    cache->idle = false;
    return cache;
}

static void *remove_block(stream_cache *cache, int at) {
    cached_block block = cache->blocks[at];
    cache->count--;
    memmove(cache->blocks + at, cache->blocks + at + 1, (size_t)(cache->count - at) * sizeof block);
    cache->bytes -= block.bytes;
    return block.data;
}

/* Frees the cache's blocks on the scope's stream, so it must be that stream's own cache, or be idle. */
static void drop_cache(stream_caches *caches, stream_cache *cache, kg_scope *scope) {
    while (cache->count) kg_heap_give(scope, remove_block(cache, cache->count - 1));
    if (cache->look_back_status.data) kg_heap_give(scope, cache->look_back_status.data);
    stream_cache *last = &caches->of[--caches->count];
    if (cache != last) *cache = *last;
}

void kg_cache_drop(kg_scope *scope) {
    stream_caches *caches = lock_caches(scope);
    stream_cache *cache = find_cache(caches, scope);
    if (cache) drop_cache(caches, cache, scope);
    unlock_caches(caches);
}

uint64_t kg_caches_time(const kg_scope *scope) {
    stream_caches *caches = lock_caches(scope);
    uint64_t time = caches->time;
    unlock_caches(caches);
    return time;
}

void kg_cache_mark_idle(kg_scope *scope, uint64_t time) {
    stream_caches *caches = lock_caches(scope);
    stream_cache *cache = find_cache(caches, scope);
    if (cache && cache->changed <= time) cache->idle = true;
    unlock_caches(caches);
}

kg_status kg_gpu_release(kg_scope *scope) {
    uint64_t time = kg_caches_time(scope);
    KG_TRY(kg_drain_deferred(scope));
    kg_cache_drop(scope);

    stream_caches *caches = lock_caches(scope);
    for (int at = caches->count - 1; at >= 0; at--)
        if (caches->of[at].changed <= time) drop_cache(caches, &caches->of[at], scope);
    unlock_caches(caches);
    KG_TRY(kg_cuda->sync_stream(scope->who, scope->stream));
    kg_heap_trim(scope->device);
    return KG_OK;
}

static size_t held_bytes(size_t bytes) {
    return bytes <= LARGEST_CACHED ? kg_class_bytes(kg_size_class(bytes)) : bytes;
}

static void *take_cached(kg_scope *scope, size_t bytes) {
    void *block = NULL;
    stream_caches *caches = lock_caches(scope);
    stream_cache *cache = find_cache(caches, scope);
    for (int at = cache ? cache->count - 1 : -1; at >= 0 && !block; at--)
        if (cache->blocks[at].bytes == bytes) block = remove_block(cache, at);
    unlock_caches(caches);
    return block;
}

kg_status kg_gpu_take(kg_scope *scope, size_t bytes, void **out) {
    bytes = held_bytes(bytes);
    if (bytes <= LARGEST_CACHED && (*out = take_cached(scope, bytes))) return KG_OK;
    const kg_gpu *gpu = kg_find_gpu(scope->device);
    if (bytes > gpu->description.memory) return kg_fail_memory(scope, bytes);

    kg_status status = kg_heap_take(scope, bytes, out);
    if (status != KG_ERR_MEMORY) return status;
    KG_TRY(kg_gpu_release(scope));
    status = kg_heap_take(scope, bytes, out);
    return status == KG_ERR_MEMORY ? kg_fail_memory(scope, bytes) : status;
}

void kg_gpu_give(kg_scope *scope, void *block, size_t bytes) {
    bytes = held_bytes(bytes);
    stream_caches *caches = lock_caches(scope);
    stream_cache *cache = bytes <= LARGEST_CACHED ? claim_cache(caches, scope) : NULL;
    if (cache) {
        while (cache->count == BLOCKS_PER_CACHE || cache->bytes + bytes > BYTES_PER_CACHE)
            kg_heap_give(scope, remove_block(cache, 0));
        cache->blocks[cache->count++] = (cached_block){block, bytes};
        cache->bytes += bytes;
    }
    unlock_caches(caches);
    if (!cache) kg_heap_give(scope, block);
}

kg_look_back_block kg_cache_take_look_back(kg_scope *scope) {
    kg_look_back_block block = {0};
    stream_caches *caches = lock_caches(scope);
    stream_cache *cache = find_cache(caches, scope);
    if (cache) {
        block = cache->look_back_status;
        cache->look_back_status = (kg_look_back_block){0};
    }
    unlock_caches(caches);
    return block;
}

void kg_cache_keep_look_back(kg_scope *scope, kg_look_back_block block) {
    stream_caches *caches = lock_caches(scope);
    stream_cache *cache = claim_cache(caches, scope);
    bool kept = cache && !cache->look_back_status.data;
    if (kept) cache->look_back_status = block;
    unlock_caches(caches);
    if (!kept) kg_gpu_give(scope, block.data, block.bytes);
}
