#include "tools.h"

#include "array.h"

static PyObject *done(kg_status status) { return kgpy_check(status) ? Py_NewRef(Py_None) : NULL; }

static PyObject *waited(kg_status status, kg_device device) {
    bool clean;
    KGPY_LOCKED(clean = kgpy_check_wait(status, device));
    return clean ? Py_NewRef(Py_None) : NULL;
}

static bool parse_device(const char *who, PyObject *object, kg_device *out) {
    return kgpy_parse_device((kgpy_label){who, "device"}, object, out);
}

static PyObject *gpu_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    return PyLong_FromLong(kg_gpu_count());
}

static PyObject *synchronize(PyObject *Py_UNUSED(module), PyObject *place) {
    kg_device device;
    if (!parse_device(__func__, place, &device)) return NULL;
    if (device == KG_CPU) return done(KG_OK);
    KGPY_LOCKED(kgpy_reclaim(device, NULL));
    kg_status status;
    KGPY_WITHOUT_GIL(status = kg_sync_gpu(device));
    return waited(status, device);
}

static PyObject *stats(PyObject *Py_UNUSED(module), PyObject *place) {
    kg_device device;
    if (!parse_device(__func__, place, &device)) return NULL;
    kg_stats now = kg_get_stats(device);
    typedef unsigned long long number;
    return Py_BuildValue("{sKsKsKsKsKsK}", "in_use", (number)now.in_use, "peak", (number)now.peak, "reserved",
                         (number)now.reserved, "allocations", (number)now.allocations, "launches",
                         (number)now.launches, "waits", (number)now.waits);
}

static PyObject *release_memory(PyObject *Py_UNUSED(module), PyObject *place) {
    kg_device device;
    if (!parse_device(__func__, place, &device)) return NULL;
    KGPY_LOCKED(kgpy_reclaim(device, NULL));
    kg_status status;
    KGPY_WITHOUT_GIL(status = kg_pool_release(device));
    return waited(status, device);
}

static PyObject *limit_memory(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *place;
    Py_ssize_t size;
    kg_device device;
    if (!PyArg_ParseTuple(arguments, "On:limit_memory", &place, &size) ||
        !parse_device(__func__, place, &device))
        return NULL;
    if (size < 0) return PyErr_Format(PyExc_ValueError, "%s: size is %zd, which is below 0", __func__, size);
    return done(kg_pool_limit(device, (size_t)size));
}

static PyObject *set_threads(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int threads;
    if (!PyArg_ParseTuple(arguments, "i:set_threads", &threads)) return NULL;
    if (threads < 0)
        return PyErr_Format(PyExc_ValueError, "%s: threads is %d, which is below 0", __func__, threads);
    kg_set_threads(threads);
    return done(KG_OK);
}

static bool add_type(PyObject *module, PyObject *type) {
    bool added = type && !PyModule_AddType(module, (PyTypeObject *)type);
    Py_XDECREF(type);
    return added;
}

PyObject *kgpy_tools_new(void) {
    static PyMethodDef functions[] = {
        {"gpu_count", gpu_count, METH_NOARGS,
         "gpu_count()\n--\n\nThe number of GPUs: 0 without a driver, or in a build without CUDA."},
        {"synchronize", synchronize, METH_O,
         "synchronize(device, /)\n--\n\nWaits for all streams there, and raises IndexError if an op met a "
         "bad index."},
        {"stats", stats, METH_O,
         "stats(device, /)\n--\n\nThe pool's bytes, and the allocations, launches and waits so far."},
        {"release_memory", release_memory, METH_O,
         "release_memory(device, /)\n--\n\nWaits for the device, and gives the pool's unused memory back."},
        {"limit_memory", limit_memory, METH_VARARGS,
         "limit_memory(device, size, /)\n--\n\nCaps the pool's bytes in use. 0 lifts the cap."},
        {"set_threads", set_threads, METH_VARARGS,
         "set_threads(threads, /)\n--\n\nLimits the threads of CPU ops. 0 restores the default."},
        {NULL, NULL, 0, NULL}};
    PyObject *module = PyModule_New("kgen");
    if (module && (PyModule_AddFunctions(module, functions) || !add_type(module, kgpy_array_type()) ||
                   !add_type(module, kgpy_stream_type())))
        Py_CLEAR(module);
    return module;
}
