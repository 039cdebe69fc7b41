/* Chooses the loads that a loop prefetches, and the distance. See prefetch.h. */
#include "kernels/cpu/prefetch.h"
#include <stdlib.h>

enum {
    DISTANCE_BYTES = 16 << 10,
    PIECE_BYTES = 512, /* of the widest access; short, so that prefetches and arithmetic interleave */
    FEW_ACCESSES = 5,  /* a piece has that length for each so many, whose pointers must all be moved on */
    LONGEST_PIECES = 4,
    LARGEST_CACHED_SLICE = 512 << 10,
    RECENT_BYTES = 256 << 10 /* data that a load passed this recently is still in the cache */
};

/* Whether load s is ahead of the nearby loads of its operand. Of a stencil's taps, only the leading one
 * misses the cache. */
static bool is_leading(const kg_job *job, const kg_tiling *tiling, int s) {
    const kg_access_def *defs = job->stage->accesses;
    for (int other = 0; other < job->stage->load_count; other++) {
        if (defs[other].kind != KG_ACCESS_LOAD || defs[other].operand != defs[s].operand) continue;
        if (tiling->interleaved & kg_access_bit(other)) continue;
        int64_t gap = job->space.accesses[other].base - job->space.accesses[s].base;
        if (gap > 0 && gap < RECENT_BYTES) return false;
    }
    return true;
}

/* The bytes of the distinct elements that an access reads. */
static int64_t footprint(const kg_job *job, const kg_space_access *access) {
    int64_t bytes = kg_length_product(access->size, kg_max(1, job->call->slices));
    for (int a = 0; a < job->space.outer_rank + job->space.inner_rank; a++)
        if (access->strides[a]) bytes = kg_length_product(bytes, job->space.axes[a].capacity);
    return bytes;
}

/* The bytes by which an access advances for each element of a tile, if the tile is contiguous; else 0. */
static int64_t step_in_block(const kg_tiling *tiling, const kg_space_access *access) {
    int64_t across = access->strides[tiling->column_axis];
    if (tiling->by_rows || tiling->rows == 1) return across;
    int64_t down = access->strides[tiling->row_axis];
    if (tiling->columns == 1 || across == kg_length_product(tiling->rows, llabs(down))) return down;
    /* Rows with small gaps, such as a grid's ghost cells, count as contiguous. */
    bool follow =
        across > 0 && down > 0 && down / tiling->columns >= across && down / tiling->columns <= 2 * across;
    return follow ? kg_divide_up(down, tiling->columns) : 0;
}

static void prefetch_channels(const kg_job *job, kg_tiling *tiling, int64_t large) {
    KG_FOR_ACCESSES (s, tiling->interleaved & ~tiling->following) {
        const kg_space_access *access = &job->space.accesses[s];
        int64_t step = access->strides[tiling->columns == 1 ? tiling->row_axis : tiling->column_axis];
        if (step > 0 && step <= kg_max(KG_CACHE_LINE, 2 * access->size * tiling->channels[s]) &&
            kg_length_product(footprint(job, access), tiling->channels[s]) >= large)
            tiling->streaming |= kg_access_bit(s);
    }
}

void kg_plan_prefetcher(kg_prefetcher *prefetcher, const kg_job *job, kg_tiling *tiling, int64_t large) {
    const kg_space *space = &job->space;
    int64_t widest = 1, size = kg_length_product(space->outer_size, space->inner_size);
    prefetcher->count = 0;
    for (int s = tiling->first_access; s < tiling->end_access; s++)
        widest = kg_max(widest, space->accesses[s].size);
    prefetch_channels(job, tiling, large);
    prefetcher->piece = kg_max(1, PIECE_BYTES / KG_CACHE_LINE / widest) * KG_CACHE_LINE;
    prefetcher->piece *=
        kg_max(1, kg_min(LONGEST_PIECES, (tiling->end_access - tiling->first_access) / FEW_ACCESSES));
    if (kg_length_product(kg_length_product(size, widest), kg_max(1, job->call->slices)) < large) return;
    /* A slice is in the cache, and the next is prefetched, unless the two would not fit together. */
    bool next_slice = job->call->slices && size * widest <= LARGEST_CACHED_SLICE;

    for (int s = 0;
         s < job->stage->load_count - job->stage->row_count && prefetcher->count < KG_MAX_PREFETCHED; s++) {
        const kg_space_access *access = &space->accesses[s];
        int operand = job->stage->accesses[s].operand;
        if (tiling->interleaved & kg_access_bit(s) || !access->size) continue;
        if (job->call->slices && operand >= job->call->op->parameter_count) continue;
        if (next_slice && !(job->call->prefetched >> operand & 1)) continue;
        int64_t step = step_in_block(tiling, access), distance = DISTANCE_BYTES;
        if (step <= 0 || step > KG_CACHE_LINE || footprint(job, access) < large ||
            !is_leading(job, tiling, s))
            continue;
        int64_t pitch = tiling->by_rows && tiling->rows > 1 ? access->strides[tiling->row_axis] : 0;
        int64_t rows = distance / (tiling->columns * step);
        if (next_slice)
            distance = access->strides[0] * space->axes[0].capacity;
        else if (rows && llabs(pitch) > step) /* and so the rows are not interleaved */
            distance = rows * pitch;
        prefetcher->loads[prefetcher->count++] = (struct kg_prefetched_load){s, step, pitch, distance};
    }
}
