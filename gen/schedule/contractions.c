/* The pass `contractions`: finds the reductions that use each value many times, as a matrix product does.
 *
 * It looks for two outer axes, the rows and the columns, such that no read follows both. The largest parts of
 * a term that ignore the columns are its left operands, and those that ignore the rows its right ones. A tile
 * computes each of them once, and then only what remains for each row and column. The call sorts the other
 * axes by their strides, and decides whether tiles pay (kernels/stage/contraction.h).
 *
 * Failing that, the inner axes may stand in for the columns, as in a sum over all pairs of two sets.
 *
 *     reduce add(min(2 * a[i, k], b[k, j]))     becomes     left l = 2 * a[i, k]; right r = b[k, j]
 *                                                           reduce add(min(l, r)) */
#include "analysis/reaching.h"
#include "analysis/reuse.h"
#include "schedule/planner.h"

enum {
    MOST_LOADS = 32,       /* a bit of a mask each */
    LARGEST_OPERANDS = 32, /* bytes of one side */
    LARGEST_STATE = 64,
    MOST_GUARDS = 16, /* choices in a term whose arms are split apart */
    HIGHEST_COST = 400
};

typedef struct Splitter {
    const Stage *stage;
    int own[SIDES];      /* the bit of the axis that only this side may follow */
    int followed[SIDES]; /* the axes that its operands follow so far */
    Contraction found;
    int guards;
    bool failed;
} Splitter;

/* Where a node stands: within the arms of choices that have this condition, or NULL. */
typedef struct Position {
    Splitter *splitter;
    Node guard;
} Position;

/* The axes that a node follows, or -1 if it needs the index of a loop around it. */
static int axes_of_node(const Stage *stage, Node node) {
    int axes = 0, loads = 0, others = 0;
    EACH (load, stage->loads) {
        if (!mentions(node, load.value)) continue;
        axes |= followed_axes(stage, load);
        loads++;
    }
    EACH (variable, node->free) others += !is_uniform_variable(variable);
    return others > loads ? -1 : axes;
}

static Node add_operand(Splitter *splitter, Node node, int axes) {
    int outer = axes & outer_axes_mask(splitter->stage);
    bool suits_right = !(outer & ~splitter->followed[RIGHT]) && outer & ~splitter->followed[LEFT];
    Side side = axes & splitter->own[LEFT] ? LEFT : axes & splitter->own[RIGHT] || suits_right ? RIGHT : LEFT;
    Contraction *found = &splitter->found;
    int known = position_in(found->operands[side], node);
    if (known >= 0) return found->variables[side].items[known];
    splitter->followed[side] |= axes;
    PUSH(found->operands[side], node);
    PUSH(found->variables[side], new_local(node->type, side == LEFT ? "left" : "right"));
    return LAST(found->variables[side]);
}

static Node split_rule(Rewriter *rewriter, Node node);

static Node split_arm(const Position *outside, Node condition, Node arm) {
    Position inside = {outside->splitter, outside->guard ? both(outside->guard, condition) : condition};
    inside.splitter->failed |= ++inside.splitter->guards > MOST_GUARDS;
    return rewrite(&(Rewriter){split_rule, .context = &inside}, arm);
}

static Node split_rule(Rewriter *rewriter, Node node) {
    const Position *position = rewriter->context;
    Splitter *splitter = position->splitter;
    if (splitter->failed || is_uniform(node)) return node;
    /* An operand is computed ahead of the choices around it, so it takes their conditions along. */
    Node operand = position->guard && node->traits & NEEDS_GUARD
                       ? select_between(position->guard, node, zero_of(node->type))
                       : node;
    int axes = axes_of_node(splitter->stage, operand);
    if (axes >= 0 && !(axes & splitter->own[LEFT] && axes & splitter->own[RIGHT]))
        return add_operand(splitter, operand, axes);
    if (node->kind == NODE_SELECT && node->traits & NEEDS_GUARD) {
        Node condition = argument(node, 0), chooses = rewrite(rewriter, condition);
        Node then = split_arm(position, condition, argument(node, 1));
        return select_between(chooses, then,
                              split_arm(position, unary(PRIM_NOT, condition), argument(node, 2)));
    }
    splitter->failed |= node->kind == NODE_LOAD || node->kind == NODE_CHECK || node->kind == NODE_NEEDED_IF ||
                        node->kind == NODE_VARIABLE || is_binder(node);
    return rewrite_arguments(rewriter, node);
}

static const Linear *used_triangle(const Stage *stage) {
    Nodes results = {0};
    Accesses stores = stores_of(stage, true);
    EACH (store, stores) PUSH(results, store.value);
    Sinks accumulators = accumulators_of(stage);
    Node used = path_condition(results, accumulators.items[0].variable);
    EACH (sink, accumulators)
        if (path_condition(results, sink.variable) != used) return NULL;
    return triangle_of(used);
}

