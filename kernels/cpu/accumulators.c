/* Clearing, updating and rounding a scatter's accumulators on the CPU. Each loop is written once, and
 * specialised by inlining for each kind of accumulator. */
#include "kernels/cpu/accumulators.h"
#include "platform/settings.h"
#include <kgen/kernel/cpu.h>

enum { PREFETCHED_SLOTS = 16 };

void kg_clear_slots(const kg_accumulator_def *def, const kg_accumulators *table, int64_t begin, int64_t end) {
    enum { PATTERN_SLOTS = 256 };
    if (begin == end) return;
    kg_slot_word *first = table->words + begin * table->slot_words;
    for (int word = 0; word < kg_value_words(def); word += KG_PART_WORDS(def->kind))
        kg_clear_part(def->kind, first + word);
    if (table->hashed) first[table->slot_words - 1].key = KG_NO_KEY;
    /* The other slots are copies of the first few, which stay in the cache. */
    for (int64_t done = 1, n = 0; done < end - begin; done += n) {
        n = done < PATTERN_SLOTS ? done : PATTERN_SLOTS;
        if (n > end - begin - done) n = end - begin - done;
        memcpy(first + done * table->slot_words, first, (size_t)(n * kg_slot_bytes(table)));
    }
}

static uint64_t *key_of(const kg_accumulators *table, int64_t slot) {
    return &table->words[(slot + 1) * table->slot_words - 1].key;
}

