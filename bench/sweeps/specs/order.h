/* Random orders and random cuts with a closed form. Sorts, histograms and segments made from them need no
 * pass on the host to find their results. */
#ifndef BENCH_ORDER_H
#define BENCH_ORDER_H
#include "specs/noise.h"

enum { BENCH_NEIGHBOURHOOD = 1024 };

/* A permutation of 0..n. It permutes the enclosing power of two until the result is in range. */
KG_FN int64_t bench_shuffled(int64_t seed, int64_t i, int64_t n) {
    int bits = 1;
    while ((n - 1) >> bits) bits++;
    uint64_t mask = ((uint64_t)1 << bits) - 1, key = (uint64_t)(bench_noise(0, (uint64_t)seed) * 0x1p53);
    uint64_t z = (uint64_t)i;
    do {
        for (int round = 0; round < 3; round++) {
            z = (z * 0x9E3779B97F4A7C15U + (key >> 8 * round)) & mask;
            z ^= z >> (bits + 1) / 2;
        }
    } while (z >= (uint64_t)n);
    return (int64_t)z;
}

/* A permutation of 0..n that stays within each neighbourhood, so that memory is still moved only once. */
KG_FN int64_t bench_nearby(int64_t i, int64_t n) {
    int64_t first = i - i % BENCH_NEIGHBOURHOOD, left = n - first, max = BENCH_NEIGHBOURHOOD;
    return first + bench_shuffled(first, i - first, left < max ? left : max);
}

/* Where a part starts when 0..n is cut into parts of 0 to twice the mean length. */
KG_FN int64_t bench_edge(int64_t part, int64_t parts, int64_t n) {
    if (part <= 0 || part >= parts) return part <= 0 ? 0 : n;
    return (int64_t)(((double)part - 0.5 + bench_noise(0, (uint64_t)part)) * ((double)n / (double)parts));
}

KG_FN int64_t bench_part_of(int64_t i, int64_t parts, int64_t n) {
    int64_t part = (int64_t)((double)i * ((double)parts / (double)n));
    while (bench_edge(part, parts, n) > i) part--;
    while (bench_edge(part + 1, parts, n) <= i) part++;
    return part;
}

/* A row's n random values below `span`, in rising order. */
KG_FN double bench_ranked(int64_t row, int64_t rank, int64_t n, double span) {
    return ((double)rank + bench_noise(0, (uint64_t)(row * n + rank))) * (span / (double)n);
}

#endif