static const Contraction *split_terms(const Stage *stage, int rows, int columns) {
    const int inner = ~outer_axes_mask(stage);
    Splitter splitter = {stage, .own = {rows, columns}, .found.is_pairwise = columns == inner};
    Rewriter rewriter = {split_rule, .context = &(Position){&splitter, NULL}};
    Sinks accumulators = accumulators_of(stage);
    EACH (sink, accumulators) PUSH(splitter.found.terms, rewrite(&rewriter, sink.value));
    if (splitter.failed || cost_of(splitter.found.terms, HIGHEST_COST) >= HIGHEST_COST) return NULL;
    for (Side side = LEFT; side < SIDES; side++) {
        bool is_reused = false;
        EACH (operand, splitter.found.operands[side]) {
            int axes = axes_of_node(stage, operand);
            is_reused |= axes & splitter.own[side] && (axes & inner || splitter.found.is_pairwise);
        }
        if (!is_reused || make_tuple(splitter.found.operands[side])->type->size > LARGEST_OPERANDS)
            return NULL;
    }
    splitter.found.triangle = used_triangle(stage);
    return duplicate(&splitter.found, sizeof splitter.found);
}

static bool may_be_contraction(const Stage *stage) {
    if (skeleton_of(stage) != SKELETON_REDUCE || stores_of(stage, false).count || stage->row_axis)
        return false;
    Node depth = volume(lengths_of(stage->inner));
    Sinks accumulators = accumulators_of(stage);
    Nodes variables = {0};
    EACH (sink, accumulators) PUSH(variables, sink.variable);
    return (stage->batch == BATCH_INNER || !is_constant(depth) || depth->integer > SHORT_RANGE) &&
           make_tuple(variables)->type->size <= LARGEST_STATE;
}

/* The bits of the outer axes that are long enough for the side of a tile, the fastest of the result first. */
static Nodes candidate_sides(const Stage *stage) {
    Nodes axes = {0}, bits = {0};
    Accesses results = stores_of(stage, true);
    if (results.count && results.items[0].at.count) PUSH(axes, LAST(results.items[0].at));
    for (int place = stage->outer.count - 1; place >= 0; place--)
        if (position_in(axes, stage->outer.items[place]) < 0) PUSH(axes, stage->outer.items[place]);
    EACH (axis, axes) {
        int place = position_in(stage->outer, axis);
        if (place >= 0 && suits_a_tile(axis->variable->end)) PUSH(bits, index_constant(2 << place));
    }
    if (stage->batch == BATCH_OUTER) PUSH(bits, index_constant(1));
    return bits;
}

/* The stage's accesses must be chosen. */
static const Contraction *find_contraction(const Stage *stage) {
    if (!may_be_contraction(stage) || stage->loads.count > MOST_LOADS) return NULL;
    Nodes sides = candidate_sides(stage);
    EACH (columns, sides)
        for (int rows = columns_at + 1; rows < sides.count; rows++) {
            const Contraction *found =
                split_terms(stage, (int)sides.items[rows]->integer, (int)columns->integer);
            if (found) return found;
        }
    return NULL;
}

static const Contraction *find_pairs(const Stage *stage) {
    if (!may_be_contraction(stage) || stage->loads.count > MOST_LOADS) return NULL;
    Nodes sides = candidate_sides(stage);
    EACH (rows, sides) {
        const Contraction *found = split_terms(stage, (int)rows->integer, ~outer_axes_mask(stage));
        if (found) return found;
    }
    return NULL;
}

Stage *as_contraction(const Plan *plan, const Stage *stage) {
    if (!may_be_contraction(stage) || candidate_sides(stage).count < 2) return NULL;
    Stage *copy = copy_stage(stage);
    make_accesses(plan, copy, NULL);
    copy->contraction = find_contraction(copy);
    return copy->contraction ? copy : NULL;
}

void find_contractions(Plan *plan) {
    Stages stages = stages_in(plan->root);
    EACH (stage, stages)
        if (!stage->is_specialisation) {
            stage->contraction = find_contraction(stage);
            if (!stage->contraction && has_plan_for(plan->program, DEVICE_GPU))
                stage->contraction = find_pairs(stage);
        }
}

uint32_t loads_of_side(const Stage *stage, Side side) {
    return loads_in(stage, make_tuple(stage->contraction->operands[side]));
}

bool has_columns_in_tiles(const Stage *stage) {
    return stage->contraction && !stage->contraction->is_pairwise;
}
