/* Left-packing a filter's kept items. Every version stores unconditionally and then advances by the number
 * kept, so none has a data-dependent branch. AVX2 shuffles by a table, and AVX-512 has vpcompress. */
#include "kernels/cpu/moves.h"
#include "platform/settings.h"
#ifdef __x86_64__
#include <immintrin.h>
#endif

KG_INLINE int64_t pack_scalar(char *to, const char *items, const uint8_t *keep, int64_t n, int64_t size) {
    int64_t kept = 0;
    for (int64_t i = 0; i < n; i++) {
        char item[16]; /* memmove of an odd size would be a call */
        if (size <= (int64_t)sizeof item)
            memcpy(to + kept * size, memcpy(item, items + i * size, (size_t)size), (size_t)size);
        else
            memmove(to + kept * size, items + i * size, (size_t)size);
        kept += keep[i];
    }
    return kept;
}

#ifdef __x86_64__
/* For each mask of four flags, the positions of the set bits, one in each byte. */
static const uint32_t PLACES[16] = {0,    0x00,   0x01,   0x0100,   0x02,   0x0200,   0x0201,   0x020100,
                                    0x03, 0x0300, 0x0301, 0x030100, 0x0302, 0x030200, 0x030201, 0x03020100};

/* Four bytes of 0 or 1 become four bits. */
KG_INLINE uint32_t four_flags(const uint8_t *keep) {
    uint32_t bytes;
    memcpy(&bytes, keep, sizeof bytes);
    return bytes * 0x01020408 >> 24;
}

/* `n` is a multiple of 4, and `size` is 1, 2, 4 or 8. */
KG_INLINE KG_CPU_VECTOR int64_t pack_fours(char *to, const char *items, const uint8_t *keep, int64_t n,
                                           int64_t size) {
    int64_t kept = 0;
    for (int64_t i = 0; i < n; i += 4) {
        uint32_t flags = four_flags(keep + i);
        __m128i places = _mm_cvtsi32_si128((int)PLACES[flags]);
        __m128i low = _mm_add_epi8(places, places), high = _mm_add_epi8(low, _mm_set1_epi8(1));
        __m128i halves = _mm_unpacklo_epi8(low, high);
        if (size <= 2) {
            __m128i four = _mm_setzero_si128();
            memcpy(&four, items + i * size, (size_t)(4 * size));
            four = _mm_shuffle_epi8(four, size == 1 ? places : halves);
            memcpy(to + kept * size, &four, (size_t)(4 * size));
        } else if (size == 4) {
            __m128 four = _mm_loadu_ps((const void *)(items + i * 4));
            _mm_storeu_ps((void *)(to + kept * 4), _mm_permutevar_ps(four, _mm_cvtepu8_epi32(places)));
        } else {
            __m256i four = _mm256_loadu_si256((const void *)(items + i * 8));
            _mm256_storeu_si256((void *)(to + kept * 8),
                                _mm256_permutevar8x32_epi32(four, _mm256_cvtepu8_epi32(halves)));
        }
        kept += __builtin_popcount(flags);
    }
    return kept;
}

static KG_CPU_VECTOR int64_t pack_vector(char *to, const char *items, const uint8_t *keep, int64_t n,
                                         int64_t size) {
    switch (size) {
    case 1: return pack_fours(to, items, keep, n, 1);
    case 2: return pack_fours(to, items, keep, n, 2);
    case 4: return pack_fours(to, items, keep, n, 4);
    default: return pack_fours(to, items, keep, n, 8);
    }
}

/* `n` is a multiple of 16. Compressing into a register is much faster than into memory on some processors. */
static KG_CPU_WIDE int64_t pack_wide(char *to, const char *items, const uint8_t *keep, int64_t n,
                                     int64_t size) {
    int64_t kept = 0;
    for (int64_t i = 0; size == 4 && i < n; i += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)(keep + i));
        __mmask16 flags = _mm_test_epi8_mask(bytes, bytes);
        __m512i all = _mm512_loadu_si512(items + i * 4);
        _mm512_storeu_si512(to + kept * 4, _mm512_mask_compress_epi32(all, flags, all));
        kept += __builtin_popcount(flags);
    }
    for (int64_t i = 0; size == 8 && i < n; i += 8) {
        __m128i bytes = _mm_loadl_epi64((const void *)(keep + i));
        __mmask8 flags = (__mmask8)_mm_test_epi8_mask(bytes, bytes);
        __m512i all = _mm512_loadu_si512(items + i * 8);
        _mm512_storeu_si512(to + kept * 8, _mm512_mask_compress_epi64(all, flags, all));
        kept += __builtin_popcount(flags);
    }
    return kept;
}
#endif

int64_t kg_pack(char *to, const char *items, const uint8_t *keep, int64_t n, int64_t size) {
    int64_t done = 0, kept = 0;
#ifdef __x86_64__
    kg_isa isa = kg_get_settings()->isa;
    if (isa != KG_ISA_BASELINE && (size == 1 || size == 2 || size == 4 || size == 8)) {
        done = n - n % 16;
        kept = (isa == KG_ISA_AVX512 && size >= 4 ? pack_wide : pack_vector)(to, items, keep, done, size);
    }
#endif
    KG_BY_SIZE(size, bytes,
               kept += pack_scalar(to + kept * bytes, items + done * bytes, keep + done, n - done, bytes))
    return kept;
}
