/* A dimension may have several axes, so an access's offsets along it are cut into runs with one stride each.
 * A pair of runs is then an ordinary tile. */
#include "kernels/cpu/panels.h"

enum { STEPS_AHEAD = 8 }; /* of the depth, at which packing prefetches */

typedef struct run {
    int64_t offset, stride, length;
} run;

/* The longest run that starts `done` indices into a stretch. */
static run run_at(kg_matrix matrix, kg_stretch stretch, int64_t done) {
    const kg_dimension *dimension = stretch.dimension;
    run found = {0, 0, stretch.count - done};
    int64_t index = stretch.first + done, period = 1;
    bool continues = true;
    for (int d = dimension->rank - 1; d >= 0; d--) {
        int64_t length = matrix.space->axes[dimension->axes[d]].capacity;
        int64_t stride = matrix.access->strides[dimension->axes[d]];
        if (d == dimension->rank - 1) found.stride = stride;
        if (continues && stride != found.stride * period) {
            continues = false;
            found.length = kg_min(found.length, period - (stretch.first + done) % period);
        }
        found.offset += (d ? index % length : index) * stride;
        if (d) index /= length;
        period *= length;
    }
    return found;
}

kg_matrix kg_matrix_of(const kg_space *space, const kg_space_access *access, const kg_dimension *products,
                       int64_t product) {
    kg_matrix matrix = {space, access, access->base};
    matrix.base += run_at(matrix, (kg_stretch){products, product, 1}, 0).offset;
    return matrix;
}

static int64_t element_bytes(kg_matrix matrix) {
    return matrix.access->size ? matrix.access->size : (int64_t)sizeof(int64_t);
}

static kg_layout layout_of(kg_matrix matrix, run rows, run columns) {
    return (kg_layout){matrix.base + rows.offset + columns.offset, rows.stride, columns.stride};
}

/* The rows of `to` are `pitch` elements apart. */
static void fill_tile(char *to, int64_t pitch, kg_matrix from, run rows, run columns) {
    kg_layout layout = layout_of(from, rows, columns);
    if (from.access->size) {
        kg_move_tile(kg_dense_layout(to, pitch, from.access->size), layout, rows.length, columns.length,
                     from.access->size);
        return;
    }
    for (int64_t row = 0; row < rows.length; row++, layout.base += rows.stride)
        kg_fill_buffer(to + row * pitch * element_bytes(from), layout, 1, columns.length, 0);
}

/* A run within one panel, and its place at the first step of that. */
typedef struct piece {
    run run;
    char *to;
} piece;

/* Copies contiguous pieces step by step, so that it reads along the array's rows. */
static void copy_pieces(const piece *pieces, int count, int64_t width, kg_matrix from, kg_stretch depth) {
    int64_t size = from.access->size, starts[KG_PACKED_DEPTH];
    for (int64_t k = 0; k < depth.count;) {
        run steps = run_at(from, depth, k);
        for (int64_t step = 0; step < steps.length; step++)
            starts[k++] = from.base + steps.offset + step * steps.stride;
    }
    for (int64_t k = 0; k < depth.count; k++) {
        int64_t later = starts[kg_min(k + STEPS_AHEAD, depth.count - 1)];
        for (const piece *each = pieces; each < pieces + count; each++) {
            char *to = each->to + k * width * size;
            int64_t at = each->run.offset, left = each->run.length * size;
            for (; left >= KG_CACHE_LINE; left -= KG_CACHE_LINE, at += KG_CACHE_LINE, to += KG_CACHE_LINE) {
                KG_CPU_STAY_SCALAR;
                __builtin_prefetch(kg_address(later + at));
                memcpy(to, kg_address(starts[k] + at), KG_CACHE_LINE);
            }
            if (!left) continue;
            __builtin_prefetch(kg_address(later + at));
            if (left == KG_CACHE_LINE / 2)
                memcpy(to, kg_address(starts[k] + at), KG_CACHE_LINE / 2);
            else
                memcpy(to, kg_address(starts[k] + at), (size_t)left);
        }
    }
}

static void fill_piece(piece each, int64_t width, kg_matrix from, kg_stretch depth) {
    for (int64_t k = 0; k < depth.count;) {
        run steps = run_at(from, depth, k);
        fill_tile(each.to + k * width * element_bytes(from), width, from, steps, each.run);
        k += steps.length;
    }
}

void kg_pack_panels(char *panels, kg_matrix from, kg_stretch across, int64_t width, kg_stretch depth) {
    const int64_t size = element_bytes(from), padded = kg_divide_up(across.count, width) * width;
    piece contiguous[KG_PACKED_WIDTH];
    int count = 0;
    for (int64_t done = 0; done < across.count;) {
        int64_t place = done % width;
        piece each = {run_at(from, across, done), panels + ((done - place) * depth.count + place) * size};
        each.run.length = kg_min(each.run.length, width - place);
        if (from.access->size && each.run.stride == size)
            contiguous[count++] = each;
        else
            fill_piece(each, width, from, depth);
        done += each.run.length;
    }
    if (count) copy_pieces(contiguous, count, width, from, depth);
    if (padded == across.count) return;
    char *spare = panels + ((padded - width) * depth.count + across.count % width) * size;
    kg_layout last = {(int64_t)(uintptr_t)(spare - size), width * size, 0};
    kg_move_tile(kg_dense_layout(spare, width, size), last, depth.count, padded - across.count, size);
}

void kg_move_block(char *buffer, int64_t pitch, kg_matrix matrix, kg_stretch rows, kg_stretch columns,
                   bool stores) {
    const int64_t size = element_bytes(matrix);
    for (int64_t row = 0; row < rows.count;) {
        run down = run_at(matrix, rows, row);
        for (int64_t column = 0; column < columns.count;) {
            run along = run_at(matrix, columns, column);
            char *dense = buffer + (row * pitch + column) * size;
            if (stores)
                kg_move_tile(layout_of(matrix, down, along), kg_dense_layout(dense, pitch, size), down.length,
                             along.length, size);
            else
                fill_tile(dense, pitch, matrix, down, along);
            column += along.length;
        }
        row += down.length;
    }
}

char *kg_dense_rows(kg_matrix matrix, kg_stretch rows, kg_stretch columns, int64_t *pitch) {
    run down = run_at(matrix, rows, 0), along = run_at(matrix, columns, 0);
    *pitch = down.stride;
    bool is_dense = matrix.access->size && along.length == columns.count &&
                    along.stride == matrix.access->size && down.length == rows.count;
    return is_dense ? kg_address(layout_of(matrix, down, along).base) : NULL;
}

char *kg_dense_block(kg_matrix matrix, kg_stretch rows, kg_stretch columns) {
    int64_t pitch;
    char *first = kg_dense_rows(matrix, rows, columns, &pitch);
    return rows.count == 1 || pitch == columns.count * matrix.access->size ? first : NULL;
}

int64_t kg_highest_offset(kg_matrix position, kg_stretch stretch) {
    int64_t highest = INT64_MIN;
    for (int64_t done = 0; done < stretch.count;) {
        run each = run_at(position, stretch, done);
        highest = kg_max(highest, each.offset + kg_max(0, each.stride * (each.length - 1)));
        done += each.length;
    }
    return highest;
}
