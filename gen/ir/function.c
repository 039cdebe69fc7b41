/* A fn's control flow, traits and cost. A fn with no loop or assignment is inlined: its ifs become selects.
 */
#include "ir/function.h"

#include "ir/rewrite.h"

/* Past these a fn stays a C function, so that fns which call each other twice cannot blow up. */
enum { MAX_INLINED_NODES = 400, MAX_INLINED_WEIGHT = 2000, LOOP_FACTOR = 16, HIGHEST_COST = 100000 };

typedef LIST(const Step *) StepList;

static void flatten(Steps steps, StepList *all) {
    EACH (step, steps) {
        PUSH(*all, step);
        flatten(step->body, all);
        flatten(step->otherwise, all);
    }
}

static bool breaks(Steps steps) {
    EACH (step, steps)
        if (step->kind == STEP_BREAK ||
            (step->kind == STEP_IF && (breaks(step->body) || breaks(step->otherwise))))
            return true;
    return false;
}

static bool is_jump(const Step *step) {
    return step->kind == STEP_BREAK || step->kind == STEP_CONTINUE || step->kind == STEP_RETURN;
}

bool can_finish(Steps steps) {
    EACH (step, steps) {
        bool stops = step->kind == STEP_IF      ? !can_finish(step->body) && !can_finish(step->otherwise)
                     : step->kind == STEP_WHILE ? step->value == bool_constant(true) && !breaks(step->body)
                                                : is_jump(step);
        if (stops) return false;
    }
    return true;
}

Nodes nodes_in_steps(Steps steps) {
    StepList all = {0};
    Nodes nodes = {0};
    flatten(steps, &all);
    EACH (step, all) {
        Node own[] = {step->target, step->value, step->guard};
        for (int i = 0; i < COUNT_OF(own); i++)
            if (own[i]) PUSH(nodes, own[i]);
        EACH (index, step->indices) {
            PUSH(nodes, index->variable->begin);
            PUSH(nodes, index->variable->end);
        }
    }
    return nodes;
}

/* The result of the steps if `rest` follows them. It is in terms of their lets, unless `lets` is NULL: a
 * value that reads a var must be substituted before any earlier assignment is. */
static Node result_of(Steps steps, Node rest, Map *lets) {
    for (int i = steps.count - 1; i >= 0; i--) {
        const Step *step = steps.items[i];
        if (step->kind == STEP_ASSIGN || (step->kind == STEP_DECLARE && !lets))
            rest = substitute(rest, NODES(step->target), NODES(step->value));
        else if (step->kind == STEP_DECLARE)
            map_put(lets, step->target, step->value);
        else if (step->kind == STEP_RETURN)
            rest = step->value;
        else
            rest = select_between(step->value, result_of(step->body, rest, lets),
                                  result_of(step->otherwise, rest, lets));
    }
    return rest;
}

static Node without_lets(Rewriter *rewriter, Node node) {
    Node value = map_get(rewriter->context, node);
    return value ? rewrite(rewriter, value) : rewrite_arguments(rewriter, node);
}

/* A fn that assigns is inlined only to give its reductions kernels of their own. Each `if` may double it. */
static bool can_inline_assignments(StepList all, Nodes roots) {
    enum { MAX_STEPS = 32, MAX_IFS = 4 };
    int ifs = 0;
    EACH (step, all) {
        ifs += step->kind == STEP_IF;
        if (step->kind == STEP_ASSIGN && step->target->kind != NODE_VARIABLE) return false;
    }
    Nodes loops = reachable(roots, HAS_LOOP);
    EACH (node, loops)
        if (is_reduction(node)) return all.count <= MAX_STEPS && ifs <= MAX_IFS;
    return false;
}

static void try_inlining(Function *function, bool assigns) {
    Map lets = {0};
    Node result = result_of(function->steps, zero_of(function->result), assigns ? NULL : &lets);
    result = rewrite(&(Rewriter){without_lets, .context = &lets}, result);
    if (result->weight <= MAX_INLINED_WEIGHT && reachable(NODES(result), 0).count <= MAX_INLINED_NODES)
        function->expression = result;
}

static void try_unrolling(Function *function, StepList all) {
    bool loops = false;
    EACH (step, all) loops |= step->kind == STEP_FOR;
    Node result = loops ? unrolled_body(function) : NULL;
    if (!result) return;
    Span span = LAST(function->steps)->span;
    function->steps = (Steps){0};
    PUSH(function->steps, NEW(Step, STEP_RETURN, span, .value = result));
}

void summarise(Function *function) {
    StepList all = {0};
    flatten(function->steps, &all);
    try_unrolling(function, all);
    all.count = 0;
    flatten(function->steps, &all);
    Nodes roots = nodes_in_steps(function->steps);
    bool loops = false, assigns = false;
    EACH (root, roots) function->traits |= root->traits & NEEDS_GUARD;
    EACH (step, all) {
        assigns |= step->kind == STEP_ASSIGN;
        loops |= step->kind == STEP_WHILE || step->kind == STEP_FOR;
        /* A while loop may never end on arguments that the spec does not pass, so it must not run
         * speculatively. */
        function->traits |= step->kind == STEP_WHILE ? HAS_CALL | HAS_LOOP
                            : step->kind == STEP_FOR ? HAS_LOOP
                                                     : 0;
    }
    int cost = cost_of(roots, HIGHEST_COST) * (loops ? LOOP_FACTOR : 1);
    function->cost = cost < HIGHEST_COST ? cost : HIGHEST_COST;
    if (!loops && (assigns ? can_inline_assignments(all, roots) : all.count <= MAX_INLINED_NODES))
        try_inlining(function, assigns);
    if (!function->expression) lift_reductions(function);
}
