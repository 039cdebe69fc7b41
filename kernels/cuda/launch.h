/* The launch planner. For each call it turns a stage's real lengths and strides into a grid, a tiling and the
 * other parameters of a generated kernel. */
#ifndef KGEN_KERNELS_CUDA_LAUNCH_H
#define KGEN_KERNELS_CUDA_LAUNCH_H
#include "kernels/cuda/driver.h"
#include "kernels/stage/space.h"
#include "platform/threads.h"
#include "runtime/core/launch.h"
#include <kgen/kernel/cuda/contraction_plan.h>
#include <kgen/kernel/cuda/scatter_plan.h>

/* The most tiles in a group, and so the most blocks along x. */
#define KG_MAX_TILES INT32_MAX

typedef struct kg_cuda_launch {
    kg_cuda_tensor_map tensor_maps[2]; /* of a contraction that is mapped */
    const kg_call *call;
    const kg_stage *stage;
    const struct kg_cuda_kernels *kernels;
    const kg_cuda_shape *shape;
    const void *kernel;
    const void *second_kernel; /* if any, it follows with the same parameter, in team.blocks blocks */
    kg_launch_shape grid;      /* no blocks if there is nothing to do */
    size_t look_back_words, scratch_bytes;
    int lanes;      /* of each vector, in this kernel */
    bool in_box;    /* it covers part of the space, and no look-back words were reserved for that */
    bool too_large; /* it would need more than KG_MAX_TILES tiles */

    kg_cuda_plan plan;
    kg_cuda_axis axes[KG_MAX_SPACE_AXES]; /* numbered as in `space` */
    kg_cuda_team team;
    kg_cuda_contraction contraction; /* it has no parts unless the call runs in tiles */
    kg_cuda_rescaled_call rescaled;
    struct {
        kg_cuda_scatters all;
        kg_cuda_scatter_target targets[KG_MAX_SCATTERS];
        kg_cuda_scatter_details details[KG_MAX_SCATTERS];
        kg_cuda_groups groups; /* it has no rows unless they are grouped */
    } scatter;
    kg_space space;
} kg_cuda_launch;

/* Resolves the stage's space, or the part in `box`, and plans its launch. The call's scope must be entered.
 */
void kg_plan_launch(kg_cuda_launch *launch, const kg_call *call, const kg_stage *stage, const kg_box *box);
/* The fewest elements for which an interior version is worth the extra launches for its halo. */
int64_t kg_smallest_interior(const kg_call *call, const kg_stage *stage);
/* Changes the launch of a whole map to cover all but the interior, which may be NULL. False, with no change,
 * if the stage or the space does not suit the kernel for halos. */
bool kg_plan_halo(kg_cuda_launch *launch, const kg_box *interior);
/* The `run` and `needs` of every driver whose stage has a generated kernel. */
kg_status kg_cuda_run_kernel(const kg_call *call, const kg_stage *stage, void *scratch);
kg_status kg_cuda_run_kernel_versions(const kg_call *call, const kg_plan_node *choice);
kg_cuda_needs kg_cuda_kernel_needs(const kg_call *call, const kg_stage *stage);

/* How to cut a group of axes into tiles. */
typedef struct kg_cut {
    bool inner;
    int first_bit, bits; /* the field of the thread index that this group uses */
    int vectors, lanes;  /* that a thread takes from this group */
    /* The elements must be in row-major order of tile, vector, thread and lane. Only a scan may then stripe
     * its lanes across the threads. */
    bool ordered;
    bool striped;    /* lanes go across the threads, even where they could move as vectors */
    bool adjacent;   /* a thread's lanes must be consecutive, even if they form no vector */
    bool flat;       /* a tile is one thread's elements, and neighbouring threads take neighbouring tiles */
    int spared_bits; /* of the field, which the last of several axes must leave to the others */
} kg_cut;

/* Fills in the group's tiling and axes, choosing them from the real strides. */
void kg_cut_group(kg_cuda_launch *launch, kg_cut cut);
/* Whether a map that has been cut as usual could also be cut flat, and keep its accesses coalesced. */
bool kg_can_cut_flat(const kg_cuda_launch *launch);
/* Makes a map's blocks take its tiles in column-major order, if the cache could not keep one row until the
 * next. */
void kg_order_tiles(kg_cuda_launch *launch);
/* The masks of kg_cuda_plan, for the accesses in [first, end) and vectors of `lanes` along `axis`. With one
 * lane the axis is ignored. */
typedef struct kg_vector_groups {
    uint64_t vectorised, interleaved;
} kg_vector_groups;
kg_vector_groups kg_find_vectors(const kg_cuda_launch *launch, int first, int end, int axis, int lanes);
/* Whether each of the first `accesses` is in one of those masks, or is broadcast along the axis. */
bool kg_moves_vectors(const kg_cuda_launch *launch, int accesses, int axis, int lanes);
/* Plans the prefetching of large dense inputs. The blocks must take the space in row-major order, as that
 * many `streams` at once. */
void kg_plan_prefetches(kg_cuda_launch *launch, int streams);
kg_cuda_divisor kg_divisor(uint32_t value);

/* Where the parameter keeps the space's axis `a`. */
static inline int kg_parameter_axis(const kg_cuda_launch *l, int a) {
    return a < l->space.outer_rank ? a : a - l->space.outer_rank + l->shape->outer_axes;
}

static inline int kg_min_int(int a, int b) { return a < b ? a : b; }
static inline int kg_max_int(int a, int b) { return a > b ? a : b; }
/* Both round up. */
static inline int kg_log2(int64_t n) { return n > 1 ? 64 - __builtin_clzll((uint64_t)n - 1) : 0; }
static inline int64_t kg_ceil_shift(int64_t n, int bits) { return n > 0 ? ((n - 1) >> bits) + 1 : 0; }

/* The product of the capacities of a stage's outer or inner axes, the batch included. */
static inline int64_t kg_group_capacity(const kg_call *call, const kg_stage *stage, kg_batch_place group) {
    int first = group == KG_BATCH_OUTER ? 0 : stage->outer_rank;
    int end = first + (group == KG_BATCH_OUTER ? stage->outer_rank : stage->inner_rank);
    int64_t capacity = stage->batch == group ? call->batch.capacity : 1;
    for (int a = first; a < end; a++)
        capacity = kg_length_product(capacity, kg_call_extent(call, stage->axes[a]).capacity);
    return capacity;
}

#endif
