/* Reductions along axes, by blocked pairwise summation.
 *
 * A generated vector loop folds a tile into an array of independent accumulators, the lanes. Each lane takes
 * a short run of values in sequence, which makes a block. Blocks are combined pairwise, and the lanes of
 * one outer element are then combined as a tree. The rounding error thus grows with the logarithm of the
 * length. Threads take aligned runs of blocks, so their number changes no bit of the result.
 * lanes.h says how tiles and lanes are laid out. */
#include "kernels/cpu/lanes.h"
#include "kernels/cpu/prefetch.h"

enum { TASKS_PER_THREAD = 4 };

typedef struct reduction {
    const kg_job *job;
    kg_lanes lanes;
    kg_prefetcher prefetcher;
    int64_t blocks_per_task, tasks_per_strip; /* if threads share a strip */
    size_t partial_bytes;
    void *total; /* if set, it receives the only outer element's total, and the epilogue does not run */
} reduction;

static int64_t widest(const reduction *work) {
    const kg_tiling *body = &work->lanes.body;
    return work->lanes.per_output * kg_tile_outputs(body, body->rows, body->columns);
}

/* Folds the n elements of the cursor's tile, or of that row of it, into lanes [first, first + width) of
 * `length`. */
static void fold_block(const reduction *work, const kg_cursor *cursor, int64_t row, int64_t n, char *lanes,
                       int64_t length, int64_t first, int64_t width) {
    const kg_job *job = work->job;
    if (!work->prefetcher.count || n <= work->prefetcher.piece) {
        kg_prefetch_ahead(&work->prefetcher, cursor, row, 0, n);
        job->loops->fold(job->environment, cursor->accesses, n, lanes, length, first, width);
        return;
    }
    /* A piece is either a multiple of the lanes, or stops at the last lane. */
    int64_t piece = work->prefetcher.piece, in_whole_iterations = piece / width * width;
    void *accesses[KG_MAX_ACCESSES];
    for (int64_t done = 0, lane = 0, count; done < n; done += count) {
        count = kg_min(n - done, in_whole_iterations ? in_whole_iterations : kg_min(piece, width - lane));
        kg_prefetch_ahead(&work->prefetcher, cursor, row, done, count);
        kg_cursor_slice(cursor, done, accesses);
        job->loops->fold(job->environment, accesses, count, lanes, length, first + lane, width);
        lane = in_whole_iterations || lane + count == width ? 0 : lane + count;
    }
}

/* Folds each row of the cursor's tile into lanes of its own. */
static void fold_medium_rows(const reduction *work, kg_cursor *cursor, char *lanes, int64_t width) {
    const kg_job *job = work->job;
    int64_t n = cursor->columns, each = work->lanes.per_output, step = 1;
    if (work->lanes.in_registers)
        step = work->prefetcher.count ? kg_divide_up(2 * work->prefetcher.piece, n) : cursor->rows;
    for (int64_t row = 0; row < cursor->rows; row += step) {
        if (row) kg_cursor_skip_rows(cursor, step);
        if (!work->lanes.in_registers) {
            fold_block(work, cursor, row, n, lanes, width, row * each, each);
            continue;
        }
        int64_t rows = kg_min(step, cursor->rows - row);
        kg_prefetch_rows(&work->prefetcher, cursor, row, rows);
        job->loops->fold_rows(job->environment, cursor->accesses, n, rows, cursor->pitches, lanes, width,
                              row * each);
    }
}

/* Copies the last `count` states of one array to the end of another. */
static void copy_last_states(const kg_job *job, char *to, int64_t to_length, const char *from,
                             int64_t from_length, int64_t count) {
    for (const kg_cpu_field *field = job->kernels->fields; field->size; field++) {
        int64_t size = (int64_t)field->size, offset = (int64_t)field->offset;
        memcpy(to + offset * to_length + (to_length - count) * size,
               from + offset * from_length + (from_length - count) * size, (size_t)(count * size));
    }
}

/* The columns past the last whole block are folded as part of a block that overlaps it, into a copy. */
static void fold_last_columns(const kg_job *job, const kg_cursor *cursor, int64_t rows, char *lanes) {
    const int64_t n = cursor->columns, width = job->loops->column_width;
    KG_STACK_BLOCK(last, (size_t)width * job->stage->state_size);
    void *accesses[KG_MAX_ACCESSES];
    kg_cursor_slice(cursor, n - width, accesses);
    KG_FOR_ACCESSES (s, job->loops->of_rows) accesses[s] = cursor->accesses[s];
    copy_last_states(job, last, width, lanes, n, width);
    job->loops->fold_columns(job->environment, accesses, width, rows, cursor->pitches, last, width);
    copy_last_states(job, lanes, n, last, width, n % width);
}

/* Folds all the rows of the cursor's tile into the same lanes. The loop reads a little of each in turn, so it
 * gets no more distant rows at once than the hardware prefetcher can follow. */
