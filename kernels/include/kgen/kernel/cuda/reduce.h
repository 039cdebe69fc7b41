/* Reductions along axes, in one launch.
 *
 * A team of threads (fold.h) reduces each outer element: every thread accumulates its share of the inner
 * tiles, and a tree reduction combines the threads. If there are too few outer elements to fill the device,
 * each is also split over the blocks along y, and the last block combines the others' totals in a fixed
 * order. There are no atomics, so the result is reproducible. */
#ifndef KGEN_KERNEL_CUDA_REDUCE_H
#define KGEN_KERNEL_CUDA_REDUCE_H
#include <kgen/kernel/cuda/look_back.h>
#include <kgen/kernel/cuda/speculation.h>

namespace kg {

/* The monoid of `Count` independent states. */
template <class Monoid, int Count> struct side_by_side {
    struct state {
        typename Monoid::state items[Count];
    };
    template <class Env> static KG_MEMBER state identity(const Env &env) {
        state all;
        KG_UNROLL
        for (auto &item : all.items) item = Monoid::identity(env);
        return all;
    }
    template <class Env> static KG_MEMBER state combine(const Env &env, state a, const state &b) {
        KG_UNROLL
        for (int i = 0; i < Count; i++) a.items[i] = Monoid::combine(env, a.items[i], b.items[i]);
        return a;
    }
};

template <class Stage> struct reduce {
    using state = typename Stage::state;
    using loads = typename Stage::loads;
    static constexpr unsigned inner_mask = Stage::inner_mask, outer_mask = Stage::outer_mask;
    /* The axes along which the kernel for columns may lay its lanes. If that is only the axis of gathered
     * rows, a thread holds once what belongs to a whole row. */
    static constexpr unsigned column_mask = Stage::row_axis & outer_mask ? Stage::row_axis : outer_mask;
    /* Beyond this, states take most of a thread's registers. */
    static constexpr int small_state = 64;
    static constexpr bool is_large = sizeof(state) > small_state;

    static constexpr kg_cuda_shape describe() {
        kg_cuda_shape s = shape_for<Stage>({loads::bytes_along(inner_mask), 64, 128, is_large ? 4 : 32, 4});
        s.look_back_words = look_back_words<state>;
        s.shares_warps = Stage::has_outer && !is_large;
        s.windows = Stage::windows;
        bool light = loads::bytes_along(outer_mask) <= 4 && sizeof(state) <= 4 && Stage::cost <= 32;
        /* Windows that do not overlap share no loads, and many at once would evict each other's cache lines.
         */
        s.short_vectors = is_large                   ? 1
                          : !s.windows               ? s.vectors
                          : light && Stage::overlaps ? 16
                          : sizeof(state) <= 16      ? 4
                                                     : 2;

        int width = max(2, max(loads::widest(column_mask), Stage::stores::widest(column_mask)));
        int bytes = loads::bytes_along(column_mask);
        s.across_columns = loads::groups_ignoring(column_mask) | Stage::keys::groups_ignoring(column_mask);
        /* Locating a gathered row costs more than loading it, so narrow ones take whole vectors. */
        if (loads::row_bytes && loads::row_bytes < width && bytes <= 8) width = max(2, loads::row_bytes);
        s.column_lanes = s.column_vectors = 1;
        auto can_double = [&] {
            int elements = 2 * s.column_lanes * s.column_vectors;
            return elements <= 32 && elements * bytes <= 128 && Stage::cost <= 1024 / elements;
        };
        /* Two vectors of a gathered row share the cost of locating it. */
        int across_bytes = (column_mask != outer_mask ? 2 : 1) * KG_CUDA_VECTOR_BYTES;
        while (2 * s.column_lanes * width <= across_bytes &&
               2 * s.column_lanes * sizeof(state) <= small_state && can_double())
            s.column_lanes *= 2;
        while (s.column_vectors < 4 && can_double()) s.column_vectors *= 2;
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    /* With room for two blocks, the compiler moves the seldom used upper level of a large accumulator to
     * memory. One block could not keep enough loads in flight. Left to itself, it would also save registers
     * by computing a window's addresses anew at each tap, and waiting for two loads at a time. */
    static constexpr int resident_blocks = is_large         ? (sizeof(state) <= 4 * small_state ? 2 : 0)
                                           : Stage::windows ? 3
                                                            : 0;
    /* A split launch has four blocks for each multiprocessor, and all should run at once. Locating
     * gathered rows takes more registers than that leaves. */
    static constexpr int resident_column_blocks = Stage::cost > (Stage::speculates ? 64 : 32) || is_large
                                                      ? resident_blocks
                                                  : loads::row_bytes ? 3
                                                                     : 4;
    static constexpr int vectors = shape.vectors, lanes = shape.lanes;

    /* Combines the threads of each team, and then the blocks along y. Returns whether this thread has an
     * outer element's total. */
    template <class Monoid>
    static KG_MEMBER bool finish(const parameters<Stage> &p, typename Monoid::state &total) {
        total = fold_team<Monoid, threads, shape.shares_warps>(p.env, total, p.team.team_mask);
        if (kg_blocks_y() > 1 && !gather_blocks<Monoid, shape.shares_warps>(p.env, p.team, total))
            return false;
        return !(kg_thread() & p.team.team_mask);
    }

    /* Adds those of the thread's tiles that it can take speculatively, and returns the next. */
    static KG_MEMBER uint32_t speculate(const parameters<Stage> &p, const cursor<Stage> &row,
                                        accumulator<Stage> &sum) {
        if constexpr (Stage::speculates && !is_large)
            if (row.valid)
                return try_full_tiles<vectors, lanes, vectors * lanes>(p, row, [&](const cursor<Stage> &at) {
                    state partial = Stage::identity(p.env);
                    bool holds =
                        try_body<vectors, lanes, along<inner_mask>>(p, at, [&](int i, const auto &out) {
                            partial = i == 0 ? out.value : Stage::combine(p.env, partial, out.value);
                        });
                    if (holds) sum.add(p.env, partial);
                    return holds;
                });
        return kg_block_y();
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        cursor<Stage> row = Stage::has_outer ? outer_element(p, kg_block_x()) : origin(p);

        accumulator<Stage> sum(p.env);
        uint32_t live = inner<Stage>::live_tiles(p);
        KG_NO_UNROLL
        for (uint32_t tile = speculate(p, row, sum); tile < live; tile += kg_blocks_y()) {
            cursor<Stage> at = inner<Stage>::template locate<vectors, lanes>(p, row, tile);
            if constexpr (is_large) {
                run_body<vectors, lanes, along<inner_mask>>(p, at, [&](int i, const auto &out) {
                    if (at.has(i)) sum.recent = Stage::combine(p.env, sum.recent, out.value);
                });
                sum.end_step(p.env);
            } else {
                state partial = Stage::identity(p.env);
                run_body<vectors, lanes, along<inner_mask>>(p, at, [&](int i, const auto &out) {
                    if (i == 0)
                        partial = out.value;
                    else if (at.has(i))
                        partial = Stage::combine(p.env, partial, out.value);
                });
                sum.add(p.env, partial);
            }
        }
        state total = sum.total(p.env);
        if (finish<Stage>(p, total)) run_epilogue<1, 1>(p, row, [&](int) { return total; });
    }

    static constexpr int short_vectors = shape.short_vectors;
    using short_totals = side_by_side<Stage, short_vectors>;

    static KG_MEMBER auto fold_short_rows(const parameters<Stage> &p, const cursor<Stage> &rows) {
        auto totals = short_totals::identity(p.env);
        uint32_t live = inner<Stage>::live_tiles(p);
        KG_NO_UNROLL
        for (uint32_t tile = 0; tile < live; tile++) {
            cursor<Stage> at = vector_of_each<short_vectors, lanes>(p, rows, tile);
            run_body<short_vectors, lanes, along<outer_mask, inner_mask>>(p, at, [&](int i, const auto &out) {
                state &total = totals.items[i / lanes];
                if (at.has(i)) total = Stage::combine(p.env, total, out.value);
            });
        }
        return totals;
    }

    /* Windows are unaligned, and overlap their neighbours. So their elements are loaded one by one, through
     * the cache. An inner tile is one element, and only the first of each plane is located. */
    static KG_MEMBER auto fold_windows(const parameters<Stage> &p, const cursor<Stage> &windows) {
        const int last = Stage::outer_axes + p.plan.inner.rank - 1;
        const kg_extent across = p.axes[last].extent,
                        down = p.plan.inner.rank > 1 ? p.axes[last - 1].extent : kg_extent{1, nullptr};
        const uint32_t live = inner<Stage>::live_tiles(p), length = uint32_t(kg_live(across)),
                       lines = uint32_t(kg_live(down));
        accumulator<short_totals> sum(p.env);
        auto fold_plane = [&](cursor<Stage> line, uint32_t valid) {
            line.valid = valid;
            KG_NO_UNROLL
            for (uint32_t done = 0; done < lines; done++, line.advance(p, KG_CUDA_STRIDES + last - 1, 1)) {
                cursor<Stage> at = line;
                KG_NO_UNROLL
                for (uint32_t k = 0; k < length; k++, at.advance(p, KG_CUDA_STRIDES + last, 1))
                    run_body<short_vectors, 1, along<outer_mask>>(p, at, [&](int u, const auto &out) {
                        sum.recent.items[u] = Stage::combine(p.env, sum.recent.items[u], out.value);
                    });
                sum.end_step(p.env);
            }
        };
        KG_NO_UNROLL
        for (uint32_t tile = 0; tile < live; tile += uint32_t(across.capacity * down.capacity)) {
            cursor<Stage> at = inner<Stage>::template locate<1, 1>(p, windows, tile);
            /* With a constant mask no address is clamped, which saves a third of the instructions. */
            if (at.valid && windows.valid == low_bits<short_vectors>)
                fold_plane(at, low_bits<short_vectors>);
            else if (at.valid)
                fold_plane(at, windows.valid);
        }
        return sum.total(p.env);
    }

    /* For rows too short to keep a thread busy: each of a thread's vectors is a different row. */
    static KG_MEMBER void run_short(const parameters<Stage> &p) {
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        cursor<Stage> rows = outer<Stage>::template locate<short_vectors, 1>(p, origin(p), kg_block_x());
        typename short_totals::state totals;
        if constexpr (Stage::windows)
            totals = fold_windows(p, rows);
        else
            totals = fold_short_rows(p, rows);
        run_epilogue<short_vectors, 1>(p, rows, [&](int u) { return totals.items[u]; });
    }

    static constexpr int down = shape.column_vectors, across = shape.column_lanes;
    using columns = side_by_side<Stage, across>;
    using along_columns = along<inner_mask, column_mask>;

    /* As `speculate`. */
    static KG_MEMBER uint32_t speculate_columns(const parameters<Stage> &p, const cursor<Stage> &top,
                                                accumulator<columns> &sum) {
        if constexpr (Stage::speculates && !is_large)
            if (top.valid == low_bits<across>)
                return try_full_tiles<down, 1, down * across>(p, top, [&](const cursor<Stage> &at) {
                    auto totals = sum.recent;
                    bool holds = try_body<down, across, along_columns>(p, at, [&](int i, const auto &out) {
                        totals.items[i % across] = Stage::combine(p.env, totals.items[i % across], out.value);
                    });
                    if (!holds) return false;
                    sum.recent = totals;
                    sum.end_step(p.env);
                    return true;
                });
        return kg_block_y();
    }

    /* For columns of narrow elements: a thread's lanes are neighbouring columns, which it loads as vectors.
     */
    static KG_MEMBER void run_columns(const parameters<Stage> &p) {
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        cursor<Stage> top = outer<Stage>::template locate<1, across>(p, origin(p), kg_block_x());

        accumulator<columns> sum(p.env);
        uint32_t live = inner<Stage>::live_tiles(p);
        KG_NO_UNROLL
        for (uint32_t tile = speculate_columns(p, top, sum); tile < live; tile += kg_blocks_y()) {
            cursor<Stage> at = inner<Stage>::template locate<down, 1>(p, top, tile);
            uint32_t rows = at.valid;
            at.valid = crossed<down, across>(rows, top.valid);
            at.whole = top.whole;
            run_body<down, across, along_columns>(p, at, [&](int i, const auto &out) {
                state &total = sum.recent.items[i % across];
                if (i < across || rows >> i / across & 1) total = Stage::combine(p.env, total, out.value);
            });
            sum.end_step(p.env);
        }
        auto totals = sum.total(p.env);
        if (finish<columns>(p, totals))
            run_epilogue<1, across>(p, top, [&](int v) { return totals.items[v]; });
    }
};

} // namespace kg
#endif
