/* A thread's elements in registers, and every regular load and store.
 *
 * An element that does not exist is loaded as a copy of one that does, the same one in every stream, so that
 * bodies run as straight code on data of their own space. It is never stored. */
#ifndef KGEN_KERNEL_CUDA_REGISTERS_H
#define KGEN_KERNEL_CUDA_REGISTERS_H
#include <kgen/kernel/cuda/packs.h>
#include <kgen/kernel/cuda/tiling.h>

namespace kg {

/* Where one stream has item `v` of pack `u`. */
template <int Items> struct lattice {
    int64_t lead; /* over the first of its family */
    int64_t first, pack_step, item_step;
    uint32_t moves; /* for each element: whether it is loaded from a step further than the one before */

    /* A family shares all but the lead, and so most of the arithmetic. */
    template <class Stream, class Stage>
    static KG_MEMBER lattice of(const map_parameters<Stage> &p, const place<Stage> &at) {
        constexpr uint32_t later_items = ~(low_bits<32> / low_bits<Items>);
        constexpr int k = Stream::family;
        return {Stream::index == k ? 0 : p.rows[KG_CUDA_BASE][Stream::index] - p.rows[KG_CUDA_BASE][k],
                at.at[k], p.rows[KG_CUDA_PACK_STEP][k], p.rows[KG_CUDA_ITEM_STEP][k],
                at.whole ? at.valid | later_items : at.valid};
    }
    KG_MEMBER int64_t address(int u, int v) const { return lead + first + u * pack_step + v * item_step; }
    /* The last pack stands in for those that are missing, and a pack's last item for missing items. */
    KG_MEMBER int64_t source(int u, int v) const {
        uint32_t packs = 0, items = 0;
        KG_UNROLL
        for (int i = 1; i <= u; i++) packs += moves >> i * Items & 1;
        KG_UNROLL
        for (int i = 1; i <= v; i++) items += moves >> (u * Items + i) & 1;
        return lead + (first + packs * pack_step + items * item_step);
    }
};

/* Whether a place's packs may move whole in these streams, given those that the plan allows. */
template <class Stage> KG_INLINE bool all_of(uint64_t allowed, uint64_t wanted, const place<Stage> &at) {
    return (allowed & wanted) == wanted && at.whole;
}

enum class motion { varying, uniform, position };
template <class Stream>
constexpr motion motion_of = Stream::position ? motion::position
                             : Stream::axes   ? motion::varying
                                              : motion::uniform;

/* One stream's elements. */
template <class Stream, int Packs, int Items, motion Motion = motion_of<Stream>> struct held {
    using T = typename Stream::type;
    using pack_type = pack<T, Items>;
    pack_type packs[Packs];

    template <class Stage> KG_MEMBER void load_packs(const map_parameters<Stage> &p, const place<Stage> &at) {
        auto from = lattice<Items>::template of<Stream>(p, at);
        KG_UNROLL
        for (int u = 0; u < Packs; u++) packs[u].load(from.source(u, 0));
    }
    template <class Stage>
    KG_MEMBER void load_elements(const map_parameters<Stage> &p, const place<Stage> &at) {
        auto from = lattice<Items>::template of<Stream>(p, at);
        KG_UNROLL
        for (int i = 0; i < Packs * Items; i++)
            set(i, *kg_global<const T>(from.source(i / Items, i % Items)));
    }
    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const place<Stage> &at) {
        auto from = lattice<Items>::template of<Stream>(p, at);
        if (worth_packing<T, Items> && all_of(p.plan.packed, Stream::bit, at)) {
            load_packs(p, at);
        } else if (Items > 2 && from.item_step == 0) {
            KG_UNROLL
            for (int u = 0; u < Packs; u++) {
                T splat = *kg_global<const T>(from.source(u, 0));
                KG_UNROLL
                for (int v = 0; v < Items; v++) packs[u].set(v, splat);
            }
        } else {
            load_elements(p, at);
        }
    }

