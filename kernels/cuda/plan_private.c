/* Chooses which targets of a stage of scatters the blocks privatise in shared memory, in how many slices, and
 * in how many copies. kgen/kernel/cuda/target.h explains those. */
#include "kernels/cuda/scatters.h"

enum {
    PRIVATE_BLOCKS = 4, /* privatising blocks on each multiprocessor */
    PRIVATE_REUSE = 64, /* the updates for each element of a target that make privatisation pay */
    LARGE_PRIVATE = 8,  /* how much larger a target the largest blocks privatise */
    MAX_COPIES = 16,    /* one for two lanes; more gain nothing */
    COPY_REUSE = 16,    /* the updates for each cell of each copy that pay for clearing and merging it */
    SPARE_CELLS = 32,   /* after the others, for the items that each lane drops */
    CELL_GROUP = 16,    /* cells are swizzled in groups of so many */
    /* An atomic in global memory takes as long as loading so many bytes from the L2 cache, or as so many
     * operations. Each slice repeats an element's loads and operations, and adds a few of its own. */
    BYTES_PER_ATOMIC = 44,
    OPERATIONS_PER_ATOMIC = 300,
    SLICE_OPERATIONS = 12
};

static int64_t cell_bytes(const kg_cuda_launch *l, int k) {
    const kg_cuda_scatter_details *details = &l->scatter.details[k];
    return details->accumulates ? kg_slot_bytes(&details->table) : l->scatter.targets[k].memory.size;
}

/* The elements or accumulator slots that a private copy would have, or 0 if there can be none that pays. */
static int64_t copyable_cells(const kg_cuda_launch *l, int k) {
    const kg_scatter_def *def = &l->stage->scatters[k];
    const kg_cuda_scatter_details *details = &l->scatter.details[k];
    if (def->owner != k || !(l->shape->privatisable >> k & 1)) return 0;
    int64_t cells = details->accumulates ? (details->table.hashed ? 0 : details->table.slots)
                    : def->kind == KG_SCATTER_COMBINES_ELEMENTS ? kg_dense_cells(l->call, def->target)
                                                                : 0;
    return l->space.outer_size / PRIVATE_REUSE >= cells ? cells : 0;
}

static int64_t copy_bytes(const kg_cuda_launch *l, int k, int64_t cells) {
    int64_t with_spare = cells && !l->scatter.details[k].accumulates ? cells + SPARE_CELLS : cells;
    return kg_length_product(kg_divide_up(with_spare, CELL_GROUP) * CELL_GROUP, cell_bytes(l, k));
}

static int64_t slice_bytes(const kg_cuda_launch *l, const int64_t *cells, int slices) {
    int64_t bytes = 0;
    for (int k = 0; k < l->stage->scatter_count; k++)
        bytes += kg_min(copy_bytes(l, k, kg_divide_up(cells[k], slices)), KG_MAX_LENGTH);
    return bytes;
}

static bool reads(const kg_cuda_launch *l, int operand) {
    const kg_stage *stage = l->stage;
    const kg_operand *operands = l->call->operands;
    for (int s = 0; s < stage->load_count; s++)
        if (l->space.accesses[s].size && operands[stage->accesses[s].operand].data == operands[operand].data)
            return true;
    for (int c = 0; c < stage->capture_count; c++)
        if (stage->captures[c].kind == KG_CAPTURE_VIEW &&
            operands[stage->captures[c].index].data == operands[operand].data)
            return true;
    return false;
}

/* Then one slice's blocks could see what another's have written. */
static bool overwrites_inputs(const kg_cuda_launch *l) {
    const kg_stage *stage = l->stage;
    int end = l->space.access_count;
    for (int s = stage->load_count; s < end; s++)
        if (stage->accesses[s].kind == KG_ACCESS_STORE && reads(l, stage->accesses[s].operand)) return true;
    for (int k = 0; k < stage->scatter_count; k++)
        if (reads(l, stage->scatters[k].target)) return true;
    return false;
}

static int64_t loaded_bytes(const kg_cuda_launch *l) {
    int64_t bytes = 0;
    for (int s = 0; s < l->stage->load_count; s++) bytes += l->space.accesses[s].size;
    return bytes;
}