static void fold_columns(const kg_job *job, kg_cursor *cursor, char *lanes) {
    enum { DISTANT = 1024, MOST_STREAMS = 8 };
    const int64_t n = cursor->columns, ragged = n % job->loops->column_width;
    int64_t step = cursor->rows;
    for (int s = 0; s < job->stage->load_count; s++)
        if (cursor->pitches[s] >= DISTANT && step > 2 * (int64_t)MOST_STREAMS) step = MOST_STREAMS;
    for (int64_t row = 0; row < cursor->rows; row += step) {
        int64_t rows = kg_min(step, cursor->rows - row);
        if (row) kg_cursor_skip_rows(cursor, step);
        job->loops->fold_columns(job->environment, cursor->accesses, n - ragged, rows, cursor->pitches, lanes,
                                 n);
        if (ragged) fold_last_columns(job, cursor, rows, lanes);
    }
}

static void fold_tile(const reduction *work, kg_cursor *cursor, char *lanes, int64_t width) {
    if (work->lanes.by_output) {
        fold_medium_rows(work, cursor, lanes, width);
    } else if (work->lanes.in_registers) {
        fold_columns(work->job, cursor, lanes);
    } else if (work->lanes.body.by_rows) {
        for (int64_t row = 0; row < cursor->rows; row++) {
            if (row) kg_cursor_skip_rows(cursor, 1);
            fold_block(work, cursor, row, width, lanes, width, 0, width);
        }
    } else {
        fold_block(work, cursor, 0, cursor->rows * cursor->columns, lanes, width, 0, width);
    }
}

/* Folds the cursor's next `tiles` into one set of lanes, which it leaves in `levels`. */
static void fold_tiles(const reduction *work, kg_cursor *cursor, int64_t tiles, char *levels) {
    const kg_job *job = work->job;
    kg_cursor_load(cursor);
    int64_t width = work->lanes.per_output * kg_tile_outputs(cursor->tiling, cursor->rows, cursor->columns);
    kg_pairwise_stack stack = {.job = job, .levels = levels, .n = width};
    while (tiles > 0) {
        char *lanes = kg_pairwise_stack_top(&stack);
        job->loops->identity(job->environment, lanes, width);
        for (int64_t left = work->lanes.tiles_per_block; left > 0 && tiles > 0; left--) {
            fold_tile(work, cursor, lanes, width);
            kg_cursor_next(cursor);
            if (--tiles > 0) kg_cursor_load(cursor);
        }
        kg_pairwise_stack_push(&stack);
    }
    kg_pairwise_stack_total(&stack);
}

/* Combines a strip's lanes, and runs the epilogue on the tile that the cursor has loaded. */
static void run_strip_epilogue(const reduction *work, kg_cursor *cursor, char *lanes) {
    const kg_job *job = work->job;
    int64_t n = cursor->rows * cursor->columns, each = work->lanes.per_output, width = n * each;
    KG_STACK_BLOCK(transposed, work->lanes.by_output ? (size_t)width * job->stage->state_size : 0);
    if (work->lanes.by_output) {
        for (const kg_cpu_field *field = job->kernels->fields; field->size; field++) {
            int64_t size = (int64_t)field->size, offset = (int64_t)field->offset * width;
            kg_move_tile(kg_dense_layout(transposed + offset, n, size),
                         kg_transposed(kg_dense_layout(lanes + offset, each, size)), each, n, size);
        }
        lanes = transposed;
    }
    KG_STACK_BLOCK(totals, (size_t)n * job->stage->state_size);
    if (each > 1 || work->total) kg_collapse_lanes(job, lanes, width, work->total ? work->total : totals, n);
    if (work->total) return;
    job->loops->epilogue(job->environment, cursor->accesses, n, each > 1 ? totals : lanes);
    kg_cursor_next(cursor);
}

static void reduce_strips(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const reduction *work = context;
    KG_STACK_BLOCK(buffers, work->lanes.body.buffer_bytes);
    KG_STACK_BLOCK(epilogue_buffers, work->lanes.epilogue.buffer_bytes);
    KG_STACK_BLOCK(levels, kg_pairwise_stack_bytes(work->job, widest(work), (uint64_t)work->lanes.blocks));
    kg_cursor body, epilogue;
    kg_cursor_open(&body, &work->lanes.body, buffers, begin * work->lanes.tiles_per_strip);
    kg_cursor_open(&epilogue, &work->lanes.epilogue, epilogue_buffers, begin);
    for (int64_t strip = begin; strip < end; strip++) {
        fold_tiles(work, &body, work->lanes.tiles_per_strip, levels);
        kg_cursor_load(&epilogue);
        run_strip_epilogue(work, &epilogue, levels);
    }
}

static void reduce_tasks(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const reduction *work = context;
    KG_STACK_BLOCK(buffers, work->lanes.body.buffer_bytes);
    KG_STACK_BLOCK(levels, kg_pairwise_stack_bytes(work->job, widest(work), (uint64_t)work->lanes.blocks));
    int64_t tiles = work->blocks_per_task * work->lanes.tiles_per_block;
    for (int64_t task = begin; task < end; task++) {
        int64_t first = task % work->tasks_per_strip * tiles;
        kg_cursor body;
        kg_cursor_open(&body, &work->lanes.body, buffers,
                       task / work->tasks_per_strip * work->lanes.tiles_per_strip + first);
        fold_tiles(work, &body, kg_min(tiles, work->lanes.tiles_per_strip - first), levels);
        memcpy(work->job->scratch + (size_t)task * work->partial_bytes, levels, work->partial_bytes);
    }
}

