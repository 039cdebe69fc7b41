/* From a tile and a thread index to the thread's addresses, and its mask of valid elements.
 *
 * A tile is a box whose sides are powers of 2. The host (kernels/cuda/tiling.c) assigns the bits of the
 * thread index to the axes, and says along which axis a thread's lanes lie and along which its vectors. That
 * one form covers contiguous, strided, transposed and stencil layouts, so no kernel is compiled for a
 * layout. */
#ifndef KGEN_KERNEL_CUDA_TILING_H
#define KGEN_KERNEL_CUDA_TILING_H
#include <kgen/kernel/cuda/stage.h>

namespace kg {

KG_INLINE uint32_t divide(uint32_t n, const kg_cuda_divisor &by) {
    return (kg_multiply_high(n, by.magic) + n) >> by.shift;
}

template <int Count> constexpr uint32_t low_bits = uint32_t((uint64_t(1) << Count) - 1);

/* The address of a thread's first element for each column of strides, and which of its elements are in range.
 */
template <class Stage> struct cursor {
    int64_t at[column_count<Stage>];
    uint32_t valid; /* bit vector * Lanes + lane; if any bit is set, so is bit 0 */
    bool whole;     /* no vector is partly valid */

    KG_MEMBER bool has(int element) const { return valid >> element & 1; }

    KG_MEMBER void advance(const map_parameters<Stage> &p, int row, int64_t steps) {
        KG_UNROLL
        for (int k = 0; k < column_count<Stage>; k++) at[k] += steps * p.rows[row][k];
    }

    /* The cursor of `Count` vectors, from vector `which` on. */
    template <int Lanes, int Count = 1>
    KG_MEMBER cursor vector(const map_parameters<Stage> &p, int which) const {
        cursor part = *this;
        part.advance(p, KG_CUDA_VECTOR_STEP, which);
        part.valid = valid >> which * Lanes & low_bits<Count * Lanes>;
        return part;
    }

    /* The cursor of one element, which must be valid. */
    template <int Lanes> KG_MEMBER cursor element(const map_parameters<Stage> &p, int which) const {
        cursor one = *this;
        one.advance(p, KG_CUDA_VECTOR_STEP, which / Lanes);
        one.advance(p, KG_CUDA_LANE_STEP, which % Lanes);
        one.valid = 1;
        one.whole = true;
        return one;
    }

    /* The cursor of the first `Kept` lanes of the first `Vectors` vectors. `Kept` is 1 or all. */
    template <int Vectors, int Lanes, int Kept> KG_MEMBER cursor narrowed() const {
        cursor part = *this;
        if constexpr (Kept == Lanes) {
            part.valid &= low_bits<Vectors * Lanes>;
        } else {
            part.valid = 0;
            part.whole = true;
            KG_UNROLL
            for (int u = 0; u < Vectors; u++) part.valid |= uint32_t(has(u * Lanes)) << u;
        }
        return part;
    }

    template <class... Groups>
    KG_MEMBER void start(KG_UNUSED const map_parameters<Stage> &p, accesses<Groups...>) {
        ((at[Groups::column] = p.bases[Groups::origin]), ...);
    }
};

template <class Stage> KG_INLINE cursor<Stage> origin(const map_parameters<Stage> &p) {
    cursor<Stage> first{{}, 1, true};
    first.start(p, every_access<Stage>{});
    return first;
}

/* The outer or the inner axes. */
template <class Stage, bool Inner> struct group {
    static constexpr int first = Inner ? Stage::outer_axes : 0;
    static constexpr int max_axes = Inner ? Stage::inner_axes : Stage::outer_axes;

    static KG_MEMBER const kg_cuda_tiling &tiling(const map_parameters<Stage> &p) {
        return Inner ? p.plan.inner : p.plan.outer;
    }

    /* The number of tiles that have elements. It is below the plan's if the slowest axis has a count. */
    static KG_MEMBER uint32_t live_tiles(const map_parameters<Stage> &p) {
        const kg_cuda_axis &slowest = p.axes[first];
        if (!slowest.extent.count) return tiling(p).tiles;
        return uint32_t(((kg_live(slowest.extent) - 1) >> slowest.span_bits) + 1) * tiling(p).tiles_per_slice;
    }

    /* Calls `visit(a, tile_on_axis, index)` for each axis, with this thread's first index in `tile`. */
    template <class Visit>
    static KG_MEMBER void walk(const map_parameters<Stage> &p, uint32_t tile, Visit visit) {
        auto step = [&](int a, uint32_t tile_on_axis) {
            const kg_cuda_axis &axis = p.axes[first + a];
            uint32_t thread_offset = (kg_thread() >> axis.thread_shift & axis.thread_mask) * axis.thread_step;
            visit(a, tile_on_axis, int64_t(tile_on_axis) << axis.span_bits | thread_offset);
        };
        if constexpr (max_axes > 1) {
            KG_NO_UNROLL
            for (int a = tiling(p).rank - 1; a > 0; a--) {
                const kg_cuda_divisor &tiles = p.axes[first + a].tiles;
                uint32_t rest = divide(tile, tiles);
                step(a, tile - rest * tiles.value);
                tile = rest;
            }
        }
        step(0, tile);
    }

    /* Offsets `from` to this thread's elements of `tile`. If `from` has no valid element, nor has the
     * result. */
    template <int Vectors, int Lanes>
    static KG_MEMBER cursor<Stage> locate(const map_parameters<Stage> &p, cursor<Stage> from, uint32_t tile) {
        bool full = true;
        walk(p, tile, [&](int a, uint32_t tile_on_axis, int64_t index) {
            full &= tile_on_axis < p.axes[first + a].full_tiles;
            from.advance(p, KG_CUDA_STRIDES + first + a, index);
        });
        from.whole = true;
        if (from.valid)
            from.valid = full ? low_bits<Vectors * Lanes> : trim<Vectors, Lanes>(p, tile, from.whole);
        return from;
    }

    /* The mask of this thread's valid elements, in a tile that may cross an edge of the space. */
    template <int Vectors, int Lanes>
    static KG_MEMBER uint32_t trim(const map_parameters<Stage> &p, uint32_t tile, bool &whole) {
        const kg_cuda_tiling &t = tiling(p);
        constexpr int plenty = 1 << 30;
        bool inside = true;
        int lanes_left = plenty, vectors_left = plenty;
        walk(p, tile, [&](int a, uint32_t, int64_t index) {
            int64_t left = kg_live(p.axes[first + a].extent) - index;
            inside &= left > 0;
            int near = left < plenty ? int(left) : plenty;
            if (max_axes == 1 || a == t.lane_axis) lanes_left = near;
            if (max_axes == 1 || a == t.vector_axis) vectors_left = near;
        });
        if (!inside) return 0;
        if (Vectors * Lanes == 1 || (lanes_left > t.lane_reach && vectors_left > t.vector_reach))
            return low_bits<Vectors * Lanes>;

        uint32_t valid = 0;
        KG_NO_UNROLL
        for (int vector = 0; vector < Vectors && vector << t.vector_bits < vectors_left; vector++) {
            int left = lanes_left - (t.lane_axis == t.vector_axis ? vector << t.vector_bits : 0);
            int lanes = ((left - 1) >> t.lane_bits) + 1;
            whole &= lanes >= Lanes;
            valid |= (lanes < Lanes ? (1u << lanes) - 1 : low_bits<Lanes>) << vector * Lanes;
        }
        return valid;
    }
};

template <class Stage> using outer = group<Stage, false>;
template <class Stage> using inner = group<Stage, true>;

/* This thread's one element of an outer tile. */
template <class Stage> KG_INLINE cursor<Stage> outer_element(const map_parameters<Stage> &p, uint32_t tile) {
    return outer<Stage>::template locate<1, 1>(p, origin(p), tile);
}

/* The mask of all elements, from those of the vectors and of each vector's lanes. */
template <int Vectors, int Lanes> KG_INLINE uint32_t crossed(uint32_t vectors, uint32_t lanes) {
    uint32_t first_lanes = 0;
    KG_UNROLL
    for (int u = 0; u < Vectors; u++) first_lanes |= (vectors >> u & 1) << u * Lanes;
    return lanes * first_lanes;
}

/* A cursor with one vector of an inner tile from each of this thread's `rows`. */
template <int Rows, int Lanes, class Stage>
KG_INLINE cursor<Stage> vector_of_each(const map_parameters<Stage> &p, const cursor<Stage> &rows,
                                       uint32_t tile) {
    cursor<Stage> at = inner<Stage>::template locate<1, Lanes>(p, rows, tile);
    at.valid = crossed<Rows, Lanes>(rows.valid, at.valid);
    return at;
}

} // namespace kg
#endif
