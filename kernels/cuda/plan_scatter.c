/* The launches of a stage of scatters: its grid, its locks, and the passes over its tables of accumulators.
 */
#include "kernels/cuda/scatters.h"
#include "runtime/core/error.h"
#include <limits.h>
#include <string.h>

enum {
    SLOTS_PER_RANGE = 16, /* with fewer, counting a scatter's updates costs more than it can save */
    MAX_LOCK_BITS = 18,   /* about a lock for each thread that a device holds */
    EDGE_LOCKS = 32,      /* for a dense target, which needs locks only for a few bytes at each end */
    PASS_BLOCKS = 32,     /* on each multiprocessor, for a pass over a table or over groups */
};

static size_t lock_count(const kg_cuda_shape *shape, int64_t elements) {
    return (size_t)1 << (shape->ranged ? MAX_LOCK_BITS : kg_min_int(kg_log2(elements), MAX_LOCK_BITS));
}

/* Records the bytes that the target owns. Returns whether it shares any 4-byte word with other memory. */
static bool shares_words(const kg_call *call, int target, kg_cuda_scatter_details *details) {
    kg_target_runs runs = kg_runs_of_target(call, target);
    bool shares = (runs.start | runs.run | runs.period) % 4 != 0;
    details->start = (uint64_t)runs.start;
    details->run = shares ? (uint64_t)runs.run : UINT64_MAX;
    details->period = (uint64_t)runs.period;
    return shares;
}

/* The locks that the scatters with that owner need, if they have no accumulators. */
static size_t plan_locks(kg_cuda_launch *l, int k) {
    kg_cuda_scatter_details *details = &l->scatter.details[k];
    bool anywhere = l->shape->locks >> k & 1;
    bool at_edges =
        l->shape->swaps_words >> k & 1 && shares_words(l->call, l->stage->scatters[k].target, details);
    if (!anywhere && !at_edges) return 0;
    size_t locks = lock_count(l->shape, l->space.outer_size);
    return anywhere || details->period || locks < EDGE_LOCKS ? locks : EDGE_LOCKS;
}

/* A word for the count of updates, and then the table. */
static size_t table_scratch(const kg_accumulators *table) {
    return KG_BLOCK_ALIGNMENT + kg_align_block((size_t)(table->slots * kg_slot_bytes(table)));
}

/* A bit for each element of the target, if the scatter needs them. */
static size_t claims_scratch(const kg_call *call, const kg_scatter_def *def) {
    if (def->kind != KG_SCATTER_CONTENDS) return 0;
    return kg_align_block((size_t)(kg_reach_of_target(call, def->target).span / CHAR_BIT + 1));
}

/* Returns the number of locks. */
static size_t plan_targets(kg_cuda_launch *l) {
    size_t locks = 0;
    for (int k = 0; k < l->stage->scatter_count; k++) {
        kg_cuda_scatter_details *details = &l->scatter.details[k];
        kg_describe_target(l->call, l->stage->scatters[k].target, &l->scatter.targets[k].memory);
        l->scatter.targets[k].private_cells = l->scatter.targets[k].copies = 0;
        details->accumulates = false;
        if (l->stage->scatters[k].owner != k) continue;
        l->scratch_bytes += claims_scratch(l->call, &l->stage->scatters[k]);
        details->accumulates = kg_plan_accumulators(l->call, l->stage, k, &details->table);
        if (details->accumulates)
            l->scratch_bytes += table_scratch(&details->table);
        else
            locks = (size_t)kg_max((int64_t)locks, (int64_t)plan_locks(l, k));
    }
    /* Only the ranges tell how many updates there are, and a few should not cost a pass over a large table.
     */
    l->scatter.all.counts_updates = l->shape->ranged && l->scatter.details->accumulates &&
                                    l->scratch_bytes > l->call->scope->gpu->l2_bytes / 4 &&
                                    l->space.outer_size < l->scatter.details->table.slots / SLOTS_PER_RANGE;
    return locks;
}

/* Whether each thread's lanes are a whole, aligned vector of a row of every target. */
static bool moves_vectors(const kg_cuda_launch *l) {
    const kg_cuda_tiling *tiling = &l->plan.outer;
    if (kg_scattered_row_length(l->call, l->stage) < 2) return false;
    int axis = kg_axis_along_rows(l->stage, &l->space), lanes = l->shape->lanes;
    if (lanes > 1 && (tiling->lane_axis != axis || tiling->lane_bits || l->space.axes[axis].count ||
                      l->space.axes[axis].capacity % lanes))
        return false;
    for (int k = 0; k < l->stage->scatter_count; k++) {
        const kg_scatter_def *def = &l->stage->scatters[k];
        const kg_cuda_target *target = &l->scatter.targets[k].memory;
        const kg_space_access *offset = &l->space.accesses[def->offset_access];
        int64_t steps = offset->base, bytes = target->size * lanes;
        for (int a = 0; a < l->space.outer_rank; a++) steps |= a == axis ? 0 : offset->strides[a];
        for (int d = 0; d < l->call->variant->operands[def->target].rank - 1; d++)
            steps |= target->strides[d];
        if (((uint64_t)target->base | (uint64_t)steps * (uint64_t)target->size) %
            (uint64_t)kg_min(bytes & -bytes, KG_CUDA_VECTOR_BYTES))
            return false;
    }
    return true;
}

