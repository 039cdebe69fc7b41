/* Resolves a stage's symbolic accesses into base addresses and strides for one call, and simplifies its loop
 * nest. As in NumPy's iterator, axes of length 1 are dropped, the rest are sorted by stride, and contiguous
 * neighbours are coalesced. So an elementwise op on dense arrays of any rank and order becomes a single
 * loop. */
#include "kernels/stage/space.h"

/* Where the batch and the stage's own axes lie before anything is moved or merged. */
typedef struct placement {
    int batch_rank, batch_first, rank;
} placement;

KG_INLINE int axis_of(placement places, int a) { return a < places.batch_first ? a : a + places.batch_rank; }

/* Offsets wrap, because nothing bounds them along axes of length 1, or in a space of size 0. */
static int64_t add_product(int64_t sum, int64_t a, int64_t b) {
    return (int64_t)((uint64_t)sum + (uint64_t)a * (uint64_t)b);
}

KG_INLINE void place_axes(const kg_call *call, const kg_stage *stage, const kg_box *box, placement places,
                          kg_space *space) {
    int batch_rank = places.batch_rank;
    for (int b = 0; b < batch_rank; b++)
        space->axes[places.batch_first + b] = (kg_extent){call->batch_shape[b], call->batch.count};
    for (int a = 0; a < places.rank; a++)
        space->axes[axis_of(places, a)] =
            box ? (kg_extent){box->end[a] - box->begin[a], NULL} : kg_call_extent(call, stage->axes[a]);
    space->outer_rank = stage->outer_rank + (stage->batch == KG_BATCH_OUTER ? batch_rank : 0);
    space->inner_rank = places.rank + batch_rank - space->outer_rank;
}

KG_INLINE void start_access(placement places, const int64_t *batch_strides, int64_t scale,
                            kg_space_access *access) {
    for (int b = 0; b < places.batch_rank; b++)
        access->strides[places.batch_first + b] = add_product(0, batch_strides[b], scale);
    for (int a = 0; a < places.rank; a++) access->strides[axis_of(places, a)] = 0;
}

KG_INLINE void start_memory_access(placement places, const kg_operand *operand, kg_space_access *access) {
    access->base = (int64_t)(uintptr_t)operand->data;
    access->size = operand->size;
    start_access(places, operand->batch_strides, operand->size, access);
}

static void narrow_to_part(placement places, const kg_part_def *part, kg_space_access *access) {
    access->size = part->size;
    access->base = add_product(access->base, part->start, 1);
    for (int a = 0; a < places.rank; a++) {
        int64_t *along = &access->strides[axis_of(places, a)];
        *along = add_product(*along, part->steps[a], 1);
    }
}

KG_INLINE void resolve_memory_access(const kg_call *call, placement places, const kg_access_def *def,
                                     const kg_operand *operand, kg_space_access *access) {
    start_memory_access(places, operand, access);
    for (int d = 0; d < call->variant->operands[def->operand].rank; d++) {
        int64_t stride = add_product(0, operand->strides[d], operand->size);
        access->base = add_product(access->base, call->lengths[def->start[d]].capacity, stride);
        for (int a = 0; a < places.rank; a++) {
            int64_t *along = &access->strides[axis_of(places, a)];
            *along =
                add_product(*along, call->lengths[def->step_slots[d * places.rank + a]].capacity, stride);
        }
    }
    if (def->part) narrow_to_part(places, def->part, access);
}

static void resolve_offset(const kg_call *call, placement places, const kg_access_def *def,
                           kg_space_access *access) {
    kg_operand in_elements = call->operands[def->operand];
    in_elements.data = NULL;
    in_elements.size = 1;
    resolve_memory_access(call, places, def, &in_elements, access);
    access->size = 0;
}

