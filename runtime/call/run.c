/* The general path of a call. It checks everything, takes all memory and runs the plan, and only then changes
 * the outputs, so that a call that is refused leaves them as they were. */
#include "platform/cpus.h"
#include "platform/settings.h"
#include "platform/stack.h"
#include "runtime/call/binding.h"
#include "runtime/core/fault.h"
#include "runtime/core/host_access.h"

static kg_status bind_and_use(const kg_op *op, const kg_variant *variant, const void *const *arguments,
                              kg_status (*use)(kg_binding *binding, void *context), void *context) {
    kg_operand operands[variant->operand_count + 1];
    kg_extent lengths[variant->length_count + 1];
    kg_slot slots[variant->length_count + 1];
    bool chosen[variant->stage_count + 1];
    for (int index = 0; index <= variant->length_count; index++) {
        lengths[index] = (kg_extent){0, NULL};
        slots[index] = (kg_slot){.bound_by = -1};
    }

    /* Member by member, because clearing its large arrays would take longer than a small call. */
    kg_binding binding;
    kg_begin_call(&binding.call, op, variant, operands, lengths);
    binding.slots = slots;
    binding.batch_slot = variant->length_count;
    binding.chosen = chosen;
    binding.compared = binding.from_host = binding.copied = binding.is_pending = binding.published = 0;
    binding.has_counts = false;
    binding.scratch.data = binding.stage_scratch = NULL;
    binding.cells = NULL;
    binding.step_count = 0;
    kg_mask with_role[KG_ROLE_TEMPORARY] = {0};
    const kg_operand_def *def = variant->operands;
    for (int p = 0, count = op->parameter_count; p < count; p++, def++) {
        binding.arrays[p] = arguments ? arguments[p] : NULL;
        operands[p].size = (int64_t)kg_element_size(def->dtype);
        operands[p].data = kg_is_value(def->role) ? (char *)binding.arrays[p] : NULL;
        with_role[def->role] |= KG_BIT(p);
    }
    binding.inputs = with_role[KG_ROLE_INPUT] | with_role[KG_ROLE_INOUT];
    binding.outputs = with_role[KG_ROLE_OPTIONAL] | with_role[KG_ROLE_GIVEN] | with_role[KG_ROLE_RESIZE];
    binding.written = binding.outputs | with_role[KG_ROLE_INOUT];
    return use(&binding, context);
}

typedef struct binding_use {
    const kg_op *op;
    const kg_variant *variant;
    const void *const *arguments;
    kg_status (*use)(kg_binding *binding, void *context);
    void *context;
} binding_use;

static kg_status bind_on_large_stack(void *context) {
    binding_use *task = context;
    return bind_and_use(task->op, task->variant, task->arguments, task->use, task->context);
}

/* A binding is on the stack, and that of a long op may not fit a small one. */
kg_status kg_with_binding(const kg_op *op, const kg_variant *variant, const void *const *arguments,
                          kg_status (*use)(kg_binding *binding, void *context), void *context) {
    enum { SMALL_BINDING = 8 << 10, OTHER_FRAMES = 1 << 20 };
    size_t bytes = (size_t)variant->operand_count * sizeof(kg_operand) +
                   (size_t)variant->length_count * (sizeof(kg_extent) + sizeof(kg_slot));
    if (bytes <= SMALL_BINDING) return bind_and_use(op, variant, arguments, use, context);
    binding_use task = {op, variant, arguments, use, context};
    return kg_with_stack(op->name, OTHER_FRAMES + 2 * bytes, bind_on_large_stack, &task);
}

/* A GPU reports a bad index through a word of memory, which only an op that checks indices needs. */
static void take_fault_word(kg_call *call) {
    for (int s = 0; s < call->variant->stage_count && !call->fault_word; s++)
        if (call->variant->stages[s]->sites) call->fault_word = kg_fault_word(call->scope);
}

/* All that can refuse a call or run out of memory. */
static kg_status prepare(kg_binding *binding, const kg_request *request) {
    kg_call *call = &binding->call;
    if (binding->from_host) KG_TRY(kg_refuse_capture(call->scope, "read a 0-d CPU array"));
    KG_FOR_EACH (p, binding->from_host)
        KG_TRY(kg_await_array(call->op->name, binding->arrays[p], request->stream));
    KG_TRY(kg_begin_pending_outputs(binding, !request->typed));
    KG_TRY(kg_check_overlaps(binding));
    if (binding->device != KG_CPU)
        take_fault_word(call);
    else if (!call->op->serial)
        call->threads = kg_thread_count();
    if (binding->has_counts) kg_read_counts(binding);
    if (binding->device == KG_CPU && binding->compared) KG_TRY(kg_compare_lengths(binding));
    return kg_take_memory(binding);
}

