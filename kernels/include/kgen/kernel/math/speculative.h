/* Divisions without a branch, for a GPU. CUDA's own division of floats tests its operands and may call a slow
 * path, which keeps the compiler from overlapping a thread's elements. This one takes the fast path always,
 * and notes an operand outside its domain; the skeleton then discards the results, and runs the body again
 * (cuda/speculation.h). Inside the domain it is correctly rounded. */
#ifndef KGEN_KERNEL_MATH_SPECULATIVE_H
#define KGEN_KERNEL_MATH_SPECULATIVE_H
#include <kgen/kernel/math/bits.h>
#include <kgen/kernel/math/integer.h>
#include <kgen/kernel/math/mode.h>

#ifdef __cplusplus
/* Orders floats by their magnitudes, except that 0 comes last. */
KG_INLINE uint32_t kg_rank_by_size(float a) { return 2 * kg_bits_f32(a) - 1; }

/* One step of Newton's method refines the reciprocal, and the exact remainder then corrects the quotient
 * (Markstein). What depends on the divisor alone is computed once for all the elements that share it. */
KG_INLINE float kg_speculative_quot(float a, float b, bool *outside_fast_domain) {
#ifdef __CUDA_ARCH__
    float inverse = __fdividef(1, b); /* nvcc would not share the result of inline assembly */
#else
    float inverse = 1 / b;
#endif
    inverse = __builtin_fmaf(inverse, __builtin_fmaf(-b, inverse, 1), inverse);
    /* For a smaller `a`, the remainder or the quotient might be subnormal. */
    const float least = __builtin_fmaxf(0x1p-100F, __builtin_fabsf(b) * 0x1p-124F);
    *outside_fast_domain |= !(__builtin_fabsf(b) >= 0x1p-126F && __builtin_fabsf(b) <= 0x1p126F);
    const float estimate = a * inverse, rest = __builtin_fmaf(-b, estimate, a);
    *outside_fast_domain |= (int)(kg_rank_by_size(a) <= kg_rank_by_size(least)) |
                            (int)(__builtin_fabsf(rest) == __builtin_inff());
    /* For 0, an infinity and NaN the estimate is the result. */
    const float corrected = __builtin_fmaf(rest, inverse, estimate);
    return __builtin_fabsf(rest) > 0 ? corrected : estimate;
}
#endif

/* The offset of a speculative gather. Hiding where it comes from keeps nvcc from widening both sides of the
 * choice, which would take three more instructions. */
KG_INLINE int32_t kg_offset_if(bool in_range, uint32_t offset) {
    int32_t chosen = (int32_t)(in_range ? offset : 0);
#ifdef __CUDA_ARCH__
    asm("" : "+r"(chosen));
#endif
    return chosen;
}

/* The remainders of an index that wraps around at most once, by a length from 1 to INT32_MAX. For any other
 * index they give 0, and leave a bad site. */
KG_INLINE int64_t kg_speculative_rem(int64_t a, int64_t b, KG_UNUSED kg_math math) {
    const uint32_t twice = 2 * (uint32_t)b, low = (uint32_t)a;
    const bool is_near = (uint64_t)a < twice;
#ifdef __cplusplus
    if (!is_near) *math.bad_site = 0;
#endif
    return kg_offset_if(is_near, kg_min_u32(low, low - (uint32_t)b));
}
KG_INLINE int64_t kg_speculative_mod(int64_t a, int64_t b, kg_math math) {
    return kg_speculative_rem(a < 0 ? (int64_t)((uint64_t)a + (uint64_t)b) : a, b, math);
}

#endif
