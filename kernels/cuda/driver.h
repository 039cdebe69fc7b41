/* The host code that one kind of stage needs on a GPU. Only a stage's generated table names its driver, so a
 * program that is linked statically holds the drivers of its own stages and no others. */
#ifndef KGEN_KERNELS_CUDA_DRIVER_H
#define KGEN_KERNELS_CUDA_DRIVER_H
#include "runtime/call/call.h"
#include <kgen/kernel/cuda/plan.h>

struct kg_cuda_launch;

struct kg_cuda_driver {
    /* As kg_cuda_run_stage, kg_cuda_stage_needs and its bound. Both are NULL if it never needs memory. */
    kg_status (*run)(const kg_call *call, const kg_stage *stage, void *scratch);
    kg_cuda_needs (*needs)(const kg_call *call, const kg_stage *stage);
    kg_cuda_needs (*needs_bound)(const kg_call *call, const kg_stage *stage);
    /* For a generated kernel: chooses its grid and tiling, once the launch's space is resolved. */
    void (*plan)(struct kg_cuda_launch *launch);
    /* If set, it fills in the parameter from `rest` on, and queues all the stage's launches. */
    kg_status (*launch)(struct kg_cuda_launch *launch, char *scratch, const void *parameter, char *rest);
    kg_status (*run_versions)(const kg_call *call, const kg_plan_node *choice); /* for a specialisation */
    bool (*fits)(const kg_call *call, const kg_stage *stage); /* for ROWS: as kg_cuda_takes_rows */
};

struct kg_cuda_chain_driver {
    /* As kg_cuda_run_chain. With no `status` it only answers. */
    bool (*run)(const kg_call *call, const kg_plan_node *choice, kg_status *status);
};

#endif
