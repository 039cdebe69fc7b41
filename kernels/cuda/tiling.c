/* Cutting a group of axes into tiles. Kernels know one general form of tile; which one suits the strides is
 * decided here. */
#include "kernels/cuda/launch.h"
#include <stdlib.h>
#include <string.h>

enum {
    SECTOR_BYTES = 32, /* the least that the memory moves */
    LIGHT_COST = 16,
    SHORTEST_SEPARATE_ROW = 16,
    LONGEST_STENCIL_ROW = 65536
};

/* The group, with what has been decided about it. Axes are numbered within the group. */
typedef struct cutter {
    const kg_cuda_launch *launch;
    const kg_space *space;
    const kg_extent *extents;
    int first, rank, streams;
    kg_cut cut;
    int item_axis, pack_axis;
    int crossing;          /* the fastest axis of some transposed stream, or -1 */
    int64_t crossing_size; /* of its elements */
    bool adjacent;         /* a pack's items are neighbours, not a row of lanes apart */
    int lane_bits[KG_MAX_SPACE_AXES];
} cutter;

kg_cuda_divisor kg_divisor(uint32_t value) {
    int shift = kg_log2(value);
    uint64_t excess = (UINT64_C(1) << shift) - value;
    uint32_t magic = value && excess ? (uint32_t)((excess << 32) / value + 1) : 0;
    return (kg_cuda_divisor){value, magic, (uint32_t)shift};
}

/* Whether packs of `items` elements of `size` bytes are contiguous along `axis`, and all aligned. */
static bool forms_packs(const kg_space *space, const kg_space_stream *s, int64_t size, int axis, int items) {
    if (items > 1 && s->strides[axis] != size) return false;
    int64_t bytes = size * items, offsets = s->base;
    for (int a = 0; a < space->outer_rank + space->inner_rank; a++)
        if (a != axis || items == 1) offsets |= s->strides[a];
    return (offsets & (kg_least(bytes & -bytes, KG_CUDA_PACK_BYTES) - 1)) == 0;
}

bool kg_stream_packs(const kg_space *space, int stream, int axis, int items) {
    return forms_packs(space, &space->streams[stream], space->streams[stream].size, axis, items);
}

/* Whether two accesses are of one family, as docs/stages.md defines it. */
static bool related(const kg_cuda_launch *launch, const kg_stream_def *a, const kg_stream_def *b) {
    if (a->operand != b->operand || a->kind != b->kind) return false;
    int axes = launch->stage->outer_rank + launch->stage->inner_rank;
    for (int i = 0; i < launch->call->variant->operands[a->operand].rank * axes; i++)
        if (a->steps[i] != b->steps[i]) return false;
    return true;
}

uint64_t kg_woven_streams(const kg_cuda_launch *launch, int axis) {
    const kg_space *space = &launch->space;
    const kg_stream_def *defs = launch->stage->streams;
    uint64_t woven = 0;
    for (uint64_t left = launch->shape->weavable, family; left; left &= ~family) {
        int first = __builtin_ctzll(left);
        const kg_space_stream *leader = &space->streams[first];
        int64_t bytes = 0;
        bool follow = true;
        family = 0;
        for (int k = first; k < space->stream_count; k++) {
            if (!(left >> k & 1) || !related(launch, &defs[first], &defs[k])) continue;
            const kg_space_stream *s = &space->streams[k];
            follow &= s->base == leader->base + bytes;
            bytes += s->size;
            family |= UINT64_C(1) << k;
        }
        if (follow && forms_packs(space, leader, bytes, axis, launch->shape->items)) woven |= family;
    }
    return woven;
}

/* An axis along which a stream is contiguous while the fastest axis strides through it, or -1. */
static int crossing_axis(const cutter *c, int stream) {
    const kg_space_stream *s = &c->space->streams[stream];
    const int64_t *strides = s->strides + c->first;
    if (s->size == 0 || s->size > SECTOR_BYTES / 2 || llabs(strides[c->rank - 1]) < SECTOR_BYTES) return -1;
    for (int a = c->rank - 2; a >= 0; a--)
        if (llabs(strides[a]) == s->size) return a;
    return -1;
}

