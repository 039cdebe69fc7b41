/* Chooses the tiles of a space. See tiles.h. */
#include "kernels/cpu/tiles.h"
#include <stdlib.h>

enum {
    BUFFER_BUDGET = 32 << 10, /* all of a tile's buffers together fit the L1 cache */
    LONG_ROW = 256,           /* from here on nothing is gained by joining rows */
    SHORTEST_SEPARATE_ROW = 2,
    MAX_SEPARATE_ROWS = 256, /* in a tile; each takes one entry in a position's buffer */
    DIRECT_TILE = 16 << 10,  /* elements, if no buffer limits them */
    /* A transposed tile must be long both ways, so its buffers are sized for the L2 cache. */
    PANEL_BUDGET = 256 << 10,
    PANEL_COLUMNS = 528 /* not a power of two, to spread a buffer's rows over the cache's sets */
};

#define BIT(n) ((kg_access_mask)1 << (n))
#define BITS_4(n) BIT(n), BIT((n) + 1), BIT((n) + 2), BIT((n) + 3)
#define BITS_16(n) BITS_4(n), BITS_4((n) + 4), BITS_4((n) + 8), BITS_4((n) + 12)
#define BITS_64(n) BITS_16(n), BITS_16((n) + 16), BITS_16((n) + 32), BITS_16((n) + 48)
const kg_access_mask kg_access_bits[] = {BITS_64(0), BITS_64(64)};

static void set_capacity(kg_tiling *tiling, int64_t capacity) {
    tiling->capacity = capacity;
    size_t bytes = 0;
    for (int s = tiling->first_access; s < tiling->end_access; s++) bytes += kg_buffer_bytes(tiling, s);
    tiling->buffer_bytes = bytes;
}

/* A loop's pointers are restrict, so a store to the same address as a load must go through its buffer. */
static bool is_also_loaded(const kg_tiling *tiling, int store) {
    const kg_space_access *accesses = tiling->space->accesses;
    for (int s = tiling->first_access; s < tiling->end_access; s++)
        if (accesses[s].base == accesses[store].base &&
            !((tiling->stores | tiling->unread) & kg_access_bit(s)))
            return true;
    return false;
}

void kg_tiling_begin(kg_tiling *tiling, const kg_stage *stage, const kg_space *space, kg_access_set group,
                     int64_t extra_bytes) {
    int body = stage->load_count + stage->store_count;
    tiling->stage = stage;
    tiling->space = space;
    tiling->cost = kg_stage_cost(stage);
    tiling->first_access = group == KG_EPILOGUE_ACCESSES ? body : 0;
    tiling->end_access = group == KG_BODY_ACCESSES ? body : space->access_count - stage->key_count;
    tiling->gathered = stage->row_count && group != KG_EPILOGUE_ACCESSES
                           ? kg_access_range(stage->load_count - stage->row_count, stage->load_count)
                           : 0;
    tiling->first_epilogue_access = body;
    const kg_cpu_kernels *kernels = stage->cpu;
    tiling->updates = kernels->updates;
    tiling->unread = kernels->unread;
    tiling->uniform = kernels->uniform;
    tiling->unbuffered = tiling->unread | tiling->uniform;
    tiling->stores = tiling->staged = tiling->firsts = tiling->repeated = 0;
    tiling->by_rows = false;
    tiling->max_direct = DIRECT_TILE;
    int64_t bytes = extra_bytes;
    for (int s = tiling->first_access; s < tiling->end_access; s++) {
        bytes += kg_access_bytes(&space->accesses[s]);
        if (stage->accesses[s].kind == KG_ACCESS_STORE) tiling->stores |= kg_access_bit(s);
    }
    for (int s = tiling->first_access; s < tiling->end_access; s++)
        if (tiling->stores & kg_access_bit(s) && is_also_loaded(tiling, s))
            tiling->staged |= kg_access_bit(s);
    KG_FOR_ACCESSES (s, tiling->unbuffered) bytes -= space->accesses[s].size;
    int64_t capacity = KG_MAX_CAPACITY;
    while (capacity > 1 && capacity * bytes > BUFFER_BUDGET) capacity /= 2;
    set_capacity(tiling, capacity);
}

static bool is_direct(const kg_tiling *tiling, int s, int axis) {
    const kg_space_access *access = &tiling->space->accesses[s];
    return tiling->uniform & kg_access_bit(s) || (access->size && access->strides[axis] == access->size &&
                                                  !((tiling->staged | tiling->gathered) & kg_access_bit(s)));
}

bool kg_tiling_is_direct(const kg_tiling *tiling, int axis) {
    for (int s = tiling->first_access; s < tiling->end_access; s++)
        if (!is_direct(tiling, s, axis)) return false;
    return true;
}

