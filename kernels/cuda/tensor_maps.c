/* Describes the two operands of a contraction to Hopper's copy engine, the tensor memory accelerator. Each
 * must be a plain matrix, or a batch of those. kgen/kernel/cuda/mapped_tiles.h has the kernel's side. */
#include "kernels/cuda/planner.h"
#include "kernels/stage/contraction.h"
#include "platform/driver.h"

static int64_t stride_along(const kg_space_access *access, const kg_dimension *dimension) {
    return dimension->rank ? access->strides[dimension->axes[0]] : 0;
}

static bool map_operand(kg_cuda_launch *l, const kg_cuda_tile *tile, int side,
                        const kg_dimension *dimensions) {
    kg_cuda_contraction *plan = &l->contraction;
    if (!plan->vectors[side]) return false;
    const kg_space_access *access = &l->space.accesses[l->kernels->tiles->copied[side]];
    bool along_depth = plan->along_depth[side];
    const kg_dimension *fast = &dimensions[along_depth ? KG_DEPTH : side],
                       *slow = &dimensions[along_depth ? side : KG_DEPTH];
    int64_t line = stride_along(access, slow), matrix = stride_along(access, &dimensions[KG_PRODUCTS]);
    plan->is_batched[side] = matrix != 0;
    kg_tensor tensor = {
        access->base,
        (int)access->size,
        {(uint64_t)fast->size, (uint64_t)slow->size, matrix ? (uint64_t)dimensions[KG_PRODUCTS].size : 1},
        {(uint64_t)line, (uint64_t)(matrix ? matrix : line)},
        {tile->boxes[along_depth][0], tile->boxes[along_depth][1], 1}};
    return line > 0 && matrix >= 0 && kg_cuda->map_tensor(l->tensor_maps[side].words, &tensor);
}

bool kg_map_operands(kg_cuda_launch *l, const kg_cuda_tile *tile, const kg_dimension *dimensions) {
    for (int name = 0; name < KG_DIMENSIONS; name++)
        if (dimensions[name].rank > 1 ||
            (dimensions[name].rank && l->space.axes[dimensions[name].axes[0]].count))
            return false;
    return map_operand(l, tile, KG_ROWS, dimensions) && map_operand(l, tile, KG_COLUMNS, dimensions);
}
