/* Scatters. A loop turns a tile into offsets and items, and these reach the target in one of four ways. */
#include "cpu/drivers.h"
#include <sched.h>

typedef enum method {
    PLAIN,   /* one thread, or items that never collide */
    PRIVATE, /* each thread combines into its own copy of a small target, and the copies are merged */
    AT_ONCE, /* items are assigned by single stores, so one of any that collide wins whole */
    LOCKED   /* a thread sorts its items by the stripe of the target that they hit, and locks each in turn */
} method;

enum { PRIVATE_BYTES = 1 << 20, STRIPES = 64, STRIPE_SHIFT = 12, ITEM_COST = 16, BATCH_BYTES = 64 << 10 };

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
    int64_t item_size, batch_capacity, target_size;
    stripe stripes[STRIPES];
} scatter;

/* Items on their way. */
typedef struct batch {
    int64_t *offsets;
    char *items;
    int64_t count;
    int part;
} batch;

static int64_t target_size(const kg_call *call, const kg_stage *stage) {
    const kg_operand_def *def = &call->variant->operands[stage->target];
    int64_t size = 1;
    for (int d = 0; d < def->rank; d++)
        size = kg_length_product(size, kg_call_extent(call, def->lengths[d]).room);
    return size;
}

static size_t private_pitch(int64_t bytes) { return kg_align_block((size_t)kg_least(bytes, PRIVATE_BYTES)); }

static char *private_copy(const scatter *work, int part) {
    return work->job->scratch + (size_t)part * private_pitch(work->target_size * work->item_size);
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
        for (int turn = 0; turn < STRIPES; turn++) {
            int s = (turn + pending->part * STRIPES / work->threads) % STRIPES, start = s ? ends[s - 1] : 0;
            if (!(waiting >> s & 1) || __atomic_test_and_set(&work->stripes[s].locked, __ATOMIC_ACQUIRE))
                continue;
            work->job->loops->apply(work->job->environment, work->data, pending->offsets, pending->items,
                                    picks + start, ends[s] - start);
            __atomic_clear(&work->stripes[s].locked, __ATOMIC_RELEASE);
            waiting &= ~(UINT64_C(1) << s);
        }
        if (waiting == before) sched_yield();
    }
}

static void flush(scatter *work, batch *pending) {
    if (work->method == AT_ONCE)
        store_at_once(work, pending);
    else if (work->method == LOCKED)
        apply_locked(work, pending);
    else
        work->job->loops->apply(work->job->environment,
                                work->method == PRIVATE ? private_copy(work, pending->part) : work->data,
                                pending->offsets, pending->items, NULL, pending->count);
    pending->count = 0;
}

/* Adds the `items` that n elements give. */
static void emit(scatter *work, batch *pending, void *const *streams, int64_t n, const kg_cpu_span *spans,
                 int64_t items) {
    if (pending->count + items > work->batch_capacity) flush(work, pending);
    work->job->loops->emit(work->job->environment, streams, n, spans, &work->target,
                           pending->offsets + pending->count,
                           pending->items + pending->count * work->item_size);
    pending->count += items;
}

static void emit_ranges(scatter *work, batch *pending, const kg_cursor *cursor, int64_t n) {
    kg_cpu_span spans[n];
    void *streams[KG_MAX_STREAMS];
    uint64_t capacity = (uint64_t)work->batch_capacity;
    work->job->loops->ranges(work->job->environment, cursor->streams, n, spans);
    for (int64_t first = 0, end = 0; first < n; first = end) {
        kg_cursor_slice(cursor, first, streams);
        for (; kg_span_length(spans[first]) > capacity; spans[first].begin += work->batch_capacity)
            emit(work, pending, streams, 1,
                 &(kg_cpu_span){spans[first].begin, spans[first].begin + work->batch_capacity},
                 work->batch_capacity);
        uint64_t items = 0;
        while (end < n && kg_span_length(spans[end]) <= capacity - items)
            items += kg_span_length(spans[end++]);
        emit(work, pending, streams, end - first, spans + first, (int64_t)items);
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
            emit(work, &pending, cursor.streams, n, NULL, n);
    }
    flush(work, &pending);
}

/* ---- Private copies are row-major. */

static void clear_copy(void *context, int part, KG_UNUSED int64_t begin, KG_UNUSED int64_t end) {
    const scatter *work = context;
    work->job->loops->neutral(work->job->environment, private_copy(work, part), work->target_size);
}

