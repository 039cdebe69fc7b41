/* Filters: single-pass stream compaction with decoupled look-back.
 *
 * Each warp evaluates a run of tiles, ranks the items that it keeps with a warp scan, and packs them into a
 * staging buffer in shared memory. The block then learns from the look-back (look_back.h) how many items the
 * earlier blocks kept, and each warp copies its buffer to that offset of the target with coalesced stores.
 * The order of the items is preserved. The last block stores the count, which stays on the device. */
#ifndef KGEN_KERNEL_CUDA_FILTER_H
#define KGEN_KERNEL_CUDA_FILTER_H
#include <kgen/kernel/cuda/look_back.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

/* The monoid of the look-back: the number of items kept, and the state of a reduction if one is fused in. */
template <class Stage, bool Reduces = Stage::reduces> struct tally : counting<int64_t> {
    static KG_MEMBER int64_t &kept(int64_t &state) { return state; }
};
template <class Stage> struct tally<Stage, true> {
    struct state {
        int64_t kept;
        typename Stage::state value;
    };
    static KG_MEMBER int64_t &kept(state &s) { return s.kept; }
    static KG_MEMBER state identity(const typename Stage::env &env) { return {0, Stage::identity(env)}; }
    static KG_MEMBER state combine(const typename Stage::env &env, const state &a, const state &b) {
        return {a.kept + b.kept, Stage::combine(env, a.value, b.value)};
    }
};

