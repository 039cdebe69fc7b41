/* Segmented reductions over ranges that depend on the data, such as the rows of a CSR matrix.
 *
 * Each range belongs to one thread, and its length decides who helps (ranges.h): nobody, the warp or the
 * block. A range that would keep one block busy after all others have ended goes on a list instead, and a
 * second kernel divides the whole device among the listed ranges. The order of the list varies from run to
 * run, but how a range is cut does not depend on it, so the result is reproducible. */
#ifndef KGEN_KERNEL_CUDA_SEGMENTS_H
#define KGEN_KERNEL_CUDA_SEGMENTS_H
#include <kgen/kernel/cuda/look_back.h>
#include <kgen/kernel/cuda/prefetch.h>
#include <kgen/kernel/cuda/ranges.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage> struct segments : ranges<Stage> {
    using state = typename Stage::state;
    using env_type = typename Stage::env;
    using range = typename ranges<Stage>::range;
    static constexpr kg_cuda_shape describe() {
        kg_cuda_shape s = shape_for<Stage>({Stage::loads::bytes, 0, 0, 1, 1});
        s.look_back_words = look_back_words<state>;
        s.shortest_piece = shortest_piece;
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    /* Left to itself, the compiler would save registers by waiting for a few loads at a time. */
    static constexpr int resident_blocks = at_most(sizeof(state) <= 4 && Stage::cost <= 8     ? 5
                                                   : sizeof(state) <= 16 && Stage::cost <= 64 ? 4
                                                                                              : 0);

    /* Only the first thread of each team owns a range. The host widens the teams if ranges are few, which
     * spreads them over more blocks. */
    static KG_MEMBER cursor<Stage> owned(const parameters<Stage> &p, uint32_t tile) {
        cursor<Stage> at = outer_element(p, tile);
        if (kg_thread() & p.team.team_mask) at.valid = 0;
        return at;
    }

    static KG_MEMBER range range_at(const parameters<Stage> &p, const env_type &env,
                                    const cursor<Stage> &at) {
        range mine{};
        if (!at.valid) return mine;
        registers<typename Stage::loads, 1, 1> loads;
        loads.load(p, at);
        mine.in = loads.template get<typename Stage::in>(0);
        auto span = Stage::range(env, mine.in);
        mine.begin = span.begin;
        mine.length = length_of(span);
        return mine;
    }

    /* ---- The list. The status words hold its length, then an entry and a partial total for each block of
     * the second kernel. */
    struct entry {
        uint32_t tile, thread;
        uint32_t pieces; /* that the range could be cut into */
    };
    static_assert(look_back_words<entry> == KG_CUDA_ENTRY_WORDS, "the host sizes the list");

    static KG_MEMBER kg_cuda_team from_word(kg_cuda_team team, uint32_t word) {
        team.look_back_status += word;
        return team;
    }

    static KG_MEMBER void add_to_list(const kg_cuda_team &team, uint64_t length) {
        constexpr uint64_t plenty = 1 << 20; /* a whole list's sum fits 32 bits */
        const uint64_t empty = uint64_t(team.epoch) << 32;
        kg_atomic_max(team.look_back_status, empty);
        if (kg_load_relaxed(team.look_back_status) - empty > team.blocks.value) return;
        uint32_t place = uint32_t(kg_atomic_add(team.look_back_status, uint64_t(1)));
        uint64_t pieces = (length - 1) / shortest_piece + 1;
        if (place < team.blocks.value)
            publish(from_word(team, 1), place,
                    entry{kg_block_x(), kg_thread(), uint32_t(pieces < plenty ? pieces : plenty)});
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        if (p.team.longest_range != UINT64_MAX) kg_admit_later_work();
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        cursor<Stage> at = owned(p, kg_block_x());
        const env_type env = Stage::settled(p.env);
        const range mine = range_at(p, env, at);
        prefetch_inputs(p.plan);

        const bool listed = mine.length > p.team.longest_range;
        /* A block that has only one range has nothing better to do. */
        const bool is_long =
            listed || mine.length > unsigned(p.team.team_mask == threads - 1 ? group_segment : warp_segment);
        state total = segments::fold_in_warp(env, p.plan, mine, !is_long);
        if (listed) {
            add_to_list(p.team, mine.length);
            at.valid = 0;
        }
        segments::fold_in_block(env, p.plan, mine, is_long && !listed, 0, 1, total);
        run_epilogue<1, 1>(p, at, [&](int) { return total; });
    }

    /* ---- The second kernel. */
    struct job {
        uint32_t tile, thread, part, parts; /* no parts if the block has nothing to do */
    };

    /* Gives each listed range one block, and a share of the others in proportion to its length. */
    static KG_MEMBER job find_job(const parameters<Stage> &p, uint32_t listed) {
        using count = counting<uint32_t>;
        const uint32_t each = (listed + threads - 1) / threads;
        auto for_entries = [&](auto visit) {
            KG_NO_UNROLL
            for (uint32_t e = kg_thread() * each; e < (kg_thread() + 1) * each && e < listed; e++)
                visit(await<entry>(from_word(p.team, 1), e));
        };
        uint32_t pieces = 0, blocks = 0;
        for_entries([&](entry e) { pieces += e.pieces; });
        pieces = fold_team<count, threads, false>(p.env, pieces, threads - 1);
        auto parts_of = [&](entry e) {
            uint32_t parts = 1 + e.pieces * (kg_blocks_x() - listed) / pieces;
            return parts < e.pieces ? parts : e.pieces;
        };
        for_entries([&](entry e) { blocks += parts_of(e); });

        KG_SHARED(found, job);
        KG_SHARED(warp_blocks, uint32_t[warps]);
        uint32_t through = scan_warp_lanes<count>(p.env, blocks, KG_WARP), first = through - blocks;
        if (lane_in_warp() == KG_WARP - 1) warp_blocks[warp_in_block()] = through;
        if (kg_thread() == 0) found = job{};
        kg_sync_block();
        for (unsigned w = 0; w < warp_in_block(); w++) first += warp_blocks[w];
        for_entries([&](entry e) {
            uint32_t parts = parts_of(e);
            if (kg_block_x() - first < parts) found = job{e.tile, e.thread, kg_block_x() - first, parts};
            first += parts;
        });
        kg_sync_block();
        return found;
    }

    /* The last block of a range adds the others' totals to its own, in the thread that is `due`. Returns
     * whether this is that block. */
    static KG_MEMBER bool gather_parts(const parameters<Stage> &p, const job &own, bool due, state &total) {
        const kg_cuda_team totals = from_word(p.team, 1 + KG_CUDA_ENTRY_WORDS * kg_blocks_x());
        if (own.part + 1 < own.parts) {
            if (due) publish(totals, kg_block_x(), total);
            return false;
        }
        state others = Stage::identity(p.env);
        KG_NO_UNROLL
        for (uint32_t part = kg_thread(); part < own.part; part += threads)
            others = Stage::combine(p.env, others, await<state>(totals, kg_block_x() - own.part + part));
        kg_sync_block();
        total = Stage::combine(p.env, fold_team<Stage, threads, false>(p.env, others, threads - 1), total);
        return true;
    }

    static KG_MEMBER void run_long(const parameters<Stage> &p) {
        const uint64_t word = kg_load_relaxed(p.team.look_back_status);
        if (word >> 32 != p.team.epoch) return;
        /* Only ranges that overlap can overflow the list. They are then so many that the blocks can take
         * whole tiles, and work out every range again; the compiler lets no result replace a range's input.
         */
        const bool overflows = uint32_t(word) > kg_blocks_x();
        const job own = overflows ? job{kg_block_x(), 0, 0, 1} : find_job(p, uint32_t(word));
        const uint32_t end = overflows ? outer<Stage>::live_tiles(p) : own.parts ? own.tile + 1 : 0;
        const env_type env = Stage::settled(p.env);
        KG_NO_UNROLL
        for (uint32_t tile = own.tile; tile < end; tile += kg_blocks_x()) {
            cursor<Stage> at = owned(p, tile);
            if (!overflows && kg_thread() != own.thread) at.valid = 0;
            const range mine = range_at(p, env, at);
            const bool due = mine.length > p.team.longest_range;
            state total = Stage::identity(env);
            segments::fold_in_block(env, p.plan, mine, due, own.part, own.parts, total);
            if (own.parts > 1 && !gather_parts(p, own, due, total)) return;
            if (due) run_epilogue<1, 1>(p, at, [&](int) { return total; });
        }
    }
};

} // namespace kg
#endif
