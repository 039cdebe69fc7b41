/* A thread's elements in registers, and all affine loads and stores of the skeletons.
 *
 * A thread holds `Vectors` vectors of `Lanes` elements for each access. The host's plan says at run time how
 * each group of accesses moves: as vector loads of up to 16 bytes, as a broadcast, as whole records that are
 * taken apart in registers, or element by element.
 *
 * At the edge of the space, loads are clamped instead of predicated: an element that is out of range is
 * loaded as a copy of a valid one, the same one in every access. Bodies thus run without branches, and only
 * on real data. Stores are predicated. */
#ifndef KGEN_KERNEL_CUDA_REGISTERS_H
#define KGEN_KERNEL_CUDA_REGISTERS_H
#include <kgen/kernel/cuda/tiling.h>
#include <kgen/kernel/cuda/vectors.h>

namespace kg {

/* The address of lane `v` of vector `u`, for one access. */
template <int Lanes> struct address_map {
    int64_t lead; /* the offset from its column's origin */
    int64_t first, vector_step, lane_step;
    uint32_t moves; /* a bit for each element: whether its load advances, or repeats the previous address */

    /* The accesses of a column differ only in `lead`, so the compiler shares the rest of the arithmetic. */
    template <class Group, int Index = Group::first_index, class Stage>
    static KG_MEMBER address_map of(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        constexpr uint32_t later_lanes = ~(low_bits<32> / low_bits<Lanes>);
        constexpr int k = Group::column;
        if constexpr (!Group::axes)
            return {0, p.bases[Index], 0, 0, 0};
        else
            return {Index == Group::origin ? 0 : p.bases[Index] - p.bases[Group::origin], at.at[k],
                    p.rows[KG_CUDA_VECTOR_STEP][k], p.rows[KG_CUDA_LANE_STEP][k],
                    at.whole ? at.valid | later_lanes : at.valid};
    }
    KG_MEMBER int64_t address(int u, int v) const { return lead + first + u * vector_step + v * lane_step; }
    /* The address clamped for loading: a missing vector repeats the last valid one, and so does a missing
     * lane. */
    KG_MEMBER int64_t source(int u, int v) const {
        uint32_t vectors = 0, lanes = 0;
        KG_UNROLL
        for (int i = 1; i <= u; i++) vectors += moves >> i * Lanes & 1;
        KG_UNROLL
        for (int i = 1; i <= v; i++) lanes += moves >> (u * Lanes + i) & 1;
        return lead + (first + vectors * vector_step + lanes * lane_step);
    }
};

/* The elements of one access group. */
template <class Group, int Vectors, int Lanes, group_kind Kind = Group::kind> struct group_registers {
    using T = typename Group::type;
    static constexpr int members = Group::members;
    static constexpr bool has_vectors =
        Group::bytes > 0 && Kind == group_kind::record &&worth_vectorising<T, Lanes>;
    static constexpr bool has_records = Group::is_record && members > 1 &&
                                        (Lanes > 1 || access_bytes<Group::bytes> > int(alignof(T)));
    /* A struct is held as plain words, because a copy of it need not keep the bytes in its padding, and
     * transpose.h puts other records' bytes there. */
    using held = std::conditional_t<Group::is_record && std::is_class_v<T> && (sizeof(T) > 2),
                                    typename word_vector<T, 1>::spread, T>;
    /* One vector of whole records, as they lie in memory. */
    using records = word_vector<held, members * Lanes>;
    vector_of<held, Lanes> vectors[members][Vectors];

    static KG_MEMBER held element_at(int64_t address) {
        return converted<held>(T(*kg_global<const T>(address)));
    }

    /* Whether whole vectors can move: the plan's mask allows it, and no vector is partial. */
    template <class Stage> static KG_MEMBER bool allows(uint64_t mask, const cursor<Stage> &at) {
        return (mask & Group::bit) && at.whole;
    }
    /* Calls `visit(rank, addresses)` for each member. */
    template <class Stage, class Visit>
    static KG_MEMBER void locate(const map_parameters<Stage> &p, const cursor<Stage> &at, Visit visit) {
        Group::each([&](auto access, int rank) {
            visit(rank, address_map<Lanes>::template of<Group, decltype(access)::index>(p, at));
        });
    }

    KG_MEMBER void take_apart(int u, const records &all) {
        KG_UNROLL
        for (int i = 0; i < members * Lanes; i++) vectors[i % members][u].set(i / members, all.get(i));
    }
    KG_MEMBER records put_together(int u) const {
        records all;
        KG_UNROLL
        for (int i = 0; i < members * Lanes; i++) all.set(i, vectors[i % members][u].get(i / members));
        return all;
    }

    /* The cursor must have at least one valid element. */
    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        auto first = address_map<Lanes>::template of<Group>(p, at);
        if constexpr (has_records)
            if (allows(p.plan.interleaved, at)) {
                KG_UNROLL
                for (int u = 0; u < Vectors; u++) {
                    records all;
                    all.load(first.source(u, 0));
                    take_apart(u, all);
                }
                return;
            }
        if (has_vectors && allows(p.plan.vectorised, at)) {
            locate(p, at, [&](int rank, const address_map<Lanes> &from) {
                KG_UNROLL
                for (int u = 0; u < Vectors; u++) vectors[rank][u].load(from.source(u, 0));
            });
        } else if (members == 1 && Lanes > 2 && first.lane_step == 0) {
            KG_UNROLL
            for (int u = 0; u < Vectors; u++) {
                held splat = element_at(first.source(u, 0));
                KG_UNROLL
                for (int v = 0; v < Lanes; v++) vectors[0][u].set(v, splat);
            }
        } else {
            locate(p, at, [&](int rank, const address_map<Lanes> &from) {
                KG_UNROLL
                for (int i = 0; i < Vectors * Lanes; i++)
                    vectors[rank][i / Lanes].set(i % Lanes, element_at(from.source(i / Lanes, i % Lanes)));
            });
        }
    }

