/* A chain of stencils and of reductions over windows, in one launch, by overlapped tiling. A block copies its
 * tile of the inputs, with a halo, to shared memory. Each pass then computes there as much of its result as
 * the later ones need, and the last stores the tile.
 *
 * A thread takes a strip of neighbouring elements at a time, so that it loads once the taps which they share.
 * A window's size is known only at the call. Its loop along the strip is unrolled by a few steps, each of
 * which loads just one new value.
 *
 * Strips run the version of a pass that has no test of the edges. Where a block has a part of that version's
 * halo, it runs the general one there, element by element. In a periodic chain the halo instead continues
 * each array past its ends. */
#ifndef KGEN_KERNEL_CUDA_CHAIN_H
#define KGEN_KERNEL_CUDA_CHAIN_H
#include <kgen/kernel/cuda/chain_accesses.h>
#include <kgen/kernel/cuda/vectors.h>
#include <kgen/kernel/device_tiles.h>

namespace kg {

constexpr int chain_blocks = at_most(4); /* on a multiprocessor */
#ifdef KG_SIMULATED
constexpr int smallest_chain_tile = 4;
#else
constexpr int smallest_chain_tile = 1024;
#endif

template <int Rank, bool Periodic, int Addresses, class Environments, class Arrays, class... Passes>
struct chain {
    struct parameters {
        kg_chain_grid grid;
        kg_chain_array arrays[Arrays::count];
        kg_chain_pass passes[sizeof...(Passes)];
        alignas(8) kg_chain_address addresses[Addresses];
        Environments environments;
    };
    static_assert(sizeof(parameters) <= 32764,
                  "an op's values must fit in a kernel's parameters: pass a large struct as an array, T[]");
    static constexpr int last = Rank - 1, unrolled_steps = 8;

    struct tile {
        uint32_t batch;
        int corner[Rank];
    };
    template <class Pass> using place = chain_place<parameters, Rank, Pass::strip_axis, Pass::sliding_axis>;

    static KG_MEMBER tile find_tile(const kg_chain_grid &grid, uint32_t number) {
        tile own = {number, {}};
        KG_UNROLL
        for (int a = last; a >= 0; a--) {
            uint32_t rest = divide(own.batch, grid.tiles[a]);
            own.corner[a] = int(own.batch - rest * grid.tiles[a].value) * grid.sides[a];
            own.batch = rest;
        }
        return own;
    }

    /* Calls `use(at)` for the thread's strips that have elements from `begin` to `end`. They lie `width`
     * apart along the last axis. */
    template <class Place, class Use>
    static KG_MEMBER void for_each_strip(const parameters &p, const tile &own, const kg_chain_strips &strips,
                                         const int *begin, const int *end, int length, int width, Use use) {
        Place at = {p, own.batch, {}, {}, 0, 0, {}, 0, 0};
        int low[Rank], high[Rank];
        KG_UNROLL
        for (int a = 0; a < Rank; a++) {
            at.corner[a] = own.corner[a];
            low[a] = begin[a] - own.corner[a];
            high[a] = end[a] - own.corner[a] < strips.box.end[a] ? end[a] - own.corner[a] : strips.box.end[a];
        }
        KG_NO_UNROLL
        for (uint32_t strip = kg_thread(); strip < strips.count; strip += kg_block_threads()) {
            uint32_t number = strip;
            bool wanted = true;
            KG_UNROLL
            for (int a = last; a >= 0; a--) {
                uint32_t rest = a ? divide(number, strips.along[a]) : 0;
                int distance = (a == Place::strip_axis ? length : 1) * (a == last ? width : 1);
                at.start[a] = strips.box.begin[a] + int(number - rest * strips.along[a].value) * distance;
                number = rest;
                if (a != Place::strip_axis) wanted &= low[a] <= at.start[a] && at.start[a] < high[a];
            }
            at.first = clamp(low[Place::strip_axis] - at.start[Place::strip_axis], 0, length);
            at.end = clamp(high[Place::strip_axis] - at.start[Place::strip_axis], 0, length);
            if (wanted && at.first < at.end) use(at);
        }
    }