static void merge_copies(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const scatter *work = context;
    const kg_call *call = work->job->call;
    const kg_operand_def *def = &call->variant->operands[work->job->stage->target];
    const kg_operand *target = &call->operands[work->job->stage->target];
    int64_t offsets[KG_MAX_CAPACITY];
    for (; begin < end; begin += KG_MAX_CAPACITY) {
        int64_t n = kg_least(KG_MAX_CAPACITY, end - begin);
        for (int64_t i = 0; i < n; i++) {
            int64_t rest = begin + i, offset = 0;
            for (int d = def->rank - 1; d > 0; d--) {
                offset += rest % call->lengths[def->lengths[d]].room * target->strides[d];
                rest /= call->lengths[def->lengths[d]].room;
            }
            offsets[i] = (def->rank ? offset + rest * target->strides[0] : 0) * target->size;
        }
        for (int copy = 0; copy < work->threads; copy++)
            work->job->loops->apply(work->job->environment, work->data, offsets,
                                    private_copy(work, copy) + begin * work->item_size, NULL, n);
    }
}

static int scatter_threads(const kg_call *call, const kg_stage *stage, int64_t elements) {
    return kg_threads_for_work(call, elements, (int64_t)stage->cost + ITEM_COST);
}

size_t kg_cpu_scatter_scratch(const kg_call *call, const kg_stage *stage) {
    const kg_cpu_kernels *kernels = stage->cpu;
    int threads =
        kernels->paths[0]->ranges ? call->threads : scatter_threads(call, stage, kg_stage_size(call, stage));
    if (threads == 1 || !stage->combining) return 0;
    return (size_t)threads *
           private_pitch(kg_length_product(target_size(call, stage), (int64_t)kernels->item_size));
}

static method choose_method(const scatter *work) {
    const kg_job *job = work->job;
    if (work->threads == 1) return PLAIN;
    if (job->kernels->stores_at_once) return AT_ONCE;
    if (job->kernels->assigns) return PLAIN;
    /* Each thread clears and merges a whole copy, which must be little beside its share of the items. */
    int64_t items = job->loops->ranges ? kg_greatest(job->space.outer_size, 4096 * (int64_t)work->threads)
                                       : job->space.outer_size;
    bool small =
        work->target_size <= PRIVATE_BYTES / work->item_size && work->target_size <= items / work->threads;
    return job->stage->combining && small ? PRIVATE : LOCKED;
}

static void describe_target(scatter *work) {
    const kg_call *call = work->job->call;
    const kg_operand_def *def = &call->variant->operands[work->job->stage->target];
    const kg_operand *target = &call->operands[work->job->stage->target];
    work->data = target->data;
    work->target = (kg_cpu_target){.size = target->size};
    int64_t dense = target->size;
    for (int d = def->rank - 1; d >= 0; d--) {
        int64_t length = kg_call_extent(call, def->lengths[d]).room;
        if (length > 1)
            work->target.strides[d] = work->method == PRIVATE ? dense : target->strides[d] * target->size;
        dense = kg_length_product(dense, length);
    }
}

void kg_cpu_scatter(kg_job *job) {
    scatter work;
    work.job = job;
    work.item_size = (int64_t)job->kernels->item_size;
    work.target_size = target_size(job->call, job->stage);
    int64_t item_bytes = work.item_size + (int64_t)sizeof(int64_t);
    kg_tiling_begin(&work.tiling, job->stage, &job->space, KG_BODY_STREAMS, item_bytes);
    int64_t capacity = work.tiling.capacity;
    if (job->loops->ranges) {
        kg_tiling_for_ranges(&work.tiling, 1);
        work.threads = kg_threads_for_ranges(job, &work.tiling);
        kg_tiling_for_ranges(&work.tiling, work.threads);
    } else {
        work.threads = scatter_threads(job->call, job->stage, job->space.outer_size);
        kg_tiling_any_order(&work.tiling, &job->space);
    }
    work.threads = (int)kg_least(work.threads, work.tiling.tiles);
    work.method = choose_method(&work);
    /* Locks are taken once a batch, so theirs are larger. */
    work.batch_capacity = work.method == LOCKED ? kg_greatest(capacity, BATCH_BYTES / item_bytes) : capacity;
    describe_target(&work);

    if (work.method == LOCKED) memset(work.stripes, 0, sizeof work.stripes);
    if (work.method == PRIVATE) kg_run_parts(work.threads, work.threads, clear_copy, &work);
    kg_deal_evenly(work.threads, work.tiling.tiles, scatter_tiles, &work);
    if (work.method == PRIVATE)
        kg_run_parts(kg_threads_for_work(job->call, work.target_size, (int64_t)ITEM_COST * work.threads),
                     work.target_size, merge_copies, &work);
}
