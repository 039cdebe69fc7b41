/* Strided copies on the CPU. Threads divide the tiles, and a copy that transposes gets tiles that are long
 * both ways, so that it uses whole cache lines on both sides. */
#include "kernels/primitives/cpu/copy.h"
#include "kernels/cpu/moves.h"
#include "kernels/cpu/threads.h"
#include <stdlib.h>

enum { BYTES_PER_THREAD = 1 << 20, TILE_BYTES = 64 << 10, TRANSPOSED_COLUMN_BYTES = 512 };

/* Tiles over the last axis and one other, numbered row-major. */
typedef struct copy {
    const kg_copy_plan *plan;
    int row_axis; /* or -1 */
    int64_t steps[KG_MAX_DIMS], counts[KG_MAX_DIMS];
} copy;

static void copy_bytes(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const kg_copy_plan *plan = context;
    memcpy(plan->to + begin, plan->from + begin, (size_t)(end - begin));
}

static void copy_tiles(void *context, KG_UNUSED int part, int64_t begin, int64_t end) {
    const copy *work = context;
    const kg_copy_plan *plan = work->plan;
    const int last = plan->rank - 1, row = work->row_axis;
    for (int64_t tile = begin; tile < end; tile++) {
        kg_layout to = {(int64_t)(uintptr_t)plan->to, row < 0 ? 0 : plan->to_strides[row],
                        plan->to_strides[last]};
        kg_layout from = {(int64_t)(uintptr_t)plan->from, row < 0 ? 0 : plan->from_strides[row],
                          plan->from_strides[last]};
        int64_t rest = tile, rows = 1, columns = 1;
        for (int a = last; a >= 0; rest /= work->counts[a--]) {
            int64_t first = rest % work->counts[a] * work->steps[a];
            to.base += first * plan->to_strides[a];
            from.base += first * plan->from_strides[a];
            if (a == row) rows = kg_min(work->steps[a], plan->shape[a] - first);
            if (a == last) columns = kg_min(work->steps[a], plan->shape[a] - first);
        }
        kg_move_tile(to, from, rows, columns, plan->run);
    }
}

void kg_cpu_copy(const kg_copy_plan *plan, int threads) {
    int64_t bytes = plan->capacity * plan->row_bytes;
    if (bytes == 0) return;
    threads = (int)kg_max(1, kg_min(threads, bytes / BYTES_PER_THREAD));
    if (plan->rank == 0) {
        /* One piece for each thread, since memcpy uses non-temporal stores only for large sizes. */
        kg_run_parts(threads, bytes, copy_bytes, (void *)plan);
        return;
    }
    const int last = plan->rank - 1;
    copy work = {.plan = plan, .row_axis = last - 1};
    int64_t runs = kg_max(1, TILE_BYTES / plan->run), columns = runs, tiles = 1;
    for (int a = 0; a < last; a++) {
        if (llabs(plan->from_strides[a]) != plan->run || llabs(plan->from_strides[last]) <= plan->run)
            continue;
        work.row_axis = a;
        columns = runs / kg_max(1, kg_min(plan->shape[a], TRANSPOSED_COLUMN_BYTES / plan->run));
    }
    columns = kg_min(columns, plan->shape[last]);
    for (int a = 0; a <= last; a++) {
        work.steps[a] = a == last ? columns : a == work.row_axis ? runs / columns : 1;
        tiles *= work.counts[a] = kg_divide_up(plan->shape[a], work.steps[a]);
    }
    kg_partition_evenly(threads, tiles, copy_tiles, &work);
}
