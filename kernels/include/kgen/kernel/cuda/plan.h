/* What the host's launch planner and the kernels share: each stage's table of kernels, and the parameters of
 * a launch. tiling.h explains tiles, and fold.h teams. It compiles as C and as C++. */
#ifndef KGEN_KERNEL_CUDA_PLAN_H
#define KGEN_KERNEL_CUDA_PLAN_H
#include <kgen/kernel/accumulators.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KG_CUDA_VECTOR_BYTES 16 /* the widest access */
#define KG_CUDA_WARP_BITS 5
/* How many rows a thread takes in the kernels for short rows. */
#define KG_CUDA_SHORT_VECTORS(vectors) ((vectors) < 4 ? (vectors) : 4)
#define KG_CUDA_PREFETCHES 2
#define KG_CUDA_ENTRY_WORDS 3 /* the status words for each range on the list of segments.h */

/* The shape that a stage's kernels were compiled for. */
typedef struct kg_cuda_shape {
    uint8_t thread_bits; /* log2 of a block's threads; for ROWS and SCATTER, of the largest block's */
    bool early;          /* they support programmatic dependent launch */
    size_t parameter_bytes;
    int outer_axes, inner_axes; /* the capacity of the parameters */
    int vectors, lanes;         /* a thread's elements; both are powers of 2 */
    int columns;                /* of the table of strides */
    bool has_taps;              /* some access group is a stencil's, and is loaded as scalars */
    bool shifts_words;   /* MAP: but for adjacent lanes, which then need no alignment (byte_stencils.h) */
    bool speculates;     /* its gathers have a speculative version */
    bool separable;      /* MAP: it is fastest with lanes and vectors along different axes */
    bool leaps;          /* MAP: it has the loop of kg_cuda_grid_loop, and may be cut flat */
    int rounds;          /* SCAN, FILTER: the tiles that a warp can stage in shared memory */
    int phases;          /* ROWS */
    int column_bytes;    /* ROWS of mixed order: of a column's state */
    int partial_bytes;   /* ROWS of mixed order: the shared memory of each thread */
    int look_back_words; /* of the state that blocks pass to each other */
    bool shares_warps;   /* REDUCE: a warp may hold parts of several multi-warp teams */
    int column_vectors, column_lanes; /* REDUCE, SCAN: of the kernel for columns */
    uint64_t across_columns; /* REDUCE: the groups that it takes to be the same in all a thread's lanes */
    int short_vectors;       /* REDUCE: the rows that a thread takes in the kernel for short ones */
    bool windows;            /* REDUCE: that kernel takes their elements one by one */
    int shortest_piece;      /* SEGMENTS: of a range that blocks share */
    bool ranged;             /* SCATTER: each outer element has a range */
    /* SCATTER: a bit for each scatter of which some merges take a lock, whose items of 1 or 2 bytes use
     * compare-and-swap on their word, and whose target may be privatised. */
    uint8_t locks, swaps_words, privatisable;
    bool contends;     /* SCATTER: one of them is KG_SCATTER_CONTENDS */
    bool can_slice;    /* SCATTER: a private copy may be a slice of its target */
    int piece_rows;    /* SCATTER: the rows of a group that one thread combines */
    int private_bytes; /* SCATTER: the most that an ordinary block privatises */
    int spare_bits;    /* SCATTER: the part of thread_bits that only larger targets use */
} kg_cuda_shape;

/* The library code that plans and launches each kind of stage. */
struct kg_cuda_driver;
extern const struct kg_cuda_driver kg_cuda_map_driver, kg_cuda_reduce_driver, kg_cuda_rows_driver,
    kg_cuda_mixed_order_driver, kg_cuda_contraction_driver, kg_cuda_rescaling_driver, kg_cuda_segments_driver,
    kg_cuda_row_segments_driver, kg_cuda_row_scans_driver, kg_cuda_scan_driver, kg_cuda_filter_driver,
    kg_cuda_scatter_driver, kg_cuda_sort_driver;

/* How a stage's kernels see one of its accesses. accesses.h explains groups. */
typedef struct kg_cuda_access {
    uint8_t column; /* of the table of strides */
    uint8_t group;
    uint8_t first, rank; /* its group's first member, and its own place after that one */
    bool moves;          /* it is a load or store that depends on some axis */
    uint8_t record;      /* the group's members, if they can move as one record; else 0 */
} kg_cuda_access;

/* The bit of a group in a plan's masks. A group without one moves element by element. */
#define KG_CUDA_GROUP_BIT(group) ((uint64_t)((group) < 64) << (group) % 64)

struct kg_cuda_kernels {
    const void *kernel;
    const void
        *short_kernel;       /* REDUCE, SCAN, ROWS: a thread takes several rows. MAP: one element of a halo */
    const void *long_kernel; /* ROWS, SEGMENTS: blocks share a row or a range; SCATTER: combines rows */
    const void *columns_kernel; /* REDUCE, SCAN, ROWS: neighbouring threads take neighbouring columns */
    const void *table_kernel;   /* SCATTER: the passes over accumulators, and those that group rows */
    const void *paired_kernel;  /* MAP: the short_kernel of its interior, a REDUCE, and then its own */
    const struct kg_cuda_driver *driver;
    const kg_cuda_access *accesses;
    kg_cuda_shape shape;
    const struct kg_cuda_tiles *tiles; /* of a contraction */
};

