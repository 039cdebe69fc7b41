/* The trigonometric functions, their inverses, and hypot. An angle is reduced modulo pi / 2, by Cody and
 * Waite's method on the fast path and by Payne and Hanek's if it is huge. Near-minimax polynomials give the
 * sine and cosine of the remainder, and the quadrant selects between them. Part of precision.h. */

/* An angle as n * pi / 2 + rest, with |rest| <= pi / 4. */
typedef struct {
    KG_T rest;
    KG_U quarters; /* n, modulo 4 */
} KG_F(angle);

KG_INLINE KG_U KG_F(quarters)(KG_U biased) { return biased - 2 * KG_BIAS; }

/* Payne-Hanek reduction, for any a >= 0. It multiplies by 2 / pi, and leaves out the leading bits of that
 * constant, which would only add multiples of 2 pi. */
#if KG_PICK(1, 0)
KG_INLINE kg_angle_f32 kg_payne_hanek_f32(float a) {
    bool far = a >= 0x1p77F;
    double x = kg_select_f32(far, a * 0x1p-54F, a);
    double head = x * KG_QUARTER_TURNS_0(far), middle = KG_QUARTER_TURNS_1(far);
    head = __builtin_fma(__builtin_rint(head * 0.25), -4, head);
    double shifted = __builtin_fma(x, middle, head) + 0x1.8p52;
    double rest =
        __builtin_fma(x, KG_QUARTER_TURNS_2(far), __builtin_fma(x, middle, head - (shifted - 0x1.8p52)));
    return (kg_angle_f32){(float)(rest * 1.57079632679489661923), (uint32_t)kg_bits_f64(shifted)};
}
#else
/* All ones if a >= edge >= 0. Given a comparison, gcc would load from the table under a condition, and then
 * not vectorise. */
KG_INLINE uint64_t kg_mask_from(double a, double edge) {
    return ((kg_bits_f64(a) - kg_bits_f64(edge)) >> 63) - 1;
}

KG_INLINE kg_angle_f64 kg_payne_hanek_f64(double a) {
    uint64_t row = (kg_bits_f64(a) - kg_bits_f64(0x1p53)) >> (52 + 5) & kg_mask_from(a, 0x1p53);
    double x = a * kg_f64_from_bits(kg_bits_f64(1) - (row << (52 + 5)));
    kg_pair_f64 first = kg_two_product_f64(x, kg_quarter_turns[4 * row]);
    kg_pair_f64 second = kg_two_product_f64(x, kg_quarter_turns[4 * row + 1]);
    kg_pair_f64 third = kg_two_product_f64(x, kg_quarter_turns[4 * row + 2]);
    double head = kg_fma_f64(kg_rint_f64(first.head * 0.25), -4, first.head);
    kg_whole_f64 n = kg_nearest_whole_f64(head + (first.tail + second.head), 1);

    /* However many leading bits cancel, these sums lose none. */
    kg_pair_f64 sum1 = kg_fast_two_sum_f64(head - n.value, first.tail);
    kg_pair_f64 sum2 = kg_fast_two_sum_f64(sum1.head, second.head);
    kg_pair_f64 sum3 = kg_fast_two_sum_f64(sum2.head, second.tail);
    kg_pair_f64 sum4 = kg_fast_two_sum_f64(sum3.head, third.head);
    double tail = kg_fma_f64(x, kg_quarter_turns[4 * row + 3], third.tail) + (sum1.tail + sum2.tail) +
                  (sum3.tail + sum4.tail);
    double rest = kg_fma_f64(sum4.head, KG_PI / 2, kg_fma_f64(sum4.head, KG_PI_TAIL / 2, tail * (KG_PI / 2)));
    /* For a tiny angle the products underflow, so any below 0.5 is kept as it is. */
    uint64_t change = (kg_bits_f64(rest) ^ kg_bits_f64(a)) & kg_mask_from(a, 0.5);
    return (kg_angle_f64){kg_f64_from_bits(kg_bits_f64(a) ^ change), kg_quarters_f64(n.biased)};
}
#endif

/* Reduces |x|. The fast path is Cody-Waite reduction with pi / 2 in three parts; @fastmath uses two. */
KG_INLINE KG_F(angle) KG_F(reduce_abs_angle)(KG_T x, kg_math math) {
    const KG_T third_part = KG_PICK(-0x1.ee59dap-50F, -0x1.f1976b7ed8fbcp-110);
    KG_T a = KG_F(abs)(x);
    KG_F(whole) n = KG_F(nearest_whole)(a, 2 / KG_PI);
    KG_T rough = KG_F(fma)(n.value, -KG_PI_TAIL / 2, KG_F(fma)(n.value, -KG_PI / 2, a));
    KG_U quarters = KG_F(quarters)(n.biased);
    /* If neighbouring floats are about a radian apart, the remainder is meaningless, and is taken as 0. */
    if (math.kind == KG_MATH_FAST)
        return (KG_F(angle)){KG_F(select)(a < KG_PICK(0x1p21F, 0x1p50), rough, a * 0), quarters};
    KG_F(angle) huge = KG_F(payne_hanek)(a);
    bool in_fast_domain = kg_takes_fast_path(math, !(a >= KG_PICK(0x1p15F, 0x1p30)));
    return (KG_F(angle)){KG_F(select)(in_fast_domain, KG_F(fma)(n.value, -third_part, rough), huge.rest),
                         in_fast_domain ? quarters : huge.quarters};
}

