/* Chooses the tile for a group of axes from the real strides, so that accesses coalesce.
 * kgen/kernel/cuda/tiling.h has the general form.
 *
 * If the operands are contiguous and aligned, a thread's lanes are adjacent, and move as vectors. Otherwise
 * they are striped across the threads, and move as scalars; with several rows, as in a stencil, they go down
 * a column. With a transposed operand the tile is nearly square, so that every operand uses whole cache
 * lines. Where tiles with sides that are powers of 2 would leave many threads idle, a map is cut flat: the
 * threads are numbered through the whole space, and each divides its own number to find its indices. */
#include "kernels/cuda/launch.h"
#include <stdlib.h>
#include <string.h>

enum {
    SECTOR_BYTES = 32,          /* the smallest transfer from DRAM */
    LIGHT_COST = 16,            /* a body of so few operations is bound by memory */
    SHORTEST_SEPARATE_ROW = 16, /* for which lanes lie along a separable or gathered row */
    SHORTEST_WASTEFUL_ROW = 128,
    STRIP_THREAD_BITS = 4,      /* log2 of the fewest threads side by side that load scalars */
    SHORTEST_SHIFTED_ROW = 32,  /* for which a stencil of bytes has adjacent lanes */
    LONGEST_STENCIL_ROW = 65536 /* for which a thread goes down a column */
};

/* The group, with what has been decided about it. Axes are numbered within the group. */
typedef struct cutter {
    const kg_cuda_launch *launch;
    const kg_space *space;
    const kg_extent *extents;
    int first, rank, accesses;
    kg_cut cut;
    int lane_axis, vector_axis;
    int transposed;          /* the contiguous axis of a transposed access, or -1 */
    int64_t transposed_size; /* of its elements */
    bool adjacent;           /* a vector's lanes are adjacent, not striped across the threads */
    bool shifts_words;
    int axis_thread_bits[KG_MAX_SPACE_AXES];
} cutter;

kg_cuda_divisor kg_divisor(uint32_t value) {
    int shift = kg_log2(value);
    uint64_t excess = (UINT64_C(1) << shift) - value;
    uint32_t magic = value && excess ? (uint32_t)((excess << 32) / value + 1) : 0;
    return (kg_cuda_divisor){value, magic, (uint32_t)shift};
}

/* Whether vectors of `lanes` elements of `size` bytes are contiguous along `axis`, and all aligned. */
static bool forms_vectors(const kg_space *space, const kg_space_access *s, int64_t size, int axis,
                          int lanes) {
    if (lanes > 1 && s->strides[axis] != size) return false;
    int64_t bytes = size * lanes, offsets = s->base;
    for (int a = 0; a < space->outer_rank + space->inner_rank; a++)
        if (a != axis || lanes == 1) offsets |= s->strides[a];
    return (offsets & (kg_min(bytes & -bytes, KG_CUDA_VECTOR_BYTES) - 1)) == 0;
}

kg_vector_groups kg_find_vectors(const kg_cuda_launch *launch, int first, int end, int axis, int lanes) {
    const kg_space *space = &launch->space;
    uint64_t seen = 0, scattered = 0, apart = 0;
    for (int k = first; k < end; k++) {
        const kg_space_access *s = &space->accesses[k];
        kg_cuda_access access = launch->kernels->accesses[k];
        uint64_t bit = s->size ? KG_CUDA_GROUP_BIT(access.group) : 0;
        seen |= bit;
        if (!bit || !forms_vectors(space, s, s->size, axis, lanes)) scattered |= bit;
        if (!access.record ||
            (access.rank ? s->base != space->accesses[access.first].base + access.rank * s->size
                         : !forms_vectors(space, s, access.record * s->size, axis, lanes)))
            apart |= bit;
    }
    return (kg_vector_groups){seen & ~scattered, seen & ~apart};
}

static bool needs_scalars(const kg_cuda_launch *launch, kg_vector_groups found, int access, int axis) {
    const kg_space_access *s = &launch->space.accesses[access];
    uint64_t bit = KG_CUDA_GROUP_BIT(launch->kernels->accesses[access].group);
    return s->size && s->strides[axis] && !((found.vectorised | found.interleaved) & bit);
}

bool kg_moves_vectors(const kg_cuda_launch *launch, int accesses, int axis, int lanes) {
    kg_vector_groups found = kg_find_vectors(launch, 0, accesses, axis, lanes);
    for (int k = 0; k < accesses; k++)
        if (needs_scalars(launch, found, k, axis)) return false;
    return true;
}

/* If an access is transposed, which is to say strided along the last axis and contiguous along another, that
 * other axis; else -1. */
