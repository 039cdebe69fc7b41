/* The cost model: the bytes, operations and launches of a plan or of a part of one, as functions of the op's
 * lengths, and the time that they take on each device. */
#ifndef KGEN_SCHEDULE_COST_H
#define KGEN_SCHEDULE_COST_H
#include "analysis/polynomial.h"
#include "schedule/plan.h"

/* Of one kernel. `launches` is 0 for one that is expected to merge into another. */
typedef struct Work {
    Polynomial bytes, operations;
    int launches;
} Work;
/* Of kernels that run one after another. */
typedef LIST(Work) Cost;

/* ---- work.c */
/* What a plain load costs besides its bytes, in arithmetic operations. */
enum { LOAD_OPERATIONS = 2 };
bool is_affine(Nodes at);
double operations_of_load(Nodes at);
/* How many terms of a contraction with these reads one operation on an operand is spread over. */
double reuse_in_tiles(Nodes reads);
Work work_of_stage(const Plan *plan, Stage *stage);
/* Of a call that takes the preferred child of every choice. */
Cost cost_of_tree(const Plan *plan, const PlanNode *node);
/* These three leave out what is inside a reduction. */
Nodes nodes_outside_reductions(Nodes roots);
/* Of evaluating the expressions once for each value of the indices in `space`, which may hold the batch. */
Work work_of_expressions(Nodes roots, Nodes space);
/* Of one evaluation, in which each loop counts once. */
double operations_in(Nodes roots);
/* How often a kernel over that space evaluates one of its nodes. */
Polynomial evaluations_of(Node node, Nodes space);
Polynomial bytes_of_reads(Nodes reads, Nodes space);
/* a / b where all lengths are large and alike, or 0 if b is. */
double typical_ratio(Polynomial a, Polynomial b);
Polynomial bytes_of_array(const Type *type, Node batch, Nodes lengths);

/* ---- cost.c */
Cost cost_of_one(Work work);
/* A kernel's time for large lengths, on the device where arithmetic counts most. Only ratios mean anything.
 */
double typical_time(Work work);
/* Whether some calls gain enough if something is computed once and stored, and not wherever it is read. */
bool is_worth_storing(const Plan *plan, Cost if_inlined, Cost if_stored);
/* The same, but if other calls lose much, the general plan stores and is marked as wanting a second plan,
 * which does not. */
bool should_store(Plan *plan, Cost if_inlined, Cost if_stored);
/* Whether `a` is much faster than `b` for some lengths. */
bool is_ever_faster(const Plan *plan, Device device, Cost a, Cost b);
bool is_never_slower(const Plan *plan, Device device, Cost a, Cost b);
/* A length that is at least 0 in the calls for which `a` is the faster, or NULL if it is in all. It may
 * hold the batch's size. */
Node faster_when(Device device, Cost a, Cost b);

#endif
