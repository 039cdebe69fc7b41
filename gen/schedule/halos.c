/* Interiors whose halo is known only at the call, for a plan that speculates. Each guard, clamp and wrap on
 * the way to a gather is given the outcome that it has far from the ends of the arrays. That outcome is an
 * affine inequality in one axis, which the host solves for the width of the halo.
 *
 *     t = i * s - pad + p;  0 <= t && t < n ? x[t] : 0     is x[t], for all p in 0..k, where
 *                                                          pad <= i * s <= n + pad - k
 *
 * A guard has the outcome that reaches its read, and a clamp that of its moving operand. Any other test has
 * the outcome that it has in a sample call, with long axes and small parameters. A wrong guess leaves a small
 * interior, and does no other harm. */
#include "schedule/planner.h"

enum { SAMPLE_SMALL = 3, SAMPLE_POSITION = 100, SAMPLE_LENGTH = 1000 };

/* The interior has start + step * axis >= 0, where `step` is positive if it `rises`, and else negative. */
typedef struct Bound {
    Node axis, start, step;
    bool rises;
} Bound;

typedef struct HaloFinder {
    const Plan *plan;
    Stage *interior;
    Nodes cut;     /* the axes that may have a halo */
    Nodes windows; /* the lengths of the others */
    Map indexing;  /* the nodes that decide a gather */
    Map outcomes;  /* from a guard to the constant that leads to its read */
    Rewriter sampler;
    LIST(Bound) bounds;
} HaloFinder;

static Node sampling_rule(Rewriter *rewriter, Node node) {
    const HaloFinder *finder = rewriter->context;
    Node parameter = NULL;
    if (is_variable(node, VARIABLE_INDEX))
        return index_constant(position_in(finder->cut, node) >= 0 ? SAMPLE_POSITION : 0);
    if (!is_variable(node, VARIABLE_LENGTH) &&
        !(is_integer(node->type) && locate_in_value(node, &parameter, &(int64_t){0})))
        return rewrite_arguments(rewriter, node);
    bool is_long = is_variable(node, VARIABLE_LENGTH);
    EACH (window, finder->windows) is_long &= !mentions(window, node);
    EACH (axis, finder->cut) is_long |= axis->variable->end == convert(&type_i64, node);
    return integer_constant(node->type, is_long ? SAMPLE_LENGTH : SAMPLE_SMALL);
}

static Wide sample(HaloFinder *finder, Node node) { return rewrite(&finder->sampler, node)->integer; }

static void want(HaloFinder *finder, Node condition, bool truth) {
    if (map_get(&finder->outcomes, condition)) return;
    map_put(&finder->outcomes, condition, bool_constant(truth));
    if (is_prim(condition, PRIM_NOT)) want(finder, argument(condition, 0), !truth);
    for (int taken = 1; condition->kind == NODE_SELECT && taken <= 2; taken++)
        if (argument(condition, 3 - taken) == bool_constant(!truth)) {
            want(finder, argument(condition, 0), taken == 1);
            want(finder, argument(condition, taken), truth);
        }
}

static void find_outcomes(HaloFinder *finder) {
    Map irregular = find_irregular(finder->plan, finder->interior);
    Nodes nodes = reachable(nodes_in_stage(finder->interior), HAS_LOAD);
    EACH (node, nodes)
        for (int taken = 1; node->kind == NODE_SELECT && taken <= 2; taken++)
            if (map_get(&irregular, argument(node, taken)) && !(argument(node, 3 - taken)->traits & HAS_LOAD))
                want(finder, argument(node, 0), taken == 1);
}

/* Of the taps that differ by a constant, only the outermost matters. */
static void add_bound(HaloFinder *finder, Bound bound) {
    EACH (known, finder->bounds) {
        Node gap = difference(bound.start, known.start);
        if (known.axis != bound.axis || known.step != bound.step || !is_constant(gap)) continue;
        if (gap->integer < 0) finder->bounds.items[known_at] = bound;
        return;
    }
    PUSH(finder->bounds, bound);
}

/* Shrinks the interior to where the comparison has that outcome. False if that is no box. */
static bool confine(HaloFinder *finder, Node edge, bool truth) {
    if (!is_edge(edge)) return edge == bool_constant(truth);
    Node slack = edge_slack(edge, truth), zero = index_constant(0);
    if (!has_corners(slack)) return false;
    Node axis = NULL;
    Nodes taps = {0};
    EACH (index, affine_form(slack)->indices)
        if (position_in(finder->cut, index) < 0)
            PUSH(taps, index);
        else if (axis)
            return false;
        else
            axis = index;
    const Affine *least = axis ? affine_form(least_value(slack, taps)) : NULL;
    if (!least) return false;
    Bound bound = {axis, least->start, least->steps.items[0], sample(finder, least->steps.items[0]) > 0};
    Node size = bound.rises ? bound.step : difference(zero, bound.step);
    Nodes slacks = concatenate(operand_slacks(edge), NODES(difference(size, index_constant(1))));
    EACH (needed, slacks)
        if (!has_corners(needed)) return false;
    finder->interior->assumed = concatenate(finder->interior->assumed, slacks);
    add_bound(finder, bound);
    return true;
}

static bool keep_ordered(HaloFinder *finder, Prim comparison, Node a, Node b) {
    return confine(finder, binary(comparison, a, b), true);
}