static int transposed_axis(const cutter *c, int access) {
    const kg_space_access *s = &c->space->accesses[access];
    const int64_t *strides = s->strides + c->first;
    if (s->size == 0 || s->size > SECTOR_BYTES / 2 || llabs(strides[c->rank - 1]) < SECTOR_BYTES) return -1;
    for (int a = c->rank - 2; a >= 0; a--)
        if (llabs(strides[a]) == s->size) return a;
    return -1;
}

/* Whether the array starts and ends at a word's edge, so that no word with one of its elements reaches
 * outside it. */
static bool fills_its_words(const kg_call *call, int index) {
    const kg_operand_def *def = &call->variant->operands[index];
    const kg_operand *view = &call->operands[index];
    uint64_t ends[2] = {(uintptr_t)view->data, (uintptr_t)view->data + (uint64_t)view->size};
    for (int b = 0; def->batched && b < call->batch_rank; b++)
        ends[view->batch_strides[b] > 0] +=
            (uint64_t)(call->batch_shape[b] - 1) * (uint64_t)view->batch_strides[b] * (uint64_t)view->size;
    for (int d = 0; d < def->rank; d++)
        ends[view->strides[d] > 0] += (uint64_t)(call->lengths[def->lengths[d]].capacity - 1) *
                                      (uint64_t)view->strides[d] * (uint64_t)view->size;
    return (ends[0] | ends[1]) % sizeof(uint32_t) == 0;
}

/* Whether every access is contiguous along the last axis, and that is long enough to waste few lanes. */
static bool suits_shifted_words(const cutter *c) {
    int last = c->first + c->rank - 1;
    if (!c->launch->shape->shifts_words || c->space->axes[last].count ||
        c->space->axes[last].capacity < SHORTEST_SHIFTED_ROW)
        return false;
    for (int k = 0; k < c->accesses; k++) {
        const kg_space_access *s = &c->space->accesses[k];
        if (c->launch->kernels->accesses[k].moves && s->strides[last] != s->size) return false;
        const kg_access_def *access = &c->launch->stage->accesses[k];
        if (access->kind == KG_ACCESS_LOAD && !fills_its_words(c->launch->call, access->operand))
            return false;
    }
    return true;
}

/* Whether every access that is not transposed is contiguous, interleaved or broadcast along the last axis. */
static bool suits_vectors(const cutter *c) {
    int last = c->first + c->rank - 1;
    if (c->launch->shape->has_taps || (c->rank > 1 && c->space->axes[last].capacity < c->cut.lanes))
        return false;
    kg_vector_groups found = kg_find_vectors(c->launch, 0, c->accesses, last, c->cut.lanes);
    for (int k = 0; k < c->accesses; k++)
        if (needs_scalars(c->launch, found, k, last) && transposed_axis(c, k) < 0) return false;
    return true;
}

/* The axis for lanes that do not form vectors. Going down a column, a stencil's taps hit the cache, and a
 * short row wastes no lanes. */
static int column_axis(const cutter *c) {
    int last = c->rank - 1;
    if (c->extents[last].capacity <= LONGEST_STENCIL_ROW)
        for (int a = last - 1; a >= 0; a--)
            if (c->extents[a].capacity >= 2 * (int64_t)c->cut.lanes * c->cut.vectors) return a;
    return last;
}

/* How many threads it would take to cover an axis with their lanes, and their vectors if those are placed
 * already. */
static int64_t threads_needed(const cutter *c, int a) {
    int elements = (a == c->lane_axis ? c->cut.lanes : 1) * (a == c->vector_axis ? c->cut.vectors : 1);
    return kg_ceil_shift(c->extents[a].capacity, kg_log2(elements));
}

static bool leaves_threads_idle(int64_t needed, int bits) {
    return (kg_ceil_shift(needed, bits) << bits) - needed > needed / 8;
}

/* Narrow strips of unaligned rows leave sectors half written, which costs a cheap body more than idle threads
 * do. */
static bool keeps_rows_whole(const cutter *c) {
    const kg_stage *stage = c->launch->stage;
    if (c->adjacent || stage->kind != KG_STAGE_MAP || stage->cost > LIGHT_COST) return false;
    for (int k = 0; k < stage->capture_count; k++)
        if (stage->captures[k].kind == KG_CAPTURE_VIEW) return false;
    return true;
}

/* log2 of the threads along the last axis, if an access with elements of `size` bytes is transposed. Scalar
 * accesses need more threads than vectors to fill a cache line; narrow elements need more on the other
 * axis. */
static int transposed_thread_bits(const cutter *c, int64_t size) {
    return c->adjacent ? (size == 1 ? 2 : 3) : (size < 4 ? 4 : 5);
}

