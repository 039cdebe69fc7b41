/* exp and the functions built on it. A Cody-Waite reduction writes x as n ln 2 + r, a near-minimax polynomial
 * gives e^r - 1, and 2^n goes into the exponent field.
 *
 * Like all of vector/, these have no branch and no call, so a loop that inlines them vectorises. A lane whose
 * argument is out of range computes garbage, which a final select replaces. Part of precision.h. */

/* An integer n, as a float and in the low bits of a word. */
typedef struct {
    KG_T value;
    KG_U biased; /* n + 2 * KG_BIAS, as kg_scale wants it */
} KG_F(whole);

/* Rounds a * b to an integer by adding a magic constant so large that the sum has no fraction bits. |a * b|
 * must be below 2^(KG_FRACTION - 2). */
KG_INLINE KG_F(whole) KG_F(nearest_whole)(KG_T a, KG_T b) {
    const KG_T shift = KG_PICK(0x1.8p23F, 0x1.8p52) + 2 * KG_BIAS;
    KG_T shifted = KG_F(fma)(a, b, shift);
    return (KG_F(whole)){shifted - shift, KG_F(bits)(shifted)};
}

/* 2^(n + extra), which must be a normal number. */
KG_INLINE KG_T KG_F(two_to)(KG_U biased, int extra) {
    return KG_FROM_BITS((biased + (KG_U)(extra - KG_BIAS)) << KG_FRACTION);
}

/* e^r - 1 for |r| <= ln(2) / 2. */
KG_INLINE KG_T KG_F(small_expm1)(KG_T r) { return KG_F(fma)(r * r, KG_F(fit_exp)(r), r); }

/* e^x as 2^n * (1 + excess). */
typedef struct {
    KG_T excess;
    KG_U biased;
} KG_F(exponential);

/* Reduces x + tail. A constant tail of -0 costs nothing, since the compiler drops the addition. */
KG_INLINE KG_F(exponential) KG_F(split_exp)(KG_T x, KG_T tail) {
    KG_F(whole) n = KG_F(nearest_whole)(x, KG_LOG2_E);
    KG_T r = KG_F(fma)(n.value, -KG_LN2_TAIL, KG_F(fma)(n.value, -KG_LN2, x) + tail);
    return (KG_F(exponential)){KG_F(small_expm1)(r), n.biased};
}

/* `power` if x is within [low, high], else 0 or infinity. */
KG_INLINE KG_T KG_F(bounded_power)(KG_T power, KG_T x, KG_T low, KG_T high) {
    return KG_F(select)(x > high, KG_INF, KG_F(select)(x < low, 0, power));
}

KG_INLINE KG_T KG_F(long_exp)(KG_T x, KG_T tail) {
    KG_F(exponential) e = KG_F(split_exp)(x, tail);
    return KG_F(bounded_power)(KG_F(scale)(1 + e.excess, e.biased), x, KG_PICK(-104, -746), KG_PICK(89, 710));
}

KG_INLINE KG_T KG_F(vector_exp)(KG_T x) { return KG_F(long_exp)(x, KG_K(-0.0)); }

KG_INLINE KG_T KG_F(vector_exp2)(KG_T x) {
    KG_F(whole) n = KG_F(nearest_whole)(x, 1);
    KG_T power = KG_F(scale)(1 + KG_F(small_expm1)((x - n.value) * KG_LN2), n.biased);
    return KG_F(bounded_power)(power, x, KG_PICK(-151, -1076), KG_BIAS + 1);
}

/* (e^x - less) * 2^shift, for an x that keeps 2^(n + shift) normal. */
KG_INLINE KG_T KG_F(shifted_exp)(KG_T x, KG_T less, int shift) {
    KG_F(exponential) e = KG_F(split_exp)(x, KG_K(-0.0));
    KG_T power = KG_F(two_to)(e.biased, shift);
    return KG_F(fma)(power, e.excess, power - less * KG_F(two_to)(2 * KG_BIAS, shift));
}

