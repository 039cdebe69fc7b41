/* Scans: a chained reduce-then-scan.
 *
 * A row is cut into blocks of a fixed length. An element's result is combine(prefix, running), where
 * `running` restarts in each block, and `prefix` is the left fold of the earlier blocks' totals. One thread
 * does that in one pass. If threads share a row, each reduces a chunk of blocks, waits for its ticket to take
 * and advance the prefix, and then scans the chunk. The order of combining is the same, and so are the
 * bits. */
#include "kernels/cpu/drivers.h"

enum {
    BLOCK = 4096, /* fixed, so that neither the threads nor the layout change the order of combining */
    BLOCKS_PER_CHUNK = 16,
    SCAN_COST = 12 /* for each element, in the units of KG_WORK_PER_THREAD */
};
_Static_assert(BLOCK % KG_MAX_CAPACITY == 0, "a block is a whole number of tiles");

typedef struct scan {
    const kg_job *job;
    kg_tiling tiling, loads;
    int64_t tiles_per_row, tiles_per_block;
    /* The state of a row that threads share. */
    int64_t row, ticket;
    void *prefix;
} scan;

static size_t terms_bytes(const scan *work) {
    return work->job->loops->terms ? (size_t)work->tiling.capacity * work->job->stage->state_size : 0;
}

/* Loads the cursor's tile, and gives what the scan's loops take for it. */
static void *const *load_tile(const kg_job *job, kg_cursor *cursor, void *const *terms) {
    int64_t n = kg_cursor_load(cursor);
    if (!job->loops->terms) return cursor->accesses;
    job->loops->terms(job->environment, cursor->accesses, n, *terms);
    return terms;
}

/* Scans the cursor's next `tiles`, which must start a block. `prefix` is advanced past every block but the
 * last. */
static void scan_tiles(const scan *work, kg_cursor *cursor, int64_t tiles, void *prefix) {
    const kg_job *job = work->job;
    KG_STACK_BLOCK(running, job->stage->state_size);
    KG_STACK_BLOCK(states, terms_bytes(work));
    void *terms = states;
    while (tiles > 0) {
        job->loops->identity(job->environment, running, 1);
        for (int64_t left = work->tiles_per_block; left > 0 && tiles > 0; left--, tiles--) {
            void *const *accesses = load_tile(job, cursor, &terms);
            job->loops->scan(job->environment, accesses, cursor->rows, cursor->columns, prefix, running);
            if (job->loops->terms)
                job->loops->epilogue(job->environment, cursor->accesses, cursor->rows * cursor->columns,
                                     states);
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

static void total_blocks(const scan *work, int64_t first, int64_t tiles, char *totals) {
    const kg_job *job = work->job;
    KG_STACK_BLOCK(buffers, work->loads.buffer_bytes);
    KG_STACK_BLOCK(states, terms_bytes(work));
    void *terms = states;
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->loads, buffers, first);
    for (; tiles > 0; totals += job->stage->state_size) {
        job->loops->identity(job->environment, totals, 1);
        for (int64_t left = work->tiles_per_block; left > 0 && tiles > 0; left--, tiles--) {
            void *const *accesses = load_tile(job, &cursor, &terms);
            job->loops->advance(job->environment, accesses, cursor.rows * cursor.columns, totals);
            kg_cursor_next(&cursor);
        }
    }
}

/* A chunk is small enough for the second pass to find its input in the cache. */
static void scan_chunk(void *context, KG_UNUSED int part, int64_t chunk, KG_UNUSED int64_t end) {
    scan *work = context;
    size_t size = work->job->stage->state_size;
    int64_t max = BLOCKS_PER_CHUNK * work->tiles_per_block,
            first = work->row * work->tiles_per_row + chunk * max;
    int64_t tiles = kg_min(max, work->tiles_per_row - chunk * max);
    KG_STACK_BLOCK(totals, BLOCKS_PER_CHUNK * size);
    KG_STACK_BLOCK(prefix, size);
    total_blocks(work, first, tiles, totals);

    kg_await_ticket(&work->ticket, chunk);
    memcpy(prefix, work->prefix, size);
    for (int64_t block = 0; block * work->tiles_per_block < tiles; block++)
        kg_merge(work->job, work->prefix, totals + (size_t)block * size, 1);
    kg_pass_ticket(&work->ticket);

    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->tiling, buffers, first);
    scan_tiles(work, &cursor, tiles, prefix);
}

static void share_rows(scan work, int64_t rows, int64_t chunks, int threads) {
    KG_STACK_BLOCK(prefix, work.job->stage->state_size);
    work.prefix = prefix;
    for (work.row = 0; work.row < rows; work.row++) {
        work.job->loops->identity(work.job->environment, prefix, 1);
        work.ticket = 0;
        kg_partition_runs(threads, chunks, 1, scan_chunk, &work);
    }
}

static int scan_threads(const kg_call *call, const kg_stage *stage, int64_t elements) {
    return kg_threads_for_work(call, elements, (int64_t)stage->cost + SCAN_COST);
}

static void run_scan_stage(kg_job *job) {
    const kg_space *space = &job->space;
    if (space->inner_size == 0) return;
    int rank = space->outer_rank + 1;
    scan work;
    work.job = job;
    kg_tiling_begin(&work.tiling, job->stage, space, KG_ALL_ACCESSES,
                    job->loops->terms ? (int64_t)job->stage->state_size : 0);
    kg_tiling_in_order(&work.tiling, rank);
    work.loads = work.tiling;
    work.loads.end_access = job->stage->load_count;
    work.tiles_per_row = work.tiling.counts[rank - 1];
    work.tiles_per_block = BLOCK / work.tiling.capacity;

    int64_t rows = work.tiling.tiles / work.tiles_per_row;
    int threads = scan_threads(job->call, job->stage, space->outer_size * space->inner_size);
    int64_t chunks = kg_divide_up(work.tiles_per_row, BLOCKS_PER_CHUNK * work.tiles_per_block);
    int threads_per_row = (int)kg_min(chunks, scan_threads(job->call, job->stage, space->inner_size));
    /* Sharing a row doubles its arithmetic, so prefer whole rows for each thread. */
    if (2 * rows > threads_per_row)
        kg_run_parts((int)kg_min(threads, rows), rows, scan_rows, &work);
    else
        share_rows(work, rows, chunks, threads_per_row);
}

const struct kg_cpu_driver kg_cpu_scan_driver = {run_scan_stage, NULL};
