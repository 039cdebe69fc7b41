/* The launch of a kernel that rescales (kgen/kernel/cuda/rescaling.h). It tells the axes apart by the loads
 * that do not move along them, and puts them in the kernel's order. */
#include "kernels/cuda/planner.h"
#include "runtime/core/error.h"
#include <string.h>

enum {
    HOPPER = 90,
    FIRST_WITH_TENSOR_CORES = 80,
    LONGEST_AXIS = 1 << 30,
    FEW_KEYS = 256,     /* which take less time than the further launches of the fallback */
    MOST_CHECKS = 32,   /* blocks that look through one problem's values */
    CHECKED_KEYS = 256, /* by each of those, at least */
    ROWS = 0,
    COLUMNS = 1
};

static bool ignore(const kg_cuda_launch *l, uint32_t loads, int axis) {
    for (int k = 0; k < l->stage->load_count; k++)
        if (loads >> k & 1 && l->space.accesses[k].strides[axis]) return false;
    return true;
}

static void swap_axes(kg_space *space, int a, int b) {
    kg_extent extent = space->axes[a];
    space->axes[a] = space->axes[b];
    space->axes[b] = extent;
    for (kg_space_access *access = space->accesses; access < space->accesses + space->access_count;
         access++) {
        int64_t stride = access->strides[a];
        access->strides[a] = access->strides[b];
        access->strides[b] = stride;
    }
}

/* Of the outer axes from `place` on that the loads ignore, moves the longest there. */
static bool choose_axis(kg_cuda_launch *l, int place, uint32_t loads) {
    int best = -1;
    for (int a = place; a < l->space.outer_rank; a++)
        if (ignore(l, loads, a) && (best < 0 || l->space.axes[a].capacity >= l->space.axes[best].capacity))
            best = a;
    if (best >= 0) swap_axes(&l->space, place, best);
    return best >= 0;
}

/* Broadcast inputs can merge the two inner axes, or make them look alike. */
static bool order_axes(kg_cuda_launch *l) {
    const kg_cuda_rescaling *all = &l->kernels->tiles->rescaling;
    const uint32_t *loads = all->operand_loads;
    int inner = l->space.outer_rank;
    if (l->space.inner_rank != 2) return false;
    bool is_key_axis[2];
    for (int a = 0; a < 2; a++)
        is_key_axis[a] = ignore(l, loads[KG_QUERIES], inner + a) &&
                         ignore(l, loads[KG_VALUES] | all->score_loads, inner + !a);
    if (is_key_axis[0] == is_key_axis[1]) return false;
    if (is_key_axis[1]) swap_axes(&l->space, inner, inner + 1);
    return choose_axis(l, ROWS, loads[KG_KEYS] | loads[KG_VALUES] | all->fixed_loads) &&
           (!all->has_values ||
            choose_axis(l, COLUMNS, loads[KG_QUERIES] | loads[KG_KEYS] | all->score_loads));
}

/* Whether its blocks would leave so little of the device idle that they beat the fallback. */
static bool pays(const kg_cuda_launch *l, const kg_cuda_tile *tile, int64_t rows, int64_t blocks) {
    int64_t room = kg_divide_up(blocks, kg_multiprocessors(l)) * kg_multiprocessors(l) * tile->sides[KG_ROWS];
    return (double)rows >= 0.2 * tile->step_cost * (double)room ||
           (l->space.axes[l->space.outer_rank].capacity <= FEW_KEYS && blocks <= kg_multiprocessors(l));
}

