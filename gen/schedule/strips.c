/* The pass `strip-mine`: in a plan that speculates, turns an axis whose index is divided by a length into two
 * axes, the quotient and the remainder. The plan assumes that the division leaves no ragged end. Reads are
 * then affine, and a kernel over groups has the axes of those that reduce each group:
 *
 *     y[k] = x[k] - m[k / per] over [c]     becomes     y[g * per + r] = x[g * per + r] - m[g]
 *                                                       over [c / per, per]
 *
 * A test that parts an axis into equal halves, thirds or quarters is a division too. A short constant
 * quotient or remainder is unrolled. Elements that are exchanged are then in one iteration, and need no copy:
 *
 *     q[j] = j < d / 2 ? q[j + d / 2] : q[j - d / 2]     becomes     q[r] = q[r + d / 2]; q[r + d / 2] = q[r]
 *
 * Kernels that could fuse with this one are strip-mined alike, so that they still can. */
#include "schedule/planner.h"

enum { MAX_ROUNDS = 16, MOST_PARTS = 4, LONGEST_UNROLLED = 8, MAX_UNROLLED_SINKS = 24 };

typedef enum Unrolled { UNROLL_NEITHER, UNROLL_QUOTIENT, UNROLL_REMAINDER } Unrolled;

/* The axis is quotient * width + remainder, and has `count` strips. */
typedef struct Strips {
    Node axis, count, width;
    Unrolled unrolled;
} Strips;

static bool is_power_of_two(Wide value) { return value > 0 && !(value & (value - 1)); }

/* A shift, mask or flip of one bit, written with div and mod. */
static Node as_arithmetic(Node node) {
    if (node->kind != NODE_PRIMITIVE || node->type != &type_i64 || !is_constant(LAST(node->arguments)))
        return node;
    Node a = argument(node, 0), b = LAST(node->arguments);
    if (node->prim == PRIM_SHR && b->integer >= 0 && b->integer < 32)
        return binary(PRIM_DIV, a, index_constant((Wide)1 << b->integer));
    if (node->prim == PRIM_AND && b->integer < INT32_MAX && is_power_of_two(b->integer + 1))
        return binary(PRIM_MOD, a, index_constant(b->integer + 1));
    if (node->prim != PRIM_XOR || b->integer != 1) return node;
    Node two = index_constant(2);
    return binary(PRIM_SUB, binary(PRIM_ADD, a, b), binary(PRIM_MUL, two, binary(PRIM_MOD, a, two)));
}

static bool truncates(Node node) { return is_prim(node, PRIM_REM) || is_prim(node, PRIM_QUOT); }

static bool is_fixed_length(Node node) { return has_corners(node) && is_uniform(node); }

/* It divides an affine node by a length. */
static bool divides_position(Node node) {
    return is_division(node) && has_corners(argument(node, 0)) && !is_uniform(argument(node, 0)) &&
           is_fixed_length(argument(node, 1));
}

static Node at_least_one(Node length) { return difference(length, index_constant(1)); }

/* ---- Rewriting one kernel. */

typedef struct Miner {
    const Plan *plan;
    Stage *stage;
    Strips strips;
    Nodes old, values;
} Miner;

/* step / divisor if that is known to be exact, or NULL. The axis's length is a multiple of the strips' width.
 */
static Node times_in(Strips strips, Node step, Node divisor) {
    Node times = exact_quotient(step, divisor), axes = exact_quotient(step, strips.axis->variable->end);
    return times || !axes || canonical(divisor) != strips.width ? times
                                                                : binary(PRIM_MUL, axes, strips.count);
}

/* (a * d + b) / d is a + b / d, and (a * d + b) % d is b % d. */
static Node without_multiples(const Miner *miner, Node node, bool was_axis) {
    Node dividend = argument(node, 0), divisor = argument(node, 1), zero = index_constant(0);
    const Affine *form = affine_form(dividend);
    Node whole = zero, rest = zero;
    for (int at = 0; at <= form->indices.count; at++) {
        bool is_start = at == form->indices.count;
        Node index = is_start ? index_constant(1) : form->indices.items[at];
        Node step = is_start ? form->start : form->steps.items[at],
             times = times_in(miner->strips, step, divisor);
        Node *sum = times ? &whole : &rest;
        *sum = expanded(binary(PRIM_ADD, *sum, binary(PRIM_MUL, times ? times : step, index)));
    }
    bool is_less = proves_in_range(NULL, rest, divisor);
    if (whole == zero && !is_less) return node;
    Nodes slacks = NODES(at_least_one(divisor));
    if (!was_axis) {
        slacks = concatenate(slacks, concatenate(magnitude_slacks(dividend), magnitude_slacks(rest)));
        if (truncates(node)) PUSH(slacks, dividend);
    }
    if (!can_assume(miner->plan, slacks)) return node;
    miner->stage->assumed = concatenate(miner->stage->assumed, slacks);
    if (is_remainder(node)) return is_less ? rest : binary(PRIM_MOD, rest, divisor);
    return is_less ? whole : binary(PRIM_ADD, whole, binary(PRIM_DIV, rest, divisor));
}

