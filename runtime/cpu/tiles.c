#include "cpu/tiles.h"
#include <stdlib.h>

enum { BUFFER_BUDGET = 32 << 10, CACHE_LINE = 64, TRANSPOSED_ROWS = 32 };

static uint64_t stream_bit(int stream) { return UINT64_C(1) << stream; }

static int64_t element_bytes(const kg_space_stream *stream) {
    return stream->size ? stream->size : (int64_t)sizeof(int64_t);
}

/* The spare line keeps buffers from falling on the same sets of the cache. */
static size_t buffer_bytes(const kg_tiling *tiling, int stream) {
    int64_t bytes = tiling->capacity * element_bytes(&tiling->space->streams[stream]);
    return (size_t)(bytes + 2 * (int64_t)CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

/* A loop's pointers are restrict, so a store on top of a load must go through its buffer. */
static bool is_also_loaded(const kg_tiling *tiling, int store) {
    const kg_space_stream *streams = tiling->space->streams;
    for (int s = tiling->first_stream; s < tiling->end_stream; s++)
        if (!(tiling->stores & stream_bit(s)) && streams[s].base == streams[store].base) return true;
    return false;
}

void kg_tiling_begin(kg_tiling *tiling, const kg_stage *stage, const kg_space *space, kg_stream_group group,
                     int64_t extra_bytes) {
    int body = stage->load_count + stage->store_count;
    tiling->space = space;
    tiling->first_stream = group == KG_FINISH_STREAMS ? body : 0;
    tiling->end_stream = group == KG_BODY_STREAMS ? body : space->stream_count;
    tiling->stores = tiling->staged = 0;
    tiling->streaming = false;
    int64_t bytes = extra_bytes;
    for (int s = tiling->first_stream; s < tiling->end_stream; s++) {
        bytes += element_bytes(&space->streams[s]);
        if (stage->streams[s].kind == KG_STREAM_STORE) tiling->stores |= stream_bit(s);
    }
    tiling->capacity = KG_MAX_CAPACITY;
    while (tiling->capacity > 1 && tiling->capacity * bytes > BUFFER_BUDGET) tiling->capacity /= 2;
    tiling->buffer_bytes = 0;
    for (int s = tiling->first_stream; s < tiling->end_stream; s++) {
        tiling->buffer_bytes += buffer_bytes(tiling, s);
        if (tiling->stores & stream_bit(s) && is_also_loaded(tiling, s)) tiling->staged |= stream_bit(s);
    }
}

bool kg_tiling_is_direct(const kg_tiling *tiling, int axis) {
    for (int s = tiling->first_stream; s < tiling->end_stream; s++) {
        const kg_space_stream *stream = &tiling->space->streams[s];
        if (!stream->size || stream->strides[axis] != stream->size) return false;
    }
    return !tiling->staged;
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
    tiling->rows = row_axis < 0 ? 1 : kg_least(rows, axes[row_axis].room);
    tiling->columns = kg_least(columns, axes[column_axis].room);
    tiling->tiles = 1;
    for (int a = 0; a < rank; a++) {
        int64_t step = step_along(tiling, a);
        tiling->counts[a] = step <= 1              ? axes[a].room
                            : step == axes[a].room ? 1
                                                   : kg_divide_up(axes[a].room, step);
        tiling->tiles *= tiling->counts[a];
    }
}

void kg_tiling_in_order(kg_tiling *tiling, int rank) {
    int64_t length = tiling->space->axes[rank - 1].room;
    int64_t rows = length < KG_SHORT_ROW ? kg_greatest(1, tiling->capacity / length) : 1;
    kg_tiling_cut(tiling, rank, rank - 2, rows, rank - 1, tiling->capacity);
}

void kg_move_axis(kg_space *space, int from, int to) {
    for (int a = from, next; a != to; a = next) {
        next = a < to ? a + 1 : a - 1;
        kg_extent extent = space->axes[a];
        space->axes[a] = space->axes[next];
        space->axes[next] = extent;
        for (int s = 0; s < space->stream_count; s++) {
            int64_t *strides = space->streams[s].strides, stride = strides[a];
            strides[a] = strides[next];
            strides[next] = stride;
        }
    }
}

int kg_longest_axis(const kg_space *space, int first, int end) {
    int longest = first;
    for (int a = first; a < end; a++)
        if (space->axes[a].room >= space->axes[longest].room) longest = a;
    return longest;
}

/* An axis along which some stream stays in a cache line that it leaves at each step along the last; or -1. */
static int transposed_axis(const kg_tiling *tiling, int last) {
    for (int s = tiling->first_stream; s < tiling->end_stream; s++) {
        const kg_space_stream *stream = &tiling->space->streams[s];
        if (!stream->size || llabs(stream->strides[last]) < CACHE_LINE) continue;
        for (int a = last - 1; a >= 0; a--)
            if (stream->strides[a] && llabs(stream->strides[a]) <= CACHE_LINE / 4) return a;
    }
    return -1;
}

void kg_tiling_any_order(kg_tiling *tiling, kg_space *space) {
    int rank = space->outer_rank, last = rank - 1;
    int64_t length = space->axes[last].room;
    int across = length < KG_SHORT_ROW ? -1 : transposed_axis(tiling, last);
    if (across >= 0) {
        kg_move_axis(space, across, last - 1);
        int64_t rows = kg_least(TRANSPOSED_ROWS, kg_divide_up(tiling->capacity, TRANSPOSED_ROWS));
        rows = kg_least(rows, space->axes[last - 1].room);
        kg_tiling_cut(tiling, rank, last - 1, rows, last, tiling->capacity / rows);
        return;
    }
    if (rank > 2 && length * space->axes[last - 1].room < 2 * (int64_t)KG_SHORT_ROW)
        kg_move_axis(space, kg_longest_axis(space, 0, last), last - 1);
    kg_tiling_in_order(tiling, rank);
}

/* ---- Cursors. */

void kg_cursor_open(kg_cursor *cursor, const kg_tiling *tiling, char *buffers, int64_t tile) {
    cursor->tiling = tiling;
    cursor->buffered = 0;
    for (int s = tiling->first_stream; s < tiling->end_stream; s++) {
        cursor->feeds[s] = (kg_feed){.buffer = buffers};
        buffers += buffer_bytes(tiling, s);
    }
    kg_cursor_seek(cursor, tile);
}

static void shift(kg_cursor *cursor, int axis, int64_t distance) {
    const kg_tiling *tiling = cursor->tiling;
    cursor->index[axis] += distance;
    for (int s = tiling->first_stream; s < tiling->end_stream; s++)
        cursor->feeds[s].at += distance * tiling->space->streams[s].strides[axis];
}

void kg_cursor_seek(kg_cursor *cursor, int64_t tile) {
    const kg_tiling *tiling = cursor->tiling;
    for (int s = tiling->first_stream; s < tiling->end_stream; s++)
        cursor->feeds[s].at = tiling->space->streams[s].base;
    for (int a = tiling->rank - 1; a >= 0; a--) {
        cursor->index[a] = 0;
        if (tile == 0) continue;
        shift(cursor, a, tile % tiling->counts[a] * step_along(tiling, a));
        tile /= tiling->counts[a];
    }
}

static kg_layout layout_of(const kg_cursor *cursor, int s) {
    const kg_tiling *tiling = cursor->tiling;
    const int64_t *strides = tiling->space->streams[s].strides;
    return (kg_layout){cursor->feeds[s].at, cursor->rows > 1 ? strides[tiling->row_axis] : 0,
                       cursor->columns > 1 ? strides[tiling->column_axis] : 0};
}

static bool is_dense(const kg_cursor *cursor, kg_layout layout, int64_t size) {
    return size && (cursor->columns == 1 || layout.column_stride == size) &&
           (cursor->rows == 1 || layout.row_stride == cursor->columns * size);
}

/* Broadcast streams come back to the same elements, and then the buffer is left as it is. */
static void fill_buffer(const kg_cursor *cursor, kg_feed *feed, kg_layout layout, int64_t size) {
    int64_t rows = cursor->rows, columns = cursor->columns;
    if (feed->held_at == feed->at && rows <= feed->held_rows &&
        (columns == feed->held_columns || (rows == 1 && columns < feed->held_columns)))
        return;
    *feed = (kg_feed){feed->buffer, feed->at, feed->at, rows, columns};
    if (size)
        kg_move_tile(kg_dense_layout(feed->buffer, columns, size), layout, rows, columns, size);
    else
        kg_write_positions((int64_t *)(void *)feed->buffer, layout, rows, columns);
}

int64_t kg_cursor_load(kg_cursor *cursor) {
    const kg_tiling *tiling = cursor->tiling;
    const kg_extent *axes = tiling->space->axes;
    int row = tiling->row_axis, column = tiling->column_axis;
    cursor->rows = row < 0 ? 1 : kg_least(tiling->rows, axes[row].room - cursor->index[row]);
    cursor->columns = kg_least(tiling->columns, axes[column].room - cursor->index[column]);
    for (int s = tiling->first_stream; s < tiling->end_stream; s++) {
        kg_layout layout = layout_of(cursor, s);
        int64_t size = tiling->space->streams[s].size;
        if (is_dense(cursor, layout, size) && !(tiling->staged & stream_bit(s))) {
            cursor->streams[s] = kg_address(layout.base);
            continue;
        }
        cursor->streams[s] = cursor->feeds[s].buffer;
        if (tiling->stores & stream_bit(s))
            cursor->buffered |= stream_bit(s);
        else
            fill_buffer(cursor, &cursor->feeds[s], layout, size);
    }
    return cursor->rows * cursor->columns;
}

static void empty_buffer(const kg_cursor *cursor, int s) {
    kg_layout layout = layout_of(cursor, s);
    int64_t size = cursor->tiling->space->streams[s].size;
    const char *buffer = cursor->feeds[s].buffer;
    size_t bytes = (size_t)(cursor->rows * cursor->columns * size);
    if (!is_dense(cursor, layout, size))
        kg_move_tile(layout, kg_dense_layout(buffer, cursor->columns, size), cursor->rows, cursor->columns,
                     size);
    else if (cursor->tiling->streaming)
        kg_stream_bytes(kg_address(layout.base), buffer, bytes);
    else
        memcpy(kg_address(layout.base), buffer, bytes);
}

void kg_cursor_next(kg_cursor *cursor) {
    const kg_tiling *tiling = cursor->tiling;
    for (; cursor->buffered; cursor->buffered &= cursor->buffered - 1)
        empty_buffer(cursor, __builtin_ctzll(cursor->buffered));
    for (int a = tiling->rank - 1; a >= 0; a--) {
        int64_t step = step_along(tiling, a);
        if (cursor->index[a] + step < tiling->space->axes[a].room) {
            shift(cursor, a, step);
            return;
        }
        if (cursor->index[a]) shift(cursor, a, -cursor->index[a]);
    }
}

void kg_cursor_slice(const kg_cursor *cursor, int64_t first, void **streams) {
    const kg_tiling *tiling = cursor->tiling;
    for (int s = tiling->first_stream; s < tiling->end_stream; s++)
        streams[s] = (char *)cursor->streams[s] + first * element_bytes(&tiling->space->streams[s]);
}
