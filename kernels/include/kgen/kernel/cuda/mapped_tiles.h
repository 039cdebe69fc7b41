/* Brings plain matrices into shared memory by Hopper's copy engine, in place of operands.h.
 *
 * One thread asks for a box of each matrix, which arrives with zeros past the edges. A barrier in shared
 * memory counts the bytes of each buffer. The engine cannot transpose, so a tile runs the same way as its
 * array. It swizzles halves. For other types the box is a little longer than a line, which makes the padding.
 */
#ifndef KGEN_KERNEL_CUDA_MAPPED_TILES_H
#define KGEN_KERNEL_CUDA_MAPPED_TILES_H
#include <kgen/kernel/cuda/multipliers.h>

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

template <class Stage, class Left, class Right, int Buffers> struct mapped_pipeline {
    struct buffer {
        Left left;
        Right right;
    } buffers[Buffers];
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

    KG_MEMBER buffer &await(unsigned step) {
        kg_await_arrival(&arrivals[step % Buffers], step / Buffers % 2);
        return buffers[step % Buffers];
    }
};

/* Lets a plain_multiplier of 8 by 8 totals take such tiles, four indices of the depth at a time. Along the
 * depth, neighbouring lanes have neighbouring lines, so that their vectors lie in different banks. */
template <class Stage, class Shape> struct ordered_steps {
    using multiplier = plain_multiplier<Stage, Shape>;
    using left_run = shared_run<typename Stage::left_operands, 4>;
    using right_run = shared_run<typename Stage::right_operands, 4>;

    static KG_MEMBER unsigned row(int i, bool along_depth) {
        return Shape::first_row() + (along_depth ? 4 * i + multiplier::lane_down()
                                                 : multiplier::lefts::place(multiplier::lane_down(), i));
    }
    static KG_MEMBER unsigned column(int j, bool along_depth) {
        return Shape::first_column() + (along_depth
                                            ? 8 * j + multiplier::lane_across()
                                            : multiplier::rights::place(multiplier::lane_across(), j));
    }

    /* Vector `n` of a side has, in order of its items, these lines and indices of the depth. */
    template <bool AlongDepth> static constexpr KG_MEMBER int line_of(int n, int v) {
        return AlongDepth ? n : n % 2 * 4 + v;
    }
    template <bool AlongDepth> static constexpr KG_MEMBER int index_of(int n, int v) {
        return AlongDepth ? v : n / 2;
    }

    template <bool Left, bool Right, class Buffer>
    static KG_MEMBER void take_four(const typename Stage::env &env, multiplier &warp, Buffer &buffer, int k) {
        typename Stage::left_operands left[8][4];
        KG_UNROLL
        for (int n = 0; n < 8; n++) {
            const auto run = *reinterpret_cast<const left_run *>(
                buffer.left.at(row(line_of<Left>(n, 0), Left), k + index_of<Left>(n, 0), Left));
            KG_UNROLL
            for (int v = 0; v < 4; v++) left[line_of<Left>(n, v)][index_of<Left>(n, v)] = run.items[v];
        }
        KG_UNROLL
        for (int n = 0; n < 8; n++) {
            const auto run = *reinterpret_cast<const right_run *>(
                buffer.right.at(column(line_of<Right>(n, 0), Right), k + index_of<Right>(n, 0), Right));
            KG_UNROLL
            for (int i = 0; i < 32; i++) {
                const int v = i / 8, r = v % 2 ? 7 - i % 8 : i % 8;
                auto &total = warp.totals[8 * r + line_of<Right>(n, v)];
                total = Stage::accumulate(env, total, left[r][index_of<Right>(n, v)], run.items[v]);
            }
        }
    }

    /* The depth is a multiple of 4. */
    template <class Buffer>
    static KG_MEMBER void step(const parameters<Stage> &p, multiplier &warp, Buffer &buffer, int depth) {
        const auto &env = environment<Stage>(p);
        with_orders(p.contraction, [&](auto left, auto right) {
            KG_UNROLL_BY(Stage::term_cost == 1 ? 2 : 1)
            for (int k = 0; k < depth; k += 4) take_four<left.value, right.value>(env, warp, buffer, k);
        });
    }

    template <class Matrix>
    static KG_MEMBER void store(const parameters<Stage> &p, const multiplier &warp, Matrix &matrix) {
        KG_UNROLL
        for (int i = 0; i < 64; i++)
            matrix[row(i / 8, p.contraction.along_depth[KG_ROWS])]
                  [column(i % 8, p.contraction.along_depth[KG_COLUMNS])] = warp.totals[i];
    }
};

} // namespace kg
#endif
