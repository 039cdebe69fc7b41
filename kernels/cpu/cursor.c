/* Walks the tiles of a space, packing loads into their buffers and unpacking stores. See tiles.h. */
#include "kernels/cpu/tiles.h"

static void shift(kg_cursor *cursor, int axis, int64_t distance) {
    const kg_tiling *tiling = cursor->tiling;
    cursor->index[axis] += distance;
    for (int s = tiling->first_access; s < tiling->end_access; s++)
        cursor->states[s].at += distance * tiling->space->accesses[s].strides[axis];
}

void kg_cursor_open(kg_cursor *cursor, const kg_tiling *tiling, char *buffers, int64_t tile) {
    cursor->tiling = tiling;
    cursor->buffered = 0;
    for (int s = tiling->first_access; s < tiling->end_access; s++) {
        cursor->states[s] = (kg_cursor_access){.buffer = buffers, .at = tiling->space->accesses[s].base};
        buffers += kg_buffer_bytes(tiling, s);
    }
    for (int a = tiling->rank - 1; a >= 0; a--) {
        cursor->index[a] = 0;
        if (tile == 0) continue;
        shift(cursor, a, tile % tiling->counts[a] * kg_tile_length(tiling, a));
        tile /= tiling->counts[a];
    }
}

static kg_layout layout_of(const kg_cursor *cursor, int s) {
    const kg_tiling *tiling = cursor->tiling;
    const int64_t *strides = tiling->space->accesses[s].strides;
    return (kg_layout){cursor->states[s].at, cursor->rows > 1 ? strides[tiling->row_axis] : 0,
                       cursor->columns > 1 ? strides[tiling->column_axis] : 0};
}

static bool is_dense(const kg_cursor *cursor, kg_layout layout, int64_t size) {
    return size && (cursor->columns == 1 || layout.column_stride == size) &&
           (cursor->rows == 1 || cursor->tiling->by_rows || layout.row_stride == cursor->columns * size);
}

/* A broadcast access returns to the same elements, and then its buffer is not filled again. */
static void fill_buffer(kg_cursor_access *state, kg_layout layout, int64_t rows, int64_t columns,
                        int64_t size) {
    if (state->held_at == state->at && rows <= state->held_rows &&
        (columns == state->held_columns || (rows == 1 && columns < state->held_columns)))
        return;
    *state = (kg_cursor_access){state->buffer, state->at, state->at, rows, columns};
    kg_fill_buffer(state->buffer, layout, rows, columns, size);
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
        cursor->accesses[s] = cursor->states[s].buffer;
        cursor->pitches[s] = rows_alike ? 0 : columns * kg_access_bytes(access);
        cursor->buffered |= kg_access_bit(s);
        if (!(tiling->stores & kg_access_bit(s)))
            fill_buffer(&cursor->states[s], layout, rows_alike ? 1 : cursor->rows, columns, access->size);
    }
    return cursor->rows * cursor->columns;
}

static void empty_buffer(const kg_cursor *cursor, int s) {
    int64_t size = cursor->tiling->space->accesses[s].size;
    kg_move_tile(layout_of(cursor, s), kg_dense_layout(cursor->states[s].buffer, cursor->columns, size),
                 cursor->rows, cursor->columns, size);
}

void kg_cursor_next(kg_cursor *cursor) {
    const kg_tiling *tiling = cursor->tiling;
    for (uint64_t left = cursor->buffered & tiling->stores; left; left &= left - 1)
        empty_buffer(cursor, __builtin_ctzll(left));
    for (int a = tiling->rank - 1; a >= 0; a--) {
        int64_t step = kg_tile_length(tiling, a);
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