    template <class Stage>
    KG_MEMBER void store(const map_parameters<Stage> &p, const place<Stage> &at) const {
        auto to = lattice<Items>::template of<Stream>(p, at);
        if (worth_packing<T, Items> && all_of(p.plan.packed, Stream::bit, at)) {
            KG_UNROLL
            for (int u = 0; u < Packs; u++)
                if (at.has(u * Items)) packs[u].store(to.address(u, 0));
        } else {
            KG_UNROLL
            for (int i = 0; i < Packs * Items; i++)
                if (at.has(i)) *kg_global<T>(to.address(i / Items, i % Items)) = get(i);
        }
    }

    KG_MEMBER T get(int i) const { return packs[i / Items].get(i % Items); }
    KG_MEMBER void set(int i, const T &value) { packs[i / Items].set(i % Items, value); }
};

/* A stream that follows no axis has one element. */
template <class Stream, int Packs, int Items> struct held<Stream, Packs, Items, motion::uniform> {
    using T = typename Stream::type;
    T element;

    template <class Stage> static KG_MEMBER T *home(const map_parameters<Stage> &p) {
        return kg_global<T>(p.rows[KG_CUDA_BASE][Stream::index]);
    }
    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const place<Stage> &) {
        element = *home(p);
    }
    template <class Stage> KG_MEMBER void store(const map_parameters<Stage> &p, const place<Stage> &) const {
        *home(p) = element;
    }
    KG_MEMBER T get(int) const { return element; }
    KG_MEMBER void set(int, const T &value) { element = value; }
};

/* A position is its own address. */
template <class Stream, int Packs, int Items> struct held<Stream, Packs, Items, motion::position> {
    lattice<Items> positions;

    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const place<Stage> &at) {
        positions = lattice<Items>::template of<Stream>(p, at);
    }
    KG_MEMBER int64_t get(int i) const { return positions.source(i / Items, i % Items); }
};

template <uint64_t Family> constexpr int family_size = bits_in(Family);

struct every_stream {
    template <class Stream> static constexpr bool has = true;
};

/* The elements of a list of streams, or of those that `Chosen` has. */
template <class List, int Packs, int Items, class Chosen = every_stream> struct registers;
template <class... Streams, int Packs, int Items, class Chosen>
struct registers<streams<Streams...>, Packs, Items, Chosen> : held<Streams, Packs, Items>... {
    template <class Stream> using part = held<Stream, Packs, Items>;

    /* Only where the place has an element. */
    template <class Stage>
    KG_MEMBER void load(KG_UNUSED const map_parameters<Stage> &p, KG_UNUSED const place<Stage> &at) {
        (load_family<Streams>(p, at), ...);
    }
    template <class Stage>
    KG_MEMBER void store(KG_UNUSED const map_parameters<Stage> &p, KG_UNUSED const place<Stage> &at) const {
        (store_family<Streams>(p, at), ...);
    }
    template <class In> KG_MEMBER In get(KG_UNUSED int i, In in = In{}) const {
        ((Chosen::template has<Streams> ? void(Streams::of(in) = part<Streams>::get(i)) : void()), ...);
        return in;
    }
    /* Elements are set in order. */
    template <class Out> KG_MEMBER void set(KG_UNUSED int i, KG_UNUSED Out out) {
        (part<Streams>::set(i, Streams::of(out)), ...);
    }

    template <class Stream> KG_MEMBER part<Stream> &elements(Stream) { return *this; }
    template <class Stream> KG_MEMBER const part<Stream> &elements(Stream) const { return *this; }

    /* Calls `each(stream, rank)` for the members of a family. */
    template <uint64_t Family, class Each> static KG_MEMBER void for_members(Each each) {
        KG_UNUSED auto visit = [&](auto stream) {
            constexpr uint64_t bit = decltype(stream)::bit;
            if constexpr ((Family & bit) != 0) each(stream, family_size<Family &(bit - 1)>);
        };
        (visit(Streams{}), ...);
    }
    template <class Stream>
    static constexpr uint64_t family_of = streams<Streams...>::template family_of<Stream>();

