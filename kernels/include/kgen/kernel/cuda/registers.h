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

/* The environment for a run of bodies. The compiler would read every count again for each, so they
 * are read here, unless the copy would be too large. */
template <class Stage> KG_INLINE decltype(auto) environment(const map_parameters<Stage> &p) {
    if constexpr (sizeof p.env <= 256)
        return Stage::settled(p.env);
    else
        return (p.env);
}

/* The elements of one access group, whose lanes lie along one of `LaneAxes`. */
template <class Group, int Vectors, int Lanes, group_kind Kind = Group::kind, unsigned LaneAxes = ~0u>
struct group_registers {
    using T = typename Group::type;
    static constexpr int members = Group::members;
    static constexpr bool has_vectors = Group::bytes > 0 &&
                                        (Kind == group_kind::apart || Kind == group_kind::record) &&
                                        worth_vectorising<T, Lanes>;
    /* A record's members are held side by side, as they lie in memory. transpose.h moves records and structs
     * as words. Taps are loaded one by one, so packing narrow ones into words would only cost instructions.
     */
    static constexpr int side = Group::is_record ? members : 1;
    static constexpr bool as_words = side > 1 ||
                                     (Group::is_record && std::is_class_v<T> && sizeof(T) % 4 == 0);
    std::conditional_t<
        as_words, word_vector<T, side * Lanes>,
        std::conditional_t<Kind == group_kind::taps, value_array<T, Lanes>, vector_of<T, Lanes>>>
        vectors[members / side][Vectors];

    KG_MEMBER T element(int rank, int u, int v) const {
        return vectors[rank / side][u].get(v * side + rank % side);
    }
    /* Each vector's lanes must be set in order, and each lane's members. */
    KG_MEMBER void set_element(int rank, int u, int v, const T &value) {
        vectors[rank / side][u].set(v * side + rank % side, value);
    }
    static KG_MEMBER T element_at(int64_t address) { return *kg_global<const T>(address); }

    /* Whether whole vectors can move: the plan's mask allows it, and no vector is partial. */
    template <class Stage> static KG_MEMBER bool allows(uint64_t mask, const cursor<Stage> &at) {
        return (mask & Group::bit) && at.whole;
    }

    /* The cursor must have at least one valid element. */
    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        const auto first = address_map<Lanes>::template of<Group>(p, at);
        const auto leads = Group::leads(p.bases);
        if constexpr (side > 1 || has_vectors)
            if (allows(side > 1 ? p.plan.interleaved : p.plan.vectorised, at)) {
                KG_UNROLL
                for (int i = 0; i < members / side * Vectors; i++)
                    vectors[i / Vectors][i % Vectors].load(leads.of[i / Vectors] +
                                                           first.source(i % Vectors, 0));
                return;
            }
        if constexpr (side > 1 && has_vectors) /* a view in which each member is a plane */
            if (allows(p.plan.vectorised, at)) {
                KG_UNROLL
                for (int u = 0; u < Vectors; u++) {
                    vector_of<T, Lanes> planes[members];
                    KG_UNROLL
                    for (int rank = 0; rank < members; rank++)
                        planes[rank].load(leads.of[rank] + first.source(u, 0));
                    KG_UNROLL
                    for (int i = 0; i < members * Lanes; i++)
                        vectors[0][u].set(i, planes[i % members].get(i / members));
                }
                return;
            }
        if constexpr (members == 1 && Lanes > 2)
            if (first.lane_step == 0) {
                kg_keep_branch();
                KG_UNROLL
                for (int u = 0; u < Vectors; u++) {
                    T splat = element_at(first.source(u, 0));
                    KG_UNROLL
                    for (int v = 0; v < Lanes; v++) vectors[0][u].set(v, splat);
                }
                return;
            }
        KG_UNROLL
        for (int i = 0; i < Vectors * Lanes; i++) {
            const int64_t source = first.source(i / Lanes, i % Lanes);
            KG_UNROLL
            for (int rank = 0; rank < members; rank++)
                set_element(rank, i / Lanes, i % Lanes, element_at(leads.of[rank] + source));
        }
    }

    template <class Stage>
    KG_MEMBER void store(const map_parameters<Stage> &p, const cursor<Stage> &at) const {
        const auto to = address_map<Lanes>::template of<Group>(p, at);
        const auto leads = Group::leads(p.bases);
        if constexpr (side > 1 || has_vectors)
            if (allows(side > 1 ? p.plan.interleaved : p.plan.vectorised, at)) {
                KG_UNROLL
                for (int i = 0; i < members / side * Vectors; i++)
                    if (int rank = i / Vectors, u = i % Vectors; at.has(u * Lanes))
                        vectors[rank][u].store(leads.of[rank] + to.address(u, 0));
                return;
            }
        if constexpr (side > 1 && has_vectors)
            if (allows(p.plan.vectorised, at)) {
                KG_UNROLL
                for (int i = 0; i < members * Vectors; i++) {
                    const int rank = i / Vectors, u = i % Vectors;
                    vector_of<T, Lanes> plane;
                    KG_UNROLL
                    for (int v = 0; v < Lanes; v++) plane.set(v, element(rank, u, v));
                    if (at.has(u * Lanes)) plane.store(leads.of[rank] + to.address(u, 0));
                }
                return;
            }
        KG_UNROLL
        for (int i = 0; i < Vectors * Lanes; i++) {
            if (!at.has(i)) continue;
            KG_UNROLL
            for (int rank = 0; rank < members; rank++)
                *kg_global<T>(leads.of[rank] + to.address(i / Lanes, i % Lanes)) =
                    element(rank, i / Lanes, i % Lanes);
        }
    }

    template <class In> KG_MEMBER void get(int u, int v, In &in) const {
        Group::each([&](auto access, int rank) { access.of(in) = element(rank, u, v); });
    }
    template <class Out> KG_MEMBER void set(int u, int v, Out &out) {
        Group::each([&](auto access, int rank) { set_element(rank, u, v, access.of(out)); });
    }
};

