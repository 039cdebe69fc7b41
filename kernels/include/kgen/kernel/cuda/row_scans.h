/* Fused passes over rows that use the running values of a scan, as in count(cumsum(x) < limit).
 *
 * A team within one warp goes along its row once for each phase, and once more for any stores. It keeps
 * nothing but totals, so later passes read the row from the cache. Phase 0 is the scan, and has no pass of
 * its own: each pass that needs the running values computes them as it goes, and puts them in the carry. */
#ifndef KGEN_KERNEL_CUDA_ROW_SCANS_H
#define KGEN_KERNEL_CUDA_ROW_SCANS_H
#include <kgen/kernel/cuda/rows.h>

namespace kg {

template <class Stage> struct row_scans {
    using scan = typename Stage::scan_phase;
    using running = typename scan::state;
    using carry = typename Stage::carry;
    using env_type = typename Stage::env;
    using in = typename Stage::in;

    /* A thread's elements of a tile are single ones, a team's width apart. */
    static constexpr kg_cuda_shape describe() {
        kg_cuda_shape s = shape_for<Stage>({0, 0, 0, 1, 1});
        int bytes = Stage::loads::bytes + Stage::stores::bytes + int(sizeof(running));
        s.vectors = Stage::cost > 256 || bytes > 64 ? 2 : bytes > 16 ? 4 : 8;
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    static constexpr int vectors = shape.vectors, resident_blocks = at_most(vectors == 8 ? 4 : 0);

    /* Turns the values of a tile into running values that start from `before`, and advances that. */
    static KG_MEMBER void scan_tile(const env_type &env, unsigned team_mask, running (&values)[vectors],
                                    running &before) {
        const unsigned rank = lane_in_warp() & team_mask;
        KG_NO_UNROLL
        for (unsigned distance = 1; distance <= team_mask; distance *= 2) {
            KG_UNROLL
            for (running &value : values) {
                running earlier = kg_shuffle_up(value, distance);
                if (rank >= distance) value = scan::combine(env, earlier, value);
            }
        }
        running within = scan::identity(env);
        KG_UNROLL
        for (running &value : values) {
            value = scan::combine(env, within, value);
            const running through = kg_shuffle(value, lane_in_warp() | team_mask);
            if constexpr (Stage::exclusive) {
                value = kg_shuffle_up(value, 1);
                if (rank == 0) value = within;
            }
            value = scan::combine(env, before, value);
            within = through;
        }
        before = scan::combine(env, before, within);
    }

    /* Calls `use(u, in, carry)` for each of this thread's elements of a tile. The whole warp calls it. */
    template <bool Scans, class Use>
    static KG_MEMBER void for_elements(const parameters<Stage> &p, const env_type &env,
                                       const cursor<Stage> &at, carry totals, running &before, Use use) {
        registers<typename Stage::loads, vectors, 1, along<Stage::inner_mask>> loads{};
        if (at.valid) loads.load(p, at);
        running values[vectors];
        if constexpr (Scans) {
            KG_UNROLL
            for (int u = 0; u < vectors; u++)
                values[u] =
                    at.has(u) ? scan::value(env, loads.template get<in>(u), &totals) : scan::identity(env);
            scan_tile(env, p.team.team_mask, values, before);
        }
        KG_UNROLL
        for (int u = 0; u < vectors; u++) {
            if (!at.has(u)) break;
            if constexpr (Scans) scan::accumulator(totals) = values[u];
            use(u, loads.template get<in>(u), &totals);
        }
    }

    /* Calls `visit(cursor)` for each tile of the row. The full ones get code of their own, with no mask. */
    template <class Visit>
    static KG_MEMBER void for_tiles(const parameters<Stage> &p, const cursor<Stage> &row, Visit visit) {
        const kg_cuda_axis &axis = p.axes[Stage::outer_axes];
        const uint32_t full = kg_ballot(!row.valid) ? 0 : axis.full_tiles, live = inner<Stage>::live_tiles(p);
        cursor<Stage> at = row;
        at.advance(p, KG_CUDA_STRIDES + Stage::outer_axes, kg_thread() & p.team.team_mask);
        at.valid = low_bits<vectors>;
        at.whole = true;
        KG_NO_UNROLL
        for (uint32_t tile = 0; tile < full; tile++, at.advance(p, KG_CUDA_VECTOR_STEP, vectors)) visit(at);
        KG_NO_UNROLL
        for (uint32_t tile = full; tile < live; tile++)
            visit(inner<Stage>::template locate<vectors, 1>(p, row, tile));
    }

    template <class Phase>
    static KG_MEMBER typename Phase::state fold(const parameters<Stage> &p, const env_type &env,
                                                const cursor<Stage> &row, const carry &totals) {
        accumulator<Phase> sum(env);
        running before = scan::identity(env);
        for_tiles(p, row, [&](const cursor<Stage> &at) {
            for_elements<Phase::scans>(
                p, env, at, totals, before, [&](int, const in &element, const carry *known) {
                    sum.recent = Phase::combine(env, sum.recent, Phase::value(env, element, known));
                });
            sum.end_step(env);
        });
        return fold_warp_lanes<Phase>(env, sum.total(env), p.team.team_mask);
    }

    static KG_MEMBER void write(const parameters<Stage> &p, const env_type &env, const cursor<Stage> &row,
                                const carry &totals) {
        running before = scan::identity(env);
        for_tiles(p, row, [&](const cursor<Stage> &at) {
            registers<typename Stage::stores, vectors, 1> stores{};
            for_elements<Stage::scans>(p, env, at, totals, before,
                                       [&](int u, const in &element, const carry *known) {
                                           stores.set(u, Stage::body(env, element, known));
                                       });
            stores.store(p, at);
        });
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        const cursor<Stage> row = outer_element(p, kg_block_x());
        const env_type env = Stage::settled(p.env);
        carry totals{};
        Stage::phases::each([&](auto phase, unsigned) {
            using Phase = decltype(phase);
            Phase::accumulator(totals) = fold<Phase>(p, env, row, totals);
        });
        if constexpr (Stage::stores::count > 0) write(p, env, row, totals);
        /* The epilogue may overwrite a value of the row that the team's other threads have to read. */
        kg_sync_warp();
        if (!(kg_thread() & p.team.team_mask)) run_epilogue<1, 1>(p, row, [&](int) { return &totals; });
    }
};

} // namespace kg
#endif
