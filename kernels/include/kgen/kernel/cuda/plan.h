/* What the host planner and the kernels agree on: each stage's table, and a launch's parameters.
 * docs/internals/cuda.md explains tilings. It compiles as C and as C++. */
#ifndef KGEN_KERNEL_CUDA_PLAN_H
#define KGEN_KERNEL_CUDA_PLAN_H
#include <kgen/kernel/accumulators.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KG_CUDA_VECTOR_BYTES 16 /* the widest access */
#define KG_CUDA_WARP_BITS 5
/* The rows that a thread of a short kernel takes. */
#define KG_CUDA_SHORT_VECTORS(vectors) ((vectors) < 4 ? (vectors) : 4)
#define KG_CUDA_PREFETCHES 2

/* The shape that a stage's kernels were compiled for. */
typedef struct kg_cuda_shape {
    uint8_t thread_bits; /* log2 of a block's threads; of the most, for ROWS and SCATTER */
    bool early;          /* they may be launched before earlier work has ended */
    size_t parameter_bytes;
    int outer_axes, inner_axes; /* room in the parameters */
    int vectors, lanes;         /* a thread holds `vectors` packs of `lanes` elements; both are powers of 2 */
    uint64_t interleavable;     /* the streams whose families have code for being interleaved */
    bool has_taps;              /* some family is only ever loaded element by element */
    bool separable;             /* MAP: it is fastest with items and packs along different axes */
    int rounds;                 /* SCAN, FILTER: how many times that can wait in shared memory */
    int phases;                 /* ROWS */
    int look_back_words;        /* of the state that blocks pass to each other */
    bool shares_warps;          /* REDUCE: outer elements that span warps may share them */
    bool ranged;                /* SCATTER: each outer element has a range */
    bool locks;                 /* SCATTER: some merges take a lock */
    bool swaps_words;  /* SCATTER: items of 1 or 2 bytes are merged by swapping the word around them */
    int private_bytes; /* SCATTER: the largest target that a usual block combines in shared memory */
    int spare_bits;    /* SCATTER: of thread_bits, those that only larger targets use */
} kg_cuda_shape;

/* The library code that plans and launches each kind of stage. */
struct kg_cuda_driver;
extern const struct kg_cuda_driver kg_cuda_map_driver, kg_cuda_reduce_driver, kg_cuda_rows_driver,
    kg_cuda_segments_driver, kg_cuda_scan_driver, kg_cuda_filter_driver, kg_cuda_scatter_driver,
    kg_cuda_sort_driver;

struct kg_cuda_kernels {
    const void *kernel;
    const void *short_kernel; /* REDUCE, SCAN and ROWS with outer axes: a thread takes several rows */
    const void *long_kernel;  /* ROWS: blocks share a row */
    const void *table_kernel; /* SCATTER: the passes over its accumulators */
    const struct kg_cuda_driver *driver;
    kg_cuda_shape shape;
};

/* n / value is (multiply_high(n, magic) + n) >> shift, for any n below 2^31. */
typedef struct kg_cuda_divisor {
    uint32_t value, magic, shift;
} kg_cuda_divisor;

/* In tile t of this axis, a thread starts at t * span + (thread >> thread_shift & thread_mask) * thread_step.
 */
typedef struct kg_cuda_axis {
    kg_extent extent;
    kg_cuda_divisor tiles; /* unused on the slowest axis */
    uint32_t span_bits;
    uint32_t full_tiles; /* those that are known to lie wholly within the extent */
    uint32_t thread_shift, thread_mask, thread_step;
} kg_cuda_axis;

/* A group of axes, cut into tiles that are numbered in row-major order. */
typedef struct kg_cuda_tiling {
    int rank;
    uint32_t tiles;
    uint32_t tiles_per_slice;     /* for each tile of the slowest axis */
    int lane_axis, vector_axis;   /* along which a pack's items, and a thread's packs, follow each other */
    int lane_bits, vector_bits;   /* log2 of their distances, in indices */
    int lane_reach, vector_reach; /* how far past its first index a thread goes on those two axes */
} kg_cuda_tiling;

/* Where a filter or a scatter writes. */
typedef struct kg_cuda_target {
    int64_t base, size;           /* in bytes */
    int64_t strides[KG_MAX_DIMS]; /* in elements */
} kg_cuda_target;

/* A dense input that the blocks pass in order. Block b asks the cache for `bytes` from start + b * bytes on.
 */
typedef struct kg_cuda_prefetch {
    int64_t start;
    uint32_t bytes, blocks;
} kg_cuda_prefetch;

typedef struct kg_cuda_plan {
    uint64_t vectorised;  /* bit k: stream k's packs are contiguous and aligned */
    uint64_t interleaved; /* bit k: so are those of stream k's family, taken together */
    kg_cuda_tiling outer, inner;
    kg_cuda_prefetch prefetches[KG_CUDA_PREFETCHES]; /* MAP, ROWS */
} kg_cuda_plan;

/* What a scatter's table_kernel does. */
typedef enum kg_cuda_table_pass {
    KG_CUDA_COUNT_UPDATES,
    KG_CUDA_CLEAR_SLOTS,
    KG_CUDA_FOLD_SLOTS
} kg_cuda_table_pass;

/* What a scatter needs besides its teamwork. */
typedef struct kg_cuda_scatter {
    uint32_t lock_mask;     /* so many signal words, and one more, are its locks */
    uint32_t private_cells; /* the target's elements, or the slots, if blocks combine them in shared memory */
    /* A word may be swapped if it lies within `run` bytes from `start`, or from a multiple of `period` after.
     */
    uint64_t start, run, period;
    bool accumulates;
    bool counts_updates; /* into `updates`, and the table then shrinks to fit them */
    kg_cuda_table_pass pass;
    kg_accumulators table;
    uint64_t *updates;
} kg_cuda_scatter;

/* What stages other than maps need besides. */
typedef struct kg_cuda_teamwork {
    uint64_t *look_back_status;
    uint32_t epoch;
    uint32_t team_mask;     /* the bits of a thread's number in which those on one outer element differ */
    kg_cuda_divisor blocks; /* that share one outer element */
    uint32_t rounds;        /* SCAN, FILTER */
    kg_cuda_target target;
    kg_extent limit; /* FILTER */
    int64_t *count;  /* FILTER */
} kg_cuda_teamwork;

/* A kernel's parameter is: the plan; the outer, then the inner axes; these rows of an int64_t for each
 * stream, in bytes (the last once for each axis); the environment; and, unless it is a map, the teamwork;
 * and last any kg_cuda_scatter. */
enum { KG_CUDA_BASE, KG_CUDA_LANE_STEP, KG_CUDA_VECTOR_STEP, KG_CUDA_STRIDES };

#ifdef __cplusplus
}
#endif
#endif
