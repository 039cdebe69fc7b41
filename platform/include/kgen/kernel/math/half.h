/* f16 and bf16 to and from wider floats. Narrowing rounds to nearest even, and a NaN stays a NaN.
 *
 * On a GPU, the destination of a narrowing `cvt` must not leave its asm statement. ptxas 13.0 gives that
 * register a floating-point type, and compiles a store of its low byte as a numeric conversion to u8. A `mov`
 * to another register drops the type, and costs no machine instruction. */
#ifndef KGEN_KERNEL_MATH_HALF_H
#define KGEN_KERNEL_MATH_HALF_H
#include <kgen/base.h>
#include <kgen/kernel/math/bits.h>

KG_INLINE float kg_f32_from_f16(kg_f16 x) {
#ifdef __CUDA_ARCH__
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
#else
    const uint32_t rebias = (127U - 15) << 23;
    uint32_t bits = x.bits;
    int32_t magnitude = (int32_t)(bits & 0x7FFF);
    uint32_t normal = ((uint32_t)magnitude << 13) + (magnitude >= 0x7C00 ? 2 * rebias : rebias);
    uint32_t subnormal = kg_bits_f32((float)magnitude * 0x1p-24F);
    return kg_f32_from_bits((magnitude < 0x400 ? subnormal : normal) | (bits & 0x8000) << 16);
#endif
}

KG_INLINE kg_f16 kg_f16_from_f32(float x) {
    kg_f16 half;
#ifdef __CUDA_ARCH__
    asm("{ .reg .b16 t; cvt.rn.f16.f32 t, %1; mov.b16 %0, t; }" : "=h"(half.bits) : "f"(x));
#else
    uint32_t bits = kg_bits_f32(x), magnitude = bits & 0x7FFFFFFF;
    uint32_t normal = (magnitude - ((127U - 15) << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    /* The last place of 0.5 is that of a subnormal f16, so the addition does the rounding. */
    uint32_t subnormal = kg_bits_f32(kg_f32_from_bits(magnitude) + 0.5F) - kg_bits_f32(0.5F);
    uint32_t finite = (int32_t)magnitude < (127 - 14) << 23 ? subnormal : normal;
    uint32_t saturated = finite < 0x7C00 ? finite : 0x7C00;
    half.bits = (uint16_t)(saturated | ((int32_t)magnitude > 0x7F800000 ? 0x200 : 0) | (bits >> 16 & 0x8000));
#endif
    return half;
}

KG_INLINE float kg_f32_from_bf16(kg_bf16 x) { return kg_f32_from_bits((uint32_t)x.bits << 16); }

KG_INLINE kg_bf16 kg_bf16_from_f32(float x) {
    kg_bf16 half;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("{ .reg .b16 t; cvt.rn.bf16.f32 t, %1; mov.b16 %0, t; }" : "=h"(half.bits) : "f"(x));
#else
    uint32_t bits = kg_bits_f32(x);
    uint32_t rounded = bits + 0x7FFF + (bits >> 16 & 1);
    half.bits = (uint16_t)(((int32_t)(bits & 0x7FFFFFFF) > 0x7F800000 ? bits | 0x400000 : rounded) >> 16);
#endif
    return half;
}

/* Rounds toward zero, and sets the last bit if that was inexact. Rounding this to a half gives the same as
 * rounding x directly, which rounding to nearest twice does not. */
KG_INLINE float kg_round_to_odd(double x) {
    float nearest = (float)x;
    uint32_t rounded_away = (uint32_t)(x < 0 ? nearest < x : nearest > x);
    return kg_f32_from_bits((kg_bits_f32(nearest) - rounded_away) | (uint32_t)(nearest != x));
}

KG_INLINE kg_f16 kg_f16_from_f64(double x) { return kg_f16_from_f32(kg_round_to_odd(x)); }
KG_INLINE kg_bf16 kg_bf16_from_f64(double x) { return kg_bf16_from_f32(kg_round_to_odd(x)); }

#endif
