/* The pass `speculate`: gives a program whose indices hold arithmetic an alternative that speculates. It
 * serves only calls that bring no count for a named length, and its planner may assume whatever the host can
 * test and usual calls meet: that an index is in range, or that a length is a multiple of another.
 *
 *     y[j] = x[j * stride]     general: a checked gather
 *                              if (len(y) - 1) * stride < len(x): a strided load
 *
 * The copy is first put in a form that the planner sees through. Arithmetic on narrow parameters is done in
 * i64, and a reduction over a window that slides is made to start at 0:
 *
 *     sum(x[k] for k in max(i - r, 0)..i + 1)     becomes     sum(i - r + p >= 0 ? x[i - r + p] : 0
 *                                                                 for p in r + 1) */
#include "analysis/affine.h"
#include "ir/bounds.h"
#include "transform/transform.h"

static bool mentions_position(Node node) {
    return mentions_kind(node, VARIABLE_INDEX) || mentions_kind(node, VARIABLE_INDEX_PARAMETER);
}

/* It is computed from the position alone. */
static bool is_positional(Node index) { return !(index->traits & NEEDS_GUARD) && mentions_position(index); }

/* It is made of positions and constants with + and -, which the general plan sees through. */
static bool is_simple(Node index) {
    EACH (term, wrapping_form(index)->terms)
        if (term.atom->kind != NODE_VARIABLE || !mentions_position(term.atom)) return false;
    return true;
}

/* Is it a short loop over a window that moves by several elements, and yet overlaps the next? */
static bool is_strided_window(Node node) {
    if (node->kind != NODE_FOLD || node->integer != FOLD_ANY_ORDER || !is_short_range(node) ||
        (!is_exact(node->monoid) && node->monoid->kind != MONOID_MIN && node->monoid->kind != MONOID_MAX))
        return false;
    Node tap = argument(node, BOUND_INDEX);
    Nodes reads = loads_under(NODES(node)), indices = {0};
    EACH (read, reads) indices = concatenate(indices, load_indices(read));
    indices = reachable(indices, 0);
    EACH (index, indices) {
        if (index->type != &type_i64 || factor_of(wrapping_form(index), tap) != 1) continue;
        EACH (term, wrapping_form(index)->terms)
            if (is_variable(term.atom, VARIABLE_INDEX_PARAMETER) && term.factor > 1 &&
                term.factor <= tap->high - tap->low)
                return true;
    }
    return false;
}

/* Unrolled, such a pooling would hold a register for each tap of each result, and its halo would take a
 * launch. As a reduction it needs neither. A short sum of floats is left alone, since its order decides its
 * last bits. */
static bool is_pooling(Node node) {
    return node->kind == NODE_FOLD && argument(node, BOUND_BODY)->kind == NODE_FOLD &&
           argument(node, BOUND_BODY)->monoid == node->monoid && is_strided_window(node) &&
           is_strided_window(argument(node, BOUND_BODY));
}

static Node rolled(Node node) {
    if (!is_strided_window(node)) return node;
    Variable index = *argument(node, BOUND_INDEX)->variable;
    index.stays_rolled = true;
    Node tap = new_variable(&type_i64, index);
    return fold(node->monoid, FOLD_ANY_ORDER, tap, rolled(open_binder(node, tap)),
                argument(node, FOLD_IDENTITY));
}

static bool may_gain(Node node) {
    if (node->kind == NODE_CHECK) return is_positional(argument(node, 0));
    if (node->kind == NODE_FOLD) return is_positional(argument(node, BOUND_BEGIN)) || is_pooling(node);
    Nodes indices = node->kind == NODE_LOAD ? load_indices(node) : (Nodes){0};
    EACH (index, indices)
        if (is_positional(index) && !is_simple(index)) return true;
    return false;
}

typedef struct Speculation {
    Program *alternative;
    Nodes positions; /* an index over each axis of the array that is being rewritten */
} Speculation;

bool require_slacks(Program *alternative, Nodes slacks) {
    EACH (slack, slacks)
        if (!has_corners(slack) || !is_length(corner_condition(slack)) || corner_condition(slack)->high < 0)
            return false;
    EACH (slack, slacks)
        if (corner_condition(slack)->low < 0)
            require_at_most(alternative, index_constant(0), corner_condition(slack));
    return true;
}

/* The same value in i64 arithmetic, given that no step of it wraps. */
static Node widen(Program *alternative, Node node) {
    Nodes steps = reachable(node->arguments, 0), slacks = {0};
    EACH (step, steps) {
        if (step->kind != NODE_PRIMITIVE) continue;
        Node exact = as_length(step);
        PUSH(slacks, difference(exact, index_constant(lowest_of(step->type))));
        PUSH(slacks, difference(index_constant(highest_of(step->type)), exact));
        if (step->type->size == 8) return node;
    }
    return require_slacks(alternative, slacks) ? as_length(node) : node;
}

