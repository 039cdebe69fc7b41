/* Cache blocking with packing, as in BLAS. A space is cut into tiles, and a cursor presents each tile of each
 * access to a generated loop as one dense block. An access that is contiguous in the tile is used in place.
 * Any other (strided, reversed, broadcast or transposed) is packed into a buffer that stays in the cache, or
 * unpacked from one if it is a store. So one vector loop serves every layout. */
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

/* Which of a stage's accesses a loop takes. */
typedef enum kg_access_set { KG_BODY_ACCESSES, KG_EPILOGUE_ACCESSES, KG_ALL_ACCESSES } kg_access_set;

/* Tiles of `rows` by `columns` over two axes. They are numbered row-major over the first `rank` axes. */
typedef struct kg_tiling {
    const kg_stage *stage;
    const kg_space *space;
    int64_t cost; /* of the stage, for one element */
    int first_access, first_epilogue_access, end_access;
    kg_access_mask stores;
    kg_access_mask gathered;   /* loads from gathered rows, which always have a buffer */
    kg_access_mask updates;    /* stores whose blocks must start with the old elements */
    kg_access_mask unread;     /* the loads of those, whose own blocks no loop reads */
    kg_access_mask uniform;    /* loads that have one element for the whole space */
    kg_access_mask staged;     /* stores that always go through their buffer */
    kg_access_mask unbuffered; /* accesses that never do, and have no buffer */
    kg_access_mask firsts;     /* by rows: loads of which a loop reads only each row's first element */
    /* By rows: loads that are the same along a row, if a loop sees no more than `repeats` elements at a time.
     * Their buffers hold only so many for each row, and every piece of the row starts at the first. */
    kg_access_mask repeated;
    int64_t repeats;
    bool by_rows;       /* a loop sees one row of a tile at a time, so only rows need be dense */
    int64_t max_direct; /* elements in a tile by rows, if no buffer limits them */
    int64_t capacity;   /* of each buffer, in elements: a power of two, unless by rows */
    size_t buffer_bytes;

    int rank, row_axis, column_axis; /* there is no row axis if it is -1 */
    int64_t rows, columns;
    int64_t counts[KG_MAX_SPACE_AXES], tiles;

    /* Interleaved channels: accesses that move together through adjacent elements, as x[i, 0] and x[i, 1] do.
     * One transposition packs or unpacks them all. `following` has all but the first of each group. */
    kg_access_mask interleaved, following;
    kg_access_mask streaming; /* first ones that sweep uncached memory, which the cursor prefetches */
    uint8_t channels[KG_MAX_ACCESSES];     /* of a first one: how many there are */
    uint8_t next_channel[KG_MAX_ACCESSES]; /* of any but the last */
} kg_tiling;

/* Initialises everything but the shape of the tiles. `extra_bytes` is what the driver itself keeps for each
 * element of a tile, which counts against the cache. */
void kg_tiling_begin(kg_tiling *tiling, const kg_stage *stage, const kg_space *space, kg_access_set group,
                     int64_t extra_bytes);
/* Whether no access needs its buffer along this axis. Only then may a tile exceed the capacity. */
bool kg_tiling_is_direct(const kg_tiling *tiling, int axis);
void kg_tiling_cut(kg_tiling *tiling, int rank, int row_axis, int64_t rows, int column_axis, int64_t columns);
/* Tiles within the capacity that keep the row-major order of the first `rank` axes. */
void kg_tiling_in_order(kg_tiling *tiling, int rank);
/* The same for a space's outer axes, which it may reorder. */
void kg_tiling_any_order(kg_tiling *tiling, kg_space *space);
/* Tiles that a loop sees one row at a time, in the order of the first `rank` axes. They have whole rows if
 * those fit the capacity. */
void kg_tiling_by_rows(kg_tiling *tiling, int rank, int row_axis, int64_t max_rows);
/* Lowers max_direct, so that the threads get equal numbers of tiles from a dense space. */
void kg_tiling_share(kg_tiling *tiling, int threads);
/* The tiles that need the least packing. `firsts` has a bit for each access of which the loop needs only the
 * first element of each row. */
void kg_tiling_for_map(kg_tiling *tiling, kg_space *space, kg_access_mask firsts);

/* Promises that a loop over a tiling that has been cut will see at most so many elements of a row at a time.
 */
void kg_tiling_in_pieces(kg_tiling *tiling, int64_t longest);
/* Finds the interleaved channels of a tiling that has been cut. */
void kg_find_channels(kg_tiling *tiling);

/* Moves an axis to another position, and shifts those between. */
void kg_move_axis(kg_space *space, int from, int to);
/* The last of the longest among axes [first, end). */
int kg_longest_axis(const kg_space *space, int first, int end);

