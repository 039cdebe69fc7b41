/* Cache blocking for several passes over each row, as in a softmax: the choice KG_WHEN_SLICES_FIT. The rows
 * are cut into slices that fit the L2 cache, and a thread runs all the passes over one slice before it takes
 * the next, so memory is read once. A temporary that only these passes use has one slice for each thread. The
 * cut does not depend on the number of threads, so neither do the results.
 *
 * Rows are numbered by the batch's axes, and then by the outer axes of the first pass. A slice of the batch
 * is a call with a smaller batch, and a slice of an outer axis is a box of each pass. */
#include "kernels/cpu/drivers.h"
#include "platform/settings.h"
#include <stdlib.h>

enum {
    SLICE_ELEMENTS = 16 << 10,
    FEWEST_SLICES = 4,
    /* One thread takes a whole row, so longer rows than this must be enough to occupy many threads. */
    LONG_ROW = 64 << 10,
    FEWEST_LONG_ROWS = 64,
    LONGEST_ROW = 1 << 20,
    LARGEST_CACHED = 1 << 20, /* bytes */
    SHORTEST_RUN = 1024       /* bytes of adjacent memory that a slice must use, if the whole does */
};

typedef struct slicing {
    const kg_call *call;
    const kg_plan_node *passes; /* a sequence of stages, or of choices between versions of one */
    int plan_step;              /* that they make up */
    int batch_rank, rank;       /* of the axes that number the rows */
    int64_t lengths[KG_MAX_SPACE_AXES];
    int axis;         /* A slice has one index of the axes before it, and all of those after */
    int64_t step;     /* its indices along that axis */
    int64_t per_axis; /* slices along it */
    int64_t count;
    int threads;
} slicing;

static const kg_stage *general_stage(const kg_plan_node *pass) {
    return pass->kind == KG_PLAN_CHOICE ? pass->children[KG_FALLBACK].stage : pass->stage;
}

/* Whether a stage does the same to a batch element wherever it lies, and needs no scratch on one thread. A
 * contraction needs some. */
static bool can_be_sliced(const kg_plan_node *pass) {
    if (pass->kind == KG_PLAN_CHOICE)
        return can_be_sliced(&pass->children[KG_PREFERRED]) && can_be_sliced(&pass->children[KG_FALLBACK]);
    const kg_stage *stage = pass->stage;
    if (stage->batch == KG_BATCH_INNER || stage->side_loads[0] ||
        (stage->kind != KG_STAGE_MAP && stage->kind != KG_STAGE_REDUCE))
        return false;
    for (int s = 0; s < kg_access_count(stage); s++)
        if (stage->accesses[s].kind == KG_ACCESS_BATCH_INDEX) return false;
    for (int c = 0; c < stage->capture_count; c++)
        if (stage->captures[c].kind == KG_CAPTURE_BATCH) return false;
    return true;
}

static void list_axes(slicing *plan) {
    const kg_call *call = plan->call;
    const kg_stage *first = general_stage(&plan->passes->children[0]);
    int outer_rank = first->kind == KG_STAGE_REDUCE ? first->outer_rank : 0;
    /* A choice between versions makes boxes of its own. */
    for (int p = 0; p < plan->passes->child_count; p++)
        if (plan->passes->children[p].kind == KG_PLAN_CHOICE) outer_rank = 0;
    plan->batch_rank = first->batch == KG_BATCH_OUTER ? call->batch_rank : 0;
    plan->rank = plan->batch_rank + outer_rank;
    for (int a = 0; a < plan->rank; a++)
        plan->lengths[a] = a < plan->batch_rank
                               ? call->batch_shape[a]
                               : kg_call_extent(call, first->axes[a - plan->batch_rank]).capacity;
}

/* A slice's first index and length along each axis that numbers the rows. */
typedef struct place {
    int64_t begin[KG_MAX_SPACE_AXES], length[KG_MAX_SPACE_AXES];
} place;