/* The sine of rest + quarters * pi / 2. */
KG_INLINE KG_T KG_F(sine)(KG_T rest, KG_U quarters) {
    KG_T z = rest * rest;
    KG_T sine = KG_F(fma)(rest * z, KG_F(fit_sin)(z), rest);
    KG_T cosine = KG_F(fma)(z, KG_F(fma)(z, KG_F(fit_cos)(z), KG_K(-0.5)), 1);
    return KG_F(flip_sign)(KG_F(select)(quarters & 1, cosine, sine), quarters * (KG_SIGN >> 1));
}

KG_INLINE KG_T KG_F(vector_sin)(KG_T x, kg_math math) {
    KG_F(angle) angle = KG_F(reduce_abs_angle)(x, math);
    return KG_F(flip_sign)(KG_F(sine)(angle.rest, angle.quarters), KG_F(bits)(x));
}

KG_INLINE KG_T KG_F(vector_cos)(KG_T x, kg_math math) {
    KG_F(angle) angle = KG_F(reduce_abs_angle)(x, math);
    return KG_F(sine)(angle.rest, angle.quarters + 1);
}

KG_INLINE KG_T KG_F(vector_tan)(KG_T x, kg_math math) {
    KG_F(angle) angle = KG_F(reduce_abs_angle)(x, math);
    KG_T ratio = KG_F(sine)(angle.rest, angle.quarters) / KG_F(sine)(angle.rest, angle.quarters + 1);
    return KG_F(flip_sign)(ratio, KG_F(bits)(x));
}

/* asin(a) for a <= 1/2. Above that, acos(a) / 2, which is asin(sqrt((1 - a) / 2)). */
KG_INLINE KG_T KG_F(folded_asin)(KG_T a) {
    bool folded = a > KG_K(0.5);
    KG_T z = KG_F(select)(folded, KG_F(fma)(a, KG_K(-0.5), KG_K(0.5)), a * a);
    KG_T s = KG_F(select)(folded, KG_LIBM(sqrt)(z), a);
    return KG_F(fma)(s * z, KG_F(fit_asin)(z), s);
}

/* halves * pi / 2 - angle */
KG_INLINE KG_T KG_F(complement)(KG_T halves, KG_T angle) {
    return (halves * KG_PI / 2 - angle) + halves * KG_PI_TAIL / 2;
}

KG_INLINE KG_T KG_F(vector_asin)(KG_T x) {
    KG_T a = KG_F(abs)(x), angle = KG_F(folded_asin)(a);
    return KG_F(copysign)(KG_F(select)(a > KG_K(0.5), KG_F(complement)(1, 2 * angle), angle), x);
}

KG_INLINE KG_T KG_F(vector_acos)(KG_T x) {
    KG_T a = KG_F(abs)(x), angle = KG_F(folded_asin)(a);
    KG_T far = KG_F(select)(x < 0, KG_F(complement)(2, 2 * angle), 2 * angle);
    return KG_F(select)(a > KG_K(0.5), far, KG_F(complement)(1, KG_F(copysign)(angle, x)));
}

/* atan(t) for t in [0, 1], or if `steep`, atan(1 / t). */
KG_INLINE KG_T KG_F(folded_atan)(KG_T t, bool steep) {
    KG_T z = t * t, angle = KG_F(fma)(t * z, KG_F(fit_atan)(z), t);
    return KG_F(select)(steep, KG_F(complement)(1, angle), angle);
}

KG_INLINE KG_T KG_F(vector_atan)(KG_T x) {
    KG_T a = KG_F(abs)(x);
    return KG_F(copysign)(KG_F(folded_atan)(KG_F(select)(a > 1, 1 / a, a), a > 1), x);
}

KG_INLINE KG_T KG_F(vector_atan2)(KG_T y, KG_T x) {
    KG_T rise = KG_F(abs)(y), run = KG_F(abs)(x);
    bool steep = rise > run;
    KG_T slope = KG_F(select)(steep, run, rise) / KG_F(select)(steep, rise, run);
    /* Two zeros lie on the axis, and two infinities on the diagonal. */
    slope = KG_F(select)(rise == run, KG_F(select)(run == 0, 0, 1), slope);
    KG_T angle = KG_F(folded_atan)(slope, steep);
    return KG_F(copysign)(KG_F(select)(KG_F(copysign)(1, x) < 0, KG_F(complement)(2, angle), angle), y);
}

KG_INLINE KG_T KG_F(vector_hypot)(KG_T x, KG_T y) {
    const KG_T edge = KG_PICK(0x1p50F, 0x1p450), step = KG_PICK(0x1p90F, 0x1p700);
    KG_T a = KG_F(abs)(x), b = KG_F(abs)(y);
    bool large = a + b > edge, small = a + b < 1 / edge;
    KG_T scale = KG_F(select)(large, 1 / step, KG_F(select)(small, step, 1));
    KG_T unscale = KG_F(select)(large, step, KG_F(select)(small, 1 / step, 1));
    KG_T length = KG_LIBM(sqrt)(KG_F(fma)(a * scale, a * scale, (b * scale) * (b * scale))) * unscale;
    /* As in C, an infinite argument gives infinity even if the other is NaN. */
    return KG_F(select)(a == KG_INF, a, KG_F(select)(b == KG_INF, b, length));
}
