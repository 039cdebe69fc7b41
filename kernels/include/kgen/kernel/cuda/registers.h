/* A thread's elements in registers, and all affine loads and stores of the skeletons.
 *
 * A thread holds `Vectors` vectors of `Lanes` elements for each access. The host's plan says at run time how
 * each access moves: as vector loads of up to 16 bytes, as a broadcast, as interleaved channels that are
 * shuffled apart in registers, or element by element.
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
    int64_t lead; /* the offset from the first access of its group */
    int64_t first, vector_step, lane_step;
    uint32_t moves; /* a bit for each element: whether its load advances, or repeats the previous address */

    /* The accesses of a group differ only in `lead`, so the compiler shares the rest of the arithmetic. */
    template <class Access, class Stage>
    static KG_MEMBER address_map of(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        constexpr uint32_t later_lanes = ~(low_bits<32> / low_bits<Lanes>);
        constexpr int k = Access::access_group;
        return {Access::index == k ? 0 : p.rows[KG_CUDA_BASE][Access::index] - p.rows[KG_CUDA_BASE][k],
                at.at[k], p.rows[KG_CUDA_VECTOR_STEP][k], p.rows[KG_CUDA_LANE_STEP][k],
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

/* Whether the `wanted` accesses can move whole vectors: the plan allows it, and no vector is partial. */
template <class Stage> KG_INLINE bool all_of(uint64_t allowed, uint64_t wanted, const cursor<Stage> &at) {
    return (allowed & wanted) == wanted && at.whole;
}

enum class motion { varying, uniform, position };
template <class Access>
constexpr motion motion_of = Access::position ? motion::position
                             : Access::axes   ? motion::varying
                                              : motion::uniform;

/* The elements of one access. */
template <class Access, int Vectors, int Lanes, motion Motion = motion_of<Access>> struct access_registers {
    using T = typename Access::type;
    using vector_type = vector_of<T, Lanes>;
    vector_type vectors[Vectors];

    template <class Stage>
    KG_MEMBER void load_vectors(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        auto from = address_map<Lanes>::template of<Access>(p, at);
        KG_UNROLL
        for (int u = 0; u < Vectors; u++) vectors[u].load(from.source(u, 0));
    }
    template <class Stage>
    KG_MEMBER void load_elements(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        auto from = address_map<Lanes>::template of<Access>(p, at);
        KG_UNROLL
        for (int i = 0; i < Vectors * Lanes; i++)
            set(i, *kg_global<const T>(from.source(i / Lanes, i % Lanes)));
    }
    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        auto from = address_map<Lanes>::template of<Access>(p, at);
        if (worth_vectorising<T, Lanes> && all_of(p.plan.vectorised, Access::bit, at)) {
            load_vectors(p, at);
        } else if (Lanes > 2 && from.lane_step == 0) {
            KG_UNROLL
            for (int u = 0; u < Vectors; u++) {
                T splat = *kg_global<const T>(from.source(u, 0));
                KG_UNROLL
                for (int v = 0; v < Lanes; v++) vectors[u].set(v, splat);
            }
        } else {
            load_elements(p, at);
        }
    }

    template <class Stage>
    KG_MEMBER void store(const map_parameters<Stage> &p, const cursor<Stage> &at) const {
        auto to = address_map<Lanes>::template of<Access>(p, at);
        if (worth_vectorising<T, Lanes> && all_of(p.plan.vectorised, Access::bit, at)) {
            KG_UNROLL
            for (int u = 0; u < Vectors; u++)
                if (at.has(u * Lanes)) vectors[u].store(to.address(u, 0));
        } else {
            KG_UNROLL
            for (int i = 0; i < Vectors * Lanes; i++)
                if (at.has(i)) *kg_global<T>(to.address(i / Lanes, i % Lanes)) = get(i);
        }
    }

    KG_MEMBER T get(int i) const { return vectors[i / Lanes].get(i % Lanes); }
    KG_MEMBER void set(int i, const T &value) { vectors[i / Lanes].set(i % Lanes, value); }
};

/* An access that depends on no axis has a single element. */
template <class Access, int Vectors, int Lanes>
struct access_registers<Access, Vectors, Lanes, motion::uniform> {
    using T = typename Access::type;
    T element;

    template <class Stage> static KG_MEMBER T *home(const map_parameters<Stage> &p) {
        return kg_global<T>(p.rows[KG_CUDA_BASE][Access::index]);
    }
    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const cursor<Stage> &) {
        element = *home(p);
    }
    template <class Stage> KG_MEMBER void store(const map_parameters<Stage> &p, const cursor<Stage> &) const {
        *home(p) = element;
    }
    KG_MEMBER T get(int) const { return element; }
    KG_MEMBER void set(int, const T &value) { element = value; }
};