/* The side of a clamped bound that slides, or the bound itself. */
static Node sliding_side(Node bound, Prim clamp) {
    for (int side = 0; side < 2 && is_prim(bound, clamp); side++)
        if (is_length(argument(bound, !side))) return argument(bound, side);
    return bound;
}

/* The test goes into the innermost loop, so that all the loops can be axes of one kernel. */
static Node only_where(Node condition, Node term, Node outer) {
    Node identity = argument(outer, FOLD_IDENTITY);
    if (term->kind != NODE_FOLD || term->monoid != outer->monoid || argument(term, FOLD_IDENTITY) != identity)
        return select_between(condition, term, identity);
    return fold(term->monoid, (int)term->integer, argument(term, BOUND_INDEX),
                only_where(condition, argument(term, BOUND_BODY), outer), identity);
}

static Node test_of_clamp(Node bound, Node side, Prim comparison, Node at) {
    if (bound == side) return bool_constant(true);
    Node limit = argument(bound, argument(bound, 0) == side);
    return comparison == PRIM_LESS ? binary(PRIM_LESS, at, limit) : binary(PRIM_AT_MOST, limit, at);
}

static Node from_zero(const Speculation *speculation, Node node) {
    enum { NARROW_WINDOW = 64 };
    Node begin = argument(node, BOUND_BEGIN), end = argument(node, BOUND_END);
    Node first = sliding_side(begin, PRIM_MAX), last = sliding_side(end, PRIM_MIN);
    Node width = expanded(binary(PRIM_SUB, last, first));
    Node start = fill_index_parameters(first, speculation->positions);
    if (!has_corners(start) || !has_corners(width) || mentions_position(width)) return node;
    Nodes slacks = concatenate(magnitude_slacks(start), magnitude_slacks(width));
    if (first != begin || last != end) {
        /* Most of a window that is wide beside the way that it slides would lie outside the clamps. */
        Nodes moving = affine_form(start)->indices;
        Node way = difference(unary(PRIM_NEG, least_value(unary(PRIM_NEG, start), moving)),
                              least_value(start, moving));
        PUSH(slacks, difference(binary(PRIM_MAX, way, index_constant(NARROW_WINDOW)), width));
    }
    if (!require_slacks(speculation->alternative, slacks)) return node;
    Node tap = new_index(argument(node, BOUND_INDEX)->variable->name, index_constant(0), width);
    Node at = binary(PRIM_ADD, first, tap);
    Node inside =
        both(test_of_clamp(begin, first, PRIM_AT_MOST, at), test_of_clamp(end, last, PRIM_LESS, at));
    return fold(node->monoid, FOLD_ANY_ORDER, tap, only_where(inside, open_binder(node, at), node),
                argument(node, FOLD_IDENTITY));
}

static Node speculating_rule(Rewriter *rewriter, Node original) {
    const Speculation *speculation = rewriter->context;
    if (original->kind == NODE_CONVERT && original->type == &type_i64 && is_uniform(original) &&
        !is_length(original) && is_length(as_length(original)))
        return widen(speculation->alternative, original);
    Node node = rewrite_arguments(rewriter, original);
    bool slides = node->kind == NODE_FOLD && node->integer == FOLD_ANY_ORDER &&
                  is_positional(argument(node, BOUND_BEGIN));
    return slides ? from_zero(speculation, node) : is_pooling(node) ? rolled(node) : node;
}

static Programs speculating_copy(const Program *program) {
    Programs copies = {0};
    bool gains = false;
    EACH (buffer, program->buffers) {
        Nodes nodes = reachable(nodes_in_buffer(buffer), HAS_LOAD | HAS_CHECK);
        EACH (node, nodes) gains |= may_gain(node);
        EACH (index, buffer->update.at)
            gains |= !buffer->update.injective && is_positional(index) && index->kind != NODE_VARIABLE;
    }
    if (!gains) return copies;
    Program *copy = copy_program(program, (Nodes){0}, (Nodes){0});
    copy->speculates_on = program;
    EACH (length, copy->named_lengths) require_no_count(copy, length);
    EACH (buffer, copy->buffers) {
        Speculation speculation = {.alternative = copy};
        Nodes space = buffer->kind == BUFFER_FILTER ? buffer->space : buffer->lengths;
        EACH (length, space) PUSH(speculation.positions, new_index("i", index_constant(0), length));
        rewrite_buffer(&(Rewriter){speculating_rule, .context = &speculation}, buffer);
        regularise_update(copy, buffer);
    }
    PUSH(copies, copy);
    return copies;
}

void speculate(Program *general) { add_alternatives(general, speculating_copy); }
