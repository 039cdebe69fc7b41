/* Contractions, by packing and cache blocking as in BLAS (Goto and van de Geijn).
 *
 * A task is a block of the result, whose totals a thread keeps in scratch memory. For each slice of the depth
 * it packs the left operands of all its rows, and then the right ones of as many columns at a time as the L2
 * cache holds. A generated micro-kernel takes a panel of each. The epilogue runs when the block is complete.
 *
 * A small result with a great depth also has tasks for parts of the depth, whose totals are combined
 * pairwise. Slices and parts follow from the lengths alone, so the number of threads changes no bit of the
 * result. */
#include "kernels/cpu/products.h"

enum {
    SHORTEST_BLOCK = 256, /* a block's side grows with the depth, which pays for more traffic of totals */
    LONGEST_BLOCK = 1024,
    WIDEST_PANEL = 32,
    SHORTEST_PART = 2048, /* of the depth */
    MOST_PARTS = 64,
    MOST_PARTIAL_TOTALS = 1 << 20,
    EPILOGUE_BYTES = 16 << 10, /* of the buffers for one call of the epilogue */
    FEWEST_TERMS = 4096,       /* in all, for tiles */
    /* Costs, in terms of a micro-kernel: of packing an operand, of a task, and of a term without tiles. */
    PACKING_COST = 24,
    TASK_COST = 20000,
    UNTILED_COST = 12
};

typedef struct contraction {
    const kg_job *job;
    kg_dimension dimensions[KG_DIMENSIONS];
    int64_t panel[2], block[2], blocks[2]; /* along the rows and the columns */
    int64_t parts, part_depth, slice;
    size_t totals_bytes, thread_bytes;
    char *partial_totals; /* of every task, if there are several parts */
} contraction;

static int64_t totals_in_block(const contraction *work) {
    return work->block[KG_ROWS] * work->block[KG_COLUMNS];
}

static kg_result_block block_of(const contraction *work, int64_t number, char *totals) {
    kg_result_block found = {work->job, &work->dimensions[KG_PRODUCTS], .length = totals_in_block(work),
                             .pitch = work->block[KG_COLUMNS]};
    found.totals = totals;
    for (int side = KG_COLUMNS; side >= KG_ROWS; side--) {
        const kg_dimension *dimension = &work->dimensions[side];
        int64_t first = number % work->blocks[side] * work->block[side];
        found.sides[side] =
            (kg_stretch){dimension, first, kg_min(work->block[side], dimension->size - first)};
        number /= work->blocks[side];
    }
    found.product = number;
    return found;
}

/* ---- Epilogues. */

/* Runs the epilogue on part of a block, whose first total has that number. */
static void finish_piece(const contraction *work, const kg_result_block *result, kg_stretch rows,
                         kg_stretch columns, int64_t first, char *buffer) {
    const kg_job *job = work->job;
    const int64_t n = rows.count * columns.count, pitch = work->block[KG_COLUMNS];
    const kg_cpu_field *fields = job->kernels->fields;
    char *totals = result->totals + first * (int64_t)fields->size;
    if (fields[1].size || (rows.count > 1 && columns.count != pitch)) {
        totals = buffer;
        for (const kg_cpu_field *field = fields; field->size; field++) {
            int64_t size = (int64_t)field->size, offset = (int64_t)field->offset;
            kg_move_tile(
                kg_dense_layout(totals + offset * n, columns.count, size),
                kg_dense_layout(result->totals + offset * totals_in_block(work) + first * size, pitch, size),
                rows.count, columns.count, size);
        }
        buffer += kg_round_up(n * (int64_t)job->stage->state_size, KG_CACHE_LINE);
    }
    const int first_store = job->stage->load_count + job->stage->epilogue_load_count;
    void *accesses[KG_MAX_ACCESSES];
    kg_access_mask buffered = 0;
    for (int s = job->stage->load_count; s < job->space.access_count; s++) {
        kg_matrix matrix = kg_matrix_in(result, s);
        accesses[s] = s < first_store ? NULL : kg_dense_block(matrix, rows, columns);
        if (accesses[s]) continue;
        accesses[s] = buffer;
        if (s < first_store)
            kg_move_block(buffer, columns.count, matrix, rows, columns, false);
        else
            buffered |= kg_access_bit(s);
        buffer += kg_round_up(n * kg_access_bytes(matrix.access), KG_CACHE_LINE);
    }
    job->loops->epilogue(job->environment, accesses, n, totals);
    KG_FOR_ACCESSES (s, buffered)
        kg_move_block(accesses[s], columns.count, kg_matrix_in(result, s), rows, columns, true);
}

