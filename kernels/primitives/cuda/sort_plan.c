/* Chooses the method of a sort on the GPU, and sizes its scratch memory. */
#include "kernels/cuda/launch.h"
#include "kernels/primitives/cuda/sort.h"
#include "kernels/primitives/keys.h"
#include "runtime/core/dtype.h"

enum { SHORTEST_NETWORK_ROW = 5, LONGEST_RANKED_ROW = 64, RADIX_FIXED_BYTES = 64 * 1024 };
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

static bool sorts_directly(const kg_sort_plan *plan, const kg_stage *stage) {
    const kg_space *space = &plan->space;
    const kg_sort_keys *keys = &plan->keys;
    int axis = space->outer_rank;
    for (int a = 0; a <= axis; a++)
        if (space->axes[a].count) return false;
    return space->outer_size == 1 && stage->sort.order < 0 && !keys->infinity && !keys->descending &&
           keys->bytes >= 4 && plan->key_bits > 0 &&
           space->accesses[KG_SORT_KEYS].strides[axis] == keys->bytes &&
           space->accesses[KG_SORT_SORTED].strides[axis] == keys->bytes;
}

static void plan_codes(kg_sort_plan *plan, const kg_stage *stage) {
    plan->row_bits = kg_log2(plan->space.outer_size);
    plan->row_pass = plan->key_bits + plan->row_bits > 64;
    if (stage->sort.order >= 0 || plan->row_pass) {
        plan->payload = KG_CARRY_POSITION;
        plan->payload_bytes = plan->total > UINT32_MAX ? 8 : 4;
    } else if (plan->keys.infinity || plan->key_bits < 8 * plan->keys.bytes) {
        plan->payload = KG_CARRY_KEY;
        plan->payload_bytes = (int)kg_max(4, plan->keys.bytes);
    }
    plan->code_bytes = plan->key_bits + plan->row_bits > 32 || plan->payload_bytes == 8 ? 8 : 4;
    plan->code_buffer_bytes = buffer_bytes(plan->total, plan->code_bytes);
    plan->payload_buffer_bytes = buffer_bytes(plan->total, plan->payload_bytes);
    plan->scratch_bytes =
        2 * (plan->code_buffer_bytes + plan->payload_buffer_bytes) + radix_scratch(plan->total);
}

void kg_plan_sort(kg_sort_plan *plan, const kg_call *call, const kg_stage *stage) {
    kg_resolve_space(call, stage, NULL, &plan->space);
    describe_keys(plan, call, stage);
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
    } else if (sorts_directly(plan, stage)) {
        plan->method = KG_SORT_DIRECT;
        plan->scratch_bytes = buffer_bytes(plan->total, plan->keys.bytes) + radix_scratch(plan->total);
    } else {
        plan->method = KG_SORT_ENCODED;
        plan_codes(plan, stage);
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
