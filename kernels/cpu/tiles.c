#include "kernels/cpu/tiles.h"
#include <stdlib.h>

enum {
    BUFFER_BUDGET = 32 << 10,
    LONG_ROW = 256, /* from here on nothing is gained by joining rows */
    SHORTEST_SEPARATE_ROW = 2,
    MAX_SEPARATE_ROWS = 256,  /* in a tile, each with a place in the buffer of a position */
    DIRECT_TILE = 16 << 10,   /* elements, if no buffer limits them */
    PANEL_BUDGET = 256 << 10, /* a transposed tile has to be long both ways, so it waits in the L2 cache */
    PANEL_COLUMNS = 528       /* not a power of two, to spread a buffer's rows over the cache's sets */
};

/* The spare line keeps buffers from falling on the same sets of the cache. */
static size_t buffer_bytes(const kg_tiling *tiling, int access) {
    if (tiling->unbuffered & kg_access_bit(access)) return 0;
    int64_t bytes = (tiling->firsts & kg_access_bit(access) ? tiling->rows : tiling->capacity) *
                    kg_access_bytes(&tiling->space->accesses[access]);
    return (size_t)(bytes + 2 * (int64_t)KG_CACHE_LINE - 1) / KG_CACHE_LINE * KG_CACHE_LINE;
}

static void set_capacity(kg_tiling *tiling, int64_t capacity) {
    tiling->capacity = capacity;
    tiling->buffer_bytes = 0;
    for (int s = tiling->first_access; s < tiling->end_access; s++)
        tiling->buffer_bytes += buffer_bytes(tiling, s);
}

/* A loop's pointers are restrict, so a store on top of a load must go through its buffer. */
static bool is_also_loaded(const kg_tiling *tiling, int store) {
    const kg_space_access *accesses = tiling->space->accesses;
    for (int s = tiling->first_access; s < tiling->end_access; s++)
        if (!(tiling->stores & kg_access_bit(s)) && accesses[s].base == accesses[store].base) return true;
    return false;
}

void kg_tiling_begin(kg_tiling *tiling, const kg_stage *stage, const kg_space *space, kg_access_set group,
                     int64_t extra_bytes) {
    int body = stage->load_count + stage->store_count;
    tiling->space = space;
    tiling->first_access = group == KG_EPILOGUE_ACCESSES ? body : 0;
    tiling->end_access = group == KG_BODY_ACCESSES ? body : space->access_count;
    tiling->stores = tiling->staged = tiling->unbuffered = tiling->firsts = 0;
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
    int64_t capacity = KG_MAX_CAPACITY;
    while (capacity > 1 && capacity * bytes > BUFFER_BUDGET) capacity /= 2;
    set_capacity(tiling, capacity);
}

static bool is_direct(const kg_tiling *tiling, int s, int axis) {
    const kg_space_access *access = &tiling->space->accesses[s];
    return access->size && access->strides[axis] == access->size && !(tiling->staged & kg_access_bit(s));
}

bool kg_tiling_is_direct(const kg_tiling *tiling, int axis) {
    for (int s = tiling->first_access; s < tiling->end_access; s++)
        if (!is_direct(tiling, s, axis)) return false;
    return true;
}

static int64_t step_along(const kg_tiling *tiling, int axis) {
    return axis == tiling->column_axis ? tiling->columns : axis == tiling->row_axis ? tiling->rows : 1;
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
        int64_t step = step_along(tiling, a);
        tiling->counts[a] = step <= 1                  ? axes[a].capacity
                            : step == axes[a].capacity ? 1
                                                       : kg_divide_up(axes[a].capacity, step);
        tiling->tiles *= tiling->counts[a];
    }
}

/* Whether a loop should see several rows as one block. That copies the streams that have gaps between rows.
 */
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

/* An axis along which some stream stays in a cache line that it leaves at each step along the last; or -1. */
static int transposed_axis(const kg_tiling *tiling, int last) {
    for (int s = tiling->first_access; s < tiling->end_access; s++) {
        const kg_space_access *access = &tiling->space->accesses[s];
        if (!access->size || llabs(access->strides[last]) < KG_CACHE_LINE) continue;
        for (int a = last - 1; a >= 0; a--)
            if (access->strides[a] && llabs(access->strides[a]) <= KG_CACHE_LINE / 4) return a;
    }
    return -1;
}

