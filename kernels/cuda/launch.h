/* One launch of a generated kernel, as the planner builds it. */
#ifndef KGEN_KERNELS_CUDA_LAUNCH_H
#define KGEN_KERNELS_CUDA_LAUNCH_H
#include "kernels/cuda/driver.h"
#include "kernels/stage/space.h"
#include "runtime/core/launch.h"
#include <kgen/kernel/cuda/plan.h>

/* The most tiles in a group, and so the most blocks along x. */
#define KG_MAX_TILES INT32_MAX

typedef struct kg_cuda_launch {
    const kg_call *call;
    const kg_stage *stage;
    const kg_cuda_shape *shape;
    const void *kernel;
    kg_launch_shape grid; /* no blocks if there is nothing to do */
    size_t look_back_words, scratch_bytes;
    bool too_large;

    kg_cuda_plan plan;
    kg_cuda_axis axes[KG_MAX_SPACE_AXES]; /* numbered as in `space` */
    kg_cuda_teamwork team;
    kg_cuda_scatter scatter;
    kg_space space;
} kg_cuda_launch;

/* Resolves the stage's space, or the part in `box`, and plans its launch. The call's scope must be entered.
 */
void kg_plan_launch(kg_cuda_launch *launch, const kg_call *call, const kg_stage *stage, const kg_box *box);
/* The fewest elements for which a map's twin repays the launches for the borders. */
int64_t kg_smallest_interior(const kg_call *call, const kg_stage *stage);
/* The `run` and `needs` of every driver whose stage has a generated kernel. */
kg_status kg_cuda_run_kernel(const kg_call *call, const kg_stage *stage, void *scratch);
kg_cuda_needs kg_cuda_kernel_needs(const kg_call *call, const kg_stage *stage);

/* How to cut a group of axes into tiles. */
typedef struct kg_cut {
    bool inner;
    int first_bit, bits; /* of a thread's number, that place it within a tile */
    int vectors, lanes;  /* that a thread takes from this group */
    bool ordered; /* tiles, then packs, lanes and items, follow each other in row-major order. Only a scan may
                     have its items apart */
} kg_cut;

/* Fills in the group's tiling and axes, choosing them from the real strides. */
void kg_cut_group(kg_cuda_launch *launch, kg_cut cut);
/* Has a map's blocks go down its columns, if the cache could not keep a row for the next one. */
void kg_order_tiles(kg_cuda_launch *launch);
/* Whether a stream's packs of `lanes` are contiguous along `axis`, and all aligned. One item needs no axis.
 */
bool kg_access_forms_vectors(const kg_space *space, int access, int axis, int lanes);
/* The streams of those families whose members take turns in memory, and form such packs together. */
uint64_t kg_interleaved_accesses(const kg_cuda_launch *launch, int axis);
/* Has the blocks, which pass the space in row-major order, fetch its large dense inputs ahead. */
void kg_plan_prefetches(kg_cuda_launch *launch);
kg_cuda_divisor kg_divisor(uint32_t value);

static inline int64_t kg_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t kg_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int kg_fewer_bits(int a, int b) { return a < b ? a : b; }
static inline int kg_more_bits(int a, int b) { return a > b ? a : b; }
/* Rounding up. */
static inline int kg_log2(int64_t n) { return n > 1 ? 64 - __builtin_clzll((uint64_t)n - 1) : 0; }
static inline int64_t kg_shift_up(int64_t n, int bits) { return n > 0 ? ((n - 1) >> bits) + 1 : 0; }

/* The product of the rooms of a stage's outer or inner axes, the batch included. */
static inline int64_t kg_group_capacity(const kg_call *call, const kg_stage *stage, kg_batch_place group) {
    int first = group == KG_BATCH_OUTER ? 0 : stage->outer_rank;
    int end = first + (group == KG_BATCH_OUTER ? stage->outer_rank : stage->inner_rank);
    int64_t capacity = stage->batch == group ? call->batch.capacity : 1;
    for (int a = first; a < end; a++)
        capacity = kg_length_product(capacity, kg_call_extent(call, stage->axes[a]).capacity);
    return capacity;
}

#endif
