/* Walks the tiles of a space, packing loads into their buffers and unpacking stores. See tiles.h. */
#include "kernels/cpu/tiles.h"

enum { BURST_BYTES = 2048, PREFETCH_BYTES = 8192 };

static void shift(kg_cursor *cursor, int axis, int64_t distance) {
    const kg_tiling *tiling = cursor->tiling;
    cursor->index[axis] += distance;
    for (int s = tiling->first_access, end = tiling->end_access; s < end; s++)
        cursor->states[s].at += distance * tiling->space->accesses[s].strides[axis];
}

static kg_layout first_tile(const kg_tiling *tiling, int s) {
    const kg_space_access *access = &tiling->space->accesses[s];
    return (kg_layout){access->base, tiling->rows > 1 ? access->strides[tiling->row_axis] : 0,
                       tiling->columns > 1 ? access->strides[tiling->column_axis] : 0};
}

/* Whether a loop can use every tile of the access where it lies. */
static bool is_used_in_place(const kg_tiling *tiling, int s) {
    int64_t size = tiling->space->accesses[s].size;
    if (tiling->unbuffered & kg_access_bit(s)) return true;
    if (!size || (tiling->staged | tiling->interleaved | tiling->gathered) & kg_access_bit(s)) return false;
    kg_layout tile = first_tile(tiling, s);
    if (tiling->columns > 1 && tile.column_stride != size) return false;
    if (tiling->rows == 1 || tiling->by_rows) return true;
    /* A last tile with fewer columns would have gaps. */
    return tile.row_stride == tiling->columns * size &&
           (tiling->columns == 1 || tiling->counts[tiling->column_axis] == 1);
}

/* The elements of each row that a load's buffer holds, or 0 if it holds them all. */
static int64_t fixed_width(const kg_tiling *tiling, int s) {
    if (!(tiling->firsts | tiling->repeated)) return 0;
    return tiling->firsts & kg_access_bit(s) ? 1 : tiling->repeated & kg_access_bit(s) ? tiling->repeats : 0;
}

/* Gives buffers to access s and its further channels, and returns the memory that is left. */
static char *give_buffers(kg_cursor *cursor, int s, char *buffers) {
    const kg_tiling *tiling = cursor->tiling;
    size_t bytes = kg_buffer_bytes(tiling, s);
    kg_access_mask members = 0;
    int first = s;
    for (int left = kg_channel_count(tiling, s);; s = tiling->next_channel[s]) {
        const kg_space_access *access = &tiling->space->accesses[s];
        int64_t step = first_tile(tiling, s).row_stride ? kg_access_bytes(access) : 0;
        cursor->states[s] = (kg_cursor_access){.buffer = buffers, .at = access->base};
        int64_t width = fixed_width(tiling, s);
        cursor->states[s].pitch = width * step;
        cursor->states[s].column_bytes = width ? 0 : step;
        buffers += bytes;
        members |= kg_access_bit(s);
        if (--left == 0) break;
    }
    if (members & tiling->stores) cursor->unpacked[cursor->unpacked_count++] = (uint8_t)first;
    if (members & (tiling->updates | ~(tiling->stores | tiling->gathered)))
        cursor->packed[cursor->packed_count++] = (uint8_t)first;
    return buffers;
}

void kg_cursor_open(kg_cursor *cursor, const kg_tiling *tiling, char *buffers, int64_t tile) {
    cursor->tiling = tiling;
    cursor->packed_count = cursor->unpacked_count = 0;
    for (int s = tiling->first_access; s < tiling->end_access; s++) {
        kg_layout first = first_tile(tiling, s);
        if (is_used_in_place(tiling, s))
            cursor->states[s] = (kg_cursor_access){.at = first.base, .pitch = first.row_stride};
        else if (!(tiling->following & kg_access_bit(s)))
            buffers = give_buffers(cursor, s, buffers);
    }
    for (int a = tiling->rank - 1; a >= 0; a--) {
        cursor->index[a] = 0;
        if (tile == 0) continue;
        shift(cursor, a, tile % tiling->counts[a] * kg_tile_length(tiling, a));
        tile /= tiling->counts[a];
    }
}

void kg_cursor_seek(kg_cursor *cursor, int64_t tile) {
    const kg_tiling *tiling = cursor->tiling;
    for (int a = tiling->rank - 1; a >= 0; a--) {
        if (tiling->counts[a] == 1) continue;
        int64_t rest = a ? tile / tiling->counts[a] : 0;
        shift(cursor, a, (tile - rest * tiling->counts[a]) * kg_tile_length(tiling, a) - cursor->index[a]);
        tile = rest;
    }
}

