/* How a scatter's items reach its target on the CPU. A thread applies a batch of them at a time, by one of
 * four methods. Sums and products of floats are applied in the same ways to a table of wider accumulators,
 * which is then rounded into the target. */
#ifndef KGEN_KERNELS_CPU_TARGETS_H
#define KGEN_KERNELS_CPU_TARGETS_H
#include "kernels/cpu/accumulators.h"
#include "kernels/cpu/drivers.h"

#define KG_PRIVATE_BYTES (4 << 20) /* the largest private copy; all should stay in the caches */
#define KG_LARGEST_BATCH 8192      /* in items */
#define KG_STRIPES 64              /* one bit of a mask for each */
#define KG_ITEM_COST 16            /* of applying an item, in the units of KG_WORK_PER_THREAD */

typedef enum kg_scatter_method {
    KG_APPLY_PLAINLY,   /* one thread, or items that never collide */
    KG_APPLY_PRIVATELY, /* privatisation: each thread updates its own copy of a small target */
    KG_APPLY_AT_ONCE,   /* relaxed atomic stores, so one of any colliding assignments wins whole */
    KG_APPLY_LOCKED     /* lock striping: a thread buckets its batch by stripe, and locks each stripe once */
} kg_scatter_method;

typedef struct kg_stripe {
    _Alignas(64) bool locked;
} kg_stripe;

typedef struct kg_target {
    const kg_job *job;
    const kg_scatter_def *def; /* of its owner */
    kg_scatter_method method;
    int threads;
    char *data, *scratch;
    int64_t cells, cell_bytes; /* what `data` holds: the target's elements, or slots */
    bool accumulates;
    kg_accumulators table;
    kg_stripe stripes[KG_STRIPES];
} kg_target;

/* The scratch that the scatters with that owner need. If accumulators would take more than `most` bytes, they
 * are taken not to be used. */
size_t kg_target_scratch(const kg_call *call, const kg_stage *stage, int owner, int threads, int64_t most);
/* Decides whether there are accumulators. Their table may then be made smaller. */
void kg_begin_target(kg_target *target, const kg_job *job, int owner, int threads, char *scratch);
/* Chooses the method. Returns whether the target is small enough to be privatised. */
bool kg_choose_method(kg_target *target);
/* The layout by which a generated loop is to compute offsets. */
void kg_describe_layout(const kg_target *target, kg_cpu_target *layout);
/* Clears the accumulators and private copies. */
void kg_open_target(kg_target *target);
/* What one part's offsets are from. */
char *kg_memory_of_part(const kg_target *target, int part);
/* Applies a batch of n items, and overwrites its offsets. */
void kg_apply_batch(kg_target *target, int part, kg_cpu_batch batch, int64_t n);
/* Combines the accumulators and private copies into the target. */
void kg_close_target(kg_target *target);

#endif
