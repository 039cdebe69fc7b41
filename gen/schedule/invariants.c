/* The pass `invariants`: loop-invariant code motion for arithmetic. A candidate is a largest expression that
 * ignores one of a kernel's axes. Candidates with the same axes would share a kernel, so the cost model
 * judges them together. Where a load would be as fast, they stay.
 *
 *     store p[i] = p[i] / (1 - pow(b, step))     1 - pow(b, step) is computed once for the call
 *     store y[i, j] = x[i, j] * (a[i] + 1)       a[i] + 1 stays */
#include "schedule/cost.h"
#include "schedule/hoisting.h"
#include "schedule/planner.h"

/* Below this an expression is no slower than the load that would replace it. The C compiler itself hoists
 * arithmetic on value parameters, unless it has a maths function. */
enum { LEAST_GAIN = 8, LEAST_FUNCTION_COST = 20, LARGEST_VALUE = 256 };

typedef struct Finder {
    const Hoisting *hoisting;
    Nodes space;       /* the kernel's axes, batch and range */
    Node whole, least; /* see whole_range */
    Map seen;
    Nodes found;
} Finder;

/* An index over all that the kernel's range may cover, less its least value; or NULL if that has no bound. */
static Node whole_range(const Plan *plan, const Stage *stage, Node *least) {
    if (!stage->range || make_tuple(NODES(stage->begin, stage->end))->traits & NEEDS_GUARD) return NULL;
    Node end = uniform_bound(stage->end, true);
    *least = uniform_bound(stage->begin, false);
    return *least && end && is_axis_length(plan, difference(end, *least))
               ? new_index("k", index_constant(0), difference(end, *least))
               : NULL;
}

static Node over_whole_range(const Finder *finder, Node node) {
    return substitute(node, NODES(finder->hoisting->stage->range),
                      NODES(binary(PRIM_ADD, finder->whole, finder->least)));
}

static bool can_move(const Finder *finder, Node node) {
    const Hoisting *hoisting = finder->hoisting;
    Nodes axes = {0};
    if (is_target_value(hoisting->stage, node) ||
        (node->kind == NODE_FOLD && node->integer == FOLD_CONTINUED))
        return false;
    if (finder->whole && mentions(node, hoisting->stage->range)) {
        Node outside = substitute(node, NODES(hoisting->stage->range), NODES(finder->least));
        return find_axes(hoisting, outside, &axes) && axes.count < MAX_AXES &&
               is_total(NULL, over_whole_range(finder, node));
    }
    return find_axes(hoisting, node, &axes) && axes.count <= MAX_AXES && is_safe_ahead(hoisting, node, axes);
}

static Node hoisted_invariant(const Finder *finder, Node node) {
    const Hoisting *hoisting = finder->hoisting;
    Node range = hoisting->stage->range;
    if (!range || !mentions(node, range)) {
        Nodes axes = axes_in(node, hoisting->axes);
        return hoisted(hoisting, guarded(hoisting, node, axes), axes, false);
    }
    Nodes axes = concatenate(axes_in(node, axes_of(hoisting->stage, false)), NODES(finder->whole));
    if (batch_in(node)) PUSH(axes, batch_in(node));
    Node read = hoisted(hoisting, simplify(NULL, over_whole_range(finder, node)), axes, false);
    return substitute(read, NODES(finder->whole), NODES(binary(PRIM_SUB, range, finder->least)));
}

static bool has_function(Node node, int least_cost) {
    Nodes nodes = reachable(NODES(node), 0);
    EACH (inner, nodes)
        if (inner->kind == NODE_CALL || (inner->kind == NODE_PRIMITIVE && own_cost(inner) >= least_cost))
            return true;
    return false;
}

/* A read along a row, which is no slower where it lies than from a copy; see row_gathers.c. */
static bool is_read_of_row(const Finder *finder, Node node) {
    if (node->kind == NODE_CHECK || node->kind == NODE_CONVERT)
        return is_read_of_row(finder, LAST(node->arguments));
    Nodes at = node->kind == NODE_LOAD ? load_indices(node) : (Nodes){0};
    return at.count && affine_form(LAST(at)) && axes_in(LAST(at), finder->space).count;
}

