/* The part of planning a launch that every kind of stage shares. The stage's driver does the rest. */
#include "kernels/cuda/planner.h"
#include <string.h>

void kg_describe_target(const kg_call *call, int operand, kg_cuda_target *target) {
    const kg_operand *memory = &call->operands[operand];
    target->base = (int64_t)(intptr_t)memory->data;
    target->size = memory->size;
    for (int d = 0; d < call->variant->operands[operand].rank; d++) target->strides[d] = memory->strides[d];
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
    launch->plan.follows_halo = false;
    launch->plan.speculates = kernels->shape.speculates && kg_can_speculate(call, stage);
    launch->in_box = box != NULL;
    launch->too_large = false;
    launch->plan.inner = (kg_cuda_tiling){.lane_axis = -1, .vector_axis = -1};
    memset(launch->plan.prefetches, 0, sizeof launch->plan.prefetches);
    if (stage->kind != KG_STAGE_MAP) launch->team = (kg_cuda_team){0};
    kg_resolve_space(call, stage, box, &launch->space);
    if (launch->space.outer_size || (stage->scatters && stage->state_size)) kernels->driver->plan(launch);
}
