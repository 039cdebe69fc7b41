/* Reductions in two levels. A reduction over all of an array cannot share a pass with one along its rows. It
 * can once it is cut into a reduction along the rows and a small one of their totals.
 *
 *     for each i along j: r[i] = add(x[i, j])
 *     along i, j: top = max(x[i, j])
 *
 *     becomes   for each i along j: r[i] = add(x[i, j]); p[i] = max(x[i, j])
 *               along i: top = max(p[i]) */
#include "schedule/steps.h"

/* Has `rows` the same axes as `whole`, with more of them outer ones? */
static bool is_along_rows_of(const Stage *rows, const Stage *whole) {
    if (!only_reduces(rows) || !rows->inner.count || rows->batch == BATCH_INNER ||
        rows->outer.count > MAX_AXES || !same_nodes(axes_of(rows, false), axes_of(whole, false)))
        return false;
    if (whole->batch == BATCH_INNER) return rows->batch == BATCH_OUTER && !whole->outer.count;
    return rows->batch == whole->batch && rows->outer.count > whole->outer.count;
}

/* Could the two be fused then? Not if one needs a result that takes all of the other's rows. */
static bool could_share_a_pass(const PlanSteps *steps, int rows, int whole) {
    const Buffer *shared = shared_array(steps->items[rows], steps->items[whole]);
    int rank = rank_of(steps->items[whole].node->stage);
    if (!shared || axis_count(shared) < rank) return false;
    Ancestors ancestors = {.last = rows > whole ? rows : whole};
    const PlanStep *between = step_between(steps, &ancestors, rows > whole ? whole : rows);
    if (rows > whole) return !ancestors.is_ancestor[rows - whole];
    return !between || rank_of(between->stages.items[0]) == rank;
}

static Stages in_two_levels(const Plan *plan, const Stage *whole, const Stage *rows) {
    Stage *first = NEW(Stage, whole->span, rows->batch, rows->outer, .inner = rows->inner);
    Stage *second = NEW(Stage, whole->span, whole->batch, whole->outer,
                        .inner = nodes_from(rows->outer, whole->outer.count));
    Node batch = rows->batch == BATCH_OUTER ? plan->program->batch : NULL;
    EACH (sink, whole->sinks) {
        if (is_accumulator(sink)) {
            Sink along_row = sink;
            along_row.variable = new_local(sink.variable->type, "total");
            Node total = boxed(along_row.variable);
            Buffer *partial = new_scratch("totals", total->type, batch, lengths_of(rows->outer));
            partial->operand->label = "the rows' totals";
            PUSH(first->sinks, along_row);
            PUSH(first->sinks,
                 (Sink){SINK_STORE, total, .buffer = partial, .at = rows->outer, .in_epilogue = true});
            sink.value = unboxed(load(partial, rows->outer), sink.variable->type);
        }
        PUSH((is_accumulator(sink) || sink.in_epilogue ? second : first)->sinks, sink);
    }
    Stages both = {0};
    PUSH(both, first);
    PUSH(both, second);
    return both;
}

/* If step `whole` is a reduction of that rank, a reduction along its rows that could share its pass. */
static const Stage *rows_beside(const PlanSteps *steps, int whole, int rank) {
    const Stage *stage = steps->items[whole].node->stage;
    if (!stage || !only_reduces(stage) || rank_of(stage) != rank) return NULL;
    for (int at = whole < FURTHEST_BACK ? 0 : whole - FURTHEST_BACK;
         at < steps->count && at <= whole + FURTHEST_BACK; at++) {
        const Stage *rows = steps->items[at].node->stage;
        if (rows && is_along_rows_of(rows, stage) && could_share_a_pass(steps, at, whole)) return rows;
    }
    return NULL;
}

bool reduce_in_two_levels(Plan *plan, int rank) {
    PlanSteps steps = steps_of(plan), result = {0};
    EACH (step, steps) {
        const Stage *rows = rows_beside(&steps, step_at, rank);
        Stages levels = rows ? in_two_levels(plan, step.node->stage, rows) : (Stages){0};
        EACH (level, levels) PUSH(result, step_of(leaf_of(level)));
        if (!rows) PUSH(result, step);
    }
    set_steps(plan, result);
    return result.count > steps.count;
}
