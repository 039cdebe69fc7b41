m4_include(`cuda.m4')m4_dnl
m4_include(`cuda_chain.m4')m4_dnl
M_module_origin`'m4_dnl
#include "M_module_name.kg.h"

#include <kgen/kernel/generated.h>
#include <kgen/kernel/cuda/skeletons.h>

M_source_start`'m4_dnl
M_each(`module_cuda_stages', `
M_stage_code
M_cuda_stage')m4_dnl
M_each(`module_cuda_chains', `
M_cuda_chain')m4_dnl
