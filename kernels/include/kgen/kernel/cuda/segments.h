/* Segmented reductions over ranges that depend on the data, such as the rows of a CSR matrix.
 *
 * The load is balanced by binning: a range is reduced by its own thread, by eight threads, by a warp or by
 * the block, according to its length. As only its own length decides, a range's result does not depend on its
 * neighbours. If there are very few ranges, each is also split over the blocks along y. */
#ifndef KGEN_KERNEL_CUDA_SEGMENTS_H
#define KGEN_KERNEL_CUDA_SEGMENTS_H
#include <kgen/kernel/cuda/look_back.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage> struct segments {
    using state = typename Stage::state;
    using env_type = typename Stage::env;
    static constexpr kg_cuda_shape describe() {
        kg_cuda_shape s = shape_for<Stage>({Stage::loads::bytes, 0, 0, 1, 1});
        s.look_back_words = look_back_words<state>;
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    static constexpr int resident_blocks = 0;

    struct segment {
        typename Stage::in in;
        int64_t begin;
        uint64_t length;
    };

    /* The elements that a thread takes at a time, so that their loads overlap. */
    static constexpr unsigned per_iteration = Stage::cost > 64 || sizeof(state) > 32 ? 2
                                              : Stage::cost > 16                     ? 4
                                                                                     : 8;

    /* One thread's partial result: elements member, member + members, ... A bad index is reported only after
     * the loop, because a branch for it would keep the loads from overlapping. */
    static KG_MEMBER state fold_share(const env_type &env, const segment &s, unsigned member,
                                      unsigned members) {
        accumulator<Stage> sum(env);
        int bad_site = -1;
        KG_NO_UNROLL
        for (uint64_t k = member; k < s.length; k += per_iteration * members) {
            unsigned left =
                s.length - k < per_iteration * members ? unsigned(s.length - k) : per_iteration * members;
            state values[per_iteration];
            KG_UNROLL
            for (unsigned u = 0; u < per_iteration; u++) { /* past the end, repeat the first */
                uint64_t at = uint64_t(s.begin) + k + (u * members < left ? u * members : 0);
                values[u] = Stage::quiet_body(env, bad_site, s.in, int64_t(at)).value;
            }
            KG_UNROLL
            for (unsigned u = 1; u < per_iteration; u++)
                if (u * members < left) values[0] = Stage::combine(env, values[0], values[u]);
            sum.add(env, values[0]);
        }
        if (bad_site >= 0) kg_raise(env.faults, bad_site);
        return sum.total(env);
    }

    /* Each group of `width` lanes reduces, one after another, the segments of those of its lanes that are
     * `due`. */
    static KG_MEMBER void fold_in_warp(const env_type &env, const segment &mine, bool due, unsigned width,
                                       state &total) {
        unsigned warp_lane = lane_in_warp(), neighbours = KG_ALL_LANES >> (KG_WARP - width)
                                                                              << (warp_lane & -width);
        for (unsigned waiting; (waiting = kg_ballot(due)) != 0;) {
            int owner = kg_lowest_bit(waiting & neighbours);
            segment s = kg_shuffle(mine, owner < 0 ? warp_lane : unsigned(owner));
            if (owner < 0) s.length = 0;
            state folded =
                fold_warp_lanes<Stage>(env, fold_share(env, s, warp_lane & (width - 1), width), width - 1);
            if (owner == int(warp_lane)) total = folded, due = false;
        }
    }

    static KG_MEMBER void fold_in_block(const env_type &env, const segment &mine, bool due, state &total) {
        if (!kg_sync_block_any(due)) return;
        KG_SHARED(waiting, unsigned[warps]);
        KG_SHARED(current, segment);
        unsigned votes = kg_ballot(due);
        if (lane_in_warp() == 0) waiting[warp_in_block()] = votes;
        kg_sync_block();
        for (unsigned warp = 0; warp < warps; warp++) {
            for (unsigned left = waiting[warp]; left; left &= left - 1) {
                bool owns = kg_thread() == warp * KG_WARP + unsigned(kg_lowest_bit(left));
                if (owns) current = mine;
                kg_sync_block();
                state share =
                    fold_share(env, current, kg_block_y() * threads + kg_thread(), kg_blocks_y() * threads);
                state folded = fold_team<Stage, threads, false>(env, share, threads - 1);
                if (owns) total = folded;
            }
        }
    }

    /* Only the first thread of each team owns a segment. The host widens the teams if segments are few, which
     * spreads them over more blocks. */
    static KG_MEMBER void run(const parameters<Stage> &p) {
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        cursor<Stage> at = outer_element(p, kg_block_x());
        if (kg_thread() & p.team.team_mask) at.valid = 0;
        const env_type env = Stage::settled(p.env);
        segment mine{};
        if (at.valid) {
            registers<typename Stage::loads, 1, 1> loads;
            loads.load(p, at);
            mine.in = loads.template get<typename Stage::in>(0);
            auto span = Stage::range(env, mine.in);
            mine.begin = span.begin;
            mine.length = length_of(span);
        }

        unsigned width = mine.length == 0                ? 0
                         : kg_blocks_y() > 1             ? threads
                         : mine.length <= thread_segment ? 1
                         : mine.length <= group_segment  ? 8
                         : mine.length <= warp_segment   ? KG_WARP
                                                         : threads;
        state total = width == 1 ? fold_share(env, mine, 0, 1) : Stage::identity(env);
        KG_NO_UNROLL
        for (unsigned warp_lanes = 8; warp_lanes <= KG_WARP; warp_lanes *= 4)
            fold_in_warp(env, mine, width == warp_lanes, warp_lanes, total);
        fold_in_block(env, mine, width == threads, total);
        if (kg_blocks_y() > 1 && !gather_blocks<Stage, false>(p.env, p.team, total)) return;
        run_epilogue<1, 1>(p, at, [&](int) { return total; });
    }
};

} // namespace kg
#endif
