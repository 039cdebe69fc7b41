/* The pass `payoff`: drops an alternative that speculates if its plan has gained nothing by that, since it
 * would only double the op's code. It must have fewer loads, gathers, scatters, checks, divisions of indices
 * or launches than the plan that serves in its place.
 *
 *     y[i] = x[min(i + 1, n - 1)]     the general plan has an interior with no gather, so it stays alone */
#include "schedule/planner.h"

enum { LOADS, GATHERS, TILED_GATHERS, SCATTERS, CHECKS, DIVISIONS, LAUNCHES, MEASURES };

/* Over the stages of a call that takes the preferred child of each choice. */
static void measure(const PlanNode *node, int *counts) {
    EACH (child, node->children)
        if (node->kind != PLAN_CHOICE || child_at == PREFERRED) measure(child, counts);
    if (!node->stage) return;
    Nodes nodes = reachable(nodes_in_stage(node->stage), 0);
    counts[LAUNCHES]++;
    counts[LOADS] += node->stage->loads.count;
    counts[SCATTERS] += find_sink(node->stage, SINK_SCATTER) != NULL;
    EACH (inner, nodes) {
        counts[GATHERS] += inner->kind == NODE_LOAD;
        counts[TILED_GATHERS] += inner->kind == NODE_LOAD && node->stage->contraction;
        counts[CHECKS] += inner->kind == NODE_CHECK;
        counts[DIVISIONS] += is_division(inner) && mentions_kind(inner, VARIABLE_INDEX);
    }
}

static bool pays_off(const Plan *speculating, const Plan *other) {
    int with[MEASURES] = {0}, without[MEASURES] = {0};
    measure(speculating->root, with);
    measure(other->root, without);
    for (int kind = 0; kind < MEASURES; kind++)
        if (with[kind] < without[kind]) return true;
    return false;
}

/* Its assumptions can hide a softmax, as by splitting an axis in only some steps. A GPU then passes it over.
 */
static void keep_rescaling(Program *alternative, const Map *plans) {
    Plan *speculating = map_get(plans, alternative);
    const Plan *other = map_get(plans, alternative->speculates_on);
    if (speculating->rescaled.count >= other->rescaled.count) return;
    alternative->omits[DEVICE_GPU] = true;
    speculating->rescaled.count = 0;
    speculating->wants_inlining[DEVICE_GPU] = false;
}

void drop_idle_speculation(Program *general, const Map *plans) {
    Programs kept = {0};
    EACH (alternative, general->alternatives)
        if (!alternative->speculates_on ||
            pays_off(map_get(plans, alternative), map_get(plans, alternative->speculates_on)))
            PUSH(kept, alternative);
    EACH (alternative, kept)
        if (alternative->speculates_on) keep_rescaling(alternative, plans);
    general->alternatives = kept;
}
