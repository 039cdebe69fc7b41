/* Stages of scatters, such as histograms. A generated loop turns a tile into a batch of offsets and items for
 * each scatter, which are then applied to the targets (targets.h). The loop also does the stage's stores, and
 * folds its totals. Long rows go another way (scatter_rows.c). */
#include "kernels/cpu/scatter_rows.h"

enum {
    BATCH_BYTES = 8 * KG_LARGEST_BATCH,
    SERIAL_TILES = 16, /* that a lane of the totals folds in sequence; this bounds the rounding error */
    MAX_TASKS = 1024   /* into which a stage with totals is cut, whatever the number of threads */
};

typedef struct scatters {
    const kg_job *job;
    kg_tiling tiling;
    int count, threads;
    kg_target *targets; /* those of owners are used */
    kg_cpu_target layouts[KG_MAX_SCATTERS];
    int sharers[KG_MAX_SCATTERS];       /* how many scatters have that owner */
    int turns[KG_MAX_SCATTERS];         /* how many earlier scatters have the same owner */
    int64_t item_bytes, batch_capacity; /* the bytes are of one offset and item of each scatter */
    int64_t lanes, tiles_per_task;
    char *totals; /* one for each task */
} scatters;

/* One thread's items that have been computed and not yet applied. The scatters into a target share a batch.
 */
typedef struct pending {
    kg_cpu_batch batches[KG_MAX_SCATTERS];
    int64_t count; /* of each scatter */
    int part;
    void *lanes;
} pending;

static void flush(const scatters *work, pending *items) {
    for (int k = 0; k < work->count; k++)
        if (work->sharers[k])
            kg_apply_batch(&work->targets[k], items->part, items->batches[k],
                           items->count * work->sharers[k]);
    items->count = 0;
}

/* Appends the items of n elements to the batches. Each scatter gets `count` of them. */
static void emit(const scatters *work, pending *items, void *const *accesses, int64_t n,
                 const kg_cpu_span *spans, int64_t count) {
    const kg_job *job = work->job;
    if (items->count + count > work->batch_capacity) flush(work, items);
    kg_cpu_batch ends[KG_MAX_SCATTERS];
    for (int k = 0; k < work->count; k++) {
        const kg_scatter_def *def = &job->stage->scatters[k];
        kg_cpu_batch batch = items->batches[def->owner];
        int64_t used = items->count * work->sharers[def->owner] + count * work->turns[k];
        ends[k] = (kg_cpu_batch){batch.offsets + used, (char *)batch.items + used * def->item_size};
    }
    job->loops->emit(job->environment, accesses, n, spans, work->layouts, ends, items->lanes, work->lanes);
    items->count += count;
}

static void emit_ranges(const scatters *work, pending *items, const kg_cursor *cursor, int64_t n) {
    kg_cpu_span spans[n];
    void *accesses[KG_MAX_ACCESSES];
    uint64_t capacity = (uint64_t)work->batch_capacity;
    work->job->loops->ranges(work->job->environment, cursor->accesses, n, spans);
    for (int64_t first = 0, end = 0; first < n; first = end) {
        kg_cursor_slice(cursor, first, accesses);
        for (; kg_span_length(spans[first]) > capacity; spans[first].begin += work->batch_capacity)
            emit(work, items, accesses, 1,
                 &(kg_cpu_span){spans[first].begin, spans[first].begin + work->batch_capacity},
                 work->batch_capacity);
        uint64_t count = 0;
        while (end < n && kg_span_length(spans[end]) <= capacity - count)
            count += kg_span_length(spans[end++]);
        emit(work, items, accesses, end - first, spans + first, (int64_t)count);
    }
}

static void emit_tiles(const scatters *work, pending *items, kg_cursor *cursor, int64_t tiles) {
    for (; tiles > 0; tiles--, kg_cursor_next(cursor)) {
        int64_t n = kg_cursor_load(cursor);
        if (work->job->loops->ranges)
            emit_ranges(work, items, cursor, n);
        else
            emit(work, items, cursor->accesses, n, NULL, n);
    }
}

