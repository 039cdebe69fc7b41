/* One call of an op from Python, step by step: convert the arguments, choose the device and stream, infer the
 * types, allocate the outputs, run the op, and wrap the results. */
#include "call.h"

static bool check_writable(const kgpy_call *call) {
    for (int p = 0; p < call->op->parameter_count; p++)
        if (call->operands[p].read_only && kgpy_parameter(call, p)->role >= KG_ROLE_INOUT)
            return kgpy_fail(PyExc_ValueError, "%s: %s is read-only, but the op writes it", call->op->name,
                             call->operands[p].label.name);
    return true;
}

/* Whether the op is sure to take only microseconds. Such a call keeps the GIL, since getting it back from a
 * busy thread takes milliseconds. */
static bool is_brief(const kgpy_call *call) {
    enum { BRIEF_OPERATIONS = 20000 };
    if (!call->function->def->element_cost || call->work.device != KG_CPU) return false;
    double operations = call->function->def->element_cost;
    for (int from_last = 1, found = 1; found; from_last++) {
        int64_t longest = 1;
        found = 0;
        for (int at = 0; at < call->opened_count; at++) {
            const kg_array *view = &call->opened[at]->view;
            if (view->ndim < from_last) continue;
            if (view->shape[view->ndim - from_last] > longest) longest = view->shape[view->ndim - from_last];
            found |= view->ndim > from_last;
        }
        operations *= (double)longest;
    }
    return operations <= BRIEF_OPERATIONS;
}

static kg_status run_op(const kgpy_call *call) {
    PyThreadState *thread = is_brief(call) ? NULL : PyEval_SaveThread();
    kg_status status =
        kg_call_op(call->op, call->work.device, call->types, call->arguments, call->work.stream.handle);
    if (thread) PyEval_RestoreThread(thread);
    return status;
}

static bool note_writes(const kgpy_call *call) {
    for (int p = 0; p < call->op->parameter_count; p++) {
        const kgpy_operand *operand = &call->operands[p];
        bool is_given_tensor = operand->kind == KGPY_TORCH && !operand->array && !call->made[p];
        if (is_given_tensor && kgpy_parameter(call, p)->role >= KG_ROLE_INOUT &&
            !kgpy_torch_note_write(operand->object))
            return false;
    }
    return true;
}

static bool run(const kgpy_call *call) {
    kg_status status = run_op(call);
    if (status == KG_ERR_MEMORY && kgpy_reclaim(call->work.device, call->work.stream.handle))
        status = run_op(call);
    /* After any other failure, the outputs are as they were. */
    bool wrote = status == KG_OK || status == KG_ERR_INDEX || status == KG_ERR_CUDA;
    return (!call->uses_torch || !wrote || note_writes(call)) && kgpy_check(status);
}

static PyObject *work_on(kgpy_call *call, kg_device device) {
    bool ran = kgpy_work_begin(&call->work, call->op->name, device, call->opened, call->opened_count,
                               kgpy_option_of(call, KGPY_STREAM)) &&
               (device == KG_CPU || kgpy_work_check_faults(&call->work)) && check_writable(call) &&
               kgpy_infer_types(call) && kgpy_prepare_outputs(call) && kgpy_work_fork(&call->work) &&
               run(call);
    PyObject *results = ran ? kgpy_collect_results(call) : NULL;
    kgpy_drop_outputs(call);
    if (!kgpy_work_end(&call->work, results != NULL)) Py_CLEAR(results);
    return results;
}

PyObject *kgpy_call_function(const kgpy_function *function, PyObject *const *given, Py_ssize_t positional,
                             PyObject *keywords) {
    PyObject *slots[function->slot_count];
    kg_dtype types[function->named_count + 1];
    for (int slot = 0; slot < function->slot_count; slot++) slots[slot] = NULL;
    if (!kgpy_fill_slots(function, given, positional, keywords, slots)) return NULL;

    /* Initialised member by member, because zeroing the operands would take longer than a small call. */
    const kg_op *op = function->op;
    kgpy_call call;
    call.function = function;
    call.op = op;
    call.slots = slots;
    call.types = types;
    call.opened_count = 0;
    call.uses_torch = false;
    call.literals = call.lent = 0;
    for (int p = 0; p < op->parameter_count; p++) {
        bool is_input = p < function->input_count;
        kgpy_label label = {op->name, is_input ? function->def->keywords[p] : kgpy_parameter(&call, p)->name};
        kgpy_operand_begin(&call.operands[p], label, is_input ? slots[p] : NULL, function->offered[p]);
        call.made[p] = NULL;
    }
    kgpy_operand_begin(&call.operands[op->parameter_count], (kgpy_label){op->name, "like"},
                       kgpy_option_of(&call, KGPY_LIKE), NULL);

    kg_device device;
    PyObject *results =
        kgpy_take_arguments(&call) && kgpy_place_call(&call, &device) ? work_on(&call, device) : NULL;
    for (int p = 0; p <= op->parameter_count; p++) kgpy_operand_end(&call.operands[p]);
    for (int p = function->input_count; p < op->parameter_count; p++) Py_XDECREF(call.made[p]);
    return results;
}
