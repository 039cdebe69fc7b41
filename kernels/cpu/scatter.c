/* Scatters, such as histograms. A generated loop turns a tile into a batch of offsets and items, and one of
 * the four methods below applies the batch to the target. Sums and products of floats are applied in the same
 * ways to a table of wider accumulators, which is then rounded into the target. */
#include "kernels/cpu/accumulators.h"
#include "kernels/cpu/drivers.h"
#include <sched.h>

typedef enum method {
    PLAIN,   /* one thread, or items that never collide */
    PRIVATE, /* privatisation: each thread updates its own copy of a small target */
    AT_ONCE, /* relaxed atomic stores, so one of any colliding assignments wins whole */
    LOCKED   /* lock striping: a thread buckets its batch by stripe, and locks each stripe once */
} method;

enum {
    PRIVATE_BYTES = 1 << 20, /* the largest private copy, which should stay in a core's cache */
    STRIPES = 64,            /* one bit of a mask for each */
    STRIPE_SHIFT = 12,       /* 4 KiB of the target hash to one stripe */
    ITEM_COST = 16,          /* of applying an item, in the units of KG_WORK_PER_THREAD */
    BATCH_BYTES = 64 << 10
};

typedef struct stripe {
    _Alignas(64) bool locked;
} stripe;

typedef struct scatter {
    const kg_job *job;
    kg_tiling tiling;
    method method;
    int threads;
    char *data;
    kg_cpu_target target; /* as the loop sees it, which may be a private copy's */
    int64_t item_size, batch_capacity;
    int64_t cells, cell_bytes; /* what `data` holds: the target's elements, or slots */
    bool accumulates;
    kg_accumulators table;
    stripe stripes[STRIPES];
} scatter;

/* Items that have been computed and not yet applied. */
typedef struct batch {
    int64_t *offsets;
    char *items;
    int64_t count;
    int part;
} batch;

static size_t private_pitch(int64_t bytes) { return kg_align_block((size_t)kg_min(bytes, PRIVATE_BYTES)); }

static char *private_copy(const scatter *work, int part) {
    return work->job->scratch + (size_t)part * private_pitch(work->cells * work->cell_bytes);
}

static void apply(const scatter *work, char *data, const batch *pending, const uint16_t *picks, int64_t n) {
    const kg_job *job = work->job;
    if (work->accumulates)
        kg_accumulate_items(job->stage, data, pending->offsets, pending->items, picks, n);
    else
        job->loops->apply(job->environment, data, pending->offsets, pending->items, picks, n);
}

#define STORE_EACH(type)                                                                                     \
    for (int64_t i = 0; i < pending->count; i++) {                                                           \
        type item;                                                                                           \
        memcpy(&item, pending->items + i * (int64_t)sizeof item, sizeof item);                               \
        if (pending->offsets[i] != KG_CPU_NOWHERE)                                                           \
            __atomic_store_n((type *)(void *)(work->data + pending->offsets[i]), item, __ATOMIC_RELAXED);    \
    }

static void store_at_once(const scatter *work, const batch *pending) {
    switch (work->item_size) {
    case 1: STORE_EACH(uint8_t) break;
    case 2: STORE_EACH(uint16_t) break;
    case 4: STORE_EACH(uint32_t) break;
    default: STORE_EACH(uint64_t)
    }
}

static int stripe_of(int64_t offset) {
    return (int)(((uint64_t)offset >> STRIPE_SHIFT) * UINT64_C(0x9E3779B97F4A7C15) >> 32) & (STRIPES - 1);
}

