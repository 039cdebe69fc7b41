/* The pass `assume`: in a plan that speculates, drops the checks of affine indices. Such an index is in range
 * everywhere if it is so at the corners of its space, which the host tests before it takes the plan. A call
 * with a bad index takes the general plan, which reports it.
 *
 *     store y[i] = check(i * s, n, x[i * s]) for i in 0..m     becomes     store y[i] = x[i * s]
 *                                                                          if 0 <= (m - 1) * s < n
 *
 * Any assumption is safe, but one that usual calls do not meet would make the plan useless. So an index is
 * left alone where a condition tests its position: it is presumably out of range where that fails. */
#include "schedule/planner.h"

bool can_assume(const Plan *plan, Nodes slacks) {
    if (!plan->program->speculates_on) return false;
    EACH (slack, slacks) {
        if (!has_corners(slack)) return false;
        Node least = least_value(slack, affine_form(slack)->indices);
        if (proves_less(NULL, least, index_constant(0))) return false;
    }
    return true;
}

bool is_condition(const Plan *plan, Node condition) {
    return condition->low >= 0 || position_in(plan->conditions, condition) >= 0;
}

void assume_all(Plan *plan, Nodes slacks) {
    EACH (slack, slacks)
        if (!is_condition(plan, corner_condition(slack))) PUSH(plan->conditions, corner_condition(slack));
}

void commit_assumptions(Plan *plan) {
    Stages stages = stages_in(plan->root);
    EACH (stage, stages) {
        assume_all(plan, stage->assumed);
        stage->assumed = (Nodes){0};
    }
}

/* A set of index variables has a bit for each. Any beyond the 63rd share the last. */
static uint64_t bit_of(Guards *guards, Node index) {
    if (position_in(guards->indices, index) < 0) PUSH(guards->indices, index);
    int place = position_in(guards->indices, index);
    return UINT64_C(1) << (place < 63 ? place : 63);
}

static uint64_t set_in(const Map *sets, Node node) { return *(const uint64_t *)map_get(sets, node); }

/* The indices that a node uses as numbers, and not just to find data. */
static uint64_t positions_in(Guards *guards, const Map *positions, Node node) {
    if (is_variable(node, VARIABLE_INDEX)) return bit_of(guards, node);
    if (node->kind == NODE_CHECK) return set_in(positions, argument(node, 2));
    uint64_t set = 0;
    EACH (inner, node->arguments)
        if (node->kind != NODE_LOAD) set |= set_in(positions, inner);
    return set;
}

static void note_use(Guards *guards, Node node, uint64_t tested) {
    uint64_t *known = map_get(&guards->tested, node);
    if (known)
        *known &= tested;
    else
        map_put(&guards->tested, node, NEW(uint64_t, tested));
}

Guards find_guards(const Plan *plan, Nodes roots) {
    Guards guards = {0};
    if (!plan->program->speculates_on) return guards;
    Map positions = {0};
    Nodes nodes = reachable(roots, 0);
    EACH (node, nodes) map_put(&positions, node, NEW(uint64_t, positions_in(&guards, &positions, node)));
    EACH (root, roots) note_use(&guards, root, 0);
    for (int at = nodes.count - 1; at >= 0; at--) {
        Node node = nodes.items[at];
        bool branches =
            node->kind == NODE_SELECT || (node->kind == NODE_CHECK && !has_corners(argument(node, 0)));
        uint64_t outside = set_in(&guards.tested, node),
                 own = branches ? set_in(&positions, argument(node, 0)) : 0;
        EACH (inner, node->arguments)
            note_use(&guards, inner, inner_at < always_evaluated(node) ? outside : outside | own);
    }
    return guards;
}

bool guesses_in_range(const Plan *plan, Guards *guards, Node user, Node index, Node length) {
    if (!plan->program->speculates_on || !has_corners(index)) return false;
    EACH (variable, affine_form(index)->indices)
        if (set_in(&guards->tested, user) & bit_of(guards, variable)) return false;
    return can_assume(plan, range_slacks(index, length));
}

typedef struct CheckDropper {
    const Plan *plan;
    Stage *stage;
    Guards guards;
} CheckDropper;

static Node dropping_rule(Rewriter *rewriter, Node node) {
    CheckDropper *dropper = rewriter->context;
    if (!(node->traits & HAS_CHECK)) return node;
    if (node->kind != NODE_CHECK || !map_get(&dropper->guards.tested, node) ||
        !guesses_in_range(dropper->plan, &dropper->guards, node, argument(node, 0), argument(node, 1)))
        return rewrite_arguments(rewriter, node);
    dropper->stage->assumed =
        concatenate(dropper->stage->assumed, range_slacks(argument(node, 0), argument(node, 1)));
    return rewrite(rewriter, argument(node, 2));
}

void drop_affine_checks(const Plan *plan, Stage *stage) {
    if (!plan->program->speculates_on) return;
    CheckDropper dropper = {plan, stage, find_guards(plan, nodes_in_stage(stage))};
    Rewriter rewriter = {dropping_rule, .context = &dropper};
    for (int epilogue = 0; epilogue <= 1; epilogue++) {
        Roots roots = roots_of(stage, epilogue);
        EACH (root, roots) *root = rewrite(&rewriter, *root);
    }
}

/* Hazards and forwarding compare indices as nodes, so each affine one is spelt in one way. */
static Node expanding_rule(Rewriter *rewriter, Node original) {
    if (!(original->traits & HAS_LOAD)) return original;
    Node node = rewrite_arguments(rewriter, original);
    if (original->kind != NODE_LOAD) return node;
    Nodes at = {0};
    EACH (index, node->arguments) PUSH(at, affine_form(index) ? expanded(index) : index);
    return load(node->buffer, at);
}

static void expand_indices(Stage *stage) {
    Rewriter rewriter = {.rule = expanding_rule};
    Roots roots = roots_of(stage, false);
    EACH (root, roots) *root = rewrite(&rewriter, *root);
    EACH (sink, stage->sinks) {
        Nodes at = {0};
        EACH (index, sink.at) PUSH(at, affine_form(index) ? expanded(index) : index);
        stage->sinks.items[sink_at].at = at;
    }
}

void assume_in_range(Plan *plan) {
    Stages stages = plan->program->speculates_on ? stages_in(plan->root) : (Stages){0};
    EACH (stage, stages) {
        drop_affine_checks(plan, stage);
        expand_indices(stage);
    }
    commit_assumptions(plan);
}
