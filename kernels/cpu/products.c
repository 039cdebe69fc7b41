/* Packs a block's operands into panels, and runs the micro-kernel on each pair of panels. See products.h.
 *
 * Two kinds of work are skipped, and neither changes a bit of the result. One is tiles outside the triangle
 * that the epilogue uses, as for the scores of causal attention. The other is zeros at either end of a left
 * panel, as in its weights or in a triangular matrix, if the right operands are finite. */
#include "kernels/cpu/products.h"

enum { LONG_PITCH = 256 }; /* beyond which a block's totals leave the cache */

static kg_stretch part_of(kg_stretch whole, int64_t done, int64_t most) {
    return (kg_stretch){whole.dimension, whole.first + done, kg_min(most, whole.count - done)};
}

/* ---- Operands. */

static int64_t buffer_bytes(const kg_job *job, int access, int64_t n) {
    return kg_round_up(n * kg_access_bytes(&job->space.accesses[access]), KG_CACHE_LINE);
}

static int64_t buffers_bytes(const kg_job *job, int side, int64_t n) {
    int64_t bytes = 0;
    KG_FOR_ACCESSES (s, job->stage->side_loads[side]) bytes += buffer_bytes(job, s, n);
    return bytes;
}

/* Computes a left panel row by row, from its loads where they lie if it can. */
static void produce_left(const kg_result_block *block, kg_stretch rows, kg_stretch depth, char *panel) {
    const kg_job *job = block->job;
    const kg_access_mask loads = job->stage->side_loads[KG_ROWS];
    const int64_t height = job->loops->tile_rows, pitch = job->kernels->panel_pitch;
    KG_STACK_BLOCK(buffers, buffers_bytes(job, KG_ROWS, rows.count * depth.count));
    char *buffer = buffers;
    void *accesses[KG_MAX_ACCESSES];
    int64_t pitches[KG_MAX_ACCESSES];
    memset(accesses, 0, (size_t)job->stage->load_count * sizeof *accesses);
    KG_FOR_ACCESSES (s, loads) {
        kg_matrix from = kg_matrix_in(block, s);
        accesses[s] = kg_dense_rows(from, rows, depth, &pitches[s]);
        if (accesses[s]) continue;
        kg_move_block(accesses[s] = buffer, depth.count, from, rows, depth, false);
        pitches[s] = depth.count * kg_access_bytes(from.access);
        buffer += buffer_bytes(job, s, rows.count * depth.count);
    }
    for (int64_t row = 0; row < height; row++) {
        job->loops->left(job->environment, accesses, depth.count, panel, height * pitch, row * pitch);
        if (row + 1 < rows.count)
            KG_FOR_ACCESSES (s, loads) accesses[s] = (char *)accesses[s] + pitches[s];
    }
}

/* The last row is repeated to fill the last panel, so that loops see only real data. */
static void pack_left(const kg_result_block *block, kg_stretch depth, char *panels) {
    const kg_job *job = block->job;
    const kg_stretch rows = block->sides[KG_ROWS];
    const int64_t height = job->loops->tile_rows, pitch = job->kernels->panel_pitch;
    const int64_t size = kg_operand_bytes(job->stage, KG_ROWS);
    if (job->loops->left) {
        for (int64_t row = 0; row < rows.count; row += height)
            produce_left(block, part_of(rows, row, height), depth, panels + row * pitch * size);
        return;
    }
    kg_move_block(panels, pitch, kg_matrix_in(block, __builtin_ctz(job->stage->side_loads[KG_ROWS])), rows,
                  depth, false);
    for (int64_t row = rows.count; row % height; row++)
        memcpy(panels + row * pitch * size, panels + (row - 1) * pitch * size, (size_t)(depth.count * size));
}

/* Operands that are computed come from one panel's loads at a time. */
static void pack_right(const kg_result_block *block, kg_stretch columns, kg_stretch depth, char *panels) {
    const kg_job *job = block->job;
    const kg_access_mask loads = job->stage->side_loads[KG_COLUMNS];
    const int64_t width = job->loops->tile_columns, n = width * depth.count;
    if (!job->loops->right) {
        kg_pack_panels(panels, kg_matrix_in(block, __builtin_ctz(job->stage->side_loads[KG_COLUMNS])),
                       columns, width, depth);
        return;
    }
    KG_STACK_BLOCK(buffers, buffers_bytes(job, KG_COLUMNS, n));
    void *accesses[KG_MAX_ACCESSES];
    memset(accesses, 0, (size_t)job->stage->load_count * sizeof *accesses);
    for (int64_t done = 0; done < columns.count; done += width) {
        char *buffer = buffers;
        KG_FOR_ACCESSES (s, loads) {
            kg_pack_panels(accesses[s] = buffer, kg_matrix_in(block, s), part_of(columns, done, width), width,
                           depth);
            buffer += buffer_bytes(job, s, n);
        }
        job->loops->right(job->environment, accesses, n,
                          panels + done * depth.count * kg_operand_bytes(job->stage, KG_COLUMNS), n, 0);
    }
}

/* ---- Triangles. */

/* A position that is at least 0 where the totals matter. */
static kg_space_access triangle_position(const kg_job *job) {
    kg_space_access sum = {0};
    const kg_cpu_term *term = job->kernels->triangle;
    for (; term->access >= 0 || term->slot >= 0; term++) {
        const kg_space_access *position = term->access < 0 ? NULL : &job->space.accesses[term->access];
        sum.base += term->factor * (position ? position->base : job->call->lengths[term->slot].capacity);
        for (int a = 0; position && a < job->space.outer_rank; a++)
            sum.strides[a] += term->factor * position->strides[a];
    }
    sum.base += term->factor;
    return sum;
}

