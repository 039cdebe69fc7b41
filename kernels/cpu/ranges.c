/* Threads and tiles for segmented reductions and ranged scatters, whose amount of work depends on the data.
 */
#include "kernels/cpu/drivers.h"

enum { SAMPLED_RANGES = 2048, ELEMENT_COST = 8 };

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
