/* The pass `devices`: makes each device's plan from the root, with only the alternatives that the device can
 * run. The plans share their stages, which it numbers.
 *
 *     in the root                       on the CPU                            on the GPU
 *     fused rows, or separate kernels   those kernels in slices, or whole     the same
 *     a total and its interior          the same                              the general kernel alone
 *
 * The CPU's cache does for a slice of rows what the GPU's registers do for one row, with no kernel of its
 * own. A GPU would need further launches to combine the accumulators of an interior and its halo. */
#include "schedule/planner.h"

static PlanNode *for_device(PlanNode *node, Device device) {
    if (node->stage) {
        node->stage->runs_on[device] = true;
        return node;
    }
    if (node->kind == PLAN_CHOICE) {
        PlanNode *fallback = node->children.items[FALLBACK];
        if (device == DEVICE_CPU && node->condition == WHEN_ROWS_FIT) {
            PlanNode *separate = for_device(fallback, device);
            const Stage *fused = node->children.items[PREFERRED]->stage;
            if (fused->reduces_columns || scans_in_passes(fused)) return separate;
            return choice_of(WHEN_SLICES_FIT, separate, separate);
        }
        if (device == DEVICE_GPU && node->condition == WHEN_INTERIOR && has_epilogue(fallback->stage) &&
            !fallback->stage->outer.count)
            return for_device(fallback, device);
    }
    PlanNode *copy = NEW(PlanNode, node->kind, .condition = node->condition, .halo = node->halo);
    EACH (child, node->children) PUSH(copy->children, for_device(child, device));
    return copy;
}

/* Puts each kernel that rescales in place of its steps, which become its fallback. */
static void offer_rescaling(Plan *plan, PlanNode *on_gpu) {
    PlanNode all = *on_gpu, *into = on_gpu;
    on_gpu->children = sequence_of((Stages){0})->children;
    EACH (step, all.children) {
        EACH (steps, plan->rescaled) {
            if (step_at == steps.last + 1) into = on_gpu;
            if (step_at != steps.first) continue;
            into = sequence_of((Stages){0});
            PUSH(on_gpu->children,
                 choice_of(WHEN_ROWS_FIT, for_device(leaf_of(steps.kernel), DEVICE_GPU), into));
        }
        PUSH(into->children, step);
    }
}

void plan_devices(Plan *plan) {
    for (Device device = 0; device < DEVICE_COUNT; device++)
        if (has_plan_for(plan->program, device)) plan->for_device[device] = for_device(plan->root, device);
    if (plan->rescaled.count) offer_rescaling(plan, plan->for_device[DEVICE_GPU]);
    Stages stages = stages_in(plan->root);
    EACH (steps, plan->rescaled) PUSH(stages, steps.kernel);
    EACH (stage, stages)
        if (stage->runs_on[DEVICE_CPU] || stage->runs_on[DEVICE_GPU]) PUSH(plan->stages, stage);
    EACH (stage, plan->stages) stage->number = stage_at;
}
