/* Takes loops out of a stage's expressions into earlier stages: reductions, so that they run in parallel, and
 * whatever else does not depend on every axis, so that it runs once. */
#include "schedule/planner.h"

typedef struct Hoisting {
    Planner *planner;
    const Stage *stage;
    Nodes axes;    /* and the batch, if the stage has it */
    Map always;    /* evaluated whatever the conditions are */
    Map in_bounds; /* part of the range's bounds, and so needed even if it is empty */
} Hoisting;

static void mark_always(Map *always, Node node) {
    if (!(node->traits & (HAS_LOOP | HAS_FOLD)) || !map_add(always, node)) return;
    for (int i = 0; i < always_evaluated(node); i++) mark_always(always, argument(node, i));
}

static bool is_batch_fold(Node node) {
    return node->kind == NODE_FOLD && argument(node, BOUND_INDEX) == batch_variable();
}

/* The stage's axes that it depends on; false if it depends on anything narrower. */
static bool find_axes(const Hoisting *hoisting, Node node, Nodes *axes) {
    EACH (variable, node->free)
        if (variable->variable->kind > VARIABLE_BATCH_SIZE && position_in(hoisting->axes, variable) < 0)
            return false;
    EACH (axis, hoisting->axes)
        if (mentions(node, axis)) PUSH(*axes, axis);
    return true;
}

/* Are its totals fewer than the elements of something that it reads? */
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

static bool continues(const Planner *planner, const Stage *stage, Node node) {
    const Accumulator *accumulator = &stage->accumulators.items[0];
    if (node->kind != NODE_FOLD || node->integer != FOLD_ANY_ORDER || node->monoid != accumulator->monoid ||
        argument(node, FOLD_IDENTITY) != accumulator->identity || is_batch_fold(node) ||
        stage->outer.count + stage->inner.count == MAX_STAGE_AXES)
        return false;
    Node begin = argument(node, BOUND_BEGIN);
    return is_uniform(begin) && is_axis_length(planner->plan, difference(argument(node, BOUND_END), begin));
}

static void add_reduction(Planner *planner, Span span, Buffer *target, Nodes axes, Node node) {
    Stage stage = {STAGE_REDUCE, span, target->batched ? BATCH_OUTER : BATCH_NONE, .outer = axes};
    PUSH(stage.accumulators,
         (Accumulator){node->monoid, argument(node, FOLD_IDENTITY), NULL, new_local(node->type, "total"), 0});
    PUSH(stage.epilogue.stores,
         (Access){ACCESS_STORE, target, axes, boxed(LAST(stage.accumulators).variable)});
    if (is_batch_fold(node)) {
        stage.batch = BATCH_INNER;
        node = argument(node, BOUND_BODY);
    } else if (!continues(planner, &stage, node)) {
        stage.kind = STAGE_SEGMENTS;
        stage.range = stage_range(planner, stage.begin = argument(node, BOUND_BEGIN),
                                  stage.end = argument(node, BOUND_END));
        node = open_binder(node, stage.range);
    }
    while (stage.kind == STAGE_REDUCE && continues(planner, &stage, node)) {
        Node begin = argument(node, BOUND_BEGIN), length = difference(argument(node, BOUND_END), begin);
        PUSH(stage.inner, stage_axis(planner, axes.count + stage.inner.count, length));
        node = open_binder(node, binary(PRIM_ADD, LAST(stage.inner), begin));
    }
    LAST(stage.accumulators).value = node;
    add_stage(planner, stage);
}

static bool is_inside_range(const Hoisting *hoisting, Node node) {
    return hoisting->stage->range && !map_get(&hoisting->in_bounds, node);
}

/* Can a node over these axes tell whether the stage's range is empty? */
static bool sees_range(const Hoisting *hoisting, Node node, Nodes axes) {
    Node bounds = make_tuple(NODES(hoisting->stage->begin, hoisting->stage->end));
    EACH (axis, hoisting->axes)
        if (mentions(bounds, axis) && position_in(axes, axis) < 0) return false;
    return !(mentions(bounds, batch_variable()) && (node->traits & HAS_BATCH_FOLD));
}

/* What leaves a loop runs even if that loop is empty, and must then report no bad index. Only its checks are
 * guarded, so that its own loops can still be lifted. */
static Node guarded(const Hoisting *hoisting, Node node, Nodes axes) {
    if (is_total(NULL, node)) return node;
    Node needed = bool_constant(true);
    EACH (axis, hoisting->axes) {
        Node length = axis == batch_variable() ? batch_size() : axis->variable->end;
        if (position_in(axes, axis) < 0) needed = both(needed, binary(PRIM_LESS, index_constant(0), length));
    }
    if (is_inside_range(hoisting, node) && sees_range(hoisting, node, axes))
        needed = both(needed, binary(PRIM_LESS, hoisting->stage->begin, hoisting->stage->end));
    return faults_only_if(needed, node);
}

static Node hoisted(const Hoisting *hoisting, Node node, Nodes axes, bool reduces) {
    Planner *planner = hoisting->planner;
    node = guarded(hoisting, node, axes);
    bool batched = position_in(axes, batch_variable()) >= 0;
    axes.count -= batched;
    Nodes lengths = lengths_of(axes), own_axes = stage_axes(planner, lengths);
    Node value = substitute(node, axes, own_axes), key = make_tuple(concatenate(NODES(value), own_axes));
    Buffer *target = map_get(&planner->hoisted, key);
    if (!target) {
        target = new_scratch("totals", boxed(value)->type, batched, lengths);
        if (reduces)
            add_reduction(planner, hoisting->stage->span, target, own_axes, value);
        else
            add_map(planner, hoisting->stage->span, target, own_axes, own_axes, boxed(value));
        map_put(&planner->hoisted, key, target);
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
        (fewer || is_batch_fold(node) || hoisting->stage->kind == STAGE_MAP || shrinks_an_array(node, axes)))
        return hoisted(hoisting, node, axes, true);
    /* The parts of a tuple are lifted on their own, so that a scatter's stays in one piece. */
    bool whole = fewer && node->kind != NODE_MAKE && node != hoisting->stage->item;
    return whole ? hoisted(hoisting, node, axes, false) : rewrite_arguments(rewriter, node);
}

void hoist_loops(Planner *planner, Stage *stage) {
    Hoisting hoisting = {planner, stage, .axes = axes_of(stage, false)};
    if (stage->batch != BATCH_NONE) PUSH(hoisting.axes, batch_variable());
    Roots roots = roots_of(stage, false);
    EACH (root, roots) mark_always(&hoisting.always, *root);
    Nodes bounds = stage->range ? reachable(NODES(stage->begin, stage->end), HAS_LOOP) : (Nodes){0};
    EACH (node, bounds) map_add(&hoisting.in_bounds, node);
    Rewriter rewriter = {hoisting_rule, .context = &hoisting};
    EACH (root, roots) *root = rewrite(&rewriter, *root);
}
