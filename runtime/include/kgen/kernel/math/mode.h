/* Which implementation of the maths functions a body uses. It is a constant wherever speed matters. */
#ifndef KGEN_KERNEL_MATH_MODE_H
#define KGEN_KERNEL_MATH_MODE_H
#include <kgen/kernel/portable.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum kg_math_kind {
    KG_MATH_LIBM,  /* the reference loops */
    KG_MATH_TUNED, /* our vector functions on the CPU, CUDA's on the device */
    KG_MATH_FAST   /* @fastmath */
} kg_math_kind;

typedef struct kg_math {
    kg_math_kind kind;
#ifdef __cplusplus
    /* If set, a bad index leaves its site here for the caller to raise. No load can overtake a raise. */
    int *bad_site;
#else
    /* If set, functions take every argument for a usual one, and make this nonzero where it was not. The
     * caller then discards the results, and computes them again without it. */
    uint32_t *outside_fast_domain;
#endif
} kg_math;

/* Whether a function takes its short way, which is right only for usual arguments. Those take it in every
 * tuned loop, so that a result does not depend on its neighbours. */
KG_INLINE bool kg_takes_fast_path(KG_UNUSED kg_math math, KG_UNUSED bool in_fast_domain) {
#ifdef __cplusplus
    return false;
#else
    if (!math.outside_fast_domain) return math.kind != KG_MATH_LIBM && in_fast_domain;
    *math.outside_fast_domain |= !in_fast_domain;
    return true;
#endif
}

#endif