/* A position is an index that the body reads. It is computed like an address, and nothing is loaded. */
template <class Access, int Vectors, int Lanes>
struct access_registers<Access, Vectors, Lanes, motion::position> {
    address_map<Lanes> positions;

    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        positions = address_map<Lanes>::template of<Access>(p, at);
    }
    KG_MEMBER int64_t get(int i) const { return positions.source(i / Lanes, i % Lanes); }
};

template <uint64_t AccessGroup> constexpr int access_group_size = bits_in(AccessGroup);

struct every_access {
    template <class Access> static constexpr bool has = true;
};

/* The elements of a list of accesses. Only those that `Chosen` has are loaded. */
template <class List, int Vectors, int Lanes, class Chosen = every_access> struct registers;
template <class... Accesses, int Vectors, int Lanes, class Chosen>
struct registers<accesses<Accesses...>, Vectors, Lanes, Chosen>
    : access_registers<Accesses, Vectors, Lanes>... {
    template <class Access> using part = access_registers<Access, Vectors, Lanes>;

    /* The cursor must have at least one valid element. */
    template <class Stage>
    KG_MEMBER void load(KG_UNUSED const map_parameters<Stage> &p, KG_UNUSED const cursor<Stage> &at) {
        (load_access_group<Accesses>(p, at), ...);
    }
    template <class Stage>
    KG_MEMBER void store(KG_UNUSED const map_parameters<Stage> &p, KG_UNUSED const cursor<Stage> &at) const {
        (store_access_group<Accesses>(p, at), ...);
    }
    template <class In> KG_MEMBER In get(KG_UNUSED int i, In in = In{}) const {
        ((Chosen::template has<Accesses> ? void(Accesses::of(in) = part<Accesses>::get(i)) : void()), ...);
        return in;
    }
    /* Elements are set in order. */
    template <class Out> KG_MEMBER void set(KG_UNUSED int i, KG_UNUSED Out out) {
        (part<Accesses>::set(i, Accesses::of(out)), ...);
    }

    template <class Access> KG_MEMBER part<Access> &elements(Access) { return *this; }
    template <class Access> KG_MEMBER const part<Access> &elements(Access) const { return *this; }

    /* Calls `each(access, rank)` for the members of an access group, which is given as a bit mask. */
    template <uint64_t AccessGroup, class Each> static KG_MEMBER void for_members(Each each) {
        KG_UNUSED auto visit = [&](auto access) {
            constexpr uint64_t bit = decltype(access)::bit;
            if constexpr ((AccessGroup & bit) != 0) each(access, access_group_size<AccessGroup &(bit - 1)>);
        };
        (visit(Accesses{}), ...);
    }
    template <class Access>
    static constexpr uint64_t access_group_of = accesses<Accesses...>::template access_group_of<Access>();

    /* The first access of a group loads all its members. */
    template <class Access, class Stage>
    KG_MEMBER void load_access_group(KG_UNUSED const map_parameters<Stage> &p,
                                     KG_UNUSED const cursor<Stage> &at) {
        constexpr uint64_t access_group = access_group_of<Access>;
        if constexpr (Chosen::template has<Access> && access_group == 0) {
            part<Access>::load(p, at);
        } else if constexpr (Chosen::template has<Access> && Access::access_group == Access::index) {
            if constexpr (access_group_size<access_group> <= max_interleaved &&
                          worth_vectorising<typename Access::type, Lanes>) {
                if constexpr (Lanes > 1)
                    if (all_of(p.plan.interleaved, access_group, at)) return load_interleaved<Access>(p, at);
                if (all_of(p.plan.vectorised, access_group, at))
                    return for_members<access_group>(
                        [&](auto member, int) { elements(member).load_vectors(p, at); });
            }
            for_members<access_group>([&](auto member, int) { elements(member).load_elements(p, at); });
        }
    }

    template <class Access, class Stage>
    KG_MEMBER void store_access_group(const map_parameters<Stage> &p, const cursor<Stage> &at) const {
        constexpr uint64_t access_group = access_group_of<Access>;
        if constexpr (access_group == 0 || (access_group_size<access_group>) > max_interleaved ||
                      Lanes == 1) {
            part<Access>::store(p, at);
        } else if constexpr (Access::access_group == Access::index) {
            if (all_of(p.plan.interleaved, access_group, at)) return store_interleaved<Access>(p, at);
            for_members<access_group>([&](auto member, int) { elements(member).store(p, at); });
        }
    }

    /* The members of an interleaved group alternate in memory, like the channels of RGB pixels. Whole vectors
     * are loaded, and taken apart in registers. */
    template <class Access, class Stage>
    KG_MEMBER void load_interleaved(const map_parameters<Stage> &p, const cursor<Stage> &at) {
        constexpr int members = access_group_size<access_group_of<Access>>;
        auto from = address_map<Lanes>::template of<Access>(p, at);
        KG_UNROLL
        for (int u = 0; u < Vectors; u++) {
            word_vector<typename Access::type, members * Lanes> all;
            all.load(from.source(u, 0));
            KG_UNROLL
            for (int v = 0; v < Lanes; v++)
                for_members<access_group_of<Access>>([&](auto member, int rank) {
                    elements(member).set(u * Lanes + v, all.get(v * members + rank));
                });
        }
    }
    template <class Access, class Stage>
    KG_MEMBER void store_interleaved(const map_parameters<Stage> &p, const cursor<Stage> &at) const {
        constexpr int members = access_group_size<access_group_of<Access>>;
        auto to = address_map<Lanes>::template of<Access>(p, at);
        KG_UNROLL
        for (int u = 0; u < Vectors; u++) {
            word_vector<typename Access::type, members * Lanes> all;
            KG_UNROLL
            for (int v = 0; v < Lanes; v++)
                for_members<access_group_of<Access>>([&](auto member, int rank) {
                    all.set(v * members + rank, elements(member).get(u * Lanes + v));
                });
            if (at.has(u * Lanes)) all.store(to.address(u, 0));
        }
    }
};

/* Loads a thread's elements, calls `each(element, in)` on every one, and stores the results. */
template <class In, class Loads, class Stores, int Vectors, int Lanes, class Stage, class Each>
KG_INLINE void transform(const map_parameters<Stage> &p, const cursor<Stage> &at, Each each) {
    if (!at.valid) return;
    registers<Loads, Vectors, Lanes> loads;
    registers<Stores, Vectors, Lanes> stores;
    loads.load(p, at);
    KG_UNROLL
    for (int i = 0; i < Vectors * Lanes; i++) stores.set(i, each(i, loads.template get<In>(i)));
    stores.store(p, at);
}

/* Runs the body, and passes each result to `see(element, out)`, also for the elements that are out of
 * range. */
template <int Vectors, int Lanes, class Stage, class See>
KG_INLINE void run_body(const map_parameters<Stage> &p, const cursor<Stage> &at, See see) {
    transform<typename Stage::in, typename Stage::loads, typename Stage::stores, Vectors, Lanes>(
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
              Vectors, Lanes>(p, at, [&](int i, const typename Stage::epilogue_in &in) {
        return Stage::epilogue(p.env, in, total(i));
    });
}

} // namespace kg
#endif
