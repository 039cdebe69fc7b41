/* The launch of fused passes that use a scan (kgen/kernel/cuda/row_scans.h). A team is at most a warp, so
 * long rows must be many. */
#include "kernels/cuda/planner.h"

enum {
    SECTOR_TEAM_BITS = 3,   /* log2 of the fewest threads whose loads fill a sector */
    SHORT_ROW_TILES = 4,    /* of a warp. So short a row takes no longer than a launch */
    LONGEST_ROW_TILES = 64, /* whose totals the scan adds in sequence. This bounds the rounding error */
};

static void plan_row_scans(kg_cuda_launch *l) {
    const kg_space *space = &l->space;
    int vector_bits = kg_log2(l->shape->vectors);
    int widest = kg_max_int(0, kg_min_int(KG_CUDA_WARP_BITS, kg_log2(space->inner_size) - vector_bits));
    int team_bits = kg_widen_teams(l, kg_min_int(SECTOR_TEAM_BITS, widest), widest);
    while (team_bits < widest && space->inner_size >> (team_bits + vector_bits) > LONGEST_ROW_TILES / 4)
        team_bits++;
    kg_cut_teams(l, team_bits, l->shape->thread_bits);
    kg_cut_inner(l, 0, team_bits, true);
    bool has_many_rows =
        space->outer_size >= kg_multiprocessors(l) * KG_BUSY_THREADS / 2 >> KG_CUDA_WARP_BITS;
    l->too_large |= l->plan.inner.tiles > (has_many_rows ? LONGEST_ROW_TILES : SHORT_ROW_TILES) ||
                    kg_folds_columns(l->stage, space);
}

static bool row_scans_fit(const kg_call *call, const kg_stage *stage) {
    kg_cuda_launch launch;
    kg_plan_launch(&launch, call, stage, NULL);
    return !launch.too_large;
}

const struct kg_cuda_driver kg_cuda_row_scans_driver = {
    .run = kg_cuda_run_kernel, .plan = plan_row_scans, .fits = row_scans_fit};
