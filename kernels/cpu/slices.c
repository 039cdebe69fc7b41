/* Runs the passes slice by slice. See slices.h. Each thread has a block of scratch with its part of each
 * private temporary, and then the scratch of whichever stage is running. */
#include "kernels/cpu/slices.h"

/* Rows that lie a multiple of this many bytes apart would evict each other from the L1 cache. */
enum { CONFLICTING_PITCH = 1024 };

typedef struct sliced_call {
    kg_slicing plan;
    char *scratch;
    size_t thread_bytes;
} sliced_call;

/* ---- Memory. */

static int private_count(const sliced_call *work) {
    return work->scratch ? work->plan.choice->slot_count : 0;
}

/* Gives a private temporary the strides of one slice with its halo, and returns the bytes of that. */
static size_t lay_out_private(const kg_slicing *plan, int operand, kg_operand *part) {
    const kg_operand_def *def = &plan->call->variant->operands[operand];
    int producer = kg_producer_of(plan, operand);
    int64_t size = 1;
    for (int d = def->rank - 1; d >= 0; d--) {
        int64_t length = kg_call_extent(plan->call, def->lengths[d]).capacity;
        if (d < plan->choice->sliced_axes) {
            kg_halo halo = kg_halo_of(plan, producer, d);
            length = kg_min(length, plan->steps[plan->batch_rank + d] + halo.before + halo.after);
        }
        if (kg_is_chain(plan) && d == def->rank - 2 && size * part->size % CONFLICTING_PITCH == 0)
            size += kg_divide_up(KG_CACHE_LINE, part->size);
        part->strides[d] = size;
        size = kg_length_product(size, length);
    }
    for (int b = plan->batch_rank - 1; b >= 0; b--) {
        part->batch_strides[b] = size;
        size = kg_length_product(size, plan->steps[b]);
    }
    return kg_align_block((size_t)kg_min(kg_length_product(size, part->size), KG_MAX_LENGTH));
}

static kg_call call_of_one_thread(const kg_slicing *plan) {
    kg_call copy = *plan->call;
    copy.threads = 1;
    copy.slices = plan->count;
    return copy;
}

static size_t thread_bytes(const kg_slicing *plan) {
    kg_call copy = call_of_one_thread(plan);
    size_t bytes = 0;
    for (int p = 0; p < plan->pass_count; p++) {
        size_t needed = kg_align_block(kg_cpu_stage_scratch(&copy, kg_general_stage(&plan->passes[p])));
        if (bytes < needed) bytes = needed;
    }
    for (int t = 0; t < plan->choice->slot_count; t++) {
        kg_operand part = plan->call->operands[plan->choice->slots[t]];
        bytes += lay_out_private(plan, plan->choice->slots[t], &part);
    }
    return bytes;
}

size_t kg_cpu_slices_scratch(const kg_call *call, const kg_plan_node *node, bool *is_sliced) {
    if (node->kind == KG_PLAN_CHOICE) {
        kg_slicing plan;
        if (node->condition >= KG_WHEN_INTERIOR) return 0;
        if (!kg_plan_slices(&plan, call, node))
            return kg_cpu_slices_scratch(call, &node->children[KG_FALLBACK], is_sliced);
        for (int t = 0; t < node->slot_count; t++) is_sliced[node->slots[t]] = true;
        return (size_t)kg_length_product(plan.threads, (int64_t)thread_bytes(&plan));
    }
    size_t most = 0;
    for (int c = 0; c < node->child_count; c++) {
        size_t bytes = kg_cpu_slices_scratch(call, &node->children[c], is_sliced);
        if (most < bytes) most = bytes;
    }
    return most;
}

static void move_to(kg_operand *operand, const char *data, int64_t elements) {
    operand->data = kg_address((int64_t)(uintptr_t)data + elements * operand->size);
}

/* Points a copy of the call at one slice, and returns the scratch that is left for its stages. A box adds the
 * offsets along its axes, so for a private temporary they are taken off here. */
