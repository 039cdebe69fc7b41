/* The vectors of quicksort_body.h in AVX-512, which partitions with vpcompress. */
#include "kernels/primitives/cpu/quicksort.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef __m512i vector;
#define VECTOR_CODE KG_CPU_WIDE

KG_INLINE VECTOR_CODE vector splat(uint64_t key, int size) {
    return size == 4 ? _mm512_set1_epi32((int)key) : _mm512_set1_epi64((long long)key);
}

KG_INLINE VECTOR_CODE vector lower(vector a, vector b, int size) {
    return size == 4 ? _mm512_min_epu32(a, b) : _mm512_min_epu64(a, b);
}

KG_INLINE VECTOR_CODE vector upper(vector a, vector b, int size) {
    return size == 4 ? _mm512_max_epu32(a, b) : _mm512_max_epu64(a, b);
}

KG_INLINE VECTOR_CODE vector partners(vector v, int pattern) {
    if (pattern == 1) return _mm512_shuffle_epi32(v, _MM_PERM_CDAB);
    if (pattern == 2) return _mm512_shuffle_epi32(v, _MM_PERM_BADC);
    if (pattern == 3) return _mm512_shuffle_epi32(v, _MM_PERM_ABCD);
    vector words = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return _mm512_permutexvar_epi32(words ^ _mm512_set1_epi32(pattern), v);
}

/* Fewer ports compare than do logic, so the upper key is found as what the lower leaves of the two. */
KG_INLINE VECTOR_CODE vector exchange(vector v, vector other, int bit, int size) {
    enum { XOR_OF_THREE = 0x96 };
    __mmask16 with_bit = bit == 1 ? 0xAAAA : bit == 2 ? 0xCCCC : bit == 4 ? 0xF0F0 : 0xFF00;
    return _mm512_mask_ternarylogic_epi32(lower(v, other, size), with_bit, v, other, XOR_OF_THREE);
}

KG_INLINE VECTOR_CODE int64_t split(vector v, vector pivot, char *low, char *high, int size) {
    unsigned below = size == 4 ? _mm512_cmplt_epu32_mask(v, pivot) : _mm512_cmplt_epu64_mask(v, pivot);
    int64_t count = __builtin_popcount(below), others = (int64_t)sizeof v / size - count;
    unsigned first = _bzhi_u32(UINT32_MAX, (unsigned)others);
    if (size == 4) {
        _mm512_storeu_si512(low, _mm512_mask_compress_epi32(v, (__mmask16)below, v));
        _mm512_mask_storeu_epi32(high - others * size, (__mmask16)first,
                                 _mm512_mask_compress_epi32(v, (__mmask16)~below, v));
    } else {
        _mm512_storeu_si512(low, _mm512_mask_compress_epi64(v, (__mmask8)below, v));
        _mm512_mask_storeu_epi64(high - others * size, (__mmask8)first,
                                 _mm512_mask_compress_epi64(v, (__mmask8)~below, v));
    }
    return count;
}

#include "kernels/primitives/cpu/quicksort_body.h"

VECTOR_CODE void kg_quicksort_avx512(const kg_radix *sort) { quicksort_by_size(sort); }
#endif
