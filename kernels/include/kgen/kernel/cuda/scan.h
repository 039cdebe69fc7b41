/* Scans, in one pass. Each warp scans a run of tiles, leaves the running states in shared memory while the
 * block learns what came before it, and then finishes them. */
#ifndef KGEN_KERNEL_CUDA_SCAN_H
#define KGEN_KERNEL_CUDA_SCAN_H
#include <kgen/kernel/cuda/registers.h>
#include <kgen/kernel/cuda/signals.h>

namespace kg {

template <class Stage> struct scan {
    using state = typename Stage::state;
    static constexpr int stash_items = stash_room<state>;
    static constexpr kg_cuda_shape shape = chained_shape<Stage, state, state>(8);
    static constexpr int resident_blocks = 0;
    static constexpr int packs = shape.packs, items = shape.items;

    struct alignas(larger(int(alignof(state)), access_bytes<items * sizeof(state)>)) stashed {
        state running[items];
    };

    /* Where packs would be unaligned, a thread's items lie a team apart, so that its accesses coalesce. They
     * become neighbours, and go back, by way of the stash. */
    static KG_MEMBER bool has_items_apart(const parameters<Stage> &p) {
        return items > 1 && p.plan.inner.item_bits;
    }
    static KG_MEMBER state &item_apart(const parameters<Stage> &p, stashed *stash, int i) {
        unsigned rank = kg_thread() & p.team.team_mask % KG_WARP;
        return reinterpret_cast<state *>(
            stash - rank + i / items * int(threads))[rank + (unsigned(i % items) << p.plan.inner.item_bits)];
    }
    template <int Packs>
    static KG_MEMBER void gather_items(const parameters<Stage> &p, stashed *stash, state *values) {
        KG_UNROLL
        for (int i = 0; i < Packs * items; i++) item_apart(p, stash, i) = values[i];
        kg_sync_warp();
        KG_UNROLL
        for (int i = 0; i < Packs * items; i++)
            values[i] = stash[i / items * int(threads)].running[i % items];
    }

    /* The values of a place's elements, with the identity for those that do not exist. */
    template <int Packs>
    static KG_MEMBER void evaluate(const parameters<Stage> &p, const place<Stage> &at, stashed *stash,
                                   state *values) {
        KG_UNROLL
        for (int i = 0; i < Packs * items; i++) values[i] = Stage::identity(p.env);
        run_body<Packs, items>(p, at, [&](int i, const auto &out) {
            if (at.has(i)) values[i] = out.value;
        });
        if (has_items_apart(p)) gather_items<Packs>(p, stash, values);
    }

    /* Scans one pack of each of the team's lanes onwards from `carry`, and spoils the values. */
    static KG_MEMBER stashed scan_pack(const parameters<Stage> &p, state *own, state &carry) {
        unsigned last = p.team.team_mask % KG_WARP, lane = lane_in_warp();
        KG_UNROLL
        for (int v = 1; v < items; v++) own[v] = Stage::combine(p.env, own[v - 1], own[v]);
        state through = Stage::combine(p.env, carry, scan_lanes<Stage>(p.env, own[items - 1], last + 1));
        state before = kg_shuffle_up(through, 1);
        if (!(lane & last)) before = carry;
        carry = kg_shuffle(through, lane | last);

        stashed result;
        KG_UNROLL
        for (int v = 0; v < items; v++) {
            int own_last = v - Stage::exclusive;
            result.running[v] = own_last < 0 ? before : Stage::combine(p.env, before, own[own_last]);
        }
        return result;
    }

    /* Finishes a place's elements from their running states in the stash, with `before` ahead of them. */
    template <int Packs>
    static KG_MEMBER void finish(const parameters<Stage> &p, const place<Stage> &at, stashed *stash,
                                 const state &before) {
        state running[Packs * items];
        if (has_items_apart(p)) {
            kg_sync_warp();
            KG_UNROLL
            for (int i = 0; i < Packs * items; i++) running[i] = item_apart(p, stash, i);
        } else {
            KG_UNROLL
            for (int i = 0; i < Packs * items; i++)
                running[i] = stash[i / items * int(threads)].running[i % items];
        }
        run_finish<Packs, items>(p, at, [&](int i) { return Stage::combine(p.env, before, running[i]); });
    }

    /* Scans one tile onwards from `carry`. The thread's packs go to stash[0], stash[threads], ... */
    static KG_MEMBER void scan_tile(const parameters<Stage> &p, const place<Stage> &at, state &carry,
                                    stashed *stash) {
        state values[packs * items];
        evaluate<packs>(p, at, stash, values);
        KG_UNROLL
        for (int u = 0; u < packs; u++) stash[u * threads] = scan_pack(p, values + u * items, carry);
    }

    /* Each of a thread's packs belongs to another row, and a team lies within a warp. */
    static KG_MEMBER void run_short(const parameters<Stage> &p) {
        constexpr int count = KG_CUDA_SHORT_PACKS(packs);
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        place<Stage> rows = outer<Stage>::template locate<count, 1>(p, origin(p), kg_block_x());
        place<Stage> at = pack_of_each<count, items>(p, rows, 0);
        state values[count * items];
        KG_SHARED(shared, stashed[stash_items ? count * threads : 1]);
        stashed alone;
        stashed *stash = stash_items ? shared + kg_thread() : &alone;
        evaluate<count>(p, at, stash, values);
        KG_UNROLL
        for (int u = 0; u < count; u++) {
            state carry = Stage::identity(p.env);
            stash[u * threads] = scan_pack(p, values + u * items, carry);
        }
        finish<count>(p, at, stash, Stage::identity(p.env));
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        const kg_cuda_teamwork &team = p.team;
        uint32_t chain = divide(kg_block_x(), team.blocks), block = kg_block_x() - chain * team.blocks.value;
        uint32_t across = team.team_mask / KG_WARP, live = inner<Stage>::live_tiles(p);
        uint32_t block_tile = block * (across + 1) * team.rounds;
        if (chain >= outer<Stage>::live_tiles(p) || block_tile >= live) return;

        KG_SHARED(shared, stashed[stash_items ? shape.rounds * packs * threads : 1]);
        stashed alone;
        stashed *stash = stash_items ? shared + kg_thread() : &alone;
        place<Stage> row = Stage::has_outer ? outer_element(p, chain) : origin(p);
        uint32_t first_tile = block_tile + (warp_in_block() & across) * team.rounds;
        uint32_t rounds = shape.rounds == 1 ? 1 : team.rounds;
        auto locate = [&](uint32_t round) {
            return inner<Stage>::template locate<packs, items>(p, row, first_tile + round);
        };

        state total = Stage::identity(p.env);
        KG_NO_UNROLL
        for (uint32_t round = 0; round < rounds; round++)
            scan_tile(p, locate(round), total, stash + round * packs * threads);
        state before = before_warp<Stage>(p.env, team, chain, block, total);
        KG_NO_UNROLL
        for (uint32_t round = 0; round < rounds; round++)
            finish<packs>(p, locate(round), stash + round * packs * threads, before);
    }
};

} // namespace kg
#endif
