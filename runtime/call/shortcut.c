/* The commonest call, one map over dense arrays of one shape, with the least work on the host. Whatever is
 * unusual or wrong is left to the general path, which has the messages. */
#include "call/binding.h"
#include "core/settings.h"

typedef struct shortcut {
    const kg_array *model; /* the first input */
    int64_t size;
    kg_mask existing, written, empty;
    kg_operand operands[KG_MAX_PARAMETERS];
} shortcut;

static bool is_single_map(const kg_op *op, const kg_variant *variant) {
    if (variant->stage_count != 1 || variant->length_count || variant->operand_count != op->parameter_count)
        return false;
    const kg_stage *stage = variant->stages[0];
    return stage->kind == KG_STAGE_MAP && stage->batch == KG_BATCH_OUTER && !stage->sites;
}

/* Its size, if it is a well-formed row-major array like the model, with no count; else 0. */
static int64_t dense_size(const kg_array *array, const kg_array *model, kg_dtype dtype) {
    if (array->dtype != dtype || array->device != model->device || array->ndim != model->ndim ||
        (uint32_t)array->ndim > KG_MAX_DIMS || array->count || !array->data ||
        (uintptr_t)array->data & (kg_element_alignment(dtype) - 1))
        return 0;
    int64_t size = 1;
    for (int d = array->ndim - 1; d >= 0; d--) {
        int64_t length = array->shape[d];
        if (length <= 0 || length != model->shape[d] || (array->strides[d] != size && length != 1)) return 0;
        size = kg_length_product(size, length);
    }
    /* So its bytes fit too, whatever its type. */
    return size >> 38 ? 0 : size;
}

static bool bind(const kg_variant *variant, const void *const *arguments, shortcut *plan) {
    for (int p = 0; p < variant->operand_count; p++) {
        const kg_operand_def *def = &variant->operands[p];
        kg_operand *operand = &plan->operands[p];
        operand->size = (int64_t)kg_element_size(def->dtype);
        if (kg_is_value(def->role)) {
            operand->data = (char *)arguments[p];
            continue;
        }
        const kg_array *array = arguments[p];
        if (!array || !def->batched) return false;
        if (!plan->model) plan->model = array;
        operand->batch_strides[0] = 1;
        operand->data = array->data;
        if (kg_is_empty(array) && (def->role == KG_ROLE_OPTIONAL || def->role == KG_ROLE_RESIZE)) {
            KG_FOR_EACH (other, plan->empty)
                if (arguments[other] == array) return false;
            plan->empty |= KG_BIT(p);
            continue;
        }
        plan->size = dense_size(array, plan->model, def->dtype);
        if (!plan->size) return false;
        plan->existing |= KG_BIT(p);
        if (def->role != KG_ROLE_INPUT) plan->written |= KG_BIT(p);
    }
    return plan->size != 0;
}

static bool has_harmful_overlap(const kg_variant *variant, const shortcut *plan) {
    KG_FOR_EACH (p, plan->written) {
        const kg_operand *output = &plan->operands[p];
        KG_FOR_EACH (q, plan->existing & ~KG_BIT(p)) {
            const kg_operand *other = &plan->operands[q];
            int64_t gap = (int64_t)((uintptr_t)other->data - (uintptr_t)output->data);
            if (gap >= plan->size * output->size || gap <= -plan->size * other->size) continue;
            bool in_place = variant->operands[p].in_place & ~plan->written & KG_BIT(q);
            if (!in_place || gap != 0 || other->size != output->size) return true;
        }
    }
    return false;
}

static kg_status run_map(kg_call *call) {
    const kg_stage *stage = call->variant->stages[0];
    if (call->scope->device != KG_CPU) return kg_cuda_run_stage(call, stage, NULL);
    call->threads = call->op->serial || kg_get_settings()->reference ? 1 : kg_thread_count();
    kg_cpu_run_stage(call, stage, NULL);
    return KG_OK;
}

static kg_status allocate_and_run(kg_call *call, const shortcut *plan, const void *const *arguments) {
    kg_draft drafts[KG_MAX_PARAMETERS];
    kg_status status = KG_OK;
    KG_FOR_EACH (p, plan->empty) {
        const kg_operand_def *def = &call->variant->operands[p];
        kg_draft_begin(&drafts[p], (kg_array *)arguments[p]);
        if (status == KG_OK)
            status = kg_draft_reshape(call->scope, &drafts[p], def->name, def->dtype, plan->model->ndim,
                                      plan->model->shape, NULL);
        call->operands[p].data = drafts[p].array.data;
    }
    if (status == KG_OK) status = run_map(call);
    KG_FOR_EACH (p, plan->empty)
        (status == KG_OK ? kg_draft_commit : kg_draft_abandon)(call->scope, &drafts[p]);
    return status;
}

bool kg_try_shortcut(const kg_op *op, const kg_variant *variant, const void *const *arguments,
                     kg_stream stream, kg_status *status) {
    if (!is_single_map(op, variant)) return false;
    shortcut plan;
    plan.model = NULL;
    plan.size = 0;
    plan.existing = plan.written = plan.empty = 0;
    if (!bind(variant, arguments, &plan) || has_harmful_overlap(variant, &plan)) return false;
    kg_device device = plan.model->device;
    if (device < KG_CPU || (device != KG_CPU && !kg_has_cuda(variant))) return false;

    kg_scope scope;
    *status = kg_scope_enter(&scope, op->name, device, stream);
    if (*status != KG_OK) return true;
    kg_call call = {.op = op,
                    .variant = variant,
                    .scope = &scope,
                    .batch_rank = 1,
                    .batch_shape = {plan.size},
                    .batch = {plan.size, NULL},
                    .operands = plan.operands};
    *status = plan.empty ? allocate_and_run(&call, &plan, arguments) : run_map(&call);
    if (*status == KG_OK && kg_get_settings()->trace)
        kg_trace_call(&call, (const kg_array *const *)arguments, 0, NULL);
    kg_scope_leave(&scope);
    return true;
}