void kg_tiling_cut(kg_tiling *tiling, int rank, int row_axis, int64_t rows, int column_axis,
                   int64_t columns) {
    const kg_extent *axes = tiling->space->axes;
    tiling->rank = rank;
    tiling->row_axis = row_axis;
    tiling->column_axis = column_axis;
    tiling->rows = row_axis < 0 ? 1 : kg_min(rows, axes[row_axis].capacity);
    tiling->columns = kg_min(columns, axes[column_axis].capacity);
    tiling->tiles = 1;
    for (int a = 0; a < rank; a++) {
        int64_t step = kg_tile_length(tiling, a);
        tiling->counts[a] = step <= 1                  ? axes[a].capacity
                            : step == axes[a].capacity ? 1
                                                       : kg_divide_up(axes[a].capacity, step);
        tiling->tiles *= tiling->counts[a];
    }
    kg_find_channels(tiling);
}

/* Whether a loop should see several rows as one block. That saves calls, but copies the accesses that have
 * gaps between rows. */
static bool joins_rows(const kg_tiling *tiling, int rank) {
    int64_t length = tiling->space->axes[rank - 1].capacity;
    if (length < KG_SHORT_ROW) return true;
    if (length >= LONG_ROW || rank == 1) return false;
    for (int s = tiling->first_access; s < tiling->end_access; s++) {
        const kg_space_access *access = &tiling->space->accesses[s];
        int64_t pitch = access->strides[rank - 2];
        if (is_direct(tiling, s, rank - 1) && pitch && pitch != length * access->size) return false;
    }
    return true;
}

void kg_tiling_in_order(kg_tiling *tiling, int rank) {
    int64_t length = tiling->space->axes[rank - 1].capacity;
    int64_t rows = joins_rows(tiling, rank) ? kg_max(1, tiling->capacity / length) : 1;
    kg_tiling_cut(tiling, rank, rank - 2, rows, rank - 1, tiling->capacity);
}

/* Moves an axis to another position, and shifts those between. */
void kg_move_axis(kg_space *space, int from, int to) {
    for (int a = from, next; a != to; a = next) {
        next = a < to ? a + 1 : a - 1;
        kg_extent extent = space->axes[a];
        space->axes[a] = space->axes[next];
        space->axes[next] = extent;
        for (int s = 0; s < space->access_count; s++) {
            int64_t *strides = space->accesses[s].strides, stride = strides[a];
            strides[a] = strides[next];
            strides[next] = stride;
        }
    }
}

int kg_longest_axis(const kg_space *space, int first, int end) {
    int longest = first;
    for (int a = first; a < end; a++)
        if (space->axes[a].capacity >= space->axes[longest].capacity) longest = a;
    return longest;
}

/* If some access skips memory with each step along the last axis, an axis along which it is nearly
 * contiguous; else -1. */
static int transposed_axis(const kg_tiling *tiling, int last) {
    for (int s = tiling->first_access; s < tiling->end_access; s++) {
        const kg_space_access *access = &tiling->space->accesses[s];
        int64_t step = llabs(access->strides[last]);
        for (int a = last - 1; a >= 0 && access->size && step > access->size; a--) {
            int64_t near = llabs(access->strides[a]);
            /* Within a cache line, it pays only if the axis fills the gaps. */
            if (step < KG_CACHE_LINE ? near * tiling->space->axes[a].capacity == step
                                     : near && near <= kg_max(access->size, KG_CACHE_LINE / 4) && near < step)
                return a;
        }
    }
    return -1;
}

void kg_tiling_any_order(kg_tiling *tiling, kg_space *space) {
    int rank = space->outer_rank, last = rank - 1;
    if (rank > 2 && space->axes[last].capacity * space->axes[last - 1].capacity < 2 * (int64_t)KG_SHORT_ROW)
        kg_move_axis(space, kg_longest_axis(space, 0, last), last - 1);
    kg_tiling_in_order(tiling, rank);
}

/* Switches to tiles by rows. Returns the bytes for each element of the accesses that still need buffers. */
static int64_t go_by_rows(kg_tiling *tiling, int column_axis) {
    int64_t bytes = 0;
    tiling->by_rows = true;
    for (int s = tiling->first_access; s < tiling->end_access; s++) {
        bool first = tiling->firsts & kg_access_bit(s);
        if (first ? tiling->space->accesses[s].size && !(tiling->gathered & kg_access_bit(s))
                  : is_direct(tiling, s, column_axis))
            tiling->unbuffered |= kg_access_bit(s);
        else if (!first && !(tiling->unread & kg_access_bit(s)))
            bytes += kg_access_bytes(&tiling->space->accesses[s]);
    }
    return bytes;
}

