/* Reductions over all pairs of two sets, as in an n-body sum or a search for the nearest point.
 *
 * It is a contraction whose left operands ignore the depth, so each lane keeps those of a few rows in
 * registers. The block stages the right operands in shared memory, and each warp takes some of them against
 * all the block's rows. In the end the warps' totals are combined in a fixed order. */
#ifndef KGEN_KERNEL_CUDA_PAIRS_H
#define KGEN_KERNEL_CUDA_PAIRS_H
#include <kgen/kernel/cuda/reduce.h>
#include <kgen/kernel/cuda/tile_places.h>

namespace kg {

template <class Stage> struct pairs {
    using state = typename Stage::state;
    /* The rows of a lane. Their states pass through shared memory. */
    static constexpr int each = sizeof(state) > 32 || Stage::term_cost > 128  ? 1
                                : sizeof(state) > 16 || Stage::term_cost > 64 ? 2
                                                                              : 4;
    static constexpr int rows = each * KG_WARP, threads = kg::threads, resident = 3;
    using totals = side_by_side<Stage, each>;

    static constexpr kg_cuda_tile describe(const void *kernel) {
        return {kernel,
                {rows, 1},
                threads,
                resident,
                0,
                0,
                float(rows * (Stage::term_cost + 1) + Stage::operand_cost),
                {}};
    }

    template <uint32_t Loads> struct chosen : along<> {
        template <class Group> static constexpr bool has = (Group::mask & Loads) != 0;
    };
    template <uint32_t Loads>
    static KG_MEMBER auto fetch(const parameters<Stage> &p, const cursor<Stage> &at) {
        registers<typename Stage::loads, 1, 1, chosen<Loads>> inputs;
        inputs.load(p, at);
        return inputs.template get<typename Stage::in>(0);
    }

    /* An argmin or argmax of a long depth first finds only the best run of terms, which costs no more than a
     * minimum. A total then has that run's extreme and its first position. */
    static constexpr uint32_t run_length = threads / warps;
    static KG_MEMBER bool seeks_by_runs(const parameters<Stage> &p) {
        return Stage::seeks && p.contraction.part_depth >= 4 * threads;
    }

    template <class Env, class Right>
    static KG_MEMBER void seek_in_run(const Env &env, typename totals::state &best,
                                      const typename Stage::left_operands (&lefts)[each], const Right *rights,
                                      uint32_t count) {
        const uint32_t first = warp_in_block() * run_length;
        if (first >= count) return;
        state own[each];
        KG_UNROLL
        for (int u = 0; u < each; u++)
            own[u] = Stage::accumulate(env, Stage::identity(env), lefts[u], rights[first]);
        auto take = [&](uint32_t k) {
            const Right right = rights[k];
            KG_UNROLL
            for (int u = 0; u < each; u++) {
                const float term = Stage::accumulate(env, Stage::identity(env), lefts[u], right).f0;
                own[u].f0 = Stage::seeks_least ? kg_unordered_min_f32(own[u].f0, term)
                                               : kg_unordered_max_f32(own[u].f0, term);
            }
        };
        if (first + run_length <= count) {
            KG_UNROLL_BY(each == 4 ? run_length : 1)
            for (uint32_t k = 1; k < run_length; k++) take(first + k);
        } else {
            KG_NO_UNROLL
            for (uint32_t k = first + 1; k < count; k++) take(k);
        }
        KG_UNROLL
        for (int u = 0; u < each; u++) best.items[u] = Stage::combine(env, best.items[u], own[u]);
    }

    static KG_MEMBER state best_of_run(const parameters<Stage> &p, const cursor<Stage> &start, uint32_t row,
                                       uint32_t first) {
        const auto &env = environment<Stage>(p);
        const auto left = Stage::left(env, fetch<Stage::left_loads>(p, moved_along(p, start, KG_ROWS, row)));
        const uint32_t last = part_begin<Stage>(p) + part_length<Stage>(p) - 1;
        state total = Stage::identity(env);
        KG_UNROLL_BY(4)
        for (uint32_t k = first; k < first + run_length; k++)
            total = Stage::accumulate(
                env, total, left,
                Stage::right(
                    env, fetch<Stage::right_loads>(p, moved_along(p, start, KG_DEPTH, k < last ? k : last))));
        return total;
    }

    static KG_MEMBER auto fold(const parameters<Stage> &p, const tile_place &own,
                               const cursor<Stage> &start) {
        KG_SHARED(rights, typename Stage::right_operands[threads]);
        const auto &env = environment<Stage>(p);
        const uint32_t length = part_length<Stage>(p);
        accumulator<totals> sum(env);
        if (!length) return sum.recent;
        typename Stage::left_operands lefts[each];
        KG_UNROLL
        for (int u = 0; u < each; u++) {
            const uint32_t row = own.first[KG_ROWS] + u * KG_WARP + lane_in_warp();
            lefts[u] =
                Stage::left(env, fetch<Stage::left_loads>(
                                     p, moved_along(p, start, KG_ROWS, row < own.size[KG_ROWS] ? row : 0)));
        }
        KG_NO_UNROLL
        for (uint32_t done = 0; done < length; done += threads) {
            const uint32_t count = length - done < threads ? length - done : threads;
            kg_sync_block();
            if (kg_thread() < count)
                rights[kg_thread()] = Stage::right(
                    env, fetch<Stage::right_loads>(
                             p, moved_along(p, start, KG_DEPTH, part_begin<Stage>(p) + done + kg_thread())));
            kg_sync_block();
            if (seeks_by_runs(p)) {
                if constexpr (Stage::seeks) seek_in_run(env, sum.recent, lefts, rights, count);
            } else {
                KG_UNROLL_BY(each == 4 ? 4 : 1)
                for (uint32_t k = warp_in_block(); k < count; k += warps) {
                    const auto right = rights[k];
                    KG_UNROLL
                    for (int u = 0; u < each; u++)
                        sum.recent.items[u] = Stage::accumulate(env, sum.recent.items[u], lefts[u], right);
                }
            }
            sum.end_step(env);
        }
        return sum.total(env);
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        const tile_place own = tile_place::of<Stage>(p, rows, 1);
        if (!own.is_live) return;
        const cursor<Stage> start = moved_along(p, moved_along(p, origin(p), KG_PRODUCTS, own.product),
                                                KG_COLUMNS, own.first[KG_COLUMNS]);
        const auto all = fold_team<totals, threads, true>(p.env, fold(p, own, start), threads - KG_WARP);
        KG_NO_UNROLL
        for (unsigned u = warp_in_block(); u < each; u += warps) {
            const unsigned row = u * KG_WARP + lane_in_warp();
            if (!own.has(row, 0)) continue;
            state total = all.items[0];
            KG_UNROLL
            for (unsigned other = 1; other < each; other++) total = u == other ? all.items[other] : total;
            if constexpr (Stage::seeks)
                if (seeks_by_runs(p) && part_length<Stage>(p))
                    total = best_of_run(p, start, own.first[KG_ROWS] + row, uint32_t(total.f1));
            if (p.contraction.parts > 1)
                partial_total<Stage>(p, own, row, 0) = total;
            else
                run_epilogue<1, 1>(p, moved_along(p, start, KG_ROWS, own.first[KG_ROWS] + row),
                                   [&](int) { return total; });
        }
    }
};

} // namespace kg
#endif
