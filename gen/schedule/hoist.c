/* The pass `hoist`: takes loops out of a kernel's expressions into earlier kernels. A reduction becomes a
 * kernel with a reduce sink, so that it runs in parallel. Any other loop moves if it does not depend on every
 * axis, so that it runs once (loop-invariant code motion). Its result goes to scratch, which equal loops
 * share.
 *
 *     kernel for each i                  kernel along j
 *       store y[i] = x[i] / sum(x)         reduce total = add(x[j]); epilogue: store totals[] = total
 *                                        kernel for each i
 *                                          store y[i] = x[i] / totals[]
 *
 * A loop under a condition moves only if it is total: it cannot fault, so it does no harm if unneeded. */
#include "schedule/planner.h"

typedef struct Hoister {
    Plan *plan;
    Stages stages; /* the result so far */
    Map scratch;   /* that holds a hoisted value, by a tuple of the value and its axes */
} Hoister;

/* The work on one stage. */
typedef struct Hoisting {
    Hoister *hoister;
    const Stage *stage;
    Nodes axes;    /* and the batch, if the stage has it */
    Map always;    /* evaluated whatever the conditions are */
    Map in_bounds; /* part of the range's bounds, and so needed even if it is empty */
} Hoisting;

static void hoist_and_add(Hoister *hoister, Stage *stage);

static void mark_always(Map *always, Node node) {
    if (!(node->traits & (HAS_LOOP | HAS_FOLD)) || !map_add(always, node)) return;
    for (int i = 0; i < always_evaluated(node); i++) mark_always(always, argument(node, i));
}

static bool is_batch_fold(Node node) {
    return node->kind == NODE_FOLD && is_variable(argument(node, BOUND_INDEX), VARIABLE_BATCH);
}

/* Finds the stage's axes that the node depends on. False if it also depends on the index of an inner loop or
 * on a local, and so cannot move. */
static bool find_axes(const Hoisting *hoisting, Node node, Nodes *axes) {
    EACH (variable, node->free)
        if (!is_uniform_variable(variable) && position_in(hoisting->axes, variable) < 0) return false;
    EACH (axis, hoisting->axes)
        if (mentions(node, axis)) PUSH(*axes, axis);
    return true;
}

/* Does the reduction read an array along all these axes and its own? Its results are then small beside what
 * it reads, and storing them costs little. */
static bool shrinks_an_array(Node reduction, Nodes axes) {
    Nodes reads = loads_under(NODES(argument(reduction, BOUND_BODY))),
          wanted = concatenate(axes, NODES(argument(reduction, BOUND_INDEX)));
    EACH (read, reads) {
        bool spans = true;
        EACH (axis, wanted) spans &= mentions(read, axis);
        if (spans) return true;
    }
    return false;
}

/* Can this fold, which is the reduction's value so far, become one more inner axis of the kernel? */
static bool can_be_inner_axis(const Plan *plan, const Stage *stage, Node node) {
    const Sink *accumulator = find_sink(stage, SINK_REDUCE);
    if (node->kind != NODE_FOLD || node->integer != FOLD_ANY_ORDER || node->monoid != accumulator->monoid ||
        argument(node, FOLD_IDENTITY) != accumulator->identity || is_batch_fold(node) ||
        stage->outer.count + stage->inner.count == MAX_STAGE_AXES)
        return false;
    Node begin = argument(node, BOUND_BEGIN);
    return is_uniform(begin) && is_axis_length(plan, difference(argument(node, BOUND_END), begin));
}

static Stage *reduction_kernel(Plan *plan, Span span, Buffer *target, Nodes axes, Node node) {
    Stage *stage = NEW(Stage, span, target->batch ? BATCH_OUTER : BATCH_NONE, .outer = axes);
    Node total = new_local(node->type, "total");
    PUSH(stage->sinks, (Sink){SINK_REDUCE, .monoid = node->monoid, .identity = argument(node, FOLD_IDENTITY),
                              .variable = total});
    PUSH(stage->sinks, (Sink){SINK_STORE, boxed(total), .buffer = target, .at = axes, .in_epilogue = true});
    if (is_batch_fold(node)) {
        stage->batch = BATCH_INNER;
        node = argument(node, BOUND_BODY);
    } else if (!can_be_inner_axis(plan, stage, node)) {
        stage->begin = argument(node, BOUND_BEGIN);
        stage->end = argument(node, BOUND_END);
        stage->range = stage_range(plan, stage->begin, stage->end);
        node = open_binder(node, stage->range);
    }
    while (!stage->range && can_be_inner_axis(plan, stage, node)) {
        Node begin = argument(node, BOUND_BEGIN), length = difference(argument(node, BOUND_END), begin);
        PUSH(stage->inner, stage_axis(plan, axes.count + stage->inner.count, length));
        node = open_binder(node, binary(PRIM_ADD, LAST(stage->inner), begin));
    }
    find_sink(stage, SINK_REDUCE)->value = node;
    return stage;
}

static bool is_inside_range(const Hoisting *hoisting, Node node) {
    return hoisting->stage->range && !map_get(&hoisting->in_bounds, node);
}

