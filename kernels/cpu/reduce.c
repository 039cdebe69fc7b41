/* Reductions along axes, by blocked pairwise summation.
 *
 * A generated vector loop folds a tile into an array of independent accumulators, the lanes. Each lane takes
 * at most SERIAL_RUN values in sequence, which makes a block. Blocks are combined pairwise, and the lanes of
 * one outer element are then combined as a tree. The rounding error thus grows with the logarithm of the
 * length. Threads take aligned runs of blocks, so their number changes no bit of the result.
 *
 * A tile has `columns` outer elements and `rows` inner ones, and each column has a power of 2 of lanes. A
 * strip is all the tiles of the same outer elements. Long contiguous rows use one column and many lanes.
 * Column reductions and short rows use many columns, so that the vector loop runs across the outer elements.
 *
 * Rows of medium length are too short to pay for a tree each, and too long to be transposed into columns.
 * Several are folded into lanes of their own, and the lanes are transposed and combined together. */
#include "kernels/cpu/prefetch.h"
#include <stdlib.h>

enum {
    SERIAL_RUN = 64,   /* values that a lane adds in sequence; this bounds the rounding error */
    LANES = 128,       /* enough vectors in flight to hide the latency of an update */
    LANE_BYTES = 4096, /* of all lanes, unless one state is larger */
    MEDIUM_LANE_BYTES = 8192,
    MEDIUM_ROW = 32,
    LONG_ROW = 48, /* from this length on, a row is worth its own tree over the lanes */
    TASKS_PER_THREAD = 4
};

typedef struct reduction {
    const kg_job *job;
    kg_tiling body, epilogue;
    kg_prefetcher prefetcher;
    int64_t lanes_per_column;
    int64_t strips; /* of outer elements */
    int64_t tiles_per_strip, tiles_per_block, blocks;
    int64_t blocks_per_task, tasks_per_strip; /* if threads share a strip */
    size_t partial_bytes;
    void *total; /* if set, it receives the only outer element's total, and the epilogue does not run */
} reduction;

static int64_t power_of_two_within(int64_t limit) {
    return limit <= 1 ? 1 : INT64_C(1) << (63 - __builtin_clzll((uint64_t)limit));
}

/* Whether memory runs along the outer axis rather than along the inner. */
static bool prefers_columns(const kg_tiling *body, int outer, int inner) {
    int64_t votes = 0;
    for (int s = body->first_access; s < body->end_access; s++) {
        const kg_space_access *access = &body->space->accesses[s];
        if (!access->strides[outer] || !access->strides[inner]) continue;
        votes += llabs(access->strides[outer]) < llabs(access->strides[inner]) ? access->size : -access->size;
    }
    return votes > 0;
}

/* A vector loop takes 64 bytes of its narrowest access at a time, so fewer lanes would leave it scalar. */
static int64_t full_vector(const reduction *work) {
    int64_t narrowest = 8;
    for (int s = work->body.first_access; s < work->body.end_access; s++)
        narrowest = kg_min(narrowest, kg_access_bytes(&work->body.space->accesses[s]));
    for (const kg_cpu_field *field = work->job->kernels->fields; field->size; field++)
        narrowest = kg_min(narrowest, (int64_t)field->size);
    return power_of_two_within(64 / narrowest);
}

static bool cut_medium_rows(reduction *work, const kg_space *space) {
    int outer = space->outer_rank - 1, inner = outer + 1;
    int64_t length = space->axes[inner].capacity;
    if (space->inner_rank > 1 || length < MEDIUM_ROW || length > work->body.capacity ||
        space->axes[outer].capacity < 4 || prefers_columns(&work->body, outer, inner))
        return false;
    int64_t lanes = power_of_two_within(kg_max(full_vector(work), length / 16));
    int64_t light = work->job->kernels->light_lanes;
    if (light && length >= 8 * light) lanes = light;
    int64_t rows = MEDIUM_LANE_BYTES / (lanes * (int64_t)work->job->stage->state_size);
    if (2 * length < lanes || rows < 2) return false;
    kg_tiling_by_rows(&work->body, inner + 1, kg_min(rows, work->epilogue.capacity));
    kg_tiling_cut(&work->epilogue, outer + 1, -1, 1, outer, work->body.rows);
    work->lanes_per_column = kg_min(lanes, power_of_two_within(length));
    work->strips = work->epilogue.tiles;
    return true;
}