/* A counting sort by stripe. Threads then start at different stripes, and skip those that are locked. */
static void apply_locked(scatter *work, const batch *pending) {
    int ends[STRIPES] = {0};
    uint16_t picks[BATCH_BYTES / sizeof *pending->offsets];
    for (int64_t i = 0; i < pending->count; i++)
        if (pending->offsets[i] != KG_CPU_NOWHERE) ends[stripe_of(pending->offsets[i])]++;
    uint64_t waiting = 0;
    for (int s = 0, start = 0; s < STRIPES; s++) {
        int count = ends[s];
        waiting |= (uint64_t)(count > 0) << s;
        ends[s] = start;
        start += count;
    }
    for (int64_t i = 0; i < pending->count; i++)
        if (pending->offsets[i] != KG_CPU_NOWHERE)
            picks[ends[stripe_of(pending->offsets[i])]++] = (uint16_t)i;

    while (waiting) {
        uint64_t before = waiting;
        for (int iteration = 0; iteration < STRIPES; iteration++) {
            int s = (iteration + pending->part * STRIPES / work->threads) % STRIPES,
                start = s ? ends[s - 1] : 0;
            if (!(waiting >> s & 1) || __atomic_test_and_set(&work->stripes[s].locked, __ATOMIC_ACQUIRE))
                continue;
            apply(work, work->data, pending, picks + start, ends[s] - start);
            __atomic_clear(&work->stripes[s].locked, __ATOMIC_RELEASE);
            waiting &= ~(UINT64_C(1) << s);
        }
        if (waiting == before) sched_yield();
    }
}

static void flush(scatter *work, batch *pending) {
    if (work->accumulates && work->table.hashed)
        kg_find_slots(&work->table, pending->offsets, pending->count, work->threads > 1);
    if (work->method == AT_ONCE)
        store_at_once(work, pending);
    else if (work->method == LOCKED)
        apply_locked(work, pending);
    else
        apply(work, work->method == PRIVATE ? private_copy(work, pending->part) : work->data, pending, NULL,
              pending->count);
    pending->count = 0;
}

/* Appends the items of n elements to the batch. There are `items` of them. */
static void emit(scatter *work, batch *pending, void *const *accesses, int64_t n, const kg_cpu_span *spans,
                 int64_t items) {
    if (pending->count + items > work->batch_capacity) flush(work, pending);
    work->job->loops->emit(work->job->environment, accesses, n, spans, &work->target,
                           pending->offsets + pending->count,
                           pending->items + pending->count * work->item_size);
    pending->count += items;
}

static void emit_ranges(scatter *work, batch *pending, const kg_cursor *cursor, int64_t n) {
    kg_cpu_span spans[n];
    void *accesses[KG_MAX_ACCESSES];
    uint64_t capacity = (uint64_t)work->batch_capacity;
    work->job->loops->ranges(work->job->environment, cursor->accesses, n, spans);
    for (int64_t first = 0, end = 0; first < n; first = end) {
        kg_cursor_slice(cursor, first, accesses);
        for (; kg_span_length(spans[first]) > capacity; spans[first].begin += work->batch_capacity)
            emit(work, pending, accesses, 1,
                 &(kg_cpu_span){spans[first].begin, spans[first].begin + work->batch_capacity},
                 work->batch_capacity);
        uint64_t items = 0;
        while (end < n && kg_span_length(spans[end]) <= capacity - items)
            items += kg_span_length(spans[end++]);
        emit(work, pending, accesses, end - first, spans + first, (int64_t)items);
    }
}

static void scatter_tiles(void *context, int part, int64_t begin, int64_t end) {
    scatter *work = context;
    KG_STACK_BLOCK(buffers, work->tiling.buffer_bytes);
    KG_STACK_BLOCK(items, work->batch_capacity * work->item_size);
    __attribute__((aligned(64))) int64_t offsets[work->batch_capacity];
    batch pending = {offsets, items, 0, part};
    kg_cursor cursor;
    kg_cursor_open(&cursor, &work->tiling, buffers, begin);
    for (int64_t tile = begin; tile < end; tile++, kg_cursor_next(&cursor)) {
        int64_t n = kg_cursor_load(&cursor);
        if (work->job->loops->ranges)
            emit_ranges(work, &pending, &cursor, n);
        else
            emit(work, &pending, cursor.accesses, n, NULL, n);
    }
    flush(work, &pending);
}

/* ---- Private copies are row-major. */

static void clear_copy(void *context, int part, KG_UNUSED int64_t begin, KG_UNUSED int64_t end) {
    const scatter *work = context;
    work->job->loops->neutral(work->job->environment, private_copy(work, part), work->cells);
}

