/* Runs of kernels that go along the same rows, and that cannot be joined because each needs the accumulators
 * of those before it. A GPU can keep a row on the chip and do them all as phases of one kernel, which reads
 * the row once, and a CPU can take a few rows at a time through them all. Whether a row fits is known only at
 * the call, so the run becomes a choice. Each reduction takes the earliest phase that it can, and all stores
 * come after the last.
 *
 *     reduce top = max(x[i])                  choice: if a row fits, one kernel
 *     reduce s = add(exp(x[i] - top))           phase 0: reduce top; phase 1: reduce s; phase 2: store y[i]
 *     store y[i] = exp(x[i] - top) / s        otherwise the three kernels */
#include "schedule/cost.h"
#include "schedule/steps.h"

enum { MAX_PHASES = 6 };

/* Rows that overlap, as windows do, share their elements through the cache, and so gain nothing. */
static bool has_own_elements(Stage *stage) {
    BufferUses uses = buffer_uses_of(stage);
    EACH (use, uses)
        if (!use.in_epilogue && (!is_affine(use.at) || !colliding_loops(axes_of(stage, false), use.at).count))
            return true;
    return false;
}

bool starts_a_run(Stage *stage) {
    return only_reduces(stage) && stage->inner.count && stage->batch != BATCH_INNER &&
           has_own_elements(stage);
}

/* The kernel over the run's own axes, or NULL if it goes along other rows. */
static Stage *along_rows_of(Stage *start, Stage *next) {
    if (next->batch != start->batch) return NULL;
    if (only_reduces(next))
        return same_nodes(next->outer, start->outer) && same_nodes(next->inner, start->inner) ? next : NULL;
    return aligned_with(next, start);
}

void assign_phases(Stage *fused) {
    Sink *sinks = fused->sinks.items;
    EACH (sink, fused->sinks)
        for (int at = 0; is_accumulator(sink) && at < sink_at; at++)
            if (is_accumulator(sinks[at]) && mentions(sink.value, sinks[at].variable) &&
                sinks[sink_at].phase <= sinks[at].phase)
                sinks[sink_at].phase = sinks[at].phase + 1;
    int phases = phase_count(fused);
    EACH (sink, fused->sinks)
        if (sink.kind == SINK_STORE && !sink.in_epilogue) sinks[sink_at].phase = phases;
}

int64_t state_bytes(const Stage *stage) {
    Sinks accumulators = accumulators_of(stage);
    Nodes variables = {0};
    EACH (sink, accumulators) PUSH(variables, sink.variable);
    return make_tuple(variables)->type->size;
}

bool can_repeat_body(Stage *stage) {
    Roots roots = roots_of(stage, false);
    EACH (root, roots)
        if ((*root)->traits & (HAS_LOOP | HAS_CALL)) return false;
    return true;
}

/* The fused kernel with one more kernel added, or NULL. */
static Stage *extended(Stage *fused, const Stage *next) {
    Stage *later = copy_stage(next);
    forward(later, false, stores_of(fused, false));
    forward(later, false, stores_of(fused, true));
    forward(later, true, stores_of(fused, true));
    if (!can_repeat_body(later) || !can_join(fused, fused, later)) return NULL;
    Stage *longer = copy_stage(fused);
    add_sinks(longer, later->sinks);
    assign_phases(longer);
    return is_too_wide(longer) || phase_count(longer) > MAX_PHASES ? NULL : longer;
}

/* Adds the kernel at `last` to an earlier run, or makes a run of it and an earlier reduction. */
static bool extend_a_run(PlanSteps *steps, int last, int rank) {
    Ancestors ancestors = {.last = last};
    Stage *next = steps->items[last].node->stage;
    for (int first = last - 1; next && rank_of(next) == rank && first >= 0 && first >= last - FURTHEST_BACK;
         first--) {
        PlanNode *node = steps->items[first].node;
        Stages run = stages_in(node->stage ? node : node->children.items[FALLBACK]);
        Stage *fused = node->stage ? node->stage : node->children.items[PREFERRED]->stage;
        if (!starts_a_run(run.items[0]) || !can_repeat_body(fused) ||
            !shared_array(steps->items[first], steps->items[last]))
            continue;
        Stage *aligned = along_rows_of(run.items[0], next);
        fused = aligned && !step_between(steps, &ancestors, first) ? extended(fused, aligned) : NULL;
        if (!fused || skeleton_of(fused) != SKELETON_ROWS) continue;
        PUSH(run, aligned);
        join_steps(steps, &ancestors, first, choice_of(WHEN_ROWS_FIT, leaf_of(fused), sequence_of(run)));
        return true;
    }
    return false;
}

static bool is_read_after(PlanSteps steps, int place, const Operand *operand) {
    for (int at = place + 1; at < steps.count; at++)
        EACH (use, steps.items[at].uses)
            if (use.buffer->operand == operand) return true;
    return false;
}

/* What only the run itself reads stays in registers. */
static void drop_private_stores(PlanSteps steps, int place) {
    Stage *fused = steps.items[place].node->children.items[PREFERRED]->stage;
    Sinks all = fused->sinks;
    fused->sinks = (Sinks){0};
    EACH (sink, all)
        if (sink.kind != SINK_STORE || !is_scratch(sink.buffer->operand) ||
            is_read_after(steps, place, sink.buffer->operand))
            PUSH(fused->sinks, sink);
}

static void drop_all_private_stores(PlanSteps steps, int rank) {
    EACH (step, steps)
        if (step.node->kind == PLAN_CHOICE && rank_of(step.stages.items[0]) == rank)
            drop_private_stores(steps, step_at);
}

void fuse_rows(Plan *plan, int rank) {
    PlanSteps steps = steps_of(plan);
    for (int last = 0; last < steps.count; last++) last -= extend_a_run(&steps, last, rank);
    drop_all_private_stores(steps, rank);
    for (int last = 0; last < steps.count; last++) last -= mix_orders(&steps, last, rank);
    for (int last = 0; last < steps.count; last++) last -= fuse_scan(&steps, last, rank);
    drop_all_private_stores(steps, rank);
    set_steps(plan, steps);
}