/* Below this, x + x^2 rounds to x. */
KG_INLINE bool KG_F(is_tiny)(KG_T x) { return KG_F(abs)(x) < KG_K(0.25) / KG_NORMALISER; }

KG_INLINE KG_T KG_F(vector_expm1)(KG_T x) {
    KG_T result = KG_F(select)(x < -40, -1, 2 * KG_F(shifted_exp)(x, 1, -1));
    return KG_F(select)(KG_F(is_tiny)(x), x, KG_F(select)(x > KG_PICK(89, 710), KG_INF, result));
}

KG_INLINE KG_T KG_F(vector_tanh)(KG_T x) {
    KG_T a = KG_F(abs)(x), grown = KG_F(shifted_exp)(2 * a, 1, 0);
    return KG_F(copysign)(KG_F(select)(a > 20, 1, grown / (grown + 2)), x);
}

/* sinh and cosh work on a quarter of e^|x|, which is finite wherever they are. */
KG_INLINE KG_T KG_F(bounded_hyperbolic)(KG_T value, KG_T a) {
    return KG_F(select)(a > KG_PICK(89.5F, 710.5), KG_INF, value);
}

KG_INLINE KG_T KG_F(vector_sinh)(KG_T x) {
    KG_T a = KG_F(abs)(x), quarter = KG_F(shifted_exp)(a, 1, -2);
    KG_T size = KG_F(fma)(quarter / (quarter + KG_K(0.25)), KG_K(0.5), 2 * quarter);
    return KG_F(select)(KG_F(is_tiny)(x), x, KG_F(copysign)(KG_F(bounded_hyperbolic)(size, a), x));
}

KG_INLINE KG_T KG_F(vector_cosh)(KG_T x) {
    KG_T a = KG_F(abs)(x), quarter = KG_F(shifted_exp)(a, 0, -2);
    return KG_F(bounded_hyperbolic)(KG_F(fma)(quarter, 2, KG_K(0.125) / quarter), a);
}

KG_INLINE KG_T KG_F(vector_erf)(KG_T x) {
    KG_T a = KG_F(abs)(x);
    KG_T near = KG_F(fma)(a, KG_F(fit_erf)(a * a), a);
    KG_T far = -KG_F(shifted_exp)(KG_F(fit_log_erfc)(a - 1), 1, 0);
    return KG_F(copysign)(KG_F(select)(a > KG_PICK(4, 6), 1, KG_F(select)(a < 1, near, far)), x);
}

/* Shepherd and Laframboise's form: (1 + 2a) e^(a^2) erfc(a) is nearly constant, and smooth in (a - pivot) /
 * (a + pivot). Both quotients are refined with their residuals. */
KG_INLINE KG_T KG_F(vector_erfc)(KG_T x) {
    const KG_T pivot = KG_PICK(2, 4);
    KG_T a = KG_F(abs)(x);
    KG_T inverse = 1 / (a + pivot), t = (a - pivot) * inverse;
    t = KG_F(fma)(KG_F(fma)(-t, a, KG_F(fma)(t + 1, -pivot, a)), inverse, t);

    KG_T flat = KG_F(fit_erfc)(t);
    inverse = 1 / KG_F(fma)(a, 2, 1);
    KG_T scaled = KG_F(fma)(flat, inverse, inverse);
    KG_T correction = ((KG_F(fma)(scaled, -2 * a, 1) - scaled) + flat) * inverse;

    KG_T square = a * a;
    KG_F(exponential) e = KG_F(split_exp)(-square, KG_F(fma)(-a, a, square));
    KG_T product = scaled + KG_F(fma)(scaled, e.excess, KG_F(fma)(correction, e.excess, correction));
    KG_T tail = KG_F(select)(a > KG_PICK(10.1F, 27.3), 0, KG_F(scale)(product, e.biased));
    return KG_F(select)(x < 0, 2 - tail, tail);
}