void kg_tiling_by_rows(kg_tiling *tiling, int rank, int row_axis, int64_t max_rows) {
    int64_t bytes = go_by_rows(tiling, rank - 1), elements = tiling->max_direct;
    if (bytes) elements = kg_max(tiling->capacity, kg_min(elements, BUFFER_BUDGET / 2 / bytes));
    int64_t columns = kg_min(tiling->space->axes[rank - 1].capacity, bytes ? tiling->capacity : elements);
    bool whole = columns == tiling->space->axes[rank - 1].capacity;
    kg_tiling_cut(tiling, rank, row_axis, whole ? kg_min(max_rows, elements / columns) : 1, rank - 1,
                  columns);
    set_capacity(tiling, tiling->rows * tiling->columns);
}

void kg_tiling_in_pieces(kg_tiling *tiling, int64_t longest) {
    if (!tiling->by_rows || tiling->columns <= longest) return;
    tiling->repeats = longest;
    KG_FOR_ACCESSES (s, kg_access_range(tiling->first_access, tiling->end_access) & ~tiling->stores &
                            ~tiling->gathered)
        if (!tiling->space->accesses[s].strides[tiling->column_axis]) tiling->repeated |= kg_access_bit(s);
}

void kg_tiling_share(kg_tiling *tiling, int threads) {
    int64_t share = kg_divide_up(tiling->space->outer_size, threads);
    int64_t elements = kg_divide_up(share, kg_divide_up(share, DIRECT_TILE));
    tiling->max_direct = kg_divide_up(elements, KG_CACHE_LINE) * KG_CACHE_LINE;
}

static void cut_panels(kg_tiling *tiling, int rank) {
    int64_t bytes = kg_max(1, go_by_rows(tiling, rank - 1));
    int64_t columns = kg_min(tiling->capacity, PANEL_COLUMNS);
    /* A few rows can be longer. */
    int64_t fitting =
        BUFFER_BUDGET / 2 / bytes / kg_min(tiling->space->axes[rank - 2].capacity, BUFFER_BUDGET);
    columns = kg_max(columns, kg_min(tiling->capacity, fitting - fitting % KG_CACHE_LINE));
    columns = kg_min(columns, tiling->space->axes[rank - 1].capacity);
    int64_t rows = kg_max(1, PANEL_BUDGET / kg_max(1, bytes * columns));
    kg_tiling_cut(tiling, rank, rank - 2, rows > 16 ? rows - rows % 16 : rows, rank - 1, columns);
    set_capacity(tiling, tiling->rows * tiling->columns);
}

/* Whether a loop over each short row, with its scalar remainder, is cheaper than closing the gaps between the
 * rows. Both sides count instructions for a row. */
static bool leaves_gaps(const kg_tiling *tiling, int last) {
    enum { ROW_COST = 16, COPY_COST = 8, NARROWEST_VECTOR = 32 };
    if (last == 0) return false;
    int64_t length = tiling->space->axes[last].capacity, copying = 0, narrowest = 8;
    for (int s = tiling->first_access; s < tiling->end_access; s++) {
        const kg_space_access *access = &tiling->space->accesses[s];
        int64_t pitch = access->strides[last - 1], bytes = length * access->size;
        if (is_direct(tiling, s, last) && pitch && pitch != bytes) copying += COPY_COST + bytes / 4;
        narrowest = kg_min(narrowest, kg_access_bytes(access));
    }
    return length % (NARROWEST_VECTOR / narrowest) * tiling->cost + ROW_COST <= copying &&
           tiling->space->axes[last - 1].capacity >= KG_SHORT_ROW / 4;
}

void kg_tiling_for_map(kg_tiling *tiling, kg_space *space, kg_access_mask firsts) {
    int rank = space->outer_rank, last = rank - 1;
    int across = space->axes[last].capacity < KG_SHORT_ROW ? -1 : transposed_axis(tiling, last);
    if (across >= 0) {
        kg_move_axis(space, across, last - 1);
        cut_panels(tiling, rank);
    } else if (firsts && space->axes[last].capacity >= SHORTEST_SEPARATE_ROW) {
        tiling->firsts = firsts;
        kg_tiling_by_rows(tiling, rank, rank - 2, MAX_SEPARATE_ROWS);
    } else if (joins_rows(tiling, rank) && !leaves_gaps(tiling, last)) {
        kg_tiling_any_order(tiling, space);
    } else {
        kg_tiling_by_rows(tiling, rank, rank - 2, INT64_MAX);
    }
}