static void merge_copies(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const scatter *work = context;
    const kg_call *call = work->job->call;
    const kg_operand_def *def = &call->variant->operands[work->job->stage->target];
    const kg_operand *target = &call->operands[work->job->stage->target];
    int64_t offsets[KG_MAX_CAPACITY];
    for (; begin < end; begin += KG_MAX_CAPACITY) {
        int64_t n = kg_min(KG_MAX_CAPACITY, end - begin);
        for (int64_t i = 0; i < n; i++) {
            int64_t rest = begin + i, offset = 0;
            for (int d = def->rank - 1; d > 0; d--) {
                offset += rest % call->lengths[def->lengths[d]].capacity * target->strides[d];
                rest /= call->lengths[def->lengths[d]].capacity;
            }
            offsets[i] = (def->rank ? offset + rest * target->strides[0] : 0) * target->size;
        }
        for (int copy = 0; copy < work->threads; copy++)
            work->job->loops->apply(work->job->environment, work->data, offsets,
                                    private_copy(work, copy) + begin * work->item_size, NULL, n);
    }
}

/* ---- Accumulators. The first private copy is the table itself. */

static kg_slot_word *private_table(const scatter *work, int part) {
    return (kg_slot_word *)(void *)private_copy(work, part);
}

static void clear_private_table(void *context, int part, KG_UNUSED int64_t begin, KG_UNUSED int64_t end) {
    const scatter *work = context;
    kg_accumulators copy = work->table;
    copy.words = private_table(work, part);
    kg_clear_slots(work->job->stage, &copy, 0, copy.slots);
}

static void clear_table(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const scatter *work = context;
    kg_clear_slots(work->job->stage, &work->table, begin, end);
}

static void fold_tables(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const scatter *work = context;
    const kg_job *job = work->job;
    for (int copy = 1; work->method == PRIVATE && copy < work->threads; copy++)
        kg_merge_slots(job->stage, &work->table, private_table(work, copy), begin, end);
    kg_fold_slots(job->stage, &work->table, job->call->operands[job->stage->target].data, begin, end);
}

/* Counts the updates of all ranges, and shrinks the table to fit them, so that a few updates do not cost a
 * pass over a large table. */
static void fit_table_to_ranges(scatter *work) {
    const kg_job *job = work->job;
    uint64_t plenty = (uint64_t)work->table.slots / 2, updates = 0;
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
    kg_accumulators fitted = work->table;
    kg_size_accumulators(&fitted, kg_value_words(job->stage), (int64_t)updates);
    if (fitted.slots < work->table.slots) work->table = fitted;
}

/* ---- Planning. */

static int scatter_threads(const kg_call *call, const kg_stage *stage, int64_t elements) {
    return kg_threads_for_work(call, elements, (int64_t)stage->cost + ITEM_COST);
}

static size_t scatter_scratch(const kg_call *call, const kg_stage *stage) {
    const kg_cpu_kernels *kernels = stage->cpu;
    int threads =
        kernels->paths[0]->ranges ? call->threads : scatter_threads(call, stage, kg_stage_size(call, stage));
    kg_accumulators table;
    if (kg_plan_accumulators(call, stage, &table)) {
        int64_t bytes = table.slots * kg_slot_bytes(&table);
        return (size_t)kg_max(bytes, threads * (int64_t)private_pitch(bytes));
    }
    if (threads == 1 || !stage->combining) return 0;
    return (size_t)threads * private_pitch(kg_length_product(kg_operand_capacity(call, stage->target),
                                                             (int64_t)kernels->item_size));
}

static bool can_copy(const scatter *work) {
    const kg_stage *stage = work->job->stage;
    if (work->accumulates) return !work->table.hashed;
    /* Merging a copy multiplies elements with no update by 1, which spoils an infinite complex number. */
    kg_dtype dtype = work->job->call->variant->operands[stage->target].dtype;
    return stage->combining && dtype != KG_C64 && dtype != KG_C128;
}

static method choose_method(const scatter *work) {
    const kg_job *job = work->job;
    if (work->threads == 1) return PLAIN;
    if (job->kernels->stores_at_once) return AT_ONCE;
    if (job->kernels->assigns) return PLAIN;
    /* Each thread clears and merges a whole copy, which pays only if it has at least as many items. */
    int64_t items = job->loops->ranges ? kg_max(job->space.outer_size, 4096 * (int64_t)work->threads)
                                       : job->space.outer_size;
    bool small = work->cells <= PRIVATE_BYTES / work->cell_bytes && work->cells <= items / work->threads;
    return can_copy(work) && small ? PRIVATE : LOCKED;
}

