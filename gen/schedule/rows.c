/* The pass `rows`: finds runs of kernels that go along the same rows, each of which needs the accumulators of
 * those before it, so that `merge` could not join them. A GPU can keep a row on the chip and do them all as
 * phases of one kernel, which reads the row once. Whether a row fits is known only at the call, so the run
 * becomes a choice.
 *
 *     reduce top = max(x[i])                  choice: if a row fits, one kernel
 *     reduce s = add(exp(x[i] - top))           phase 0: reduce top; phase 1: reduce s; phase 2: store y[i]
 *     store y[i] = exp(x[i] - top) / s        otherwise the three kernels */
#include "schedule/planner.h"

enum { MAX_PHASES = 6 };

static bool only_reduces(const Stage *stage) {
    return find_sink(stage, SINK_REDUCE) && !stage->range && !target_of(stage);
}

/* The fused kernel with one more kernel added, or NULL. Its body's stores come last, so they end the run. */
static Stage *extended(Stage *fused, const Stage *next) {
    int phases = phase_count(fused);
    bool reduces = only_reduces(next) && next->outer.count == fused->outer.count && phases < MAX_PHASES;
    if (stores_of(fused, false).count || !(reduces || only_stores(next)) || next->batch != fused->batch ||
        !same_nodes(axes_of(next, false), axes_of(fused, false)))
        return NULL;
    Stage *later = copy_stage(next);
    forward(later, false, stores_of(fused, true));
    forward(later, true, stores_of(fused, true));
    if (!is_pure(later) || !can_join(fused, fused, later)) return NULL;
    Stage *longer = copy_stage(fused);
    EACH (sink, later->sinks) {
        if (!sink.in_epilogue) sink.phase = is_accumulator(sink) ? phases : phases + reduces;
        PUSH(longer->sinks, sink);
    }
    return is_too_wide(longer) ? NULL : longer;
}

static bool is_touched_from(Stages stages, int first, const Operand *operand) {
    for (int at = first; at < stages.count; at++)
        if (touches(stages.items[at], operand)) return true;
    return false;
}

/* The step that starts at stage `*next`, which it advances: a choice if a run starts there, else that stage.
 */
static PlanNode *next_step(Stages stages, int *next) {
    Stage *start = stages.items[*next];
    Stage *fused = NEW(Stage, start->span, start->batch, start->outer, .inner = start->inner);
    Stages run = {0};
    bool has_rows = only_reduces(start) && start->inner.count == 1 && start->batch != BATCH_INNER;
    for (int at = *next; has_rows && at < stages.count; at++) {
        Stage *longer = extended(fused, stages.items[at]);
        if (!longer) break;
        fused = longer;
        PUSH(run, stages.items[at]);
    }
    if (run.count < 2) return leaf_of(stages.items[(*next)++]);
    *next += run.count;

    /* An accumulator that only the run itself reads stays in a register. */
    Sinks all = fused->sinks;
    fused->sinks = (Sinks){0};
    EACH (sink, all)
        if (!sink.in_epilogue || !is_scratch(sink.buffer->operand) ||
            is_touched_from(stages, *next, sink.buffer->operand))
            PUSH(fused->sinks, sink);
    return choice_of(WHEN_ROWS_FIT, leaf_of(fused), sequence_of(run));
}

void fuse_rows(Plan *plan) {
    if (plan->program->attributes.cpu_only) return;
    Stages stages = stages_in(plan->root);
    plan->root = sequence_of((Stages){0});
    for (int next = 0; next < stages.count;) PUSH(plan->root->children, next_step(stages, &next));
}
