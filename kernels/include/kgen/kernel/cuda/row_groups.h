/* Scatters that combine whole rows, such as `y[at[i], j] += x[i, j]`, without an atomic for each element.
 *
 * A counting sort groups the rows by their place, and cuts each group into pieces of a few rows. A thread
 * then combines one vector of a piece's rows in registers. If the piece is its whole group, the thread owns
 * that part of the target, and updates it with a plain load and store. The pieces of a larger group meet by
 * atomics: for floats in a wide row of accumulators, which a last pass rounds into the target.
 *
 * The passes are those of kg_cuda_scatter_pass, from KG_CUDA_CLEAR_GROUPS on. The space's last axis lies
 * along the rows, and each of its tiles is one vector. */
#ifndef KGEN_KERNEL_CUDA_ROW_GROUPS_H
#define KGEN_KERNEL_CUDA_ROW_GROUPS_H
#include <kgen/kernel/cuda/fold.h>
#include <kgen/kernel/cuda/row_gathers.h>
#include <kgen/kernel/cuda/target.h>

namespace kg {

/* One element's items, combined in a register. */
template <class Scatter, bool Accumulates = Scatter::accumulates> struct combined {
    using item = typename Scatter::item;
    item value;

    template <class P> KG_MEMBER void begin(const P &p) { value = Scatter::neutral(p.env); }
    template <class P> KG_MEMBER void add(const P &p, item next) {
        value = Scatter::merge(p.env, value, next);
    }
    template <class P> KG_MEMBER item applied_to(const P &p, typename Scatter::element old) const {
        return Scatter::merge(p.env, value_in<item>(old), value);
    }
};

template <class Scatter> struct combined<Scatter, true> {
    using element = typename Scatter::element;
    typename accumulators<Scatter>::total value;

    template <class P> KG_MEMBER void begin(const P &) {}
    template <class P> KG_MEMBER void add(const P &, typename Scatter::item next) { value.add(next); }
    template <class P> KG_MEMBER element applied_to(const P &, element old) const {
        return accumulators<Scatter>::folded_element(old, value.words);
    }
};

template <class Stage, class Scatter, int Lanes> struct row_groups {
    using to = target<Stage, Scatter>;
    using wide = accumulators<Scatter>;
    using element = typename Scatter::element;
    using in = typename Stage::in;
    static constexpr uint32_t dropped = UINT32_MAX;
    /* The rows that a thread loads at once, if it has the registers. */
    static constexpr int
        together = Stage::cost * Lanes > 256 || Stage::loads::bytes_along(Stage::column) * Lanes > 32 ? 1 : 4;

    /* Calls `visit(i)` for each i below `count`, spread over the grid. */
    template <class Visit> static KG_MEMBER void for_each(uint32_t count, Visit visit) {
        KG_NO_UNROLL
        for (uint32_t i = kg_block_x() * threads + kg_thread(); i < count; i += kg_blocks_x() * threads)
            visit(i);
    }
    /* The same with whole warps, so that `i` may be past the end. */
    template <class Visit> static KG_MEMBER void for_each_in_warps(uint32_t count, Visit visit) {
        for_each((count + KG_WARP - 1) / KG_WARP * KG_WARP, visit);
    }

    /* ---- The counting sort. */

    struct of_places : along<> {
        template <class Group>
        static constexpr bool has = Group::kind == group_kind::position || !(Group::axes & Stage::column);
    };

    /* Whether the row is kept, and if so its first cell. */
    static KG_MEMBER bool find_place(const parameters<Stage> &p, uint32_t row, int64_t &cell) {
        cursor<Stage> at = outer_element(p, row * p.groups.vectors.value);
        if (!at.valid) return false;
        registers<typename Stage::loads, 1, 1, of_places> inputs;
        inputs.load(p, at);
        auto update = Scatter::place(p.env, inputs.template get<in>(0));
        if (update.keep) cell = to::template cell_of<int64_t>(p, update);
        return update.keep;
    }

    /* The place's entry in the table of groups, which is direct, or hashed with linear probing. */
    static KG_MEMBER uint32_t find_group(const kg_cuda_groups &g, int64_t cell) {
        uint32_t number = uint32_t(uint64_t(cell - g.lowest) / uint64_t(g.row_length));
        if (!g.hashed) return number;
        uint32_t hash = number * 0x9E3779B1u;
        KG_NO_UNROLL
        for (uint32_t slot = kg_multiply_high((hash ^ hash >> 16) * 0x9E3779B1u, g.slots);;
             slot = slot + 1 < g.slots ? slot + 1 : 0) {
            uint32_t found = kg_atomic_cas(&g.groups[slot].key, 0u, number + 1);
            if (found == 0 || found == number + 1) return slot;
        }
    }

    static KG_MEMBER void clear(const kg_cuda_groups &g) {
        for_each(1, [&](uint32_t) { *g.allotted = 0; });
        for_each(g.slots, [&](uint32_t slot) { g.groups[slot] = {}; });
        for_each(g.wide_rows, [&](uint32_t row) { g.wide[row].used = false; });
    }

    /* Each row takes a ticket, which is its rank in its group. A warp's rows of one group take theirs
     * together. */
    static KG_MEMBER void count_rows(const parameters<Stage> &p) {
        const kg_cuda_groups &g = p.groups;
        for_each_in_warps(g.rows, [&](uint32_t row) {
            int64_t cell = 0;
            uint32_t slot = row < g.rows && find_place(p, row, cell) ? find_group(g, cell) : dropped;
            uint32_t peers = kg_match(slot), before = peers & ((1u << lane_in_warp()) - 1), first = 0;
            if (slot != dropped && !before)
                first = kg_atomic_add(&g.groups[slot].rows, uint32_t(kg_count_bits(peers)));
            first = kg_shuffle(first, kg_lowest_bit(peers));
            if (row < g.rows) g.tickets[row] = {slot, first + kg_count_bits(before)};
        });
    }

    /* Counts of rows in the low half, and of pieces in the high half. */
    struct both_counts {
        using state = uint64_t;
        static KG_MEMBER state combine(int, state a, state b) { return a + b; }
    };

    /* Gives each group its part of the order and of the list of pieces. Their own order does not matter. */
    static KG_MEMBER void allot(const kg_cuda_groups &g) {
        for_each_in_warps(g.slots, [&](uint32_t slot) {
            uint32_t rows = slot < g.slots ? g.groups[slot].rows : 0;
            uint64_t own = uint64_t((rows + piece_rows - 1) / piece_rows) << 32 | rows, first = 0;
            uint64_t through = scan_warp_lanes<both_counts>(0, own, KG_WARP);
            if (lane_in_warp() == KG_WARP - 1 && through) first = kg_atomic_add(g.allotted, through);
            first = kg_shuffle(first, KG_WARP - 1) + through - own;
            if (!rows) return;
            g.groups[slot].first_row = uint32_t(first);
            g.groups[slot].first_piece = uint32_t(first >> 32);
            if (Scatter::accumulates && rows > piece_rows) g.wide[uint32_t(first) / piece_rows].used = true;
        });
    }

    static KG_MEMBER void order_rows(const parameters<Stage> &p) {
        const kg_cuda_groups &g = p.groups;
        for_each(g.rows, [&](uint32_t row) {
            const kg_cuda_ticket ticket = g.tickets[row];
            if (ticket.slot == dropped) return;
            const kg_cuda_group group = g.groups[ticket.slot];
            g.order[group.first_row + ticket.rank] = row;
            if (ticket.rank % piece_rows) return;
            /* Groups of several pieces start more than piece_rows apart, so each has a wide row of its own.
             */
            uint32_t left = group.rows - ticket.rank, wide_row = group.first_row / piece_rows;
            kg_cuda_piece piece{0, group.first_row + ticket.rank, left < piece_rows ? left : piece_rows,
                                group.rows > piece_rows ? wide_row + 1 : 0};
            find_place(p, row, piece.cell);
            g.pieces[group.first_piece + ticket.rank / piece_rows] = piece;
            if (Scatter::accumulates && piece.wide_row && ticket.rank == 0)
                g.wide[wide_row].cell = piece.cell;
        });
    }

    /* ---- Wide rows. */

    /* A lane's slots are adjacent to those of the next vector's, so that a warp's atomics coalesce. */
    static KG_MEMBER kg_slot_word *wide_slot(const kg_cuda_groups &g, uint32_t row, uint32_t vector,
                                             int lane) {
        return g.words + ((int64_t(row) * Lanes + lane) * g.vectors.value + vector) * wide::value_words;
    }

    /* Calls `visit(slot, cell)` for each element of the wide rows that are in use. */
    template <class Visit>
    static KG_MEMBER void for_wide_elements(const kg_cuda_groups &g, bool has_cells, Visit visit) {
        for_each(g.wide_rows * g.vectors.value, [&](uint32_t i) {
            uint32_t row = divide(i, g.vectors), vector = i - row * g.vectors.value;
            if (!g.wide[row].used) return;
            int64_t column = int64_t(vector) * Lanes, cell = has_cells ? g.wide[row].cell + column : 0;
            KG_NO_UNROLL
            for (int v = 0; v < Lanes && column + v < g.row_length; v++)
                visit(wide_slot(g, row, vector, v), cell + v);
        });
    }

    static KG_MEMBER void run_pass(const parameters<Stage> &p) {
        if (p.scatters.pass == KG_CUDA_CLEAR_GROUPS) return clear(p.groups);
        if (p.scatters.pass == KG_CUDA_COUNT_ROWS) return count_rows(p);
        if (p.scatters.pass == KG_CUDA_ALLOT_GROUPS) return allot(p.groups);
        if (p.scatters.pass == KG_CUDA_ORDER_ROWS) order_rows(p);
        if constexpr (Scatter::accumulates) {
            bool folds = p.scatters.pass == KG_CUDA_FOLD_WIDE_ROWS;
            for_wide_elements(p.groups, folds, [&](kg_slot_word *slot, int64_t cell) {
                if (!folds) return wide::clear(slot);
                element *at = kg_global<element>(to::address_of(p, cell));
                *at = wide::folded_element(*at, slot);
            });
        }
    }

    /* ---- Pieces. */

    /* The cursor of a vector of the first row. */
    static KG_MEMBER cursor<Stage> first_row(const parameters<Stage> &p, uint32_t vector) {
        cursor<Stage> at = origin(p);
        int64_t column = int64_t(vector) * Lanes, left = p.groups.row_length - column;
        at.advance(p, KG_CUDA_STRIDES + p.plan.outer.rank - 1, column);
        at.whole = left >= Lanes;
        at.valid = at.whole ? low_bits<Lanes> : (1u << left) - 1;
        return at;
    }

    static KG_MEMBER cursor<Stage> in_row(const parameters<Stage> &p, cursor<Stage> at, uint32_t row) {
        if constexpr (Stage::outer_axes > 2) {
            KG_NO_UNROLL
            for (int a = p.plan.outer.rank - 2; a > 0; a--) {
                uint32_t rest = divide(row, p.axes[a].tiles);
                at.advance(p, KG_CUDA_STRIDES + a, row - rest * p.axes[a].tiles.value);
                row = rest;
            }
        }
        at.advance(p, KG_CUDA_STRIDES, row);
        return at;
    }

    template <class... Groups> static constexpr KG_MEMBER bool vary_along_rows(accesses<Groups...>) {
        return (0 | ... | Groups::axes) & Stage::column;
    }
    template <class... Groups> static constexpr KG_MEMBER bool gathers_rows(accesses<Groups...>) {
        if constexpr ((... || (Groups::kind == group_kind::row)))
            return !vary_along_rows(typename Stage::keys{});
        else
            return false;
    }

    /* All of the keys are loaded first, so that no row waits for the one before it. */
    template <int Rows, class Inputs>
    static KG_MEMBER void load_gathered(const parameters<Stage> &p, const typename Stage::env &env,
                                        const cursor<Stage> &at, const uint32_t (&rows)[Rows],
                                        Inputs (&inputs)[Rows]) {
        registers<typename Stage::keys, 1, 1> keys[Rows];
        KG_UNROLL
        for (int r = 0; r < Rows; r++)
            keys[r].load(p, in_row(p, at, rows[r]).template narrowed<1, Lanes, 1>());
        int bad_site = -1;
        KG_UNROLL
        for (int r = 0; r < Rows; r++) {
            auto located = Stage::locate(env, bad_site, keys[r].template get<typename Stage::keys_in>(0));
            Inputs::each([&](auto group) {
                auto &own = inputs[r].of(group);
                const cursor<Stage> seen = Inputs::seen_by(group, in_row(p, at, rows[r]));
                if constexpr (decltype(group)::kind == group_kind::row)
                    own.load_from(p, seen, {own.template offset_in<Stage>(located)});
                else
                    own.load(p, seen);
            });
        }
        if (bad_site >= 0) kg_raise(p.env.faults, bad_site);
    }

    /* Combines `Rows` rows, whose loads are all in flight together. */
    template <int Rows>
    static KG_MEMBER void add_rows(const parameters<Stage> &p, const typename Stage::env &env,
                                   const cursor<Stage> &at, const uint32_t *order,
                                   combined<Scatter> (&sums)[Lanes]) {
        registers<typename Stage::loads, 1, Lanes, along<~0u, Stage::column>> inputs[Rows];
        uint32_t rows[Rows];
        KG_UNROLL
        for (int r = 0; r < Rows; r++) rows[r] = order[r];
        if constexpr (gathers_rows(typename Stage::loads{})) {
            load_gathered(p, env, at, rows, inputs);
        } else {
            KG_UNROLL
            for (int r = 0; r < Rows; r++) inputs[r].load(p, in_row(p, at, rows[r]));
        }
        KG_UNROLL
        for (int i = 0; i < Rows * Lanes; i++)
            sums[i % Lanes].add(p, Scatter::item_of(env, inputs[i / Lanes].template get<in>(i % Lanes)));
    }

    static KG_MEMBER void combine_piece(const parameters<Stage> &p, const kg_cuda_piece &piece,
                                        uint32_t vector) {
        const cursor<Stage> at = first_row(p, vector);
        const int64_t address = to::address_of(p, piece.cell + int64_t(vector) * Lanes);
        const bool moves_vector = p.scatters.moves_vectors && !piece.wide_row;
        vector_of<element, Lanes> old{}, updated;
        if (moves_vector) old.load(address);

        combined<Scatter> sums[Lanes];
        KG_UNROLL
        for (auto &sum : sums) sum.begin(p);
        const uint32_t *order = p.groups.order + piece.first_row;
        const auto &env = environment<Stage>(p);
        uint32_t done = 0;
        if constexpr (together > 1) {
            KG_NO_UNROLL
            for (; done + together <= piece.rows; done += together)
                add_rows<together>(p, env, at, order + done, sums);
        }
        KG_NO_UNROLL
        for (; done < piece.rows; done++) add_rows<1>(p, env, at, order + done, sums);

        if (moves_vector) {
            KG_UNROLL
            for (int v = 0; v < Lanes; v++) updated.set(v, sums[v].applied_to(p, old.get(v)));
            return updated.store(address);
        }
        KG_UNROLL
        for (int v = 0; v < Lanes; v++) {
            if (!at.has(v)) break;
            element *own = kg_global<element>(address) + v;
            if (!piece.wide_row)
                *own = sums[v].applied_to(p, *own);
            else if constexpr (Scatter::accumulates)
                sums[v].value.add_to(wide_slot(p.groups, piece.wide_row - 1, vector, v));
            else
                merger<Scatter>::merge(p, address + v * int64_t(sizeof(element)), sums[v].value);
        }
    }

    static KG_MEMBER void combine_pieces(const parameters<Stage> &p) {
        const kg_cuda_groups &g = p.groups;
        for_each(uint32_t(*g.allotted >> 32) * g.vectors.value, [&](uint32_t i) {
            uint32_t number = divide(i, g.vectors);
            const kg_cuda_piece piece = g.pieces[number];
            combine_piece(p, piece, i - number * g.vectors.value);
        });
    }
};

} // namespace kg
#endif