    template <class Stage>
    KG_MEMBER void store(const map_parameters<Stage> &p, const cursor<Stage> &at) const {
        if constexpr (has_records)
            if (allows(p.plan.interleaved, at)) {
                auto to = address_map<Lanes>::template of<Group>(p, at);
                KG_UNROLL
                for (int u = 0; u < Vectors; u++)
                    if (at.has(u * Lanes)) put_together(u).store(to.address(u, 0));
                return;
            }
        if (has_vectors && allows(p.plan.vectorised, at)) {
            locate(p, at, [&](int rank, const address_map<Lanes> &to) {
                KG_UNROLL
                for (int u = 0; u < Vectors; u++)
                    if (at.has(u * Lanes)) vectors[rank][u].store(to.address(u, 0));
            });
        } else {
            locate(p, at, [&](int rank, const address_map<Lanes> &to) {
                KG_UNROLL
                for (int i = 0; i < Vectors * Lanes; i++)
                    if (at.has(i))
                        *kg_global<T>(to.address(i / Lanes, i % Lanes)) =
                            converted<T>(vectors[rank][i / Lanes].get(i % Lanes));
            });
        }
    }

    template <class In> KG_MEMBER void get(int u, int v, In &in) const {
        Group::each([&](auto access, int rank) { access.of(in) = converted<T>(vectors[rank][u].get(v)); });
    }
    template <class Out> KG_MEMBER void set(int u, int v, Out &out) {
        Group::each([&](auto access, int rank) { vectors[rank][u].set(v, converted<held>(access.of(out))); });
    }
};

template <class Group, int Vectors, int Lanes>
struct group_registers<Group, Vectors, Lanes, group_kind::position> {
    address_map<Lanes> positions;

    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        positions = address_map<Lanes>::template of<Group>(p, at);
        if constexpr (Stage::takes_any_position) positions.moves = ~0u;
    }
    template <class In> KG_MEMBER void get(int u, int v, In &in) const {
        Group::each([&](auto access, int) { access.of(in) = positions.source(u, v); });
    }
};

/* Says which groups a thread holds, and along which axes its vectors and its lanes may lie. A group that
 * depends on none of those has only one vector, or one lane, so what a body derives from it is computed once.
 */
template <unsigned VectorAxes = ~0u, unsigned LaneAxes = VectorAxes> struct along {
    static constexpr unsigned vector_axes = VectorAxes, lane_axes = LaneAxes;
    template <class Group> static constexpr bool has = true;
};

