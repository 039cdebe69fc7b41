/* Stencils of bytes. Loading each tap of each element by itself would take far more instructions than the
 * memory needs time, but a tap is seldom aligned for a vector. So a thread loads the aligned words around its
 * lanes, and shifts them into place. The host allows that only where no such word reaches outside
 * its array. Stores touch no byte but their own. */
#ifndef KGEN_KERNEL_CUDA_BYTE_STENCILS_H
#define KGEN_KERNEL_CUDA_BYTE_STENCILS_H
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <int Words> KG_INLINE void load_unaligned(uint32_t (&words)[Words], int64_t address) {
    const uint32_t *aligned = kg_global<const uint32_t>(address & ~int64_t(3));
    const unsigned shift = unsigned(address) % 4 * 8;
    uint32_t around[Words + 1];
    KG_UNROLL
    for (int i = 0; i <= Words; i++) around[i] = i < Words || shift ? aligned[i] : 0;
    KG_UNROLL
    for (int i = 0; i < Words; i++) words[i] = uint32_t((uint64_t(around[i + 1]) << 32 | around[i]) >> shift);
}

template <int Words> KG_INLINE void store_unaligned(int64_t address, const uint32_t (&words)[Words]) {
    const unsigned head = unsigned(-address) % 4;
    if (head & 1) *kg_global<uint8_t>(address) = uint8_t(words[0]);
    if (head & 2) *kg_global<uint16_t>(address + head % 2) = uint16_t(words[0] >> head % 2 * 8);
    uint32_t *aligned = kg_global<uint32_t>(address + head);
    KG_UNROLL
    for (int i = 0; i + 1 < Words; i++)
        aligned[i] = uint32_t((uint64_t(words[i + 1]) << 32 | words[i]) >> 8 * head);
    const uint32_t tail = words[Words - 1] >> 8 * head;
    if (head == 0) aligned[Words - 1] = tail;
    if (head == 1 || head == 2) *reinterpret_cast<uint16_t *>(aligned + Words - 1) = uint16_t(tail);
    if (head & 1) *kg_global<uint8_t>(address + 4 * Words - 1) = uint8_t(words[Words - 1] >> 24);
}

template <class Stage> struct byte_stencil {
    /* The lanes that make the widest access 8 bytes, or 0 if the map is no such stencil. */
    template <class... Loads, class... Stores>
    static constexpr int lanes_for(accesses<Loads...>, accesses<Stores...>) {
        bool has_byte_taps = (... || (Loads::kind == group_kind::taps && Loads::width == 1));
        bool all_plain =
            (... && (!Loads::bytes || Loads::kind == group_kind::taps || Loads::kind == group_kind::apart)) &&
            (... && (Stores::bytes && Stores::kind == group_kind::apart));
        int widest = max(Stage::loads::widest(~0u), Stage::stores::widest(~0u));
        if (Stage::has_effects || !has_byte_taps || !all_plain || widest > 2 || Stage::loads::count > 32 ||
            Stage::cost > 256)
            return 0;
        return Stage::loads::count > 12 ? 4 : 8 / widest;
    }
    static constexpr int lanes = lanes_for(typename Stage::loads{}, typename Stage::stores{});
    static constexpr int vectors = 4; /* which a thread takes one after another */

    /* A partial vector at a row's end moves back until it is whole, and stores only its own lanes. */
    static KG_MEMBER void run_shifted(const map_parameters<Stage> &p, cursor<Stage> at) {
        const int borrowed = lanes - kg_count_bits(at.valid);
        if (borrowed) {
            kg_keep_branch();
            at.advance(p, KG_CUDA_LANE_STEP, -borrowed);
        }
        at.valid = low_bits<lanes>;
        registers<typename Stage::loads, 1, lanes> loads;
        registers<typename Stage::stores, 1, lanes> stores;
        loads.each([&](auto group) {
            using Group = decltype(group);
            if constexpr (Group::bytes == 0) {
                loads.of(group).load(p, loads.seen_by(group, at));
            } else {
                const int64_t first = address_map<lanes>::template of<Group>(p, at).address(0, 0);
                const auto leads = Group::leads(p.bases);
                KG_UNROLL
                for (int rank = 0; rank < Group::members; rank++) {
                    word_vector<typename Group::type, lanes> shifted;
                    load_unaligned(shifted.words, first + leads.of[rank]);
                    KG_UNROLL
                    for (int v = 0; v < lanes; v++) loads.of(group).set_element(rank, 0, v, shifted.get(v));
                }
            }
        });
        KG_UNROLL
        for (int v = 0; v < lanes; v++)
            stores.set(v, Stage::body(p.env, loads.template get<typename Stage::in>(v)));
        stores.each([&](auto group) {
            using Group = decltype(group);
            const int64_t first = address_map<lanes>::template of<Group>(p, at).address(0, 0);
            const auto leads = Group::leads(p.bases);
            KG_UNROLL
            for (int rank = 0; rank < Group::members; rank++) {
                const auto &vector = stores.of(group).vectors[rank][0];
                if (!borrowed) {
                    store_unaligned(first + leads.of[rank], vector.words);
                    continue;
                }
                kg_keep_branch();
                KG_UNROLL
                for (int v = 1; v < lanes; v++)
                    if (v >= borrowed)
                        kg_global<typename Group::type>(first + leads.of[rank])[v] = vector.get(v);
            }
        });
    }

    static KG_MEMBER void run_tile(const map_parameters<Stage> &p, cursor<Stage> at) {
        auto each_vector = [&](auto run) {
            KG_NO_UNROLL
            for (; at.valid; at.valid >>= lanes, at.advance(p, KG_CUDA_VECTOR_STEP, 1))
                run(at.template vector<lanes>(p, 0));
        };
        if (p.plan.shifts_words)
            each_vector([&](const cursor<Stage> &vector) { run_shifted(p, vector); });
        else
            each_vector([&](const cursor<Stage> &vector) {
                run_body<1, lanes>(p, vector, [](int, const auto &) {});
            });
    }
};

} // namespace kg
#endif
