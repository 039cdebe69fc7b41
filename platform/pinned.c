#include "platform/pinned.h"
#include "platform/driver.h"
#include "platform/error.h"
#include "platform/size_class.h"
#include <pthread.h>
#include <stdatomic.h>

/* If more than this is cached, the idle blocks are freed before a new one is allocated. */
static const size_t max_kept = (size_t)256 << 20;

/* The header precedes the data, so giving a block back allocates nothing and cannot fail. */
typedef struct header {
    _Alignas(KG_BLOCK_ALIGNMENT) size_t bytes;
    kg_event last_use;
    struct header *next;
} header;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static header *unused;
static size_t unused_bytes;
static atomic_size_t reserved;

static header *unlink_block(header **link) {
    header *block = *link;
    *link = block->next;
    unused_bytes -= block->bytes;
    if (block->last_use) kg_cuda->free_event(block->last_use);
    return block;
}

static bool is_idle(const header *block) {
    return !block->last_use || kg_cuda->event_passed(block->last_use);
}

static void free_idle_blocks(void) {
    for (header **link = &unused; *link;) {
        if (!is_idle(*link)) {
            link = &(*link)->next;
            continue;
        }
        header *block = unlink_block(link);
        reserved -= block->bytes;
        kg_cuda->free_pinned(block);
    }
}

static header *take_unused(size_t bytes) {
    pthread_mutex_lock(&lock);
    header **link = &unused;
    while (*link && !((*link)->bytes == bytes && is_idle(*link))) link = &(*link)->next;
    header *block = *link ? unlink_block(link) : NULL;
    if (!block && unused_bytes > max_kept) free_idle_blocks();
    pthread_mutex_unlock(&lock);
    return block;
}

kg_status kg_pinned_take(const char *who, size_t bytes, void **out) {
    bytes = kg_class_bytes(kg_size_class(sizeof(header) + bytes));
    header *block = take_unused(bytes);
    if (!block) {
        void *fresh = NULL;
        kg_status status = kg_cuda->new_pinned(who, bytes, &fresh);
        if (status == KG_ERR_MEMORY) {
            kg_pinned_release();
            status = kg_cuda->new_pinned(who, bytes, &fresh);
        }
        KG_TRY(status);
        block = fresh;
        block->bytes = bytes;
        reserved += bytes;
    }
    *out = block + 1;
    return KG_OK;
}

void kg_pinned_give(const kg_scope *scope, void *data) {
    header *block = (header *)data - 1;
    kg_event event = NULL;
    if (scope && kg_cuda->record_event(scope->who, scope->stream, &event)) {
        /* Without an event, wait now. If that fails too, the device is broken and will not touch the block
         * again. */
        kg_cuda->sync_stream(scope->who, scope->stream);
        event = NULL;
    }
    block->last_use = event;
    pthread_mutex_lock(&lock);
    block->next = unused;
    unused = block;
    unused_bytes += block->bytes;
    pthread_mutex_unlock(&lock);
}

void kg_pinned_release(void) {
    pthread_mutex_lock(&lock);
    free_idle_blocks();
    pthread_mutex_unlock(&lock);
}

size_t kg_pinned_reserved(void) { return reserved; }
