/* Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3". */
#ifndef KGEN_KERNEL_MATH_PHILOX_H
#define KGEN_KERNEL_MATH_PHILOX_H
#include <kgen/kernel/portable.h>
#include <stdint.h>

typedef struct kg_philox_block {
    uint32_t w0, w1, w2, w3;
} kg_philox_block;

KG_INLINE kg_philox_block kg_philox_round(kg_philox_block in, uint64_t key, uint32_t round) {
    uint32_t key0 = (uint32_t)key + round * 0x9E3779B9U, key1 = (uint32_t)(key >> 32) + round * 0xBB67AE85U;
    uint64_t first = (uint64_t)in.w0 * 0xD2511F53U, second = (uint64_t)in.w2 * 0xCD9E8D57U;
    kg_philox_block out = {(uint32_t)(second >> 32) ^ in.w1 ^ key0, (uint32_t)second,
                           (uint32_t)(first >> 32) ^ in.w3 ^ key1, (uint32_t)first};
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
