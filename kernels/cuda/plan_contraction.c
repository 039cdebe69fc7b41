/* The launch of a contraction (kgen/kernel/cuda/contraction.h). It estimates the time of each shape of tile,
 * with the depth whole and in parts, and of a plain reduction. Times are in the multiply-adds of one
 * multiprocessor's cores, of which it does about 200,000 in a microsecond. */
#include "kernels/cuda/planner.h"
#include "kernels/stage/contraction.h"
#include "runtime/core/error.h"

#include <string.h>

enum {
    SHORTEST_PART = 2 * KG_CUDA_DEPTH_UNIT,
    MOST_PARTIAL_TOTALS = 1 << 23,
    BUSY_THREADS = 256, /* on a multiprocessor. Fewer cannot hide their waits */
    RESULT_COST = 24,   /* of each element of a tile */
    BLOCK_COST = 300000,
    LAUNCH_COST = 500000,
    PARTS_PER_THREAD = 8 /* of the second kernel */
};

typedef struct choice {
    const kg_cuda_tile *tile;
    int64_t tiles, parts;
    double time;
} choice;

static bool is_pairwise(const kg_cuda_launch *l) { return l->kernels->tiles->shape_count == 1; }

static int64_t part_depth(int64_t depth, int64_t parts) {
    return kg_divide_up(kg_divide_up(depth, parts), KG_CUDA_DEPTH_UNIT) * KG_CUDA_DEPTH_UNIT;
}

static choice timed(const kg_cuda_launch *l, const kg_cuda_tile *tile, int64_t resident, int64_t tiles,
                    int64_t parts) {
    const int64_t depth = kg_min(l->space.inner_size, part_depth(l->space.inner_size, parts));
    parts = kg_divide_up(l->space.inner_size, depth);
    const int64_t blocks = kg_divide_up(tiles * parts, kg_multiprocessors(l)),
                  together = kg_min(blocks, resident);
    double each = (double)depth * tile->step_cost +
                  (double)RESULT_COST * tile->sides[KG_ROWS] * tile->sides[KG_COLUMNS];
    if (together * tile->threads < BUSY_THREADS) each *= 1.5;
    double time = (double)blocks * each + (double)(kg_divide_up(blocks, resident) * BLOCK_COST);
    if (parts > 1)
        time += LAUNCH_COST +
                (double)(2 * RESULT_COST * parts * l->space.outer_size) / (double)kg_multiprocessors(l);
    return (choice){tile, tiles, parts, time};
}

static choice fastest(const kg_cuda_launch *l, const kg_dimension *dimensions) {
    const struct kg_cuda_tiles *all = l->kernels->tiles;
    const kg_space *space = &l->space;
    choice best = {.time = (double)space->outer_size * (double)space->inner_size * all->untiled_cost /
                               (double)kg_multiprocessors(l) +
                           BLOCK_COST};
    for (const kg_cuda_tile *tile = all->shapes; tile < all->shapes + all->shape_count; tile++) {
        int64_t resident = kg_min(tile->resident, (int64_t)(l->call->scope->gpu->shared_per_block /
                                                            (kg_tile_bytes_of(l, tile) + 1)));
        int64_t tiles = dimensions[KG_PRODUCTS].size;
        for (int side = KG_ROWS; side <= KG_COLUMNS; side++)
            tiles = kg_length_product(tiles, kg_divide_up(dimensions[side].size, tile->sides[side]));
        if (!resident || tiles > KG_MAX_TILES) continue;
        int64_t most = kg_min(space->inner_size / SHORTEST_PART, MOST_PARTIAL_TOTALS / space->outer_size);
        for (int64_t filled = 0; filled <= resident; filled++) {
            choice next = timed(l, tile, resident, tiles,
                                kg_max(1, kg_min(most, filled * kg_multiprocessors(l) / tiles)));
            if (next.time < best.time) best = next;
        }
    }
    return best;
}

/* The bytes from one element of an access to the next along a dimension, or very many if it does not move. */
static uint64_t step_along(const kg_cuda_launch *l, int access, const kg_dimension *dimension) {
    uint64_t distance =
        dimension->rank ? kg_distance(l->stage, &l->space, access, dimension->axes[dimension->rank - 1]) : 0;
    return distance ? distance : UINT64_MAX;
}