static place place_of(const slicing *plan, int64_t number) {
    place at = {0};
    for (int a = plan->rank - 1; a >= 0; a--) {
        int64_t count = a > plan->axis ? 1 : a == plan->axis ? plan->per_axis : plan->lengths[a];
        int64_t step = a > plan->axis ? plan->lengths[a] : a == plan->axis ? plan->step : 1;
        at.begin[a] = number % count * step;
        at.length[a] = kg_min(step, plan->lengths[a] - at.begin[a]);
        number /= count;
    }
    return at;
}

static void narrow_batch(const slicing *plan, const place *at, kg_call *slice) {
    if (plan->batch_rank) slice->batch.capacity = 1;
    for (int b = 0; b < plan->batch_rank; b++) slice->batch.capacity *= slice->batch_shape[b] = at->length[b];
}

static kg_box box_of(const slicing *plan, const place *at, const kg_stage *stage) {
    kg_box box;
    for (int a = 0, row = plan->batch_rank; a < stage->outer_rank + stage->inner_rank; a++, row++) {
        box.begin[a] = row < plan->rank ? at->begin[row] : 0;
        box.end[a] = row < plan->rank ? at->begin[row] + at->length[row]
                                      : kg_call_extent(plan->call, stage->axes[a]).capacity;
    }
    return box;
}

/* The bytes that an access covers without skipping a cache line, up to SHORTEST_RUN. */
static int64_t adjacent_bytes(const kg_space *space, int s) {
    int rank = space->outer_rank + space->inner_rank;
    int64_t run = KG_CACHE_LINE;
    for (int round = 0; round < rank; round++)
        for (int a = 0; a < rank; a++) {
            int64_t stride = llabs(space->accesses[s].strides[a]);
            if (stride <= run) run = kg_max(run, kg_length_product(stride, space->axes[a].capacity));
        }
    return kg_min(run, SHORTEST_RUN);
}

/* If memory ran across the rows, a slice would use a sliver of each page. */
static bool uses_memory_well(const slicing *plan) {
    const kg_stage *stage = general_stage(&plan->passes->children[0]);
    kg_space space;
    int64_t whole[KG_MAX_ACCESSES];
    kg_resolve_space(plan->call, stage, NULL, &space);
    for (int s = 0; s < stage->load_count; s++) {
        const kg_space_access *load = &space.accesses[s];
        bool along_rows = load->size && load->strides[space.outer_rank + space.inner_rank - 1];
        whole[s] = along_rows ? adjacent_bytes(&space, s) : 0;
    }
    kg_call slice = *plan->call;
    place at = place_of(plan, 0);
    narrow_batch(plan, &at, &slice);
    kg_box box = box_of(plan, &at, stage);
    kg_resolve_space(&slice, stage, &box, &space);
    for (int s = 0; s < stage->load_count; s++)
        if (adjacent_bytes(&space, s) < whole[s]) return false;
    return true;
}

static bool plan_slices(slicing *plan, const kg_call *call, const kg_plan_node *choice) {
    plan->call = call;
    plan->passes = &choice->children[KG_PREFERRED];
    plan->plan_step = choice->step;
    int64_t largest = 0, cost = 0, rows = 1;
    for (int p = 0; p < plan->passes->child_count; p++) {
        const kg_stage *stage = general_stage(&plan->passes->children[p]);
        largest = kg_max(largest, kg_stage_size(call, stage));
        cost += kg_stage_cost(stage);
    }
    if (largest < (int64_t)FEWEST_SLICES * SLICE_ELEMENTS || kg_get_settings()->reference) return false;
    for (int p = 0; p < plan->passes->child_count; p++)
        if (!can_be_sliced(&plan->passes->children[p])) return false;
    list_axes(plan);
    for (int a = 0; a < plan->rank; a++) rows = kg_length_product(rows, plan->lengths[a]);
    if (rows < FEWEST_SLICES || rows > largest) return false;
    int64_t row = largest / rows;
    if (row > (rows < FEWEST_LONG_ROWS ? LONG_ROW : LONGEST_ROW)) return false;

    int64_t wanted = kg_max(1, SLICE_ELEMENTS / row), after = 1;
    plan->axis = plan->rank - 1;
    while (plan->axis > 0 && after * plan->lengths[plan->axis] <= wanted)
        after *= plan->lengths[plan->axis--];
    int64_t length = plan->lengths[plan->axis];
    plan->step = kg_min(wanted / after, length);
    /* Whole cache lines and vectors, if the rows are short and a slice has many. */
    if (plan->step < length && plan->step >= 4 * (int64_t)KG_CACHE_LINE)
        plan->step -= plan->step % KG_CACHE_LINE;
    plan->per_axis = kg_divide_up(length, plan->step);
    plan->count = rows / (after * length) * plan->per_axis;
    plan->threads = (int)kg_min(kg_threads_for_work(call, largest, cost), rows / (after * plan->step));
    return uses_memory_well(plan);
}

