/* Reductions of gathered rows over ranges from the data, such as an embedding bag, or a sparse matrix times a
 * dense one. All elements along the last axis share one range.
 *
 * A thread takes a vector of those elements, and a gang of up to a warp takes neighbouring vectors, so it
 * reads a stretch of each row whole. A thread locates several rows at a time, so that their loads overlap. A
 * long range is left until last, and then all the gangs of the block share it. */
#ifndef KGEN_KERNEL_CUDA_ROW_SEGMENTS_H
#define KGEN_KERNEL_CUDA_ROW_SEGMENTS_H
#include <kgen/kernel/cuda/reduce.h>
#include <kgen/kernel/cuda/row_gathers.h>

namespace kg {

template <class Stage> struct row_segments {
    using state = typename Stage::state;
    using env_type = typename Stage::env;

    static constexpr kg_cuda_shape shape =
        shape_for<Stage>({Stage::loads::bytes, 0, 128, sizeof(state) > 8 ? 2 : 8, 1});
    static constexpr int resident_blocks = shape.lanes * sizeof(state) <= 32 && Stage::cost <= 64 ? 3 : 0;
    static constexpr int lanes = shape.lanes;
    static constexpr unsigned at_once = Stage::cost > 64 || lanes *Stage::loads::bytes > 64 ? 2 : 4;

    using vector_monoid = side_by_side<Stage, lanes>;
    using totals = typename vector_monoid::state;

    template <bool Rows> struct from_rows : along<> {
        template <class Group> static constexpr bool has = Rows == (Group::kind == group_kind::row);
    };

    static KG_MEMBER typename Stage::keys_in keys_at(const parameters<Stage> &p, const cursor<Stage> &at) {
        registers<typename Stage::keys, 1, 1> keys;
        keys.load(p, at.template narrowed<1, lanes, 1>());
        return keys.template get<typename Stage::keys_in>(0);
    }

    /* Folds the rows member, member + members, ... of the range of a cursor that has a valid element. */
    static KG_MEMBER totals fold_share(const parameters<Stage> &p, const env_type &env,
                                       const cursor<Stage> &at, unsigned member, unsigned members) {
        const auto keys = keys_at(p, at);
        const auto span = Stage::range(env, keys);
        const uint64_t length = length_of(span);
        registers<typename Stage::loads, 1, lanes, from_rows<false>> others;
        others.load(p, at);
        cursor<Stage> repeated = at; /* with a vector for each row; the launch has no step between vectors */
        repeated.valid *= low_bits<at_once * lanes> / low_bits<lanes>;
        accumulator<vector_monoid> sum(env);
        int bad_site = -1;
        KG_NO_UNROLL
        for (uint64_t first = member; first < length; first += at_once * members) {
            auto is_inside = [&](unsigned u) { return length - first > u * members; };
            /* Past the end, it repeats the first. */
            auto index = [&](unsigned u) {
                return int64_t(uint64_t(span.begin) + first + (is_inside(u) ? u * members : 0));
            };
            decltype(Stage::locate(env, bad_site, keys, 0)) located[at_once];
            KG_UNROLL
            for (unsigned u = 0; u < at_once; u++) located[u] = Stage::locate(env, bad_site, keys, index(u));
            registers<typename Stage::loads, at_once, lanes, from_rows<true>> rows;
            rows.each([&](auto group) {
                int64_t offsets[at_once];
                KG_UNROLL
                for (unsigned u = 0; u < at_once; u++)
                    offsets[u] = rows.of(group).template offset_in<Stage>(located[u]);
                rows.of(group).load_from(p, repeated, offsets);
            });
            totals partial;
            KG_UNROLL
            for (unsigned i = 0; i < at_once * lanes; i++) {
                auto in = rows.get(i, others.template get<typename Stage::in>(i % lanes));
                state value = Stage::body(env, in, index(i / lanes)).value, &lane = partial.items[i % lanes];
                if (i < lanes)
                    lane = value;
                else if (is_inside(i / lanes))
                    lane = Stage::combine(env, lane, value);
            }
            sum.add(env, partial);
        }
        if (bad_site >= 0) kg_raise(env.faults, bad_site);
        return sum.total(env);
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        const env_type env = Stage::settled(p.env);
        cursor<Stage> own = outer<Stage>::template locate<1, lanes>(p, origin(p), kg_block_x());
        if (kg_thread() & p.team.team_mask) own.valid = 0;
        const unsigned in_gang = p.axes[p.plan.outer.rank - 1].thread_mask, width = in_gang + 1;
        const bool is_long =
            own.valid && length_of(Stage::range(env, keys_at(p, own))) > p.team.longest_range;

        totals total = vector_monoid::identity(env);
        if (own.valid && !is_long) total = fold_share(p, env, own, 0, 1);
        if (kg_sync_block_any(is_long)) {
            KG_SHARED(cursors, cursor<Stage>[KG_WARP]);
            KG_NO_UNROLL
            for (unsigned gang = 0; gang < threads - p.team.team_mask; gang += width) {
                const bool owns = (kg_thread() & ~in_gang) == gang;
                if (owns) cursors[kg_thread() & in_gang] = own;
                if (!kg_sync_block_any(owns && is_long)) continue;
                const cursor<Stage> at = cursors[kg_thread() & in_gang];
                totals share =
                    at.valid ? fold_share(p, env, at, kg_thread() / width, threads / width) : total;
                share = fold_team<vector_monoid, threads, true>(env, share, (threads - 1) & ~in_gang);
                if (owns) total = share;
                kg_sync_block();
            }
        }
        run_epilogue<1, lanes>(p, own, [&](int v) { return total.items[v]; });
    }
};

} // namespace kg
#endif
