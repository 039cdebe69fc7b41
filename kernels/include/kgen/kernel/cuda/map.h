/* Maps: elementwise ops, stencils and gathers. A block takes one tile at a time. Each thread issues all its
 * loads, runs the body on each of its elements, and then stores, so that many loads are in flight at once.
 * The kernel knows one general form of tile (tiling.h); the host picks the tile for each call from the real
 * strides. */
#ifndef KGEN_KERNEL_CUDA_MAP_H
#define KGEN_KERNEL_CUDA_MAP_H
#include <kgen/kernel/cuda/byte_stencils.h>
#include <kgen/kernel/cuda/prefetch.h>
#include <kgen/kernel/cuda/speculation.h>
#include <kgen/kernel/cuda/transpose.h>

namespace kg {

template <class Stage> struct map {
    using loads = typename Stage::loads;

    /* A map is separable if its loads mostly depend either on the last axis alone (a column) or only on the
     * other axes (a row), as in a resize or a batch norm. A thread's lanes then lie along the last axis and
     * its vectors along another, so it loads, and computes, what belongs to a row or to a column only once.
     */
    using separated = along<~Stage::last_axis, Stage::last_axis>;
    struct of_both {
        template <class Group>
        static constexpr bool has = (Group::axes & Stage::last_axis) && Group::axes != Stage::last_axis;
    };
    static constexpr bool separable = Stage::separable;
    static constexpr bool shifts_words = !separable && byte_stencil<Stage>::lanes > 0;

    static constexpr kg_cuda_shape tile() {
        /* Locating its elements costs a thread over 100 instructions, which more elements amortise. But a
         * stencil needs a register for each tap of each element. */
        register_budget want = has_taps<Stage>
                                   ? register_budget{loads::bytes, 160, 256, loads::count <= 8 ? 8 : 4, 2}
                                   : register_budget{loads::bytes, 160, 160, 16, separable ? 4 : 2};
        /* Narrow results leave room for more elements. */
        if (separable && Stage::gathers_speculatively && Stage::stores::bytes <= 2)
            want.max_lanes = 32, want.max_vectors = 8;
        if (int own = loads::template bytes_of<of_both>; separable && own) want = {own, 64, 128, 32, 8};
        kg_cuda_shape s = shape_for<Stage>(want, 2048);
        s.separable = separable;
        s.shifts_words = shifts_words;
        if (shifts_words) s.vectors = byte_stencil<Stage>::vectors, s.lanes = byte_stencil<Stage>::lanes;
        return s;
    }
    static constexpr int vectors = tile().vectors, lanes = tile().lanes;

    /* The shared memory that each thread needs to transpose large records. */
    static constexpr int buffer_bytes =
        separable ? 0 : transposition_bytes<lanes>(loads{}, typename Stage::stores{});

    /* Keeping its cursor from tile to tile costs a thread registers. Gathers and wide stencils need those
     * more, and one axis is cheap to locate. */
    static constexpr bool leaps = Stage::outer_axes > 1 && Stage::last_axis > 1 && !Stage::gathered_arrays &&
                                  !Stage::is_specialisation && !buffer_bytes && loads::count <= 9;

    static constexpr kg_cuda_shape describe() {
        kg_cuda_shape s = tile();
        s.leaps = leaps;
        while (buffer_bytes << s.thread_bits > transposition_memory) s.thread_bits--;
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    /* The second argument of __launch_bounds__. 1 tells the compiler that registers are plentiful; otherwise
     * it saves some by waiting for a stencil's first taps before it loads the rest. But a thread has so few
     * bytes of narrow taps that the device needs many threads. */
    static constexpr int blocks_for_taps() {
        if (shifts_words) return loads::count <= 5 ? 6 : loads::count <= 12 ? 4 : 2;
        return loads::bytes <= 2 * loads::count && loads::count <= 9 && Stage::cost <= 32 ? 8 : 1;
    }
    /* With no branch to stop it, the compiler would spend registers on all of a separable tile's gathers at
     * once. */
    static constexpr int resident_blocks = at_most(has_taps<Stage>                  ? blocks_for_taps()
                                                   : separable && Stage::speculates ? 4
                                                                                    : 0);

    template <class... Groups>
    static KG_MEMBER bool tile_separates(const parameters<Stage> &p, accesses<Groups...>) {
        return (... && (of_both::template has<Groups> ||
                        p.rows[Groups::axes == Stage::last_axis ? KG_CUDA_VECTOR_STEP : KG_CUDA_LANE_STEP]
                              [Groups::column] == 0));
    }

    static KG_MEMBER void run_tile(const parameters<Stage> &p, const cursor<Stage> &at) {
        if constexpr (shifts_words) {
            byte_stencil<Stage>::run_tile(p, at);
        } else if constexpr (buffer_bytes > 0) {
            constexpr int warp_vectors = buffer_bytes * KG_WARP / KG_CUDA_VECTOR_BYTES;
            KG_SHARED(buffers, word_vector<uint32_t, 4>[(1 << shape.thread_bits) / KG_WARP][warp_vectors]);
            run_body_transposed<vectors, lanes>(p, at, buffers[warp_in_block()]);
        } else if constexpr (!separable) {
            map_body<vectors, lanes>(p, at);
        } else if (!tile_separates(p, loads{})) {
            constexpr int few = vectors < 2 ? vectors : 2;
            KG_NO_UNROLL
            for (int u = 0; u < vectors; u += few)
                run_body<few, lanes>(p, at.template vector<lanes, few>(p, u), [](int, const auto &) {});
        } else {
            map_body<vectors, lanes, separated>(p, at);
        }
    }

    /* A grid-stride loop, in which a thread locates its elements only for the first tile, and at an edge. */
    static KG_MEMBER void run_leaping(const parameters<Stage> &p) {
        const kg_cuda_grid_loop &loop = p.plan.loop;
        uint32_t tile = kg_block_x() << p.plan.flat_bits | (p.plan.flat_bits ? kg_thread() : 0);
        if (tile >= loop.stride) return;
        KG_NO_UNROLL
        do {
            cursor<Stage> at = outer<Stage>::template locate<vectors, lanes>(p, origin(p), tile);
            KG_NO_UNROLL
            do {
                if constexpr (loads::bytes > 0) prefetch_inputs(p.plan, tile >> p.plan.flat_bits);
                at.valid |= kg_opaque_zero(tile);
                run_tile(p, at);
                tile += loop.stride;
                at.advance(p, KG_CUDA_STRIDES, loop.leap);
            } while (tile < loop.steady_tiles);
        } while (tile < p.plan.outer.tiles && tile < outer<Stage>::live_tiles(p));
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        if constexpr (leaps) {
            run_leaping(p);
        } else {
            if constexpr (loads::bytes > 0) prefetch_inputs(p.plan);
            uint32_t tile = kg_block_x();
            KG_NO_UNROLL
            do {
                run_tile(p, outer<Stage>::template locate<vectors, lanes>(p, origin(p), tile));
                /* This repeats only if the length is a count on the device, for which the host launches fewer
                 * blocks than there may be tiles. */
                tile += kg_blocks_x();
            } while (tile < p.plan.outer.tiles && tile < outer<Stage>::live_tiles(p));
        }
    }

    /* A halo is too thin for tiles, so a tile is one element, and a thread takes one. */
    static KG_MEMBER void run_halo(const parameters<Stage> &p) {
        kg_admit_later_work();
        uint32_t number = kg_block_x() << shape.thread_bits | kg_thread();
        if (number < p.plan.outer.tiles) run_halo_element(p, number);
    }

    static KG_MEMBER void run_halo_element(const parameters<Stage> &p, uint32_t number) {
        cursor<Stage> at = origin(p);
        bool is_inside = true; /* along the axes so far */
        KG_NO_UNROLL
        for (int a = 0; a < p.plan.outer.rank; a++) {
            const kg_cuda_halo_axis &axis = p.halo[a];
            int64_t first = 0;
            is_inside = is_inside && number >= axis.before;
            if (is_inside) {
                number -= axis.before;
                is_inside = number < axis.beside;
                first = is_inside ? axis.begin : axis.end;
                number -= is_inside ? 0 : axis.beside;
            }
            kg_cuda_divisor size = is_inside ? axis.rim : axis.slab;
            uint32_t steps = divide(number, size);
            number -= steps * size.value;
            at.advance(p, KG_CUDA_STRIDES + a, first + steps);
        }
        run_body<1, 1>(p, at, [](int, const auto &) {});
    }
};

} // namespace kg
#endif
