/* Loads from gathered rows. A thread loads the stage's keys, and its `locate` turns them into an offset for
 * each row. If the keys stay the same along the lanes, that happens once for each vector, and the vector then
 * moves as any other does. Else it happens for each element. A bad index is reported once for all, because
 * a branch for each would keep the loads from overlapping. */
#ifndef KGEN_KERNEL_CUDA_ROW_GATHERS_H
#define KGEN_KERNEL_CUDA_ROW_GATHERS_H
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage, class... Keys>
KG_INLINE bool lanes_share_keys(KG_UNUSED const map_parameters<Stage> &p, accesses<Keys...>) {
    return (0 | ... | p.rows[KG_CUDA_LANE_STEP][Keys::column]) == 0;
}

template <class Group, int Vectors, int Lanes, unsigned LaneAxes>
struct group_registers<Group, Vectors, Lanes, group_kind::row, LaneAxes>
    : group_registers<Group, Vectors, Lanes, group_kind::apart> {
    using plain = group_registers<Group, Vectors, Lanes, group_kind::apart>;
    using T = typename Group::type;

    /* This load's own among the offsets that `locate` gives. */
    template <class Stage, class Rows> static KG_MEMBER int64_t offset_in(const Rows &rows) {
        constexpr int count = sizeof rows.offsets / sizeof(int64_t);
        return rows.offsets[Group::first_index - (Stage::loads::count - count)];
    }

    static KG_MEMBER T element_in_row(int64_t address, int64_t offset) {
        return offset == KG_NO_ROW ? T{} : plain::element_at(address + offset);
    }

    /* Each vector lies in one row. */
    template <class Stage>
    KG_MEMBER void load_from(const map_parameters<Stage> &p, const cursor<Stage> &at,
                             const int64_t (&offsets)[Vectors]) {
        auto from = address_map<Lanes>::template of<Group>(p, at);
        uint32_t misaligned = 0;
        KG_UNROLL
        for (int64_t offset : offsets) misaligned |= uint32_t(offset) % access_bytes<Lanes * sizeof(T)>;
        if (plain::has_vectors && plain::allows(p.plan.vectorised, at) && !misaligned) {
            KG_UNROLL
            for (int u = 0; u < Vectors; u++) {
                this->vectors[0][u] = {};
                if (offsets[u] != KG_NO_ROW) this->vectors[0][u].load(from.source(u, 0) + offsets[u]);
            }
        } else if (Lanes > 2 && from.lane_step == 0) {
            KG_UNROLL
            for (int u = 0; u < Vectors; u++) {
                T splat = element_in_row(from.source(u, 0), offsets[u]);
                KG_UNROLL
                for (int v = 0; v < Lanes; v++) this->vectors[0][u].set(v, splat);
            }
        } else {
            KG_UNROLL
            for (int i = 0; i < Vectors * Lanes; i++)
                this->vectors[0][i / Lanes].set(
                    i % Lanes, element_in_row(from.source(i / Lanes, i % Lanes), offsets[i / Lanes]));
        }
    }

    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        using keys_in = typename Stage::keys_in;
        const auto &env = environment(p);
        int bad_site = -1;
        if (Lanes == 1 || LaneAxes == Stage::row_axis || lanes_share_keys(p, typename Stage::keys{})) {
            registers<typename Stage::keys, Vectors, 1> keys;
            keys.load(p, at.template narrowed<Vectors, Lanes, 1>());
            int64_t offsets[Vectors];
            KG_UNROLL
            for (int u = 0; u < Vectors; u++)
                offsets[u] = offset_in<Stage>(Stage::locate(env, bad_site, keys.template get<keys_in>(u)));
            load_from(p, at, offsets);
            if (bad_site >= 0) kg_raise(p.env.faults, bad_site);
        } else if constexpr (Lanes > 1) {
            registers<typename Stage::keys, Vectors, Lanes> keys;
            keys.load(p, at);
            /* To save registers, the compiler waits for each key in turn. If a map has few, reporting before
             * it loads their rows prevents that. */
            constexpr int count = Vectors * Lanes;
            constexpr bool keys_first = Stage::kind == KG_STAGE_MAP && count <= 8;
            auto from = address_map<Lanes>::template of<Group>(p, at);
            int64_t offsets[count];
            auto load_element = [&](int i, int64_t offset) {
                this->vectors[0][i / Lanes].set(i % Lanes,
                                                element_in_row(from.source(i / Lanes, i % Lanes), offset));
            };
            KG_UNROLL
            for (int i = 0; i < count; i++) {
                offsets[i] = offset_in<Stage>(Stage::locate(env, bad_site, keys.template get<keys_in>(i)));
                if (!keys_first) load_element(i, offsets[i]);
            }
            if (bad_site >= 0) kg_raise(p.env.faults, bad_site);
            if constexpr (keys_first) {
                KG_UNROLL
                for (int i = 0; i < count; i++) load_element(i, offsets[i]);
            }
        }
    }
};

} // namespace kg
#endif