/* Whether most of the bytes of the accesses in the mask lie closer along `a` than along `b`. */
static bool runs_along(const kg_cuda_launch *l, int first, uint64_t mask, const kg_dimension *a,
                       const kg_dimension *b) {
    int64_t votes = 0;
    for (int k = first; mask && k < l->space.access_count; k++, mask >>= 1) {
        uint64_t along_a = step_along(l, k, a), along_b = step_along(l, k, b);
        if (mask & 1 && along_a != UINT64_MAX && along_b != UINT64_MAX)
            votes += along_a < along_b ? l->space.accesses[k].size : -l->space.accesses[k].size;
    }
    return votes > 0;
}

bool kg_forms_vectors(const kg_space *space, int access, const kg_dimension *dimension) {
    const kg_space_access *s = &space->accesses[access];
    int64_t run = s->size, offsets = s->base;
    uint32_t in_run = 0;
    for (int d = dimension->rank - 1; d >= 0; d--) {
        int axis = dimension->axes[d];
        if (s->strides[axis] != run || space->axes[axis].count) break;
        run *= space->axes[axis].capacity;
        in_run |= 1u << axis;
    }
    for (int a = 0; a < space->outer_rank + space->inner_rank; a++)
        if (!(in_run >> a & 1)) offsets |= s->strides[a];
    return (offsets | run) % KG_CUDA_VECTOR_BYTES == 0;
}

static void describe_dimensions(kg_cuda_launch *l, const kg_dimension *dimensions) {
    const kg_space *space = &l->space;
    for (int a = 0; a < space->outer_rank + space->inner_rank; a++)
        l->axes[a] = (kg_cuda_axis){space->axes[a], .tiles = kg_divisor((uint32_t)space->axes[a].capacity)};
    for (int name = 0; name < KG_DIMENSIONS; name++) {
        kg_cuda_dimension *dimension = &l->contraction.dimensions[name];
        *dimension = (kg_cuda_dimension){1, .rank = (uint8_t)dimensions[name].rank};
        for (int d = 0; d < dimension->rank; d++) {
            dimension->axes[d] = (uint8_t)kg_parameter_axis(l, dimensions[name].axes[d]);
            if (d) dimension->faster *= (uint32_t)space->axes[dimensions[name].axes[d]].capacity;
        }
        l->contraction.sizes[name] = (uint32_t)dimensions[name].size;
    }
}

static void choose_directions(kg_cuda_launch *l, const kg_dimension *dimensions) {
    kg_cuda_contraction *plan = &l->contraction;
    const kg_dimension *columns = &dimensions[KG_COLUMNS];
    for (int side = KG_ROWS; side <= KG_COLUMNS; side++) {
        int copied = l->kernels->tiles->copied[side];
        plan->along_depth[side] =
            runs_along(l, 0, l->stage->side_loads[side], &dimensions[KG_DEPTH], &dimensions[side]);
        plan->vectors[side] =
            copied >= 0 &&
            kg_forms_vectors(&l->space, copied, &dimensions[plan->along_depth[side] ? KG_DEPTH : side]);
    }
    plan->transposes_result = runs_along(l, l->stage->load_count, UINT64_MAX, &dimensions[KG_ROWS], columns);
    int last = columns->rank ? columns->axes[columns->rank - 1] : -1;
    bool has_lanes = last >= 0 && !is_pairwise(l) && plan->parts == 1 && !plan->transposes_result &&
                     !l->space.axes[last].count && l->space.axes[last].capacity % KG_CUDA_RESULT_LANES == 0;
    l->plan.outer = (kg_cuda_tiling){.lane_axis = (int16_t)(has_lanes ? last : -1), .vector_axis = -1};
    l->lanes = has_lanes ? KG_CUDA_RESULT_LANES : 1;
}

