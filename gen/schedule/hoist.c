/* The pass `hoist`: takes work out of a kernel's expressions into earlier kernels. A reduction becomes a
 * kernel with a reduce sink, so that it runs in parallel. Any other loop moves if it does not depend on every
 * axis, so that it runs once (loop-invariant code motion). The result goes to scratch, which equal
 * expressions share.
 *
 *     kernel for each i                  kernel along j
 *       store y[i] = x[i] / sum(x)         reduce total = add(x[j]); epilogue: store totals[] = total
 *                                        kernel for each i
 *                                          store y[i] = x[i] / totals[]
 *
 * What may report a bad index must not do so unless the spec evaluates it. A loop of that kind under a
 * condition is therefore guarded by whether the condition holds for any iteration. So is a reduction that
 * could take far longer than a pass over the call's arrays. */
#include "analysis/reaching.h"
#include "analysis/reuse.h"
#include "schedule/hoisting.h"

static bool reads_along(Node reduction, Nodes indices) {
    Nodes reads = loads_under(NODES(argument(reduction, BOUND_BODY)));
    EACH (read, reads)
        if (axes_in(read, indices).count == indices.count) return true;
    return false;
}

/* Does the reduction read an array along all these axes and its own? Its results are then small beside what
 * it reads, and storing them costs little. */
static bool shrinks_an_array(Node reduction, Nodes axes) {
    /* A range from the data moves along the array as the axes in its start do. */
    Node begin = argument(reduction, BOUND_BEGIN);
    Nodes indices = NODES(argument(reduction, BOUND_INDEX));
    EACH (axis, axes)
        if (!(begin->traits & HAS_LOAD && mentions(begin, axis))) PUSH(indices, axis);
    return reads_along(reduction, indices);
}

/* The same, along the loops within it too. */
static bool is_one_pass(Node reduction, Nodes axes) {
    Node index = argument(reduction, BOUND_INDEX);
    Nodes loops = reachable(NODES(argument(reduction, BOUND_BODY)), HAS_LOOP),
          indices = concatenate(axes, NODES(index));
    EACH (loop, loops)
        if (is_reduction(loop) && mentions(loop, index) &&
            position_in(indices, argument(loop, BOUND_INDEX)) < 0)
            PUSH(indices, argument(loop, BOUND_INDEX));
    return reads_along(reduction, indices);
}

static bool has_own_kernel(Node node) {
    return is_reduction(node) && needs_only_uniforms(argument(node, FOLD_IDENTITY));
}

/* Whether the kernel evaluates the node for some values of the axes that the node ignores; or NULL. */
static Node when_needed(const Hoisting *hoisting, Node node, Nodes axes) {
    const Stage *stage = hoisting->stage;
    Node needed = path_condition(hoisting->roots, node);
    if (!needed || map_get(&hoisting->in_bounds, node) || needed->weight > HEAVIEST_FUSED) return NULL;
    if (stage->range) needed = for_any_value(stage->range, needed);
    Nodes own = axes_of(stage, false);
    for (int at = own.count - 1; at >= 0; at--)
        if (position_in(axes, own.items[at]) < 0) needed = for_any_value(own.items[at], needed);
    if (stage->batch != BATCH_NONE && position_in(axes, LAST(hoisting->axes)) < 0) {
        /* A reduction over the batch cannot stand within another. */
        if (needed->traits & HAS_BATCH_FOLD) return NULL;
        needed = for_any_value(LAST(hoisting->axes), needed);
    }
    return needed->traits & (HAS_LOOP | HAS_CHECK | HAS_CALL)
               ? hoisted(hoisting, needed, axes_in(needed, axes), false)
               : needed;
}

/* The reduction, over an empty range unless it is needed. */
static Node emptied_unless(Node needed, Node node) {
    Node begin = argument(node, BOUND_BEGIN), end = argument(node, BOUND_END);
    if (make_tuple(NODES(begin, end))->traits & NEEDS_GUARD)
        begin = select_between(needed, begin, index_constant(0));
    Node index = new_index("k", begin, select_between(needed, end, begin));
    return fold(node->monoid, FOLD_ANY_ORDER, index, open_binder(node, index), argument(node, FOLD_IDENTITY));
}

