/* Finds, by property-based testing, how a scan or reduction with the spec's own fn f can run in parallel.
 *
 * The result must be that of a loop from the start. Each trial makes up some items, and cuts them into three
 * runs. The loop takes the first run to a state s. The other two are folded on their own, into partial states
 * p and q, as the grouping under test would do it. Then f(s, f(p, q)) must be where the loop ends.
 *
 * That asks less than associativity. a > abs(b) ? a : abs(b) passes if each partial state begins from 0,
 * since a bare item then never stands on the left. Several groupings are tried, and the first that never
 * differs is chosen. */
#include "check/foldings.h"

#include <math.h>

/* Cheap fns get more trials. The interpreter's steps bound the time and the memory of the rest. */
enum { MIN_TRIALS = 21, MAX_TRIALS = 480, DEFAULT_STEPS = 8000, MAX_STEPS = 2000000, TRIAL_STEPS = 100000 };
/* One trial repeats its items in a long chain, over which a small drift adds up. */
enum { LONG_CHAIN = 32, LONG_TRIAL = 8 };
enum { ANALYTIC_TRIALS = 4, NOISY_RUNS = 24 };

typedef struct Trial {
    int count, first_cut, second_cut;
    Datum start, seed, items[LONG_CHAIN];
    Datum states[LONG_CHAIN + 1]; /* of the loop, before each item and at its end */
    Datum partials[2];            /* p and q */
    bool loop_failed, loop_singular;
} Trial;

typedef struct Evidence {
    int agreed, differed;
    int failed;   /* trials in which the loop could be computed, and the other side could not */
    int wrapped;  /* of those that differed, how many left the usual range of a number or an array */
    bool certain; /* one differed with no such excuse */
    const char *example;
} Evidence;

/* The trials of one grouping. */
typedef struct Findings {
    Grouping grouping;
    Evidence regrouping, swapping;
    bool makes_new_values, first_wins, last_wins;
} Findings;

typedef struct Tester {
    Sampler sampler;
    const Domain *domain;
    Folding folding;
    const char *name;
    bool test_order;
    Findings found;
    Trial trial;
} Tester;

/* ---- The two sides of each law. */
typedef void Law(Tester *tester, Trial *trial, Datum sides[2]);

static Datum joined(Tester *tester, Datum left, Datum right) {
    return evaluate_combine(&tester->sampler.evaluator, tester->folding.monoid, left, right);
}

/* Only a seeded grouping has a partial state for an empty run. */
static Datum partial_state(Tester *tester, const Trial *trial, int begin, int end) {
    Grouping grouping = tester->found.grouping;
    bool lifts = grouping.kind == GROUPING_FLAGGED && grouping.lifts;
    Datum state = trial->seed;
    for (int i = begin; i < end; i++) {
        Datum item = lifts ? joined(tester, trial->seed, trial->items[i]) : trial->items[i];
        state = i == begin && grouping.kind == GROUPING_FLAGGED ? item : joined(tester, state, item);
    }
    return state;
}

static void regrouping_law(Tester *tester, Trial *trial, Datum sides[2]) {
    trial->states[0] = trial->start;
    for (int i = 0; i < trial->count; i++)
        trial->states[i + 1] = joined(tester, trial->states[i], trial->items[i]);
    trial->loop_failed = tester->sampler.evaluator.failed;
    trial->loop_singular = tester->sampler.evaluator.singular;
    Datum p = trial->partials[0] = partial_state(tester, trial, trial->first_cut, trial->second_cut);
    Datum q = trial->partials[1] = partial_state(tester, trial, trial->second_cut, trial->count);
    bool has_q = trial->second_cut < trial->count || tester->found.grouping.kind != GROUPING_FLAGGED;
    sides[0] = trial->states[trial->count];
    sides[1] = joined(tester, trial->states[trial->first_cut], has_q ? joined(tester, p, q) : p);
}

static void swapping_law(Tester *tester, Trial *trial, Datum sides[2]) {
    sides[0] = joined(tester, trial->partials[0], trial->partials[1]);
    sides[1] = joined(tester, trial->partials[1], trial->partials[0]);
}

