/* A reduction over windows and its halo, in one launch. Each block runs its tile of the interior, and then a
 * slice of the halo. Both are numbered in the order of memory, so the slice lies about where the tile does,
 * and is in the cache. In a launch of its own, the halo would fetch both ends of every row from memory again.
 */
#ifndef KGEN_KERNEL_CUDA_WINDOWS_H
#define KGEN_KERNEL_CUDA_WINDOWS_H
#include <kgen/kernel/cuda/map.h>
#include <kgen/kernel/cuda/reduce.h>

namespace kg {

template <class Interior, class Halo> struct windows_with_halo {
    struct both {
        parameters<Interior> interior;
        parameters<Halo> halo;
    };
    static constexpr int thread_bits = reduce<Interior>::shape.thread_bits,
                         resident_blocks = reduce<Interior>::resident_blocks;

    static KG_MEMBER void run(const both &p) {
        reduce<Interior>::run_short(p.interior);
        const kg_cuda_tiling &halo = p.halo.plan.outer;
        uint32_t first = kg_block_x() * halo.tiles_per_slice;
        KG_NO_UNROLL
        for (uint32_t own = kg_thread(); own < halo.tiles_per_slice && first + own < halo.tiles;
             own += 1u << thread_bits)
            map<Halo>::run_halo_element(p.halo, first + own);
    }
};

} // namespace kg
#endif
