/* Passing partial results between the blocks of one launch: decoupled look-back (Merrill and Garland) for
 * scans and filters, and a last-block gather for split reductions.
 *
 * A block publishes a state in a slot of status words in global memory, and other blocks poll the slot. Each
 * 64-bit word holds 32 bits of the state and the launch's epoch, and is valid once it shows that epoch. So
 * the words need no fence, and no launch to clear them. A block waits without limit only for blocks with
 * lower indices. Like CUB, this relies on the device starting blocks in order, so that those are already
 * running. */
#ifndef KGEN_KERNEL_CUDA_LOOK_BACK_H
#define KGEN_KERNEL_CUDA_LOOK_BACK_H
#include <kgen/kernel/cuda/fold.h>

namespace kg {

template <class State> constexpr int look_back_words = int(sizeof(State) + 3) / 4;

/* The words in a slot of a look-back. A slot gets at least 64 bytes, because hundreds of blocks poll the
 * latest ones and would delay the stores to their neighbours. */
template <class State> constexpr int chained_pitch = max(8, look_back_words<State>);

/* How many values each thread stages in shared memory during the look-back. 0 means that a value is too
 * large, and stays in registers. */
template <class Value> constexpr int staging_capacity = staging_bytes / int(sizeof(Value));

/* The shape of a kernel that stages `Value`s while it looks back for a `State`. */
template <class Stage, class Value, class State> constexpr kg_cuda_shape chained_shape(int max_vectors) {
    /* Single bytes need more elements to keep enough of them in flight. */
    int elements = sizeof(Value) == 1 && Stage::loads::bytes == 1 ? 32 : 16;
    kg_cuda_shape s =
        shape_for<Stage>({Stage::loads::bytes, 64, 128, min(elements, staging_capacity<Value>), max_vectors});
    s.rounds = max(1, staging_capacity<Value> / (s.vectors * s.lanes));
    s.look_back_words = chained_pitch<State>;
    return s;
}

/* Stores a state in a slot of `Pitch` status words. */
template <class State, int Pitch = look_back_words<State>>
KG_INLINE void publish(const kg_cuda_team &team, uint64_t slot, const State &state) {
    constexpr int count = look_back_words<State>;
    uint32_t pieces[count] = {};
    memcpy(pieces, &state, sizeof state);
    KG_UNROLL
    for (int i = 0; i < count; i++)
        kg_store_relaxed(team.look_back_status + slot * Pitch + i, uint64_t(team.epoch) << 32 | pieces[i]);
}

/* Reads a slot, and returns whether all its words are of this launch. Only then does `state` mean anything.
 */
template <class State, int Pitch = look_back_words<State>>
KG_INLINE bool poll(const kg_cuda_team &team, uint64_t slot, State &state) {
    constexpr int count = look_back_words<State>;
    uint32_t pieces[count];
    bool ready = true;
    KG_UNROLL
    for (int i = 0; i < count; i++) {
        uint64_t word = kg_load_relaxed(team.look_back_status + slot * Pitch + i);
        ready &= word >> 32 == team.epoch;
        pieces[i] = uint32_t(word);
    }
    memcpy(&state, pieces, sizeof state);
    return ready;
}

template <class State, int Pitch = look_back_words<State>>
KG_INLINE State await(const kg_cuda_team &team, uint64_t slot) {
    State state;
    while (!poll<State, Pitch>(team, slot, state)) kg_pause();
    return state;
}

/* Ends a reduction that is split over the blocks along y. Each team has its partial `total` in its first
 * thread. Every block but the last publishes that and returns false; the last combines them all into `total`,
 * in a fixed order, and returns true. The whole block calls it. */
template <class Monoid, bool SharesWarps, class Env>
KG_INLINE bool gather_blocks(const Env &env, const kg_cuda_team &team, typename Monoid::state &total) {
    unsigned mask = team.team_mask, others = (threads - 1) & ~mask;
    auto bits_of = [](unsigned field) { return field ? (kg_thread() & field) >> kg_lowest_bit(field) : 0; };
    unsigned member = bits_of(mask), members = 1u << kg_count_bits(mask), last = kg_blocks_y() - 1;
    uint64_t first_slot = (uint64_t(kg_block_x()) * (threads / members) + bits_of(others)) * kg_blocks_y();
    if (kg_block_y() != last) {
        if (member == 0) publish(team, first_slot + kg_block_y(), total);
        return false;
    }
    if (member != 0) total = Monoid::identity(env);
    KG_NO_UNROLL
    for (unsigned block = member; block < last; block += members)
        total = Monoid::combine(env, total, await<typename Monoid::state>(team, first_slot + block));
    kg_sync_block();
    total = fold_team<Monoid, threads, SharesWarps>(env, total, mask);
    return true;
}

/* The exclusive prefix of `block` in a chain, which is the blocks of one scanned row. The chain owns 2 *
 * team.blocks slots from `first_slot`. The whole block calls this, with the block's own total.
 *
 * The classic look-back stops at whichever predecessor happens to have its prefix ready, so the rounding of
 * floats varies from run to run. Here the totals form a radix-32 tree instead: level 0 holds each block's,
 * level 1 that of each 32 blocks, and so on. Each base-32 digit of `block` says how many entries it needs
 * from one level, and one warp combines those. So no block waits for another's prefix, and the order of
 * combining depends only on positions. */
template <class Monoid, class Env>
KG_INLINE typename Monoid::state look_back(const Env &env, const kg_cuda_team &team, uint64_t first_slot,
                                           uint32_t block, const typename Monoid::state &total) {
    using state = typename Monoid::state;
    constexpr unsigned radix = 1u << look_back_bits, max_levels = 31 / look_back_bits + 1;
    constexpr int pitch = chained_pitch<state>;
    KG_SHARED(folded, state[max_levels]);
    auto slot = [&](unsigned level, uint32_t entry) {
        uint32_t slots = 2 * team.blocks.value;
        return first_slot + (slots - (slots >> level)) + entry;
    };

    if (kg_thread() == 0) publish<state, pitch>(team, slot(0, block), total);
    /* The slots have left the L2 cache since the last launch. Prefetch a later block's, so that polls of it
     * do not wait for DRAM. */
    if (uint32_t later = block + slots_ahead, level = kg_thread(); level < 2 && later < team.blocks.value)
        kg_prefetch_line(
            int64_t(team.look_back_status + slot(level, later >> level * look_back_bits) * pitch));
    unsigned levels = unsigned(kg_highest_bit(block) + look_back_bits) / look_back_bits,
             warp_lane = lane_in_warp();
    KG_NO_UNROLL
    for (unsigned level = warp_in_block(); level < levels; level += warps) {
        uint32_t entry = block >> level * look_back_bits, digit = entry % radix;
        uint64_t covered = uint64_t(radix) << level * look_back_bits;
        bool completes = ((block + 1) & (covered - 1)) == 0;
        state value = Monoid::identity(env);
        if (warp_lane < digit + completes)
            value = await<state, pitch>(team, slot(level, entry - digit + warp_lane));
        value = scan_warp_lanes<Monoid>(env, value, KG_WARP);
        if (completes && warp_lane == digit)
            publish<state, pitch>(team, slot(level + 1, entry / radix), value);
        if (warp_lane == (digit ? digit - 1 : 0)) folded[level] = value;
    }
    kg_sync_block();

    state before = Monoid::identity(env);
    KG_NO_UNROLL
    for (unsigned level = levels; level-- > 0;) before = Monoid::combine(env, before, folded[level]);
    return before;
}

/* The exclusive prefix of this warp in its chain. `total` comes in as the warp's own, and goes out as the
 * chain's up to the end of this block. The whole block calls it. */
template <class Monoid, class Env>
KG_INLINE typename Monoid::state warp_prefix(const Env &env, const kg_cuda_team &team, uint32_t chain,
                                             uint32_t block, typename Monoid::state &total) {
    typename Monoid::state before = Monoid::identity(env);
    unsigned across = team.team_mask / KG_WARP;
    if (!across) return before;

    KG_SHARED(totals, typename Monoid::state[warps]);
    if (lane_in_warp() == 0) totals[warp_in_block()] = total;
    kg_sync_block();
    unsigned first = warp_in_block() & ~across;
    total = totals[first];
    KG_UNROLL_BY(unrolling<Monoid, warps>)
    for (unsigned w = 1; w < warps; w++) {
        if (w > across) break;
        if (first + w == warp_in_block()) before = total;
        total = Monoid::combine(env, total, totals[first + w]);
    }
    if (team.blocks.value == 1) return before;

    auto earlier = look_back<Monoid>(env, team, uint64_t(chain) * 2 * team.blocks.value, block, total);
    total = Monoid::combine(env, earlier, total);
    return Monoid::combine(env, earlier, before);
}

} // namespace kg
#endif
