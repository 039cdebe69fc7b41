/* Chooses the inputs that blocks prefetch into the L2 cache, and the prefetch distance. An input qualifies if
 * the blocks sweep it in order and it is larger than half the cache. */
#include "kernels/cuda/launch.h"

enum {
    /* The distance: about what DRAM delivers in one load's latency. Much more would be evicted before use. */
    LEAD_BYTES = 2 << 20,
    LARGEST_PREFETCH = 128 << 10, /* the bytes for one block */
    WIDEST_ELEMENT = 64,
    GAP_SHARE = 8 /* a gap between rows, as ghost cells leave, may be an eighth of a row */
};

/* The bytes that an access spans, if it sweeps them in order with only small gaps; else 0. */
static int64_t swept_bytes(const kg_space *space, const kg_space_access *s) {
    int64_t bytes = 0, last = 0;
    for (int a = space->outer_rank + space->inner_rank - 1; a >= 0; a--) {
        if (space->axes[a].capacity == 1) continue;
        int64_t widest = bytes ? bytes + bytes / GAP_SHARE : kg_max(s->size, WIDEST_ELEMENT);
        if (s->strides[a] < kg_max(bytes, 1) || s->strides[a] > widest) return 0;
        bytes = s->strides[a] * space->axes[a].capacity;
        last += bytes - s->strides[a];
    }
    return s->size ? last + s->size : 0;
}

/* Whether load k is ahead of the nearby loads of its operand, like a stencil's last tap. Those that the cache
 * cannot span are inputs of their own. */
static bool leads_operand(const kg_cuda_launch *l, int k) {
    const kg_access_def *defs = l->stage->accesses;
    const kg_space_access *accesses = l->space.accesses;
    for (int other = 0; other < l->stage->load_count; other++)
        if (defs[other].kind == KG_ACCESS_LOAD && defs[other].operand == defs[k].operand &&
            accesses[other].base - accesses[k].base < (int64_t)l->call->scope->gpu->l2_bytes / 2 &&
            (accesses[other].base > accesses[k].base ||
             (accesses[other].base == accesses[k].base && other < k)))
            return false;
    return true;
}

/* How far ahead of its first row a block reads, where a tile has several. */
static int64_t band_bytes(const kg_cuda_launch *l, const kg_space_access *s) {
    int64_t bytes = 0;
    for (int a = 0; a < l->space.outer_rank + l->space.inner_rank - 1; a++)
        bytes += (kg_min(INT64_C(1) << l->axes[a].span_bits, l->space.axes[a].capacity) - 1) * s->strides[a];
    return bytes;
}

static bool follows_every_axis(const kg_space *space, const kg_space_access *s) {
    for (int a = 0; a < space->outer_rank + space->inner_rank; a++)
        if (s->strides[a] == 0) return false;
    return s->size > 0;
}

static int count_large_inputs(const kg_cuda_launch *l) {
    int count = 0;
    for (int k = 0; k < l->stage->load_count; k++)
        count += follows_every_axis(&l->space, &l->space.accesses[k]) && leads_operand(l, k);
    return count;
}

void kg_plan_prefetches(kg_cuda_launch *l, int streams) {
    const kg_space *space = &l->space;
    int64_t cache = (int64_t)l->call->scope->gpu->l2_bytes;
    if (l->too_large || l->grid.blocks_x < cache / 2 / LARGEST_PREFETCH) return;
    /* A map of several inputs that is no stencil already has enough loads in flight, and prefetching slows
     * it. */
    int inputs = count_large_inputs(l);
    if (inputs == 0 || (inputs > 1 && l->stage->kind == KG_STAGE_MAP && !l->shape->has_taps)) return;

    for (int k = 0, found = 0; k < l->stage->load_count && found < KG_CUDA_PREFETCHES; k++) {
        const kg_space_access *s = &space->accesses[k];
        int64_t bytes = swept_bytes(space, s), each = (bytes + l->grid.blocks_x - 1) / l->grid.blocks_x;
        if (bytes <= cache / 2 || each > LARGEST_PREFETCH || !leads_operand(l, k)) continue;
        int64_t lead = kg_min(LEAD_BYTES, cache / 16) / inputs / streams + band_bytes(l, s);
        if (lead > cache / 8) continue;
        /* The blocks of a long row start and end together, so the next ones to start are farther ahead. */
        if (l->kernel == l->kernels->long_kernel) lead = cache / 8 / inputs;
        l->plan.prefetches[found++] =
            (kg_cuda_prefetch){s->base + lead, (uint32_t)each, (uint32_t)((bytes - lead) / each)};
    }
}
