/* Decides whether a call runs in slices, and cuts them. See slices.h. */
#include "kernels/cpu/slices.h"
#include <stdlib.h>

enum {
    LARGEST_CACHED = 1 << 20, /* bytes */
    SHORTEST_RUN = 1024,      /* bytes of adjacent memory that a slice must use, if the whole does */
    /* One thread takes a whole slice, so large slices must be enough to occupy many threads. */
    FEWEST_SLICES = 4,
    FEWEST_LARGE_SLICES = 64,

    /* Of passes along the same rows, in elements. */
    SLICE_ELEMENTS = 16 << 10,
    LONG_ROW = 64 << 10,
    LONGEST_ROW = 1 << 20,

    /* Of a chain. */
    SLICE_BYTES = 192 << 10, /* of the arrays that its passes share */
    FEWEST_CHAINED_SLICES = 16,
    ROUND_STEP = 48, /* whole vectors, and whole panels of a contraction */
    /* What a slice wastes along an axis is counted as a halo. A side is at least this many times its halo. */
    SIDE_OVER_HALO = 4,
    CONTIGUOUS_HALO = 96, /* for starting each loop, and each stream of memory */
    PACKING_HALO = 48,    /* for packing again the operands that ignore the axis */
    /* With more terms than this for each shared byte, contractions hardly wait for memory. */
    MOST_TERMS = 256
};

/* ---- Slices. */

kg_slice_place kg_slice_at(const kg_slicing *plan, int64_t number) {
    kg_slice_place slice = {0};
    for (int a = plan->rank - 1; a >= 0; a--) {
        int64_t count = kg_divide_up(plan->lengths[a], plan->steps[a]);
        slice.begin[a] = number % count * plan->steps[a];
        slice.length[a] = kg_min(plan->steps[a], plan->lengths[a] - slice.begin[a]);
        number /= count;
    }
    return slice;
}

void kg_narrow_batch(const kg_slicing *plan, const kg_slice_place *slice, kg_call *copy) {
    if (plan->batch_rank) copy->batch.capacity = 1;
    for (int b = 0; b < plan->batch_rank; b++)
        copy->batch.capacity *= copy->batch_shape[b] = slice->length[b];
}

kg_box kg_box_of(const kg_slicing *plan, const kg_slice_place *slice, int pass) {
    const kg_stage *stage = kg_general_stage(&plan->passes[pass]);
    kg_box box;
    for (int a = 0, row = plan->batch_rank; a < stage->outer_rank + stage->inner_rank; a++, row++) {
        box.begin[a] = 0;
        box.end[a] = kg_call_extent(plan->call, stage->axes[a]).capacity;
        if (row >= plan->rank) continue;
        kg_halo halo = kg_halo_of(plan, pass, a);
        box.end[a] = kg_min(box.end[a], slice->begin[row] + slice->length[row] + halo.after);
        box.begin[a] = kg_min(box.end[a], kg_max(0, slice->begin[row] - halo.before));
    }
    return box;
}

static int64_t slice_count(const kg_slicing *plan) {
    int64_t count = 1;
    for (int a = 0; a < plan->rank; a++)
        count = kg_length_product(count, kg_divide_up(plan->lengths[a], plan->steps[a]));
    return count;
}

/* ---- What the passes do. */

/* Whether a stage does the same to a batch element wherever it lies. */
static bool can_be_sliced(const kg_plan_node *pass) {
    if (pass->kind == KG_PLAN_CHOICE)
        return can_be_sliced(&pass->children[KG_PREFERRED]) && can_be_sliced(&pass->children[KG_FALLBACK]);
    const kg_stage *stage = pass->stage;
    for (int s = 0; s < kg_access_count(stage); s++)
        if (stage->accesses[s].kind == KG_ACCESS_BATCH_INDEX) return false;
    for (int c = 0; c < stage->capture_count; c++)
        if (stage->captures[c].kind == KG_CAPTURE_BATCH) return false;
    return true;
}

int kg_producer_of(const kg_slicing *plan, int operand) {
    for (int p = 0;; p++) {
        const kg_stage *stage = kg_general_stage(&plan->passes[p]);
        for (int s = stage->load_count; s < kg_access_count(stage); s++)
            if (stage->accesses[s].kind == KG_ACCESS_STORE && stage->accesses[s].operand == operand) return p;
    }
}

static int64_t whole_bytes(const kg_call *call, int operand) {
    const kg_operand *array = &call->operands[operand];
    int64_t bytes = kg_length_product(kg_operand_capacity(call, operand), array->size);
    for (int b = 0; b < call->batch_rank; b++)
        if (array->batch_strides[b]) bytes = kg_length_product(bytes, call->batch_shape[b]);
    return bytes;
}

