/* Numbers of twice the precision, as an unevaluated sum. Part of precision.h. */

typedef struct {
    KG_T head, tail;
} KG_F(pair);

/* Dekker's sum. It needs `a` to be a multiple of the last place of `b`, as it is if it is the larger. */
KG_INLINE KG_F(pair) KG_F(exact_sum)(KG_T a, KG_T b) {
    KG_T head = a + b;
    return (KG_F(pair)){head, b - (head - a)};
}

KG_INLINE KG_F(pair) KG_F(exact_product)(KG_T a, KG_T b) {
    KG_T head = a * b;
    return (KG_F(pair)){head, KG_F(fma)(a, b, -head)};
}