static int64_t claim_slot(const kg_accumulators *table, uint64_t number, bool shared) {
    for (int64_t slot = kg_home_slot(table, number);; slot = kg_later_slot(table, slot, KG_HASHED_RUN)) {
        uint64_t *key = key_of(table, slot), found = __atomic_load_n(key, __ATOMIC_RELAXED);
        if (found == KG_NO_KEY && !shared) *key = found = number;
        if (found == KG_NO_KEY &&
            __atomic_compare_exchange_n(key, &found, number, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return slot;
        if (found == number) return slot;
    }
}

void kg_find_slots(const kg_accumulators *table, int64_t *places, int64_t n, bool shared) {
    /* A copy, so that the compiler knows that the stores do not change it. */
    const kg_accumulators local = *table;
    for (int64_t i = 0; i < n; i++) {
        if (i + PREFETCHED_SLOTS < n)
            __builtin_prefetch(key_of(&local, kg_home_slot(&local, (uint64_t)places[i + PREFETCHED_SLOTS])),
                               1);
        if (places[i] != KG_CPU_NOWHERE)
            places[i] = claim_slot(&local, (uint64_t)places[i], shared) * kg_slot_bytes(&local);
    }
}

KG_INLINE void accumulate_part(kg_accumulator_kind kind, kg_slot_word *part, double item) {
    double carry = 0;
    part[0].real = kg_accumulate(kind, part[0].real, item, &carry);
    if (KG_PART_WORDS(kind) > 1) part[1].real += carry;
}

KG_INLINE void accumulate_each(kg_accumulator_kind kind, int64_t parts, bool doubles, char *slots,
                               const int64_t *offsets, const void *items, const uint16_t *picks, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        int64_t pick = picks ? picks[i] : i;
        if (offsets[pick] == KG_CPU_NOWHERE) continue;
        kg_slot_word *slot = (kg_slot_word *)(void *)(slots + offsets[pick]);
        for (int64_t part = 0, at = pick * parts; part < parts; part++, at++)
            accumulate_part(kind, slot + part * KG_PART_WORDS(kind),
                            doubles ? ((const double *)items)[at] : ((const float *)items)[at]);
    }
}

void kg_accumulate_items(const kg_accumulator_def *def, char *slots, const int64_t *offsets,
                         const void *items, const uint16_t *picks, int64_t n) {
    if (def->kind == KG_ACCUMULATE_PRODUCT)
        accumulate_each(KG_ACCUMULATE_PRODUCT, 1, def->dtype == KG_F64, slots, offsets, items, picks, n);
    else if (def->kind == KG_ACCUMULATE_SUM && def->parts == 1)
        accumulate_each(KG_ACCUMULATE_SUM, 1, false, slots, offsets, items, picks, n);
    else if (def->kind == KG_ACCUMULATE_SUM)
        accumulate_each(KG_ACCUMULATE_SUM, 2, false, slots, offsets, items, picks, n);
    else if (def->parts == 1)
        accumulate_each(KG_ACCUMULATE_COMPENSATED, 1, true, slots, offsets, items, picks, n);
    else
        accumulate_each(KG_ACCUMULATE_COMPENSATED, 2, true, slots, offsets, items, picks, n);
}

void kg_merge_slots(const kg_accumulator_def *def, const kg_accumulators *table, const kg_slot_word *copy,
                    int64_t begin, int64_t end) {
    kg_accumulator_kind kind = def->kind;
    for (int64_t at = begin * table->slot_words; at < end * table->slot_words; at += KG_PART_WORDS(kind)) {
        accumulate_part(kind, table->words + at, copy[at].real);
        if (KG_PART_WORDS(kind) > 1) table->words[at + 1].real += copy[at + 1].real;
    }
}

/* It uses memcpy because a field of a packed struct may be misaligned. */
#define FOLD_AS(type, widen, narrow)                                                                         \
    {                                                                                                        \
        type value;                                                                                          \
        memcpy(&value, place + part * (int64_t)sizeof value, sizeof value);                                  \
        value = narrow(kg_accumulated(kind, widen(value), words));                                           \
        memcpy(place + part * (int64_t)sizeof value, &value, sizeof value);                                  \
    }

KG_INLINE void fold_each(kg_accumulator_kind kind, const kg_accumulator_def def, const kg_accumulators table,
                         char *data, int64_t begin, int64_t end) {
    int64_t lowest = table.lowest * def.numbers;
    for (int64_t part = 0; part < def.parts; part++)
        for (int64_t slot = begin; slot < end; slot++) {
            const kg_slot_word *words = table.words + slot * table.slot_words + part * KG_PART_WORDS(kind);
            if (kg_is_neutral(kind, words)) continue;
            int64_t number = table.hashed ? (int64_t)*key_of(&table, slot) : slot;
            char *place = data + ((lowest + number) * def.pitch + def.first);
            switch (def.dtype) {
            case KG_F16: FOLD_AS(kg_f16, kg_f32_from_f16, kg_f16_from_total) break;
            case KG_BF16: FOLD_AS(kg_bf16, kg_f32_from_bf16, kg_bf16_from_total) break;
            case KG_F32: FOLD_AS(float, (double), (float)) break;
            default: FOLD_AS(double, (double), (double))
            }
        }
}

void kg_fold_slots(const kg_accumulator_def *def, const kg_accumulators *table, char *data, int64_t begin,
                   int64_t end) {
    if (def->kind == KG_ACCUMULATE_SUM)
        fold_each(KG_ACCUMULATE_SUM, *def, *table, data, begin, end);
    else
        fold_each(def->kind, *def, *table, data, begin, end);
}

/* ---- Rows, in vectors. gcc does not vectorise accesses to a union, so these loops see the slots as doubles.
 */

KG_INLINE void accumulate_parts(kg_accumulator_kind kind, bool doubles, kg_slot_word *slots,
                                const void *restrict items, int64_t n) {
    double *restrict words = &slots->real;
    for (int64_t i = 0; i < n; i++, words += KG_PART_WORDS(kind)) {
        double carry = 0;
        words[0] = kg_accumulate(kind, words[0],
                                 doubles ? ((const double *)items)[i] : ((const float *)items)[i], &carry);
        if (KG_PART_WORDS(kind) > 1) words[1] += carry;
    }
}

KG_INLINE void accumulate_row(const kg_accumulator_def *def, kg_slot_word *slots, const void *items,
                              int64_t n) {
    if (def->kind == KG_ACCUMULATE_SUM)
        accumulate_parts(KG_ACCUMULATE_SUM, false, slots, items, n * def->parts);
    else if (def->kind == KG_ACCUMULATE_COMPENSATED)
        accumulate_parts(KG_ACCUMULATE_COMPENSATED, true, slots, items, n * def->parts);
    else
        accumulate_parts(KG_ACCUMULATE_PRODUCT, def->dtype == KG_F64, slots, items, n);
}

#define FOLD_ROW_AS(type, widen, narrow)                                                                     \
    for (int64_t i = 0; i < n; i++, words += KG_PART_WORDS(kind)) {                                          \
        double extra = KG_PART_WORDS(kind) > 1 ? words[1] : 0;                                               \
        ((type *)row)[i] = narrow(kg_total(kind, widen(((type *)row)[i]), words[0], extra));                 \
        words[0] = kg_neutral_value(kind);                                                                   \
        if (KG_PART_WORDS(kind) > 1) words[1] = 0;                                                           \
    }

KG_INLINE void fold_parts(kg_accumulator_kind kind, kg_dtype dtype, kg_slot_word *slots, void *restrict row,
                          int64_t n) {
    double *restrict words = &slots->real;
    switch (dtype) {
    case KG_F16: FOLD_ROW_AS(kg_f16, kg_f32_from_f16, kg_f16_from_total) break;
    case KG_BF16: FOLD_ROW_AS(kg_bf16, kg_f32_from_bf16, kg_bf16_from_total) break;
    case KG_F32: FOLD_ROW_AS(float, (double), (float)) break;
    default: FOLD_ROW_AS(double, (double), (double))
    }
}

KG_INLINE void fold_row(const kg_accumulator_def *def, kg_slot_word *slots, void *row, int64_t n) {
    if (def->kind == KG_ACCUMULATE_SUM)
        fold_parts(KG_ACCUMULATE_SUM, def->dtype, slots, row, n * def->parts);
    else if (def->kind == KG_ACCUMULATE_COMPENSATED)
        fold_parts(KG_ACCUMULATE_COMPENSATED, KG_F64, slots, row, n * def->parts);
    else
        fold_parts(KG_ACCUMULATE_PRODUCT, def->dtype, slots, row, n);
}

#ifdef __x86_64__
static KG_CPU_VECTOR void accumulate_vectors(const kg_accumulator_def *def, kg_slot_word *slots,
                                             const void *items, int64_t n) {
    accumulate_row(def, slots, items, n);
}

static KG_CPU_VECTOR void fold_vectors(const kg_accumulator_def *def, kg_slot_word *slots, void *row,
                                       int64_t n) {
    fold_row(def, slots, row, n);
}
#endif

void kg_accumulate_row(const kg_accumulator_def *def, kg_slot_word *slots, const void *items, int64_t n) {
#ifdef __x86_64__
    if (kg_get_settings()->isa != KG_ISA_BASELINE) {
        accumulate_vectors(def, slots, items, n);
        return;
    }
#endif
    accumulate_row(def, slots, items, n);
}

void kg_fold_row(const kg_accumulator_def *def, kg_slot_word *slots, void *row, int64_t n) {
#ifdef __x86_64__
    if (kg_get_settings()->isa != KG_ISA_BASELINE) {
        fold_vectors(def, slots, row, n);
        return;
    }
#endif
    fold_row(def, slots, row, n);
}