template <class Group, int Vectors, int Lanes, unsigned LaneAxes>
struct group_registers<Group, Vectors, Lanes, group_kind::position, LaneAxes> {
    address_map<Lanes> positions;
    bool narrow; /* it fits 32 bits, as do all positions in a row that fits on the chip */

    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        positions = address_map<Lanes>::template of<Group>(p, at);
        if constexpr (Stage::takes_any_position) positions.moves = ~0u;
        narrow = Stage::kind == KG_STAGE_ROWS && !(Group::axes & Stage::outer_mask);
    }
    template <class In> KG_MEMBER void get(int u, int v, In &in) const {
        int64_t position = positions.source(u, v);
        Group::each([&](auto access, int) { access.of(in) = narrow ? uint32_t(position) : position; });
    }
};

/* Says which groups a thread holds, and along which axes its vectors and its lanes may lie. A group that
 * depends on none of those has only one vector, or one lane, so what a body derives from it is computed once.
 */
template <unsigned VectorAxes = ~0u, unsigned LaneAxes = VectorAxes> struct along {
    static constexpr unsigned vector_axes = VectorAxes, lane_axes = LaneAxes;
    template <class Group> static constexpr bool has = true;
};

template <class Group> struct no_registers {
    template <class... Arguments> KG_MEMBER void load(const Arguments &...) {}
    template <class... Arguments> KG_MEMBER void get(const Arguments &...) const {}
    template <class... Arguments> KG_MEMBER void set(const Arguments &...) {}
    template <class... Arguments> KG_MEMBER void store(const Arguments &...) const {}
};
template <class Group, int Vectors, int Lanes, class Along>
using registers_for = std::conditional_t<
    Along::template has<Group>,
    group_registers<Group, (Group::axes & Along::vector_axes) != 0 ? Vectors : 1,
                    (Group::axes & Along::lane_axes) != 0 ? Lanes : 1, Group::kind, Along::lane_axes>,
    no_registers<Group>>;

/* The elements of a list of accesses. */
template <class List, int Vectors, int Lanes, class Along = along<>> struct registers;
template <class... Groups, int Vectors, int Lanes, class Along>
struct registers<accesses<Groups...>, Vectors, Lanes, Along>
    : registers_for<Groups, Vectors, Lanes, Along>... {
    template <class Group> using part = registers_for<Group, Vectors, Lanes, Along>;
    template <class Group>
    static constexpr int vectors_of = (Group::axes & Along::vector_axes) != 0 ? Vectors : 1;
    template <class Group> static constexpr int lanes_of = (Group::axes & Along::lane_axes) != 0 ? Lanes : 1;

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
    template <class Stage>
    KG_MEMBER void load(KG_UNUSED const map_parameters<Stage> &p, KG_UNUSED const cursor<Stage> &at) {
        (part<Groups>::load(p, seen_by(Groups{}, at)), ...);
    }
    template <class Stage>
    KG_MEMBER void store(KG_UNUSED const map_parameters<Stage> &p, KG_UNUSED const cursor<Stage> &at) const {
        (part<Groups>::store(p, seen_by(Groups{}, at)), ...);
    }
    template <class In> KG_MEMBER In get(KG_UNUSED int i, In in = In{}) const {
        (part<Groups>::get(i / Lanes % vectors_of<Groups>, i % lanes_of<Groups>, in), ...);
        return in;
    }
    /* Elements are set in order. */
    template <class Out> KG_MEMBER void set(KG_UNUSED int i, KG_UNUSED Out out) {
        (part<Groups>::set(i / Lanes % vectors_of<Groups>, i % lanes_of<Groups>, out), ...);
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

/* Runs the body, and passes each result to `see(element, out)`, also for the elements that are out of range.
 * A bad index is reported once for all, because a branch for each would keep the gathers from overlapping. */
template <int Vectors, int Lanes, class Along = along<>, class Stage, class See>
KG_INLINE void run_body(const map_parameters<Stage> &p, const cursor<Stage> &at, See see) {
    int bad_site = -1;
    transform<typename Stage::in, typename Stage::loads, typename Stage::stores, Vectors, Lanes, Along>(
        p, at, [&](int i, const typename Stage::in &in) {
            auto out = Stage::quiet_body(p.env, bad_site, in);
            see(i, out);
            return out;
        });
    if (bad_site >= 0) kg_raise(p.env.faults, bad_site);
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
