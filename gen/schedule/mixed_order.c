/* Reductions of mixed order. A GPU that holds a row on the chip can also add each element to a total for its
 * column, so a kernel that reduces down the columns of an array can join one that goes along its rows.
 * Whether the rows fit is known only at the call, so the two become a choice.
 *
 *     for each i along j: reduce s[i] = add(x[i, j])            choice: if a row fits, one kernel
 *     for each j along i: reduce t[j] = add(x[i, j] / s[i])     otherwise the two kernels */
#include "schedule/steps.h"

enum { LARGEST_COLUMN_STATE = 32, LARGEST_ROW_STATES = 256 }; /* bytes; both take shared memory */

static bool is_transposed(const Stage *rows, const Stage *columns) {
    return only_reduces(columns) &&
           columns->batch == (rows->batch == BATCH_OUTER ? BATCH_INNER : BATCH_NONE) &&
           (rows->outer.count || rows->batch == BATCH_OUTER) &&
           same_nodes(lengths_of(columns->outer), lengths_of(rows->inner)) &&
           same_nodes(lengths_of(columns->inner), lengths_of(rows->outer));
}

/* Do both read the same elements of an array of their whole space, whose last axis is along the rows? */
static bool share_rows(Stage *rows, Stage *columns) {
    BufferUses own = buffer_uses_of(rows), others = buffer_uses_of(columns);
    EACH (use, own)
        EACH (other, others)
            if (use.buffer == other.buffer && same_nodes(use.at, other.at) &&
                axis_count(use.buffer) >= rank_of(rows) && use.at.count &&
                mentions(LAST(use.at), LAST(rows->inner)))
                return true;
    return false;
}

/* The skeleton tells a row's stores from a column's by the axes that they follow. */
static bool stores_follow_rows(const Stage *stage) {
    Accesses stores = stores_of(stage, false);
    EACH (store, stores)
        if (!store.buffer->batch && !(store.at.count && axes_in(make_tuple(store.at), stage->outer).count))
            return false;
    return true;
}

/* One kernel with the sinks of both, or NULL. */
static Stage *mixed_kernel(Stage *rows, const Stage *columns) {
    if (!is_transposed(rows, columns) || state_bytes(columns) > LARGEST_COLUMN_STATE ||
        state_bytes(rows) > LARGEST_ROW_STATES)
        return NULL;
    Stage *later = with_axes(columns, axes_of(columns, false), concatenate(rows->inner, rows->outer), 0);
    later->batch = rows->batch;
    later->outer = rows->outer;
    later->inner = rows->inner;
    Sinks original = copy_stage(later)->sinks;
    for (int at = 0; at < original.count; at++) later->sinks.items[at].in_epilogue = false;
    if (!share_rows(rows, later)) return NULL;
    forward(later, false, stores_of(rows, false));
    forward(later, false, stores_of(rows, true));
    if (!can_repeat_body(later) || !can_join(rows, rows, later)) return NULL;

    Stage *mixed = copy_stage(rows);
    EACH (sink, later->sinks)
        if (sink.kind == SINK_STORE && !original.items[sink_at].in_epilogue) PUSH(mixed->sinks, sink);
    if (!stores_follow_rows(mixed)) return NULL;
    assign_phases(mixed);
    int phase = phase_count(mixed);
    EACH (sink, later->sinks) {
        sink.phase = is_accumulator(sink) ? phase : phase + 1;
        if (is_accumulator(sink) || original.items[sink_at].in_epilogue) PUSH(mixed->sinks, sink);
    }
    mixed->reduces_columns = true;
    return is_too_wide(mixed) ? NULL : mixed;
}

/* A choice that prefers one kernel for the two steps, or NULL. */
static PlanNode *mixed_choice(PlanNode *rows, PlanNode *columns, int rank) {
    Stage *fused = rows->stage ? rows->stage : rows->children.items[PREFERRED]->stage;
    if (!columns->stage || rank_of(fused) != rank || fused->reduces_columns || !starts_a_run(fused) ||
        !can_repeat_body(fused))
        return NULL;
    Stage *mixed = mixed_kernel(fused, columns->stage);
    if (!mixed) return NULL;
    PlanNode *apart = sequence_of((Stages){0});
    PUSH(apart->children, rows);
    PUSH(apart->children, columns);
    return choice_of(WHEN_ROWS_FIT, leaf_of(mixed), apart);
}

bool mix_orders(PlanSteps *steps, int last, int rank) {
    Ancestors ancestors = {.last = last};
    for (int first = last - 1; first >= 0 && first >= last - FURTHEST_BACK; first--) {
        PlanStep earlier = steps->items[first], later = steps->items[last];
        if (rank_of(earlier.stages.items[0]) != rank || rank_of(later.stages.items[0]) != rank) continue;
        PlanNode *choice = mixed_choice(earlier.node, later.node, rank);
        if (!choice && !depends_on(later, earlier)) choice = mixed_choice(later.node, earlier.node, rank);
        if (!choice || step_between(steps, &ancestors, first)) continue;
        join_steps(steps, &ancestors, first, choice);
        return true;
    }
    return false;
}
