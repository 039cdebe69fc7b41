/* Running a tile speculatively. A branch for each element, as for a guarded gather or a division's slow path,
 * keeps the compiler from overlapping a thread's elements. So a thread first runs the stage's speculative
 * body, which has none. In the rare case that one of its results may be wrong, it drops them all, and runs
 * the ordinary body. Both give the same bits. */
#ifndef KGEN_KERNEL_CUDA_SPECULATION_H
#define KGEN_KERNEL_CUDA_SPECULATION_H
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage> KG_INLINE bool may_speculate(const map_parameters<Stage> &p) {
    return !Stage::gathers_speculatively || p.plan.speculates;
}

/* As run_body, for a cursor with a valid element. If it returns false it has stored nothing, and what `see`
 * was given is void. */
template <int Vectors, int Lanes, class Along, class Stage, class See>
KG_INLINE bool try_body(const map_parameters<Stage> &p, const cursor<Stage> &at, See see) {
    const auto &env = environment(p);
    registers<typename Stage::loads, Vectors, Lanes, Along> loads;
    registers<typename Stage::stores, Vectors, Lanes> stores;
    loads.load(p, at);
    /* Where vectors are rows and lanes are columns, a diagonal may speak for all the elements. */
    constexpr bool by_diagonal = Stage::fails_by_row_or_column && !(Along::vector_axes & Along::lane_axes);
    bool holds = true;
    KG_UNROLL
    for (int i = 0; i < Vectors * Lanes; i++) {
        const int u = i / Lanes, v = i % Lanes;
        bool failed = false;
        auto out = Stage::speculative_body(env, failed, loads.template get<typename Stage::in>(i));
        if (!by_diagonal || u == v % Vectors || v == u % Lanes) holds &= !failed;
        see(i, out);
        stores.set(i, out);
    }
    if (holds) stores.store(p, at);
    return holds;
}

/* Runs a body that only stores. After a failure it takes the elements one by one, to keep the code small. */
template <int Vectors, int Lanes, class Along = along<>, class Stage>
KG_INLINE void map_body(const map_parameters<Stage> &p, const cursor<Stage> &at) {
    auto ignore = [](int, const auto &) {};
    if constexpr (!Stage::speculates) {
        run_body<Vectors, Lanes, Along>(p, at, ignore);
    } else if (at.valid && !(may_speculate(p) && try_body<Vectors, Lanes, Along>(p, at, ignore))) {
        KG_NO_UNROLL
        for (uint32_t left = at.valid; left; left &= left - 1)
            run_body<1, 1>(p, at.template element<Lanes>(p, kg_lowest_bit(left)), ignore);
    }
}

/* Takes a thread of a reduction through its first tiles, as long as they are full and `attempt(cursor)`
 * succeeds, and returns the tile at which it is to go on as usual. Their elements need no mask, and along one
 * axis each lies a fixed step from the last. `outer_elements` are the thread's, and must all be valid. */
template <int Vectors, int Lanes, int Elements, class Stage, class Attempt>
KG_INLINE uint32_t try_full_tiles(const map_parameters<Stage> &p, const cursor<Stage> &outer_elements,
                                  Attempt attempt) {
    const kg_cuda_axis &axis = p.axes[Stage::outer_axes];
    uint32_t tile = kg_block_y();
    if (!may_speculate(p) || p.plan.inner.rank != 1 || tile >= axis.full_tiles) return tile;
    cursor<Stage> at = inner<Stage>::template locate<Vectors, Lanes>(p, outer_elements, tile);
    at.valid = low_bits<Elements>;
    at.whole = true;
    KG_NO_UNROLL
    for (; tile < axis.full_tiles && attempt(at); tile += kg_blocks_y())
        at.advance(p, KG_CUDA_STRIDES + Stage::outer_axes, int64_t(kg_blocks_y()) << axis.span_bits);
    return tile;
}

} // namespace kg
#endif
