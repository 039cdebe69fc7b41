/* What both back ends make of a stage and a bound call: its environment and its index space. */
#ifndef KGEN_KERNELS_STAGE_SPACE_H
#define KGEN_KERNELS_STAGE_SPACE_H
#include "runtime/call/call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Writes the faults and every capture into `environment`, which has stage->environment_size bytes. */
void kg_fill_environment(const kg_call *call, const kg_stage *stage, void *environment);

/* The product of the capacities of an operand's own axes, without the batch. */
static inline int64_t kg_operand_capacity(const kg_call *call, int operand) {
    const kg_operand_def *def = &call->variant->operands[operand];
    int64_t size = 1;
    for (int d = 0; d < def->rank; d++)
        size = kg_length_product(size, kg_call_extent(call, def->lengths[d]).capacity);
    return size;
}

/* ---- A stage's index space, with the batch in it. */
#define KG_MAX_SPACE_AXES (KG_MAX_DIMS + KG_MAX_STAGE_AXES + 1) /* one more for an empty group */

/* At an index, an access is at base + the sum of strides[a] * index[a]. That is an address in bytes, or for a
 * position, the integer that the body reads. */
typedef struct kg_space_access {
    int64_t base;
    int64_t size; /* of an element, in bytes; 0 for a position */
    int64_t strides[KG_MAX_SPACE_AXES];
} kg_space_access;

/* The outer axes, then the inner ones, each group slowest first. A group is sorted by its real strides,
 * unless it is a filter's, whose order matters. It loses its axes of length 1, and neighbours are coalesced
 * where every access allows. An axis with a count is never dropped or coalesced. Each group keeps at least
 * one axis, of length 1 if need be, but maps, segments and scatters have no inner group. */
typedef struct kg_space {
    int outer_rank, inner_rank, access_count;
    int64_t outer_size, inner_size; /* products of capacities; INT64_MAX on overflow; 1 for no group */
    const void *environment;        /* on the CPU, for locating gathered rows */
    kg_extent axes[KG_MAX_SPACE_AXES];
    kg_space_access accesses[KG_MAX_ACCESSES]; /* as in kg_stage.accesses */
} kg_space;

static inline bool kg_is_gathered(const kg_stage *stage, int access) {
    return access < stage->load_count && access >= stage->load_count - stage->row_count;
}

static inline const kg_space_access *kg_keys_of(const kg_stage *stage, const kg_space *space) {
    return &space->accesses[space->access_count - stage->key_count];
}

static inline bool kg_keys_move(const kg_stage *stage, const kg_space *space, int axis) {
    for (int k = 0; k < stage->key_count; k++)
        if (kg_keys_of(stage, space)[k].strides[axis]) return true;
    return false;
}

/* The bytes by which an access moves along an axis, either way. One gathered row is far from the next. */
static inline uint64_t kg_distance(const kg_stage *stage, const kg_space *space, int access, int axis) {
    if (kg_is_gathered(stage, access) && kg_keys_move(stage, space, axis)) return INT32_MAX;
    int64_t stride = space->accesses[access].strides[axis];
    return stride < 0 ? 0 - (uint64_t)stride : (uint64_t)stride;
}

/* The accesses of a SORT's space. An absent one has size 0, but the keys stand in for absent values.
 * A key's address is that of its first word. */
enum { KG_SORT_KEYS, KG_SORT_VALUES, KG_SORT_SORTED, KG_SORT_ORDER, KG_SORT_ACCESSES };

/* Part of a stage's own axes: begin[a] <= index[a] < end[a]. */
typedef struct kg_box {
    int64_t begin[KG_MAX_STAGE_AXES], end[KG_MAX_STAGE_AXES];
} kg_box;

/* Whether an int32_t holds the offset of each element of operand `index` from its first. */
bool kg_has_32_bit_offsets(const kg_call *call, int index);

/* For a choice between two versions of a stage: cuts the space into the preferred version's box, and then
 * boxes for the fallback. Returns their number; or 0 if the fallback is to run alone, as when an interior
 * would have fewer than `smallest` elements. */
#define KG_MAX_BOXES (1 + 2 * KG_MAX_STAGE_AXES)
int kg_version_boxes(const kg_call *call, const kg_plan_node *choice, int64_t smallest,
                     kg_box boxes[KG_MAX_BOXES]);

/* Resolves the whole stage, or with `box` that part of it, in which case no axis may have a count. */
void kg_resolve_space(const kg_call *call, const kg_stage *stage, const kg_box *box, kg_space *space);

#ifdef __cplusplus
}
#endif
#endif