static char *select_slice(const sliced_call *work, const kg_slice_place *slice, char *scratch,
                          kg_call *copy) {
    const kg_slicing *plan = &work->plan;
    kg_narrow_batch(plan, slice, copy);
    for (int p = 0; p < plan->call->variant->operand_count; p++) {
        const kg_operand *whole = &plan->call->operands[p];
        if (!plan->call->variant->operands[p].batched) continue;
        int64_t offset = 0;
        for (int b = 0; b < plan->batch_rank; b++) offset += slice->begin[b] * whole->batch_strides[b];
        move_to(&copy->operands[p], whole->data, offset);
    }
    for (int t = 0; t < private_count(work); t++) {
        int operand = plan->choice->slots[t], producer = kg_producer_of(plan, operand);
        kg_operand *part = &copy->operands[operand];
        size_t bytes = lay_out_private(plan, operand, part);
        int64_t offset = 0;
        for (int d = 0; d < plan->choice->sliced_axes; d++)
            offset -= kg_max(0, slice->begin[plan->batch_rank + d] - kg_halo_of(plan, producer, d).before) *
                      part->strides[d];
        move_to(part, scratch, offset);
        scratch += bytes;
    }
    return scratch;
}

/* ---- Running. */

/* A map runs in pieces anyway, to stream its stores. Of other passes, the costliest has the most time. */
static int64_t time_to_prefetch(const kg_stage *stage) {
    return stage->kind == KG_STAGE_MAP ? INT32_MAX : kg_stage_cost(stage);
}

/* One of the passes that load a parameter prefetches its next slice. */
static uint32_t prefetched_by(const kg_slicing *plan, int pass) {
    const kg_stage *own = kg_general_stage(&plan->passes[pass]);
    uint32_t left = kg_large_loads(plan->call, own);
    for (int p = 0; p < plan->pass_count; p++) {
        const kg_stage *other = kg_general_stage(&plan->passes[p]);
        if (time_to_prefetch(other) + (p > pass) > time_to_prefetch(own))
            left &= ~kg_large_loads(plan->call, other);
    }
    return left;
}

static void run_pass(const kg_slicing *plan, const kg_slice_place *slice, int number, const kg_call *copy,
                     char *scratch) {
    const kg_plan_node *pass = &plan->passes[number];
    kg_box box = kg_box_of(plan, slice, number);
    if (pass->kind == KG_PLAN_CHOICE && !plan->choice->sliced_axes)
        kg_cpu_run_versions(copy, pass, scratch);
    else if (pass->kind != KG_PLAN_CHOICE || !kg_with_boxes(copy, pass, &box, scratch, kg_run_job, NULL))
        kg_with_job(copy, kg_general_stage(pass), &box, scratch, kg_run_job, NULL);
}

static void run_slices(void *context, int thread, int64_t begin, int64_t end) {
    const sliced_call *work = context;
    const kg_slicing *plan = &work->plan;
    kg_operand operands[plan->call->variant->operand_count];
    memcpy(operands, plan->call->operands, sizeof operands);
    uint32_t prefetched[kg_max(plan->pass_count, 1)];
    memset(prefetched, 0, sizeof prefetched);
    for (int p = 0; p < plan->pass_count; p++) prefetched[p] = prefetched_by(plan, p);
    kg_scope scope = *plan->call->scope;
    kg_call copy = call_of_one_thread(plan);
    copy.scope = &scope;
    copy.operands = operands;
    char *own = work->scratch ? work->scratch + (size_t)thread * work->thread_bytes : NULL;
    for (int64_t number = begin; number < end; number++) {
        kg_slice_place slice = kg_slice_at(plan, number);
        char *scratch = select_slice(work, &slice, own, &copy);
        scope.launches = 0;
        for (int p = 0; p < plan->pass_count; p++) {
            copy.prefetched = prefetched[p];
            run_pass(plan, &slice, p, &copy, scratch);
        }
    }
}

bool kg_cpu_run_slices(const kg_call *call, const kg_plan_node *choice, void *scratch) {
    sliced_call work;
    if ((!scratch && choice->condition == KG_WHEN_CHAIN_FITS) || !kg_plan_slices(&work.plan, call, choice))
        return false;
    work.scratch = scratch;
    work.thread_bytes = thread_bytes(&work.plan);
    kg_partition_evenly(work.plan.threads, work.plan.count, run_slices, &work);
    call->scope->launches++;
    return true;
}
