/* What a generated stage body needs besides arithmetic: the types of its environment's members, and a way to
 * report bad indices. It compiles as C11 for the CPU and as C++ for the device. */
#ifndef KGEN_KERNEL_BODY_H
#define KGEN_KERNEL_BODY_H
#include <kgen/kernel/math/mode.h>
#include <kgen/kernel/portable.h>
#include <stdint.h>

/* A place in a spec where an index is checked. */
typedef struct kg_site {
    const char *op, *file, *array;
    int line;
    int overflows; /* 1 if the check is that a filter's output fits the capacity of `array` */
} kg_site;

typedef struct kg_faults {
    uint64_t *word;  /* receives the host address of a kg_site */
    uintptr_t sites; /* the host address of the stage's first kg_site */
} kg_faults;

/* Records a failed check, for the host to report later. Execution continues. */
KG_INLINE void kg_raise(kg_faults faults, int site) {
    uint64_t address = faults.sites + (uint64_t)site * sizeof(kg_site);
#ifdef __CUDA_ARCH__
    /* This is assembly because the same store in C can crash nvcc 13.0, in a loop whose first iteration is
     * peeled. */
    asm volatile("st.volatile.u64 [%0], %1;" : : "l"(faults.word), "l"(address));
#else
    __atomic_store_n(faults.word, address, __ATOMIC_RELAXED);
#endif
}

/* What a body calls when a check fails. A GPU skeleton may ask to be told, and raise the error itself. */
KG_INLINE void kg_bad_index(kg_faults faults, KG_UNUSED kg_math math, int site) {
#ifdef __cplusplus
    if (math.bad_site) {
        *math.bad_site = site;
        return;
    }
#endif
    kg_raise(faults, site);
}

/* What a body that defers its checks calls last. A speculative loop leaves the report to the loop that then
 * runs again. */
KG_INLINE void kg_end_checks(kg_faults faults, kg_math math, bool all_fit, int site) {
    if (kg_is_speculative(math))
        *math.outside_fast_domain |= !all_fit;
    else if (!all_fit)
        kg_bad_index(faults, math, site);
}

/* In place of the offset of a gathered row that is out of range or not needed. It reads as zeros. */
#define KG_NO_ROW INT64_MIN

/* A length that may live on the device. The CPU runtime reads counts itself and leaves `count` NULL. */
typedef struct kg_extent {
    int64_t capacity;
    const int64_t *count;
} kg_extent;

KG_INLINE int64_t kg_clamp_count(int64_t count, int64_t capacity) {
    return count < 0 ? 0 : count < capacity ? count : capacity;
}

/* The length in use. */
KG_INLINE int64_t kg_live(kg_extent extent) {
#ifdef __cplusplus
    if (extent.count) return kg_clamp_count(*extent.count, extent.capacity);
#endif
    return extent.capacity;
}

#endif
