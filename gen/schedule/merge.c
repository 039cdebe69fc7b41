/* The pass `merge`: loop fusion. It joins kernels wherever the dependence graph lets it, so the order of
 * independent statements does not matter.
 *
 * One fusion can rule out another, so those that save the most bytes come first. It takes the kernels by
 * rank, from the most axes to the fewest. Within a rank it joins kernels that share an array; then offers one
 * kernel for each run along the same rows (rows.c); and last joins unrelated kernels, which saves only a
 * launch.
 *
 *     along i: reduce s = add(x[i])            along i: reduce s = add(x[i]); reduce m = max(x[i])
 *     for each j: store z[j] = w[j] + 1        for each j: store z[j] = w[j] + 1
 *     along i: reduce m = max(x[i]) */
#include "schedule/steps.h"

enum { MAX_MATCHED_POSITIONS = 16 };

/* Kernels that differ only in short constant axes match once those are unrolled. */
static Stage *joined_by_unrolling(Plan *plan, Stage *earlier, Stage *later) {
    /* An unrolled scatter has fewer threads for its updates, which pays only if it then joins another. */
    if (!find_sink(earlier, SINK_SCATTER) != !find_sink(later, SINK_SCATTER)) return NULL;
    Stage *pair[] = {earlier, later};
    Nodes axes[] = {short_axes(earlier), short_axes(later)};
    int left = rank_of(later) - axes[1].count;
    bool as_epilogue = only_stores(later) && find_sink(earlier, SINK_REDUCE) && !axes[0].count &&
                       left == earlier->outer.count + (earlier->batch == BATCH_OUTER);
    if ((!axes[0].count && !axes[1].count) || (!as_epilogue && left != rank_of(earlier) - axes[0].count))
        return NULL;
    for (int side = 0; side < 2; side++) {
        if (!axes[side].count) continue;
        if (!as_epilogue && volume(lengths_of(axes[side]))->integer > MAX_MATCHED_POSITIONS) return NULL;
        pair[side] = unroll_if_it_fits(plan, pair[side], axes[side]);
        if (!pair[side]) return NULL;
    }
    return joined_kernel(pair[0], pair[1], &(const char *){NULL});
}

/* They share an array, or are reductions along the same rows that a later kernel goes along with both. */
static bool are_related(const PlanSteps *steps, int first, int last) {
    PlanStep a = steps->items[first], b = steps->items[last];
    if (shared_array(a, b)) return true;
    if (!only_reduces(a.node->stage) || !only_reduces(b.node->stage)) return false;
    for (int at = last + 1; at < steps->count && at <= last + FURTHEST_BACK; at++) {
        PlanStep user = steps->items[at];
        if (rank_of(user.stages.items[0]) == rank_of(a.node->stage) && shared_array(a, user) &&
            shared_array(b, user))
            return true;
    }
    return false;
}

/* Joins the kernel at `last` to an earlier one. Gives the place of the result, or -1. */
static int merge_back(Plan *plan, PlanSteps *steps, int last, int rank, bool related) {
    Ancestors ancestors = {.last = last};
    Stage *later = steps->items[last].node->stage;
    if (!later || rank_of(later) > rank || steps->items[last].arrays > MAX_ARRAYS) return -1;
    for (int first = last - 1; first >= 0 && first >= last - FURTHEST_BACK; first--) {
        Stage *earlier = steps->items[first].node->stage;
        if (!earlier || steps->items[first].arrays >= MAX_ARRAYS ||
            (rank_of(earlier) > rank_of(later) ? rank_of(earlier) : rank_of(later)) != rank ||
            are_related(steps, first, last) != related || step_between(steps, &ancestors, first))
            continue;
        Stage *joined = joined_kernel(earlier, later, &(const char *){NULL});
        if (!joined && related) joined = joined_by_unrolling(plan, earlier, later);
        if (joined) return join_steps(steps, &ancestors, first, leaf_of(joined));
    }
    return -1;
}

static void merge_kernels(Plan *plan, int rank, bool related) {
    PlanSteps steps = steps_of(plan);
    int before = steps.count;
    for (int last = 0; last < steps.count; last++)
        for (int at = last; (at = merge_back(plan, &steps, at, rank, related)) >= 0;) last--;
    set_steps(plan, steps);
    if (steps.count < before) prune_stages(plan);
}

static void unroll_reductions(Plan *plan, int rank) {
    EACH (step, plan->root->children)
        if (step->stage && rank_of(step->stage) == rank && has_epilogue(step->stage))
            step->stage = unroll_if_faster(plan, step->stage);
}

static const char *why_apart(PlanStep earlier, PlanStep later) {
    Stage *before = LAST(earlier.stages),
          *after = later.node->stage ? later.node->stage : later.stages.items[1];
    const Buffer *needed = NULL;
    EACH (write, earlier.uses)
        EACH (read, later.uses)
            if (write.writes && !read.writes && write.buffer == read.buffer &&
                (write.anywhere || write.in_epilogue || !same_nodes(write.at, read.at) || target_of(before)))
                needed = read.buffer;
    if (needs_count_of(after, before)) return "it needs the length that the filter finds";
    if (needed && !after->sorted && !before->sorted)
        return format("it needs all of %s first", label_of(needed->operand));
    const char *reason = "the other is part of a run along rows";
    if (!later.node->stage) reason = "it begins a run along rows";
    if (earlier.node->stage && later.node->stage && joined_kernel(before, after, &reason))
        reason = "fusing others came first";
    return reason;
}

static void note_reasons(const Plan *plan) {
    PlanSteps steps = steps_of(plan);
    EACH (step, steps)
        if (step_at)
            step.stages.items[!step.node->stage]->unfused = why_apart(steps.items[step_at - 1], step);
}

void merge_stages(Plan *plan) {
    Stages stages = stages_in(plan->root);
    int highest = 0;
    EACH (stage, stages) highest = rank_of(stage) > highest ? rank_of(stage) : highest;
    for (int rank = highest; rank >= 0; rank--) {
        merge_kernels(plan, rank, true);
        if (reduce_in_two_levels(plan, rank)) merge_kernels(plan, rank, true);
        narrow_accumulators(plan);
        fuse_rows(plan, rank);
        merge_kernels(plan, rank, false);
        unroll_reductions(plan, rank);
    }
    note_reasons(plan);
}
