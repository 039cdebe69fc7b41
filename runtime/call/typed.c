/* The entry points of the typed functions, such as vec_axpy_f32_cpu. Their raw pointers and lengths are
 * wrapped in dense views, which then take the same path as the generic wrapper's arrays. */
#include "platform/float_mode.h"
#include "runtime/call/binding.h"
#include <inttypes.h>

typedef struct typed_call {
    const kg_dense_arguments *dense;
    kg_device device;
    kg_stream stream;
    size_t workspace;
} typed_call;

static kg_status bind_given_lengths(kg_binding *binding, const kg_dense_arguments *dense) {
    kg_call *call = &binding->call;
    const int64_t *given = dense->lengths;
    for (int index = 0; index < call->variant->length_count; index++) {
        const kg_length_def *def = &call->variant->lengths[index];
        if (def->kind != KG_LENGTH_NAMED) continue;
        if (*given < 0)
            return kg_fail(KG_ERR_SHAPE, "%s: the length %s is %" PRId64, call->variant->name, def->text,
                           *given);
        call->lengths[index].capacity = *given++;
    }
    KG_FOR_EACH (p, binding->inputs) call->batch_rank |= kg_operand_of(binding, p)->batched;
    int64_t batch = call->batch_rank ? dense->batch : 1;
    if (batch < 0) return kg_fail(KG_ERR_SHAPE, "%s: the batch is %" PRId64, call->variant->name, batch);
    call->batch_shape[0] = call->batch.capacity = call->lengths[binding->batch_slot].capacity = batch;
    return kg_evaluate_lengths(binding);
}

static kg_status wrap(const kg_binding *binding, const typed_call *typed, kg_mask p, kg_array *view) {
    int ndim;
    int64_t shape[KG_MAX_DIMS];
    KG_TRY(kg_wanted_shape(binding, p, &ndim, shape));
    const kg_operand_def *def = kg_operand_of(binding, p);
    int64_t bytes = binding->call.operands[p].size;
    for (int d = 0; d < ndim; d++) bytes = kg_length_product(bytes, shape[d]);
    if (bytes == INT64_MAX)
        return kg_fail(KG_ERR_SHAPE, "%s: the size of %s, of shape %s, overflows",
                       binding->call.variant->name, def->name, kg_shape_text(ndim, shape).text);
    *view = kg_wrap(typed->dense->arguments[p], def->dtype, typed->device, ndim, shape, NULL);
    return KG_OK;
}

static kg_status attach_counts(const kg_binding *binding, const kg_dense_arguments *dense, kg_array *views) {
    int64_t *const *next = dense->counts;
    KG_FOR_EACH (p, binding->outputs) {
        const kg_operand_def *def = kg_operand_of(binding, p);
        int index = kg_first_slot(binding, p, views[p].ndim);
        if (def->batched || index < 0 || binding->call.variant->lengths[index].kind != KG_LENGTH_DATA)
            continue;
        KG_FOR_EACH (other, binding->outputs & (KG_BIT(p) - 1)) {
            if (kg_first_slot(binding, other, views[other].ndim) == index)
                views[p].count = views[other].count;
        }
        if (!views[p].count) views[p].count = *next++;
        if (!views[p].count)
            return kg_fail(KG_ERR_ARGUMENT, "%s: the count of %s is NULL", binding->call.variant->name,
                           def->name);
    }
    return KG_OK;
}

static kg_status run_typed(kg_binding *binding, void *context) {
    const typed_call *typed = context;
    const kg_call *call = &binding->call;
    kg_array views[KG_MAX_PARAMETERS];
    const void *arguments[KG_MAX_PARAMETERS];
    KG_TRY(bind_given_lengths(binding, typed->dense));
    for (int p = 0; p < call->op->parameter_count; p++) arguments[p] = typed->dense->arguments[p];
    KG_FOR_EACH (p, binding->inputs | binding->outputs) {
        KG_TRY(wrap(binding, typed, p, &views[p]));
        arguments[p] = &views[p];
    }
    KG_TRY(attach_counts(binding, typed->dense, views));
    return kg_run_variant(call->op, call->variant, arguments,
                          &(kg_request){typed->device, typed->stream, .typed = true});
}

KG_INLINE kg_status call_dense(const kg_op *op, const kg_variant *variant, typed_call typed) {
    kg_status status;
    kg_float_mode caller = kg_use_default_float_mode();
    if (!kg_try_typed_shortcut(op, variant, typed.dense, typed.device, typed.stream, &status))
        status = kg_with_binding(op, variant, typed.dense->arguments, run_typed, &typed);
    kg_restore_float_mode(caller);
    return status;
}

kg_status kg_call_dense_cpu(const kg_op *op, int variant, const kg_dense_arguments *dense) {
    return call_dense(op, &op->variants[variant], (typed_call){.dense = dense, .device = KG_CPU});
}

kg_status kg_call_dense_cuda(const kg_op *op, int variant, const kg_dense_arguments *dense,
                             kg_stream stream) {
    typed_call typed = {.dense = dense, .stream = stream};
    KG_TRY(kg_current_gpu(op->name, &typed.device));
    return call_dense(op, &op->variants[variant], typed);
}

static kg_status bound_workspace(kg_binding *binding, void *context) {
    typed_call *typed = context;
    KG_TRY(bind_given_lengths(binding, typed->dense));
    binding->device = KG_CUDA(0);
    const kg_call *call = &binding->call;
    bool serves =
        kg_meets_conditions(call) && kg_has_constants(call->variant, typed->dense->arguments, call->lengths);
    size_t bound = serves ? kg_workspace_bound(binding) : 0;
    if (bound > typed->workspace) typed->workspace = bound;
    return KG_OK;
}

size_t kg_call_scratch(const kg_op *op, int variant, const kg_dense_arguments *dense) {
    const kg_variant *chosen = &op->variants[variant];
    if (!kg_has_cuda(chosen)) return 0;
    typed_call typed = {.dense = dense};
    /* A smaller call may take another alternative; if that needs more, it falls back on the general plan. */
    for (int a = 0; a < chosen->alternative_count; a++)
        if (kg_has_cuda(&chosen->alternatives[a]))
            (void)kg_with_binding(op, &chosen->alternatives[a], dense->arguments, bound_workspace, &typed);
    return kg_with_binding(op, chosen, dense->arguments, bound_workspace, &typed) ? SIZE_MAX
                                                                                  : typed.workspace;
}
