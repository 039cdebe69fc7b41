/* The pass `sizes`: a second plan for the calls in which storing does not pay.
 *
 * Where the lengths decide whether to store something, the general plan does, since that never takes
 * asymptotically more work than the spec. This pass plans the program again for one device, inlining at those
 * points, and has the cost model compare the two finished plans. If the second is much faster for some calls,
 * it becomes an alternative, and the difference of the two times is its condition. If it is never slower on
 * any device, it takes the place of the first.
 *
 *     let t = [costly(k) for k in m]     the general plan computes t and then gathers from it
 *     y[i] = t[at[i]] for i in n         if n is below about m, one kernel computes costly(at[i]) */
#include "schedule/cost.h"
#include "schedule/passes.h"
#include "transform/transform.h"

/* It serves that device, or all if it is DEVICE_COUNT. NULL if it is past a limit. */
static Plan *planned_again(const Plan *stored, Device device, bool (*run_passes)(Plan *plan)) {
    Program *program = copy_program(stored->program, (Nodes){0}, (Nodes){0});
    program->prefers_inlining = true;
    for (Device other = 0; other < DEVICE_COUNT; other++)
        program->omits[other] = other != device && device != DEVICE_COUNT;
    Plan *inlined = new_plan(program, NEW(Report, .stream = NULL));
    return run_passes(inlined) ? inlined : NULL;
}

static Cost cost_on(const Plan *plan, Device device) {
    return cost_of_tree(plan, plan->rescaled.count && device == DEVICE_GPU
                                  ? unchained(plan->for_device[device])
                                  : plan->for_device[device]);
}

Plan *plan_that_always_wins(const Plan *stored, bool (*run_passes)(Plan *plan)) {
    if (!stored->wants_inlining[DEVICE_CPU] && !stored->wants_inlining[DEVICE_GPU]) return NULL;
    Plan *inlined = planned_again(stored, DEVICE_COUNT, run_passes);
    for (Device device = 0; inlined && device < DEVICE_COUNT; device++)
        if (stored->for_device[device] &&
            !is_never_slower(stored, device, cost_on(inlined, device), cost_on(stored, device)))
            return NULL;
    if (!inlined) return NULL;
    ((Program *)inlined->program)->prefers_inlining = false;
    inlined->report = stored->report;
    return inlined;
}

Plan *plan_with_less_stored(const Plan *stored, Device device, bool (*run_passes)(Plan *plan)) {
    Plan *inlined = stored->wants_inlining[device] ? planned_again(stored, device, run_passes) : NULL;
    if (!inlined || !is_ever_faster(stored, device, cost_on(inlined, device), cost_on(stored, device)))
        return NULL;
    Node condition = faster_when(device, cost_on(inlined, device), cost_on(stored, device));
    if (condition) PUSH(((Program *)inlined->program)->conditions, condition);
    return inlined;
}
