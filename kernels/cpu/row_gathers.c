/* Presents the loads from gathered rows to a loop, as the cursor does the others. The stage's `locate` gives
 * each row's offset from the keys, which are read where they lie. A tile within one row is used in place if
 * it is dense. Otherwise its rows are located together, so that their cache misses overlap, and copied into
 * the load's buffer. */
#include "kernels/cpu/drivers.h"

enum {
    RUN = 64,                /* rows that are located at once */
    PREFETCHED_BYTES = 1024, /* of each; the hardware finds the rest */
    WORD = 8,
    VECTOR = 16
};

typedef struct gather {
    kg_cursor *cursor;
    const kg_stage *stage;
    /* For each key: the tile's first, and the steps down its rows and across its columns. */
    int64_t at[KG_MAX_ACCESSES], down[KG_MAX_ACCESSES], across[KG_MAX_ACCESSES];
    bool moves_down, moves_across;
} gather;

int64_t kg_key_at(const kg_cursor *cursor, int number, int64_t row) {
    const kg_tiling *tiling = cursor->tiling;
    const kg_space_access *key = kg_keys_of(tiling->stage, tiling->space) + number;
    int64_t at = key->base + (row ? row * key->strides[tiling->row_axis] : 0);
    for (int a = 0; a < tiling->rank; a++) {
        KG_CPU_STAY_SCALAR;
        at += cursor->index[a] * key->strides[a];
    }
    return at;
}

static void find_keys(gather *work) {
    const kg_cursor *cursor = work->cursor;
    const kg_tiling *tiling = cursor->tiling;
    const kg_space_access *key = kg_keys_of(work->stage, tiling->space);
    work->moves_down = work->moves_across = false;
    for (int k = 0; k < work->stage->key_count; k++, key++) {
        work->at[k] = kg_key_at(cursor, k, 0);
        work->down[k] = cursor->rows > 1 ? key->strides[tiling->row_axis] : 0;
        work->across[k] = cursor->columns > 1 ? key->strides[tiling->column_axis] : 0;
        work->moves_down |= work->down[k] != 0;
        work->moves_across |= work->across[k] != 0;
    }
}

/* Locates n rows, from that place in the tile on. */
static void locate(const gather *work, int64_t row, int64_t column, const int64_t *steps, int64_t n,
                   int64_t *offsets) {
    void *at[KG_MAX_ACCESSES];
    for (int k = 0; k < work->stage->key_count; k++) {
        KG_CPU_STAY_SCALAR;
        at[k] = kg_address(work->at[k] + row * work->down[k] + column * work->across[k]);
    }
    kg_loops_of(work->stage)->locate(work->cursor->tiling->space->environment, at, steps, n, offsets);
}

/* The tile of one load, before its rows are moved by their offsets, and the buffer that receives it. */
typedef struct tile {
    kg_layout from;
    char *to;
    int64_t columns, size;
} tile;

static tile tile_of(const kg_cursor *cursor, int s) {
    const kg_tiling *tiling = cursor->tiling;
    const kg_space_access *access = &tiling->space->accesses[s];
    int64_t columns = tiling->firsts & kg_access_bit(s) ? 1 : cursor->columns;
    kg_layout from = {cursor->states[s].at, cursor->rows > 1 ? access->strides[tiling->row_axis] : 0,
                      columns > 1 ? access->strides[tiling->column_axis] : access->size};
    return (tile){from, cursor->states[s].buffer, columns, access->size};
}

static void take_one_row(kg_cursor *cursor, int s, int64_t offset) {
    tile t = tile_of(cursor, s);
    bool by_rows = cursor->tiling->by_rows, found = offset != KG_NO_ROW;
    int64_t bytes = t.columns * t.size;
    if (found) t.from.base += offset;
    if (found && t.from.column_stride == t.size &&
        (by_rows || cursor->rows == 1 || t.from.row_stride == bytes)) {
        cursor->accesses[s] = kg_address(t.from.base);
        cursor->pitches[s] = t.from.row_stride;
        return;
    }
    int64_t rows = by_rows && t.from.row_stride == 0 ? 1 : cursor->rows;
    if (rows == 1) cursor->pitches[s] = 0;
    if (found)
        kg_fill_buffer(t.to, t.from, rows, t.columns, t.size);
    else
        memset(t.to, 0, (size_t)(rows * bytes));
}

/* Row i starts at base + i * step + offsets[i * pitch]. */
static void prefetch_rows(int64_t base, int64_t step, const int64_t *offsets, int64_t pitch, int64_t n,
                          int64_t bytes) {
    for (int64_t i = 0; i < n; i++) {
        if (offsets[i * pitch] == KG_NO_ROW) continue;
        int64_t start = base + i * step + offsets[i * pitch];
        kg_prefetch(start, kg_min(bytes, PREFETCHED_BYTES) + (start & (KG_CACHE_LINE - 1)));
    }
}

