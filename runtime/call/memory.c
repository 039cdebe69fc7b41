/* A call's memory. It gives each operand its address and strides, and takes one block of scratch that holds,
 * in this order, copies of inputs, temporaries, counts, and the workspace that the stages use one after
 * another. */
#include "runtime/call/binding.h"
#include <string.h>

/* Sizes stick at SIZE_MAX once they overflow. */
static size_t add_piece(size_t total, size_t bytes) {
    const size_t limit = (size_t)1 << 62;
    return total >= limit || bytes >= limit ? SIZE_MAX : total + kg_align_block(bytes);
}

static size_t max(size_t a, size_t b) { return a > b ? a : b; }

static void view_array(const kg_call *call, int parameter, const kg_array *array) {
    kg_operand *operand = &call->operands[parameter];
    int rank = call->variant->operands[parameter].rank, batch_rank = array->ndim - rank;
    operand->data = array->data;
    for (int b = 0, d = batch_rank - call->batch_rank; b < call->batch_rank; b++, d++)
        operand->batch_strides[b] = d < 0 || array->shape[d] == 1 ? 0 : array->strides[d];
    for (int d = 0; d < rank; d++) operand->strides[d] = array->strides[batch_rank + d];
}

/* Describes a dense copy of an input, with the same memory order and broadcast axes. Returns its bytes. */
static size_t lay_out_copy(const kg_array *array, kg_array *copy) {
    int order[KG_MAX_DIMS];
    kg_memory_order(array->ndim, array->shape, array->strides, order);
    *copy = *array;
    copy->data = NULL;
    int64_t size = 1;
    for (int i = array->ndim - 1; i >= 0; i--) {
        if (array->strides[order[i]] == 0) continue;
        copy->strides[order[i]] = size;
        size *= array->shape[order[i]];
    }
    return (size_t)size * kg_element_size(array->dtype);
}

/* Makes an operand row-major, and gives its bytes. */
static size_t lay_out_dense(const kg_call *call, int index) {
    const kg_operand_def *def = &call->variant->operands[index];
    kg_operand *operand = &call->operands[index];
    int64_t size = 1;
    operand->data = NULL;
    operand->size = (int64_t)kg_element_size(def->dtype);
    for (int d = def->rank - 1; d >= 0; d--) {
        operand->strides[d] = size;
        size = kg_length_product(size, kg_call_extent(call, def->lengths[d]).capacity);
    }
    for (int b = call->batch_rank - 1; b >= 0; b--) {
        operand->batch_strides[b] = def->batched ? size : 0;
        if (def->batched) size = kg_length_product(size, call->batch_shape[b]);
    }
    return (size_t)kg_length_product(size, operand->size);
}

/* ---- Temporaries. */

static bool stage_touches(const kg_stage *stage, int operand) {
    if (stage->kind == KG_STAGE_SORT)
        return operand == stage->sort.keys || operand == stage->sort.values || operand == stage->sort.codes ||
               operand == stage->sort.positions || operand == stage->sort.sorted ||
               operand == stage->sort.order;
    if (stage->kind == KG_STAGE_FILTER && operand == stage->target) return true;
    for (int k = 0; k < stage->scatter_count; k++)
        if (operand == stage->scatters[k].target) return true;
    for (int s = 0; s < kg_access_count(stage); s++) {
        const kg_access_def *access = &stage->accesses[s];
        if (access->operand == operand && (access->kind == KG_ACCESS_LOAD || access->kind == KG_ACCESS_STORE))
            return true;
    }
    for (int c = 0; c < stage->capture_count; c++)
        if (stage->captures[c].kind == KG_CAPTURE_VIEW && stage->captures[c].index == operand) return true;
    return false;
}

static bool is_used(const kg_binding *binding, int operand) {
    const kg_variant *variant = binding->call.variant;
    for (int s = 0; s < variant->stage_count; s++)
        if (binding->chosen[s] && stage_touches(variant->stages[s], operand)) return true;
    return false;
}

/* Appends the temporaries to `total`, and notes their offsets. Those that follow one another in time share a
 * place. Places are chosen without regard to size, so that smaller lengths never need more scratch. */
static size_t lay_out_temporaries(const kg_binding *binding, size_t total, size_t *offsets, size_t *slices) {
    const kg_variant *variant = binding->call.variant;
    int first = binding->call.op->parameter_count, places = 0;
    int place_of[variant->operand_count + 1], busy_until[variant->operand_count + 1];
    size_t sizes[variant->operand_count + 1];
    bool is_sliced[variant->operand_count + 1];
    memset(is_sliced, 0, sizeof is_sliced);
    if (binding->device == KG_CPU && !binding->has_counts)
        *slices = kg_cpu_slices_scratch(&binding->call, variant->cpu_plan, is_sliced);
    else if (binding->call.scope && !binding->has_counts)
        kg_cuda_mark_tiled(&binding->call, is_sliced);
    for (int t = first; t < variant->operand_count; t++) {
        const kg_operand_def *def = &variant->operands[t];
        int place = 0;
        while (place < places && busy_until[place] >= def->first_step) place++;
        if (place == places) sizes[places++] = 0;
        place_of[t] = place;
        busy_until[place] = def->last_step;
        size_t bytes = lay_out_dense(&binding->call, t);
        if (!is_sliced[t] && is_used(binding, t)) sizes[place] = max(sizes[place], bytes);
    }
    for (int place = 0; place < places; place++) {
        for (int t = first; t < variant->operand_count; t++)
            if (place_of[t] == place) offsets[t] = total;
        total = add_piece(total, sizes[place]);
    }
    return total;
}

