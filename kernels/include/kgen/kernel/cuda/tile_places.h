/* Where a block of a contraction works: its tile of the result, its part of the depth, and the addresses of
 * an index along one of the four dimensions (kernels/stage/contraction.h). */
#ifndef KGEN_KERNEL_CUDA_TILE_PLACES_H
#define KGEN_KERNEL_CUDA_TILE_PLACES_H
#include <kgen/kernel/cuda/registers.h>

namespace kg {

template <class Stage> KG_INLINE uint32_t live_size(const parameters<Stage> &p, int name) {
    const kg_cuda_dimension &dimension = p.contraction.dimensions[name];
    return dimension.rank ? uint32_t(kg_live(p.axes[dimension.axes[0]].extent)) * dimension.faster : 1;
}

/* Moves a cursor to an index of a dimension. */
template <class Stage>
KG_INLINE cursor<Stage> moved_along(const parameters<Stage> &p, cursor<Stage> at, int name, uint32_t index) {
    const kg_cuda_dimension &dimension = p.contraction.dimensions[name];
    KG_NO_UNROLL
    for (int a = dimension.rank - 1; a >= 0; a--) {
        const kg_cuda_divisor &length = p.axes[dimension.axes[a]].tiles;
        const uint32_t rest = divide(index, length);
        at.advance(p, KG_CUDA_STRIDES + dimension.axes[a], index - rest * length.value);
        index = rest;
    }
    return at;
}

template <class Stage> KG_INLINE uint32_t part_begin(const parameters<Stage> &p) {
    return kg_block_y() * p.contraction.part_depth;
}
template <class Stage> KG_INLINE uint32_t part_length(const parameters<Stage> &p) {
    const uint32_t begin = part_begin<Stage>(p), end = live_size<Stage>(p, KG_DEPTH);
    return end <= begin ? 0 : end - begin < p.contraction.part_depth ? end - begin : p.contraction.part_depth;
}

struct tile_place {
    uint32_t product, first[2], size[2];
    bool is_live; /* no count puts it past the end */

    /* Blocks go down bands of a few tiles, so that those that run together share operands in the L2 cache. */
    template <class Stage>
    static KG_MEMBER tile_place of(const parameters<Stage> &p, uint32_t rows, uint32_t columns) {
        constexpr uint32_t band = 8;
        const uint32_t down = p.contraction.tiles[KG_ROWS], across = p.contraction.tiles[KG_COLUMNS];
        const uint32_t product = kg_block_x() / (down * across),
                       number = kg_block_x() - product * down * across;
        const uint32_t top = number / across / band * band, height = down - top < band ? down - top : band,
                       rest = number - top * across;
        tile_place own{product,
                       {(top + rest % height) * rows, rest / height * columns},
                       {live_size<Stage>(p, KG_ROWS), live_size<Stage>(p, KG_COLUMNS)},
                       false};
        own.is_live = product < live_size<Stage>(p, KG_PRODUCTS) && own.has(0, 0);
        return own;
    }
    KG_MEMBER bool has(unsigned row, unsigned column) const {
        return first[KG_ROWS] + row < size[KG_ROWS] && first[KG_COLUMNS] + column < size[KG_COLUMNS];
    }
};

/* Where the block leaves a total of its part. */
template <class Stage>
KG_INLINE auto &partial_total(const parameters<Stage> &p, const tile_place &own, unsigned row,
                              unsigned column) {
    const kg_cuda_contraction &plan = p.contraction;
    const uint32_t top =
        (kg_block_y() * plan.sizes[KG_PRODUCTS] + own.product) * plan.sizes[KG_ROWS] + own.first[KG_ROWS];
    return kg_global<typename Stage::state>(
        plan.partial_totals)[(top + row) * plan.sizes[KG_COLUMNS] + own.first[KG_COLUMNS] + column];
}

} // namespace kg
#endif
