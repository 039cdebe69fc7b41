/* Lengths that depend on counts, that is, on a counted input or on the result of a filter.
 *
 * On the CPU, counts are read and written directly. On a GPU the host must not wait for them, so each such
 * length gets a cell: an int64_t in device memory that the stages read. Where possible the cell is an
 * argument's own count, and otherwise it is in scratch. Arithmetic on cells, such as `n - 1`, becomes steps
 * for a one-thread kernel. Steps are batched, and launched only when a stage needs one of their results, or
 * at the end of the call. */
#include "runtime/call/binding.h"
#include "runtime/core/fault.h"
#include <inttypes.h>

static bool on_cpu(const kg_binding *binding) { return binding->device == KG_CPU; }

static const kg_length_def *length_of(const kg_binding *binding, int index) {
    return &binding->call.variant->lengths[index];
}

static int first_slot(const kg_binding *binding, kg_mask parameter) {
    return kg_first_slot(binding, parameter, binding->arrays[parameter]->ndim);
}

static bool is_data(const kg_binding *binding, int index) {
    return index != binding->batch_slot && length_of(binding, index)->kind == KG_LENGTH_DATA;
}

static bool is_computed(const kg_binding *binding, int index) {
    return index != binding->batch_slot && kg_is_computed(length_of(binding, index)->kind);
}

/* The length that an output's count receives. */
static kg_extent output_extent(const kg_binding *binding, kg_mask p) {
    int index = first_slot(binding, p);
    return index < 0 ? (kg_extent){binding->call.batch_shape[0], NULL}
                     : kg_call_extent(&binding->call, index);
}

static kg_count_term input_length(const kg_binding *binding, kg_mask p) {
    return (kg_count_term){binding->arrays[p]->count, binding->arrays[p]->shape[0], true};
}

/* The input whose length is compared with that of `p`, or `p` itself if that length is a computed one. */
static kg_mask reference_input(const kg_binding *binding, kg_mask p) {
    const kg_slot *slot = &binding->slots[first_slot(binding, p)];
    return slot->counts ? (kg_mask)slot->bound_by : p;
}

static kg_count_term wanted_length(const kg_binding *binding, kg_mask p) {
    if (reference_input(binding, p) != p) return input_length(binding, reference_input(binding, p));
    kg_extent computed = kg_call_extent(&binding->call, first_slot(binding, p));
    return (kg_count_term){computed.count, computed.capacity, true};
}

static uint64_t length_fault(const kg_binding *binding, kg_mask p) {
    return kg_length_fault(binding->call.op, (int)p, (int)reference_input(binding, p));
}

/* ---- The CPU. A filter's length is taken to be its capacity until the filter has run. */

static void recompute(kg_binding *binding) {
    kg_extent *lengths = binding->call.lengths;
    for (int index = 0; index < binding->batch_slot; index++) {
        const kg_length_def *def = length_of(binding, index);
        if (!binding->slots[index].counted || binding->slots[index].known) continue;
        if (def->kind == KG_LENGTH_DATA)
            lengths[index].capacity = kg_call_extent(&binding->call, def->a).capacity;
        else if (kg_is_computed(def->kind))
            lengths[index].capacity =
                kg_apply_length(def->kind, lengths[def->a].capacity, lengths[def->b].capacity);
    }
}

void kg_read_counts(kg_binding *binding) {
    /* Planning only tests whether a length has a count, so any address serves until there are cells. */
    static const int64_t placeholder;
    kg_call *call = &binding->call;
    for (int index = 0; index <= binding->batch_slot; index++) {
        kg_extent *length = &call->lengths[index];
        if (on_cpu(binding)) {
            KG_FOR_EACH (p, binding->slots[index].counts)
                length->capacity =
                    kg_read_count_term((kg_count_term){binding->arrays[p]->count, length->capacity, true});
        } else if (binding->slots[index].counted) {
            length->count = &placeholder;
        }
    }
    call->batch = call->lengths[binding->batch_slot];
    if (call->batch_rank == 1) call->batch_shape[0] = call->batch.capacity;
    if (on_cpu(binding)) recompute(binding);
}

kg_status kg_compare_lengths(const kg_binding *binding) {
    KG_FOR_EACH (p, binding->compared) {
        int64_t own = kg_read_count_term(input_length(binding, p)),
                wanted = kg_read_count_term(wanted_length(binding, p));
        if (own == wanted) continue;
        kg_status status = kg_fail_fault(length_fault(binding, p));
        return kg_fail(status, "%s (%s has %" PRId64 ", not %" PRId64 ")", kg_error(),
                       kg_operand_of(binding, p)->name, own, wanted);
    }
    return KG_OK;
}

