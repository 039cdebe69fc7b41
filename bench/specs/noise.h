/* The benchmarks' random data. An element depends on its seed and position alone, so a device makes an
 * input in place and the host can still tell what any element of the result must be. */
#ifndef BENCH_NOISE_H
#define BENCH_NOISE_H
#include <kgen/kgen.h>

/* The i-th number in [0, 1) of a SplitMix64 stream. python/noise.py computes the same. */
KG_FN double bench_noise(uint64_t seed, uint64_t i) {
    uint64_t z = (seed * 0x100000000U + i) * 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return (double)(int64_t)(z >> 11) * 0x1p-53;
}

#endif
