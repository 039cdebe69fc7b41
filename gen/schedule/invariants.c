/* Finds the arithmetic that the pass `invariants` (hoist.c) should take out of a kernel because it ignores
 * some of the kernel's axes.
 *
 * A candidate is a largest expression that ignores an axis. Candidates with the same axes would share a
 * kernel, so the cost model judges them together. Where memory limits the kernel anyway, they stay.
 *
 *     store p[i] = p[i] / (1 - pow(b, step))     1 - pow(b, step) is computed once for the call
 *     store y[i, j] = x[i, j] * (a[i] + 1)       a[i] + 1 stays */
#include "schedule/cost.h"
#include "schedule/planner.h"

/* Below this an expression is no slower than the load that would replace it. The C compiler itself hoists
 * arithmetic on value parameters, unless it has a maths function. */
enum { LEAST_GAIN = 8, LEAST_FUNCTION_COST = 20, LARGEST_VALUE = 256 };

typedef struct Finder {
    Nodes space;
    bool (*can_move)(const void *context, Node node);
    const void *context;
    Map seen;
    Nodes found;
} Finder;

Nodes axes_in(Node node, Nodes space) {
    Nodes axes = {0};
    EACH (axis, space)
        if (mentions(node, axis)) PUSH(axes, axis);
    return axes;
}

static bool has_function(Node node, int least_cost) {
    Nodes nodes = reachable(NODES(node), 0);
    EACH (inner, nodes)
        if (inner->kind == NODE_CALL || (inner->kind == NODE_PRIMITIVE && own_cost(inner) >= least_cost))
            return true;
    return false;
}

/* An integer stays unless it is costly, since the prover would lose its range. */
static bool is_candidate(const Finder *finder, Node node) {
    if (axes_in(node, finder->space).count == finder->space.count || node->kind == NODE_MAKE ||
        node->kind == NODE_LAMBDA || node->type->size > LARGEST_VALUE || node->traits & HAS_LOOP)
        return false;
    if ((is_whole(node->type) || is_uniform(node)) && !has_function(node, LEAST_FUNCTION_COST)) return false;
    return finder->can_move(finder->context, node);
}

static void find_candidates(Finder *finder, Node node) {
    if (!node->arguments.count || !map_add(&finder->seen, node)) return;
    if (!is_candidate(finder, node))
        EACH (inner, node->arguments) find_candidates(finder, inner);
    else if (operations_in(NODES(node)) >= LOAD_OPERATIONS + LEAST_GAIN)
        PUSH(finder->found, node);
}

/* Does it read what an earlier kernel leaves for each of these axes? It can then join that kernel. */
static bool follows_a_kernel(Nodes group, Nodes axes) {
    Nodes reads = loads_under(group);
    EACH (read, reads)
        if (is_scratch(read->buffer->operand) && same_nodes(read->arguments, axes)) return true;
    return false;
}

static bool is_worth_a_kernel(Plan *plan, Work whole, Nodes space, Nodes group, Nodes axes) {
    Work own = work_of_expressions(group, axes), rest = whole;
    double size = 0, saved = operations_in(group) - (double)LOAD_OPERATIONS * group.count;
    EACH (node, group) size += (double)node->type->size;
    rest.bytes = add_polynomials(add_polynomials(rest.bytes, -1, own.bytes), size, iterations_of(axes));
    rest.operations = add_polynomials(rest.operations, -saved, iterations_of(space));
    own.bytes = add_polynomials(own.bytes, size, iterations_of(axes));
    own.launches = !follows_a_kernel(group, axes);
    Cost if_stored = cost_of_one(own);
    PUSH(if_stored, rest);
    return should_store(plan, cost_of_one(whole), if_stored);
}

Nodes costly_invariants(Plan *plan, Stage *stage, Nodes space,
                        bool (*can_move)(const void *context, Node node), const void *context) {
    Finder finder = {space, can_move, .context = context};
    Nodes roots = nodes_in_stage(stage), chosen = {0};
    EACH (root, roots) find_candidates(&finder, root);
    if (!finder.found.count) return chosen;
    Work whole = work_of_stage(plan, stage);
    Map judged = {0};
    EACH (first, finder.found) {
        Nodes axes = axes_in(first, space), group = {0};
        EACH (node, finder.found)
            if (same_nodes(axes_in(node, space), axes) && map_add(&judged, node)) PUSH(group, node);
        if (group.count && is_worth_a_kernel(plan, whole, space, group, axes))
            chosen = concatenate(chosen, group);
    }
    return chosen;
}
