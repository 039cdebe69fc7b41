/* Contractions: reductions that use each value many times, as matrix products and convolutions do.
 *
 * A block takes a tile of rows and columns. It goes along the depth in steps, and loads two steps ahead into
 * a ring of buffers in shared memory (operands.h), while its warps combine the current one into totals in
 * their registers (multipliers.h). The totals then pass through shared memory, so that the epilogue's
 * accesses coalesce. If the tiles are too few for the device, blocks along y take parts of the depth, and a
 * second kernel combines those in a fixed order. A call that is too thin for any tile runs as a plain
 * reduction. */
#ifndef KGEN_KERNEL_CUDA_CONTRACTION_H
#define KGEN_KERNEL_CUDA_CONTRACTION_H
#include <kgen/kernel/cuda/mapped_tiles.h>
#include <kgen/kernel/cuda/multipliers.h>

#include <kgen/kernel/cuda/pairs.h>

namespace kg {

/* The sizes of one of the KG_CUDA_TILE_SHAPES. */
template <class Stage, int Number> struct tile_shape {
    using factor = typename Stage::factor;
    static constexpr bool multiplies = !std::is_void_v<factor>;
    static constexpr bool of_halves = std::is_same_v<factor, kg_f16> || std::is_same_v<factor, kg_bf16>;
    static constexpr int state_bytes = sizeof(typename Stage::state);
    static constexpr int left_bytes = sizeof(typename Stage::left_operands),
                         right_bytes = sizeof(typename Stage::right_operands);

    struct layout {
        int warps_down, warps_across, warp_rows, warp_columns;
    };
    /* Large states and operands, and costly terms, halve a warp's part until it fits its registers. */
    static constexpr layout choose() {
        constexpr layout usual[] = {{4, 2, 32, 64}, {2, 2, 32, 32}, {1, 4, 16, 32}, {4, 1, 32, 16}};
        layout l = of_halves && Number == 0 ? layout{2, 4, 64, 64} : usual[Number];
        while (!multiplies && l.warp_rows * l.warp_columns > 128) {
            const int down = l.warp_rows / 4, across = l.warp_columns / 8;
            if (down * across * state_bytes <= 256 && down * left_bytes + across * right_bytes <= 96 &&
                down * across * Stage::term_cost <= 512)
                break;
            (across >= down ? l.warp_columns : l.warp_rows) /= 2;
        }
        return l;
    }
    static constexpr layout chosen = choose();
    static constexpr int warps_across = chosen.warps_across, warp_rows = chosen.warp_rows,
                         warp_columns = chosen.warp_columns;
    static constexpr int rows = chosen.warps_down * warp_rows, columns = warps_across * warp_columns;
    static constexpr int threads = chosen.warps_down * warps_across * KG_WARP;
    /* A step of the depth, and how many the loads are ahead. One long step covers their latency too, with
     * fewer barriers. */
    static constexpr bool has_long_steps = Number == 0 && !multiplies && max(left_bytes, right_bytes) <= 4;
    static constexpr int depth = of_halves                           ? 64
                                 : has_long_steps                    ? 32
                                 : max(left_bytes, right_bytes) <= 8 ? 16
                                                                     : 8;
    static constexpr int ahead = has_long_steps ? 1 : 2;
    /* Blocks on a multiprocessor: those with over 256 bytes of totals in a thread need all its registers. */
    static constexpr int resident = rows * columns * state_bytes > 256 * threads ? 1 : 512 / threads;

    static KG_MEMBER unsigned first_row() { return warp_in_block() / warps_across * warp_rows; }
    static KG_MEMBER unsigned first_column() { return warp_in_block() % warps_across * warp_columns; }

    template <class Operands, int Width>
    using tile =
        std::conditional_t<of_halves, swizzled_tile<std::conditional_t<of_halves, factor, kg_f16>, Width>,
                           std::conditional_t<multiplies, ordered_tile<Operands, Width, depth>,
                                              padded_tile<Operands, Width, depth>>>;
};

template <class Stage, int Number> struct tiled {
    using shape = tile_shape<Stage, Number>;
    using state = typename Stage::state;
    static constexpr int rows = shape::rows, columns = shape::columns, threads = shape::threads,
                         depth = shape::depth;
    static constexpr int ahead = shape::ahead;
    /* The steps after which the totals move to their second level. */
    static constexpr int period = max(1, (shape::multiplies ? 8 : 1) * flushed_depth / depth);
    static constexpr int resident = shape::resident;
    static constexpr bool suits_warpgroups = shape::of_halves && Number == 0;

    using multiplier = std::conditional_t<
        !shape::multiplies || !kg_has_tensor_cores<typename Stage::factor>, plain_multiplier<Stage, shape>,
        std::conditional_t<
            !shape::of_halves, wide_multiplier<Stage, shape>,
            std::conditional_t<suits_warpgroups && kg_has_warpgroups, warpgroup_multiplier<Stage, shape>,
                               half_multiplier<Stage, shape>>>>;

    struct buffer {
        typename shape::template tile<typename Stage::left_operands, rows> left;
        typename shape::template tile<typename Stage::right_operands, columns> right;
    };
    template <int Buffers> struct pipeline {
        buffer buffers[Buffers];
        operand_loader<Stage, KG_ROWS, decltype(buffer::left), threads> left;
        operand_loader<Stage, KG_COLUMNS, decltype(buffer::right), threads> right;
    };
    /* Hopper's copy engine may load the largest tiles. */
    static constexpr bool takes_maps = Number == 0 && Stage::maps_operands;
    using mapped = mapped_pipeline<Stage, buffer, ahead + 1 + suits_warpgroups>;
    /* It takes the pipeline's place in the end. Its tables have the columns of the epilogue's accesses. */
    static constexpr int first_column = Stage::loads::columns(),
                         epilogue_columns = max(1, column_count<Stage> - first_column);
    struct results {
        alignas(16) state totals[rows][columns + (shape::multiplies ? 8 : 4)];
        int64_t offsets[epilogue_columns][rows + columns];
    };

    static constexpr kg_cuda_tile describe(const void *kernel) {
        constexpr bool copies = Stage::left_copy >= 0 && Stage::right_copy >= 0;
        constexpr float term = !shape::multiplies ? float(Stage::term_cost)
                               : shape::of_halves ? 0.1F
                                                  : 0.5F * sizeof(state) / 4;
        constexpr float operand = (shape::of_halves ? 6 : 16) + (copies ? 0 : 8 + Stage::operand_cost);
        kg_cuda_tile tile = {kernel,
                             {rows, columns},
                             threads,
                             resident,
                             uint32_t(max(sizeof(results), sizeof(pipeline<ahead + 1>))),
                             uint32_t(max(sizeof(results), sizeof(pipeline<ahead + 1 + suits_warpgroups>))),
                             term * rows * columns + operand * (rows + columns),
                             {}};
        if constexpr (takes_maps) {
            using box = box_of<decltype(buffer::left)>;
            static_assert(sizeof(mapped) <= sizeof(pipeline<ahead + 1 + suits_warpgroups>));
            tile.boxes[false][0] = box::template length<false>,
            tile.boxes[false][1] = box::template lines<false>;
            tile.boxes[true][0] = box::template length<true>, tile.boxes[true][1] = box::template lines<true>;
        }
        return tile;
    }

    /* Fills half of the table of the depth, from `done` indices into a part of `length`. */
    template <class Pipeline>
    static KG_MEMBER void locate_steps(const parameters<Stage> &p, Pipeline &pipe, uint32_t done,
                                       uint32_t length) {
        KG_NO_UNROLL
        for (uint32_t k = done + kg_thread(); k < done + table_depth && k / depth * depth < length;
             k += threads) {
            const cursor<Stage> offsets =
                moved_along(p, cursor<Stage>{}, KG_DEPTH, k < length ? part_begin<Stage>(p) + k : 0);
            pipe.left.note_step(k % (2 * table_depth), offsets);
            pipe.right.note_step(k % (2 * table_depth), offsets);
        }
    }

    template <class Pipeline>
    static KG_MEMBER void load_step(const parameters<Stage> &p, Pipeline &pipe, unsigned into, uint32_t k,
                                    uint32_t length) {
        if (k >= length) return;
        pipe.left.load(p, pipe.buffers[into].left, k % (2 * table_depth), int(length - k));
        pipe.right.load(p, pipe.buffers[into].right, k % (2 * table_depth), int(length - k));
        if (k % table_depth == 0) locate_steps(p, pipe, k + table_depth, length);
    }

    /* A block that has a multiprocessor to itself would leave its cores idle while it loads. So one warp of
     * each scheduler loads first, and the other computes first. */
    static constexpr bool staggers = resident == 1 && !multiplier::extra_buffers;

    /* Now and then the totals move to a second level, which limits a sum's rounding error. An index that the
     * compiler cannot know keeps that in local memory. */
    template <class Take>
    static KG_MEMBER void take_steps(const parameters<Stage> &p, multiplier &warp, int step, uint32_t length,
                                     Take take) {
        const int steps = int((length + depth - 1) / depth);
        state saved[multiplier::count + 1], *earlier = saved + kg_opaque_zero(length);
        KG_NO_UNROLL
        for (int limit = period;; limit += period) {
            KG_UNROLL
            for (state &total : warp.totals) total = Stage::identity(p.env);
            KG_NO_UNROLL
            for (; step < steps && step < limit; step++) take(step);
            warp.drain();
            if (limit > period) {
                KG_UNROLL
                for (int i = 0; i < multiplier::count; i++)
                    warp.totals[i] = Stage::combine(p.env, earlier[i], warp.totals[i]);
            }
            if (step >= steps) return;
            KG_UNROLL
            for (int i = 0; i < multiplier::count; i++) earlier[i] = warp.totals[i];
        }
    }

    static KG_MEMBER void multiply(const parameters<Stage> &p, const tile_place &own,
                                   const cursor<Stage> &product, multiplier &warp) {
        constexpr int buffers = ahead + 1 + multiplier::extra_buffers;
        auto &pipe = *reinterpret_cast<pipeline<buffers> *>(kg_tile_memory());
        const uint32_t length = part_length<Stage>(p);
        pipe.left.locate_starts(p, product, own.first[KG_ROWS], own.size[KG_ROWS]);
        pipe.right.locate_starts(p, product, own.first[KG_COLUMNS], own.size[KG_COLUMNS]);
        locate_steps(p, pipe, 0, length);

        unsigned current = buffers - ahead;
        take_steps(p, warp, -ahead, length, [&](int step) {
            kg_await_copies<ahead - 1>();
            warp.publish();
            kg_sync_block();
            auto compute = [&] {
                if (step >= 0) warp.step(p, pipe.buffers[current], int(length) - step * depth);
            };
            auto load = [&] {
                load_step(p, pipe, current + ahead < buffers ? current + ahead : current + ahead - buffers,
                          uint32_t(step + ahead) * depth, length);
            };
            if constexpr (staggers) {
                KG_NO_UNROLL
                for (unsigned turn = 0; turn < 2; turn++)
                    if (turn == warp_in_block() / 4)
                        compute();
                    else
                        load();
            } else if constexpr (ahead == 1) {
                load();
                compute();
            } else {
                compute();
                load();
            }
            kg_commit_copies();
            warp.end_step();
            current = current + 1 < buffers ? current + 1 : 0;
        });
    }

    static KG_MEMBER void multiply_mapped(const parameters<Stage> &p, const tile_place &own,
                                          multiplier &warp) {
        auto &pipe = *reinterpret_cast<mapped *>(kg_tile_memory());
        const int steps = (int(part_length<Stage>(p)) + depth - 1) / depth;
        pipe.start();
        if (kg_thread() <= ahead && int(kg_thread()) < steps) pipe.load(p, own, kg_thread());
        take_steps(p, warp, 0, part_length<Stage>(p), [&](int step) {
            warp.step(p, pipe.await(step), depth);
            warp.end_step();
            kg_sync_block();
            if (kg_thread() == 0 && step + ahead + 1 < steps) pipe.load(p, own, step + ahead + 1);
        });
    }

    /* Calls `visit(row, column)` for the tile's valid elements, or for the first of each `Lanes`. */
    template <int Lanes, class Visit>
    static KG_MEMBER void for_results(const tile_place &own, bool transposed, Visit visit) {
        KG_UNROLL_BY(Lanes == 1 && Stage::cost <= 32 ? 4 : 1)
        for (unsigned i = kg_thread() * Lanes; i < rows * columns; i += threads * Lanes) {
            const unsigned row = transposed ? i % rows : i / columns,
                           column = transposed ? i / rows : i % columns;
            if (own.has(row, column)) visit(row, column);
        }
    }

    template <int Lanes>
    static KG_MEMBER void run_epilogues(const parameters<Stage> &p, const tile_place &own,
                                        const results &result) {
        for_results<Lanes>(
            own, Lanes == 1 && p.contraction.transposes_result, [&](unsigned row, unsigned column) {
                cursor<Stage> at{{}, low_bits<Lanes>, true};
                KG_UNROLL
                for (int k = first_column; k < column_count<Stage>; k++)
                    at.at[k] = result.offsets[k - first_column][row] +
                               result.offsets[k - first_column][rows + column];
                const auto totals =
                    reinterpret_cast<const shared_run<state, Lanes> &>(result.totals[row][column]);
                run_epilogue<1, Lanes>(p, at, [&](int v) { return totals.items[v]; });
            });
    }

    static KG_MEMBER void finish(const parameters<Stage> &p, const tile_place &own,
                                 const cursor<Stage> &product, const multiplier &warp) {
        results &result = *reinterpret_cast<results *>(kg_tile_memory());
        kg_sync_block();
        warp.store(result.totals);
        KG_NO_UNROLL
        for (unsigned i = kg_thread(); i < rows + columns; i += threads) {
            const bool is_row = i < rows;
            const cursor<Stage> at =
                moved_along(p, is_row ? product : cursor<Stage>{}, is_row ? KG_ROWS : KG_COLUMNS,
                            is_row ? own.first[KG_ROWS] + i : own.first[KG_COLUMNS] + i - rows);
            KG_UNROLL
            for (int k = first_column; k < column_count<Stage>; k++)
                result.offsets[k - first_column][i] = at.at[k];
        }
        kg_sync_block();
        if (p.contraction.parts > 1) {
            for_results<1>(own, false, [&](unsigned row, unsigned column) {
                partial_total<Stage>(p, own, row, column) = result.totals[row][column];
            });
        } else if (p.plan.outer.lane_axis >= 0) {
            run_epilogues<KG_CUDA_RESULT_LANES>(p, own, result);
        } else {
            run_epilogues<1>(p, own, result);
        }
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        const tile_place own = tile_place::of<Stage>(p, rows, columns);
        if (!own.is_live) return;
        multiplier warp;
        bool is_mapped = false;
        if constexpr (takes_maps && kg_has_warpgroups) {
            is_mapped = p.contraction.is_mapped;
            if (is_mapped) multiply_mapped(p, own, warp);
        }
        if (!is_mapped) multiply(p, own, moved_along(p, origin(p), KG_PRODUCTS, own.product), warp);
        finish(p, own, moved_along(p, origin(p), KG_PRODUCTS, own.product), warp);
    }
};

template <class Stage> struct contraction : reduce<Stage> {
    /* Neighbouring threads take neighbouring results, and a team in the high bits shares the parts of each.
     */
    static KG_MEMBER void run_parts(const parameters<Stage> &p) {
        const kg_cuda_contraction &plan = p.contraction;
        const uint32_t mask = p.team.team_mask, abreast = mask ? mask & -mask : threads;
        const uint32_t across = plan.sizes[KG_COLUMNS], each = plan.sizes[KG_ROWS] * across,
                       all = each * plan.sizes[KG_PRODUCTS];
        const uint32_t number = kg_block_x() * abreast + (kg_thread() & ~mask);
        const uint32_t product = number / each, row = number % each / across, column = number % across;
        const bool is_live = product < live_size<Stage>(p, KG_PRODUCTS) &&
                             row < live_size<Stage>(p, KG_ROWS) && column < live_size<Stage>(p, KG_COLUMNS);
        auto total = Stage::identity(p.env);
        KG_UNROLL_BY(4)
        for (uint32_t part = kg_thread() / abreast; part < (is_live ? plan.parts : 0);
             part += threads / abreast)
            total = Stage::combine(
                p.env, total,
                kg_global<const typename Stage::state>(plan.partial_totals)[part * all + number]);
        total = fold_team<Stage, threads, true>(p.env, total, mask);
        if (!is_live || kg_thread() & mask) return;
        const cursor<Stage> start =
            moved_along(p, moved_along(p, origin(p), KG_PRODUCTS, product), KG_ROWS, row);
        run_epilogue<1, 1>(p, moved_along(p, start, KG_COLUMNS, column), [&](int) { return total; });
    }

    template <int Number>
    using kernel =
        std::conditional_t<Stage::pairwise, pairs<Stage>, tiled<Stage, max(Number, kg_first_tile_shape)>>;

    template <class... Shapes>
    static constexpr kg_cuda_tiles describe_tiles(const void *parts, Shapes... shapes) {
        return {{shapes...},
                sizeof...(Shapes),
                parts,
                {Stage::left_copy, Stage::right_copy},
                float(untiled_term_cost + Stage::cost),
                {},
                nullptr};
    }
};

} // namespace kg
#endif