/* A tap is at most one period from the array, as in mod(i + n - r, n). */
static Node without_wrap(HaloFinder *finder, Node node) {
    Node a = argument(node, 0), period = argument(node, 1), zero = index_constant(0);
    if (!is_uniform(period) || sample(finder, period) <= SAMPLE_POSITION) return node;
    if (sample(finder, a) >= sample(finder, period)) a = difference(a, period);
    Nodes slacks = concatenate(magnitude_slacks(a), magnitude_slacks(period));
    finder->interior->assumed = concatenate(finder->interior->assumed, slacks);
    return keep_ordered(finder, PRIM_AT_MOST, zero, a) && keep_ordered(finder, PRIM_LESS, a, period) ? a
                                                                                                     : node;
}

static Node in_interior(HaloFinder *finder, Node original, Node node) {
    Node a = argument(node, 0), b = LAST(node->arguments), wanted = map_get(&finder->outcomes, original);
    bool a_is_less = sample(finder, a) < sample(finder, b);
    switch (node->prim) {
    case PRIM_LESS:
    case PRIM_AT_MOST:
        wanted = wanted ? wanted : bool_constant(a_is_less);
        return confine(finder, node, wanted->integer) ? wanted : node;
    case PRIM_EQUAL:
        return keep_ordered(finder, PRIM_LESS, a_is_less ? a : b, a_is_less ? b : a) ? bool_constant(false)
                                                                                     : node;
    case PRIM_MIN:
    case PRIM_MAX: {
        bool gives_a = is_uniform(b) || (!is_uniform(a) && a_is_less == (node->prim == PRIM_MIN));
        bool a_first = gives_a == (node->prim == PRIM_MIN);
        return keep_ordered(finder, PRIM_AT_MOST, a_first ? a : b, a_first ? b : a) ? gives_a ? a : b : node;
    }
    case PRIM_ABS: return keep_ordered(finder, PRIM_AT_MOST, index_constant(0), a) ? a : node;
    case PRIM_MOD:
    case PRIM_REM: return without_wrap(finder, node);
    default: return node;
    }
}

static Node interior_rule(Rewriter *rewriter, Node original) {
    HaloFinder *finder = rewriter->context;
    Node node = rewrite_arguments(rewriter, original);
    bool decides = map_get(&finder->indexing, original) && node->kind == NODE_PRIMITIVE &&
                   original->kind == NODE_PRIMITIVE && node->prim == original->prim && !is_uniform(node) &&
                   has_corners(argument(node, 0)) && has_corners(LAST(node->arguments));
    return decides ? in_interior(finder, original, node) : node;
}

static Nodes solve_bounds(const HaloFinder *finder) {
    Nodes axes = axes_of(finder->interior, false), halo = {0};
    Node zero = index_constant(0);
    while (halo.count < 2 * axes.count) PUSH(halo, zero);
    EACH (bound, finder->bounds) {
        Node steps = binary(PRIM_DIV, bound.start, bound.rises ? bound.step : difference(zero, bound.step));
        Node from = bound.rises ? zero : difference(bound.axis->variable->end, index_constant(1));
        Node *width = &halo.items[2 * position_in(axes, bound.axis) + !bound.rises];
        *width = binary(PRIM_MAX, difference(from, steps), *width);
    }
    return halo;
}

/* How likely an axis is to be the one along which a window slides, and not the window's own. */
static int sliding_score(Node node, Node axis) {
    Node step = index_step(node, axis), length = axis->variable->end;
    bool strides = !is_integer_constant(step, 1) && !is_integer_constant(step, -1);
    return 4 * (length->kind == NODE_PRIMITIVE && mentions_kind(length, VARIABLE_LENGTH)) + 2 * strides +
           mentions_kind(length, VARIABLE_LENGTH);
}

/* A map may have a window among its axes, as when it cuts a signal into frames. That axis gets no halo. */
static Nodes without_windows(Nodes cut, Nodes indexing) {
    Map windows = {0};
    EACH (node, indexing) {
        if (node->kind != NODE_PRIMITIVE || affine_form(node)) continue;
        EACH (operand, node->arguments)
            EACH (a, cut)
                EACH (b, cut)
                    if (affine_form(operand) && mentions(operand, a) && mentions(operand, b) &&
                        sliding_score(operand, a) < sliding_score(operand, b))
                        map_add(&windows, a);
    }
    Nodes kept = {0};
    EACH (axis, cut)
        if (!map_get(&windows, axis)) PUSH(kept, axis);
    return kept;
}

Nodes find_halo(const Plan *plan, Stage *interior, Nodes cut) {
    Nodes indexing = indexing_nodes(plan, interior), axes = axes_of(interior, false);
    cut = without_windows(cut, indexing);
    HaloFinder finder = {plan, interior, cut, .sampler = {sampling_rule, .context = &finder}};
    /* A mean counts its taps with the same clamps. */
    Accesses results = stores_of(interior, true);
    EACH (result, results) {
        Nodes nodes = reachable(NODES(result.value), 0);
        EACH (node, nodes)
            if (is_prim(node, PRIM_MIN) || is_prim(node, PRIM_MAX)) map_add(&finder.indexing, node);
    }
    EACH (node, indexing) {
        map_add(&finder.indexing, node);
        if (is_variable(node, VARIABLE_INDEX) && position_in(axes, node) < 0)
            PUSH(finder.windows, node->variable->end);
    }
    EACH (axis, axes)
        if (position_in(cut, axis) < 0) PUSH(finder.windows, axis->variable->end);
    find_outcomes(&finder);
    Rewriter rewriter = {interior_rule, .context = &finder};
    for (int epilogue = 0; epilogue <= 1; epilogue++) {
        Roots roots = roots_of(interior, epilogue);
        EACH (root, roots) *root = rewrite(&rewriter, *root);
    }
    return solve_bounds(&finder);
}
