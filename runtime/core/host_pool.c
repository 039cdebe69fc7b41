/* Small blocks come from the C library and wait in a list for each size class. Large ones are cut from
 * mappings with huge pages, and join their free neighbours again. */
#include "core/host_pool.h"
#include "core/size_class.h"
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __has_feature
#define HAS_ASAN __has_feature(address_sanitizer)
#endif
#if defined(__SANITIZE_ADDRESS__) || HAS_ASAN
#include <sanitizer/asan_interface.h>
#define FORBID(block, bytes) __asan_poison_memory_region(block, bytes)
#define ALLOW(block, bytes) __asan_unpoison_memory_region(block, bytes)
#else
#define FORBID(block, bytes) ((void)0)
#define ALLOW(block, bytes) ((void)0)
#endif

enum { SMALL_LIMIT = 32 << 10, SMALL_CLASSES = 24, KEPT_PER_CLASS = 32, HUGE_PAGE = 2 << 20 };

static size_t reserved;

/* ---- Small blocks. */
static struct {
    int count;
    void *blocks[KEPT_PER_CLASS];
} small[SMALL_CLASSES];

static void *take_small(size_t bytes) {
    int size_class = kg_size_class(bytes);
    if (small[size_class].count) return small[size_class].blocks[--small[size_class].count];
    void *block = aligned_alloc(KG_BLOCK_ALIGNMENT, kg_class_bytes(size_class));
    if (!block) return NULL;
    reserved += kg_class_bytes(size_class);
    FORBID(block, kg_class_bytes(size_class));
    return block;
}

static void free_small(void *block, int size_class) {
    reserved -= kg_class_bytes(size_class);
    free(block);
}

static void give_small(void *block, size_t bytes) {
    int size_class = kg_size_class(bytes);
    if (small[size_class].count < KEPT_PER_CLASS)
        small[size_class].blocks[small[size_class].count++] = block;
    else
        free_small(block, size_class);
}

/* ---- Large blocks. */
typedef struct range {
    char *start;
    size_t bytes;
} range;

static range *unused; /* by address; no two touch */
static size_t unused_count, unused_room, unused_bytes;
static size_t page, most_kept;

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) & ~(unit - 1); }

/* With a page to spare, in which each block starts at another offset: arrays that all start at the same one
 * compete for cache sets, and their loads wait for each other's stores. */
static size_t footprint(size_t bytes) {
    if (!page) {
        page = (size_t)sysconf(_SC_PAGESIZE);
        most_kept = (size_t)sysconf(_SC_PHYS_PAGES) / 4 * page;
    }
    return round_up(bytes, page) + page;
}

static void unmap(range gone) {
    ALLOW(gone.start, gone.bytes);
    munmap(gone.start, gone.bytes);
    reserved -= gone.bytes;
}

static range map(size_t bytes) {
    bytes = round_up(bytes, HUGE_PAGE);
    char *raw = mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw == MAP_FAILED) return (range){0};
    size_t lead = -(uintptr_t)raw % HUGE_PAGE;
    if (lead) munmap(raw, lead);
    munmap(raw + lead + bytes, HUGE_PAGE - lead);
#ifdef MADV_HUGEPAGE
    madvise(raw + lead, bytes, MADV_HUGEPAGE);
#endif
    FORBID(raw + lead, bytes);
    reserved += bytes;
    return (range){raw + lead, bytes};
}

static range remove_unused(size_t at) {
    range found = unused[at];
    memmove(unused + at, unused + at + 1, (--unused_count - at) * sizeof *unused);
    unused_bytes -= found.bytes;
    return found;
}

static void add_unused(range freed) {
    size_t at = 0;
    while (at < unused_count && (uintptr_t)unused[at].start < (uintptr_t)freed.start) at++;
    if (at < unused_count && freed.start + freed.bytes == unused[at].start)
        freed.bytes += remove_unused(at).bytes;
    if (at > 0 && unused[at - 1].start + unused[at - 1].bytes == freed.start) {
        range before = remove_unused(--at);
        freed = (range){before.start, before.bytes + freed.bytes};
    }
    if (unused_count == unused_room) {
        range *grown = realloc(unused, (2 * unused_room + 16) * sizeof *unused);
        if (!grown) {
            unmap(freed);
            return;
        }
        unused = grown;
        unused_room = 2 * unused_room + 16;
    }
    memmove(unused + at + 1, unused + at, (unused_count++ - at) * sizeof *unused);
    unused[at] = freed;
    unused_bytes += freed.bytes;
}

/* The tightest unused range that holds `bytes`, or else a new one. */
static range find_range(size_t bytes) {
    size_t best = unused_count;
    for (size_t at = 0; at < unused_count; at++)
        if (unused[at].bytes >= bytes && (best == unused_count || unused[at].bytes < unused[best].bytes))
            best = at;
    if (best < unused_count) return remove_unused(best);
    range fresh = map(bytes);
    if (fresh.start) return fresh;
    kg_host_release();
    return map(bytes);
}

static void *take_large(size_t bytes) {
    static unsigned turn;
    size_t needed = footprint(bytes);
    range found = find_range(needed);
    if (!found.start) return NULL;
    if (found.bytes > needed) add_unused((range){found.start + needed, found.bytes - needed});
    return found.start + (size_t)(turn++ * 5 % 16) * KG_BLOCK_ALIGNMENT;
}

static void give_large(char *block, size_t bytes) {
    size_t held = footprint(bytes);
    add_unused((range){block - ((uintptr_t)block & (page - 1)), held});
    while (unused_bytes > most_kept) {
        range last = remove_unused(unused_count - 1);
        size_t kept = unused_bytes < most_kept ? most_kept - unused_bytes : 0;
        unmap((range){last.start + kept, last.bytes - kept});
        if (kept) add_unused((range){last.start, kept});
    }
}

/* ---- Both. */
void *kg_host_take(size_t bytes) {
    void *block = bytes <= SMALL_LIMIT ? take_small(bytes) : take_large(bytes);
    if (block) ALLOW(block, bytes);
    return block;
}

void kg_host_give(void *block, size_t bytes) {
    FORBID(block, round_up(bytes, 8));
    if (bytes <= SMALL_LIMIT)
        give_small(block, bytes);
    else
        give_large(block, bytes);
}

bool kg_host_reserve(size_t bytes) {
    range found = find_range(footprint(bytes));
    if (!found.start) return false;
    ALLOW(found.start, found.bytes);
    for (size_t at = 0; at < found.bytes; at += page) ((volatile char *)found.start)[at] = 0;
    FORBID(found.start, found.bytes);
    add_unused(found);
    if (most_kept < unused_bytes) most_kept = unused_bytes;
    return true;
}

void kg_host_release(void) {
    for (int size_class = 0; size_class < SMALL_CLASSES; size_class++)
        while (small[size_class].count)
            free_small(small[size_class].blocks[--small[size_class].count], size_class);
    while (unused_count) unmap(remove_unused(unused_count - 1));
}

size_t kg_host_reserved(void) { return reserved; }
