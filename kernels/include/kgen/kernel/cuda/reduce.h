/* Reductions along axes, in one launch.
 *
 * A team of threads (fold.h) reduces each outer element: every thread accumulates its share of the inner
 * tiles, and a tree reduction combines the threads. If there are too few outer elements to fill the device,
 * each is also split over the blocks along y, and the last block combines the others' totals in a fixed
 * order. There are no atomics, so the result is reproducible. */
#ifndef KGEN_KERNEL_CUDA_REDUCE_H
#define KGEN_KERNEL_CUDA_REDUCE_H
#include <kgen/kernel/cuda/look_back.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage> struct reduce {
    using state = typename Stage::state;

    static constexpr kg_cuda_shape describe() {
        int max_lanes = sizeof(state) > 64 ? 4 : 32;
        kg_cuda_shape s = shape_for<Stage>({Stage::loads::bytes, 64, 128, max_lanes, 4});
        s.look_back_words = look_back_words<state>;
        s.shares_warps = Stage::has_outer && sizeof(state) <= 64;
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    static constexpr int resident_blocks = 0;
    static constexpr int vectors = shape.vectors, lanes = shape.lanes;

    static KG_MEMBER void run(const parameters<Stage> &p) {
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        cursor<Stage> row = Stage::has_outer ? outer_element(p, kg_block_x()) : origin(p);

        accumulator<Stage> sum(p.env);
        uint32_t live = inner<Stage>::live_tiles(p);
        KG_NO_UNROLL
        for (uint32_t tile = kg_block_y(); tile < live; tile += kg_blocks_y()) {
            cursor<Stage> at = inner<Stage>::template locate<vectors, lanes>(p, row, tile);
            state partial = Stage::identity(p.env);
            run_body<vectors, lanes>(p, at, [&](int i, const auto &out) {
                if (i == 0)
                    partial = out.value;
                else if (at.has(i))
                    partial = Stage::combine(p.env, partial, out.value);
            });
            sum.add(p.env, partial);
        }
        state total =
            fold_team<Stage, threads, shape.shares_warps>(p.env, sum.total(p.env), p.team.team_mask);
        if (kg_blocks_y() > 1 && !gather_blocks<Stage, shape.shares_warps>(p.env, p.team, total)) return;
        if (!(kg_thread() & p.team.team_mask)) run_epilogue<1, 1>(p, row, [&](int) { return total; });
    }

    /* For rows too short to keep a thread busy: each of a thread's vectors is a different row. */
    static KG_MEMBER void run_short(const parameters<Stage> &p) {
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        cursor<Stage> rows = outer<Stage>::template locate<vectors, 1>(p, origin(p), kg_block_x());
        state totals[vectors];
        KG_UNROLL
        for (int u = 0; u < vectors; u++) totals[u] = Stage::identity(p.env);
        uint32_t live = inner<Stage>::live_tiles(p);
        KG_NO_UNROLL
        for (uint32_t tile = 0; tile < live; tile++) {
            cursor<Stage> at = vector_of_each<vectors, lanes>(p, rows, tile);
            run_body<vectors, lanes>(p, at, [&](int i, const auto &out) {
                if (at.has(i)) totals[i / lanes] = Stage::combine(p.env, totals[i / lanes], out.value);
            });
        }
        run_epilogue<vectors, 1>(p, rows, [&](int u) { return totals[u]; });
    }
};

} // namespace kg
#endif