/* Assigns the bits of the thread index to the axes, from the fastest up. The slowest takes the rest. */
static void partition_threads(cutter *c) {
    /* An axis gives up bits that would leave threads idle, but keeps at least `min_bits`. */
    int left = c->cut.bits, min_bits = c->adjacent ? 3 : STRIP_THREAD_BITS, transposed = c->transposed;
    memset(c->axis_thread_bits, 0, sizeof c->axis_thread_bits);
    if (transposed >= 0) {
        min_bits = transposed_thread_bits(c, c->transposed_size);
        int across = kg_min_int(min_bits, kg_log2(threads_needed(c, c->rank - 1)));
        c->axis_thread_bits[transposed] = kg_min_int(left - across, kg_log2(threads_needed(c, transposed)));
        left -= c->axis_thread_bits[transposed];
    }
    for (int a = c->rank - 1; a > 0; a--) {
        if (a == transposed) continue;
        int64_t needed = threads_needed(c, a);
        int bits = kg_min_int(left - (a == c->rank - 1 ? c->cut.spared_bits : 0), kg_log2(needed));
        bool can_yield = !c->cut.ordered && (transposed >= 0 || !keeps_rows_whole(c)) &&
                         c->space->axes[c->first + a - 1].capacity >= 32;
        while (can_yield && bits > min_bits && leaves_threads_idle(needed, bits)) bits--;
        c->axis_thread_bits[a] = bits;
        left -= bits;
    }
    c->axis_thread_bits[0] += left;
}

/* The fastest axis with enough tiles to fill a thread's vectors. */
static int choose_vector_axis(const cutter *c) {
    int longest = 0;
    int64_t max = 0;
    for (int a = c->rank - 1; a >= 0; a--) {
        if (a == c->rank - 1 && c->launch->shape->separable &&
            c->space->outer_size / c->extents[a].capacity >= c->cut.vectors)
            continue;
        int64_t tiles = kg_ceil_shift(threads_needed(c, a), c->axis_thread_bits[a]);
        if (c->cut.ordered ? tiles > 1 : !leaves_threads_idle(tiles, kg_log2(c->cut.vectors))) return a;
        if (tiles >= max) max = tiles, longest = a;
    }
    return longest;
}

static void find_transposed(cutter *c) {
    c->transposed = -1;
    if (c->rank == 1 || c->cut.ordered || c->cut.bits < KG_CUDA_WARP_BITS) return;
    for (int k = 0; k < c->accesses && c->transposed < 0; k++) {
        c->transposed = transposed_axis(c, k);
        c->transposed_size = c->space->accesses[k].size;
    }
    /* A last axis too short for the lanes leaves the threads to the next one anyway. */
    if (c->transposed == c->rank - 2 && c->extents[c->rank - 1].capacity < c->cut.lanes) c->transposed = -1;
}

/* Whether lanes along the last axis would share one gathered row. A map gives that up for a long row that
 * fills their strips badly, since strips of columns are narrower. */
static bool shares_keys(const cutter *c) {
    const kg_stage *stage = c->launch->stage;
    int64_t length = c->extents[c->rank - 1].capacity;
    bool wastes = stage->kind == KG_STAGE_MAP && length >= SHORTEST_WASTEFUL_ROW &&
                  leaves_threads_idle(length, STRIP_THREAD_BITS + kg_log2(c->cut.lanes));
    return stage->row_count && !wastes && !kg_keys_move(stage, c->space, c->first + c->rank - 1);
}

/* An axis for `count` elements of each thread of a flat cut, or -1. The faster axes must fill a warp, so that
 * its accesses coalesce. */
static int flat_axis(const cutter *c, int count) {
    int64_t faster = 1;
    for (int a = c->rank - 1; a >= 0; a--) {
        int64_t needed = threads_needed(c, a);
        if (faster >= 1 << KG_CUDA_WARP_BITS && !leaves_threads_idle(needed, kg_log2(count))) return a;
        faster = kg_length_product(faster, needed);
    }
    return -1;
}

static bool decide_flat(cutter *c) {
    c->lane_axis = c->vector_axis = -1;
    c->shifts_words = suits_shifted_words(c);
    c->adjacent = c->shifts_words || suits_vectors(c);
    if (c->cut.lanes > 1) c->lane_axis = c->adjacent ? c->rank - 1 : flat_axis(c, c->cut.lanes);
    if (c->cut.vectors > 1) c->vector_axis = flat_axis(c, c->cut.vectors);
    memset(c->axis_thread_bits, 0, sizeof c->axis_thread_bits);
    return (c->cut.lanes == 1 || c->lane_axis >= 0) && (c->cut.vectors == 1 || c->vector_axis >= 0);
}

