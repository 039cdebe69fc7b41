/* Rewriting memoises its result for each node, so what is shared before is shared after. */
#include "ir/rewrite.h"

#include "ir/function.h"
#include "ir/position.h"

Node rewrite(Rewriter *rewriter, Node node) {
    Node result = map_get(&rewriter->done, node);
    if (!result) {
        result = rewriter->rule(rewriter, node);
        set_position(result, node->notes->position);
        map_put(&rewriter->done, node, result);
    }
    return result;
}

/* An index knows its range, so a binder with another range needs another index. */
static Node rewrite_binder(Rewriter *rewriter, Node node, bool must_rename) {
    Nodes arguments = nodes_of(node->arguments.count, node->arguments.items);
    Node *given = arguments.items, index = given[BOUND_INDEX];
    if (!is_variable(index, VARIABLE_BATCH)) {
        Node begin = rewrite(rewriter, given[BOUND_BEGIN]), end = rewrite(rewriter, given[BOUND_END]);
        if (must_rename || begin != given[BOUND_BEGIN] || end != given[BOUND_END]) {
            given[BOUND_INDEX] = new_index(index->variable->name, begin, end);
            given[BOUND_BODY] = open_binder(node, given[BOUND_INDEX]);
        }
    }
    for (int i = BOUND_BODY; i < arguments.count; i++) given[i] = rewrite(rewriter, given[i]);
    return rebuild(node, arguments);
}

Node rewrite_arguments(Rewriter *rewriter, Node node) {
    if (is_binder(node)) return rewrite_binder(rewriter, node, false);
    Nodes arguments = {0};
    EACH (old, node->arguments) PUSH(arguments, rewrite(rewriter, old));
    return rebuild(node, arguments);
}

typedef struct Substitution {
    Nodes variables, values;
} Substitution;

static Node substitution_rule(Rewriter *rewriter, Node node) {
    const Substitution *substitution = rewriter->context;
    Node bound = is_binder(node) ? argument(node, BOUND_INDEX) : NULL;
    bool affected = false, clashes = false;
    EACH (variable, substitution->variables) {
        Node value = substitution->values.items[variable_at];
        if (node == variable) return value;
        affected |= value != variable && mentions(node, variable);
        clashes |= bound && (variable == bound || mentions(value, bound));
    }
    return !affected ? node
           : bound   ? rewrite_binder(rewriter, node, clashes)
                     : rewrite_arguments(rewriter, node);
}

Node substitute(Node node, Nodes variables, Nodes values) {
    Rewriter rewriter = {substitution_rule, .context = &(Substitution){variables, values}};
    Node result = substitution_rule(&rewriter, node);
    set_position(result, node->notes->position);
    return result;
}

Node fill_index_parameters(Node node, Nodes indices) {
    return substitute(node, index_parameters(indices.count), indices);
}

Node open_binder(Node binder, Node index) {
    return substitute(argument(binder, BOUND_BODY), NODES(argument(binder, BOUND_INDEX)), NODES(index));
}

Node replace(Node node, Nodes old, Nodes replacements) {
    Rewriter rewriter = {.rule = rewrite_arguments};
    EACH (key, old) map_put(&rewriter.done, key, replacements.items[key_at]);
    return old.count ? rewrite(&rewriter, node) : node;
}

/* A walk marks the nodes themselves, since a set for each would fill the arena. Walks do not nest. */
static uint64_t current_walk;

static bool is_first_visit(Node node) {
    bool first = node->notes->walk != current_walk;
    node->notes->walk = current_walk;
    return first;
}

static void visit(Node node, int traits, Nodes *found) {
    if ((traits && !(node->traits & traits)) || !is_first_visit(node)) return;
    EACH (inner, node->arguments) visit(inner, traits, found);
    PUSH(*found, node);
}

Nodes reachable(Nodes roots, int traits) {
    Nodes found = {0};
    current_walk++;
    EACH (root, roots) visit(root, traits, &found);
    return found;
}

Nodes loads_under(Nodes roots) {
    Nodes loads = {0}, candidates = reachable(roots, HAS_LOAD);
    EACH (node, candidates)
        if (node->kind == NODE_LOAD) PUSH(loads, node);
    return loads;
}

int own_cost(Node node) {
    enum { COMPLEX_FACTOR = 4, LOOP_COST = 100 };
    switch (node->kind) {
    case NODE_CONSTANT:
    case NODE_VARIABLE:
    case NODE_MAKE:
    case NODE_PART: return 0;
    case NODE_PRIMITIVE:
        return argument(node, 0)->type->kind == TYPE_COMPLEX
                   ? COMPLEX_FACTOR * (primitives[node->prim].cost + 4)
                   : primitives[node->prim].cost;
    case NODE_CALL: return node->function->cost;
    case NODE_FOLD:
    case NODE_TABULATE:
    case NODE_SEARCH: return is_short_range(node) ? SHORT_RANGE : LOOP_COST;
    default: return 1;
    }
}

static void add_cost(Node node, int *cost, int limit) {
    if (*cost > limit || !is_first_visit(node)) return;
    *cost += own_cost(node);
    EACH (inner, node->arguments) add_cost(inner, cost, limit);
}

int cost_of(Nodes roots, int limit) {
    int cost = 0;
    current_walk++;
    EACH (root, roots) add_cost(root, &cost, limit);
    return cost;
}