static Node mining_rule(Rewriter *rewriter, Node original) {
    const Miner *miner = rewriter->context;
    int place = position_in(miner->old, original);
    if (place >= 0) return miner->values.items[place];
    if (!mentions_kind(original, VARIABLE_INDEX)) return original;
    if (as_arithmetic(original) != original && has_corners(argument(original, 0)))
        return rewrite(rewriter, as_arithmetic(original));
    Node node = rewrite_arguments(rewriter, original);
    for (int truth = 0; truth <= 1 && original->kind == NODE_PRIMITIVE && is_edge(node); truth++)
        if (proves(NULL, wrapping_form(edge_slack(node, truth))))
            return assume_edge(miner->plan, miner->stage, node, truth);
    if (!is_division(original) || !divides_position(node)) return node;
    return without_multiples(miner, node, position_in(miner->old, argument(original, 0)) >= 0);
}

static int copies_of(Strips strips) {
    return strips.unrolled == UNROLL_NEITHER
               ? 1
               : (int)(strips.unrolled == UNROLL_QUOTIENT ? strips.count : strips.width)->integer;
}

static bool can_mine(const Stage *stage, Strips strips) {
    bool is_inner = position_in(stage->inner, strips.axis) >= 0;
    if (stage->range || target_of(stage) || (is_inner && find_sink(stage, SINK_SCAN))) return false;
    if (strips.unrolled == UNROLL_NEITHER) return axes_of(stage, false).count < MAX_STAGE_AXES;
    EACH (sink, stage->sinks)
        if (sink.value->weight * copies_of(strips) > HEAVIEST_FUSED) return false;
    return (is_inner || only_stores(stage)) && stage->sinks.count * copies_of(strips) <= MAX_UNROLLED_SINKS;
}

/* The sink in terms of the new axes. */
static Sink mined_sink(Miner *miner, Sink sink) {
    Rewriter rewriter = {mining_rule, .context = miner};
    Nodes at = {0};
    EACH (index, sink.at) PUSH(at, expanded(rewrite(&rewriter, index)));
    sink.at = at;
    sink.value = simplify(NULL, rewrite(&rewriter, sink.value));
    return sink;
}

static void mine(Plan *plan, Stage *stage, Strips strips) {
    Nodes old = axes_of(stage, false), lengths = {0};
    int place = position_in(old, strips.axis), added = strips.unrolled == UNROLL_NEITHER;
    EACH (axis, old) {
        if (axis != strips.axis) PUSH(lengths, axis->variable->end);
        if (axis == strips.axis && strips.unrolled != UNROLL_QUOTIENT) PUSH(lengths, strips.count);
        if (axis == strips.axis && strips.unrolled != UNROLL_REMAINDER) PUSH(lengths, strips.width);
    }
    Nodes axes = stage_axes(plan, lengths);
    Miner miner = {plan, stage, strips, .old = old};
    for (int at = 0; at < old.count; at++) PUSH(miner.values, axes.items[at > place ? at + added : at]);
    ENSURE(miner.values.items);
    Sinks sinks = {0};
    EACH (sink, stage->sinks)
        for (int copy = 0; copy < (sink.in_epilogue ? 1 : copies_of(strips)); copy++) {
            Node quotient = strips.unrolled == UNROLL_QUOTIENT ? index_constant(copy) : axes.items[place];
            Node remainder =
                strips.unrolled == UNROLL_REMAINDER ? index_constant(copy) : axes.items[place + added];
            miner.values.items[place] =
                expanded(binary(PRIM_ADD, binary(PRIM_MUL, quotient, strips.width), remainder));
            Sink mined = mined_sink(&miner, sink);
            if (copy && is_accumulator(sink))
                LAST(sinks).value = combine(sink.monoid, LAST(sinks).value, mined.value);
            else
                PUSH(sinks, mined);
        }
    int outer_rank = stage->outer.count + (place < stage->outer.count ? added : 0);
    stage->sinks = sinks;
    stage->outer = nodes_of(outer_rank, axes.items);
    stage->inner = nodes_from(axes, outer_rank);
}

/* ---- Choosing an axis. */

static Node count_of_strips(Node length, Node width) {
    Node exact = exact_quotient(length, width);
    if (exact) return exact;
    bool is_share = is_division(width) && !is_remainder(width) && same_length(argument(width, 0), length);
    return is_share ? canonical(argument(width, 1)) : binary(PRIM_QUOT, length, width);
}

static Nodes evenness_slacks(Strips strips) {
    Node ragged =
        expanded(binary(PRIM_SUB, strips.axis->variable->end, binary(PRIM_MUL, strips.count, strips.width)));
    return NODES(at_least_one(strips.width), ragged, difference(index_constant(0), ragged));
}

