/* Blocked transposition in vector registers.
 *
 * With AVX2, two squares of 16 bytes a side are transposed at a time. A tile that is no whole number of them
 * ends with a pair that overlaps the one before. Two to four channels that are too few for a square, such as
 * the colours of a pixel, are interleaved or deinterleaved by loops that the compiler turns into shuffles. */
#include "kernels/cpu/moves.h"
#include "platform/settings.h"
#include <stdlib.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { SQUARE_BYTES = 16, MOST_CHANNELS = 4, CACHED_BYTES = 16 << 10 };

/* Column c starts at from + c * from_pitch. In `to`, the second square is below the first if they are
 * `stacked`, and otherwise beside it. */
typedef void pair_transposer(char *to, int64_t to_pitch, const char *from, int64_t from_pitch, int64_t size,
                             bool stacked);

KG_INLINE void transpose_pair(char *restrict to, int64_t to_pitch, const char *restrict from,
                              int64_t from_pitch, int64_t size, bool stacked) {
    const int64_t side = SQUARE_BYTES / size;
    for (int64_t r = 0; r < side << stacked; r++)
#pragma GCC unroll 8
        for (int64_t c = 0; c < side << !stacked; c++)
            memcpy(to + r * to_pitch + c * size, from + c * from_pitch + r * size, (size_t)size);
}

