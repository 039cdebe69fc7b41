/* Conversions between floats and integers that a C cast leaves undefined, or that would not vectorise. */
#ifndef KGEN_KERNEL_MATH_CONVERT_H
#define KGEN_KERNEL_MATH_CONVERT_H

#if defined(__x86_64__) && !defined(__CUDACC__)
/* AVX2 cannot convert 64-bit integers, so each 32-bit half is placed in the fraction of a double, and the
 * magic constant is subtracted. */

/* high * 2^32 + low - offset, rounded once. */
KG_INLINE double kg_join_halves(uint64_t x, double offset) {
    double high = kg_f64_from_bits(x >> 32 | kg_bits_f64(0x1p84));
    double low = kg_f64_from_bits((x & UINT32_MAX) | kg_bits_f64(0x1p52));
    return (high - (0x1p84 + 0x1p52 + offset)) + low;
}
KG_INLINE double kg_f64_from_u64(uint64_t x) { return kg_join_halves(x, 0); }
KG_INLINE double kg_f64_from_i64(int64_t x) {
    return kg_join_halves((uint64_t)x ^ UINT64_C(1) << 63, 0x1p63);
}

/* Folds the bits that a double might drop into a sticky bit, which avoids double rounding on the way to
 * f32. */
KG_INLINE uint64_t kg_fold_low_bits(uint64_t x) { return (x | ((x & 0x7FF) + 0x7FF)) & ~UINT64_C(0x7FF); }
KG_INLINE float kg_f32_from_u64(uint64_t x) {
    return (float)kg_f64_from_u64(x >> 53 ? kg_fold_low_bits(x) : x);
}
KG_INLINE float kg_f32_from_i64(int64_t x) {
    bool wide = ((uint64_t)x + (UINT64_C(1) << 53)) >> 54 != 0;
    return (float)kg_f64_from_i64(wide ? (int64_t)kg_fold_low_bits((uint64_t)x) : x);
}

/* The integer part of x modulo 2^64, for |x| <= 2^64. */
KG_INLINE uint64_t kg_integer_part(double x) {
    double whole = kg_trunc_f64(x);
    double high = whole + 0x1.8p84;
    double low = (whole - (high - 0x1.8p84)) + 0x1.8p52;
    return (kg_bits_f64(high) << 32) + kg_bits_f64(low) - kg_bits_f64(0x1.8p52);
}
#define KG_CAST_64(T, x) ((T)kg_integer_part(x))
#else
KG_INLINE double kg_f64_from_u64(uint64_t x) { return (double)x; }
KG_INLINE double kg_f64_from_i64(int64_t x) { return (double)x; }
KG_INLINE float kg_f32_from_u64(uint64_t x) { return (float)x; }
KG_INLINE float kg_f32_from_i64(int64_t x) { return (float)x; }
#define KG_CAST_64(T, x) ((T)(x))
#endif
#define KG_CAST(T, x) ((T)(x))

/* Truncates and saturates; NaN gives 0. `past` is the power of two above the highest value. */
#define KG_SATURATING(name, T, Real, cast, lowest, highest, past)                                            \
    KG_INLINE T name(Real x) {                                                                               \
        Real raised = x < (Real)(lowest) ? (Real)(lowest) : x;                                               \
        T inside = cast(T, raised < (Real)(past) ? raised : 0);                                              \
        return x >= (Real)(past) ? (highest) : inside;                                                       \
    }
#ifdef __CUDA_ARCH__
/* From f32 to at most 32 bits, the GPU's own conversion does just that. */
#define KG_NARROW_FROM_F32(name, ptx, T, lowest, highest, past)                                              \
    KG_INLINE T name(float x) {                                                                              \
        uint32_t converted;                                                                                  \
        asm("cvt.rzi." #ptx ".f32 %0, %1;" : "=r"(converted) : "f"(x));                                      \
        return (T)converted;                                                                                 \
    }
#else
#define KG_NARROW_FROM_F32(name, ptx, T, lowest, highest, past)                                              \
    KG_SATURATING(name, T, float, KG_CAST, lowest, highest, past)
#endif
#define KG_NARROW_FROM_FLOATS(t, ptx, T, lowest, highest, past)                                              \
    KG_NARROW_FROM_F32(kg_##t##_from_f32, ptx, T, lowest, highest, past)                                     \
    KG_SATURATING(kg_##t##_from_f64, T, double, KG_CAST, lowest, highest, past)
#define KG_WIDE_FROM_FLOATS(t, T, lowest, highest, past)                                                     \
    KG_SATURATING(kg_##t##_from_f32, T, float, KG_CAST_64, lowest, highest, past)                            \
    KG_SATURATING(kg_##t##_from_f64, T, double, KG_CAST_64, lowest, highest, past)

KG_NARROW_FROM_FLOATS(i8, s8, int8_t, INT8_MIN, INT8_MAX, 0x1p7)
KG_NARROW_FROM_FLOATS(i16, s16, int16_t, INT16_MIN, INT16_MAX, 0x1p15)
KG_NARROW_FROM_FLOATS(i32, s32, int32_t, INT32_MIN, INT32_MAX, 0x1p31)
KG_WIDE_FROM_FLOATS(i64, int64_t, INT64_MIN, INT64_MAX, 0x1p63)
KG_NARROW_FROM_FLOATS(u8, u8, uint8_t, 0, UINT8_MAX, 0x1p8)
KG_NARROW_FROM_FLOATS(u16, u16, uint16_t, 0, UINT16_MAX, 0x1p16)
KG_NARROW_FROM_FLOATS(u32, u32, uint32_t, 0, UINT32_MAX, 0x1p32)
KG_WIDE_FROM_FLOATS(u64, uint64_t, 0, UINT64_MAX, 0x1p64)

#undef KG_CAST
#undef KG_CAST_64
#undef KG_SATURATING
#undef KG_NARROW_FROM_F32
#undef KG_NARROW_FROM_FLOATS
#undef KG_WIDE_FROM_FLOATS

/* The same conversions for a body that defers its checks. In a speculative loop they go through 32 bits,
 * which an index nearly always fits, and clear `all_fit` if it does not. Two steps keep the loop one that GCC
 * vectorises: multiplying by a 1 that it cannot see stops it from splitting the body at a clamp such as
 * max(x, 0), and negating stops it from making a round trip into a conditional call of trunc(). */
#define KG_INDEX_CONVERSIONS(t, Real)                                                                        \
    KG_INLINE int64_t kg_index_from_##t(Real x, kg_math math, bool *all_fit, int64_t positive) {             \
        if (!kg_is_speculative(math)) return kg_i64_from_##t(x);                                             \
        x *= (Real)(positive > 0);                                                                           \
        bool fits = kg_abs_##t(x) < (Real)0x1p31;                                                            \
        *all_fit &= fits;                                                                                    \
        return (int32_t)kg_##t##_from_bits(kg_bits_##t(x) & (0 - (uint64_t)fits));                           \
    }                                                                                                        \
    KG_INLINE Real kg_##t##_from_index(int64_t x, kg_math math, bool *all_fit) {                             \
        if (!kg_is_speculative(math)) return kg_##t##_from_i64(x);                                           \
        int32_t negated = (int32_t)(0 - (uint32_t)x);                                                        \
        *all_fit &= x == -(int64_t)negated;                                                                  \
        return 0 - (Real)negated;                                                                            \
    }
KG_INDEX_CONVERSIONS(f32, float)
KG_INDEX_CONVERSIONS(f64, double)
#undef KG_INDEX_CONVERSIONS

#endif
