/* Memory that is freed during a capture may still have two users: the graph, whose nodes may hold its
 * address, and the work that was on the stream before the capture. A CUDA user object signals when the graph
 * and its executables are destroyed, but its callback may not call CUDA. So the callback only marks the entry
 * as released, and a later call frees it. That call must be on the same stream, which orders it after the
 * earlier work, or must know from an event or a wait that the work has finished. */
#include "runtime/core/deferred.h"
#include "runtime/core/error.h"
#include "runtime/core/gpu.h"
#include "runtime/core/pool.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Past these limits the GPU is drained, so that streams which are never used again cannot hoard memory. */
enum { BACKLOG_ENTRIES = 64, BACKLOG_BYTES = 256 << 20 };

typedef struct entry {
    kg_garbage garbage; /* with no function, the stream itself is to be destroyed */
    kg_device device;
    kg_stream stream;
    pthread_t thread;     /* distinguishes per-thread default streams */
    bool detached;        /* the stream is gone */
    kg_event last_work;   /* recorded as the stream was destroyed, or NULL */
    atomic_bool released; /* no graph holds it */
    struct entry *next;
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry *entries;
static atomic_int released_count;

static void mark_released(void *marked) {
    released_count++;
    ((entry *)marked)->released = true;
}

static void put_back(entry *list) {
    pthread_mutex_lock(&lock);
    for (entry *e; (e = list);) {
        list = e->next;
        e->next = entries;
        entries = e;
    }
    pthread_mutex_unlock(&lock);
}

kg_status kg_defer_free(const kg_scope *scope, kg_garbage garbage) {
    entry *e = malloc(sizeof *e);
    if (!e) return kg_fail(KG_ERR_MEMORY, "%s: the host is out of memory", scope->who);
    *e = (entry){
        .garbage = garbage, .device = scope->device, .stream = scope->stream, .thread = pthread_self()};
    bool held = false;
    kg_status status = scope->capturing && garbage.free
                           ? kg_cuda->watch_graph(scope->who, scope->stream, mark_released, e, &held)
                           : KG_OK;
    if (status) {
        free(e);
        return status;
    }
    if (!held) mark_released(e);
    put_back(e);
    return KG_OK;
}

kg_status kg_defer_stream(const kg_scope *scope) { return kg_defer_free(scope, (kg_garbage){0}); }

static bool is_on_stream(const entry *e, const kg_scope *scope) {
    return !e->detached && e->device == scope->device && e->stream == scope->stream &&
           (!kg_is_per_thread_stream(e->stream) || pthread_equal(e->thread, pthread_self()));
}

static bool is_safe(const entry *e, const kg_scope *scope, bool drained) {
    if (!e->garbage.free) {
        bool capturing = true;
        return kg_cuda->is_capturing(scope->who, e->stream, &capturing) == KG_OK && !capturing;
    }
    return drained || is_on_stream(e, scope) || (e->last_work && kg_cuda->event_passed(e->last_work));
}

/* Unlinks the released entries of the scope's GPU that are safe to free. */
static entry *take_safe(const kg_scope *scope, bool drained, bool *has_backlog) {
    entry *taken = NULL;
    size_t count = 0, bytes = 0;
    pthread_mutex_lock(&lock);
    for (entry **link = &entries, *e; (e = *link);) {
        bool is_candidate = e->device == scope->device && e->released;
        if (is_candidate && is_safe(e, scope, drained)) {
            *link = e->next;
            e->next = taken;
            taken = e;
            continue;
        }
        count += is_candidate && e->garbage.free;
        bytes += is_candidate ? e->garbage.bytes : 0;
        link = &e->next;
    }
    pthread_mutex_unlock(&lock);
    *has_backlog = count >= BACKLOG_ENTRIES || bytes >= BACKLOG_BYTES;
    return taken;
}

static void free_entries(kg_scope *scope, entry *list) {
    for (entry *e; (e = list);) {
        list = e->next;
        released_count--;
        if (e->last_work) kg_cuda->free_event(e->last_work);
        if (e->garbage.free)
            e->garbage.free(scope, e->garbage.what, e->garbage.bytes);
        else
            kg_discard_stream(scope->who, e->device, e->stream);
        free(e);
    }
}

bool kg_free_deferred(kg_scope *scope) {
    bool has_backlog = false;
    if (atomic_load_explicit(&released_count, memory_order_relaxed))
        free_entries(scope, take_safe(scope, false, &has_backlog));
    return has_backlog;
}

kg_status kg_drain_deferred(kg_scope *scope) {
    /* Take the entries before the wait, since it does not cover those that other threads add meanwhile. */
    bool has_backlog = false;
    entry *taken = take_safe(scope, true, &has_backlog);
    kg_count_wait(scope->device);
    kg_status status = kg_cuda->sync_device(scope->who, true);
    if (status)
        put_back(taken);
    else
        free_entries(scope, taken);
    return status;
}

void kg_detach_deferred(kg_scope *scope) {
    pthread_mutex_lock(&lock);
    for (entry *e = entries; e; e = e->next) {
        if (!is_on_stream(e, scope)) continue;
        e->detached = true;
        if (kg_cuda->record_event(scope->who, scope->stream, &e->last_work)) e->last_work = NULL;
    }
    pthread_mutex_unlock(&lock);
}