static void cut_tiles(reduction *work, kg_space *space) {
    kg_tiling *body = &work->body;
    int rank = space->outer_rank + space->inner_rank, outer = space->outer_rank - 1, inner = rank - 1;
    if (space->axes[inner].capacity < LONG_ROW)
        kg_move_axis(space, kg_longest_axis(space, outer + 1, rank), inner);
    int64_t length = space->axes[inner].capacity;
    int64_t max_lanes = power_of_two_within(LANE_BYTES / (int64_t)work->job->stage->state_size);
    max_lanes = kg_min(max_lanes, kg_min(body->capacity, work->epilogue.capacity));

    int64_t columns = 1, rows = body->capacity;
    if (prefers_columns(body, outer, inner)) {
        columns = kg_min(max_lanes, space->axes[outer].capacity);
        body->by_rows = columns >= LANES / 2;
        rows = body->by_rows && kg_tiling_is_direct(body, outer) ? SERIAL_RUN : body->capacity / columns;
    } else if (length < LONG_ROW) {
        if (space->axes[outer].capacity < KG_SHORT_ROW)
            kg_move_axis(space, kg_longest_axis(space, 0, outer + 1), outer);
        columns = kg_min(power_of_two_within(body->capacity / length),
                         kg_min(max_lanes, space->axes[outer].capacity));
        rows = body->capacity / columns;
    } else if (!body->stores && kg_tiling_is_direct(body, inner)) {
        rows = length;
    }
    int64_t width = work->job->kernels->light_lanes ? work->job->kernels->light_lanes : LANES;
    int64_t lanes = power_of_two_within(kg_min(kg_min(width, max_lanes) / columns, kg_min(rows, length / 2)));
    if (body->by_rows) lanes = 1;
    rows = kg_min(rows - (rows < length ? rows % lanes : 0), lanes * SERIAL_RUN);

    kg_tiling_cut(body, rank, inner, rows, outer, columns);
    kg_tiling_cut(&work->epilogue, outer + 1, -1, 1, outer, columns);
    work->lanes_per_column = lanes;
    work->strips = work->epilogue.tiles;
    work->tiles_per_strip = body->tiles / work->strips;
    work->tiles_per_block = SERIAL_RUN / kg_divide_up(body->rows, lanes);
    work->blocks = kg_divide_up(work->tiles_per_strip, work->tiles_per_block);
}

static int64_t widest(const reduction *work) { return work->lanes_per_column * work->body.columns; }

