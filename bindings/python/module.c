/* From the generated tables to Python's modules. */
#include "call.h"
#include "tools.h"

/* Steals the reference to `value`, which may be NULL after an error. */
static bool add(PyObject *module, const char *name, PyObject *value) {
    bool added = value && !PyModule_AddObjectRef(module, name, value);
    Py_XDECREF(value);
    return added;
}

static PyObject *number_of(kg_scalar value) {
    switch (value.dtype) {
    case KG_BOOL: return PyBool_FromLong(value.as.u != 0);
    case KG_I64: return PyLong_FromLongLong(value.as.i);
    case KG_U64: return PyLong_FromUnsignedLongLong(value.as.u);
    default: return PyFloat_FromDouble(value.as.f);
    }
}

static bool fill(PyObject *module, const kg_python_module *table, PyObject *tools) {
    PyObject *name = PyModule_GetNameObject(module);
    bool filled = name && !PyModule_SetDocString(module, table->doc) && add(module, "kgen", Py_NewRef(tools));
    for (int at = 0; filled && table->records[at]; at++)
        filled = kgpy_add_struct(table->records[at]) &&
                 add(module, table->record_names[at], kgpy_struct_layout(table->records[at]));
    for (const kg_python_constant *constant = table->constants; filled && constant->name; constant++)
        filled = add(module, constant->name, number_of(constant->value));
    for (int at = 0; filled && table->ops[at]; at++)
        filled = add(module, table->functions[at].name,
                     kgpy_function_new(table->ops[at], &table->functions[at], name));
    Py_XDECREF(name);
    return filled;
}

/* It is entered in sys.modules, so that `import` and pickle find it. */
static bool add_submodule(PyObject *parent, const kg_python_module *table, PyObject *tools) {
    PyObject *name = PyUnicode_FromFormat("%s.%s", PyModule_GetName(parent), table->name);
    PyObject *module = name ? PyModule_NewObject(name) : NULL;
    bool filled =
        module && fill(module, table, tools) && !PyDict_SetItem(PyImport_GetModuleDict(), name, module);
    if (!filled) Py_CLEAR(module);
    Py_XDECREF(name);
    return add(parent, table->name, module);
}

void *kg_python_extension(const char *name, const kg_python_module *const *modules) {
    if (!kgpy_join_extensions()) return NULL;
    /* Python keeps a pointer to the definition, so it is never freed. */
    PyModuleDef *def = calloc(1, sizeof *def);
    if (!def) return PyErr_NoMemory();
    *def = (PyModuleDef){PyModuleDef_HEAD_INIT, .m_name = name, .m_size = -1};
    PyObject *extension = PyModule_Create(def), *tools = extension ? kgpy_tools_new() : NULL;
    bool filled =
        tools && (modules[1] ? add(extension, "kgen", Py_NewRef(tools)) : fill(extension, modules[0], tools));
    for (int at = 0; filled && modules[1] && modules[at]; at++)
        filled = add_submodule(extension, modules[at], tools);
    Py_XDECREF(tools);
#ifdef Py_GIL_DISABLED
    filled = filled && !PyUnstable_Module_SetGIL(extension, Py_MOD_GIL_NOT_USED);
#endif
    if (!filled) Py_CLEAR(extension);
    return extension;
}
