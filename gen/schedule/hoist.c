/* The pass `hoist`: takes work out of a kernel's expressions into earlier kernels. A reduction becomes a
 * kernel with a reduce sink, so that it runs in parallel. Any other loop moves if it does not depend on every
 * axis, so that it runs once (loop-invariant code motion). The later pass `invariants` does the same for the
 * arithmetic that invariants.c finds costly, once the axes and the checks are settled. The result goes to
 * scratch, which equal expressions share.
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
#include "ir/position.h"
#include "schedule/cost.h"
#include "schedule/planner.h"

typedef struct Hoister {
    Plan *plan;
    bool moves_loops; /* else arithmetic */
    Stages stages;    /* the result so far */
    Map scratch;      /* that holds a hoisted value, by a tuple of the value and its axes */
} Hoister;

/* The work on one stage. */
typedef struct Hoisting {
    Hoister *hoister;
    const Stage *stage;
    Nodes roots;       /* as they were before any hoisting */
    Nodes axes;        /* and the batch, if the stage has it */
    Map always;        /* evaluated whatever the conditions are */
    Map in_loops;      /* evaluated within a loop of the body's own */
    Map in_bounds;     /* part of the range's bounds, and so needed even if it is empty */
    Node whole, least; /* see whole_range */
} Hoisting;

static void hoist_and_add(Hoister *hoister, Stage *stage);

static void mark_always(Map *always, Node node) {
    if (!(node->traits & (NEEDS_GUARD | HAS_FOLD)) || !map_add(always, node)) return;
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
    *axes = axes_in(node, hoisting->axes);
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
    return harmless_unless(needed, node);
}

/* The name of the let that the node is the value of, or else its text. */
static const char *words_for(const Program *program, Node node, Span statement) {
    Span span = position_or(node, statement);
    EACH (let, program->lets)
        if (let.position.source == span.source && let.position.begin == span.begin &&
            let.position.end == span.end)
            return let.name;
    return format(node->notes->position.source ? "`%s`" : "part of `%s`", excerpt(span));
}

/* Adds the kernel that computes the node over these axes, and returns a read of its result. */
static Node hoisted(const Hoisting *hoisting, Node node, Nodes axes, bool reduces) {
    Hoister *hoister = hoisting->hoister;
    Plan *plan = hoister->plan;
    Span span = hoisting->stage->span;
    const char *label = words_for(plan->program, node, span);
    Node batch = axes.count && is_variable(LAST(axes), VARIABLE_BATCH) ? LAST(axes) : NULL;
    axes.count -= batch != NULL;
    Nodes lengths = lengths_of(axes), own_axes = stage_axes(plan, lengths);
    Node value = substitute(node, axes, own_axes), key = make_tuple(concatenate(NODES(value), own_axes));
    Buffer *target = map_get(&hoister->scratch, key);
    if (!target) {
        target = new_scratch("totals", boxed(value)->type, batch, lengths);
        target->operand->label = label;
        hoist_and_add(hoister, reduces ? reduction_kernel(plan, span, target, own_axes, value)
                                       : map_kernel(plan, span, target, own_axes, own_axes, boxed(value)));
        map_put(&hoister->scratch, key, target);
    }
    return unboxed(load(target, axes), node->type);
}

static bool has_own_kernel(Node node) {
    return is_reduction(node) && needs_only_uniforms(argument(node, FOLD_IDENTITY));
}

