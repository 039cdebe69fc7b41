/* The pass `interior`: loop versioning for stencils. Clamps, wraps and tests of the edges turn reads of
 * neighbours into gathers, though they matter only in a thin halo. If fewer gathers remain away from the
 * edges, the kernel gets a specialisation for that interior, and the general kernel runs over the halo alone.
 *
 * It first tries the widest halo on every side, and then shrinks each side as far as no gather comes back.
 *
 *     store y[i] = x[max(i - 1, 0)]     becomes     choice: for i in 1..n, store y[i] = x[i - 1]
 *                                                   otherwise store y[i] = x[max(i - 1, 0)] */
#include "schedule/planner.h"

/* A shorter constant axis would be mostly halo. */
enum { MIN_LENGTH_WITH_HALO = 32 };

Facts interior_facts(const Stage *stage, const int *halo) {
    Facts facts = NULL;
    Nodes axes = axes_of(stage, false);
    EACH (axis, axes) {
        const int *width = &halo[(size_t)2 * (size_t)axis_at];
        if (width[0] || width[1])
            facts = assume_between(facts, axis, index_constant(width[0]),
                                   difference(axis->variable->end, index_constant(width[1])));
    }
    return facts;
}

static int gathers_in_interior(const Plan *plan, const Stage *stage, const int *halo) {
    return count_gathers(plan, stage, interior_facts(stage, halo));
}

/* Its space can run as several boxes: it only stores, or reduces to one result that the boxes can share. */
static bool can_run_in_boxes(const Stage *stage) {
    if (only_stores(stage)) return true;
    EACH (sink, stage->sinks)
        if ((sink.kind != SINK_STORE && sink.kind != SINK_REDUCE) || sink.phase > 0) return false;
    return !stage->range && !stage->outer.count && stage->batch != BATCH_OUTER;
}

static PlanNode *with_interior(const Plan *plan, PlanNode *kernel) {
    const Stage *stage = kernel->stage;
    int everywhere = can_run_in_boxes(stage) ? count_gathers(plan, stage, NULL) : 0;
    if (!everywhere) return kernel;
    Nodes axes = axes_of(stage, false);
    int *halo = NEW_ARRAY(int, 2 * axes.count);
    for (int side = 0; side < 2 * axes.count; side++) {
        Node length = axes.items[side / 2]->variable->end;
        halo[side] = is_constant(length) && length->integer < MIN_LENGTH_WITH_HALO ? 0 : MAX_HALO;
    }
    int fewest = gathers_in_interior(plan, stage, halo);
    if (fewest >= everywhere) return kernel;
    for (int side = 0; side < 2 * axes.count; side++) {
        int widest = halo[side];
        for (halo[side] = 0; halo[side] < widest && gathers_in_interior(plan, stage, halo) > fewest;)
            halo[side]++;
    }
    Stage *interior = copy_stage(stage);
    interior->is_specialisation = true;
    make_accesses(plan, interior, interior_facts(stage, halo));
    PlanNode *choice = choice_of(WHEN_INTERIOR, leaf_of(interior), kernel);
    choice->halo = halo;
    return choice;
}

void version_interiors(Plan *plan) { version_kernels(plan, with_interior); }