/* The same, and gives their total, by blocked pairwise summation. */
static void emit_and_fold(const scatters *work, pending *items, kg_cursor *cursor, int64_t tiles,
                          char *total) {
    const kg_job *job = work->job;
    KG_STACK_BLOCK(lanes, (size_t)work->lanes * job->stage->state_size);
    KG_STACK_BLOCK(levels, kg_pairwise_stack_bytes(job, 1, (uint64_t)tiles));
    kg_pairwise_stack stack = {.job = job, .levels = levels, .n = 1};
    items->lanes = lanes;
    for (; tiles > 0; tiles -= SERIAL_TILES) {
        job->loops->identity(job->environment, lanes, work->lanes);
        emit_tiles(work, items, cursor, kg_min(tiles, SERIAL_TILES));
        kg_collapse_lanes(job, lanes, work->lanes, kg_pairwise_stack_top(&stack), 1);
        kg_pairwise_stack_push(&stack);
    }
    items->lanes = NULL;
    memcpy(total, kg_pairwise_stack_total(&stack), job->stage->state_size);
}

static void scatter_tasks(void *context, int part, int64_t begin, int64_t end) {
    const scatters *work = context;
    const kg_stage *stage = work->job->stage;
    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    KG_STACK_BLOCK(memory,
                   work->batch_capacity * work->item_bytes + (int64_t)work->count * 2 * KG_CACHE_LINE);
    pending items;
    items.count = 0;
    items.part = part;
    items.lanes = NULL;
    for (int64_t k = 0, used = 0; k < work->count; k++) {
        int64_t capacity = work->batch_capacity * work->sharers[k];
        items.batches[k].offsets = (int64_t *)(void *)(memory + used);
        used += kg_divide_up(capacity * (int64_t)sizeof(int64_t), KG_CACHE_LINE) * KG_CACHE_LINE;
        items.batches[k].items = memory + used;
        used += kg_divide_up(capacity * stage->scatters[k].item_size, KG_CACHE_LINE) * KG_CACHE_LINE;
    }
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->tiling, buffers, begin * work->tiles_per_task);
    if (!stage->state_size) emit_tiles(work, &items, &cursor, end - begin);
    for (int64_t task = begin; stage->state_size && task < end; task++)
        emit_and_fold(work, &items, &cursor,
                      kg_min(work->tiles_per_task, work->tiling.tiles - task * work->tiles_per_task),
                      work->totals + (size_t)task * stage->state_size);
    flush(work, &items);
}

/* Counts the updates of all ranges, and shrinks the table to fit them, so that a few updates do not cost a
 * pass over a large table. */
static void fit_table_to_ranges(const scatters *work, kg_target *target) {
    const kg_job *job = work->job;
    uint64_t plenty = (uint64_t)target->table.slots / 2, updates = 0;
    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    kg_cpu_span spans[work->tiling.capacity];
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->tiling, buffers, 0);
    for (int64_t tile = 0; tile < work->tiling.tiles; tile++, kg_cursor_next(&cursor)) {
        int64_t n = kg_cursor_load(&cursor);
        job->loops->ranges(job->environment, cursor.accesses, n, spans);
        for (int64_t i = 0; i < n; i++) {
            if (kg_span_length(spans[i]) >= plenty - updates) return;
            updates += kg_span_length(spans[i]);
        }
    }
    kg_accumulators fitted = target->table;
    kg_size_accumulators(&fitted, kg_value_words(&target->def->accumulator), (int64_t)updates);
    if (fitted.slots < target->table.slots) target->table = fitted;
}

/* ---- Planning. */

static int scatter_threads(const kg_call *call, const kg_stage *stage, int64_t elements) {
    return kg_threads_for_work(call, elements, stage->cost + (int64_t)stage->scatter_count * KG_ITEM_COST);
}

static size_t totals_bytes(const kg_stage *stage, int64_t elements) {
    return kg_align_block((size_t)kg_min(MAX_TASKS, elements / SERIAL_TILES + 1) * stage->state_size);
}

static size_t scatter_scratch(const kg_call *call, const kg_stage *stage) {
    const kg_cpu_kernels *kernels = stage->cpu;
    int64_t elements = kg_stage_size(call, stage);
    int threads = kernels->paths[0]->ranges ? call->threads : scatter_threads(call, stage, elements);
    if (kg_scatters_long_rows(call, stage)) return kg_row_scatter_scratch(call, stage, threads);
    size_t bytes = totals_bytes(stage, elements);
    for (int k = 0; k < stage->scatter_count; k++)
        if (stage->scatters[k].owner == k) bytes += kg_target_scratch(call, stage, k, threads, INT64_MAX);
    return bytes;
}