/* An integer stays unless it is costly, since the prover would lose its range. */
static bool is_candidate(const Finder *finder, Node node) {
    if (axes_in(node, finder->space).count == finder->space.count || node->kind == NODE_MAKE ||
        node->kind == NODE_LAMBDA || node->type->size > LARGEST_VALUE || is_read_of_row(finder, node))
        return false;
    /* `hoist` has taken the other loops that could move. */
    const Stage *stage = finder->hoisting->stage;
    bool ranges_nest = stage->range && (is_uniform(stage->begin) || is_uniform(stage->end));
    if (node->traits & HAS_LOOP && !(ranges_nest && mentions(node, stage->range))) return false;
    if ((is_whole(node->type) || is_uniform(node)) && !has_function(node, LEAST_FUNCTION_COST)) return false;
    return can_move(finder, node);
}

static void find_candidates(Finder *finder, Node node) {
    /* A range's bounds are computed once for each outer element as it is. */
    if (!node->arguments.count || map_get(&finder->hoisting->in_bounds, node) ||
        !map_add(&finder->seen, node))
        return;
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

static bool is_worth_a_kernel(Plan *plan, Work whole, double reuse, Nodes space, Nodes group, Nodes axes) {
    if (make_tuple(group)->traits & HAS_LOOP) return true; /* The model cannot tell how long a loop runs. */
    Work own = work_of_expressions(group, axes), rest = whole;
    double size = 0, saved = operations_in(group) - (double)LOAD_OPERATIONS * group.count;
    EACH (node, group) size += (double)node->type->size;
    rest.bytes = add_polynomials(add_polynomials(rest.bytes, -1, own.bytes), size, iterations_of(axes));
    rest.operations = add_polynomials(rest.operations, -saved / reuse, iterations_of(space));
    own.bytes = add_polynomials(own.bytes, size, iterations_of(axes));
    own.launches = !follows_a_kernel(group, axes);
    Cost if_stored = cost_of_one(own);
    PUSH(if_stored, rest);
    return should_store(plan, cost_of_one(whole), if_stored);
}

static Nodes choose_among_candidates(const Finder *finder) {
    Plan *plan = finder->hoisting->plan;
    Stage *tiled = as_contraction(plan, finder->hoisting->stage);
    Work whole = work_of_stage(plan, tiled ? tiled : finder->hoisting->stage);
    double reuse = tiled ? reuse_in_tiles(loads_under(finder->hoisting->roots)) : 1;
    Nodes chosen = {0};
    Map judged = {0};
    EACH (first, finder->found) {
        Nodes axes = axes_in(first, finder->space), group = {0};
        if (map_get(&judged, first)) continue;
        EACH (node, finder->found)
            if (same_nodes(axes_in(node, finder->space), axes) && map_add(&judged, node) &&
                chosen.count + group.count < MAX_OPTIONAL_HOISTS)
                PUSH(group, node);
        if (group.count && is_worth_a_kernel(plan, whole, reuse, finder->space, group, axes))
            chosen = concatenate(chosen, group);
    }
    return chosen;
}

static void hoist_invariants_of(Hoisting *hoisting) {
    Stage *stage = hoisting->stage;
    Finder finder = {hoisting, .space = stage->range ? concatenate(hoisting->axes, NODES(stage->range))
                                                     : hoisting->axes};
    finder.whole = whole_range(hoisting->plan, stage, &finder.least);
    EACH (root, hoisting->roots) find_candidates(&finder, root);
    if (!finder.found.count) return;
    Nodes invariants = choose_among_candidates(&finder), reads = {0};
    EACH (node, invariants) PUSH(reads, hoisted_invariant(&finder, node));
    Roots roots = roots_of(stage, false);
    EACH (root, roots) *root = replace(*root, invariants, reads);
}

void hoist_invariants(Plan *plan) { hoist_from_each_kernel(plan, hoist_invariants_of); }
