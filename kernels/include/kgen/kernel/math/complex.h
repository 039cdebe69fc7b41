/* Complex functions, built on the real ones. Branch cuts are C's, and follow the sign of a zero. Part of
 * precision.h. */

KG_INLINE KG_Z KG_C(make)(KG_T re, KG_T im) {
    KG_Z z = {re, im};
    return z;
}

KG_INLINE KG_T KG_C(abs)(KG_Z z, kg_math math) { return KG_F(hypot)(z.re, z.im, math); }
KG_INLINE KG_T KG_C(arg)(KG_Z z, kg_math math) { return KG_F(atan2)(z.im, z.re, math); }

/* A power of 4 that scales z away from overflow and underflow. It is 1 for nearly every z. */
KG_INLINE KG_T KG_C(safe_scale)(KG_Z z) {
    KG_T size = KG_F(abs)(z.re) + KG_F(abs)(z.im);
    KG_T up = size < KG_MIN_NORMAL * KG_NORMALISER ? KG_NORMALISER * KG_NORMALISER : 1;
    return size > 1 / KG_MIN_NORMAL ? KG_K(0.25) : up;
}

/* Smith's method on scaled operands. Dividing by a real number divides each part. */
KG_INLINE KG_Z KG_C(quot)(KG_Z a, KG_Z b, kg_math math) {
    KG_T a_scale = KG_C(safe_scale)(a), b_scale = KG_C(safe_scale)(b);
    /* Multiplying both by -i makes the divisor's real part the larger. */
    bool rotate = KG_F(abs)(b.im) > KG_F(abs)(b.re);
    KG_T re = (rotate ? a.im : a.re) * a_scale, im = (rotate ? -a.re : a.im) * a_scale;
    KG_T major = (rotate ? b.im : b.re) * b_scale, minor = (rotate ? -b.re : b.im) * b_scale;
    bool real = minor == 0;
    KG_T ratio = KG_F(quot)(minor, real ? 1 : major, math);
    KG_T divisor = real ? major : KG_F(fma)(minor, ratio, major);
    KG_T top_re = real ? re : KG_F(fma)(im, ratio, re), top_im = real ? im : KG_F(fma)(-re, ratio, im);
    KG_T unscale = KG_F(quot)(b_scale, a_scale, math);
    return KG_C(make)(KG_F(mul)(KG_F(quot)(top_re, divisor, math), unscale),
                      KG_F(mul)(KG_F(quot)(top_im, divisor, math), unscale));
}

KG_INLINE KG_Z KG_C(sqrt)(KG_Z z, kg_math math) {
    KG_T scale = KG_C(safe_scale)(z);
    KG_T x = KG_F(abs)(z.re) * scale, y = KG_F(abs)(z.im) * scale;
    KG_T unscale = scale == 1 ? 1 : scale < 1 ? 2 : 1 / KG_NORMALISER;
    KG_T major = KG_F(sqrt)(KG_K(0.5) * (x + KG_F(hypot)(x, y, math)), math) * unscale;
    KG_T minor = KG_F(quot)(KG_F(abs)(z.im), major == 0 ? 1 : 2 * major, math);
    bool infinite = KG_F(isinf)(z.im);
    major = infinite ? KG_INF : major;
    minor = infinite ? KG_INF : minor;
    return KG_C(make)(z.re < 0 ? minor : major, KG_F(copysign)(z.re < 0 ? major : minor, z.im));
}

/* a * b, except that an exact 0 in `a` gives 0 even if `b` is infinite or NaN. */
KG_INLINE KG_T KG_F(strong_zero_mul)(KG_T a, KG_T b) {
    KG_T sign = KG_F(copysign)(1, b);
    return KG_F(mul)(a, a == 0 ? sign : b);
}

/* cos(angle), for a result whose magnitude is e^growth. If that is 0 or infinite, it must stay so even when
 * the angle is infinite or NaN, so the cosine is then taken as 1. */
KG_INLINE KG_T KG_F(cos_of_direction)(KG_T angle, KG_T growth, kg_math math) {
    KG_T cosine = KG_F(cos)(angle, math);
    return KG_F(isnan)(cosine) ? (KG_F(isinf)(growth) ? 1 : cosine) : cosine;
}