static bool plan_tiles(kg_cuda_launch *l) {
    kg_dimension dimensions[KG_DIMENSIONS];
    if (!kg_find_dimensions(l->stage, &l->space, dimensions)) return false;
    for (int name = 0; name < KG_DIMENSIONS; name++)
        if (dimensions[name].size < (name == KG_PRODUCTS || (name == KG_COLUMNS && is_pairwise(l)) ? 1 : 2) ||
            dimensions[name].size > INT32_MAX / 2)
            return false;
    choice best = fastest(l, dimensions);
    if (!best.tile) return false;
    l->contraction = (kg_cuda_contraction){
        .parts = (uint32_t)best.parts, .part_depth = (uint32_t)part_depth(l->space.inner_size, best.parts)};
    for (int side = KG_ROWS; side <= KG_COLUMNS; side++)
        l->contraction.tiles[side] = (uint32_t)kg_divide_up(dimensions[side].size, best.tile->sides[side]);
    describe_dimensions(l, dimensions);
    choose_directions(l, dimensions);
    l->kernel = best.tile->kernel;
    l->grid = (kg_launch_shape){(uint32_t)best.tiles, (uint32_t)best.parts, (uint32_t)best.tile->threads,
                                kg_tile_bytes_of(l, best.tile), .early = l->grid.early};
    l->contraction.is_mapped = best.tile->boxes[0][0] && l->call->scope->gpu->capability == KG_HOPPER &&
                               dimensions[KG_DEPTH].size % 4 == 0 &&
                               kg_map_operands(l, best.tile, dimensions);
    if (best.parts == 1) return true;
    int team_bits =
        kg_min_int(kg_log2(best.parts / PARTS_PER_THREAD), l->shape->thread_bits - KG_CUDA_WARP_BITS);
    l->team.team_mask = ((1u << team_bits) - 1) << (l->shape->thread_bits - team_bits);
    l->scratch_bytes = (size_t)(best.parts * l->space.outer_size) * l->stage->state_size;
    return true;
}

static void plan_contraction(kg_cuda_launch *l) {
    l->contraction.parts = 0;
    if (!plan_tiles(l)) kg_cuda_reduce_driver.plan(l);
}

static kg_status launch_contraction(kg_cuda_launch *l, char *scratch, const void *parameter, char *rest) {
    l->contraction.partial_totals = (int64_t)(intptr_t)scratch;
    memcpy(rest, &l->team, sizeof l->team);
    memcpy(rest + sizeof l->team, &l->contraction, sizeof l->contraction);
    if (l->contraction.is_mapped)
        memcpy(rest + (l->shape->parameter_bytes - (size_t)(rest - (const char *)parameter)) -
                   sizeof l->tensor_maps,
               l->tensor_maps, sizeof l->tensor_maps);
    KG_TRY(kg_launch(l->call->scope, l->kernel, l->grid, parameter));
    if (l->contraction.parts < 2) return KG_OK;
    int abreast_bits = l->shape->thread_bits - __builtin_popcount(l->team.team_mask);
    kg_launch_shape grid = {(uint32_t)kg_ceil_shift(l->space.outer_size, abreast_bits), 1,
                            1u << l->shape->thread_bits, .early = l->grid.early};
    return kg_launch(l->call->scope, l->kernels->tiles->parts_kernel, grid, parameter);
}

static kg_cuda_needs contraction_needs_bound(const kg_call *call, const kg_stage *stage) {
    kg_cuda_needs needs = kg_cuda_reduce_driver.needs_bound(call, stage);
    int64_t parts = kg_group_capacity(call, stage, KG_BATCH_INNER) / SHORTEST_PART;
    int64_t totals =
        kg_min(MOST_PARTIAL_TOTALS, kg_length_product(parts, kg_group_capacity(call, stage, KG_BATCH_OUTER)));
    needs.scratch = parts < 2 ? 0 : (size_t)totals * stage->state_size;
    return needs;
}

const struct kg_cuda_driver kg_cuda_contraction_driver = {.run = kg_cuda_run_kernel,
                                                          .needs = kg_cuda_kernel_needs,
                                                          .needs_bound = contraction_needs_bound,
                                                          .plan = plan_contraction,
                                                          .launch = launch_contraction};