void kg_tiling_any_order(kg_tiling *tiling, kg_space *space) {
    int rank = space->outer_rank, last = rank - 1;
    if (rank > 2 && space->axes[last].capacity * space->axes[last - 1].capacity < 2 * (int64_t)KG_SHORT_ROW)
        kg_move_axis(space, kg_longest_axis(space, 0, last), last - 1);
    kg_tiling_in_order(tiling, rank);
}

/* Gives the bytes of the streams that still need buffers. */
static int64_t go_by_rows(kg_tiling *tiling, int column_axis) {
    int64_t bytes = 0;
    tiling->by_rows = true;
    for (int s = tiling->first_access; s < tiling->end_access; s++) {
        bool first = tiling->firsts & kg_access_bit(s);
        if (first ? tiling->space->accesses[s].size : is_direct(tiling, s, column_axis))
            tiling->unbuffered |= kg_access_bit(s);
        else if (!first)
            bytes += kg_access_bytes(&tiling->space->accesses[s]);
    }
    return bytes;
}

void kg_tiling_by_rows(kg_tiling *tiling, int rank, int64_t max_rows) {
    int64_t bytes = go_by_rows(tiling, rank - 1), elements = tiling->max_direct;
    if (bytes) elements = kg_max(tiling->capacity, kg_min(elements, BUFFER_BUDGET / 2 / bytes));
    int64_t columns = kg_min(tiling->space->axes[rank - 1].capacity, bytes ? tiling->capacity : elements);
    bool whole = columns == tiling->space->axes[rank - 1].capacity;
    kg_tiling_cut(tiling, rank, rank - 2, whole ? kg_min(max_rows, elements / columns) : 1, rank - 1,
                  columns);
    set_capacity(tiling, tiling->rows * tiling->columns);
}

void kg_tiling_share(kg_tiling *tiling, int threads) {
    int64_t share = kg_divide_up(tiling->space->outer_size, threads);
    int64_t elements = kg_divide_up(share, kg_divide_up(share, DIRECT_TILE));
    tiling->max_direct = kg_divide_up(elements, KG_CACHE_LINE) * KG_CACHE_LINE;
}

static void cut_panels(kg_tiling *tiling, int rank) {
    int64_t columns = kg_min(tiling->space->axes[rank - 1].capacity, kg_min(tiling->capacity, PANEL_COLUMNS));
    int64_t rows = kg_max(1, PANEL_BUDGET / kg_max(1, go_by_rows(tiling, rank - 1) * columns));
    kg_tiling_cut(tiling, rank, rank - 2, rows > 16 ? rows - rows % 16 : rows, rank - 1, columns);
    set_capacity(tiling, tiling->rows * tiling->columns);
}

void kg_tiling_for_map(kg_tiling *tiling, kg_space *space, uint64_t firsts) {
    int rank = space->outer_rank, last = rank - 1;
    int across = space->axes[last].capacity < KG_SHORT_ROW ? -1 : transposed_axis(tiling, last);
    if (across >= 0) {
        kg_move_axis(space, across, last - 1);
        cut_panels(tiling, rank);
    } else if (firsts && space->axes[last].capacity >= SHORTEST_SEPARATE_ROW) {
        tiling->firsts = firsts;
        kg_tiling_by_rows(tiling, rank, MAX_SEPARATE_ROWS);
    } else if (joins_rows(tiling, rank)) {
        kg_tiling_any_order(tiling, space);
    } else {
        kg_tiling_by_rows(tiling, rank, INT64_MAX);
    }
}

/* ---- Cursors. */

static void shift(kg_cursor *cursor, int axis, int64_t distance) {
    const kg_tiling *tiling = cursor->tiling;
    cursor->index[axis] += distance;
    for (int s = tiling->first_access; s < tiling->end_access; s++)
        cursor->feeds[s].at += distance * tiling->space->accesses[s].strides[axis];
}

void kg_cursor_open(kg_cursor *cursor, const kg_tiling *tiling, char *buffers, int64_t tile) {
    cursor->tiling = tiling;
    cursor->buffered = 0;
    for (int s = tiling->first_access; s < tiling->end_access; s++) {
        cursor->feeds[s] = (kg_feed){.buffer = buffers, .at = tiling->space->accesses[s].base};
        buffers += buffer_bytes(tiling, s);
    }
    for (int a = tiling->rank - 1; a >= 0; a--) {
        cursor->index[a] = 0;
        if (tile == 0) continue;
        shift(cursor, a, tile % tiling->counts[a] * step_along(tiling, a));
        tile /= tiling->counts[a];
    }
}

