/* Loops over a scatter's accumulators, which kgen/kernel/accumulators.h describes. */
#ifndef KGEN_KERNELS_CPU_ACCUMULATORS_H
#define KGEN_KERNELS_CPU_ACCUMULATORS_H
#include "kernels/stage/targets.h"

void kg_clear_slots(const kg_stage *stage, const kg_accumulators *table, int64_t begin, int64_t end);
/* Replaces the numbers of n places by the byte offsets of their slots in a hash table, and claims a slot for
 * each new one. KG_CPU_NOWHERE stays. If `shared`, other threads may be doing the same. */
void kg_find_slots(const kg_accumulators *table, int64_t *places, int64_t n, bool shared);
/* As kg_cpu_loops.apply, into the slots at those byte offsets. */
void kg_accumulate_items(const kg_stage *stage, char *slots, const int64_t *offsets, const void *items,
                         const uint16_t *picks, int64_t n);
/* From a copy of a table that is not hashed. */
void kg_merge_slots(const kg_stage *stage, const kg_accumulators *table, const kg_slot_word *copy,
                    int64_t begin, int64_t end);
/* Into the target whose first element is `data`. It touches no place that had no update. */
void kg_fold_slots(const kg_stage *stage, const kg_accumulators *table, char *data, int64_t begin,
                   int64_t end);

#endif