_Static_assert(KG_MAX_ACCESSES <= 8 * sizeof(kg_access_mask), "a mask has a bit for each access");
/* A table, because shifting 128 bits takes several instructions. */
extern __attribute__((visibility("hidden"))) const kg_access_mask kg_access_bits[8 * sizeof(kg_access_mask)];
static inline kg_access_mask kg_access_bit(int access) { return kg_access_bits[access]; }
/* Those from `first` up to, but not including, `end`. */
static inline kg_access_mask kg_access_range(int first, int end) {
    return first < end ? (kg_access_bit(end - 1) << 1) - kg_access_bit(first) : 0;
}

/* Takes the lowest bit out of a mask, and gives its number; or -1 if there is none. */
static inline int kg_take_access(kg_access_mask *mask) {
    uint64_t low = (uint64_t)*mask, high = (uint64_t)(*mask >> 64);
    *mask &= *mask - 1;
    return low ? __builtin_ctzll(low) : high ? 64 + __builtin_ctzll(high) : -1;
}
#define KG_FOR_ACCESSES(s, mask)                                                                             \
    for (kg_access_mask s##_left = (mask); s##_left;)                                                        \
        for (int(s) = kg_take_access(&s##_left); (s) >= 0; (s) = kg_take_access(&s##_left))

/* How many accesses are packed with this one, itself included. It must not be `following`. */
static inline int kg_channel_count(const kg_tiling *tiling, int access) {
    return tiling->interleaved && tiling->interleaved & kg_access_bit(access) ? tiling->channels[access] : 1;
}

/* The bytes of one element in a dense block. A position is an int64_t. */
static inline int64_t kg_access_bytes(const kg_space_access *access) {
    return access->size ? access->size : (int64_t)sizeof(int64_t);
}

/* The size of one access's buffer, or 0 if it has none. The spare line keeps buffers from mapping to the same
 * cache sets. */
static inline size_t kg_buffer_bytes(const kg_tiling *tiling, int access) {
    if (tiling->unbuffered & kg_access_bit(access)) return 0;
    int64_t bytes = (tiling->firsts & kg_access_bit(access) ? tiling->rows : tiling->capacity) *
                    kg_access_bytes(&tiling->space->accesses[access]);
    return (size_t)(bytes + 2 * (int64_t)KG_CACHE_LINE - 1) / KG_CACHE_LINE * KG_CACHE_LINE;
}

/* A tile's length along an axis. */
static inline int64_t kg_tile_length(const kg_tiling *tiling, int axis) {
    return axis == tiling->column_axis ? tiling->columns : axis == tiling->row_axis ? tiling->rows : 1;
}

/* A cursor's state for one access. */
typedef struct kg_cursor_access {
    char *buffer;                /* NULL if the loop uses it in place */
    int64_t pitch, column_bytes; /* its rows lie `pitch` apart, and `column_bytes` more for each column */
    int64_t at;                  /* of the tile's first element */
    int64_t held_at, held_rows, held_columns; /* what a load's buffer holds already */
} kg_cursor_access;

typedef struct kg_cursor {
    const kg_tiling *tiling;
    int64_t index[KG_MAX_SPACE_AXES]; /* of the tile's first element */
    int64_t rows, columns;            /* of this tile */
    void *accesses[KG_MAX_ACCESSES];  /* for the loop */
    int64_t pitches[KG_MAX_ACCESSES]; /* by rows: the bytes from each row of an access to the next */
    /* The loads and the stores that have buffers. A group of channels is listed by its first. */
    int packed_count, unpacked_count;
    uint8_t packed[KG_MAX_ACCESSES], unpacked[KG_MAX_ACCESSES];
    kg_cursor_access states[KG_MAX_ACCESSES];
} kg_cursor;

/* Starts at `tile`. `buffers` must have tiling->buffer_bytes, and the space must not be empty. */
void kg_cursor_open(kg_cursor *cursor, const kg_tiling *tiling, char *buffers, int64_t tile);
/* Moves to any tile, and unpacks nothing. */
void kg_cursor_seek(kg_cursor *cursor, int64_t tile);
/* Packs the tile's loads and sets `accesses`. Returns the number of elements in the tile. */
int64_t kg_cursor_load(kg_cursor *cursor);
/* The part of that for the loads from gathered rows. */
void kg_gather_rows(kg_cursor *cursor);
/* The address of a key, or the value of a position, at the start of that row of the tile. */
int64_t kg_key_at(const kg_cursor *cursor, int number, int64_t row);
/* Unpacks what the loop stored, and moves to the next tile, or from the last to the first. */
void kg_cursor_next(kg_cursor *cursor);
/* By rows: moves `accesses` on by so many rows of the tile. */
static inline void kg_cursor_skip_rows(kg_cursor *cursor, int64_t rows) {
    for (int s = cursor->tiling->first_access, end = cursor->tiling->end_access; s < end; s++) {
        KG_CPU_STAY_SCALAR;
        cursor->accesses[s] = (char *)cursor->accesses[s] + rows * cursor->pitches[s];
    }
}
/* Sets `accesses` to the loaded tile's blocks, from their element `first` on. */
void kg_cursor_slice(const kg_cursor *cursor, int64_t first, void **accesses);

#endif
