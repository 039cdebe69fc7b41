/* Walking a space tile by tile, and showing each tile of each stream to a loop as one dense block. A stream
 * that is dense in the tile is used where it lies. Any other goes through a buffer that fits the L1 cache. */
#ifndef KGEN_KERNELS_CPU_TILES_H
#define KGEN_KERNELS_CPU_TILES_H
#include "kernels/cpu/moves.h"
#include "kernels/cpu/threads.h"

/* Memory of a size known only at run time, on the stack, and aligned to a cache line. */
#define KG_STACK_BLOCK(name, bytes) __attribute__((aligned(64))) char(name)[(size_t)(bytes) + 1]

/* The most elements that a buffer holds. */
#define KG_MAX_CAPACITY 2048
/* A row shorter than this is not worth a call of a loop. */
#define KG_SHORT_ROW 32

/* Which of a stage's streams a loop takes. */
typedef enum kg_access_set { KG_BODY_ACCESSES, KG_EPILOGUE_ACCESSES, KG_ALL_ACCESSES } kg_access_set;

/* Tiles of `rows` by `columns` over two axes. They are numbered row-major over the first `rank` axes. */
typedef struct kg_tiling {
    const kg_space *space;
    int first_access, end_access;
    uint64_t stores;     /* a bit for each stream */
    uint64_t staged;     /* stores that always go through their buffer */
    uint64_t unbuffered; /* streams that never do, and have none */
    uint64_t firsts;     /* by rows: loads of which a loop reads only each row's first element */
    bool by_rows;        /* a loop sees one row of a tile at a time, so only rows need be dense */
    int64_t max_direct;  /* elements in a tile by rows, if no buffer limits them */
    int64_t capacity;    /* of each buffer, in elements: a power of two, unless by rows */
    size_t buffer_bytes;

    int rank, row_axis, column_axis; /* there is no row axis if it is -1 */
    int64_t rows, columns;
    int64_t counts[KG_MAX_SPACE_AXES], tiles;
} kg_tiling;

/* Sets all but the tiles. The driver keeps `extra_bytes` of its own for each element of a tile. */
void kg_tiling_begin(kg_tiling *tiling, const kg_stage *stage, const kg_space *space, kg_access_set group,
                     int64_t extra_bytes);
/* Whether no stream needs its buffer along this axis. Only then may a tile exceed the capacity. */
bool kg_tiling_is_direct(const kg_tiling *tiling, int axis);
void kg_tiling_cut(kg_tiling *tiling, int rank, int row_axis, int64_t rows, int column_axis, int64_t columns);
/* Tiles within the capacity that keep the row-major order of the first `rank` axes. */
void kg_tiling_in_order(kg_tiling *tiling, int rank);
/* The same for a space's outer axes, which it may reorder. */
void kg_tiling_any_order(kg_tiling *tiling, kg_space *space);
/* Tiles by rows, in the order of the first `rank` axes. They have whole rows if those are within the
 * capacity. */
void kg_tiling_by_rows(kg_tiling *tiling, int rank, int64_t max_rows);
/* Lowers max_direct, so that the threads get equal numbers of tiles from a dense space. */
void kg_tiling_share(kg_tiling *tiling, int threads);
/* Whichever tiles need the least copying. If `firsts` is not 0, a loop can do with each row's first element
 * of those streams. */
void kg_tiling_for_map(kg_tiling *tiling, kg_space *space, uint64_t firsts);

/* Moves an axis to another place, and shifts those between. */
void kg_move_axis(kg_space *space, int from, int to);
/* The last of the longest among axes [first, end). */
int kg_longest_axis(const kg_space *space, int first, int end);

static inline uint64_t kg_access_bit(int access) { return UINT64_C(1) << access; }

/* What an element takes in a dense block. */
static inline int64_t kg_access_bytes(const kg_space_access *access) {
    return access->size ? access->size : (int64_t)sizeof(int64_t);
}

typedef struct kg_feed {
    char *buffer;
    int64_t at;                               /* of the tile's first element */
    int64_t held_at, held_rows, held_columns; /* what a load's buffer holds already */
} kg_feed;

typedef struct kg_cursor {
    const kg_tiling *tiling;
    int64_t index[KG_MAX_SPACE_AXES]; /* of the tile's first element */
    int64_t rows, columns;            /* of this tile */
    void *accesses[KG_MAX_ACCESSES];  /* for the loop */
    int64_t pitches[KG_MAX_ACCESSES]; /* by rows: the bytes from each row of a stream to the next */
    uint64_t buffered;                /* the streams that are in their buffers */
    kg_feed feeds[KG_MAX_ACCESSES];
} kg_cursor;

/* `buffers` has tiling->buffer_bytes. The space is not empty. */
void kg_cursor_open(kg_cursor *cursor, const kg_tiling *tiling, char *buffers, int64_t tile);
/* Makes `accesses` ready, and gives the number of elements in the tile. */
int64_t kg_cursor_load(kg_cursor *cursor);
/* Writes out what the loop stored, and moves to the next tile, or from the last to the first. */
void kg_cursor_next(kg_cursor *cursor);
/* By rows: moves `accesses` on to the next row of the tile. */
static inline void kg_cursor_next_row(kg_cursor *cursor) {
    for (int s = cursor->tiling->first_access, end = cursor->tiling->end_access; s < end; s++) {
        KG_CPU_STAY_SCALAR;
        cursor->accesses[s] = (char *)cursor->accesses[s] + cursor->pitches[s];
    }
}
/* The loaded tile's blocks, from their element `first` on. */
void kg_cursor_slice(const kg_cursor *cursor, int64_t first, void **accesses);

#endif
