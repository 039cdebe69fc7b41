/* Moving one expression out of a kernel, for the passes `hoist` and `invariants`. It gets a kernel over the
 * axes that it depends on, from which the same pass then hoists in turn. */
#include "schedule/hoisting.h"

#include "analysis/reaching.h"
#include "ir/position.h"

typedef struct Hoister {
    Plan *plan;
    void (*pass)(Hoisting *hoisting);
    Stages stages; /* the result so far */
    Map scratch;   /* that holds a hoisted value, by a tuple of the value and its axes */
} Hoister;

static void hoist_and_add(Hoister *hoister, Stage *stage);

static void mark_always(Map *always, Node node) {
    if (!(node->traits & (NEEDS_GUARD | HAS_FOLD)) || !map_add(always, node)) return;
    for (int i = 0; i < always_evaluated(node); i++) mark_always(always, argument(node, i));
}

bool is_batch_fold(Node node) {
    return node->kind == NODE_FOLD && is_variable(argument(node, BOUND_INDEX), VARIABLE_BATCH);
}

bool find_axes(const Hoisting *hoisting, Node node, Nodes *axes) {
    EACH (variable, node->free)
        if (!is_uniform_variable(variable) && position_in(hoisting->axes, variable) < 0) return false;
    *axes = axes_in(node, hoisting->axes);
    return true;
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

Node guarded(const Hoisting *hoisting, Node node, Nodes axes) {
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

Node hoisted(const Hoisting *hoisting, Node node, Nodes axes, bool reduces) {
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

bool is_safe_ahead(const Hoisting *hoisting, Node node, Nodes axes) {
    if (is_batch_fold(node)) return true;
    bool sees_when = !is_inside_range(hoisting, node) || sees_range(hoisting, node, axes);
    return (map_get(&hoisting->always, node) && sees_when) || is_total(NULL, node);
}

static Hoisting begin_hoisting(Hoister *hoister, Stage *stage) {
    Hoisting hoisting = {hoister, hoister->plan, stage, nodes_in_stage(stage), .axes = axes_of(stage, false)};
    if (stage->batch != BATCH_NONE) PUSH(hoisting.axes, hoister->plan->program->batch);
    Roots roots = roots_of(stage, false);
    EACH (root, roots) mark_always(&hoisting.always, *root);
    Nodes bounds = stage->range ? reachable(NODES(stage->begin, stage->end), 0) : (Nodes){0};
    EACH (node, bounds) map_add(&hoisting.in_bounds, node);
    Nodes loops = reachable(hoisting.roots, HAS_LOOP), bodies = {0};
    EACH (node, loops)
        if (is_binder(node)) PUSH(bodies, argument(node, BOUND_BODY));
    loops = reachable(bodies, HAS_LOOP);
    EACH (node, loops) map_add(&hoisting.in_loops, node);
    return hoisting;
}

static void hoist_and_add(Hoister *hoister, Stage *stage) {
    Hoisting hoisting = begin_hoisting(hoister, stage);
    if (!stage->sorted) hoister->pass(&hoisting);
    PUSH(hoister->stages, stage);
}

void hoist_from_each_kernel(Plan *plan, void (*pass)(Hoisting *hoisting)) {
    Hoister hoister = {plan, .pass = pass};
    Stages stages = stages_in(plan->root);
    EACH (stage, stages) hoist_and_add(&hoister, stage);
    plan->root = sequence_of(hoister.stages);
}