    /* ---- Copies. `move(shared, global)` moves `Bytes` one way or the other. */
    template <class Array, int Bytes, class Move>
    static KG_MEMBER void copy(const parameters &p, const tile &own, Move move) {
        constexpr int axis = Rank > 1 ? last - 1 : last;
        using copy_place = chain_place<parameters, Rank, axis, 0>;
        const kg_chain_array &array = p.arrays[Array::number];
        constexpr bool wraps = Periodic && Array::writer < 0;
        int begin[Rank], end[Rank];
        KG_UNROLL
        for (int a = 0; a < Rank; a++)
            begin[a] = wraps ? -array.lengths[a] : 0, end[a] = array.lengths[a] - begin[a];
        auto copy_strip = [&](copy_place at) {
            at.start[axis] += at.first;
            unsigned char *shared = kg_dynamic_shared() + at.shared_offset(Array::number);
            KG_UNROLL
            for (int a = 0; a < (wraps ? Rank : 0); a++) {
                int index = at.corner[a] + at.start[a];
                at.corner[a] += index < 0                  ? array.lengths[a]
                                : index < array.lengths[a] ? 0
                                                           : -array.lengths[a];
            }
            int64_t global = at.template origin<low_bits<Rank + 1>>(array.memory);
            KG_NO_UNROLL
            for (int left = at.end - at.first, index = at.corner[axis] + at.start[axis]; left; left--) {
                KG_UNROLL
                for (int c = 0; c < Array::channels; c++)
                    move(shared + c * array.pitches[Rank], global + c * array.channel_step);
                shared += array.pitches[axis];
                global += array.memory.steps[axis];
                if (wraps && ++index == array.lengths[axis])
                    global -= int64_t(index) * array.memory.steps[axis], index = 0;
            }
        };
        for_each_strip<copy_place>(p, own, array.copied, begin, end, array.strip_length, Bytes / Array::size,
                                   copy_strip);
    }

    template <int Bytes> struct __attribute__((may_alias)) word {
        alignas(Bytes) word_for<Bytes> words[Bytes / sizeof(word_for<Bytes>)];
    };
    template <class Array, int Bytes> static KG_MEMBER void copy_in(const parameters &p, const tile &own) {
        copy<Array, Bytes>(p, own, [](void *shared, int64_t global) {
            if constexpr (Bytes >= 4)
                kg_copy_async<Bytes>(shared, global, true);
            else
                *static_cast<word<Bytes> *>(shared) = *kg_global<const word<Bytes>>(global);
        });
    }
    template <class Array, int Bytes> static KG_MEMBER void copy_out(const parameters &p, const tile &own) {
        copy<Array, Bytes>(p, own, [](const void *shared, int64_t global) {
            *kg_global<word<Bytes>>(global) = *static_cast<const word<Bytes> *>(shared);
        });
    }

    /* ---- Passes. */
    template <class Version, class Loads, class In, class Place> static KG_MEMBER In load(const Place &at) {
        In in{};
        constexpr int inner_rank = std::is_same_v<In, typename Version::stage::in> ? Version::inner_rank : 0;
        Loads::each([&](auto access) { access.template load<inner_rank>(at, in); });
        return in;
    }
    template <class Version, class Place> static KG_MEMBER auto load(const Place &at) {
        return load<Version, typename Version::loads, typename Version::stage::in>(at);
    }
    template <class Version, class Place, class Out>
    static KG_MEMBER void store(const Place &at, const Out &out) {
        Version::stores::each([&](auto access) { access.store(at, out); });
    }
    template <class Version, class Place, class Environment, class State>
    static KG_MEMBER auto finish(const Place &at, const Environment &env, const State &total) {
        using stage = typename Version::stage;
        return stage::epilogue(
            env, load<Version, typename Version::epilogue_loads, typename stage::epilogue_in>(at), total);
    }

    /* Calls `use` at each place of the window, but only at every `Steps`-th along the sliding axis. */
    template <int InnerRank, int Steps, int Level = 0, class Place, class Use>
    static KG_MEMBER void for_window(const kg_chain_pass &pass, Place &at, Use use) {
        constexpr bool slides = Level == InnerRank - 1;
        constexpr int axis = slides ? Place::sliding_axis : Level + (Level >= Place::sliding_axis);
        at.inner[axis] = 0;
        KG_NO_UNROLL
        do {
            if constexpr (slides)
                use();
            else
                for_window<InnerRank, Steps, Level + 1>(pass, at, use);
        } while ((at.inner[axis] += slides ? Steps : 1) < pass.window[axis]);
    }

