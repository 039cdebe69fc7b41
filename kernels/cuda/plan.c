/* For each kind of stage: how many threads and blocks share what. */
#include "kernels/cuda/launch.h"
#include "kernels/stage/targets.h"
#include <stdlib.h>
#include <string.h>

enum {
    BUSY_THREADS = 1024,  /* on each multiprocessor, enough to keep the memory busy */
    LOOPING_BLOCKS = 32,  /* on each multiprocessor, for a kernel that loops over a counted space */
    INTERIOR_BLOCKS = 64, /* on each multiprocessor, at one element a thread, that repay a twin */
    PRIVATE_BLOCKS = 6,   /* on each multiprocessor, each with its own copy of a scatter's target */
    PRIVATE_REUSE = 64,   /* the elements for each cell of a target that repay such copies */
    LARGE_PRIVATE = 8,    /* how much larger a target the largest blocks take */
    MAX_SPLIT_BLOCKS = 2048,
    MAX_GATHERED = 32, /* other blocks' totals that one thread waits for */
    SHORTEST_SPLIT_ROW = 256,
    LONGEST_SHORT_ROW = 8,
    LONGEST_SHORT_COLUMN = 32,
    COLUMN_THREAD_BITS = 5,
    ROW_TILE_BITS = 1,      /* log2 of the tiles that a reduction gives each thread, if rows are plenty */
    MAX_ROW_PARTS = 256,    /* blocks that share a row through several phases. Each reads the totals of all */
    SHORTEST_PIECE = 16384, /* of a range, that is worth a block of its own */
    SLOTS_PER_RANGE = 16,   /* with fewer, counting a scatter's updates costs more than it can save */
    MAX_LOCK_BITS = 18,     /* about a lock for each thread that a device holds */
    EDGE_LOCKS = 32,
    CACHE_LINE = 128
};

static const struct kg_cuda_kernels *kernels_of(const kg_cuda_launch *l) { return l->stage->cuda; }
static const kg_cuda_shape *shape_of(const kg_stage *stage) {
    return &((const struct kg_cuda_kernels *)stage->cuda)->shape;
}
static int64_t multiprocessors(const kg_cuda_launch *l) { return l->call->scope->gpu->multiprocessors; }
static int64_t busy_blocks(const kg_cuda_launch *l) { return multiprocessors(l) * BUSY_THREADS / 256; }
static int element_bits(const kg_cuda_shape *shape) {
    return kg_log2((int64_t)shape->vectors * shape->lanes);
}

/* Widens the teams on the outer elements from 2^bits threads, up to 2^most, while the device has threads
 * idle. */
static int widen_teams(const kg_cuda_launch *l, int bits, int max) {
    int64_t busy = busy_blocks(l) << l->shape->thread_bits;
    max = kg_fewer_bits(max, l->shape->thread_bits);
    while (bits < max && l->space.outer_size < busy >> bits) bits++;
    return bits;
}

/* The team that gives each of its threads one pack of a row. */
static int widest_team(const kg_cuda_launch *l) {
    return kg_log2(l->space.inner_size) - kg_log2(l->shape->lanes);
}

/* Gives each outer element a team in the low `team_bits` of a block's threads. */
static void cut_teams(kg_cuda_launch *l, int team_bits, int thread_bits) {
    kg_cut_group(l,
                 (kg_cut){.first_bit = team_bits, .bits = thread_bits - team_bits, .vectors = 1, .lanes = 1});
    l->team.team_mask = (1u << team_bits) - 1;
    l->grid.blocks_x = l->plan.outer.tiles;
}

static void cut_inner(kg_cuda_launch *l, int first_bit, int bits, bool ordered) {
    kg_cut_group(l, (kg_cut){true, first_bit, bits, l->shape->vectors, l->shape->lanes, ordered});
}