/* As 2 * n + 1 is for a width of 2. */
static bool is_always_ragged(Strips strips) {
    Node length = strips.axis->variable->end, extra = index_constant(wrapping_form(length)->constant);
    return exact_quotient(difference(length, extra), strips.width) && !exact_quotient(extra, strips.width) &&
           is_constant(strips.width);
}

static bool is_between(Node length, int least, int most) {
    return is_constant(length) && length->integer >= least && length->integer <= most;
}

/* The width of the strips that a division or comparison asks for, or NULL. */
static Node width_in(Node node, Node axis) {
    if (!is_division(node)) return turning_point(node, axis);
    const Affine *form = divides_position(node) ? affine_form(argument(node, 0)) : NULL;
    if (!form || !is_integer_constant(index_step(argument(node, 0), axis), 1)) return NULL;
    EACH (step, form->steps)
        if (form->indices.items[step_at] != axis && !exact_quotient(step, axis->variable->end)) return NULL;
    /* A constant offset goes once the remainder is unrolled. */
    bool folds = is_between(argument(node, 1), 2, LONGEST_UNROLLED) &&
                 is_between(form->start, truncates(node) ? 0 : -MAX_HALO, MAX_HALO);
    return folds || is_integer_constant(form->start, 0) ? canonical(argument(node, 1)) : NULL;
}

/* Does the kernel test the axis only against this width, and read that far ahead and behind? The width is
 * then presumably half of the axis, though it may have a name of its own. */
static bool exchanges_halves(Nodes indexing, Node axis, Node width) {
    bool is_tested = false;
    EACH (node, indexing) {
        Node cut = turning_point(node, axis);
        if (cut && cut != width) return false;
        is_tested |= cut != NULL;
    }
    return is_tested && !is_constant(width) &&
           position_in(indexing, canonical(binary(PRIM_ADD, axis, width))) >= 0 &&
           position_in(indexing, difference(axis, width)) >= 0;
}

static bool strips_for(const Plan *plan, const Stage *stage, Nodes indexing, Node node, Node axis,
                       Strips *strips) {
    Node width = width_in(node, axis);
    if (!width || !is_fixed_length(width) || !has_corners(axis)) return false;
    *strips = (Strips){axis, count_of_strips(axis->variable->end, width), width, UNROLL_QUOTIENT};
    if (!is_constant(strips->count) && exchanges_halves(indexing, axis, width))
        strips->count = index_constant(2);
    if (is_integer_constant(strips->count, 1) || is_always_ragged(*strips) ||
        !can_assume(plan, evenness_slacks(*strips)))
        return false;
    if (is_between(strips->count, 2, MOST_PARTS) && can_mine(stage, *strips)) return true;
    if (!is_division(node)) return false;
    strips->unrolled = UNROLL_REMAINDER;
    if (is_between(width, 2, LONGEST_UNROLLED) && can_mine(stage, *strips)) return true;
    strips->unrolled = UNROLL_NEITHER;
    return is_integer_constant(affine_form(argument(node, 0))->start, 0) && can_mine(stage, *strips);
}

/* A width that the call gives is taken to be wider than a constant, as a group of weights is than a byte. */
static bool is_wider(Node a, Node b) { return exact_quotient(a, b) || (is_constant(b) && !is_constant(a)); }

/* The widest strips come first, since the narrower ones are then a division of their remainder. */
static bool choose_strips(const Plan *plan, Stage *stage, Strips *chosen) {
    Nodes axes = axes_of(stage, false), nodes = {0}, indexing = indexing_nodes(plan, stage);
    EACH (node, indexing) PUSH(nodes, as_arithmetic(node));
    nodes = reachable(nodes, 0);
    *chosen = (Strips){0};
    EACH (axis, axes) {
        EACH (node, nodes) {
            Strips strips;
            if (strips_for(plan, stage, nodes, node, axis, &strips) &&
                (!chosen->axis || (is_division(node) && is_wider(strips.width, chosen->width))))
                *chosen = strips;
        }
        if (chosen->axis) return true;
    }
    return false;
}

/* One's axes begin with the other's, as those of kernels that fuse do. */
static bool are_aligned(Nodes a, Nodes b) {
    a.count = b.count = a.count < b.count ? a.count : b.count;
    return same_nodes(a, b);
}

void strip_mine(Plan *plan) {
    if (!plan->program->speculates_on) return;
    Stages whole = stages_in(plan->root), stages = {0};
    EACH (stage, whole) peel_tail(plan, stage, &stages);
    plan->root = sequence_of(stages);
    Strips strips;
    EACH (stage, stages)
        for (int round = 0; round < MAX_ROUNDS && choose_strips(plan, stage, &strips); round++) {
            Nodes axes = axes_of(stage, false);
            assume_all(plan, evenness_slacks(strips));
            EACH (other, stages) {
                Nodes own = axes_of(other, false);
                if (are_aligned(axes, own) && position_in(own, strips.axis) >= 0 && can_mine(other, strips))
                    mine(plan, other, strips);
            }
        }
}
