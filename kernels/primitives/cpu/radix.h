/* A stable radix sort of unsigned keys, with or without an index for each. */
#ifndef KGEN_KERNELS_PRIMITIVES_CPU_RADIX_H
#define KGEN_KERNELS_PRIMITIVES_CPU_RADIX_H
#include "kernels/cpu/moves.h"
#include "kernels/cpu/threads.h"

/* The data moves between two buffers. The sort swaps the pointers, so that side 0 always holds it. */
typedef struct kg_radix {
    int64_t n;
    int key_size;   /* 4 or 8 */
    int index_size; /* 0, 4 or 8 */
    char *keys[2], *indices[2];
    bool any_order; /* equal keys cannot be told apart, so the sort need not be stable */
    int threads;
    int64_t *counts; /* KG_RADIX_COUNT_BYTES for each thread */
} kg_radix;

#define KG_RADIX_MAX_BITS 11
#define KG_RADIX_COUNT_BYTES (sizeof(int64_t) << KG_RADIX_MAX_BITS)

/* Orders by the bits of `mask`. Leaving out bits in which no keys differ saves passes. */
void kg_radix_sort(kg_radix *sort, uint64_t mask);
/* The same by radix alone, on one thread, and without swapping the sides. */
void kg_radix_sort_part(kg_radix sort, uint64_t mask);

/* Keys are read as integers, whatever their type. */
typedef uint16_t __attribute__((may_alias)) kg_any_u16;
typedef uint32_t __attribute__((may_alias)) kg_any_u32;
typedef uint64_t __attribute__((may_alias)) kg_any_u64;

/* Element i of an array of unsigned integers of `size` bytes. */
KG_INLINE uint64_t kg_get_word(const char *words, int64_t i, int64_t size) {
    const void *word = words + i * size;
    return size == 8   ? *(const kg_any_u64 *)word
           : size == 4 ? *(const kg_any_u32 *)word
           : size == 2 ? *(const kg_any_u16 *)word
                       : *(const uint8_t *)word;
}

KG_INLINE void kg_put_word(char *words, int64_t i, int64_t size, uint64_t value) {
    void *word = words + i * size;
    if (size == 8) *(kg_any_u64 *)word = value;
    if (size == 4) *(kg_any_u32 *)word = (uint32_t)value;
    if (size == 2) *(kg_any_u16 *)word = (uint16_t)value;
    if (size == 1) *(uint8_t *)word = (uint8_t)value;
}

#endif
