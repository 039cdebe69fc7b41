/* Integer arithmetic. It wraps, dividing by 0 gives 0, and a shift count out of range shifts everything out.
 */
#ifndef KGEN_KERNEL_MATH_INTEGER_H
#define KGEN_KERNEL_MATH_INTEGER_H
#include <kgen/kernel/portable.h>
#include <stdint.h>

#ifdef __CUDACC__
KG_INLINE int32_t kg_ones_32(uint32_t a) { return __popc(a); }
KG_INLINE int32_t kg_ones_64(uint64_t a) { return __popcll(a); }
KG_INLINE int32_t kg_leading_zeros_32(uint32_t a) { return __clz((int)a); }
KG_INLINE int32_t kg_leading_zeros_64(uint64_t a) { return __clzll((long long)a); }
#else
KG_INLINE int32_t kg_ones_32(uint32_t a) { return __builtin_popcount(a); }
KG_INLINE int32_t kg_ones_64(uint64_t a) { return __builtin_popcountll(a); }
KG_INLINE int32_t kg_leading_zeros_32(uint32_t a) { return a ? __builtin_clz(a) : 32; }
KG_INLINE int32_t kg_leading_zeros_64(uint64_t a) { return a ? __builtin_clzll(a) : 64; }
#endif

/* a / b, for a divisor that cannot trap. SIMD units divide only floats, so narrow integers are divided in a
 * float type with enough spare bits that no quotient rounds up to an integer. A constant divisor is left to
 * the compiler, which multiplies. */
#ifdef __cplusplus
#define KG_DIVIDE(T, a, b) ((a) / (b))
#define KG_REMAINDER(T, a, b) ((a) % (b))
#else
#define KG_DIVIDE(T, a, b)                                                                                   \
    (sizeof(T) == 8 || __builtin_constant_p(b) ? (T)((a) / (b))                                              \
     : sizeof(T) == 4                          ? (T)((double)(a) / (double)(b))                              \
                                               : (T)((float)(a) / (float)(b)))
#define KG_REMAINDER(T, a, b) ((a)-KG_DIVIDE(T, a, b) * (b))
#endif

/* T has `width` bits. Its arithmetic is done unsigned in `word` bits, which C never promotes to int. */
#define KG_ANY_INTEGER(t, T, width, word)                                                                    \
    KG_INLINE T kg_add_##t(T a, T b) { return (T)((uint##word##_t)a + (uint##word##_t)b); }                  \
    KG_INLINE T kg_sub_##t(T a, T b) { return (T)((uint##word##_t)a - (uint##word##_t)b); }                  \
    KG_INLINE T kg_mul_##t(T a, T b) { return (T)((uint##word##_t)a * (uint##word##_t)b); }                  \
    KG_INLINE T kg_neg_##t(T a) { return kg_sub_##t(0, a); }                                                 \
    KG_INLINE T kg_min_##t(T a, T b) { return b < a ? b : a; }                                               \
    KG_INLINE T kg_max_##t(T a, T b) { return b > a ? b : a; }                                               \
    KG_INLINE T kg_shl_##t(T a, int64_t count) {                                                             \
        return (T)((uint64_t)count < (width) ? (uint##word##_t)a << (uint##word##_t)count : 0);              \
    }                                                                                                        \
    KG_INLINE int32_t kg_popcount_##t(T a) { return kg_ones_##word((uint##width##_t)a); }                    \
    KG_INLINE int32_t kg_clz_##t(T a) {                                                                      \
        return kg_leading_zeros_##word((uint##width##_t)a) - ((word) - (width));                             \
    }                                                                                                        \
    KG_INLINE int32_t kg_ctz_##t(T a) { return kg_popcount_##t((T)(~a & kg_sub_##t(a, 1))); }

