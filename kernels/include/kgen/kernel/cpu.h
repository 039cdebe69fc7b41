/* The interface between the loops that gen/lower generates for a stage and the drivers in kernels/cpu.
 *
 * A loop sees one dense block of `n` elements for each access: accesses[k] points to that of access k. No
 * store's block overlaps another block. An array of `n` states is a structure of arrays: the field at offset
 * f of the state's struct has its `n` values from byte f * n on. So an array of one state is that struct. */
#ifndef KGEN_KERNEL_CPU_H
#define KGEN_KERNEL_CPU_H
#include <kgen/kernel/op.h>
#include <string.h>

/* Each loop is compiled once for each path. The first is the scalar reference, over libm. */
#if defined(__x86_64__)
#define KG_CPU_PATHS 3
#define KG_CPU_VECTOR __attribute__((target("avx2,fma,f16c,bmi2,popcnt")))
#define KG_CPU_WIDE __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,fma,f16c,bmi2,popcnt")))
#define KG_CPU_BY_PATH(reference, vector, wide)                                                              \
    { reference, vector, wide }
#elif defined(__aarch64__)
#define KG_CPU_PATHS 2
#define KG_CPU_VECTOR
#define KG_CPU_BY_PATH(reference, vector, wide)                                                              \
    { reference, vector }
#else
#define KG_CPU_PATHS 1
#define KG_CPU_BY_PATH(reference, vector, wide)                                                              \
    { reference }
#endif

/* Inlining a loop would lose what its restrict parameters promise. gcc's partial redundancy elimination moves
 * a comparison into the arms of a choice, and its vectoriser then fails on the choice between bools. Before
 * version 12 the attribute would also undo the flags for IEEE arithmetic. */
#if __GNUC__ >= 12 && !defined(__clang__)
#define KG_CPU_LOOP static __attribute__((noinline, optimize("no-tree-pre")))
#else
#define KG_CPU_LOOP static __attribute__((noinline))
#endif
/* An empty statement that keeps the enclosing loop from being vectorised, where that would only cost compile
 * time. */
#define KG_CPU_STAY_SCALAR __asm__ volatile("")
/* These stand before a vector loop. gcc would unroll the scalar remainder of a long one in full, for no gain.
 * It would unroll a short one before it makes vectors, and then spend a shuffle on each value that is
 * broadcast. */
#ifdef __clang__
#define KG_CPU_ROLLED
#define KG_CPU_FEW_VECTORS
#else
#define KG_CPU_ROLLED _Pragma("GCC unroll 1")
#define KG_CPU_FEW_VECTORS _Pragma("GCC unroll 4")
#endif

/* The element need not exist. */
KG_INLINE void kg_cpu_prefetch(const void *data, int64_t index, int64_t size) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch((const void *)((uintptr_t)data + (uint64_t)index * (uint64_t)size));
}

/* A bit for each access of a stage. */
typedef __uint128_t kg_access_mask;
#define KG_ACCESS_MASK(high, low) ((kg_access_mask)UINT64_C(high) << 64 | UINT64_C(low))

typedef struct kg_cpu_span {
    int64_t begin, end;
} kg_cpu_span;

/* In place of a scatter's byte offset, for an item that is dropped. */
#define KG_CPU_NOWHERE INT64_MIN

/* A scatter's target. Strides are in bytes. */
typedef struct kg_cpu_target {
    int64_t size, strides[KG_MAX_DIMS];
    int64_t first, pitch; /* of the places within an element, if the stage has a kg_accumulator_def */
} kg_cpu_target;

/* Where a loop leaves one scatter's items, and the byte offset of each. */
typedef struct kg_cpu_batch {
    int64_t *offsets;
    void *items;
} kg_cpu_batch;

