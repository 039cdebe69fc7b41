/* Applies batches of items to a scatter's target. See targets.h. */
#include "kernels/cpu/targets.h"
#include <sched.h>

enum { STRIPE_SHIFT = 12 }; /* 4 KiB of the target hash to one stripe */

static size_t private_pitch(int64_t bytes) { return kg_align_block((size_t)kg_min(bytes, KG_PRIVATE_BYTES)); }

static char *private_copy(const kg_target *target, int part) {
    return target->scratch + (size_t)part * private_pitch(target->cells * target->cell_bytes);
}

char *kg_memory_of_part(const kg_target *target, int part) {
    return target->method == KG_APPLY_PRIVATELY ? private_copy(target, part) : target->data;
}

static void apply(const kg_target *target, char *data, kg_cpu_batch batch, const uint16_t *picks, int64_t n) {
    const kg_job *job = target->job;
    if (target->accumulates)
        kg_accumulate_items(&target->def->accumulator, data, batch.offsets, batch.items, picks, n);
    else
        job->loops->apply(job->environment, target->def->owner, data, batch.offsets, batch.items, picks, n);
}

#define STORE_EACH(type)                                                                                     \
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < n; i++) {                                                \
        type item;                                                                                           \
        memcpy(&item, (char *)batch.items + i * (int64_t)sizeof item, sizeof item);                          \
        int64_t offset = batch.offsets[i];                                                                   \
        if (offset != KG_CPU_NOWHERE)                                                                        \
            __atomic_store_n((type *)(void *)(data + offset), item, __ATOMIC_RELAXED);                       \
    }

static void store_at_once(const kg_target *target, kg_cpu_batch batch, int64_t n) {
    char *data = target->data;
    switch (target->def->item_size) {
    case 1: STORE_EACH(uint8_t) break;
    case 2: STORE_EACH(uint16_t) break;
    case 4: STORE_EACH(uint32_t) break;
    default: STORE_EACH(uint64_t)
    }
}

static int stripe_of(int64_t offset) {
    return (int)(((uint64_t)offset >> STRIPE_SHIFT) * UINT64_C(0x9E3779B97F4A7C15) >> 32) & (KG_STRIPES - 1);
}

/* A counting sort by stripe. Threads then start at different stripes, and skip those that are locked. */
static void apply_locked(kg_target *target, int part, kg_cpu_batch batch, int64_t n) {
    int ends[KG_STRIPES] = {0};
    uint16_t picks[KG_LARGEST_BATCH];
    for (int64_t i = 0; i < n; i++)
        if (batch.offsets[i] != KG_CPU_NOWHERE) ends[stripe_of(batch.offsets[i])]++;
    uint64_t waiting = 0;
    for (int s = 0, start = 0; s < KG_STRIPES; s++) {
        int count = ends[s];
        waiting |= (uint64_t)(count > 0) << s;
        ends[s] = start;
        start += count;
    }
    for (int64_t i = 0; i < n; i++)
        if (batch.offsets[i] != KG_CPU_NOWHERE) picks[ends[stripe_of(batch.offsets[i])]++] = (uint16_t)i;

    while (waiting) {
        uint64_t before = waiting;
        for (int iteration = 0; iteration < KG_STRIPES; iteration++) {
            int s = (iteration + part * KG_STRIPES / target->threads) % KG_STRIPES,
                start = s ? ends[s - 1] : 0;
            if (!(waiting >> s & 1) || __atomic_test_and_set(&target->stripes[s].locked, __ATOMIC_ACQUIRE))
                continue;
            apply(target, target->data, batch, picks + start, ends[s] - start);
            __atomic_clear(&target->stripes[s].locked, __ATOMIC_RELEASE);
            waiting &= ~(UINT64_C(1) << s);
        }
        if (waiting == before) sched_yield();
    }
}

