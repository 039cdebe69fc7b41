/* What the sorts of both devices need to know of their keys. */
#ifndef KGEN_KERNELS_PRIMITIVES_KEYS_H
#define KGEN_KERNELS_PRIMITIVES_KEYS_H
#include "runtime/call/call.h"

/* The bits of positive infinity, or 0 if the type is not a real float. Any larger magnitude is a NaN. */
static inline uint64_t kg_infinity_bits(kg_dtype dtype) {
    if (dtype == KG_F16) return 0x7C00;
    if (dtype == KG_BF16) return 0x7F80;
    if (dtype == KG_F32) return 0x7F800000;
    return dtype == KG_F64 ? UINT64_C(0x7FF) << 52 : 0;
}

/* Keys that have an axis after the sorted one are compared lexicographically along it, word by word. */
typedef struct kg_key_words {
    int64_t count, stride; /* the stride is in bytes */
} kg_key_words;

static inline kg_key_words kg_words_of_keys(const kg_call *call, const kg_stage *stage) {
    const kg_operand_def *def = &call->variant->operands[stage->sort.keys];
    const kg_operand *keys = &call->operands[stage->sort.keys];
    kg_key_words words = {1, 0};
    if (def->rank > stage->outer_rank + 1)
        words.count = kg_call_extent(call, def->lengths[def->rank - 1]).capacity;
    /* Nothing bounds the stride of an axis of length 1, so the product could overflow. */
    if (words.count > 1) words.stride = keys->strides[def->rank - 1] * keys->size;
    return words;
}

#endif