static int most_slices(const kg_cuda_launch *l) {
    if (!l->shape->can_slice || l->stage->scatters->column_axis >= 0 || overwrites_inputs(l)) return 1;
    int64_t by_bytes = BYTES_PER_ATOMIC / kg_max(1, loaded_bytes(l));
    int64_t by_operations = OPERATIONS_PER_ATOMIC / (l->stage->cost + SLICE_OPERATIONS);
    return (int)kg_max(1, kg_min(kg_min(by_bytes, by_operations), kg_multiprocessors(l)));
}

/* The shared memory that is left beside that of the totals. */
static int64_t largest_bytes(const kg_cuda_launch *l) {
    if (l->shape->ranged) return l->shape->private_bytes;
    int64_t totals = (int64_t)l->stage->state_size * 2 << (l->shape->thread_bits - KG_CUDA_WARP_BITS);
    return kg_min((int64_t)l->shape->private_bytes * LARGE_PRIVATE,
                  (int64_t)l->call->scope->gpu->shared_per_block - totals);
}

/* Drops the largest targets until the others fit, and gives the fewest slices in which they do. */
static int fit_slices(const kg_cuda_launch *l, int64_t *cells) {
    int64_t capacity = largest_bytes(l);
    if (slice_bytes(l, cells, 1) <= capacity) return 1;
    int most = most_slices(l), slices = 1;
    while (slice_bytes(l, cells, most) > capacity) {
        int largest = 0;
        for (int k = 1; k < l->stage->scatter_count; k++)
            if (copy_bytes(l, k, cells[k]) > copy_bytes(l, largest, cells[largest])) largest = k;
        cells[largest] = 0;
    }
    while (slice_bytes(l, cells, slices) > capacity) slices++;
    return slices;
}

/* Conflicts between lanes cost little while memory is the limit, unless each makes a compare-and-swap repeat.
 */
static bool suffers_conflicts(const kg_cuda_launch *l) {
    bool swaps = l->shape->swaps_words;
    for (int k = 0; k < l->stage->scatter_count; k++) swaps |= l->scatter.details[k].accumulates;
    return l->stage->scatters->column_axis < 0 &&
           (swaps || loaded_bytes(l) <= 2 * (int64_t)l->stage->scatter_count);
}

kg_private_plan kg_plan_private_copies(kg_cuda_launch *l) {
    int64_t cells[KG_MAX_SCATTERS], all_cells = 0, elements = l->space.outer_size;
    for (int k = 0; k < l->stage->scatter_count; k++) cells[k] = copyable_cells(l, k);
    int slices = fit_slices(l, cells);
    for (int k = 0; k < l->stage->scatter_count; k++) all_cells += cells[k];
    if (all_cells == 0) return (kg_private_plan){0, 1, false};

    int64_t bytes = slice_bytes(l, cells, slices), copies = 1, used = 0;
    bool large = bytes > l->shape->private_bytes;
    int64_t fitting = kg_max(1, (int64_t)l->call->scope->gpu->shared_per_block / bytes);
    int64_t blocks = kg_multiprocessors(l) *
                     (large ? kg_min(fitting, 2 << (2 - l->shape->spare_bits)) : PRIVATE_BLOCKS) / slices;
    blocks = kg_max(1, kg_min(blocks, elements / (2 * all_cells)));
    while (copies < MAX_COPIES && 2 * copies * bytes <= l->shape->private_bytes && suffers_conflicts(l) &&
           2 * copies * all_cells * COPY_REUSE <= elements / blocks)
        copies *= 2;
    for (int k = 0; k < l->stage->scatter_count; k++) {
        kg_cuda_scatter_target *target = &l->scatter.targets[k];
        target->private_cells = (uint32_t)kg_divide_up(cells[k], slices);
        target->copies = (uint32_t)copies;
        target->shared_offset = (uint32_t)used;
        used += copy_bytes(l, k, target->private_cells) * copies;
    }
    l->grid.shared_bytes = (uint32_t)used;
    return (kg_private_plan){blocks, slices, large};
}
