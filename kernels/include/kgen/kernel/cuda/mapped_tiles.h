/* Brings plain matrices into shared memory by Hopper's copy engine, in place of operands.h.
 *
 * One thread asks for a box of each matrix, which arrives with zeros past the edges. A barrier in shared
 * memory counts the bytes of each buffer. The engine cannot transpose, so it serves only tensor cores, whose
 * tiles run the same way as their arrays. It swizzles halves. For other types the box is a little longer than
 * a line, which makes the padding.
 */
#ifndef KGEN_KERNEL_CUDA_MAPPED_TILES_H
#define KGEN_KERNEL_CUDA_MAPPED_TILES_H
#include <kgen/kernel/cuda/operands.h>

namespace kg {

/* The elements of a box along its lines, and its lines. */
template <class Tile> struct box_of {
    template <bool AlongDepth> static constexpr uint16_t length = AlongDepth ? Tile::depth + 4 : Tile::line;
    template <bool AlongDepth> static constexpr uint16_t lines = AlongDepth ? Tile::width : Tile::depth;
    static constexpr unsigned count = 1;
};
template <class T, int Width> struct box_of<swizzled_tile<T, Width>> {
    template <bool> static constexpr uint16_t length = 64;
    template <bool> static constexpr uint16_t lines = 64;
    static constexpr unsigned count = Width / 64;
};

template <class Stage, class Buffer, int Buffers> struct mapped_pipeline {
    using Left = decltype(Buffer::left);
    using Right = decltype(Buffer::right);
    Buffer buffers[Buffers];
    uint64_t arrivals[Buffers];

    KG_MEMBER void start() {
        if (kg_thread() < Buffers) kg_start_arrivals(&arrivals[kg_thread()]);
        kg_sync_block();
    }

    template <class Tile> static KG_MEMBER uint32_t bytes(const parameters<Stage> &p, int side) {
        using box = box_of<Tile>;
        return box::count * sizeof(typename Tile::element) *
               (p.contraction.along_depth[side] ? box::template length<true> * box::template lines<true>
                                                : box::template length<false> * box::template lines<false>);
    }

    /* No warp may still be using the step's buffer. */
    KG_MEMBER void load(const parameters<Stage> &p, const tile_place &own, unsigned step) {
        uint64_t *arrival = &arrivals[step % Buffers];
        const uint32_t k = part_begin<Stage>(p) + Left::depth * step;
        auto copy = [&](auto &tile, int side) {
            const bool along_depth = p.contraction.along_depth[side];
            KG_UNROLL
            for (unsigned box = 0; box < box_of<std::remove_reference_t<decltype(tile)>>::count; box++) {
                const uint32_t across = own.first[side] + 64 * box;
                kg_copy_box(tile.at(64 * box, 0, true), &p.tensor_maps[side], along_depth ? k : across,
                            along_depth ? across : k, p.contraction.is_batched[side] ? own.product : 0,
                            arrival);
            }
        };
        kg_expect_bytes(arrival, bytes<Left>(p, KG_ROWS) + bytes<Right>(p, KG_COLUMNS));
        copy(buffers[step % Buffers].left, KG_ROWS);
        copy(buffers[step % Buffers].right, KG_COLUMNS);
    }

    KG_MEMBER Buffer &await(unsigned step) {
        kg_await_arrival(&arrivals[step % Buffers], step / Buffers % 2);
        return buffers[step % Buffers];
    }
};

} // namespace kg
#endif