/* ---- Temporaries. */

/* Whether the stage reaches an operand only at the indices of its own row, along the first `rank` axes. */
static bool keeps_to_its_row(const kg_call *call, const kg_stage *stage, int operand, int rank) {
    int axes = stage->outer_rank + stage->inner_rank;
    for (int c = 0; c < stage->capture_count; c++)
        if (stage->captures[c].kind == KG_CAPTURE_VIEW && stage->captures[c].index == operand) return false;
    for (const kg_access_def *def = stage->accesses; def < stage->accesses + kg_access_count(stage); def++) {
        if (def->kind == KG_ACCESS_INDEX || def->operand != operand) continue;
        if (def->kind != KG_ACCESS_LOAD && def->kind != KG_ACCESS_STORE) return false;
        for (int d = 0; d < rank; d++) {
            if (call->lengths[def->start[d]].capacity) return false;
            for (int a = 0; a < axes; a++)
                if (call->lengths[def->step_slots[d * axes + a]].capacity != (a == d)) return false;
        }
    }
    return true;
}

/* A temporary of which each thread keeps to one slice, which stays in its cache. */
static bool is_private(const slicing *plan, int operand) {
    const kg_operand_def *def = &plan->call->variant->operands[operand];
    if (def->role != KG_ROLE_TEMPORARY || def->first_step != plan->plan_step ||
        def->last_step != plan->plan_step)
        return false;
    int rank = plan->axis + 1 - plan->batch_rank;
    if (def->rank < rank || (plan->batch_rank && !def->batched)) return false;
    for (int p = 0; rank > 0 && p < plan->passes->child_count; p++)
        if (!keeps_to_its_row(plan->call, plan->passes->children[p].stage, operand, rank)) return false;
    return true;
}

static int64_t stride_along(const slicing *plan, const kg_operand *operand, int axis) {
    return axis < plan->batch_rank ? operand->batch_strides[axis] : operand->strides[axis - plan->batch_rank];
}

/* The bytes between two threads' slices of a private temporary. All threads' fit in the whole. */
static size_t private_bytes(const slicing *plan, int operand) {
    const kg_operand *whole = &plan->call->operands[operand];
    return (size_t)(plan->step * stride_along(plan, whole, plan->axis) * whole->size);
}

size_t kg_cpu_temporary_bytes(const kg_call *call, int operand, size_t whole) {
    const kg_plan_node *steps = call->variant->cpu_plan;
    for (const kg_plan_node *step = steps->children; step < steps->children + steps->child_count; step++) {
        slicing plan;
        if (step->kind == KG_PLAN_CHOICE && step->condition == KG_WHEN_SLICES_FIT &&
            step->step == call->variant->operands[operand].first_step && plan_slices(&plan, call, step) &&
            is_private(&plan, operand))
            return (size_t)plan.threads * private_bytes(&plan, operand);
    }
    return whole;
}

/* ---- Running. */

/* Points a copy of the call at one slice. A box adds the offsets along the outer axes, so for a private
 * temporary they are taken off here. */