/* A thread takes `vectors` rows, and a team of 2^team_bits has a pack each of every row. */
static void plan_short_rows(kg_cuda_launch *l, int vectors, int team_bits, int thread_bits, bool ordered) {
    l->kernel = kernels_of(l)->short_kernel;
    kg_cut_group(
        l, (kg_cut){.first_bit = team_bits, .bits = thread_bits - team_bits, .vectors = vectors, .lanes = 1});
    kg_cut_group(
        l, (kg_cut){
               .inner = true, .bits = team_bits, .vectors = 1, .lanes = l->shape->lanes, .ordered = ordered});
    l->team.team_mask = (1u << team_bits) - 1;
    l->grid.threads = 1u << thread_bits;
    l->grid.blocks_x = l->plan.outer.tiles;
}

/* Whether a pack from each lane of a warp covers a row, and rows are plenty. */
static bool has_short_rows(const kg_cuda_launch *l) {
    return l->space.outer_size >= l->grid.threads && widest_team(l) <= KG_CUDA_WARP_BITS;
}

static void cut_map(kg_cuda_launch *l, int thread_bits) {
    kg_cut_group(l, (kg_cut){.bits = thread_bits, .vectors = l->shape->vectors, .lanes = l->shape->lanes});
    kg_order_tiles(l);
    l->grid.threads = 1u << thread_bits;
    l->grid.blocks_x = l->plan.outer.tiles;
    if (l->space.axes[0].count)
        l->grid.blocks_x = (uint32_t)kg_min(l->grid.blocks_x, multiprocessors(l) * LOOPING_BLOCKS);
}

static void plan_map(kg_cuda_launch *l) {
    cut_map(l, l->shape->thread_bits);
    if (!l->space.axes[0].count) kg_plan_prefetches(l);
}

const struct kg_cuda_driver kg_cuda_map_driver = {.run = kg_cuda_run_kernel, .plan = plan_map};

int64_t kg_smallest_interior(const kg_call *call, const kg_stage *stage) {
    return (int64_t)call->scope->gpu->multiprocessors * INTERIOR_BLOCKS << shape_of(stage)->thread_bits;
}

/* ---- Reductions. */

/* The bytes of cache lines that the body's streams cross with each step along an axis. */
static int64_t step_cost(const kg_stage *stage, const kg_space *space, int axis) {
    int64_t cost = 0;
    for (int k = 0; k < stage->load_count + stage->store_count; k++) {
        const kg_space_access *s = &space->accesses[k];
        if (s->size) cost += kg_min(llabs(s->strides[axis]), CACHE_LINE);
    }
    return cost;
}

/* Whether neighbours in memory belong to different outer elements. */
static bool folds_columns(const kg_stage *stage, const kg_space *space) {
    return space->outer_size > 1 && space->inner_size > 1 &&
           step_cost(stage, space, space->outer_rank - 1) <
               step_cost(stage, space, space->outer_rank + space->inner_rank - 1);
}

/* Neighbouring threads take neighbouring columns, and a team is the threads above each other. */
static int cut_columns(kg_cuda_launch *l) {
    int thread_bits = l->shape->thread_bits;
    int axis_thread_bits = kg_fewer_bits(COLUMN_THREAD_BITS, kg_log2(l->space.outer_size));
    int max =
        kg_fewer_bits(thread_bits - axis_thread_bits, kg_log2(l->space.inner_size) - element_bits(l->shape));
    int team_bits = l->shape->shares_warps ? widen_teams(l, 0, max) : 0;
    axis_thread_bits = thread_bits - team_bits;
    kg_cut_group(l, (kg_cut){.bits = axis_thread_bits, .vectors = 1, .lanes = 1});
    cut_inner(l, axis_thread_bits, team_bits, false);
    l->team.team_mask = ((1u << team_bits) - 1) << axis_thread_bits;
    l->grid.blocks_x = l->plan.outer.tiles;
    return team_bits;
}

