/* Tests on samples whether a fn is associative and commutative.
 *
 * Each trial makes up the op's inputs, and folds three neighbouring runs of the items into a, b and c. These
 * are states that the op can reach. A law is two ways of combining them, which must agree.
 *
 * Floats agree if they are within a tolerance. A larger difference can still be rounding, after a
 * cancellation or a comparison of nearly equal numbers. So it counts only if it stays when noise is added to
 * every operation. */
#include "check/foldings.h"

#include <math.h>

/* Cheap fns get more trials. Steps bound the time and the memory of the rest. */
enum { MIN_TRIALS = 24, MAX_TRIALS = 480, DEFAULT_STEPS = 16000, MAX_STEPS = 2000000, TRIAL_STEPS = 100000 };
enum { NOISY_RUNS = 24, NOISE_MARGIN = 8, MAX_SHOWN_PARTS = 16 };
/* Of the largest value that a number has in the trial. It allows for a guard such as w + 1e-7. */
static const double tolerance = 0x1p-19;

typedef enum Law { ASSOCIATES, COMMUTES, REORDERS, START_COMMUTES, LAW_COUNT } Law;

typedef struct Evidence {
    int agreed, differed;
    const char *example;
    bool certain; /* the example stayed within the range of its integers and arrays */
} Evidence;

typedef struct Trials {
    Sampler sampler;
    Folding folding;
    const char *name;
    bool test_grouping, test_order;
    Evidence evidence[LAW_COUNT];
    bool makes_new_values, first_wins, last_wins;
} Trials;

/* Three states, the two sides of a law, and those sides with noise. */
enum { A, B, C, LEFT, RIGHT, NOISY_LEFT, NOISY_RIGHT, VALUE_COUNT };

static Datum joined(Trials *trials, Datum left, Datum right) {
    return evaluate_combine(&trials->sampler.evaluator, trials->folding.monoid, left, right);
}

static void compute_sides(Trials *trials, Law law, const Datum *states, Datum *sides) {
    Datum a = states[A], b = states[B], c = states[C], ab = joined(trials, a, b);
    sides[0] = law == ASSOCIATES || law == REORDERS ? joined(trials, ab, c) : ab;
    sides[1] = law == ASSOCIATES ? joined(trials, a, joined(trials, b, c))
               : law == REORDERS ? joined(trials, joined(trials, a, c), b)
                                 : joined(trials, b, a);
}

/* Is there a number in which the sides differ by more than rounding and noise explain? */
static bool sides_differ(const Type *type, const Datum *values) {
    for (int64_t i = 0; i < part_count(type); i++) {
        Datum parts[VALUE_COUNT];
        for (int k = 0; k < VALUE_COUNT; k++) parts[k] = values[k].parts[i];
        if (sides_differ(part_type(type, i), parts)) return true;
    }
    if (part_count(type)) return false;
    if (is_whole(type))
        return values[LEFT].integer != values[RIGHT].integer &&
               values[NOISY_LEFT].integer == values[LEFT].integer &&
               values[NOISY_RIGHT].integer == values[RIGHT].integer;
    double largest = 0, gap = fabs(values[LEFT].real - values[RIGHT].real);
    for (int k = A; k <= RIGHT; k++)
        if (isfinite(values[k].real)) largest = fmax(largest, fabs(values[k].real));
    double noise = fmax(fabs(values[NOISY_LEFT].real - values[LEFT].real),
                        fabs(values[NOISY_RIGHT].real - values[RIGHT].real));
    return gap > tolerance * largest && gap > NOISE_MARGIN * noise;
}

/* A value with a NaN equals none. */
static bool same_value(const Type *type, Datum a, Datum b) {
    for (int64_t i = 0; i < part_count(type); i++)
        if (!same_value(part_type(type, i), a.parts[i], b.parts[i])) return false;
    return part_count(type) || (is_whole(type) ? a.integer == b.integer : a.real == b.real);
}

