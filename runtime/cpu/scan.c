/* Scans. A row is cut into blocks of a fixed length. An element's result is combine(prefix, running), where
 * `running` starts afresh in each block and `prefix` folds the earlier blocks' totals from the left. One
 * thread does that in one pass. Several first find the totals of a round of blocks, and get the same bits. */
#include "cpu/drivers.h"

enum { BLOCK = 4096, BLOCKS_PER_THREAD = 16, SCAN_COST = 12 };
_Static_assert(BLOCK % KG_MAX_CAPACITY == 0, "a block is a whole number of tiles");

typedef struct scan {
    const kg_job *job;
    kg_tiling tiling, loads;
    int64_t tiles_per_row, tiles_per_block;
    int64_t first_tile, end_tile; /* of a round */
} scan;

/* Scans the cursor's next `tiles`, which start a block, and moves `prefix` on past them. */
static void scan_tiles(const scan *work, kg_cursor *cursor, int64_t tiles, void *prefix) {
    const kg_job *job = work->job;
    KG_STACK_BLOCK(running, job->stage->state_size);
    while (tiles > 0) {
        job->loops->identity(job->environment, running, 1);
        for (int64_t left = work->tiles_per_block; left > 0 && tiles > 0; left--, tiles--) {
            kg_cursor_load(cursor);
            job->loops->scan(job->environment, cursor->streams, cursor->rows, cursor->columns, prefix,
                             running);
            kg_cursor_next(cursor);
        }
        if (tiles > 0) kg_merge(job, prefix, running, 1);
    }
}

static void scan_rows(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const scan *work = context;
    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    KG_STACK_BLOCK(prefix, work->job->stage->state_size);
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->tiling, buffers, begin * work->tiles_per_row);
    for (int64_t row = begin; row < end; row++) {
        work->job->loops->identity(work->job->environment, prefix, 1);
        scan_tiles(work, &cursor, work->tiles_per_row, prefix);
    }
}

/* Entry 0 is the prefix of the round, and entry b + 1 is first block b's total, then the prefix after it. */
static char *round_state(const scan *work, int64_t entry) {
    return work->job->scratch + (size_t)entry * work->job->stage->state_size;
}

static int64_t block_start(const scan *work, int64_t block) {
    return kg_least(work->first_tile + block * work->tiles_per_block, work->end_tile);
}

static void total_blocks(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const scan *work = context;
    const kg_job *job = work->job;
    KG_STACK_BLOCK(buffers, work->loads.buffer_bytes);
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->loads, buffers, block_start(work, begin));
    for (int64_t block = begin; block < end; block++) {
        char *total = round_state(work, block + 1);
        job->loops->identity(job->environment, total, 1);
        for (int64_t tile = block_start(work, block); tile < block_start(work, block + 1); tile++) {
            job->loops->advance(job->environment, cursor.streams, kg_cursor_load(&cursor), total);
            kg_cursor_next(&cursor);
        }
    }
}

static void scan_blocks(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const scan *work = context;
    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    KG_STACK_BLOCK(prefix, work->job->stage->state_size);
    memcpy(prefix, round_state(work, begin), work->job->stage->state_size);
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->tiling, buffers, block_start(work, begin));
    scan_tiles(work, &cursor, block_start(work, end) - block_start(work, begin), prefix);
}

/* A round is small enough for the second pass to find its input in the cache. */
static void share_row(scan *work, int64_t row, int threads) {
    const kg_job *job = work->job;
    size_t size = job->stage->state_size;
    KG_STACK_BLOCK(prefix, size);
    job->loops->identity(job->environment, prefix, 1);
    int64_t row_end = (row + 1) * work->tiles_per_row;
    for (work->first_tile = row * work->tiles_per_row; work->first_tile < row_end;
         work->first_tile = work->end_tile) {
        work->end_tile =
            kg_least(row_end, work->first_tile + work->tiles_per_block * BLOCKS_PER_THREAD * threads);
        int64_t blocks = kg_divide_up(work->end_tile - work->first_tile, work->tiles_per_block);
        kg_run_parts(threads, blocks, total_blocks, work);
        memcpy(round_state(work, 0), prefix, size);
        for (int64_t block = 1; block <= blocks; block++) {
            kg_merge(job, prefix, round_state(work, block), 1);
            memcpy(round_state(work, block), prefix, size);
        }
        kg_run_parts(threads, blocks, scan_blocks, work);
    }
}

static int scan_threads(const kg_call *call, const kg_stage *stage, int64_t elements) {
    return kg_threads_for_work(call, elements, (int64_t)stage->cost + SCAN_COST);
}

size_t kg_cpu_scan_scratch(const kg_call *call, const kg_stage *stage) {
    int threads = scan_threads(call, stage, kg_stage_size(call, stage));
    return threads == 1 ? 0 : ((size_t)threads * BLOCKS_PER_THREAD + 1) * stage->state_size;
}

void kg_cpu_scan(kg_job *job) {
    const kg_space *space = &job->space;
    if (space->inner_size == 0) return;
    int rank = space->outer_rank + 1;
    scan work;
    work.job = job;
    kg_tiling_begin(&work.tiling, job->stage, space, KG_ALL_STREAMS, 0);
    kg_tiling_in_order(&work.tiling, rank);
    work.loads = work.tiling;
    work.loads.end_stream = job->stage->load_count;
    work.tiles_per_row = work.tiling.counts[rank - 1];
    work.tiles_per_block = BLOCK / work.tiling.capacity;

    int64_t rows = work.tiling.tiles / work.tiles_per_row;
    int threads = scan_threads(job->call, job->stage, space->outer_size * space->inner_size);
    int threads_per_row = scan_threads(job->call, job->stage, space->inner_size);
    /* Sharing a row doubles its arithmetic. */
    if (2 * rows > threads_per_row)
        kg_run_parts((int)kg_least(threads, rows), rows, scan_rows, &work);
    else
        for (int64_t row = 0; row < rows; row++) share_row(&work, row, threads_per_row);
}
