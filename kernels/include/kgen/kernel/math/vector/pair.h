/* Double-word arithmetic: a number of twice the precision as an unevaluated sum, from error-free
 * transformations. Part of precision.h. */

typedef struct {
    KG_T head, tail;
} KG_F(pair);

/* Dekker's Fast2Sum. `a` must be a multiple of the ULP of `b`, which holds if |a| >= |b|. */
KG_INLINE KG_F(pair) KG_F(fast_two_sum)(KG_T a, KG_T b) {
    KG_T head = a + b;
    return (KG_F(pair)){head, b - (head - a)};
}

KG_INLINE KG_F(pair) KG_F(two_product)(KG_T a, KG_T b) {
    KG_T head = a * b;
    return (KG_F(pair)){head, KG_F(fma)(a, b, -head)};
}
