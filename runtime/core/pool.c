/* Each device's pool. It keeps the accounts (bytes in use, the limit and the statistics) under one lock, and
 * passes each request on to the user's allocator if there is one, or else to the host's or GPU's pool. */
#include "runtime/core/pool.h"
#include "platform/device_heap.h"
#include "platform/host_pool.h"
#include "platform/pinned.h"
#include "platform/settings.h"
#include "runtime/core/deferred.h"
#include "runtime/core/error.h"
#include "runtime/core/fault.h"
#include "runtime/core/gpu.h"
#include "runtime/core/gpu_pool.h"
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

typedef struct pool {
    pthread_mutex_t lock;
    size_t in_use, peak, limit;
    uint64_t allocations;
    kg_allocator allocator; /* the user's; its functions are NULL if none is set */
    atomic_uint_fast64_t launches, waits;
    /* An atomic addition would be a tenth of the cheapest call. So the first thread that launches has a
     * counter of its own, which it updates with a plain load and store. */
    _Atomic pthread_t first_thread;
    atomic_uint_fast64_t first_threads_launches;
} pool;

__extension__ static pool pools[1 + KG_MAX_GPUS] = {
    [0 ... KG_MAX_GPUS] = {.lock = PTHREAD_MUTEX_INITIALIZER}};

/* A forked child may go on using the CPU, so no other thread may hold its pool at the fork. */
static void lock_host_pool(void) { pthread_mutex_lock(&pools[KG_CPU].lock); }
static void unlock_host_pool(void) { pthread_mutex_unlock(&pools[KG_CPU].lock); }
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_host_pool, unlock_host_pool, unlock_host_pool);
}

/* After dlclose, nobody could release the idle memory. The lock is taken at this point only if the process
 * is exiting in the middle of a call. */
__attribute__((destructor)) static void release_idle_host_memory(void) {
    if (pthread_mutex_trylock(&pools[KG_CPU].lock)) return;
    kg_host_release();
    unlock_host_pool();
}

static inline pool *lock_pool(kg_device device) {
    pthread_mutex_lock(&pools[device].lock);
    return &pools[device];
}

static void unlock_pool(pool *p) { pthread_mutex_unlock(&p->lock); }

/* ---- Accounts. */
kg_status kg_fail_memory(const kg_scope *scope, size_t bytes) {
    return kg_fail(KG_ERR_MEMORY, "%s: %s has no free memory for %zu bytes", scope->who,
                   kg_device_text(scope->device).text, bytes);
}

static kg_status charge(pool *p, const kg_scope *scope, size_t bytes) {
    if (bytes > PTRDIFF_MAX / 2) return kg_fail_memory(scope, bytes);
    if (p->limit && p->in_use + bytes > p->limit)
        return kg_fail(KG_ERR_MEMORY,
                       "%s: %zu bytes more would pass the limit of %zu on %s, where %zu are in use",
                       scope->who, bytes, p->limit, kg_device_text(scope->device).text, p->in_use);
    p->in_use += bytes;
    return KG_OK;
}

static void note_allocation(pool *p) {
    p->allocations++;
    if (p->peak < p->in_use) p->peak = p->in_use;
}

kg_status kg_charge(kg_scope *scope, size_t bytes) {
    pool *p = lock_pool(scope->device);
    kg_status status = charge(p, scope, bytes);
    unlock_pool(p);
    return status;
}

void kg_refund(kg_device device, size_t bytes) {
    pool *p = lock_pool(device);
    p->in_use -= bytes;
    unlock_pool(p);
}

void kg_count_allocation(kg_device device) {
    pool *p = lock_pool(device);
    note_allocation(p);
    unlock_pool(p);
}

void kg_count_launches(kg_device device, int launches) {
    pool *p = &pools[device];
    pthread_t self = pthread_self(), first = atomic_load_explicit(&p->first_thread, memory_order_relaxed);
    if (pthread_equal(self, first)) {
        uint64_t before = atomic_load_explicit(&p->first_threads_launches, memory_order_relaxed);
        atomic_store_explicit(&p->first_threads_launches, before + (unsigned)launches, memory_order_relaxed);
        return;
    }
    if (!first) atomic_compare_exchange_strong(&p->first_thread, &first, self);
    atomic_fetch_add_explicit(&p->launches, (unsigned)launches, memory_order_relaxed);
}