void kg_apply_batch(kg_target *target, int part, kg_cpu_batch batch, int64_t n) {
    if (target->accumulates && target->table.hashed)
        kg_find_slots(&target->table, batch.offsets, n, target->threads > 1);
    if (target->method == KG_APPLY_AT_ONCE)
        store_at_once(target, batch, n);
    else if (target->method == KG_APPLY_LOCKED)
        apply_locked(target, part, batch, n);
    else
        apply(target, kg_memory_of_part(target, part), batch, NULL, n);
}

/* ---- Private copies are row-major. */

static void clear_copy(void *context, int part, KG_UNUSED int64_t begin, KG_UNUSED int64_t end) {
    const kg_target *target = context;
    target->job->loops->neutral(target->job->environment, target->def->owner, private_copy(target, part),
                                target->cells);
}

static void merge_copies(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const kg_target *target = context;
    const kg_call *call = target->job->call;
    const kg_operand_def *def = &call->variant->operands[target->def->target];
    const kg_operand *operand = &call->operands[target->def->target];
    int64_t offsets[KG_MAX_CAPACITY];
    bool dense = kg_dense_cells(call, target->def->target);
    for (; begin < end; begin += KG_MAX_CAPACITY) {
        int64_t n = kg_min(KG_MAX_CAPACITY, end - begin);
        for (int64_t i = 0; i < n; i++) {
            int64_t rest = begin + i, offset = 0;
            for (int d = def->rank - 1; d > 0 && !dense; d--) {
                offset += rest % call->lengths[def->lengths[d]].capacity * operand->strides[d];
                rest /= call->lengths[def->lengths[d]].capacity;
            }
            offsets[i] = (dense ? rest : offset + rest * operand->strides[0]) * operand->size;
        }
        for (int copy = 0; copy < target->threads; copy++)
            target->job->loops->apply(target->job->environment, target->def->owner, target->data, offsets,
                                      private_copy(target, copy) + begin * target->def->item_size, NULL, n);
    }
}

/* ---- Accumulators. The first private copy is the table itself. */

static kg_slot_word *private_table(const kg_target *target, int part) {
    return (kg_slot_word *)(void *)private_copy(target, part);
}

static void clear_private_table(void *context, int part, KG_UNUSED int64_t begin, KG_UNUSED int64_t end) {
    const kg_target *target = context;
    kg_accumulators copy = target->table;
    copy.words = private_table(target, part);
    kg_clear_slots(&target->def->accumulator, &copy, 0, copy.slots);
}

static void clear_table(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const kg_target *target = context;
    kg_clear_slots(&target->def->accumulator, &target->table, begin, end);
}

static void fold_tables(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const kg_target *target = context;
    const kg_job *job = target->job;
    for (int copy = 1; target->method == KG_APPLY_PRIVATELY && copy < target->threads; copy++)
        kg_merge_slots(&target->def->accumulator, &target->table, private_table(target, copy), begin, end);
    kg_fold_slots(&target->def->accumulator, &target->table, job->call->operands[target->def->target].data,
                  begin, end);
}

/* ---- Planning. */

size_t kg_target_scratch(const kg_call *call, const kg_stage *stage, int owner, int threads, int64_t most) {
    const kg_scatter_def *def = &stage->scatters[owner];
    kg_accumulators table;
    if (kg_plan_accumulators(call, stage, owner, &table)) {
        int64_t bytes = table.slots * kg_slot_bytes(&table);
        return kg_align_block((size_t)kg_max(kg_min(bytes, most), threads * (int64_t)private_pitch(bytes)));
    }
    if (threads == 1 || def->kind != KG_SCATTER_COMBINES_ELEMENTS) return 0;
    return (size_t)threads *
           private_pitch(kg_length_product(kg_reach_of_target(call, def->target).elements, def->item_size));
}

void kg_begin_target(kg_target *target, const kg_job *job, int owner, int threads, char *scratch) {
    target->job = job;
    target->def = &job->stage->scatters[owner];
    target->threads = threads;
    target->scratch = scratch;
    target->accumulates = kg_plan_accumulators(job->call, job->stage, owner, &target->table);
    target->table.words = (kg_slot_word *)(void *)scratch;
    target->data = target->accumulates ? scratch : job->call->operands[target->def->target].data;
}

