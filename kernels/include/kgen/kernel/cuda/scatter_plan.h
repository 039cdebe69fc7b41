/* The parameters of a stage of scatters. After the environment come the kg_cuda_scatters; a
 * kg_cuda_scatter_target for each scatter; a kg_cuda_scatter_details for each; and the kg_cuda_groups. A
 * stage goes without the last one or two unless it uses them, since a short kernel pays for each cache line
 * of parameters. Scatters into one target all use their owner's entries. It compiles as C and as C++. */
#ifndef KGEN_KERNEL_CUDA_SCATTER_PLAN_H
#define KGEN_KERNEL_CUDA_SCATTER_PLAN_H
#include <kgen/kernel/cuda/plan.h>

/* What a table_kernel does. */
typedef enum kg_cuda_scatter_pass {
    KG_CUDA_COUNT_UPDATES,
    KG_CUDA_CLEAR_SLOTS,
    KG_CUDA_FOLD_SLOTS,
    /* Those of row_groups.h, in order. The long_kernel runs before the last. */
    KG_CUDA_CLEAR_GROUPS,
    KG_CUDA_COUNT_ROWS,
    KG_CUDA_ALLOT_GROUPS,
    KG_CUDA_ORDER_ROWS,
    KG_CUDA_FOLD_WIDE_ROWS
} kg_cuda_scatter_pass;

typedef struct kg_cuda_scatters {
    uint64_t *look_back_status; /* the blocks' totals, and then the locks */
    uint32_t epoch;
    uint32_t team_mask; /* the bits of the thread index that vary among the threads of one range */
    uint32_t first_lock, lock_mask;
    kg_cuda_scatter_pass pass;
    bool counts_updates; /* first, and the table then shrinks to fit them */
    bool moves_vectors;  /* a thread's lanes are a whole, aligned vector of a row of each target */
} kg_cuda_scatters;

typedef struct kg_cuda_scatter_target {
    uint32_t private_cells; /* the elements or slots of a block's private copy, or 0 for none */
    uint32_t copies;        /* in each block; a power of 2 */
    uint32_t shared_offset; /* of those, in bytes */
    kg_cuda_target memory;
} kg_cuda_scatter_target;

/* For a scatter that has accumulators, swaps words or contends. */
typedef struct kg_cuda_scatter_details {
    /* The target owns the `run` bytes at `start`, and at each multiple of `period` after it. Only words
     * within them may be compared and swapped. */
    uint64_t start, run, period;
    bool accumulates;
    kg_accumulators table;
    uint32_t *claims; /* a bit for each cell from the `lowest` on, which is set once an item has it */
    int64_t lowest;
} kg_cuda_scatter_details;

/* The count of updates lies in the word before the table. */
KG_INLINE uint64_t *kg_update_count(const kg_accumulators *table) { return &table->words[-1].key; }

/* ---- The scratch memory of row_groups.h. */

/* The rows that have one place. `key` is 0 in an empty slot of a hash table. */
typedef struct __attribute__((aligned(16))) kg_cuda_group {
    uint32_t key, rows, first_row, first_piece;
} kg_cuda_group;

typedef struct __attribute__((aligned(8))) kg_cuda_ticket {
    uint32_t slot, rank;
} kg_cuda_ticket;

typedef struct __attribute__((aligned(16))) kg_cuda_piece {
    int64_t cell;
    uint32_t first_row;
    uint32_t rows : 6;
    uint32_t wide_row : 26; /* 0 if the piece is its whole group; else 1 more than the group's wide row */
} kg_cuda_piece;

typedef struct kg_cuda_wide_row {
    int64_t cell;
    bool used;
} kg_cuda_wide_row;

typedef struct kg_cuda_groups {
    uint32_t rows, slots, wide_rows;
    kg_cuda_divisor vectors; /* in a row */
    bool hashed;
    int64_t lowest, row_length; /* a place's number is its distance from the lowest cell, in rows */
    uint64_t *allotted;         /* the count of rows that are kept, and above its 32 bits that of pieces */
    kg_cuda_group *groups;
    kg_cuda_ticket *tickets;
    uint32_t *order;
    kg_cuda_piece *pieces;
    kg_cuda_wide_row *wide;
    kg_slot_word *words; /* of the wide rows */
} kg_cuda_groups;

#endif
