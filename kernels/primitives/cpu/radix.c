/* A hybrid MSD and LSD radix sort.
 *
 * A pass is a stable counting sort by one digit: each thread builds a histogram of its own run of keys, a
 * prefix sum gives it disjoint destinations, and it scatters the run. Passes are fast only within the cache,
 * so a large input is first split into buckets by its most significant digit. A bucket that fits the cache is
 * sorted from the least significant digit up. Bits in which no keys differ are skipped, and tiny inputs use
 * insertion sort. Keys that need no stable sort go to a vector quicksort once one thread has them. */
#include "kernels/primitives/cpu/quicksort.h"
#include "platform/settings.h"

enum {
    INSERTION_LIMIT = 32,
    CACHED_BYTES = 512 << 10, /* the largest input that one thread sorts without a split */
    SHARED_KEYS = 32 << 10,   /* fewer are not worth several threads */
    FEWEST_KEYS = 6,          /* that are sorted in vectors; fewer are inserted one by one */
    FEWEST_PAIRS = 12,        /* of keys and positions that are sorted in vectors */
    MOST_PAIRS = 1024,
    MIN_SPLIT_BITS = 6,
    MAX_SPLIT_BITS = 10,
    BUCKET_BITS = 12, /* log2 of the bucket size that a split aims at */
    SPARE_BITS = 4    /* sorted beyond log2(n) leading bits, so that few random keys tie */
};

typedef struct pass {
    const kg_radix *sort;
    int shift;
    uint64_t mask; /* of a key that has been shifted */
} pass;

/* Calls a function with the two sizes last, as constants. */
#define BY_SIZES(sort, function, ...)                                                                        \
    switch ((sort)->key_size * 10 + (sort)->index_size) {                                                    \
    case 40: function(__VA_ARGS__, 4, 0); break;                                                             \
    case 44: function(__VA_ARGS__, 4, 4); break;                                                             \
    case 48: function(__VA_ARGS__, 4, 8); break;                                                             \
    case 80: function(__VA_ARGS__, 8, 0); break;                                                             \
    case 84: function(__VA_ARGS__, 8, 4); break;                                                             \
    default: function(__VA_ARGS__, 8, 8);                                                                    \
    }

KG_INLINE void insertion_sort(kg_radix sort, uint64_t mask, int key_size, int index_size) {
    char *keys = sort.keys[0], *indices = sort.indices[0];
    for (int64_t i = 1; i < sort.n; i++) {
        uint64_t key = kg_get_word(keys, i, key_size),
                 index = index_size ? kg_get_word(indices, i, index_size) : 0;
        int64_t place = i;
        for (; place > 0 && (kg_get_word(keys, place - 1, key_size) & mask) > (key & mask); place--) {
            kg_put_word(keys, place, key_size, kg_get_word(keys, place - 1, key_size));
            if (index_size)
                kg_put_word(indices, place, index_size, kg_get_word(indices, place - 1, index_size));
        }
        kg_put_word(keys, place, key_size, key);
        if (index_size) kg_put_word(indices, place, index_size, index);
    }
}

static int64_t *counts_of(const kg_radix *sort, int part) {
    return sort->counts + ((size_t)part << KG_RADIX_MAX_BITS);
}

KG_INLINE void count_run(pass step, int64_t *counts, int64_t begin, int64_t end, int key_size) {
    const char *keys = step.sort->keys[0];
    for (int64_t i = begin; i < end; i++) counts[kg_get_word(keys, i, key_size) >> step.shift & step.mask]++;
}

static void count_digits(void *context, int part, int64_t begin, int64_t end) {
    const pass *step = context;
    int64_t *counts = counts_of(step->sort, part);
    memset(counts, 0, (step->mask + 1) * sizeof *counts);
    if (step->sort->key_size == 4)
        count_run(*step, counts, begin, end, 4);
    else
        count_run(*step, counts, begin, end, 8);
}

KG_INLINE void move_run(pass step, int64_t *places, int64_t begin, int64_t end, int key_size,
                        int index_size) {
    const kg_radix sort = *step.sort;
    for (int64_t i = begin; i < end; i++) {
        uint64_t key = kg_get_word(sort.keys[0], i, key_size);
        int64_t place = places[key >> step.shift & step.mask]++;
        kg_put_word(sort.keys[1], place, key_size, key);
        if (index_size)
            kg_put_word(sort.indices[1], place, index_size, kg_get_word(sort.indices[0], i, index_size));
    }
}

