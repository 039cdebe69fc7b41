/* Maps. */
#include "cpu/drivers.h"

/* Outputs of this many bytes would only push each other out of the cache. */
#define STREAMING_BYTES (INT64_C(64) << 20)

typedef struct map {
    const kg_job *job;
    kg_tiling tiling;
} map;

static void map_tiles(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const map *work = context;
    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->tiling, buffers, begin);
    for (int64_t tile = begin; tile < end; tile++, kg_cursor_next(&cursor))
        work->job->loops->map(work->job->environment, cursor.streams, kg_cursor_load(&cursor));
    if (work->tiling.streaming) kg_finish_streaming();
}

/* Runs a space that is one dense block as such. */
static bool map_at_once(const kg_job *job) {
    const kg_space *space = &job->space;
    void *streams[KG_MAX_STREAMS];
    if (space->outer_rank != 1) return false;
    for (int s = 0; s < space->stream_count; s++) {
        const kg_space_stream *stream = &space->streams[s];
        if (!stream->size || stream->strides[0] != stream->size) return false;
        streams[s] = kg_address(stream->base);
        for (int load = 0; s >= job->stage->load_count && load < job->stage->load_count; load++)
            if (streams[load] == streams[s]) return false;
    }
    job->loops->map(job->environment, streams, space->outer_size);
    return true;
}

/* A plain store first reads its cache line from memory, which adds half to the traffic of a copy. */
static void choose_streaming(const kg_job *job, kg_tiling *tiling) {
    int64_t bytes = 0;
    for (int s = job->stage->load_count; s < job->space.stream_count; s++)
        bytes += job->space.streams[s].size;
    if (KG_CPU_PATHS < 3 || tiling->staged ||
        kg_length_product(bytes, job->space.outer_size) < STREAMING_BYTES)
        return;
    tiling->streaming = true;
    tiling->staged = tiling->stores;
}

static void map_job(kg_job *job, void *ran) {
    int64_t size = job->space.outer_size;
    if (size == 0) return;
    *(bool *)ran = true;
    int threads = kg_stage_threads(job->call, job->stage, size);
    if (threads == 1 && size < STREAMING_BYTES / 16 && map_at_once(job)) return;

    map work;
    work.job = job;
    kg_tiling_begin(&work.tiling, job->stage, &job->space, KG_BODY_STREAMS, 0);
    choose_streaming(job, &work.tiling);
    kg_tiling_any_order(&work.tiling, &job->space);
    threads = (int)kg_least(threads, work.tiling.tiles);
    /* Runs are long enough for the prefetcher, and many enough to even out bodies that loop on their data. */
    kg_deal_runs(threads, work.tiling.tiles, kg_divide_up(work.tiling.tiles, 8 * (int64_t)threads), map_tiles,
                 &work);
}

void kg_cpu_map(const kg_call *call, const kg_stage *stage) {
    bool ran = false;
    if (!kg_with_boxes(call, stage, NULL, map_job, &ran)) kg_with_job(call, stage, NULL, NULL, map_job, &ran);
    call->scope->launches += ran;
}
