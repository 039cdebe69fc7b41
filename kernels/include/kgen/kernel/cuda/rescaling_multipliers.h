/* The two ways in which a block of rescaling.h multiplies its queries by a tile of keys, and the resulting
 * weights by a tile of values. Lines have up to `Width` elements.
 *
 * A thread holds `score(r, n)` and `sum(r, n)` for its rows `row(r)`, keys `key(n)` and columns `column(n)`.
 * The lanes that differ in the bits of `team` share its rows. `start` takes the first tile's first key.
 * `step` takes that of this tile and the next, and calls `weigh(factors)`, which turns scores into weights
 * and says by what each row's sums shrink. */
#ifndef KGEN_KERNEL_CUDA_RESCALING_MULTIPLIERS_H
#define KGEN_KERNEL_CUDA_RESCALING_MULTIPLIERS_H
#include <kgen/kernel/cuda/multipliers.h>
#include <kgen/kernel/cuda/rescaling_operands.h>

namespace kg {

/* For any term. A warp's lanes form a grid of 4 by 8, and its weights pass through shared memory. */
template <class Stage, int Width, bool OnHopper> struct plain_attention {
    using space = rescaled_space<Stage>;
    static constexpr int rows = 128, keys = OnHopper ? 64 : 32, own_rows = 512 / Width, own_keys = keys / 8,
                         own_columns = Width / 8;
    static constexpr int warp_rows = 4 * own_rows, threads = rows / warp_rows * KG_WARP,
                         resident = 256 / threads;
    static constexpr unsigned team = 14;
    static constexpr int flushed_keys = flushed_depth;
    using run = shared_run<float, 4>;

    /* The padding spreads neighbouring lines over the banks. */
    struct memory {
        alignas(16) float queries[rows][Width + 4], key_lines[keys][Width + 4];
        alignas(16) float values[space::has_values ? keys : 1][Width];
        alignas(16) float weights[threads / KG_WARP][space::has_values ? keys : 1][warp_rows + 4];
    };
    static KG_MEMBER memory &shared() { return *reinterpret_cast<memory *>(kg_tile_memory()); }

    float scores[own_rows][own_keys], sums[own_rows][own_columns];

    static KG_MEMBER unsigned lane_down() { return lane_in_warp() / 16 * 2 + lane_in_warp() % 2; }
    static KG_MEMBER unsigned lane_across() { return lane_in_warp() / 2 % 8; }
    static KG_MEMBER unsigned row(int r) { return warp_in_block() * warp_rows + 4 * r + lane_down(); }
    static KG_MEMBER unsigned key(int n) { return 8 * n + lane_across(); }
    static KG_MEMBER unsigned column(int n) { return n / 4 * 32 + lane_across() * 4 + n % 4; }
    KG_MEMBER float &score(int r, int n) { return scores[r][n]; }
    KG_MEMBER float &sum(int r, int n) { return sums[r][n]; }

    template <int Which, int Lines, int Pitch>
    static KG_MEMBER void load(const parameters<Stage> &p, const cursor<Stage> &problem, uint32_t first,
                               float (&tile)[Lines][Pitch]) {
        rescaled_operand<Stage, Which>(p, problem)
            .template load<Lines, Width, threads>(first, [&](unsigned line, unsigned place, unsigned later) {
                return &tile[line + later][place];
            });
        kg_commit_copies();
    }

    KG_MEMBER void start(const parameters<Stage> &p, const cursor<Stage> &problem, uint32_t first_row,
                         uint32_t first) {
        load<KG_QUERIES>(p, problem, first_row, shared().queries);
        load<KG_KEYS>(p, problem, first, shared().key_lines);
    }

    template <int Count> KG_MEMBER void accumulate(const parameters<Stage> &p, unsigned k) {
        using items = shared_run<float, Count>;
        items queries[own_rows];
        KG_UNROLL
        for (int r = 0; r < own_rows; r++)
            queries[r] = reinterpret_cast<const items &>(shared().queries[row(r)][k]);
        KG_UNROLL
        for (int n = 0; n < own_keys; n++) {
            const items own = reinterpret_cast<const items &>(shared().key_lines[key(n)][k]);
            KG_UNROLL
            for (int i = 0; i < Count * own_rows; i++) {
                const int r = i % own_rows, v = i / own_rows;
                scores[r][n] = Stage::accumulate(p.env, scores[r][n], queries[r].items[v], own.items[v]);
            }
        }
    }

    KG_MEMBER void add_weighted_values(const float (&factors)[own_rows]) {
        auto &weights = shared().weights[warp_in_block()];
        KG_UNROLL
        for (int i = 0; i < own_keys * own_rows; i += 4) {
            const int n = i / own_rows, r = i % own_rows;
            reinterpret_cast<run &>(weights[key(n)][4 * r + 4 * lane_down()]) = {
                {scores[r][n], scores[r + 1][n], scores[r + 2][n], scores[r + 3][n]}};
        }
        KG_UNROLL
        for (int i = 0; i < own_rows * own_columns; i++)
            sums[i / own_columns][i % own_columns] *= factors[i / own_columns];
        kg_sync_warp();
        KG_UNROLL_BY(8)
        for (int j = 0; j < keys; j++) {
            run own[own_rows / 4], values[own_columns / 4];
            KG_UNROLL
            for (int r = 0; r < own_rows; r += 4)
                own[r / 4] = reinterpret_cast<const run &>(weights[j][4 * r + 4 * lane_down()]);
            KG_UNROLL
            for (int n = 0; n < own_columns; n += 4)
                values[n / 4] = reinterpret_cast<const run &>(shared().values[j][column(n)]);
            KG_UNROLL
            for (int i = 0; i < own_rows * own_columns; i++) {
                const int r = i / own_columns,
                          n = r % 2 ? own_columns - 1 - i % own_columns : i % own_columns;
                sums[r][n] = kg_fma_f32(own[r / 4].items[r % 4], values[n / 4].items[n % 4], sums[r][n]);
            }
        }
    }

    /* The values arrive during the first product, and the next keys during the second. */
    template <class Weigh>
    KG_MEMBER void step(const parameters<Stage> &p, const cursor<Stage> &problem, uint32_t first,
                        uint32_t next, Weigh weigh) {
        kg_await_copies<0>();
        kg_sync_block();
        if constexpr (space::has_values) load<KG_VALUES>(p, problem, first, shared().values);
        KG_UNROLL
        for (int i = 0; i < own_rows * own_keys; i++) scores[i / own_keys][i % own_keys] = 0;
        const uint32_t depth = space::length(p, space::depth);
        uint32_t k = 0;
        KG_UNROLL_BY(2)
        for (; k + 4 <= depth; k += 4) accumulate<4>(p, k);
        KG_NO_UNROLL
        for (; k < depth; k++) accumulate<1>(p, k);
        kg_await_copies<0>();
        kg_sync_block();
        if (next < space::length(p, space::keys)) load<KG_KEYS>(p, problem, next, shared().key_lines);
        float factors[own_rows];
        weigh(factors);
        if constexpr (space::has_values) add_weighted_values(factors);
    }
    static KG_MEMBER void finish() { kg_await_copies<0>(); }
};

/* For products of halves, on tensor cores. A warp has 16 rows, whose queries and weights stay in its
 * registers. A step multiplies the queries and the weights of the step before, and then computes new weights.
 */
template <class Stage, int Rows, int Width, bool OnHopper> struct half_attention {
    using space = rescaled_space<Stage>;
    using half = typename Stage::factor;
    static constexpr bool brain = is_brain<Stage>;
    /* A weight that the spec does not round is the sum of three of bf16. */
    static constexpr int parts =
        std::is_same_v<typename Stage::sum_weight, half> || !space::has_values ? 1 : 3;
    static constexpr int rows = Rows, keys = OnHopper && Width == 128 && Rows == 128 && parts == 1 ? 128 : 64,
                         own_rows = 2, own_keys = keys / 4, own_columns = Width / 4;
    static constexpr int threads = 2 * rows, resident = (Width == 64 && parts == 1 ? 2 : 1) + (Rows == 64);
    /* In a block that has a multiprocessor to itself, the second four warps meet the barrier in the middle of
     * their step. So one half has the tensor cores while the other computes weights. The shuffle shows the
     * compiler that a warp's lanes agree. */
    const bool is_staggered = resident == 1 && kg_shuffle(warp_in_block(), 0) >= 4;
    static constexpr unsigned team = 3;
    static constexpr int flushed_keys = 8 * flushed_depth;

    using block = swizzled_tile<half, 64>;
    /* The queries first pass through the second buffer. */
    struct memory {
        block buffers[2][2 * keys / 64][Width / 64]; /* keys, then values */
    };
    KG_MEMBER auto *buffer(unsigned later) const {
        return reinterpret_cast<memory *>(kg_tile_memory())->buffers[turn ^ later];
    }

    float scores[keys / 64][32], sums[Width / 64][32];
    uint32_t queries[Width / 16][4], weights[parts][keys / 16][4] = {};
    unsigned turn = 0;

    static KG_MEMBER unsigned row(int r) { return warp_in_block() * 16 + lane_in_warp() / 4 + 8 * r; }
    static KG_MEMBER unsigned key(int n) { return n / 2 * 8 + lane_in_warp() % 4 * 2 + n % 2; }
    static KG_MEMBER unsigned column(int n) { return key(n); }
    KG_MEMBER float &score(int r, int n) { return scores[n / 16][n % 16 / 2 * 4 + 2 * r + n % 2]; }
    KG_MEMBER float &sum(int r, int n) { return sums[n / 16][n % 16 / 2 * 4 + 2 * r + n % 2]; }

    static KG_MEMBER half *at(block (*tile)[Width / 64], unsigned line, unsigned place) {
        return tile[line / 64][place / 64].at(line % 64, place % 64, true);
    }
    template <int Which, int Lines>
    static KG_MEMBER void load(const parameters<Stage> &p, const cursor<Stage> &problem, uint32_t first,
                               block (*tile)[Width / 64]) {
        rescaled_operand<Stage, Which>(p, problem)
            .template load<Lines, Width, threads>(first, [=](unsigned line, unsigned place, unsigned later) {
                return at(tile + later / 64, line, place) + later % 64 * 64;
            });
    }
    /* The keys from `next` on, and the values from `first` on. */
    static KG_MEMBER void load_step(const parameters<Stage> &p, const cursor<Stage> &problem, uint32_t first,
                                    uint32_t next, block (*into)[Width / 64]) {
        if (next < space::length(p, space::keys)) load<KG_KEYS, keys>(p, problem, next, into);
        if constexpr (space::has_values) load<KG_VALUES, keys>(p, problem, first, into + keys / 64);
        kg_commit_copies();
    }
    static KG_MEMBER void await_tiles() {
        kg_await_copies<0>();
        if constexpr (kg_has_warpgroups) kg_publish_tiles<brain>();
        kg_meet_block();
    }

    KG_MEMBER void start(const parameters<Stage> &p, const cursor<Stage> &problem, uint32_t first_row,
                         uint32_t first) {
        load<KG_QUERIES, rows>(p, problem, first_row, buffer(1));
        load_step(p, problem, space::length(p, space::keys), first, buffer(0));
        await_tiles();
        KG_UNROLL
        for (int k = 0; k < Width / 16; k++)
            kg_load_matrices<false>(queries[k], at(buffer(1), warp_in_block() * 16 + lane_in_warp() % 16,
                                                   16 * k + lane_in_warp() / 16 * 8));
        kg_sync_block();
    }

    /* Adds the product of `left` and 16 places of a block's lines, or with `!AlongDepth` 16 of its lines. */
    template <bool AlongDepth>
    static KG_MEMBER void multiply(float (&c)[32], const uint32_t (&left)[4], block &right, int k,
                                   bool adds) {
        if constexpr (kg_has_warpgroups) {
            const uint64_t lines = kg_tile_descriptor(&right) + k * (AlongDepth ? 2 : 128);
            if (adds)
                kg_wgmma_from_registers<brain, AlongDepth, true>(c, left, lines);
            else
                kg_wgmma_from_registers<brain, AlongDepth, false>(c, left, lines);
        } else {
            KG_UNROLL
            for (float &total : c) total = adds ? total : 0;
            KG_UNROLL
            for (int j = 0; j < 4; j++) {
                uint32_t pairs[4];
                read_halves<KG_COLUMNS, AlongDepth>(pairs, right, 16 * j, 16 * k);
                kg_mma_halves<brain>(c + 8 * j, left, pairs[0], pairs[1]);
                kg_mma_halves<brain>(c + 8 * j + 4, left, pairs[2], pairs[3]);
            }
        }
    }
    static KG_MEMBER void begin() {
        if constexpr (kg_has_warpgroups) kg_begin_wgmmas<brain>();
    }
    static KG_MEMBER void commit() {
        if constexpr (kg_has_warpgroups) kg_commit_wgmmas<brain>();
    }
    /* Waits until these totals are final. */
    template <int Blocks> static KG_MEMBER void await(KG_UNUSED float (&totals)[Blocks][32]) {
        if constexpr (kg_has_warpgroups) {
            kg_await_wgmmas<0>();
            KG_UNROLL
            for (int i = 0; i < 32 * Blocks; i++) kg_pin(totals[i / 32][i % 32]);
        }
    }

    KG_MEMBER void add_weighted_values() {
        KG_UNROLL
        for (int i = 0; i < parts * keys / 16 * Width / 64; i++) {
            const int c = i % (Width / 64), k = i / (Width / 64) % (keys / 16),
                      part = i / (Width / 64 * keys / 16);
            multiply<false>(sums[c], weights[part][k], buffer(0)[keys / 64 + k / 4][c], k % 4, true);
        }
        commit();
    }

    /* Each part leaves some of the weight to the next. One of 0 or less would turn an infinite value to NaN.
     */
    KG_MEMBER void pack_weights() {
        KG_UNROLL
        for (int i = 0; i < keys / 2; i += 2) {
            float low = scores[i / 32][i % 32], high = scores[i / 32][i % 32 + 1];
            KG_UNROLL
            for (int part = 0; part < parts; part++) {
                const float share = part + 1 < parts ? 1 - 0x1p-7F : 1;
                const uint32_t pair = weights[part][i / 8][i % 8 / 2] =
                    rounded_pair<half>(low * share, high * share);
                low -= half_of<half>(pair, 0);
                high -= half_of<half>(pair, 1);
            }
        }
    }

    template <class Weigh>
    KG_MEMBER void step(const parameters<Stage> &p, const cursor<Stage> &problem, uint32_t first,
                        uint32_t next, Weigh weigh) {
        load_step(p, problem, first, next, buffer(1));
        begin();
        if constexpr (space::has_values) add_weighted_values();
        /* Where registers are few, the scores take those of the weights. */
        if constexpr (space::has_values && resident > 1 && rows == 128) {
            await(sums);
            begin();
        }
        KG_UNROLL
        for (int i = 0; i < keys / 64 * Width / 16; i++) {
            const int n = i % (keys / 64), k = i / (keys / 64);
            multiply<true>(scores[n], queries[k], buffer(0)[n][k / 4], k % 4, k > 0);
        }
        commit();
        await(scores);
        if constexpr (space::has_values) await(sums);
        turn ^= 1;
        if (is_staggered) await_tiles();
        float factors[own_rows];
        weigh(factors);
        if constexpr (space::has_values) {
            KG_UNROLL
            for (int i = 0; i < own_rows * own_columns; i++) sum(i % 2, i / 2) *= factors[i % 2];
            pack_weights();
        }
        if (!is_staggered) await_tiles();
    }

    KG_MEMBER void finish() {
        if constexpr (space::has_values) {
            begin();
            add_weighted_values();
            await(sums);
        }
    }
};

} // namespace kg
#endif
