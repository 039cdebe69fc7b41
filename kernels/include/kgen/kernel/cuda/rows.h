/* Fused passes over rows, such as the maximum, sum and division of a softmax, with one read of global memory.
 *
 * Each reduction is a phase, and may use the totals of the earlier ones, which are the `carry`. A team of
 * threads (fold.h) loads a row into registers, does an all-reduce for each phase, and then computes and
 * stores the outputs. Short rows, rows too long for one block's registers, and those that are an array's
 * columns have kernels of their own. */
#ifndef KGEN_KERNEL_CUDA_ROWS_H
#define KGEN_KERNEL_CUDA_ROWS_H
#include <kgen/kernel/cuda/look_back.h>
#include <kgen/kernel/cuda/prefetch.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

constexpr unsigned row_threads = 1u << row_thread_bits;

/* A phase is a monoid that also has `value(env, in, carry)`, an element's contribution, and
 * `accumulator(carry)`, the member that receives its total. `derive(env, in, carry)` then gives the carry
 * with what later phases compute from that for the whole row. */
template <class... Phases> struct phases {
    static constexpr unsigned count = sizeof...(Phases);
    static constexpr int look_back_pitch() {
        int words = 0;
        ((words = max(words, look_back_words<typename Phases::state>)), ...);
        return words;
    }
    /* Calls `visit(phase, number)` for each, in order. */
    template <class Visit> static KG_MEMBER void each(Visit visit) {
        unsigned number = 0;
        (visit(Phases{}, number++), ...);
    }
};