static int cut_rows(kg_cuda_launch *l) {
    int thread_bits = l->shape->thread_bits, filled = kg_log2(l->space.inner_size) - element_bits(l->shape);
    int team_bits = kg_fewer_bits(
        thread_bits, kg_more_bits(filled - ROW_TILE_BITS, kg_more_bits(0, kg_fewer_bits(filled, 3))));
    team_bits = l->space.outer_size == 1 ? thread_bits : widen_teams(l, team_bits, widest_team(l));
    cut_teams(l, team_bits, thread_bits);
    cut_inner(l, 0, team_bits, false);
    return team_bits;
}

static void plan_reduce(kg_cuda_launch *l) {
    const kg_space *space = &l->space;
    int64_t threads = l->grid.threads;
    bool columns = folds_columns(l->stage, space) && (l->shape->shares_warps || space->outer_size >= threads);
    if (space->outer_size >= threads &&
        space->inner_size <= (columns ? LONGEST_SHORT_COLUMN : LONGEST_SHORT_ROW)) {
        plan_short_rows(l, l->shape->vectors, 0, l->shape->thread_bits, true);
        return;
    }
    int team_bits = columns ? cut_columns(l) : cut_rows(l);
    if (space->inner_size < SHORTEST_SPLIT_ROW || l->too_large) return;

    int64_t splits = kg_min(busy_blocks(l), MAX_SPLIT_BLOCKS) / l->grid.blocks_x;
    splits = kg_min(splits, kg_min(l->plan.inner.tiles, MAX_GATHERED << team_bits));
    if (splits < 2) return;
    l->grid.blocks_y = (uint32_t)splits;
    l->look_back_words =
        (size_t)(l->grid.blocks_x * (threads >> team_bits) * splits * l->shape->look_back_words);
}

static kg_cuda_needs reduce_needs_bound(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = shape_of(stage);
    int64_t outer = kg_group_capacity(call, stage, KG_BATCH_OUTER);
    int64_t inner = kg_group_capacity(call, stage, KG_BATCH_INNER);
    if (inner < SHORTEST_SPLIT_ROW) return (kg_cuda_needs){0, 0};
    int64_t blocks = kg_min(MAX_SPLIT_BLOCKS, kg_length_product(outer, inner));
    int64_t states = outer > 1 ? blocks << shape->thread_bits : blocks;
    return (kg_cuda_needs){.look_back_words = (size_t)(states * shape->look_back_words)};
}

const struct kg_cuda_driver kg_cuda_reduce_driver = {.run = kg_cuda_run_kernel,
                                                     .needs = kg_cuda_kernel_needs,
                                                     .needs_bound = reduce_needs_bound,
                                                     .plan = plan_reduce};

/* ---- Rows. */

/* The largest blocks are only for rows that need them. */
static int default_row_bits(const kg_cuda_shape *shape) { return shape->thread_bits - 1; }

static int64_t row_parts(const kg_cuda_shape *shape, int64_t length) {
    if (kg_log2(length) <= element_bits(shape) + shape->thread_bits) return 1;
    return kg_shift_up(length, element_bits(shape) + default_row_bits(shape));
}

static size_t long_row_look_back_words(const kg_cuda_shape *shape, int64_t rows, int64_t parts) {
    return parts > 1 ? (size_t)kg_min(kg_length_product(rows, parts), KG_MAX_TILES) * shape->phases *
                           shape->look_back_words
                     : 0;
}

static bool rows_fit(const kg_call *call, const kg_stage *stage) {
    kg_space space;
    kg_resolve_space(call, stage, NULL, &space);
    return row_parts(shape_of(stage), space.inner_size) <= MAX_ROW_PARTS && !folds_columns(stage, &space);
}

