/* Partial inlining. A fn with loops stays a function, in which a reduction would run on one thread, and again
 * for each call. So those that it always evaluates, and that depend only on its parameters, become further
 * parameters, which its callers compute.
 *
 *     fn f(x, v) { let s = sum(x); while ... }     becomes     fn g(x, v, total) { let s = total; while ... }
 *                                                              f(x, v) = g(x, v, sum(x)) */
#include "ir/function.h"
#include "ir/rewrite.h"

enum { MOST_LIFTED = 16, HEAVIEST_LIFTED = 2000 };

typedef struct Lifter {
    Nodes parameters;
    Nodes lets, values; /* those so far whose values need only the parameters */
    Map seen;
    Nodes found, arguments; /* each reduction, and the same without lets */
} Lifter;

/* NULL if it needs more than the parameters. */
static Node from_parameters(const Lifter *lifter, Node node) {
    node = substitute(node, lifter->lets, lifter->values);
    EACH (variable, node->free)
        if (position_in(lifter->parameters, variable) < 0) return NULL;
    return node->traits & HAS_CALL || node->weight > HEAVIEST_LIFTED ? NULL : node;
}

static void find_reductions(Lifter *lifter, Node node) {
    if (!(node->traits & HAS_LOOP) || !map_add(&lifter->seen, node)) return;
    Node alone =
        is_reduction(node) && lifter->found.count < MOST_LIFTED ? from_parameters(lifter, node) : NULL;
    if (alone) {
        PUSH(lifter->found, node);
        PUSH(lifter->arguments, boxed(alone));
        return;
    }
    for (int i = 0; i < always_evaluated(node); i++) find_reductions(lifter, argument(node, i));
}

static bool may_return(const Step *step) {
    EACH (inner, step->body)
        if (may_return(inner)) return true;
    EACH (inner, step->otherwise)
        if (may_return(inner)) return true;
    return step->kind == STEP_RETURN;
}

void lift_reductions(Function *function) {
    Lifter lifter = {.parameters = function->parameters};
    int always = 0;
    EACH (step, function->steps) {
        if (step->kind != STEP_FOR && !step->guard) find_reductions(&lifter, step->value);
        bool is_let = step->kind == STEP_DECLARE && is_variable(step->target, VARIABLE_LOCAL);
        Node value = is_let ? from_parameters(&lifter, step->value) : NULL;
        if (value) {
            PUSH(lifter.lets, step->target);
            PUSH(lifter.values, value);
        }
        always++;
        if (may_return(step)) break;
    }
    if (!lifter.found.count) return;

    Nodes added = {0}, totals = {0};
    EACH (node, lifter.found) {
        PUSH(added, new_local(boxed(node)->type, "total"));
        PUSH(totals, unboxed(LAST(added), node->type));
    }
    Function *rest = NEW(Function, function->name, function->span, .result = function->result);
    EACH (step, function->steps) {
        PUSH(rest->steps, duplicate(step, sizeof *step));
        if (step_at < always) LAST(rest->steps)->value = replace(step->value, lifter.found, totals);
    }
    Node used = make_tuple(nodes_in_steps(rest->steps));
    Nodes arguments = {0};
    EACH (parameter, function->parameters)
        if (mentions(used, parameter)) PUSH(arguments, parameter);
    rest->parameters = concatenate(arguments, added);
    summarise(rest);
    function->expression = call(rest, concatenate(arguments, lifter.arguments));
}
