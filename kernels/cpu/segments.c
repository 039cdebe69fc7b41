/* Reductions over ranges that the data decides. A short range is one serial run. A longer one is runs
 * combined pairwise, and a huge one is also offered in pieces to other threads, which changes no bit. */
#include "kernels/cpu/drivers.h"
#include "platform/offers.h"

enum { SERIAL_RUN = 128, HUGE_RUNS = 256, MAX_PIECES = 128, SAMPLED_RANGES = 2048, ELEMENT_COST = 8 };

int kg_threads_for_ranges(const kg_job *job, const kg_tiling *tiling) {
    if (job->call->threads == 1) return 1;
    KG_STACK_BLOCK(buffers, tiling->buffer_bytes);
    kg_cpu_span spans[tiling->capacity];
    kg_cursor cursor;
    kg_cursor_open(&cursor, tiling, buffers, 0);
    int64_t seen = 0, elements = 0;
    for (; seen < kg_min(job->space.outer_size, SAMPLED_RANGES); kg_cursor_next(&cursor)) {
        int64_t n = kg_cursor_load(&cursor);
        job->loops->ranges(job->environment, cursor.accesses, n, spans);
        for (int64_t i = 0; i < n; i++) {
            uint64_t length = kg_span_length(spans[i]);
            elements += length < INT32_MAX ? (int64_t)length + 1 : INT32_MAX;
        }
        seen += n;
    }
    /* Any of the ranges that were not sampled may be huge. */
    if (seen < job->space.outer_size) return job->call->threads;
    return kg_threads_for_work(job->call, elements, (int64_t)job->stage->cost + ELEMENT_COST);
}

void kg_tiling_for_ranges(kg_tiling *tiling, int threads) {
    int64_t fair = threads == 1 ? INT64_MAX : tiling->space->outer_size / (16 * (int64_t)threads);
    while (tiling->capacity > kg_max(1, fair)) tiling->capacity /= 2;
    kg_tiling_in_order(tiling, tiling->space->outer_rank);
}

typedef struct segments {
    const kg_job *job;
    kg_tiling tiling;
    int threads;
    kg_offers *offers;
} segments;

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
    KG_STACK_BLOCK(levels, kg_pairwise_stack_bytes(job, 1, left / SERIAL_RUN + 1));
    kg_pairwise_stack pairwise_stack = {.job = job, .levels = levels, .n = 1};
    kg_cpu_span run = {0, (int64_t)((uint64_t)range->span.begin + first)};
    for (; left > 0; left -= kg_span_length(run)) {
        run = (kg_cpu_span){run.end, run.end + (left < SERIAL_RUN ? (int64_t)left : SERIAL_RUN)};
        job->loops->fold_spans(job->environment, range->accesses, 1, &run,
                               kg_pairwise_stack_top(&pairwise_stack));
        kg_pairwise_stack_push(&pairwise_stack);
    }
    size_t size = job->stage->state_size;
    memcpy(range->totals + (size_t)piece * size, kg_pairwise_stack_total(&pairwise_stack), size);
}

static void reduce_long_range(const segments *work, const kg_cursor *cursor, int64_t element,
                              kg_cpu_span span) {
    const kg_job *job = work->job;
    uint64_t length = kg_span_length(span);
    long_range range;
    range.job = job;
    range.span = span;
    range.piece_length = (uint64_t)SERIAL_RUN * HUGE_RUNS;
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
            while (last < n && kg_span_length(spans[last]) <= SERIAL_RUN) last++;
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