static void plan_long_rows(kg_cuda_launch *l, int64_t parts) {
    int thread_bits = default_row_bits(l->shape);
    l->kernel = kernels_of(l)->long_kernel;
    l->grid.threads = 1u << thread_bits;
    cut_teams(l, thread_bits, thread_bits);
    cut_inner(l, 0, thread_bits, false);
    int64_t blocks = ((int64_t)l->plan.outer.tiles + l->shape->phases) * parts;
    l->too_large |= blocks > KG_MAX_TILES;
    l->grid.blocks_x = (uint32_t)blocks;
    l->team.blocks = kg_divisor((uint32_t)parts);
    l->look_back_words = long_row_look_back_words(l->shape, l->plan.outer.tiles, parts);
}

static void plan_rows(kg_cuda_launch *l) {
    int64_t parts = row_parts(l->shape, l->space.inner_size);
    int default_bits = default_row_bits(l->shape), widest = widest_team(l);
    if (parts > 1) {
        plan_long_rows(l, parts);
        return;
    }
    if (has_short_rows(l)) {
        plan_short_rows(l, KG_CUDA_SHORT_VECTORS(l->shape->vectors), kg_more_bits(widest, 0), default_bits,
                        false);
    } else {
        int team_bits = kg_more_bits(kg_log2(l->space.inner_size) - element_bits(l->shape), widest > 0);
        team_bits = widen_teams(l, team_bits, kg_fewer_bits(widest, default_bits));
        int thread_bits = kg_more_bits(team_bits, default_bits);
        l->grid.threads = 1u << thread_bits;
        cut_teams(l, team_bits, thread_bits);
        cut_inner(l, 0, team_bits, false);
    }
    kg_plan_prefetches(l);
}

static kg_cuda_needs rows_needs_bound(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = shape_of(stage);
    int64_t outer = kg_group_capacity(call, stage, KG_BATCH_OUTER);
    int64_t inner = kg_group_capacity(call, stage, KG_BATCH_INNER);
    int64_t parts = kg_min(row_parts(shape, inner), MAX_ROW_PARTS);
    return (kg_cuda_needs){.look_back_words = long_row_look_back_words(shape, outer, parts)};
}

const struct kg_cuda_driver kg_cuda_rows_driver = {.run = kg_cuda_run_kernel,
                                                   .needs = kg_cuda_kernel_needs,
                                                   .needs_bound = rows_needs_bound,
                                                   .plan = plan_rows,
                                                   .fits = rows_fit};

/* ---- Scans and filters, whose inner tiles are each one warp's. */

static void aim(kg_cuda_launch *l) {
    const kg_operand *target = &l->call->operands[l->stage->target];
    l->team.target.base = (int64_t)(intptr_t)target->data;
    l->team.target.size = target->size;
    for (int d = 0; d < l->call->variant->operands[l->stage->target].rank; d++)
        l->team.target.strides[d] = target->strides[d];
}

/* Small jobs take one round, which spreads them over more multiprocessors. */
static int64_t choose_rounds(const kg_cuda_launch *l) {
    int64_t blocks = kg_length_product(l->space.outer_size, l->space.inner_size) >>
                     (element_bits(l->shape) + l->shape->thread_bits);
    return blocks >= busy_blocks(l) ? l->shape->rounds : 1;
}

/* Sets how many blocks follow each other on each of `chains` outer tiles. */
static void chain_blocks(kg_cuda_launch *l, int64_t chains, int64_t rounds) {
    int64_t warps = (l->team.team_mask >> KG_CUDA_WARP_BITS) + 1;
    int64_t warp_tiles = kg_max(1, (l->plan.inner.tiles + warps - 1) / warps);
    rounds = kg_min(rounds, warp_tiles);
    int64_t blocks = (warp_tiles + rounds - 1) / rounds;
    l->team.rounds = (uint32_t)rounds;
    l->team.blocks = kg_divisor((uint32_t)blocks);
    l->too_large |= chains * blocks > KG_MAX_TILES;
    l->grid.blocks_x = (uint32_t)(chains * blocks);
    if (blocks > 1 && !l->too_large)
        l->look_back_words = (size_t)(2 * chains * blocks * l->shape->look_back_words);
}