/* ---- Counterexamples in words. */
static int digits_to_tell_apart(const Type *type, const Datum sides[2]) {
    int digits = 7;
    while (digits < 17 && equal(value_text(type, sides[0], digits), value_text(type, sides[1], digits)))
        digits += 5;
    return digits;
}

static const char *swapping_example(const Tester *tester, const Datum sides[2]) {
    const Type *type = tester->folding.start->type;
    const Datum *operands = tester->trial.partials;
    int digits = digits_to_tell_apart(type, sides);
    return format("for a = %s and b = %s, %s(a, b) is %s but %s(b, a) is %s",
                  value_text(type, operands[0], digits), value_text(type, operands[1], digits), tester->name,
                  value_text(type, sides[0], digits), tester->name, value_text(type, sides[1], digits));
}

/* NULL if the fn is associative on these: exactly, or with `clearly` to within the tolerance. */
static const char *triple_example(Tester *tester, Datum a, Datum b, Datum c, bool clearly) {
    const Type *type = tester->folding.start->type;
    Datum sides[] = {joined(tester, joined(tester, a, b), c), joined(tester, a, joined(tester, b, c))};
    if (tester->sampler.evaluator.failed || same_value(type, sides[0], sides[1]) ||
        (clearly && !results_differ(type, sides, sides, 1, &a)))
        return NULL;
    int digits = digits_to_tell_apart(type, sides);
    const char *f = tester->name;
    return format("for a = %s, b = %s and c = %s, %s(%s(a, b), c) is %s but %s(a, %s(b, c)) is %s",
                  value_text(type, a, digits), value_text(type, b, digits), value_text(type, c, digits), f, f,
                  value_text(type, sides[0], digits), f, f, value_text(type, sides[1], digits));
}

/* Regrouping bare items is a series of uses of associativity, so one of these must have failed. */
static const char *regrouping_example(Tester *tester, bool clearly) {
    const Trial *trial = &tester->trial;
    const int cuts[] = {trial->first_cut, trial->second_cut, trial->count};
    const char *example = NULL;
    for (int run = 0; run < 2; run++)
        for (int i = cuts[run] + 1; i < cuts[run + 1] && !example; i++)
            example = triple_example(tester, trial->states[cuts[run]],
                                     partial_state(tester, trial, cuts[run], i), trial->items[i], clearly);
    if (example || cuts[1] == cuts[2]) return example;
    return triple_example(tester, trial->states[cuts[0]], trial->partials[0], trial->partials[1], clearly);
}

/* ---- One trial. */
static bool inputs_hold(const Tester *tester, int float_class) {
    const Type *type = tester->folding.start->type;
    const Trial *trial = &tester->trial;
    for (int i = 0; i < trial->count; i++)
        if (holds_class(type, trial->items[i], float_class)) return true;
    return !has_constant_start(tester->folding) && holds_class(type, trial->start, float_class);
}

static bool sides_differ(Tester *tester, Law *law, const Datum sides[2]) {
    Evaluator *evaluator = &tester->sampler.evaluator;
    const Type *type = tester->folding.start->type;
    const Trial *trial = &tester->trial;
    int scale_count = law == swapping_law ? 2 : trial->count;
    const Datum *scales = law == swapping_law ? trial->partials : trial->states;
    if (!results_differ(type, sides, sides, scale_count, scales)) return false;
    Trial copy = *trial;
    bool differs = true, singular = evaluator->singular;
    for (evaluator->noise = 1; evaluator->noise <= NOISY_RUNS && differs; evaluator->noise++) {
        Datum noisy[2];
        law(tester, &copy, noisy);
        differs = !evaluator->failed && results_differ(type, sides, noisy, scale_count, scales);
    }
    evaluator->noise = 0;
    evaluator->singular = singular;
    return differs;
}