static kg_layout layout_of(const kg_cursor *cursor, int s) {
    kg_layout layout = first_tile(cursor->tiling, s);
    layout.base = cursor->states[s].at;
    return layout;
}

/* Moves the group of channels that starts at access s between so many rows of the tile and its buffers. */
static void move_channels(const kg_cursor *cursor, int s, int64_t rows, bool stores) {
    const kg_tiling *tiling = cursor->tiling;
    int64_t size = tiling->space->accesses[s].size, columns = cursor->columns;
    kg_layout tile = layout_of(cursor, s);
    if (tiling->columns == 1) tile.column_stride = tile.row_stride;
    if (tile.row_stride == columns * tile.column_stride) {
        columns *= rows;
        rows = 1;
    }
    kg_layout mixed = {tile.base, size, tile.column_stride};
    kg_layout planes = {(int64_t)(uintptr_t)cursor->states[s].buffer, (int64_t)kg_buffer_bytes(tiling, s),
                        size};
    /* Prefetches come in short bursts, so that they overlap the shuffling. */
    int64_t pair = kg_divide_up(32, size); /* the columns that a transposition takes at a time */
    bool streams = tiling->streaming & kg_access_bit(s);
    int64_t step = streams ? kg_divide_up(BURST_BYTES, kg_max(1, tile.column_stride * pair)) * pair : columns;
    int64_t ahead = streams ? kg_max(PREFETCH_BYTES, columns * tile.column_stride) : 0;
    for (; rows > 0; rows--, mixed.base += tile.row_stride, planes.base += columns * size)
        for (int64_t done = 0, n; done < columns; done += n) {
            n = columns - done < 2 * step ? columns - done : step;
            kg_layout among = mixed, alone = planes;
            among.base += done * tile.column_stride;
            alone.base += done * size;
            if (streams) kg_prefetch(among.base + ahead, n * tile.column_stride);
            kg_move_tile(stores ? among : alone, stores ? alone : among, tiling->channels[s], n, size);
        }
}

static void pack(kg_cursor *cursor, int s) {
    const kg_tiling *tiling = cursor->tiling;
    kg_cursor_access *state = &cursor->states[s];
    kg_layout layout = layout_of(cursor, s);
    int64_t rows = tiling->by_rows && layout.row_stride == 0 ? 1 : cursor->rows;
    int64_t width = fixed_width(tiling, s), columns = width ? width : cursor->columns;
    /* A broadcast access returns to the same elements, and then its buffer is not filled again. */
    if (state->held_at == state->at && rows <= state->held_rows &&
        (columns == state->held_columns || (rows == 1 && columns < state->held_columns)))
        return;
    state->held_at = state->at;
    state->held_rows = rows;
    state->held_columns = columns;
    if (kg_channel_count(tiling, s) > 1)
        move_channels(cursor, s, rows, false);
    else
        kg_fill_buffer(state->buffer, layout, rows, columns, tiling->space->accesses[s].size);
}

int64_t kg_cursor_load(kg_cursor *cursor) {
    const kg_tiling *tiling = cursor->tiling;
    const kg_extent *axes = tiling->space->axes;
    int row = tiling->row_axis, column = tiling->column_axis;
    int64_t columns = kg_min(tiling->columns, axes[column].capacity - cursor->index[column]);
    cursor->rows = row < 0 ? 1 : kg_min(tiling->rows, axes[row].capacity - cursor->index[row]);
    cursor->columns = columns;
    for (int s = tiling->first_access, end = tiling->end_access; s < end; s++) {
        KG_CPU_STAY_SCALAR;
        const kg_cursor_access *state = &cursor->states[s];
        cursor->accesses[s] = state->buffer ? state->buffer : kg_address(state->at);
        cursor->pitches[s] = state->pitch + state->column_bytes * columns;
    }
    for (int k = 0; k < cursor->packed_count; k++) pack(cursor, cursor->packed[k]);
    if (tiling->gathered) kg_gather_rows(cursor);
    return cursor->rows * columns;
}

static void unpack(const kg_cursor *cursor, int s) {
    int64_t size = cursor->tiling->space->accesses[s].size;
    if (kg_channel_count(cursor->tiling, s) > 1)
        move_channels(cursor, s, cursor->rows, true);
    else
        kg_move_tile(layout_of(cursor, s), kg_dense_layout(cursor->states[s].buffer, cursor->columns, size),
                     cursor->rows, cursor->columns, size);
}

void kg_cursor_next(kg_cursor *cursor) {
    const kg_tiling *tiling = cursor->tiling;
    for (int k = 0; k < cursor->unpacked_count; k++) unpack(cursor, cursor->unpacked[k]);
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
    KG_FOR_ACCESSES (s, tiling->repeated) accesses[s] = cursor->accesses[s];
}
