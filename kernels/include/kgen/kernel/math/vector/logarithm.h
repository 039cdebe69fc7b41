/* log and the functions built on it, with pow and cbrt, which share its reduction. As in fdlibm, x is split
 * into 2^k (1 + f), and log(1 + f) is 2 atanh(f / (2 + f)), by a polynomial. Part of precision.h. */

/* A positive number as 2^k * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). */
typedef struct {
    KG_T k, f;
} KG_F(binade);

/* The exponent field that holds k, for a normal x. */
KG_INLINE KG_U KG_F(centred_field)(KG_T x) {
    return (KG_F(bits)(x) + (KG_F(bits)(1) - KG_F(bits)(KG_K(0.707106781186547524401)))) >> KG_FRACTION;
}

/* field - bias as a float, with no conversion: AVX2 has none for 64 bits. */
KG_INLINE KG_T KG_F(unbiased)(KG_U field, KG_T bias) {
    const KG_T shift = KG_PICK(0x1p23F, 0x1p52);
    return KG_FROM_BITS(field | KG_F(bits)(shift)) - (shift + bias);
}

KG_INLINE KG_F(binade) KG_F(split_binade)(KG_T x) {
    bool subnormal = x < KG_MIN_NORMAL;
    KG_T normal = KG_F(select)(subnormal, x * KG_NORMALISER, x);
    KG_U field = KG_F(centred_field)(normal);
    KG_T k = KG_F(unbiased)(field, KG_BIAS) - KG_F(select)(subnormal, KG_NORMALISER_LOG2, 0);
    return (KG_F(binade)){k, KG_FROM_BITS(KG_F(bits)(normal) - ((field - KG_BIAS) << KG_FRACTION)) - 1};
}

/* f - log(1 + f), from log(1 + f) = 2 atanh s with s = f / (2 + f). */
KG_INLINE KG_T KG_F(log_shortfall)(KG_T f) {
    KG_T s = f / (2 + f), square = s * s;
    return s * KG_F(fma)(-square, KG_F(fit_log)(square), f);
}

KG_INLINE KG_T KG_F(log_of_binade)(KG_F(binade) x) {
    return KG_F(fma)(x.k, KG_LN2, x.f + KG_F(fma)(x.k, KG_LN2_TAIL, -KG_F(log_shortfall)(x.f)));
}

/* `value` if x is positive and finite, else the special value that every logarithm has at x. */
KG_INLINE KG_T KG_F(bounded_log)(KG_T value, KG_T x) {
    return KG_F(select)(x > 0, KG_F(select)(x == KG_INF, x, value), KG_F(select)(x == 0, -KG_INF, KG_NAN));
}

KG_INLINE KG_T KG_F(vector_log)(KG_T x) {
    return KG_F(bounded_log)(KG_F(log_of_binade)(KG_F(split_binade)(x)), x);
}

KG_INLINE KG_T KG_F(vector_log2)(KG_T x) {
    KG_F(binade) b = KG_F(split_binade)(x);
    return KG_F(bounded_log)(KG_F(fma)(b.f - KG_F(log_shortfall)(b.f), KG_LOG2_E, b.k), x);
}

KG_INLINE KG_T KG_F(vector_log10)(KG_T x) {
    const KG_T log10_2 = KG_K(0.301029995663981195214),
               log10_2_tail = KG_PICK(-1.43209888e-8F, -2.8037281277851704e-18);
    KG_F(binade) b = KG_F(split_binade)(x);
    KG_T rest = KG_F(fma)(b.f - KG_F(log_shortfall)(b.f), KG_K(0.434294481903251827651), b.k * log10_2_tail);
    return KG_F(bounded_log)(KG_F(fma)(b.k, log10_2, rest), x);
}

/* log(1 + x) + twos * log(2) for a finite x above -1. The rounded 1 + x only chooses k. */
KG_INLINE KG_T KG_F(finite_log1p)(KG_T x, KG_T twos) {
    KG_U field = KG_F(centred_field)(1 + x);
    KG_T shrink =
        KG_FROM_BITS((2 * KG_BIAS + 2 - field) << KG_FRACTION) * KG_K(0.25); /* 2^-k may be subnormal */
    return KG_F(log_of_binade)(
        (KG_F(binade)){KG_F(unbiased)(field, KG_BIAS) + twos, KG_F(fma)(x, shrink, shrink - 1)});
}

KG_INLINE KG_T KG_F(vector_log1p)(KG_T x) {
    return KG_F(bounded_log)(KG_F(copysign)(KG_F(finite_log1p)(x, 0), x), 1 + x);
}

/* The last step of asinh and acosh: log(1 + excess), or log(2a) if `a` is so large that `excess` may have
 * overflowed. */
KG_INLINE KG_T KG_F(inverse_hyperbolic)(KG_T a, KG_T excess) {
    bool large = a > KG_NORMALISER;
    KG_T value = KG_F(finite_log1p)(KG_F(select)(large, a, excess), KG_F(select)(large, 1, 0));
    return KG_F(select)(a < KG_INF, value, a);
}

