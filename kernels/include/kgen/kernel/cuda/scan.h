/* Scans, in one pass. Each warp scans a run of tiles, leaves the running states in shared memory while the
 * block learns what came before it, and then finishes them. */
#ifndef KGEN_KERNEL_CUDA_SCAN_H
#define KGEN_KERNEL_CUDA_SCAN_H
#include <kgen/kernel/cuda/look_back.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage> struct scan {
    using state = typename Stage::state;
    static constexpr int write_staging = staging_capacity<state>;
    static constexpr kg_cuda_shape shape = chained_shape<Stage, state, state>(8);
    static constexpr int resident_blocks = 0;
    static constexpr int vectors = shape.vectors, lanes = shape.lanes;

    struct alignas(max(int(alignof(state)), access_bytes<lanes * sizeof(state)>)) staged {
        state running[lanes];
    };

    /* Where packs would be unaligned, a thread's items lie a team apart, so that its accesses coalesce. They
     * become neighbours, and go back, by way of the stash. */
    static KG_MEMBER bool has_lanes_apart(const parameters<Stage> &p) {
        return lanes > 1 && p.plan.inner.lane_bits;
    }
    static KG_MEMBER state &lane_apart(const parameters<Stage> &p, staged *staging, int i) {
        unsigned rank = kg_thread() & p.team.team_mask % KG_WARP;
        return reinterpret_cast<state *>(
            staging - rank +
            i / lanes * int(threads))[rank + (unsigned(i % lanes) << p.plan.inner.lane_bits)];
    }
    template <int Vectors>
    static KG_MEMBER void gather_lanes(const parameters<Stage> &p, staged *staging, state *values) {
        KG_UNROLL
        for (int i = 0; i < Vectors * lanes; i++) lane_apart(p, staging, i) = values[i];
        kg_sync_warp();
        KG_UNROLL
        for (int i = 0; i < Vectors * lanes; i++)
            values[i] = staging[i / lanes * int(threads)].running[i % lanes];
    }

    /* The values of a place's elements, with the identity for those that do not exist. */
    template <int Vectors>
    static KG_MEMBER void evaluate(const parameters<Stage> &p, const place<Stage> &at, staged *staging,
                                   state *values) {
        KG_UNROLL
        for (int i = 0; i < Vectors * lanes; i++) values[i] = Stage::identity(p.env);
        run_body<Vectors, lanes>(p, at, [&](int i, const auto &out) {
            if (at.has(i)) values[i] = out.value;
        });
        if (has_lanes_apart(p)) gather_lanes<Vectors>(p, staging, values);
    }

    /* Scans one pack of each of the team's lanes onwards from `carry`, and spoils the values. */
    static KG_MEMBER staged scan_vector(const parameters<Stage> &p, state *own, state &carry) {
        unsigned last = p.team.team_mask % KG_WARP, warp_lane = lane_in_warp();
        KG_UNROLL
        for (int v = 1; v < lanes; v++) own[v] = Stage::combine(p.env, own[v - 1], own[v]);
        state through = Stage::combine(p.env, carry, scan_warp_lanes<Stage>(p.env, own[lanes - 1], last + 1));
        state before = kg_shuffle_up(through, 1);
        if (!(warp_lane & last)) before = carry;
        carry = kg_shuffle(through, warp_lane | last);

        staged result;
        KG_UNROLL
        for (int v = 0; v < lanes; v++) {
            int own_last = v - Stage::exclusive;
            result.running[v] = own_last < 0 ? before : Stage::combine(p.env, before, own[own_last]);
        }
        return result;
    }

    /* Finishes a place's elements from their running states in the stash, with `before` ahead of them. */
    template <int Vectors>
    static KG_MEMBER void epilogue(const parameters<Stage> &p, const place<Stage> &at, staged *staging,
                                   const state &before) {
        state running[Vectors * lanes];
        if (has_lanes_apart(p)) {
            kg_sync_warp();
            KG_UNROLL
            for (int i = 0; i < Vectors * lanes; i++) running[i] = lane_apart(p, staging, i);
        } else {
            KG_UNROLL
            for (int i = 0; i < Vectors * lanes; i++)
                running[i] = staging[i / lanes * int(threads)].running[i % lanes];
        }
        run_epilogue<Vectors, lanes>(p, at, [&](int i) { return Stage::combine(p.env, before, running[i]); });
    }

    /* Scans one tile onwards from `carry`. The thread's packs go to staging[0], staging[threads], ... */
    static KG_MEMBER void scan_tile(const parameters<Stage> &p, const place<Stage> &at, state &carry,
                                    staged *staging) {
        state values[vectors * lanes];
        evaluate<vectors>(p, at, staging, values);
        KG_UNROLL
        for (int u = 0; u < vectors; u++) staging[u * threads] = scan_vector(p, values + u * lanes, carry);
    }

    /* Each of a thread's packs belongs to another row, and a team lies within a warp. */
    static KG_MEMBER void run_short(const parameters<Stage> &p) {
        constexpr int count = KG_CUDA_SHORT_VECTORS(vectors);
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        place<Stage> rows = outer<Stage>::template locate<count, 1>(p, origin(p), kg_block_x());
        place<Stage> at = vector_of_each<count, lanes>(p, rows, 0);
        state values[count * lanes];
        KG_SHARED(shared, staged[write_staging ? count * threads : 1]);
        staged alone;
        staged *staging = write_staging ? shared + kg_thread() : &alone;
        evaluate<count>(p, at, staging, values);
        KG_UNROLL
        for (int u = 0; u < count; u++) {
            state carry = Stage::identity(p.env);
            staging[u * threads] = scan_vector(p, values + u * lanes, carry);
        }
        epilogue<count>(p, at, staging, Stage::identity(p.env));
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        const kg_cuda_teamwork &team = p.team;
        uint32_t chain = divide(kg_block_x(), team.blocks), block = kg_block_x() - chain * team.blocks.value;
        uint32_t across = team.team_mask / KG_WARP, live = inner<Stage>::live_tiles(p);
        uint32_t block_tile = block * (across + 1) * team.rounds;
        if (chain >= outer<Stage>::live_tiles(p) || block_tile >= live) return;

        KG_SHARED(shared, staged[write_staging ? shape.rounds * vectors * threads : 1]);
        staged alone;
        staged *staging = write_staging ? shared + kg_thread() : &alone;
        place<Stage> row = Stage::has_outer ? outer_element(p, chain) : origin(p);
        uint32_t first_tile = block_tile + (warp_in_block() & across) * team.rounds;
        uint32_t rounds = shape.rounds == 1 ? 1 : team.rounds;
        auto locate = [&](uint32_t round) {
            return inner<Stage>::template locate<vectors, lanes>(p, row, first_tile + round);
        };

        state total = Stage::identity(p.env);
        KG_NO_UNROLL
        for (uint32_t round = 0; round < rounds; round++)
            scan_tile(p, locate(round), total, staging + round * vectors * threads);
        state before = before_warp<Stage>(p.env, team, chain, block, total);
        KG_NO_UNROLL
        for (uint32_t round = 0; round < rounds; round++)
            epilogue<vectors>(p, locate(round), staging + round * vectors * threads, before);
    }
};

} // namespace kg
#endif