void kg_count_wait(kg_device device) {
    atomic_fetch_add_explicit(&pools[device].waits, 1, memory_order_relaxed);
}

kg_stats kg_get_stats(kg_device device) {
    const kg_gpu *gpu = kg_find_gpu(device);
    if (device != KG_CPU && !gpu) return (kg_stats){0};
    size_t reserved = gpu ? kg_heap_reserved(device) : kg_pinned_reserved();
    pool *p = lock_pool(device);
    if (!gpu) reserved += kg_host_reserved();
    kg_stats stats = {p->in_use, p->peak, reserved, p->allocations, p->launches + p->first_threads_launches,
                      p->waits};
    unlock_pool(p);
    return stats;
}

/* ---- Blocks. */
static kg_status take_from_allocator(kg_scope *scope, const kg_allocator *allocator, size_t bytes,
                                     void **out) {
    void *block = allocator->alloc(allocator->context, bytes, scope->stream);
    if (!block) return kg_fail_memory(scope, bytes);
    if ((uintptr_t)block % KG_BLOCK_ALIGNMENT) {
        allocator->dealloc(allocator->context, block, bytes, scope->stream);
        return kg_fail(KG_ERR_ARGUMENT, "%s: the allocator gave a block that is not aligned to %d bytes",
                       scope->who, KG_BLOCK_ALIGNMENT);
    }
    *out = block;
    return KG_OK;
}

/* The bytes are charged already. These sources may be slow or call back, so the pool is not locked. */
__attribute__((noinline)) static kg_status take_unlocked(kg_scope *scope, size_t bytes, void **out) {
    const kg_allocator *allocator = &pools[scope->device].allocator;
    kg_status status =
        allocator->alloc ? take_from_allocator(scope, allocator, bytes, out) : kg_gpu_take(scope, bytes, out);
    if (status)
        kg_refund(scope->device, bytes);
    else
        kg_count_allocation(scope->device);
    return status;
}

kg_status kg_block_take(kg_scope *scope, size_t bytes, void **out) {
    void *block = NULL;
    if (bytes) {
        if (scope->device != KG_CPU && kg_free_deferred(scope)) KG_TRY(kg_drain_deferred(scope));
        pool *p = lock_pool(scope->device);
        kg_status status = charge(p, scope, bytes);
        bool from_host_pool = !status && scope->device == KG_CPU && !p->allocator.alloc;
        if (from_host_pool) {
            block = kg_host_take(bytes);
            if (block)
                note_allocation(p);
            else
                p->in_use -= bytes;
        }
        unlock_pool(p);
        KG_TRY(status);
        if (!from_host_pool) KG_TRY(take_unlocked(scope, bytes, &block));
        if (!block) return kg_fail_memory(scope, bytes);

        scope->allocated += bytes;
        if (kg_get_settings()->debug) {
            if (scope->device == KG_CPU)
                memset(block, 0xFF, bytes);
            else
                kg_cuda->fill(scope, block, 0xFF, bytes);
        }
    }
    *out = block;
    return KG_OK;
}

void kg_block_give(kg_scope *scope, void *block, size_t bytes) {
    if (!block) return;
    /* The allocator cannot change while this block is in use. */
    const kg_allocator *allocator = &pools[scope->device].allocator;
    bool to_host_pool = scope->device == KG_CPU && !allocator->alloc;
    if (allocator->alloc)
        allocator->dealloc(allocator->context, block, bytes, scope->stream);
    else if (!to_host_pool)
        kg_gpu_give(scope, block, bytes);
    pool *p = lock_pool(scope->device);
    if (to_host_pool) kg_host_give(block, bytes);
    p->in_use -= bytes;
    unlock_pool(p);
}