static void move_keys(void *context, int part, int64_t begin, int64_t end) {
    const pass *step = context;
    BY_SIZES(step->sort, move_run, *step, counts_of(step->sort, part), begin, end)
}

static void swap_sides(char **sides) {
    char *first = sides[0];
    sides[0] = sides[1];
    sides[1] = first;
}

static void run_pass(kg_radix *sort, int shift, uint64_t mask) {
    pass step = {sort, shift, mask};
    kg_run_parts(sort->threads, sort->n, count_digits, &step);
    int64_t place = 0;
    for (uint64_t digit = 0; digit <= mask; digit++) {
        for (int part = 0; part < sort->threads; part++) {
            int64_t *entry = counts_of(sort, part) + digit, count = *entry;
            *entry = place;
            place += count;
        }
    }
    kg_run_parts(sort->threads, sort->n, move_keys, &step);
    swap_sides(sort->keys);
    swap_sides(sort->indices);
}

static int bit_length(uint64_t value) { return 64 - __builtin_clzll(value | 1); }

static void sort_lsd(kg_radix *sort, uint64_t mask, int widest) {
    while (mask) {
        int shift = __builtin_ctzll(mask), bits = bit_length(mask) - shift;
        uint64_t digit = (UINT64_C(1) << kg_divide_up(bits, kg_divide_up(bits, widest))) - 1;
        run_pass(sort, shift, mask >> shift & digit);
        mask &= ~(digit << shift);
    }
}

KG_INLINE uint64_t differing_bits(const char *keys, int64_t n, int key_size) {
    uint64_t first = kg_get_word(keys, 0, key_size), bits = 0;
    for (int64_t i = 0; i < n; i++) bits |= kg_get_word(keys, i, key_size) ^ first;
    return bits;
}

/* Sorts keys [begin, end) where they lie. */
static void sort_part(kg_radix sort, int64_t begin, int64_t end, uint64_t mask) {
    sort.n = end - begin;
    if (sort.n < 2) return;
    for (int side = 0; side < 2; side++) {
        sort.keys[side] += begin * sort.key_size;
        sort.indices[side] += begin * sort.index_size;
    }
    char *home = sort.keys[0];
    mask &= sort.key_size == 4 ? differing_bits(home, sort.n, 4) : differing_bits(home, sort.n, 8);
    kg_radix_sort(&sort, mask);
    if (sort.keys[0] == home) return;
    memcpy(sort.keys[1], sort.keys[0], (size_t)(sort.n * sort.key_size));
    memcpy(sort.indices[1], sort.indices[0], (size_t)(sort.n * sort.index_size));
}

void kg_radix_sort_part(kg_radix sort, uint64_t mask) {
    sort.any_order = false;
    sort.threads = 1;
    sort_part(sort, 0, sort.n, mask);
}

/* The keys are sorted by their `high` bits. Sorts each run of ties by the `low` bits. */
KG_INLINE void sort_ties(kg_radix sort, uint64_t high, uint64_t low, int key_size) {
    for (int64_t end = 1; end < sort.n; end++) {
        int64_t begin = end - 1;
        uint64_t key = kg_get_word(sort.keys[0], begin, key_size);
        while (end < sort.n && !((kg_get_word(sort.keys[0], end, key_size) ^ key) & high)) end++;
        if (end - begin > 1) sort_part(sort, begin, end, low);
    }
}

/* Long keys are sorted by enough leading bits to tell most apart, and only the ties by the rest. */
static void sort_in_cache(kg_radix *sort, uint64_t mask) {
    /* A digit's histogram should have no more entries than there are keys. */
    int needed = bit_length((uint64_t)sort->n);
    int widest = (int)kg_min(KG_RADIX_MAX_BITS, kg_max(6, needed - 1));
    int low_bits = bit_length(mask) - (int)kg_divide_up(needed + SPARE_BITS, widest) * widest;
    uint64_t low = low_bits > 0 ? mask & ((UINT64_C(1) << low_bits) - 1) : 0;
    /* Finding ties costs about a pass. */
    if (__builtin_popcountll(low) <= widest) low = 0;
    sort_lsd(sort, mask & ~low, widest);
    if (low && sort->key_size == 4) sort_ties(*sort, mask & ~low, low, 4);
    if (low && sort->key_size == 8) sort_ties(*sort, mask & ~low, low, 8);
}

typedef struct buckets {
    const kg_radix *sort;
    uint64_t mask;
    int64_t largest_alone; /* a larger bucket is sorted by all threads together */
    int64_t starts[(1 << MAX_SPLIT_BITS) + 1];
} buckets;

