/* All blocks are cut from mappings with transparent huge pages. Large blocks are allocated by best fit from
 * a list of free ranges, and coalesce with their neighbours when freed. Small blocks come from slabs, with
 * a free list for each size class. */
#include "platform/host_pool.h"
#include "platform/address_space.h"
#include "platform/cgroup.h"
#include "platform/size_class.h"
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __has_feature
#define HAS_ASAN __has_feature(address_sanitizer)
#endif
#if defined(__SANITIZE_ADDRESS__) || HAS_ASAN
#include <sanitizer/asan_interface.h>
#define POISON(block, bytes) __asan_poison_memory_region(block, bytes)
#define UNPOISON(block, bytes) __asan_unpoison_memory_region(block, bytes)
#define REDZONE KG_BLOCK_ALIGNMENT
#else
#define REDZONE 0
#define POISON(block, bytes) ((void)0)
#define UNPOISON(block, bytes) ((void)0)
#endif

enum { SMALL_LIMIT = 32 << 10, SMALL_CLASSES = 24, HUGE_PAGE = 2 << 20, FIRST_SWEEP = 64 << 20 };

/* Arrays that start at the same offset in a page compete for cache sets, and their loads wait for each
 * other's stores (4K aliasing). So each block starts this much later in its page than the one before. */
enum { STAGGER = 5 * KG_BLOCK_ALIGNMENT };

static size_t reserved;

/* ---- The limit on idle memory, as divisors. Other libraries cannot reclaim it. Exceeding a limit of the
 * process is fatal, whereas a full machine can still swap, so the pool keeps a smaller share of a limit. */
enum { SHARE_OF_MACHINE = 4, SHARE_OF_QUOTA = 8, SHARE_OF_ADDRESS_SPACE = 16 };
/* Limits can change, but reading them takes microseconds. So they are read again only after a new mapping,
 * or on freeing a block of this size, where that cost is negligible. */
enum { REREAD_LIMITS_BYTES = 64 << 20 };

static size_t max_idle, promised; /* kg_host_reserve has promised to keep so much */
static bool max_idle_is_fresh;

static size_t min(size_t a, size_t b) { return a < b ? a : b; }

static void refresh_max_idle(size_t idle) {
    size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    max_idle = min(machine / SHARE_OF_MACHINE, (size_t)kg_get_quotas().memory / SHARE_OF_QUOTA);
    max_idle =
        min(max_idle, kg_address_space_left() / SHARE_OF_ADDRESS_SPACE + idle / SHARE_OF_ADDRESS_SPACE);
    if (max_idle < promised) max_idle = promised;
    max_idle_is_fresh = true;
}

/* ---- Large blocks. */
typedef struct range {
    char *start;
    size_t bytes;
} range;

static range *unused; /* by address; no two touch */
static size_t unused_count, unused_capacity, unused_bytes;
static size_t page;

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) & ~(unit - 1); }

/* With a page to spare, for staggering. */
static size_t footprint(size_t bytes) {
    if (!page) page = (size_t)sysconf(_SC_PAGESIZE);
    return round_up(bytes, page) + page;
}

static void unmap(range gone) {
    UNPOISON(gone.start, gone.bytes);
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
    POISON(raw + lead, bytes);
    reserved += bytes;
    max_idle_is_fresh = false;
    return (range){raw + lead, bytes};
}