kg_status kg_alloc(kg_device device, size_t bytes, void **out, kg_stream stream) {
    if (!out) return kg_fail(KG_ERR_ARGUMENT, "%s: out is NULL", __func__);
    kg_scope scope;
    KG_TRY(kg_scope_begin(&scope, __func__, device, stream));
    kg_status status = kg_refuse_capture(&scope, "allocate");
    if (!status) status = kg_block_take(&scope, bytes, out);
    return kg_leave_with(&scope, status);
}

kg_status kg_dealloc(kg_device device, void *block, size_t bytes, kg_stream stream) {
    if (!block) return KG_OK;
    if (!bytes || (uintptr_t)block % KG_BLOCK_ALIGNMENT)
        return kg_fail(KG_ERR_ARGUMENT, "%s: kg_alloc gave no block of %zu bytes at %p", __func__, bytes,
                       block);
    kg_scope scope;
    kg_status entered = kg_scope_enter(&scope, __func__, device, stream);
    return kg_free_and_leave(&scope, entered, (kg_garbage){kg_block_give, block, bytes});
}

/* ---- Managing a pool. */
bool kg_has_own_allocator(kg_device device) {
    pool *p = lock_pool(device);
    bool has = p->allocator.alloc != NULL;
    unlock_pool(p);
    return has;
}

kg_status kg_set_allocator(kg_device device, const kg_allocator *allocator) {
    KG_TRY(kg_check_device(__func__, device));
    if (allocator && !(allocator->alloc && allocator->dealloc))
        return kg_fail(KG_ERR_ARGUMENT, "%s: the allocator needs both alloc and dealloc", __func__);
    pool *p = lock_pool(device);
    size_t in_use = p->in_use;
    if (!in_use) p->allocator = allocator ? *allocator : (kg_allocator){0};
    unlock_pool(p);
    if (!in_use) return KG_OK;
    return kg_fail(KG_ERR_ARGUMENT, "%s: %zu bytes are still in use on %s", __func__, in_use,
                   kg_device_text(device).text);
}

kg_status kg_pool_limit(kg_device device, size_t bytes) {
    KG_TRY(kg_check_device(__func__, device));
    pool *p = lock_pool(device);
    p->limit = bytes;
    unlock_pool(p);
    return KG_OK;
}

static kg_status reserve_on_gpu(kg_scope *scope, size_t bytes) {
    void *block = NULL;
    KG_TRY(kg_gpu_take(scope, bytes, &block));
    kg_heap_give(scope, block);
    return kg_cuda->sync_stream(scope->who, scope->stream);
}

/* Reserves, or for 0 bytes releases. A stream of its own keeps it from waiting for the caller's work. */
static kg_status reserve_or_release_on_gpu(const char *who, kg_device device, size_t bytes) {
    kg_stream stream = NULL;
    KG_TRY(kg_stream_new(device, &stream));
    kg_scope scope;
    kg_status status = kg_scope_enter(&scope, who, device, stream);
    if (!status) {
        status = bytes ? reserve_on_gpu(&scope, bytes) : kg_gpu_release(&scope);
        kg_scope_leave(&scope);
    }
    kg_discard_stream(who, device, stream);
    return status;
}

kg_status kg_pool_reserve(kg_device device, size_t bytes) {
    KG_TRY(kg_check_device(__func__, device));
    if (!bytes || kg_has_own_allocator(device)) return KG_OK;
    if (device != KG_CPU) return reserve_or_release_on_gpu(__func__, device, bytes);
    pool *p = lock_pool(device);
    bool taken = bytes <= PTRDIFF_MAX / 2 && kg_host_reserve(bytes);
    unlock_pool(p);
    return taken ? KG_OK : kg_fail_memory(&(kg_scope){.who = __func__}, bytes);
}

kg_status kg_pool_release(kg_device device) {
    KG_TRY(kg_check_device(__func__, device));
    if (device != KG_CPU) {
        if (!kg_find_gpu(device)) return KG_OK;
        KG_TRY(reserve_or_release_on_gpu(__func__, device, 0));
        return kg_collect_fault(device);
    }
    if (kg_pinned_reserved() && kg_gpu_count()) kg_pinned_release();
    pool *p = lock_pool(device);
    kg_host_release();
    unlock_pool(p);
    return KG_OK;
}