#define KG_UNSIGNED(width, word) KG_UNSIGNED_AS(u##width, uint##width##_t, width, word)
#define KG_UNSIGNED_AS(t, T, width, word)                                                                    \
    KG_ANY_INTEGER(t, T, width, word)                                                                        \
    KG_INLINE T kg_abs_##t(T a) { return a; }                                                                \
    KG_INLINE T kg_sign_##t(T a) { return a != 0; }                                                          \
    KG_INLINE T kg_quot_##t(T a, T b) { return (T)(b ? KG_DIVIDE(T, a, b) : 0); }                            \
    KG_INLINE T kg_rem_##t(T a, T b) { return (T)(b ? KG_REMAINDER(T, a, b) : 0); }                          \
    KG_INLINE T kg_div_##t(T a, T b) { return kg_quot_##t(a, b); }                                           \
    KG_INLINE T kg_mod_##t(T a, T b) { return kg_rem_##t(a, b); }                                            \
    KG_INLINE T kg_shr_##t(T a, int64_t count) {                                                             \
        return (T)((uint64_t)count < (width) ? a >> (uint##word##_t)count : 0);                              \
    }                                                                                                        \
    KG_INLINE T kg_pow_##t(T a, T b) {                                                                       \
        T power = 1;                                                                                         \
        for (; b; b >>= 1, a = kg_mul_##t(a, a))                                                             \
            if (b & 1) power = kg_mul_##t(power, a);                                                         \
        return power;                                                                                        \
    }

#define KG_SIGNED(width, word) KG_SIGNED_AS(i##width, int##width##_t, width, word)
#define KG_SIGNED_AS(t, T, width, word)                                                                      \
    KG_ANY_INTEGER(t, T, width, word)                                                                        \
    KG_INLINE T kg_abs_##t(T a) { return a < 0 ? kg_neg_##t(a) : a; }                                        \
    KG_INLINE T kg_sign_##t(T a) { return (T)((a > 0) - (a < 0)); }                                          \
    KG_INLINE T kg_quot_##t(T a, T b) {                                                                      \
        return (T)(b == 0 ? 0 : b == -1 ? kg_neg_##t(a) : KG_DIVIDE(T, a, b));                               \
    }                                                                                                        \
    KG_INLINE T kg_rem_##t(T a, T b) { return (T)(b == 0 || b == -1 ? 0 : KG_REMAINDER(T, a, b)); }          \
    /* Whether truncating a / b went up. */                                                                  \
    KG_INLINE T kg_above_floor_##t(T a, T b) {                                                               \
        T rest = kg_rem_##t(a, b);                                                                           \
        return (T)(b < 0 ? rest > 0 : rest < 0);                                                             \
    }                                                                                                        \
    KG_INLINE T kg_div_##t(T a, T b) { return (T)(kg_quot_##t(a, b) - kg_above_floor_##t(a, b)); }           \
    KG_INLINE T kg_mod_##t(T a, T b) { return (T)(kg_rem_##t(a, b) + (kg_above_floor_##t(a, b) ? b : 0)); }  \
    KG_INLINE T kg_shr_##t(T a, int64_t count) {                                                             \
        return (T)(a >> ((uint64_t)count < (width) ? (uint##word##_t)count : (width)-1));                    \
    }                                                                                                        \
    /* A negative power truncates to 0, unless a is 1 or -1. */                                              \
    KG_INLINE T kg_pow_##t(T a, T b) {                                                                       \
        if (b < 0) return (T)(a != 1 && a != -1 ? 0 : b & 1 ? a : 1);                                        \
        return (T)kg_pow_u##width((uint##width##_t)a, (uint##width##_t)b);                                   \
    }

KG_UNSIGNED(8, 32)
KG_UNSIGNED(16, 32)
KG_UNSIGNED(32, 32)
KG_UNSIGNED(64, 64)
KG_SIGNED(8, 32)
KG_SIGNED(16, 32)
KG_SIGNED(32, 32)
KG_SIGNED(64, 64)

#undef KG_DIVIDE
#undef KG_REMAINDER
#undef KG_ANY_INTEGER
#undef KG_UNSIGNED
#undef KG_UNSIGNED_AS
#undef KG_SIGNED
#undef KG_SIGNED_AS

#endif