/* Can a node over these axes tell whether the stage's range is empty? */
static bool sees_range(const Hoisting *hoisting, Node node, Nodes axes) {
    Node bounds = make_tuple(NODES(hoisting->stage->begin, hoisting->stage->end));
    EACH (axis, hoisting->axes)
        if (mentions(bounds, axis) && position_in(axes, axis) < 0) return false;
    return !(batch_in(bounds) && (node->traits & HAS_BATCH_FOLD));
}

/* What leaves a loop runs even if that loop is empty, and must then report no bad index. Only its checks are
 * guarded, so that its own loops can still be hoisted. */
static Node guarded(const Hoisting *hoisting, Node node, Nodes axes) {
    if (is_total(NULL, node)) return node;
    Node needed = bool_constant(true);
    EACH (axis, hoisting->axes) {
        Node length = axis->variable->end;
        if (position_in(axes, axis) < 0) needed = both(needed, binary(PRIM_LESS, index_constant(0), length));
    }
    if (is_inside_range(hoisting, node) && sees_range(hoisting, node, axes))
        needed = both(needed, binary(PRIM_LESS, hoisting->stage->begin, hoisting->stage->end));
    return faults_only_if(needed, node);
}

/* Adds the kernel that computes the node over these axes, and returns a read of its result. */
static Node hoisted(const Hoisting *hoisting, Node node, Nodes axes, bool reduces) {
    Hoister *hoister = hoisting->hoister;
    Plan *plan = hoister->plan;
    Span span = hoisting->stage->span;
    node = guarded(hoisting, node, axes);
    Node batch = axes.count && is_variable(LAST(axes), VARIABLE_BATCH) ? LAST(axes) : NULL;
    axes.count -= batch != NULL;
    Nodes lengths = lengths_of(axes), own_axes = stage_axes(plan, lengths);
    Node value = substitute(node, axes, own_axes), key = make_tuple(concatenate(NODES(value), own_axes));
    Buffer *target = map_get(&hoister->scratch, key);
    if (!target) {
        target = new_scratch("totals", boxed(value)->type, batch, lengths);
        hoist_and_add(hoister, reduces ? reduction_kernel(plan, span, target, own_axes, value)
                                       : map_kernel(plan, span, target, own_axes, own_axes, boxed(value)));
        map_put(&hoister->scratch, key, target);
    }
    return unboxed(load(target, axes), node->type);
}

static Node hoisting_rule(Rewriter *rewriter, Node node) {
    const Hoisting *hoisting = rewriter->context;
    Nodes axes = {0};
    if (!(node->traits & HAS_LOOP)) return node;
    if (node->kind == NODE_LAMBDA || (node->kind == NODE_FOLD && node->integer == FOLD_CONTINUED) ||
        !find_axes(hoisting, node, &axes) || (axes.count > MAX_AXES && !is_batch_fold(node)) ||
        !(map_get(&hoisting->always, node) || is_batch_fold(node) || is_total(NULL, node)))
        return rewrite_arguments(rewriter, node);
    if (is_inside_range(hoisting, node) && !is_batch_fold(node) && !sees_range(hoisting, node, axes) &&
        !is_total(NULL, node))
        return rewrite_arguments(rewriter, node);
    bool fewer = axes.count < hoisting->axes.count || hoisting->stage->range;
    bool reduces = node->kind == NODE_FOLD && node->integer == FOLD_ANY_ORDER && !is_short_range(node) &&
                   needs_only_uniforms(argument(node, FOLD_IDENTITY));
    if (reduces &&
        (fewer || is_batch_fold(node) || only_stores(hoisting->stage) || shrinks_an_array(node, axes)))
        return hoisted(hoisting, node, axes, true);
    /* The parts of a tuple move one by one, since a scatter's value must remain a tuple. */
    const Sink *target = target_sink(hoisting->stage);
    bool whole = fewer && node->kind != NODE_MAKE && !(target && node == target->value);
    return whole ? hoisted(hoisting, node, axes, false) : rewrite_arguments(rewriter, node);
}

static void hoist_and_add(Hoister *hoister, Stage *stage) {
    Hoisting hoisting = {hoister, stage, .axes = axes_of(stage, false)};
    if (stage->batch != BATCH_NONE) PUSH(hoisting.axes, hoister->plan->program->batch);
    Roots roots = roots_of(stage, false);
    EACH (root, roots) mark_always(&hoisting.always, *root);
    Nodes bounds = stage->range ? reachable(NODES(stage->begin, stage->end), HAS_LOOP) : (Nodes){0};
    EACH (node, bounds) map_add(&hoisting.in_bounds, node);
    Rewriter rewriter = {hoisting_rule, .context = &hoisting};
    EACH (root, roots) *root = rewrite(&rewriter, *root);
    PUSH(hoister->stages, stage);
}

void hoist_loops(Plan *plan) {
    Hoister hoister = {.plan = plan};
    Stages stages = stages_in(plan->root);
    EACH (stage, stages) hoist_and_add(&hoister, stage);
    plan->root = sequence_of(hoister.stages);
}