uint32_t kg_large_loads(const kg_call *call, const kg_stage *stage) {
    uint32_t loaded = 0;
    for (const kg_access_def *def = stage->accesses; def < stage->accesses + stage->load_count; def++)
        if (def->kind == KG_ACCESS_LOAD && def->operand < call->op->parameter_count &&
            whole_bytes(call, def->operand) > LARGEST_CACHED)
            loaded |= UINT32_C(1) << def->operand;
    return loaded;
}

/* Along an axis of the array, for each step along one of the stage's. */
static int64_t step_of(const kg_call *call, const kg_stage *stage, const kg_access_def *def, int d,
                       int axis) {
    return call->lengths[def->step_slots[d * (stage->outer_rank + stage->inner_rank) + axis]].capacity;
}

/* ---- Halos. */

static int64_t as_width(__int128 width) {
    return width < 0 ? 0 : width > KG_MAX_LENGTH ? KG_MAX_LENGTH : (int64_t)width;
}

/* Widens a producer's halo by the window that a consumer's load moves over. */
static void add_window(kg_slicing *plan, int consumer, const kg_stage *stage, const kg_access_def *load) {
    kg_halo *halos = plan->halos[kg_producer_of(plan, load->operand)];
    for (int d = 0; d < plan->choice->sliced_axes; d++) {
        __int128 first = plan->call->lengths[load->start[d]].capacity, last = first;
        for (int a = stage->outer_rank; a < stage->outer_rank + stage->inner_rank; a++) {
            int64_t steps = kg_max(0, plan->call->lengths[stage->axes[a]].capacity - 1);
            __int128 span = (__int128)step_of(plan->call, stage, load, d, a) * steps;
            *(span < 0 ? &first : &last) += span;
        }
        kg_halo own = plan->halos[consumer][d];
        halos[d].before = kg_max(halos[d].before, own.before + as_width(-first));
        halos[d].after = kg_max(halos[d].after, own.after + as_width(last));
    }
}

/* A gather may be anywhere between the consumer's own index and its windows. */
static void add_own_index(kg_slicing *plan, int consumer, int operand) {
    kg_halo *halos = plan->halos[kg_producer_of(plan, operand)];
    for (int d = 0; d < plan->choice->sliced_axes; d++) {
        halos[d].before = kg_max(halos[d].before, plan->halos[consumer][d].before);
        halos[d].after = kg_max(halos[d].after, plan->halos[consumer][d].after);
    }
}

static void add_reads(kg_slicing *plan, int consumer, const kg_plan_node *version) {
    for (int c = 0; c < version->child_count; c++) add_reads(plan, consumer, &version->children[c]);
    const kg_stage *stage = version->stage;
    for (int t = 0; stage && t < plan->choice->slot_count; t++) {
        int operand = plan->choice->slots[t];
        for (const kg_access_def *def = stage->accesses; def < stage->accesses + kg_access_count(stage);
             def++)
            if (def->kind == KG_ACCESS_LOAD && def->operand == operand)
                add_window(plan, consumer, stage, def);
        for (int c = 0; c < stage->capture_count; c++)
            if (stage->captures[c].kind == KG_CAPTURE_VIEW && stage->captures[c].index == operand)
                add_own_index(plan, consumer, operand);
    }
}

/* The slices cover as much of each axis as makes every pass compute all of its own. */
static void list_axes(kg_slicing *plan) {
    const kg_call *call = plan->call;
    plan->batch_rank = kg_general_stage(plan->passes)->batch == KG_BATCH_OUTER ? call->batch_rank : 0;
    plan->rank = plan->batch_rank + plan->choice->sliced_axes;
    for (int b = 0; b < plan->batch_rank; b++) plan->steps[b] = plan->lengths[b] = call->batch_shape[b];
    for (int a = 0; a < plan->choice->sliced_axes; a++) {
        int64_t length = 1;
        for (int p = 0; p < plan->pass_count; p++)
            length =
                kg_max(length, kg_call_extent(call, kg_general_stage(&plan->passes[p])->axes[a]).capacity -
                                   kg_halo_of(plan, p, a).after);
        plan->steps[plan->batch_rank + a] = plan->lengths[plan->batch_rank + a] = length;
    }
}

/* ---- Passes along the same rows. A slice is a run of whole rows. */

