/* A bounded search in the manner of Fourier and Motzkin: cancel the goal's newest atom against a fact,
 * until the bounds of what is left settle it. */
#include "analysis/prove.h"

#include "ir/program.h"

enum { MAX_STEPS = 400, MAX_FACTS = 48, DEEPEST_PROOF = 10, DEEPEST_CONDITION = 12 };

static Facts with(Facts facts, const Linear *form) {
    return form && form->terms.count ? NEW(struct Fact, form, facts) : facts;
}

/* b - a - gap */
static const Linear *slack(Node a, Node b, int gap) {
    return add_forms(1, exact_form(b), -1, exact_form(a), -gap);
}

static Facts with_order(Facts facts, Node a, Node b, int gap) { return with(facts, slack(a, b, gap)); }

Facts assume_between(Facts facts, Node value, Node begin, Node end) {
    return with_order(with_order(facts, begin, value, 0), value, end, 1);
}

Facts assume_index(Facts facts, Node index) {
    return assume_between(facts, index, index->variable->begin, index->variable->end);
}

typedef struct Search {
    int steps;
} Search;

static bool search(Search *state, Facts facts, const Linear *goal, int depth);

static Facts assume_comparison(Search *state, Facts facts, Node condition, bool truth) {
    Node a = argument(condition, 0), b = argument(condition, 1);
    if (condition->prim != PRIM_EQUAL) {
        bool strict = (condition->prim == PRIM_LESS) == truth;
        return truth ? with_order(facts, a, b, strict) : with_order(facts, b, a, strict);
    }
    if (truth) return with_order(with_order(facts, a, b, 0), b, a, 0);
    if (search(state, facts, slack(a, b, 0), DEEPEST_PROOF / 2)) return with_order(facts, a, b, 1);
    return search(state, facts, slack(b, a, 0), DEEPEST_PROOF / 2) ? with_order(facts, b, a, 1) : facts;
}

static Facts assume_within(Search *state, Facts facts, Node condition, bool truth, int depth) {
    if (depth > DEEPEST_CONDITION || state->steps++ > MAX_STEPS) return facts;
    if (is_prim(condition, PRIM_NOT))
        return assume_within(state, facts, argument(condition, 0), !truth, depth + 1);
    if (condition->kind == NODE_VARIABLE && condition->variable->definition)
        return assume_within(state, facts, condition->variable->definition, truth, depth + 1);
    if (condition->kind == NODE_CHECK && truth) {
        facts = assume_between(facts, argument(condition, 0), index_constant(0), argument(condition, 1));
        return assume_within(state, facts, argument(condition, 2), true, depth + 1);
    }
    if (condition->kind == NODE_SELECT) {
        for (int taken = 1; taken <= 2; taken++)
            if (argument(condition, 3 - taken) == bool_constant(!truth)) {
                facts = assume_within(state, facts, argument(condition, 0), taken == 1, depth + 1);
                return assume_within(state, facts, argument(condition, taken), truth, depth + 1);
            }
        return facts;
    }
    bool compares =
        is_prim(condition, PRIM_LESS) || is_prim(condition, PRIM_AT_MOST) || is_prim(condition, PRIM_EQUAL);
    return compares && is_integer(argument(condition, 0)->type)
               ? assume_comparison(state, facts, condition, truth)
               : facts;
}

Facts assume(Facts facts, Node condition, bool truth) {
    return assume_within(&(Search){0}, facts, condition, truth, 0);
}

/* Wherever a node is evaluated, its indices are in their ranges. */
static Facts with_indices_of(Facts facts, Node node) {
    EACH (variable, node->free)
        if (is_variable(variable, VARIABLE_INDEX)) facts = assume_index(facts, variable);
    return facts;
}

static Facts about_division(Search *state, Facts facts, Node atom, int depth) {
    Node a = argument(atom, 0), b = argument(atom, 1), zero = index_constant(0);
    bool floors = atom->prim == PRIM_MOD || atom->prim == PRIM_DIV || atom->prim == PRIM_SHR;
    Facts context = with_indices_of(facts, atom);
    if (!floors && !search(state, context, exact_form(a), depth)) return NULL;
    if (atom->prim == PRIM_MOD || atom->prim == PRIM_REM)
        return search(state, context, slack(zero, b, 1), depth) ? assume_between(NULL, atom, zero, b) : NULL;
    if (!is_constant(b) || b->integer <= 0 || (atom->prim == PRIM_SHR && b->integer >= 8 * a->type->size))
        return NULL;
    Wide divisor = atom->prim == PRIM_SHR ? (Wide)1 << b->integer : b->integer;
    return with(with(NULL, add_forms(1, exact_form(a), -divisor, exact_form(atom), 0)),
                add_forms(-1, exact_form(a), divisor, exact_form(atom), divisor - 1));
}

