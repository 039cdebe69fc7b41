/* The pass `padding`: in a plan that speculates, a convolution reads a padded copy of its input, so that its
 * tiles test no edge. An operand that depends on a position and a tap only through their sum is stored once
 * for each value of that sum. It serves any rule for the edges, and the zeros between a transposed
 * convolution's inputs.
 *
 *     reduce add((i + p >= 1 ? x[i + p - 1] : 0) * taps[f, p])
 *
 *     becomes   for each u: store padded[u] = u >= 1 ? x[u - 1] : 0
 *               reduce add(padded[i + p] * taps[f, p]) */
#include "analysis/reuse.h"
#include "schedule/cost.h"
#include "schedule/hoisting.h"

enum { MOST_GROWTH = 4, MOST_GUARDS = 8 };

/* The position and the tap, which one axis of the copy replaces. */
typedef struct Window {
    Nodes indices, steps;
    Node axis, place; /* of the copy, and the value that the kernel reads it at */
    Node lead;        /* what makes that at least 0 */
} Window;

/* The largest affine expressions under a node. */
static void find_forms(Node node, Map *seen, Nodes *forms) {
    if (!map_add(seen, node)) return;
    if (node->type != &type_i64 || !affine_form(node))
        EACH (inner, node->arguments) find_forms(inner, seen, forms);
    else if (affine_form(node)->indices.count)
        PUSH(*forms, node);
}

static Nodes forms_under(Node node) {
    Nodes forms = {0};
    find_forms(node, &(Map){0}, &forms);
    return forms;
}

static Node negated(Node length) { return expanded(difference(index_constant(0), length)); }

/* 1 or -1 if the form moves with the window or against it, and else 0. */
static int direction_in(const Window *window, Node form) {
    bool with = true, against = true;
    EACH (index, window->indices) {
        Node step = expanded(index_step(form, index));
        with &= step == expanded(window->steps.items[index_at]);
        against &= step == negated(window->steps.items[index_at]);
    }
    return with - against;
}

/* The window that an affine expression is the place in, if it has one outer and one inner index. Adds what
 * the plan must then assume. */
static bool find_window(const Stage *stage, Node form, Window *window, Nodes *slacks) {
    const Affine *affine = affine_form(form);
    if (affine->indices.count != 2 || axes_in(form, stage->outer).count != 1 ||
        axes_in(form, stage->inner).count != 1)
        return false;
    Node zero = index_constant(0), length = index_constant(1);
    *window = (Window){affine->indices, affine->steps, .place = zero, .lead = zero};
    EACH (index, affine->indices) {
        Node step = affine->steps.items[index_at], last = difference(index->variable->end, index_constant(1));
        bool falls = step->high < 0;
        Node reach = binary(PRIM_MUL, falls ? negated(step) : step, last);
        if (falls) window->lead = binary(PRIM_ADD, window->lead, reach);
        if (!falls) PUSH(*slacks, step);
        length = binary(PRIM_ADD, length, reach);
        window->place = binary(PRIM_ADD, window->place, binary(PRIM_MUL, step, index));
    }
    window->place = expanded(binary(PRIM_ADD, window->place, window->lead));
    window->axis = new_index("u", zero, expanded(length));
    Node pairs = volume(lengths_of(affine->indices));
    PUSH(*slacks, difference(binary(PRIM_MUL, index_constant(MOST_GROWTH), pairs), expanded(length)));
    return true;
}

/* The node in terms of the window's axis, or NULL if it also depends on those indices in another way. */
static Node along_window(const Window *window, Node node) {
    Nodes forms = forms_under(node), old = {0}, moved = {0};
    EACH (form, forms) {
        if (!axes_in(form, window->indices).count) continue;
        int direction = direction_in(window, form);
        if (!direction) return NULL;
        Node start = substitute(form, window->indices, NODES(index_constant(0), index_constant(0)));
        PUSH(old, form);
        PUSH(moved, expanded(binary(direction > 0 ? PRIM_ADD : PRIM_SUB, start,
                                    binary(PRIM_SUB, window->axis, window->lead))));
    }
    return replace(node, old, moved);
}

/* The axes of a copy of the node, in the order in which its first read has them. */
static Nodes axes_of_copy(const Hoisting *hoisting, Node node, Nodes windows) {
    Node batch = batch_in(node);
    Nodes all = axes_in(node, concatenate(axes_of(hoisting->stage, false), windows)),
          reads = loads_under(NODES(node));
    Nodes indices = concatenate(reads.count ? load_indices(reads.items[0]) : (Nodes){0}, all), axes = {0};
    EACH (index, indices)
        EACH (axis, all)
            if (mentions(index, axis) && position_in(axes, axis) < 0) PUSH(axes, axis);
    return batch ? concatenate(axes, NODES(batch)) : axes;
}