static bool cut_rows(kg_slicing *plan, int64_t largest) {
    int64_t rows = 1;
    for (int a = 0; a < plan->rank; a++) rows = kg_length_product(rows, plan->lengths[a]);
    if (rows < FEWEST_SLICES || rows > largest) return false;
    int64_t row = largest / rows;
    if (row > (rows < FEWEST_LARGE_SLICES ? LONG_ROW : LONGEST_ROW)) return false;

    int64_t wanted = kg_max(1, SLICE_ELEMENTS / row);
    for (int a = plan->rank - 1; a >= 0; a--) {
        int64_t step = kg_min(kg_max(1, wanted), plan->lengths[a]);
        /* Whole cache lines and vectors, if the rows are short and a slice has many. */
        if (step < plan->lengths[a] && step >= 4 * (int64_t)KG_CACHE_LINE) step -= step % KG_CACHE_LINE;
        plan->steps[a] = step;
        wanted /= plan->lengths[a];
    }
    return true;
}

/* ---- Chains. */

/* An output that is an input's very view would be overwritten while another slice still needs it. */
static bool works_in_place(const kg_call *call) {
    for (int out = 0; out < call->op->parameter_count; out++)
        for (uint32_t inputs = call->variant->operands[out].in_place; inputs; inputs &= inputs - 1)
            if (call->operands[out].data == call->operands[__builtin_ctz(inputs)].data) return true;
    return false;
}

/* Of the arrays that slices would keep in the cache from one pass to another. */
static double shared_bytes(const kg_slicing *plan) {
    double bytes = 0;
    uint32_t once = 0, twice = 0;
    for (int t = 0; t < plan->choice->slot_count; t++)
        bytes += (double)whole_bytes(plan->call, plan->choice->slots[t]);
    for (int p = 0; p < plan->pass_count; p++) {
        uint32_t loaded = kg_large_loads(plan->call, kg_general_stage(&plan->passes[p]));
        twice |= once & loaded;
        once |= loaded;
    }
    for (; twice; twice &= twice - 1) bytes += (double)whole_bytes(plan->call, __builtin_ctz(twice));
    return bytes;
}

static bool ignores_axis(const kg_slicing *plan, const kg_stage *stage, const kg_access_def *load, int axis) {
    if (load->kind != KG_ACCESS_LOAD) return false;
    if (axis < plan->batch_rank) return !plan->call->operands[load->operand].batch_strides[axis];
    for (int d = 0; d < plan->call->variant->operands[load->operand].rank; d++)
        if (step_of(plan->call, stage, load, d, axis - plan->batch_rank)) return false;
    return true;
}

/* What a slice wastes along an axis, in indices. */
static int64_t waste_along(const kg_slicing *plan, int axis) {
    int64_t waste = 0, own = axis - plan->batch_rank;
    for (int p = 0; p < plan->pass_count; p++) {
        const kg_stage *stage = kg_general_stage(&plan->passes[p]);
        kg_halo halo = own < 0 ? (kg_halo){0, 0} : plan->halos[p][own];
        waste = kg_max(waste, halo.before + halo.after);
        if (own >= 0 && own == stage->outer_rank - 1 && stage->kind == KG_STAGE_MAP)
            waste = kg_max(waste, CONTIGUOUS_HALO);
        for (int s = 0; stage->side_loads[0] && s < stage->load_count; s++)
            if (ignores_axis(plan, stage, &stage->accesses[s], axis)) waste = kg_max(waste, PACKING_HALO);
    }
    for (int t = 0; t < plan->choice->slot_count; t++)
        if (own >= 0 && own == plan->call->variant->operands[plan->choice->slots[t]].rank - 1 &&
            whole_bytes(plan->call, plan->choice->slots[t]) > LARGEST_CACHED)
            waste = kg_max(waste, CONTIGUOUS_HALO);
    return waste;
}

/* A step that is about a quarter shorter, and cuts the length evenly. */
static int64_t shorter_step(int64_t length, int64_t step) {
    int64_t count = kg_divide_up(length, step);
    int64_t next = kg_min(step - 1, kg_divide_up(length, count + count / 4 + 1));
    int64_t round = kg_divide_up(next, ROUND_STEP) * ROUND_STEP;
    return next < 2 * (int64_t)ROUND_STEP ? next : round < step ? round : round - ROUND_STEP;
}