/* What follows from the atom's own definition. */
static Facts about(Search *state, Facts facts, Node atom, int depth) {
    if (is_variable(atom, VARIABLE_INDEX)) return assume_index(NULL, atom);
    if (is_variable(atom, VARIABLE_COUNT)) return with_order(NULL, atom, atom->variable->end, 0);
    if (atom->kind == NODE_LOAD && atom->buffer->below)
        return assume_between(NULL, atom, index_constant(0), atom->buffer->below);
    if (atom->kind == NODE_SEARCH) return with_order(NULL, atom, at_least_zero(argument(atom, BOUND_END)), 0);
    if (atom->kind != NODE_PRIMITIVE) return NULL;
    Node a = argument(atom, 0), b = LAST(atom->arguments);
    switch (atom->prim) {
    case PRIM_MIN: return with_order(with_order(NULL, atom, a, 0), atom, b, 0);
    case PRIM_MAX: return with_order(with_order(NULL, a, atom, 0), b, atom, 0);
    case PRIM_QUOT:
    case PRIM_REM:
    case PRIM_DIV:
    case PRIM_MOD:
    case PRIM_SHR: return about_division(state, facts, atom, depth);
    default: return NULL;
    }
}

/* A minimum, maximum or choice is one of two values: prove the goal for both. */
static bool by_cases(Search *state, Facts facts, const Linear *goal, Term term, int depth) {
    Node atom = term.atom;
    bool chooses = atom->kind == NODE_SELECT;
    if (!chooses && !is_prim(atom, term.factor > 0 ? PRIM_MIN : PRIM_MAX)) return false;
    const Linear *rest = add_forms(1, goal, -term.factor, exact_form(atom), 0);
    for (int side = 0; side < 2; side++) {
        Facts known = with_indices_of(facts, atom);
        if (chooses) known = assume_within(state, known, argument(atom, 0), side == 0, 0);
        if (!search(state, known,
                    add_forms(1, rest, term.factor, exact_form(argument(atom, side + chooses)), 0), depth))
            return false;
    }
    return true;
}

static bool by_cancelling(Search *state, Facts facts, Facts candidates, const Linear *goal, Term term,
                          int depth) {
    for (int tried = 0; candidates && tried < MAX_FACTS; candidates = candidates->rest, tried++) {
        Wide factor = factor_of(candidates->form, term.atom);
        if (!factor || (factor > 0) != (term.factor > 0)) continue;
        Wide scale = factor > 0 ? factor : -factor, times = term.factor > 0 ? term.factor : -term.factor;
        /* The goal is whole, so scale * goal > -scale is enough. */
        if (search(state, facts, add_forms(scale, goal, -times, candidates->form, scale - 1), depth))
            return true;
    }
    return false;
}

static bool search(Search *state, Facts facts, const Linear *goal, int depth) {
    if (!goal || lowest_value(goal) >= 0) return goal;
    if (!depth-- || state->steps++ > MAX_STEPS) return false;
    for (int i = goal->terms.count - 1; i >= 0; i--) {
        Term term = goal->terms.items[i];
        if (by_cancelling(state, facts, facts, goal, term, depth) ||
            by_cancelling(state, facts, about(state, facts, term.atom, depth), goal, term, depth) ||
            by_cases(state, facts, goal, term, depth))
            return true;
    }
    return false;
}

bool proves(Facts facts, const Linear *at_least_zero) {
    /* Short proofs first, so that a fruitless branch cannot use up the steps. */
    Search state = {0};
    for (int depth = 1; depth <= DEEPEST_PROOF && state.steps <= MAX_STEPS; depth++) {
        int before = state.steps;
        if (search(&state, facts, at_least_zero, depth)) return true;
        if (state.steps - before < depth) break;
    }
    return false;
}

bool proves_at_most(Facts facts, Node a, Node b) { return proves(facts, slack(a, b, 0)); }
bool proves_less(Facts facts, Node a, Node b) { return proves(facts, slack(a, b, 1)); }

bool proves_in_range(Facts facts, Node index, Node length) {
    const Linear *forms[] = {wrapping_form(index), exact_form(index)};
    for (int i = 0; i < 1 + (forms[0] != forms[1]); i++)
        if (proves(facts, forms[i]) && proves(facts, add_forms(1, exact_form(length), -1, forms[i], -1)))
            return true;
    return false;
}
