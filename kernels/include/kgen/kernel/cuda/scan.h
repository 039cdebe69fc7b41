/* Scans: a single-pass prefix scan with decoupled look-back.
 *
 * A thread scans the lanes of each vector serially, and a warp scan joins the threads. Each warp does so for
 * a run of tiles, and stages the results in shared memory, which lets a block cover more elements for each
 * look-back than its registers hold. Once the look-back (look_back.h) has given the prefix of everything
 * before the warp, the epilogue combines it with the staged results and stores them. The monoid need not
 * commute. */
#ifndef KGEN_KERNEL_CUDA_SCAN_H
#define KGEN_KERNEL_CUDA_SCAN_H
#include <kgen/kernel/cuda/look_back.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage> struct scan {
    using state = typename Stage::state;
    static constexpr int write_staging = staging_capacity<state>;
    static constexpr kg_cuda_shape describe() {
        kg_cuda_shape s = chained_shape<Stage, state, state>(8);
        int bytes = max(int(sizeof(state)), Stage::loads::bytes + Stage::epilogue_loads::bytes);
        s.column_lanes = sizeof(state) > 32 ? 1 : bytes <= 4 && Stage::cost <= 32 ? 16 : bytes <= 16 ? 8 : 4;
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    static constexpr int resident_blocks = 0, resident_column_blocks = Stage::cost <= 32 ? 4 : 0;
    static constexpr int vectors = shape.vectors, lanes = shape.lanes;

    using staged = value_vector<state, lanes>;

    /* If vectors would be unaligned, a thread's lanes are striped across its team, so that scalar accesses
     * coalesce. The scan needs them blocked, so they are transposed through the staging buffer, and back. */
    static KG_MEMBER bool has_lanes_apart(const parameters<Stage> &p) {
        return lanes > 1 && p.plan.inner.lane_bits;
    }
    static KG_MEMBER state &lane_apart(const parameters<Stage> &p, staged *staging, int i) {
        unsigned rank = kg_thread() & p.team.team_mask % KG_WARP;
        return reinterpret_cast<state *>(
            staging - rank +
            i / lanes * int(threads))[rank + (unsigned(i % lanes) << p.plan.inner.lane_bits)];
    }

    /* The values of a thread's elements, with the identity for those that are out of range. */
    template <int Vectors>
    static KG_MEMBER void evaluate(const parameters<Stage> &p, const cursor<Stage> &at, staged *staging,
                                   staged *values) {
        KG_UNROLL
        for (int u = 0; u < Vectors; u++) values[u] = {};
        run_body<Vectors, lanes>(
            p, at, [&](int i, const auto &out) { values[i / lanes].set(i % lanes, out.value); });
        if (at.valid != low_bits<Vectors * lanes>) {
            kg_keep_branch();
            KG_UNROLL
            for (int u = 0; u < Vectors; u++) {
                const staged all = values[u];
                KG_UNROLL
                for (int v = 0; v < lanes; v++)
                    values[u].set(v, at.has(u * lanes + v) ? all.get(v) : Stage::identity(p.env));
            }
        }
        if (!has_lanes_apart(p)) return;
        KG_UNROLL
        for (int i = 0; i < Vectors * lanes; i++)
            lane_apart(p, staging, i) = values[i / lanes].get(i % lanes);
        kg_sync_warp();
        KG_UNROLL
        for (int u = 0; u < Vectors; u++) values[u] = staging[u * threads];
    }

    /* Scans one vector from each of the team's threads in this warp, starting from `carry`, and advances
     * `carry`. */
    static KG_MEMBER staged scan_vector(const parameters<Stage> &p, const staged &values, state &carry) {
        unsigned last = p.team.team_mask % KG_WARP, warp_lane = lane_in_warp();
        state own[lanes] = {values.get(0)};
        KG_UNROLL
        for (int v = 1; v < lanes; v++) own[v] = Stage::combine(p.env, own[v - 1], values.get(v));
        state through = Stage::combine(p.env, carry, scan_warp_lanes<Stage>(p.env, own[lanes - 1], last + 1));
        state before = kg_shuffle_up(through, 1);
        if (!(warp_lane & last)) before = carry;
        carry = kg_shuffle(through, warp_lane | last);

        staged result;
        KG_UNROLL
        for (int v = 0; v < lanes; v++) {
            int own_last = v - Stage::exclusive;
            result.set(v, own_last < 0 ? before : Stage::combine(p.env, before, own[own_last]));
        }
        return result;
    }

    /* Combines the prefix `before` with a thread's staged results, and runs the epilogue on them. */
    template <int Vectors>
    static KG_MEMBER void epilogue(const parameters<Stage> &p, const cursor<Stage> &at, staged *staging,
                                   const state &before) {
        staged running[Vectors];
        if (has_lanes_apart(p)) {
            kg_sync_warp();
            KG_UNROLL
            for (int i = 0; i < Vectors * lanes; i++)
                running[i / lanes].set(i % lanes, lane_apart(p, staging, i));
        } else {
            KG_UNROLL
            for (int u = 0; u < Vectors; u++) running[u] = staging[u * threads];
        }
        run_epilogue<Vectors, lanes>(
            p, at, [&](int i) { return Stage::combine(p.env, before, running[i / lanes].get(i % lanes)); });
    }

    /* Scans one tile, starting from `carry`. The thread's vectors go to staging[0], staging[threads], ... */
    static KG_MEMBER void scan_tile(const parameters<Stage> &p, const cursor<Stage> &at, state &carry,
                                    staged *staging) {
        staged values[vectors];
        evaluate<vectors>(p, at, staging, values);
        KG_UNROLL
        for (int u = 0; u < vectors; u++) staging[u * threads] = scan_vector(p, values[u], carry);
    }

    /* For short rows: each of a thread's vectors belongs to a different row, and a team lies within a
     * warp. */
    static KG_MEMBER void run_short(const parameters<Stage> &p) {
        constexpr int count = KG_CUDA_SHORT_VECTORS(vectors);
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        cursor<Stage> rows = outer<Stage>::template locate<count, 1>(p, origin(p), kg_block_x());
        cursor<Stage> at = vector_of_each<count, lanes>(p, rows, 0);
        staged values[count];
        KG_SHARED(shared, staged[write_staging ? count * threads : 1]);
        staged alone;
        staged *staging = write_staging ? shared + kg_thread() : &alone;
        evaluate<count>(p, at, staging, values);
        KG_UNROLL
        for (int u = 0; u < count; u++) {
            state carry = Stage::identity(p.env);
            staging[u * threads] = scan_vector(p, values[u], carry);
        }
        epilogue<count>(p, at, staging, Stage::identity(p.env));
    }

    /* For scans down columns: neighbouring threads take neighbouring columns, so that accesses coalesce, and
     * a block goes down its columns alone. Each thread of a team scans a few consecutive elements of a tile.
     */
    static KG_MEMBER void run_columns(const parameters<Stage> &p) {
        constexpr int count = shape.column_lanes;
        if constexpr (count > 1) {
            if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
            KG_SHARED(totals, state[2][threads]);
            const cursor<Stage> top = outer_element(p, kg_block_x());
            const unsigned width = threads - p.team.team_mask, live = inner<Stage>::live_tiles(p);
            state above = Stage::identity(p.env);
            KG_NO_UNROLL
            for (uint32_t tile = 0; tile < live; tile++) {
                const cursor<Stage> at = inner<Stage>::template locate<1, count>(p, top, tile);
                state running[count + 1] = {};
                running[0] = running[count] = Stage::identity(p.env);
                run_body<1, count>(p, at, [&](int i, const auto &out) {
                    running[i + 1] = i ? Stage::combine(p.env, running[i], out.value) : out.value;
                });
                totals[tile % 2][kg_thread()] = running[count];
                kg_sync_block();
                state all = Stage::identity(p.env), before = all;
                KG_NO_UNROLL
                for (unsigned member = kg_thread() & (width - 1); member < threads; member += width) {
                    if (member == kg_thread()) before = Stage::combine(p.env, above, all);
                    all = Stage::combine(p.env, all, totals[tile % 2][member]);
                }
                above = Stage::combine(p.env, above, all);
                run_epilogue<1, count>(p, at, [&](int i) {
                    return Stage::combine(p.env, before, running[i + !Stage::exclusive]);
                });
            }
        }
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        const kg_cuda_team &team = p.team;
        uint32_t chain = divide(kg_block_x(), team.blocks), block = kg_block_x() - chain * team.blocks.value;
        uint32_t across = team.team_mask / KG_WARP, live = inner<Stage>::live_tiles(p);
        uint32_t block_tile = block * (across + 1) * team.rounds;
        if (chain >= outer<Stage>::live_tiles(p) || block_tile >= live) return;

        KG_SHARED(shared, staged[write_staging ? shape.rounds * vectors * threads : 1]);
        staged alone;
        staged *staging = write_staging ? shared + kg_thread() : &alone;
        cursor<Stage> row = Stage::has_outer ? outer_element(p, chain) : origin(p);
        uint32_t first_tile = block_tile + (warp_in_block() & across) * team.rounds;
        uint32_t rounds = shape.rounds == 1 ? 1 : team.rounds;
        auto locate = [&](uint32_t round) {
            return inner<Stage>::template locate<vectors, lanes>(p, row, first_tile + round);
        };

        state total = Stage::identity(p.env);
        KG_NO_UNROLL
        for (uint32_t round = 0; round < rounds; round++)
            scan_tile(p, locate(round), total, staging + round * vectors * threads);
        state before = warp_prefix<Stage>(p.env, team, chain, block, total);
        KG_NO_UNROLL
        for (uint32_t round = 0; round < rounds; round++)
            epilogue<vectors>(p, locate(round), staging + round * vectors * threads, before);
    }
};

} // namespace kg
#endif