static void sort_buckets(void *context, int part, int64_t begin, int64_t end) {
    const buckets *split = context;
    kg_radix alone = *split->sort;
    alone.threads = 1;
    alone.counts = counts_of(split->sort, part);
    for (const int64_t *start = split->starts + begin; start < split->starts + end; start++)
        if (start[1] - start[0] <= split->largest_alone) sort_part(alone, start[0], start[1], split->mask);
}

static void sort_msd(kg_radix *sort, uint64_t mask) {
    int64_t bits =
        kg_min(MAX_SPLIT_BITS, kg_max(MIN_SPLIT_BITS, bit_length((uint64_t)sort->n) - BUCKET_BITS));
    int shift = (int)kg_max(0, bit_length(mask) - bits);
    int64_t count = (int64_t)(mask >> shift) + 1;
    run_pass(sort, shift, mask >> shift);
    buckets split = {.sort = sort, .mask = mask & ((UINT64_C(1) << shift) - 1)};
    if (!split.mask) return;
    split.largest_alone = kg_max(SHARED_KEYS, sort->n / (2 * (int64_t)sort->threads));
    memcpy(split.starts + 1, counts_of(sort, sort->threads - 1), (size_t)count * sizeof(int64_t));
    kg_partition_runs(sort->threads, count, 1, sort_buckets, &split);
    for (const int64_t *start = split.starts; start < split.starts + count; start++)
        if (start[1] - start[0] > split.largest_alone) sort_part(*sort, start[0], start[1], split.mask);
}

#ifdef __x86_64__
typedef void quicksort(const kg_radix *sort);

/* A short key with its position below it is one long key, and any order of those is stable. */
static void sort_with_positions(kg_radix *sort, uint64_t mask, quicksort *vector_sort) {
    uint64_t pairs[2][MOST_PAIRS];
    const kg_radix from = *sort;
    for (int64_t i = 0; i < from.n; i++)
        pairs[0][i] = (kg_get_word(from.keys[0], i, 4) & mask) << 32 | (uint64_t)i;
    vector_sort(&(kg_radix){from.n, 8, .keys = {(char *)pairs[0], (char *)pairs[1]},
                            .indices = {from.indices[0], from.indices[1]}, .counts = from.counts});
    for (int64_t i = 0; i < from.n; i++) {
        kg_put_word(from.keys[1], i, 4, kg_get_word(from.keys[0], (uint32_t)pairs[0][i], 4));
        kg_put_word(from.indices[1], i, 4, kg_get_word(from.indices[0], (uint32_t)pairs[0][i], 4));
    }
    swap_sides(sort->keys);
    swap_sides(sort->indices);
}

/* Returns false, and does nothing, if the radix sort is needed or is faster. */
static bool sort_in_vectors(kg_radix *sort, uint64_t mask) {
    kg_isa isa = kg_get_settings()->isa;
    int one_pass = (int)kg_min(KG_RADIX_MAX_BITS, bit_length((uint64_t)sort->n) - 2);
    if (isa == KG_ISA_BASELINE || bit_length(mask) - __builtin_ctzll(mask) <= one_pass) return false;
    quicksort *vector_sort = isa == KG_ISA_AVX512 ? kg_quicksort_avx512 : kg_quicksort_avx2;
    if (sort->any_order && (sort->threads == 1 || sort->n <= SHARED_KEYS)) {
        vector_sort(sort);
        return true;
    }
    /* AVX2 has no minimum of 64-bit integers. */
    int64_t most = isa == KG_ISA_AVX512 ? MOST_PAIRS : MOST_PAIRS / 8;
    if (sort->key_size != 4 || sort->index_size != 4 || sort->n < FEWEST_PAIRS || sort->n > most)
        return false;
    sort_with_positions(sort, mask, vector_sort);
    return true;
}
#else
static bool sort_in_vectors(KG_UNUSED kg_radix *sort, KG_UNUSED uint64_t mask) { return false; }
#endif

void kg_radix_sort(kg_radix *sort, uint64_t mask) {
    if (!mask || (sort->n >= FEWEST_KEYS && sort_in_vectors(sort, mask))) return;
    if (sort->n <= INSERTION_LIMIT) {
        BY_SIZES(sort, insertion_sort, *sort, mask)
    } else if (sort->n * (sort->key_size + sort->index_size) > CACHED_BYTES ||
               (sort->threads > 1 && sort->n > SHARED_KEYS)) {
        sort_msd(sort, mask);
    } else {
        int threads = sort->threads;
        sort->threads = 1;
        sort_in_cache(sort, mask);
        sort->threads = threads;
    }
}