    /* The first of a family loads it all. */
    template <class Stream, class Stage>
    KG_MEMBER void load_family(KG_UNUSED const map_parameters<Stage> &p, KG_UNUSED const place<Stage> &at) {
        constexpr uint64_t family = family_of<Stream>;
        if constexpr (Chosen::template has<Stream> && family == 0) {
            part<Stream>::load(p, at);
        } else if constexpr (Chosen::template has<Stream> && Stream::family == Stream::index) {
            if constexpr (family_size<family> <= most_packed && worth_packing<typename Stream::type, Items>) {
                if constexpr (Items > 1)
                    if (all_of(p.plan.woven, family, at)) return load_woven<Stream>(p, at);
                if (all_of(p.plan.packed, family, at))
                    return for_members<family>([&](auto member, int) { elements(member).load_packs(p, at); });
            }
            for_members<family>([&](auto member, int) { elements(member).load_elements(p, at); });
        }
    }

    template <class Stream, class Stage>
    KG_MEMBER void store_family(const map_parameters<Stage> &p, const place<Stage> &at) const {
        constexpr uint64_t family = family_of<Stream>;
        if constexpr (family == 0 || family_size < family >> most_packed || Items == 1) {
            part<Stream>::store(p, at);
        } else if constexpr (Stream::family == Stream::index) {
            if (all_of(p.plan.woven, family, at)) return store_woven<Stream>(p, at);
            for_members<family>([&](auto member, int) { elements(member).store(p, at); });
        }
    }

    /* The members of a woven family take turns in memory, as the channels of a pixel do. */
    template <class Stream, class Stage>
    KG_MEMBER void load_woven(const map_parameters<Stage> &p, const place<Stage> &at) {
        constexpr int members = family_size<family_of<Stream>>;
        auto from = lattice<Items>::template of<Stream>(p, at);
        KG_UNROLL
        for (int u = 0; u < Packs; u++) {
            word_pack<typename Stream::type, members * Items> all;
            all.load(from.source(u, 0));
            KG_UNROLL
            for (int v = 0; v < Items; v++)
                for_members<family_of<Stream>>([&](auto member, int rank) {
                    elements(member).set(u * Items + v, all.get(v * members + rank));
                });
        }
    }
    template <class Stream, class Stage>
    KG_MEMBER void store_woven(const map_parameters<Stage> &p, const place<Stage> &at) const {
        constexpr int members = family_size<family_of<Stream>>;
        auto to = lattice<Items>::template of<Stream>(p, at);
        KG_UNROLL
        for (int u = 0; u < Packs; u++) {
            word_pack<typename Stream::type, members * Items> all;
            KG_UNROLL
            for (int v = 0; v < Items; v++)
                for_members<family_of<Stream>>([&](auto member, int rank) {
                    all.set(v * members + rank, elements(member).get(u * Items + v));
                });
            if (at.has(u * Items)) all.store(to.address(u, 0));
        }
    }
};

/* Loads a place's elements, calls `each(element, in)` on every one, and stores what that gives. */
template <class In, class Loads, class Stores, int Packs, int Items, class Stage, class Each>
KG_INLINE void transform(const map_parameters<Stage> &p, const place<Stage> &at, Each each) {
    if (!at.valid) return;
    registers<Loads, Packs, Items> loads;
    registers<Stores, Packs, Items> stores;
    loads.load(p, at);
    KG_UNROLL
    for (int i = 0; i < Packs * Items; i++) stores.set(i, each(i, loads.template get<In>(i)));
    stores.store(p, at);
}

/* Runs the body, and shows `see(element, out)` what it gives, also for elements that do not exist. */
template <int Packs, int Items, class Stage, class See>
KG_INLINE void run_body(const map_parameters<Stage> &p, const place<Stage> &at, See see) {
    transform<typename Stage::in, typename Stage::loads, typename Stage::stores, Packs, Items>(
        p, at, [&](int i, const typename Stage::in &in) {
            auto out = Stage::body(p.env, in);
            see(i, out);
            return out;
        });
}

/* Runs the finish on `total(element)`. */
template <int Packs, int Items, class Stage, class Total>
KG_INLINE void run_finish(const map_parameters<Stage> &p, const place<Stage> &at, Total total) {
    transform<typename Stage::finish_in, typename Stage::finish_loads, typename Stage::finish_stores, Packs,
              Items>(p, at, [&](int i, const typename Stage::finish_in &in) {
        return Stage::finish(p.env, in, total(i));
    });
}

} // namespace kg
#endif
