/* An interpreter of the graph, with which the checker tries a fn on sample values.
 *
 * Floats of every width are computed as doubles, so that what remains of a difference between two results is
 * seldom rounding. All work is counted, so a loop that does not end only makes the evaluation fail. */
#ifndef KGEN_ANALYSIS_EVALUATE_H
#define KGEN_ANALYSIS_EVALUATE_H
#include "ir/program.h"

/* A value. The type of the node that it came from says which member holds it. */
typedef union Datum {
    Wide integer;
    double real;
    const union Datum *parts;
    Node lambda;
} Datum;

typedef struct Evaluator Evaluator;
struct Evaluator {
    /* These supply what the graph does not define: parameters, lengths, and the elements of arrays. */
    Datum (*free_variable)(Evaluator *evaluator, Node variable);
    Datum (*element)(Evaluator *evaluator, const Buffer *buffer, const Datum *indices);

    int64_t steps_left;
    uint64_t noise; /* if not 0, the seed of a small error in each float that may have been rounded */

    /* These stay set until the caller clears them. */
    bool failed; /* no result means anything: the steps ran out, a float overflowed, or a fn is extern */
    bool exceeded_range; /* an integer wrapped, a float grew huge, or an index was out of range */
    bool singular;       /* an operation such as inf - inf or 1 / 0 made a NaN or an infinity */

    Map slots;
    uint64_t scope, scopes;
    int depth;
};

/* Its value where `count` variables have these values. */
Datum evaluate(Evaluator *evaluator, Node node, int count, const Node *variables, const Datum *values);
Datum evaluate_combine(Evaluator *evaluator, const Monoid *monoid, Datum left, Datum right);
/* Counts work. False if the evaluation has failed. */
bool take_steps(Evaluator *evaluator, int64_t steps);

/* ---- evaluate_numbers.c */
Datum evaluate_constant(const Evaluator *evaluator, Node node);
/* A primitive, conversion or bit cast, from the values of its arguments. */
Datum evaluate_arithmetic(Evaluator *evaluator, Node node, const Datum *operands);
/* Random bits that depend on both numbers. */
uint64_t mix_bits(uint64_t seed, uint64_t value);

#endif