template <class Stage> struct filter {
    using item = typename Stage::item;
    using monoid = tally<Stage>;
    using state = typename monoid::state;
    static constexpr int staged_items = staging_capacity<item>;
    static constexpr kg_cuda_shape shape = chained_shape<Stage, item, state>(4);
    static constexpr int resident_blocks = 0;
    static constexpr int vectors = shape.vectors, lanes = shape.lanes;
    static constexpr unsigned warp_items = shape.rounds * vectors * lanes * KG_WARP;

    /* Evaluates a tile, and stores each vector's kept items from `destination(rank, keep)` on. The rank
     * counts the items that the warp has kept before; `keep` is the thread's mask of kept elements. */
    template <class Destination>
    static KG_MEMBER void filter_tile(const parameters<Stage> &p, const cursor<Stage> &at, state &total,
                                      Destination destination) {
        value_vector<item, lanes> found[vectors] = {};
        uint32_t keep = 0;
        run_body<vectors, lanes>(p, at, [&](int i, const auto &out) {
            found[i / lanes].set(i % lanes, out.item);
            keep |= uint32_t(out.keep) << i;
            if constexpr (Stage::reduces)
                if (at.has(i)) total.value = Stage::combine(p.env, total.value, out.value);
        });
        keep &= at.valid;

        /* One warp scan ranks all the vectors at once: each has its count in a bit field of one word. */
        constexpr int field = 32 / vectors;
        static_assert(lanes * KG_WARP <= low_bits<field>, "a warp's count for one vector fits its field");
        uint32_t counts = 0;
        KG_UNROLL
        for (int u = 0; u < vectors; u++)
            counts |= uint32_t(kg_count_bits(keep >> u * lanes & low_bits<lanes>)) << u * field;
        uint32_t through = scan_warp_lanes<counting<uint32_t>>(p.env, counts, KG_WARP);
        uint32_t before = through - counts, all = kg_shuffle(through, KG_WARP - 1);

        uint32_t kept = uint32_t(monoid::kept(total));
        KG_UNROLL
        for (int u = 0; u < vectors; u++) {
            item *to = destination(kept + (before >> u * field & low_bits<field>), keep);
            KG_UNROLL
            for (int i = u * lanes; i < (u + 1) * lanes; i++)
                if (keep >> i & 1) *to++ = found[u].get(i % lanes);
            kept += all >> u * field & low_bits<field>;
        }
        monoid::kept(total) = kept;
    }

    /* A warp copies bytes from an aligned buffer to any address. All but a few at each end go as aligned
     * words, which are cut from two of the buffer's. */
    static KG_MEMBER void write_bytes(int64_t start, const void *buffer, unsigned bytes) {
        const auto *from = static_cast<const word_vector<uint32_t, 1> *>(buffer);
        const unsigned lane = lane_in_warp(), skew = unsigned(-start) % 4, head = skew < bytes ? skew : bytes;
        const unsigned words = (bytes - head) / 4, edge = lane < head ? lane : lane + 4 * words;
        if (edge < bytes) kg_global<uint8_t>(start)[edge] = static_cast<const uint8_t *>(buffer)[edge];
        for (unsigned i = lane; i < words; i += KG_WARP) {
            uint64_t both = from[i].get(0) | uint64_t(from[i + (head > 0)].get(0)) << 32;
            kg_global<uint32_t>(start + head)[i] = uint32_t(both >> 8 * head);
        }
    }

    /* A warp copies `count` staged items to the target, from element `first` on. A dense target is copied as
     * words, so that the stores coalesce whatever the item's size. */
    static KG_MEMBER void write_out(const kg_cuda_target &target, const item *from, int64_t first,
                                    unsigned count) {
        int64_t stride = target.strides[0] * int64_t(sizeof(item)), start = target.base + first * stride;
        if (target.strides[0] == 1 && alignof(item) < 4) {
            write_bytes(start, from, count * unsigned(sizeof(item)));
        } else if (target.strides[0] == 1) {
            struct __attribute__((may_alias)) word {
                std::conditional_t<alignof(item) % 8 == 0, uint64_t, word_for<alignof(item)>> bits;
            };
            constexpr unsigned words = sizeof(item) / sizeof(word);
            for (unsigned i = lane_in_warp(); i < count * words; i += KG_WARP)
                kg_global<word>(start)[i] = reinterpret_cast<const word *>(from)[i];
        } else {
            KG_NO_UNROLL
            for (unsigned i = lane_in_warp(); i < count; i += KG_WARP)
                *kg_global<item>(start + i * stride) = from[i];
        }
    }

    static KG_MEMBER void epilogue(const parameters<Stage> &p, state total, int64_t limit) {
        if (monoid::kept(total) > limit) kg_raise(p.env.faults, 0);
        *p.team.count = monoid::kept(total) < limit ? monoid::kept(total) : limit;
        if constexpr (Stage::reduces) run_epilogue<1, 1>(p, origin(p), [&](int) { return total.value; });
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        const kg_cuda_team &team = p.team;
        uint32_t rounds = shape.rounds == 1 ? 1 : team.rounds, live = inner<Stage>::live_tiles(p);
        uint32_t block_tile = kg_block_x() * warps * rounds;
        if (block_tile >= live && kg_block_x() > 0) return;

        KG_SHARED(shared, value_array < item, staged_items ? warp_items : 1 > [staged_items ? warps : 1]);
        item *staging = shared[staged_items ? warp_in_block() : 0].items;
        /* An item too large for the staging buffer waits in registers. A thread then has only one. */
        item alone = {};
        int64_t alone_rank = -1;
        state total = monoid::identity(p.env);
        KG_NO_UNROLL
        for (uint32_t round = 0; round < rounds; round++) {
            uint32_t tile = block_tile + warp_in_block() * rounds + round;
            if (tile >= live) break;
            cursor<Stage> at = inner<Stage>::template locate<vectors, lanes>(p, origin(p), tile);
            filter_tile(p, at, total, [&](uint32_t rank, uint32_t keep) {
                if (keep) alone_rank = rank;
                return staged_items > 0 ? staging + rank : &alone;
            });
        }
        if constexpr (Stage::reduces) total.value = fold_warp_lanes<Stage>(p.env, total.value, KG_WARP - 1);

        int64_t kept = monoid::kept(total), limit = kg_live(team.limit);
        state before = warp_prefix<monoid>(p.env, team, 0, kg_block_x(), total);
        int64_t first = monoid::kept(before);
        if (kept > limit - first) kept = limit - first;
        if constexpr (staged_items > 0) {
            if (kept > 0) write_out(team.target, staging, first, unsigned(kept));
        } else if (alone_rank >= 0 && alone_rank < kept) {
            kg_global<item>(team.target.base)[(first + alone_rank) * team.target.strides[0]] = alone;
        }
        if (block_tile + warps * rounds >= live && kg_thread() == 0) epilogue(p, total, limit);
    }
};

} // namespace kg
#endif
