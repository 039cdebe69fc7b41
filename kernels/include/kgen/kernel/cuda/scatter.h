/* Scatters, such as histograms: each element computes an index, and updates a target there (target.h). One
 * kernel runs several scatters of one space, and the stores and totals that go with them.
 *
 * Rows that are assigned whole move in vectors, and their place is computed once for each vector. Rows that
 * are combined have kernels of their own (row_groups.h). */
#ifndef KGEN_KERNEL_CUDA_SCATTER_H
#define KGEN_KERNEL_CUDA_SCATTER_H
#include <kgen/kernel/cuda/look_back.h>
#include <kgen/kernel/cuda/row_groups.h>

namespace kg {

/* A thread's share of the totals of a stage that has some. */
template <class Stage, bool Reduces = Stage::reduces> struct running_totals {
    static constexpr int words = 0;
    KG_MEMBER explicit running_totals(const parameters<Stage> &) {}
    template <class Out> KG_MEMBER void add(const parameters<Stage> &, const Out &) {}
    KG_MEMBER void end_tile(const parameters<Stage> &) {}
    template <int MostThreads> KG_MEMBER void finish(const parameters<Stage> &) {}
};

template <class Stage> struct running_totals<Stage, true> {
    using state = typename Stage::state;
    static constexpr int words = look_back_words<state>;
    accumulator<Stage> sum;
    state partial;

    KG_MEMBER explicit running_totals(const parameters<Stage> &p)
        : sum(p.env), partial(Stage::identity(p.env)) {}
    template <class Out> KG_MEMBER void add(const parameters<Stage> &p, const Out &out) {
        partial = Stage::combine(p.env, partial, out.value);
    }
    KG_MEMBER void end_tile(const parameters<Stage> &p) {
        sum.add(p.env, partial);
        partial = Stage::identity(p.env);
    }
    /* As in reduce.h, the last block along y combines the others' totals in a fixed order. */
    template <int MostThreads> KG_MEMBER void finish(const parameters<Stage> &p) {
        state total = fold_team<Stage, MostThreads, false>(p.env, sum.total(p.env), kg_block_threads() - 1);
        if (kg_thread() >= threads) return;
        kg_cuda_team team{};
        team.look_back_status = p.scatters.look_back_status;
        team.epoch = p.scatters.epoch;
        team.team_mask = threads - 1;
        if (gather_blocks<Stage, false>(p.env, team, total) && kg_thread() == 0)
            run_epilogue<1, 1>(p, origin(p), [&](int) { return total; });
    }
};

template <class Stage, class Scatters = typename Stage::scatters> struct scatter;
template <class Stage, class... Scatters> struct scatter<Stage, scatter_list<Scatters...>> {
    using loads = typename Stage::loads;
    using in = typename Stage::in;
    using totals = running_totals<Stage>;
    static constexpr bool can_privatise = (... || target<Stage, Scatters>::can_privatise);
    static constexpr bool assigns_rows = Stage::column && !Stage::groups && !(... || Scatters::contends);
    static constexpr bool counts = (... && (Scatters::combining && merger<Scatters>::integer));
    static constexpr bool stores_together = sizeof...(Scatters) <= 2 && !Stage::ranged && !can_privatise &&
                                            (... || merger<Scatters>::takes_several_stores);
    /* How many scatters go to that one's target, unless neighbouring threads update neighbouring places
     * anyway. */
    static constexpr bool threads_adjoin = (... && Scatters::follows_last_axis);
    template <class Scatter>
    static constexpr int sharers = threads_adjoin ? 1 : (0 + ... + (Scatters::owner == Scatter::owner));
    /* The lanes of a warp handle each other's items, so all of them must take part. */
    static constexpr bool cooperates = stores_together || (... || (sharers<Scatters> > 1));

    static constexpr kg_cuda_shape describe() {
        int max_lanes = Stage::ranged                                   ? 1
                        : (... || merger<Scatters>::locks)              ? 2
                        : assigns_rows || (counts && loads::bytes == 1) ? 32
                        : sizeof...(Scatters) > 3                       ? 4
                        : counts                                        ? 16
                                                                        : 8;
        register_budget want{loads::bytes, counts ? 64 : 32, 96, max_lanes, 4};
        if (Stage::column) {
            want = {
                loads::bytes_along(Stage::column), assigns_rows ? 64 : 32, 96, max_lanes, 4, Stage::column};
            ((want.widest = max(want.widest, int(sizeof(typename Scatters::element)))), ...);
        }
        kg_cuda_shape s = shape_for<Stage>(want);
        s.look_back_words = totals::words;
        s.ranged = Stage::ranged;
        s.locks = (0 | ... | (merger<Scatters>::locks << Scatters::update::index));
        s.swaps_words = (0 | ... | (swaps_words<Scatters> << Scatters::update::index));
        s.privatisable = (0 | ... | (target<Stage, Scatters>::can_privatise << Scatters::update::index));
        s.contends = (... || Scatters::contends);
        s.private_bytes = private_bytes;
        s.can_slice = can_slice<Stage>;
        s.piece_rows = piece_rows;
        /* Larger blocks leave a thread fewer registers, so they need a cheap body. */
        s.spare_bits = !can_privatise || Stage::ranged || Stage::groups ? 0 : Stage::cost <= 32 ? 2 : 1;
        s.thread_bits += s.spare_bits;
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    static constexpr int resident_blocks = 0;
    static constexpr int vectors = shape.vectors, lanes = shape.lanes;

    /* Calls `visit(target)` for each scatter. */
    template <class Visit> static KG_MEMBER void each(Visit visit) {
        (visit(target<Stage, Scatters>{}), ...);
    }

    /* The threads of a team, and the blocks along y, stride over one outer element's range. */
    template <route To>
    static KG_MEMBER void emit_range(const parameters<Stage> &p, const kg_accumulators &fitted,
                                     const cursor<Stage> &at) {
        registers<loads, 1, 1> inputs;
        inputs.load(p, at);
        const in element = inputs.template get<in>(0);
        const auto &env = environment<Stage>(p);
        auto span = Stage::range(env, element);
        uint64_t length = length_of(span);
        unsigned members = p.scatters.team_mask + 1;
        KG_NO_UNROLL
        for (uint64_t k = kg_block_y() * members + (kg_thread() & p.scatters.team_mask); k < length;
             k += kg_blocks_y() * members) {
            auto out = Stage::body(env, element, int64_t(uint64_t(span.begin) + k));
            each([&](auto to) { to.template emit<To>(p, fitted, out, true); });
        }
    }

    /* Scatters into one target often go to neighbouring places, such as a point's coordinates. Memory takes
     * one request for each sector that an atomic instruction touches, so groups of lanes transpose their
     * updates: each instruction then has all of one element's. */
    template <class Owner, class Out>
    static KG_MEMBER void emit_together(const parameters<Stage> &p, const Out &out, bool valid) {
        constexpr int count = sharers < Owner >> 4 ? 8 : sharers < Owner >> 2 ? 4 : 2;
        struct {
            uint64_t cell; /* with its top bit flipped, so that 0 stands for none */
            typename Owner::item item;
        } updates[count] = {};
        constexpr uint64_t flip = uint64_t(1) << 63;
        int next = 0;
        each([&](auto to) {
            if constexpr (decltype(to)::owner == Owner::owner) {
                const auto &update = to.update_in(out);
                updates[next++] = {valid && update.keep ? to.template cell_of<uint64_t>(p, update) ^ flip : 0,
                                   update.item};
            }
        });
        transpose_lanes(updates);
        KG_UNROLL
        for (const auto &update : updates)
            if (update.cell)
                target<Stage, Owner>::template update_cell<route::any>(
                    p, target<Stage, Owner>::table(p), int64_t(update.cell ^ flip), 0, update.item);
    }

    template <route To, class Scatter, class Out>
    static KG_MEMBER void emit(const parameters<Stage> &p, const Out &out, bool valid) {
        using to = target<Stage, Scatter>;
        if constexpr (sharers<Scatter> == 1)
            to::template emit<To, stores_together>(p, to::table(p), out, valid);
        else if (to::can_privatise && p.targets[to::owner].private_cells)
            to::template emit<route::shared>(p, to::table(p), out, valid);
        else if constexpr (to::is_owner)
            emit_together<Scatter>(p, out, valid && slice<Stage>() == 0);
    }

    template <route To, int Vectors>
    static KG_MEMBER void emit_elements(const parameters<Stage> &p, const cursor<Stage> &at, totals &sum) {
        /* An element that is out of range repeats a valid one. It is skipped where a body may read the
         * element that it has just assigned, and where the thread may have none. */
        constexpr bool repeats = !cooperates && (... && (Scatters::op != scatter_op::assign_));
        registers<loads, Vectors, lanes> inputs;
        registers<typename Stage::stores, Vectors, lanes> outputs;
        if (!cooperates || at.valid) inputs.load(p, at);
        const auto &env = environment<Stage>(p);
        int bad_site = -1;
        auto run_bodies = [&](uint32_t valid) {
            KG_UNROLL
            for (int i = 0; i < Vectors * lanes; i++) {
                bool has = valid & 1u << i;
                typename Stage::out out{};
                if (repeats || has) out = Stage::quiet_body(env, bad_site, inputs.template get<in>(i));
                outputs.set(i, out);
                if (has) sum.add(p, out);
                (emit<To, Scatters>(p, out, has), ...);
            }
        };
        /* Counting in shared memory takes so few instructions that the tests of the mask would be a third of
         * them. */
        if (counts && !cooperates && To != route::target && Stage::cost <= 32 &&
            at.valid == low_bits<Vectors * lanes>)
            run_bodies(low_bits<Vectors * lanes>);
        else
            run_bodies(at.valid);
        if (bad_site >= 0) kg_raise(p.env.faults, bad_site);
        if ((!cooperates || at.valid) && slice<Stage>() == 0) outputs.store(p, at);
        sum.end_tile(p);
    }

    static KG_MEMBER void assign_vectors(const parameters<Stage> &p, const cursor<Stage> &at) {
        registers<loads, vectors, lanes, along<~0u, Stage::column>> inputs;
        inputs.load(p, at);
        const auto &env = environment<Stage>(p);
        KG_UNROLL
        for (int u = 0; u < vectors; u++)
            if (at.has(u * lanes))
                each([&](auto to) {
                    to.template assign_vector<lanes>(
                        p, env, [&](int v) { return inputs.template get<in>(u * lanes + v); });
                });
    }

    template <route To>
    static KG_MEMBER void run_tile(const parameters<Stage> &p, KG_UNUSED const kg_accumulators &fitted,
                                   const cursor<Stage> &at, KG_UNUSED totals &sum) {
        if constexpr (Stage::ranged) {
            emit_range<To>(p, fitted, at);
        } else if constexpr (!assigns_rows) {
            emit_elements<To, vectors>(p, at, sum);
        } else if (p.scatters.moves_vectors) {
            if (at.valid) assign_vectors(p, at);
        } else {
            KG_NO_UNROLL
            for (int u = 0; u < vectors; u++)
                if (cooperates || at.has(u * lanes))
                    emit_elements<To, 1>(p, at.template vector<lanes>(p, u), sum);
        }
    }

    /* The blocks that share out the tiles lie along y if there are totals, and the slices then along x. */
    template <route To>
    static KG_MEMBER void run_tiles(const parameters<Stage> &p, uint32_t live, totals &sum,
                                    const kg_accumulators &fitted = {}) {
        KG_NO_UNROLL
        for (uint32_t tile = Stage::reduces ? kg_block_y() : kg_block_x(); tile < live;
             tile += Stage::reduces ? kg_blocks_y() : kg_blocks_x()) {
            cursor<Stage> at = outer<Stage>::template locate<vectors, lanes>(p, origin(p), tile);
            if (cooperates || at.valid) run_tile<To>(p, fitted, at, sum);
        }
    }

    template <route To>
    static KG_MEMBER void run_privately(const parameters<Stage> &p, uint32_t live, totals &sum) {
        each([&](auto to) { to.clear_private_copies(p); });
        kg_sync_block();
        run_tiles<To>(p, live, sum, (target<Stage, Scatters>::table(p), ...));
        kg_sync_block();
        each([&](auto to) { to.flush_private_copies(p); });
    }

    /* A lone scatter has a loop for each route. */
    template <class Scatter>
    static KG_MEMBER void run_one(const parameters<Stage> &p, uint32_t live, totals &sum) {
        if constexpr (can_privatise)
            if (p.targets[0].private_cells) return run_privately<route::shared>(p, live, sum);
        if constexpr (Scatter::accumulates)
            if (p.details[0].accumulates)
                return run_tiles<route::table>(p, live, sum, target<Stage, Scatter>::fitted_table(p));
        if constexpr (Scatter::merges) run_tiles<route::target>(p, live, sum);
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        uint32_t live = outer<Stage>::live_tiles(p);
        if (!Stage::reduces && kg_block_x() >= live) return;
        totals sum(p);
        if constexpr (sizeof...(Scatters) == 1)
            run_one<Scatters...>(p, live, sum);
        else if constexpr (can_privatise)
            run_privately<route::any>(p, live, sum);
        else
            run_tiles<route::any>(p, live, sum);
        if (slice<Stage>() == 0) sum.template finish<1 << shape.thread_bits>(p);
    }

    /* Counts the updates of all ranges, to size the table. It is launched like the main kernel, and the first
     * thread of each team counts. */
    static KG_MEMBER void count_updates(const parameters<Stage> &p) {
        if (kg_thread() & p.scatters.team_mask) return;
        uint64_t plenty = uint64_t(p.details[0].table.slots), updates = 0;
        uint32_t live = outer<Stage>::live_tiles(p);
        KG_NO_UNROLL
        for (uint32_t tile = kg_block_x(); tile < live; tile += kg_blocks_x()) {
            cursor<Stage> at = outer_element(p, tile);
            if (!at.valid) continue;
            registers<loads, 1, 1> inputs;
            inputs.load(p, at);
            uint64_t length = length_of(Stage::range(p.env, inputs.template get<in>(0)));
            updates += length < plenty ? length : plenty;
        }
        if (updates) kg_atomic_add(kg_update_count(&p.details[0].table), updates);
    }

    static KG_MEMBER void run_table(const parameters<Stage> &p) {
        if constexpr (Stage::ranged)
            if (p.scatters.pass == KG_CUDA_COUNT_UPDATES) return count_updates(p);
        if constexpr (Stage::groups)
            if (p.scatters.pass >= KG_CUDA_CLEAR_GROUPS)
                return row_groups<Stage, Scatters..., lanes>::run_pass(p);
        each([&](auto to) { to.pass_over_table(p); });
    }

    static KG_MEMBER void run_long(const parameters<Stage> &p) {
        row_groups<Stage, Scatters..., lanes>::combine_pieces(p);
    }
};

} // namespace kg
#endif
