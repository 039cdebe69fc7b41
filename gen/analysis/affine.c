/* A polynomial is a linear form whose atoms are monomials: products of factors, in order of their ids. It is
 * affine if no monomial has more than one index, and every other factor is a length.
 *
 *     (i + 1) * stride - pad + p     start: stride - pad; steps: stride along i, 1 along p */
#include "analysis/affine.h"

/* These keep the work small where each product is of two earlier ones. */
enum { MAX_PRODUCTS = 32, MAX_DEGREE = 8 };

static bool is_product(Node node) { return is_prim(node, PRIM_MUL) && node->type == &type_i64; }

static Nodes factors_of(Node monomial) {
    Nodes factors = {0};
    for (; is_product(monomial); monomial = argument(monomial, 0)) PUSH(factors, argument(monomial, 1));
    if (!is_integer_constant(monomial, 1)) PUSH(factors, monomial);
    return factors;
}

static Node monomial_of(Nodes factors) {
    Node product = index_constant(1);
    for (Nodes left = nodes_of(factors.count, factors.items); left.count; left.count--) {
        int oldest = 0;
        EACH (factor, left)
            if (factor->id < left.items[oldest]->id) oldest = factor_at;
        product = binary(PRIM_MUL, product, convert(&type_i64, left.items[oldest]));
        left.items[oldest] = LAST(left);
    }
    return product;
}

/* Its terms, with the constant as a multiple of the monomial 1. */
static Linear terms_of(const Linear *form) {
    Linear all = {0};
    EACH (term, form->terms) PUSH(all.terms, (Term){convert(&type_i64, term.atom), term.factor});
    if (form->constant) PUSH(all.terms, (Term){index_constant(1), form->constant});
    return all;
}

static const Linear *multiply(const Linear *x, const Linear *y) {
    if (!x || !y) return NULL;
    const Linear *product = constant_form(0), first = terms_of(x), second = terms_of(y);
    EACH (a, first.terms)
        EACH (b, second.terms) {
            Nodes factors = concatenate(factors_of(a.atom), factors_of(b.atom));
            if (factors.count > MAX_DEGREE) return NULL;
            const Linear *monomial = wrapping_form(monomial_of(factors));
            product = add_forms(1, product, a.factor, add_forms(b.factor, monomial, 0, monomial, 0), 0);
        }
    return product;
}

static const Linear *polynomial(Node node, int *budget) {
    const Linear *form = wrapping_form(node), *sum = form;
    EACH (term, form->terms) {
        if (!is_product(term.atom) || term.atom->traits & NEEDS_GUARD || --*budget < 0) continue;
        const Linear *left = polynomial(argument(term.atom, 0), budget);
        const Linear *product = multiply(left, polynomial(argument(term.atom, 1), budget));
        const Linear *change = add_forms(1, product, -1, wrapping_form(term.atom), 0);
        const Linear *changed = add_forms(1, sum, term.factor, change, 0);
        if (changed) sum = changed;
    }
    return sum;
}

static Linear monomials_of(Node node) { return terms_of(polynomial(node, &(int){MAX_PRODUCTS})); }

Node expanded(Node node) {
    return node->traits & HAS_CHECK ? node : node_of_form(polynomial(node, &(int){MAX_PRODUCTS}));
}

/* sum + times * monomial */
static Node plus_multiple(Node sum, Wide times, Nodes factors) {
    return canonical(binary(PRIM_ADD, sum, binary(PRIM_MUL, index_constant(times), monomial_of(factors))));
}

static bool remove_factor(Nodes *factors, Node factor) {
    int place = position_in(*factors, factor);
    if (place >= 0) factors->items[place] = factors->items[--factors->count];
    return place >= 0;
}