/* Covers [0, length) in steps of `step`, of which the last may overlap the one before. */
#define FOR_OVERLAPPING(at, length, step)                                                                    \
    for (int64_t at##_next = 0, (at) = 0; at##_next < (length);                                              \
         at##_next += (step), (at) = kg_min(at##_next, (length) - (step)))

KG_INLINE void transpose_pairs(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size,
                               pair_transposer *transpose) {
    const int64_t side = SQUARE_BYTES / size, ahead = 2 * side * from.column_stride;
    if (columns < 2 * side) {
        FOR_OVERLAPPING (row, rows, 2 * side)
            FOR_OVERLAPPING (column, columns, side)
                transpose(kg_address(to.base + row * to.row_stride + column * size), to.row_stride,
                          kg_address(from.base + column * from.column_stride + row * size),
                          from.column_stride, size, true);
        return;
    }
    /* Separate columns are too short for the hardware prefetcher to follow. */
    const bool apart =
        llabs(from.column_stride) > 2 * rows * size && llabs(from.column_stride) > KG_CACHE_LINE;
    if (!apart && rows * size <= 2 * (int64_t)KG_CACHE_LINE &&
        columns * llabs(from.column_stride) <= CACHED_BYTES) {
        /* The long loop goes inside, since the source stays in the L1 cache. */
        FOR_OVERLAPPING (row, rows, side)
            FOR_OVERLAPPING (column, columns, 2 * side)
                transpose(kg_address(to.base + row * to.row_stride + column * size), to.row_stride,
                          kg_address(from.base + column * from.column_stride + row * size),
                          from.column_stride, size, false);
        return;
    }
    FOR_OVERLAPPING (column, columns, 2 * side) {
        int64_t source = from.base + column * from.column_stride, target = to.base + column * size;
        for (int64_t row = 0; row + side <= rows;
             row += side, source += SQUARE_BYTES, target += side * to.row_stride) {
            if (apart && row * size % KG_CACHE_LINE == 0)
                for (int64_t c = 0; c < 2 * side; c++)
                    kg_prefetch(source + ahead + c * from.column_stride, 1);
            transpose(kg_address(target), to.row_stride, kg_address(source), from.column_stride, size, false);
        }
        int64_t again = side - rows % side;
        if (again < side)
            transpose(kg_address(target - again * to.row_stride), to.row_stride,
                      kg_address(source - again * size), from.column_stride, size, false);
    }
}

#define BY_WORD_SIZE(size, bytes, statement)                                                                 \
    switch (size) {                                                                                          \
    case 1: KG_WITH_SIZE(1, bytes, statement) break;                                                         \
    case 2: KG_WITH_SIZE(2, bytes, statement) break;                                                         \
    case 4: KG_WITH_SIZE(4, bytes, statement) break;                                                         \
    default: KG_WITH_SIZE(8, bytes, statement)                                                               \
    }

/* Moves n elements of each channel between its plane and their mixture, a vector at a time. */
KG_INLINE void shuffle_run(int64_t mixed, int64_t planes, int64_t pitch, int64_t n, int64_t channels,
                           int64_t size, bool interleaves) {
    FOR_OVERLAPPING (first, n, 2 * SQUARE_BYTES / size) {
        char *mixture = kg_address(mixed + first * channels * size),
             *plane = kg_address(planes + first * size);
#ifndef __clang__ /* which warns of each loop that it was told to vectorise and did not */
#pragma omp simd
#endif
        for (int64_t i = 0; i < 2 * SQUARE_BYTES / size; i++) {
#pragma GCC unroll 4
            for (int64_t c = 0; c < channels; c++) {
                char *among = mixture + (i * channels + c) * size, *alone = plane + c * pitch + i * size;
                memcpy(interleaves ? among : alone, interleaves ? alone : among, (size_t)size);
            }
        }
    }
}

/* A word of 8 bytes has no such case, since two of them fill the side of a square. */
KG_INLINE void shuffle_channels(int64_t mixed, int64_t planes, int64_t pitch, int64_t n, int64_t channels,
                                int64_t size, bool interleaves) {
    if (channels == 2 && size < 8)
        shuffle_run(mixed, planes, pitch, n, 2, size, interleaves);
    else if (channels == 3 && size < 8)
        shuffle_run(mixed, planes, pitch, n, 3, size, interleaves);
    else if (size < 4)
        shuffle_run(mixed, planes, pitch, n, 4, size, interleaves);
}

/* Whether n groups of `count` adjacent words, `pitch` bytes apart, leave no gaps and suit shuffle_channels.
 */
KG_INLINE bool has_channels(int64_t pitch, int64_t count, int64_t n, int64_t size) {
    return pitch > size && pitch < SQUARE_BYTES && pitch <= kg_min(count, MOST_CHANNELS) * size &&
           !(pitch & (size - 1)) && n * size >= 2 * SQUARE_BYTES;
}

KG_INLINE void transpose_words(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size,
                               pair_transposer *transpose) {
    if (has_channels(from.column_stride, rows, columns, size)) {
        /* There are more rows than channels if the columns overlap, as the windows of a pooling do. */
        int64_t channels = from.column_stride / size;
        FOR_OVERLAPPING (row, rows, channels)
            shuffle_channels(from.base + row * size, to.base + row * to.row_stride, to.row_stride, columns,
                             channels, size, false);
    } else if (has_channels(to.row_stride, columns, rows, size)) {
        shuffle_channels(to.base, from.base, from.column_stride, rows, columns, size, true);
    } else {
        transpose_pairs(to, from, rows, columns, size, transpose);
    }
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
                                                   int64_t from_pitch, int64_t size, bool stacked) {
    const int64_t side = SQUARE_BYTES / size;
    const int bits = __builtin_ctzll((uint64_t)side);
    __m256i lines[SQUARE_BYTES], next[SQUARE_BYTES];
#pragma GCC unroll 16
    for (int64_t i = 0; i < side; i++)
        lines[i] = stacked ? _mm256_loadu_si256((const void *)(from + i * from_pitch))
                           : _mm256_loadu2_m128i((const void *)(from + (side + i) * from_pitch),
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
    for (int64_t i = 0; i < side; i++) {
        if (stacked)
            _mm256_storeu2_m128i((void *)(to + (side + i) * to_pitch), (void *)(to + i * to_pitch), lines[i]);
        else
            _mm256_storeu_si256((void *)(to + i * to_pitch), lines[i]);
    }
}

static KG_CPU_VECTOR void transpose_vector(kg_layout to, kg_layout from, int64_t rows, int64_t columns,
                                           int64_t size) {
    BY_WORD_SIZE(size, bytes, transpose_words(to, from, rows, columns, bytes, transpose_pair_vector))
}
#endif

static bool has_method(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size) {
    if (size > 8 || size & (size - 1)) return false;
    return (kg_min(rows, columns) * size >= SQUARE_BYTES &&
            kg_max(rows, columns) * size >= 2 * SQUARE_BYTES) ||
           has_channels(from.column_stride, rows, columns, size) ||
           has_channels(to.row_stride, columns, rows, size);
}

bool kg_transpose_tile(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size) {
    if (to.column_stride != size || from.row_stride != size || !has_method(to, from, rows, columns, size))
        return false;
#ifdef __x86_64__
    if (kg_get_settings()->isa == KG_ISA_BASELINE) return false;
    transpose_vector(to, from, rows, columns, size);
#else
    BY_WORD_SIZE(size, bytes, transpose_words(to, from, rows, columns, bytes, transpose_pair))
#endif
    return true;
}