/* Adds one trial to the evidence. Two kinds of difference never refuse a fn. One comes from an operation such
 * as inf - inf, in the loop itself or on infinite items. The other comes from a NaN item that the fn does not
 * test for, as in the usual way to write a maximum. That kind still counts against the grouping, in case
 * another does better. */
static void try_law(Tester *tester, Law *law, Evidence *evidence, Datum sides[2]) {
    Evaluator *evaluator = &tester->sampler.evaluator;
    Trial *trial = &tester->trial;
    law(tester, trial, sides);
    evidence->failed += evaluator->failed && !trial->loop_failed;
    if (evaluator->failed || evidence->certain) return;
    if (!sides_differ(tester, law, sides)) {
        bool has_two_runs = trial->first_cut < trial->second_cut && trial->second_cut < trial->count;
        evidence->agreed += has_two_runs && !holds_class(tester->folding.start->type, sides[0], FP_NAN);
        return;
    }
    if (trial->loop_singular || (evaluator->singular && inputs_hold(tester, FP_INFINITE))) return;
    evidence->differed++;
    if (!tester->sampler.tests_for_nan && inputs_hold(tester, FP_NAN)) return;
    evidence->wrapped += evaluator->exceeded_range;
    evidence->certain = !evaluator->exceeded_range;
    if (evidence->example && !evidence->certain) return;
    if (law == swapping_law) {
        evidence->example = swapping_example(tester, sides);
    } else if (!tester->found.grouping.seed) {
        const char *clear = regrouping_example(tester, true);
        evidence->example = clear ? clear : regrouping_example(tester, false);
    }
}

/* A difference after an integer has wrapped refutes a law only if most trials differ: min(a + b, limit) is
 * meant for sums that do not wrap, but a hash wraps nearly always. */
static bool is_refuted(Evidence evidence) {
    return evidence.certain || evidence.wrapped > 3 * evidence.agreed;
}

static void try_order(Tester *tester) {
    const Type *type = tester->folding.start->type;
    Findings *found = &tester->found;
    Datum a = tester->trial.partials[0], b = tester->trial.partials[1], sides[2];
    try_law(tester, swapping_law, &found->swapping, sides);
    if (tester->sampler.evaluator.failed || (!tester->sampler.tests_for_nan && inputs_hold(tester, FP_NAN)))
        return;
    found->makes_new_values |= !same_value(type, sides[0], a) && !same_value(type, sides[0], b);
    if (same_value(type, sides[0], sides[1])) return;
    found->first_wins |= same_value(type, sides[0], a);
    found->last_wins |= same_value(type, sides[0], b);
}

/* A kernel may begin a group from its first item, so the items need lifting if the seed changes any. It does
 * not count that a NaN spreads from one part of a state to another, since the next step would do the same. */
static void observe_lifting(Tester *tester) {
    const Type *type = tester->folding.start->type;
    const Trial *trial = &tester->trial;
    const int cuts[] = {trial->first_cut, trial->second_cut, trial->count};
    for (int run = 0; run < 2; run++) {
        if (cuts[run + 1] - cuts[run] != 1 || holds_class(type, trial->partials[run], FP_NAN)) continue;
        Datum sides[] = {trial->items[cuts[run]], trial->partials[run]};
        tester->found.grouping.lifts |= results_differ(type, sides, sides, 0, NULL);
    }
}

