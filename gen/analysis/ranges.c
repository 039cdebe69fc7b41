/* Bounds and collisions are both read off linear forms. An index i + 2 * j is largest where i and j are, and
 * once j is fixed its value decides i. */
#include "analysis/ranges.h"

#include "analysis/affine.h"
#include "ir/rewrite.h"

static Node atom_bound(Node atom, bool upper) {
    if (is_variable(atom, VARIABLE_INDEX))
        return uniform_bound(
            upper ? binary(PRIM_SUB, atom->variable->end, index_constant(1)) : atom->variable->begin, upper);
    if (is_prim(atom, upper ? PRIM_MIN : PRIM_MAX))
        EACH (side, atom->arguments) {
            Node bound = uniform_bound(convert(&type_i64, side), upper);
            if (bound) return bound;
        }
    /* Small enough to walk: a byte or a 16-bit count. */
    return atom->low >= INT16_MIN && atom->high <= UINT16_MAX ? index_constant(upper ? atom->high : atom->low)
                                                              : NULL;
}

Node uniform_bound(Node node, bool upper) {
    if (is_length(node)) return node;
    const Linear *form = exact_form(node);
    Node bound = index_constant(form->constant);
    EACH (term, form->terms) {
        Node atom = convert(&type_i64, term.atom);
        Node extreme = is_length(atom) ? atom : atom_bound(term.atom, upper == (term.factor > 0));
        if (!extreme) return NULL;
        bound = binary(PRIM_ADD, bound, binary(PRIM_MUL, index_constant(term.factor), extreme));
    }
    bound = canonical(bound);
    return is_length(bound) ? bound : NULL;
}

bool has_known_range(Node index) {
    Node begin = index->variable->begin;
    return is_uniform(begin) && is_length(difference(index->variable->end, begin));
}

bool bound_loops(Nodes *loops, int count, Nodes *nodes) {
    Nodes old = {0}, renamed = {0};
    Node within = bool_constant(true);
    EACH (loop, *loops) {
        Node begin = substitute(loop->variable->begin, old, renamed),
             end = substitute(loop->variable->end, old, renamed);
        Node index = begin == loop->variable->begin && end == loop->variable->end
                         ? loop
                         : new_index(loop->variable->name, begin, end);
        if (loop_at < count && !has_known_range(index)) {
            Node first = uniform_bound(begin, false), last = uniform_bound(end, true);
            if (!first || !last || !has_known_range(index = new_index(loop->variable->name, first, last)))
                return false;
            within = both(within, both(binary(PRIM_AT_MOST, begin, index), binary(PRIM_LESS, index, end)));
        }
        PUSH(old, loop);
        PUSH(renamed, index);
    }
    *loops = renamed;
    EACH (node, *nodes) nodes->items[node_at] = substitute(node, old, renamed);
    nodes->items[0] = both(within, nodes->items[0]);
    return true;
}

static bool decides(Node index, Node loop, Nodes unknown) {
    enum { LARGEST_STEP = 64 }; /* with a larger one, two indices could wrap to one position */
    const Linear *form = wrapping_form(index);
    Wide factor = factor_of(form, loop);
    EACH (term, form->terms)
        EACH (other, unknown)
            if (term.atom != loop && mentions(term.atom, other)) return false;
    return factor && factor >= -LARGEST_STEP && factor <= LARGEST_STEP;
}

static Nodes without(Nodes loops, Nodes decided) {
    Nodes rest = {0};
    EACH (loop, loops)
        if (position_in(decided, loop) < 0) PUSH(rest, loop);
    return rest;
}

Nodes unindexed_loops(Nodes loops, Nodes indices) {
    EACH (loop, loops)
        EACH (index, indices)
            if (decides(index, loop, loops)) return unindexed_loops(without(loops, NODES(loop)), indices);
    return loops;
}

/* The unknown loops of an index, if they are its digits in a mixed radix, as in g * per + k for k in per. It
 * then has fewer values than the nest has iterations, so it cannot wrap. */
static Nodes digits_of(Node index, Nodes unknown) {
    const Affine *form = affine_form(index);
    Nodes left = form ? without(form->indices, without(form->indices, unknown)) : (Nodes){0}, digits = {0};
    for (Node weight = index_constant(1); left.count; left = without(left, digits)) {
        Node digit = NULL;
        EACH (loop, left)
            if (has_known_range(loop) && expanded(index_step(index, loop)) == weight) digit = loop;
        if (!digit) return (Nodes){0};
        PUSH(digits, digit);
        weight = expanded(binary(PRIM_MUL, weight, difference(digit->variable->end, digit->variable->begin)));
    }
    return digits;
}

Nodes colliding_loops(Nodes loops, Nodes indices) {
    loops = unindexed_loops(loops, indices);
    EACH (index, indices) {
        Nodes digits = loops.count ? digits_of(index, loops) : (Nodes){0};
        if (digits.count) return colliding_loops(without(loops, digits), indices);
    }
    return loops;
}