KG_INLINE void resolve_position(const kg_call *call, placement places, const kg_access_def *def,
                                kg_space_access *access) {
    int64_t batch_strides[KG_MAX_DIMS], row_major = 1;
    for (int b = places.batch_rank - 1; b >= 0; b--) {
        batch_strides[b] = def->kind == KG_ACCESS_BATCH_OFFSET ? call->operands[def->operand].batch_strides[b]
                           : def->kind == KG_ACCESS_BATCH_INDEX ? row_major
                                                                : 0;
        row_major = add_product(0, row_major, call->batch_shape[b]);
    }
    access->base = access->size = 0;
    start_access(places, batch_strides, 1, access);
    if (def->kind == KG_ACCESS_INDEX) access->strides[axis_of(places, def->operand)] = 1;
}

KG_INLINE void resolve_sort(const kg_call *call, const kg_sort_def *sort, placement places, kg_space *space) {
    static const kg_operand absent;
    const int operands[KG_SORT_ACCESSES] = {sort->keys, sort->values < 0 ? sort->keys : sort->values,
                                            sort->sorted, sort->order};
    space->access_count = KG_SORT_ACCESSES;
    for (int s = 0; s < KG_SORT_ACCESSES; s++) {
        const kg_operand *operand = operands[s] < 0 ? &absent : &call->operands[operands[s]];
        start_memory_access(places, operand, &space->accesses[s]);
        for (int a = 0; a < places.rank; a++)
            space->accesses[s].strides[axis_of(places, a)] =
                add_product(0, operand->strides[a], operand->size);
    }
}

KG_INLINE void resolve_accesses(const kg_call *call, const kg_stage *stage, const kg_box *box,
                                placement places, kg_space *space) {
    space->access_count = kg_access_count(stage);
    for (int s = 0; s < space->access_count; s++) {
        const kg_access_def *def = &stage->accesses[s];
        kg_space_access *access = &space->accesses[s];
        if (def->kind == KG_ACCESS_LOAD || def->kind == KG_ACCESS_STORE)
            resolve_memory_access(call, places, def, &call->operands[def->operand], access);
        else if (def->kind == KG_ACCESS_OFFSET)
            resolve_offset(call, places, def, access);
        else
            resolve_position(call, places, def, access);
        for (int a = 0; box && a < places.rank; a++)
            access->base = add_product(access->base, box->begin[a], access->strides[axis_of(places, a)]);
    }
}

/* Positive if `a` should be the faster axis. Each access that moves along both votes for its smaller stride,
 * weighted by its element size. A store counts twice as much as a load. */
static int64_t preference(const kg_stage *stage, const kg_space *space, int a, int b) {
    int64_t votes = 0;
    for (int s = 0; s < space->access_count; s++) {
        const kg_space_access *access = &space->accesses[s];
        if (!access->size) continue;
        uint64_t along_a = kg_distance(stage, space, s, a), along_b = kg_distance(stage, space, s, b);
        if (!along_a || !along_b || along_a == along_b) continue;
        bool store = stage->kind != KG_STAGE_SORT && stage->accesses[s].kind == KG_ACCESS_STORE;
        int64_t weight = store ? 2 * access->size + 1 : access->size;
        votes += along_a < along_b ? weight : -weight;
    }
    return votes;
}

/* An insertion sort that skips over axes on which no access has a preference. */
static void order_axes(const kg_stage *stage, const kg_space *space, int *order, int count) {
    for (int i = 1; i < count; i++) {
        int axis = order[i], place = i;
        for (int j = i - 1; j >= 0; j--) {
            int64_t votes = preference(stage, space, order[j], axis);
            if (votes < 0) break;
            if (votes > 0) place = j;
        }
        for (int j = i; j > place; j--) order[j] = order[j - 1];
        order[place] = axis;
    }
}

static bool continues(const kg_space *space, int slow, int fast) {
    if (space->axes[slow].count || space->axes[fast].count) return false;
    for (int s = 0; s < space->access_count; s++) {
        const int64_t *strides = space->accesses[s].strides;
        if (strides[slow] != add_product(0, strides[fast], space->axes[fast].capacity)) return false;
    }
    return true;
}

/* The axes that remain: each has its extent, and the strides of axis `from`, or none if that is -1. */
typedef struct simplified {
    int rank, from[KG_MAX_SPACE_AXES];
    kg_extent axes[KG_MAX_SPACE_AXES];
} simplified;

