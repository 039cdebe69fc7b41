/* The back end's entry points. They reach a stage's code only through its driver, so a program without GPU
 * stages links none of the planners. */
#include "kernels/cuda/driver.h"

static const struct kg_cuda_driver *driver_of(const kg_stage *stage) {
    return ((const struct kg_cuda_kernels *)stage->cuda)->driver;
}

bool kg_cuda_takes_rows(const kg_call *call, const kg_stage *stage) {
    return driver_of(stage)->fits(call, stage);
}

kg_cuda_needs kg_cuda_stage_needs(const kg_call *call, const kg_stage *stage) {
    return driver_of(stage)->needs ? driver_of(stage)->needs(call, stage) : (kg_cuda_needs){0, 0};
}

kg_cuda_needs kg_cuda_stage_needs_bound(const kg_call *call, const kg_stage *stage) {
    return driver_of(stage)->needs ? driver_of(stage)->needs_bound(call, stage) : (kg_cuda_needs){0, 0};
}

kg_status kg_cuda_run_stage(const kg_call *call, const kg_stage *stage, void *scratch) {
    return driver_of(stage)->run(call, stage, scratch);
}

kg_status kg_cuda_run_versions(const kg_call *call, const kg_plan_node *choice) {
    return driver_of(choice->children[KG_PREFERRED].stage)->run_versions(call, choice);
}
