/* The two launches of reductions of mixed order (kgen/kernel/cuda/mixed_order.h). The first has few blocks,
 * each of which takes many rows, since every block leaves a total for each column. */
#include "kernels/cuda/planner.h"
#include "runtime/core/error.h"
#include <string.h>

enum {
    MOST_TILES = 64,        /* whose terms a thread adds in sequence. This bounds the rounding error */
    STATIC_SHARED = 8 << 10 /* bytes, at most, that the kernel has besides the partial totals */
};

static int64_t longest_row(const kg_cuda_shape *shape) {
    return INT64_C(1) << (kg_element_bits(shape) + shape->thread_bits);
}

static size_t totals_bytes(const kg_cuda_shape *shape, int64_t blocks, int64_t columns) {
    return (size_t)kg_length_product(blocks, columns * shape->column_bytes);
}

static void plan_mixed_order(kg_cuda_launch *l) {
    const kg_space *space = &l->space;
    /* A thread would spend most of its time on the padding of a very short row. */
    if (space->inner_rank != 1 || kg_log2(space->inner_size) < kg_element_bits(l->shape) ||
        kg_folds_columns(l->stage, space) || !kg_plan_row_teams(l)) {
        l->too_large = true;
        return;
    }
    int64_t tiles = l->plan.outer.tiles;
    int64_t resident = kg_min(kg_multiprocessors(l) * KG_BUSY_THREADS / l->grid.threads, KG_MAX_SPLIT_BLOCKS);
    l->grid.blocks_x = (uint32_t)kg_min(tiles, resident * ((tiles - 1) / (resident * MOST_TILES) + 1));
    l->grid.shared_bytes = l->grid.threads * (uint32_t)l->shape->partial_bytes;
    l->team.blocks = kg_divisor(l->grid.blocks_x);
    l->scratch_bytes = totals_bytes(l->shape, l->grid.blocks_x, space->inner_size);
    l->too_large |= l->grid.shared_bytes + STATIC_SHARED > l->call->scope->gpu->shared_per_block;
}

static kg_status launch_mixed_order(kg_cuda_launch *l, char *scratch, const void *parameter, char *rest) {
    l->team.target.base = (int64_t)(intptr_t)scratch;
    memcpy(rest, &l->team, sizeof l->team);
    KG_TRY(kg_launch(l->call->scope, l->kernel, l->grid, parameter));
    kg_launch_shape grid = {(uint32_t)kg_ceil_shift(l->space.inner_size, KG_CUDA_WARP_BITS), 1,
                            1u << l->shape->thread_bits, .early = l->grid.early};
    return kg_launch(l->call->scope, l->kernels->columns_kernel, grid, parameter);
}

static bool mixed_order_fits(const kg_call *call, const kg_stage *stage) {
    kg_cuda_launch launch;
    kg_plan_launch(&launch, call, stage, NULL);
    return launch.grid.blocks_x && !launch.too_large;
}

static kg_cuda_needs mixed_order_needs_bound(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = kg_shape_of(stage);
    int64_t rows = kg_group_capacity(call, stage, KG_BATCH_OUTER);
    int64_t columns = kg_min(kg_group_capacity(call, stage, KG_BATCH_INNER), longest_row(shape));
    int64_t blocks = kg_min(rows, rows / MOST_TILES + KG_MAX_SPLIT_BLOCKS);
    return (kg_cuda_needs){.scratch = totals_bytes(shape, blocks, columns)};
}

const struct kg_cuda_driver kg_cuda_mixed_order_driver = {.run = kg_cuda_run_kernel,
                                                          .needs = kg_cuda_kernel_needs,
                                                          .needs_bound = mixed_order_needs_bound,
                                                          .plan = plan_mixed_order,
                                                          .launch = launch_mixed_order,
                                                          .fits = mixed_order_fits};