/* ---- Planning a GPU's counts. */

static void want(kg_binding *binding, int index, bool *unlaunched) {
    binding->slots[index].wanted = true;
    *unlaunched |= binding->slots[index].unlaunched;
}

/* Marks the slots that a stage reads. Returns whether any is computed by a step that is not yet launched. */
static bool want_for_stage(kg_binding *binding, const kg_stage *stage) {
    bool unlaunched = false;
    if (stage->batch != KG_BATCH_NONE) want(binding, binding->batch_slot, &unlaunched);
    for (int a = 0; a < stage->outer_rank + stage->inner_rank; a++)
        want(binding, stage->axes[a], &unlaunched);
    for (int c = 0; c < stage->capture_count; c++) {
        if (stage->captures[c].kind == KG_CAPTURE_EXTENT)
            want(binding, stage->captures[c].index, &unlaunched);
        if (stage->captures[c].kind == KG_CAPTURE_BATCH) want(binding, binding->batch_slot, &unlaunched);
    }
    if (stage->kind == KG_STAGE_FILTER) {
        want(binding, stage->length, &unlaunched);
        want(binding, length_of(binding, stage->length)->a, &unlaunched);
    }
    return unlaunched;
}

/* An input's count can be the slot's cell if all inputs with that length share it, and no output will store a
 * different length in it. Otherwise this returns NULL. */
static const int64_t *borrowed_count(const kg_binding *binding, int index) {
    const int64_t *count = binding->arrays[binding->slots[index].bound_by]->count;
    KG_FOR_EACH (p, binding->slots[index].counts) {
        if (binding->arrays[p]->count != count) return NULL;
    }
    KG_FOR_EACH (p, binding->outputs) {
        if (binding->arrays[p]->count == count && first_slot(binding, p) != index) return NULL;
    }
    return count;
}

/* The argument's count that can be the slot's cell, or NULL. A filter writes its output's count directly. */
static const int64_t *callers_cell(const kg_binding *binding, int index) {
    if (binding->slots[index].counts) return borrowed_count(binding, index);
    KG_FOR_EACH (p, is_data(binding, index) ? binding->outputs : 0) {
        if (first_slot(binding, p) == index) return binding->arrays[p]->count;
    }
    return NULL;
}

bool kg_plan_counts(kg_binding *binding) {
    const kg_variant *variant = binding->call.variant;
    for (int s = 0; s < variant->stage_count; s++)
        if (binding->chosen[s]) want_for_stage(binding, variant->stages[s]);
    KG_FOR_EACH (p, binding->outputs) {
        if (binding->arrays[p]->count && first_slot(binding, p) >= 0)
            binding->slots[first_slot(binding, p)].wanted = true;
    }
    KG_FOR_EACH (p, binding->compared) binding->slots[first_slot(binding, p)].wanted = true;
    bool needs_cells = false;
    for (int index = binding->batch_slot; index >= 0; index--) {
        if (!binding->slots[index].wanted || !binding->slots[index].counted) continue;
        if (is_computed(binding, index)) {
            binding->slots[length_of(binding, index)->a].wanted = true;
            binding->slots[length_of(binding, index)->b].wanted = true;
        }
        needs_cells |= !callers_cell(binding, index);
    }
    return needs_cells;
}

/* ---- Queueing steps. */

static kg_status launch_steps(kg_binding *binding) {
    int count = binding->step_count;
    if (count == 0) return KG_OK;
    binding->step_count = 0;
    for (int index = 0; index <= binding->batch_slot; index++) binding->slots[index].unlaunched = false;
    return kg_cuda_run_counts(&binding->call, binding->steps, count);
}

static kg_status queue(kg_binding *binding, kg_count_step step) {
    if (binding->step_count == KG_MAX_COUNT_STEPS) KG_TRY(launch_steps(binding));
    binding->steps[binding->step_count++] = step;
    return KG_OK;
}

static kg_count_term term_of(const kg_binding *binding, int index) {
    kg_extent length = binding->call.lengths[index];
    return (kg_count_term){length.count, length.capacity, !is_computed(binding, index)};
}

static bool is_known(const kg_binding *binding, int index) {
    return index < 0 || !binding->slots[index].counted || binding->slots[index].known;
}