static bool can_copy(const kg_target *target) {
    const kg_call *call = target->job->call;
    const kg_scatter_def *def = target->def;
    if (target->accumulates) return !target->table.hashed;
    /* Merging a copy multiplies elements with no update by 1, which spoils an infinite complex number. */
    kg_dtype dtype = call->variant->operands[def->target].dtype;
    /* The offsets of batch elements, and those along rows, follow the target's own strides. */
    return def->kind == KG_SCATTER_COMBINES_ELEMENTS && dtype != KG_C64 && dtype != KG_C128 &&
           ((def->offset_access < 0 && !call->variant->operands[def->target].batched) ||
            kg_dense_cells(call, def->target));
}

bool kg_choose_method(kg_target *target) {
    const kg_job *job = target->job;
    kg_scatter_kind kind = target->def->kind;
    target->cells = target->accumulates ? target->table.slots
                                        : kg_reach_of_target(job->call, target->def->target).elements;
    target->cell_bytes = target->accumulates ? kg_slot_bytes(&target->table) : target->def->item_size;
    /* Each thread clears and merges a whole copy, which pays only if it has at least as many items. */
    int64_t items = job->loops->ranges ? kg_max(job->space.outer_size, 4096 * (int64_t)target->threads)
                                       : job->space.outer_size;
    bool small = can_copy(target) && kg_length_product(target->cells, target->threads) <= items &&
                 kg_length_product(target->cells, target->cell_bytes) <= KG_PRIVATE_BYTES;
    target->method = kind == KG_SCATTER_STORES                            ? KG_APPLY_AT_ONCE
                     : target->threads == 1 || kind == KG_SCATTER_ASSIGNS ? KG_APPLY_PLAINLY
                     : small                                              ? KG_APPLY_PRIVATELY
                                                                          : KG_APPLY_LOCKED;
    return small;
}

void kg_describe_layout(const kg_target *target, kg_cpu_target *layout) {
    const kg_call *call = target->job->call;
    const kg_accumulator_def *places = &target->def->accumulator;
    const kg_operand_def *def = &call->variant->operands[target->def->target];
    const kg_operand *operand = &call->operands[target->def->target];
    *layout = (kg_cpu_target){.size = operand->size, .first = places->first, .pitch = places->pitch};
    if (target->accumulates) {
        /* The loop gives the offsets of slots, or the numbers that a hash table looks up. */
        layout->pitch = target->table.hashed ? 1 : target->cell_bytes;
        layout->size = places->numbers * layout->pitch;
        layout->first = -target->table.lowest * layout->size;
    }
    bool row_major = target->method == KG_APPLY_PRIVATELY && !target->accumulates;
    int64_t dense = layout->size;
    for (int d = def->rank - 1; d >= 0; d--) {
        int64_t length = kg_call_extent(call, def->lengths[d]).capacity;
        if (length > 1) layout->strides[d] = row_major ? dense : operand->strides[d] * layout->size;
        dense = kg_length_product(dense, length);
    }
}

static void for_all_cells(kg_target *target, kg_part_function *function) {
    int64_t copies = target->method == KG_APPLY_PRIVATELY ? target->threads : 1;
    kg_run_parts(kg_threads_for_work(target->job->call, target->cells, KG_ITEM_COST * copies), target->cells,
                 function, target);
}

void kg_open_target(kg_target *target) {
    if (target->method == KG_APPLY_LOCKED) memset(target->stripes, 0, sizeof target->stripes);
    if (target->method == KG_APPLY_PRIVATELY)
        kg_run_parts(target->threads, target->threads, target->accumulates ? clear_private_table : clear_copy,
                     target);
    else if (target->accumulates)
        for_all_cells(target, clear_table);
}

void kg_close_target(kg_target *target) {
    if (target->accumulates)
        for_all_cells(target, fold_tables);
    else if (target->method == KG_APPLY_PRIVATELY)
        for_all_cells(target, merge_copies);
}
