/* A thread's elements in registers, and every regular load and store.
 *
 * An element that does not exist is loaded as a copy of one that does, the same one in every stream, so that
 * bodies run as straight code on data of their own space. It is never stored. */
#ifndef KGEN_KERNEL_CUDA_PACKS_H
#define KGEN_KERNEL_CUDA_PACKS_H
#include <kgen/kernel/cuda/tiling.h>

namespace kg {

/* The widest access that `Bytes` is a multiple of. */
template <int Bytes> constexpr int access_bytes = smaller(Bytes & -Bytes, KG_CUDA_PACK_BYTES);
template <int Bytes>
using word_for = either<Bytes % 4 == 0, uint32_t, either<Bytes % 2 == 0, uint16_t, uint8_t>>;

template <class To, class From> KG_INLINE To reinterpret(const From &from) {
    static_assert(sizeof(To) == sizeof(From), "only between types of one size");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

/* Raw words, so that nothing waits for a load until a body needs its element. */
template <class T, int Items>
struct __attribute__((may_alias)) alignas(access_bytes<Items * sizeof(T)>) word_pack {
    using word = word_for<Items * sizeof(T)>;
    using unit = word_for<sizeof(T)>;
    static constexpr int units = sizeof(T) / sizeof(unit), per_word = sizeof(word) / sizeof(unit);
    struct spread {
        unit units[word_pack::units];
    };
    word words[Items * units / per_word];

    KG_MEMBER T get(int item) const {
        spread value;
        KG_UNROLL
        for (int i = 0; i < units; i++) {
            int k = item * units + i;
            value.units[i] = unit(words[k / per_word] >> k % per_word * 8 * sizeof(unit));
        }
        return reinterpret<T>(value);
    }
    /* Items are set in order. */
    KG_MEMBER void set(int item, T element) {
        spread value = reinterpret<spread>(element);
        KG_UNROLL
        for (int i = 0; i < units; i++) {
            int k = item * units + i;
            word below = k % per_word ? words[k / per_word] : 0;
            words[k / per_word] = word(below | word(value.units[i]) << k % per_word * 8 * sizeof(unit));
        }
    }
};

/* For single elements that no wider access would help. */
template <class T> struct plain_pack {
    T element;
    KG_MEMBER T get(int) const { return element; }
    KG_MEMBER void set(int, const T &value) { element = value; }
};

template <class T, int Items>
constexpr bool worth_packing = Items > 1 || (sizeof(T) <= 64 && access_bytes<sizeof(T)> > int(alignof(T)));
template <class T, int Items>
using pack = either<worth_packing<T, Items>, word_pack<T, Items>, plain_pack<T>>;

/* Where one stream has item `v` of pack `u`. */
template <int Items> struct lattice {
    int64_t first, pack_step, item_step;
    uint32_t valid;

    template <class Stage>
    static KG_MEMBER lattice of(const map_parameters<Stage> &p, const place<Stage> &at, int k) {
        return {at.at[k], p.rows[KG_CUDA_PACK_STEP][k], p.rows[KG_CUDA_ITEM_STEP][k], at.valid};
    }
    KG_MEMBER int64_t address(int u, int v) const { return first + u * pack_step + v * item_step; }
    /* The first pack stands in for one that is missing, and a pack's first item for a missing item. */
    KG_MEMBER int64_t source(int u, int v) const {
        bool has_pack = u == 0 || valid >> u * Items & 1;
        bool has_item = (has_pack ? valid >> u * Items : valid) >> v & 1;
        return first + (has_pack ? u * pack_step : 0) + (has_item ? v * item_step : 0);
    }
};

/* One stream's elements. */
template <class Stream, int Packs, int Items, bool Position = Stream::position> struct held {
    using T = typename Stream::type;
    using pack_type = pack<T, Items>;
    static constexpr int k = Stream::index;
    pack_type packs[Packs];

    template <class Stage>
    static KG_MEMBER bool in_packs(const map_parameters<Stage> &p, const place<Stage> &at) {
        return worth_packing<T, Items> && p.plan.packed >> k & 1 && at.whole;
    }

    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const place<Stage> &at) {
        auto from = lattice<Items>::of(p, at, k);
        if (in_packs(p, at)) {
            KG_UNROLL
            for (int u = 0; u < Packs; u++) packs[u] = *kg_global<const pack_type>(from.source(u, 0));
        } else if (Items > 2 && from.item_step == 0) {
            KG_UNROLL
            for (int u = 0; u < Packs; u++) {
                T splat = *kg_global<const T>(from.source(u, 0));
                KG_UNROLL
                for (int v = 0; v < Items; v++) packs[u].set(v, splat);
            }
        } else {
            KG_UNROLL
            for (int i = 0; i < Packs * Items; i++)
                packs[i / Items].set(i % Items, *kg_global<const T>(from.source(i / Items, i % Items)));
        }
    }

    template <class Stage>
    KG_MEMBER void store(const map_parameters<Stage> &p, const place<Stage> &at) const {
        auto to = lattice<Items>::of(p, at, k);
        if (in_packs(p, at)) {
            KG_UNROLL
            for (int u = 0; u < Packs; u++)
                if (at.has(u * Items)) *kg_global<pack_type>(to.address(u, 0)) = packs[u];
        } else {
            KG_UNROLL
            for (int i = 0; i < Packs * Items; i++)
                if (at.has(i)) *kg_global<T>(to.address(i / Items, i % Items)) = get(i);
        }
    }

    KG_MEMBER T get(int i) const { return packs[i / Items].get(i % Items); }
    KG_MEMBER void set(int i, const T &value) { packs[i / Items].set(i % Items, value); }
};

/* A position is its own address. */
template <class Stream, int Packs, int Items> struct held<Stream, Packs, Items, true> {
    lattice<Items> positions;

    template <class Stage> KG_MEMBER void load(const map_parameters<Stage> &p, const place<Stage> &at) {
        positions = lattice<Items>::of(p, at, Stream::index);
    }
    KG_MEMBER int64_t get(int i) const { return positions.source(i / Items, i % Items); }
};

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
        ((Chosen::template has<Streams> ? part<Streams>::load(p, at) : void()), ...);
    }
    template <class Stage>
    KG_MEMBER void store(KG_UNUSED const map_parameters<Stage> &p, KG_UNUSED const place<Stage> &at) const {
        (part<Streams>::store(p, at), ...);
    }
    template <class In> KG_MEMBER In get(KG_UNUSED int i, In in = In{}) const {
        ((Chosen::template has<Streams> ? void(Streams::of(in) = part<Streams>::get(i)) : void()), ...);
        return in;
    }
    /* Elements are set in order. */
    template <class Out> KG_MEMBER void set(KG_UNUSED int i, KG_UNUSED Out out) {
        (part<Streams>::set(i, Streams::of(out)), ...);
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