/* Combines lane i into total i % n as a tree, and overwrites the lanes. `width` is n times a power of 2. */
static void collapse(const kg_job *job, char *lanes, int64_t width, char *totals, int64_t n) {
    for (int64_t half = width / 2; half >= n; half /= 2)
        job->loops->merge(job->environment, lanes, lanes, width, half, half);
    for (const kg_cpu_field *field = job->kernels->fields; field->size; field++)
        memcpy(totals + field->offset * (size_t)n, lanes + field->offset * (size_t)width,
               field->size * (size_t)n);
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

/* Folds the cursor's next `tiles` into one set of lanes, which it leaves in `levels`. */
static void fold_tiles(const reduction *work, kg_cursor *cursor, int64_t tiles, char *levels) {
    const kg_job *job = work->job;
    int64_t n = kg_cursor_load(cursor), width = work->lanes_per_column * cursor->columns;
    kg_pairwise_stack stack = {.job = job, .levels = levels, .n = width};
    while (tiles > 0) {
        char *lanes = kg_pairwise_stack_top(&stack);
        job->loops->identity(job->environment, lanes, width);
        for (int64_t left = work->tiles_per_block; left > 0 && tiles > 0; left--) {
            int64_t row = 0;
            for (; work->body.by_rows && row + 1 < cursor->rows; row++, n -= width) {
                fold_block(work, cursor, row, width, lanes, width, 0, width);
                kg_cursor_next_row(cursor);
            }
            fold_block(work, cursor, row, n, lanes, width, 0, width);
            kg_cursor_next(cursor);
            if (--tiles > 0) n = kg_cursor_load(cursor);
        }
        kg_pairwise_stack_push(&stack);
    }
    kg_pairwise_stack_total(&stack);
}

/* Combines a strip's lanes, and runs the epilogue on the tile that the cursor has loaded. */
static void run_strip_epilogue(const reduction *work, kg_cursor *cursor, char *lanes) {
    const kg_job *job = work->job;
    int64_t n = cursor->columns;
    KG_STACK_BLOCK(totals, (size_t)n * job->stage->state_size);
    collapse(job, lanes, work->lanes_per_column * n, work->total ? work->total : totals, n);
    if (work->total) return;
    job->loops->epilogue(job->environment, cursor->accesses, n, totals);
    kg_cursor_next(cursor);
}

static void reduce_strips(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const reduction *work = context;
    KG_STACK_BLOCK(buffers, work->body.buffer_bytes);
    KG_STACK_BLOCK(epilogue_buffers, work->epilogue.buffer_bytes);
    KG_STACK_BLOCK(levels, kg_pairwise_stack_bytes(work->job, widest(work), (uint64_t)work->blocks));
    kg_cursor body, epilogue;
    kg_cursor_open(&body, &work->body, buffers, begin * work->tiles_per_strip);
    kg_cursor_open(&epilogue, &work->epilogue, epilogue_buffers, begin);
    for (int64_t strip = begin; strip < end; strip++) {
        fold_tiles(work, &body, work->tiles_per_strip, levels);
        kg_cursor_load(&epilogue);
        run_strip_epilogue(work, &epilogue, levels);
    }
}

static void reduce_medium_rows(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const reduction *work = context;
    const kg_job *job = work->job;
    KG_STACK_BLOCK(buffers, work->body.buffer_bytes);
    KG_STACK_BLOCK(epilogue_buffers, work->epilogue.buffer_bytes);
    KG_STACK_BLOCK(lanes, MEDIUM_LANE_BYTES);
    KG_STACK_BLOCK(transposed, MEDIUM_LANE_BYTES);
    kg_cursor body, epilogue;
    kg_cursor_open(&body, &work->body, buffers, begin);
    kg_cursor_open(&epilogue, &work->epilogue, epilogue_buffers, begin);
    for (int64_t strip = begin; strip < end; strip++) {
        kg_cursor_load(&body);
        int64_t rows = body.rows, each = work->lanes_per_column, width = rows * each;
        job->loops->identity(job->environment, lanes, width);
        for (int64_t row = 0; row < rows; row++) {
            if (row) kg_cursor_next_row(&body);
            fold_block(work, &body, row, body.columns, lanes, width, row * each, each);
        }
        kg_cursor_next(&body);
        for (const kg_cpu_field *field = job->kernels->fields; field->size; field++) {
            int64_t size = (int64_t)field->size, offset = (int64_t)field->offset * width;
            kg_move_tile(kg_dense_layout(transposed + offset, rows, size),
                         kg_transposed(kg_dense_layout(lanes + offset, each, size)), each, rows, size);
        }
        kg_cursor_load(&epilogue);
        run_strip_epilogue(work, &epilogue, transposed);
    }
}

static void reduce_tasks(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const reduction *work = context;
    KG_STACK_BLOCK(buffers, work->body.buffer_bytes);
    KG_STACK_BLOCK(levels, kg_pairwise_stack_bytes(work->job, widest(work), (uint64_t)work->blocks));
    int64_t tiles = work->blocks_per_task * work->tiles_per_block;
    for (int64_t task = begin; task < end; task++) {
        int64_t first = task % work->tasks_per_strip * tiles;
        kg_cursor body;
        kg_cursor_open(&body, &work->body, buffers,
                       task / work->tasks_per_strip * work->tiles_per_strip + first);
        fold_tiles(work, &body, kg_min(tiles, work->tiles_per_strip - first), levels);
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
    while (work->strips * kg_divide_up(work->blocks, work->blocks_per_task) > max_tasks(threads))
        work->blocks_per_task *= 2;
    work->tasks_per_strip = kg_divide_up(work->blocks, work->blocks_per_task);
    work->partial_bytes = (size_t)widest(work) * job->stage->state_size;
    kg_partition_runs(threads, work->strips * work->tasks_per_strip, 1, reduce_tasks, work);

    KG_STACK_BLOCK(buffers, work->epilogue.buffer_bytes);
    kg_cursor epilogue;
    kg_cursor_open(&epilogue, &work->epilogue, buffers, 0);
    for (int64_t strip = 0; strip < work->strips; strip++) {
        char *partials = job->scratch + (size_t)(strip * work->tasks_per_strip) * work->partial_bytes;
        int64_t width = work->lanes_per_column * kg_cursor_load(&epilogue);
        kg_merge_pairwise(job, partials, work->partial_bytes, work->tasks_per_strip, width);
        run_strip_epilogue(work, &epilogue, partials);
    }
}

static size_t reduce_scratch(const kg_call *call, const kg_stage *stage) {
    int threads = kg_stage_threads(call, stage, kg_stage_size(call, stage));
    return threads == 1 ? 0 : (size_t)(max_tasks(threads) * kg_max(LANE_BYTES, (int64_t)stage->state_size));
}

static void reduce_space(kg_job *job, void *total) {
    kg_space *space = &job->space;
    reduction work;
    work.job = job;
    work.total = total;
    kg_tiling_begin(&work.body, job->stage, space, KG_BODY_ACCESSES, 0);
    kg_tiling_begin(&work.epilogue, job->stage, space, KG_EPILOGUE_ACCESSES, 0);
    int threads = kg_stage_threads(job->call, job->stage, space->outer_size * space->inner_size);
    bool medium = cut_medium_rows(&work, space);
    if (!medium) cut_tiles(&work, space);
    kg_plan_prefetcher(&work.prefetcher, job, &work.body, KG_UNCACHED_BYTES);
    if (medium) {
        kg_partition_evenly(threads, work.strips, reduce_medium_rows, &work);
        return;
    }
    threads = (int)kg_min(threads, work.strips * work.blocks);
    if (threads > 1 && work.strips < (int64_t)TASKS_PER_THREAD * threads)
        share_strips(&work, threads);
    else
        kg_partition_evenly(threads, work.strips, reduce_strips, &work);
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

static void reduce_box(kg_job *job, KG_UNUSED void *context) { reduce_space(job, NULL); }

static void run_reduce_stage(kg_job *job) {
    if (job->space.inner_size == 0) {
        kg_run_epilogues(job, NULL);
        return;
    }
    if (job->versions && job->stage->outer_rank) {
        if (kg_with_boxes(job->call, job->versions, job->scratch, reduce_box, NULL)) return;
    } else if (job->versions && job->space.outer_size == 1) {
        KG_STACK_BLOCK(total, job->stage->state_size);
        job->loops->identity(job->environment, total, 1);
        if (kg_with_boxes(job->call, job->versions, job->scratch, add_box, total)) {
            kg_run_epilogues(job, total);
            return;
        }
    }
    reduce_space(job, NULL);
}

const struct kg_cpu_driver kg_cpu_reduce_driver = {run_reduce_stage, reduce_scratch};