/* Assumes that the node's arrays are not empty and that its divisors are positive, as a wrap or a stride
 * needs. */
static Facts usual_facts(Node node, Nodes *slacks) {
    Nodes nodes = reachable(NODES(node), 0), positive = {0};
    EACH (inner, nodes) {
        if (inner->kind == NODE_LOAD) positive = concatenate(positive, inner->buffer->lengths);
        if (is_division(inner) && inner->type == &type_i64 && is_length(argument(inner, 1)))
            PUSH(positive, argument(inner, 1));
    }
    Facts facts = NULL;
    EACH (length, positive) {
        PUSH(*slacks, difference(length, index_constant(1)));
        facts = assume(facts, binary(PRIM_LESS, index_constant(0), length), true);
    }
    return facts;
}

/* A read of a padded copy of the node, or NULL if it has no window. */
static Node padded(const Hoisting *hoisting, Node node) {
    Nodes windows = {0}, places = {0}, slacks = {0}, forms = forms_under(node);
    EACH (form, forms) {
        Window window;
        Nodes more = {0};
        if (!mentions(node, affine_form(form)->indices.items[0]) ||
            !find_window(hoisting->stage, form, &window, &more))
            continue;
        Node moved =
            is_axis_length(hoisting->plan, window.axis->variable->end) ? along_window(&window, node) : NULL;
        if (!moved) continue;
        node = moved;
        slacks = concatenate(slacks, more);
        PUSH(windows, window.axis);
        PUSH(places, window.place);
    }
    Nodes axes = axes_of_copy(hoisting, node, windows);
    if (!windows.count || axes.count > MAX_AXES ||
        !is_total_by_its_conditions(usual_facts(node, &slacks), node) || !can_assume(hoisting->plan, slacks))
        return NULL;
    assume_all(hoisting->plan, slacks);
    const Type *narrowest = narrowest_type(node);
    Node read = hoisted(hoisting, narrowest ? convert(narrowest, node) : node, axes, false);
    return substitute(convert(node->type, read), windows, places);
}

/* Where a node stands: within the first arms of choices that have this condition, or NULL. */
typedef struct Position {
    const Hoisting *hoisting;
    Node guard;
    int guards;
} Position;

static bool ignores_an_outer_axis(const Hoisting *hoisting, Node node) {
    Nodes axes = {0};
    const Stage *stage = hoisting->stage;
    return !(node->traits & (HAS_FOLD | HAS_LOOP | HAS_CALL)) && !part_count(node->type) &&
           find_axes(hoisting, node, &axes) &&
           (axes_in(node, stage->outer).count < stage->outer.count ||
            (stage->batch == BATCH_OUTER && !batch_in(node)));
}

static bool treats_edges(Node node) {
    Nodes nodes = reachable(NODES(node), HAS_LOAD);
    EACH (inner, nodes)
        if (inner->kind == NODE_SELECT || (inner->kind == NODE_LOAD && !is_affine(load_indices(inner))))
            return true;
    return false;
}

static Node padding_rule(Rewriter *rewriter, Node node) {
    const Position *position = rewriter->context;
    const Hoisting *hoisting = position->hoisting;
    if (!(node->traits & HAS_LOAD) || is_binder(node)) return node;
    if (ignores_an_outer_axis(hoisting, node)) {
        Node alone = position->guard && !is_total_by_its_conditions(NULL, node)
                         ? select_between(position->guard, node, zero_of(node->type))
                         : node;
        Node read =
            treats_edges(alone) && ignores_an_outer_axis(hoisting, alone) ? padded(hoisting, alone) : NULL;
        return read ? read : node;
    }
    if (node->kind != NODE_SELECT || position->guards == MOST_GUARDS)
        return rewrite_arguments(rewriter, node);
    /* A condition that skips whole terms at the edges gets a padded copy too. */
    Node condition = argument(node, 0);
    Position inside = {hoisting, position->guard ? both(position->guard, condition) : condition,
                       position->guards + 1};
    Node then = rewrite(&(Rewriter){padding_rule, .context = &inside}, argument(node, 1));
    Node mask = then != argument(node, 1) && ignores_an_outer_axis(hoisting, condition)
                    ? padded(hoisting, condition)
                    : NULL;
    return mask ? select_between(mask, then, argument(node, 2))
                : select_between(condition, then, argument(node, 2));
}

static void pad_operands_of(Hoisting *hoisting) {
    if (!as_contraction(hoisting->plan, hoisting->stage)) return;
    Rewriter rewriter = {padding_rule, .context = &(Position){hoisting, NULL, 0}};
    Roots roots = roots_of(hoisting->stage, false);
    EACH (root, roots) *root = rewrite(&rewriter, *root);
}

void pad_operands(Plan *plan) {
    if (plan->program->speculates_on) hoist_from_each_kernel(plan, pad_operands_of);
}