static kg_status run_stages(void *context) {
    kg_binding *binding = context;
    if (binding->copied | binding->from_host) KG_TRY(kg_stage_inputs(binding));
    if (!binding->has_counts) return kg_run_plan(binding);
    KG_TRY(kg_start_counts(binding));
    KG_TRY(kg_run_plan(binding));
    return kg_finish_counts(binding);
}

static kg_status run_binding(kg_binding *binding, void *context) {
    kg_request *request = context;
    kg_call *call = &binding->call;
    request->declined = true;
    KG_TRY(kg_check_arguments(binding, request->device));
    KG_TRY(kg_bind_lengths(binding));
    if (!kg_meets_conditions(call)) return KG_OK;
    request->declined = false;

    kg_scope *scope = call->scope = &binding->scope;
    KG_TRY(kg_scope_begin(scope, call->op->name, binding->device, request->stream));
    binding->look_back_status = (kg_look_back_status){0};
    binding->fault = 0;
    call->look_back_status = &binding->look_back_status;
    if (binding->device == KG_CPU) call->fault_word = &binding->fault;

    kg_status status = prepare(binding, request);
    request->declined = status == KG_ERR_MEMORY;
    if (status == KG_OK)
        status =
            binding->device == KG_CPU ? kg_cpu_with_stack(call, run_stages, binding) : run_stages(binding);
    if (call->look_back_status->words) kg_look_back_give(scope, call->look_back_status);
    if (binding->scratch.data) kg_scratch_give(scope, &binding->scratch);
    if (status == KG_OK && kg_get_settings()->trace)
        kg_trace_call(call, binding->arrays, binding->copied, binding->chosen);
    bool ran = status == KG_OK;
    /* Under KG_DEBUG the call waits, to report the GPU's bad indices itself. Its outputs exist even then. */
    if (ran && call->fault_word && kg_get_settings()->debug && !scope->capturing) {
        status = kg_scope_wait(scope);
        ran = status != KG_ERR_CUDA;
    }
    KG_FOR_EACH (p, binding->is_pending)
        (ran ? kg_pending_output_commit : kg_pending_output_abandon)(scope, &binding->pending_outputs[p]);
    kg_scope_leave(scope);
    return binding->fault ? kg_fail_index(binding->fault) : status;
}

/* A GPU may still be using the arrays of a call on the CPU. */
KG_OUTLINE kg_status await_host_arrays(const kg_op *op, const kg_variant *variant,
                                       const void *const *arguments, kg_stream stream) {
    kg_mask on_host = 0;
    for (int p = 0; p < op->parameter_count; p++) {
        const kg_array *array = arguments[p];
        if (kg_is_value(variant->operands[p].role) || !array) continue;
        if (array->device != KG_CPU) return KG_OK;
        on_host |= KG_BIT(p);
    }
    KG_FOR_EACH (p, on_host) KG_TRY(kg_await_array(op->name, arguments[p], stream));
    return KG_OK;
}

/* Does an alternative serve the call's device and counts? This is asked first, so that a call that succeeds
 * leaves no error message. */
static bool may_serve(const kg_op *op, const kg_variant *variant, const void *const *arguments,
                      kg_device device) {
    bool has_input = false, on_gpu = false;
    for (int p = 0; p < op->parameter_count; p++) {
        const kg_operand_def *def = &variant->operands[p];
        const kg_array *array = arguments[p];
        if (!kg_is_input(def->role) || !array) continue;
        if (array->count && def->rank && array->ndim == def->rank &&
            !variant->lengths[def->lengths[0]].countable)
            return false;
        has_input = true;
        on_gpu |= array->device != KG_CPU;
    }
    return (has_input ? on_gpu : device != KG_CPU) ? variant->cuda_plan : variant->cpu_plan;
}

/* Sets request->declined if none of them serves the call. */
KG_OUTLINE kg_status run_alternative(const kg_op *op, const kg_variant *general, const void *const *arguments,
                                     kg_request *request) {
    kg_status status = KG_OK;
    request->declined = true;
    for (int a = 0; a < general->alternative_count && request->declined; a++) {
        const kg_variant *variant = &general->alternatives[a];
        if (!kg_has_constants(variant, arguments, NULL)) continue;
        if (!may_serve(op, variant, arguments, request->device)) continue;
        request->declined = !kg_try_shortcut(op, variant, arguments, request->stream, &status);
        if (request->declined) status = kg_with_binding(op, variant, arguments, run_binding, request);
    }
    return status;
}

kg_status kg_run_variant(const kg_op *op, const kg_variant *variant, const void *const *arguments,
                         kg_request *request) {
    kg_status status;
    if (kg_op_must_await_arrays(request->stream) && !request->typed)
        KG_TRY(await_host_arrays(op, variant, arguments, request->stream));
    if (variant->alternative_count) {
        status = run_alternative(op, variant, arguments, request);
        if (!request->declined) return status;
    }
    if (kg_try_shortcut(op, variant, arguments, request->stream, &status)) return status;
    return kg_with_binding(op, variant, arguments, run_binding, request);
}
