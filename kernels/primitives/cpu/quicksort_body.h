/* The quicksort of quicksort.h, written once for any vectors.
 *
 * A partition writes small keys from the front and the rest from the back, with no branch. Within the L1
 * cache it reads one side and writes the other. A part of a few vectors goes through a bitonic sorting
 * network. A part that is still large after many partitions goes to the radix sort, so no input takes
 * quadratic time.
 *
 * The including file defines the type `vector`, the attributes VECTOR_CODE, and these, where `size` is the
 * constant 4 or 8:
 *
 *     splat(key, size), lower(a, b, size), upper(a, b, size)
 *     partners(v, pattern)              gives 32-bit word i the word i ^ pattern
 *     exchange(v, other, bit, size)     the upper key where a word's number has the bit, and else the lower
 *     split(v, pivot, low, high, size)  stores the keys below the pivot from `low` on, and the others just
 *                                       before `high`, and counts the former. It may overwrite a vector's
 *                                       worth at each end, if the two coincide or do not overlap. */
#include "kernels/primitives/cpu/quicksort.h"

#define VECTOR_INLINE KG_INLINE VECTOR_CODE
#define WORDS ((int)sizeof(vector) / 4)

enum { NETWORK_VECTORS = 16, BLOCK_VECTORS = 8, CACHED_BYTES = 16 << 10, AHEAD_BYTES = 2048 };

VECTOR_INLINE vector load(const char *keys) {
    vector v;
    memcpy(&v, keys, sizeof v);
    return v;
}

/* Sorts each group of 2 * `distance` words, which must be bitonic. */
VECTOR_INLINE vector merge_within(vector v, int distance, int size) {
#pragma GCC unroll 4
    for (int bit = WORDS / 2; bit >= size / 4; bit /= 2)
        if (bit <= distance) v = exchange(v, partners(v, bit), bit, size);
    return v;
}

/* Gives each key the one that mirrors it within a group of so many words. */
VECTOR_INLINE vector mirrored(vector v, int group, int size) { return partners(v, group - size / 4); }

VECTOR_INLINE vector sort_within(vector v, int size) {
#pragma GCC unroll 4
    for (int half = size / 4; half < WORDS; half *= 2)
        v = merge_within(exchange(v, mirrored(v, 2 * half, size), half, size), half / 2, size);
    return v;
}

/* Every comparison puts the lower key first, so vectors past the end count as the highest keys, and need no
 * work. */
VECTOR_INLINE void merge_vectors(vector *v, int count, int size) {
    for (int half = 1; half < count; half *= 2) {
        for (int i = half; i < count; i = (i + 1) | half) {
            vector a = v[i ^ (2 * half - 1)], b = mirrored(v[i], WORDS, size);
            v[i ^ (2 * half - 1)] = lower(a, b, size);
            v[i] = mirrored(upper(a, b, size), WORDS, size);
        }
        for (int distance = half / 2; distance > 0; distance /= 2)
            for (int i = distance; i < count; i = (i + 1) | distance) {
                vector a = v[i - distance], b = v[i];
                v[i - distance] = lower(a, b, size);
                v[i] = upper(a, b, size);
            }
        for (int i = 0; i < count; i++) v[i] = merge_within(v[i], WORDS / 2, size);
    }
}

/* The two may be the same. */
VECTOR_INLINE void sort_by_network(char *to, const char *from, int64_t n, int size) {
    vector v[NETWORK_VECTORS + 1];
    size_t bytes = (size_t)(n * size);
    int count = (int)((bytes + sizeof(vector) - 1) / sizeof(vector));
    v[bytes / sizeof(vector)] = splat(UINT64_MAX, size);
    memcpy(v, from, bytes);
    for (int i = 0; i < count; i++) v[i] = sort_within(v[i], size);
    merge_vectors(v, count, size);
    memcpy(to, v, bytes);
}

/* The median of the medians of three vectors from across the keys. */
VECTOR_INLINE uint64_t choose_pivot(const char *keys, int64_t n, int size) {
    int64_t sixth = n / 6 * size;
    vector a = load(keys + sixth), b = load(keys + 3 * sixth), c = load(keys + 5 * sixth);
    vector medians = sort_within(upper(lower(a, b, size), lower(upper(a, b, size), c, size), size), size);
    return kg_get_word((const char *)&medians, (int64_t)sizeof medians / 2 / size, size);
}

/* Returns the number of keys below the pivot. Those that fill no vector go first, so that the gap between the
 * two ends is always a whole number of vectors. */
