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

/* Two ways to compute a / b, for a divisor that cannot trap. The compiler turns a division by a constant into
 * a multiplication, so the generator calls the functions named `by_constant` for that. For other divisors
 * SIMD units can divide only floats, so narrow integers are divided in a float type with enough spare bits
 * that no quotient rounds up to an integer. */
#define KG_INTEGER_QUOTIENT(T, a, b) ((T)((a) / (b)))
#define KG_INTEGER_REMAINDER(T, a, b) ((a) % (b))
#ifdef __cplusplus
#define KG_VECTOR_QUOTIENT KG_INTEGER_QUOTIENT
#define KG_VECTOR_REMAINDER KG_INTEGER_REMAINDER
#else
#define KG_VECTOR_QUOTIENT(T, a, b)                                                                          \
    (sizeof(T) == 8   ? (T)((a) / (b))                                                                       \
     : sizeof(T) == 4 ? (T)((double)(a) / (double)(b))                                                       \
                      : (T)((float)(a) / (float)(b)))
#define KG_VECTOR_REMAINDER(T, a, b) ((a)-KG_VECTOR_QUOTIENT(T, a, b) * (b))
#endif

#define KG_UNSIGNED_DIVISIONS(suffix, T, way)                                                                \
    KG_INLINE T kg_quot_##suffix(T a, T b) { return (T)(b ? way##_QUOTIENT(T, a, b) : 0); }                  \
    KG_INLINE T kg_rem_##suffix(T a, T b) { return (T)(b ? way##_REMAINDER(T, a, b) : 0); }                  \
    KG_INLINE T kg_div_##suffix(T a, T b) { return kg_quot_##suffix(a, b); }                                 \
    KG_INLINE T kg_mod_##suffix(T a, T b) { return kg_rem_##suffix(a, b); }

#define KG_SIGNED_DIVISIONS(t, suffix, T, way)                                                               \
    KG_INLINE T kg_quot_##suffix(T a, T b) {                                                                 \
        return (T)(b == 0 ? 0 : b == -1 ? kg_neg_##t(a) : way##_QUOTIENT(T, a, b));                          \
    }                                                                                                        \
    KG_INLINE T kg_rem_##suffix(T a, T b) { return (T)(b == 0 || b == -1 ? 0 : way##_REMAINDER(T, a, b)); }  \
    /* Whether truncating a / b went up. */                                                                  \
    KG_INLINE T kg_above_floor_##suffix(T a, T b) {                                                          \
        T rest = kg_rem_##suffix(a, b);                                                                      \
        return (T)(b < 0 ? rest > 0 : rest < 0);                                                             \
    }                                                                                                        \
    KG_INLINE T kg_div_##suffix(T a, T b) {                                                                  \
        return (T)(kg_quot_##suffix(a, b) - kg_above_floor_##suffix(a, b));                                  \
    }                                                                                                        \
    KG_INLINE T kg_mod_##suffix(T a, T b) {                                                                  \
        return (T)(kg_rem_##suffix(a, b) + (kg_above_floor_##suffix(a, b) ? b : 0));                         \
    }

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
    KG_UNSIGNED_DIVISIONS(t, T, KG_VECTOR)                                                                   \
    KG_UNSIGNED_DIVISIONS(by_constant_##t, T, KG_INTEGER)                                                    \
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
    KG_SIGNED_DIVISIONS(t, t, T, KG_VECTOR)                                                                  \
    KG_SIGNED_DIVISIONS(t, by_constant_##t, T, KG_INTEGER)                                                   \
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

/* The same for an index. It nearly always fits 32 bits, and one that wraps around once needs no division. */
#define KG_INDEX_DIVISION(name, is_remainder)                                                                \
    KG_INLINE int64_t kg_##name##_of_index(int64_t a, int64_t b) {                                           \
        if ((is_remainder) && (uint64_t)a >> 1 < (uint64_t)kg_min_i64(kg_max_i64(b, 0), INT64_MAX / 2))      \
            return a < b ? a : a - b;                                                                        \
        if (((uint64_t)a | ((uint64_t)b - 1)) >> 31) return kg_##name##_i64(a, b);                           \
        return (is_remainder) ? (uint32_t)a % (uint32_t)b : (uint32_t)a / (uint32_t)b;                       \
    }
KG_INDEX_DIVISION(quot, 0)
KG_INDEX_DIVISION(div, 0)
KG_INDEX_DIVISION(rem, 1)
KG_INDEX_DIVISION(mod, 1)

#undef KG_INDEX_DIVISION
#undef KG_INTEGER_QUOTIENT
#undef KG_INTEGER_REMAINDER
#undef KG_VECTOR_QUOTIENT
#undef KG_VECTOR_REMAINDER
#undef KG_UNSIGNED_DIVISIONS
#undef KG_SIGNED_DIVISIONS
#undef KG_ANY_INTEGER
#undef KG_UNSIGNED
#undef KG_UNSIGNED_AS
#undef KG_SIGNED
#undef KG_SIGNED_AS

#endif