/* Can it run ahead of the kernel, with no more than `guarded` to keep it from false faults? */
static bool is_safe_ahead(const Hoisting *hoisting, Node node, Nodes axes) {
    if (is_batch_fold(node)) return true;
    bool sees_when = !is_inside_range(hoisting, node) || sees_range(hoisting, node, axes);
    return (map_get(&hoisting->always, node) && sees_when) || is_total(NULL, node);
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

/* Hoists a loop that the kernel evaluates only under conditions. NULL if it cannot. */
static Node hoisted_if_needed(const Hoisting *hoisting, Node node, Nodes axes) {
    Node needed = when_needed(hoisting, node, axes);
    if (!needed) return NULL;
    if (!has_own_kernel(node))
        return hoisted(hoisting, select_between(needed, node, zero_of(node->type)), axes, false);
    /* A pass over an array costs no more than the call's input, and is fastest when it is dense. */
    node = shrinks_an_array(node, axes) ? harmless_unless(needed, node) : emptied_unless(needed, node);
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
    const Hoisting *hoisting = rewriter->context;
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
    if (is_safe ? reduces && may_be_skipped && axes.count && !shrinks_an_array(node, axes)
                : is_loop && (fewer || map_get(&hoisting->in_loops, node))) {
        Node result = hoisted_if_needed(hoisting, node, axes);
        if (result) return result;
    }
    if (!is_safe) return rewrite_arguments(rewriter, node);
    if (reduces) return hoisted(hoisting, guarded(hoisting, node, axes), axes, true);
    /* The parts of a tuple move one by one, since a scatter's value must remain a tuple. */
    const Sink *target = target_sink(hoisting->stage);
    bool repeats = fewer || (node->kind == NODE_CALL && map_get(&hoisting->in_loops, node) &&
                             !map_get(&hoisting->always, node));
    bool whole =
        repeats && has_loop_over(node, axes) && node->kind != NODE_MAKE && !(target && node == target->value);
    return whole ? hoisted(hoisting, guarded(hoisting, node, axes), axes, false)
                 : rewrite_arguments(rewriter, node);
}

/* An index over all that the kernel's range may cover, less its least value; or NULL if that has no bound. */
static Node whole_range(const Plan *plan, const Stage *stage, Node *least) {
    if (!stage->range || make_tuple(NODES(stage->begin, stage->end))->traits & NEEDS_GUARD) return NULL;
    Node end = uniform_bound(stage->end, true);
    *least = uniform_bound(stage->begin, false);
    return *least && end && is_axis_length(plan, difference(end, *least))
               ? new_index("k", index_constant(0), difference(end, *least))
               : NULL;
}

static Node over_whole_range(const Hoisting *hoisting, Node node) {
    return substitute(node, NODES(hoisting->stage->range),
                      NODES(binary(PRIM_ADD, hoisting->whole, hoisting->least)));
}

static bool can_move(const void *context, Node node) {
    const Hoisting *hoisting = context;
    const Sink *target = target_sink(hoisting->stage);
    Nodes axes = {0};
    if ((target && node == target->value) || (node->kind == NODE_FOLD && node->integer == FOLD_CONTINUED))
        return false;
    if (hoisting->whole && mentions(node, hoisting->stage->range)) {
        Node outside = substitute(node, NODES(hoisting->stage->range), NODES(hoisting->least));
        return find_axes(hoisting, outside, &axes) && axes.count < MAX_AXES &&
               is_total(NULL, over_whole_range(hoisting, node));
    }
    return find_axes(hoisting, node, &axes) && axes.count <= MAX_AXES && is_safe_ahead(hoisting, node, axes);
}

static Node hoisted_invariant(const Hoisting *hoisting, Node node) {
    Node range = hoisting->stage->range;
    if (!range || !mentions(node, range)) {
        Nodes axes = axes_in(node, hoisting->axes);
        return hoisted(hoisting, guarded(hoisting, node, axes), axes, false);
    }
    Nodes axes = concatenate(axes_in(node, axes_of(hoisting->stage, false)), NODES(hoisting->whole));
    if (batch_in(node)) PUSH(axes, batch_in(node));
    Node read = hoisted(hoisting, simplify(NULL, over_whole_range(hoisting, node)), axes, false);
    return substitute(read, NODES(hoisting->whole), NODES(binary(PRIM_SUB, range, hoisting->least)));
}

static Hoisting begin_hoisting(Hoister *hoister, Stage *stage) {
    Hoisting hoisting = {hoister, stage, nodes_in_stage(stage), .axes = axes_of(stage, false)};
    if (stage->batch != BATCH_NONE) PUSH(hoisting.axes, hoister->plan->program->batch);
    Roots roots = roots_of(stage, false);
    EACH (root, roots) mark_always(&hoisting.always, *root);
    Nodes bounds = stage->range ? reachable(NODES(stage->begin, stage->end), NEEDS_GUARD) : (Nodes){0};
    EACH (node, bounds) map_add(&hoisting.in_bounds, node);
    Nodes loops = reachable(hoisting.roots, HAS_LOOP), bodies = {0};
    EACH (node, loops)
        if (is_binder(node)) PUSH(bodies, argument(node, BOUND_BODY));
    loops = reachable(bodies, HAS_LOOP);
    EACH (node, loops) map_add(&hoisting.in_loops, node);
    return hoisting;
}

static void hoist_invariants_of(Hoister *hoister, Stage *stage) {
    Hoisting hoisting = begin_hoisting(hoister, stage);
    hoisting.whole = whole_range(hoister->plan, stage, &hoisting.least);
    Nodes space = stage->range ? concatenate(hoisting.axes, NODES(stage->range)) : hoisting.axes;
    Nodes invariants = costly_invariants(hoister->plan, stage, space, can_move, &hoisting), reads = {0};
    EACH (node, invariants) PUSH(reads, hoisted_invariant(&hoisting, node));
    Roots roots = roots_of(stage, false);
    EACH (root, roots) *root = replace(*root, invariants, reads);
}

static void hoist_loops_of(Hoister *hoister, Stage *stage) {
    Hoisting hoisting = begin_hoisting(hoister, stage);
    Rewriter rewriter = {hoisting_rule, .context = &hoisting};
    Roots roots = roots_of(stage, false);
    EACH (root, roots) *root = rewrite(&rewriter, *root);
}

static void hoist_and_add(Hoister *hoister, Stage *stage) {
    if (hoister->moves_loops)
        hoist_loops_of(hoister, stage);
    else if (!stage->sorted)
        hoist_invariants_of(hoister, stage);
    PUSH(hoister->stages, stage);
}

static void hoist_all(Plan *plan, bool moves_loops) {
    Hoister hoister = {plan, .moves_loops = moves_loops};
    Stages stages = stages_in(plan->root);
    EACH (stage, stages) hoist_and_add(&hoister, stage);
    plan->root = sequence_of(hoister.stages);
}

void hoist_loops(Plan *plan) { hoist_all(plan, true); }
void hoist_invariants(Plan *plan) { hoist_all(plan, false); }
