/* The CPU drivers, one for each kind of stage, and what they share. Generated code has only dense inner loops
 * (kgen/kernel/cpu.h). A driver cuts the stage's space into tiles, divides those among threads, and calls the
 * loops on each. */
#ifndef KGEN_KERNELS_CPU_DRIVERS_H
#define KGEN_KERNELS_CPU_DRIVERS_H
#include "kernels/cpu/tiles.h"
#include "platform/settings.h"

/* Declares a buffer for a stage's environment. */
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
    const kg_plan_node *versions; /* the choice that the stage belongs to, if the driver is to make it */
    const kg_cpu_kernels *kernels;
    const kg_cpu_loops *loops;
    void *environment;
    char *scratch;
    kg_space space;
} kg_job;

/* Calls `use` with a job for the stage. */
void kg_with_job(const kg_call *call, const kg_stage *stage, const kg_box *box, void *scratch,
                 void (*use)(kg_job *job, void *context), void *context);
/* Covers the space of a choice between two versions with jobs, in a fixed order: the preferred version where
 * that is right, and the fallback around it. False, with nothing done, if the fallback is to run alone. It
 * covers only what lies `within` along the outer axes, if that is not NULL. */
bool kg_with_boxes(const kg_call *call, const kg_plan_node *choice, const kg_box *within, void *scratch,
                   void (*use)(kg_job *job, void *context), void *context);

/* Its space must not be empty. */
void kg_run_map(kg_job *job);
void kg_cpu_map(const kg_call *call, const kg_stage *stage);
/* Runs a job of any kind. It suits kg_with_job and kg_with_boxes. */
void kg_run_job(kg_job *job, void *context);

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

/* Combines lane i into total i % n as a tree, and overwrites the lanes. `width` is n times a power of 2. */
static inline void kg_collapse_lanes(const kg_job *job, char *lanes, int64_t width, char *totals, int64_t n) {
    for (int64_t half = width / 2; half >= n; half /= 2)
        job->loops->merge(job->environment, lanes, lanes, width, half, half);
    for (const kg_cpu_field *field = job->kernels->fields; field->size; field++)
        memcpy(totals + field->offset * (size_t)n, lanes + field->offset * (size_t)width,
               field->size * (size_t)n);
}

/* Runs the epilogue on the stage's only outer element with `total`. If `total` is NULL, it runs on every
 * outer element with the identity. */
void kg_run_epilogues(const kg_job *job, const void *total);

/* ---- Ranges that depend on the data. */
static inline uint64_t kg_span_length(kg_cpu_span span) {
    return span.end > span.begin ? (uint64_t)span.end - (uint64_t)span.begin : 0;
}
/* How many threads a stage with ranges should use, estimated from its first ranges. `tiling` has the body's
 * accesses. */
int kg_threads_for_ranges(const kg_job *job, const kg_tiling *tiling);
/* Cuts tiles in row-major order that are small enough to balance the load. */
void kg_tiling_for_ranges(kg_tiling *tiling, int threads);

/* ---- Pairwise summation of a sequence of arrays of `n` states. The stack holds a partial total for each set
 * bit of the number of pushes, and a push merges them as a binary counter carries. Pushing the total of an
 * aligned run of 2^k arrays gives the same bits as pushing each, which lets threads take such runs. */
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
static inline char *kg_pairwise_stack_top(const kg_pairwise_stack *stack) {
    return stack->levels + (size_t)stack->depth * (size_t)stack->n * stack->job->stage->state_size;
}

static inline void kg_pairwise_stack_merge(kg_pairwise_stack *stack) {
    stack->depth--;
    char *later = kg_pairwise_stack_top(stack);
    kg_merge(stack->job, later - (size_t)stack->n * stack->job->stage->state_size, later, stack->n);
}

static inline void kg_pairwise_stack_push(kg_pairwise_stack *stack) {
    stack->depth++;
    for (uint64_t carries = stack->pushed++; carries & 1; carries >>= 1) kg_pairwise_stack_merge(stack);
}

/* Merges the whole stack, which must not be empty, and returns its total. */
static inline char *kg_pairwise_stack_total(kg_pairwise_stack *stack) {
    while (stack->depth > 1) kg_pairwise_stack_merge(stack);
    return stack->levels;
}

/* Combines `count` arrays of `n` states, `pitch` bytes apart, in the same order as that stack. The total is
 * left in the first. */
void kg_merge_pairwise(const kg_job *job, char *arrays, size_t pitch, int64_t count, int64_t n);

#endif
