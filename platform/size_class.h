/* Cached blocks come in a few sizes, so that one serves the next request of about its size. */
#ifndef KGEN_PLATFORM_SIZE_CLASS_H
#define KGEN_PLATFORM_SIZE_CLASS_H
#include "platform/scope.h"

/* Class 0 holds 256 bytes, and up to 2 KiB each class holds 256 more. Above that there are four classes for
 * each doubling, so at most a fifth of a block is wasted. */
static inline int kg_size_class(size_t bytes) {
    size_t units = (bytes - 1) / KG_BLOCK_ALIGNMENT;
    if (units < 8) return (int)units;
    int shift = 61 - __builtin_clzll(units);
    return 4 * shift + (int)(units >> shift);
}

static inline size_t kg_class_bytes(int size_class) {
    size_t units =
        size_class < 8 ? (size_t)size_class + 1 : (size_t)(size_class % 4 + 5) << (size_class / 4 - 1);
    return units * KG_BLOCK_ALIGNMENT;
}

#endif