/* ---- Stages. */

static kg_cuda_needs stage_needs(const kg_binding *binding, const kg_stage *stage) {
    const kg_call *call = &binding->call;
    if (binding->device == KG_CPU) return (kg_cuda_needs){kg_cpu_stage_scratch(call, stage), 0};
    if (stage->kind == KG_STAGE_MAP) return (kg_cuda_needs){0, 0};
    return call->scope ? kg_cuda_stage_needs(call, stage) : kg_cuda_stage_needs_bound(call, stage);
}

static kg_cuda_needs max_needs(const kg_binding *binding) {
    kg_cuda_needs largest = {0, 0};
    for (int s = 0; s < binding->call.variant->stage_count; s++) {
        if (!binding->chosen[s]) continue;
        kg_cuda_needs needs = stage_needs(binding, binding->call.variant->stages[s]);
        largest.scratch = max(largest.scratch, needs.scratch);
        largest.look_back_words = max(largest.look_back_words, needs.look_back_words);
    }
    return largest;
}

static size_t cell_bytes(const kg_binding *binding) {
    return kg_align_block((size_t)(binding->batch_slot + 1) * sizeof(int64_t));
}

kg_status kg_take_memory(kg_binding *binding) {
    kg_call *call = &binding->call;
    const kg_variant *variant = call->variant;
    kg_mask staged = binding->copied | binding->from_host;
    KG_FOR_EACH (p, binding->inputs | binding->outputs) view_array(call, (int)p, binding->arrays[p]);

    size_t total = 0, slices = 0, offsets[variant->operand_count + 1];
    KG_FOR_EACH (p, staged) {
        kg_array copy;
        offsets[p] = total;
        total = add_piece(total, lay_out_copy(binding->arrays[p], &copy));
        view_array(call, (int)p, &copy);
    }
    for (int t = call->op->parameter_count; t < variant->operand_count; t++) lay_out_dense(call, t);
    kg_choose_all_stages(binding);
    if (binding->device != KG_CPU) kg_choose_rows(binding, variant->cuda_plan);
    if (variant->operand_count > call->op->parameter_count || variant->stage_count > 1)
        total = lay_out_temporaries(binding, total, offsets, &slices);
    size_t cells = total;
    if (binding->has_counts && binding->device != KG_CPU && kg_plan_counts(binding))
        total = add_piece(total, cell_bytes(binding));
    kg_cuda_needs needs = max_needs(binding);
    size_t stages = total;
    total = add_piece(total, max(needs.scratch, slices));
    if (total == SIZE_MAX)
        return kg_fail(KG_ERR_MEMORY, "%s: the size of its scratch overflows", call->op->name);

    if (total) {
        KG_TRY(kg_scratch_take(call->scope, total, &binding->scratch));
        char *block = binding->scratch.data;
        KG_FOR_EACH (p, staged) call->operands[p].data = block + offsets[p];
        for (int t = call->op->parameter_count; t < variant->operand_count; t++)
            call->operands[t].data = block + offsets[t];
        binding->cells = (int64_t *)(void *)(block + cells);
        binding->stage_scratch = block + stages;
    }
    return needs.look_back_words
               ? kg_look_back_take(call->scope, needs.look_back_words, call->look_back_status)
               : KG_OK;
}

static kg_status copy_input(kg_binding *binding, kg_mask p) {
    kg_array from = *binding->arrays[p], to;
    lay_out_copy(&from, &to);
    to.data = binding->call.operands[p].data;
    for (int d = 0; d < from.ndim; d++)
        if (from.strides[d] == 0) from.shape[d] = to.shape[d] = 1;
    return kg_copy_elements(binding->call.scope, &to, &from);
}

kg_status kg_stage_inputs(kg_binding *binding) {
    const kg_call *call = &binding->call;
    KG_FOR_EACH (p, binding->from_host) {
        const kg_operand *operand = &call->operands[p];
        KG_TRY(kg_upload(call->scope, operand->data, binding->arrays[p]->data, (size_t)operand->size));
    }
    KG_FOR_EACH (p, binding->copied) KG_TRY(copy_input(binding, p));
    return KG_OK;
}

size_t kg_workspace_bound(kg_binding *binding) {
    const kg_call *call = &binding->call;
    kg_read_counts(binding);
    KG_FOR_EACH (p, binding->inputs | binding->outputs) lay_out_dense(call, (int)p);
    kg_choose_all_stages(binding); /* since a smaller call may choose differently */
    size_t offsets[call->variant->operand_count + 1];
    size_t total = lay_out_temporaries(binding, 0, offsets, &(size_t){0});
    bool counted = false;
    for (int index = 0; index < binding->batch_slot; index++) counted |= binding->slots[index].counted;
    if (counted) total = add_piece(total, cell_bytes(binding));
    kg_cuda_needs needs = max_needs(binding);
    total = add_piece(total, needs.scratch);
    if (needs.look_back_words >= SIZE_MAX / 16) return SIZE_MAX;
    return needs.look_back_words ? add_piece(total, kg_look_back_bytes(needs.look_back_words)) : total;
}
