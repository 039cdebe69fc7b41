/* Scatters, such as histograms: each element computes an index, and updates the target there atomically
 * (merge.h).
 *
 * A small dense target is privatised: each block updates a copy in shared memory, and merges that into the
 * target at the end, which takes the contention off global memory. Sums and products of floats go to a table
 * of wider accumulators instead of the target (accumulate.h). A second kernel clears the table beforehand,
 * and rounds it into the target afterwards. */
#ifndef KGEN_KERNEL_CUDA_SCATTER_H
#define KGEN_KERNEL_CUDA_SCATTER_H
#include <kgen/kernel/cuda/accumulate.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage> struct scatter {
    using item = typename Stage::item;
    static constexpr bool can_privatise =
        Stage::accumulates || (Stage::combining && merger<Stage>::can_avoid_lock);

    /* Where a block's items go. */
    enum class sink { target, table, shared };

    static constexpr kg_cuda_shape describe() {
        int max_lanes = Stage::ranged                                ? 1
                        : merger<Stage>::locks                       ? 2
                        : Stage::combining && merger<Stage>::integer ? 16
                                                                     : 8;
        kg_cuda_shape s = shape_for<Stage>({Stage::loads::bytes, 32, 96, max_lanes, 4});
        s.ranged = Stage::ranged;
        s.locks = merger<Stage>::locks;
        s.swaps_words = merger<Stage>::swaps_words;
        s.private_bytes = can_privatise ? private_bytes : 0;
        /* Blocks of four times the usual size leave a thread few registers, so they need a cheap body. */
        s.spare_bits = can_privatise && !Stage::ranged && Stage::cost <= 32 ? 2 : 0;
        s.thread_bits += s.spare_bits;
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    static constexpr int resident_blocks = 0;
    static constexpr int vectors = shape.vectors, lanes = shape.lanes;

    static KG_MEMBER item *private_cells() { return reinterpret_cast<item *>(kg_dynamic_shared()); }

    template <class Index, class Out>
    static KG_MEMBER Index cell_of(const parameters<Stage> &p, const Out &out) {
        Index cell = Index(out.base);
        KG_UNROLL
        for (int d = 0; d < Stage::target_rank; d++)
            cell += Index(out.at[d]) * Index(p.team.target.strides[d]);
        return cell;
    }

    template <sink To, class Out>
    static KG_MEMBER void emit(const parameters<Stage> &p, KG_UNUSED const kg_accumulators &table,
                               const Out &out) {
        if (!out.keep) return;
        const kg_cuda_target &target = p.team.target;
        if constexpr (To == sink::target)
            merger<Stage>::merge(p, target.base + cell_of<int64_t>(p, out) * target.size + out.byte,
                                 out.item);
        else if constexpr (To == sink::table)
            accumulators<Stage>::add_to_table(table, cell_of<int64_t>(p, out), out.byte, out.item);
        else if constexpr (Stage::accumulates)
            accumulators<Stage>::add_to_shared(table, cell_of<uint32_t>(p, out), out.byte, out.item);
        else
            merger<Stage>::template merge_aligned<true>(p.env, private_cells() + cell_of<uint32_t>(p, out),
                                                        out.item);
    }

    /* The threads of a team, and the blocks along y, stride over one outer element's range. */
    template <sink To>
    static KG_MEMBER void emit_range(const parameters<Stage> &p, const kg_accumulators &table,
                                     const typename Stage::in &in) {
        auto span = Stage::range(p.env, in);
        uint64_t length = length_of(span);
        unsigned members = p.team.team_mask + 1;
        KG_NO_UNROLL
        for (uint64_t k = kg_block_y() * members + (kg_thread() & p.team.team_mask); k < length;
             k += kg_blocks_y() * members)
            emit<To>(p, table, Stage::body(p.env, in, int64_t(uint64_t(span.begin) + k)));
    }

    template <sink To>
    static KG_MEMBER void run_tile(const parameters<Stage> &p, const kg_accumulators &table, uint32_t tile) {
        using in = typename Stage::in;
        cursor<Stage> at = outer<Stage>::template locate<vectors, lanes>(p, origin(p), tile);
        if (!at.valid) return;
        registers<typename Stage::loads, vectors, lanes> loads;
        loads.load(p, at);
        if constexpr (Stage::ranged) {
            emit_range<To>(p, table, loads.template get<in>(0));
        } else if constexpr (To == sink::shared) {
            int bad_site = -1;
            KG_UNROLL
            for (int i = 0; i < vectors * lanes; i++) {
                auto out = Stage::quiet_body(p.env, bad_site, loads.template get<in>(i));
                if (at.has(i)) emit<To>(p, table, out);
            }
            if (bad_site >= 0) kg_raise(p.env.faults, bad_site);
        } else {
            /* Skip the elements that are out of range, rather than repeat a valid one: a body may read the
             * element that it has just updated. */
            KG_UNROLL
            for (int i = 0; i < vectors * lanes; i++)
                if (at.has(i)) emit<To>(p, table, Stage::body(p.env, loads.template get<in>(i)));
        }
    }

    template <sink To>
    static KG_MEMBER void run_tiles(const parameters<Stage> &p, const kg_accumulators &table, uint32_t live) {
        KG_NO_UNROLL
        for (uint32_t tile = kg_block_x(); tile < live; tile += kg_blocks_x()) run_tile<To>(p, table, tile);
    }

    static KG_MEMBER void clear_private_cell(const parameters<Stage> &p, unsigned i) {
        if constexpr (Stage::accumulates)
            accumulators<Stage>::clear(accumulators<Stage>::shared_slot(p.scatter.table, i));
        else
            private_cells()[i] = Stage::neutral(p.env);
    }

    static KG_MEMBER void flush_private_cell(const parameters<Stage> &p, unsigned i) {
        if constexpr (Stage::accumulates)
            accumulators<Stage>::flush_shared(p.scatter.table, i);
        else if (differs(private_cells()[i], Stage::neutral(p.env)))
            merger<Stage>::merge(p, p.team.target.base + i * int64_t(sizeof(item)), private_cells()[i]);
    }

    static KG_MEMBER void run_privately(const parameters<Stage> &p, uint32_t live) {
        for (unsigned i = kg_thread(); i < p.team.private_cells; i += kg_block_threads())
            clear_private_cell(p, i);
        kg_sync_block();
        if constexpr (Stage::accumulates)
            run_tiles<sink::shared>(p, p.scatter.table, live);
        else
            run_tiles<sink::shared>(p, {}, live);
        kg_sync_block();
        for (unsigned i = kg_thread(); i < p.team.private_cells; i += kg_block_threads())
            flush_private_cell(p, i);
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        uint32_t live = outer<Stage>::live_tiles(p);
        if (kg_block_x() >= live) return;
        if constexpr (can_privatise)
            if (p.team.private_cells) return run_privately(p, live);
        if constexpr (Stage::accumulates)
            if (p.scatter.accumulates)
                return run_tiles<sink::table>(p, accumulators<Stage>::table_of(p.scatter), live);
        if constexpr (Stage::merges) run_tiles<sink::target>(p, {}, live);
    }

    /* Counts the updates of all ranges, to size the table. It is launched like the main kernel, and the first
     * thread of each team counts. */
    static KG_MEMBER void count_updates(const parameters<Stage> &p) {
        if (kg_thread() & p.team.team_mask) return;
        uint64_t plenty = uint64_t(p.scatter.table.slots), updates = 0;
        uint32_t live = outer<Stage>::live_tiles(p);
        KG_NO_UNROLL
        for (uint32_t tile = kg_block_x(); tile < live; tile += kg_blocks_x()) {
            cursor<Stage> at = outer<Stage>::template locate<vectors, lanes>(p, origin(p), tile);
            if (!at.valid) continue;
            registers<typename Stage::loads, vectors, lanes> loads;
            loads.load(p, at);
            uint64_t length = length_of(Stage::range(p.env, loads.template get<typename Stage::in>(0)));
            updates += length < plenty ? length : plenty;
        }
        if (updates) kg_atomic_add(kg_update_count(&p.scatter), updates);
    }

    static KG_MEMBER void run_table(const parameters<Stage> &p) {
        if constexpr (Stage::ranged)
            if (p.scatter.pass == KG_CUDA_COUNT_UPDATES) return count_updates(p);
        accumulators<Stage>::pass_over_table(p);
    }

    static KG_MEMBER bool differs(const item &a, const item &b) {
        using words = typename word_vector<item, 1>::spread;
        words x = reinterpret<words>(a), y = reinterpret<words>(b);
        bool any = false;
        KG_UNROLL
        for (int i = 0; i < word_vector<item, 1>::units; i++) any |= x.units[i] != y.units[i];
        return any;
    }
};

} // namespace kg
#endif