/* As a spec would write it. */
static const char *value_text(const Type *type, Datum value) {
    if (type == &type_bool) return value.integer ? "true" : "false";
    if (!part_count(type)) return is_whole(type) ? wide_text(value.integer) : format("%.7g", value.real);
    Strings parts = {0};
    for (int64_t i = 0; i < part_count(type) && i <= MAX_SHOWN_PARTS; i++)
        PUSH(parts, i < MAX_SHOWN_PARTS ? value_text(part_type(type, i), value.parts[i]) : "...");
    return type->kind == TYPE_FIXED
               ? format("[%s]", join(parts, ", "))
               : format("%s(%s)", type->kind == TYPE_COMPLEX ? "complex" : type->name, join(parts, ", "));
}

static const char *example_text(const Trials *trials, Law law, const Datum *values) {
    const char *f = trials->name, *texts[RIGHT + 1];
    for (int k = A; k <= RIGHT; k++) texts[k] = value_text(trials->folding.start->type, values[k]);
    if (law == COMMUTES)
        return format("for a = %s and b = %s, %s(a, b) is %s but %s(b, a) is %s", texts[A], texts[B], f,
                      texts[LEFT], f, texts[RIGHT]);
    return format("for a = %s, b = %s and c = %s, %s(%s(a, b), c) is %s but %s is %s", texts[A], texts[B],
                  texts[C], f, f, texts[LEFT],
                  law == ASSOCIATES ? format("%s(a, %s(b, c))", f, f) : format("%s(%s(a, c), b)", f, f),
                  texts[RIGHT]);
}

static bool survives_noise(Trials *trials, Law law, Datum *values) {
    Evaluator *evaluator = &trials->sampler.evaluator;
    bool differs = true;
    for (evaluator->noise = 1; evaluator->noise <= NOISY_RUNS && differs; evaluator->noise++) {
        compute_sides(trials, law, values, &values[NOISY_LEFT]);
        differs = !evaluator->failed && sides_differ(trials->folding.start->type, values);
    }
    evaluator->noise = 0;
    return differs;
}

static void try_law(Trials *trials, Law law, Datum a, Datum b, Datum c) {
    Evaluator *evaluator = &trials->sampler.evaluator;
    Evidence *evidence = &trials->evidence[law];
    const Type *type = trials->folding.start->type;
    if (evidence->certain) return;
    Datum values[VALUE_COUNT] = {a, b, c};
    compute_sides(trials, law, values, &values[LEFT]);
    if (evaluator->failed || !same_value(type, values[LEFT], values[LEFT]) ||
        !same_value(type, values[RIGHT], values[RIGHT]))
        return;
    values[NOISY_LEFT] = values[LEFT], values[NOISY_RIGHT] = values[RIGHT];
    if (!sides_differ(type, values) || !survives_noise(trials, law, values)) {
        evidence->agreed++;
        return;
    }
    evidence->differed++;
    evidence->certain = !evaluator->exceeded_range;
    if (evidence->certain || !evidence->example) evidence->example = example_text(trials, law, values);
}

/* min(a + b, limit) is meant for sums that do not wrap, but a hash wraps in nearly every trial. */
static const char *counterexample(Evidence evidence) {
    return evidence.certain || evidence.differed > 3 * evidence.agreed ? evidence.example : NULL;
}

static void observe_choice(Trials *trials, Datum a, Datum b) {
    const Type *type = trials->folding.start->type;
    Datum ab = joined(trials, a, b), ba = joined(trials, b, a);
    if (trials->sampler.evaluator.failed) return;
    trials->makes_new_values |= !same_value(type, ab, a) && !same_value(type, ab, b);
    if (same_value(type, ab, ba)) return;
    trials->first_wins |= same_value(type, ab, a);
    trials->last_wins |= same_value(type, ab, b);
}

