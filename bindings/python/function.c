/* Making a Python function of an op, and matching its arguments to its parameters. */
#include "call.h"

static kg_dtype *list_offered(const kg_op *op, int parameter) {
    kg_dtype *offered = PyMem_Calloc((size_t)op->variant_count + 1, sizeof *offered);
    for (int v = 0; offered && v < op->variant_count; v++) {
        kg_dtype dtype = op->variants[v].operands[parameter].dtype, *place = offered;
        while (*place != KG_NONE && *place != dtype) place++;
        *place = dtype;
    }
    return offered;
}

static bool list_keywords(kgpy_function *function, bool has_array_input) {
    bool has_output = function->input_count < function->op->parameter_count;
    const char *options[KGPY_OPTIONS] = {[KGPY_OUT] = has_output ? "out" : NULL,
                                         [KGPY_STREAM] = "stream",
                                         [KGPY_KEEP_COUNT] = has_output ? "keep_count" : NULL,
                                         [KGPY_DEVICE] = has_array_input ? NULL : "device",
                                         [KGPY_LIKE] = has_array_input ? NULL : "like"};
    int own = function->input_count + function->named_count;
    function->slot_count = own + KGPY_OPTIONS;
    function->keywords = PyMem_Calloc((size_t)function->slot_count, sizeof(PyObject *));
    if (!function->keywords) return PyErr_NoMemory();
    for (int slot = 0; slot < function->slot_count; slot++) {
        const char *name = slot < own ? function->def->keywords[slot] : options[slot - own];
        if (name && !(function->keywords[slot] = PyUnicode_InternFromString(name))) return false;
    }
    return true;
}

static bool describe_op(kgpy_function *function) {
    const kg_op *op = function->op;
    bool has_array_input = false;
    for (int p = 0; p < op->parameter_count; p++) {
        const kg_operand_def *def = &op->variants[0].operands[p];
        function->input_count += def->role <= KG_ROLE_INOUT;
        has_array_input |= def->role == KG_ROLE_INPUT || def->role == KG_ROLE_INOUT;
        function->filters |= def->capacity >= 0;
        if (!(function->offered[p] = list_offered(op, p))) return PyErr_NoMemory();
    }
    for (int v = 0; v < op->variable_count; v++) function->named_count += op->variables[v].settled_by < 0;
    return list_keywords(function, has_array_input);
}

static PyObject *enter(PyObject *holder, PyObject *const *given, Py_ssize_t positional, PyObject *keywords) {
    PyObject *results;
    KGPY_LOCKED(results = kgpy_call_function(PyModule_GetState(holder), given, positional, keywords));
    return results;
}

static void free_function(void *holder) {
    kgpy_function *function = PyModule_GetState(holder);
    for (int p = 0; p < KG_MAX_PARAMETERS; p++) PyMem_Free(function->offered[p]);
    for (int slot = 0; function->keywords && slot < function->slot_count; slot++)
        Py_XDECREF(function->keywords[slot]);
    PyMem_Free((void *)function->keywords);
}

PyObject *kgpy_function_new(const kg_op *op, const kg_python_function *def, PyObject *module_name) {
    /* The function's `self` is a module object that holds its state, so that Python prints and pickles it as
     * a function and not as a method. */
    static PyModuleDef holder_def = {PyModuleDef_HEAD_INIT, .m_name = "kgen.op",
                                     .m_size = sizeof(kgpy_function), .m_free = free_function};
    PyObject *holder = PyModule_Create(&holder_def);
    if (!holder) return NULL;
    kgpy_function *function = PyModule_GetState(holder);
    function->op = op;
    function->def = def;
    function->method =
        (PyMethodDef){def->name, (PyCFunction)(void (*)(void))enter, METH_FASTCALL | METH_KEYWORDS, def->doc};
    PyObject *result =
        describe_op(function) ? PyCFunction_NewEx(&function->method, holder, module_name) : NULL;
    Py_DECREF(holder);
    return result;
}

/* Returns -1, with no error, if there is none. Keywords are usually interned, so pointers are compared
 * first. */
static int find_slot(const kgpy_function *function, PyObject *keyword) {
    for (int slot = 0; slot < function->slot_count; slot++)
        if (function->keywords[slot] == keyword) return slot;
    for (int slot = 0; slot < function->slot_count; slot++)
        if (function->keywords[slot] && PyUnicode_Compare(function->keywords[slot], keyword) == 0)
            return slot;
    return -1;
}

bool kgpy_fill_slots(const kgpy_function *function, PyObject *const *given, Py_ssize_t positional,
                     PyObject *keywords, PyObject **slots) {
    const char *name = function->def->name;
    if (positional > function->input_count)
        return kgpy_fail(PyExc_TypeError, "%s() takes %d positional argument%s, but got %zd", name,
                         function->input_count, function->input_count == 1 ? "" : "s", positional);
    for (Py_ssize_t at = 0; at < positional; at++) slots[at] = given[at];
    for (Py_ssize_t at = 0, count = keywords ? PyTuple_Size(keywords) : 0; at < count; at++) {
        PyObject *keyword = PyTuple_GetItem(keywords, at), *value = given[positional + at];
        int slot = find_slot(function, keyword);
        if (slot < 0) return kgpy_fail(PyExc_TypeError, "%s() has no parameter %R", name, keyword);
        if (slots[slot]) return kgpy_fail(PyExc_TypeError, "%s() got %R twice", name, keyword);
        if (value != Py_None || slot < function->input_count) slots[slot] = value;
    }
    for (int slot = (int)positional; slot < function->input_count; slot++)
        if (!slots[slot])
            return kgpy_fail(PyExc_TypeError, "%s() lacks the argument %R", name, function->keywords[slot]);
    return true;
}