/* Division by an invariant integer (Granlund and Montgomery): for any n below 2^31, n / value is
 * (multiply_high(n, magic) + n) >> shift. */
typedef struct kg_cuda_divisor {
    uint32_t value, magic, shift;
} kg_cuda_divisor;

/* One axis of a tiling. In tile t, a thread's first index on it is (t << span_bits) + (thread >> thread_shift
 * & thread_mask) * thread_step. */
typedef struct kg_cuda_axis {
    kg_extent extent;
    kg_cuda_divisor tiles; /* unused on the slowest axis */
    uint32_t span_bits;
    uint32_t full_tiles; /* those that are known to lie wholly within the extent */
    uint32_t thread_shift, thread_mask, thread_step;
} kg_cuda_axis;

/* One axis of a map's halo, in place of a kg_cuda_axis. The interior lies from `begin` to `end`. Where the
 * slower axes are in the interior, the halo has `before` elements ahead of it, in whole slabs, and then
 * `beside`, which are a rim at each of its indices. The rest are slabs again. */
typedef struct kg_cuda_halo_axis {
    int64_t end;
    uint32_t begin, before, beside;
    kg_cuda_divisor slab, rim;
} kg_cuda_halo_axis;

/* A group of axes, cut into tiles that are numbered in row-major order. */
typedef struct kg_cuda_tiling {
    int rank;
    uint32_t tiles;
    uint32_t tiles_per_slice;       /* for each tile of the slowest axis */
    int16_t lane_axis, vector_axis; /* the axes along which a thread's lanes and vectors lie, or -1 */
    int lane_bits, vector_bits;     /* log2 of the distance between two lanes, and between two vectors */
    int lane_reach, vector_reach;   /* how far past its first index a thread goes on those two axes */
} kg_cuda_tiling;

/* Where a filter or a scatter writes. */
typedef struct kg_cuda_target {
    int64_t base, size;           /* in bytes */
    int64_t strides[KG_MAX_DIMS]; /* in elements */
} kg_cuda_target;

/* A dense input that the blocks read in order. Block b, if below `blocks`, prefetches `bytes` from start + b
 * * bytes. */
typedef struct kg_cuda_prefetch {
    int64_t start;
    uint32_t bytes, blocks;
} kg_cuda_prefetch;

/* A map's grid-stride loop. Below `steady_tiles`, each step moves `leap` indices along the slowest axis and
 * changes nothing else, so a thread need not locate its elements again. */
typedef struct kg_cuda_grid_loop {
    uint32_t stride, steady_tiles, leap;
} kg_cuda_grid_loop;

typedef struct kg_cuda_plan {
    uint64_t vectorised;  /* the groups in which each member's vectors are contiguous and aligned */
    uint64_t interleaved; /* those whose members lie side by side, and together form such vectors */
    kg_cuda_tiling outer, inner;
    bool shifts_words;      /* every access is contiguous along the lanes, in rows longer than a vector */
    bool follows_halo;      /* it is an interior, and the launch before it was its halo's */
    bool speculates;        /* the arrays suit the speculative gathers */
    uint8_t flat_bits;      /* MAP: log2 of the tiles in a block, which are 1 or one for each thread */
    kg_cuda_grid_loop loop; /* MAP */
    kg_cuda_prefetch prefetches[KG_CUDA_PREFETCHES]; /* MAP, ROWS */
} kg_cuda_plan;

/* The parameters of every kind of stage but maps and scatters. */
typedef struct kg_cuda_team {
    uint64_t *look_back_status;
    uint32_t epoch;
    uint32_t team_mask;     /* the bits of the thread index that vary within a team */
    kg_cuda_divisor blocks; /* how many share one outer element; SEGMENTS: how many the second kernel has */
    uint32_t rounds;        /* SCAN, FILTER */
    kg_cuda_target target;  /* FILTER; ROWS of mixed order: the base of the blocks' totals */
    kg_extent limit;        /* FILTER */
    union {
        int64_t *count;         /* FILTER */
        uint64_t longest_range; /* SEGMENTS: that is not left to the second kernel */
    };
} kg_cuda_team;

/* A kernel has one parameter, which holds in order: the kg_cuda_plan; the outer and then the inner axes; the
 * address of each access's first element; a table of strides in bytes, with the rows below (KG_CUDA_STRIDES
 * once for each axis); the environment; and the kg_cuda_team, or what scatter_plan.h lists. */
enum { KG_CUDA_LANE_STEP, KG_CUDA_VECTOR_STEP, KG_CUDA_STRIDES };

#ifdef __cplusplus
}
#endif
#endif
