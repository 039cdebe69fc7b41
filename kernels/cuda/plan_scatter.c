/* The launch of a scatter: its locks or its table of accumulators, and whether blocks privatise the target in
 * shared memory. */
#include "kernels/cuda/planner.h"
#include "kernels/stage/targets.h"

enum {
    PRIVATE_BLOCKS = 6,   /* privatising blocks on each multiprocessor */
    PRIVATE_REUSE = 64,   /* the updates for each element of a target that make privatisation pay */
    LARGE_PRIVATE = 8,    /* how much larger a target the largest blocks privatise */
    SLOTS_PER_RANGE = 16, /* with fewer, counting a scatter's updates costs more than it can save */
    MAX_LOCK_BITS = 18,   /* about a lock for each thread that a device holds */
    EDGE_LOCKS = 32,      /* for a dense target, which needs locks only for a few bytes at each end */
};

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
    return (size_t)1 << (shape->ranged ? MAX_LOCK_BITS : kg_min_int(kg_log2(elements), MAX_LOCK_BITS));
}

/* Records the bytes that the target owns. Returns whether it shares any 4-byte word with other memory. */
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
    if (!l->shape->locks && !l->scatter.period && l->look_back_words > EDGE_LOCKS)
        l->look_back_words = EDGE_LOCKS;
    l->team.lock_mask = (uint32_t)l->look_back_words - 1;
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

/* The elements or accumulator slots that a private copy would have, or 0 if there can be none. */
static int64_t copyable_cells(const kg_cuda_launch *l) {
    if (l->scatter.accumulates) return l->scatter.table.hashed ? 0 : l->scatter.table.slots;
    return l->stage->combining ? dense_cells(l) : 0;
}

/* The size of a private copy of those cells, or 0 if privatisation does not fit or pay. */
static int64_t private_copy_bytes(const kg_cuda_launch *l, int64_t cells) {
    int64_t size = l->scatter.accumulates ? kg_slot_bytes(&l->scatter.table) : l->team.target.size;
    int64_t bytes = kg_length_product(cells, size), capacity = l->shape->private_bytes;
    if (l->shape->spare_bits)
        capacity = kg_min(capacity * LARGE_PRIVATE, (int64_t)l->call->scope->gpu->shared_per_block);
    return bytes <= capacity && l->space.outer_size >= cells * PRIVATE_REUSE ? bytes : 0;
}

static void plan_scatter(kg_cuda_launch *l) {
    kg_describe_target(l);
    l->scatter = (kg_cuda_scatter){0};
    l->scatter.accumulates = kg_plan_accumulators(l->call, l->stage, &l->scatter.table);
    (l->scatter.accumulates ? plan_table : plan_locks)(l);
    int64_t cells = copyable_cells(l), bytes = private_copy_bytes(l, cells);
    /* Only one or two large copies fit on a multiprocessor, so their blocks need more threads. */
    bool large = bytes > l->shape->private_bytes;
    if (l->shape->ranged) {
        kg_spread_ranges(l);
        l->grid.blocks_y = (uint32_t)kg_max(1, kg_busy_blocks(l) / kg_max(1, l->grid.blocks_x));
    } else {
        kg_cut_map(l, l->shape->thread_bits - (large ? 0 : l->shape->spare_bits));
    }
    if (cells == 0 || bytes == 0) return;

    int64_t fitting = (int64_t)l->call->scope->gpu->shared_per_block / bytes;
    int64_t blocks = kg_multiprocessors(l) * (large ? kg_min(fitting, 2) : PRIVATE_BLOCKS);
    l->grid.blocks_x = (uint32_t)kg_min(l->grid.blocks_x, kg_min(blocks, l->space.outer_size / (2 * cells)));
    l->grid.shared_bytes = (uint32_t)kg_ceil_shift(bytes, 2) << 2; /* compare-and-swap needs whole words */
    l->team.private_cells = (uint32_t)cells;
}

static kg_cuda_needs scatter_needs_bound(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = kg_shape_of(stage);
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
