/* Filters: stream compaction that keeps the order of the items.
 *
 * A vector loop computes every element's item and a flag, and kg_pack then removes the gaps without a branch.
 * A single thread appends each tile's items to the target. With several, each compacts a chunk of tiles into
 * scratch memory, waits for its ticket to reserve that many places in the target, and copies the items there.
 * Only the reservation is serial. */
#include "kernels/cpu/prefetch.h"

enum { CHUNK_BYTES = 256 << 10 }; /* of items; few enough to be still in the cache when they are copied */

typedef struct filter {
    const kg_job *job;
    kg_tiling tiling;
    kg_prefetcher prefetcher;
    int64_t item_size, limit;
    int64_t tiles_per_chunk, ticket;
    int64_t kept; /* the count, and the fused reduction's total, of the chunks whose tickets have passed */
    void *total;
} filter;

/* Items past the limit are dropped. */
static void append(const filter *work, const char *items, int64_t place, int64_t count) {
    const kg_operand *target = &work->job->call->operands[work->job->stage->target];
    count = kg_min(count, work->limit - place);
    if (count <= 0) return;
    int64_t stride = work->limit == 1 ? 0 : target->strides[0] * target->size;
    kg_layout to = {(int64_t)(uintptr_t)target->data + place * stride, 0, stride};
    kg_move_tile(to, kg_dense_layout(items, count, work->item_size), 1, count, work->item_size);
}

static void select_tile(const filter *work, const kg_cursor *cursor, int64_t n, uint8_t *keep, char *items,
                        void *total) {
    int64_t piece = work->prefetcher.count ? work->prefetcher.piece : n;
    void *accesses[KG_MAX_ACCESSES];
    for (int64_t first = 0; first < n; first += piece) {
        int64_t count = kg_min(piece, n - first);
        kg_prefetch_ahead(&work->prefetcher, cursor, 0, first, count);
        kg_cursor_slice(cursor, first, accesses);
        work->job->loops->select(work->job->environment, accesses, count, keep + first,
                                 items + first * work->item_size, total);
    }
}

/* Compacts the tiles' kept items into `packed`, or appends them to the target if that is NULL. Returns their
 * number. */
static int64_t filter_tiles(const filter *work, int64_t begin, int64_t end, char *packed, void *total) {
    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    KG_STACK_BLOCK(items, work->tiling.capacity * work->item_size);
    __attribute__((aligned(64))) uint8_t keep[KG_MAX_CAPACITY];
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->tiling, buffers, begin);
    int64_t kept = 0;
    for (int64_t tile = begin; tile < end; tile++, kg_cursor_next(&cursor)) {
        int64_t n = kg_cursor_load(&cursor);
        select_tile(work, &cursor, n, keep, items, total);
        int64_t count =
            kg_pack(packed ? packed + kept * work->item_size : items, items, keep, n, work->item_size);
        if (!packed) append(work, items, kept, count);
        kept += count;
    }
    return kept;
}

static size_t chunk_bytes(const kg_stage *stage) {
    return kg_align_block(
        (size_t)kg_max(CHUNK_BYTES, (int64_t)((const kg_cpu_kernels *)stage->cpu)->item_size));
}

static void filter_chunk(void *context, int part, int64_t begin, int64_t end) {
    filter *work = context;
    const kg_job *job = work->job;
    char *packed = job->scratch + (size_t)part * chunk_bytes(job->stage);
    KG_STACK_BLOCK(total, job->stage->state_size);
    if (job->loops->identity) job->loops->identity(job->environment, total, 1);
    int64_t kept = filter_tiles(work, begin, end, packed, total);

    kg_await_ticket(&work->ticket, begin / work->tiles_per_chunk);
    int64_t place = work->kept;
    work->kept += kept;
    if (job->loops->merge) kg_merge(job, work->total, total, 1);
    kg_pass_ticket(&work->ticket);
    append(work, packed, place, kept);
}

static int64_t share_tiles(filter work, int threads, void *total) {
    int64_t fitting =
        (int64_t)chunk_bytes(work.job->stage) / (work.tiling.rows * work.tiling.columns * work.item_size);
    work.tiles_per_chunk = kg_min(fitting, kg_divide_up(work.tiling.tiles, threads));
    work.ticket = work.kept = 0;
    work.total = total;
    kg_partition_runs(threads, work.tiling.tiles, work.tiles_per_chunk, filter_chunk, &work);
    return work.kept;
}

static size_t filter_scratch(const kg_call *call, const kg_stage *stage) {
    int threads = kg_stage_threads(call, stage, kg_stage_size(call, stage));
    return threads == 1 ? 0 : (size_t)threads * chunk_bytes(stage);
}

static void run_filter_stage(kg_job *job) {
    const kg_call *call = job->call;
    const kg_stage *stage = job->stage;
    filter work;
    work.job = job;
    work.item_size = (int64_t)job->kernels->item_size;
    work.limit = kg_call_extent(call, call->variant->lengths[stage->length].a).capacity;
    KG_STACK_BLOCK(total, stage->state_size);
    if (job->loops->identity) job->loops->identity(job->environment, total, 1);

    int64_t kept = 0;
    if (job->space.inner_size > 0) {
        kg_tiling_begin(&work.tiling, stage, &job->space, KG_BODY_ACCESSES, work.item_size + 1);
        kg_tiling_in_order(&work.tiling, job->space.outer_rank + job->space.inner_rank);
        kg_plan_prefetcher(&work.prefetcher, job, &work.tiling, KG_UNCACHED_BYTES);
        int threads = kg_stage_threads(call, stage, job->space.inner_size);
        kept = threads == 1 ? filter_tiles(&work, 0, work.tiling.tiles, NULL, total)
                            : share_tiles(work, threads, total);
    }
    if (kept > work.limit && stage->sites)
        kg_raise((kg_faults){call->fault_word, (uintptr_t)stage->sites}, 0);
    call->lengths[stage->length].capacity = kg_min(kept, work.limit);
    if (job->loops->epilogue) {
        /* The epilogue may read the new length. */
        kg_fill_environment(call, stage, job->environment);
        kg_run_epilogues(job, total);
    }
}

const struct kg_cpu_driver kg_cpu_filter_driver = {run_filter_stage, filter_scratch};