/* Appends the simplified form of a group of axes, and returns the group's size. */
static int64_t simplify_group(const kg_stage *stage, const kg_space *space, int first, int count,
                              simplified *result) {
    int order[KG_MAX_SPACE_AXES], kept = 0;
    int64_t size = 1;
    for (int a = first; a < first + count; a++) {
        size = kg_length_product(size, space->axes[a].capacity);
        if (space->axes[a].capacity != 1 || space->axes[a].count) order[kept++] = a;
    }
    if (stage->kind != KG_STAGE_FILTER) order_axes(stage, space, order, kept);
    for (int i = 0; i < kept; i++) {
        kg_extent extent = space->axes[order[i]];
        if (i > 0 && continues(space, order[i - 1], order[i]))
            extent.capacity = kg_length_product(extent.capacity, result->axes[--result->rank].capacity);
        result->axes[result->rank] = extent;
        result->from[result->rank++] = order[i];
    }
    if (kept == 0) {
        result->axes[result->rank] = (kg_extent){1, NULL};
        result->from[result->rank++] = -1;
    }
    return size;
}

static void simplify(const kg_stage *stage, kg_space *space, bool has_inner) {
    simplified result;
    result.rank = 0;
    space->outer_size = simplify_group(stage, space, 0, space->outer_rank, &result);
    int outer_rank = result.rank;
    if (has_inner)
        space->inner_size = simplify_group(stage, space, space->outer_rank, space->inner_rank, &result);

    space->outer_rank = outer_rank;
    space->inner_rank = result.rank - outer_rank;
    for (int a = 0; a < result.rank; a++) space->axes[a] = result.axes[a];
    for (int s = 0; s < space->access_count; s++) {
        int64_t *strides = space->accesses[s].strides, kept[KG_MAX_SPACE_AXES];
        for (int a = 0; a < result.rank; a++) kept[a] = result.from[a] < 0 ? 0 : strides[result.from[a]];
        for (int a = 0; a < result.rank; a++) strides[a] = kept[a];
    }
}

KG_INLINE void resolve(const kg_call *call, const kg_stage *stage, const kg_box *box, int batch_rank,
                       int rank, kg_space *space) {
    placement places = {batch_rank,
                        batch_rank && rank && stage->batch == KG_BATCH_INNER ? stage->outer_rank : 0, rank};
    place_axes(call, stage, box, places, space);
    if (stage->kind == KG_STAGE_SORT)
        resolve_sort(call, &stage->sort, places, space);
    else
        resolve_accesses(call, stage, box, places, space);
    bool has_inner =
        stage->kind != KG_STAGE_MAP && stage->kind != KG_STAGE_SEGMENTS && stage->kind != KG_STAGE_SCATTER;
    space->inner_size = 1;
    /* A group of one axis has nothing to order or merge. */
    if (!has_inner && batch_rank + rank == 1) {
        space->outer_size = space->axes[0].capacity;
    } else if (space->outer_rank == 1 && space->inner_rank == 1 && has_inner &&
               space->axes[0].capacity != 1 && space->axes[1].capacity != 1) {
        space->outer_size = space->axes[0].capacity;
        space->inner_size = space->axes[1].capacity;
    } else {
        simplify(stage, space, has_inner);
    }
}

/* Loops over one or two axes are mostly overhead, so the commonest ranks get copies in which they are
 * constants. */
void kg_resolve_space(const kg_call *call, const kg_stage *stage, const kg_box *box, kg_space *space) {
    int batch_rank = stage->batch == KG_BATCH_NONE ? 0 : call->batch_rank;
    int rank = stage->outer_rank + stage->inner_rank;
    if (batch_rank == 1 && rank == 0)
        resolve(call, stage, NULL, 1, 0, space);
    else if (batch_rank == 0 && rank == 1 && !box)
        resolve(call, stage, NULL, 0, 1, space);
    else if (batch_rank == 1 && rank == 1 && !box)
        resolve(call, stage, NULL, 1, 1, space);
    else if (batch_rank == 0 && rank == 2)
        resolve(call, stage, box, 0, 2, space);
    else
        resolve(call, stage, box, batch_rank, rank, space);
}