static void plan_scan(kg_cuda_launch *l) {
    if (has_short_rows(l)) {
        plan_short_rows(l, KG_CUDA_SHORT_VECTORS(l->shape->vectors), kg_more_bits(widest_team(l), 0),
                        l->shape->thread_bits, true);
        return;
    }
    int64_t rounds = choose_rounds(l);
    int thread_bits = l->shape->thread_bits, widest = widest_team(l);
    int needed = kg_log2((l->space.inner_size + rounds - 1) / rounds) - element_bits(l->shape);
    int team_bits = widen_teams(l, kg_fewer_bits(thread_bits, kg_more_bits(needed, widest > 0)), widest);
    /* With no outer axes every team would scan the one row, which goes wrong in place. */
    if (l->space.outer_size == 1) team_bits = thread_bits;
    cut_teams(l, team_bits, thread_bits);
    cut_inner(l, 0, kg_fewer_bits(team_bits, KG_CUDA_WARP_BITS), true);
    chain_blocks(l, l->space.inner_size ? l->plan.outer.tiles : 0, rounds);
}

static void plan_filter(kg_cuda_launch *l) {
    const kg_call *call = l->call;
    cut_teams(l, l->shape->thread_bits, l->shape->thread_bits);
    cut_inner(l, 0, KG_CUDA_WARP_BITS, true);
    chain_blocks(l, 1, choose_rounds(l));
    aim(l);
    l->team.limit = kg_call_extent(call, call->variant->lengths[l->stage->length].a);
    l->team.count = (int64_t *)call->lengths[l->stage->length].count;
}

static kg_cuda_needs chain_needs_bound(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = shape_of(stage);
    int64_t outer = kg_group_capacity(call, stage, KG_BATCH_OUTER);
    int64_t inner = kg_group_capacity(call, stage, KG_BATCH_INNER);
    /* Tiles over several axes may be mostly empty, but on average a warp has at least 4 elements. */
    int block_bits =
        shape->thread_bits + (stage->inner_rank > 1 ? 2 - KG_CUDA_WARP_BITS : element_bits(shape));
    int64_t blocks = kg_shift_up(inner, block_bits);
    int64_t states = blocks > 1 ? kg_min(kg_length_product(outer, blocks), KG_MAX_TILES) * 2 : 0;
    return (kg_cuda_needs){.look_back_words = (size_t)(states * shape->look_back_words)};
}

const struct kg_cuda_driver kg_cuda_scan_driver = {.run = kg_cuda_run_kernel,
                                                   .needs = kg_cuda_kernel_needs,
                                                   .needs_bound = chain_needs_bound,
                                                   .plan = plan_scan};
const struct kg_cuda_driver kg_cuda_filter_driver = {.run = kg_cuda_run_kernel,
                                                     .needs = kg_cuda_kernel_needs,
                                                     .needs_bound = chain_needs_bound,
                                                     .plan = plan_filter};

/* ---- Segments and scatters. */

static void spread_ranges(kg_cuda_launch *l) {
    cut_teams(l, widen_teams(l, 0, l->shape->thread_bits), l->shape->thread_bits);
}

/* The most elements in any array that the body indexes for itself. Its ranges are unlikely to add up to more.
 */
static int64_t largest_view(const kg_call *call, const kg_stage *stage) {
    int64_t largest = 0;
    for (int c = 0; c < stage->capture_count; c++)
        if (stage->captures[c].kind == KG_CAPTURE_VIEW) {
            const kg_operand_def *def = &call->variant->operands[stage->captures[c].index];
            int64_t size = 1;
            for (int d = 0; d < def->rank; d++)
                size = kg_length_product(size, kg_call_extent(call, def->lengths[d]).capacity);
            largest = kg_max(largest, size);
        }
    return largest;
}