/* It leaves no kernel if the call does not suit one. */
static void plan_rescaling(kg_cuda_launch *l) {
    const struct kg_cuda_tiles *tiles = l->kernels->tiles;
    const kg_cuda_rescaling *all = &tiles->rescaling;
    const kg_gpu_properties *gpu = l->call->scope->gpu;
    const kg_space *space = &l->space;
    if (!space->inner_size || space->outer_size == INT64_MAX || !order_axes(l)) return;
    int64_t rows = space->axes[ROWS].capacity, columns = all->has_values ? space->axes[COLUMNS].capacity : 1;
    int64_t keys = space->axes[space->outer_rank].capacity, problems = space->outer_size / rows / columns;
    int64_t width = kg_max(columns, space->axes[space->outer_rank + 1].capacity);
    const kg_cuda_tile *tile = &tiles->shapes[width > tiles->shapes[0].sides[KG_COLUMNS]];
    int64_t row_tiles = kg_divide_up(rows, tile->sides[KG_ROWS]);
    int64_t checks =
        all->has_values && all->mask_count ? kg_min(MOST_CHECKS, kg_divide_up(keys, CHECKED_KEYS)) : 0;
    uint32_t shared_bytes = gpu->capability == HOPPER ? tile->hopper_shared_bytes : tile->shared_bytes;
    if (width > tile->sides[KG_COLUMNS] || kg_max(rows, keys) > LONGEST_AXIS ||
        problems > KG_MAX_TILES / kg_max(row_tiles, checks) || shared_bytes > gpu->shared_per_block ||
        (tile->step_cost < 1 && gpu->capability < FIRST_WITH_TENSOR_CORES) ||
        !pays(l, tile, problems * rows, problems * row_tiles))
        return;

    for (int a = 0; a < space->outer_rank + space->inner_rank; a++)
        l->axes[a] = (kg_cuda_axis){
            space->axes[a], .tiles = kg_divisor((uint32_t)(a == ROWS ? row_tiles : space->axes[a].capacity))};
    l->lanes = columns % KG_CUDA_RESULT_LANES ? 1 : KG_CUDA_RESULT_LANES;
    l->plan.outer =
        (kg_cuda_tiling){space->outer_rank, .lane_axis = l->lanes > 1 ? COLUMNS : -1, .vector_axis = -1};
    l->team.rounds = (uint32_t)checks;
    l->scratch_bytes = (size_t)(problems * checks);
    l->kernel = tile->kernel;
    l->grid = (kg_launch_shape){(uint32_t)(problems * row_tiles), 1, (uint32_t)tile->threads, shared_bytes,
                                l->grid.early};
}

static bool rescaling_fits(const kg_call *call, const kg_stage *stage) {
    for (int slot = 0; slot < call->variant->length_count; slot++)
        if (call->lengths[slot].count) return false;
    if (call->batch.count) return false;
    kg_cuda_launch launch;
    kg_plan_launch(&launch, call, stage, NULL);
    return launch.kernel != NULL;
}

static kg_status launch_rescaling(kg_cuda_launch *l, char *scratch, const void *parameter, char *rest) {
    l->team.target.base = (int64_t)(intptr_t)scratch;
    memcpy(rest, &l->team, sizeof l->team);
    if (l->scratch_bytes) {
        kg_launch_shape grid = {(uint32_t)l->scratch_bytes, 1, 1u << l->shape->thread_bits,
                                .early = l->grid.early};
        KG_TRY(kg_launch(l->call->scope, l->kernels->tiles->helper_kernel, grid, parameter));
    }
    return kg_launch(l->call->scope, l->kernel, l->grid, parameter);
}

static kg_cuda_needs rescaling_needs(const kg_call *call, const kg_stage *stage) {
    kg_cuda_launch launch;
    kg_plan_launch(&launch, call, stage, NULL);
    return (kg_cuda_needs){launch.scratch_bytes, 0};
}

static kg_cuda_needs rescaling_needs_bound(const kg_call *call, const kg_stage *stage) {
    int64_t keys = kg_call_extent(call, stage->axes[stage->outer_rank]).capacity;
    int64_t checks = kg_min(MOST_CHECKS, kg_divide_up(keys, CHECKED_KEYS));
    return (kg_cuda_needs){
        (size_t)kg_min(KG_MAX_TILES,
                       kg_length_product(checks, kg_group_capacity(call, stage, KG_BATCH_OUTER))),
        0};
}

const struct kg_cuda_driver kg_cuda_rescaling_driver = {.run = kg_cuda_run_kernel,
                                                        .needs = rescaling_needs,
                                                        .needs_bound = rescaling_needs_bound,
                                                        .plan = plan_rescaling,
                                                        .launch = launch_rescaling,
                                                        .fits = rescaling_fits};
