/* The fast path for the commonest call: one map over dense arrays of one shape. It needs no lengths, scratch
 * or choice, so it binds the operands and runs the stage directly. Anything unusual or wrong is left to the
 * general path in run.c, which has the error messages. */
#include "platform/cpus.h"
#include "platform/settings.h"
#include "runtime/call/binding.h"

typedef struct shortcut {
    const kg_array *model; /* the first input, unless the call is typed */
    int64_t size;
    kg_mask existing, written, empty;
    kg_operand *operands; /* apart, so that the rest can stay in registers */
} shortcut;

/* So that an array's bytes fit an int64_t, whatever its type. */
#define LARGEST (INT64_C(1) << 38)

KG_INLINE bool is_single_map(const kg_op *op, const kg_variant *variant) {
    if (variant->stage_count != 1 || variant->length_count || variant->operand_count != op->parameter_count)
        return false;
    const kg_stage *stage = variant->stages[0];
    return stage->kind == KG_STAGE_MAP && stage->batch == KG_BATCH_OUTER && !stage->sites;
}

/* Its size, if it is row-major; else 0. */
static int64_t dense_size(const kg_array *array) {
    if ((uint32_t)array->ndim > KG_MAX_DIMS) return 0;
    int64_t size = 1;
    for (int d = array->ndim - 1; d >= 0; d--) {
        if (array->shape[d] <= 0 || array->strides[d] != size) return 0;
        size = kg_length_product(size, array->shape[d]);
    }
    return size;
}

static bool lies_like(const kg_array *array, const kg_array *model) {
    if (array->device != model->device || array->ndim != model->ndim) return false;
    for (int d = 0; d < model->ndim; d++)
        if (array->shape[d] != model->shape[d] || array->strides[d] != model->strides[d]) return false;
    return true;
}

KG_INLINE void bind_operand(const kg_operand_def *def, const void *data, kg_operand *operand) {
    operand->data = (char *)data;
    operand->size = (int64_t)kg_element_size(def->dtype);
    operand->batch_strides[0] = 1;
}

KG_INLINE bool bind_elements(const kg_operand_def *def, int p, const void *data, shortcut *fast) {
    bind_operand(def, data, &fast->operands[p]);
    fast->existing |= KG_BIT(p);
    if (def->role != KG_ROLE_INPUT) fast->written |= KG_BIT(p);
    return def->batched && data && !((uintptr_t)data & (kg_element_alignment(def->dtype) - 1));
}

KG_INLINE bool bind_arrays(const kg_variant *variant, const void *const *arguments, shortcut *fast) {
    const kg_operand_def *def = variant->operands;
    for (int p = 0, count = variant->operand_count; p < count; p++, def++) {
        const kg_array *array = arguments[p];
        if (kg_is_value(def->role)) {
            bind_operand(def, arguments[p], &fast->operands[p]);
        } else if (!array) {
            return false;
        } else if (array->dtype == def->dtype) {
            if (array->count || !bind_elements(def, p, array->data, fast)) return false;
            if (fast->model ? !lies_like(array, fast->model) : !(fast->size = dense_size(array)))
                return false;
            if (!fast->model) fast->model = array;
        } else {
            if (!kg_is_empty(array) || array->owner || !def->batched ||
                (def->role != KG_ROLE_OPTIONAL && def->role != KG_ROLE_RESIZE))
                return false;
            KG_FOR_EACH (other, fast->empty)
                if (arguments[other] == array) return false;
            bind_operand(def, NULL, &fast->operands[p]);
            fast->empty |= KG_BIT(p);
        }
    }
    return fast->model != NULL;
}

KG_INLINE bool has_harmful_overlap(const kg_variant *variant, const shortcut *fast) {
    KG_FOR_EACH (p, fast->written) {
        const kg_operand *output = &fast->operands[p];
        KG_FOR_EACH (q, fast->existing & ~KG_BIT(p)) {
            const kg_operand *other = &fast->operands[q];
            int64_t gap = (int64_t)((uintptr_t)other->data - (uintptr_t)output->data);
            if (gap >= fast->size * output->size || gap <= -fast->size * other->size) continue;
            bool in_place = variant->operands[p].in_place & ~fast->written & KG_BIT(q);
            if (!in_place || gap != 0 || other->size != output->size) return true;
        }
    }
    return false;
}