/* In a quarter of the trials the runs have two items each, and another quarter tries the start. */
static void run_trial(Trials *trials, const Domain *domain) {
    Sampler *sampler = &trials->sampler;
    Datum items[6], states[3] = {0};
    int kind = (int)(mix_bits(0, (uint64_t)sampler->trial) % 4), used = 0;
    int count = sample_items(sampler, domain, trials->folding.item.node, kind == 0 ? 6 : 3, items);
    if (count < 2) return;
    for (int k = A; k <= C && used < count; k++) {
        states[k] = items[used++];
        if (count - used > C - k) states[k] = joined(trials, states[k], items[used++]);
    }
    if (trials->test_grouping && count > 2) try_law(trials, ASSOCIATES, states[A], states[B], states[C]);
    if (trials->test_order) {
        try_law(trials, COMMUTES, states[A], states[B], states[B]);
        if (trials->test_grouping && count > 2 && !trials->evidence[COMMUTES].certain)
            try_law(trials, REORDERS, states[A], states[B], states[C]);
        if (!trials->makes_new_values) observe_choice(trials, states[A], states[B]);
    }
    if (kind != 1) return;
    Datum start = evaluate(&sampler->evaluator, trials->folding.start, 0, NULL, NULL);
    if (trials->test_grouping) try_law(trials, ASSOCIATES, start, states[A], states[B]);
    if (trials->test_order) try_law(trials, START_COMMUTES, start, states[A], states[A]);
}

/* A fn that divides by its operands or takes remainders is meant for weights, counts or residues. */
static bool expects_positive(Nodes roots, Map *seen) {
    Nodes nodes = reachable(roots, 0);
    EACH (node, nodes) {
        if (is_prim(node, PRIM_REM) || is_prim(node, PRIM_FMOD) ||
            (is_prim(node, PRIM_QUOT) && !is_constant(argument(node, 1))))
            return true;
        if (node->kind == NODE_CALL && map_add(seen, node->function) &&
            expects_positive(nodes_in_steps(node->function->steps), seen))
            return true;
    }
    return false;
}

static void allow_steps(Evaluator *evaluator) {
    evaluator->steps_left = TRIAL_STEPS;
    evaluator->failed = evaluator->exceeded_range = false;
}

/* This is no sample: a constant start is combined with itself. */
static bool is_start_idempotent(Trials *trials) {
    Evaluator *evaluator = &trials->sampler.evaluator;
    Node node = trials->folding.start;
    if (node->free.count || node->traits & HAS_LOAD) return false;
    allow_steps(evaluator);
    Datum start = evaluate(evaluator, node, 0, NULL, NULL), twice = joined(trials, start, start);
    return !evaluator->failed && same_value(node->type, start, twice);
}

Laws sample_laws(const Domain *domain, Folding folding, const char *name, bool test_grouping,
                 bool test_order) {
    Trials trials = {new_sampler(expects_positive(NODES(folding.monoid->combine), &(Map){0})), folding,
                     .name = name, .test_grouping = test_grouping, .test_order = test_order};
    Sampler *sampler = &trials.sampler;
    const Evidence *evidence = trials.evidence;
    for (int64_t steps = 0;
         sampler->trial < MAX_TRIALS && !evidence[ASSOCIATES].certain &&
         steps < (sampler->trial < MIN_TRIALS ? MAX_STEPS : DEFAULT_STEPS * (1 + 2 * test_order));
         sampler->trial++) {
        allow_steps(&sampler->evaluator);
        run_trial(&trials, domain);
        steps += TRIAL_STEPS - sampler->evaluator.steps_left;
    }
    const char *swapped = counterexample(evidence[COMMUTES]);
    return (Laws){.not_associative = counterexample(evidence[ASSOCIATES]),
                  .not_commutative = swapped ? swapped : counterexample(evidence[REORDERS]),
                  .chooses = !trials.makes_new_values && trials.first_wins != trials.last_wins,
                  .first_wins_ties = trials.first_wins,
                  .start_can_repeat = evidence[START_COMMUTES].agreed && !evidence[START_COMMUTES].differed &&
                                      is_start_idempotent(&trials)};
}
