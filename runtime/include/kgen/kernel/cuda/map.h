/* Maps: a block to a tile, with all of a thread's loads before its first store. */
#ifndef KGEN_KERNEL_CUDA_MAP_H
#define KGEN_KERNEL_CUDA_MAP_H
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage> struct map {
    static constexpr kg_cuda_shape shape =
        shape_for<Stage>({Stage::loads::bytes, 160, 160, has_taps<Stage> ? 4 : 16, 2});
    /* Unless it is told that registers are plenty, the compiler waits for some taps before it loads the rest.
     */
    static constexpr int resident_blocks = has_taps<Stage> ? 1 : 0;
    static constexpr int packs = shape.packs, items = shape.items;

    static KG_MEMBER void run(const parameters<Stage> &p) {
        uint32_t tile = kg_block_x();
        KG_NO_UNROLL
        do {
            run_body<packs, items>(p, outer<Stage>::template locate<packs, items>(p, origin(p), tile),
                                   [](int, const auto &) {});
            /* Only a counted space has fewer blocks than tiles. */
            tile += kg_blocks_x();
        } while (tile < p.plan.outer.tiles && tile < outer<Stage>::live_tiles(p));
    }
};

} // namespace kg
#endif
