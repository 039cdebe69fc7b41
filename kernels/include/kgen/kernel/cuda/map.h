/* Maps: a block to a tile, with all of a thread's loads before its first store. */
#ifndef KGEN_KERNEL_CUDA_MAP_H
#define KGEN_KERNEL_CUDA_MAP_H
#include <kgen/kernel/cuda/prefetch.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage> struct map {
    using loads = typename Stage::loads;

    /* A map is separable if each input belongs to a column, which is a place on the last axis, or to a row.
     * With items along that axis and packs along another, a thread does the work for each only once. */
    template <bool Column> struct side {
        template <class Access> static constexpr bool has = Column == (Access::axes == Stage::last_axis);
    };
    static constexpr bool separable = Stage::separable;

    static constexpr kg_cuda_shape describe() {
        /* Finding its place costs a thread over 100 instructions, which more elements repay. But each tap of
         * each element takes a register. */
        register_budget want = has_taps<Stage>
                                   ? register_budget{loads::bytes, 160, 256, loads::count <= 8 ? 8 : 4, 2}
                                   : register_budget{loads::bytes, 160, 160, 16, separable ? 4 : 2};
        kg_cuda_shape s = shape_for<Stage>(want, 2048);
        s.separable = separable;
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    /* Unless it is told that registers are plenty, the compiler waits for some taps before it loads the rest.
     */
    static constexpr int resident_blocks = has_taps<Stage> ? 1 : 0;
    static constexpr int vectors = shape.vectors, lanes = shape.lanes;

    template <class... Accesses>
    static KG_MEMBER bool tile_separates(const parameters<Stage> &p, accesses<Accesses...>) {
        return (... && (p.rows[side<true>::template has<Accesses> ? KG_CUDA_VECTOR_STEP : KG_CUDA_LANE_STEP]
                              [Accesses::index] == 0));
    }

    static KG_MEMBER void run_separated(const parameters<Stage> &p, const place<Stage> &at) {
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

    static KG_MEMBER void run_tile(const parameters<Stage> &p, const place<Stage> &at) {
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
        if constexpr (loads::bytes > 0) fetch_ahead(p.plan);
        uint32_t tile = kg_block_x();
        KG_NO_UNROLL
        do {
            run_tile(p, outer<Stage>::template locate<vectors, lanes>(p, origin(p), tile));
            /* Only a counted space has fewer blocks than tiles. */
            tile += kg_blocks_x();
        } while (tile < p.plan.outer.tiles && tile < outer<Stage>::live_tiles(p));
    }
};

} // namespace kg
#endif
