/* The real functions that have one right answer, and so give the same bits everywhere. Part of precision.h.
 */

#if __GNUC__ >= 12 && !defined(__clang__) && !defined(__cplusplus)
/* gcc's vectoriser fuses what looks like a complex product, whatever -ffp-contract says. */
#define KG_UNFUSED(product) __builtin_assoc_barrier(product)
#else
#define KG_UNFUSED(product) (product)
#endif

#ifdef __CUDACC__
/* nvcc fuses the plain operators. */
KG_INLINE KG_T KG_F(add)(KG_T a, KG_T b) { return KG_PICK(__fadd_rn, __dadd_rn)(a, b); }
KG_INLINE KG_T KG_F(sub)(KG_T a, KG_T b) { return KG_PICK(__fsub_rn, __dsub_rn)(a, b); }
KG_INLINE KG_T KG_F(mul)(KG_T a, KG_T b) { return KG_PICK(__fmul_rn, __dmul_rn)(a, b); }
#else
KG_INLINE KG_T KG_F(add)(KG_T a, KG_T b) { return a + b; }
KG_INLINE KG_T KG_F(sub)(KG_T a, KG_T b) { return a - b; }
KG_INLINE KG_T KG_F(mul)(KG_T a, KG_T b) { return KG_UNFUSED(a * b); }
#endif

KG_INLINE KG_T KG_F(fma)(KG_T a, KG_T b, KG_T c) { return KG_LIBM(fma)(a, b, c); }
KG_INLINE KG_T KG_F(muladd)(KG_T a, KG_T b, KG_T c) { return KG_F(fma)(a, b, c); }
KG_INLINE KG_T KG_F(neg)(KG_T a) { return -a; }
KG_INLINE KG_T KG_F(abs)(KG_T a) { return KG_LIBM(fabs)(a); }
KG_INLINE KG_T KG_F(copysign)(KG_T a, KG_T b) { return KG_LIBM(copysign)(a, b); }

/* Negates `a` if the top bit of `bits` is set. */
KG_INLINE KG_T KG_F(flip_sign)(KG_T a, KG_U bits) { return KG_FROM_BITS(KG_F(bits)(a) ^ (bits & KG_SIGN)); }

KG_INLINE KG_T KG_F(select)(bool condition, KG_T yes, KG_T no) { return condition ? yes : no; }

KG_INLINE bool KG_F(isnan)(KG_T a) { return a != a; }
KG_INLINE bool KG_F(isinf)(KG_T a) { return KG_F(abs)(a) == KG_INF; }
KG_INLINE bool KG_F(isfinite)(KG_T a) { return KG_F(abs)(a) < KG_INF; }

/* Zeros and NaN are their own sign. */
KG_INLINE KG_T KG_F(sign)(KG_T a) { return KG_F(abs)(a) > 0 ? KG_F(copysign)(1, a) : a; }

/* NaN propagates. Of equal values, including -0 and 0, the result is the first. */
KG_INLINE KG_T KG_F(min)(KG_T a, KG_T b) {
    KG_T lesser = b < a ? b : a;
    return KG_F(isnan)(b) ? b : lesser;
}
KG_INLINE KG_T KG_F(max)(KG_T a, KG_T b) {
    KG_T greater = b > a ? b : a;
    return KG_F(isnan)(b) ? b : greater;
}

/* For a reduction in any order, which may give either of -0 and 0. A GPU then needs one instruction, not
 * three. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && KG_PICK(1, 0)
KG_INLINE float kg_unordered_min_f32(float a, float b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
KG_INLINE float kg_unordered_max_f32(float a, float b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#else
KG_INLINE KG_T KG_F(unordered_min)(KG_T a, KG_T b) { return KG_F(min)(a, b); }
KG_INLINE KG_T KG_F(unordered_max)(KG_T a, KG_T b) { return KG_F(max)(a, b); }
#endif

KG_INLINE KG_T KG_F(floor)(KG_T a) { return KG_LIBM(floor)(a); }
KG_INLINE KG_T KG_F(ceil)(KG_T a) { return KG_LIBM(ceil)(a); }
KG_INLINE KG_T KG_F(trunc)(KG_T a) { return KG_LIBM(trunc)(a); }
KG_INLINE KG_T KG_F(rint)(KG_T a) { return KG_LIBM(rint)(a); }

/* Ties go away from 0. Adding exactly 0.5 would wrongly round the number just below 0.5 up to 1. */
KG_INLINE KG_T KG_F(round)(KG_T a) {
    const KG_T under_half = KG_PICK(0x1.fffffep-2F, 0x1.fffffffffffffp-2);
    return KG_F(trunc)(KG_F(add)(a, KG_F(copysign)(under_half, a)));
}

