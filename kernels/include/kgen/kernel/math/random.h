/* Random numbers. Number i comes from the Philox block whose key is the seed and whose counter is (i, 0) for
 * `uniform` and (i, 1) for `normal`, so the two are independent. Part of precision.h. */

/* The leading 24 or 53 bits of two words, as a fraction in [0, 1). Every step is exact. */
KG_INLINE KG_T KG_F(fraction)(uint32_t first, KG_UNUSED uint32_t second) {
    KG_T leading = KG_F(mul)((KG_T)(int32_t)(first >> 8), KG_K(0x1p-24));
    return KG_PICK(leading, leading + (KG_T)(int32_t)((first & 0xFF) << 21 | second >> 11) * 0x1p-53);
}

KG_INLINE KG_T KG_F(uniform)(uint64_t seed, uint64_t i, KG_UNUSED kg_math math) {
    kg_philox_block block = kg_philox(seed, i, 0);
    return KG_F(fraction)(block.w0, block.w1);
}

/* Box and Muller's method. */
KG_INLINE KG_T KG_F(normal)(uint64_t seed, uint64_t i, kg_math math) {
    kg_philox_block block = kg_philox(seed, i, 1);
    /* u is in (0, 1]. For f32 it takes 24 further bits, which matter when it is small and so give the
     * distribution its tails. */
    KG_T below = KG_PICK((KG_T)(int32_t)(block.w1 >> 8 | 1) * 0x1p-48F, 0x1p-53);
    KG_T u = KG_F(fraction)(block.w0, block.w1) + below;
    KG_T radius = KG_F(sqrt)(KG_F(abs)(2 * KG_F(log)(u, math)), math);
    KG_T half_turns = 2 * KG_F(fraction)(block.w2, block.w3);
#ifdef __CUDACC__
    return KG_F(mul)(radius, KG_LIBM(cospi)(half_turns));
#else
    /* The angle is small, and on the CPU that is all that the fast cosine assumes. */
    if (math.kind != KG_MATH_LIBM) math.kind = KG_MATH_FAST;
    return KG_F(mul)(radius, KG_F(cos)(KG_PI * half_turns, math));
#endif
}
