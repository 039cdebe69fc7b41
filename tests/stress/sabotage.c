/* Fault injection: the countdown to a failure, the record of live resources, and the wrappers of the host's
 * allocators. */
#include "sabotage.h"

#include <stdlib.h>
#include <sys/mman.h>

_Thread_local sabotage_report sabotage_so_far;
_Thread_local int sabotage_depth;

static _Thread_local bool active;
static sabotage_mode mode;
static int spared;

enum { LEDGER_CAPACITY = 256 };
static _Thread_local int held;
static struct {
    const char *function;
    const void *handle;
} ledger[LEDGER_CAPACITY];

void sabotage_begin(sabotage_mode chosen, int calls) {
    sabotage_so_far = (sabotage_report){0};
    mode = chosen;
    spared = calls;
    active = true;
}

sabotage_report sabotage_end(void) {
    active = false;
    return sabotage_so_far;
}

bool sabotage_means_shortage(void) { return mode == ONE_SHORTAGE || mode == FULL_MEMORY; }

bool sabotage_strikes(const char *function, call_kind kind) {
    if (!active || sabotage_depth > (kind == WRITES) || (mode == FULL_MEMORY && kind != ALLOCATES))
        return false;
    if (sabotage_so_far.struck) return mode == ALL_FAULTS || mode == FULL_MEMORY;
    if (spared-- > 0) return false;
    sabotage_so_far.struck = function;
    return true;
}

void sabotage_note_taken(const char *function, const void *handle) {
    if (!active || sabotage_depth || !handle) return;
    if (held == LEDGER_CAPACITY) abort();
    ledger[held].function = function;
    ledger[held++].handle = handle;
}

void sabotage_note_returned(const void *handle) {
    for (int at = held - 1; at >= 0; at--)
        if (ledger[at].handle == handle) ledger[at] = ledger[--held];
}

const char *sabotage_find_leak(void) {
    const char *function = held ? ledger[0].function : NULL;
    held = 0;
    return function;
}

WRAP(void *, malloc, size_t bytes) {
    void *block = sabotage_strikes("malloc", ALLOCATES) ? NULL : real_malloc(bytes);
    sabotage_note_taken("malloc", block);
    return block;
}

WRAP(void *, calloc, size_t count, size_t size) {
    void *block = sabotage_strikes("calloc", ALLOCATES) ? NULL : real_calloc(count, size);
    sabotage_note_taken("calloc", block);
    return block;
}

WRAP(void, free, void *block) {
    sabotage_note_returned(block);
    real_free(block);
}

/* The host's pool alone calls these two, and its statistics show what it holds. */
WRAP(void *, realloc, void *block, size_t bytes) {
    return sabotage_strikes("realloc", ALLOCATES) ? NULL : real_realloc(block, bytes);
}

WRAP(void *, mmap, void *address, size_t bytes, int access, int flags, int file, off_t offset) {
    if (sabotage_strikes("mmap", ALLOCATES)) return MAP_FAILED; /* NOLINT(performance-no-int-to-ptr) */
    return real_mmap(address, bytes, access, flags, file, offset);
}

/* One mapping serves many blocks, and each of them could be the one that fails. */
WRAP(void *, kg_host_take, size_t bytes) {
    return sabotage_strikes("kg_host_take", ALLOCATES) ? NULL : real_kg_host_take(bytes);
}
