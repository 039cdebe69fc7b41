/* Every loop in this file must vectorise: the test math_vectorised reads the compiler's report on it. */
#include "loops.h"

#ifdef __x86_64__
#define VECTOR __attribute__((target("avx2,fma")))
#else
#define VECTOR
#endif
#define VECTOR_LOOP(name, X, Y, Out, value) LOOP(name, VECTOR, _Pragma("omp simd"), X, Y, Out, value)
#define BOTH(name, function, ...)                                                                            \
    VECTOR_LOOP(name##_f32, float, float, float, kg_##function##_f32(__VA_ARGS__))                           \
    VECTOR_LOOP(name##_f64, double, double, double, kg_##function##_f64(__VA_ARGS__))

void require_vector_loops(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) test_skip("no AVX2");
#endif
}

/* These are here for the report alone. Their results are checked in whole ops. */
#define UNARY(name, ...) BOTH(tuned_##name, name, a, (kg_math){.kind = KG_MATH_TUNED})
#define BINARY(name, ...) BOTH(tuned_##name, name, a, b, (kg_math){.kind = KG_MATH_TUNED})
UNARY_FUNCTIONS(UNARY)
BINARY_FUNCTIONS(BINARY)
BOTH(fast_sin, sin, a, (kg_math){.kind = KG_MATH_FAST})
BOTH(fast_cos, cos, a, (kg_math){.kind = KG_MATH_FAST})

VECTOR void complex_product(int64_t count, const void *x, const void *y, void *out) {
    const kg_c128 *a = x, *b = y;
    kg_c128 *product = out;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        double re = kg_sub_f64(kg_mul_f64(a[i].re, b[i].re), kg_mul_f64(a[i].im, b[i].im));
        double im = kg_add_f64(kg_mul_f64(a[i].re, b[i].im), kg_mul_f64(a[i].im, b[i].re));
        product[i].re = re;
        product[i].im = im;
    }
}

#define CONVERSION(name, From, To, value) VECTOR_LOOP(name, From, From, To, value)
CONVERSION(widen_f16, uint16_t, float, kg_f32_from_f16((kg_f16){a}))
CONVERSION(narrow_f16, float, uint16_t, kg_f16_from_f32(a).bits)
CONVERSION(widen_bf16, uint16_t, float, kg_f32_from_bf16((kg_bf16){a}))
CONVERSION(narrow_bf16, float, uint16_t, kg_bf16_from_f32(a).bits)
CONVERSION(i64_from_f64, double, int64_t, kg_i64_from_f64(a))
CONVERSION(u64_from_f64, double, uint64_t, kg_u64_from_f64(a))
CONVERSION(f64_from_i64, int64_t, double, kg_f64_from_i64(a))
CONVERSION(f64_from_u64, uint64_t, double, kg_f64_from_u64(a))
CONVERSION(f32_from_i64, int64_t, float, kg_f32_from_i64(a))
CONVERSION(f32_from_u64, uint64_t, float, kg_f32_from_u64(a))
