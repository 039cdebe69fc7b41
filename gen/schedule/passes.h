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
void strip_mine(Plan *plan);
void assume_in_range(Plan *plan);
void pad_operands(Plan *plan);
void tabulate_bytes(Plan *plan);
void hoist_invariants(Plan *plan);
void order_stages(Plan *plan);
void add_snapshots(Plan *plan);
void check_limits(Plan *plan); /* reports errors */
void prune_stages(Plan *plan);

/* From here on it may hold choices. */
void merge_stages(Plan *plan);
void find_in_place(Plan *plan);
void split_maps(Plan *plan);
void fuse_by_rescaling(Plan *plan);
void find_lifetimes(Plan *plan);
void version_interiors(Plan *plan);
void version_index32(Plan *plan);
void choose_accesses(Plan *plan);
void load_parts(Plan *plan);
void find_contractions(Plan *plan);
void gather_rows(Plan *plan);
/* `plans` maps each program to its plan. */
void drop_idle_speculation(Program *general, const Map *plans);
void plan_devices(Plan *plan);
void find_chains(Plan *plan);
void find_gpu_chains(Plan *plan);

/* sizes.c. A finished plan for an alternative to that of `stored`, or NULL if none is worth having.
 * `run_passes` runs all of the above on a new plan, and gives false if that is past a limit. */
Plan *plan_with_less_stored(const Plan *stored, Device device, bool (*run_passes)(Plan *plan));
/* Likewise for one that should replace it. */
Plan *plan_that_always_wins(const Plan *stored, bool (*run_passes)(Plan *plan));

#endif
