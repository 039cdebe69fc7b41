m4_include(`cuda/backend.m4')m4_dnl
M_module_origin`'m4_dnl
#include "M_module_name.kg.h"

#include <kgen/kernel/generated.h>
M_cuda_prelude
M_source_start`'m4_dnl
M_each(`module_stages', `M_if(M_stage_on_gpu, `
M_stage_code
M_cuda_stage')')m4_dnl
