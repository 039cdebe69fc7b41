/* How the items of one scatter reach its target: by atomic updates (merge.h), which for sums and products of
 * floats go to a table of wider accumulators (accumulate.h). A second kernel clears that table beforehand,
 * and rounds it into the target afterwards.
 *
 * A small target or table is privatised: each block updates a copy in shared memory, and merges that in at
 * the end, which takes the contention off global memory. A very small one has several copies in each block,
 * which alternate in memory, so that the lanes of a warp seldom meet in an address or a bank. One that is too
 * large is cut into slices. The blocks of each slice then see every item, and keep those that fall in their
 * own. */
#ifndef KGEN_KERNEL_CUDA_TARGET_H
#define KGEN_KERNEL_CUDA_TARGET_H
#include <kgen/kernel/cuda/accumulate.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

/* Where a block's items go. With `any`, that is decided for each item. */
enum class route { target, table, shared, any };

/* A single byte has too few values to need slices. */
template <class Stage> constexpr bool can_slice = !Stage::ranged && Stage::loads::bytes != 1;

/* This block's slice. Only the first also does the stage's other work. */
template <class Stage> KG_INLINE unsigned slice() {
    return !can_slice<Stage> ? 0 : Stage::reduces ? kg_block_x() : kg_block_y();
}

template <class Stage, class Scatter> struct target {
    using item = typename Scatter::item;
    using wide = accumulators<Scatter>;
    static constexpr int owner = Scatter::owner;
    static constexpr bool is_owner = owner == Scatter::update::index;
    static constexpr bool can_privatise =
        Scatter::accumulates || (Scatter::combining && merger<Scatter>::can_avoid_lock);

    template <class Index, bool Dense = false, class Update>
    static KG_MEMBER Index cell_of(const parameters<Stage> &p, const Update &update) {
        Index cell = Index(update.base);
        KG_UNROLL
        for (int d = 0; d < Scatter::rank; d++)
            cell += Index(update.at[d]) *
                    (Dense && d == Scatter::rank - 1 ? 1 : Index(p.targets[owner].memory.strides[d]));
        return cell;
    }

    static KG_MEMBER int64_t address_of(const parameters<Stage> &p, int64_t cell) {
        return p.targets[owner].memory.base + cell * int64_t(sizeof(typename Scatter::element));
    }

    static KG_MEMBER kg_accumulators table(KG_UNUSED const parameters<Stage> &p) {
        if constexpr (Scatter::accumulates)
            return p.details[owner].table;
        else
            return {};
    }

    /* The host sizes the table for the worst case. If a kernel has counted the updates, a smaller one may do.
     */
    static KG_MEMBER kg_accumulators fitted_table(const parameters<Stage> &p) {
        return Stage::ranged && p.scatters.counts_updates ? wide::fitted(table(p)) : table(p);
    }

    static KG_MEMBER void pass_over_table(KG_UNUSED const parameters<Stage> &p) {
        if constexpr (Scatter::accumulates && is_owner)
            if (p.details[owner].accumulates)
                wide::pass_over_table(fitted_table(p), p.scatters.pass == KG_CUDA_FOLD_SLOTS,
                                      p.targets[owner].memory.base);
    }

    /* ---- Private copies. A cell is an element or a slot, and is numbered within the block's slice. */

    static KG_MEMBER uint32_t first_cell(const parameters<Stage> &p) {
        return slice<Stage>() * p.targets[owner].private_cells;
    }

    /* The threads of a warp often update the same column of different rows, whose slots would share a few
     * banks of shared memory. So each group of 16 is permuted by an XOR swizzle. */
    static KG_MEMBER auto *private_cell(const parameters<Stage> &p, uint32_t cell, uint32_t copy) {
        const kg_cuda_scatter_target &own = p.targets[owner];
        unsigned char *start = kg_dynamic_shared() + (owner ? own.shared_offset : 0);
        KG_UNUSED uint32_t at = cell * own.copies + copy;
        if constexpr (Scatter::accumulates)
            return reinterpret_cast<kg_slot_word *>(start) +
                   (at ^ ((at >> 4 ^ at >> 8) & 15)) * wide::value_words;
        else
            return reinterpret_cast<item *>(start + copy * uint32_t(sizeof(item)) +
                                            cell * (own.copies * uint32_t(sizeof(item))));
    }

    template <class Update>
    static KG_MEMBER void emit_privately(const parameters<Stage> &p, const kg_accumulators &table,
                                         const Update &update, bool keep) {
        uint32_t cell = cell_of<uint32_t, !Scatter::accumulates>(p, update),
                 copy = kg_thread() & (p.targets[owner].copies - 1);
        if constexpr (Scatter::accumulates) cell = wide::number_of(table, cell, update.byte);
        cell -= first_cell(p);
        keep &= !can_slice<Stage> || cell < p.targets[owner].private_cells;
        /* A native atomic costs less than a branch, so an item that is dropped goes to its lane's spare cell.
         */
        if constexpr (merger<Scatter>::integer && Scatter::op != scatter_op::mul_)
            cell = keep ? cell : p.targets[owner].private_cells + lane_in_warp();
        else if (!keep)
            return;
        if constexpr (Scatter::accumulates)
            wide::add_to_slot(private_cell(p, cell, copy), update.item);
        else
            merger<Scatter>::template merge_aligned<true>(p.env, private_cell(p, cell, copy), update.item);
    }

    static KG_MEMBER void clear_private_copies(KG_UNUSED const parameters<Stage> &p) {
        if constexpr (can_privatise && is_owner)
            for (unsigned i = kg_thread(); i < p.targets[owner].private_cells * p.targets[owner].copies;
                 i += kg_block_threads()) {
                if constexpr (Scatter::accumulates)
                    wide::clear(private_cell(p, 0, i));
                else
                    *private_cell(p, 0, i) = Scatter::neutral(p.env);
            }
    }

    static KG_MEMBER bool differs(const item &a, const item &b) {
        using words = typename word_vector<item, 1>::spread;
        words x = reinterpret<words>(a), y = reinterpret<words>(b);
        bool any = false;
        KG_UNROLL
        for (int i = 0; i < word_vector<item, 1>::units; i++) any |= x.units[i] != y.units[i];
        return any;
    }

    /* Neighbouring threads start at different copies, which lie in different banks. A cell with no update is
     * left alone, and that includes any past the end of the last slice. */
    static KG_MEMBER void flush_private_cell(const parameters<Stage> &p, uint32_t cell) {
        const uint32_t copies = p.targets[owner].copies;
        auto copy = [&](uint32_t k) { return private_cell(p, cell, (cell + k) & (copies - 1)); };
        if constexpr (Scatter::accumulates) {
            typename wide::total sum;
            KG_NO_UNROLL
            for (uint32_t k = 0; k < copies; k++) sum.add_slot(copy(k));
            sum.add_to(wide::slot_of(table(p), first_cell(p) + cell));
        } else {
            item sum = *copy(0);
            KG_NO_UNROLL
            for (uint32_t k = 1; k < copies; k++) sum = Scatter::merge(p.env, sum, *copy(k));
            if (differs(sum, Scatter::neutral(p.env)))
                merger<Scatter>::merge(p, address_of(p, first_cell(p) + cell), sum);
        }
    }

    static KG_MEMBER void flush_private_copies(KG_UNUSED const parameters<Stage> &p) {
        if constexpr (can_privatise && is_owner)
            for (unsigned i = kg_thread(); i < p.targets[owner].private_cells; i += kg_block_threads())
                flush_private_cell(p, i);
    }

    /* ---- Updates. */

    /* Whether this is the first item for its element, of a scatter whose items must not mix. */
    template <class Update> static KG_MEMBER bool claim(const parameters<Stage> &p, const Update &update) {
        uint64_t number = uint64_t(cell_of<int64_t>(p, update) - p.details[owner].lowest);
        uint32_t *word = kg_global<uint32_t>(int64_t(p.details[owner].claims)) + number / 32,
                 bit = 1u << number % 32;
        return !(kg_atomic_or(word, bit) & bit);
    }

    template <route To>
    static KG_MEMBER void update_cell(const parameters<Stage> &p, KG_UNUSED const kg_accumulators &table,
                                      int64_t cell, int64_t byte, item value) {
        if constexpr (Scatter::accumulates && To != route::target)
            if (To == route::table || p.details[owner].accumulates)
                return wide::add_to_table(table, cell, byte, value);
        if constexpr (Scatter::merges && To != route::table)
            merger<Scatter>::merge(p, address_of(p, cell) + byte, value);
    }

    template <class Out> static KG_MEMBER const auto &update_in(const Out &out) {
        return Scatter::update::of(out);
    }

    /* Sends on what the body gave for an element, if that is `valid`. With `Together`, the whole warp calls
     * it. */
    template <route To, bool Together = false, class Out>
    static KG_MEMBER void emit(const parameters<Stage> &p, const kg_accumulators &table, const Out &out,
                               bool valid) {
        const auto &update = update_in(out);
        bool keep = valid && update.keep;
        if constexpr (can_privatise && (To == route::shared || To == route::any))
            if (To == route::shared || p.targets[owner].private_cells)
                return emit_privately(p, table, update, keep);
        if (To == route::any) keep &= slice<Stage>() == 0;
        if constexpr (Scatter::contends) keep = keep && claim(p, update);
        if constexpr (Together && merger<Scatter>::takes_several_stores)
            merger<Scatter>::store_together(
                keep ? address_of(p, cell_of<int64_t>(p, update)) + update.byte : 0, update.item);
        else if constexpr (To != route::shared)
            if (keep) update_cell<To>(p, table, cell_of<int64_t>(p, update), update.byte, update.item);
    }

    /* Assigns an aligned vector of a row. `in(lane)` gives the body's inputs. */
    template <int Lanes, class In>
    static KG_MEMBER void assign_vector(const parameters<Stage> &p, const typename Stage::env &env, In in) {
        auto update = Scatter::place(env, in(0));
        if (!update.keep) return;
        vector_of<item, Lanes> items;
        KG_UNROLL
        for (int v = 0; v < Lanes; v++) items.set(v, Scatter::item_of(env, in(v)));
        items.store(address_of(p, cell_of<int64_t>(p, update)));
    }
};

} // namespace kg
#endif
