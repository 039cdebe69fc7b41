/* The space of a kernel that rescales (rescaling.h), and how its queries, keys and values reach shared
 * memory.
 *
 * Each operand is a matrix of lines: a row's query, or a key or its value. A load that is an operand as it
 * stands, or a gathered row, is copied asynchronously, if its lines are whole vectors. Other operands are
 * computed in registers.
 */
#ifndef KGEN_KERNEL_CUDA_RESCALING_OPERANDS_H
#define KGEN_KERNEL_CUDA_RESCALING_OPERANDS_H
#include <kgen/kernel/cuda/operands.h>

namespace kg {

/* The host puts the axes in this order. Further outer ones number independent problems, such as heads. */
template <class Stage> struct rescaled_space {
    static constexpr bool has_values = Stage::rescaling.has_values;
    static constexpr int rows = 0, columns = 1, problems = 1 + has_values, depth = Stage::outer_axes,
                         keys = depth + 1, pages = depth + 2;
    /* Two axes number the keys, of which `pages` is the slower. */
    static constexpr bool has_pages = Stage::inner_axes == 3;

    static KG_MEMBER uint32_t length(const parameters<Stage> &p, int axis) {
        return axis == keys ? p.call.keys : uint32_t(p.axes[axis].extent.capacity);
    }

    static KG_MEMBER cursor<Stage> problem(const parameters<Stage> &p, uint32_t number) {
        cursor<Stage> at = origin(p);
        KG_NO_UNROLL
        for (int a = p.plan.outer.rank - 1; a >= problems; a--) {
            const uint32_t rest = divide(number, p.axes[a].tiles);
            at.advance(p, KG_CUDA_STRIDES + a, number - rest * p.axes[a].tiles.value);
            number = rest;
        }
        return at;
    }

    /* What the parts of the keys leave for a row, which is numbered through all problems. */
    static KG_MEMBER uint32_t part_size(const parameters<Stage> &p) {
        return 2 + (has_values ? length(p, columns) : 0);
    }
    static KG_MEMBER float *parts_of(const parameters<Stage> &p, uint32_t row) {
        return kg_global<float>(p.call.partial_results) + row * p.call.parts * part_size(p);
    }

    template <class Group> static constexpr KG_MEMBER bool may_follow(int axis) {
        constexpr unsigned depth_bit = Stage::inner_mask & -Stage::inner_mask;
        return Group::axes & (axis == depth  ? depth_bit
                              : axis == keys ? Stage::inner_mask - depth_bit
                                             : Stage::outer_mask);
    }

    /* Calls `visit(group, access)` for each of the loads in the mask. */
    template <uint32_t Loads, class Visit, class... Groups>
    static KG_MEMBER void each(KG_UNUSED Visit visit, accesses<Groups...>) {
        KG_UNUSED auto members = [&](auto group) {
            group.each([&](auto access, int) {
                if constexpr (Loads >> decltype(access)::index & 1) visit(group, access);
            });
        };
        (members(Groups{}), ...);
    }

    template <class Group, class Access>
    static KG_MEMBER int64_t start(const parameters<Stage> &p, const cursor<Stage> &problem, Group, Access) {
        return problem.at[Group::column] +
               (Access::index == Group::origin ? 0 : p.bases[Access::index] - p.bases[Group::origin]);
    }

    template <class Group, int Axis>
    static KG_MEMBER int64_t offset(KG_UNUSED const parameters<Stage> &p, KG_UNUSED uint32_t index) {
        if constexpr (!may_follow<Group>(Axis)) {
            return 0;
        } else if constexpr (Axis == keys && has_pages) {
            const uint32_t page = divide(index, p.axes[keys].tiles);
            return page * p.rows[KG_CUDA_STRIDES + pages][Group::column] +
                   (index - page * p.axes[keys].tiles.value) * p.rows[KG_CUDA_STRIDES + keys][Group::column];
        } else {
            return index * p.rows[KG_CUDA_STRIDES + Axis][Group::column];
        }
    }

    /* Those loads, at index `a` of axis `A` and `b` of `B`. */
    template <uint32_t Loads, int A, int B>
    static KG_MEMBER typename Stage::in fetch(KG_UNUSED const parameters<Stage> &p,
                                              KG_UNUSED const cursor<Stage> &problem, KG_UNUSED uint32_t a,
                                              KG_UNUSED uint32_t b) {
        typename Stage::in in{};
        each<Loads>(
            [&](auto group, auto access) {
                using Group = decltype(group);
                const int64_t at =
                    start(p, problem, group, access) + offset<Group, A>(p, a) + offset<Group, B>(p, b);
                if constexpr (Group::kind == group_kind::position)
                    access.of(in) = at;
                else
                    access.of(in) = *kg_global<const typename Group::type>(at);
            },
            typename Stage::loads{});
        return in;
    }
};

template <class T> KG_INLINE T narrowed_to(float x) {
    if constexpr (std::is_same_v<T, kg_f16>)
        return kg_f16_from_f32(x);
    else if constexpr (std::is_same_v<T, kg_bf16>)
        return kg_bf16_from_f32(x);
    else
        return x;
}
KG_INLINE float widened(float x) { return x; }

/* Two halves in a word, and one of those as a float. */
template <class Half> KG_INLINE uint32_t rounded_pair(float low, float high) {
    return kg_pack_halves(narrowed_to<Half>(low).bits, narrowed_to<Half>(high).bits);
}
template <class Half> KG_INLINE float half_of(uint32_t pair, int which) {
    return widened(Half{uint16_t(pair >> 16 * which)});
}

/* One of KG_QUERIES, KG_KEYS and KG_VALUES, in one problem. */
template <class Stage, int Which> struct rescaled_operand {
    using space = rescaled_space<Stage>;
    using element = std::conditional_t<std::is_void_v<typename Stage::factor>, float, typename Stage::factor>;
    static constexpr int line_axis = Which == KG_QUERIES ? space::rows : space::keys,
                         place_axis = Which == KG_VALUES ? space::columns : space::depth;
    static constexpr uint32_t loads = Stage::rescaling.operand_loads[Which];
    static constexpr bool is_copy = Stage::rescaling.copied[Which] >= 0,
                          gathers = Stage::rescaling.gathered[Which] >= 0;
    static constexpr bool is_evenly_spaced = is_copy && (Which == KG_QUERIES || !space::has_pages);
    static constexpr unsigned lanes = KG_CUDA_VECTOR_BYTES / sizeof(element);

    const parameters<Stage> &p;
    const cursor<Stage> &problem;
    uint32_t lines, places;
    int64_t start = 0, line_step = 0; /* of the load that is copied */

    KG_MEMBER rescaled_operand(const parameters<Stage> &all, const cursor<Stage> &own)
        : p(all), problem(own), lines(space::length(p, line_axis)), places(space::length(p, place_axis)) {
        space::template each<loads>(
            [&](auto group, auto access) {
                start = space::start(p, problem, group, access);
                line_step = p.rows[KG_CUDA_STRIDES + line_axis][group.column];
            },
            typename Stage::loads{});
    }

    KG_MEMBER bool has_vectors() const { return (is_copy || gathers) && p.call.vectors[Which]; }

    /* Of a line that has vectors; or 0 if it is all zeros. */
    KG_MEMBER int64_t address(KG_UNUSED uint32_t line) const {
        int64_t found = 0;
        if constexpr (gathers) {
            const auto in = space::template fetch<loads, line_axis, place_axis>(p, problem, line, 0);
            if constexpr (Which == KG_QUERIES)
                found = Stage::query_offset(p.env, in);
            else if constexpr (Which == KG_KEYS)
                found = Stage::key_offset(p.env, in);
            else
                found = Stage::value_offset(p.env, in);
            return found == KG_NO_ROW ? 0 : p.call.arrays[Which] + found;
        } else {
            space::template each<loads>(
                [&](auto group, auto) {
                    found = start + space::template offset<decltype(group), line_axis>(p, line);
                },
                typename Stage::loads{});
            return found;
        }
    }

    KG_MEMBER float at(uint32_t line, uint32_t place) const {
        const auto in = space::template fetch<loads, line_axis, place_axis>(p, problem, line, place);
        if constexpr (Which == KG_QUERIES)
            return Stage::query(p.env, in);
        else if constexpr (Which == KG_KEYS)
            return Stage::key(p.env, in);
        else
            return Stage::value(p.env, in);
    }

    /* Fills a tile with the lines from `first` on, and with zeros past either edge. `into(line, place,
     * later)` is the address of an element there, so many lines later. That is a multiple of 8, and keeps
     * within 64. */
    template <unsigned Lines, unsigned Places, unsigned Threads, class Into>
    KG_MEMBER void load(uint32_t first, Into into) const {
        const int left = int(lines - first);
        if (has_vectors()) {
            constexpr unsigned abreast = Places / lanes, together = Threads / abreast;
            const unsigned line = kg_thread() % Threads / abreast, place = kg_thread() % abreast * lanes;
            const int own = place < places ? left - int(line) : 0;
            if constexpr (is_evenly_spaced) {
                int64_t from = start + (first + line) * line_step + place * sizeof(element);
                KG_UNROLL
                for (unsigned i = 0; i < Lines; i += together, from += together * line_step)
                    kg_copy_async<KG_CUDA_VECTOR_BYTES>(into(line, place, i), from, int(i) < own);
            } else {
                /* Each of the warp's lines is located by one lane. */
                constexpr unsigned at_once = KG_WARP / abreast;
                const unsigned located =
                    line - line % at_once + lane_in_warp() % at_once + lane_in_warp() / at_once * together;
                const int64_t found = located < Lines && int(located) < left ? address(first + located) : 0;
                KG_UNROLL
                for (unsigned i = 0; i < Lines; i += together) {
                    const int64_t from = kg_shuffle(found, i / together * at_once + line % at_once);
                    kg_copy_async<KG_CUDA_VECTOR_BYTES>(into(line, place, i), from + place * sizeof(element),
                                                        from && int(i) < own);
                }
            }
            return;
        }
        const bool is_transposed = p.call.transposed[Which];
        constexpr unsigned batch = is_copy ? 8 : 2;
        KG_NO_UNROLL
        for (unsigned i = kg_thread(); i < Lines * Places; i += batch * Threads) {
            auto line = [&](unsigned n) {
                return is_transposed ? (i + n * Threads) % Lines : (i + n * Threads) / Places;
            };
            auto place = [&](unsigned n) {
                return is_transposed ? (i + n * Threads) / Lines : (i + n * Threads) % Places;
            };
            float values[batch];
            KG_UNROLL
            for (unsigned n = 0; n < batch; n++)
                values[n] = int(line(n)) < left && place(n) < places ? at(first + line(n), place(n)) : 0;
            KG_UNROLL
            for (unsigned n = 0; n < batch; n++)
                *into(line(n), place(n), 0) = narrowed_to<element>(values[n]);
        }
    }

    /* Whether this thread's share of the lines from `first` to `end` holds an infinity or a NaN. */
    KG_MEMBER bool has_special_value(uint32_t first, uint32_t end) const {
        const bool in_vectors = is_evenly_spaced && has_vectors();
        const unsigned abreast = in_vectors ? places / lanes : places;
        float zero = 0; /* any such value makes it NaN */
        KG_UNROLL_BY(4)
        for (uint64_t i = kg_thread(); i < uint64_t(end - first) * abreast; i += threads) {
            const uint32_t line = first + uint32_t(i / abreast), place = uint32_t(i % abreast);
            if (!in_vectors) {
                zero += 0 * at(line, place);
                continue;
            }
            uint32_t words[4];
            element items[lanes];
            kg_load_words<4>(words, start + line * line_step + place * KG_CUDA_VECTOR_BYTES);
            memcpy(items, words, sizeof items);
            KG_UNROLL
            for (element item : items) zero += 0 * widened(item);
        }
        return zero != 0;
    }
};

} // namespace kg
#endif