static void decide(cutter *c) {
    find_transposed(c);
    int last = c->rank - 1, transposed = c->transposed;
    bool scans = c->launch->stage->kind == KG_STAGE_SCAN;
    bool shifts = c->shifts_words = suits_shifted_words(c);
    c->adjacent = shifts || c->cut.adjacent || (c->cut.ordered && !scans) || c->cut.lanes == 1 ||
                  (!c->cut.striped && suits_vectors(c));
    bool separates =
        (c->launch->shape->separable || shares_keys(c)) && c->extents[last].capacity >= SHORTEST_SEPARATE_ROW;
    bool columns = !c->adjacent && transposed < 0 && !separates;
    c->lane_axis = c->cut.lanes == 1 ? -1 : columns ? column_axis(c) : last;
    c->vector_axis = c->cut.vectors == 1                ? -1
                     : transposed >= 0                  ? transposed
                     : columns && c->lane_axis != last  ? c->lane_axis
                     : shifts && column_axis(c) != last ? column_axis(c)
                                                        : -1;
    partition_threads(c);
    if (c->cut.vectors > 1 && c->vector_axis < 0) c->vector_axis = last ? choose_vector_axis(c) : 0;
}

static void begin_cut(cutter *c, const kg_cuda_launch *launch, kg_cut cut) {
    const kg_space *space = &launch->space;
    const kg_stage *stage = launch->stage;
    c->launch = launch;
    c->space = space;
    c->first = cut.inner ? space->outer_rank : 0;
    c->rank = cut.inner ? space->inner_rank : space->outer_rank;
    c->extents = space->axes + c->first;
    c->accesses = cut.inner && stage->kind == KG_STAGE_SCAN ? space->access_count
                                                            : stage->load_count + stage->store_count;
    c->cut = cut;
}

bool kg_can_cut_flat(const kg_cuda_launch *launch) {
    const kg_cuda_shape *shape = launch->shape;
    cutter c;
    begin_cut(&c, launch,
              (kg_cut){.bits = shape->thread_bits, .vectors = shape->vectors, .lanes = shape->lanes});
    find_transposed(&c);
    return shape->leaps && c.transposed < 0 && decide_flat(&c) &&
           (c.adjacent || !(shape->separable || shares_keys(&c)));
}

void kg_cut_group(kg_cuda_launch *launch, kg_cut cut) {
    cutter c;
    begin_cut(&c, launch, cut);
    if (cut.flat)
        decide_flat(&c);
    else
        decide(&c);

    kg_cuda_tiling *t = cut.inner ? &launch->plan.inner : &launch->plan.outer;
    *t = (kg_cuda_tiling){
        .rank = c.rank, .lane_axis = (int16_t)c.lane_axis, .vector_axis = (int16_t)c.vector_axis};
    int64_t tiles = 1;
    for (int a = c.rank - 1, shift = cut.first_bit; a >= 0; shift += c.axis_thread_bits[a--]) {
        int span_bits = c.axis_thread_bits[a];
        if (a == c.lane_axis) {
            t->lane_bits = c.adjacent ? 0 : span_bits;
            span_bits += kg_log2(cut.lanes);
        }
        if (a == c.vector_axis) {
            t->vector_bits = span_bits;
            span_bits += kg_log2(cut.vectors);
        }
        int64_t along = kg_ceil_shift(c.extents[a].capacity, span_bits);
        launch->axes[c.first + a] = (kg_cuda_axis){
            .extent = c.extents[a],
            .tiles = kg_divisor(a > 0 ? (uint32_t)kg_min(along, KG_MAX_TILES) : 1),
            .span_bits = (uint32_t)span_bits,
            .full_tiles = c.extents[a].count ? 0 : (uint32_t)(c.extents[a].capacity >> span_bits),
            .thread_shift = (uint32_t)shift,
            .thread_mask = (1u << c.axis_thread_bits[a]) - 1,
            .thread_step = a == c.lane_axis && c.adjacent ? (uint32_t)cut.lanes : 1,
        };
        t->tiles_per_slice = (uint32_t)tiles;
        tiles = kg_length_product(tiles, along);
    }
    t->tiles = (uint32_t)tiles;
    launch->plan.shifts_words = c.shifts_words;
    if (cut.lanes > 1) launch->lanes = cut.lanes;
    launch->too_large |= tiles > KG_MAX_TILES;
    t->lane_reach = (cut.lanes - 1) << t->lane_bits;
    t->vector_reach = (cut.vectors - 1) << t->vector_bits;
    if (c.lane_axis == c.vector_axis) t->lane_reach += t->vector_reach;
}
