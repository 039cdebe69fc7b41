/* Reductions of mixed order: along the rows of an array and down its columns, with one read of global memory.
 * The backward pass of a layer norm is one.
 *
 * A team holds a row as in rows.h. In the last phase it also adds each element's term to a partial total for
 * that column, in shared memory, and then takes a further row. In the end each block writes its partial
 * totals to scratch memory. A second kernel combines those in a fixed order, and runs the columns' epilogue.
 */
#ifndef KGEN_KERNEL_CUDA_MIXED_ORDER_H
#define KGEN_KERNEL_CUDA_MIXED_ORDER_H
#include <kgen/kernel/cuda/rows.h>

namespace kg {

/* The elements for whose partial totals a thread has shared memory. */
template <class Stage>
constexpr int column_slots = min(32, 128 / int(sizeof(typename Stage::column_phase::state)));

template <class Stage> struct mixed_order : rows<Stage, column_slots<Stage>> {
    using base = rows<Stage, column_slots<Stage>>;
    using column = typename Stage::column_phase;
    using state = typename column::state;
    using env_type = typename Stage::env;
    using carry = typename Stage::carry;
    static constexpr int vectors = base::vectors, lanes = base::lanes;
    using share = typename base::template share<vectors>;
    using partials = value_array<state, lanes>;

    static constexpr kg_cuda_shape describe() {
        kg_cuda_shape s = base::shape;
        s.column_bytes = sizeof(state);
        s.partial_bytes = vectors * sizeof(partials);
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();

    /* Selects the accesses that differ from row to row, or the others. */
    template <bool OfRows> struct following_rows : along<> {
        template <class Group> static constexpr bool has = OfRows == ((Group::axes & Stage::outer_mask) != 0);
    };

    /* A thread's partial totals for its vector `u`. */
    static KG_MEMBER partials &partials_of(unsigned thread, int u) {
        return reinterpret_cast<partials *>(kg_dynamic_shared())[u * kg_block_threads() + thread];
    }

    /* As share::write, and it adds to the partial totals. */
    static KG_MEMBER void write(const parameters<Stage> &p, const env_type &env, const share &mine,
                                const carry &totals) {
        int u = 0;
        mine.for_vectors(0, vectors, [&](const cursor<Stage> &part, auto input) {
            registers<typename Stage::stores, 1, lanes, following_rows<true>> stores;
            partials sums = partials_of(kg_thread(), u);
            KG_UNROLL
            for (int v = 0; v < lanes; v++) {
                stores.set(v, Stage::body(env, input(v), &totals));
                sums.items[v] = column::combine(env, sums.items[v], column::value(env, input(v), &totals));
            }
            stores.store(p, part);
            partials_of(kg_thread(), u++) = sums;
        });
    }

    static KG_MEMBER const kg_cuda_axis &columns(const parameters<Stage> &p) {
        return p.axes[Stage::outer_axes];
    }
    static KG_MEMBER state &block_total(const parameters<Stage> &p, uint32_t block, uint32_t place) {
        return kg_global<state>(p.team.target.base)[block * columns(p).extent.capacity + place];
    }

    /* Combines the teams' partial totals as a tree, and writes the block's. */
    static KG_MEMBER void publish_totals(const parameters<Stage> &p, const env_type &env) {
        const unsigned thread = kg_thread();
        KG_NO_UNROLL
        for (unsigned half = kg_block_threads() / 2; half > p.team.team_mask; half /= 2) {
            kg_sync_block();
            KG_NO_UNROLL
            for (int i = 0; i < vectors * lanes && thread < half; i++) {
                state &sum = partials_of(thread, i / lanes).items[i % lanes];
                sum = column::combine(env, sum, partials_of(thread + half, i / lanes).items[i % lanes]);
            }
        }
        KG_NO_UNROLL
        for (int i = 0; i < vectors * lanes && thread <= p.team.team_mask; i++) {
            const uint32_t place = thread * columns(p).thread_step + (i % lanes << p.plan.inner.lane_bits) +
                                   (i / lanes << p.plan.inner.vector_bits);
            if (place < columns(p).extent.capacity)
                block_total(p, kg_block_x(), place) = partials_of(thread, i / lanes).items[i % lanes];
        }
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        const env_type env = Stage::settled(p.env);
        KG_UNROLL
        for (int i = 0; i < vectors * lanes; i++)
            partials_of(kg_thread(), i / lanes).items[i % lanes] = column::identity(env);
        const uint32_t live = outer<Stage>::live_tiles(p);
        KG_NO_UNROLL
        for (uint32_t tile = kg_block_x(); tile < live; tile += kg_blocks_x()) {
            const share mine(p, base::locate_part(p, tile, 0));
            const carry totals = base::template fold_phases<false>(p, env, mine);
            write(p, env, mine, totals);
            base::epilogue(p, tile, totals);
            if (p.team.team_mask >= KG_WARP) kg_sync_block(); /* as fold_team asks */
        }
        publish_totals(p, env);
    }

    /* The second kernel. Each lane takes a column, and the warps share out the first kernel's blocks. */
    static KG_MEMBER void run_columns(const parameters<Stage> &p) {
        constexpr unsigned at_once = 8, members = row_threads / KG_WARP;
        const uint32_t place = kg_block_x() * KG_WARP + lane_in_warp();
        const bool exists = place < kg_live(columns(p).extent);
        const uint32_t blocks = exists ? p.team.blocks.value : 0;
        accumulator<column> sum(p.env);
        KG_NO_UNROLL
        for (uint32_t first = warp_in_block(); first < blocks; first += at_once * members) {
            state terms[at_once];
            KG_UNROLL
            for (unsigned k = 0; k < at_once; k++)
                terms[k] = first + k * members < blocks ? block_total(p, first + k * members, place)
                                                        : column::identity(p.env);
            KG_UNROLL
            for (unsigned k = 1; k < at_once; k++) terms[0] = column::combine(p.env, terms[0], terms[k]);
            sum.add(p.env, terms[0]);
        }
        carry totals{};
        column::accumulator(totals) =
            fold_team<column, row_threads, true>(p.env, sum.total(p.env), row_threads - KG_WARP);
        if (!exists || warp_in_block()) return;

        cursor<Stage> at = origin(p);
        at.advance(p, KG_CUDA_STRIDES + Stage::outer_axes, place);
        registers<typename Stage::loads, 1, 1, following_rows<false>> loads;
        registers<typename Stage::stores, 1, 1, following_rows<false>> stores;
        loads.load(p, at);
        stores.set(0, Stage::column_epilogue(p.env, loads.template get<typename Stage::in>(0), &totals));
        stores.store(p, at);
    }
};

} // namespace kg
#endif