    /* Each step stands under the test of the one before, so that it sees the values which that has loaded. */
    template <class Pass, int Step = 0, class Environment, class State>
    static KG_MEMBER void slide(place<Pass> &at, const Environment &env, State *totals, int steps) {
        using version = typename Pass::interior;
        at.step = Step;
        KG_UNROLL
        for (int e = 0; e < Pass::strip_length; e++) {
            at.element = e;
            totals[e] = version::stage::add_term(env, load<version>(at), totals[e]);
        }
        if constexpr (Step + 1 < unrolled_steps)
            if (Step + 1 < steps) slide<Pass, Step + 1>(at, env, totals, steps);
    }

    /* All the loads come before the first store, which might otherwise seem to change what they read. */
    template <class Pass, class Result> static KG_MEMBER void store_strip(place<Pass> &at, Result result) {
        decltype(result()) results[Pass::strip_length];
        KG_UNROLL
        for (int e = 0; e < Pass::strip_length; e++) {
            at.element = e;
            results[e] = result();
        }
        auto store_all = [&](bool is_whole) {
            KG_UNROLL
            for (int e = 0; e < Pass::strip_length; e++) {
                at.element = e;
                if (is_whole || (at.first <= e && e < at.end)) store<typename Pass::interior>(at, results[e]);
            }
        };
        bool is_global = false;
        Pass::interior::stores::each([&](auto access) { is_global |= access.is_global; });
        if (is_global && at.end - at.first < Pass::strip_length)
            store_all(false);
        else
            store_all(true);
    }

    template <class Pass> static KG_MEMBER void run_strip(const parameters &p, place<Pass> &at) {
        using version = typename Pass::interior;
        using stage = typename version::stage;
        const auto &env = version::environment(p.environments);
        if constexpr (version::inner_rank == 0) {
            store_strip<Pass>(at, [&] { return stage::body(env, load<version>(at)); });
        } else {
            const kg_chain_pass &pass = p.passes[Pass::number];
            typename stage::state totals[Pass::strip_length];
            KG_UNROLL
            for (auto &total : totals) total = stage::identity(env);
            for_window<version::inner_rank, unrolled_steps>(pass, at, [&] {
                slide<Pass>(at, env, totals, pass.window[Pass::sliding_axis] - at.inner[Pass::sliding_axis]);
            });
            store_strip<Pass>(at, [&] { return finish<version>(at, env, totals[at.element]); });
        }
    }

    template <class Pass> static KG_MEMBER void run_edge_element(const parameters &p, place<Pass> &at) {
        using version = typename Pass::edge;
        using stage = typename version::stage;
        typename stage::env env = version::environment(p.environments);
        version::views::each([&](auto view) { view.point(at, env); });
        if constexpr (version::inner_rank == 0) {
            store<version>(at, stage::body(env, load<version>(at)));
        } else {
            typename stage::state total = stage::identity(env);
            for_window<version::inner_rank, 1>(p.passes[Pass::number], at, [&] {
                total = stage::combine(env, total, stage::body(env, load<version>(at)).value);
            });
            store<version>(at, finish<version>(at, env, total));
        }
    }