/* Makes up the items and cuts them. Returns false if that gives nothing to test. */
static bool prepare_trial(Tester *tester) {
    /* The lengths of the three runs. The count of rows shares no factor with the sampler's cycles. */
    static const int runs[][3] = {{1, 1, 1}, {0, 0, 0}, {0, 1, 1}, {1, 2, 0}, {1, 1, 1}, {1, 0, 1},
                                  {0, 2, 1}, {1, 0, 0}, {2, 2, 2}, {1, 1, 2}, {0, 1, 1}};
    Sampler *sampler = &tester->sampler;
    Trial *trial = &tester->trial;
    Grouping grouping = tester->found.grouping;
    const int *lengths = runs[sampler->trial % COUNT_OF(runs)];
    int first = lengths[0], second = first + lengths[1], count = second + lengths[2];
    if (grouping.kind == GROUPING_FLAGGED && first == second) first = 0, second = 1, count = 2;
    int sampled =
        count ? sample_items(sampler, tester->domain, tester->folding.item.node, count, trial->items) : 0;
    if (sampled < count) {
        if (sampled < 2) return false;
        first = sampled - 2, second = sampled - 1, count = sampled;
    } else if (sampler->trial == LONG_TRIAL) {
        for (; count < LONG_CHAIN; count++) trial->items[count] = trial->items[count - sampled];
        first = LONG_CHAIN / 2, second = first + LONG_CHAIN / 4;
    }
    trial->count = count, trial->first_cut = first, trial->second_cut = second;
    trial->start = evaluate(&sampler->evaluator, tester->folding.start, 0, NULL, NULL);
    if (grouping.seed) trial->seed = evaluate(&sampler->evaluator, grouping.seed, 0, NULL, NULL);
    sampler->evaluator.singular = false;
    return !sampler->evaluator.failed;
}

static void reset_evaluator(Evaluator *evaluator) {
    evaluator->steps_left = TRIAL_STEPS;
    evaluator->failed = evaluator->exceeded_range = false;
}

/* Is it made only of analytic operations on floats? */
static bool is_analytic(Node combine) {
    static const bool analytic[PRIM_COUNT] = {
        [PRIM_ADD] = true, [PRIM_SUB] = true, [PRIM_MUL] = true, [PRIM_NEG] = true,
        [PRIM_FMA] = true, [PRIM_SIN] = true, [PRIM_COS] = true};
    Nodes nodes = reachable(NODES(combine), 0);
    EACH (node, nodes) {
        bool moves_data = node->kind == NODE_VARIABLE || node->kind == NODE_MAKE || node->kind == NODE_PART;
        bool computes = node->kind == NODE_PRIMITIVE && analytic[node->prim] && !is_whole(node->type);
        if (!moves_data && !computes && !is_constant(node)) return false;
    }
    return true;
}

static Findings try_grouping(Tester *tester, Grouping grouping) {
    Sampler *sampler = &tester->sampler;
    Evaluator *evaluator = &sampler->evaluator;
    Findings *found = &tester->found;
    *found = (Findings){.grouping = grouping};
    /* Ties and special values are in few of the trials, so a fn to which they matter gets more. */
    int64_t steps = 0, budget = DEFAULT_STEPS;
    if (tester->test_order || sampler->tests_for_nan || sampler->thresholds.count) budget *= 5;
    /* A law that is false of an analytic fn is false almost everywhere, so a few trials settle it. */
    bool settles_early = !sampler->thresholds.count && is_analytic(tester->folding.monoid->combine);
    for (sampler->trial = 0; sampler->trial < MAX_TRIALS; sampler->trial++) {
        if (steps >= (sampler->trial < MIN_TRIALS ? MAX_STEPS : budget)) break;
        if (settles_early && sampler->trial > LONG_TRIAL && found->regrouping.agreed >= ANALYTIC_TRIALS)
            break;
        reset_evaluator(evaluator);
        if (prepare_trial(tester)) {
            try_law(tester, regrouping_law, &found->regrouping, (Datum[2]){0});
            if (found->regrouping.certain && grouping.kind != GROUPING_DYNAMIC) break;
            if (grouping.kind != GROUPING_FLAGGED && !evaluator->failed) observe_lifting(tester);
            bool has_q = tester->trial.second_cut < tester->trial.count || grouping.kind == GROUPING_SEEDED;
            if (tester->test_order && has_q && !evaluator->failed) try_order(tester);
        }
        steps += TRIAL_STEPS - evaluator->steps_left;
    }
    return *found;
}

/* ---- The choice of a grouping. */
typedef LIST(Grouping) Groupings;