/* `position` is NULL if all the totals matter. */
static bool matters(const kg_matrix *position, kg_stretch rows, kg_stretch columns) {
    return !position ||
           position->base + kg_highest_offset(*position, rows) + kg_highest_offset(*position, columns) >= 0;
}

/* ---- Zeros. */

/* The steps of the depth that a left panel needs. */
typedef struct steps {
    int64_t first, end;
} steps;

static bool is_zero(const char *bytes) {
    uint64_t words[4];
    memcpy(words, bytes, sizeof words);
    return !(words[0] | words[1] | words[2] | words[3]);
}

/* It looks at 32 bytes of each row at a time, and so for a dense panel only at the first and the last. */
static steps nonzero_steps(const kg_job *job, const char *panel, int64_t depth) {
    const int64_t size = kg_operand_bytes(job->stage, KG_ROWS), unit = 4 * (int64_t)sizeof(uint64_t) / size;
    steps found = {depth, 0};
    for (int row = job->loops->tile_rows - 1; row >= 0; row--) {
        const char *operands = panel + (int64_t)row * job->kernels->panel_pitch * size;
        int64_t first = 0, end = depth;
        while (end > found.end && end >= unit && is_zero(operands + (end - unit) * size)) end -= unit;
        while (first < found.first && first + unit <= end && is_zero(operands + first * size)) first += unit;
        found = (steps){kg_min(first, found.first), kg_max(end, found.end)};
    }
    return found;
}

/* The floats have 4 or 8 bytes, and their exponents are in their last 4. */
static bool are_finite(const char *floats, int64_t count, int64_t size) {
    const uint64_t exponents = size == 4 ? 0x7F8000007F800000 : 0x7FF0000000000000;
    const uint64_t ones = size == 4 ? 0x0080000000800000 : 0x0010000000000000;
    uint64_t carries = 0;
    for (int64_t at = 0; at < count * size; at += (int64_t)sizeof carries) {
        uint64_t word;
        memcpy(&word, floats + at, sizeof word);
        carries |= (word & exponents) + ones; /* an exponent of all ones carries into the sign */
    }
    return !(carries & (exponents + ones));
}

/* ---- Products. */

static void prefetch_totals(const kg_result_block *block, int64_t first) {
    const kg_job *job = block->job;
    const int64_t size = (int64_t)job->kernels->fields->size;
    for (int64_t row = 0; row < job->loops->tile_rows; row++)
        kg_prefetch((int64_t)(uintptr_t)block->totals + (first + row * block->pitch) * size,
                    job->loops->tile_columns * size);
}

/* Multiplies every left panel by the right ones of the columns from `done` on. */
static void multiply_panels(const kg_result_block *block, const kg_matrix *triangle, int64_t done,
                            int64_t depth, const char *left, const char *right) {
    const kg_job *job = block->job;
    const int64_t height = job->loops->tile_rows, width = job->loops->tile_columns;
    const int64_t left_size = kg_operand_bytes(job->stage, KG_ROWS),
                  right_size = kg_operand_bytes(job->stage, KG_COLUMNS);
    const kg_stretch rows = block->sides[KG_ROWS],
                     columns = part_of(block->sides[KG_COLUMNS], done, KG_RIGHT_PANELS * width);
    enum { UNKNOWN, SKIPS, KEEPS } zeros = job->kernels->sums_products ? UNKNOWN : KEEPS;
    for (int64_t row = 0; row < rows.count;
         row += height, left += height * job->kernels->panel_pitch * left_size) {
        steps needed = zeros == KEEPS ? (steps){0, depth} : nonzero_steps(job, left, depth);
        if (zeros == UNKNOWN && needed.end - needed.first < depth)
            zeros = are_finite(right, kg_round_up(columns.count, width) * depth, right_size) ? SKIPS : KEEPS;
        if (zeros == KEEPS) needed = (steps){0, depth};
        for (int64_t column = 0; column < columns.count && needed.first < needed.end; column += width) {
            if (!matters(triangle, part_of(rows, row, height), part_of(columns, column, width))) continue;
            int64_t first = row * block->pitch + done + column;
            if (block->pitch > LONG_PITCH) prefetch_totals(block, first);
            job->loops->multiply(job->environment, left + needed.first * left_size,
                                 right + (column * depth + needed.first * width) * right_size,
                                 needed.end - needed.first, block->totals, block->length, first,
                                 block->pitch);
        }
    }
}

void kg_multiply_slice(const kg_result_block *block, kg_stretch depth, char *panels) {
    const kg_job *job = block->job;
    const kg_stretch rows = block->sides[KG_ROWS], columns = block->sides[KG_COLUMNS];
    kg_space_access position;
    kg_matrix matrix, *triangle = NULL;
    if (job->kernels->triangle) {
        position = triangle_position(job);
        matrix = kg_matrix_of(&job->space, &position, block->products, block->product);
        triangle = &matrix;
    }
    if (!matters(triangle, rows, columns)) return;
    pack_left(block, depth, panels);
    char *right = panels + kg_round_up(kg_round_up(rows.count, job->loops->tile_rows) *
                                           job->kernels->panel_pitch * kg_operand_bytes(job->stage, KG_ROWS),
                                       KG_CACHE_LINE);
    for (int64_t done = 0, most = (int64_t)KG_RIGHT_PANELS * job->loops->tile_columns; done < columns.count;
         done += most) {
        if (!matters(triangle, rows, part_of(columns, done, most))) continue;
        pack_right(block, part_of(columns, done, most), depth, right);
        multiply_panels(block, triangle, done, depth.count, panels, right);
    }
}
