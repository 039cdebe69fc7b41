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

/* Copies rows of `step` to twice `step` bytes, each as two pieces that may overlap. */
KG_INLINE void move_in_two(kg_layout to, kg_layout from, int64_t rows, int64_t bytes, int64_t step) {
    for (int64_t row = 0; row < rows; row++, to.base += to.row_stride, from.base += from.row_stride) {
        memcpy(kg_address(to.base), kg_address(from.base), (size_t)step);
        memcpy(kg_address(to.base + bytes - step), kg_address(from.base + bytes - step), (size_t)step);
    }
}

/* A call of memcpy for each row would cost more than the copying. */
static void move_short_rows(kg_layout to, kg_layout from, int64_t rows, int64_t bytes) {
    if (bytes > 64)
        move_in_two(to, from, rows, bytes, 64);
    else if (bytes > 32)
        move_in_two(to, from, rows, bytes, 32);
    else if (bytes > 16)
        move_in_two(to, from, rows, bytes, 16);
    else if (bytes > 8)
        move_in_two(to, from, rows, bytes, 8);
    else if (bytes > 4)
        move_in_two(to, from, rows, bytes, 4);
    else
        move_in_two(to, from, rows, bytes, 2);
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

void kg_move_tile(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size) {
    int64_t bytes = columns * size;
    bool contiguous = to.column_stride == size && from.column_stride == size;
    if (contiguous && (rows == 1 || (to.row_stride == bytes && from.row_stride == bytes)))
        memcpy(kg_address(to.base), kg_address(from.base), (size_t)(rows * bytes));
    else if (contiguous && bytes >= 2 && bytes <= 2 * (int64_t)KG_CACHE_LINE)
        move_short_rows(to, from, rows, bytes);
    else if (!kg_transpose_tile(to, from, rows, columns, size) &&
             !kg_transpose_tile(kg_transposed(to), kg_transposed(from), columns, rows, size))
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
#define REPEAT_EACH(type)                                                                                    \
    for (int64_t row = 0; row < rows; row++, from.base += from.row_stride, to += bytes) {                    \
        type value;                                                                                          \
        memcpy(&value, kg_address(from.base), sizeof value);                                                 \
        type values __attribute__((vector_size(32))) = {0};                                                  \
        values += value;                                                                                     \
        memcpy(to, &values, sizeof values);                                                                  \
        for (int64_t done = sizeof values; done < bytes; done += 2 * (int64_t)sizeof values) {               \
            KG_CPU_STAY_SCALAR;                                                                              \
            memcpy(to + done, &values, sizeof values);                                                       \
            memcpy(to + done + sizeof values, &values, sizeof values);                                       \
        }                                                                                                    \
    }

#if KG_CPU_PATHS > 2
KG_CPU_VECTOR
#endif
static void repeat_values(char *to, kg_layout from, int64_t rows, int64_t bytes, int64_t size) {
    switch (size) {
    case 1: REPEAT_EACH(uint8_t) break;
    case 2: REPEAT_EACH(uint16_t) break;
    case 4: REPEAT_EACH(uint32_t) break;
    default: REPEAT_EACH(uint64_t)
    }
}

void kg_fill_buffer(char *to, kg_layout from, int64_t rows, int64_t columns, int64_t size) {
    bool repeats = from.column_stride == 0 && columns > 1 && size <= 8 && !(size & (size - 1)) &&
                   (KG_CPU_PATHS < 3 || kg_get_settings()->isa != KG_ISA_BASELINE);
    if (size == 0)
        fill_positions((int64_t *)(void *)to, from, rows, columns);
    else if (repeats)
        repeat_values(to, from, rows, columns * size, size);
    else
        kg_move_tile(kg_dense_layout(to, columns, size), from, rows, columns, size);
}
