/* Segmented reductions over ranges that depend on the data, such as the rows of a CSR matrix.
 *
 * A short range is folded whole. A longer one is cut into runs, which are combined pairwise. A huge
 * one is also cut into pieces that idle threads can steal. The pieces are aligned runs of the same tree, so
 * the number of threads changes no bit of the result. */
#include "kernels/cpu/drivers.h"
#include "platform/offers.h"

enum {
    SERIAL_RUN = 128,      /* values that are added in sequence; this bounds the rounding error */
    HUGE_PIECE = 32 << 10, /* values in the smallest piece that another thread may take; a power of 2 */
    MAX_PIECES = 128
};

typedef struct segments {
    const kg_job *job;
    kg_tiling tiling;
    int threads;
    kg_offers *offers;
} segments;

/* The longest range that the loop takes whole. It is a power of 2. */
static uint64_t run_length(const kg_job *job) {
    return job->loops->longest_span ? (uint64_t)job->loops->longest_span : SERIAL_RUN;
}

/* One long range. */
typedef struct long_range {
    const kg_job *job;
    void *accesses[KG_MAX_ACCESSES];
    kg_cpu_span span;
    uint64_t piece_length;
    char *totals; /* one for each piece */
} long_range;

static void fold_piece(void *context, KG_UNUSED int part, int64_t piece, KG_UNUSED int64_t end) {
    const long_range *range = context;
    const kg_job *job = range->job;
    uint64_t first = (uint64_t)piece * range->piece_length, left = kg_span_length(range->span) - first;
    if (left > range->piece_length) left = range->piece_length;
    KG_STACK_BLOCK(levels, kg_pairwise_stack_bytes(job, 1, left / run_length(job) + 1));
    kg_pairwise_stack stack = {.job = job, .levels = levels, .n = 1};
    kg_cpu_span run = {0, (int64_t)((uint64_t)range->span.begin + first)};
    for (; left > 0; left -= kg_span_length(run)) {
        run = (kg_cpu_span){run.end, run.end + (int64_t)(left < run_length(job) ? left : run_length(job))};
        job->loops->fold_spans(job->environment, range->accesses, 1, &run, kg_pairwise_stack_top(&stack));
        kg_pairwise_stack_push(&stack);
    }
    size_t size = job->stage->state_size;
    memcpy(range->totals + (size_t)piece * size, kg_pairwise_stack_total(&stack), size);
}

static void reduce_long_range(const segments *work, const kg_cursor *cursor, int64_t element,
                              kg_cpu_span span) {
    const kg_job *job = work->job;
    uint64_t length = kg_span_length(span);
    long_range range;
    range.job = job;
    range.span = span;
    range.piece_length = HUGE_PIECE;
    while (length / range.piece_length >= MAX_PIECES) range.piece_length *= 2;
    int pieces = (int)((length - 1) / range.piece_length) + 1;
    KG_STACK_BLOCK(totals, (size_t)pieces * job->stage->state_size);
    range.totals = totals;
    kg_cursor_slice(cursor, element, range.accesses);
    if (pieces == 1 || work->threads == 1)
        for (int piece = 0; piece < pieces; piece++) fold_piece(&range, 0, piece, piece + 1);
    else
        kg_offer_items(work->offers, pieces, fold_piece, &range);
    kg_merge_pairwise(job, totals, job->stage->state_size, pieces, 1);
    job->loops->epilogue(job->environment, range.accesses, 1, totals);
}

static void reduce_tiles(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const segments *work = context;
    const kg_job *job = work->job;
    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    KG_STACK_BLOCK(totals, (size_t)work->tiling.capacity * job->stage->state_size);
    kg_cpu_span spans[work->tiling.capacity];
    void *accesses[KG_MAX_ACCESSES];
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->tiling, buffers, begin);
    for (int64_t tile = begin; tile < end; tile++, kg_cursor_next(&cursor)) {
        int64_t n = kg_cursor_load(&cursor);
        job->loops->ranges(job->environment, cursor.accesses, n, spans);
        for (int64_t first = 0, last = 0; first < n; first = ++last) {
            while (last < n && kg_span_length(spans[last]) <= run_length(job)) last++;
            if (last > first) {
                kg_cursor_slice(&cursor, first, accesses);
                job->loops->fold_spans(job->environment, accesses, last - first, spans + first, totals);
                job->loops->epilogue(job->environment, accesses, last - first, totals);
            }
            if (last < n) reduce_long_range(work, &cursor, last, spans[last]);
        }
    }
}

static void run_segments_stage(kg_job *job) {
    segments work;
    work.job = job;
    int64_t extra = (int64_t)(job->stage->state_size + sizeof(kg_cpu_span));
    kg_tiling_begin(&work.tiling, job->stage, &job->space, KG_BODY_ACCESSES, extra);
    kg_tiling_for_ranges(&work.tiling, 1);
    work.threads = kg_threads_for_ranges(job, &work.tiling);
    kg_tiling_begin(&work.tiling, job->stage, &job->space, KG_ALL_ACCESSES, extra);
    kg_tiling_for_ranges(&work.tiling, work.threads);
    kg_offers offers;
    work.offers = &offers;
    kg_partition_with_offers(&offers, work.threads, work.tiling.tiles,
                             kg_divide_up(work.tiling.tiles, 64 * (int64_t)work.threads), reduce_tiles,
                             &work);
}

const struct kg_cpu_driver kg_cpu_segments_driver = {run_segments_stage, NULL};
