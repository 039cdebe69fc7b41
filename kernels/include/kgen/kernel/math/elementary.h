/* The real functions whose implementation kg_math chooses. Part of precision.h. */

/* C++ is the device, with CUDA's functions under libm's names, or the simulated device. */
#ifdef __cplusplus
#define KG_CHOOSE(name, library, ...) (library)
#else
#define KG_CHOOSE(name, library, ...)                                                                        \
    (math.kind == KG_MATH_LIBM ? (library) : KG_F(vector_##name)(__VA_ARGS__))
#endif

/* `fast` under @fastmath where the hardware approximates this precision, else `careful`. */
#if defined(__CUDA_ARCH__) && KG_PICK(1, 0)
#define KG_APPROXIMATE(fast, careful) (math.kind == KG_MATH_FAST ? (fast) : (careful))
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
#if defined(__cplusplus) && KG_PICK(1, 0)
    if (math.outside_fast_domain) return kg_speculative_quot(a, b, math.outside_fast_domain);
#endif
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

/* nvcc's --use_fast_math replaces expf and the like by approximations, and no later option undoes that. It
 * leaves alone the libdevice functions behind those names, so these call them directly. */
#if defined(__CUDACC__) && KG_PICK(1, 0)
extern "C" {
__device__ float __nv_expf(float);
__device__ float __nv_exp2f(float);
__device__ float __nv_logf(float);
__device__ float __nv_log2f(float);
__device__ float __nv_log10f(float);
__device__ float __nv_sinf(float);
__device__ float __nv_cosf(float);
__device__ float __nv_tanf(float);
__device__ float __nv_tanhf(float);
__device__ float __nv_powf(float, float);
__device__ float __nv_hypotf(float, float);
__device__ float __nv_atan2f(float, float);
}
#define KG_ACCURATE(name) __nv_##name##f
#else
#define KG_ACCURATE(name) KG_LIBM(name)
#endif

#define KG_DEFINE(name, value)                                                                               \
    KG_INLINE KG_T KG_F(name)(KG_T a, KG_UNUSED kg_math math) { return value; }
#define KG_UNARY(name) KG_DEFINE(name, KG_CHOOSE(name, KG_LIBM(name)(a), a))
#define KG_UNARY_OR(name, fast)                                                                              \
    KG_DEFINE(name, KG_APPROXIMATE(fast(a), KG_CHOOSE(name, KG_ACCURATE(name)(a), a)))
#define KG_BINARY(name)                                                                                      \
    KG_INLINE KG_T KG_F(name)(KG_T a, KG_T b, KG_UNUSED kg_math math) {                                      \
        return KG_CHOOSE(name, KG_ACCURATE(name)(a, b), a, b);                                               \
    }

/* glibc's cbrt and erfc come near or above 4 ULP, and so do its sin, cos and tan for some huge angles. Those
 * cases are computed in the next wider type. */
#ifdef __CUDACC__
#define KG_WIDER(name) KG_LIBM(name)(a)
#else
#define KG_WIDER(name) ((KG_T)KG_PICK(__builtin_##name, __builtin_##name##l)(a))
#endif
#if defined(__CUDACC__) || KG_PICK(1, 0)
#define KG_WIDER_IF_HUGE(name) KG_ACCURATE(name)(a)
#else
/* Out of line, or clang would compute both and then choose. */
KG_OUTLINE double kg_huge_sin(double a) { return KG_WIDER(sin); }
KG_OUTLINE double kg_huge_cos(double a) { return KG_WIDER(cos); }
KG_OUTLINE double kg_huge_tan(double a) { return KG_WIDER(tan); }
#define KG_WIDER_IF_HUGE(name) (KG_F(abs)(a) < 0x1p26 ? KG_LIBM(name)(a) : kg_huge_##name(a))
#endif
#define KG_WIDENED(name) KG_DEFINE(name, KG_CHOOSE(name, KG_WIDER(name), a))
#define KG_CIRCULAR(name, fast)                                                                              \
    KG_DEFINE(name, KG_APPROXIMATE(fast(a), KG_CHOOSE(name, KG_WIDER_IF_HUGE(name), a, math)))

KG_UNARY_OR(exp, __expf)
KG_UNARY_OR(exp2, kg_hardware_exp2)
KG_UNARY_OR(log, __logf)
KG_UNARY_OR(log2, __log2f)
KG_UNARY_OR(log10, __log10f)
KG_CIRCULAR(sin, __sinf)
KG_CIRCULAR(cos, __cosf)
KG_UNARY_OR(tanh, kg_hardware_tanh)
KG_WIDENED(cbrt)
KG_UNARY(expm1)
KG_UNARY(log1p)
KG_CIRCULAR(tan, __tanf)
KG_UNARY(asin)
KG_UNARY(acos)
KG_UNARY(atan)
KG_UNARY(sinh)
KG_UNARY(cosh)
KG_UNARY(asinh)
KG_UNARY(acosh)
KG_UNARY(atanh)
KG_UNARY(erf)
KG_WIDENED(erfc)
KG_BINARY(hypot)
KG_BINARY(pow)
KG_BINARY(atan2)

#undef KG_ACCURATE
#undef KG_DEFINE
#undef KG_CIRCULAR
#undef KG_WIDER
#undef KG_WIDER_IF_HUGE
#undef KG_WIDENED
#undef KG_APPROXIMATE
#undef KG_CHOOSE
#undef KG_UNARY
#undef KG_BINARY
#undef KG_UNARY_OR
