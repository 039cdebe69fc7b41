/* Replaces counts.cu in a build without CUDA. A call fails before it can get here. */
#include "runtime/call/call.h"
#include "runtime/core/error.h"

kg_status kg_cuda_run_counts(const kg_call *call, KG_UNUSED const kg_count_step *steps, KG_UNUSED int count) {
    return kg_fail(KG_ERR_NO_GPU, "%s: kgen was built without CUDA", call->op->name);
}
