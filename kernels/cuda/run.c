/* Launches a generated kernel. It has the launch planned, packs the plan, the strides and the environment
 * into the kernel's one parameter, and queues the kernel. */
#include "kernels/cuda/launch.h"
#include "runtime/core/error.h"
#include <string.h>

enum {
    SMALL_SPACE = 2048, /* elements for each multiprocessor, which can have a thread for each at once */
    LONGEST_SHARE = 16, /* elements of a halo for each thread of its interior */
    LOOP_COST = 100,    /* the least of a body with a loop */
    SHORTEST_ALIGNED_ROW = 2048 /* of an interior */
};

static const struct kg_cuda_kernels *kernels_of(const kg_stage *stage) { return stage->cuda; }

/* The space's number for an axis that either the outer or the inner tiling has; -1 if neither has it. */
static int space_axis(const kg_cuda_launch *l, int outer_axis, int inner_axis) {
    return inner_axis >= 0 ? l->space.outer_rank + inner_axis : outer_axis;
}

/* Notes which groups move in whole vectors. An epilogue has lanes only where they lie along its own axes. */
static void find_vectors(kg_cuda_launch *l, int lane_axis, bool adjacent) {
    int count = l->space.access_count, with_lanes = l->stage->load_count + l->stage->store_count;
    if (l->stage->kind == KG_STAGE_SCAN || l->plan.outer.lane_axis >= 0) with_lanes = count;
    kg_vector_groups body = {0, 0}, epilogue = {0, 0};
    if (adjacent) body = kg_find_vectors(l, 0, with_lanes, lane_axis, l->lanes);
    if (with_lanes < count) epilogue = kg_find_vectors(l, with_lanes, count, lane_axis, 1);
    l->plan.vectorised = body.vectorised | epilogue.vectorised;
    l->plan.interleaved = body.interleaved | epilogue.interleaved;
}

/* Fills in the addresses and the table of strides that plan.h describes. */
static void describe_accesses(kg_cuda_launch *l, int64_t *bases, int64_t *rows) {
    const kg_space *space = &l->space;
    const kg_cuda_tiling *outer = &l->plan.outer, *inner = &l->plan.inner;
    int lane_axis = space_axis(l, outer->lane_axis, inner->lane_axis);
    int vector_axis = space_axis(l, outer->vector_axis, inner->vector_axis);
    int64_t lane_distance = INT64_C(1) << (outer->lane_bits + inner->lane_bits);
    int64_t vector_distance = INT64_C(1) << (outer->vector_bits + inner->vector_bits);
    ptrdiff_t count = l->shape->columns;

    for (int k = 0; k < space->access_count; k++) {
        const kg_space_access *s = &space->accesses[k];
        bases[k] = s->base;
        if (l->kernels->accesses[k].rank) continue;
        int64_t *column = rows + l->kernels->accesses[k].column;
        column[KG_CUDA_LANE_STEP * count] = lane_axis < 0 ? 0 : s->strides[lane_axis] * lane_distance;
        column[KG_CUDA_VECTOR_STEP * count] = vector_axis < 0 ? 0 : s->strides[vector_axis] * vector_distance;
        for (int a = 0; a < space->outer_rank + space->inner_rank; a++)
            column[(KG_CUDA_STRIDES + kg_parameter_axis(l, a)) * count] = s->strides[a];
    }
    find_vectors(l, lane_axis, lane_distance == 1);
}

/* Fills in a kernel's parameter as far as the environment, and returns where that ends. */
static char *pack_parameter(kg_cuda_launch *l, int64_t *parameter) {
    int axis_count = l->shape->outer_axes + l->shape->inner_axes;
    kg_cuda_axis *axes = (kg_cuda_axis *)((kg_cuda_plan *)parameter + 1);
    int64_t *bases = (int64_t *)(axes + axis_count), *rows = bases + kg_max(1, l->space.access_count);
    int64_t *environment = rows + (ptrdiff_t)(KG_CUDA_STRIDES + axis_count) * l->shape->columns;

    describe_accesses(l, bases, rows);
    memcpy(parameter, &l->plan, sizeof l->plan);
    for (int a = 0; a < l->space.outer_rank + l->space.inner_rank; a++)
        memcpy(&axes[kg_parameter_axis(l, a)], &l->axes[a], sizeof *axes);
    kg_fill_environment(l->call, l->stage, environment);
    return (char *)(environment + (l->stage->environment_size + 7) / 8);
}

static kg_status launch_planned(kg_cuda_launch *l, void *scratch) {
    const kg_call *call = l->call;
    if (l->too_large)
        return kg_fail(KG_ERR_SHAPE, "%s: %s has too many elements for one launch", call->op->name,
                       l->stage->name);
    if (l->grid.blocks_x == 0) return KG_OK;

    int64_t parameter[l->shape->parameter_bytes / sizeof(int64_t)];
    char *team = pack_parameter(l, parameter);
    if (l->look_back_words) {
        l->team.look_back_status = call->look_back_status->words;
        l->team.epoch = kg_look_back_next_epoch(call->look_back_status);
    }
    if (l->kernels->driver->launch) return l->kernels->driver->launch(l, scratch, parameter, team);
    if (l->stage->kind != KG_STAGE_MAP) memcpy(team, &l->team, sizeof l->team);
    if (!l->second_kernel) return kg_launch(call->scope, l->kernel, l->grid, parameter);
    KG_TRY(kg_launch(call->scope, l->kernel, l->grid, parameter));
    l->grid.blocks_x = l->team.blocks.value;
    return kg_launch(call->scope, l->second_kernel, l->grid, parameter);
}

