/* The atomic update of one element by a scatter, for every operator and type. It takes the first method that
 * applies: a plain store for an assignment, a native atomic, a compare-and-swap loop, or a spin lock from a
 * table indexed by the address. */
#ifndef KGEN_KERNEL_CUDA_MERGE_H
#define KGEN_KERNEL_CUDA_MERGE_H
#include <kgen/kernel/cuda/vectors.h>

namespace kg {

template <int Bytes>
using bits_for = std::conditional_t<
    Bytes == 8, uint64_t,
    std::conditional_t<Bytes == 4, uint32_t, std::conditional_t<Bytes == 2, uint16_t, uint8_t>>>;

/* The value of bytes that were read from memory. Any non-zero byte is a true bool. */
template <class T, class Bytes> KG_INLINE T value_in(const Bytes &bytes) {
    if constexpr (std::is_same_v<T, bool>)
        return reinterpret<uint8_t>(bytes) != 0;
    else
        return reinterpret<T>(bytes);
}

/* Atomically replaces an aligned value of 1, 2, 4 or 8 bytes by `change(old)`, in a compare-and-swap loop.
 * That works on at least 4 bytes, so the caller must own the whole word around a narrower value. */
template <class T, class Change> KG_INLINE void swap_in(T *at, Change change) {
    using bits = bits_for<sizeof(T)>;
    using word = std::conditional_t<(sizeof(T) < 4), uint32_t, bits>;
    unsigned offset = sizeof(T) < 4 ? unsigned(uintptr_t(at) % sizeof(word)) : 0, shift = 8 * offset;
    word *cell = reinterpret_cast<word *>(reinterpret_cast<char *>(at) - offset);
    for (word seen = *static_cast<volatile word *>(cell);;) {
        bits old = bits(seen >> shift), now = reinterpret<bits>(change(value_in<T>(old)));
        if (now == old) return;
        word found = kg_atomic_cas(cell, seen, word(seen ^ word(old ^ now) << shift));
        if (found == seen) return;
        seen = found;
    }
}

/* The native float atomicAdd flushes subnormals to zero. That can change the sum only if the item is tiny. */
KG_INLINE void add_to(float *at, float item) {
    if (item > -0x1p-100f && item < 0x1p-100f)
        swap_in(at, [item](float old) { return old + item; });
    else
        kg_atomic_add(at, item);
}
KG_INLINE void add_to(double *at, double item) { kg_atomic_add(at, item); }

/* A 64-bit add as two of 32 bits with a carry. Shared memory has a native add only for 32 bits, and the upper
 * half seldom changes. */
KG_INLINE void add_in_halves(uint32_t *halves, uint64_t item) {
    uint32_t low = uint32_t(item), old = kg_atomic_add(halves, low);
    uint32_t high = uint32_t(item >> 32) + (old + low < old);
    if (high) kg_atomic_add(halves + 1, high);
}

template <class Scatter> struct merger {
    using T = typename Scatter::item;
    static constexpr scatter_op op = Scatter::op;
    static constexpr bool integer = std::is_same_v<T, int32_t> || std::is_same_v<T, uint32_t> ||
                                    std::is_same_v<T, int64_t> || std::is_same_v<T, uint64_t>;
    static constexpr bool adds_parts =
        op == scatter_op::add_ && (std::is_same_v<T, kg_c64> || std::is_same_v<T, kg_c128>);
    /* A single memory access covers the item, provided that it is aligned to its size. */
    static constexpr bool one_access =
        access_bytes<sizeof(T)> == int(sizeof(T)) && sizeof(T) <= (op == scatter_op::assign_ ? 16 : 8);
    static constexpr int alignment = adds_parts ? alignof(T) : sizeof(T);
    static constexpr bool can_avoid_lock = adds_parts || one_access;
    /* Some elements may be too large or too loosely aligned for an atomic. */
    static constexpr bool may_be_unaligned =
        !can_avoid_lock || Scatter::packed || int(alignof(T)) < alignment;
    /* Assignments need no lock. Only those of aligned scalars can collide: for any others each element has
     * one writer, who has claimed it or been elected. */
    static constexpr bool locks = may_be_unaligned && op != scatter_op::assign_ && Scatter::merges;
    static constexpr bool swaps_words = kg::swaps_words<Scatter>;

    /* What an item is stored in, and whether so many of those go to store_together. */
    using piece = bits_for<Scatter::packed ? 1 : min<int>(alignof(T), 8)>;
    static constexpr int pieces = sizeof(T) / sizeof(piece);
    static constexpr bool takes_several_stores = op == scatter_op::assign_ && !one_access && sizeof(T) <= 64;

    struct __attribute__((may_alias)) stored {
        alignas(Scatter::packed ? 1 : alignof(T)) char bytes[sizeof(T)];
    };

    template <bool Shared, class Env>
    static KG_MEMBER void merge_aligned(KG_UNUSED const Env &env, T *at, T item) {
        if constexpr (op == scatter_op::assign_) {
            vector_of<T, 1> whole;
            whole.set(0, item);
            whole.store(int64_t(uintptr_t(at)));
        } else if constexpr (adds_parts) {
            add_to(&at->re, item.re);
            add_to(&at->im, item.im);
        } else if constexpr (op == scatter_op::add_ &&
                             (std::is_same_v<T, float> || std::is_same_v<T, double>)) {
            add_to(at, item);
        } else if constexpr (!integer || op == scatter_op::mul_) {
            swap_in(at, [&](T old) { return Scatter::merge(env, old, item); });
        } else if constexpr (op == scatter_op::add_ && Shared && sizeof(T) == 8) {
            add_in_halves(reinterpret_cast<uint32_t *>(at), uint64_t(item));
        } else {
            switch (op) {
            case scatter_op::add_: kg_atomic_add(at, item); break;
            case scatter_op::min_: kg_atomic_min(at, item); break;
            case scatter_op::max_: kg_atomic_max(at, item); break;
            case scatter_op::and_: kg_atomic_and(at, item); break;
            case scatter_op::or_: kg_atomic_or(at, item); break;
            default: kg_atomic_xor(at, item); break;
            }
        }
    }

    template <class P> static KG_MEMBER void merge_locked(const P &p, int64_t address, T item) {
        stored *at = kg_global<stored>(address);
        /* A lock is held while it shows this launch's epoch, so the table never needs clearing. */
        uint64_t *lock = p.scatters.look_back_status + p.scatters.first_lock +
                         (uint64_t(address) / sizeof(T) & p.scatters.lock_mask);
        const uint64_t held = uint64_t(p.scatters.epoch) << 32;
        while (kg_atomic_exchange(lock, held) == held) kg_pause();
        kg_fence();
        *at = reinterpret<stored>(Scatter::merge(p.env, value_in<T>(*at), item));
        kg_fence();
        kg_store_relaxed(lock, 0);
    }

    /* Assigns each lane's item, unless its address is 0. Memory takes one request for each sector that a
     * store instruction touches, so the warp transposes its items, and neighbouring lanes store the pieces of
     * one. */
    static KG_MEMBER void store_together(int64_t address, T item) {
        struct spread {
            piece pieces[merger::pieces];
        };
        KG_SHARED(items, piece[threads * pieces]);
        KG_SHARED(addresses, int64_t[threads]);
        const spread own = reinterpret<spread>(item);
        kg_sync_warp();
        addresses[kg_thread()] = address;
        KG_UNROLL
        for (int k = 0; k < pieces; k++) items[kg_thread() * pieces + k] = own.pieces[k];
        kg_sync_warp();
        KG_UNROLL_BY(4)
        for (unsigned round = 0; round < pieces; round++) {
            unsigned k = round * KG_WARP + lane_in_warp(), first = warp_in_block() * KG_WARP;
            int64_t to = addresses[first + k / pieces];
            if (to) kg_global<piece>(to)[k % pieces] = items[first * pieces + k];
        }
    }

    /* Whether the aligned 4-byte word around this address lies wholly within the target. */
    static KG_MEMBER bool owns_word(const kg_cuda_scatter_details &s, int64_t address) {
        if (s.run == UINT64_MAX) return true;
        uint64_t word = uint64_t(address) & ~uint64_t(3), offset = word - s.start;
        return word >= s.start && (s.period ? offset % s.period : offset) + 4 <= s.run;
    }

    /* Whether the update would change the element. That of a minimum or a flag seldom does, and then needs no
     * lock. */
    template <class P> static KG_MEMBER bool changes(const P &p, int64_t address, T item) {
        using bits = bits_for<sizeof(T)>;
        bits old = *kg_global<volatile bits>(address);
        return reinterpret<bits>(Scatter::merge(p.env, value_in<T>(old), item)) != old;
    }

    /* Updates an element in global memory. The method depends only on the address, so threads that collide
     * always use the same one. */
    template <class P> static KG_MEMBER void merge(const P &p, int64_t address, T item) {
        if constexpr (can_avoid_lock)
            if (!may_be_unaligned || address % alignment == 0) {
                bool lock_free = true;
                if constexpr (swaps_words) lock_free = owns_word(p.details[Scatter::owner], address);
                if (lock_free) return merge_aligned<false>(p.env, kg_global<T>(address), item);
                if constexpr (swaps_words)
                    if (!changes(p, address, item)) return;
            }
        if constexpr (locks || swaps_words)
            merge_locked(p, address, item);
        else if constexpr (may_be_unaligned)
            *kg_global<stored>(address) = reinterpret<stored>(item);
    }
};

} // namespace kg
#endif
