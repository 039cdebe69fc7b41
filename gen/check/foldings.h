/* What reductions and scans share: how items are combined, and whether a fn may be used to do so. */
#ifndef KGEN_CHECK_FOLDINGS_H
#define KGEN_CHECK_FOLDINGS_H
#include "analysis/evaluate.h"
#include "check/checker.h"

/* ---- foldings.c */
typedef struct Folding {
    const Monoid *monoid;
    Node start;           /* a stage combines it any number of times; see for_any_grouping */
    Value item;           /* of the monoid's type, which may be a fixed array */
    Node total, epilogue; /* if set, a variable for the monoid's total, and the result in terms of it */
} Folding;

/* These give no monoid after an error. */
Folding builtin_folding(Checker *checker, MonoidKind kind, Value item, const Expr *call);
Folding custom_folding(Checker *checker, Value item, const Expr *call);
int folded_rank(Checker *checker, const Expr *call);
Node folding_result(Folding folding, Node total);

/* Each of these gives a folding with the same result. */
/* One that starts from an identity, and combines any other start in its epilogue. A product of floats cannot
 * overflow or underflow before that. */
Folding for_any_grouping(Folding folding);
/* One that commutes, for a monoid that chooses one of its operands. `position` is the item's. */
Folding with_positions(Folding folding, Node position, bool first_wins_ties);
/* One for a loop from left to right, whose item changes nothing unless `keep` holds. */
Folding skipping_unless(Folding folding, Node keep);

/* ---- samples.c */
/* Made-up inputs of an op. */
typedef struct Sampler {
    Evaluator evaluator;
    bool only_positive;
    int trial;
} Sampler;
Sampler new_sampler(bool only_positive);
/* Gives the domain's first `wanted` items for the inputs of the current trial, and returns how many it has.
 */
int sample_items(Sampler *sampler, const Domain *domain, Node item, int wanted, Datum *items);

/* ---- laws.c */
/* What samples show of a fn. A law that is not tested, or cannot be, is taken to hold. */
typedef struct Laws {
    const char *not_associative; /* a counterexample in words, or NULL */
    const char *not_commutative;
    bool chooses, first_wins_ties; /* it gives one of its operands, and always breaks ties in that way */
    bool start_can_repeat;         /* combining the start again, anywhere, changes nothing */
} Laws;
Laws sample_laws(const Domain *domain, Folding folding, const char *name, bool test_grouping,
                 bool test_order);

/* ---- combiners.c */
/* False after an error. */
bool check_associative(Checker *checker, const Expr *call, const Domain *domain, Folding folding, Laws *laws);
void fail_not_commutative(Checker *checker, const Expr *call, const Laws *laws);
/* The value of an option that is true or false. */
bool check_flag(Checker *checker, const Expr *call, const char *label);

#endif
