/* Software prefetching of dense inputs into the L2 cache. kernels/cuda/prefetch.c plans it. */
#ifndef KGEN_KERNEL_CUDA_PREFETCH_H
#define KGEN_KERNEL_CUDA_PREFETCH_H
#include <kgen/kernel/cuda/stage.h>

namespace kg {

/* A block has loads in flight for only part of its life, which leaves the memory system idle at times. So
 * each block prefetches the input of a later one. */
KG_INLINE void prefetch_inputs(const kg_cuda_plan &plan) {
    KG_UNROLL
    for (const kg_cuda_prefetch &run : plan.prefetches) {
        if (kg_block_x() >= run.blocks) return;
        int64_t start = run.start + int64_t(kg_block_x()) * run.bytes;
        KG_NO_UNROLL
        for (uint32_t at = kg_thread() * KG_LINE_BYTES; at < run.bytes;
             at += kg_block_threads() * KG_LINE_BYTES)
            kg_prefetch_line(start + at);
    }
}

} // namespace kg
#endif