kg_cuda_needs kg_cuda_kernel_needs(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = &kernels_of(stage)->shape;
    if (!shape->look_back_words && !shape->locks && !shape->swaps_words && !shape->contends &&
        !kernels_of(stage)->table_kernel)
        return (kg_cuda_needs){0, 0};
    kg_cuda_launch launch;
    kg_plan_launch(&launch, call, stage, NULL);
    return (kg_cuda_needs){launch.scratch_bytes, launch.look_back_words};
}

static kg_status run_part(const kg_call *call, const kg_stage *stage, const kg_box *box, bool follows_halo,
                          void *scratch) {
    kg_cuda_launch launch;
    kg_plan_launch(&launch, call, stage, box);
    launch.plan.follows_halo = follows_halo;
    return launch_planned(&launch, scratch);
}

kg_status kg_cuda_run_kernel(const kg_call *call, const kg_stage *stage, void *scratch) {
    return run_part(call, stage, NULL, false, scratch);
}

/* Widens the halo before a long row, so that the interior's stores fill whole cache lines. */
static void align_interior(const kg_stage *stage, kg_box *boxes, int count) {
    int last = stage->outer_rank - 1;
    if (last < 0 || boxes[0].end[last] - boxes[0].begin[last] < SHORTEST_ALIGNED_ROW) return;
    int64_t begin = boxes[0].begin[last];
    boxes[0].begin[last] = kg_ceil_shift(begin, KG_CUDA_WARP_BITS) << KG_CUDA_WARP_BITS;
    for (int b = 1; b < count; b++)
        if (boxes[b].end[last] == begin) boxes[b].end[last] = boxes[0].begin[last];
}

/* Runs the general version over the boxes after the first, or with none over the whole space. */
static kg_status run_halo(const kg_call *call, const kg_stage *general, const kg_box *boxes, int count) {
    kg_cuda_launch launch;
    kg_plan_launch(&launch, call, general, NULL);
    /* A small space, or one with a loop at each element, is fastest as all halo. */
    bool is_thin = count || general->cost >= LOOP_COST ||
                   launch.space.outer_size <= (int64_t)call->scope->gpu->multiprocessors * SMALL_SPACE;
    if ((is_thin && kg_plan_halo(&launch, count ? &boxes[0] : NULL)) || !count)
        return launch_planned(&launch, NULL);
    for (int b = 1; b < count; b++) KG_TRY(run_part(call, general, &boxes[b], false, NULL));
    return KG_OK;
}

/* Has the blocks of an interior of windows share out its halo, in one launch. False, with nothing done, if
 * they cannot. */
static bool run_pair(const kg_call *call, const kg_plan_node *choice, const kg_box *box, kg_status *status) {
    const kg_stage *general = choice->children[KG_FALLBACK].stage;
    if (!kernels_of(general)->paired_kernel) return false;
    kg_cuda_launch interior, halo;
    kg_plan_launch(&interior, call, choice->children[KG_PREFERRED].stage, box);
    kg_plan_launch(&halo, call, general, NULL);
    if (interior.kernel != interior.kernels->short_kernel || interior.too_large || !kg_plan_halo(&halo, box))
        return false;
    halo.plan.outer.tiles_per_slice = (halo.plan.outer.tiles - 1) / interior.grid.blocks_x + 1;
    if (halo.plan.outer.tiles_per_slice > LONGEST_SHARE * interior.grid.threads) return false;
    size_t first_words = interior.shape->parameter_bytes / sizeof(int64_t);
    int64_t both[first_words + halo.shape->parameter_bytes / sizeof(int64_t)];
    memcpy(pack_parameter(&interior, both), &interior.team, sizeof interior.team);
    pack_parameter(&halo, both + first_words);
    *status = kg_launch(call->scope, halo.kernels->paired_kernel, interior.grid, both);
    return true;
}

/* A halo is too small to fill the device, so it goes first, and the interior starts while it runs. */
kg_status kg_cuda_run_kernel_versions(const kg_call *call, const kg_plan_node *choice) {
    const kg_stage *general = choice->children[KG_FALLBACK].stage;
    kg_box boxes[KG_MAX_BOXES];
    int count = kg_version_boxes(call, choice, kg_smallest_interior(call, general), boxes);
    if (count > 1) align_interior(general, boxes, count);
    kg_status status;
    if (count > 1 && run_pair(call, choice, &boxes[0], &status)) return status;
    if (count != 1) KG_TRY(run_halo(call, general, boxes, count));
    if (count == 0) return KG_OK;
    return run_part(call, choice->children[KG_PREFERRED].stage, &boxes[0], count > 1, NULL);
}
