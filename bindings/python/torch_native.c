/* Asking PyTorch about a tensor through Python costs more than a small op. So the common case is recognised
 * with functions that its libraries export, which are found by dlsym and need none of its headers. This only
 * lets a call skip the checks of torch_checks.c; if a symbol is missing, those always run.
 *
 * An at::Tensor is one pointer to a TensorImpl, and is the first member of a tensor's Python object. None of
 * these functions throws for a tensor that DLPack could describe. */
#include "torch.h"

#include <dlfcn.h>

typedef struct tensor_object {
    PyObject head;
    uintptr_t impl;
} tensor_object;

static struct {
    int32_t (*storage_size)(const uintptr_t *tensor, int64_t *bytes);
    int32_t (*storage_offset)(const uintptr_t *tensor, int64_t *elements);
    bool (*is_neg)(const uintptr_t *tensor);
    bool (*is_conj)(const uintptr_t *tensor);
    bool (*requires_grad)(uintptr_t impl);
    bool (*is_grad_enabled)(void);
    int64_t (*count_dispatch_modes)(void);
    bool (*has_function_mode)(void);
    void *const *(*tracing_state)(void); /* a std::shared_ptr, which starts with its pointer */
    bool loaded, usable;
} native;

static bool find_functions(void *library) {
    return (native.storage_size = dlsym(library, "aoti_torch_get_storage_size")) &&
           (native.storage_offset = dlsym(library, "aoti_torch_get_storage_offset")) &&
           (native.is_grad_enabled = dlsym(library, "aoti_torch_grad_mode_is_enabled")) &&
           (native.is_neg = dlsym(library, "_ZN2at6native6is_negERKNS_6TensorE")) &&
           (native.is_conj = dlsym(library, "_ZN2at6native7is_conjERKNS_6TensorE")) &&
           (native.requires_grad = dlsym(library, "_ZNK3c1010TensorImpl13requires_gradEv")) &&
           (native.count_dispatch_modes = dlsym(library, "_ZN3c104impl20TorchDispatchModeTLS9stack_lenEv")) &&
           (native.has_function_mode = dlsym(library, "_ZN2at4impl27torch_function_mode_enabledEv")) &&
           (native.tracing_state = dlsym(library, "_ZN5torch3jit6tracer15getTracingStateEv"));
}

/* Tensor._cdata is the TensorImpl's address, so it confirms that tensor_object has the right layout. */
static bool has_known_layout(PyObject *tensor) {
    PyObject *address = PyObject_GetAttrString(tensor, "_cdata");
    bool known = address && PyLong_AsSize_t(address) == ((tensor_object *)tensor)->impl;
    Py_XDECREF(address);
    return known;
}

static void load(PyObject *tensor) {
    PyObject *path = kgpy_loaded("torch._C", "__file__");
    PyObject *bytes = path ? PyUnicode_EncodeFSDefault(path) : NULL;
    void *library = bytes ? dlopen(PyBytes_AsString(bytes), RTLD_LAZY | RTLD_NOLOAD) : NULL;
    native.usable = library && find_functions(library) && has_known_layout(tensor);
    native.loaded = true;
    Py_XDECREF(bytes);
    Py_XDECREF(path);
    PyErr_Clear();
}

bool kgpy_torch_is_surely_eager(void) {
    return native.usable && !native.count_dispatch_modes() && !native.has_function_mode() &&
           !*native.tracing_state();
}

bool kgpy_torch_is_surely_plain(PyObject *tensor, kgpy_storage *storage) {
    if (!native.loaded) load(tensor);
    const uintptr_t *impl = &((tensor_object *)tensor)->impl;
    return native.usable && !(native.requires_grad(*impl) && native.is_grad_enabled()) &&
           !native.is_neg(impl) && !native.is_conj(impl) && !native.storage_size(impl, &storage->bytes) &&
           !native.storage_offset(impl, &storage->offset);
}