    /* What the pass must compute outside the interior is peeled off one axis at a time, as a box on each
     * side. */
    template <class Pass> static KG_MEMBER void run_edges(const parameters &p, const tile &own) {
        const kg_chain_pass &pass = p.passes[Pass::number];
        bool has_edges = false;
        KG_UNROLL
        for (int a = 0; a < Rank; a++)
            has_edges |= (pass.interior.begin[a] > 0 &&
                          own.corner[a] + pass.strips.box.begin[a] < pass.interior.begin[a]) ||
                         (pass.interior.end[a] < pass.lengths[a] &&
                          own.corner[a] + pass.strips.box.end[a] > pass.interior.end[a]);
        if (!has_edges) return;
        kg_sync_block(); /* strips may have stored there too */
        place<Pass> at = {p, own.batch, {}, {}, 0, 1, {}, 0, 0};
        KG_NO_UNROLL
        for (int side = 0; side < 2 * Rank; side++) {
            int begin[Rank];
            uint32_t lengths[Rank], size = 1;
            KG_UNROLL
            for (int a = 0; a < Rank; a++) {
                int low = clamp(own.corner[a] + pass.strips.box.begin[a], 0, pass.lengths[a]);
                int high = clamp(own.corner[a] + pass.strips.box.end[a], low, pass.lengths[a]);
                int inside = clamp(pass.interior.begin[a], low, high),
                    past = clamp(pass.interior.end[a], inside, high);
                begin[a] = side <= 2 * a ? low : side == 2 * a + 1 ? past : inside;
                lengths[a] = uint32_t((side == 2 * a ? inside : side <= 2 * a + 1 ? high : past) - begin[a]);
                size *= lengths[a];
                at.corner[a] = own.corner[a];
            }
            KG_NO_UNROLL
            for (uint32_t element = kg_thread(); element < size; element += kg_block_threads()) {
                uint32_t number = element;
                KG_UNROLL
                for (int a = last; a >= 0; a--) {
                    at.start[a] = begin[a] - own.corner[a] + int(a ? number % lengths[a] : number);
                    number /= lengths[a];
                }
                run_edge_element<Pass>(p, at);
            }
        }
    }

    template <class Pass> static KG_MEMBER void run_pass(const parameters &p, const tile &own) {
        const kg_chain_pass &pass = p.passes[Pass::number];
        for_each_strip<place<Pass>>(p, own, pass.strips, pass.interior.begin, pass.interior.end,
                                    Pass::strip_length, 1, [&](place<Pass> &at) { run_strip<Pass>(p, at); });
        if constexpr (!std::is_void_v<typename Pass::edge>) run_edges<Pass>(p, own);
        bool is_shared = false;
        Arrays::each([&](auto array) { is_shared |= array.writer == Pass::number; });
        if (is_shared) kg_sync_block();
        Arrays::each([&](auto array) {
            using Array = decltype(array);
            if constexpr (Array::writer == Pass::number && !Array::is_private) {
                if (p.arrays[Array::number].in_vectors)
                    copy_out<Array, KG_CUDA_VECTOR_BYTES>(p, own);
                else
                    copy_out<Array, Array::size>(p, own);
            }
        });
    }

    static KG_MEMBER void copy_inputs(const parameters &p, const tile &own) {
        Arrays::each([&](auto array) {
            using Array = decltype(array);
            if constexpr (Array::writer < 0) {
                if (p.arrays[Array::number].in_vectors)
                    copy_in<Array, KG_CUDA_VECTOR_BYTES>(p, own);
                else
                    copy_in<Array, Array::size>(p, own);
            }
        });
        kg_commit_copies();
    }

    /* If the inputs' memory is free during the last pass, a block takes several tiles, and copies in the next
     * meanwhile. */
    static KG_MEMBER void run(const parameters &p) {
        constexpr int last_pass = sizeof...(Passes) - 1;
        uint32_t number = kg_block_x();
        tile own = find_tile(p.grid, number);
        kg_await_earlier_work();
        copy_inputs(p, own);
        for (bool has_next = true; has_next;) {
            kg_await_copies<0>();
            kg_sync_block();
            number += kg_blocks_x();
            has_next = last_pass && number < p.grid.count;
            tile next = find_tile(p.grid, number);
            list<Passes...>::each([&](auto pass) {
                if (pass.number == last_pass && has_next) copy_inputs(p, next);
                run_pass<decltype(pass)>(p, own);
            });
            own = next;
        }
    }

    static constexpr kg_cuda_chain describe(const void *kernel, const kg_chain_array_def *arrays,
                                            const kg_chain_strip_def *strips,
                                            const kg_chain_address_def *addresses) {
        return {kernel,
                &kg_cuda_chain_tiles_driver,
                arrays,
                strips,
                addresses,
                Arrays::count,
                Addresses,
                sizeof(parameters),
                threads,
                smallest_chain_tile,
                kg_can_start_early,
                Periodic};
    }
};

} // namespace kg
#endif
