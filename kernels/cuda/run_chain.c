/* Launches a chain whose tiles are chosen: it packs the parameter that chain_plan.h describes. */
#include "kernels/cuda/chain.h"
#include <string.h>

/* The strips that cover a box around the tile. They are `width` elements wide. */
static kg_chain_strips cut_strips(const kg_chain_tiles *t, kg_chain_box box, kg_chain_strip_def strip,
                                  int width) {
    kg_chain_strips strips = {.box = box, .count = 1};
    for (int a = 0; a < t->rank; a++) {
        int across = a == t->rank - 1 ? width : 1, distance = across * (a == strip.axis ? strip.length : 1);
        strips.box.begin[a] = kg_round_down(box.begin[a], across);
        strips.box.end[a] += t->sides[a];
        strips.along[a] =
            kg_divisor((uint32_t)((strips.box.end[a] - strips.box.begin[a] - 1) / distance + 1));
        strips.count *= strips.along[a].value;
    }
    return strips;
}

static int64_t batch_step(const kg_call *call, int operand, int64_t scale) {
    int64_t step;
    kg_batch_step(call, operand, &step);
    return kg_add_product(0, step, scale);
}

/* Whether every row of every tile is made of whole aligned vectors. */
static bool has_vectors(const kg_chain_tiles *t, const kg_chain_array *array, int lanes) {
    int last = t->rank - 1;
    int64_t bits = array->memory.base | array->memory.batch_step | array->channel_step;
    for (int a = 0; a < last; a++) bits |= array->memory.steps[a];
    return array->memory.steps[last] == array->pitches[last] && bits % KG_CUDA_VECTOR_BYTES == 0 &&
           array->lengths[last] % lanes == 0 &&
           (t->sides[last] % lanes == 0 || t->sides[last] == t->lengths[last]);
}

static kg_chain_array describe_array(const kg_chain_tiles *t, int number) {
    const kg_chain_array_def *def = &t->chain->arrays[number];
    const kg_operand *operand = &t->call->operands[def->operand];
    kg_chain_array array = {.memory = {(int64_t)(intptr_t)operand->data,
                                       .batch_step = batch_step(t->call, def->operand, operand->size)},
                            .corner = t->corners[number]};
    for (int a = 0; a < t->rank; a++) {
        int64_t length = kg_chain_length(t, t->call->variant->operands[def->operand].lengths[a]);
        array.memory.steps[a] = (int)kg_add_product(0, operand->strides[a], operand->size);
        array.pitches[a] = t->pitches[number][a];
        array.lengths[a] =
            (int)kg_min(length, INT64_C(2) * KG_MAX_INDEX32_LENGTH); /* no tile reaches further */
    }
    array.pitches[t->rank] = t->pitches[number][t->rank];
    if (kg_chain_channels(t, number) > 1) array.channel_step = operand->strides[t->rank] * operand->size;
    array.in_vectors = has_vectors(t, &array, kg_chain_lanes(t, number));
    kg_chain_box box = def->writer < 0 ? t->needed[number] : (kg_chain_box){0};
    int width = array.in_vectors ? kg_chain_lanes(t, number) : 1;
    /* The strips are as short as lets each thread take just one. */
    kg_chain_strip_def strip = {kg_max_int(t->rank - 2, 0), 1};
    array.copied = cut_strips(t, box, strip, width);
    int64_t rows = array.copied.along[strip.axis].value,
            layers = t->chain->threads * rows / array.copied.count;
    array.strip_length = strip.length = t->rank > 1 ? (int)kg_divide_up(rows, kg_max(layers, 1)) : 1;
    array.copied = cut_strips(t, box, strip, width);
    return array;
}

static kg_chain_pass describe_pass(const kg_chain_tiles *t, int number) {
    const kg_stage *stage = kg_chain_stage(t, number, false);
    kg_chain_pass pass = {.strips = cut_strips(t, t->computed[number], t->chain->strips[number], 1)};
    for (int a = 0; a < t->rank; a++) {
        pass.lengths[a] = (int)kg_chain_length(t, stage->axes[a]);
        pass.interior.begin[a] = (int)kg_chain_halo(t, number, a, 0);
        pass.interior.end[a] = pass.lengths[a] - (int)kg_chain_halo(t, number, a, 1);
        if (!t->chain->is_periodic) continue;
        pass.interior.begin[a] += t->computed[number].begin[a];
        pass.interior.end[a] += t->computed[number].end[a];
    }
    for (int a = 0; a < stage->inner_rank; a++)
        pass.window[a] = (int)kg_chain_length(t, stage->axes[t->rank + a]);
    return pass;
}

