/* The back end's entry points. They reach a stage's code only through its driver, so a program without GPU
 * stages links none of the planners. */
#include "kernels/cuda/driver.h"
#include <kgen/kernel/cuda/chain_plan.h>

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

bool kg_cuda_run_chain(const kg_call *call, const kg_plan_node *choice, kg_status *status) {
    return ((const struct kg_cuda_chain *)choice->cuda)->driver->run(call, choice, status);
}

void kg_cuda_mark_tiled(const kg_call *call, bool *is_sliced) {
    const kg_plan_node *plan = call->variant->cuda_plan;
    for (int step = 0; step < plan->child_count; step++) {
        const struct kg_cuda_chain *chain = plan->children[step].cuda;
        bool has_private = false;
        for (int array = 0; chain && array < chain->array_count; array++)
            has_private |= chain->arrays[array].is_private;
        if (!has_private || !kg_cuda_run_chain(call, &plan->children[step], NULL)) continue;
        for (int array = 0; array < chain->array_count; array++)
            is_sliced[chain->arrays[array].operand] |= chain->arrays[array].is_private;
    }
}