static void finish_block(const contraction *work, const kg_result_block *result) {
    const kg_job *job = work->job;
    const kg_stretch rows = result->sides[KG_ROWS], columns = result->sides[KG_COLUMNS];
    int64_t each = (int64_t)job->stage->state_size;
    for (int s = job->stage->load_count; s < job->space.access_count; s++)
        each += kg_access_bytes(&job->space.accesses[s]);
    const int64_t most = kg_max(1, EPILOGUE_BYTES / each), width = kg_min(most, columns.count);
    const int64_t height = width >= SHORTEST_BLOCK ? 1 : most / width;
    KG_STACK_BLOCK(buffers, most * each + (int64_t)KG_CACHE_LINE * (job->space.access_count + 1));
    for (int64_t row = 0; row < rows.count; row += height)
        for (int64_t column = 0; column < columns.count; column += width)
            finish_piece(work, result,
                         (kg_stretch){rows.dimension, rows.first + row, kg_min(height, rows.count - row)},
                         (kg_stretch){columns.dimension, columns.first + column,
                                      kg_min(width, columns.count - column)},
                         row * work->block[KG_COLUMNS] + column, buffers);
}

/* ---- Tasks. */

static void run_tasks(void *context, int thread, int64_t begin, int64_t end) {
    const contraction *work = context;
    const kg_job *job = work->job;
    const kg_dimension *depth = &work->dimensions[KG_DEPTH];
    char *own = job->scratch + (size_t)thread * work->thread_bytes;
    for (int64_t task = begin; task < end; task++) {
        kg_result_block result =
            block_of(work, task / work->parts,
                     work->parts > 1 ? work->partial_totals + (size_t)task * work->totals_bytes : own);
        job->loops->identity(job->environment, result.totals, totals_in_block(work));
        int64_t first = task % work->parts * work->part_depth,
                last = kg_min(first + work->part_depth, depth->size);
        for (int64_t k = first; k < last; k += work->slice)
            kg_multiply_slice(&result, (kg_stretch){depth, k, kg_min(work->slice, last - k)},
                              own + work->totals_bytes);
        if (work->parts == 1) finish_block(work, &result);
    }
}

static void combine_parts(void *context, KG_UNUSED int thread, int64_t begin, int64_t end) {
    const contraction *work = context;
    for (int64_t number = begin; number < end; number++) {
        kg_result_block result = block_of(
            work, number, work->partial_totals + (size_t)(number * work->parts) * work->totals_bytes);
        kg_merge_pairwise(work->job, result.totals, work->totals_bytes, work->parts, totals_in_block(work));
        finish_block(work, &result);
    }
}

/* ---- The plan. */

static int64_t longest_slice(const kg_stage *stage) {
    return kg_min(KG_PACKED_DEPTH, ((const kg_cpu_kernels *)stage->cpu)->panel_pitch);
}

static int64_t longest_block(const kg_call *call, const kg_stage *stage, int64_t depth) {
    int64_t longest = stage->state_size > sizeof(double) || call->slices ? LONGEST_BLOCK / 4 : LONGEST_BLOCK;
    return kg_min(longest, kg_max(SHORTEST_BLOCK, depth));
}

static size_t thread_bytes(const kg_stage *stage, int64_t rows, int64_t columns, int64_t slice) {
    int64_t operands =
        rows * ((const kg_cpu_kernels *)stage->cpu)->panel_pitch * kg_operand_bytes(stage, KG_ROWS) +
        slice * KG_RIGHT_PANELS * WIDEST_PANEL * kg_operand_bytes(stage, KG_COLUMNS);
    return (size_t)kg_round_up(
        rows * columns * (int64_t)stage->state_size + operands + 2 * (int64_t)KG_CACHE_LINE, KG_CACHE_LINE);
}

static int threads_for(const kg_call *call, const kg_stage *stage, int64_t terms) {
    return kg_stage_threads(call, stage, terms / WIDEST_PANEL);
}

static size_t contraction_scratch(const kg_call *call, const kg_stage *stage) {
    size_t untiled = kg_cpu_reduce_driver.scratch(call, stage);
    int64_t terms = kg_stage_size(call, stage),
            depth = stage->batch == KG_BATCH_INNER ? call->batch.capacity : 1;
    if (terms < FEWEST_TERMS) return untiled;
    for (int a = 0; a < stage->inner_rank; a++)
        depth = kg_length_product(depth, kg_call_extent(call, stage->axes[stage->outer_rank + a]).capacity);
    int64_t side = kg_min(longest_block(call, stage, depth), terms / depth) + WIDEST_PANEL;
    size_t tiled = (size_t)threads_for(call, stage, terms) *
                   thread_bytes(stage, side, side, kg_min(depth, longest_slice(stage)));
    if (depth >= 2 * (int64_t)SHORTEST_PART && !call->slices)
        tiled += MOST_PARTIAL_TOTALS * stage->state_size + (size_t)MOST_PARTS * KG_CACHE_LINE;
    return tiled > untiled ? tiled : untiled;
}

