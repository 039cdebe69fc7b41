/* Proving inequalities between whole numbers. A failed proof only costs a check at run time. */
#ifndef KGEN_ANALYSIS_PROVE_H
#define KGEN_ANALYSIS_PROVE_H
#include "analysis/ranges.h"

/* A list of forms that are at least 0. NULL is the empty one, and adding to a list leaves it as it was. */
typedef const struct Fact *Facts;
struct Fact {
    const Linear *form;
    Facts rest;
};

Facts assume(Facts facts, Node condition, bool truth);
Facts assume_between(Facts facts, Node value, Node begin, Node end);
Facts assume_index(Facts facts, Node index);

bool proves(Facts facts, const Linear *at_least_zero);
bool proves_at_most(Facts facts, Node a, Node b);
bool proves_less(Facts facts, Node a, Node b);
bool proves_in_range(Facts facts, Node index, Node length);

/* Drops the checks, comparisons and clamps that the facts decide. The facts hold for the whole node. */
Node simplify(Facts facts, Node node);
/* May it be evaluated wherever the facts hold, with no fault, wild read or endless loop? */
bool is_total(Facts facts, Node node);
/* The same for a small node with no loop, but it also uses the conditions of its choices. */
bool is_total_by_its_conditions(Facts facts, Node node);
/* A node with the same value where `needed` holds. Elsewhere it runs no check and no call, and may have any
 * value. */
Node faults_only_if(Node needed, Node node);

#endif
