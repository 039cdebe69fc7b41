/* The launch of a reduction of gathered rows over ranges that neighbours share, and the choice between that
 * and the general kernel, KG_WHEN_RANGES_SHARED. */
#include "kernels/cuda/planner.h"

enum {
    SHORTEST_ROW = 8,
    /* The longest range that one gang takes alone: if all gangs have ranges of their own, and if not. */
    LONGEST_AMONG_MANY = 256,
    LONGEST_AMONG_FEW = 16
};

/* log2 of the threads that take neighbouring vectors of a row. */
static int gang_bits(const kg_space *space, const kg_cuda_shape *shape) {
    int64_t vectors = kg_ceil_shift(space->axes[space->outer_rank - 1].capacity, kg_log2(shape->lanes));
    return kg_min_int(KG_CUDA_WARP_BITS, kg_log2(vectors));
}

/* If ranges are few, only some gangs of a block have one, and the others help. */
static void plan_row_segments(kg_cuda_launch *l) {
    int gang = gang_bits(&l->space, l->shape), bits = l->shape->thread_bits;
    while (bits > gang && l->space.outer_size / l->shape->lanes >> bits < kg_busy_blocks(l)) bits--;
    kg_cut_group(l, (kg_cut){.bits = bits,
                             .vectors = 1,
                             .lanes = l->shape->lanes,
                             .ordered = true,
                             .spared_bits = bits - gang});
    l->team.team_mask = l->grid.threads - (1u << bits);
    l->team.longest_range = l->team.team_mask ? LONGEST_AMONG_FEW : LONGEST_AMONG_MANY;
    l->grid.blocks_x = l->plan.outer.tiles;
}

/* With too few ranges to occupy the device, the general kernel is better, since it also cuts each range. */
static bool suits(const kg_call *call, const kg_stage *stage) {
    kg_space space;
    kg_resolve_space(call, stage, NULL, &space);
    const kg_cuda_shape *shape = kg_shape_of(stage);
    int last = space.outer_rank - 1;
    return last > 0 && space.axes[last].capacity >= SHORTEST_ROW && !kg_keys_move(stage, &space, last) &&
           space.outer_size / shape->lanes >> gang_bits(&space, shape) >=
               call->scope->gpu->multiprocessors / 2;
}

static kg_status run_versions(const kg_call *call, const kg_plan_node *choice) {
    const kg_stage *preferred = choice->children[KG_PREFERRED].stage;
    return kg_cuda_run_stage(call, suits(call, preferred) ? preferred : choice->children[KG_FALLBACK].stage,
                             NULL);
}

const struct kg_cuda_driver kg_cuda_row_segments_driver = {
    .run = kg_cuda_run_kernel, .run_versions = run_versions, .plan = plan_row_segments};
