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
    /* If set, a bad index only stores its site's number here, and the caller raises it later. Raising is a
     * volatile store, across which the compiler cannot move loads. */
    int *bad_site;
    bool *outside_fast_domain = nullptr; /* if set, the body is speculative; see math/speculative.h */
#else
    /* If set, the loop is speculative: functions always take their fast path, and make this nonzero if an
     * argument was outside that path's domain. The caller then discards the results, and runs again with
     * NULL. */
    uint32_t *outside_fast_domain;
#endif
} kg_math;

KG_INLINE bool kg_is_speculative(kg_math math) { return math.outside_fast_domain != 0; }

/* Whether a function takes its fast path, which is right only within a domain of arguments. An argument in
 * that domain takes it in every tuned loop, so that no result depends on the neighbouring elements. */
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
