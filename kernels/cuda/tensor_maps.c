/* Describes the two factors of a product of halves to Hopper's copy engine, the tensor memory accelerator.
 * Each must be a plain matrix, or a batch of those. kgen/kernel/cuda/mapped_tiles.h has the kernel's side. */
#include "kernels/cuda/planner.h"
#include "kernels/stage/contraction.h"
#include "platform/driver.h"

static int64_t stride_along(const kg_space_access *access, const kg_dimension *dimension) {
    return dimension->rank ? access->strides[dimension->axes[0]] : 0;
}

static bool map_factor(kg_cuda_launch *l, int side, const kg_dimension *dimensions) {
    kg_cuda_contraction *plan = &l->contraction;
    if (!plan->vectors[side]) return false;
    const kg_space_access *access = &l->space.accesses[l->kernels->tiles->copied[side]];
    const kg_dimension *fast = &dimensions[plan->along_depth[side] ? KG_DEPTH : side],
                       *slow = &dimensions[plan->along_depth[side] ? side : KG_DEPTH];
    int64_t line = stride_along(access, slow), matrix = stride_along(access, &dimensions[KG_PRODUCTS]);
    plan->is_batched[side] = matrix != 0;
    if (line <= 0 || matrix < 0) return false;
    return kg_cuda->map_halves(l->tensor_maps[side].words, access->base,
                               (const uint64_t[]){(uint64_t)fast->size, (uint64_t)slow->size,
                                                  matrix ? (uint64_t)dimensions[KG_PRODUCTS].size : 1},
                               (const uint64_t[]){(uint64_t)line, (uint64_t)(matrix ? matrix : line)});
}

bool kg_map_factors(kg_cuda_launch *l, const kg_dimension *dimensions) {
    for (int name = 0; name < KG_DIMENSIONS; name++)
        if (dimensions[name].rank > 1 ||
            (dimensions[name].rank && l->space.axes[dimensions[name].axes[0]].count))
            return false;
    return map_factor(l, KG_ROWS, dimensions) && map_factor(l, KG_COLUMNS, dimensions);
}
