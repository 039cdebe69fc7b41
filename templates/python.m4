/* Written by kgen for the module M_module_name. Edit its spec, not this. */
#include <kgen/kernel/python.h>

M_version_check

extern const kg_op *const kg_ops_of_`'M_module_name[];
extern const kg_record_def *const kg_records_of_`'M_module_name[];

const kg_python_module kg_python_of_`'M_module_name = {
    .name = "M_module_submodule",
    .doc = M_module_c_doc,
    .ops = kg_ops_of_`'M_module_name,
    .functions = (const kg_python_function[]){M_each(`module_functions', `
        {"M_function_name", (const char *const[]){M_function_keywords}, M_function_element_cost,
         M_function_c_doc},')
        {NULL, NULL, 0, NULL}},
    .records = kg_records_of_`'M_module_name,
    .record_names = (const char *const[]){M_each(`module_structs', `"M_struct_name", ')NULL},
    .constants = (const kg_python_constant[]){M_each(`module_constants', `
        {"M_constant_name", M_constant_scalar},')
        {NULL, {KG_NONE, {0}}}},
};

KG_PYTHON_EXTENSION(M_module_name, &kg_python_of_`'M_module_name)