/* Whether every stream that is not crossed is contiguous, interleaved or constant along the fastest axis. */
static bool suits_packs(const cutter *c) {
    int last = c->first + c->rank - 1;
    if (c->launch->shape->has_taps || (c->rank > 1 && c->space->axes[last].room < c->cut.items)) return false;
    uint64_t woven = kg_woven_streams(c->launch, last);
    for (int k = 0; k < c->streams; k++) {
        const kg_space_stream *s = &c->space->streams[k];
        if (s->size && s->strides[last] && !(woven >> k & 1) &&
            !kg_stream_packs(c->space, k, last, c->cut.items) && crossing_axis(c, k) < 0)
            return false;
    }
    return true;
}

/* Without packs, a thread goes down a column: a stencil's taps then meet in the cache, and a short row needs
 * no items of its own. */
static int column_axis(const cutter *c) {
    int last = c->rank - 1;
    if (c->extents[last].room <= LONGEST_STENCIL_ROW)
        for (int a = last - 1; a >= 0; a--)
            if (c->extents[a].room >= 2 * (int64_t)c->cut.items * c->cut.packs) return a;
    return last;
}

/* How many threads it would take to cover an axis with one pack each. */
static int64_t lanes_needed(const cutter *c, int a) {
    return kg_shift_up(c->extents[a].room, a == c->item_axis ? kg_log2(c->cut.items) : 0);
}

static bool leaves_lanes_idle(int64_t needed, int bits) {
    return (kg_shift_up(needed, bits) << bits) - needed > needed / 8;
}

/* Narrow strips of unaligned rows leave sectors half written, which costs a light body more than idle lanes
 * do. */
static bool keeps_rows_whole(const cutter *c) {
    const kg_stage *stage = c->launch->stage;
    if (c->adjacent || stage->kind != KG_STAGE_MAP || stage->cost > LIGHT_COST) return false;
    for (int k = 0; k < stage->capture_count; k++)
        if (stage->captures[k].kind == KG_CAPTURE_VIEW) return false;
    return true;
}

/* The lanes along the fastest axis, where a stream of `size` bytes crosses it. Single elements need more of
 * them to fill their cache lines, and narrow ones need the rest for the other axis. */
static int transposed_lane_bits(const cutter *c, int64_t size) {
    return c->adjacent ? (size == 1 ? 2 : 3) : (size < 4 ? 4 : 5);
}

/* From the fastest axis up. The slowest takes whatever is left. */
static void deal_lanes(cutter *c) {
    /* A row gives up lanes that it would leave idle, down to so many. */
    int left = c->cut.bits, fewest = c->adjacent ? 3 : 4, crossing = c->crossing;
    memset(c->lane_bits, 0, sizeof c->lane_bits);
    if (crossing >= 0) {
        fewest = transposed_lane_bits(c, c->crossing_size);
        int across = kg_fewer_bits(fewest, kg_log2(lanes_needed(c, c->rank - 1)));
        c->lane_bits[crossing] = kg_fewer_bits(left - across, kg_log2(lanes_needed(c, crossing)));
        left -= c->lane_bits[crossing];
    }
    for (int a = c->rank - 1; a > 0; a--) {
        if (a == crossing) continue;
        int64_t needed = lanes_needed(c, a);
        int bits = kg_fewer_bits(left, kg_log2(needed));
        bool can_yield = !c->cut.ordered && (crossing >= 0 || !keeps_rows_whole(c)) &&
                         c->space->axes[c->first + a - 1].room >= 32;
        while (can_yield && bits > fewest && leaves_lanes_idle(needed, bits)) bits--;
        c->lane_bits[a] = bits;
        left -= bits;
    }
    c->lane_bits[0] += left;
}

