/* Copies between strided memory and dense buffers. The common element sizes and strides are specialised by
 * inlining, so that the compiler vectorises them. */
#include "kernels/cpu/moves.h"
#include "kernels/cpu/threads.h"
#include "platform/settings.h"
#include <stdlib.h>

KG_INLINE void move_run(char *restrict to, int64_t to_stride, const char *restrict from, int64_t from_stride,
                        int64_t n, int64_t size) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < n; i++) memcpy(to + i * to_stride, from + i * from_stride, (size_t)size);
}

/* With a constant stride the compiler uses vectors and shuffles. */
KG_INLINE void gather_run(char *restrict to, const char *restrict from, int64_t stride, int64_t n,
                          int64_t size) {
    if (size > 8) {
        move_run(to, size, from, stride, n, size);
        return;
    }
    if (stride == 0)
        move_run(to, size, from, 0, n, size);
    else if (stride == -size)
        move_run(to, size, from, -size, n, size);
    else if (stride == 2 * size)
        move_run(to, size, from, 2 * size, n, size);
    else if (stride == 3 * size)
        move_run(to, size, from, 3 * size, n, size);
    else if (stride == 4 * size)
        move_run(to, size, from, 4 * size, n, size);
    else
        move_run(to, size, from, stride, n, size);
}

KG_INLINE void move_rows(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size) {
    for (int64_t row = 0; row < rows; row++) {
        char *target = kg_address(to.base + row * to.row_stride);
        const char *source = kg_address(from.base + row * from.row_stride);
        if (to.column_stride != size)
            move_run(target, to.column_stride, source, from.column_stride, columns, size);
        else if (from.column_stride != size)
            gather_run(target, source, from.column_stride, columns, size);
        else
            memcpy(target, source, (size_t)(columns * size));
    }
}

KG_INLINE void write_positions(int64_t *to, kg_layout from, int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; row++) {
        int64_t position = from.base + row * from.row_stride;
        for (int64_t i = 0; i < columns; i++, position += from.column_stride) *to++ = position;
    }
}

#if KG_CPU_PATHS > 2
static KG_CPU_VECTOR void move_rows_vector(kg_layout to, kg_layout from, int64_t rows, int64_t columns,
                                           int64_t size) {
    KG_BY_SIZE(size, bytes, move_rows(to, from, rows, columns, bytes))
}

static KG_CPU_VECTOR void write_positions_vector(int64_t *to, kg_layout from, int64_t rows, int64_t columns) {
    write_positions(to, from, rows, columns);
}
#endif

static kg_layout moved(kg_layout layout, int64_t rows, int64_t columns) {
    layout.base += rows * layout.row_stride + columns * layout.column_stride;
    return layout;
}

static void move_by_rows(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size) {
    /* Interchange the loops if the rows are so short that loop overhead dominates, or if going down a column
     * has the smaller stride. */
    int64_t across = kg_max(llabs(to.column_stride), llabs(from.column_stride));
    int64_t down = kg_max(llabs(to.row_stride), llabs(from.row_stride));
    if (columns < 8 ? rows > columns : rows >= 8 && across > down) {
        int64_t length = rows;
        rows = columns;
        columns = length;
        to = kg_transposed(to);
        from = kg_transposed(from);
    }
#if KG_CPU_PATHS > 2
    if (kg_get_settings()->isa != KG_ISA_BASELINE) {
        move_rows_vector(to, from, rows, columns, size);
        return;
    }
    move_rows(to, from, rows, columns, size);
#else
    KG_BY_SIZE(size, bytes, move_rows(to, from, rows, columns, bytes))
#endif
}

static void transpose_tile(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size) {
    int64_t height = rows - rows % (KG_TRANSPOSED_BYTES / size),
            width = columns - columns % (2 * KG_TRANSPOSED_BYTES / size);
    kg_transpose_squares(to, from, height, width, size);
    move_by_rows(moved(to, 0, width), moved(from, 0, width), height, columns - width, size);
    move_by_rows(moved(to, height, 0), moved(from, height, 0), rows - height, columns, size);
}

void kg_move_tile(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size) {
    bool has_squares = (size == 1 || size == 2 || size == 4 || size == 8) &&
                       rows * size >= KG_TRANSPOSED_BYTES && columns * size >= KG_TRANSPOSED_BYTES;
    if (to.column_stride == size && from.column_stride == size &&
        (rows == 1 || (to.row_stride == columns * size && from.row_stride == to.row_stride)))
        memcpy(kg_address(to.base), kg_address(from.base), (size_t)(rows * columns * size));
    else if (has_squares && to.column_stride == size && from.row_stride == size)
        transpose_tile(to, from, rows, columns, size);
    else if (has_squares && to.row_stride == size && from.column_stride == size)
        transpose_tile(kg_transposed(to), kg_transposed(from), columns, rows, size);
    else
        move_by_rows(to, from, rows, columns, size);
}

static void fill_positions(int64_t *to, kg_layout from, int64_t rows, int64_t columns) {
    if (columns == 1) {
        from = kg_transposed(from);
        columns = rows;
        rows = 1;
    }
#if KG_CPU_PATHS > 2
    if (kg_get_settings()->isa != KG_ISA_BASELINE) {
        write_positions_vector(to, from, rows, columns);
        return;
    }
#endif
    write_positions(to, from, rows, columns);
}

/* Broadcasts one value along each row. A row is written in whole vectors, and the next row overwrites the
 * excess. */
KG_INLINE void repeat_values(char *to, kg_layout from, int64_t rows, int64_t columns, int64_t size) {
    typedef uint64_t __attribute__((vector_size(16))) pair;
    for (int64_t row = 0; row < rows; row++, to += columns * size) {
        uint64_t word;
        for (int64_t at = 0; at < 8; at += size)
            memcpy((char *)&word + at, kg_address(from.base + row * from.row_stride), (size_t)size);
        pair words = {word, word};
        for (int64_t done = 0; done < columns * size; done += 2 * (int64_t)sizeof words) {
            KG_CPU_STAY_SCALAR;
            memcpy(to + done, &words, sizeof words);
            memcpy(to + done + sizeof words, &words, sizeof words);
        }
    }
}

void kg_fill_buffer(char *to, kg_layout from, int64_t rows, int64_t columns, int64_t size) {
    bool short_repeats =
        from.column_stride == 0 && columns > 1 && columns * size <= 2 * (int64_t)KG_CACHE_LINE;
    if (size == 0)
        fill_positions((int64_t *)(void *)to, from, rows, columns);
    else if (short_repeats && size == 4)
        repeat_values(to, from, rows, columns, 4);
    else if (short_repeats && size == 8)
        repeat_values(to, from, rows, columns, 8);
    else
        kg_move_tile(kg_dense_layout(to, columns, size), from, rows, columns, size);
}
