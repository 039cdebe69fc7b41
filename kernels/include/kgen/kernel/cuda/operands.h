/* Brings a contraction's operands into shared memory, a step of the depth at a time.
 *
 * An access is affine, so its address is the sum of one part for the row or column and one for the depth. A
 * block keeps a table of each, and so needs no division for each element, however many axes make up a
 * dimension. A load that is an operand as it stands is copied asynchronously. Other operands are computed
 * from their loads in registers. Past an edge, rows and columns repeat the first, and the depth has zeros. */
#ifndef KGEN_KERNEL_CUDA_OPERANDS_H
#define KGEN_KERNEL_CUDA_OPERANDS_H
#include <kgen/kernel/cuda/tile_places.h>
#include <kgen/kernel/device_tiles.h>

namespace kg {

/* ---- The layouts of a tile of `Width` rows or columns. */

/* The depth is the slower axis. The padding spreads a transposing copy over the banks. */
template <class T, int Width, int Depth> struct padded_tile {
    using element = T;
    static constexpr int width = Width, depth = Depth;
    static constexpr bool keeps_order = false, has_halves = false;
    alignas(16) T elements[Depth][Width + 4];

    KG_MEMBER T *at(unsigned across, unsigned k, bool) { return &elements[k][across]; }
};

/* It runs the same way as the array does. Either padding spreads a fragment of a tensor core over the banks.
 */
template <class T, int Width, int Depth> struct ordered_tile {
    using element = T;
    static constexpr int width = Width, depth = Depth, line = Width + 32 / sizeof(T);
    static constexpr bool keeps_order = true, has_halves = false;
    alignas(16) T elements[max(Depth * line, Width *(Depth + 4))];

    KG_MEMBER T *at(unsigned across, unsigned k, bool along_depth) {
        return elements + (along_depth ? across * (Depth + 4) + k : k * line + across);
    }
};

/* Halves, in lines of 128 bytes that run the same way as the array does. The vectors of a line are permuted
 * by its number, which is the layout that ldmatrix reads without conflicts, and that wgmma requires. */
template <class T, int Width> struct swizzled_tile {
    using element = T;
    static constexpr int width = Width, depth = 64;
    static constexpr bool keeps_order = true, has_halves = true;
    alignas(16) T lines[max(Width, depth)][depth];

    KG_MEMBER T *at(unsigned across, unsigned k, bool along_depth) {
        const unsigned line = along_depth ? across : across / 64 * 64 + k,
                       place = along_depth ? k : across % 64;
        return &lines[line][place ^ line % 8 * 8];
    }
};

/* Neighbouring elements of a tile, which move as one. */
template <class T, int Count> struct __attribute__((may_alias)) shared_run {
    alignas(max(int(alignof(T)), access_bytes<Count * sizeof(T)>)) T items[Count];
};

template <class Operands> KG_INLINE auto widened(Operands x) { return x.f0; }
KG_INLINE float widened(kg_f16 x) { return kg_f32_from_f16(x); }
KG_INLINE float widened(kg_bf16 x) { return kg_f32_from_bf16(x); }

/* The indices of the depth that a table has at a time, in each of its halves. */
constexpr unsigned table_depth = 256;

template <class Stage, int Side, class Tile, int Threads> struct operand_loader {
    using element = typename Tile::element;
    static constexpr uint32_t loads = Side == KG_ROWS ? Stage::left_loads : Stage::right_loads;
    static constexpr int copied = Side == KG_ROWS ? Stage::left_copy : Stage::right_copy;

    template <class Group> static constexpr KG_MEMBER bool needs(Group) { return Group::mask & loads; }
    template <class... Groups> static constexpr uint32_t columns_of(accesses<Groups...>) {
        return (0 | ... | (Groups::mask & loads ? 1u << Groups::column : 0));
    }
    static constexpr uint32_t columns = columns_of(typename Stage::loads{});
    template <int Column> static constexpr int slot = __builtin_popcount(columns &low_bits<Column>);

    int64_t starts[slot<32>][Tile::width], steps[slot<32>][2 * table_depth];

    /* Calls `visit(group, slot)` for each group that it needs. */
    template <class Visit, class... Groups> static KG_MEMBER void each(Visit visit, accesses<Groups...>) {
        auto chosen = [&](auto group) {
            if constexpr (needs(decltype(group){})) visit(group, slot<decltype(group)::column>);
        };
        (chosen(Groups{}), ...);
    }
    template <class Visit> static KG_MEMBER void each(Visit visit) { each(visit, typename Stage::loads{}); }

    KG_MEMBER void locate_starts(const parameters<Stage> &p, const cursor<Stage> &product, uint32_t first,
                                 uint32_t size) {
        KG_NO_UNROLL
        for (unsigned i = kg_thread(); i < Tile::width; i += Threads) {
            const cursor<Stage> at = moved_along(p, product, Side, first + i < size ? first + i : 0);
            each([&](auto group, int k) { starts[k][i] = at.at[group.column]; });
        }
    }
    KG_MEMBER void note_step(unsigned place, const cursor<Stage> &offsets) {
        each([&](auto group, int k) { steps[k][place] = offsets.at[group.column]; });
    }

    /* How the threads share a tile whose accesses move `Lanes` elements each. */
    template <bool AlongDepth, int Lanes> struct share {
        static constexpr int fast = AlongDepth ? Tile::depth : Tile::width,
                             slow = AlongDepth ? Tile::width : Tile::depth;
        static constexpr int abreast = min(fast / Lanes, AlongDepth && !Tile::keeps_order ? 8 : Threads);
        static constexpr int lines = Threads / abreast, per_line = fast / Lanes / abreast;
        static constexpr int count = max(1, slow / lines) * per_line;

        static KG_MEMBER bool is_idle() { return lines > slow && kg_thread() / abreast >= slow; }
        static KG_MEMBER unsigned along(int i) {
            return (kg_thread() % abreast + i % per_line * abreast) * Lanes;
        }
        static KG_MEMBER unsigned line(int i) { return kg_thread() / abreast + i / per_line * lines; }
        static KG_MEMBER unsigned across(int i) { return AlongDepth ? line(i) : along(i); }
        static KG_MEMBER unsigned k(int i) { return AlongDepth ? along(i) : line(i); }
    };

    /* The step starts at `place` in the table of the depth, and has `depth` valid indices or more. */
    template <bool AlongDepth, int Lanes>
    KG_MEMBER void copy(const parameters<Stage> &p, Tile &tile, unsigned place, int depth) const {
        using mine = share<AlongDepth, Lanes>;
        if (mine::is_idle()) return;
        int64_t lead = 0, from[mine::count];
        each([&](auto group, int) {
            lead = copied == group.origin ? 0 : p.bases[copied] - p.bases[group.origin];
        });
        KG_UNROLL
        for (int i = 0; i < mine::count; i++)
            from[i] = lead + starts[0][mine::across(i)] + steps[0][place + mine::k(i)];
        KG_UNROLL
        for (int i = 0; i < mine::count; i++)
            kg_copy_async<Lanes * sizeof(element)>(tile.at(mine::across(i), mine::k(i), AlongDepth), from[i],
                                                   int(mine::k(i)) < depth);
    }

    KG_MEMBER typename Stage::in fetch(const parameters<Stage> &p, unsigned across, unsigned place) const {
        typename Stage::in in{};
        each([&](auto group, int k) {
            using Group = decltype(group);
            Group::each([&](auto access, int) {
                constexpr int index = decltype(access)::index;
                if constexpr (loads >> index & 1) {
                    const int64_t at = starts[k][across] + steps[k][place] +
                                       (index == Group::origin ? 0 : p.bases[index] - p.bases[Group::origin]);
                    if constexpr (Group::kind == group_kind::position)
                        access.of(in) = at;
                    else
                        access.of(in) = *kg_global<const typename Group::type>(at);
                }
            });
        });
        return in;
    }

    static KG_MEMBER element produce(const typename Stage::env &env, const typename Stage::in &in) {
        const auto operands = [&] {
            if constexpr (Side == KG_ROWS)
                return Stage::left(env, in);
            else
                return Stage::right(env, in);
        }();
        if constexpr (!Tile::has_halves) {
            return operands;
        } else if constexpr (copied >= 0) {
            element half{};
            each([&](auto group, int) {
                group.each([&](auto access, int) {
                    if constexpr (decltype(access)::index == copied) half = access.of(in);
                });
            });
            return half;
        } else if constexpr (std::is_same_v<element, kg_f16>) {
            return kg_f16_from_f32(operands.f0);
        } else {
            return kg_bf16_from_f32(operands.f0);
        }
    }

    /* The loads of so many elements are in flight together. */
    static constexpr int most_at_once = copied >= 0 && Tile::has_halves && Tile::width > 128 ? 32
                                        : copied >= 0 || Stage::operand_cost <= 8            ? 16
                                        : Stage::operand_cost <= 64                          ? 8
                                                                                             : 2;
    template <bool AlongDepth>
    KG_MEMBER void compute(const parameters<Stage> &p, Tile &tile, unsigned place, int depth) const {
        using mine = share<AlongDepth, 1>;
        constexpr int batch = mine::count < most_at_once ? mine::count : most_at_once;
        if (mine::is_idle()) return;
        const auto &env = environment<Stage>(p);
        KG_NO_UNROLL
        for (int first = 0; first < mine::count; first += batch) {
            typename Stage::in inputs[batch];
            element values[batch];
            KG_UNROLL
            for (int i = 0; i < batch; i++)
                inputs[i] = fetch(p, mine::across(first + i), place + mine::k(first + i));
            KG_UNROLL
            for (int i = 0; i < batch; i++) values[i] = produce(env, inputs[i]);
            KG_UNROLL
            for (int i = 0; i < batch; i++) {
                const unsigned k = mine::k(first + i);
                *tile.at(mine::across(first + i), k, AlongDepth) = int(k) < depth ? values[i] : element{};
            }
        }
    }

    template <bool AlongDepth>
    KG_MEMBER void load_one_way(const parameters<Stage> &p, Tile &tile, unsigned place, int depth) const {
        constexpr int lanes = KG_CUDA_VECTOR_BYTES / sizeof(element);
        if constexpr (copied >= 0 && (!AlongDepth || Tile::keeps_order) && Tile::width % lanes == 0 &&
                      sizeof(element) > 1)
            if (p.contraction.vectors[Side]) return copy<AlongDepth, lanes>(p, tile, place, depth);
        if constexpr (copied >= 0 && sizeof(element) >= 4)
            copy<AlongDepth, 1>(p, tile, place, depth);
        else
            compute<AlongDepth>(p, tile, place, depth);
    }

    KG_MEMBER void load(const parameters<Stage> &p, Tile &tile, unsigned place, int depth) const {
        if (p.contraction.along_depth[Side])
            load_one_way<true>(p, tile, place, depth);
        else
            load_one_way<false>(p, tile, place, depth);
    }
};

} // namespace kg
#endif
