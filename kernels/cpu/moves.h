/* Moving elements between strided memory and the dense blocks that generated loops work on. */
#ifndef KGEN_KERNELS_CPU_MOVES_H
#define KGEN_KERNELS_CPU_MOVES_H
#include "platform/threads.h"
#include <kgen/kernel/cpu.h>

/* Where a tile's elements are, as byte addresses. For a position, which is an index that the body reads, it
 * gives the values. */
typedef struct kg_layout {
    int64_t base, row_stride, column_stride;
} kg_layout;

/* Addresses are kept as integers, so that positions can share their arithmetic. */
static inline char *kg_address(int64_t at) {
    return (char *)(uintptr_t)at; // NOLINT(performance-no-int-to-ptr)
}

static inline kg_layout kg_dense_layout(const void *data, int64_t columns, int64_t size) {
    return (kg_layout){(int64_t)(uintptr_t)data, columns * size, size};
}

static inline kg_layout kg_transposed(kg_layout layout) {
    return (kg_layout){layout.base, layout.column_stride, layout.row_stride};
}

/* Copies a tile of elements of `size` bytes. The source and the destination must not overlap. */
void kg_move_tile(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size);
/* The same into a dense buffer, which needs a spare cache line at its end. A size of 0 writes positions. */
void kg_fill_buffer(char *to, kg_layout from, int64_t rows, int64_t columns, int64_t size);

/* On x86-64 it needs F16C, so the baseline path must not call it. */
void kg_round_to_f16(kg_f16 *to, const float *from, int64_t n);

/* Does what kg_move_tile does if the rows of `to` and the columns of `from` are contiguous, and the tile's
 * shape and the size suit vectors. Otherwise it does nothing, and returns false. */
bool kg_transpose_tile(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size);

/* Whether non-temporal stores pay for an output of this size. `threads` is 0 if their number is not known. */
bool kg_should_bypass_cache(int64_t bytes, int threads);
/* Copies with non-temporal stores. Other threads see the data only after kg_nontemporal_fence. */
void kg_copy_nontemporal(char *to, const char *from, size_t bytes);
void kg_nontemporal_fence(void);

static inline void kg_prefetch(int64_t at, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += KG_CACHE_LINE)
        __builtin_prefetch(kg_address(at + done), 0, 2);
}

/* Copies the items whose `keep` is 1 to `to`, in order, and returns their number. `to` must have space for
 * all n, and may be `items`. */
int64_t kg_pack(char *to, const char *items, const uint8_t *keep, int64_t n, int64_t size);

/* Runs `statement` with `constant` equal to `size`. For the common sizes it is a compile-time constant. */
#define KG_BY_SIZE(size, constant, statement)                                                                \
    switch (size) {                                                                                          \
    case 1: KG_WITH_SIZE(1, constant, statement) break;                                                      \
    case 2: KG_WITH_SIZE(2, constant, statement) break;                                                      \
    case 3: KG_WITH_SIZE(3, constant, statement) break;                                                      \
    case 4: KG_WITH_SIZE(4, constant, statement) break;                                                      \
    case 8: KG_WITH_SIZE(8, constant, statement) break;                                                      \
    case 12: KG_WITH_SIZE(12, constant, statement) break;                                                    \
    case 16: KG_WITH_SIZE(16, constant, statement) break;                                                    \
    default: KG_WITH_SIZE(size, constant, statement)                                                         \
    }
#define KG_WITH_SIZE(size, constant, statement)                                                              \
    {                                                                                                        \
        const int64_t constant = (size);                                                                     \
        statement;                                                                                           \
    }

#endif
