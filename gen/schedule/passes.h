/* The planner's passes, in the order in which driver/passes.c runs them. Each has a file that opens with its
 * method. */
#ifndef KGEN_SCHEDULE_PASSES_H
#define KGEN_SCHEDULE_PASSES_H
#include "schedule/plan.h"

/* These leave a root that is a sequence of stages. */
void fuse_arrays(Plan *plan);
void lower_arrays(Plan *plan);
void hoist_loops(Plan *plan);
void simplify_stages(Plan *plan);
void add_snapshots(Plan *plan);
void check_limits(Plan *plan); /* reports errors */
void prune_stages(Plan *plan);
void merge_stages(Plan *plan);
void narrow_accumulators(Plan *plan);

/* From here on it may hold choices. */
void fuse_rows(Plan *plan);
void find_in_place(Plan *plan);
void split_maps(Plan *plan);
void find_lifetimes(Plan *plan);
void version_interiors(Plan *plan);
void version_index32(Plan *plan);
void choose_accesses(Plan *plan);
void plan_devices(Plan *plan);

#endif
