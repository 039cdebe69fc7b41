/* Several passes over a row that is read once: a team holds it in registers. */
#ifndef KGEN_KERNEL_CUDA_ROWS_H
#define KGEN_KERNEL_CUDA_ROWS_H
#include <kgen/kernel/cuda/fold.h>
#include <kgen/kernel/cuda/registers.h>

namespace kg {

constexpr unsigned row_threads = 1u << row_thread_bits;

/* Each is a monoid with `value(env, in, carry)`, and `total(carry)` to say where its result goes. */
template <class... Phases> struct phases {};

template <class Stage> struct rows {
    using in = typename Stage::in;
    using carry = typename Stage::carry;

    /* What all rows share, such as weights, stays in the cache and is loaded again where it is needed. */
    template <bool Own> struct owned {
        template <class Stream>
        static constexpr bool has = Own == (!Stage::has_outer || (Stream::axes & Stage::outer_mask) != 0);
    };

    static constexpr kg_cuda_shape describe() {
        int own_bytes = Stage::loads::bytes_along(Stage::has_outer ? Stage::outer_mask : ~0u);
        kg_cuda_shape s = shape_for<Stage>({own_bytes, 128, 128, 32, 16}, 4096);
        s.thread_bits = row_thread_bits;
        return s;
    }
    static constexpr kg_cuda_shape shape = describe();
    static constexpr int resident_blocks = 2;
    static constexpr int packs = shape.packs, items = shape.items;
    using row = registers<typename Stage::loads, packs, items, owned<true>>;

    /* Calls `each(part, input)` for every pack that exists, where `input(v)` gives an item's inputs. */
    template <class Each>
    static KG_MEMBER void for_packs(const parameters<Stage> &p, const place<Stage> &at, const row &own,
                                    Each each) {
        KG_UNROLL
        for (int u = 0; u < packs; u++) {
            place<Stage> part = at.template pack<items>(p, u);
            if (!part.valid) break;
            registers<typename Stage::loads, 1, items, owned<false>> common;
            common.load(p, part);
            each(part, [&](int v) { return common.get(v, own.template get<in>(u * items + v)); });
        }
    }

    template <class Phase>
    static KG_MEMBER void run_phase(const parameters<Stage> &p, const typename Stage::env &env,
                                    const place<Stage> &at, const row &own, carry &totals) {
        typename Phase::state sum = Phase::identity(env);
        for_packs(p, at, own, [&](const place<Stage> &part, auto input) {
            typename Phase::state partial = Phase::value(env, input(0), &totals);
            KG_UNROLL
            for (int v = 1; v < items; v++) {
                typename Phase::state value = Phase::value(env, input(v), &totals);
                if (part.has(v)) partial = Phase::combine(env, partial, value);
            }
            sum = Phase::combine(env, sum, partial);
        });
        Phase::total(totals) = fold_team<Phase, row_threads, false>(env, sum, p.team.team_mask);
    }
    template <class... Phases>
    static KG_MEMBER void run_phases(phases<Phases...>, const parameters<Stage> &p,
                                     const typename Stage::env &env, const place<Stage> &at, const row &own,
                                     carry &totals) {
        (run_phase<Phases>(p, env, at, own, totals), ...);
    }

    static KG_MEMBER void run(const parameters<Stage> &p) {
        if (kg_block_x() >= outer<Stage>::live_tiles(p)) return;
        place<Stage> start = outer_element(p, kg_block_x());
        place<Stage> at = inner<Stage>::template locate<packs, items>(p, start, 0);
        row own{};
        if (at.valid) own.load(p, at);
        /* With its counts read once, what a body derives from a length is computed once. */
        const typename Stage::env env = Stage::settled(p.env);
        carry totals{};
        run_phases(typename Stage::phases{}, p, env, at, own, totals);

        for_packs(p, at, own, [&](const place<Stage> &part, auto input) {
            registers<typename Stage::stores, 1, items> stores;
            KG_UNROLL
            for (int v = 0; v < items; v++) stores.set(v, Stage::body(env, input(v), &totals));
            stores.store(p, part);
        });
        if (!(kg_thread() & p.team.team_mask)) run_finish<1, 1>(p, start, [&](int) { return &totals; });
    }
};

} // namespace kg
#endif