/* As long as the type can hold the integer quotient exactly, rounding makes that at most 1 too large. The fma
 * gives the remainder exactly in either case. */
KG_INLINE KG_T KG_F(fmod)(KG_T a, KG_T b, kg_math math) {
    KG_T size = KG_F(abs)(a), step = KG_F(abs)(b), times = KG_F(trunc)(size / step);
    if (!kg_takes_fast_path(math, (int)(times < KG_PICK(0x1p24F, 0x1p53)) & (int)(step < KG_INF)))
        return KG_LIBM(fmod)(a, b);
    KG_T rest = KG_F(fma)(-times, step, size);
    return KG_F(copysign)(rest < 0 ? rest + step : rest, a);
}

/* mod and div are Python's % and //, with NaN and a / b for a divisor of 0. */
KG_INLINE KG_T KG_F(mod)(KG_T a, KG_T b, kg_math math) {
    KG_T rest = KG_F(fmod)(a, b, math);
    if (rest == 0) return KG_F(copysign)(0, b);
    return (rest < 0) != (b < 0) ? KG_F(add)(rest, b) : rest;
}

KG_INLINE KG_T KG_F(div)(KG_T a, KG_T b, kg_math math) {
    if (!kg_takes_fast_path(math, b != 0) && b == 0) return a / b;
    KG_T rest = KG_F(fmod)(a, b, math);
    KG_T nearly_whole = KG_F(sub)(KG_F(sub)(a, rest) / b, rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    if (nearly_whole == 0) return KG_F(copysign)(0, a / b);
    KG_T below = KG_F(floor)(nearly_whole);
    return nearly_whole - below > KG_K(0.5) ? below + 1 : below;
}

/* Neither 0, infinite nor NaN. */
KG_INLINE bool KG_F(is_ordinary)(KG_T a) { return (int)(a != 0) & (int)KG_F(isfinite)(a); }
KG_INLINE bool KG_F(is_below_normal)(KG_T a) { return KG_F(abs)(a) < KG_MIN_NORMAL; }
KG_INLINE KG_U KG_F(normalised_bits)(KG_T a) {
    return KG_F(bits)(a * (KG_F(is_below_normal)(a) ? KG_NORMALISER : 1));
}

KG_INLINE KG_T KG_F(mantissa)(KG_T a) {
    KG_U sign_and_fraction = KG_F(normalised_bits)(a) & ~KG_F(bits)(KG_INF);
    return KG_F(is_ordinary)(a) ? KG_FROM_BITS(sign_and_fraction | KG_F(bits)(KG_K(0.5))) : a;
}

KG_INLINE int32_t KG_F(exponent)(KG_T a) {
    KG_U field = (KG_F(normalised_bits)(a) & ~KG_SIGN) >> KG_FRACTION;
    KG_U exponent = field - (KG_F(is_below_normal)(a) ? KG_BIAS - 1 + KG_NORMALISER_LOG2 : KG_BIAS - 1);
    return (int32_t)(KG_F(is_ordinary)(a) ? exponent : 0);
}

/* a * 2^n, given n + 2 * KG_BIAS in the low bits of `biased`. Scaling in two steps lets n exceed the range of
 * one exponent, and for an `a` near 1 only the second step rounds. */
KG_INLINE KG_T KG_F(scale)(KG_T a, KG_U biased) {
    KG_U half = biased >> 1;
    return KG_F(mul)(a * KG_FROM_BITS(half << KG_FRACTION), KG_FROM_BITS((biased - half) << KG_FRACTION));
}

KG_INLINE KG_T KG_F(ldexp)(KG_T a, int64_t n, kg_math math) {
    if (kg_takes_fast_path(math, (uint64_t)n + (KG_BIAS - 1) < 2 * KG_BIAS))
        return KG_F(mul)(a, KG_FROM_BITS(((KG_U)n + KG_BIAS) << KG_FRACTION));
    const int32_t reach = KG_BIAS + 2 * KG_FRACTION, span = 2 * reach;
    int32_t total = KG_F(exponent)(a) + (int32_t)kg_min_i64(kg_max_i64(n, -span), span);
    int32_t biased = kg_min_i32(kg_max_i32(total, -reach), reach) + 2 * KG_BIAS;
    return KG_F(scale)(KG_F(mantissa)(a), (KG_U)biased);
}
