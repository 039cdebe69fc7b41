/* The real functions whose implementation kg_math chooses. Part of precision.h. */

#ifdef __CUDACC__
#define KG_TUNED(name, ...) KG_LIBM(name)(__VA_ARGS__)
#else
#define KG_TUNED(name, ...) KG_LIBM(name)(__VA_ARGS__)
#endif

/* `fast` under @fastmath where the hardware approximates this precision, else `careful`. */
#if defined(__CUDA_ARCH__) && KG_PICK(1, 0)
#define KG_APPROXIMATE(fast, careful) (math == KG_MATH_FAST ? (fast) : (careful))
#define KG_INSTRUCTION(name, text)                                                                           \
    KG_INLINE float kg_hardware_##name(float a) {                                                            \
        asm(text " %0, %0;" : "+f"(a));                                                                      \
        return a;                                                                                            \
    }
KG_INSTRUCTION(sqrt, "sqrt.approx.f32")
KG_INSTRUCTION(exp2, "ex2.approx.f32")
#if __CUDA_ARCH__ >= 750
KG_INSTRUCTION(tanh, "tanh.approx.f32")
#else
KG_INLINE float kg_hardware_tanh(float a) { return tanhf(a); }
#endif
#undef KG_INSTRUCTION

/* div.approx, which __fdividef uses, gives 0 for the largest divisors. */
KG_INLINE float kg_hardware_quot(float a, float b) {
    asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#else
#define KG_APPROXIMATE(fast, careful) ((void)math, (careful))
#endif

KG_INLINE KG_T KG_F(quot)(KG_T a, KG_T b, kg_math math) {
    return KG_APPROXIMATE(kg_hardware_quot(a, b), a / b);
}
KG_INLINE KG_T KG_F(sqrt)(KG_T a, kg_math math) {
    return KG_APPROXIMATE(kg_hardware_sqrt(a), KG_LIBM(sqrt)(a));
}

KG_INLINE KG_T KG_F(rsqrt)(KG_T a, KG_UNUSED kg_math math) {
#ifdef __CUDACC__
    return KG_LIBM(rsqrt)(a);
#else
    return 1 / KG_LIBM(sqrt)(a);
#endif
}

#define KG_CHOOSE(name, ...) (math == KG_MATH_LIBM ? KG_LIBM(name)(__VA_ARGS__) : KG_TUNED(name, __VA_ARGS__))
#define KG_UNARY(name)                                                                                       \
    KG_INLINE KG_T KG_F(name)(KG_T a, KG_UNUSED kg_math math) { return KG_CHOOSE(name, a); }
#define KG_BINARY(name)                                                                                      \
    KG_INLINE KG_T KG_F(name)(KG_T a, KG_T b, KG_UNUSED kg_math math) { return KG_CHOOSE(name, a, b); }
#define KG_UNARY_OR(name, fast)                                                                              \
    KG_INLINE KG_T KG_F(name)(KG_T a, kg_math math) { return KG_APPROXIMATE(fast(a), KG_CHOOSE(name, a)); }

KG_UNARY_OR(exp, __expf)
KG_UNARY_OR(exp2, kg_hardware_exp2)
KG_UNARY_OR(log, __logf)
KG_UNARY_OR(log2, __log2f)
KG_UNARY_OR(log10, __log10f)
KG_UNARY_OR(sin, __sinf)
KG_UNARY_OR(cos, __cosf)
KG_UNARY_OR(tanh, kg_hardware_tanh)
KG_UNARY(cbrt)
KG_UNARY(expm1)
KG_UNARY(log1p)
KG_UNARY(tan)
KG_UNARY(asin)
KG_UNARY(acos)
KG_UNARY(atan)
KG_UNARY(sinh)
KG_UNARY(cosh)
KG_UNARY(asinh)
KG_UNARY(acosh)
KG_UNARY(atanh)
KG_UNARY(erf)
KG_UNARY(erfc)
KG_BINARY(hypot)
KG_BINARY(pow)
KG_BINARY(atan2)

#undef KG_TUNED
#undef KG_APPROXIMATE
#undef KG_CHOOSE
#undef KG_UNARY
#undef KG_BINARY
#undef KG_UNARY_OR