static void select_slice(const slicing *plan, const place *at, const bool *private, int part,
                         kg_call *slice) {
    narrow_batch(plan, at, slice);
    for (int p = 0; p < plan->call->variant->operand_count; p++) {
        const kg_operand *whole = &plan->call->operands[p];
        int64_t offset = 0;
        if (private[p]) {
            for (int a = plan->batch_rank; a <= plan->axis; a++)
                offset -= at->begin[a] * stride_along(plan, whole, a) * whole->size;
            offset += part * (int64_t)private_bytes(plan, p);
        } else if (plan->call->variant->operands[p].batched) {
            for (int b = 0; b < plan->batch_rank; b++)
                offset += at->begin[b] * whole->batch_strides[b] * whole->size;
        }
        slice->operands[p].data = kg_address((int64_t)(uintptr_t)whole->data + offset);
    }
}

/* A smaller array, such as a weight for each column, stays in the cache from slice to slice. */
static bool is_large(const kg_call *call, int operand) {
    const kg_operand *array = &call->operands[operand];
    int64_t bytes = kg_length_product(kg_operand_capacity(call, operand), array->size);
    for (int b = 0; b < call->batch_rank; b++)
        if (array->batch_strides[b]) bytes = kg_length_product(bytes, call->batch_shape[b]);
    return bytes > LARGEST_CACHED;
}

static uint32_t loaded_parameters(const kg_call *call, const kg_stage *stage) {
    uint32_t loaded = 0;
    for (const kg_access_def *def = stage->accesses; def < stage->accesses + stage->load_count; def++)
        if (def->kind == KG_ACCESS_LOAD && def->operand < call->op->parameter_count &&
            is_large(call, def->operand))
            loaded |= UINT32_C(1) << def->operand;
    return loaded;
}

/* A map runs in pieces anyway, to stream its stores. Of other passes, the costliest has the most time. */
static int64_t time_to_prefetch(const kg_stage *stage) {
    return stage->kind == KG_STAGE_MAP ? INT32_MAX : kg_stage_cost(stage);
}

/* One of the passes that load a parameter prefetches its next slice. */
static uint32_t prefetched_by(const slicing *plan, int pass) {
    const kg_stage *own = general_stage(&plan->passes->children[pass]);
    uint32_t left = loaded_parameters(plan->call, own);
    for (int p = 0; p < plan->passes->child_count; p++) {
        const kg_stage *other = general_stage(&plan->passes->children[p]);
        if (time_to_prefetch(other) + (p > pass) > time_to_prefetch(own))
            left &= ~loaded_parameters(plan->call, other);
    }
    return left;
}

static void run_slices(void *context, int part, int64_t begin, int64_t end) {
    const slicing *plan = context;
    const kg_variant *variant = plan->call->variant;
    kg_operand operands[variant->operand_count];
    memcpy(operands, plan->call->operands, sizeof operands);
    bool private[variant->operand_count];
    memset(private, 0, sizeof private);
    for (int p = 0; p < variant->operand_count; p++) private[p] = is_private(plan, p);
    uint32_t prefetched[plan->passes->child_count];
    memset(prefetched, 0, sizeof prefetched);
    for (int p = 0; p < plan->passes->child_count; p++) prefetched[p] = prefetched_by(plan, p);
    kg_scope scope = *plan->call->scope;
    kg_call slice = *plan->call;
    slice.scope = &scope;
    slice.operands = operands;
    slice.threads = 1;
    slice.slices = plan->count;
    for (int64_t number = begin; number < end; number++) {
        place at = place_of(plan, number);
        select_slice(plan, &at, private, part, &slice);
        scope.launches = 0;
        for (int p = 0; p < plan->passes->child_count; p++) {
            const kg_plan_node *pass = &plan->passes->children[p];
            slice.prefetched = prefetched[p];
            if (pass->kind == KG_PLAN_CHOICE) {
                kg_cpu_run_versions(&slice, pass, NULL);
            } else {
                kg_box box = box_of(plan, &at, pass->stage);
                kg_with_job(&slice, pass->stage, &box, NULL, kg_run_job, NULL);
            }
        }
    }
}

bool kg_cpu_run_slices(const kg_call *call, const kg_plan_node *choice) {
    slicing plan;
    if (!plan_slices(&plan, call, choice)) return false;
    kg_partition_evenly(plan.threads, plan.count, run_slices, &plan);
    call->scope->launches++;
    return true;
}
