/* The pass `sizes`: a second plan for the calls in which storing does not pay.
 *
 * Where the lengths decide whether to store something, the general plan does, since that never takes
 * asymptotically more work than the spec. This pass plans the program again for one device, inlining at those
 * points, and has the cost model compare the two finished plans. If the second is much faster for some calls,
 * it becomes an alternative, and the difference of the two times is its condition.
 *
 *     let t = [costly(k) for k in m]     the general plan computes t and then gathers from it
 *     y[i] = t[at[i]] for i in n         if n is below about m, one kernel computes costly(at[i]) */
#include "schedule/cost.h"
#include "schedule/passes.h"
#include "transform/transform.h"

Plan *plan_with_less_stored(const Plan *stored, Device device, bool (*run_passes)(Plan *plan)) {
    if (!stored->wants_inlining[device]) return NULL;
    Program *program = copy_program(stored->program, (Nodes){0}, (Nodes){0});
    program->prefers_inlining = true;
    for (Device other = 0; other < DEVICE_COUNT; other++) program->omits[other] = other != device;
    Plan *inlined = new_plan(program, NEW(Report, .stream = NULL));
    if (!run_passes(inlined)) return NULL;
    Cost with_inlining = cost_of_tree(inlined, inlined->for_device[device]),
         with_storing = cost_of_tree(stored, stored->for_device[device]);
    if (!is_ever_faster(stored, device, with_inlining, with_storing)) return NULL;
    Node condition = faster_when(device, with_inlining, with_storing);
    if (condition) PUSH(program->conditions, condition);
    return inlined;
}
