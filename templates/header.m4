M_module_origin`'M_module_comment`'m4_dnl
#ifndef KGEN_MODULE_`'M_module_name
#define KGEN_MODULE_`'M_module_name
#include <kgen/kgen.h>

#ifdef __cplusplus
extern "C" {
#endif
M_each(`module_constants', `
M_constant_comment`'#define M_constant_name M_constant_value
')m4_dnl
m4_dnl Every module that uses a struct defines it, since the one that owns it may not be built.
M_each(`module_structs', `
#ifndef M_struct_name()_dtype
#define M_struct_name()_dtype M_struct_dtype
M_struct_comment`'typedef struct M_if(M_struct_packed, `__attribute__((packed)) ')M_struct_name {
M_each(`struct_members', `M_member_comment    M_member_declaration;
')} M_struct_name;
#elif M_struct_name()_dtype != M_struct_dtype
#error "M_struct_name has two layouts; generate all modules again"
#endif
')m4_dnl
M_each(`module_ops', `
M_op_comment`'kg_status M_op_name()(M_op_parameters, kg_stream stream);
M_each(`op_variants', `M_variant_comment`'m4_dnl
kg_status M_variant_name()_cpu(M_variant_parameters);
M_if(M_variant_has_cuda, `m4_dnl
kg_status M_variant_name()_cuda(M_variant_parameters, kg_stream stream);
size_t M_variant_name()_cuda_scratch(M_variant_scratch_parameters);
')')')
#ifdef __cplusplus
}
#endif
#endif
