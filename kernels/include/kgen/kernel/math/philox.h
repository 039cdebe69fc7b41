/* Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3". */
#ifndef KGEN_KERNEL_MATH_PHILOX_H
#define KGEN_KERNEL_MATH_PHILOX_H
#include <kgen/kernel/portable.h>
#include <stdint.h>

typedef struct kg_philox_block {
    uint32_t w0, w1, w2, w3;
} kg_philox_block;

typedef struct kg_philox_product {
    uint32_t high, low;
} kg_philox_product;

KG_INLINE kg_philox_product kg_philox_multiply(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
    /* From a 64-bit product nvcc 13.0 makes an addition of 0 too, and then computes each round's key anew. */
    kg_philox_product product = {__umulhi(a, b), a * b};
#else
    uint64_t whole = (uint64_t)a * b;
    kg_philox_product product = {(uint32_t)(whole >> 32), (uint32_t)whole};
#endif
    return product;
}

KG_INLINE kg_philox_block kg_philox_round(kg_philox_block in, uint64_t key, uint32_t round) {
    uint32_t key0 = (uint32_t)key + round * 0x9E3779B9U, key1 = (uint32_t)(key >> 32) + round * 0xBB67AE85U;
    kg_philox_product first = kg_philox_multiply(in.w0, 0xD2511F53U),
                      second = kg_philox_multiply(in.w2, 0xCD9E8D57U);
    kg_philox_block out = {second.high ^ in.w1 ^ key0, second.low, first.high ^ in.w3 ^ key1, first.low};
    return out;
}

KG_INLINE kg_philox_block kg_philox_two_rounds(kg_philox_block in, uint64_t key, uint32_t round) {
    return kg_philox_round(kg_philox_round(in, key, round), key, round + 1);
}

/* The 128-bit counter is `low`, then `high`. An inner loop would keep the caller's from vectorising. */
KG_INLINE kg_philox_block kg_philox(uint64_t key, uint64_t low, uint64_t high) {
    kg_philox_block block = {(uint32_t)low, (uint32_t)(low >> 32), (uint32_t)high, (uint32_t)(high >> 32)};
    block = kg_philox_two_rounds(block, key, 0);
    block = kg_philox_two_rounds(block, key, 2);
    block = kg_philox_two_rounds(block, key, 4);
    block = kg_philox_two_rounds(block, key, 6);
    return kg_philox_two_rounds(block, key, 8);
}

#endif
