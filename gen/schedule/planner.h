/* What the planner's passes share, and no one else needs. */
#ifndef KGEN_SCHEDULE_PLANNER_H
#define KGEN_SCHEDULE_PLANNER_H
#include "schedule/passes.h"

enum {
    HEAVIEST_FUSED = 2000,         /* an expression that takes more code than this is stored, not repeated */
    MAX_STORES = MAX_ACCESSES / 2, /* that fusion and unrolling may give a kernel */
    MAX_POSITION_ACCESSES = 8,     /* the accesses that unrolling leaves free for indices and offsets */
    MAX_HALO = 8                   /* indices at each end of an axis */
};

/* ---- plan.c */
/* Replaces each kernel in the tree by what `version` gives for it. The two versions of a kernel that is
 * versioned already are left alone. */
void version_kernels(Plan *plan, PlanNode *(*version)(const Plan *plan, PlanNode *kernel));
/* It chooses between a kernel and a specialisation of it. */
bool is_versioning(const PlanNode *node);

/* ---- fusion.c */
/* Replaces reads of the program's buffers by their bodies or by reads of memory, and unrolls short folds. */
Node resolve(Plan *plan, Node node);

/* ---- axes.c. Stages over one space share their indices, so that equal accesses are equal nodes. */
Node stage_axis(Plan *plan, int place, Node length);
Nodes stage_axes(Plan *plan, Nodes lengths);
Node stage_range(Plan *plan, Node begin, Node end);
/* Those of the space's indices that the node mentions. */
Nodes axes_in(Node node, Nodes space);

/* ---- maps.c */
/* A kernel that runs target[at] = value for every value of the axes. */
Stage *map_kernel(Plan *plan, Span span, Buffer *target, Nodes axes, Nodes at, Node value);
/* A kernel that fills the target with a body, which has an index parameter for each axis. */
Stage *fill_kernel(Plan *plan, Span span, Buffer *target, Node body);

/* ---- unroll.c */
/* The outer axes that are short and constant enough to unroll together. */
Nodes short_axes(const Stage *stage);
Stage *unroll_axes(Plan *plan, const Stage *stage, Nodes axes);
/* NULL if the result would be too large. */
Stage *unroll_if_it_fits(Plan *plan, Stage *stage, Nodes axes);
/* The kernel itself if the cost model finds no gain. */
Stage *unroll_if_faster(Plan *plan, Stage *stage);

/* ---- contractions.c */
/* For a kernel whose accesses are not chosen yet: a copy as that pass will leave it, or NULL if it has no
 * columns.
 */
Stage *as_contraction(const Plan *plan, const Stage *stage);

/* ---- rescaled_terms.c */
/* The x of f32(half(x)); or else the node itself. */
Node before_rounding(Node node);
/* Whether it is safe to compute the products that a mask leaves out, once `rescaling` is set. */
bool can_compute_all_products(const Stage *stage);
/* For a kernel whose accesses are chosen. NULL if its terms suit no tiles. */
const Rescaling *split_rescaled_terms(const Stage *stage, Nodes rows);

/* ---- narrow.c */
void narrow_accumulators(Plan *plan);

/* ---- scatters.c */
Stage *update_kernel(Plan *plan, const Buffer *buffer, Buffer *target);
/* The value of an append or scatter: the item, which is evaluated only where it is kept. */
Node when_kept(Node keep, Node item);
void set_item(Sink *scatter, Node item);
/* May the updates that make these two versions of one array be applied in any order, as those of one are? */
bool scatters_commute(const Buffer *a, const Buffer *b);
/* For a scatter of rows: takes the axes that only run along a row out of its indices. Gives, for each of the
 * target's axes, the one that it took or 0. */
Nodes take_columns(const Stage *stage, Sink *scatter);

/* ---- memory.c */
Buffer *new_scratch(const char *name, const Type *type, Node batch, Nodes lengths);
bool is_scratch(const Operand *operand);

/* ---- counts.c */
Nodes find_countable(const Program *program);
/* May a call know this length only on the device? */
bool may_have_count(const Plan *plan, Node length);
/* Can a stage's axis have this length, whatever counts a call brings? */
bool is_axis_length(const Plan *plan, Node length);

/* ---- hazards.c */
/* One read or write of an array by a stage. */
typedef struct BufferUse {
    const Buffer *buffer;
    Nodes at;
    bool anywhere; /* `at` says nothing, as for a sort or an append */
    bool writes, in_epilogue;
} BufferUse;
typedef LIST(BufferUse) BufferUses;
BufferUses buffer_uses_of(Stage *stage);
bool touches(Stage *stage, const Operand *operand);
/* Would the read still get the old values if it and the stage's writes to `memory` were in one array? */
bool survives_writes(Stage *stage, BufferUses uses, BufferUse read, const Operand *memory);
/* Can two stages run as one kernel, which has the space and the accumulators of `joined`? */
bool can_join(const Stage *joined, Stage *earlier, Stage *later);
/* Does the stage use the length of an array that the other one appends to? It is known only afterwards. */
bool needs_count_of(Stage *stage, const Stage *other);