static kg_layout layout_of(const kg_cursor *cursor, int s) {
    const kg_tiling *tiling = cursor->tiling;
    const int64_t *strides = tiling->space->accesses[s].strides;
    return (kg_layout){cursor->feeds[s].at, cursor->rows > 1 ? strides[tiling->row_axis] : 0,
                       cursor->columns > 1 ? strides[tiling->column_axis] : 0};
}

static bool is_dense(const kg_cursor *cursor, kg_layout layout, int64_t size) {
    return size && (cursor->columns == 1 || layout.column_stride == size) &&
           (cursor->rows == 1 || cursor->tiling->by_rows || layout.row_stride == cursor->columns * size);
}

/* Broadcast streams come back to the same elements, and then the buffer is left as it is. */
static void fill_buffer(kg_feed *feed, kg_layout layout, int64_t rows, int64_t columns, int64_t size) {
    if (feed->held_at == feed->at && rows <= feed->held_rows &&
        (columns == feed->held_columns || (rows == 1 && columns < feed->held_columns)))
        return;
    *feed = (kg_feed){feed->buffer, feed->at, feed->at, rows, columns};
    kg_fill_buffer(feed->buffer, layout, rows, columns, size);
}

int64_t kg_cursor_load(kg_cursor *cursor) {
    const kg_tiling *tiling = cursor->tiling;
    const kg_extent *axes = tiling->space->axes;
    int row = tiling->row_axis, column = tiling->column_axis;
    cursor->rows = row < 0 ? 1 : kg_min(tiling->rows, axes[row].capacity - cursor->index[row]);
    cursor->columns = kg_min(tiling->columns, axes[column].capacity - cursor->index[column]);
    cursor->buffered = 0;
    for (int s = tiling->first_access; s < tiling->end_access; s++) {
        kg_layout layout = layout_of(cursor, s);
        const kg_space_access *access = &tiling->space->accesses[s];
        bool first = tiling->firsts & kg_access_bit(s);
        int64_t columns = first ? 1 : cursor->columns;
        if (first ? access->size
                  : is_dense(cursor, layout, access->size) && !(tiling->staged & kg_access_bit(s))) {
            cursor->accesses[s] = kg_address(layout.base);
            cursor->pitches[s] = layout.row_stride;
            continue;
        }
        bool rows_alike = tiling->by_rows && layout.row_stride == 0;
        cursor->accesses[s] = cursor->feeds[s].buffer;
        cursor->pitches[s] = rows_alike ? 0 : columns * kg_access_bytes(access);
        cursor->buffered |= kg_access_bit(s);
        if (!(tiling->stores & kg_access_bit(s)))
            fill_buffer(&cursor->feeds[s], layout, rows_alike ? 1 : cursor->rows, columns, access->size);
    }
    return cursor->rows * cursor->columns;
}

static void empty_buffer(const kg_cursor *cursor, int s) {
    int64_t size = cursor->tiling->space->accesses[s].size;
    kg_move_tile(layout_of(cursor, s), kg_dense_layout(cursor->feeds[s].buffer, cursor->columns, size),
                 cursor->rows, cursor->columns, size);
}

void kg_cursor_next(kg_cursor *cursor) {
    const kg_tiling *tiling = cursor->tiling;
    for (uint64_t left = cursor->buffered & tiling->stores; left; left &= left - 1)
        empty_buffer(cursor, __builtin_ctzll(left));
    for (int a = tiling->rank - 1; a >= 0; a--) {
        int64_t step = step_along(tiling, a);
        if (cursor->index[a] + step < tiling->space->axes[a].capacity) {
            shift(cursor, a, step);
            return;
        }
        if (cursor->index[a]) shift(cursor, a, -cursor->index[a]);
    }
}

void kg_cursor_slice(const kg_cursor *cursor, int64_t first, void **accesses) {
    const kg_tiling *tiling = cursor->tiling;
    for (int s = tiling->first_access; s < tiling->end_access; s++)
        accesses[s] = (char *)cursor->accesses[s] + first * kg_access_bytes(&tiling->space->accesses[s]);
}
