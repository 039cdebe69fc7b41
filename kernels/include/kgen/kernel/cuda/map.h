/* Maps: elementwise ops, stencils and gathers. A block takes one tile. Each thread issues all its loads, runs
 * the body on each of its elements, and then stores, so that many loads are in flight at once. The kernel
 * knows one general form of tile (tiling.h); the host picks the tile for each call from the real strides. */
#ifndef KGEN_KERNEL_CUDA_MAP_H
#define KGEN_KERNEL_CUDA_MAP_H
#include <kgen/kernel/cuda/prefetch.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage> struct map {
    using loads = typename Stage::loads;

    /* A map is separable if each load depends either on the last axis alone (a column) or only on the other
     * axes (a row), as in a resize. A thread's lanes then lie along the last axis and its vectors along
     * another, so it loads, and computes, what belongs to a row or to a column only once. */
    template <bool Column> struct side {
        template <class Access> static constexpr bool has = Column == (Access::axes == Stage::last_axis);
    };
    static constexpr bool separable = Stage::separable;

    static constexpr kg_cuda_shape describe() {
        /* Locating its elements costs a thread over 100 instructions, which more elements amortise. But a
         * stencil needs a register for each tap of each element. */
        register_budget want = has_taps<Stage>
                                   ? register_budget{loads::bytes, 160, 256, loads::count <= 8 ? 8 : 4, 2}
                                   : register_budget{loads::bytes, 160, 160, 16, separable ? 4 : 2};
        kg_cuda_shape s = shape_for<Stage>(want, 2048);
        s.separable = separable;
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    /* The second argument of __launch_bounds__. 1 tells the compiler that registers are plentiful; otherwise
     * it saves some by waiting for a stencil's first taps before it loads the rest. */
    static constexpr int resident_blocks = has_taps<Stage> ? 1 : 0;
    static constexpr int vectors = shape.vectors, lanes = shape.lanes;

    template <class... Accesses>
    static KG_MEMBER bool tile_separates(const parameters<Stage> &p, accesses<Accesses...>) {
        return (... && (p.rows[side<true>::template has<Accesses> ? KG_CUDA_VECTOR_STEP : KG_CUDA_LANE_STEP]
                              [Accesses::index] == 0));
    }

    static KG_MEMBER void run_separated(const parameters<Stage> &p, const cursor<Stage> &at) {
        registers<loads, vectors, 1, side<false>> rows;
        registers<loads, 1, lanes, side<true>> columns;
        registers<typename Stage::stores, vectors, lanes> stores;
        rows.load(p, at.template first_lanes<vectors, lanes>());
        columns.load(p, at.template vector<lanes>(p, 0));
        KG_UNROLL
        for (int i = 0; i < vectors * lanes; i++) {
            auto in = columns.get(i % lanes, rows.template get<typename Stage::in>(i / lanes));
            stores.set(i, Stage::body(p.env, in));
        }
        stores.store(p, at);
    }

    static KG_MEMBER void run_tile(const parameters<Stage> &p, const cursor<Stage> &at) {
        if constexpr (!separable) {
            run_body<vectors, lanes>(p, at, [](int, const auto &) {});
        } else if (!tile_separates(p, loads{})) {
            constexpr int few = vectors < 2 ? vectors : 2;
            KG_NO_UNROLL
            for (int u = 0; u < vectors; u += few)
                run_body<few, lanes>(p, at.template vector<lanes, few>(p, u), [](int, const auto &) {});
        } else if (at.valid) {
            run_separated(p, at);
        }
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        if constexpr (loads::bytes > 0) prefetch_inputs(p.plan);
        uint32_t tile = kg_block_x();
        KG_NO_UNROLL
        do {
            run_tile(p, outer<Stage>::template locate<vectors, lanes>(p, origin(p), tile));
            /* A grid-stride loop. It repeats only if the length is a count on the device, for which the host
             * launches fewer blocks than there may be tiles. */
            tile += kg_blocks_x();
        } while (tile < p.plan.outer.tiles && tile < outer<Stage>::live_tiles(p));
    }
};

} // namespace kg
#endif