void kg_merge_pairwise(const kg_job *job, char *arrays, size_t pitch, int64_t count, int64_t n) {
    for (int64_t gap = 1; gap < count; gap *= 2)
        for (int64_t i = 0; i + gap < count; i += 2 * gap)
            kg_merge(job, arrays + (size_t)i * pitch, arrays + (size_t)(i + gap) * pitch, n);
}

static int64_t max_tasks(int threads) { return 4 * (int64_t)TASKS_PER_THREAD * threads; }

/* If there are too few strips for the threads, each is split into tasks of 2^k blocks. */
static void share_strips(reduction *work, int threads) {
    const kg_job *job = work->job;
    work->blocks_per_task = 1;
    while (work->lanes.epilogue.tiles * kg_divide_up(work->lanes.blocks, work->blocks_per_task) >
           max_tasks(threads))
        work->blocks_per_task *= 2;
    work->tasks_per_strip = kg_divide_up(work->lanes.blocks, work->blocks_per_task);
    work->partial_bytes = (size_t)widest(work) * job->stage->state_size;
    kg_partition_runs(threads, work->lanes.epilogue.tiles * work->tasks_per_strip, 1, reduce_tasks, work);

    KG_STACK_BLOCK(buffers, work->lanes.epilogue.buffer_bytes);
    kg_cursor epilogue;
    kg_cursor_open(&epilogue, &work->lanes.epilogue, buffers, 0);
    for (int64_t strip = 0; strip < work->lanes.epilogue.tiles; strip++) {
        char *partials = job->scratch + (size_t)(strip * work->tasks_per_strip) * work->partial_bytes;
        int64_t width = work->lanes.per_output * kg_cursor_load(&epilogue);
        kg_merge_pairwise(job, partials, work->partial_bytes, work->tasks_per_strip, width);
        run_strip_epilogue(work, &epilogue, partials);
    }
}

static size_t reduce_scratch(const kg_call *call, const kg_stage *stage) {
    int threads = kg_stage_threads(call, stage, kg_stage_size(call, stage));
    return threads == 1 ? 0 : (size_t)(max_tasks(threads) * kg_most_lane_bytes(stage));
}

static void reduce_space(kg_job *job, void *total) {
    const kg_space *space = &job->space;
    reduction work;
    work.job = job;
    work.total = total;
    kg_plan_lanes(&work.lanes, job);
    kg_plan_prefetcher(&work.prefetcher, job, &work.lanes.body, KG_UNCACHED_BYTES);
    if (work.prefetcher.count && !work.lanes.in_registers)
        kg_tiling_in_pieces(&work.lanes.body, work.prefetcher.piece);
    int64_t strips = work.lanes.epilogue.tiles;
    int threads = (int)kg_min(kg_stage_threads(job->call, job->stage, space->outer_size * space->inner_size),
                              strips * work.lanes.blocks);
    if (threads > 1 && work.lanes.blocks > 1 && strips < (int64_t)TASKS_PER_THREAD * threads)
        share_strips(&work, threads);
    else
        kg_partition_evenly(threads, strips, reduce_strips, &work);
}

void kg_run_epilogues(const kg_job *job, const void *total) {
    kg_tiling tiling;
    kg_tiling_begin(&tiling, job->stage, &job->space, KG_EPILOGUE_ACCESSES, (int64_t)job->stage->state_size);
    kg_tiling_in_order(&tiling, job->space.outer_rank);
    KG_STACK_BLOCK(buffers, tiling.buffer_bytes);
    KG_STACK_BLOCK(identities, (size_t)tiling.capacity * job->stage->state_size);
    kg_cursor cursor;
    kg_cursor_open(&cursor, &tiling, buffers, 0);
    for (int64_t tile = 0; tile < tiling.tiles; tile++) {
        int64_t n = kg_cursor_load(&cursor);
        if (!total) job->loops->identity(job->environment, identities, n);
        job->loops->epilogue(job->environment, cursor.accesses, n, total ? total : identities);
        kg_cursor_next(&cursor);
    }
}

static void add_box(kg_job *job, void *total) {
    KG_STACK_BLOCK(part, job->stage->state_size);
    reduce_space(job, part);
    kg_merge(job, total, part, 1);
}

static void run_reduce_stage(kg_job *job) {
    if (job->space.inner_size == 0) {
        kg_run_epilogues(job, NULL);
        return;
    }
    if (job->versions && job->space.outer_size == 1) {
        KG_STACK_BLOCK(total, job->stage->state_size);
        job->loops->identity(job->environment, total, 1);
        if (kg_with_boxes(job->call, job->versions, NULL, job->scratch, add_box, total)) {
            kg_run_epilogues(job, total);
            return;
        }
    }
    reduce_space(job, NULL);
}

const struct kg_cpu_driver kg_cpu_reduce_driver = {run_reduce_stage, reduce_scratch};
