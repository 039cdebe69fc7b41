/* Maps: a block to a tile, with all of a thread's loads before its first store. */
#ifndef KGEN_KERNEL_CUDA_MAP_H
#define KGEN_KERNEL_CUDA_MAP_H
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage> struct map {
    static constexpr kg_cuda_shape shape = shape_for<Stage>({Stage::loads::bytes, 160, 160, 16, 2});
    static constexpr int resident_blocks = 1;
    static constexpr int packs = shape.packs, items = shape.items;

    static KG_MEMBER void run(const parameters<Stage> &p) {
        /* Only a counted space has fewer blocks than tiles. */
        uint32_t live = outer<Stage>::live_tiles(p);
        KG_NO_UNROLL
        for (uint32_t tile = kg_block_x(); tile < live; tile += kg_blocks_x())
            run_body<packs, items>(p, outer<Stage>::template locate<packs, items>(p, origin(p), tile),
                                   [](int, const auto &) {});
    }
};

} // namespace kg
#endif
