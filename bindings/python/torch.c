/* PyTorch's tensors, streams and allocator. If it has DLPack's C exchange API, a tensor and its stream are
 * read without running any Python code. */
#include "torch.h"

static struct {
    PyObject *module, *empty_strided;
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
    torch.empty_strided = PyUnicode_InternFromString("empty_strided");
    if (!torch.empty_strided) return false;
    torch.exchange = find_exchange();
    if (!kgpy_torch_load_checks(torch.exchange != NULL)) return false;
    torch.module = PyImport_ImportModule("torch");
    return torch.module != NULL;
}

static bool makes(PyTypeObject *type) { return kgpy_derives_from(type, "torch", "Tensor"); }

static bool view_tensor(kgpy_operand *operand) {
    if (!load() || !kgpy_torch_check_class(operand)) return false;
    if (torch.exchange) {
        DLTensor tensor;
        if (!torch.exchange->describe(operand->object, &tensor)) return kgpy_view_tensor(operand, &tensor);
    } else {
        PyObject *export = kgpy_loaded("torch.utils.dlpack", "to_dlpack");
        if (!export) return kgpy_refuse(operand->label, operand->object, "of a PyTorch that has DLPack");
        PyObject *capsule = PyObject_CallFunctionObjArgs(export, operand->object, NULL);
        Py_DECREF(export);
        if (capsule) return kgpy_view_capsule(operand, capsule);
    }
    kgpy_torch_raise_unshared(operand);
    return false;
}

static bool open_tensor(kgpy_operand *operand) {
    return view_tensor(operand) && kgpy_torch_check_plain(operand);
}

bool kgpy_torch_check_eager(const char *who) { return load() && kgpy_torch_check_tracers(who); }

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

/* Returns the `device` and `dtype` keywords of empty_strided. Building them takes as long as allocating, so
 * the last ones of each type are cached. */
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

const kgpy_framework kgpy_torch = {makes, open_tensor, current_stream, allocate, view_tensor};
