/* The vectors of quicksort_body.h in AVX2, which partitions by a table of permutations. */
#include "kernels/primitives/cpu/quicksort.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef __m256i vector;
#define VECTOR_CODE KG_CPU_VECTOR

KG_INLINE VECTOR_CODE vector splat(uint64_t key, int size) {
    return size == 4 ? _mm256_set1_epi32((int)key) : _mm256_set1_epi64x((long long)key);
}

/* AVX2 compares only signed numbers. */
KG_INLINE VECTOR_CODE vector is_below(vector a, vector b, int size) {
    vector sign = splat(UINT64_C(1) << (8 * size - 1), size);
    return size == 4 ? _mm256_cmpgt_epi32(b ^ sign, a ^ sign) : _mm256_cmpgt_epi64(b ^ sign, a ^ sign);
}

KG_INLINE VECTOR_CODE vector lower(vector a, vector b, int size) {
    if (size == 4) return _mm256_min_epu32(a, b);
    return b ^ ((a ^ b) & is_below(a, b, size));
}

KG_INLINE VECTOR_CODE vector upper(vector a, vector b, int size) {
    if (size == 4) return _mm256_max_epu32(a, b);
    return a ^ ((a ^ b) & is_below(a, b, size));
}

KG_INLINE VECTOR_CODE vector partners(vector v, int pattern) {
    if (pattern & 4) v = _mm256_permute4x64_epi64(v, _MM_SHUFFLE(1, 0, 3, 2));
    switch (pattern & 3) {
    case 1: return _mm256_shuffle_epi32(v, _MM_SHUFFLE(2, 3, 0, 1));
    case 2: return _mm256_shuffle_epi32(v, _MM_SHUFFLE(1, 0, 3, 2));
    case 3: return _mm256_shuffle_epi32(v, _MM_SHUFFLE(0, 1, 2, 3));
    default: return v;
    }
}

/* Takes the words of b whose numbers have the bit, and the others of a. */
KG_INLINE VECTOR_CODE vector blend(vector a, vector b, int bit) {
    if (bit == 1) return _mm256_blend_epi32(a, b, 0xAA);
    return bit == 2 ? _mm256_blend_epi32(a, b, 0xCC) : _mm256_blend_epi32(a, b, 0xF0);
}

KG_INLINE VECTOR_CODE vector exchange(vector v, vector other, int bit, int size) {
    if (size == 4) return blend(lower(v, other, size), upper(v, other, size), bit);
    return _mm256_blendv_epi8(other, v,
                              is_below(v, other, size) ^ blend(splat(0, size), splat(UINT64_MAX, size), bit));
}

/* For each mask of eight words, the numbers of its set bits and then of the others, four bits for each. */
#define BITS_BELOW(mask, word) __builtin_popcount((mask) & ((1 << (word)) - 1))
#define PLACE(mask, word)                                                                                    \
    ((mask) >> (word)&1 ? BITS_BELOW(mask, word) : BITS_BELOW(mask, 8) + (word)-BITS_BELOW(mask, word))
#define WORD(mask, word) ((uint32_t)(word) << 4 * PLACE(mask, word))
#define ORDER(m) (WORD(m, 1) | WORD(m, 2) | WORD(m, 3) | WORD(m, 4) | WORD(m, 5) | WORD(m, 6) | WORD(m, 7))
#define ORDERS_4(m) ORDER(m), ORDER((m) + 1), ORDER((m) + 2), ORDER((m) + 3)
#define ORDERS_16(m) ORDERS_4(m), ORDERS_4((m) + 4), ORDERS_4((m) + 8), ORDERS_4((m) + 12)
#define ORDERS_64(m) ORDERS_16(m), ORDERS_16((m) + 16), ORDERS_16((m) + 32), ORDERS_16((m) + 48)
static const uint32_t ORDERS[256] = {ORDERS_64(0), ORDERS_64(64), ORDERS_64(128), ORDERS_64(192)};

KG_INLINE VECTOR_CODE int64_t split(vector v, vector pivot, char *low, char *high, int size) {
    unsigned below = (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(is_below(v, pivot, size)));
    vector order = _mm256_srlv_epi32(splat(ORDERS[below], 4), _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
    v = _mm256_permutevar8x32_epi32(v, order);
    _mm256_storeu_si256((void *)low, v);
    _mm256_storeu_si256((void *)(high - sizeof v), v);
    return __builtin_popcount(below) >> (size / 8);
}

#include "kernels/primitives/cpu/quicksort_body.h"

VECTOR_CODE void kg_quicksort_avx2(const kg_radix *sort) { quicksort_by_size(sort); }
#endif