/* Gives the slot the minimum of its inputs' counts, so that no stage reads past any of them. */
static kg_status queue_min(kg_binding *binding, int index) {
    int64_t *cell = &binding->cells[index], capacity = binding->call.lengths[index].capacity;
    kg_count_term min = {NULL, capacity, false};
    KG_FOR_EACH (p, binding->slots[index].counts) {
        kg_count_term count = {binding->arrays[p]->count, capacity, true};
        KG_TRY(queue(binding, (kg_count_step){KG_LENGTH_MIN, min, count, cell, 0}));
        min.cell = cell;
    }
    binding->slots[index].unlaunched = true;
    return KG_OK;
}

/* Queues the checks that lengths agree. The host cannot see their outcome, so the op runs regardless, within
 * every input's capacity, and a later call reports the mismatch. */
static kg_status queue_comparisons(kg_binding *binding) {
    KG_FOR_EACH (p, binding->compared) {
        binding->call.fault_word = kg_fault_word(binding->call.scope);
        KG_TRY(queue(binding, (kg_count_step){.a = input_length(binding, p),
                                              .b = wanted_length(binding, p),
                                              .result = (int64_t *)binding->call.fault_word,
                                              .fault = length_fault(binding, p)}));
    }
    binding->compared = 0;
    return KG_OK;
}

/* Queues every computed length and output count whose terms have become known. */
static kg_status queue_ready(kg_binding *binding) {
    for (int index = 0; index < binding->batch_slot; index++) {
        const kg_length_def *def = length_of(binding, index);
        kg_slot *slot = &binding->slots[index];
        if (!slot->wanted || !kg_is_computed(def->kind) || is_known(binding, index)) continue;
        if (!is_known(binding, def->a) || !is_known(binding, def->b)) continue;
        KG_TRY(queue(binding, (kg_count_step){def->kind, term_of(binding, def->a), term_of(binding, def->b),
                                              &binding->cells[index], 0}));
        slot->known = slot->unlaunched = true;
    }
    /* Compare first, since an output may share its count with an input and overwrite it. */
    KG_TRY(queue_comparisons(binding));
    KG_FOR_EACH (p, binding->outputs & ~binding->published) {
        int64_t *count = binding->arrays[p]->count;
        if (!count || !is_known(binding, first_slot(binding, p))) continue;
        binding->published |= KG_BIT(p);
        kg_extent length = output_extent(binding, p);
        kg_count_term term = {length.count, length.capacity, true};
        bool is_there = count == length.count && (is_data(binding, first_slot(binding, p)) ||
                                                  binding->arrays[p]->shape[0] == length.capacity);
        if (!is_there) KG_TRY(queue(binding, (kg_count_step){KG_LENGTH_MIN, term, term, count, 0}));
    }
    return KG_OK;
}

kg_status kg_start_counts(kg_binding *binding) {
    if (on_cpu(binding)) return KG_OK;
    for (int index = 0; index <= binding->batch_slot; index++) {
        kg_slot *slot = &binding->slots[index];
        if (!slot->wanted || !slot->counted) continue;
        const int64_t *cell = callers_cell(binding, index);
        binding->call.lengths[index].count = cell ? cell : &binding->cells[index];
        slot->known = slot->counts != 0;
        if (slot->counts && !cell) KG_TRY(queue_min(binding, index));
    }
    binding->call.batch = binding->call.lengths[binding->batch_slot];
    return queue_ready(binding);
}

kg_status kg_counts_before_stage(kg_binding *binding, const kg_stage *stage) {
    if (binding->step_count == 0) return KG_OK;
    bool launch = want_for_stage(binding, stage);
    /* A filter may be about to overwrite an input's count that a step has yet to read. */
    KG_FOR_EACH (p, stage->kind == KG_STAGE_FILTER ? binding->inputs : 0)
        launch |= binding->arrays[p]->count == binding->call.lengths[stage->length].count;
    return launch ? launch_steps(binding) : KG_OK;
}

kg_status kg_counts_after_filter(kg_binding *binding, const kg_stage *stage) {
    binding->slots[stage->length].known = true;
    if (!on_cpu(binding)) return queue_ready(binding);
    recompute(binding);
    return KG_OK;
}

kg_status kg_finish_counts(kg_binding *binding) {
    if (!on_cpu(binding)) return launch_steps(binding);
    KG_FOR_EACH (p, binding->outputs) {
        if (binding->arrays[p]->count) *binding->arrays[p]->count = output_extent(binding, p).capacity;
    }
    return KG_OK;
}
