/* The ways in which a warp combines a left and a right tile in shared memory into its totals, which it keeps
 * in registers.
 *
 * `Shape` has the types of the tiles and the warp's part of the result. A multiplier's `step` takes one pair
 * of tiles, and its `store` writes the totals to a matrix in shared memory. */
#ifndef KGEN_KERNEL_CUDA_MULTIPLIERS_H
#define KGEN_KERNEL_CUDA_MULTIPLIERS_H
#include <kgen/kernel/cuda/operands.h>

namespace kg {

/* Calls `visit(left, right)` with the two sides' `along_depth` as constants. */
template <class Visit> KG_INLINE void with_orders(const kg_cuda_contraction &plan, Visit visit) {
    auto with_left = [&](auto left) {
        if (plan.along_depth[KG_COLUMNS])
            visit(left, std::true_type{});
        else
            visit(left, std::false_type{});
    };
    if (plan.along_depth[KG_ROWS])
        with_left(std::true_type{});
    else
        with_left(std::false_type{});
}

struct synchronous {
    static constexpr int extra_buffers = 0;
    static KG_MEMBER void publish() {}
    static KG_MEMBER void end_step() {}
    static KG_MEMBER void drain() {}
};

/* For any term and monoid. A warp's lanes form a grid of 4 by 8, and each takes the outer product of a few
 * left and a few right operands. Neighbouring pairs of lanes read the same ones, which shared memory
 * broadcasts. */
template <class Stage, class Shape> struct plain_multiplier : synchronous {
    using state = typename Stage::state;
    static constexpr int down = Shape::warp_rows / 4, across = Shape::warp_columns / 8, count = down * across;
    /* The indices of the depth that are unrolled. */
    static constexpr int together = count * Stage::term_cost <= 128 && Shape::depth >= 16 ? 16
                                    : count * Stage::term_cost <= 512                     ? 4
                                                                                          : 1;
    state totals[count];

    /* A thread's operands of one side, which lie in runs of up to a vector. */
    template <class Operands, int Count, int Lanes> struct run_of {
        static constexpr int length = min(Count, sizeof(Operands) <= 4 ? 4 : sizeof(Operands) <= 8 ? 2 : 1);
        static KG_MEMBER unsigned place(unsigned lane, int i) {
            return i / length * length * Lanes + lane * length + i % length;
        }
        template <class Tile>
        static KG_MEMBER void read(Operands (&into)[Count], Tile &tile, unsigned first, unsigned lane, int k,
                                   bool along_depth) {
            KG_UNROLL
            for (int i = 0; i < Count; i += length) {
                if constexpr (Tile::keeps_order) {
                    KG_UNROLL
                    for (int v = 0; v < length; v++)
                        into[i + v] = {widened(*tile.at(first + place(lane, i + v), k, along_depth))};
                } else {
                    const auto run = *reinterpret_cast<const shared_run<Operands, length> *>(
                        tile.at(first + place(lane, i), k, false));
                    KG_UNROLL
                    for (int v = 0; v < length; v++) into[i + v] = run.items[v];
                }
            }
        }
    };
    using lefts = run_of<typename Stage::left_operands, down, 4>;
    using rights = run_of<typename Stage::right_operands, across, 8>;
    static KG_MEMBER unsigned lane_down() { return lane_in_warp() / 16 * 2 + lane_in_warp() % 2; }
    static KG_MEMBER unsigned lane_across() { return lane_in_warp() / 2 % 8; }

    template <class Buffer> KG_MEMBER void step(const parameters<Stage> &p, Buffer &buffer, int depth) {
        const auto &env = environment<Stage>(p);
        auto take = [&](int k) {
            typename Stage::left_operands left[down];
            typename Stage::right_operands right[across];
            lefts::read(left, buffer.left, Shape::first_row(), lane_down(), k,
                        p.contraction.along_depth[KG_ROWS]);
            rights::read(right, buffer.right, Shape::first_column(), lane_across(), k,
                         p.contraction.along_depth[KG_COLUMNS]);
            KG_UNROLL
            for (int i = 0; i < count; i++) {
                /* Going back and forth lets each instruction reuse an operand of the one before. */
                const int row = i / across, column = row % 2 ? across - 1 - i % across : i % across;
                totals[row * across + column] =
                    Stage::accumulate(env, totals[row * across + column], left[row], right[column]);
            }
        };
        int k = 0;
        if constexpr (together > 1) {
            KG_NO_UNROLL
            for (; k + together <= depth && k < Shape::depth; k += together) {
                KG_UNROLL
                for (int i = 0; i < together; i++) take(k + i);
            }
        }
        KG_NO_UNROLL
        for (; k < depth && k < Shape::depth; k++) take(k);
    }

    template <class Matrix> KG_MEMBER void store(Matrix &matrix) const {
        KG_UNROLL
        for (int i = 0; i < count; i += rights::length) {
            shared_run<state, rights::length> run;
            KG_UNROLL
            for (int v = 0; v < rights::length; v++) run.items[v] = totals[i + v];
            state &first = matrix[Shape::first_row() + lefts::place(lane_down(), i / across)]
                                 [Shape::first_column() + rights::place(lane_across(), i % across)];
            reinterpret_cast<decltype(run) &>(first) = run;
        }
    }
};

/* The totals of tensor cores: blocks of 16 by 8, of which a lane has two pairs. */
template <class Stage, int Rows, int Columns> struct fragments {
    using state = typename Stage::state;
    using number = decltype(state::f0);
    static constexpr int down = Rows / 16, across = Columns / 8, count = 4 * down * across;
    state totals[count];

    /* Calls `multiply(c)` on the four totals of a block. */
    template <class Multiply> KG_MEMBER void update(int row, int column, Multiply multiply) {
        state *own = totals + 4 * (row * across + column);
        number c[] = {own[0].f0, own[1].f0, own[2].f0, own[3].f0};
        multiply(c);
        KG_UNROLL
        for (int i = 0; i < 4; i++) own[i].f0 = c[i];
    }

    template <class Matrix> KG_MEMBER void store_at(Matrix &matrix, unsigned row, unsigned column) const {
        KG_UNROLL
        for (int i = 0; i < count; i += 2) {
            state &first = matrix[row + i / 4 / across * 16 + i % 4 * 4 + lane_in_warp() / 4]
                                 [column + i / 4 % across * 8 + lane_in_warp() % 4 * 2];
            reinterpret_cast<shared_run<state, 2> &>(first) = {{totals[i], totals[i + 1]}};
        }
    }
};

template <class Stage, class Shape>
struct warp_fragments : fragments<Stage, Shape::warp_rows, Shape::warp_columns>, synchronous {
    template <class Matrix> KG_MEMBER void store(Matrix &matrix) const {
        this->store_at(matrix, Shape::first_row(), Shape::first_column());
    }
};

/* Sums of products of doubles, or of floats as TF32. */
template <class Stage, class Shape> struct wide_multiplier : warp_fragments<Stage, Shape> {
    using base = warp_fragments<Stage, Shape>;
    using number = typename base::number;

    template <class Buffer> KG_MEMBER void step(const parameters<Stage> &p, Buffer &buffer, int) {
        with_orders(p.contraction, [&](auto left_order, auto right_order) {
            KG_UNROLL
            for (int k = 0; k < Shape::depth; k += 8) {
                auto read = [&](auto &tile, unsigned first, int later, bool along_depth) {
                    return kg_as_factor(
                        tile.at(first + lane_in_warp() / 4, k + 4 * later + lane_in_warp() % 4, along_depth)
                            ->f0);
                };
                number left[base::down][4], right[base::across][2];
                KG_UNROLL
                for (int i = 0; i < 4 * base::down; i++)
                    left[i / 4][i % 4] = read(buffer.left, Shape::first_row() + i / 4 * 16 + i % 2 * 8,
                                              i / 2 % 2, left_order.value);
                KG_UNROLL
                for (int j = 0; j < 2 * base::across; j++)
                    right[j / 2][j % 2] =
                        read(buffer.right, Shape::first_column() + j / 2 * 8, j % 2, right_order.value);
                KG_UNROLL
                for (int i = 0; i < base::down * base::across; i++) {
                    const int row = i % base::down, column = i / base::down;
                    this->update(row, column, [&](number *c) { kg_mma(c, left[row], right[column]); });
                }
            }
        });
    }
};

template <class Stage> constexpr bool is_brain = std::is_same_v<typename Stage::factor, kg_bf16>;

/* Loads 16 rows or columns by 16 of the depth, in the order of registers that mma takes for that side. */
template <int Side, bool AlongDepth, class Tile>
KG_INLINE void read_halves(uint32_t (&into)[4], Tile &tile, unsigned first, unsigned k) {
    const unsigned line = lane_in_warp() % 8, odd = lane_in_warp() & 8, later = lane_in_warp() / 16 * 8;
    first += Side == KG_ROWS ? odd : later;
    k += Side == KG_ROWS ? later : odd;
    kg_load_matrices<!AlongDepth>(
        into, tile.at(first + (AlongDepth ? line : 0), k + (AlongDepth ? 0 : line), AlongDepth));
}

/* Sums of products of halves, by mma.sync. */
template <class Stage, class Shape> struct half_multiplier : warp_fragments<Stage, Shape> {
    using base = warp_fragments<Stage, Shape>;

    template <class Buffer> KG_MEMBER void step(const parameters<Stage> &p, Buffer &buffer, int) {
        with_orders(p.contraction, [&](auto left_order, auto right_order) {
            KG_UNROLL
            for (int k = 0; k < Shape::depth; k += 16) {
                uint32_t left[base::down][4], right[base::across / 2][4];
                KG_UNROLL
                for (int i = 0; i < base::down; i++)
                    read_halves<KG_ROWS, left_order.value>(left[i], buffer.left, Shape::first_row() + 16 * i,
                                                           k);
                KG_UNROLL
                for (int j = 0; j < base::across / 2; j++)
                    read_halves<KG_COLUMNS, right_order.value>(right[j], buffer.right,
                                                               Shape::first_column() + 16 * j, k);
                KG_UNROLL
                for (int i = 0; i < base::down * base::across; i++) {
                    const int row = i / base::across, column = i % base::across;
                    const uint32_t *pair = right[column / 2] + column % 2 * 2;
                    this->update(row, column, [&](float *c) {
                        kg_mma_halves<is_brain<Stage>>(c, left[row], pair[0], pair[1]);
                    });
                }
            }
        });
    }
};

/* The same by wgmma, for tiles of 128 by 256. A step goes on while the block loads a later one, so it holds
 * its buffer for longer. */
template <class Stage, class Shape> struct warpgroup_multiplier : fragments<Stage, 16, 256> {
    static constexpr int extra_buffers = 1;
    static constexpr bool brain = is_brain<Stage>;

    static KG_MEMBER void publish() { kg_publish_tiles<brain>(); }
    template <class Buffer> KG_MEMBER void step(const parameters<Stage> &p, Buffer &buffer, int) {
        auto &c = reinterpret_cast<float(&)[128]>(this->totals);
        const uint64_t left = kg_tile_descriptor(buffer.left.lines[warp_in_block() / 4 * 64]),
                       right = kg_tile_descriptor(buffer.right.lines);
        with_orders(p.contraction, [&](auto left_order, auto right_order) {
            /* A descriptor counts in vectors. 16 indices of the depth are 2 of those, or 16 lines. */
            constexpr int left_step = left_order.value ? 2 : 128, right_step = right_order.value ? 2 : 128;
            kg_begin_wgmmas<brain>();
            KG_UNROLL
            for (int k = 0; k < Shape::depth / 16; k++)
                kg_wgmma<brain, left_order.value, right_order.value>(c, left + k * left_step,
                                                                     right + k * right_step);
            kg_commit_wgmmas<brain>();
        });
    }
    static KG_MEMBER void end_step() { kg_await_wgmmas<extra_buffers>(); }
    KG_MEMBER void drain() {
        kg_await_wgmmas<extra_buffers - 1>();
        KG_UNROLL
        for (auto &total : this->totals) kg_pin(total.f0);
    }
    template <class Matrix> KG_MEMBER void store(Matrix &matrix) const {
        this->store_at(matrix, warp_in_block() * 16, 0);
    }
};

} // namespace kg
#endif
