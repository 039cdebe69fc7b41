/* Converts a call's Python objects to values and views, and chooses its device. */
#include "call.h"

void *kgpy_value_storage(kgpy_call *call, int parameter, kg_dtype dtype) {
    size_t size = kg_dtype_size(dtype);
    void *storage = &call->values[parameter];
    if (size > sizeof call->values[parameter]) {
        PyObject *bytes = call->operands[parameter].held =
            PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size);
        storage = bytes ? PyByteArray_AsString(bytes) : NULL;
    }
    return storage ? memset(storage, 0, size) : NULL;
}

static bool take_value(kgpy_call *call, int p) {
    const kg_operand_def *def = kgpy_parameter(call, p);
    const kgpy_operand *operand = &call->operands[p];
    call->arguments[p] = &call->values[p];
    if (def->role == KG_ROLE_SCALAR)
        return kgpy_parse_number(operand->label, operand->object, &call->values[p]);
    kg_dtype dtype = def->role == KG_ROLE_DOUBLE ? KG_F64 : def->dtype;
    if (def->role == KG_ROLE_DOUBLE && PyComplex_Check(operand->object) &&
        PyComplex_ImagAsDouble(operand->object) != 0)
        return kgpy_refuse(operand->label, operand->object, "a real number");
    void *storage = kgpy_value_storage(call, p, dtype);
    call->arguments[p] = storage;
    return storage && kgpy_store(operand->label, operand->object, dtype, storage);
}

static bool take_array(kgpy_call *call, kgpy_operand *operand) {
    call->opened[call->opened_count++] = operand;
    bool opened = kgpy_open(operand);
    call->uses_torch |= operand->kind == KGPY_TORCH;
    return opened;
}

static bool take_parameter(kgpy_call *call, int p) {
    const kg_operand_def *def = kgpy_parameter(call, p);
    kgpy_operand *operand = &call->operands[p];
    if (def->role < KG_ROLE_INPUT) return take_value(call, p);
    call->arguments[p] = &operand->view;
    if (!operand->object) {
        kgpy_begin_view(operand, NULL, KG_NONE, KG_CPU, 0);
        return def->role != KG_ROLE_GIVEN ||
               kgpy_fail(PyExc_TypeError, "%s: %s is a 'given' output: pass it with out=", call->op->name,
                         def->name);
    }
    if (def->role != KG_ROLE_INPUT || def->rank || !kgpy_is_literal(operand->object))
        return take_array(call, operand);
    KGPY_ADD(call->literals, p);
    return true;
}

/* Matches a named tuple's items to the outputs by name, if any of its names is an output's. *by_name says
 * whether it did. */
static bool unpack_out_by_name(kgpy_call *call, PyObject *out, PyObject *names, bool *by_name) {
    int first = call->function->input_count, end = call->op->parameter_count;
    for (int p = first; p < end; p++) *by_name |= kgpy_find_name(names, call->operands[p].label.name) >= 0;
    for (int p = first; *by_name && p < end; p++) {
        kgpy_operand *output = &call->operands[p];
        Py_ssize_t at = kgpy_find_name(names, output->label.name);
        if (at < 0)
            return kgpy_fail(PyExc_TypeError, "%s: out has the fields %R, but lacks '%s'", call->op->name,
                             names, output->label.name);
        if (PyTuple_GetItem(out, at) != Py_None) output->object = PyTuple_GetItem(out, at);
    }
    return true;
}

static bool unpack_out(kgpy_call *call, PyObject *out) {
    kgpy_operand *outputs = &call->operands[call->function->input_count];
    int count = call->op->parameter_count - call->function->input_count;
    if (!PyTuple_Check(out)) {
        outputs->object = out;
        return count == 1 ||
               kgpy_refuse(((kgpy_label){call->op->name, "out"}), out, "a tuple of the outputs");
    }
    if (PyTuple_Size(out) != count)
        return kgpy_fail(PyExc_TypeError, "%s: out has %zd entries, but must have %d", call->op->name,
                         PyTuple_Size(out), count);
    PyObject *names = kgpy_tuple_names(out);
    bool by_name = false, valid = !names || unpack_out_by_name(call, out, names, &by_name);
    Py_XDECREF(names);
    for (int at = 0; !by_name && at < count; at++)
        if (PyTuple_GetItem(out, at) != Py_None) outputs[at].object = PyTuple_GetItem(out, at);
    return valid;
}

bool kgpy_take_arguments(kgpy_call *call) {
    PyObject *out = kgpy_option_of(call, KGPY_OUT), *keep_count = kgpy_option_of(call, KGPY_KEEP_COUNT);
    int keeps = keep_count ? PyObject_IsTrue(keep_count) : 0;
    if (keeps < 0 || (out && !unpack_out(call, out))) return false;
    call->keep_count = keeps;
    kgpy_operand *like = &call->operands[call->op->parameter_count];
    if (like->object && !take_array(call, like)) return false;
    for (int p = 0; p < call->op->parameter_count; p++)
        if (!take_parameter(call, p)) return false;
    return !call->uses_torch || kgpy_torch_check_eager(call->op->name);
}

/* The operand of highest precedence decides the call's device and the kind of its results. An array on a GPU
 * beats one on the CPU, one with axes beats a scalar, and a framework's beats a kgen.Array. */
static int precedence(const kgpy_operand *operand) {
    int place = operand->view.device != KG_CPU ? 3 - kgpy_suits_any_gpu(operand) : operand->view.ndim > 0;
    return 2 * place + (operand->kind != KGPY_OWN);
}

bool kgpy_place_call(kgpy_call *call, kg_device *device) {
    const kgpy_operand *leader = NULL;
    for (int at = 0; at < call->opened_count; at++)
        if (!leader || precedence(call->opened[at]) > precedence(leader)) leader = call->opened[at];
    *device = leader ? leader->view.device : KG_CPU;
    call->kind = leader ? leader->kind : KGPY_OWN;

    PyObject *named = kgpy_option_of(call, KGPY_DEVICE);
    if (!named) return true;
    if (kgpy_option_of(call, KGPY_LIKE))
        return kgpy_fail(PyExc_TypeError, "%s: give device or like, but not both", call->op->name);
    if (!kgpy_parse_device((kgpy_label){call->op->name, "device"}, named, device)) return false;
    if (leader && leader->view.device != *device) call->kind = KGPY_OWN;
    return true;
}
