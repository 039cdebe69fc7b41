/* Reductions and scans within a thread, a warp and a block. Warps use shuffles, and blocks go through shared
 * memory. The order of combining is fixed, so floats give the same bits on every run.
 *
 * A monoid is a type with `state`, `identity(env)` and `combine(env, a, b)`. A team is the threads that
 * cooperate on one outer element, such as a row: a power of 2 from one thread to a block. Their indices in
 * the block differ only in the bits of a mask, which are contiguous. */
#ifndef KGEN_KERNEL_CUDA_FOLD_H
#define KGEN_KERNEL_CUDA_FOLD_H
#include <kgen/kernel/cuda/stage.h>

namespace kg {

template <class Count> struct counting {
    using state = Count;
    template <class Env> static KG_MEMBER state identity(const Env &) { return 0; }
    template <class Env> static KG_MEMBER state combine(const Env &, state a, state b) { return a + b; }
};

/* Loops over a large state stay loops, to keep the code small. */
template <class Monoid, int Iterations>
constexpr int unrolling = sizeof(typename Monoid::state) <= 16 ? Iterations : 1;

/* A thread's running total, as a two-level blocked sum: with a single level, a float total would grow until
 * the small terms were rounded away. */
template <class Monoid> struct accumulator {
    using state = typename Monoid::state;
    state earlier, recent;
    int gathered = 0;

    template <class Env> KG_MEMBER explicit accumulator(const Env &env) {
        earlier = recent = Monoid::identity(env);
    }
    template <class Env> KG_MEMBER void add(const Env &env, const state &partial) {
        recent = Monoid::combine(env, recent, partial);
        end_step(env);
    }
    /* Follows a few values that were combined straight into `recent`. */
    template <class Env> KG_MEMBER void end_step(const Env &env) {
        if (++gathered % flush_period == 0) {
            earlier = total(env);
            recent = Monoid::identity(env);
        }
    }
    template <class Env> KG_MEMBER state total(const Env &env) const {
        return Monoid::combine(env, earlier, recent);
    }
};

/* Replaces the values that lack a bit in `valid` by the identity. Few threads have any, and behind one branch
 * this costs the others nothing. */
template <class Monoid, int Count, class Env>
KG_INLINE void keep_valid(const Env &env, typename Monoid::state *values, uint32_t valid) {
    if (valid == uint32_t((uint64_t(1) << Count) - 1)) return;
    kg_keep_branch();
    KG_UNROLL
    for (int i = 0; i < Count; i++)
        if (!(valid >> i & 1)) values[i] = Monoid::identity(env);
}

/* A butterfly all-reduce over the part of a team that lies in this warp. The monoid must commute. */
template <class Monoid, int Count, class Env>
KG_INLINE void fold_warp_lanes(const Env &env, typename Monoid::state (&values)[Count], unsigned mask) {
    mask %= KG_WARP;
    if (!mask) return;
    auto step = [&](unsigned bit) {
        KG_UNROLL
        for (auto &value : values) value = Monoid::combine(env, value, kg_shuffle_xor(value, bit));
    };
    if (sizeof values <= 8 && mask == KG_WARP - 1) {
        KG_UNROLL
        for (unsigned bit = 1; bit < KG_WARP; bit *= 2) step(bit);
    } else {
        KG_NO_UNROLL
        for (unsigned bit = mask & -mask; bit & mask; bit *= 2) step(bit);
    }
    /* combine(a, b) and combine(b, a) may differ in the sign of a zero, so all take the first lane's
     * result. */
    KG_UNROLL
    for (auto &value : values) value = kg_shuffle(value, lane_in_warp() & ~mask);
}
template <class Monoid, class Env>
KG_INLINE typename Monoid::state fold_warp_lanes(const Env &env, const typename Monoid::state &value,
                                                 unsigned mask) {
    typename Monoid::state values[] = {value};
    fold_warp_lanes<Monoid, 1>(env, values, mask);
    return values[0];
}

/* An all-reduce over a whole team. A team that spans several warps must own them entirely, unless
 * `SharesWarps`. Two calls for one monoid need a barrier between them, because they use the same shared
 * memory. */
template <class Monoid, int Threads, bool SharesWarps, class Env>
KG_INLINE typename Monoid::state fold_team(const Env &env, typename Monoid::state value, unsigned mask) {
    value = fold_warp_lanes<Monoid>(env, value, mask);
    unsigned across = mask / KG_WARP;
    if (!across) return value;

    KG_SHARED(totals, typename Monoid::state[Threads / KG_WARP][SharesWarps ? KG_WARP : 1]);
    unsigned slot = SharesWarps ? lane_in_warp() & ~mask : 0;
    if (slot == lane_in_warp()) totals[warp_in_block()][slot] = value;
    kg_sync_block();
    unsigned first = warp_in_block() & ~across, step = across & -across;
    if constexpr (!SharesWarps && sizeof value <= 8) {
        /* A team of whole warps, as of a row, has each lane take one warp's total. */
        if (step == 1) {
            unsigned lane = lane_in_warp();
            value = lane <= across ? totals[first + lane][0] : Monoid::identity(env);
            KG_UNROLL
            for (unsigned bit = 1; bit < Threads / KG_WARP; bit *= 2)
                value = Monoid::combine(env, value, kg_shuffle_xor(value, bit));
            return kg_shuffle(value, 0);
        }
    }
    value = totals[first][slot];
    KG_NO_UNROLL
    for (unsigned w = step; w <= across; w += step)
        value = Monoid::combine(env, value, totals[first + w][slot]);
    return value;
}

/* Each group of `Count` lanes transposes the square of its values, by a butterfly. `Count` is a power of 2.
 */
template <class T, int Count> KG_INLINE void transpose_lanes(T (&values)[Count]) {
    KG_UNROLL
    for (int bit = 1; bit < Count; bit *= 2) {
        KG_UNROLL
        for (int k = 0; k < Count; k++) {
            if (k & bit) continue;
            bool upper = kg_thread() & bit;
            T got = kg_shuffle_xor(upper ? T(values[k]) : T(values[k | bit]), bit);
            values[k] = upper ? T(got) : T(values[k]);
            values[k | bit] = upper ? T(values[k | bit]) : T(got);
        }
    }
}

/* An inclusive Kogge-Stone scan within each group of `width` lanes. The monoid need not commute. */
template <class Monoid, class Env>
KG_INLINE typename Monoid::state scan_warp_lanes(const Env &env, typename Monoid::state value,
                                                 unsigned width) {
    unsigned rank = lane_in_warp() & (width - 1);
    KG_UNROLL_BY(unrolling<Monoid, KG_CUDA_WARP_BITS>)
    for (int step = 0; step < KG_CUDA_WARP_BITS; step++) {
        unsigned distance = 1u << step;
        auto before = kg_shuffle_up(value, distance);
        if (rank >= distance) value = Monoid::combine(env, before, value);
    }
    return value;
}

} // namespace kg
#endif
