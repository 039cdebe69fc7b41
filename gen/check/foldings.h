/* What reductions and scans share: how items are combined, and whether a fn may be used to do so. */
#ifndef KGEN_CHECK_FOLDINGS_H
#define KGEN_CHECK_FOLDINGS_H
#include "analysis/evaluate.h"
#include "check/checker.h"

/* ---- foldings.c */
typedef struct Folding {
    const Monoid *monoid;
    Node start;           /* a stage may combine it any number of times; see for_any_grouping */
    Value item;           /* of the monoid's type, which may be a fixed array */
    Node total, epilogue; /* if set, a variable for the monoid's total, and the result in terms of it */
} Folding;

/* The folding for a call such as sum(item), or reduce(f, start, item). Its monoid is NULL after an error. */
Folding builtin_folding(Checker *checker, MonoidKind kind, Value item, const Expr *call);
Folding custom_folding(Checker *checker, Value item, const Expr *call);
/* How many axes each operand of the call's fn has. */
int folded_rank(Checker *checker, const Expr *call);
/* The result of the reduction or scan, from the monoid's total. */
Node folding_result(Folding folding, Node total);
bool has_constant_start(Folding folding);

/* How a group of neighbouring items gets its partial state, which the fn then combines with others. */
typedef enum GroupingKind {
    GROUPING_SEEDED,  /* `seed` acts as an identity, and is the state of an empty group */
    GROUPING_FLAGGED, /* the state has a flag for "empty" */
    GROUPING_DYNAMIC  /* the state is computed with and without lifting, and its values choose at run time */
} GroupingKind;

typedef struct Grouping {
    GroupingKind kind;
    Node seed;
    bool lifts; /* an item is no state as it stands, and is lifted to the state f(seed, item) */
} Grouping;

/* Each of these returns a folding with the same result as the one that it is given. */
/* For a built-in monoid: one whose items can be grouped in any way. It starts from the identity, and combines
 * any other start in its epilogue. A product of floats cannot overflow or underflow before that. */
Folding for_any_grouping(Folding folding);
/* Likewise for a fn, with the grouping that sample_laws found. */
Folding grouped(Folding folding, Grouping grouping);
/* One that also commutes, for a fn that returns one of its operands. `position` is that of the item. */
Folding with_positions(Folding folding, Grouping grouping, Node position, bool first_wins_ties);
/* One for a loop from left to right, whose item changes nothing unless `keep` holds. */
Folding skipping_unless(Folding folding, Node keep);

/* ---- factoring.c */
/* A folding with the same result, in which as much of the fn as possible has moved into the item. */
Folding factored(Folding folding);

/* ---- samples.c */
/* Made-up inputs of an op, which differ from one trial to the next. */
typedef struct Sampler {
    Evaluator evaluator;
    Nodes thresholds;   /* the constants that the fn, the item or the filter compares with */
    bool only_positive; /* the fn divides, so it is taken to be meant for weights, counts or residues */
    bool tests_for_nan;
    int trial;
} Sampler;
Sampler new_sampler(const Domain *domain, Folding folding);
/* Stores up to `wanted` of the domain's first items in the current trial, and returns how many. */
int sample_items(Sampler *sampler, const Domain *domain, Node item, int wanted, Datum *items);

/* ---- agreement.c */
/* Exact equality, except that NaN equals NaN. */
bool same_value(const Type *type, Datum a, Datum b);
/* Does it hold a float of that class, such as FP_NAN? */
bool holds_class(const Type *type, Datum value, int float_class);
/* Do two results differ by more than rounding explains? `noisy` holds the same two, computed with noise. Each
 * float's tolerance is relative to the largest magnitude that it has in the results and in `scales`. */
bool results_differ(const Type *type, const Datum results[2], const Datum noisy[2], int scale_count,
                    const Datum *scales);
/* As a spec would write it, with floats to that many digits. */
const char *value_text(const Type *type, Datum value, int digits);

/* ---- laws.c */
/* What samples show of a fn. A law that is not tested, or cannot be, is taken to hold. */
typedef struct Laws {
    Grouping grouping;             /* the one that agrees with the loop, or else the dynamic one */
    const char *not_associative;   /* a counterexample in words, or NULL */
    const char *not_commutative;   /* likewise */
    bool chooses, first_wins_ties; /* it returns one of its operands, and always breaks ties in that way */
} Laws;
/* `name` is the fn's, for the counterexamples. */
Laws sample_laws(const Domain *domain, Folding folding, const char *name, bool test_order);

/* ---- combiners.c */
/* Samples the fn of a reduce or scan into `laws`. Reports an error and returns false if it cannot run in
 * parallel, unless the call says assume_associative. */
bool check_associative(Checker *checker, const Expr *call, const Domain *domain, Folding folding, Laws *laws);
/* Reports that a reduce over the batch needs a commutative fn. */
void fail_not_commutative(Checker *checker, const Expr *call, const Laws *laws);
/* The value of a call's option that must be a constant bool. It is false if the option is absent. */
bool check_flag(Checker *checker, const Expr *call, const char *label);

#endif
