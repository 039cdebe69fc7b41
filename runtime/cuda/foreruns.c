/* Which inputs blocks fetch ahead into the L2 cache, and how far. */
#include "cuda/launch.h"

enum {
    LEAD_BYTES = 1 << 20, /* about what memory delivers while one load waits; much more would be evicted */
    LARGEST_FORERUN = 128 << 10,
    WIDEST_ELEMENT = 64
};

/* The bytes that a stream spans if it passes them in order, and uses a part of every cache line; else 0. */
static int64_t swept_bytes(const kg_space *space, const kg_space_stream *s) {
    int64_t bytes = 0;
    for (int a = space->outer_rank + space->inner_rank - 1; a >= 0; a--) {
        if (space->axes[a].room == 1) continue;
        if (bytes ? s->strides[a] != bytes
                  : s->strides[a] <= 0 || s->strides[a] > kg_most(s->size, WIDEST_ELEMENT))
            return 0;
        bytes = s->strides[a] * space->axes[a].room;
    }
    return s->size ? bytes : 0;
}

static bool is_first_of_operand(const kg_stage *stage, int k) {
    for (int earlier = 0; earlier < k; earlier++)
        if (stage->streams[earlier].kind == KG_STREAM_LOAD &&
            stage->streams[earlier].operand == stage->streams[k].operand)
            return false;
    return true;
}

void kg_plan_foreruns(kg_cuda_launch *l) {
    const kg_space *space = &l->space;
    int64_t cache = (int64_t)l->call->scope->gpu->l2_bytes, lead = kg_least(LEAD_BYTES, cache / 16);
    for (int k = 0, found = 0; k < l->stage->load_count && found < KG_CUDA_FORERUNS && !l->too_large; k++) {
        int64_t bytes = swept_bytes(space, &space->streams[k]), usable = bytes - lead - WIDEST_ELEMENT;
        if (usable <= cache / 2 || !is_first_of_operand(l->stage, k)) continue;
        int64_t each = (bytes + l->grid.blocks_x - 1) / l->grid.blocks_x;
        if (each > LARGEST_FORERUN) continue;
        l->team.foreruns[found++] =
            (kg_cuda_forerun){space->streams[k].base + lead, (uint32_t)each, (uint32_t)(usable / each)};
    }
}
