/* A float's bits, and back. */
#ifndef KGEN_KERNEL_MATH_BITS_H
#define KGEN_KERNEL_MATH_BITS_H
#include <kgen/kernel/portable.h>
#include <stdint.h>

#ifdef __CUDACC__
KG_INLINE uint32_t kg_bits_f32(float x) { return __float_as_uint(x); }
KG_INLINE uint64_t kg_bits_f64(double x) { return (uint64_t)__double_as_longlong(x); }
KG_INLINE float kg_f32_from_bits(uint32_t x) { return __uint_as_float(x); }
KG_INLINE double kg_f64_from_bits(uint64_t x) { return __longlong_as_double((long long)x); }
#else
/* gcc and clang allow this use of a union in C++ too. Unlike memcpy it takes no address, which would cost
 * a stack slot under the sanitizers. */
#define KG_BITCAST(name, To, From)                                                                           \
    KG_INLINE To name(From x) {                                                                              \
        union {                                                                                              \
            From from;                                                                                       \
            To to;                                                                                           \
        } both = {x};                                                                                        \
        return both.to;                                                                                      \
    }
KG_BITCAST(kg_bits_f32, uint32_t, float)
KG_BITCAST(kg_bits_f64, uint64_t, double)
KG_BITCAST(kg_f32_from_bits, float, uint32_t)
KG_BITCAST(kg_f64_from_bits, double, uint64_t)
#undef KG_BITCAST
#endif

#endif