static void describe_target(scatter *work) {
    const kg_call *call = work->job->call;
    const kg_accumulator_def *places = &work->job->stage->accumulator;
    const kg_operand_def *def = &call->variant->operands[work->job->stage->target];
    const kg_operand *target = &call->operands[work->job->stage->target];
    work->data = target->data;
    work->target = (kg_cpu_target){.size = target->size, .first = places->first, .pitch = places->pitch};
    if (work->accumulates) {
        /* The loop gives the offsets of slots, or the numbers that a hash table looks up. */
        work->data = (char *)work->table.words;
        work->target.pitch = work->table.hashed ? 1 : work->cell_bytes;
        work->target.size = places->numbers * work->target.pitch;
        work->target.first = -work->table.lowest * work->target.size;
    }
    bool row_major = work->method == PRIVATE && !work->accumulates;
    int64_t dense = work->target.size;
    for (int d = def->rank - 1; d >= 0; d--) {
        int64_t length = kg_call_extent(call, def->lengths[d]).capacity;
        if (length > 1) work->target.strides[d] = row_major ? dense : target->strides[d] * work->target.size;
        dense = kg_length_product(dense, length);
    }
}

static void choose_cells(scatter *work) {
    const kg_job *job = work->job;
    work->accumulates = kg_plan_accumulators(job->call, job->stage, &work->table);
    if (!work->accumulates) {
        work->cells = kg_operand_capacity(job->call, job->stage->target);
        work->cell_bytes = work->item_size;
        return;
    }
    work->table.words = (kg_slot_word *)(void *)job->scratch;
    if (job->loops->ranges && job->space.outer_size < work->table.slots) fit_table_to_ranges(work);
    work->cells = work->table.slots;
    work->cell_bytes = kg_slot_bytes(&work->table);
}

static void for_all_cells(scatter *work, kg_part_function *function) {
    int64_t copies = work->method == PRIVATE ? work->threads : 1;
    kg_run_parts(kg_threads_for_work(work->job->call, work->cells, ITEM_COST * copies), work->cells, function,
                 work);
}

static void run_scatter_stage(kg_job *job) {
    scatter work;
    work.job = job;
    work.item_size = (int64_t)job->kernels->item_size;
    int64_t item_bytes = work.item_size + (int64_t)sizeof(int64_t);
    kg_tiling_begin(&work.tiling, job->stage, &job->space, KG_BODY_ACCESSES, item_bytes);
    int64_t capacity = work.tiling.capacity;
    if (job->loops->ranges) {
        kg_tiling_for_ranges(&work.tiling, 1);
        work.threads = kg_threads_for_ranges(job, &work.tiling);
        kg_tiling_for_ranges(&work.tiling, work.threads);
    } else {
        work.threads = scatter_threads(job->call, job->stage, job->space.outer_size);
        kg_tiling_any_order(&work.tiling, &job->space);
    }
    work.threads = (int)kg_min(work.threads, work.tiling.tiles);
    choose_cells(&work);
    work.method = choose_method(&work);
    /* Each lock is taken once for a batch, so larger batches amortise it. */
    work.batch_capacity = work.method == LOCKED ? kg_max(capacity, BATCH_BYTES / item_bytes) : capacity;
    describe_target(&work);

    if (work.method == LOCKED) memset(work.stripes, 0, sizeof work.stripes);
    if (work.method == PRIVATE)
        kg_run_parts(work.threads, work.threads, work.accumulates ? clear_private_table : clear_copy, &work);
    else if (work.accumulates)
        for_all_cells(&work, clear_table);
    kg_partition_evenly(work.threads, work.tiling.tiles, scatter_tiles, &work);
    if (work.accumulates)
        for_all_cells(&work, fold_tables);
    else if (work.method == PRIVATE)
        for_all_cells(&work, merge_copies);
}

const struct kg_cpu_driver kg_cpu_scatter_driver = {run_scatter_stage, scatter_scratch};
