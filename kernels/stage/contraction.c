#include "kernels/stage/contraction.h"

static bool side_moves(const kg_stage *stage, const kg_space *space, kg_dimension_name side, int axis) {
    for (int k = 0; k < stage->load_count; k++)
        if (stage->side_loads[side] >> k & 1 && space->accesses[k].strides[axis]) return true;
    return false;
}

static kg_dimension_name dimension_of(const kg_stage *stage, const kg_space *space, int axis) {
    if (axis >= space->outer_rank) return KG_DEPTH;
    bool left = side_moves(stage, space, KG_ROWS, axis), right = side_moves(stage, space, KG_COLUMNS, axis);
    return left == right ? KG_PRODUCTS : left ? KG_ROWS : KG_COLUMNS;
}

bool kg_find_dimensions(const kg_stage *stage, const kg_space *space,
                        kg_dimension dimensions[KG_DIMENSIONS]) {
    for (int d = 0; d < KG_DIMENSIONS; d++) dimensions[d] = (kg_dimension){.size = 1};
    for (int counted = 1; counted >= 0; counted--)
        for (int a = 0; a < space->outer_rank + space->inner_rank; a++) {
            if ((space->axes[a].count != NULL) != counted) continue;
            kg_dimension *dimension = &dimensions[dimension_of(stage, space, a)];
            if (counted && dimension->rank) return false;
            dimension->axes[dimension->rank++] = (uint8_t)a;
            dimension->size = kg_length_product(dimension->size, space->axes[a].capacity);
        }
    return true;
}
