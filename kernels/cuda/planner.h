/* What the launch planner's files share. There is a file for each kind of stage. */
#ifndef KGEN_KERNELS_CUDA_PLANNER_H
#define KGEN_KERNELS_CUDA_PLANNER_H
#include "kernels/cuda/launch.h"

enum {
    KG_HOPPER = 90,            /* its compute capability */
    KG_BUSY_THREADS = 1024,    /* threads on each multiprocessor that saturate the memory */
    KG_MAX_SPLIT_BLOCKS = 2048 /* in a launch that splits its reductions; this bounds the status words */
};

static inline const kg_cuda_shape *kg_shape_of(const kg_stage *stage) {
    return &((const struct kg_cuda_kernels *)stage->cuda)->shape;
}
static inline int64_t kg_multiprocessors(const kg_cuda_launch *l) {
    return l->call->scope->gpu->multiprocessors;
}
/* The blocks of 256 threads that saturate the memory. */
static inline int64_t kg_busy_blocks(const kg_cuda_launch *l) {
    return kg_multiprocessors(l) * KG_BUSY_THREADS / 256;
}
/* The shared memory that a tile's kernel needs on this GPU. */
static inline uint32_t kg_tile_bytes_of(const kg_cuda_launch *l, const kg_cuda_tile *tile) {
    return l->call->scope->gpu->capability == KG_HOPPER ? tile->hopper_shared_bytes : tile->shared_bytes;
}
/* log2 of a thread's elements. */
static inline int kg_element_bits(const kg_cuda_shape *shape) {
    return kg_log2((int64_t)shape->vectors * shape->lanes);
}

/* Grows the teams from 2^bits threads to at most 2^max, while the device has idle threads. Returns log2 of
 * their size. */
int kg_widen_teams(const kg_cuda_launch *l, int bits, int max);
/* log2 of the team that gives each of its threads one vector of a row. */
int kg_widest_team(const kg_cuda_launch *l);
/* Gives each outer element a team in the low `team_bits` of a block's threads. */
void kg_cut_teams(kg_cuda_launch *l, int team_bits, int thread_bits);
/* Tiles the inner axes with `bits` of the thread index from `first_bit` on. */
void kg_cut_inner(kg_cuda_launch *l, int first_bit, int bits, bool ordered);
/* Each thread takes one vector from each of `vectors` rows, and 2^team_bits threads share a row. */
void kg_plan_short_rows(kg_cuda_launch *l, int vectors, int lanes, int team_bits, int thread_bits,
                        bool ordered);
/* Whether one vector from each thread of a warp covers a row, and there are enough rows to fill a block. */
bool kg_has_short_rows(const kg_cuda_launch *l);
/* Gives each row of a ROWS stage a team that holds all of it. False if no block can. */
bool kg_plan_row_teams(kg_cuda_launch *l);
/* Gives each range a team, as wide as it takes to fill the device. */
void kg_spread_ranges(kg_cuda_launch *l);

/* Tiles the outer axes as a map's, for blocks of 2^thread_bits threads. */
void kg_cut_map(kg_cuda_launch *l, int thread_bits, bool striped);
/* Whether this is a column reduction, in which neighbours in memory belong to different outer elements. */
bool kg_folds_columns(const kg_stage *stage, const kg_space *space);
/* Whether an access is contiguous along a dimension in runs of whole, aligned vectors. */
struct kg_dimension;
bool kg_forms_vectors(const kg_space *space, int access, const struct kg_dimension *dimension);
/* Fills in the tensor maps of a contraction whose directions are chosen, or returns false. */
bool kg_map_operands(kg_cuda_launch *l, const kg_cuda_tile *tile, const struct kg_dimension *dimensions);
bool kg_can_speculate(const kg_call *call, const kg_stage *stage);
/* For a filter or a scatter. */
void kg_describe_target(const kg_call *call, int operand, kg_cuda_target *target);

#endif
