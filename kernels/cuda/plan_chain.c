/* Chooses the tiles of a chain. It starts from one element, and doubles the side whose halo wastes most, for
 * as long as the arrays fit in shared memory and the device has enough tiles. */
#include "kernels/cuda/chain.h"

enum {
    LARGE_TILE = 4096,           /* in elements. A larger one is not worth a resident block */
    LARGE_TILE_BYTES = 56 << 10, /* so that four blocks fit a multiprocessor of a large GPU */
    LARGEST_TILE = 8192,
    TILES_WANTED = 4,  /* for each multiprocessor */
    MOST_TERMS = 1024, /* of a window. A thread adds them one by one, so more would lose accuracy */
    FEWEST_TERMS = 4   /* of a window that gains by tiles with no other pass; twice as many along one axis */
};

/* ---- Whether the call suits tiles at all. */

bool kg_batch_step(const kg_call *call, int operand, int64_t *step) {
    uint64_t inside = 1;
    *step = 0;
    for (int b = call->batch_rank - 1; b >= 0; b--) {
        int64_t stride = call->operands[operand].batch_strides[b];
        if (inside == 1 && call->batch_shape[b] > 1) *step = stride;
        if (call->batch_shape[b] > 1 && (uint64_t)stride != inside * (uint64_t)*step) return false;
        inside *= (uint64_t)call->batch_shape[b];
    }
    return true;
}

int64_t kg_access_step(const kg_call *call, const kg_stage *stage, const kg_access_def *access, int axis) {
    const kg_operand *operand = &call->operands[access->operand];
    int64_t step = 0;
    for (int d = 0, axes = stage->outer_rank + stage->inner_rank;
         d < call->variant->operands[access->operand].rank; d++)
        step = kg_add_product(step, call->lengths[access->step_slots[d * axes + axis]].capacity,
                              operand->strides[d]);
    return kg_add_product(0, step, operand->size);
}

static uint64_t magnitude(int64_t stride) { return stride < 0 ? 0 - (uint64_t)stride : (uint64_t)stride; }

/* Neighbouring threads take neighbours along the last axis. */
static bool is_row_major(const kg_chain_tiles *t, int operand) {
    const int64_t *strides = t->call->operands[operand].strides;
    for (int d = 0; d < t->rank - 1; d++)
        if (strides[d] && kg_chain_length(t, t->call->variant->operands[operand].lengths[d]) > 1 &&
            magnitude(strides[d]) < magnitude(strides[t->rank - 1]))
            return false;
    return true;
}

/* A block would overwrite the halo of another. Any other overlap has led to a copy of the input. */
static bool overwrites_input(const kg_call *call, int output) {
    for (int p = 0; output < call->op->parameter_count && p < call->op->parameter_count; p++)
        if (p != output && call->operands[p].data == call->operands[output].data) return true;
    return false;
}

static bool suits_accesses(const kg_chain_tiles *t, const kg_stage *stage) {
    for (int k = 0; stage && k < kg_access_count(stage); k++) {
        const kg_access_def *access = &stage->accesses[k];
        if (access->kind == KG_ACCESS_INDEX || access->kind == KG_ACCESS_BATCH_INDEX) continue;
        if (!kg_batch_step(t->call, access->operand, &(int64_t){0})) return false;
        for (int a = 0; access->kind != KG_ACCESS_BATCH_OFFSET && a < stage->outer_rank + stage->inner_rank;
             a++)
            if (!kg_is_within(kg_access_step(t->call, stage, access, a), INT32_MAX)) return false;
        if (access->kind == KG_ACCESS_STORE &&
            (!is_row_major(t, access->operand) || overwrites_input(t->call, access->operand)))
            return false;
    }
    return true;
}

static bool suits_pass(const kg_chain_tiles *t, int pass) {
    const kg_stage *stage = kg_chain_stage(t, pass, false);
    for (int a = 0; a < t->rank; a++) {
        int64_t length = kg_chain_length(t, stage->axes[a]), before = kg_chain_halo(t, pass, a, 0);
        if (length >= KG_MAX_INDEX32_LENGTH || before >= length ||
            kg_chain_halo(t, pass, a, 1) >= length - before)
            return false;
    }
    int64_t terms = kg_group_capacity(t->call, stage, KG_BATCH_INNER);
    int fewest = t->pass_count > 1 || !stage->inner_rank ? 1 : t->rank > 1 ? FEWEST_TERMS : 2 * FEWEST_TERMS;
    return terms >= fewest && terms <= MOST_TERMS && suits_accesses(t, stage) &&
           suits_accesses(t, kg_chain_stage(t, pass, true));
}

/* ---- The sides. */

static int widest_halo(const kg_chain_tiles *t, int axis) {
    int widest = 0;
    for (int array = 0; array < t->chain->array_count; array++)
        widest = kg_max_int(widest, t->needed[array].end[axis] - t->needed[array].begin[axis]);
    return widest;
}

static int64_t tile_size(const kg_chain_tiles *t, bool with_halo) {
    int64_t size = 1;
    for (int a = 0; a < t->rank; a++) size *= t->sides[a] + (with_halo ? widest_halo(t, a) : 0);
    return size;
}

static int64_t tile_count(const kg_chain_tiles *t) {
    int64_t count = t->batch;
    for (int a = 0; a < t->rank; a++) count = kg_length_product(count, (t->lengths[a] - 1) / t->sides[a] + 1);
    return count;
}

/* As if the side had a further halo: a row touches parts of the lines at its ends, and strips are cut short.
 */
