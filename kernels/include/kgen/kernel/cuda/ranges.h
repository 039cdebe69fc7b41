/* Reducing ranges from the data: by one thread, by some or all of a warp, or by a block.
 *
 * A thread evaluates several elements at a time, so that their loads overlap. A branch for an index check
 * would keep them apart, so it runs the stage's speculative body, which has none. If that meets a bad index,
 * or the arrays or the range do not suit it, a plain loop runs the ordinary body instead. */
#ifndef KGEN_KERNEL_CUDA_RANGES_H
#define KGEN_KERNEL_CUDA_RANGES_H
#include <kgen/kernel/cuda/fold.h>

namespace kg {

template <class Stage> struct ranges {
    using state = typename Stage::state;
    using env_type = typename Stage::env;

    struct range {
        typename Stage::in in;
        int64_t begin;
        uint64_t length;
    };

    /* The elements that a thread takes at a time. */
    static constexpr unsigned at_once = Stage::cost > 64 || sizeof(state) > 32 ? 2 : Stage::cost > 16 ? 4 : 8;
    /* Laying ranges end to end costs instructions for each element, and more for a larger state. It pays
     * where several arrays are read, whose loads would not coalesce otherwise. */
    static constexpr bool lays_end_to_end = Stage::gathered_arrays > 1 && sizeof(state) <= 8;

    static KG_MEMBER bool can_speculate(const kg_cuda_plan &plan, const range &r) {
        return plan.speculates &&
               (uint64_t(r.begin) | (uint64_t(r.begin) + r.length) | r.length) <= INT32_MAX;
    }

    /* This and the next give one thread's partial result: elements member, member + members, ... */
    static KG_MEMBER state fold_plainly(const env_type &env, const range &r, unsigned member,
                                        unsigned members) {
        accumulator<Stage> sum(env);
        KG_NO_UNROLL
        for (uint64_t place = member; place < r.length; place += members)
            sum.add(env, Stage::body(env, r.in, int64_t(uint64_t(r.begin) + place)).value);
        return sum.total(env);
    }

    template <unsigned Count>
    static KG_MEMBER state speculate(const env_type &env, const range &r, unsigned member, unsigned members,
                                     bool &failed) {
        accumulator<Stage> sum(env);
        const uint32_t end = uint32_t(r.begin) + uint32_t(r.length);
        KG_NO_UNROLL
        for (uint32_t first = uint32_t(r.begin) + member; first < end; first += Count * members) {
            state values[Count];
            KG_UNROLL
            for (unsigned u = 0; u < Count; u++) { /* past the end, repeat the last */
                uint32_t k = first + u * members;
                values[u] =
                    Stage::speculative_body(env, failed, r.in, int64_t(k < end - 1 ? k : end - 1)).value;
            }
            KG_UNROLL
            for (unsigned u = 1; u < Count; u++)
                if (first + u * members < end) values[0] = Stage::combine(env, values[0], values[u]);
            sum.add(env, values[0]);
        }
        return sum.total(env);
    }

    /* For the threads of a block, or of several. */
    static KG_MEMBER state fold_share(const env_type &env, const kg_cuda_plan &plan, const range &r,
                                      unsigned member, unsigned members) {
        if (can_speculate(plan, r)) {
            bool failed = false;
            state share = speculate<(Stage::cost <= 8 ? 16 : at_once)>(env, r, member, members, failed);
            if (!failed) return share;
        }
        return fold_plainly(env, r, member, members);
    }

    /* Each group of `width` lanes reduces, one after another, the ranges of those of its lanes that are
     * `due`.
     */
    static KG_MEMBER void fold_in_groups(const env_type &env, const range &mine, bool due, unsigned width,
                                         state &total, bool &failed) {
        const unsigned lane = lane_in_warp(), group = KG_ALL_LANES >> (KG_WARP - width) << (lane & -width);
        for (unsigned waiting; (waiting = kg_ballot(due)) != 0;) {
            const int owner = kg_lowest_bit(waiting & group);
            range r = kg_shuffle(mine, owner < 0 ? lane : unsigned(owner));
            if (owner < 0) r.begin = 0, r.length = 0;
            state share = speculate<at_once>(env, r, lane & (width - 1), width, failed);
            share = fold_warp_lanes<Stage>(env, share, width - 1);
            if (owner == int(lane)) total = share, due = false;
        }
    }

    /* The total of each thread's range, if it is `due`. The whole warp calls it. */
    static KG_MEMBER state fold_in_warp(const env_type &env, const kg_cuda_plan &plan, const range &mine,
                                        bool due) {
        const bool quickly = due && can_speculate(plan, mine);
        bool alone = quickly && mine.length <= (lays_end_to_end ? thread_segment / 4 : thread_segment);
        state total = Stage::identity(env);
        bool failed = false;
        if constexpr (lays_end_to_end) {
            if (kg_ballot(quickly && !alone)) {
                total = fold_together(env, mine, quickly ? unsigned(mine.length) : 0, failed);
                alone = false;
            }
        } else {
            const unsigned wanted = !quickly || alone ? 0 : mine.length <= group_segment ? 8 : KG_WARP;
            KG_NO_UNROLL
            for (unsigned width = 8; width <= KG_WARP; width *= 4)
                fold_in_groups(env, mine, wanted == width, width, total, failed);
        }
        if (alone) total = speculate<(lays_end_to_end && at_once > 4 ? 4 : at_once)>(env, mine, 0, 1, failed);
        failed = kg_ballot(failed) != 0;
        return due && (failed || !quickly) ? fold_plainly(env, mine, 0, 1) : total;
    }

    /* The block reduces, one after another, the ranges of those of its threads that are `due`; of each, only
     * its share as number `part` of `parts` blocks. The whole block calls it. */
    static KG_MEMBER void fold_in_block(const env_type &env, const kg_cuda_plan &plan, const range &mine,
                                        bool due, unsigned part, unsigned parts, state &total) {
        if (!kg_sync_block_any(due)) return;
        KG_SHARED(waiting, unsigned[warps]);
        KG_SHARED(current, range);
        unsigned votes = kg_ballot(due);
        if (lane_in_warp() == 0) waiting[warp_in_block()] = votes;
        kg_sync_block();
        for (unsigned warp = 0; warp < warps; warp++) {
            for (unsigned left = waiting[warp]; left; left &= left - 1) {
                bool owns = kg_thread() == warp * KG_WARP + unsigned(kg_lowest_bit(left));
                if (owns) current = mine;
                kg_sync_block();
                state share = fold_share(env, plan, current, part * threads + kg_thread(), parts * threads);
                state folded = fold_team<Stage, threads, false>(env, share, threads - 1);
                if (owns) total = folded;
            }
        }
    }

    /* ---- A warp lays its threads' ranges end to end, and takes that sequence in chunks, so that its threads
     * have equal work and their loads coalesce whatever the lengths. A segmented scan of each chunk leaves
     * each range's part of it at that part's last element, where the range's own thread picks it up. */
    static constexpr unsigned chunk = at_once * KG_WARP;
    struct alignas(max(int(alignof(state)), access_bytes<at_once * sizeof(state)>)) neighbours {
        state items[at_once];
    };
    struct warp_memory {
        neighbours values[KG_WARP];
        alignas(16) uint32_t heads[at_once]; /* a bit for each element of the chunk that begins a range */
        uint8_t owners[KG_WARP];             /* the lanes whose ranges have elements, in order */
    };

    /* Scans a chunk, of which each thread has evaluated every 32nd element, starting again at each head.
     * Gives the total of the elements from `first` to `last`, which must be all that the chunk has of one
     * range. */
    static KG_MEMBER state scan_chunk(const env_type &env, warp_memory &memory, neighbours own,
                                      unsigned first, unsigned last) {
        const unsigned lane = lane_in_warp();
        state *in_order = memory.values->items;
        KG_UNROLL
        for (unsigned u = 0; u < at_once; u++) in_order[u * KG_WARP + lane] = own.items[u];
        kg_sync_warp();
        own = memory.values[lane];
        uint32_t heads = memory.heads[lane * at_once / 32] >> lane * at_once % 32 & ((1u << at_once) - 1);
        KG_UNROLL
        for (unsigned u = 1; u < at_once; u++)
            if (!(heads >> u & 1)) own.items[u] = Stage::combine(env, own.items[u - 1], own.items[u]);
        memory.values[lane] = own;

        unsigned reach = lane - unsigned(kg_highest_bit((kg_ballot(heads != 0) | 1) & ((2u << lane) - 1)));
        state through = own.items[at_once - 1];
        KG_UNROLL
        for (int step = 0; step < KG_CUDA_WARP_BITS; step++) {
            state before = kg_shuffle_up(through, 1u << step);
            if (reach >> step) through = Stage::combine(env, before, through);
        }
        kg_sync_warp();
        state before = kg_shuffle(through, last / at_once - 1), tail = in_order[last];
        return first / at_once < last / at_once ? Stage::combine(env, before, tail) : tail;
    }

    /* The total of the first `length` elements of this thread's range, which must allow speculation. The
     * whole warp calls it. */
    static KG_MEMBER state fold_together(const env_type &env, const range &mine, unsigned length,
                                         bool &failed) {
        KG_SHARED(memories, warp_memory[warps]);
        warp_memory &memory = memories[warp_in_block()];
        const unsigned lane = lane_in_warp(), up_to_lane = (2u << lane) - 1;
        const unsigned end = scan_warp_lanes<counting<unsigned>>(env, length, KG_WARP), start = end - length;
        const unsigned all = kg_shuffle(end, KG_WARP - 1), owners = kg_ballot(length > 0);

        /* Lane n keeps what an element of the nth range with elements needs to know. */
        if (length > 0) memory.owners[kg_count_bits(owners & up_to_lane) - 1] = uint8_t(lane);
        kg_sync_warp();
        const unsigned nth = int(lane) < kg_count_bits(owners) ? memory.owners[lane] : lane;
        const auto in = kg_shuffle(mine.in, nth);
        const uint32_t offset = kg_shuffle(uint32_t(mine.begin) - start, nth);

        state total = Stage::identity(env);
        int latest = -1; /* the number of the last range that has begun */
        KG_NO_UNROLL
        for (unsigned base = 0; base < all; base += chunk) {
            if (lane < at_once) memory.heads[lane] = 0;
            kg_sync_warp();
            if (length > 0 && start - base < chunk)
                kg_atomic_or(memory.heads + (start - base) / 32, 1u << start % 32);
            kg_sync_warp();

            neighbours own;
            KG_UNROLL
            for (unsigned u = 0; u < at_once; u++) { /* past the end, repeat the last */
                unsigned place = base + u * KG_WARP + lane;
                unsigned owner = unsigned(latest + kg_count_bits(memory.heads[u] & up_to_lane));
                latest += kg_count_bits(memory.heads[u]);
                uint32_t k = kg_shuffle(offset, owner) + (place < all - 1 ? place : all - 1);
                own.items[u] = Stage::speculative_body(env, failed, kg_shuffle(in, owner), int64_t(k)).value;
            }
            bool has_part = length > 0 && start < base + chunk && end > base;
            unsigned last = !has_part ? 0 : end - base < chunk ? end - base - 1 : chunk - 1;
            state part = scan_chunk(env, memory, own, start > base ? start - base : 0, last);
            if (has_part) total = Stage::combine(env, total, part);
        }
        return total;
    }
};

} // namespace kg
#endif