static kg_status run_map_on_cpu(void *context) {
    const kg_call *call = context;
    kg_cpu_run_stage(call, call->variant->stages[0], NULL);
    return KG_OK;
}

KG_INLINE kg_status run_map(kg_call *call) {
    const kg_stage *stage = call->variant->stages[0];
    if (call->scope->device != KG_CPU) return kg_cuda_run_stage(call, stage, NULL);
    if (kg_cpu_run_small_map(call, stage)) return KG_OK;
    call->threads = call->op->serial ? 1 : kg_thread_count();
    return kg_cpu_with_stack(call, run_map_on_cpu, call);
}

/* An empty output has nothing to keep or replace, so it needs no pending output. */
KG_OUTLINE kg_status allocate_and_run(kg_call *call, kg_mask empty, const kg_array *model,
                                      const void *const *arguments) {
    const kg_operand_def *defs = call->variant->operands;
    kg_owner *owners[KG_MAX_PARAMETERS];
    kg_mask taken = 0;
    kg_status status = KG_OK;
    KG_FOR_EACH (p, empty) {
        kg_operand *output = &call->operands[p];
        status = kg_new_owner(call->scope, defs[p].name, (size_t)(call->batch.capacity * output->size),
                              &owners[p]);
        if (status) break;
        output->data = owners[p]->block;
        taken |= KG_BIT(p);
    }
    if (status == KG_OK) status = run_map(call);
    KG_FOR_EACH (p, taken) {
        if (status)
            kg_free_owner(call->scope, owners[p]);
        else
            kg_adopt((kg_array *)arguments[p], owners[p], defs[p].dtype, model->ndim, model->shape, NULL);
    }
    return status;
}

KG_INLINE bool run_shortcut(const kg_op *op, const kg_variant *variant, const void *const *arguments,
                            shortcut *fast, kg_device device, kg_stream stream, kg_status *status) {
    if (fast->size >= LARGEST || has_harmful_overlap(variant, fast)) return false;
    if (device < KG_CPU || !(device == KG_CPU ? variant->cpu_plan : variant->cuda_plan)) return false;
    kg_scope scope;
    *status = kg_scope_begin(&scope, op->name, device, stream);
    if (*status != KG_OK) return true;
    kg_call call;
    kg_begin_call(&call, op, variant, fast->operands, NULL);
    call.scope = &scope;
    call.batch_rank = 1;
    call.batch.capacity = call.batch_shape[0] = fast->size;
    *status = fast->empty ? allocate_and_run(&call, fast->empty, fast->model, arguments) : run_map(&call);
    if (*status == KG_OK && kg_get_settings()->trace)
        kg_trace_call(&call, (const kg_array *const *)arguments, 0, NULL);
    kg_scope_leave(&scope);
    return true;
}

bool kg_try_shortcut(const kg_op *op, const kg_variant *variant, const void *const *arguments,
                     kg_stream stream, kg_status *status) {
    kg_operand operands[KG_MAX_PARAMETERS];
    shortcut fast = {.operands = operands};
    return is_single_map(op, variant) && bind_arrays(variant, arguments, &fast) &&
           run_shortcut(op, variant, arguments, &fast, fast.model->device, stream, status);
}

bool kg_try_typed_shortcut(const kg_op *op, const kg_variant *variant, const kg_dense_arguments *dense,
                           kg_device device, kg_stream stream, kg_status *status) {
    /* A trace needs arrays to describe. */
    if (!is_single_map(op, variant) || dense->batch <= 0 || kg_get_settings()->trace) return false;
    if (variant->alternative_count) return false;
    kg_operand operands[KG_MAX_PARAMETERS];
    shortcut fast = {.size = dense->batch, .operands = operands};
    for (int p = 0; p < variant->operand_count; p++) {
        const kg_operand_def *def = &variant->operands[p];
        if (kg_is_value(def->role))
            bind_operand(def, dense->arguments[p], &fast.operands[p]);
        else if (!bind_elements(def, p, dense->arguments[p], &fast))
            return false;
    }
    return run_shortcut(op, variant, dense->arguments, &fast, device, stream, status);
}
