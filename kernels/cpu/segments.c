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
    MAX_PIECES = 128,
    SAMPLED_RANGES = 64,
    SHORTEST_IN_LANES = 12 /* the mean length from which vectors are faster */
};

typedef struct segments {
    const kg_job *job;
    void (*fold)(const void *environment, void *const *accesses, int64_t n, const kg_cpu_span *spans,
                 void *totals);
    uint64_t run_length; /* of the longest range that it takes whole; a power of 2 */
    kg_tiling tiling;
    int threads;
    kg_offers *offers;
} segments;

/* One long range. */
typedef struct long_range {
    const segments *work;
    void *accesses[KG_MAX_ACCESSES];
    kg_cpu_span span;
    uint64_t piece_length;
    char *totals; /* one for each piece */
} long_range;

static void fold_piece(void *context, KG_UNUSED int part, int64_t piece, KG_UNUSED int64_t end) {
    const long_range *range = context;
    const segments *work = range->work;
    const kg_job *job = work->job;
    uint64_t first = (uint64_t)piece * range->piece_length, left = kg_span_length(range->span) - first;
    if (left > range->piece_length) left = range->piece_length;
    KG_STACK_BLOCK(levels, kg_pairwise_stack_bytes(job, 1, left / work->run_length + 1));
    kg_pairwise_stack stack = {.job = job, .levels = levels, .n = 1};
    kg_cpu_span run = {0, (int64_t)((uint64_t)range->span.begin + first)};
    for (; left > 0; left -= kg_span_length(run)) {
        run = (kg_cpu_span){run.end, run.end + (int64_t)(left < work->run_length ? left : work->run_length)};
        work->fold(job->environment, range->accesses, 1, &run, kg_pairwise_stack_top(&stack));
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
    range.work = work;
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
            while (last < n && kg_span_length(spans[last]) <= work->run_length) last++;
            if (last > first) {
                kg_cursor_slice(&cursor, first, accesses);
                work->fold(job->environment, accesses, last - first, spans + first, totals);
                job->loops->epilogue(job->environment, accesses, last - first, totals);
            }
            if (last < n) reduce_long_range(work, &cursor, last, spans[last]);
        }
    }
}

/* Judged by the first ranges, so that the threads have no say in the order of the arithmetic. */
static bool has_long_ranges(const kg_job *job, const kg_tiling *tiling) {
    KG_STACK_BLOCK(buffers, tiling->buffer_bytes);
    kg_cpu_span spans[SAMPLED_RANGES];
    kg_cursor cursor;
    kg_cursor_open(&cursor, tiling, buffers, 0);
    int64_t n = kg_min(kg_cursor_load(&cursor), SAMPLED_RANGES), wanted = n * SHORTEST_IN_LANES;
    job->loops->ranges(job->environment, cursor.accesses, n, spans);
    for (int64_t i = 0; i < n; i++) {
        if (kg_span_length(spans[i]) >= (uint64_t)wanted) return true;
        wanted -= (int64_t)kg_span_length(spans[i]);
    }
    return false;
}

static void run_segments_stage(kg_job *job) {
    segments work;
    work.job = job;
    int64_t extra = (int64_t)(job->stage->state_size + sizeof(kg_cpu_span));
    kg_tiling_begin(&work.tiling, job->stage, &job->space, KG_BODY_ACCESSES, extra);
    kg_tiling_for_ranges(&work.tiling, 1);
    bool joins = job->loops->fold_joined_spans && has_long_ranges(job, &work.tiling);
    work.fold = joins ? job->loops->fold_joined_spans : job->loops->fold_spans;
    work.run_length = joins ? (uint64_t)job->loops->longest_span : SERIAL_RUN;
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