VECTOR_INLINE int64_t partition(char *to, const char *from, int64_t n, uint64_t pivot, int size) {
    const int64_t lanes = (int64_t)sizeof(vector) / size;
    int64_t low = 0, i = 0;
    for (; i < n % lanes; i++) {
        KG_CPU_STAY_SCALAR;
        uint64_t key = kg_get_word(from, i, size);
        kg_put_word(to, low, size, key);
        kg_put_word(to, n - (i - low) - 1, size, key);
        low += key < pivot;
    }
    for (vector pivots = splat(pivot, size); i < n; i += lanes)
        low += split(load(from + i * size), pivots, to + low * size, to + (n - (i - low)) * size, size);
    return low;
}

/* Keys that do not fit the L1 cache are partitioned where they lie, which halves the traffic. A block from
 * each end is set aside, and each further block is read from the end that has less room. */
VECTOR_INLINE int64_t partition_in_place(char *keys, int64_t n, uint64_t pivot, int size) {
    vector aside[3 * BLOCK_VECTORS], block[BLOCK_VECTORS], pivots = splat(pivot, size);
    const size_t front = sizeof block + (size_t)(n * size) % sizeof block;
    char *low = keys, *high = keys + n * size, *left = low + front, *right = high - sizeof block;
    memcpy(aside, low, front);
    memcpy((char *)aside + front, right, sizeof block);
    while (left < right) {
        bool from_left = left - low <= high - right;
        const char *from = from_left ? left : right - sizeof block;
        left += from_left ? sizeof block : 0;
        right -= from_left ? 0 : sizeof block;
        kg_prefetch((int64_t)(uintptr_t)from + (from_left ? AHEAD_BYTES : -AHEAD_BYTES), sizeof block);
#pragma GCC unroll 8
        for (int i = 0; i < BLOCK_VECTORS; i++) block[i] = load(from + i * sizeof(vector));
#pragma GCC unroll 8
        for (int i = 0; i < BLOCK_VECTORS; i++) {
            int64_t bytes = split(block[i], pivots, low, high, size) * size;
            low += bytes;
            high -= (int64_t)sizeof(vector) - bytes;
        }
    }
    return (low - keys) / size + partition(low, (const char *)aside, (high - low) / size, pivot, size);
}

/* Keys [begin, begin + n), and how many more partitions they may take. */
typedef struct part {
    int64_t begin, n;
    bool has_spare; /* a place on side 1 */
    bool is_away;   /* it lies there */
    int chances;
} part;

VECTOR_INLINE void quicksort(const kg_radix *sort, int size) {
    const uint64_t highest = UINT64_MAX >> (64 - 8 * size);
    part waiting[2 * 64 + 1];
    waiting[0] = (part){.n = sort->n, .chances = 2 * (64 - __builtin_clzll((uint64_t)sort->n))};
    /* Each part that fits the cache is finished before the next, so all use the same start of side 1. */
    int64_t cached = 0;
    for (int count = 1; count > 0;) {
        part keys = waiting[--count];
        bool large = keys.n * size > CACHED_BYTES;
        if (!large && !keys.has_spare) cached = keys.begin;
        char *home = sort->keys[0] + keys.begin * size;
        char *spare = large ? home : sort->keys[1] + (keys.begin - cached) * size;
        char *from = keys.is_away ? spare : home, *to = keys.is_away ? home : spare;
        if (keys.n * size <= NETWORK_VECTORS * (int64_t)sizeof(vector)) {
            sort_by_network(home, from, keys.n, size);
            continue;
        }
        if (keys.chances == 0) {
            if (keys.is_away) memcpy(home, from, (size_t)(keys.n * size));
            kg_radix rest = *sort;
            rest.keys[0] = home;
            rest.keys[1] = large ? sort->keys[1] : spare;
            rest.n = keys.n;
            kg_radix_sort_part(rest, highest);
            continue;
        }
        /* If the pivot is the lowest key, its copies are set apart, and are then in order. */
        uint64_t pivot = choose_pivot(from, keys.n, size);
        int64_t below = 0;
        int tries = 0;
        for (; below == 0 && tries <= (pivot < highest); tries++)
            below = large ? partition_in_place(home, keys.n, pivot + (uint64_t)tries, size)
                          : partition(to, from, keys.n, pivot + (uint64_t)tries, size);
        bool equal = below == 0 || tries > 1;
        part low = {keys.begin, below ? below : keys.n, !large, to != home, keys.chances - 1}, high = low;
        high.begin += low.n;
        high.n = keys.n - low.n;
        waiting[count++] = high;
        if (!equal)
            waiting[count++] = low;
        else if (low.is_away)
            memcpy(home, to, (size_t)(low.n * size));
    }
}

VECTOR_INLINE void quicksort_by_size(const kg_radix *sort) {
    if (sort->key_size == 4)
        quicksort(sort, 4);
    else
        quicksort(sort, 8);
}
