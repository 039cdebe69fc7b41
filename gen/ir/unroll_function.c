/* Full unrolling of a fn whose loops all have constant bounds, by symbolic execution. The result is one
 * expression with no loop and no array in memory, so a CPU can run the fn on a vector of elements at once.
 *
 *     var s = 0; for k in 3 { s += x[k] * x[k] }; return s     return ((0 + x[0] * x[0]) + x[1] * x[1]) + ...
 *
 * It gives up where that could be slower or would change the faults: at an index that depends on the data, a
 * check, or a loop that the data may end early. */
#include "ir/function.h"
#include "ir/rewrite.h"

enum { MAX_STEPS = 2048, MAX_OPERATIONS = 1200, LARGEST_VARIABLE = 512, MAX_REDUCTIONS = 16 };

typedef enum Outcome { GOES_ON, BREAKS, CONTINUES, RETURNS, GIVES_UP } Outcome;

/* The value of each variable. The first two say whether the fn has returned, and what. */
typedef struct State {
    Nodes variables, values;
    int *steps_left;
    int loop_depth;
} State;
enum { RETURNED, RESULT };

static Node unrolling_rule(Rewriter *rewriter, Node original) {
    if (!(original->traits & HAS_FOLD)) return original;
    Node node = rewrite_arguments(rewriter, original);
    return node->kind == NODE_FOLD && can_unroll(node) ? unrolled(node) : node;
}

/* Its reductions, which get kernels of their own once the fn is inlined; or -1 if it has another loop. */
static int count_reductions(Node node) {
    int count = 0;
    Nodes nodes = reachable(NODES(node), HAS_FOLD | HAS_LOOP);
    EACH (inner, nodes) {
        if (is_binder(inner) && inner->kind != NODE_LAMBDA && !is_reduction(inner)) return -1;
        count += is_reduction(inner);
    }
    return count;
}

/* NULL if it may fault, or if it loads or loops and has no reduction to gain by. */
static Node value_of(const State *state, Node node) {
    /* Folds are unrolled first, since they are then smaller. */
    node = rewrite(&(Rewriter){.rule = unrolling_rule}, node);
    node = substitute(node, state->variables, state->values);
    if (!(node->traits & (NEEDS_GUARD | HAS_FOLD))) return node;
    int reductions = node->traits & (HAS_CHECK | HAS_CALL) ? 0 : count_reductions(node);
    return reductions > 0 && reductions <= MAX_REDUCTIONS ? node : NULL;
}

static void set(State *state, Node variable, Node value) {
    int place = position_in(state->variables, variable);
    if (place >= 0 && place < state->values.count) {
        state->values.items[place] = value;
        return;
    }
    PUSH(state->variables, variable);
    PUSH(state->values, value);
}

static bool assign(State *state, Node target, Node value) {
    if (target->kind == NODE_VARIABLE) {
        set(state, target, value);
        return target->type->size <= LARGEST_VARIABLE;
    }
    Node whole = value_of(state, argument(target, 0));
    Node at =
        target->kind == NODE_PART ? index_constant(target->integer) : value_of(state, argument(target, 1));
    if (!whole || !at || !is_constant(at) || at->integer < 0 || at->integer >= part_count(whole->type))
        return false;
    Nodes parts = {0};
    for (int64_t i = 0; i < part_count(whole->type); i++)
        PUSH(parts, i == at->integer ? value : part(whole, i));
    return assign(state, argument(target, 0), make(whole->type, parts));
}

/* Choosing part by part leaves alone the parts that neither arm changes. */
static Node merged(Node condition, Node then, Node otherwise) {
    if (then == otherwise || !part_count(then->type)) return select_between(condition, then, otherwise);
    Nodes parts = {0};
    for (int64_t i = 0; i < part_count(then->type); i++)
        PUSH(parts, merged(condition, part(then, i), part(otherwise, i)));
    return make(then->type, parts);
}

static Outcome execute(Steps steps, State *state);

static Outcome execute_if(const Step *step, Node condition, State *state) {
    if (is_constant(condition)) return execute(condition->integer ? step->body : step->otherwise, state);
    State arms[2];
    for (int arm = 0; arm < 2; arm++) {
        arms[arm] = *state;
        arms[arm].variables = nodes_from(state->variables, 0);
        arms[arm].values = nodes_from(state->values, 0);
        Outcome outcome = execute(arm ? step->otherwise : step->body, &arms[arm]);
        if (outcome != GOES_ON && (outcome != RETURNS || state->loop_depth)) return GIVES_UP;
    }
    for (int at = 0; at < state->values.count; at++)
        state->values.items[at] = merged(condition, arms[0].values.items[at], arms[1].values.items[at]);
    return GOES_ON;
}

static Outcome execute_loops(const Step *step, int level, State *state) {
    if (level == step->indices.count) {
        Outcome outcome = execute(step->body, state);
        return outcome == CONTINUES ? GOES_ON : outcome;
    }
    Node index = step->indices.items[level];
    Node begin = value_of(state, index->variable->begin), end = value_of(state, index->variable->end);
    if (!begin || !end || !is_constant(begin) || !is_constant(end) ||
        end->integer - begin->integer > MAX_STEPS)
        return GIVES_UP;
    Outcome outcome = GOES_ON;
    for (Wide at = begin->integer; at < end->integer && outcome == GOES_ON; at++) {
        set(state, index, index_constant(at));
        outcome = --*state->steps_left < 0 ? GIVES_UP : execute_loops(step, level + 1, state);
    }
    return outcome;
}

static Outcome execute_step(const Step *step, State *state) {
    if (step->kind == STEP_BREAK || step->kind == STEP_CONTINUE)
        return step->kind == STEP_BREAK ? BREAKS : CONTINUES;
    Node value = value_of(state, step->value);
    if (!value || step->kind == STEP_WHILE) return GIVES_UP;
    Node *values = state->values.items;
    switch (step->kind) {
    case STEP_IF: return execute_if(step, value, state);
    case STEP_RETURN:
        values[RESULT] = merged(values[RETURNED], values[RESULT], value);
        values[RETURNED] = bool_constant(true);
        return RETURNS;
    case STEP_FOR: {
        state->loop_depth++;
        Outcome outcome = value == bool_constant(true) ? execute_loops(step, 0, state) : GIVES_UP;
        state->loop_depth--;
        return outcome == BREAKS ? GOES_ON : outcome;
    }
    default:
        if (step->guard && value_of(state, step->guard) != bool_constant(true)) return GIVES_UP;
        return assign(state, step->target, value) ? GOES_ON : GIVES_UP;
    }
}

static Outcome execute(Steps steps, State *state) {
    EACH (step, steps) {
        Outcome outcome = --*state->steps_left < 0 ? GIVES_UP : execute_step(step, state);
        if (outcome != GOES_ON) return outcome;
    }
    return GOES_ON;
}

Node unrolled_body(const Function *function) {
    if (function->result->size > LARGEST_VARIABLE) return NULL;
    State state = {.steps_left = &(int){MAX_STEPS}};
    set(&state, new_local(&type_bool, "returned"), bool_constant(false));
    set(&state, new_local(function->result, "result"), zero_of(function->result));
    if (execute(function->steps, &state) == GIVES_UP) return NULL;
    Node result = state.values.items[RESULT];
    if (cost_of(NODES(result), MAX_OPERATIONS) > MAX_OPERATIONS) return NULL;
    Nodes nodes = reachable(NODES(result), 0);
    EACH (node, nodes)
        if (node->kind == NODE_ELEMENT && argument(node, 0)->free.count) return NULL;
    return result;
}
