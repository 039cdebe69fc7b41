/* Chooses the method of a sort on the GPU, and sizes its scratch memory. */
#include "kernels/cuda/launch.h"
#include "kernels/primitives/cuda/sort.h"
#include "kernels/primitives/keys.h"
#include "runtime/core/dtype.h"

enum { SHORTEST_NETWORK_ROW = 5, LONGEST_RANKED_ROW = 64, WIDEST_PIECE = 16, RADIX_FIXED_BYTES = 64 * 1024 };
#define MAX_KEYS (INT64_C(1) << 48)

/* A sweep keeps 1 KiB of counters for each tile, and no tile has fewer than 1,024 keys. */
static size_t radix_scratch(int64_t total) { return kg_align_block((size_t)total + RADIX_FIXED_BYTES); }
static size_t buffer_bytes(int64_t total, int bytes) { return kg_align_block((size_t)(total * bytes)); }

static void describe_keys(kg_sort_plan *plan, const kg_call *call, const kg_stage *stage) {
    const kg_sort_def *sort = &stage->sort;
    const kg_operand_def *def = &call->variant->operands[sort->keys];
    int bytes = (int)kg_element_size(def->dtype), bits = 8 * bytes;
    bool is_signed = sort->bits < 0 && (kg_is_signed(def->dtype) || kg_is_float(def->dtype));
    kg_key_words words = kg_words_of_keys(call, stage);
    plan->keys = (kg_sort_keys){.bytes = bytes,
                                .sign = is_signed ? UINT64_C(1) << (bits - 1) : 0,
                                .infinity = kg_infinity_bits(def->dtype),
                                .descending = sort->descending,
                                .words = words.count,
                                .word_stride = words.stride};
    if (sort->bits >= 0) bits = (int)kg_min(bits, kg_call_extent(call, sort->bits).capacity);
    plan->key_bits = plan->keys.words ? bits : 0;
    plan->keys.mask = plan->key_bits ? UINT64_MAX >> (64 - plan->key_bits) : 0;
}

static void describe_values(kg_sort_plan *plan) {
    const kg_space *space = &plan->space;
    int64_t offsets = space->accesses[KG_SORT_VALUES].size | WIDEST_PIECE;
    for (int s = KG_SORT_VALUES; s <= KG_SORT_SORTED; s++) {
        offsets |= space->accesses[s].base;
        for (int a = 0; a <= space->outer_rank; a++) offsets |= space->accesses[s].strides[a];
    }
    plan->value_bytes = (int)space->accesses[KG_SORT_VALUES].size;
    plan->piece_bytes = (int)(offsets & -offsets);
}

/* A value travels with its key if it is one word, and no wider than the key's code need be. */
static void choose_payload(kg_sort_plan *plan, const kg_sort_def *sort) {
    const kg_sort_keys *keys = &plan->keys;
    bool fits = keys->words == 1 && plan->piece_bytes == plan->value_bytes &&
                plan->value_bytes <= kg_max(4, keys->bytes);
    if (sort->order >= 0 || plan->row_pass || !fits) {
        plan->payload = KG_CARRY_POSITION;
        plan->payload_bytes = plan->total > UINT32_MAX ? 8 : 4;
    } else if (sort->values >= 0 || keys->infinity || plan->key_bits < 8 * keys->bytes) {
        plan->payload = KG_CARRY_VALUE;
        plan->payload_bytes = (int)kg_max(4, plan->value_bytes);
    }
}

static bool is_dense(const kg_space *space, int access) {
    return space->accesses[access].strides[space->outer_rank] == space->accesses[access].size;
}

static void *data_of(const kg_call *call, int operand) {
    return operand < 0 ? NULL : call->operands[operand].data;
}