static void cut_elements(kg_cuda_launch *l, kg_private_plan copies) {
    if (l->shape->ranged) {
        kg_spread_ranges(l);
        l->grid.blocks_y = (uint32_t)kg_max(1, kg_busy_blocks(l) / kg_max(1, l->grid.blocks_x));
    } else {
        /* An atomic instruction takes a request for each sector, so its threads should be adjacent in a row.
         */
        kg_scatter_kind kind = l->stage->scatters->kind;
        bool striped = !copies.blocks && l->stage->scatters->column_axis >= 0 &&
                       (kind == KG_SCATTER_COMBINES || kind == KG_SCATTER_COMBINES_ELEMENTS);
        /* Only one or two large copies fit on a multiprocessor, so their blocks need more threads. */
        kg_cut_map(l, copies.large ? l->shape->thread_bits : kg_usual_thread_bits(l->shape), striped);
        l->grid.blocks_y = (uint32_t)copies.slices;
    }
    if (copies.blocks) l->grid.blocks_x = (uint32_t)kg_min(l->grid.blocks_x, copies.blocks);
    if (!l->stage->state_size) return;
    l->grid.blocks_y = (uint32_t)kg_min(l->grid.blocks_x, kg_min(2 * kg_busy_blocks(l), KG_MAX_SPLIT_BLOCKS));
    l->grid.blocks_x = (uint32_t)copies.slices;
}

/* With no elements, one block only runs the epilogue of the totals. */
static void cut_nothing(kg_cuda_launch *l) {
    l->plan.outer = (kg_cuda_tiling){.rank = 1, .lane_axis = -1, .vector_axis = -1};
    memset(l->axes, 0, (size_t)l->space.outer_rank * sizeof *l->axes);
    l->grid.blocks_x = 1;
    l->grid.threads = 1u << kg_usual_thread_bits(l->shape);
}

static void plan_scatter(kg_cuda_launch *l) {
    l->scatter.all = (kg_cuda_scatters){0};
    l->scatter.groups.rows = 0;
    size_t locks = plan_targets(l);
    kg_private_plan copies = kg_plan_private_copies(l);
    if (l->space.outer_size == 0) {
        cut_nothing(l);
    } else if ((!copies.blocks || copies.large) && kg_plan_groups(l)) {
        l->grid.blocks_x = 1;
        l->grid.shared_bytes = 0;
    } else {
        cut_elements(l, copies);
    }
    l->scatter.all.moves_vectors = moves_vectors(l);
    l->scatter.all.first_lock = l->grid.blocks_y * (uint32_t)l->shape->look_back_words;
    l->scatter.all.lock_mask = (uint32_t)locks - 1;
    l->look_back_words = l->scatter.all.first_lock + locks;
}

/* ---- Launching. */

/* A launch's parameter, and where in it the kg_cuda_scatters lies. */
typedef struct passes {
    const kg_cuda_launch *launch;
    const void *parameter;
    char *scatters;
} passes;

/* Runs a grid-stride loop over so many items. */
static kg_status launch_over(const passes *p, const void *kernel, int64_t items) {
    const kg_cuda_launch *l = p->launch;
    int bits = kg_usual_thread_bits(l->shape);
    int64_t blocks = kg_min(kg_ceil_shift(items + 1, bits), kg_multiprocessors(l) * PASS_BLOCKS);
    return kg_launch(l->call->scope, kernel,
                     (kg_launch_shape){(uint32_t)blocks, 1, 1u << bits, .early = l->grid.early},
                     p->parameter);
}

static void set_pass(const passes *p, kg_cuda_scatter_pass pass) {
    memcpy(p->scatters + offsetof(kg_cuda_scatters, pass), &pass, sizeof pass);
}

static kg_status launch_pass(const passes *p, kg_cuda_scatter_pass pass, int64_t items) {
    set_pass(p, pass);
    return launch_over(p, p->launch->kernels->table_kernel, items);
}

