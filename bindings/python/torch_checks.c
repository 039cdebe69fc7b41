/* An op reads and writes a tensor's memory without going through PyTorch's dispatcher. Autograd, tracers,
 * torch.func and tensor subclasses rely on seeing every operation, so each is either told of the call or
 * makes it an error. */
#include "torch.h"

static struct {
    PyObject *tensor_type, *requires_grad, *is_conj, *is_neg;
    PyObject *is_tracing, *count_dispatch_modes, *has_function_mode, *increment_version;
    PyObject *forward_ad_globals, *level_name, *no_level;
    bool has_exchange;
} torch;

static bool find(PyObject **place, const char *module, const char *name) {
    return (*place = kgpy_loaded(module, name)) ||
           kgpy_fail(PyExc_RuntimeError, "this PyTorch lacks %s.%s; kgen needs PyTorch 2.1 or later", module,
                     name);
}

bool kgpy_torch_load_checks(bool has_exchange) {
    torch.has_exchange = has_exchange;
    /* _increment_version is the faster, but takes a tensor in older versions and a tuple in newer ones. */
    return find(&torch.tensor_type, "torch", "Tensor") &&
           find(&torch.is_tracing, "torch._C", "_is_tracing") &&
           find(&torch.count_dispatch_modes, "torch._C", "_len_torch_dispatch_stack") &&
           find(&torch.has_function_mode, "torch._C", "_is_torch_function_mode_enabled") &&
           (has_exchange ? find(&torch.increment_version, "torch._C", "_increment_version")
                         : find(&torch.increment_version, "torch.autograd.graph", "increment_version")) &&
           find(&torch.forward_ad_globals, "torch.autograd.forward_ad", "__dict__") &&
           (torch.requires_grad = PyUnicode_InternFromString("requires_grad")) &&
           (torch.is_conj = PyUnicode_InternFromString("is_conj")) &&
           (torch.is_neg = PyUnicode_InternFromString("is_neg")) &&
           (torch.level_name = PyUnicode_InternFromString("_current_level")) &&
           (torch.no_level = PyLong_FromLong(-1));
}

/* Steals `answer`, and returns its truth, or -1 after an error. */
static int truth_of(PyObject *answer) {
    int truth = !answer ? -1 : answer == Py_False ? 0 : PyObject_IsTrue(answer);
    Py_XDECREF(answer);
    return truth;
}

/* Calls a function of PyTorch, and returns the truth of its result, or -1 after an error. A function that
 * this version lacks counts as false. */
static int ask(const char *module, const char *name, PyObject *argument) {
    PyObject *function = kgpy_loaded(module, name);
    int truth = function ? truth_of(PyObject_CallFunctionObjArgs(function, argument, NULL)) : 0;
    Py_XDECREF(function);
    return truth;
}

static bool refuse_if(const kgpy_operand *operand, int truth, PyObject *type, const char *problem) {
    if (truth > 0) PyErr_Format(type, "%s: %s %s", operand->label.who, operand->label.name, problem);
    return truth == 0;
}

/* ---- Tracers. Other dispatch modes, such as a counter of operations, leave results as they are. */
static int has_tracing_mode(void) {
    static const char *const tracers[] = {"PROXY", "FAKE", "FUNCTIONAL"};
    int traced = ask("torch._ops", "_len_torch_dispatch_stack_pre_dispatch", NULL);
    PyObject *keys = traced ? NULL : kgpy_loaded("torch._C", "_TorchDispatchModeKey");
    for (size_t at = 0; keys && !traced && at < sizeof tracers / sizeof *tracers; at++) {
        PyObject *key = PyObject_GetAttrString(keys, tracers[at]);
        if (key)
            traced = ask("torch._C", "_get_dispatch_mode", key);
        else
            PyErr_Clear();
        Py_XDECREF(key);
    }
    Py_XDECREF(keys);
    return traced;
}

bool kgpy_torch_check_tracers(const char *who) {
    if (kgpy_torch_is_surely_eager()) return true;
    /* Tracing before dispatch shows only as a function mode. */
    int has_mode = truth_of(PyObject_CallNoArgs(torch.count_dispatch_modes));
    if (!has_mode) has_mode = truth_of(PyObject_CallNoArgs(torch.has_function_mode));
    int traced = has_mode > 0 ? has_tracing_mode() : has_mode;
    if (!traced) traced = truth_of(PyObject_CallNoArgs(torch.is_tracing));
    if (traced > 0)
        PyErr_Format(PyExc_RuntimeError,
                     "%s: PyTorch is tracing, and would not record this call; make it inside a "
                     "torch.library.custom_op",
                     who);
    return traced == 0;
}

/* ---- Tensors. */
bool kgpy_torch_check_class(const kgpy_operand *operand) {
    static PyObject *last_plain; /* most often Parameter */
    PyObject *type = (PyObject *)Py_TYPE(operand->object);
    if (type == torch.tensor_type || type == last_plain) return true;
    PyObject *own = PyObject_GetAttrString(type, "__torch_dispatch__");
    PyObject *plain = own ? PyObject_GetAttrString(torch.tensor_type, "__torch_dispatch__") : NULL;
    int overrides = plain ? own != plain : -1;
    Py_XDECREF(own);
    Py_XDECREF(plain);
    if (overrides > 0)
        kgpy_raise_type(
            operand->label, operand->object,
            "a plain tensor: ops bypass __torch_dispatch__, except inside a torch.library.custom_op");
    if (overrides) return false;
    PyObject *forgotten = last_plain;
    last_plain = Py_NewRef(type);
    Py_XDECREF(forgotten);
    return true;
}

