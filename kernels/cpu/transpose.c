/* Blocked transposition. With AVX2, two squares of 16 bytes a side are transposed at a time in registers. */
#include "kernels/cpu/moves.h"
#include "platform/settings.h"
#include <stdlib.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Column c of the pair starts at from + c * from_pitch. */
typedef void pair_transposer(char *to, int64_t to_pitch, const char *from, int64_t from_pitch, int64_t size);

KG_INLINE void transpose_pair(char *restrict to, int64_t to_pitch, const char *restrict from,
                              int64_t from_pitch, int64_t size) {
    const int64_t side = KG_TRANSPOSED_BYTES / size, width = 2 * side;
    for (int64_t r = 0; r < side; r++)
#pragma GCC unroll 8
        for (int64_t c = 0; c < width; c++)
            memcpy(to + r * to_pitch + c * size, from + c * from_pitch + r * size, (size_t)size);
}

KG_INLINE void transpose_pairs(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size,
                               pair_transposer *transpose) {
    const int64_t side = KG_TRANSPOSED_BYTES / size, ahead = 2 * side * from.column_stride;
    /* Separate columns are too short for the hardware prefetcher to follow. */
    const bool apart =
        llabs(from.column_stride) > 2 * rows * size && llabs(from.column_stride) > KG_CACHE_LINE;
    for (int64_t column = 0; column < columns; column += 2 * side) {
        int64_t source = from.base + column * from.column_stride, target = to.base + column * size;
        for (int64_t row = 0; row < rows;
             row += side, source += KG_TRANSPOSED_BYTES, target += side * to.row_stride) {
            if (apart && row * size % KG_CACHE_LINE == 0)
                for (int64_t c = 0; c < 2 * side; c++)
                    kg_prefetch(source + ahead + c * from.column_stride, 1);
            transpose(kg_address(target), to.row_stride, kg_address(source), from.column_stride, size);
        }
    }
}

#define TRANSPOSE_BY_SIZE(transpose)                                                                         \
    switch (size) {                                                                                          \
    case 1: transpose_pairs(to, from, rows, columns, 1, transpose); break;                                   \
    case 2: transpose_pairs(to, from, rows, columns, 2, transpose); break;                                   \
    case 4: transpose_pairs(to, from, rows, columns, 4, transpose); break;                                   \
    default: transpose_pairs(to, from, rows, columns, 8, transpose);                                         \
    }

#ifdef __x86_64__
KG_INLINE KG_CPU_VECTOR __m256i interleave(__m256i a, __m256i b, bool high, int64_t size) {
    switch (size) {
    case 1: return high ? _mm256_unpackhi_epi8(a, b) : _mm256_unpacklo_epi8(a, b);
    case 2: return high ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b);
    case 4: return high ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b);
    default: return high ? _mm256_unpackhi_epi64(a, b) : _mm256_unpacklo_epi64(a, b);
    }
}

/* Each 128-bit half of a register belongs to one square. log2(side) perfect shuffles transpose both. */
KG_INLINE KG_CPU_VECTOR void transpose_pair_vector(char *to, int64_t to_pitch, const char *from,
                                                   int64_t from_pitch, int64_t size) {
    const int64_t side = KG_TRANSPOSED_BYTES / size;
    const int bits = __builtin_ctzll((uint64_t)side);
    __m256i lines[KG_TRANSPOSED_BYTES], next[KG_TRANSPOSED_BYTES];
#pragma GCC unroll 16
    for (int64_t i = 0; i < side; i++)
        lines[i] = _mm256_loadu2_m128i((const void *)(from + (side + i) * from_pitch),
                                       (const void *)(from + i * from_pitch));
#pragma GCC unroll 4
    for (int bit = 0; bit < bits; bit++) {
#pragma GCC unroll 16
        for (int64_t i = 0; i < side; i++)
            next[i] = interleave(lines[i / 2], lines[(side + i) / 2], i % 2, size);
#pragma GCC unroll 16
        for (int64_t i = 0; i < side; i++) lines[i] = next[i];
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < side; i++) _mm256_storeu_si256((void *)(to + i * to_pitch), lines[i]);
}

static KG_CPU_VECTOR void transpose_squares_vector(kg_layout to, kg_layout from, int64_t rows,
                                                   int64_t columns, int64_t size) {
    TRANSPOSE_BY_SIZE(transpose_pair_vector)
}
#endif

void kg_transpose_squares(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size) {
#ifdef __x86_64__
    if (kg_get_settings()->isa != KG_ISA_BASELINE) {
        transpose_squares_vector(to, from, rows, columns, size);
        return;
    }
#endif
    TRANSPOSE_BY_SIZE(transpose_pair)
}