/* Plans the method DIRECT, if one dense row of codes is at hand, and of their payload too. */
static bool plan_direct(kg_sort_plan *plan, const kg_call *call, const kg_sort_def *sort) {
    const kg_space *space = &plan->space;
    const kg_sort_keys *keys = &plan->keys;
    for (int a = 0; a <= space->outer_rank; a++)
        if (space->axes[a].count) return false;
    if (space->outer_size != 1 || keys->words != 1 || keys->bytes < 4 || plan->key_bits == 0) return false;
    bool are_codes = !keys->infinity && !keys->descending && is_dense(space, KG_SORT_KEYS);
    bool alone = sort->order < 0 && sort->values < 0 && !keys->infinity;
    plan->codes = data_of(call, are_codes && (alone || !keys->sign) ? sort->keys : sort->codes);
    if (!plan->codes) return false;

    if (plan->payload == KG_CARRY_POSITION) {
        plan->payloads = data_of(call, sort->positions);
        if (!plan->payloads || plan->payload_bytes != 4) return false;
    } else {
        plan->payloads = data_of(call, sort->values < 0 ? sort->keys : sort->values);
        if (plan->value_bytes < 4 || !is_dense(space, KG_SORT_VALUES) || !is_dense(space, KG_SORT_SORTED))
            return false;
        if (alone) plan->payload = KG_CARRY_NOTHING, plan->payload_bytes = 0;
    }
    /* Scratch is those results of the radix sort that are not the sort's own, and then its copy of both. */
    size_t codes = buffer_bytes(plan->total, keys->bytes),
           payloads = buffer_bytes(plan->total, plan->payload_bytes);
    plan->code_buffer_bytes = plan->payload == KG_CARRY_NOTHING ? 0 : codes;
    plan->payload_buffer_bytes = plan->payload == KG_CARRY_POSITION ? payloads : 0;
    plan->scratch_bytes =
        plan->code_buffer_bytes + plan->payload_buffer_bytes + codes + payloads + radix_scratch(plan->total);
    return true;
}

static void plan_codes(kg_sort_plan *plan) {
    plan->code_bytes = plan->key_bits + plan->row_bits > 32 || plan->payload_bytes == 8 ? 8 : 4;
    plan->code_buffer_bytes = buffer_bytes(plan->total, plan->code_bytes);
    plan->payload_buffer_bytes = buffer_bytes(plan->total, plan->payload_bytes);
    plan->scratch_bytes =
        2 * (plan->code_buffer_bytes + plan->payload_buffer_bytes) + radix_scratch(plan->total);
}

void kg_plan_sort(kg_sort_plan *plan, const kg_call *call, const kg_stage *stage) {
    kg_resolve_space(call, stage, NULL, &plan->space);
    describe_keys(plan, call, stage);
    describe_values(plan);
    plan->total = kg_length_product(plan->space.outer_size, plan->space.inner_size);
    plan->payload = KG_CARRY_NOTHING;
    plan->row_bits = plan->code_bytes = plan->payload_bytes = 0;
    plan->row_pass = false;
    plan->code_buffer_bytes = plan->payload_buffer_bytes = plan->scratch_bytes = 0;

    if (plan->total == 0 || plan->total > MAX_KEYS) {
        plan->method = KG_SORT_NOTHING;
        if (plan->total) plan->scratch_bytes = SIZE_MAX;
    } else if (plan->keys.words == 1 && plan->space.inner_size >= SHORTEST_NETWORK_ROW &&
               plan->space.inner_size <= KG_LONGEST_NETWORK_ROW) {
        plan->method = KG_SORT_BY_NETWORK;
    } else if (plan->space.inner_size <= LONGEST_RANKED_ROW) {
        plan->method = KG_SORT_BY_RANK;
    } else {
        plan->row_bits = kg_log2(plan->space.outer_size);
        plan->row_pass = plan->key_bits + plan->row_bits > 64;
        choose_payload(plan, &stage->sort);
        plan->method = plan_direct(plan, call, &stage->sort) ? KG_SORT_DIRECT : KG_SORT_ENCODED;
        if (plan->method == KG_SORT_ENCODED) plan_codes(plan);
    }
}

size_t kg_sort_scratch_bound(const kg_call *call, const kg_stage *stage) {
    int64_t rows = kg_group_capacity(call, stage, KG_BATCH_OUTER),
            length = kg_group_capacity(call, stage, KG_BATCH_INNER);
    int64_t total = kg_length_product(rows, length);
    if (total > MAX_KEYS) return SIZE_MAX;
    if (length <= LONGEST_RANKED_ROW) return 0;
    bool wide = kg_element_size(call->variant->operands[stage->sort.keys].dtype) == 8 || total > UINT32_MAX;
    return 2 * (buffer_bytes(total, wide || rows > 1 ? 8 : 4) + buffer_bytes(total, wide ? 8 : 4)) +
           radix_scratch(total);
}