static int is_wrapped(PyObject *tensor) {
    return ask("torch._C._functorch", "is_functorch_wrapped_tensor", tensor);
}

static const char wrapped[] =
    "belongs to a torch.func transform, such as vmap or grad, which ops do not support";

void kgpy_torch_raise_unshared(const kgpy_operand *operand) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    bool transformed = is_wrapped(operand->object) > 0;
    PyErr_Restore(type, error, traceback);
    if (transformed)
        refuse_if(operand, true, PyExc_TypeError, wrapped);
    else
        kgpy_raise_instead(PyExc_TypeError, operand->label, "cannot be shared");
}

static bool read_integer(PyObject *number, int64_t *out) {
    *out = number ? PyLong_AsLongLong(number) : -1;
    Py_XDECREF(number);
    return *out != -1 || !PyErr_Occurred();
}

static bool measure_storage(PyObject *tensor, kgpy_storage *out) {
    PyObject *storage = PyObject_CallMethod(tensor, "untyped_storage", NULL);
    bool measured = storage && read_integer(PyObject_CallMethod(storage, "nbytes", NULL), &out->bytes) &&
                    read_integer(PyObject_CallMethod(tensor, "storage_offset", NULL), &out->offset);
    Py_XDECREF(storage);
    return measured;
}

/* A storage can be freed or shrunk under its tensors, as FSDP does, and some tensors never have one. Their
 * address is then an offset from NULL. */
static bool check_storage(const kgpy_operand *operand, kgpy_storage storage) {
    const kg_array *view = &operand->view;
    int64_t last = 0, element = (int64_t)kg_dtype_size(view->dtype);
    for (int axis = 0; axis < view->ndim; axis++) {
        if (!view->shape[axis]) return true;
        last += (view->shape[axis] - 1) * view->strides[axis];
    }
    bool has_memory = view->data && (uintptr_t)view->data != (uintptr_t)(storage.offset * element);
    int64_t size = has_memory ? storage.bytes : 0, needed = (storage.offset + last + 1) * element;
    return needed <= size ||
           (refuse_if(operand, is_wrapped(operand->object), PyExc_TypeError, wrapped) &&
            kgpy_fail(PyExc_ValueError, "%s: %s needs %lld bytes of storage, but has %lld",
                      operand->label.who, operand->label.name, (long long)needed, (long long)size));
}

static int has_tangent(PyObject *tensor) {
    if (PyDict_GetItem(torch.forward_ad_globals, torch.level_name) == torch.no_level) return 0;
    PyObject *unpack, *pair = NULL;
    if (find(&unpack, "torch.autograd.forward_ad", "unpack_dual"))
        pair = PyObject_CallFunctionObjArgs(unpack, tensor, NULL);
    PyObject *tangent = pair ? PySequence_GetItem(pair, 1) : NULL;
    int has = tangent ? tangent != Py_None : -1;
    Py_XDECREF(tangent);
    Py_XDECREF(pair);
    Py_XDECREF(unpack);
    return has;
}

static bool check_flags(const kgpy_operand *operand) {
    PyObject *tensor = operand->object;
    int tracked = truth_of(PyObject_GetAttr(tensor, torch.requires_grad));
    if (tracked > 0) tracked = ask("torch", "is_grad_enabled", NULL);
    bool is_complex = operand->view.dtype == KG_C64 || operand->view.dtype == KG_C128;
    return refuse_if(operand, tracked, PyExc_ValueError,
                     "requires a gradient, which ops do not record; use detach() or no_grad()") &&
           refuse_if(operand, truth_of(PyObject_CallMethodObjArgs(tensor, torch.is_neg, NULL)),
                     PyExc_ValueError, "is negated lazily; use resolve_neg()") &&
           (!is_complex ||
            refuse_if(operand, truth_of(PyObject_CallMethodObjArgs(tensor, torch.is_conj, NULL)),
                      PyExc_ValueError, "is conjugated lazily; use resolve_conj()"));
}

bool kgpy_torch_check_plain(const kgpy_operand *operand) {
    kgpy_storage storage;
    return ((torch.has_exchange && kgpy_torch_is_surely_plain(operand->object, &storage)) ||
            (check_flags(operand) && measure_storage(operand->object, &storage))) &&
           check_storage(operand, storage) &&
           refuse_if(operand, has_tangent(operand->object), PyExc_ValueError,
                     "is a dual tensor, whose tangent ops do not compute; use detach()");
}

bool kgpy_torch_note_write(PyObject *tensor) {
    PyObject *argument = torch.has_exchange ? PyTuple_Pack(1, tensor) : Py_NewRef(tensor);
    PyObject *none = argument ? PyObject_CallFunctionObjArgs(torch.increment_version, argument, NULL) : NULL;
    Py_XDECREF(argument);
    Py_XDECREF(none);
    return none != NULL;
}
