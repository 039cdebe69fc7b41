/* The pass `devices`: makes each device's plan from the root, with only the alternatives that the device can
 * run. The plans share their stages, which it numbers.
 *
 *     in the root                       on the CPU                            on the GPU
 *     fused rows, or separate kernels   those kernels in slices, or whole     the same
 *     a reduction and its interior      the same                              the general kernel alone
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
            return choice_of(WHEN_SLICES_FIT, separate, separate);
        }
        if (device == DEVICE_GPU && node->condition == WHEN_INTERIOR && !only_stores(fallback->stage))
            return for_device(fallback, device);
    }
    PlanNode *copy = NEW(PlanNode, node->kind, .condition = node->condition, .halo = node->halo);
    EACH (child, node->children) PUSH(copy->children, for_device(child, device));
    return copy;
}

void plan_devices(Plan *plan) {
    plan->for_device[DEVICE_CPU] = for_device(plan->root, DEVICE_CPU);
    if (!plan->program->attributes.cpu_only)
        plan->for_device[DEVICE_GPU] = for_device(plan->root, DEVICE_GPU);
    plan->stages = stages_in(plan->root);
    EACH (stage, plan->stages) stage->number = stage_at;
}
