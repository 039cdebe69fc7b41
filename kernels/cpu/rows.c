/* Cache blocking for several passes over each row, as in a softmax: the choice KG_WHEN_SLICES_FIT. The batch
 * is cut into slices that fit the L2 cache, and a thread runs all the passes over one slice before it takes
 * the next, so memory is read once. The cut does not depend on the number of threads, so neither do the
 * results. */
#include "kernels/cpu/drivers.h"
#include "platform/settings.h"
#include <stdlib.h>

enum { SLICE_ELEMENTS = 16 << 10, LONGEST_ROW = 64 << 10, FEWEST_SLICES = 4 };

typedef struct slicing {
    const kg_call *call;
    const kg_plan_node *passes; /* a sequence of stages, or of choices between versions of one */
    int plan_step;              /* that they make up */
    int axis;         /* of the batch. A slice has one index of those before it, and all of those after */
    int64_t step;     /* its indices along that axis */
    int64_t per_axis; /* slices along it */
    int64_t count;
    int threads;
} slicing;

/* Whether a stage does the same to a batch element wherever it lies, and needs no scratch on one thread. */
static bool can_be_sliced(const kg_plan_node *pass) {
    if (pass->kind == KG_PLAN_CHOICE)
        return can_be_sliced(&pass->children[KG_PREFERRED]) && can_be_sliced(&pass->children[KG_FALLBACK]);
    const kg_stage *stage = pass->stage;
    if (stage->batch != KG_BATCH_OUTER || (stage->kind != KG_STAGE_MAP && stage->kind != KG_STAGE_REDUCE))
        return false;
    int accesses =
        stage->load_count + stage->store_count + stage->epilogue_load_count + stage->epilogue_store_count;
    for (int s = 0; s < accesses; s++)
        if (stage->accesses[s].kind == KG_ACCESS_BATCH_INDEX) return false;
    for (int c = 0; c < stage->capture_count; c++)
        if (stage->captures[c].kind == KG_CAPTURE_BATCH) return false;
    return true;
}

/* If memory ran along the batch, a slice would use a sliver of each cache line. */
static bool rows_lie_apart(const kg_call *call, int axis) {
    for (int p = 0; p < call->op->parameter_count; p++) {
        const kg_operand_def *def = &call->variant->operands[p];
        if (!def->batched || def->rank == 0) continue;
        int64_t apart = call->operands[p].batch_strides[axis];
        if (apart && call->lengths[def->lengths[def->rank - 1]].capacity > 1 &&
            llabs(apart) < llabs(call->operands[p].strides[def->rank - 1]))
            return false;
    }
    return true;
}

static bool plan_slices(slicing *plan) {
    const kg_call *call = plan->call;
    int64_t largest = 0, cost = 0;
    for (int p = 0; p < plan->passes->child_count; p++) {
        const kg_plan_node *pass = &plan->passes->children[p];
        if (!can_be_sliced(pass)) return false;
        const kg_stage *stage =
            pass->kind == KG_PLAN_CHOICE ? pass->children[KG_FALLBACK].stage : pass->stage;
        largest = kg_max(largest, kg_stage_size(call, stage));
        cost += kg_stage_cost(stage);
    }
    if (largest < (int64_t)FEWEST_SLICES * SLICE_ELEMENTS || largest / call->batch.capacity > LONGEST_ROW)
        return false;
    if (call->batch.capacity < FEWEST_SLICES) return false;

    int64_t wanted = kg_max(1, SLICE_ELEMENTS / (largest / call->batch.capacity)), after = 1;
    plan->axis = call->batch_rank - 1;
    while (plan->axis > 0 && after * call->batch_shape[plan->axis] <= wanted)
        after *= call->batch_shape[plan->axis--];
    int64_t length = call->batch_shape[plan->axis];
    plan->step = kg_min(wanted / after, length);
    plan->per_axis = kg_divide_up(length, plan->step);
    plan->count = call->batch.capacity / (after * length) * plan->per_axis;
    plan->threads =
        (int)kg_min(kg_threads_for_work(call, largest, cost), call->batch.capacity / (after * plan->step));
    return rows_lie_apart(call, plan->axis);
}

/* A temporary that only these stages use. Each thread keeps to one slice of it, which stays in its cache. */
static bool is_private(const slicing *plan, int operand) {
    const kg_operand_def *def = &plan->call->variant->operands[operand];
    return def->role == KG_ROLE_TEMPORARY && def->first_step == plan->plan_step &&
           def->last_step == plan->plan_step;
}

/* Points a copy of the call at one slice. */
static void select_slice(const slicing *plan, int64_t number, int part, kg_call *slice) {
    const kg_call *call = plan->call;
    int64_t index[KG_MAX_DIMS];
    index[plan->axis] = number % plan->per_axis * plan->step;
    number /= plan->per_axis;
    for (int b = plan->axis - 1; b >= 0; number /= call->batch_shape[b--]) {
        index[b] = number % call->batch_shape[b];
        slice->batch_shape[b] = 1;
    }
    slice->batch_shape[plan->axis] = kg_min(plan->step, call->batch_shape[plan->axis] - index[plan->axis]);
    slice->batch.capacity = 1;
    for (int b = plan->axis; b < call->batch_rank; b++) slice->batch.capacity *= slice->batch_shape[b];

    for (int p = 0; p < call->variant->operand_count; p++) {
        const kg_operand *whole = &call->operands[p];
        if (!call->variant->operands[p].batched) continue;
        int64_t offset = 0;
        for (int b = 0; b <= plan->axis; b++) offset += index[b] * whole->batch_strides[b];
        if (is_private(plan, p)) offset = part * plan->step * whole->batch_strides[plan->axis];
        slice->operands[p].data = kg_address((int64_t)(uintptr_t)whole->data + offset * whole->size);
    }
}

static void run_slices(void *context, int part, int64_t begin, int64_t end) {
    const slicing *plan = context;
    const kg_variant *variant = plan->call->variant;
    kg_operand operands[variant->operand_count];
    memcpy(operands, plan->call->operands, sizeof operands);
    kg_scope scope = *plan->call->scope;
    kg_call slice = *plan->call;
    slice.scope = &scope;
    slice.operands = operands;
    slice.threads = 1;
    slice.slices = plan->count;
    for (int64_t number = begin; number < end; number++) {
        select_slice(plan, number, part, &slice);
        scope.launches = 0;
        for (int p = 0; p < plan->passes->child_count; p++) {
            const kg_plan_node *pass = &plan->passes->children[p];
            if (pass->kind == KG_PLAN_CHOICE)
                kg_cpu_run_versions(&slice, pass, NULL);
            else
                kg_cpu_run_stage(&slice, pass->stage, NULL);
        }
    }
}

bool kg_cpu_run_slices(const kg_call *call, const kg_plan_node *choice) {
    slicing plan = {.call = call, .passes = &choice->children[KG_PREFERRED], .plan_step = choice->step};
    if (kg_get_settings()->reference || !plan_slices(&plan)) return false;
    kg_partition_evenly(plan.threads, plan.count, run_slices, &plan);
    call->scope->launches++;
    return true;
}