/* Copies rows of `width` to 2 * width bytes, each by two moves that may overlap. The loop is so short that
 * the processor overlaps its cache misses without prefetching. */
KG_INLINE void copy_short_rows(char *to, int64_t base, int64_t step, const int64_t *offsets, int64_t pitch,
                               int64_t n, int64_t bytes, int64_t width) {
    static const char zeros[2 * VECTOR];
    for (int64_t i = 0; i < n; i++, to += bytes, base += step, offsets += pitch) {
        const char *from = *offsets == KG_NO_ROW ? zeros : kg_address(base + *offsets);
        memcpy(to, from, (size_t)width);
        memcpy(to + bytes - width, from + bytes - width, (size_t)width);
    }
}

/* Each row of the tile lies in a row of its own. */
static void copy_rows(tile t, int64_t first, int64_t n, const int64_t *offsets, int64_t pitch) {
    int64_t bytes = t.columns * t.size, base = t.from.base + first * t.from.row_stride;
    bool dense = t.from.column_stride == t.size;
    char *to = t.to + first * bytes;
    if (dense && bytes >= WORD && bytes <= (int64_t)2 * VECTOR) {
        if (bytes <= VECTOR)
            copy_short_rows(to, base, t.from.row_stride, offsets, pitch, n, bytes, WORD);
        else
            copy_short_rows(to, base, t.from.row_stride, offsets, pitch, n, bytes, VECTOR);
        return;
    }
    prefetch_rows(base, t.from.row_stride, offsets, pitch, n, dense ? bytes : 1);
    for (int64_t i = 0; i < n; i++, to += bytes, base += t.from.row_stride) {
        int64_t offset = offsets[i * pitch];
        if (offset == KG_NO_ROW)
            memset(to, 0, (size_t)bytes);
        else if (dense)
            memcpy(to, kg_address(base + offset), (size_t)bytes);
        else
            kg_fill_buffer(to, (kg_layout){base + offset, 0, t.from.column_stride}, 1, t.columns, t.size);
    }
}

KG_INLINE void copy_elements(char *to, int64_t to_step, int64_t from, int64_t step, int64_t n, int64_t size) {
    for (int64_t i = 0; i < n; i++) {
        KG_CPU_STAY_SCALAR;
        memcpy(to + i * to_step, kg_address(from + i * step), (size_t)size);
    }
}

/* Each column lies in a row of its own, for so many of the tile's rows. */
static void copy_columns(tile t, int64_t row, int64_t rows, int64_t first, int64_t n, const int64_t *offsets,
                         int64_t pitch) {
    int64_t bytes = t.columns * t.size;
    int64_t from = t.from.base + row * t.from.row_stride + first * t.from.column_stride;
    n = kg_min(n, t.columns - first);
    prefetch_rows(from, t.from.column_stride, offsets, pitch, n,
                  t.from.row_stride == t.size ? rows * t.size : 1);
    for (int64_t column = first; column < first + n;
         column++, offsets += pitch, from += t.from.column_stride) {
        char *to = t.to + row * bytes + column * t.size;
        if (*offsets == KG_NO_ROW) {
            for (int64_t i = 0; i < rows; i++) memset(to + i * bytes, 0, (size_t)t.size);
            continue;
        }
        KG_BY_SIZE(t.size, size, copy_elements(to, bytes, from + *offsets, t.from.row_stride, rows, size))
    }
}

void kg_gather_rows(kg_cursor *cursor) {
    gather work;
    work.cursor = cursor;
    work.stage = cursor->tiling->stage;
    find_keys(&work);
    int count = work.stage->row_count, first = work.stage->load_count - count;
    int64_t offsets[RUN * count];
    for (int s = first; s < first + count; s++) {
        tile t = tile_of(cursor, s);
        cursor->pitches[s] = t.columns * t.size;
    }
    if (work.moves_across) {
        int64_t rows = work.moves_down ? 1 : cursor->rows;
        for (int64_t row = 0; row < cursor->rows; row += rows)
            for (int64_t column = 0; column < cursor->columns; column += RUN) {
                int64_t n = kg_min(RUN, cursor->columns - column);
                locate(&work, row, column, work.across, n, offsets);
                for (int r = 0; r < count; r++)
                    copy_columns(tile_of(cursor, first + r), row, rows, column, n, offsets + r, count);
            }
    } else if (work.moves_down) {
        for (int64_t row = 0; row < cursor->rows; row += RUN) {
            int64_t n = kg_min(RUN, cursor->rows - row);
            locate(&work, row, 0, work.down, n, offsets);
            for (int r = 0; r < count; r++) copy_rows(tile_of(cursor, first + r), row, n, offsets + r, count);
        }
    } else {
        locate(&work, 0, 0, work.down, 1, offsets);
        for (int r = 0; r < count; r++) take_one_row(cursor, first + r, offsets[r]);
    }
}