/* Shortens whichever side is longest beside its waste, until the slices are small and many. */
static bool cut_chain(kg_slicing *plan) {
    double bytes = shared_bytes(plan), terms = 0;
    for (int p = 0; p < plan->pass_count; p++) {
        const kg_stage *stage = kg_general_stage(&plan->passes[p]);
        if (stage->side_loads[0]) terms += (double)kg_stage_size(plan->call, stage);
    }
    if (bytes < 2 * LARGEST_CACHED || terms > MOST_TERMS * bytes) return false;
    int64_t wastes[KG_MAX_SPACE_AXES], count = 1;
    for (int a = 0; a < plan->rank; a++) wastes[a] = waste_along(plan, a);
    while (count < FEWEST_LARGE_SLICES || bytes > (double)count * SLICE_BYTES) {
        int best = -1;
        for (int a = 0; a < plan->rank; a++) {
            if (plan->steps[a] == 1 ||
                shorter_step(plan->lengths[a], plan->steps[a]) / SIDE_OVER_HALO < wastes[a])
                continue;
            if (best < 0 ||
                (double)plan->steps[a] * (double)wastes[best] > (double)plan->steps[best] * (double)wastes[a])
                best = a;
        }
        if (best < 0) break;
        plan->steps[best] = shorter_step(plan->lengths[best], plan->steps[best]);
        count = slice_count(plan);
    }
    return count >= (bytes > (double)count * LARGEST_CACHED ? FEWEST_LARGE_SLICES : FEWEST_CHAINED_SLICES);
}

/* ---- Both. */

/* The bytes that an access covers without skipping a cache line, up to SHORTEST_RUN. */
static int64_t adjacent_bytes(const kg_space *space, int s) {
    int rank = space->outer_rank + space->inner_rank;
    int64_t run = KG_CACHE_LINE;
    for (int round = 0; round < rank; round++)
        for (int a = 0; a < rank; a++) {
            int64_t stride = llabs(space->accesses[s].strides[a]);
            if (stride <= run) run = kg_max(run, kg_length_product(stride, space->axes[a].capacity));
        }
    return kg_min(run, SHORTEST_RUN);
}

/* If memory ran across the rows, a slice would use a sliver of each page. */
static bool uses_memory_well(const kg_slicing *plan) {
    const kg_stage *stage = kg_general_stage(plan->passes);
    kg_space space;
    int64_t whole[KG_MAX_ACCESSES];
    kg_resolve_space(plan->call, stage, NULL, &space);
    for (int s = 0; s < stage->load_count; s++) {
        const kg_space_access *load = &space.accesses[s];
        bool along_rows = load->size && load->strides[space.outer_rank + space.inner_rank - 1];
        whole[s] = along_rows ? adjacent_bytes(&space, s) : 0;
    }
    kg_call copy = *plan->call;
    kg_slice_place slice = kg_slice_at(plan, 0);
    kg_narrow_batch(plan, &slice, &copy);
    kg_box box = kg_box_of(plan, &slice, 0);
    kg_resolve_space(&copy, stage, &box, &space);
    for (int s = 0; s < stage->load_count; s++)
        if (adjacent_bytes(&space, s) < whole[s]) return false;
    return true;
}

bool kg_plan_slices(kg_slicing *plan, const kg_call *call, const kg_plan_node *choice) {
    plan->call = call;
    plan->choice = choice;
    plan->passes = choice->children[KG_PREFERRED].children;
    plan->pass_count = choice->children[KG_PREFERRED].child_count;
    int64_t largest = 0, cost = 0;
    for (int p = 0; p < plan->pass_count; p++) {
        const kg_stage *stage = kg_general_stage(&plan->passes[p]);
        largest = kg_max(largest, kg_stage_size(call, stage));
        cost += kg_stage_cost(stage);
    }
    const kg_settings *settings = kg_get_settings();
    if (largest < (settings->tiny_slices ? 1 : (int64_t)FEWEST_SLICES * SLICE_ELEMENTS) ||
        settings->reference)
        return false;
    for (int p = 0; p < plan->pass_count; p++)
        if (!can_be_sliced(&plan->passes[p]) ||
            (!kg_is_chain(plan) && kg_general_stage(&plan->passes[p])->side_loads[0]))
            return false;
    if (kg_is_chain(plan)) {
        if (works_in_place(call)) return false;
        memset(plan->halos, 0, sizeof plan->halos);
        for (int p = plan->pass_count - 1; p >= 0; p--) add_reads(plan, p, &plan->passes[p]);
    }
    list_axes(plan);
    if (settings->tiny_slices)
        for (int a = 0; a < plan->rank; a++) plan->steps[a] = kg_divide_up(plan->lengths[a], 3);
    else if (!(kg_is_chain(plan) ? cut_chain(plan) : cut_rows(plan, largest)) || !uses_memory_well(plan))
        return false;
    plan->count = slice_count(plan);
    plan->threads = (int)kg_min(kg_threads_for_work(call, largest, cost), plan->count);
    return true;
}
