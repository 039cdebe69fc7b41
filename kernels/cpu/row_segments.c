/* Reductions of gathered rows over ranges from the data, such as an embedding bag, or a sparse matrix times a
 * dense one: the choice KG_WHEN_RANGES_SHARED. All elements along the last axis share one range, so a vector
 * loop folds each gathered row, where it lies, into a row of totals.
 *
 * The rows of a serial run are located and prefetched together. Runs are combined pairwise, and idle threads
 * take aligned pieces of a huge range, so the number of threads changes no bit of the result. */
#include "kernels/cpu/drivers.h"
#include "platform/offers.h"

enum {
    SERIAL_RUN = 64,
    HUGE_RUNS = 16, /* in the smallest piece that another thread may take; a power of 2 */
    MAX_PIECES = 32,
    TOTAL_BYTES = 4096,      /* of one row of totals, unless one state is larger */
    PREFETCHED_BYTES = 1024, /* of each row; the hardware finds the rest */
    SHORTEST_ROW = 4
};

typedef struct segments {
    const kg_job *job;
    kg_tiling tiling;
    int threads;
    kg_offers *offers;
    const char *zeros; /* a row of them */
} segments;

/* The outer elements that share one range. */
typedef struct segment {
    const segments *work;
    void *const *accesses;
    int64_t n;
    void *keys[KG_MAX_ACCESSES];
    kg_cpu_span span;
    uint64_t piece_length;
    char *totals; /* n for each piece */
} segment;

static void fold_run(const segment *own, kg_cpu_span run, void *totals) {
    const kg_job *job = own->work->job;
    int keys = job->stage->key_count, count = job->stage->row_count, first = job->stage->load_count - count;
    void *at[keys + 1], *rows[SERIAL_RUN * count];
    int64_t steps[keys + 1], offsets[SERIAL_RUN * count], length = (int64_t)kg_span_length(run);
    memcpy(at, own->keys, (size_t)keys * sizeof *at);
    at[keys] = kg_address(run.begin);
    steps[keys] = 1;
    job->loops->locate(job->environment, at, steps, length, offsets);
    for (int r = 0; r < count; r++) {
        const kg_space_access *access = &job->space.accesses[first + r];
        int64_t bytes = kg_min(own->n * access->strides[job->space.outer_rank - 1], PREFETCHED_BYTES);
        for (int64_t i = r; i < length * count; i += count) {
            KG_CPU_STAY_SCALAR;
            int64_t row = offsets[i] == KG_NO_ROW ? (intptr_t)own->work->zeros
                                                  : (intptr_t)own->accesses[first + r] + offsets[i];
            rows[i] = kg_address(row);
            kg_prefetch(row, bytes);
        }
    }
    job->loops->identity(job->environment, totals, own->n);
    job->loops->fold_gathered(job->environment, own->accesses, own->n, &run, rows, totals);
}

static void fold_piece(void *context, KG_UNUSED int part, int64_t piece, KG_UNUSED int64_t end) {
    const segment *own = context;
    const kg_job *job = own->work->job;
    uint64_t first = (uint64_t)piece * own->piece_length, left = kg_span_length(own->span) - first;
    if (left > own->piece_length) left = own->piece_length;
    KG_STACK_BLOCK(levels, kg_pairwise_stack_bytes(job, own->n, left / SERIAL_RUN + 1));
    kg_pairwise_stack stack = {.job = job, .levels = levels, .n = own->n};
    kg_cpu_span run = {0, (int64_t)((uint64_t)own->span.begin + first)};
    for (; left > 0; left -= kg_span_length(run)) {
        run = (kg_cpu_span){run.end, run.end + (left < SERIAL_RUN ? (int64_t)left : SERIAL_RUN)};
        fold_run(own, run, kg_pairwise_stack_top(&stack));
        kg_pairwise_stack_push(&stack);
    }
    size_t bytes = (size_t)own->n * job->stage->state_size;
    memcpy(own->totals + (size_t)piece * bytes, kg_pairwise_stack_total(&stack), bytes);
}

/* Moves to that row of the cursor's tile. */
static void find_range(segment *own, const kg_cursor *cursor, int64_t row) {
    const kg_job *job = own->work->job;
    for (int k = 0; k < job->stage->key_count; k++) own->keys[k] = kg_address(kg_key_at(cursor, k, row));
    job->loops->shared_range(job->environment, own->keys, &own->span);
}