static bool is_idempotent(Tester *tester, Node constant) {
    Evaluator *evaluator = &tester->sampler.evaluator;
    reset_evaluator(evaluator);
    Datum value = evaluate(evaluator, constant, 0, NULL, NULL), twice = joined(tester, value, value);
    return !evaluator->failed && !evaluator->exceeded_range && same_value(constant->type, value, twice);
}

/* Values other than the start that may be identities: those that are all 0, all 1, or all an extreme. */
static Nodes constant_seeds(Tester *tester) {
    Node start = tester->folding.start;
    Nodes seeds = {0};
    static const MonoidKind kinds[] = {MONOID_ADD, MONOID_MUL, MONOID_MIN, MONOID_MAX};
    for (int k = 0; k < COUNT_OF(kinds); k++) {
        MonoidKind kind = kinds[k];
        Node seed = filled_with_identity(kind, start->type);
        if (seed != start && position_in(seeds, seed) < 0 && is_idempotent(tester, seed)) PUSH(seeds, seed);
    }
    return seeds;
}

/* Samples can miss a difference, so the order matters. Seeds come before bare items: a fn that treats some
 * rare item specially is likelier than a seed that only seems to be an identity. That is reversed where the
 * samples are all positive. A constant start is the first seed, since it needs no epilogue. Any other start
 * comes after the constants, since the samples show only some of its values. */
static Groupings groupings_to_try(Tester *tester) {
    Node start = tester->folding.start;
    Grouping bare = {GROUPING_FLAGGED, .seed = NULL}, lifted = {GROUPING_FLAGGED, start, true};
    Grouping from_start = needs_only_uniforms(start) ? (Grouping){GROUPING_SEEDED, .seed = start} : lifted;
    bool constant = has_constant_start(tester->folding), positive = tester->sampler.only_positive;
    Groupings groupings = {0};
    Nodes seeds = constant_seeds(tester);
    if (constant || positive) PUSH(groupings, from_start);
    if (positive) PUSH(groupings, bare);
    EACH (seed, seeds) PUSH(groupings, ((Grouping){GROUPING_SEEDED, .seed = seed}));
    if (!constant && !positive) PUSH(groupings, from_start);
    if (!positive) PUSH(groupings, bare);
    if (from_start.kind == GROUPING_SEEDED) PUSH(groupings, lifted);
    EACH (seed, seeds) PUSH(groupings, ((Grouping){GROUPING_FLAGGED, seed, true}));
    return groupings;
}

/* Earlier groupings are cheaper, so a later one must differ in less than half as many of its trials. */
static bool is_better(Evidence later, Evidence earlier) {
    return later.agreed > later.failed && !is_refuted(later) &&
           (!earlier.agreed || 2 * later.differed * earlier.agreed < earlier.differed * later.agreed);
}

Laws sample_laws(const Domain *domain, Folding folding, const char *name, bool test_order) {
    Tester tester = {new_sampler(domain, folding), domain, folding, name, .test_order = test_order};
    Groupings groupings = groupings_to_try(&tester);
    Findings best = {0};
    Laws laws = {0};
    EACH (grouping, groupings) {
        Findings found = try_grouping(&tester, grouping);
        if (!grouping.seed && is_refuted(found.regrouping)) laws.not_associative = found.regrouping.example;
        if (is_better(found.regrouping, best.regrouping)) best = found;
        if (best.regrouping.agreed && !best.regrouping.differed) break;
    }
    if (best.regrouping.agreed) {
        laws.not_associative = NULL;
    } else {
        /* The fn cannot be tried, or the caller may be told to assume that it is associative. */
        best = try_grouping(&tester, (Grouping){GROUPING_DYNAMIC, .seed = folding.start});
        if (is_identity(folding.monoid, folding.start)) best.grouping.kind = GROUPING_SEEDED;
    }
    laws.grouping = best.grouping;
    laws.not_commutative = is_refuted(best.swapping) ? best.swapping.example : NULL;
    laws.chooses =
        best.grouping.kind != GROUPING_DYNAMIC && !best.makes_new_values && best.first_wins != best.last_wins;
    laws.first_wins_ties = best.first_wins;
    return laws;
}
