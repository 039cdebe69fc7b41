/* The drivers, one for each kind of stage, and what they share. */
#ifndef KGEN_KERNELS_CPU_DRIVERS_H
#define KGEN_KERNELS_CPU_DRIVERS_H
#include "kernels/cpu/tiles.h"
#include "platform/settings.h"

/* Declares room for a stage's environment. */
#define KG_ENVIRONMENT(name, stage)                                                                          \
    uint64_t name[((stage)->environment_size + sizeof(kg_faults)) / sizeof(uint64_t)]

static inline const kg_cpu_loops *kg_loops_of(const kg_stage *stage) {
    const kg_settings *settings = kg_get_settings();
    int best = KG_CPU_PATHS > 2 ? (int)settings->isa : KG_CPU_PATHS - 1;
    return ((const kg_cpu_kernels *)stage->cpu)->paths[settings->reference ? 0 : best];
}

/* A stage that is ready to run, over its whole space or over a box of it. */
typedef struct kg_job {
    const kg_call *call;
    const kg_stage *stage;
    const kg_cpu_kernels *kernels;
    const kg_cpu_loops *loops;
    void *environment;
    char *scratch;
    kg_space space;
} kg_job;

/* Calls `use` with a job for the stage. */
void kg_with_job(const kg_call *call, const kg_stage *stage, const kg_box *box, void *scratch,
                 void (*use)(kg_job *job, void *context), void *context);
/* Covers the stage's space with jobs, in a fixed order: its inside twin where that holds, and itself around
 * it. False, with nothing done, if it has no twin or too small an inside. */
bool kg_with_boxes(const kg_call *call, const kg_stage *stage, void *scratch,
                   void (*use)(kg_job *job, void *context), void *context);

void kg_cpu_map(const kg_call *call, const kg_stage *stage);

/* What runs any other kind of stage. Only a stage's generated table names its driver, so a program that is
 * linked statically holds the drivers of its own stages and no others. */
struct kg_cpu_driver {
    void (*run)(kg_job *job);
    size_t (*scratch)(const kg_call *call, const kg_stage *stage); /* NULL if it needs none */
};

/* Merges one array of n states into another. */
static inline void kg_merge(const kg_job *job, void *into, const void *from, int64_t n) {
    job->loops->merge(job->environment, into, from, n, 0, n);
}

/* Finishes a stage's one outer element with `total`, or if that is NULL all of them with the identity. */
void kg_run_epilogues(const kg_job *job, const void *total);

/* ---- Ranges that the data decides. */
static inline uint64_t kg_span_length(kg_cpu_span span) {
    return span.end > span.begin ? (uint64_t)span.end - (uint64_t)span.begin : 0;
}
/* The threads that a stage with ranges deserves, judged by its first ranges. `tiling` has the body's streams.
 */
int kg_threads_for_ranges(const kg_job *job, const kg_tiling *tiling);
/* Tiles that are small enough to share out evenly, in order. */
void kg_tiling_for_ranges(kg_tiling *tiling, int threads);

/* ---- Pairwise combination of a sequence of arrays of `n` states, as a binary counter does its carries. An
 * aligned run of 2^k may be pushed as its own total, and the result has the same bits. */
typedef struct kg_pairwise_stack {
    const kg_job *job;
    char *levels;
    int64_t n;
    uint64_t pushed;
    int depth;
} kg_pairwise_stack;

/* The bytes of `levels` for so many pushes. */
static inline size_t kg_pairwise_stack_bytes(const kg_job *job, int64_t n, uint64_t pushes) {
    return (size_t)(65 - __builtin_clzll(pushes | 1)) * (size_t)n * job->stage->state_size;
}

/* Where to write the states before a push. */
static inline char *kg_pairwise_stack_top(const kg_pairwise_stack *pairwise_stack) {
    return pairwise_stack->levels +
           (size_t)pairwise_stack->depth * (size_t)pairwise_stack->n * pairwise_stack->job->stage->state_size;
}

static inline void kg_pairwise_stack_merge(kg_pairwise_stack *pairwise_stack) {
    pairwise_stack->depth--;
    char *later = kg_pairwise_stack_top(pairwise_stack);
    kg_merge(pairwise_stack->job, later - (size_t)pairwise_stack->n * pairwise_stack->job->stage->state_size,
             later, pairwise_stack->n);
}

static inline void kg_pairwise_stack_push(kg_pairwise_stack *pairwise_stack) {
    pairwise_stack->depth++;
    for (uint64_t carries = pairwise_stack->pushed++; carries & 1; carries >>= 1)
        kg_pairwise_stack_merge(pairwise_stack);
}

/* After at least one push. */
static inline char *kg_pairwise_stack_total(kg_pairwise_stack *pairwise_stack) {
    while (pairwise_stack->depth > 1) kg_pairwise_stack_merge(pairwise_stack);
    return pairwise_stack->levels;
}

/* The total of `count` arrays of `n` states that lie `pitch` bytes apart. It is left in the first. */
void kg_merge_pairwise(const kg_job *job, char *arrays, size_t pitch, int64_t count, int64_t n);

#endif