static void plan_segments(kg_cuda_launch *l) {
    spread_ranges(l);
    if (l->team.team_mask + 1 < l->grid.threads || l->too_large) return;
    int64_t splits = kg_min(kg_min(2 * busy_blocks(l), MAX_SPLIT_BLOCKS),
                            largest_view(l->call, l->stage) / SHORTEST_PIECE) /
                     l->grid.blocks_x;
    if (splits < 2) return;
    l->grid.blocks_y = (uint32_t)splits;
    l->look_back_words = (size_t)(l->grid.blocks_x * splits * l->shape->look_back_words);
}

static kg_cuda_needs segments_needs_bound(const kg_call *call, const kg_stage *stage) {
    if (largest_view(call, stage) < 2 * SHORTEST_PIECE) return (kg_cuda_needs){0, 0};
    return (kg_cuda_needs){.look_back_words = (size_t)MAX_SPLIT_BLOCKS * shape_of(stage)->look_back_words};
}

const struct kg_cuda_driver kg_cuda_segments_driver = {.run = kg_cuda_run_kernel,
                                                       .needs = kg_cuda_kernel_needs,
                                                       .needs_bound = segments_needs_bound,
                                                       .plan = plan_segments};

/* The target's elements if it is dense and row-major, else 0. */
static int64_t dense_cells(const kg_cuda_launch *l) {
    const kg_operand_def *def = &l->call->variant->operands[l->stage->target];
    int64_t cells = 1;
    for (int d = def->rank - 1; d >= 0; d--) {
        int64_t length = kg_call_extent(l->call, def->lengths[d]).capacity;
        if (length > 1 && l->team.target.strides[d] != cells) return 0;
        cells = kg_length_product(cells, length);
    }
    return cells;
}

static size_t lock_count(const kg_cuda_shape *shape, int64_t elements) {
    return (size_t)1 << (shape->ranged ? MAX_LOCK_BITS : kg_fewer_bits(kg_log2(elements), MAX_LOCK_BITS));
}

/* Notes which words of the target are wholly its own. False if all are. */
static bool shares_words(kg_cuda_launch *l) {
    kg_target_runs runs = kg_runs_of_target(l->call, l->stage);
    bool shares = (runs.start | runs.run | runs.period) % 4 != 0;
    l->scatter.start = (uint64_t)runs.start;
    l->scatter.run = shares ? (uint64_t)runs.run : UINT64_MAX;
    l->scatter.period = (uint64_t)runs.period;
    return shares;
}

static void plan_locks(kg_cuda_launch *l) {
    bool at_edges = l->shape->swaps_words && shares_words(l);
    if (!at_edges && !l->shape->locks) return;
    l->look_back_words = lock_count(l->shape, l->space.outer_size);
    /* A dense target has only a few bytes at each end that need one. */
    if (!l->shape->locks && !l->scatter.period && l->look_back_words > EDGE_LOCKS)
        l->look_back_words = EDGE_LOCKS;
    l->scatter.lock_mask = (uint32_t)l->look_back_words - 1;
}

/* A word for the count of updates, and then the table. */
static size_t table_scratch(const kg_accumulators *table) {
    return KG_BLOCK_ALIGNMENT + (size_t)(table->slots * kg_slot_bytes(table));
}

static void plan_table(kg_cuda_launch *l) {
    l->scratch_bytes = table_scratch(&l->scatter.table);
    /* Only the ranges tell how many updates there are, and a few should not cost a pass over a large table.
     */
    l->scatter.counts_updates = l->shape->ranged && l->scratch_bytes > l->call->scope->gpu->l2_bytes / 4 &&
                                l->space.outer_size < l->scatter.table.slots / SLOTS_PER_RANGE;
}

/* The elements or slots of which a block could combine a copy of its own, or 0. */
static int64_t copyable_cells(const kg_cuda_launch *l) {
    if (l->scatter.accumulates) return l->scatter.table.hashed ? 0 : l->scatter.table.slots;
    return l->stage->combining ? dense_cells(l) : 0;
}

