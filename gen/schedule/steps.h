/* What the passes that reorder and fuse a plan's steps share. */
#ifndef KGEN_SCHEDULE_STEPS_H
#define KGEN_SCHEDULE_STEPS_H
#include "schedule/planner.h"

/* Steps further apart are not fused, so that planning a long op takes linear time. */
enum { FURTHEST_BACK = 32 };
/* That fusion may give a kernel. One that is read and written counts twice. */
enum { MAX_ARRAYS = 40 };

/* A child of the root. */
typedef struct PlanStep {
    PlanNode *node;
    Stages stages;
    BufferUses uses;
    int arrays;
} PlanStep;
typedef LIST(PlanStep) PlanSteps;

/* The steps that must run before the one at `last`, by their distance from it. Start with {last}. */
typedef struct Ancestors {
    int last, traced;
    bool is_ancestor[FURTHEST_BACK + 1];
    int through[FURTHEST_BACK + 1]; /* the distance of a nearer ancestor that depends on this one, or 0 */
} Ancestors;

/* ---- steps.c */
PlanStep step_of(PlanNode *node);
PlanSteps steps_of(const Plan *plan);
void set_steps(Plan *plan, PlanSteps steps);
/* Does it read the very version of an array that the writer writes, or else another version of it? */
bool reads_version(PlanStep reader, PlanStep writer, bool is_same);
bool depends_on(PlanStep later, PlanStep earlier);
/* Of the arrays that both use, one with the most axes; or NULL. */
const Buffer *shared_array(PlanStep a, PlanStep b);
/* A step that must run after the one at `first` and before the last, or NULL. */
const PlanStep *step_between(const PlanSteps *steps, Ancestors *ancestors, int first);
/* If there is none, these move the two next to each other, and give the place of the first. The second
 * replaces them by one. */
int bring_together(PlanSteps *steps, Ancestors *ancestors, int first);
int join_steps(PlanSteps *steps, Ancestors *ancestors, int first, PlanNode *joined);

/* ---- join.c */
int count_arrays(BufferUses uses);
/* A kernel that does the work of both; or NULL, and then the reason. */
Stage *joined_kernel(Stage *earlier, Stage *later, const char **reason);
/* The kernel, which only stores, over the same axes as `model`; or NULL if its lengths are others. */
Stage *aligned_with(Stage *kernel, Stage *model);

/* ---- hosts.c */
/* Can a skeleton run the sinks of `guest` together with those of `host`, in the host's space? The two have
 * the same axes, but may divide them into outer and inner ones differently. */
bool can_host(const Stage *host, const Stage *guest);

/* ---- partial.c */
/* Cuts each reduction of that rank in two, if the first part could then share a pass. True if it cut any. */
bool reduce_in_two_levels(Plan *plan, int rank);

/* ---- rows.c */
/* Turns each run of kernels of that rank along the same rows into one choice. */
void fuse_rows(Plan *plan, int rank);
bool starts_a_run(Stage *stage);
/* Each phase computes again what it needs of the earlier ones, so a body must have no loop or effect. */
bool can_repeat_body(Stage *stage);
/* Each reduction takes the earliest phase that it can, and the body's stores the one after the last. */
void assign_phases(Stage *fused);
/* Of all its accumulators. */
int64_t state_bytes(const Stage *stage);

/* ---- row_scans.c */
/* Joins the step at `last` to an earlier scan, if it reduces that one's results along the same rows. */
bool fuse_scan(PlanSteps *steps, int last, int rank);

/* ---- mixed_order.c */
/* Joins the step at `last` to an earlier one, if one goes along the rows and the other down the columns. */
bool mix_orders(PlanSteps *steps, int last, int rank);

#endif
