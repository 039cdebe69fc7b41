/* A softmax of sums in one pass, as in attention (gen/schedule/rescale.c). This is the method of
 * FlashAttention.
 *
 * A block takes a tile of rows, and goes along the keys in tiles. It keeps each row's highest score so far,
 * its `top`, and weighs a score by exp(score - top). When the top rises, the row's sums shrink to match. So
 * scores never leave the chip. Tiles in which a mask makes every score -inf are skipped, unless the values
 * hold an infinity or a NaN, which a weight of 0 must pass on. A kernel that runs first looks for those. If
 * the tiles of rows are too few for the device, blocks along y take parts of the keys, and a last kernel
 * combines those. */
#ifndef KGEN_KERNEL_CUDA_RESCALING_H
#define KGEN_KERNEL_CUDA_RESCALING_H
#include <kgen/kernel/cuda/rescaling_multipliers.h>

namespace kg {

/* The tiles of its part of the keys that a block needs, in order. The lanes of each warp test 32 at a time.
 */
template <class Stage, int Rows, int Keys> struct needed_tiles {
    using space = rescaled_space<Stage>;
    static constexpr uint32_t masks = low_bits<Stage::rescaling.mask_count>;
    uint32_t first;               /* the current tile's first key, or the number of keys after the last */
    uint32_t needed = 0, cut = 0; /* a bit for each of its 32 tiles, and for those that a mask cuts */
    bool skips = true;

    static KG_MEMBER uint32_t begin(const parameters<Stage> &p) { return kg_block_y() * p.call.part_keys; }

    KG_MEMBER needed_tiles(const parameters<Stage> &p, KG_UNUSED uint32_t problem) : first(begin(p) - Keys) {
        if constexpr (masks && space::has_values) {
            const uint32_t checks = p.call.checks;
            const auto *found = kg_global<const bool>(p.call.findings) + uint64_t(problem) * checks;
            skips = !kg_ballot(!checks || (lane_in_warp() < checks && found[lane_in_warp()]));
        }
    }

    /* The current tile's place among the 32. */
    KG_MEMBER unsigned place(const parameters<Stage> &p) const { return (first - begin(p)) / Keys % KG_WARP; }

    KG_MEMBER void test(const parameters<Stage> &p, const cursor<Stage> &problem, uint32_t first_row) {
        const uint32_t rows = space::length(p, space::rows), keys = space::length(p, space::keys);
        uint32_t everywhere = ~0u;
        KG_UNROLL
        for (int corner = 0; corner < 4; corner++) {
            const uint32_t row = first_row + corner / 2 * (Rows - 1),
                           key = first + lane_in_warp() * Keys + corner % 2 * (Keys - 1);
            everywhere &= Stage::masks(
                p.env, space::template fetch<Stage::rescaling.score_loads, space::rows, space::keys>(
                           p, problem, row < rows ? row : rows - 1, key < keys ? key : keys - 1));
        }
        needed = kg_ballot(!skips || !(everywhere >> 16));
        cut = kg_ballot((everywhere & masks) != masks);
    }

    KG_MEMBER void advance(const parameters<Stage> &p, const cursor<Stage> &problem, uint32_t first_row) {
        const uint32_t keys = p.call.keys,
                       end = keys - begin(p) < p.call.part_keys ? keys : begin(p) + p.call.part_keys;
        first += Keys;
        KG_NO_UNROLL
        while (masks && first < end) {
            if (place(p) == 0) test(p, problem, first_row);
            const uint32_t later = needed >> place(p);
            first += (later ? kg_lowest_bit(later) : KG_WARP - place(p)) * Keys;
            if (later) break;
        }
        first = first < end ? first : keys;
    }

    KG_MEMBER bool is_whole(const parameters<Stage> &p) const {
        return first + Keys <= space::length(p, space::keys) && !(cut >> place(p) & 1);
    }
};

constexpr float log2_e = 1.44269504F;

/* While all scores are -inf, their weights are 0. */
KG_INLINE float weight(float score, float top) {
    return kg_quick_exp2<false>((score - (top == -INFINITY ? 0 : top)) * log2_e);
}

/* In a row whose scores are all -inf, the spec's weights are exp(-inf - -inf), which is NaN. */
template <class Stage>
KG_INLINE typename Stage::state final_state(float top, float total, KG_UNUSED float sum) {
    const float zero = top == -INFINITY ? NAN : 0;
    if constexpr (Stage::rescaling.has_values)
        return {0, top, total + zero, sum + zero};
    else
        return {0, top, total + zero};
}

template <class Stage, int Rows, int Width> struct rescaled {
    using space = rescaled_space<Stage>;
    template <bool OnHopper>
    using multiplier_for =
        std::conditional_t<std::is_void_v<typename Stage::factor>, plain_attention<Stage, Width, OnHopper>,
                           half_attention<Stage, Rows, Width, OnHopper>>;
    using multiplier = multiplier_for<kg_has_warpgroups>;
    static constexpr int rows = multiplier::rows, threads = multiplier::threads,
                         resident = multiplier::resident;
    static constexpr int own_rows = multiplier::own_rows,
                         own_sums = space::has_values ? multiplier::own_columns : 0;

    /* It takes the place of the multiplier's memory in the end. */
    struct results {
        alignas(16) float sums[rows][space::has_values ? Width + 8 : 4];
        float tops[rows], totals[rows];
    };

    static constexpr kg_cuda_tile describe(const void *kernel) {
        return {kernel,
                {rows, Width},
                threads,
                resident,
                uint32_t(max(sizeof(results), sizeof(typename multiplier_for<false>::memory))),
                uint32_t(max(sizeof(results), sizeof(typename multiplier_for<true>::memory))),
                std::is_void_v<typename Stage::factor> ? 1 : 0.5F,
                {}};
    }

    multiplier warp;
    float tops[own_rows], totals[own_rows]; /* a total has only this thread's keys */

    template <class Combine> static KG_MEMBER float across_team(float value, Combine combine) {
        KG_UNROLL
        for (unsigned bit = 1; bit < KG_WARP; bit *= 2)
            if (multiplier::team & bit) value = combine(value, kg_shuffle_xor(value, bit));
        return value;
    }

    template <bool IsWhole>
    KG_MEMBER void score(const parameters<Stage> &p, const cursor<Stage> &problem, uint32_t first_row,
                         uint32_t first_key) {
        const uint32_t last_row = space::length(p, space::rows) - 1,
                       last_key = space::length(p, space::keys) - 1;
        KG_UNROLL
        for (int i = 0; i < own_rows * multiplier::own_keys; i++) {
            const int r = i % own_rows, n = i / own_rows;
            const uint32_t row = first_row + multiplier::row(r), key = first_key + multiplier::key(n);
            const auto in = space::template fetch<Stage::rescaling.score_loads, space::rows, space::keys>(
                p, problem, row < last_row ? row : last_row, IsWhole || key < last_key ? key : last_key);
            float &own = warp.score(r, n);
            own = IsWhole ? Stage::unmasked_score(p.env, in, own) : Stage::body(p.env, in, own);
            if (!IsWhole && key > last_key) own = -INFINITY;
        }
    }

    /* Several chains of operations hide each other's latency. */
    template <class Item, class Combine> static KG_MEMBER float fold_keys(Item item, Combine combine) {
        float chains[2] = {item(0), item(2)};
        KG_UNROLL
        for (int n = 4; n < multiplier::own_keys; n += 2)
            chains[n / 2 % 2] = combine(chains[n / 2 % 2], item(n));
        return combine(chains[0], chains[1]);
    }

    /* For weights that become halves, one fused multiply-add subtracts the top and changes the base. Its
     * error is half an ulp of the top, so a huge top is subtracted first. */
    KG_MEMBER void exponentiate() {
        constexpr bool is_rough = !std::is_same_v<typename Stage::sum_weight, float>;
        float shifts[own_rows];
        bool is_huge = false;
        KG_UNROLL
        for (int r = 0; r < own_rows; r++) {
            shifts[r] = tops[r] == -INFINITY ? 0 : tops[r];
            is_huge |= !(kg_abs_f32(shifts[r]) < 4096);
        }
        if (!is_rough || kg_ballot(is_huge)) {
            KG_UNROLL
            for (int r = 0; r < own_rows; r++) {
                KG_UNROLL
                for (int n = 0; n < multiplier::own_keys; n++) warp.score(r, n) -= shifts[r];
                shifts[r] = 0;
            }
        }
        KG_UNROLL
        for (int i = 0; i < own_rows * multiplier::own_keys; i++) {
            float &own = warp.score(i % own_rows, i / own_rows);
            own = kg_quick_exp2<is_rough>(kg_fma_f32(own, log2_e, shifts[i % own_rows] * -log2_e));
        }
    }

    KG_MEMBER void weigh(float (&factors)[own_rows]) {
        using total_weight = typename Stage::total_weight;
        auto higher = [](float a, float b) { return kg_unordered_max_f32(a, b); };
        KG_UNROLL
        for (int r = 0; r < own_rows; r++) {
            const float own =
                fold_keys([&](int n) { return higher(warp.score(r, n), warp.score(r, n + 1)); }, higher);
            const float top = higher(tops[r], across_team(own, higher));
            factors[r] = weight(tops[r], top);
            tops[r] = top;
        }
        exponentiate();
        KG_UNROLL
        for (int r = 0; r < own_rows; r++) {
            auto pair = [&](int n) {
                if constexpr (std::is_same_v<total_weight, float>) {
                    return warp.score(r, n) + warp.score(r, n + 1);
                } else {
                    const uint32_t both = rounded_pair<total_weight>(warp.score(r, n), warp.score(r, n + 1));
                    return half_of<total_weight>(both, 0) + half_of<total_weight>(both, 1);
                }
            };
            totals[r] =
                kg_fma_f32(totals[r], factors[r], fold_keys(pair, [](float a, float b) { return a + b; }));
            KG_UNROLL
            for (int n = 0; std::is_void_v<typename Stage::factor> && n < multiplier::own_keys; n++)
                warp.score(r, n) = widened(narrowed_to<typename Stage::sum_weight>(warp.score(r, n)));
        }
    }

    /* Now and then the sums move to a second level, which limits their rounding error. */
    static constexpr int period = max(2, multiplier::flushed_keys / multiplier::keys);
    struct level {
        float top, total, sums[max(1, own_sums)];
    };
    KG_MEMBER void add_level(const level *earlier) {
        KG_UNROLL
        for (int r = 0; r < own_rows; r++) {
            const float factor = weight(earlier[r].top, tops[r]);
            totals[r] = kg_fma_f32(earlier[r].total, factor, totals[r]);
            KG_UNROLL
            for (int n = 0; n < own_sums; n++)
                warp.sum(r, n) = kg_fma_f32(earlier[r].sums[n], factor, warp.sum(r, n));
        }
    }
    KG_MEMBER void save_level(level *earlier) {
        KG_UNROLL
        for (int r = 0; r < own_rows; r++) {
            earlier[r].top = tops[r], earlier[r].total = totals[r];
            KG_UNROLL
            for (int n = 0; n < own_sums; n++) earlier[r].sums[n] = warp.sum(r, n);
        }
    }
    KG_MEMBER void clear_sums() {
        KG_UNROLL
        for (int r = 0; r < own_rows; r++) {
            totals[r] = 0;
            KG_UNROLL
            for (int n = 0; n < own_sums; n++) warp.sum(r, n) = 0;
        }
    }

    KG_MEMBER void reduce(const parameters<Stage> &p, uint32_t number, uint32_t first_row) {
        const cursor<Stage> problem = space::problem(p, number);
        const uint32_t keys = space::length(p, space::keys);
        needed_tiles<Stage, rows, multiplier::keys> tile(p, number);
        tile.advance(p, problem, first_row);
        warp.start(p, problem, first_row, tile.first);
        KG_UNROLL
        for (float &top : tops) top = -INFINITY;
        /* An index that the compiler cannot know keeps this in local memory. */
        level saved[own_rows + 1], *earlier = saved + kg_opaque_zero(keys);
        KG_NO_UNROLL
        for (bool has_earlier = false;; has_earlier = true) {
            clear_sums();
            KG_NO_UNROLL
            for (int step = 0; step < period && tile.first < keys; step++) {
                const uint32_t first = tile.first;
                const bool is_whole = tile.is_whole(p);
                tile.advance(p, problem, first_row);
                warp.step(p, problem, first, tile.first, [&](float(&factors)[own_rows]) {
                    if (is_whole)
                        score<true>(p, problem, first_row, first);
                    else
                        score<false>(p, problem, first_row, first);
                    weigh(factors);
                });
            }
            if (has_earlier) add_level(earlier);
            if (tile.first >= keys) break;
            save_level(earlier);
        }
        warp.finish();
    }

    template <int Lanes>
    static KG_MEMBER void run_epilogues(const parameters<Stage> &p, const cursor<Stage> &problem,
                                        uint32_t first_row, const results &result) {
        constexpr unsigned width = space::has_values ? Width : 1;
        const uint32_t columns = space::has_values ? space::length(p, space::columns) : 1;
        KG_UNROLL_BY(2)
        for (unsigned i = kg_thread() * Lanes; i < rows * width; i += threads * Lanes) {
            const unsigned row = i / width, column = i % width;
            if (first_row + row >= space::length(p, space::rows) || column >= columns) continue;
            cursor<Stage> at = problem;
            at.valid = low_bits<Lanes>;
            at.advance(p, KG_CUDA_STRIDES + space::rows, first_row + row);
            if constexpr (space::has_values) at.advance(p, KG_CUDA_STRIDES + space::columns, column);
            run_epilogue<1, Lanes>(p, at, [&](int v) {
                return final_state<Stage>(result.tops[row], result.totals[row],
                                          space::has_values ? result.sums[row][column + v] : 0);
            });
        }
    }

    static KG_MEMBER void leave_part(const parameters<Stage> &p, uint32_t number, uint32_t first_row,
                                     const results &result) {
        const uint32_t all = space::length(p, space::rows), each = space::part_size(p);
        const uint32_t count = (all - first_row < rows ? all - first_row : rows) * each;
        KG_NO_UNROLL
        for (uint32_t i = kg_thread(); i < count; i += threads) {
            const uint32_t row = i / each, place = i % each;
            space::parts_of(p, number * all + first_row + row)[kg_block_y() * each + place] =
                place == 0   ? result.tops[row]
                : place == 1 ? result.totals[row]
                             : result.sums[row][place - 2];
        }
    }

    KG_MEMBER void finish(const parameters<Stage> &p, uint32_t number, uint32_t first_row) {
        results &result = *reinterpret_cast<results *>(kg_tile_memory());
        kg_sync_block();
        KG_UNROLL
        for (int r = 0; r < own_rows; r++) {
            const unsigned row = multiplier::row(r);
            const float total = across_team(totals[r], [](float a, float b) { return a + b; });
            if (!(lane_in_warp() & multiplier::team)) result.tops[row] = tops[r], result.totals[row] = total;
            KG_UNROLL
            for (int n = 0; n < own_sums; n++) result.sums[row][multiplier::column(n)] = warp.sum(r, n);
        }
        kg_sync_block();
        if (p.call.parts > 1)
            leave_part(p, number, first_row, result);
        else if (space::has_values && p.plan.outer.lane_axis >= 0)
            run_epilogues<space::has_values ? KG_CUDA_RESULT_LANES : 1>(p, space::problem(p, number),
                                                                        first_row, result);
        else
            run_epilogues<1>(p, space::problem(p, number), first_row, result);
    }

    /* The last rows go first, since a causal mask leaves them the most work. */
    static KG_MEMBER void run(const parameters<Stage> &p) {
        const kg_cuda_divisor &tiles = p.axes[space::rows].tiles;
        const uint32_t number = divide(kg_block_x(), tiles),
                       first_row = ((number + 1) * tiles.value - 1 - kg_block_x()) * rows;
        rescaled block;
        block.reduce(p, number, first_row);
        block.finish(p, number, first_row);
    }
};

template <class Stage> struct rescaling {
    static constexpr kg_cuda_shape shape = shape_for<Stage>({4, 0, 4, 1, 1});
    static constexpr int resident_blocks = 1;

    /* Each problem has a few blocks, and each of those notes whether its values hold an infinity or
     * NaN. */
    static KG_MEMBER void run_checks(KG_UNUSED const parameters<Stage> &p) {
        using space = rescaled_space<Stage>;
        if constexpr (space::has_values && Stage::rescaling.mask_count) {
            const uint64_t keys = space::length(p, space::keys), checks = p.call.checks,
                           own = kg_block_x() % checks;
            const cursor<Stage> problem = space::problem(p, uint32_t(kg_block_x() / checks));
            const bool found = kg_sync_block_any(
                rescaled_operand<Stage, KG_VALUES>(p, problem)
                    .has_special_value(uint32_t(keys * own / checks), uint32_t(keys * (own + 1) / checks)));
            if (kg_thread() == 0) kg_global<bool>(p.call.findings)[kg_block_x()] = found;
        }
    }

    /* A thread takes one result. */
    static KG_MEMBER void run_parts(const parameters<Stage> &p) {
        using space = rescaled_space<Stage>;
        const uint32_t number = kg_block_x() * threads + kg_thread(), each = space::part_size(p);
        if (number >= p.call.results) return;
        const uint32_t columns = space::has_values ? each - 2 : 1, row = number / columns,
                       rows = space::length(p, space::rows);
        const float *parts = space::parts_of(p, row);
        float top = -INFINITY, total = 0, sum = 0;
        for (uint32_t part = 0; part < p.call.parts; part++)
            top = kg_unordered_max_f32(top, parts[part * each]);
        for (const float *part = parts; part < parts + p.call.parts * each; part += each) {
            const float factor = weight(part[0], top);
            total = kg_fma_f32(part[1], factor, total);
            if constexpr (space::has_values) sum = kg_fma_f32(part[2 + number % columns], factor, sum);
        }
        cursor<Stage> at = space::problem(p, row / rows);
        at.advance(p, KG_CUDA_STRIDES + space::rows, row % rows);
        if constexpr (space::has_values) at.advance(p, KG_CUDA_STRIDES + space::columns, number % columns);
        run_epilogue<1, 1>(p, at, [&](int) { return final_state<Stage>(top, total, sum); });
    }

    template <int Number> using kernel = rescaled<Stage, 128 / (1 + Number / 2), 64 << Number % 2>;

    template <class... Shapes>
    static constexpr kg_cuda_tiles describe_tiles(const void *parts, const void *checks, Shapes... shapes) {
        return {{shapes...}, sizeof...(Shapes), parts, {-1, -1}, 0, Stage::rescaling, checks};
    }
};

} // namespace kg
#endif