typedef struct kg_cpu_loops {
    /* Runs `blocks` blocks. Those of access k start pitches[k] bytes apart. */
    void (*map)(const void *environment, void *const *accesses, int64_t n, int64_t blocks,
                const int64_t *pitches);
    kg_access_mask unrounded; /* a bit for each store of f16 for which `map` writes floats */

    /* NULL, or a version for a separable map, whose blocks run along the stage's last axis. It reads only the
     * first element of a block of positions, or of an access that has a bit in `of_rows`. */
    void (*separated_map)(const void *environment, void *const *accesses, int64_t n, int64_t blocks,
                          const int64_t *pitches);
    kg_access_mask of_rows;

    /* ---- Any stage with gathered rows. Gives `row_count` offsets in bytes, or KG_NO_ROW, for each of n sets
     * of keys. Key k of set i is at the address at[k] + i * steps[k], or if it is a position, is that. */
    void (*locate)(const void *environment, void *const *at, const int64_t *steps, int64_t n, void *offsets);
    /* If it also has a range, the keys take no steps, and the index in the range follows them as a position.
     * These give that range, and fold its rows into n totals. `rows` has `row_count` addresses for each
     * index. Each is of a dense block, or of one element if the load has a bit in `of_rows`. */
    void (*shared_range)(const void *environment, void *const *at, kg_cpu_span *span);
    void (*fold_gathered)(const void *environment, void *const *accesses, int64_t n, const kg_cpu_span *span,
                          void *const *rows, void *totals);

    /* ---- Any stage with a monoid. */
    void (*identity)(const void *environment, void *states, int64_t n);
    /* into[i] = combine(into[i], from[first + i]) for n states, where both arrays have `length`. */
    void (*merge)(const void *environment, void *into, const void *from, int64_t length, int64_t first,
                  int64_t n);
    void (*epilogue)(const void *environment, void *const *accesses, int64_t n, const void *totals);

    /* ---- Reductions. Folds element i into lane first + i % width, of `length`. */
    void (*fold)(const void *environment, void *const *accesses, int64_t n, void *lanes, int64_t length,
                 int64_t first, int64_t width);
    /* NULL, or a loop for `rows` rows of n, which is at least row_width. It folds each into the next
     * row_lanes lanes, from `first` on. */
    void (*fold_rows)(const void *environment, void *const *accesses, int64_t n, int64_t rows,
                      const int64_t *pitches, void *lanes, int64_t length, int64_t first);
    int row_width, row_lanes;
    /* NULL, or a loop that folds `rows` rows of n, a multiple of column_width, into the first n lanes of
     * `length`. It reads only a row's first element of an access that has a bit in `of_rows`. */
    void (*fold_columns)(const void *environment, void *const *accesses, int64_t n, int64_t rows,
                         const int64_t *pitches, void *lanes, int64_t length);
    int column_width;

    /* ---- Contractions. These give n sets of operands, from `first` on in a structure of arrays of `length`.
     * They read only their side's loads, and are NULL if its one load is its operand. */
    void (*left)(const void *environment, void *const *accesses, int64_t n, void *operands, int64_t length,
                 int64_t first);
    void (*right)(const void *environment, void *const *accesses, int64_t n, void *operands, int64_t length,
                  int64_t first);
    /* NULL, or the micro-kernel. The left panel has tile_rows rows of `depth` operands, panel_pitch apart,
     * and the right one `depth` rows of tile_columns. It combines their terms into the totals from `first`
     * on, of `length`, whose rows are `pitch` apart. */
    void (*multiply)(const void *environment, const void *left, const void *right, int64_t depth,
                     void *totals, int64_t length, int64_t first, int64_t pitch);
    int tile_rows, tile_columns;

    /* ---- Segments and ranged scatters. */
    void (*ranges)(const void *environment, void *const *accesses, int64_t n, kg_cpu_span *spans);
    void (*fold_spans)(const void *environment, void *const *accesses, int64_t n, const kg_cpu_span *spans,
                       void *totals);
    /* NULL, or a version that folds each span in several lanes, and takes none longer than `longest_span`. */
    void (*fold_joined_spans)(const void *environment, void *const *accesses, int64_t n,
                              const kg_cpu_span *spans, void *totals);
    int longest_span;

    /* ---- Scans. NULL, or a loop that gives n terms. The next two then take those, at accesses[0], and
     * `scan` leaves the running states in their place, for `epilogue`. */
    void (*terms)(const void *environment, void *const *accesses, int64_t n, void *states);
    /* Folds the elements into *running, in order. */
    void (*advance)(const void *environment, void *const *accesses, int64_t n, void *running);
    /* The same for each of `rows` rows of n, and runs each element's epilogue on combine(*before,
     * running). */
    void (*scan)(const void *environment, void *const *accesses, int64_t rows, int64_t n, const void *before,
                 void *running);

    /* ---- Filters. Gives every element's item, and 1 or 0 for whether it is kept, and folds into *total. */
    void (*select)(const void *environment, void *const *accesses, int64_t n, uint8_t *keep, void *items,
                   void *total);

    /* ---- Scatters. For each of them, gives a byte offset and an item for each element, or for each index of
     * its span. If the stage reduces too, it folds element i into lane i of `length`. */
    void (*emit)(const void *environment, void *const *accesses, int64_t n, const kg_cpu_span *spans,
                 const kg_cpu_target *targets, const kg_cpu_batch *batches, void *lanes, int64_t length);
    /* Merges n items into the target: those that `picks` lists, or without it the first n. It does not serve
     * a scatter that always needs accumulators. */
    void (*apply)(const void *environment, int64_t scatter, char *target, const int64_t *offsets,
                  const void *items, const uint16_t *picks, int64_t n);
    void (*neutral)(const void *environment, int64_t scatter, void *items, int64_t n);

    /* ---- Scatters of rows. Gives the offsets alone. It reads only positions, and loads with a bit in
     * `of_rows`. */
    void (*place)(const void *environment, int64_t scatter, void *const *accesses, int64_t n,
                  const kg_cpu_target *target, int64_t *offsets);
    /* Merges n items of a row that is kept into the elements at `to`; or just writes them there, if the
     * scatter has accumulators. It reads only the first element of an access that has a bit in `of_rows`. */
    void (*row)(const void *environment, int64_t scatter, void *const *accesses, int64_t n, void *to);
} kg_cpu_loops;