static range map_or_release(size_t bytes) {
    range fresh = map(bytes);
    if (fresh.start) return fresh;
    kg_host_release();
    return map(bytes);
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
    if (unused_count == unused_capacity) {
        range *grown = realloc(unused, (2 * unused_capacity + 16) * sizeof *unused);
        if (!grown) {
            unmap(freed);
            return;
        }
        unused = grown;
        unused_capacity = 2 * unused_capacity + 16;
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
    return map_or_release(bytes);
}

static void *take_large(size_t bytes) {
    static unsigned blocks_taken;
    size_t needed = footprint(bytes);
    range found = find_range(needed);
    if (!found.start) return NULL;
    if (found.bytes > needed) add_unused((range){found.start + needed, found.bytes - needed});
    return found.start + blocks_taken++ * STAGGER % 4096;
}

static void give_large(char *block, size_t bytes) {
    size_t held = footprint(bytes);
    add_unused((range){block - ((uintptr_t)block & (page - 1)), held});
    if (!max_idle_is_fresh || held >= REREAD_LIMITS_BYTES) refresh_max_idle(unused_bytes);
    size_t max_unused = round_up(max_idle, HUGE_PAGE);
    while (unused_bytes > max_unused) {
        range last = remove_unused(unused_count - 1);
        size_t kept = unused_bytes < max_unused ? max_unused - unused_bytes : 0;
        unmap((range){last.start + kept, last.bytes - kept});
        if (kept) add_unused((range){last.start, kept});
    }
}

/* ---- Small blocks. A slab is one aligned huge page, so a block's address gives its slab. All size classes
 * share a slab, so a loop whose sizes vary does not make the pool grow. */
typedef struct slab {
    _Alignas(KG_BLOCK_ALIGNMENT) struct slab *next;
    size_t used; /* bytes, from its start */
    size_t busy; /* blocks */
} slab;

static slab *slabs;                     /* new blocks come from the first */
static void *free_lists[SMALL_CLASSES]; /* each block begins with the address of the next */
static size_t free_list_bytes, kept_by_sweep;

static slab *slab_of(void *block) { return (slab *)((char *)block - (uintptr_t)block % HUGE_PAGE); }

static void push_small(void *block, int size_class) {
    UNPOISON(block, sizeof block);
    *(void **)block = free_lists[size_class];
    POISON(block, sizeof block);
    free_lists[size_class] = block;
    free_list_bytes += kg_class_bytes(size_class);
}

static void *next_free(void *block) {
    UNPOISON(block, sizeof block);
    void *next = *(void **)block;
    POISON(block, sizeof block);
    return next;
}

static bool reserve_slab(size_t bytes) {
    if (slabs && slabs->used + bytes <= HUGE_PAGE) return true;
    slab *fresh = (slab *)map_or_release(HUGE_PAGE).start;
    if (!fresh) return false;
    UNPOISON(fresh, sizeof *fresh);
    *fresh = (slab){.next = slabs, .used = sizeof *fresh + REDZONE};
    slabs = fresh;
    return true;
}

/* Gives the slabs with no busy block back to the system. */
static void sweep(void) {
    free_list_bytes = 0;
    for (int size_class = 0; size_class < SMALL_CLASSES; size_class++) {
        void *block = free_lists[size_class];
        free_lists[size_class] = NULL;
        for (void *next; block; block = next) {
            next = next_free(block);
            if (slab_of(block)->busy) push_small(block, size_class);
        }
    }
    for (slab **link = &slabs, *at; (at = *link);) {
        if (at->busy) {
            link = &at->next;
            continue;
        }
        *link = at->next;
        unmap((range){(char *)at, HUGE_PAGE});
    }
    kept_by_sweep = free_list_bytes;
}

static void *take_small(size_t bytes) {
    int size_class = kg_size_class(bytes);
    size_t held = kg_class_bytes(size_class);
    void *block = free_lists[size_class];
    if (block) {
        free_lists[size_class] = next_free(block);
        free_list_bytes -= held;
    } else {
        size_t spaced = held + (held % 4096 ? REDZONE : STAGGER);
        if (!reserve_slab(spaced)) return NULL;
        block = (char *)slabs + slabs->used;
        slabs->used += spaced;
    }
    slab_of(block)->busy++;
    return block;
}

static void give_small(void *block, size_t bytes) {
    slab_of(block)->busy--;
    push_small(block, kg_size_class(bytes));
    if (free_list_bytes <= 2 * kept_by_sweep + HUGE_PAGE) return;
    if (!max_idle_is_fresh) refresh_max_idle(unused_bytes + free_list_bytes);
    if (free_list_bytes > 2 * kept_by_sweep + min(FIRST_SWEEP, max_idle)) sweep();
}

/* ---- The interface. */
void *kg_host_take(size_t bytes) {
    void *block = bytes <= SMALL_LIMIT ? take_small(bytes) : take_large(bytes);
    if (block) UNPOISON(block, bytes);
    return block;
}

void kg_host_give(void *block, size_t bytes) {
    POISON(block, round_up(bytes, 8));
    if (bytes <= SMALL_LIMIT)
        give_small(block, bytes);
    else
        give_large(block, bytes);
}

bool kg_host_reserve(size_t bytes) {
    if (!reserve_slab(HUGE_PAGE / 2)) return false;
    range found = find_range(footprint(bytes));
    if (!found.start) return false;
    UNPOISON(found.start, found.bytes);
    for (size_t at = 0; at < found.bytes; at += page) ((volatile char *)found.start)[at] = 0;
    POISON(found.start, found.bytes);
    add_unused(found);
    if (promised < unused_bytes) promised = unused_bytes;
    max_idle_is_fresh = false;
    return true;
}

void kg_host_release(void) {
    sweep();
    while (unused_count) unmap(remove_unused(unused_count - 1));
    free(unused);
    unused = NULL;
    unused_capacity = promised = 0;
}

size_t kg_host_reserved(void) { return reserved; }
