m4_divert(-1)
Lays out a stage for the CPU: the loops of each path that this processor family has, a table of each path's loops, and
the table of those tables. kgen/kernel/cpu.h describes both.

m4_define(`M_cpu_members', `M_each(`$1', `    .M_member_name = M_member_value,
')')

m4_define(`M_cpu_stage', `M_each(`stage_paths', `
#if KG_CPU_PATHS > M_path_number`'M_path_code
static const kg_cpu_loops M_stage_name()_cpu_loops_`'M_path_name = {
M_cpu_members(`path_members')};
#endif
')
static const kg_cpu_kernels M_stage_name()_cpu = {
M_cpu_members(`stage_members')};
')
m4_divert(0)m4_dnl