static void reduce_segment(segment *own) {
    const segments *work = own->work;
    const kg_job *job = work->job;
    uint64_t length = kg_span_length(own->span);
    own->piece_length = (uint64_t)SERIAL_RUN * HUGE_RUNS;
    while (length / own->piece_length >= MAX_PIECES) own->piece_length *= 2;
    int pieces = length <= own->piece_length ? 1 : (int)((length - 1) / own->piece_length) + 1;
    size_t bytes = (size_t)own->n * job->stage->state_size;
    KG_STACK_BLOCK(totals, (size_t)pieces * bytes);
    own->totals = totals;
    if (length <= SERIAL_RUN)
        fold_run(own, own->span, totals);
    else if (pieces == 1 || work->threads == 1)
        for (int piece = 0; piece < pieces; piece++) fold_piece(own, 0, piece, piece + 1);
    else
        kg_offer_items(work->offers, pieces, fold_piece, own);
    kg_merge_pairwise(job, totals, bytes, pieces, own->n);
    job->loops->epilogue(job->environment, own->accesses, own->n, totals);
    own->totals = NULL;
}

static void reduce_tiles(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const segments *work = context;
    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->tiling, buffers, begin);
    segment own;
    own.work = work;
    own.accesses = cursor.accesses;
    for (int64_t tile = begin; tile < end; tile++, kg_cursor_next(&cursor)) {
        kg_cursor_load(&cursor);
        own.n = cursor.columns;
        for (int64_t row = 0; row < cursor.rows; row++) {
            if (row) kg_cursor_skip_rows(&cursor, 1);
            find_range(&own, &cursor, row);
            reduce_segment(&own);
        }
    }
}

/* Only the data knows how much work there is, so this adds up the ranges until all threads are needed. */
static int count_threads(const segments *work) {
    const kg_job *job = work->job;
    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->tiling, buffers, 0);
    segment own;
    own.work = work;
    int64_t terms = job->space.outer_size;
    for (int64_t tile = 0;; tile++, kg_cursor_next(&cursor)) {
        int threads = kg_threads_for_work(job->call, terms, kg_stage_cost(job->stage));
        if (threads == job->call->threads || tile == work->tiling.tiles) return threads;
        kg_cursor_load(&cursor);
        for (int64_t row = 0; row < cursor.rows; row++) {
            find_range(&own, &cursor, row);
            terms += cursor.columns *
                     (kg_span_length(own.span) < INT32_MAX ? (int64_t)kg_span_length(own.span) : INT32_MAX);
        }
    }
}

/* Whether the real layout makes the space's last axis that of the rows, and those dense. */
static bool suits(const kg_job *job) {
    const kg_space *space = &job->space;
    int last = space->outer_rank - 1;
    for (int s = job->stage->load_count - job->stage->row_count; s < job->stage->load_count; s++) {
        const kg_space_access *access = &space->accesses[s];
        if (access->strides[last] != (job->loops->of_rows & kg_access_bit(s) ? 0 : access->size))
            return false;
    }
    return space->axes[last].capacity >= SHORTEST_ROW && !kg_keys_move(job->stage, space, last) &&
           !kg_get_settings()->reference;
}

static void run_row_segments(kg_job *job) {
    const kg_stage *stage = job->stage;
    if (!suits(job)) {
        job->call->scope->launches--;
        kg_cpu_run_stage(job->call, job->versions->children[KG_FALLBACK].stage, job->scratch);
        return;
    }
    segments work;
    work.job = job;
    kg_tiling *tiling = &work.tiling;
    int rank = job->space.outer_rank;
    int64_t rows = job->space.outer_size / job->space.axes[rank - 1].capacity;
    /* The cursor only keeps the addresses of the gathered loads. */
    kg_tiling_begin(tiling, stage, &job->space, KG_ALL_ACCESSES, 0);
    tiling->firsts = tiling->gathered;
    tiling->gathered = 0;
    kg_tiling_by_rows(tiling, rank, rank - 2, kg_max(1, rows / (16 * (int64_t)job->call->threads)));
    int64_t widest = kg_max(1, TOTAL_BYTES / kg_max((int64_t)stage->state_size, 4));
    if (tiling->columns > widest) kg_tiling_cut(tiling, rank, rank - 2, 1, rank - 1, widest);

    int64_t zero_bytes = 0;
    KG_FOR_ACCESSES (s, tiling->firsts)
        zero_bytes = kg_max(zero_bytes, tiling->columns * job->space.accesses[s].size);
    KG_STACK_BLOCK(zeros, zero_bytes);
    work.zeros = memset(zeros, 0, (size_t)zero_bytes);
    work.threads = count_threads(&work);
    kg_offers offers;
    work.offers = &offers;
    kg_partition_with_offers(&offers, work.threads, tiling->tiles,
                             kg_divide_up(tiling->tiles, 64 * (int64_t)work.threads), reduce_tiles, &work);
}

const struct kg_cpu_driver kg_cpu_row_segments_driver = {run_row_segments, NULL};