/* e^x may overflow where its product with a sine does not. Above this x, it is applied as two factors
 * e^(x/2). */
#define KG_STEEP KG_PICK(88, 709)

KG_INLINE KG_Z KG_C(exp)(KG_Z z, kg_math math) {
    bool steep = z.re > KG_STEEP;
    KG_T first = KG_F(exp)(z.re * (steep ? KG_K(0.5) : 1), math), second = steep ? first : 1;
    KG_T re = KG_F(mul)(KG_F(cos_of_direction)(z.im, z.re, math) * first, second);
    KG_T im = KG_F(mul)(KG_F(strong_zero_mul)(first, KG_F(sin)(z.im, math)), second);
    return KG_C(make)(re, z.im == 0 ? z.im : im);
}

/* (a cosh y, b sinh y) */
KG_INLINE KG_Z KG_C(hyperbolic)(KG_T a, KG_T b, KG_T y, kg_math math) {
    bool steep = KG_F(abs)(y) > KG_STEEP;
    KG_T part = y * (steep ? KG_K(0.5) : 1);
    KG_T even = KG_F(cosh)(part, math), odd = KG_F(sinh)(part, math), rest = steep ? 2 * even : 1;
    KG_T re = KG_F(strong_zero_mul)(KG_F(strong_zero_mul)(a, even), rest);
    KG_T im =
        KG_F(strong_zero_mul)(y == 0 ? KG_F(strong_zero_mul)(y, b) : KG_F(strong_zero_mul)(b, odd), rest);
    return KG_C(make)(re, im);
}
#undef KG_STEEP

KG_INLINE KG_Z KG_C(sin)(KG_Z z, kg_math math) {
    return KG_C(hyperbolic)(KG_F(sin)(z.re, math), KG_F(cos_of_direction)(z.re, z.im, math), z.im, math);
}

KG_INLINE KG_Z KG_C(cos)(KG_Z z, kg_math math) {
    return KG_C(hyperbolic)(KG_F(cos_of_direction)(z.re, z.im, math), -KG_F(sin)(z.re, math), z.im, math);
}

KG_INLINE KG_Z KG_C(log)(KG_Z z, kg_math math) {
    KG_T scale = KG_C(safe_scale)(z);
    KG_T size = KG_F(hypot)(z.re * scale, z.im * scale, math);
    KG_T twos = scale == 1 ? 0 : scale < 1 ? 2 : -2 * KG_NORMALISER_LOG2;
    KG_T far = KG_F(fma)(twos, KG_LN2, KG_F(log)(size, math));
    /* Near the unit circle, rounding |z| would lose its logarithm. */
    KG_T x = KG_F(abs)(z.re), y = KG_F(abs)(z.im), major = x < y ? y : x, minor = x < y ? x : y;
    KG_T near = KG_K(0.5) * KG_F(log1p)(KG_F(fma)(minor, minor, KG_F(fma)(major, major, -1)), math);
    return KG_C(make)(KG_F(abs)(size - 1) < KG_K(0.25) ? near : far, KG_C(arg)(z, math));
}

/* As in NumPy, anything to the power 0 is 1, and 0 to a power is 0 if its real part is positive, else NaN. */
KG_INLINE KG_Z KG_C(pow)(KG_Z a, KG_Z b, kg_math math) {
    KG_Z l = KG_C(log)(a, math);
    KG_T re = KG_F(strong_zero_mul)(b.re, l.re) - KG_F(strong_zero_mul)(b.im, l.im);
    KG_T im = KG_F(strong_zero_mul)(b.re, l.im) + KG_F(strong_zero_mul)(b.im, l.re);
    KG_Z power = KG_C(exp)(KG_C(make)(re, im), math);
    bool of_zero = (int)(l.re == -KG_INF) & (int)(KG_F(abs)(b.re) + KG_F(abs)(b.im) != 0);
    KG_T limit = b.re > 0 ? 0 : KG_NAN;
    return KG_C(make)(of_zero ? limit : power.re, of_zero ? limit : power.im);
}
