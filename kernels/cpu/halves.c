/* Rounding arrays of floats to f16, with F16C on x86-64. */
#include "kernels/cpu/moves.h"

#ifdef __x86_64__
#include <immintrin.h>

KG_CPU_VECTOR void kg_round_to_f16(kg_f16 *to, const float *from, int64_t n) {
    int64_t i = 0;
    for (; i + 8 <= n; i += 8)
        _mm_storeu_si128((void *)(to + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
    for (; i < n; i++)
        to[i].bits =
            (uint16_t)_mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set_ss(from[i]), _MM_FROUND_TO_NEAREST_INT));
}
#else
#include <kgen/kernel/math/half.h>

void kg_round_to_f16(kg_f16 *to, const float *from, int64_t n) {
    for (int64_t i = 0; i < n; i++) to[i] = kg_f16_from_f32(from[i]);
}
#endif