static kg_status launch_groups(const passes *p) {
    const kg_cuda_groups *g = &p->launch->scatter.groups;
    int64_t wide = (int64_t)g->wide_rows * g->vectors.value;
    KG_TRY(launch_pass(p, KG_CUDA_CLEAR_GROUPS, kg_max(g->slots, g->wide_rows)));
    KG_TRY(launch_pass(p, KG_CUDA_COUNT_ROWS, g->rows));
    KG_TRY(launch_pass(p, KG_CUDA_ALLOT_GROUPS, g->slots));
    KG_TRY(launch_pass(p, KG_CUDA_ORDER_ROWS, kg_max(g->rows, wide)));
    KG_TRY(launch_over(p, p->launch->kernels->long_kernel, (int64_t)g->rows * g->vectors.value));
    return wide ? launch_pass(p, KG_CUDA_FOLD_WIDE_ROWS, wide) : KG_OK;
}

/* `slots` are those of the largest table. */
static kg_status launch_with_tables(const passes *p, int64_t slots) {
    const kg_cuda_launch *l = p->launch;
    kg_scope *scope = l->call->scope;
    if (l->scatter.all.counts_updates) {
        KG_TRY(kg_fill_bytes(scope, kg_update_count(&l->scatter.details->table), 0, sizeof(uint64_t)));
        set_pass(p, KG_CUDA_COUNT_UPDATES);
        KG_TRY(kg_launch(scope, l->kernels->table_kernel,
                         (kg_launch_shape){l->grid.blocks_x, 1, l->grid.threads, .early = l->grid.early},
                         p->parameter));
    }
    KG_TRY(launch_pass(p, KG_CUDA_CLEAR_SLOTS, slots));
    KG_TRY(kg_launch(scope, l->kernel, l->grid, p->parameter));
    return launch_pass(p, KG_CUDA_FOLD_SLOTS, slots);
}

/* Appends a part of the parameter, if the stage has it. */
static char *append(char *to, const char *end, const void *part, size_t bytes) {
    return to < end ? (char *)memcpy(to, part, bytes) + bytes : to;
}

static kg_status launch_scatter(kg_cuda_launch *l, char *scratch, const void *parameter, char *rest) {
    size_t count = (size_t)l->stage->scatter_count;
    int64_t slots = -1;
    if (l->scatter.groups.rows) kg_place_groups(l, scratch);
    for (size_t k = 0; k < count && !l->scatter.groups.rows; k++) {
        kg_cuda_scatter_details *details = &l->scatter.details[k];
        size_t claims = claims_scratch(l->call, &l->stage->scatters[k]);
        if (claims) {
            details->claims = (uint32_t *)(void *)scratch;
            details->lowest = kg_reach_of_target(l->call, l->stage->scatters[k].target).lowest;
            KG_TRY(kg_fill_bytes(l->call->scope, scratch, 0, claims));
            scratch += claims;
        } else if (details->accumulates) {
            details->table.words = (kg_slot_word *)(void *)(scratch + KG_BLOCK_ALIGNMENT);
            scratch += table_scratch(&details->table);
            slots = kg_max(slots, details->table.slots);
        }
    }
    l->scatter.all.look_back_status = l->team.look_back_status;
    l->scatter.all.epoch = l->team.epoch;
    l->scatter.all.team_mask = l->team.team_mask;

    const passes p = {l, parameter, rest};
    const char *end = (const char *)parameter + l->shape->parameter_bytes;
    rest = append(rest, end, &l->scatter.all, sizeof l->scatter.all);
    rest = append(rest, end, l->scatter.targets, count * sizeof *l->scatter.targets);
    rest = append(rest, end, l->scatter.details, count * sizeof *l->scatter.details);
    append(rest, end, &l->scatter.groups, sizeof l->scatter.groups);
    if (l->scatter.groups.rows) return launch_groups(&p);
    return slots < 0 ? kg_launch(l->call->scope, l->kernel, l->grid, parameter)
                     : launch_with_tables(&p, slots);
}

static kg_cuda_needs scatter_needs_bound(const kg_call *call, const kg_stage *stage) {
    const kg_cuda_shape *shape = kg_shape_of(stage);
    kg_cuda_needs needs = {0, (size_t)KG_MAX_SPLIT_BLOCKS * (size_t)shape->look_back_words};
    kg_accumulators table;
    for (int k = 0; k < stage->scatter_count; k++) {
        needs.scratch += claims_scratch(call, &stage->scatters[k]);
        if (stage->scatters[k].owner == k && kg_plan_accumulators(call, stage, k, &table))
            needs.scratch += table_scratch(&table);
    }
    needs.scratch = (size_t)kg_max((int64_t)needs.scratch, (int64_t)kg_groups_scratch_bound(call, stage));
    if (shape->locks || shape->swaps_words)
        needs.look_back_words += lock_count(shape, kg_group_capacity(call, stage, KG_BATCH_OUTER));
    return needs;
}

const struct kg_cuda_driver kg_cuda_scatter_driver = {.run = kg_cuda_run_kernel,
                                                      .needs = kg_cuda_kernel_needs,
                                                      .needs_bound = scatter_needs_bound,
                                                      .plan = plan_scatter,
                                                      .launch = launch_scatter};