KG_INLINE KG_T KG_F(vector_asinh)(KG_T x) {
    KG_T a = KG_F(abs)(x), root = KG_LIBM(sqrt)(KG_F(fma)(a, a, 1));
    return KG_F(copysign)(KG_F(inverse_hyperbolic)(a, KG_F(fma)(a, a / (1 + root), a)), x);
}

KG_INLINE KG_T KG_F(vector_acosh)(KG_T x) {
    return KG_F(select)(x < 1, KG_NAN,
                        KG_F(inverse_hyperbolic)(x, (x - 1) + KG_LIBM(sqrt)(KG_F(fma)(x, x, -1))));
}

KG_INLINE KG_T KG_F(vector_atanh)(KG_T x) {
    KG_T a = KG_F(abs)(x), size = KG_K(0.5) * KG_F(finite_log1p)(2 * a / (1 - a), 0);
    return KG_F(copysign)(KG_F(select)(a < 1, size, KG_F(select)(a == 1, KG_INF, KG_NAN)), x);
}

/* log(x) in double-word arithmetic, with about ten extra bits. pow needs them, because exp magnifies the
 * error of its argument. */
KG_INLINE KG_F(pair) KG_F(long_log)(KG_T x) {
    const KG_T two_thirds = KG_K(2) / 3, two_thirds_tail = KG_F(fma)(two_thirds, -3, 2) / 3;
    KG_F(binade) b = KG_F(split_binade)(x);
    KG_F(pair) divisor = KG_F(fast_two_sum)(2, b.f);
    KG_T inverse = 1 / divisor.head, s = b.f * inverse;
    KG_T s_tail = KG_F(fma)(-s, divisor.tail, KG_F(fma)(-s, divisor.head, b.f)) * inverse;

    KG_F(pair) square = KG_F(two_product)(s, s), cube = KG_F(two_product)(square.head, s);
    KG_F(pair) second = KG_F(two_product)(cube.head, two_thirds), twos = KG_F(two_product)(b.k, KG_LN2);
    KG_F(pair) series = KG_F(fast_two_sum)(2 * s, second.head);
    KG_F(pair) total = KG_F(fast_two_sum)(twos.head, series.head);

    KG_T z = square.head, tail = KG_F(fma)(b.k, KG_LN2_TAIL, twos.tail) + (series.tail + total.tail);
    tail += KG_F(fma)(KG_F(fma)(square.tail, s, cube.tail), two_thirds,
                      KG_F(fma)(cube.head, two_thirds_tail, second.tail));
    tail = KG_F(fma)(2 * s_tail, KG_F(fma)(z, z + 1, 1), tail);
    return KG_F(fast_two_sum)(total.head, KG_F(fma)(cube.head * z, KG_F(fit_long_log)(z), tail));
}

KG_INLINE KG_T KG_F(vector_pow)(KG_T x, KG_T y) {
    KG_T a = KG_F(abs)(x);
    KG_F(pair) logarithm = KG_F(long_log)(a);
    KG_F(pair) product = KG_F(two_product)(y, KG_F(bounded_log)(logarithm.head, a));
    KG_T size = KG_F(long_exp)(product.head, KG_F(fma)(y, logarithm.tail, product.tail));
    size = KG_F(select)(y == 0, 1, KG_F(select)(KG_F(select)(KG_F(isnan)(y), x, a) == 1, 1, size));

    KG_T whole = KG_F(trunc)(y), half = y * KG_K(0.5);
    KG_T of_whole = KG_F(select)(KG_F(trunc)(half) == half, size, KG_F(copysign)(size, x));
    KG_T of_fraction = KG_F(select)(KG_F(select)(a == KG_INF, a, x) < 0, KG_NAN, size);
    return KG_F(select)(whole == y, of_whole, of_fraction);
}

/* A rough root of 2^r * (1 + f), with r one of -1, 0 and 1, then one step of Halley's method. */
KG_INLINE KG_T KG_F(vector_cbrt)(KG_T x) {
    KG_F(binade) b = KG_F(split_binade)(KG_F(abs)(x));
    KG_F(whole) third = KG_F(nearest_whole)(b.k, KG_K(1) / 3);
    KG_T r = KG_F(fma)(third.value, -3, b.k);
    /* The parabolas through 2^r and 2^(r / 3) at those three points. */
    KG_T cube = (1 + b.f) * KG_F(fma)(KG_F(fma)(r, KG_K(0.25), KG_K(0.75)), r, 1);
    KG_T root =
        KG_F(fit_cbrt)(b.f) * KG_F(fma)(KG_F(fma)(r, KG_K(0.026810787939), KG_K(0.233110261955)), r, 1);
    KG_T excess = KG_F(fma)(root * root, root, -cube);
    root = KG_F(fma)(-root, excess / KG_F(fma)(cube, 3, 2 * excess), root);
    return KG_F(select)(KG_F(is_ordinary)(x), KG_F(copysign)(root * KG_F(two_to)(third.biased, 0), x), x);
}
