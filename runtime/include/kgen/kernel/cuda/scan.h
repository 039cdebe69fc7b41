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

    /* Scans one tile onwards from `carry`. The thread's packs go to stash[0], stash[threads], ... */
    static KG_MEMBER void scan_tile(const parameters<Stage> &p, const place<Stage> &at, state &carry,
                                    stashed *stash) {
        state values[packs * items];
        KG_UNROLL
        for (int i = 0; i < packs * items; i++) values[i] = Stage::identity(p.env);
        run_body<packs, items>(p, at, [&](int i, const auto &out) {
            if (at.has(i)) values[i] = out.value;
        });

        unsigned last = p.team.team_mask % KG_WARP, lane = lane_in_warp();
        KG_UNROLL
        for (int u = 0; u < packs; u++) {
            state *own = values + u * items;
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
            stash[u * threads] = result;
        }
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
        for (uint32_t round = 0; round < rounds; round++) {
            run_finish<packs, items>(p, locate(round), [&](int i) {
                const stashed &waiting = stash[(round * packs + unsigned(i / items)) * threads];
                return Stage::combine(p.env, before, waiting.running[i % items]);
            });
        }
    }
};

} // namespace kg
#endif
