/* Coalesced loads and stores of large records, by a transposition within the warp.
 *
 * If each thread moved its own record, one instruction would touch a little of 32 cache lines. Where a warp's
 * records lie end to end, its threads instead move consecutive pieces of the whole (a striped arrangement),
 * and exchange them through shared memory for the pieces of their own records (a blocked one). */
#ifndef KGEN_KERNEL_CUDA_TRANSPOSE_H
#define KGEN_KERNEL_CUDA_TRANSPOSE_H
#include <kgen/kernel/cuda/registers.h>

namespace kg {

/* The bytes of the largest vectors that a thread moves by itself. The L1 cache merges the parts of a sector
 * that are loaded, but not those that are stored. */
constexpr int largest_direct_load = 32, largest_direct_store = 16;

template <class Group, int Lanes> struct transposition {
    static constexpr int bytes = Group::bytes * Lanes;
    static constexpr bool has_pieces = Group::is_record && bytes % 4 == 0 && bytes != access_bytes<bytes>;
    static constexpr bool loads = has_pieces && bytes > largest_direct_load,
                          stores = has_pieces && bytes > largest_direct_store;
    /* A thread's pieces in shared memory are padded to an odd number, which avoids bank conflicts. */
    static constexpr int width = max(4, access_bytes<bytes>), pieces = bytes / width, pitch = pieces | 1;
    static constexpr int padded_bytes = pitch * width;
    using piece = word_vector<uint32_t, width / 4>;

    /* Whether this warp's records lie end to end, and are aligned. The whole warp calls it. */
    template <class Stage>
    static KG_MEMBER bool suits(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        int64_t start = at.at[Group::column] - int64_t(lane_in_warp()) * bytes;
        return ((Group::members > 1 ? p.plan.interleaved : p.plan.vectorised) & Group::bit) &&
               kg_ballot(start != kg_shuffle(start, 0)) == 0;
    }

    /* The address of this thread's first piece of vector `u`, in the striped arrangement. */
    template <class Stage>
    static KG_MEMBER int64_t stripe(const map_parameters<Stage> &p, const cursor<Stage> &at, int u) {
        return address_map<Lanes>::template of<Group>(p, at).address(u, 0) - lane_in_warp() * (bytes - width);
    }
    static KG_MEMBER piece &striped(void *buffer, int j) {
        unsigned place = j * KG_WARP + lane_in_warp();
        return static_cast<piece *>(buffer)[place + (pitch - pieces) * (place / pieces)];
    }
    static KG_MEMBER piece &blocked(void *buffer, int j) {
        return static_cast<piece *>(buffer)[lane_in_warp() * pitch + j];
    }
    struct all_pieces {
        piece items[pieces];
    };

    /* Leaves the pieces in the group's registers, so that other loads can start before `unstripe` waits. */
    template <int Vectors, class Stage>
    static KG_MEMBER void load(const map_parameters<Stage> &p, const cursor<Stage> &at,
                               group_registers<Group, Vectors, Lanes> &to) {
        KG_UNROLL
        for (int u = 0; u < Vectors; u++) {
            all_pieces all;
            KG_UNROLL
            for (int j = 0; j < pieces; j++) all.items[j].load(stripe(p, at, u) + j * KG_WARP * width);
            memcpy(&to.vectors[0][u], &all, sizeof all);
        }
    }

    template <int Vectors>
    static KG_MEMBER void unstripe(group_registers<Group, Vectors, Lanes> &held, void *buffer) {
        KG_UNROLL
        for (int u = 0; u < Vectors; u++) {
            auto all = reinterpret<all_pieces>(held.vectors[0][u]);
            KG_UNROLL
            for (int j = 0; j < pieces; j++) striped(buffer, j) = all.items[j];
            kg_sync_warp();
            KG_UNROLL
            for (int j = 0; j < pieces; j++) all.items[j] = blocked(buffer, j);
            kg_sync_warp();
            memcpy(&held.vectors[0][u], &all, sizeof all);
        }
    }

    template <int Vectors, class Stage>
    static KG_MEMBER void store(const map_parameters<Stage> &p, const cursor<Stage> &at,
                                const group_registers<Group, Vectors, Lanes> &from, void *buffer) {
        KG_UNROLL
        for (int u = 0; u < Vectors; u++) {
            auto all = reinterpret<all_pieces>(from.vectors[0][u]);
            KG_UNROLL
            for (int j = 0; j < pieces; j++) blocked(buffer, j) = all.items[j];
            kg_sync_warp();
            KG_UNROLL
            for (int j = 0; j < pieces; j++) all.items[j] = striped(buffer, j);
            kg_sync_warp();
            KG_UNROLL
            for (int j = 0; j < pieces; j++) all.items[j].store(stripe(p, at, u) + j * KG_WARP * width);
        }
    }
};

/* The shared memory that each thread needs, or 0 if nothing is transposed. */
template <int Lanes, class... Loads, class... Stores>
constexpr int transposition_bytes(accesses<Loads...>, accesses<Stores...>) {
    int bytes = 0;
    ((bytes = max(bytes, transposition<Loads, Lanes>::loads * transposition<Loads, Lanes>::padded_bytes)),
     ...);
    ((bytes = max(bytes, transposition<Stores, Lanes>::stores * transposition<Stores, Lanes>::padded_bytes)),
     ...);
    return bytes;
}

/* As run_body, for a whole warp. `buffer` is the warp's own shared memory. */
template <int Vectors, int Lanes, class Stage>
KG_INLINE void run_body_transposed(const map_parameters<Stage> &p, const cursor<Stage> &at, void *buffer) {
    registers<typename Stage::loads, Vectors, Lanes> loads;
    registers<typename Stage::stores, Vectors, Lanes> stores;
    const bool full = kg_ballot(at.valid != low_bits<Vectors * Lanes>) == 0;
    if (!at.valid) return;

    uint64_t striped = 0;
    loads.each([&](auto group) {
        using move = transposition<decltype(group), Lanes>;
        if constexpr (move::loads)
            if (full && move::suits(p, at)) {
                striped |= group.bit;
                return move::load(p, at, loads.of(group));
            }
        loads.of(group).load(p, loads.seen_by(group, at));
    });
    loads.each([&](auto group) {
        using move = transposition<decltype(group), Lanes>;
        if constexpr (move::loads)
            if (striped & group.bit) move::unstripe(loads.of(group), buffer);
    });
    KG_UNROLL
    for (int i = 0; i < Vectors * Lanes; i++)
        stores.set(i, Stage::body(p.env, loads.template get<typename Stage::in>(i)));
    stores.each([&](auto group) {
        using move = transposition<decltype(group), Lanes>;
        if constexpr (move::stores)
            if (full && move::suits(p, at)) return move::store(p, at, stores.of(group), buffer);
        stores.of(group).store(p, stores.seen_by(group, at));
    });
}

} // namespace kg
#endif