/* The bytes of those cells, if each block should combine its own copy first; else 0. */
static int64_t private_copy_bytes(const kg_cuda_launch *l, int64_t cells) {
    int64_t size = l->scatter.accumulates ? kg_slot_bytes(&l->scatter.table) : l->team.target.size;
    int64_t bytes = kg_length_product(cells, size), capacity = l->shape->private_bytes;
    if (l->shape->spare_bits)
        capacity = kg_min(capacity * LARGE_PRIVATE, (int64_t)l->call->scope->gpu->shared_per_block);
    return bytes <= capacity && l->space.outer_size >= cells * PRIVATE_REUSE ? bytes : 0;
}

static void plan_scatter(kg_cuda_launch *l) {
    aim(l);
    l->scatter = (kg_cuda_scatter){0};
    l->scatter.accumulates = kg_plan_accumulators(l->call, l->stage, &l->scatter.table);
    (l->scatter.accumulates ? plan_table : plan_locks)(l);
    int64_t cells = copyable_cells(l), bytes = private_copy_bytes(l, cells);
    /* A multiprocessor has room for only one or two large copies, so each needs more threads. */
    bool large = bytes > l->shape->private_bytes;
    if (l->shape->ranged) {
        spread_ranges(l);
        l->grid.blocks_y = (uint32_t)kg_max(1, busy_blocks(l) / kg_max(1, l->grid.blocks_x));
    } else {
        cut_map(l, l->shape->thread_bits - (large ? 0 : l->shape->spare_bits));
    }
    if (cells == 0 || bytes == 0) return;

    int64_t fitting = (int64_t)l->call->scope->gpu->shared_per_block / bytes;
    int64_t blocks = multiprocessors(l) * (large ? kg_min(fitting, 2) : PRIVATE_BLOCKS);
    l->grid.blocks_x = (uint32_t)kg_min(l->grid.blocks_x, kg_min(blocks, l->space.outer_size / (2 * cells)));
    l->grid.shared_bytes = (uint32_t)kg_shift_up(bytes, 2) << 2; /* narrow cells are swapped as whole words */
    l->scatter.private_cells = (uint32_t)cells;
}

static kg_cuda_needs scatter_needs_bound(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = shape_of(stage);
    kg_cuda_needs needs = {0, 0};
    kg_accumulators table;
    if (kg_plan_accumulators(call, stage, &table)) needs.scratch = table_scratch(&table);
    if (shape->locks || shape->swaps_words)
        needs.look_back_words = lock_count(shape, kg_group_capacity(call, stage, KG_BATCH_OUTER));
    return needs;
}

const struct kg_cuda_driver kg_cuda_scatter_driver = {.run = kg_cuda_run_kernel,
                                                      .needs = kg_cuda_kernel_needs,
                                                      .needs_bound = scatter_needs_bound,
                                                      .plan = plan_scatter};

void kg_plan_launch(kg_cuda_launch *launch, const kg_call *call, const kg_stage *stage, const kg_box *box) {
    const struct kg_cuda_kernels *kernels = stage->cuda;
    launch->call = call;
    launch->stage = stage;
    launch->shape = &kernels->shape;
    launch->kernel = kernels->kernel;
    launch->grid = (kg_launch_shape){
        .blocks_y = 1, .threads = 1u << kernels->shape.thread_bits, .early = kernels->shape.early};
    launch->look_back_words = launch->scratch_bytes = 0;
    launch->too_large = false;
    launch->plan.inner = (kg_cuda_tiling){.lane_axis = -1, .vector_axis = -1};
    memset(launch->plan.prefetches, 0, sizeof launch->plan.prefetches);
    if (stage->kind != KG_STAGE_MAP) launch->team = (kg_cuda_teamwork){0};
    kg_resolve_space(call, stage, box, &launch->space);
    if (launch->space.outer_size) kernels->driver->plan(launch);
}
