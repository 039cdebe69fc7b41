/* The pass `limits`: refuses a stage that has more accesses or axes than the runtime's tables can describe,
 * such as a statement with 17 indices. It changes nothing. It runs before the passes that assume those
 * limits, and again once the accesses are known. */
#include "schedule/planner.h"

/* Cutting an axis may make the start of a store too large an expression for a length. */
static bool has_affine_stores(const Stage *stage) {
    EACH (sink, stage->sinks)
        EACH (index, sink.at)
            if (sink.kind == SINK_STORE && !affine_form(index)) return false;
    return true;
}

void check_limits(Plan *plan) {
    Stages stages = stages_in(plan->root);
    EACH (stage, stages) {
        int accesses = stage->loads.count + stage->epilogue_loads.count;
        EACH (sink, stage->sinks) accesses += sink.kind == SINK_STORE;
        if (accesses <= MAX_ACCESSES && axes_of(stage, false).count <= MAX_STAGE_AXES &&
            has_affine_stores(stage))
            continue;
        error_at(plan->report, stage->span, "this statement has more than %d arrays or %d loops",
                 MAX_ACCESSES, MAX_STAGE_AXES);
        add_help(plan->report, "split it into several");
    }
}
