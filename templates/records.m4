m4_divert(-1)
m4_changecom
What every template uses to walk the generator's records. docs/internals/stages.md describes them.

m4_define(`M_each', `m4_indir(m4_defn(`M_list_$1'), `$2', `$3')')
m4_define(`M_count', `m4_indir(`M_count_$1')')
m4_define(`M_if', `m4_ifelse(`$1', `', `$3', `$1', `0', `$3', `$2')')

m4_define(`M_version_check', `m4_dnl
#if KG_KERNEL_ABI != M_module_abi
#error "this file was written by another version of kgen; generate it again"
#endif')

The start of both source files, after their back end's own headers.
m4_define(`M_source_start', `m4_dnl
M_version_check
M_each(`module_headers', `#include "M_header_path"
')
M_module_tuples`'m4_dnl
')
m4_divert(0)m4_dnl
