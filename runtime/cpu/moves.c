#include "cpu/moves.h"
#include "core/settings.h"
#ifdef __x86_64__
#include <emmintrin.h>
#endif

KG_INLINE void move_run(char *restrict to, int64_t to_stride, const char *restrict from, int64_t from_stride,
                        int64_t n, int64_t size) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < n; i++) memcpy(to + i * to_stride, from + i * from_stride, (size_t)size);
}

/* With a constant stride the compiler uses vectors and shuffles. */
KG_INLINE void gather_run(char *restrict to, const char *restrict from, int64_t stride, int64_t n,
                          int64_t size) {
    if (size > 8)
        move_run(to, size, from, stride, n, size);
    else if (stride == 0)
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

static kg_layout transposed(kg_layout layout) {
    return (kg_layout){layout.base, layout.column_stride, layout.row_stride};
}

void kg_move_tile(kg_layout to, kg_layout from, int64_t rows, int64_t columns, int64_t size) {
    /* Short rows cost more in loops than in bytes, so go down the columns. */
    if (columns < 8 && rows > columns) {
        int64_t length = rows;
        rows = columns;
        columns = length;
        to = transposed(to);
        from = transposed(from);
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

void kg_write_positions(int64_t *to, kg_layout from, int64_t rows, int64_t columns) {
    if (columns == 1) {
        from = transposed(from);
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

void kg_stream_bytes(char *to, const char *from, size_t bytes) {
#ifdef __x86_64__
    size_t done = -(uintptr_t)to % sizeof(__m128i);
    if (done < bytes) {
        memcpy(to, from, done);
        for (; done + sizeof(__m128i) <= bytes; done += sizeof(__m128i))
            _mm_stream_si128((void *)(to + done), _mm_loadu_si128((const void *)(from + done)));
        memcpy(to + done, from + done, bytes - done);
        return;
    }
#endif
    memcpy(to, from, bytes);
}

void kg_finish_streaming(void) {
#ifdef __x86_64__
    _mm_sfence();
#endif
}
