m4_include(`cpu.m4')m4_dnl
M_module_origin`'m4_dnl
#include "M_module_name.kg.h"

#include <kgen/kernel/generated.h>
#include <kgen/kernel/cpu.h>

M_source_start`'m4_dnl
M_each(`module_structs', `
_Static_assert(sizeof(M_struct_name) == M_struct_size, "this compiler lays structs out in another way");
static kg_record_def kg_record`'M_struct_number = {
    M_struct_spec_name, M_struct_name()_dtype, M_count(`struct_members'), (const kg_field_def[]){M_each(`struct_members', `
        {M_member_name, M_member_dtype, M_member_offset, M_member_rank, M_if(M_member_rank, `(const int64_t[]){M_member_shape}', `NULL')},')
    }, NULL};
__attribute__((constructor)) static void kg_load`'M_struct_number()(void) { kg_register_record(&kg_record`'M_struct_number); }
__attribute__((destructor)) static void kg_unload`'M_struct_number()(void) { kg_unregister_record(&kg_record`'M_struct_number); }
')m4_dnl
M_each(`module_stages', `
M_stage_code`'M_if(M_stage_on_cpu, `M_cpu_stage')')m4_dnl
M_each(`module_ops', `
M_op_tables
kg_status M_op_name()(M_op_parameters, kg_stream stream) {
    return kg_call_op(&M_op_table, M_op_device, M_op_types, M_op_arguments, stream);
}
M_each(`op_variants', `
kg_status M_variant_name()_cpu(M_variant_parameters) {
    return kg_call_dense_cpu(&M_op_table, M_variant_number, &(kg_dense_arguments){M_variant_dense});
}
M_if(M_variant_has_cuda, `
kg_status M_variant_name()_cuda(M_variant_parameters, kg_stream stream) {
    return kg_call_dense_cuda(&M_op_table, M_variant_number, &(kg_dense_arguments){M_variant_dense}, stream);
}

size_t M_variant_name()_cuda_scratch(M_variant_scratch_parameters) {
    return kg_call_scratch(&M_op_table, M_variant_number, &(kg_dense_arguments){M_variant_scratch_dense});
}
')')')m4_dnl

/* For bindings. Each list ends with NULL. */
const kg_op *const kg_ops_of_`'M_module_name[] = {M_each(`module_ops', `&M_op_table, ')NULL};
const kg_record_def *const kg_records_of_`'M_module_name[] = {M_each(`module_structs', `&kg_record`'M_struct_number, ')NULL};
