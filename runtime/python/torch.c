/* PyTorch. Where it has DLPack's exchange table, a tensor and its stream are found with no Python code run.
 */
#include "operand.h"

static struct {
    PyObject *module, *requires_grad, *is_conj, *is_neg, *empty_strided;
    const DLPackExchangeAPI *exchange;
} torch;

static const DLPackExchangeAPI *find_exchange(void) {
    PyObject *type = kgpy_loaded("torch", "Tensor");
    PyObject *capsule = type ? PyObject_GetAttrString(type, "__dlpack_c_exchange_api__") : NULL;
    const DLPackExchangeAPI *table = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(type);
    PyErr_Clear();
    while (table && table->version.major != DLPACK_MAJOR_VERSION) table = table->older;
    return table && table->describe ? table : NULL;
}

static bool load(void) {
    if (torch.module) return true;
    torch.requires_grad = PyUnicode_InternFromString("requires_grad");
    torch.is_conj = PyUnicode_InternFromString("is_conj");
    torch.is_neg = PyUnicode_InternFromString("is_neg");
    torch.empty_strided = PyUnicode_InternFromString("empty_strided");
    if (!torch.requires_grad || !torch.is_conj || !torch.is_neg || !torch.empty_strided) return false;
    torch.exchange = find_exchange();
    torch.module = PyImport_ImportModule("torch");
    return torch.module != NULL;
}

static bool makes(PyTypeObject *type) { return kgpy_derives_from(type, "torch", "Tensor"); }

/* Drops the answer to a question. Below 0 after an error. */
static int truth_of(PyObject *answer) {
    int truth = answer ? answer == Py_True : -1;
    Py_XDECREF(answer);
    return truth;
}

static bool refuse_if(const kgpy_operand *operand, int truth, const char *problem) {
    if (truth > 0)
        PyErr_Format(PyExc_ValueError, "%s: %s %s", operand->label.who, operand->label.name, problem);
    return truth == 0;
}

/* Refuses a tensor that means more than its memory holds. */
static bool check_plain(const kgpy_operand *operand) {
    PyObject *tensor = operand->object;
    int tracked = truth_of(PyObject_GetAttr(tensor, torch.requires_grad));
    if (tracked > 0) tracked = truth_of(PyObject_CallMethod(torch.module, "is_grad_enabled", NULL));
    bool is_complex = operand->view.dtype == KG_C64 || operand->view.dtype == KG_C128;
    return refuse_if(operand, tracked,
                     "requires a gradient, which ops do not record; use detach() or no_grad()") &&
           refuse_if(operand, truth_of(PyObject_CallMethodObjArgs(tensor, torch.is_neg, NULL)),
                     "is negated lazily; use resolve_neg()") &&
           (!is_complex ||
            refuse_if(operand, truth_of(PyObject_CallMethodObjArgs(tensor, torch.is_conj, NULL)),
                      "is conjugated lazily; use resolve_conj()"));
}

static bool view_tensor(kgpy_operand *operand) {
    if (!torch.exchange) {
        PyObject *export = kgpy_loaded("torch.utils.dlpack", "to_dlpack");
        if (!export) return kgpy_refuse(operand->label, operand->object, "of a PyTorch that has DLPack");
        PyObject *capsule = PyObject_CallFunctionObjArgs(export, operand->object, NULL);
        Py_DECREF(export);
        return kgpy_view_capsule(operand, capsule);
    }
    DLTensor tensor;
    return torch.exchange->describe(operand->object, &tensor)
               ? kgpy_blame(PyExc_TypeError, operand->label, "cannot be shared")
               : kgpy_view_tensor(operand, &tensor);
}

static bool open_tensor(kgpy_operand *operand) {
    return load() && view_tensor(operand) && check_plain(operand);
}

/* PyTorch never destroys a stream, so none needs an owner. */
static bool current_stream(kg_device gpu, kgpy_stream *out) {
    if (!load()) return false;
    void *handle = NULL;
    if (torch.exchange) {
        if (torch.exchange->current_stream(kDLCUDA, gpu - KG_CUDA(0), &handle)) return false;
    } else {
        PyObject *cuda = PyObject_GetAttrString(torch.module, "cuda");
        PyObject *stream = cuda ? PyObject_CallMethod(cuda, "current_stream", "i", gpu - KG_CUDA(0)) : NULL;
        PyObject *number = stream ? PyObject_GetAttrString(stream, "cuda_stream") : NULL;
        if (number) handle = PyLong_AsVoidPtr(number);
        Py_XDECREF(number);
        Py_XDECREF(stream);
        Py_XDECREF(cuda);
        if (PyErr_Occurred()) return false;
    }
    *out = (kgpy_stream){handle, NULL};
    return true;
}

/* A factory's keywords. Finding them takes as long as allocating, so each type's last ones are kept. */
static PyObject *keywords_for(kg_dtype dtype, kg_device device) {
    static struct last_keywords {
        PyObject *keywords;
        kg_device device;
    } of_type[KGPY_NUMBER_TYPES];
    struct last_keywords *last = &of_type[dtype - KG_BOOL];
    if (!last->keywords || last->device != device) {
        PyObject *place = PyObject_CallMethod(torch.module, "device", "(N)", kgpy_device_name(device));
        PyObject *keywords = place
                                 ? Py_BuildValue("{sNsN}", "device", place, "dtype",
                                                 PyObject_GetAttrString(torch.module, kgpy_type_name(dtype)))
                                 : NULL;
        if (!keywords) return NULL;
        Py_XDECREF(last->keywords);
        *last = (struct last_keywords){keywords, device};
    }
    return PyDict_Copy(last->keywords);
}

static PyObject *allocate(const kg_array *layout) {
    PyObject *empty = load() ? PyObject_GetAttr(torch.module, torch.empty_strided) : NULL;
    PyObject *keywords = empty ? keywords_for(layout->dtype, layout->device) : NULL, *tensor = NULL;
    if (keywords)
        tensor = kgpy_call_with(empty,
                                Py_BuildValue("NN", kgpy_tuple_of(layout->ndim, layout->shape),
                                              kgpy_tuple_of(layout->ndim, layout->strides)),
                                keywords);
    Py_XDECREF(empty);
    return tensor;
}

const kgpy_framework kgpy_torch = {makes, open_tensor, current_stream, allocate};