static bool is_contraction(Node reduction, Nodes axes) {
    return looks_like_contraction(loads_under(NODES(argument(reduction, BOUND_BODY))), axes,
                                  argument(reduction, BOUND_INDEX));
}

/* Tiles that compute all of a contraction are far faster than loops over the half that a causal mask keeps.
 * But they could not test the mask before each gather. */
static bool is_triangle_of_contraction(Node reduction, Nodes axes, Node needed) {
    return triangle_of(needed) && is_contraction(reduction, axes) && is_total(NULL, reduction);
}

/* Hoists a loop that the kernel evaluates only under conditions. NULL if it cannot. */
static Node hoisted_if_needed(const Hoisting *hoisting, Node node, Nodes axes) {
    Node needed = when_needed(hoisting, node, axes);
    if (!needed) return NULL;
    if (!has_own_kernel(node))
        return hoisted(hoisting, select_between(needed, node, zero_of(node->type)), axes, false);
    /* A pass over an array costs no more than the call's input, and is fastest when it is dense. A test of
     * the lengths alone, such as n > 1, seldom fails where the work is large. */
    bool stays_dense = is_triangle_of_contraction(node, axes, needed) || is_one_pass(node, axes) ||
                       (is_uniform(needed) && !mentions_kind(needed, VARIABLE_VALUE));
    node = stays_dense ? harmless_unless(needed, node) : emptied_unless(needed, node);
    return hoisted(hoisting, node, axes, node->kind == NODE_FOLD);
}

/* Does one of its loops run for each value of all these axes? What surrounds that loop can then join its
 * kernel at no cost. */
static bool has_loop_over(Node node, Nodes axes) {
    Nodes loops = reachable(NODES(node), HAS_LOOP);
    EACH (loop, loops)
        if ((is_binder(loop) || loop->kind == NODE_CALL) && axes_in(loop, axes).count == axes.count)
            return true;
    return false;
}

static Node hoisting_rule(Rewriter *rewriter, Node node) {
    Hoisting *hoisting = rewriter->context;
    Nodes axes = {0};
    if (!(node->traits & HAS_LOOP)) return node;
    if (node->kind == NODE_LAMBDA || (node->kind == NODE_FOLD && node->integer == FOLD_CONTINUED) ||
        !find_axes(hoisting, node, &axes) || (axes.count > MAX_AXES && !is_batch_fold(node)))
        return rewrite_arguments(rewriter, node);
    bool fewer = axes.count < hoisting->axes.count || hoisting->stage->range;
    bool reduces = has_own_kernel(node) && (fewer || is_batch_fold(node) || only_stores(hoisting->stage) ||
                                            shrinks_an_array(node, axes));
    bool is_safe = is_safe_ahead(hoisting, node, axes), is_loop = is_binder(node) || node->kind == NODE_CALL;
    bool may_be_skipped = !map_get(&hoisting->always, node) && !is_batch_fold(node);
    if (is_safe ? reduces && may_be_skipped && !is_one_pass(node, axes)
                : is_loop && (fewer || map_get(&hoisting->in_loops, node) ||
                              (reduces && is_contraction(node, axes)))) {
        Node result =
            hoisting->optional++ >= MAX_OPTIONAL_HOISTS ? NULL : hoisted_if_needed(hoisting, node, axes);
        if (result) return result;
    }
    if (!is_safe) return rewrite_arguments(rewriter, node);
    if (reduces) return hoisted(hoisting, guarded(hoisting, node, axes), axes, true);
    /* The parts of a tuple move one by one, since a scatter's value must remain a tuple. */
    bool repeats = fewer || (node->kind == NODE_CALL && map_get(&hoisting->in_loops, node) &&
                             !map_get(&hoisting->always, node));
    bool whole = repeats && has_loop_over(node, axes) && node->kind != NODE_MAKE &&
                 !is_target_value(hoisting->stage, node);
    return whole ? hoisted(hoisting, guarded(hoisting, node, axes), axes, false)
                 : rewrite_arguments(rewriter, node);
}

static void hoist_loops_of(Hoisting *hoisting) {
    Rewriter rewriter = {hoisting_rule, .context = hoisting};
    Roots roots = roots_of(hoisting->stage, false);
    EACH (root, roots) *root = rewrite(&rewriter, *root);
}

void hoist_loops(Plan *plan) { hoist_from_each_kernel(plan, hoist_loops_of); }