typedef struct kg_cpu_field {
    size_t offset, size;
} kg_cpu_field;

/* A factor times a position among the accesses, or times a length's slot. With neither, it ends its list. */
typedef struct kg_cpu_term {
    int factor, access, slot;
} kg_cpu_term;

/* The library code that runs each kind of stage. Maps, which nearly every op has, need not name theirs. */
struct kg_cpu_driver;
extern const struct kg_cpu_driver kg_cpu_reduce_driver, kg_cpu_contraction_driver, kg_cpu_segments_driver,
    kg_cpu_row_segments_driver, kg_cpu_scan_driver, kg_cpu_filter_driver, kg_cpu_scatter_driver,
    kg_cpu_sort_driver;

/* What kg_stage.cpu points to. */
typedef struct kg_cpu_kernels {
    const struct kg_cpu_driver *driver; /* NULL for a map */
    const kg_cpu_loops *paths[KG_CPU_PATHS];
    const kg_cpu_field *fields; /* of a reduction's state, up to one of size 0 */
    /* A map that updates an array reads the old elements from the store's block, and not from the load's. */
    kg_access_mask updates, unread;
    kg_access_mask uniform;  /* loads of a map that follow no axis: it reads only their first element */
    int light_lanes;         /* if not 0, a width at which `fold` is much faster */
    size_t item_size;        /* of a filter */
    size_t operand_sizes[2]; /* of a contraction's left and right ones */
    int panel_pitch;
    bool sums_products;          /* its one total adds the products of two floats */
    const kg_cpu_term *triangle; /* if set, its totals matter only where the sum of these is at least 0 */
} kg_cpu_kernels;

#endif
