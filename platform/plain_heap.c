/* A first-fit allocator over chunks from cudaMalloc, which are kept because cudaFree waits for the whole GPU.
 * A chunk is cut into ranges. A freed range has an event that marks its last use: the stream that freed it
 * may have it again at once, and any other once the event has passed. Free neighbours are joined as they are
 * taken. */
#include "platform/plain_heap.h"
#include "platform/driver.h"
#include "platform/error.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { CHUNK_STEP = 2 << 20, SMALL_CHUNK = 32 << 20 };

typedef struct range {
    size_t offset, bytes;
    bool in_use;
    kg_event last_use; /* NULL once it has passed */
    uint64_t stream_id;
    struct range *next;
} range;

typedef struct chunk {
    char *data;
    size_t bytes, free_bytes;
    range first;
    struct chunk *next;
} chunk;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static chunk *chunks[KG_MAX_GPUS];
static atomic_size_t reserved[KG_MAX_GPUS];

static void forget_last_use(range *r) {
    if (r->last_use) kg_cuda->free_event(r->last_use);
    r->last_use = NULL;
}

static bool is_idle(range *r) {
    if (r->last_use && kg_cuda->event_passed(r->last_use)) forget_last_use(r);
    return !r->in_use && !r->last_use;
}

static bool is_usable(range *r, const kg_scope *scope) {
    return (!r->in_use && scope->stream_known && r->stream_id == scope->stream_id) || is_idle(r);
}

/* Returns the first of some adjacent usable ranges that hold `bytes` together, or NULL. */
static range *find_run(chunk *c, const kg_scope *scope, size_t bytes) {
    range *start = NULL;
    for (range *r = &c->first; r && c->free_bytes >= bytes; r = r->next) {
        start = !is_usable(r, scope) ? NULL : start ? start : r;
        if (start && r->offset + r->bytes - start->offset >= bytes) return start;
    }
    return NULL;
}

/* Merges the first `bytes` of the run into one range in use. Any remainder of its last range becomes a free
 * range, for which the preallocated *spare is consumed. */
static void *carve(chunk *c, range *run, size_t bytes, range **spare) {
    range *rest = run->next;
    while (run->bytes < bytes && rest) {
        range *joined = rest;
        rest = joined->next;
        forget_last_use(run);
        run->bytes += joined->bytes;
        run->last_use = joined->last_use;
        run->stream_id = joined->stream_id;
        free(joined);
    }
    if (run->bytes > bytes && *spare) {
        **spare =
            (range){run->offset + bytes, run->bytes - bytes, false, run->last_use, run->stream_id, rest};
        rest = *spare;
        *spare = NULL;
    } else {
        forget_last_use(run);
    }
    *run = (range){.offset = run->offset, .bytes = bytes, .in_use = true, .next = rest};
    c->free_bytes -= bytes;
    return c->data + run->offset;
}

static void *take_kept(const kg_scope *scope, size_t bytes, range **spare) {
    void *block = NULL;
    pthread_mutex_lock(&lock);
    for (chunk *c = chunks[scope->device - 1]; c && !block; c = c->next) {
        /* A chunk is returned only as a whole, so a small block must not tie up a large one. */
        if (c->bytes > SMALL_CHUNK && bytes < c->bytes / 16) continue;
        range *run = find_run(c, scope, bytes);
        if (run) block = carve(c, run, bytes, spare);
    }
    pthread_mutex_unlock(&lock);
    return block;
}

static kg_status take_fresh(const kg_scope *scope, size_t bytes, range **spare, void **out) {
    chunk *c = malloc(sizeof *c);
    if (!c) return kg_fail(KG_ERR_MEMORY, "%s: the host is out of memory", scope->who);
    size_t size = (bytes + CHUNK_STEP - 1) / CHUNK_STEP * CHUNK_STEP;
    void *data = NULL;
    kg_status status = kg_cuda->allocate_plain(scope->who, size, &data);
    if (status) {
        free(c);
        return status;
    }
    reserved[scope->device - 1] += size;
    pthread_mutex_lock(&lock);
    *c = (chunk){data, size, size, {.bytes = size}, chunks[scope->device - 1]};
    chunks[scope->device - 1] = c;
    *out = carve(c, &c->first, bytes, spare);
    pthread_mutex_unlock(&lock);
    return KG_OK;
}

kg_status kg_plain_take(kg_scope *scope, size_t bytes, void **out) {
    bytes = kg_align_block(bytes);
    range *spare = malloc(sizeof *spare);
    if (!spare) return kg_fail(KG_ERR_MEMORY, "%s: the host is out of memory", scope->who);
    /* A graph may run on any stream, so it gets only idle ranges. */
    if (!scope->capturing) kg_identify_stream(scope);
    *out = take_kept(scope, bytes, &spare);
    kg_status status = *out ? KG_OK : take_fresh(scope, bytes, &spare, out);
    free(spare);
    return status;
}

void kg_plain_give(kg_scope *scope, void *block) {
    kg_event event = NULL;
    if (!scope->capturing &&
        (!kg_identify_stream(scope) || kg_cuda->record_event(scope->who, scope->stream, &event))) {
        /* Without an event, wait now. If that fails too, the device is broken and will not touch the block
         * again. */
        kg_cuda->sync_stream(scope->who, scope->stream);
        event = NULL;
    }
    pthread_mutex_lock(&lock);
    for (chunk *c = chunks[scope->device - 1]; c; c = c->next) {
        size_t offset = (uintptr_t)block - (uintptr_t)c->data;
        for (range *r = &c->first; r && offset < c->bytes; r = r->next) {
            if (r->offset != offset) continue;
            *r = (range){offset, r->bytes, false, event, scope->stream_id, r->next};
            c->free_bytes += r->bytes;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

static bool is_unused(chunk *c) {
    range *r = &c->first;
    while (r && is_idle(r)) r = r->next;
    return !r;
}

void kg_plain_trim(kg_device device) {
    pthread_mutex_lock(&lock);
    for (chunk **link = &chunks[device - 1], *c; (c = *link);) {
        if (!is_unused(c)) {
            link = &c->next;
            continue;
        }
        *link = c->next;
        for (range *r; (r = c->first.next); free(r)) c->first.next = r->next;
        kg_cuda->free_plain(c->data);
        reserved[device - 1] -= c->bytes;
        free(c);
    }
    pthread_mutex_unlock(&lock);
}

size_t kg_plain_reserved(kg_device device) { return reserved[device - 1]; }