/* ---- join.c */
/* Store-to-load forwarding: in the body or the epilogue, replaces reads of what the stores write. */
void forward(Stage *stage, bool epilogue, Accesses stores);
/* It has too many arrays or accumulators to keep in registers. */
bool is_too_wide(Stage *stage);

/* ---- assume.c. A slack is an affine node that is taken to be at least 0 wherever its indices are in range.
 */
/* Does the plan speculate, can the host test the slacks, and might they hold? */
bool can_assume(const Plan *plan, Nodes slacks);
/* Makes them conditions of the plan. */
void assume_all(Plan *plan, Nodes slacks);
/* Does that for all that the stages have assumed. */
void commit_assumptions(Plan *plan);
/* Is this length at least 0 in every call that takes the plan? */
bool is_condition(const Plan *plan, Node condition);
/* For each node under some roots, the indices that conditions test on every way to it. */
typedef struct Guards {
    Nodes indices;
    Map tested;
} Guards;
Guards find_guards(const Plan *plan, Nodes roots);
/* Should the plan assume that an index of `user`, which is a load or check, is in range? */
bool guesses_in_range(const Plan *plan, Guards *guards, Node user, Node index, Node length);
/* Drops the checks of such indices, and adds their slacks to those that the stage assumes. */
void drop_affine_checks(const Plan *plan, Stage *stage);

/* ---- edges.c */
bool is_division(Node node); /* of integers, for its quotient or its remainder */
bool is_remainder(Node node);
/* The set of the stage's nodes that hold a check or a gather. */
Map find_irregular(const Plan *plan, Stage *stage);
/* The nodes in the indices of its gathers, and in the conditions that guard them. */
Nodes indexing_nodes(const Plan *plan, Stage *stage);
/* An edge is a < or <= between affine nodes. It has an outcome where that outcome's slack is at least 0, if
 * the slacks of its operands are too, so that they do not wrap. */
bool is_edge(Node test);
Node edge_slack(Node edge, bool truth);
Nodes operand_slacks(Node edge);
/* The first index along the axis at which a test has its other outcome, or NULL. It may lie outside the axis.
 */
Node turning_point(Node test, Node axis);
/* Has the stage assume that outcome all over its space, and gives it; or gives the edge if that cannot be. */
Node assume_edge(const Plan *plan, Stage *stage, Node edge, bool truth);

/* ---- split.c */
/* Adds a kernel of a plan that speculates to the list. If a test parts off the end of an axis, as in
 * y[j] = j < r ? f(x) : x[j], and what comes before has halves of its own, it adds a kernel for each part. An
 * end that would only store the values that are there already is left out. */
void peel_tail(Plan *plan, Stage *stage, Stages *stages);

/* ---- halos.c */
/* Rewrites a kernel to be right only inside the halo that it returns, which is 0 but along the `cut` axes. */
Nodes find_halo(const Plan *plan, Stage *interior, Nodes cut);

/* ---- accesses.c */
/* Is buffer[at] affine in the axes, and in range wherever the facts hold? */
bool is_regular(const Plan *plan, Facts facts, Nodes axes, const Buffer *buffer, Nodes at);
/* The same for the place of an update, which the plan may assume to be in range if its condition allows. */
bool stores_regularly(Plan *plan, const Stage *stage, Buffer *target, Nodes at, Node condition);
/* Chooses one kernel's accesses, given facts that hold all over its body. Returns how many gathers remain. */
int make_accesses(const Plan *plan, Stage *stage, Facts facts);
/* The same count, but the kernel stays as it is. */
int count_gathers(const Plan *plan, const Stage *stage, Facts facts);

/* The variable for the offset of the buffer's batch element, which is added to the loads if need be. */
Node batch_offset(Accesses *loads, Buffer *buffer);

/* ---- parts.c */
/* What a chain of fields and elements is a part of. */
Node whole_of(Node node);
/* The byte at which such a part starts, if an access can load it; else NULL. */
Node affine_byte(Nodes axes, Node node);
/* The expressions that may use the loads of the body or the epilogue. */
Nodes users_of_loads(Stage *stage, bool epilogue);
void drop_unused_loads(Accesses *loads, Nodes users);
/* At least how many more accesses it may have. */
int spare_accesses(const Stage *stage);

/* ---- index32.c */
/* Whether one of the stage's stores may go to the operand's memory. */
bool may_overwrite(const Plan *plan, const Stage *stage, const Operand *read);

/* ---- row_gathers.c */
/* Would a kernel whose accesses are not chosen yet gather nothing but whole rows? */
bool gathers_only_rows(const Plan *plan, const Stage *stage);

/* ---- interior.c and index32.c: what each kind of specialisation may assume. */
Facts interior_facts(const Stage *stage, Nodes halo);
/* The slacks, with indices that range over the interior alone in place of the axes. */
Nodes inside_halo(const Stage *stage, Nodes halo, Nodes slacks);
Facts index32_facts(const Stage *specialised);

#endif