static void cut_tiles(scatters *work, kg_job *job) {
    const kg_stage *stage = job->stage;
    work->item_bytes = 0;
    for (int k = 0; k < work->count; k++)
        work->item_bytes += stage->scatters[k].item_size + (int64_t)sizeof(int64_t);
    kg_tiling_begin(&work->tiling, stage, &job->space, KG_BODY_ACCESSES,
                    work->item_bytes + (int64_t)stage->state_size);
    work->batch_capacity = work->tiling.capacity;
    if (job->loops->ranges) {
        kg_tiling_for_ranges(&work->tiling, 1);
        work->threads = kg_threads_for_ranges(job, &work->tiling);
        kg_tiling_for_ranges(&work->tiling, work->threads);
    } else {
        work->threads = scatter_threads(job->call, stage, job->space.outer_size);
        kg_tiling_any_order(&work->tiling, &job->space);
    }
    work->lanes = work->tiles_per_task = 1;
    if (!stage->state_size) return;
    while (work->lanes < work->tiling.rows * work->tiling.columns) work->lanes *= 2;
    work->tiles_per_task = kg_max(SERIAL_TILES, kg_divide_up(work->tiling.tiles, MAX_TASKS));
}

static void open_targets(scatters *work) {
    const kg_job *job = work->job;
    size_t used = totals_bytes(job->stage, job->space.outer_size);
    for (int k = 0; k < work->count; k++) {
        kg_target *target = &work->targets[job->stage->scatters[k].owner];
        work->sharers[k] = 0;
        work->turns[k] = work->sharers[job->stage->scatters[k].owner]++;
        if (job->stage->scatters[k].owner == k) {
            kg_begin_target(target, job, k, work->threads, used ? job->scratch + used : job->scratch);
            if (k + 1 < work->count)
                used += kg_target_scratch(job->call, job->stage, k, work->threads, INT64_MAX);
            if (target->accumulates && job->loops->ranges && job->space.outer_size < target->table.slots)
                fit_table_to_ranges(work, target);
            kg_choose_method(target);
            kg_open_target(target);
        }
        kg_describe_layout(target, &work->layouts[k]);
        /* Each lock is taken once for a batch, so larger batches amortise it. */
        if (target->method == KG_APPLY_LOCKED)
            work->batch_capacity = kg_max(work->batch_capacity, BATCH_BYTES / work->item_bytes);
    }
}

static void scatter_elements(kg_job *job) {
    const kg_stage *stage = job->stage;
    kg_target targets[stage->scatter_count];
    scatters work;
    work.job = job;
    work.count = stage->scatter_count;
    work.targets = targets;
    work.totals = job->scratch;
    cut_tiles(&work, job);
    int64_t tasks = kg_divide_up(work.tiling.tiles, work.tiles_per_task);
    work.threads = (int)kg_min(work.threads, tasks);
    open_targets(&work);
    kg_partition_evenly(work.threads, tasks, scatter_tasks, &work);
    for (int k = 0; k < work.count; k++)
        if (stage->scatters[k].owner == k) kg_close_target(&targets[k]);
    if (stage->state_size) kg_merge_pairwise(job, work.totals, stage->state_size, tasks, 1);
}

static void run_scatter_stage(kg_job *job) {
    bool is_empty = job->space.outer_size == 0;
    if (kg_scatters_long_rows(job->call, job->stage))
        kg_scatter_rows(job, scatter_threads(job->call, job->stage, job->space.outer_size));
    else if (!is_empty)
        scatter_elements(job);
    if (!job->stage->state_size) return;
    /* The epilogue follows no axis, and runs once. */
    job->space.outer_size = job->space.outer_rank = 1;
    job->space.axes[0] = (kg_extent){1, NULL};
    kg_run_epilogues(job, is_empty ? NULL : job->scratch);
}

const struct kg_cpu_driver kg_cpu_scatter_driver = {run_scatter_stage, scatter_scratch};
