/* The compile-time description of a chain's passes, and how each kind of access reaches its element. */
#ifndef KGEN_KERNEL_CUDA_CHAIN_ACCESSES_H
#define KGEN_KERNEL_CUDA_CHAIN_ACCESSES_H
#include <kgen/kernel/cuda/chain_plan.h>
#include <kgen/kernel/cuda/tiling.h>

namespace kg {

template <class... Items> struct list {
    static constexpr int count = sizeof...(Items);
    template <class Use> static KG_MEMBER void each([[maybe_unused]] Use use) { (use(Items{}), ...); }
};

KG_INLINE int clamp(int value, int low, int high) {
    value = value < high ? value : high;
    return value < low ? low : value;
}

template <int Number, int Size, int Channels, int Writer, bool Private> struct shared_array {
    static constexpr int number = Number, size = Size, channels = Channels, writer = Writer;
    static constexpr bool is_private = Private;
};

/* A stage, as one version of a pass. `Views` are the shared arrays that it gathers from. */
template <class Stage, auto Environment, int InnerRank, class Loads, class EpilogueLoads, class Stores,
          class Views>
struct chain_version {
    using stage = Stage;
    using loads = Loads;
    using epilogue_loads = EpilogueLoads;
    using stores = Stores;
    using views = Views;
    static constexpr int inner_rank = InnerRank;
    template <class All> static KG_MEMBER const auto &environment(const All &all) { return all.*Environment; }
};

/* `Edge` is void if the interior is the whole space. */
template <int Number, int StripAxis, int StripLength, int SlidingAxis, class Interior, class Edge>
struct chain_pass {
    using interior = Interior;
    using edge = Edge;
    static constexpr int number = Number, strip_axis = StripAxis, strip_length = StripLength,
                         sliding_axis = SlidingAxis;
};

/* An element of a strip, at one place of its window. `element` and `step` are constants once loops are
 * unrolled, so the compiler sees which taps are the same. */
template <class Parameters, int Rank, int StripAxis, int SlidingAxis> struct chain_place {
    static constexpr int rank = Rank, strip_axis = StripAxis, sliding_axis = SlidingAxis;
    const Parameters &p;
    uint32_t batch;
    int corner[Rank], start[Rank]; /* of the tile, and the local index of the strip */
    int first, end;                /* the elements of the strip that are wanted */
    int inner[KG_CHAIN_WINDOW_AXES];
    int element, step;

    /* Of the strip's first element in a shared array. */
    KG_MEMBER int shared_offset(int array) const {
        int offset = p.arrays[array].corner;
        KG_UNROLL
        for (int a = 0; a < Rank; a++) offset += start[a] * p.arrays[array].pitches[a];
        return offset;
    }
    template <class T> KG_MEMBER int pitch(int array, int axis) const {
        return axis == Rank - 1 ? int(sizeof(T)) : p.arrays[array].pitches[axis];
    }
    /* At the strip's first element and the window's first step. `Axes` is as in an access_group. */
    template <unsigned Axes> KG_MEMBER int64_t origin(const kg_chain_address &address) const {
        int64_t sum = address.base;
        if (Axes & 1) sum += batch * address.batch_step;
        KG_UNROLL
        for (int a = 0; a < Rank; a++)
            if (Axes & 2u << a) sum += int64_t(corner[a] + start[a]) * address.steps[a];
        KG_UNROLL
        for (int a = 0; a < KG_CHAIN_WINDOW_AXES; a++)
            if (Axes & 2u << (Rank + a)) sum += int64_t(inner[a]) * address.steps[Rank + a];
        return sum;
    }
    /* From there to the strip's element `along`. */
    template <unsigned Axes> KG_MEMBER int64_t distance(const kg_chain_address &address, int along) const {
        return (Axes & 2u << (Rank + SlidingAxis) ? int64_t(step) * address.steps[Rank + SlidingAxis] : 0) +
               (Axes & 2u << StripAxis ? int64_t(along) * address.steps[StripAxis] : 0);
    }
    /* An element that is not wanted stands in for the nearest that is. */
    KG_MEMBER int clamped() const { return clamp(element, first, end - 1); }
};

template <class T> KG_INLINE T &shared_element(int offset) {
    return *reinterpret_cast<T *>(kg_dynamic_shared() + offset);
}

template <auto Member, class Values>
using member_type = std::remove_cv_t<std::remove_reference_t<decltype(std::declval<Values &>().*Member)>>;

/* A load from a shared array, at `Offsets` from an address that it shares with its neighbours. If `Slide` is
 * not 0, a step of the window moves it by so many elements along the strip. */
template <auto Member, int Address, int Array, int Slide, int... Offsets> struct tap {
    template <int InnerRank, class Place, class In> static KG_MEMBER void load(const Place &at, In &in) {
        using T = member_type<Member, In>;
        constexpr int offsets[] = {Offsets...};
        const kg_chain_address &address = at.p.addresses[Address];
        int offset = at.shared_offset(Array) + int(address.base);
        KG_UNROLL
        for (int a = 0; a < InnerRank; a++) offset += at.inner[a] * address.steps[Place::rank + a];
        if (InnerRank && !Slide) offset += at.step * address.steps[Place::rank + Place::sliding_axis];
        KG_UNROLL
        for (int a = 0; a < Place::rank; a++)
            offset += (offsets[a] + (a == Place::strip_axis ? at.element + Slide * at.step : 0)) *
                      at.template pitch<T>(Array, a);
        in.*Member = shared_element<T>(offset);
    }
};

template <auto Member, int Address, unsigned Axes> struct chain_position {
    template <int, class Place, class In> static KG_MEMBER void load(const Place &at, In &in) {
        const kg_chain_address &address = at.p.addresses[Address];
        in.*Member = at.template origin<Axes>(address) + at.template distance<Axes>(address, at.clamped());
    }
};

/* In global memory. */
template <auto Member, int Address, unsigned Axes> struct chain_element {
    static constexpr bool is_global = true;
    template <class T, class Place> static KG_MEMBER T &element(const Place &at, int along) {
        const kg_chain_address &address = at.p.addresses[Address];
        return *reinterpret_cast<T *>(kg_global<char>(at.template origin<Axes>(address)) +
                                      at.template distance<Axes>(address, along));
    }
    template <int, class Place, class In> static KG_MEMBER void load(const Place &at, In &in) {
        in.*Member = element<const member_type<Member, In>>(at, at.clamped());
    }
    template <class Place, class Out> static KG_MEMBER void store(const Place &at, const Out &out) {
        element<member_type<Member, Out>>(at, at.element) = out.*Member;
    }
};

/* The array has room for whole strips, and what is not wanted is never used. */
template <auto Member, int Array, int Channel> struct shared_store {
    static constexpr bool is_global = false;
    template <class Place, class Out> static KG_MEMBER void store(const Place &at, const Out &out) {
        using T = member_type<Member, Out>;
        int plane = Channel * at.p.arrays[Array].pitches[Place::rank];
        shared_element<T>(at.shared_offset(Array) + plane +
                          at.element * at.template pitch<T>(Array, Place::strip_axis)) = out.*Member;
    }
};

/* Points a view in the environment to where the array's first element would be in shared memory. */
template <auto Member, int Array> struct shared_view {
    template <class Place, class Environment> static KG_MEMBER void point(const Place &at, Environment &env) {
        int64_t offset = at.p.arrays[Array].corner;
        KG_UNROLL
        for (int a = 0; a < Place::rank; a++) offset -= int64_t(at.corner[a]) * at.p.arrays[Array].pitches[a];
        (env.*Member).data = reinterpret_cast<decltype((env.*Member).data)>(uintptr_t(kg_dynamic_shared()) +
                                                                            uintptr_t(offset));
    }
};

} // namespace kg
#endif
