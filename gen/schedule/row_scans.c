/* Scans whose results are reduced along the same rows. A GPU need not store the running values: it can scan a
 * row again in each pass that needs them. The scan becomes phase 0 of one kernel, and its accumulator stands
 * for the running value at each element. That kernel needs many rows or short ones, so the steps become a
 * choice.
 *
 *     scan c = add(x[i]); epilogue: store t[i] = c     choice: if the rows suit it, one kernel
 *     reduce n = add(t[i] < limit)                       scan c = add(x[i]); phase 1: reduce n = add(c <
 * limit) otherwise the two kernels */
#include "schedule/steps.h"

enum { LARGEST_SCANNED = 16, LARGEST_STATES = 64 }; /* bytes; a thread holds several of the first */

static bool goes_along_same_rows(const Stage *scan, const Stage *later) {
    return skeleton_of(scan) == SKELETON_SCAN && only_reduces(later) && !later->reduces_columns &&
           !find_sink(later, SINK_SCAN) && scan->batch == later->batch &&
           (scan->outer.count || scan->batch == BATCH_OUTER) && same_nodes(scan->outer, later->outer) &&
           same_nodes(scan->inner, later->inner);
}

/* One kernel with the sinks of both, or NULL. */
static Stage *scanning_kernel(const Stage *scan, const Stage *reductions) {
    if (!goes_along_same_rows(scan, reductions) || state_bytes(scan) > LARGEST_SCANNED ||
        state_bytes(reductions) > LARGEST_STATES)
        return NULL;
    Stage *fused = copy_stage(scan), *later = copy_stage(reductions);
    for (int at = 0; at < fused->sinks.count; at++) fused->sinks.items[at].in_epilogue = false;
    assign_phases(fused);
    forward(later, false, stores_of(fused, false));
    if (!can_repeat_body(fused) || !can_repeat_body(later) || !can_join(later, fused, later)) return NULL;
    EACH (sink, later->sinks) {
        sink.phase += is_accumulator(sink);
        PUSH(fused->sinks, sink);
    }
    assign_phases(fused);
    return is_too_wide(fused) ? NULL : fused;
}

bool fuse_scan(PlanSteps *steps, int last, int rank) {
    Ancestors ancestors = {.last = last};
    PlanStep later = steps->items[last];
    if (rank_of(later.stages.items[0]) != rank) return false;
    for (int first = last - 1; first >= 0 && first >= last - FURTHEST_BACK; first--) {
        PlanStep earlier = steps->items[first];
        if (!earlier.node->stage || !reads_version(later, earlier, true)) continue;
        Stage *fused = scanning_kernel(earlier.node->stage, later.stages.items[0]);
        if (!fused || step_between(steps, &ancestors, first)) continue;
        PlanNode *apart = sequence_of((Stages){0});
        PUSH(apart->children, earlier.node);
        PUSH(apart->children, later.node);
        join_steps(steps, &ancestors, first, choice_of(WHEN_ROWS_FIT, leaf_of(fused), apart));
        return true;
    }
    return false;
}