static kg_chain_address describe_address(const kg_chain_tiles *t, const kg_chain_address_def *def) {
    const kg_stage *stage = kg_chain_stage(t, def->pass, def->is_edge);
    const kg_access_def *access = &stage->accesses[def->access];
    kg_chain_address address = {.batch_step = access->kind == KG_ACCESS_BATCH_INDEX};
    if (access->kind == KG_ACCESS_INDEX) address.steps[access->operand] = 1;
    if (access->kind == KG_ACCESS_BATCH_OFFSET && def->array < 0)
        address.batch_step = batch_step(t->call, access->operand, 1);
    if (access->kind != KG_ACCESS_LOAD && access->kind != KG_ACCESS_STORE) return address;

    const kg_operand *operand = &t->call->operands[access->operand];
    if (def->array < 0) {
        address.base = (int64_t)(intptr_t)operand->data;
        address.batch_step = batch_step(t->call, access->operand, operand->size);
    }
    int axes = t->rank + stage->inner_rank;
    for (int d = 0; d < t->call->variant->operands[access->operand].rank; d++) {
        int64_t stride = def->array < 0 ? kg_add_product(0, operand->strides[d], operand->size)
                                        : t->pitches[def->array][d];
        address.base = kg_add_product(address.base, kg_chain_length(t, access->start[d]), stride);
        for (int a = t->rank; def->array >= 0 && a < axes; a++)
            address.steps[a] += (int)(kg_chain_length(t, access->step_slots[d * axes + a]) * stride);
    }
    for (int a = 0; def->array < 0 && a < axes; a++)
        address.steps[a] = (int)kg_access_step(t->call, stage, access, a);
    return address;
}

/* A view of an array that the chain computes gets the strides of shared memory. The kernel sets its pointer.
 */
static void fill_environment(const kg_chain_tiles *t, const kg_stage *stage, char *environment) {
    kg_fill_environment(t->call, stage, environment);
    for (const kg_capture_def *view = stage->captures; view && view < stage->captures + stage->capture_count;
         view++)
        for (int array = 0; view->kind == KG_CAPTURE_VIEW && array < t->chain->array_count; array++) {
            if (t->chain->arrays[array].operand != view->index || t->chain->arrays[array].writer < 0)
                continue;
            int64_t strides[KG_CHAIN_AXES + 1];
            int rank = t->call->variant->operands[view->index].rank;
            for (int a = 0; a < rank; a++)
                strides[a] = t->pitches[array][a] / t->call->operands[view->index].size;
            memcpy(environment + view->offset + sizeof(char *), strides, (size_t)rank * sizeof(int64_t));
        }
}

static char *put(char *to, const void *from, size_t bytes) { return (char *)memcpy(to, from, bytes) + bytes; }

static kg_status launch(const kg_chain_tiles *t) {
    _Static_assert((sizeof(kg_chain_grid) | sizeof(kg_chain_pass)) % 8 == 0,
                   "the parts have no gaps between them");
    const struct kg_cuda_chain *chain = t->chain;
    kg_launch_shape shape = {t->blocks, 1, chain->threads, .shared_bytes = t->shared_bytes,
                             .early = chain->early};
    kg_chain_grid grid = {.count = t->count};
    for (int a = 0; a < t->rank; a++) {
        grid.sides[a] = t->sides[a];
        grid.tiles[a] = kg_divisor((uint32_t)((t->lengths[a] - 1) / t->sides[a] + 1));
    }
    int64_t parameter[chain->parameter_bytes / sizeof(int64_t)];
    char *next = put((char *)parameter, &grid, sizeof grid);
    for (int number = 0; number < chain->array_count; number++) {
        kg_chain_array array = describe_array(t, number);
        next = put(next, &array, sizeof array);
    }
    for (int number = 0; number < t->pass_count; number++) {
        kg_chain_pass pass = describe_pass(t, number);
        next = put(next, &pass, sizeof pass);
    }
    for (int number = 0; number < chain->address_count; number++) {
        kg_chain_address address = describe_address(t, &chain->addresses[number]);
        next = put(next, &address, sizeof address);
    }
    for (int version = 0; version < 2 * t->pass_count; version++) {
        const kg_stage *stage = kg_chain_stage(t, version / 2, version % 2);
        if (!stage) continue;
        fill_environment(t, stage, next);
        next += (stage->environment_size + 7) / 8 * 8;
    }
    return kg_launch(t->call->scope, chain->kernel, shape, parameter);
}

static bool run_chain(const kg_call *call, const kg_plan_node *choice, kg_status *status) {
    kg_chain_tiles tiles;
    if (!kg_plan_chain(&tiles, call, choice)) return false;
    if (status) *status = launch(&tiles);
    return true;
}

const struct kg_cuda_chain_driver kg_cuda_chain_tiles_driver = {run_chain};