/* The fastest axis that has tiles enough to share among a thread's packs. */
static int choose_pack_axis(const cutter *c) {
    int longest = 0;
    int64_t most = 0;
    for (int a = c->rank - 1; a >= 0; a--) {
        if (a == c->rank - 1 && c->launch->shape->separable) continue;
        int64_t tiles = kg_shift_up(lanes_needed(c, a), c->lane_bits[a]);
        if (c->cut.ordered ? tiles > 1 : !leaves_lanes_idle(tiles, kg_log2(c->cut.packs))) return a;
        if (tiles >= most) most = tiles, longest = a;
    }
    return longest;
}

static void find_crossing(cutter *c) {
    c->crossing = -1;
    if (c->rank == 1 || c->cut.ordered || c->cut.bits < KG_CUDA_WARP_BITS) return;
    for (int k = 0; k < c->streams && c->crossing < 0; k++) {
        c->crossing = crossing_axis(c, k);
        c->crossing_size = c->space->streams[k].size;
    }
}

static void decide(cutter *c) {
    find_crossing(c);
    int last = c->rank - 1, crossing = c->crossing;
    bool scans = c->launch->stage->kind == KG_STAGE_SCAN;
    c->adjacent = (c->cut.ordered && !scans) || c->cut.items == 1 || suits_packs(c);
    bool separates = c->launch->shape->separable && c->extents[last].room >= SHORTEST_SEPARATE_ROW;
    bool columns = !c->adjacent && crossing < 0 && !separates;
    c->item_axis = c->cut.items == 1 ? -1 : columns ? column_axis(c) : last;
    deal_lanes(c);
    if (c->cut.packs == 1)
        c->pack_axis = -1;
    else if (crossing >= 0 || last == 0)
        c->pack_axis = last ? crossing : 0;
    else
        c->pack_axis = columns && c->item_axis != last ? c->item_axis : choose_pack_axis(c);
}

void kg_cut_group(kg_cuda_launch *launch, kg_cut cut) {
    const kg_space *space = &launch->space;
    const kg_stage *stage = launch->stage;
    cutter c;
    c.launch = launch;
    c.space = space;
    c.first = cut.inner ? space->outer_rank : 0;
    c.rank = cut.inner ? space->inner_rank : space->outer_rank;
    c.extents = space->axes + c.first;
    c.streams = cut.inner && stage->kind == KG_STAGE_SCAN ? space->stream_count
                                                          : stage->load_count + stage->store_count;
    c.cut = cut;
    decide(&c);

    kg_cuda_tiling *t = cut.inner ? &launch->plan.inner : &launch->plan.outer;
    *t = (kg_cuda_tiling){.rank = c.rank, .item_axis = c.item_axis, .pack_axis = c.pack_axis};
    int64_t tiles = 1;
    for (int a = c.rank - 1, shift = cut.first_bit; a >= 0; shift += c.lane_bits[a--]) {
        int span_bits = c.lane_bits[a];
        if (a == c.item_axis) {
            t->item_bits = c.adjacent ? 0 : span_bits;
            span_bits += kg_log2(cut.items);
        }
        if (a == c.pack_axis) {
            t->pack_bits = span_bits;
            span_bits += kg_log2(cut.packs);
        }
        int64_t along = kg_shift_up(c.extents[a].room, span_bits);
        launch->axes[c.first + a] = (kg_cuda_axis){
            .extent = c.extents[a],
            .tiles = kg_divisor(a > 0 ? (uint32_t)kg_least(along, KG_MOST_TILES) : 1),
            .span_bits = (uint32_t)span_bits,
            .full_tiles = c.extents[a].count ? 0 : (uint32_t)(c.extents[a].room >> span_bits),
            .lane_shift = (uint32_t)shift,
            .lane_mask = (1u << c.lane_bits[a]) - 1,
            .lane_step = a == c.item_axis && c.adjacent ? (uint32_t)cut.items : 1,
        };
        t->tiles_per_slice = (uint32_t)tiles;
        tiles = kg_length_product(tiles, along);
    }
    t->tiles = (uint32_t)tiles;
    launch->too_large |= tiles > KG_MOST_TILES;
    t->item_reach = (cut.items - 1) << t->item_bits;
    t->pack_reach = (cut.packs - 1) << t->pack_bits;
    if (c.item_axis == c.pack_axis) t->item_reach += t->pack_reach;
}
