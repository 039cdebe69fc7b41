/* The part of planning a launch that every kind of stage shares. The stage's driver does the rest. */
#include "kernels/cuda/planner.h"
#include <string.h>

void kg_describe_target(kg_cuda_launch *l) {
    const kg_operand *target = &l->call->operands[l->stage->target];
    l->team.target.base = (int64_t)(intptr_t)target->data;
    l->team.target.size = target->size;
    for (int d = 0; d < l->call->variant->operands[l->stage->target].rank; d++)
        l->team.target.strides[d] = target->strides[d];
}

void kg_plan_launch(kg_cuda_launch *launch, const kg_call *call, const kg_stage *stage, const kg_box *box) {
    const struct kg_cuda_kernels *kernels = stage->cuda;
    launch->call = call;
    launch->stage = stage;
    launch->kernels = kernels;
    launch->shape = &kernels->shape;
    launch->kernel = kernels->kernel;
    launch->second_kernel = NULL;
    launch->grid = (kg_launch_shape){
        .blocks_y = 1, .threads = 1u << kernels->shape.thread_bits, .early = kernels->shape.early};
    launch->look_back_words = launch->scratch_bytes = 0;
    launch->lanes = 1;
    launch->in_box = box != NULL;
    launch->too_large = false;
    launch->plan.inner = (kg_cuda_tiling){.lane_axis = -1, .vector_axis = -1};
    memset(launch->plan.prefetches, 0, sizeof launch->plan.prefetches);
    if (stage->kind != KG_STAGE_MAP) launch->team = (kg_cuda_team){0};
    kg_resolve_space(call, stage, box, &launch->space);
    if (launch->space.outer_size) kernels->driver->plan(launch);
}
