/* The plan of a sort on the GPU: its method, its encoding of keys, and its scratch memory. */
#ifndef KGEN_KERNELS_PRIMITIVES_CUDA_SORT_H
#define KGEN_KERNELS_PRIMITIVES_CUDA_SORT_H
#include "kernels/stage/space.h"

#ifdef __cplusplus
extern "C" {
#endif

#define KG_LONGEST_NETWORK_ROW 4096

typedef enum kg_sort_method {
    KG_SORT_NOTHING,
    KG_SORT_BY_RANK,    /* rank sort, for short rows: each element counts those that precede it */
    KG_SORT_BY_NETWORK, /* a bitonic network, for rows that fit a block */
    KG_SORT_DIRECT,     /* the radix sort takes codes and their payload as they are */
    KG_SORT_ENCODED     /* it takes unsigned codes, in one pass for each word */
} kg_sort_method;

/* The value that the radix sort moves with each code. */
typedef enum kg_sort_payload {
    KG_CARRY_NOTHING, /* the code gives the key back */
    KG_CARRY_VALUE,
    KG_CARRY_POSITION /* in the row-major order of all rows */
} kg_sort_payload;

typedef struct kg_sort_keys {
    int bytes;
    uint64_t mask;     /* the bits that are compared */
    uint64_t sign;     /* the sign bit, if the keys are compared as signed */
    uint64_t infinity; /* its bits, for floats; else 0 */
    bool descending;
    int64_t words, word_stride; /* the stride is in bytes */
} kg_sort_keys;

typedef struct kg_sort_plan {
    kg_sort_method method;
    kg_sort_payload payload;
    kg_sort_keys keys;
    int key_bits, row_bits;
    bool row_pass; /* the row's number does not fit above the first word, and has a pass of its own */
    int code_bytes, payload_bytes;
    int value_bytes, piece_bytes; /* a value is copied in the widest pieces that its alignment allows */
    void *codes, *payloads;       /* DIRECT: where they are */
    int64_t total;
    /* Scratch is two buffers of codes, two of payload, and then the radix sort's own. */
    size_t code_buffer_bytes, payload_buffer_bytes, scratch_bytes;
    kg_space space;
} kg_sort_plan;

void kg_plan_sort(kg_sort_plan *plan, const kg_call *call, const kg_stage *stage);
/* At least the scratch_bytes of any plan for this call's lengths or smaller ones. */
size_t kg_sort_scratch_bound(const kg_call *call, const kg_stage *stage);

/* ---- The radix sort: stable, ascending, by the low `bits` of keys of 4 or 8 bytes. */
typedef struct kg_radix_job {
    int64_t count;
    int key_bytes, bits;
    int value_bytes; /* 0, 4, or with 8-byte keys 8 */
    /* A double buffer. `current` is the side that holds the data, before and after. */
    void *keys[2], *values[2];
    int current;
    /* Or side 0 is only read, and the result is in side 1. That needs scratch for a copy. Only keys without
     * values may be signed. */
    bool direct, is_signed;
    void *scratch;
    size_t scratch_bytes;
} kg_radix_job;

kg_status kg_cuda_radix_sort(kg_scope *scope, kg_radix_job *job);

#ifdef __cplusplus
}
#endif
#endif
