/* Software prefetching of dense inputs into the L2 cache. kernels/cuda/prefetch.c plans it. */
#ifndef KGEN_KERNEL_CUDA_PREFETCH_H
#define KGEN_KERNEL_CUDA_PREFETCH_H
#include <kgen/kernel/cuda/stage.h>

namespace kg {

/* A block has loads in flight for only part of its life, which leaves the memory system idle at times. So
 * each block prefetches the input of a later one. `block` counts each step of a grid-stride loop as a block.
 */
KG_INLINE void prefetch_inputs(const kg_cuda_plan &plan, uint32_t block = kg_block_x()) {
    KG_UNROLL
    for (const kg_cuda_prefetch &run : plan.prefetches) {
        if (block >= run.blocks) return;
        int64_t start = run.start + int64_t(block) * run.bytes;
        KG_NO_UNROLL
        for (uint32_t at = kg_thread() * KG_LINE_BYTES; at < run.bytes;
             at += kg_block_threads() * KG_LINE_BYTES)
            kg_prefetch_line(start + at);
    }
}

} // namespace kg
#endif
