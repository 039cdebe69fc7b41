/* The launch of a kernel that rescales (kgen/kernel/cuda/rescaling.h). It tells the outer axes apart by the
 * loads that do not move along them, and puts them in the kernel's order. */
#include "kernels/cuda/planner.h"
#include "kernels/stage/contraction.h"
#include "runtime/core/error.h"
#include <string.h>

enum { ROWS, COLUMNS };      /* the first outer axes */
enum { DEPTH, KEYS, PAGES }; /* the inner ones */
enum {
    FIRST_WITH_TENSOR_CORES = 80,
    LONGEST_AXIS = 1 << 30,
    KEY_UNIT = 128,   /* a part of the keys is a multiple of this, and so of every tile */
    FEW_KEYS = 256,   /* which take about as long as a launch, or as starting and ending a block */
    MOST_CHECKS = 32, /* blocks that look through one problem's values */
    MOST_PARTS = 128,
    MOST_PARTIAL_RESULTS = 1 << 23
};

static const kg_cuda_rescaling *rescaling_of(const kg_cuda_launch *l) {
    return &l->kernels->tiles->rescaling;
}
static int inner(const kg_cuda_launch *l, int axis) { return l->space.outer_rank + axis; }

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

/* Adds one of length 1, and moves those from that place on. */
static void insert_axis(kg_space *space, int place) {
    int last = space->outer_rank + space->inner_rank;
    space->axes[last] = (kg_extent){1, NULL};
    for (int k = 0; k < space->access_count; k++) space->accesses[k].strides[last] = 0;
    for (int a = last; a > place; a--) swap_axes(space, a, a - 1);
    if (place < space->outer_rank)
        space->outer_rank++;
    else
        space->inner_rank++;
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

/* Whether the position along that axis of the stage moves along this one of the space. */
static bool is_stage_axis(const kg_cuda_launch *l, int own, int axis) {
    for (int k = 0; k < l->stage->load_count; k++)
        if (l->stage->accesses[k].kind == KG_ACCESS_INDEX && l->stage->accesses[k].operand == own &&
            l->space.accesses[k].strides[axis])
            return true;
    return false;
}

/* Axes of length 1 are gone, and the two of the keys may be one. */
static bool choose_depth(kg_cuda_launch *l) {
    int depth = inner(l, l->space.inner_rank - 1);
    while (depth >= inner(l, 0) && !is_stage_axis(l, l->stage->outer_rank, depth)) depth--;
    if (depth < inner(l, 0) || l->space.inner_rank < 2) return false;
    for (; depth > inner(l, DEPTH); depth--) swap_axes(&l->space, depth, depth - 1);
    if (l->space.inner_rank > PAGES) swap_axes(&l->space, inner(l, KEYS), inner(l, PAGES));
    if (l->space.inner_rank < l->stage->inner_rank) insert_axis(&l->space, inner(l, PAGES));
    return true;
}

static bool order_axes(kg_cuda_launch *l) {
    const kg_cuda_rescaling *all = rescaling_of(l);
    const uint32_t *loads = all->operand_loads;
    if (!choose_depth(l)) return false;
    if (!choose_axis(l, ROWS, loads[KG_KEYS] | loads[KG_VALUES] | all->fixed_loads))
        insert_axis(&l->space, ROWS);
    return !all->has_values || choose_axis(l, COLUMNS, loads[KG_QUERIES] | loads[KG_KEYS] | all->score_loads);
}

static bool has_rows_of_vectors(const kg_call *call, int operand, int64_t length) {
    const kg_operand *array = &call->operands[operand];
    int last = call->variant->operands[operand].rank - 1;
    uint64_t elements = (uint64_t)length;
    for (int d = 0; d < last; d++) elements |= (uint64_t)array->strides[d];
    for (int b = 0; b < call->batch_rank; b++) elements |= (uint64_t)array->batch_strides[b];
    return array->strides[last] == 1 &&
           (elements * (uint64_t)array->size | (uintptr_t)array->data) % KG_CUDA_VECTOR_BYTES == 0;
}

static void describe_operand(kg_cuda_launch *l, int which, int line_axis, int place_axis) {
    const kg_cuda_rescaling *all = rescaling_of(l);
    int copied = all->copied[which], gathered = all->gathered[which];
    int access = all->operand_loads[which] ? __builtin_ctz(all->operand_loads[which]) : 0;
    uint64_t line_step = kg_distance(l->stage, &l->space, access, line_axis);
    l->rescaled.transposed[which] =
        line_step && line_step < kg_distance(l->stage, &l->space, access, place_axis);
    l->rescaled.vectors[which] =
        copied >= 0 && kg_forms_vectors(&l->space, copied, &(kg_dimension){1, {(uint8_t)place_axis}, 0});
    if (gathered < 0) return;
    /* The kernel's columns may be another axis than the spec's, along which the position then stands still.
     */
    bool is_own_axis = which != KG_VALUES || is_stage_axis(l, l->stage->outer_rank - 2, place_axis);
    l->rescaled.arrays[which] = (int64_t)(intptr_t)l->call->operands[gathered].data;
    l->rescaled.vectors[which] =
        is_own_axis && has_rows_of_vectors(l->call, gathered, l->space.axes[place_axis].capacity);
}

static bool has_tensor_cores(const kg_cuda_tile *tile) { return tile->step_cost < 1; }

/* The narrowest that holds a line. The shapes with few rows come last. */
static const kg_cuda_tile *choose_tile(const kg_cuda_launch *l, int64_t rows, int64_t width) {
    const struct kg_cuda_tiles *all = l->kernels->tiles;
    const kg_gpu_properties *gpu = l->call->scope->gpu;
    const kg_cuda_tile *best = NULL;
    for (const kg_cuda_tile *tile = all->shapes; tile < all->shapes + all->shape_count; tile++) {
        if (width > tile->sides[KG_COLUMNS] || kg_tile_bytes_of(l, tile) > gpu->shared_per_block ||
            (has_tensor_cores(tile) && gpu->capability < FIRST_WITH_TENSOR_CORES))
            continue;
        if (!best || (rows <= tile->sides[KG_ROWS] && tile->sides[KG_ROWS] < best->sides[KG_ROWS]))
            best = tile;
    }
    return best;
}

/* Tensor cores keep up with memory even in a tile of one row, if its keys and values are copied. */
static bool beats_fallback(const kg_cuda_launch *l, const kg_cuda_tile *tile, int64_t rows, int64_t blocks) {
    const kg_cuda_rescaled_call *plan = &l->rescaled;
    bool copies = plan->vectors[KG_KEYS] && (plan->vectors[KG_VALUES] || !rescaling_of(l)->has_values);
    return 4 * rows >= tile->sides[KG_ROWS] || (has_tensor_cores(tile) && copies && plan->keys >= KEY_UNIT) ||
           (plan->keys <= FEW_KEYS && blocks <= kg_multiprocessors(l));
}

/* Estimates the time, in keys of one block, with each number of parts that just fills some waves of blocks.
 */
static int64_t choose_part_keys(const kg_cuda_launch *l, const kg_cuda_tile *tile, int64_t blocks,
                                int64_t most) {
    enum { MOST_WAVES = 4 };
    int64_t keys = l->rescaled.keys, wave = kg_multiprocessors(l) * tile->resident, best = 0,
            shortest = INT64_MAX;
    for (int64_t waves = 0; waves <= MOST_WAVES; waves++) {
        int64_t parts = kg_max(1, kg_min(most, waves * wave / blocks));
        int64_t each = kg_divide_up(keys, parts * KEY_UNIT) * KEY_UNIT;
        int64_t time = kg_divide_up(blocks * kg_divide_up(keys, each), wave) * (each + FEW_KEYS) +
                       (each < keys ? FEW_KEYS : 0);
        if (time < shortest) best = each, shortest = time;
    }
    return best;
}

static size_t partial_bytes(const kg_cuda_launch *l) {
    const kg_cuda_rescaled_call *plan = &l->rescaled;
    int64_t columns = rescaling_of(l)->has_values ? l->space.axes[COLUMNS].capacity : 0;
    return plan->parts > 1 ? (size_t)(l->space.outer_size / kg_max(1, columns) * (columns + 2)) *
                                 plan->parts * sizeof(float)
                           : 0;
}

/* It leaves no kernel if the call does not suit one. */
static void plan_rescaling(kg_cuda_launch *l) {
    const kg_cuda_rescaling *all = rescaling_of(l);
    const kg_space *space = &l->space;
    kg_cuda_rescaled_call *plan = &l->rescaled;
    if (!space->inner_size || space->inner_size == INT64_MAX || space->outer_size == INT64_MAX ||
        !order_axes(l))
        return;
    int64_t rows = space->axes[ROWS].capacity, columns = all->has_values ? space->axes[COLUMNS].capacity : 1;
    int64_t depth = space->axes[inner(l, DEPTH)].capacity, keys = space->inner_size / depth;
    int64_t problems = space->outer_size / rows / columns;
    const kg_cuda_tile *tile = choose_tile(l, rows, kg_max(columns, depth));
    if (!tile || kg_max(rows, keys) > LONGEST_AXIS) return;
    int64_t row_tiles = kg_divide_up(rows, tile->sides[KG_ROWS]), blocks = problems * row_tiles;
    /* With one tile of rows, checking the values would cost as much as using them. */
    int64_t checks = all->has_values && all->mask_count && row_tiles > 1
                         ? kg_min(MOST_CHECKS, kg_divide_up(keys, FEW_KEYS))
                         : 0;
    *plan = (kg_cuda_rescaled_call){.checks = (uint32_t)checks, .keys = (uint32_t)keys};
    describe_operand(l, KG_QUERIES, ROWS, inner(l, DEPTH));
    describe_operand(l, KG_KEYS, inner(l, KEYS), inner(l, DEPTH));
    describe_operand(l, KG_VALUES, inner(l, KEYS), COLUMNS);
    if (kg_length_product(problems, kg_max(row_tiles, checks)) > KG_MAX_TILES ||
        !beats_fallback(l, tile, rows, blocks))
        return;

    int64_t most_parts = kg_min(MOST_PARTS, MOST_PARTIAL_RESULTS / (problems * rows) / (columns + 2));
    plan->part_keys = (uint32_t)choose_part_keys(l, tile, blocks, most_parts);
    plan->parts = (uint32_t)kg_divide_up(keys, plan->part_keys);
    plan->results = (uint32_t)space->outer_size;
    for (int a = 0; a < space->outer_rank + space->inner_rank; a++)
        l->axes[a] = (kg_cuda_axis){
            space->axes[a], .tiles = kg_divisor((uint32_t)(a == ROWS ? row_tiles : space->axes[a].capacity))};
    l->lanes = columns % KG_CUDA_RESULT_LANES || plan->parts > 1 ? 1 : KG_CUDA_RESULT_LANES;
    l->plan.outer =
        (kg_cuda_tiling){space->outer_rank, .lane_axis = l->lanes > 1 ? COLUMNS : -1, .vector_axis = -1};
    l->scratch_bytes = partial_bytes(l) + (size_t)(problems * checks);
    l->kernel = tile->kernel;
    l->grid = (kg_launch_shape){(uint32_t)blocks, plan->parts, (uint32_t)tile->threads,
                                kg_tile_bytes_of(l, tile), .early = l->grid.early};
}

static bool rescaling_fits(const kg_call *call, const kg_stage *stage) {
    for (int slot = 0; slot < call->variant->length_count; slot++)
        if (call->lengths[slot].count) return false;
    if (call->batch.count) return false;
    kg_cuda_launch launch;
    kg_plan_launch(&launch, call, stage, NULL);
    return launch.kernel != NULL;
}

static kg_status launch_helper(const kg_cuda_launch *l, const void *kernel, int64_t blocks,
                               const void *parameter) {
    kg_launch_shape grid = {(uint32_t)blocks, 1, 1u << l->shape->thread_bits, .early = l->grid.early};
    return blocks ? kg_launch(l->call->scope, kernel, grid, parameter) : KG_OK;
}

static kg_status launch_rescaling(kg_cuda_launch *l, char *scratch, const void *parameter, char *rest) {
    kg_cuda_rescaled_call *plan = &l->rescaled;
    plan->partial_results = (int64_t)(intptr_t)scratch;
    plan->findings = plan->partial_results + (int64_t)partial_bytes(l);
    memcpy(rest, plan, sizeof *plan);
    KG_TRY(launch_helper(l, l->kernels->tiles->checks_kernel, (int64_t)(l->scratch_bytes - partial_bytes(l)),
                         parameter));
    KG_TRY(kg_launch(l->call->scope, l->kernel, l->grid, parameter));
    return launch_helper(l, l->kernels->tiles->parts_kernel,
                         plan->parts > 1 ? kg_ceil_shift(plan->results, l->shape->thread_bits) : 0,
                         parameter);
}

static kg_cuda_needs rescaling_needs(const kg_call *call, const kg_stage *stage) {
    kg_cuda_launch launch;
    kg_plan_launch(&launch, call, stage, NULL);
    return (kg_cuda_needs){launch.scratch_bytes, 0};
}

/* A row leaves at most three numbers for each of its results, in each part. */
static kg_cuda_needs rescaling_needs_bound(const kg_call *call, const kg_stage *stage) {
    int64_t depth = kg_max(1, kg_call_extent(call, stage->axes[stage->outer_rank]).capacity);
    int64_t units = kg_divide_up(kg_group_capacity(call, stage, KG_BATCH_INNER) / depth, KEY_UNIT);
    int64_t results = kg_group_capacity(call, stage, KG_BATCH_OUTER);
    int64_t partial = kg_min(MOST_PARTIAL_RESULTS, kg_length_product(3 * kg_min(MOST_PARTS, units), results));
    int64_t checks = kg_min(KG_MAX_TILES, kg_length_product(kg_min(MOST_CHECKS, units), results));
    return (kg_cuda_needs){(size_t)partial * sizeof(float) + (size_t)checks, 0};
}

const struct kg_cuda_driver kg_cuda_rescaling_driver = {.run = kg_cuda_run_kernel,
                                                        .needs = rescaling_needs,
                                                        .needs_bound = rescaling_needs_bound,
                                                        .plan = plan_rescaling,
                                                        .launch = launch_rescaling,
                                                        .fits = rescaling_fits};
