/* A division without a branch, for a GPU. CUDA's own tests its operands and may call a slow path, which keeps
 * the compiler from overlapping a thread's elements. This one takes the fast path always, and notes an
 * operand outside its domain; the skeleton then discards the results, and runs the body again (cuda/rows.h).
 * Inside the domain it is correctly rounded. */
#ifndef KGEN_KERNEL_MATH_SPECULATIVE_H
#define KGEN_KERNEL_MATH_SPECULATIVE_H
#include <kgen/kernel/math/bits.h>

#ifdef __cplusplus
/* Orders floats by their magnitudes, except that 0 comes last. */
KG_INLINE uint32_t kg_rank_by_size(float a) { return 2 * kg_bits_f32(a) - 1; }

/* One step of Newton's method refines the reciprocal, and the exact remainder then corrects the quotient
 * (Markstein). What depends on the divisor alone is computed once for all the elements that share it. */
KG_INLINE float kg_speculative_quot(float a, float b, bool *outside_fast_domain) {
#ifdef __CUDA_ARCH__
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
#else
    float inverse = __builtin_fabsf(b) > 0x1p126F ? 0 : 1 / b;
#endif
    inverse = __builtin_fmaf(inverse, __builtin_fmaf(-b, inverse, 1), inverse);
    /* For a smaller `a`, the remainder or the quotient might be subnormal. */
    const float least = __builtin_fmaxf(0x1p-100F, __builtin_fabsf(b) * 0x1p-124F);
    const uint32_t limit = kg_rank_by_size(least) | (0 - (uint32_t) !(__builtin_fabsf(inverse) > 0));
    const float estimate = a * inverse, rest = __builtin_fmaf(-b, estimate, a);
    *outside_fast_domain |=
        (int)(kg_rank_by_size(a) <= limit) | (int)(__builtin_fabsf(rest) == __builtin_inff());
    /* For 0, an infinity and NaN the estimate is the result. */
    return __builtin_fabsf(rest) > 0 ? __builtin_fmaf(rest, inverse, estimate) : estimate;
}
#endif

#endif
