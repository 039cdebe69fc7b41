/* Loops over a scatter's accumulators, which kgen/kernel/accumulators.h describes. */
#ifndef KGEN_KERNELS_CPU_ACCUMULATORS_H
#define KGEN_KERNELS_CPU_ACCUMULATORS_H
#include "kernels/stage/targets.h"

void kg_clear_slots(const kg_accumulator_def *def, const kg_accumulators *table, int64_t begin, int64_t end);
/* Looks up n place numbers in a hash table, inserting new ones, and replaces each by the byte offset of its
 * slot. KG_CPU_NOWHERE is left as it is. If `shared`, other threads may be inserting too. */
void kg_find_slots(const kg_accumulators *table, int64_t *places, int64_t n, bool shared);
/* Like kg_cpu_loops.apply, but updates the slots at those byte offsets. */
void kg_accumulate_items(const kg_accumulator_def *def, char *slots, const int64_t *offsets,
                         const void *items, const uint16_t *picks, int64_t n);
/* Adds slots [begin, end) of a thread's private copy to the table, which must not be hashed. */
void kg_merge_slots(const kg_accumulator_def *def, const kg_accumulators *table, const kg_slot_word *copy,
                    int64_t begin, int64_t end);
/* Rounds slots [begin, end) into the target at `data`. It touches no element that had no update. */
void kg_fold_slots(const kg_accumulator_def *def, const kg_accumulators *table, char *data, int64_t begin,
                   int64_t end);

/* Updates n adjacent slots, of a table that is not hashed, with as many items. */
void kg_accumulate_row(const kg_accumulator_def *def, kg_slot_word *slots, const void *items, int64_t n);
/* Rounds n such slots into as many adjacent elements, and clears them. */
void kg_fold_row(const kg_accumulator_def *def, kg_slot_word *slots, void *row, int64_t n);

#endif