Node exact_quotient(Node a, Node b) {
    if (expanded(a) == expanded(b)) return index_constant(1);
    Linear dividend = monomials_of(a), divisor = monomials_of(b);
    if (divisor.terms.count != 1) return NULL;
    Term by = divisor.terms.items[0];
    Nodes cancelled = factors_of(by.atom);
    Node quotient = index_constant(0);
    EACH (term, dividend.terms) {
        Nodes factors = factors_of(term.atom);
        EACH (factor, cancelled)
            if (!remove_factor(&factors, factor)) return NULL;
        if (term.factor % by.factor) return NULL;
        quotient = plus_multiple(quotient, term.factor / by.factor, factors);
    }
    return quotient;
}

static const Affine *find_affine_form(Node node) {
    if (node->type != &type_i64 || node->traits & NEEDS_GUARD) return NULL;
    Affine *form = NEW(Affine, .start = index_constant(0));
    Linear monomials = monomials_of(node);
    Map steps = {0};
    EACH (term, monomials.terms) {
        Nodes factors = factors_of(term.atom);
        Node index = NULL;
        EACH (factor, factors)
            if (is_variable(factor, VARIABLE_INDEX)) index = factor;
        Node sum = remove_factor(&factors, index) ? map_get(&steps, index) : form->start;
        sum = plus_multiple(sum ? sum : index_constant(0), term.factor, factors);
        if (!is_length(sum) || (index && !mentions(node, index))) return NULL;
        if (index)
            map_put(&steps, index, sum);
        else
            form->start = sum;
    }
    EACH (index, node->free)
        if (map_get(&steps, index)) {
            PUSH(form->indices, index);
            PUSH(form->steps, map_get(&steps, index));
        }
    return form;
}

const Affine *affine_form(Node node) {
    static const Affine none;
    if (!node->notes->affine) {
        const Affine *form = find_affine_form(node);
        node->notes->affine = form ? form : &none;
    }
    return node->notes->affine == &none ? NULL : node->notes->affine;
}

Node index_step(Node node, Node index) {
    const Affine *form = affine_form(node);
    ENSURE(form);
    int place = position_in(form->indices, index);
    return place < 0 ? index_constant(0) : form->steps.items[place];
}

static bool is_known_on_host(Node node) { return is_length(node) && !mentions_kind(node, VARIABLE_COUNT); }

bool has_corners(Node node) {
    const Affine *form = affine_form(node);
    if (!form || mentions_kind(node, VARIABLE_COUNT)) return false;
    EACH (index, form->indices)
        if (!is_known_on_host(index->variable->begin) || !is_known_on_host(index->variable->end))
            return false;
    return true;
}

Node least_value(Node node, Nodes moving) {
    const Affine *form = affine_form(node);
    Node least = form->start;
    EACH (index, form->indices) {
        Node step = form->steps.items[index_at], term = binary(PRIM_MUL, step, index);
        if (position_in(moving, index) >= 0) {
            Node first = canonical(binary(PRIM_MUL, step, index->variable->begin));
            Node last =
                canonical(binary(PRIM_MUL, step, difference(index->variable->end, index_constant(1))));
            term = step->low >= 0 ? first : step->high <= 0 ? last : binary(PRIM_MIN, first, last);
        }
        least = binary(PRIM_ADD, least, term);
    }
    return canonical(least);
}

Node corner_condition(Node at_least_zero) {
    Nodes indices = affine_form(at_least_zero)->indices;
    Node condition = least_value(at_least_zero, indices);
    /* It also holds if a range is empty. */
    EACH (index, indices)
        if (condition->low < 0)
            condition = binary(PRIM_MAX, condition, difference(index->variable->begin, index->variable->end));
    return condition;
}

Nodes range_slacks(Node index, Node length) {
    return NODES(expanded(index), expanded(binary(PRIM_SUB, difference(length, index_constant(1)), index)));
}

Nodes magnitude_slacks(Node node) {
    const Wide limit = (Wide)1 << 60;
    if (node->low >= -limit && node->high <= limit) return (Nodes){0};
    /* Without their small constants, the taps of a window share their slacks. */
    Wide constant = wrapping_form(node)->constant, dropped = constant == (int32_t)constant ? constant : 0;
    return range_slacks(binary(PRIM_ADD, node, index_constant(limit - dropped)), index_constant(2 * limit));
}
