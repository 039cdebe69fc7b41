/* Allocates a call's outputs, and turns them into its results. PyTorch and CuPy allocate their own arrays,
 * from a layout that the runtime plans. Otherwise the runtime allocates, and a kgen.Array takes ownership. An
 * output whose length depends on the data gets a temporary count, and is trimmed afterwards. */
#include "call.h"

static bool framework_allocates(const kgpy_call *call) {
    return kgpy_frameworks[call->kind] && kgpy_frameworks[call->kind]->allocate;
}

/* Whether any output needs a framework's allocation or a temporary count. */
static bool needs_plan(const kgpy_call *call) {
    bool may_count = call->function->filters;
    for (int at = 0; at < call->opened_count; at++) may_count |= call->opened[at]->view.count != NULL;
    for (int p = call->function->input_count; p < call->op->parameter_count; p++) {
        const kgpy_operand *output = &call->operands[p];
        if (output->object ? may_count && !output->view.count : framework_allocates(call)) return true;
    }
    return false;
}

/* Gives `output` a new array of the framework. *made receives a reference to it, or NULL, and the caller must
 * drop that even if this fails. */
static bool allocate_in_framework(kgpy_kind kind, kgpy_operand *output, const kg_array *layout,
                                  PyObject **made) {
    const kgpy_framework *framework = kgpy_frameworks[kind];
    kg_array plain = *layout;
    if (!kgpy_show_bytes(&plain)) return false;
    output->object = *made = framework->allocate(&plain);
    /* PyTorch reports a lack of memory as a RuntimeError. */
    if (!output->object)
        return kgpy_blame(PyErr_ExceptionMatches(PyExc_RuntimeError) ? PyExc_MemoryError : PyExc_TypeError,
                          output->label, "cannot be allocated");
    if (!framework->open_allocated(output)) return false;
    void *data = output->view.data;
    output->view = *layout;
    output->view.data = data;
    return true;
}

static bool lend_count(kgpy_call *call, int p) {
    kg_array *view = &call->operands[p].view;
    if (call->keep_count)
        return kgpy_fail(PyExc_TypeError,
                         "%s: %s has no count to keep; pass an earlier result of keep_count=True",
                         call->op->name, call->operands[p].label.name);
    if (!call->operands[p].array && !PyMapping_Check(call->operands[p].object))
        return kgpy_refuse(call->operands[p].label, call->operands[p].object,
                           "an array that can be cut to its length with [:m]");
    void *count = NULL;
    if (!kgpy_check(kg_alloc(view->device, sizeof *view->count, &count, call->work.stream.handle)))
        return false;
    view->count = count;
    KGPY_ADD(call->lent, p);
    return true;
}

bool kgpy_prepare_outputs(kgpy_call *call) {
    if (!needs_plan(call)) return true;
    kg_output_plan plans[KG_MAX_PARAMETERS];
    if (!kgpy_check(kg_plan_outputs(call->op, call->work.device, call->types, call->arguments, plans)))
        return false;
    for (int p = call->function->input_count; p < call->op->parameter_count; p++) {
        kgpy_operand *output = &call->operands[p];
        bool keeps_count = plans[p].counted && call->keep_count;
        if (!output->object && framework_allocates(call) && !keeps_count &&
            !allocate_in_framework(call->kind, output, &plans[p].layout, &call->made[p]))
            return false;
        /* A 0-d output cannot have a count, and the op itself reports that. */
        if (output->object && plans[p].counted && !output->view.count && output->view.ndim &&
            !lend_count(call, p))
            return false;
    }
    return true;
}

/* Copies `part`, which was trimmed from a first axis of length `capacity`, into a new array of the
 * framework. */
static PyObject *copy_in_framework(kgpy_call *call, kgpy_label label, const kg_array *part,
                                   int64_t capacity) {
    kg_array layout = *part;
    for (int axis = 1; axis < layout.ndim && layout.shape[0]; axis++)
        if (layout.strides[axis] > layout.strides[0])
            layout.strides[axis] = layout.strides[axis] / capacity * layout.shape[0];
    kgpy_operand copy;
    kgpy_operand_begin(&copy, label, NULL, NULL);
    PyObject *made = NULL;
    bool copied = allocate_in_framework(call->kind, &copy, &layout, &made) && kgpy_work_fork(&call->work);
    kg_status status = KG_OK;
    if (copied) KGPY_WITHOUT_GIL(status = kg_copy(part, &copy.view, call->work.stream.handle));
    kgpy_operand_end(&copy);
    if (!copied || !kgpy_check(status)) Py_CLEAR(made);
    return made;
}

/* Waits for an output's temporary count, and returns the part that is in use. */
static PyObject *cut_to_length(kgpy_call *call, int p) {
    const kgpy_operand *output = &call->operands[p];
    int64_t length;
    kg_status status;
    KGPY_WITHOUT_GIL(status = kg_length(&output->view, &length, call->work.stream.handle));
    if (!kgpy_check_wait(status, output->view.device)) return NULL;
    kg_array used = output->view;
    used.shape[0] = length;
    used.count = NULL;
    /* A slice would keep the whole capacity alive. */
    if (call->made[p] && kg_is_worth_shrinking(kg_dense_bytes(&used), kg_dense_bytes(&output->view)))
        return copy_in_framework(call, output->label, &used, output->view.shape[0]);
    if (!output->array) return PySequence_GetSlice(output->object, 0, length);
    kg_array part = output->array->view;
    part.shape[0] = length;
    return kgpy_array_view(output->array, &part);
}

/* Wraps an output that the runtime has allocated, and takes ownership of it. */
static PyObject *adopt(kgpy_call *call, kg_array *owning) {
    if (owning->count && !call->keep_count) {
        kg_status status;
        KGPY_WITHOUT_GIL(status = kg_to(owning, owning->device, owning, call->work.stream.handle));
        if (!kgpy_check_wait(status, owning->device)) return NULL;
    }
    PyObject *array = kgpy_array_new(owning, call->kind, call->work.stream);
    if (!array || call->kind != KGPY_NUMPY || owning->count || !kgpy_numpy_dtype(owning->dtype)) return array;
    PyObject *ndarray = kgpy_numpy_array(owning, array);
    Py_DECREF(array);
    return ndarray;
}

static PyObject *result_of(kgpy_call *call, int p) {
    kgpy_operand *output = &call->operands[p];
    if (!output->object) return adopt(call, &output->view);
    return KGPY_HAS(call->lent, p) ? cut_to_length(call, p) : Py_NewRef(output->object);
}

PyObject *kgpy_collect_results(kgpy_call *call) {
    int first = call->function->input_count, count = call->op->parameter_count - first;
    if (count < 2) return count ? result_of(call, first) : Py_NewRef(Py_None);
    PyObject *results = PyTuple_New(count);
    for (int at = 0; results && at < count; at++) {
        PyObject *result = result_of(call, first + at);
        if (!result || PyTuple_SetItem(results, at, result)) Py_CLEAR(results);
    }
    return results;
}

void kgpy_drop_outputs(kgpy_call *call) {
    kg_stream stream = call->work.stream.handle;
    for (int p = call->function->input_count; p < call->op->parameter_count; p++) {
        kg_array *view = &call->operands[p].view;
        if (KGPY_HAS(call->lent, p)) kg_dealloc(view->device, view->count, sizeof *view->count, stream);
        if (!call->operands[p].object && view->owner) kg_free(view, stream);
    }
}
