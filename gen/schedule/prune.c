/* The pass `prune`: dead-code elimination. Going backwards through the stages, it drops stores to scratch
 * that no later stage reads, then accumulators that no store uses, then stages with no sink left.
 *
 *     store t[i] = 2 * x[i]; store y[i] = 2 * x[i] + 1     becomes     store y[i] = 2 * x[i] + 1 */
#include "schedule/steps.h"

/* `live` is the set of operands that later stages read. */
static bool is_live(const Map *live, const Buffer *buffer) {
    return !is_scratch(buffer->operand) || map_get(live, buffer->operand);
}

static void drop_dead_writes(Stage *stage, const Map *live) {
    Sinks kept = {0};
    /* An append stays, because its count may matter even if its items do not. */
    EACH (sink, stage->sinks)
        if (is_accumulator(sink) || sink.kind == SINK_APPEND || is_live(live, sink.buffer)) PUSH(kept, sink);
    stage->sinks = kept;
}

static bool is_used(Sink accumulator, Accesses epilogue) {
    EACH (store, epilogue)
        if (mentions(store.value, accumulator.variable)) return true;
    return false;
}

static void drop_dead_accumulators(Stage *stage) {
    Accesses epilogue = stores_of(stage, true);
    Sinks accumulators = accumulators_of(stage), kept = {0};
    bool any_used = false;
    EACH (accumulator, accumulators) any_used |= is_used(accumulator, epilogue);
    /* Only a kernel with an accumulator has an epilogue, so one stays for as long as that stores anything. */
    Node spared = epilogue.count && !any_used ? LAST(accumulators).variable : NULL;
    EACH (sink, stage->sinks)
        if (!is_accumulator(sink) || sink.variable == spared || is_used(sink, epilogue)) PUSH(kept, sink);
    stage->sinks = kept;
    if (has_epilogue(stage) || stage->sorted || find_sink(stage, SINK_APPEND)) return;
    /* With nothing accumulated along them, its inner axes are like any others. */
    stage->outer = axes_of(stage, false);
    stage->inner = (Nodes){0};
    if (stage->batch == BATCH_INNER) stage->batch = BATCH_OUTER;
}

/* Whether anything is left of it. A choice is made only of kernels that are pruned already. */
static bool survives(Stage *stage, const Map *live) {
    if (!stage) return true;
    drop_dead_writes(stage, live);
    drop_dead_accumulators(stage);
    return stage->sorted ? is_live(live, stage->sorted) : stage->sinks.count > 0;
}

void prune_stages(Plan *plan) {
    Map live = {0};
    PlanSteps backwards = {0}, kept = {0};
    for (int at = plan->root->children.count - 1; at >= 0; at--) {
        PlanNode *step = plan->root->children.items[at];
        if (!survives(step->stage, &live)) continue;
        PUSH(backwards, step_of(step));
        EACH (use, LAST(backwards).uses)
            if (!use.writes) map_add(&live, use.buffer->operand);
    }
    for (int at = backwards.count - 1; at >= 0; at--) PUSH(kept, backwards.items[at]);
    set_steps(plan, kept);
}
