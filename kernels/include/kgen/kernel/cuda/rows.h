/* Fused passes over rows, such as the maximum, sum and division of a softmax, with one read of global memory.
 *
 * Each reduction is a phase, and may use the totals of the earlier ones, which are the `carry`. A team of
 * threads (fold.h) loads a row into registers, does an all-reduce for each phase, and then computes and
 * stores the outputs. Short rows and rows too long for one block's registers have kernels of their own. */
#ifndef KGEN_KERNEL_CUDA_ROWS_H
#define KGEN_KERNEL_CUDA_ROWS_H
#include <kgen/kernel/cuda/look_back.h>
#include <kgen/kernel/cuda/prefetch.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

constexpr unsigned row_threads = 1u << row_thread_bits;

/* A phase is a monoid that also has `value(env, in, carry)`, an element's contribution, and
 * `accumulator(carry)`, the member that receives its total. */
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

template <class Stage> struct rows {
    using phases = typename Stage::phases;
    using carry = typename Stage::carry;

    /* Selects the accesses that differ from row to row, which stay in registers. The others, such as weights,
     * stay in the cache and are loaded again where they are needed. */
    template <bool Own> struct owned {
        template <class Access>
        static constexpr bool has = Own == (!Stage::has_outer || (Access::axes & Stage::outer_mask) != 0);
    };

    static constexpr kg_cuda_shape describe() {
        int own_bytes = Stage::loads::bytes_along(Stage::has_outer ? Stage::outer_mask : ~0u);
        kg_cuda_shape s = shape_for<Stage>({own_bytes, 128, 128, 32, 16}, 4096);
        s.thread_bits = row_thread_bits;
        s.phases = phases::count;
        s.look_back_words = phases::look_back_pitch();
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    static constexpr int resident_blocks = 2;
    static constexpr int vectors = shape.vectors, lanes = shape.lanes,
                         look_back_pitch = shape.look_back_words;

    /* A thread's share of a row, in registers. */
    template <int Vectors> struct share {
        const parameters<Stage> &p;
        const cursor<Stage> at;
        registers<typename Stage::loads, Vectors, lanes, owned<true>> own{};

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

        template <class Phase>
        KG_MEMBER typename Phase::state fold(const typename Stage::env &env, const carry &totals,
                                             int first = 0, int end = Vectors) const {
            typename Phase::state sum = Phase::identity(env);
            for_vectors(first, end, [&](const cursor<Stage> &part, auto input) {
                typename Phase::state partial = Phase::value(env, input(0), &totals);
                KG_UNROLL
                for (int v = 1; v < lanes; v++) {
                    typename Phase::state value = Phase::value(env, input(v), &totals);
                    if (part.has(v)) partial = Phase::combine(env, partial, value);
                }
                sum = Phase::combine(env, sum, partial);
            });
            return sum;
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
    };

    static KG_MEMBER void epilogue(const parameters<Stage> &p, const cursor<Stage> &row,
                                   const carry &totals) {
        if (!(kg_thread() & p.team.team_mask)) run_epilogue<1, 1>(p, row, [&](int) { return &totals; });
    }

    /* A team holds a row through all phases. */
    static KG_MEMBER void run(const parameters<Stage> &p) {
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        cursor<Stage> row = outer_element(p, kg_block_x());
        const share<vectors> mine(p, inner<Stage>::template locate<vectors, lanes>(p, row, 0));
        prefetch_inputs(p.plan);
        /* Counts are read once here, so that the compiler can hoist what a body derives from a length. */
        const typename Stage::env env = Stage::settled(p.env);
        carry totals{};
        phases::each([&](auto phase, unsigned) {
            using Phase = decltype(phase);
            Phase::accumulator(totals) = fold_team<Phase, row_threads, false>(
                env, mine.template fold<Phase>(env, totals), p.team.team_mask);
        });
        mine.write(env, totals);
        epilogue(p, row, totals);
    }

    /* For short rows: each of a thread's vectors belongs to a different row, and a team lies within a
     * warp. */
    static KG_MEMBER void run_short(const parameters<Stage> &p) {
        constexpr int count = KG_CUDA_SHORT_VECTORS(vectors);
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        cursor<Stage> rows = outer<Stage>::template locate<count, 1>(p, origin(p), kg_block_x());
        const share<count> mine(p, vector_of_each<count, lanes>(p, rows, 0));
        prefetch_inputs(p.plan);
        const typename Stage::env env = Stage::settled(p.env);
        carry totals[count] = {};
        phases::each([&](auto phase, unsigned) {
            using Phase = decltype(phase);
            typename Phase::state sums[count];
            KG_UNROLL
            for (int u = 0; u < count; u++) sums[u] = mine.template fold<Phase>(env, totals[u], u, u + 1);
            fold_warp_lanes<Phase>(env, sums, p.team.team_mask);
            KG_UNROLL
            for (int u = 0; u < count; u++) Phase::accumulator(totals[u]) = sums[u];
        });
        KG_UNROLL
        for (int u = 0; u < count; u++) mine.write(env, totals[u], u, u + 1);
        if (!(kg_thread() & p.team.team_mask))
            run_epilogue<count, 1>(p, rows, [&](int u) { return totals + u; });
    }

    /* For rows that several blocks share. A block must not wait for a later one, so there can be no barrier
     * between phases. The rows are software-pipelined instead: a block does its part of the first phase for
     * row r, of the second for row r - 1, and so on, and then writes its part of a row whose totals are all
     * known. The repeated loads hit the L2 cache. */
    static KG_MEMBER void run_long(const parameters<Stage> &p) {
        const kg_cuda_team &team = p.team;
        const uint32_t parts = team.blocks.value, newest = divide(kg_block_x(), team.blocks);
        const uint32_t part = kg_block_x() - newest * parts, live = outer<Stage>::live_tiles(p);
        const typename Stage::env env = Stage::settled(p.env);
        auto slot = [&](uint32_t row, unsigned phase) {
            return (uint64_t(row) * phases::count + phase) * parts;
        };

        /* Calls `use(number, row, mine, totals)` on the row that has had `done` phases, if there is one. */
        auto step = [&](unsigned done, auto use) {
            uint32_t number = newest - done;
            if (number >= live) return;
            cursor<Stage> row = outer_element(p, number);
            const share<vectors> mine(p, inner<Stage>::template locate<vectors, lanes>(p, row, part));
            carry totals{};
            phases::each([&](auto phase, unsigned earlier) {
                using Phase = decltype(phase);
                if (earlier >= done) return;
                typename Phase::state sum = Phase::identity(env);
                KG_NO_UNROLL
                for (uint32_t k = kg_thread(); k < parts; k += kg_block_threads())
                    sum = Phase::combine(
                        env, sum,
                        await<typename Phase::state, look_back_pitch>(team, slot(number, earlier) + k));
                kg_sync_block();
                Phase::accumulator(totals) = fold_team<Phase, row_threads, false>(env, sum, team.team_mask);
            });
            use(number, row, mine, totals);
        };

        phases::each([&](auto phase, unsigned done) {
            using Phase = decltype(phase);
            step(done, [&](uint32_t number, const cursor<Stage> &, const auto &mine, const carry &totals) {
                auto sum = fold_team<Phase, row_threads, false>(env, mine.template fold<Phase>(env, totals),
                                                                team.team_mask);
                if (kg_thread() == 0)
                    publish<typename Phase::state, look_back_pitch>(team, slot(number, done) + part, sum);
            });
        });
        step(phases::count, [&](uint32_t, const cursor<Stage> &row, const auto &mine, const carry &totals) {
            mine.write(env, totals);
            if (part == 0) epilogue(p, row, totals);
        });
    }
};

} // namespace kg
#endif