template <class Stage, int MostElements = 32> struct rows {
    using phases = typename Stage::phases;
    using carry = typename Stage::carry;

    static constexpr unsigned inner_mask = Stage::inner_mask;

    /* Selects the accesses that stay in registers: the row's own elements, and its single values. The others,
     * such as weights, stay in the cache and are loaded again where they are needed. */
    template <bool Own, unsigned VectorAxes = inner_mask> struct owned : along<VectorAxes, inner_mask> {
        template <class Group>
        static constexpr bool has = Own == (!(Group::axes & inner_mask) ||
                                            ((Group::axes & inner_mask) == inner_mask &&
                                             Group::kind != group_kind::position &&
                                             (!Stage::has_outer || Group::axes & Stage::outer_mask)));
    };
    struct own_elements {
        template <class Group>
        static constexpr bool has = owned<true>::template has<Group> && (Group::axes & inner_mask) != 0;
    };

    static constexpr kg_cuda_shape describe() {
        int own_bytes = Stage::loads::template bytes_of<own_elements>;
        kg_cuda_shape s = shape_for<Stage>({own_bytes, 128, 128, MostElements, 16}, 4096);
        s.thread_bits = row_thread_bits;
        s.phases = phases::count;
        s.look_back_words = phases::look_back_pitch();
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    static constexpr int resident_blocks = 2, resident_column_blocks = 2;
    static constexpr int vectors = shape.vectors, lanes = shape.lanes,
                         look_back_pitch = shape.look_back_words;

    /* A thread's share of a row, in registers. */
    template <int Vectors, unsigned VectorAxes = inner_mask> struct share {
        const parameters<Stage> &p;
        const cursor<Stage> at;
        registers<typename Stage::loads, Vectors, lanes, owned<true, VectorAxes>> own{};

        KG_MEMBER share(const parameters<Stage> &parameters, const cursor<Stage> &where)
            : p(parameters), at(where) {
            if (at.valid) own.load(p, at);
        }

        /* Calls `each(part, input)` for the valid vectors in [first, end). `input(v)` gives the inputs of
         * lane v. */
        template <class Each> KG_MEMBER void for_vectors(int first, int end, Each each) const {
            KG_UNROLL
            for (int u = 0; u < Vectors; u++) {
                if (u < first || u >= end) continue;
                cursor<Stage> part = at.template vector<lanes>(p, u);
                if (!part.valid) break;
                registers<typename Stage::loads, 1, lanes, owned<false>> common;
                common.load(p, part);
                each(part, [&](int v) {
                    return common.get(v, own.template get<typename Stage::in>(u * lanes + v));
                });
            }
        }

        /* Adds the phase's values to `sum`. */
        template <class Phase>
        KG_MEMBER typename Phase::state fold(const typename Stage::env &env, const carry &totals,
                                             typename Phase::state sum, int first = 0,
                                             int end = Vectors) const {
            for_vectors(first, end, [&](const cursor<Stage> &part, auto input) {
                typename Phase::state values[lanes];
                bool failed = !Phase::speculates;
                if constexpr (Phase::speculates) {
                    KG_UNROLL
                    for (int v = 0; v < lanes; v++)
                        values[v] = Phase::speculative_value(env, failed, input(v), &totals);
                }
                if (failed) {
                    KG_UNROLL
                    for (int v = 0; v < lanes; v++) values[v] = Phase::value(env, input(v), &totals);
                }
                /* A few lanes are cheapest to skip one by one, since the compiler predicates them. */
                constexpr bool masks = lanes > 4;
                if constexpr (masks) keep_valid<Phase, lanes>(env, values, part.valid);
                typename Phase::state partial = values[0];
                KG_UNROLL
                for (int v = 1; v < lanes; v++)
                    if (masks || part.has(v)) partial = Phase::combine(env, partial, values[v]);
                sum = Phase::combine(env, sum, partial);
            });
            return sum;
        }

        /* Gives the carry the phase's total for the row of vector `u`. */
        template <class Phase>
        KG_MEMBER void end_phase(const typename Stage::env &env, carry &totals,
                                 const typename Phase::state &total, int u = 0) const {
            Phase::accumulator(totals) = total;
            totals = Phase::derive(env, own.template get<typename Stage::in>(u * lanes), &totals);
        }

        KG_MEMBER void write(const typename Stage::env &env, const carry &totals, int first = 0,
                             int end = Vectors) const {
            for_vectors(first, end, [&](const cursor<Stage> &part, auto input) {
                registers<typename Stage::stores, 1, lanes> stores;
                KG_UNROLL
                for (int v = 0; v < lanes; v++) stores.set(v, Stage::body(env, input(v), &totals));
                stores.store(p, part);
            });
        }

        /* The same for a whole share, but its divisions skip their slow paths (math/speculative.h). Returns
         * the elements that it has not stored because one of them needed those. */
        KG_MEMBER uint32_t write_speculatively(const typename Stage::env &env, const carry &totals) const {
            uint32_t left = at.valid, done = 0;
            bool failed = false;
            for_vectors(0, Vectors, [&](const cursor<Stage> &part, auto input) {
                registers<typename Stage::stores, 1, lanes> stores;
                KG_UNROLL
                for (int v = 0; v < lanes; v++)
                    stores.set(v, Stage::speculative_body(env, failed, input(v), &totals));
                done = done << lanes % 32 | low_bits<lanes>;
                if (failed) return;
                stores.store(p, part);
                left &= ~done;
            });
            return left;
        }
    };

    static KG_MEMBER cursor<Stage> locate_part(const parameters<Stage> &p, uint32_t tile, uint32_t part) {
        return inner<Stage>::template locate<vectors, lanes>(p, outer_element(p, tile), part);
    }

    /* Writes a thread's share of that part of a row, and runs the epilogue. What is seldom needed is located
     * again, which saves keeping cursors. */
    static KG_MEMBER void finish(const parameters<Stage> &p, const typename Stage::env &env,
                                 const share<vectors> &mine, const carry &totals, uint32_t tile,
                                 uint32_t part) {
        if constexpr (!Stage::speculates) {
            mine.write(env, totals);
        } else if (uint32_t left = mine.write_speculatively(env, totals)) {
            const cursor<Stage> first = locate_part(p, tile, part);
            KG_NO_UNROLL
            for (; left; left &= left - 1)
                transform<typename Stage::in, typename Stage::loads, typename Stage::stores, 1, 1, along<>>(
                    p, first.template element<lanes>(p, kg_lowest_bit(left)),
                    [&](int, const typename Stage::in &in) { return Stage::body(env, in, &totals); });
        }
        if (part == 0) epilogue(p, tile, totals);
    }

    static KG_MEMBER void epilogue(const parameters<Stage> &p, uint32_t tile, const carry &totals) {
        if constexpr (Stage::epilogue_stores::count > 0)
            if (!(kg_thread() & p.team.team_mask))
                run_epilogue<1, 1>(p, outer_element(p, tile), [&](int) { return &totals; });
    }

    template <bool SharesWarps>
    static KG_MEMBER carry fold_phases(const parameters<Stage> &p, const typename Stage::env &env,
                                       const share<vectors> &mine) {
        carry totals{};
        phases::each([&](auto phase, unsigned) {
            using Phase = decltype(phase);
            const auto own = mine.template fold<Phase>(env, totals, Phase::identity(env));
            mine.template end_phase<Phase>(
                env, totals, fold_team<Phase, row_threads, SharesWarps>(env, own, p.team.team_mask));
        });
        return totals;
    }

    /* A team holds a row through all phases. */
    template <bool SharesWarps = false> static KG_MEMBER void run(const parameters<Stage> &p) {
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        const share<vectors> mine(p, locate_part(p, kg_block_x(), 0));
        prefetch_inputs(p.plan);
        /* Counts are read once here, so that the compiler can hoist what a body derives from a length. */
        const typename Stage::env env = Stage::settled(p.env);
        finish(p, env, mine, fold_phases<SharesWarps>(p, env, mine), kg_block_x(), 0);
    }

    /* Neighbouring threads take neighbouring columns, so that loads coalesce, and a team lies across warps.
     */
    static KG_MEMBER void run_columns(const parameters<Stage> &p) { run<true>(p); }

    /* For short rows: each of a thread's vectors belongs to a different row, and a team lies within a
     * warp. */
    static KG_MEMBER void run_short(const parameters<Stage> &p) {
        constexpr int count = KG_CUDA_SHORT_VECTORS(vectors);
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        const cursor<Stage> rows = outer<Stage>::template locate<count, 1>(p, origin(p), kg_block_x());
        const share<count, Stage::outer_mask> mine(p, vector_of_each<count, lanes>(p, rows, 0));
        prefetch_inputs(p.plan);
        const typename Stage::env env = Stage::settled(p.env);
        carry totals[count] = {};
        phases::each([&](auto phase, unsigned) {
            using Phase = decltype(phase);
            typename Phase::state sums[count];
            KG_UNROLL
            for (int u = 0; u < count; u++)
                sums[u] = mine.template fold<Phase>(env, totals[u], Phase::identity(env), u, u + 1);
            fold_warp_lanes<Phase>(env, sums, p.team.team_mask);
            KG_UNROLL
            for (int u = 0; u < count; u++) mine.template end_phase<Phase>(env, totals[u], sums[u], u);
        });
        KG_UNROLL
        for (int u = 0; u < count; u++) mine.write(env, totals[u], u, u + 1);
        if (!(kg_thread() & p.team.team_mask))
            run_epilogue<count, 1>(p, rows, [&](int u) { return totals + u; });
    }

    /* One phase of another block's part of a row, with the bits that it would get. That block reports any bad
     * index itself, and may meanwhile overwrite the part, so checks here report to nobody. */
    template <class Phase>
    static KG_MEMBER typename Phase::state stand_in(const parameters<Stage> &p, typename Stage::env env,
                                                    const cursor<Stage> &row, uint32_t part,
                                                    const carry &totals) {
        KG_SHARED(ignored, uint64_t);
        env.faults.word = &ignored;
        const cursor<Stage> at = inner<Stage>::template locate<vectors, lanes>(p, row, part);
        typename Phase::state sum = Phase::identity(env);
        KG_NO_UNROLL
        for (int u = 0; u < vectors; u++)
            sum = share<1>(p, at.template vector<lanes>(p, u)).template fold<Phase>(env, totals, sum);
        return fold_team<Phase, row_threads, false>(env, sum, p.team.team_mask);
    }

    /* For rows that several blocks share. Each keeps its part in registers, publishes its total for each
     * phase, and waits for the others'. Nothing promises that those have started, as on a GPU that other work
     * fills. So a block that has waited long computes the missing totals itself (the "decoupled fallback" of
     * Smith, Levien and Owens). */
    static KG_MEMBER void run_long(const parameters<Stage> &p) {
        const kg_cuda_team &team = p.team;
        const uint32_t parts = team.blocks.value, number = divide(kg_block_x(), team.blocks);
        const uint32_t part = kg_block_x() - number * parts;
        if (number >= outer<Stage>::live_tiles(p)) return;
        const share<vectors> mine(p, locate_part(p, number, part));
        prefetch_inputs(p.plan);
        const typename Stage::env env = Stage::settled(p.env);
        carry totals{};
        phases::each([&](auto phase, unsigned done) {
            using Phase = decltype(phase);
            using state = typename Phase::state;
            /* Thread k looks after the total of part k. */
            const uint64_t slot = (uint64_t(number) * phases::count + done) * parts + kg_thread();
            state sum = fold_team<Phase, row_threads, false>(
                env, mine.template fold<Phase>(env, totals, Phase::identity(env)), team.team_mask);
            if (kg_thread() == part) publish<state, look_back_pitch>(team, slot, sum);
            if (kg_thread() >= parts) sum = Phase::identity(env);
            auto is_missing = [&] { return !poll<state, look_back_pitch>(team, slot, sum); };
            bool missing = kg_thread() < parts;
            KG_NO_UNROLL
            for (int polls = 0; missing && polls < patience; polls++)
                if ((missing = is_missing())) kg_pause();

            /* Each block begins with a different part, so that they share the work. */
            KG_NO_UNROLL
            for (uint32_t other = parts - 1 - part; kg_sync_block_any(missing);
                 other = (other ? other : parts) - 1) {
                const bool turn = missing && kg_thread() == other;
                if (turn) missing = is_missing();
                if (!kg_sync_block_any(turn && missing)) continue;
                state computed = stand_in<Phase>(p, env, outer_element(p, number), other, totals);
                if (!turn) continue;
                /* A block overwrites its part only after all its totals can be seen. */
                kg_fence();
                if (is_missing()) publish<state, look_back_pitch>(team, slot, sum = computed);
                missing = false;
            }
            mine.template end_phase<Phase>(env, totals,
                                           fold_team<Phase, row_threads, false>(env, sum, team.team_mask));
        });
        finish(p, env, mine, totals, number, part);
    }
};

} // namespace kg
#endif