static bool tiles_pay(const contraction *work) {
    const double rows = (double)work->dimensions[KG_ROWS].size,
                 columns = (double)work->dimensions[KG_COLUMNS].size;
    double padded = (double)kg_round_up((int64_t)rows, work->panel[KG_ROWS]) *
                    (double)kg_round_up((int64_t)columns, work->panel[KG_COLUMNS]);
    double tiled =
        padded + PACKING_COST * (rows + columns) + TASK_COST / (double)work->dimensions[KG_DEPTH].size;
    return tiled < UNTILED_COST * rows * columns;
}

static void cut_side(contraction *work, int side, int64_t blocks) {
    work->block[side] = kg_round_up(kg_divide_up(work->dimensions[side].size, blocks), work->panel[side]);
    work->blocks[side] = kg_divide_up(work->dimensions[side].size, work->block[side]);
}

static int64_t block_count(const contraction *work) {
    return work->dimensions[KG_PRODUCTS].size * work->blocks[KG_ROWS] * work->blocks[KG_COLUMNS];
}

/* Tries cuts into a few more blocks than their size demands, for the one that the threads finish first. */
static void cut_result(contraction *work, int threads) {
    const int64_t longest = longest_block(work->job->call, work->job->stage, work->dimensions[KG_DEPTH].size);
    const int64_t fewest[2] = {kg_divide_up(work->dimensions[KG_ROWS].size, longest),
                               kg_divide_up(work->dimensions[KG_COLUMNS].size, longest)};
    int64_t best[2] = {fewest[KG_ROWS], fewest[KG_COLUMNS]}, soonest = INT64_MAX;
    for (int64_t down = 0; down < threads; down++)
        for (int64_t across = 0; (down + 1) * (across + 1) <= 2 * (int64_t)threads - 1; across++) {
            cut_side(work, KG_ROWS, fewest[KG_ROWS] + down);
            cut_side(work, KG_COLUMNS, fewest[KG_COLUMNS] + across);
            int64_t time =
                kg_divide_up(block_count(work) * work->parts, threads) *
                (totals_in_block(work) + PACKING_COST * (work->block[KG_ROWS] + work->block[KG_COLUMNS]));
            bool fits = work->parts == 1 ||
                        block_count(work) * work->parts * totals_in_block(work) <= MOST_PARTIAL_TOTALS;
            if (!fits || time >= soonest) continue;
            soonest = time;
            best[KG_ROWS] = fewest[KG_ROWS] + down;
            best[KG_COLUMNS] = fewest[KG_COLUMNS] + across;
        }
    for (int side = KG_ROWS; side <= KG_COLUMNS; side++) cut_side(work, side, best[side]);
}

static void cut_depth(contraction *work) {
    const int64_t depth = work->dimensions[KG_DEPTH].size;
    cut_result(work, 1);
    work->parts = kg_min(kg_min(depth / SHORTEST_PART, MOST_PARTS),
                         MOST_PARTIAL_TOTALS / kg_length_product(block_count(work), totals_in_block(work)));
    work->parts = work->job->call->slices ? 1 : kg_max(1, work->parts);
    work->part_depth = kg_divide_up(depth, work->parts);
    work->slice =
        kg_divide_up(work->part_depth, kg_divide_up(work->part_depth, longest_slice(work->job->stage)));
}

static void run_contraction(kg_job *job) {
    const kg_stage *stage = job->stage;
    const int64_t terms = kg_length_product(job->space.outer_size, job->space.inner_size);
    contraction work = {job, .panel = {job->loops->tile_rows, job->loops->tile_columns}, .parts = 1};
    if (terms < FEWEST_TERMS || !job->scratch || !job->loops->multiply ||
        !kg_find_dimensions(stage, &job->space, work.dimensions) || !tiles_pay(&work)) {
        kg_cpu_reduce_driver.run(job);
        return;
    }
    int threads = threads_for(job->call, stage, terms);
    cut_depth(&work);
    if (threads > 1) cut_result(&work, threads);
    work.totals_bytes = (size_t)totals_in_block(&work) * stage->state_size;
    work.thread_bytes = thread_bytes(stage, work.block[KG_ROWS], work.block[KG_COLUMNS], work.slice);
    work.partial_totals = job->scratch + (size_t)threads * work.thread_bytes;
    kg_partition_evenly(threads, block_count(&work) * work.parts, run_tasks, &work);
    if (work.parts > 1) kg_partition_evenly(threads, block_count(&work), combine_parts, &work);
}

const struct kg_cpu_driver kg_cpu_contraction_driver = {run_contraction, contraction_scratch};
