/* Brings plain matrices of halves into shared memory by Hopper's copy engine, in place of operands.h.
 *
 * One thread asks for each box of 64 by 64, which arrives swizzled, and with zeros past the edges. A barrier
 * in shared memory counts the bytes of each buffer. Two blocks whose tiles lie one above the other form a
 * cluster. Each then loads half of the right operands for both, since the L2 cache could not feed them apart.
 */
#ifndef KGEN_KERNEL_CUDA_MAPPED_TILES_H
#define KGEN_KERNEL_CUDA_MAPPED_TILES_H
#include <kgen/kernel/cuda/operands.h>

namespace kg {

template <class Stage, class Buffer, int Buffers> struct mapped_pipeline {
    Buffer buffers[Buffers];
    uint64_t arrivals[Buffers];

    KG_MEMBER void start() {
        if (kg_thread() < Buffers) kg_start_arrivals(&arrivals[kg_thread()]);
        kg_sync_cluster<true>();
    }

    /* No block of the cluster may still be using the step's buffer. */
    KG_MEMBER void load(const parameters<Stage> &p, const tile_place &own, unsigned step) {
        Buffer &buffer = buffers[step % Buffers];
        uint64_t *arrival = &arrivals[step % Buffers];
        const uint32_t k = part_begin<Stage>(p) + 64 * step;
        auto copy = [&](auto &tile, int side, unsigned box, bool to_both) {
            const uint32_t across = own.first[side] + 64 * box;
            const bool along_depth = p.contraction.along_depth[side];
            kg_copy_box(tile.lines[64 * box], &p.tensor_maps[side], along_depth ? k : across,
                        along_depth ? across : k, p.contraction.is_batched[side] ? own.product : 0, arrival,
                        to_both);
        };
        constexpr unsigned lefts = decltype(buffer.left)::width / 64,
                           rights = decltype(buffer.right)::width / 64;
        kg_expect_bytes(arrival, sizeof buffer);
        KG_UNROLL
        for (unsigned box = 0; box < lefts; box++) copy(buffer.left, KG_ROWS, box, false);
        KG_UNROLL
        for (unsigned box = 0; box < rights; box++)
            if (!p.contraction.is_paired || box % 2 == kg_block_x() % 2)
                copy(buffer.right, KG_COLUMNS, box, p.contraction.is_paired);
    }

    KG_MEMBER Buffer &await(unsigned step) {
        kg_await_arrival(&arrivals[step % Buffers], step / Buffers % 2);
        return buffers[step % Buffers];
    }
};

} // namespace kg
#endif