static double waste(const kg_chain_tiles *t, int axis) {
    int halo = widest_halo(t, axis), size = KG_CUDA_VECTOR_BYTES / kg_chain_lanes(t, 0);
    double extra = axis < t->rank - 1
                       ? 0.5
                       : (t->sides[axis] * size < KG_CHAIN_LINE_BYTES ? KG_CHAIN_LINE_BYTES / 2.0
                                                                      : KG_CHAIN_LINE_BYTES / 4.0) /
                             size;
    for (int pass = 0; pass < t->pass_count; pass++) {
        kg_chain_strip_def strip = t->chain->strips[pass];
        if (strip.axis == axis && t->sides[axis] < strip.length) extra += strip.length;
    }
    return (halo + extra) / t->sides[axis];
}

static bool fits(kg_chain_tiles *t) {
    return kg_lay_out_chain(t, tile_size(t, false) > LARGE_TILE ? LARGE_TILE_BYTES : KG_CHAIN_MOST_BYTES);
}

/* A quick test, which saves a small call most of the time of laying out. */
static bool has_room_to_spare(const kg_chain_tiles *t) {
    int64_t bytes = 0;
    for (int array = 0; array < t->chain->array_count; array++)
        bytes += t->call->operands[t->chain->arrays[array].operand].size * kg_chain_channels(t, array);
    return tile_size(t, false) < t->chain->smallest_tile / 2 ||
           kg_length_product(tile_size(t, true), bytes) <= LARGE_TILE_BYTES / 2;
}

static bool choose_sides(kg_chain_tiles *t) {
    int64_t wanted = (int64_t)t->call->scope->gpu->multiprocessors * TILES_WANTED;
    for (int a = 0; a < t->rank; a++) t->sides[a] = 1;
    for (uint32_t settled = 0;;) {
        int64_t size = tile_size(t, false);
        if (2 * size > LARGEST_TILE || (size >= t->chain->smallest_tile && tile_count(t) < 2 * wanted)) break;
        int axis = -1;
        for (int a = 0; a < t->rank; a++)
            if (!(settled >> a & 1) && t->sides[a] < t->lengths[a] &&
                (axis < 0 || waste(t, a) >= waste(t, axis)))
                axis = a;
        if (axis < 0) break;
        int side = t->sides[axis];
        t->sides[axis] = kg_min_int(2 * side, t->lengths[axis]);
        if (has_room_to_spare(t) || fits(t)) continue;
        t->sides[axis] = side;
        settled |= 1u << axis;
    }
    return fits(t);
}

/* The halo must not cost more than the moves that separate passes would make, or than half a window. */
static bool pays(const kg_chain_tiles *t) {
    int64_t size = tile_size(t, false), moves = 0;
    for (int pass = 0; pass < t->pass_count; pass++)
        moves += kg_max(1, kg_group_capacity(t->call, kg_chain_stage(t, pass, false), KG_BATCH_INNER) / 2);
    return 2 * size >= t->chain->smallest_tile && tile_size(t, true) <= size * (moves + 1) &&
           2 * tile_count(t) >= t->call->scope->gpu->multiprocessors && tile_count(t) <= KG_MAX_TILES;
}

/* Blocks that take several tiles fill the device a few times, so that it evens out their work. Their number
 * is odd, so that the same ones do not get all the edges. */
static void choose_blocks(kg_chain_tiles *t) {
    enum { WAVES = 4, MOST_RESIDENT = 4 };
    enum { RESERVED_BYTES = 1024 }; /* of shared memory, by CUDA for each block */
    const kg_gpu_properties *gpu = t->call->scope->gpu;
    int64_t resident = kg_min(MOST_RESIDENT, (int64_t)(gpu->shared_per_block + RESERVED_BYTES) /
                                                 (t->shared_bytes + RESERVED_BYTES));
    t->blocks = t->count = (uint32_t)tile_count(t);
    if (t->frees_inputs) t->blocks = (uint32_t)kg_min(t->count, WAVES * resident * gpu->multiprocessors - 1);
}

/* A lone map saves no launch, and while its array is small the cache serves its taps as well. */
static bool is_large_enough(const kg_chain_tiles *t, const kg_stage *last) {
    enum { LONE_MAP_FACTOR = 32 };
    int64_t least = (int64_t)t->call->scope->gpu->multiprocessors * t->chain->smallest_tile / 2;
    return kg_group_capacity(t->call, last, KG_BATCH_OUTER) >=
           (t->pass_count > 1 || last->inner_rank ? least : LONE_MAP_FACTOR * least);
}

bool kg_plan_chain(kg_chain_tiles *t, const kg_call *call, const kg_plan_node *choice) {
    t->call = call;
    t->chain = choice->cuda;
    t->passes = choice->children[KG_PREFERRED].children;
    t->pass_count = choice->children[KG_PREFERRED].child_count;
    t->rank = choice->sliced_axes;
    const kg_stage *last = kg_chain_stage(t, t->pass_count - 1, false);
    t->batch = last->batch == KG_BATCH_OUTER ? call->batch.capacity : 1;
    if (!is_large_enough(t, last)) return false;
    for (int pass = 0; pass < t->pass_count; pass++)
        if (!suits_pass(t, pass)) return false;
    for (int array = 0; array < t->chain->array_count; array++)
        if (!is_row_major(t, t->chain->arrays[array].operand)) return false;
    if (!kg_find_chain_halos(t) || !choose_sides(t) || !pays(t)) return false;
    choose_blocks(t);
    return true;
}