template <class Group, int Vectors, int Lanes, class Along>
using registers_for = group_registers<Group, Group::axes & Along::vector_axes ? Vectors : 1,
                                      Group::axes & Along::lane_axes ? Lanes : 1>;

/* The elements of a list of accesses. */
template <class List, int Vectors, int Lanes, class Along = along<>> struct registers;
template <class... Groups, int Vectors, int Lanes, class Along>
struct registers<accesses<Groups...>, Vectors, Lanes, Along>
    : registers_for<Groups, Vectors, Lanes, Along>... {
    template <class Group> using part = registers_for<Group, Vectors, Lanes, Along>;
    template <class Group> static constexpr int vectors_of = Group::axes &Along::vector_axes ? Vectors : 1;
    template <class Group> static constexpr int lanes_of = Group::axes &Along::lane_axes ? Lanes : 1;

    /* Calls `visit(group)` for each that it holds. */
    template <class Visit> static KG_MEMBER void each(KG_UNUSED Visit visit) {
        KG_UNUSED auto chosen = [&](auto group) {
            if constexpr (Along::template has<decltype(group)>) visit(group);
        };
        (chosen(Groups{}), ...);
    }
    template <class Group> KG_MEMBER part<Group> &of(Group) { return *this; }
    template <class Group> KG_MEMBER const part<Group> &of(Group) const { return *this; }
    template <class Group, class Stage>
    static KG_MEMBER cursor<Stage> seen_by(Group, const cursor<Stage> &at) {
        return at.template narrowed<vectors_of<Group>, Lanes, lanes_of<Group>>();
    }

    /* The cursor must have at least one valid element. */
    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        each([&](auto group) { of(group).load(p, seen_by(group, at)); });
    }
    template <class Stage>
    KG_MEMBER void store(const map_parameters<Stage> &p, const cursor<Stage> &at) const {
        each([&](auto group) { of(group).store(p, seen_by(group, at)); });
    }
    template <class In> KG_MEMBER In get(int i, In in = In{}) const {
        each([&](auto group) {
            using Group = decltype(group);
            of(group).get(i / Lanes % vectors_of<Group>, i % lanes_of<Group>, in);
        });
        return in;
    }
    /* Elements are set in order. */
    template <class Out> KG_MEMBER void set(int i, Out out) {
        each([&](auto group) {
            using Group = decltype(group);
            of(group).set(i / Lanes % vectors_of<Group>, i % lanes_of<Group>, out);
        });
    }
};

/* Loads a thread's elements, calls `each(element, in)` on every one, and stores the results. */
template <class In, class Loads, class Stores, int Vectors, int Lanes, class Along, class Stage, class Each>
KG_INLINE void transform(const map_parameters<Stage> &p, const cursor<Stage> &at, Each each) {
    if (!at.valid) return;
    registers<Loads, Vectors, Lanes, Along> loads;
    registers<Stores, Vectors, Lanes> stores;
    loads.load(p, at);
    KG_UNROLL
    for (int i = 0; i < Vectors * Lanes; i++) stores.set(i, each(i, loads.template get<In>(i)));
    stores.store(p, at);
}

/* Runs the body, and passes each result to `see(element, out)`, also for the elements that are out of
 * range. */
template <int Vectors, int Lanes, class Along = along<>, class Stage, class See>
KG_INLINE void run_body(const map_parameters<Stage> &p, const cursor<Stage> &at, See see) {
    transform<typename Stage::in, typename Stage::loads, typename Stage::stores, Vectors, Lanes, Along>(
        p, at, [&](int i, const typename Stage::in &in) {
            auto out = Stage::body(p.env, in);
            see(i, out);
            return out;
        });
}

/* Runs the epilogue on `total(element)`. */
template <int Vectors, int Lanes, class Stage, class Total>
KG_INLINE void run_epilogue(const map_parameters<Stage> &p, const cursor<Stage> &at, Total total) {
    transform<typename Stage::epilogue_in, typename Stage::epilogue_loads, typename Stage::epilogue_stores,
              Vectors, Lanes, along<>>(p, at, [&](int i, const typename Stage::epilogue_in &in) {
        return Stage::epilogue(p.env, in, total(i));
    });
}

} // namespace kg
#endif
