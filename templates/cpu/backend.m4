m4_divert(-1)
The CPU back end. Each kind of stage has a file that defines M_cpu_KIND, its loops for one path, and
M_cpu_KIND_table, their entries in a kg_cpu_loops. kgen/kernel/cpu.h has the contract of each loop.

m4_include(`cpu/loops.m4')
m4_include(`cpu/monoid.m4')
m4_include(`cpu/map.m4')
m4_include(`cpu/reduce.m4')
m4_include(`cpu/segments.m4')
m4_include(`cpu/scan.m4')
m4_include(`cpu/filter.m4')
m4_include(`cpu/scatter.m4')

m4_define(`M_cpu_prelude', `#include <kgen/kernel/cpu.h>
')

M_cpu_path(suffix, attribute, maths, is vectorised): the loops of one path, and their table.
m4_define(`M_cpu_path', `m4_dnl
m4_define(`M_cpu_suffix', `$1')m4_define(`M_cpu_attribute', `$2')m4_dnl
m4_define(`M_cpu_math', `$3')m4_define(`M_cpu_vectorised', `$4')m4_dnl
m4_indir(`M_cpu_'M_stage_kind)
static const kg_cpu_loops M_cpu_name(`loops') = {
m4_indir(`M_cpu_'M_stage_kind`_table')m4_dnl
};
')

Whether wider vectors could help. If not, the widest path shares the loops of the one before.
m4_define(`M_cpu_has_vectors',
    `m4_ifelse(M_stage_kind, `scan', 0, M_stage_kind, `segments', 0, `M_if(M_stage_scalar, 0, `M_if(M_stage_ranged, 0, 1)')')')

m4_define(`M_cpu_stores_at_once', `m4_ifelse(M_stage_kind/M_stage_scatter_op/M_if(M_stage_packed, 1, 0), `scatter/assign/0',
`    .stores_at_once = sizeof(M_stage_item_type) <= 8 && sizeof(M_stage_item_type) == _Alignof(M_stage_item_type),
')')

m4_define(`M_cpu_stage', `m4_ifelse(M_stage_kind, `sort',
`static const kg_cpu_kernels M_stage_name()_cpu = {.driver = &kg_cpu_sort_driver};
', `m4_dnl
M_cpu_path(`reference', `', `KG_MATH_LIBM', 0)
#if KG_CPU_PATHS > 1
M_cpu_path(`vector', `KG_CPU_VECTOR ', M_stage_math, M_cpu_has_vectors)m4_dnl
#endif
M_if(M_cpu_has_vectors, `
#if KG_CPU_PATHS > 2
M_cpu_path(`wide', `KG_CPU_WIDE ', M_stage_math, 1)m4_dnl
#endif
')
static const kg_cpu_kernels M_stage_name()_cpu = {
m4_ifelse(M_stage_kind, `map', `', `    .driver = &kg_cpu_`'M_stage_kind()_driver,
')m4_dnl
    .paths = KG_CPU_BY_PATH(&M_stage_name()_cpu_loops_reference, &M_stage_name()_cpu_loops_vector,
                            &M_stage_name()_cpu_loops_`'M_if(M_cpu_has_vectors, `wide', `vector')),
m4_ifelse(m4_index(`filter scatter', M_stage_kind), -1, `', `    .item_size = sizeof(M_stage_item_type),
')M_cpu_field_table()M_cpu_stores_at_once()m4_ifelse(M_stage_kind/M_stage_scatter_op, `scatter/assign', `    .assigns = true,
')m4_dnl
};
')')
m4_divert(0)m4_dnl
