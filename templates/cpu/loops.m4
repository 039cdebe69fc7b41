The pieces that all loops are spelt with. A loop that can be vectorised is a function with a restrict
parameter for each array, and a second one that unpacks the streams for it.

M_cpu_name(word): a name that belongs to the current stage and path.
m4_define(`M_cpu_name', `M_stage_name()_cpu_$1_`'M_cpu_suffix()')
M_cpu_entry(member): its line of the table.
m4_define(`M_cpu_entry', `    .$1 = M_cpu_name(`$1'),
')

m4_define(`M_cpu_function', `static M_cpu_attribute()void M_cpu_name(`$1')')
m4_define(`M_cpu_loop', `KG_CPU_LOOP M_cpu_attribute()void M_cpu_name(`$1_loop')')

A local copy stays in registers, and may be read where the body would not have read it.
m4_define(`M_cpu_environment', `    const M_stage_name()_env env = *(const M_stage_name()_env *)environment;')
m4_define(`M_cpu_outside_fast_domain', `NULL')
M_cpu_call(function, further arguments): calls what the generator printed.
m4_define(`M_cpu_call', `M_stage_name()_$1(&env, (kg_math){M_cpu_math, M_cpu_outside_fast_domain}m4_ifelse(`$2', `', `', `, $2'))')

m4_define(`M_cpu_scalar_for', `for (int64_t i = 0; i < n; i++) {
        KG_CPU_STAY_SCALAR;')
m4_define(`M_cpu_vector_for', `KG_CPU_ROLLED
    for (int64_t i = 0; i < n; i++) {')
m4_define(`M_cpu_for', `M_if(M_cpu_vectorised, `M_cpu_vector_for', `M_cpu_scalar_for')')

How a loop sees the current field in memory. gcc does not vectorise a load of a bool.
m4_define(`M_cpu_held', `m4_ifelse(M_field_type, `bool', `uint8_t', `M_field_type()')')

Compilers do not vectorise with the instructions that round to f16, so a vector loop leaves that to the runtime.
m4_define(`M_cpu_unrounded', `M_if(M_cpu_vectorised, `M_access_rounded', 0)')

---- Streams. The first argument is stage or stage_epilogue.
m4_define(`M_cpu_parameters', `M_each(`$1_loads', `,
    const M_access_type *restrict s`'M_access_index')M_each(`$1_stores', `,
    M_if(M_cpu_unrounded, `float', `M_access_type') *restrict s`'M_access_index')')
m4_define(`M_cpu_arguments',
    `M_each(`$1_loads', `, accesses[M_access_index]')M_each(`$1_stores', `, accesses[M_access_index]')')
m4_define(`M_cpu_pointers', `M_each(`$1_loads', `
    const M_access_type *s`'M_access_index = accesses[M_access_index];')M_each(`$1_stores', `
    M_access_type *s`'M_access_index = accesses[M_access_index];')')
m4_define(`M_cpu_accesses', `void *const *accesses KG_UNUSED')

M_cpu_load(list, variable, its type, indent) and M_cpu_store(list, variable, indent): element i.
m4_define(`M_cpu_load', `$4        M_stage_name()_$3 $2 = {0};M_each(`$1_loads', `
$4        KG_CPU_MOVE($2.s`'M_access_index, s`'M_access_index[i]);')')
m4_define(`M_cpu_store', `M_each(`$1_stores', `
$3        KG_CPU_MOVE(s`'M_access_index[i], $2.M_if(M_cpu_unrounded, `unrounded', `s')`'M_access_index);')')

Loads element i, calls the body, and stores what it gives.
m4_define(`M_cpu_element', `M_cpu_load(`stage', `in', `in')
        KG_UNUSED M_stage_name()_out out = M_cpu_call(`body', `in');M_cpu_store(`stage', `out')')
