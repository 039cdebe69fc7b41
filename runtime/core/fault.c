#include "runtime/core/fault.h"
#include "runtime/core/error.h"
#include "runtime/core/gpu.h"
#include <stdatomic.h>
#include <stdlib.h>

/* The fault word of a length mismatch holds the address of the kg_op, which is aligned and below 2^52. Bit 0
 * is set to tell it from a kg_site's address, and the top 12 bits hold two parameter numbers. */
enum { IS_LENGTH_FAULT = 1, ADDRESS_BITS = 52, PARAMETER_BITS = 6 };

uint64_t kg_length_fault(const kg_op *op, int input, int other) {
    return (uintptr_t)op | IS_LENGTH_FAULT | (uint64_t)(other << PARAMETER_BITS | input) << ADDRESS_BITS;
}

static kg_status fail_lengths(uint64_t word) {
    uintptr_t address = (uintptr_t)(word % (UINT64_C(1) << ADDRESS_BITS) - IS_LENGTH_FAULT);
    const kg_op *op = (const kg_op *)address; /* NOLINT(performance-no-int-to-ptr) */
    const kg_variant *variant = &op->variants[0];
    const kg_operand_def *input = &variant->operands[(word >> ADDRESS_BITS) % (1 << PARAMETER_BITS)],
                         *other = &variant->operands[word >> (ADDRESS_BITS + PARAMETER_BITS)];
    const char *rule = "an array's length is its count, or shape[0] if it has none";
    if (input == other)
        return kg_fail(KG_ERR_SHAPE, "%s: the length of %s is not %s; %s", op->name, input->name,
                       variant->lengths[input->lengths[0]].text, rule);
    return kg_fail(KG_ERR_SHAPE, "%s: the lengths of %s and %s differ; %s", op->name, other->name,
                   input->name, rule);
}

kg_status kg_fail_fault(uint64_t word) {
    return word & IS_LENGTH_FAULT ? fail_lengths(word) : kg_fail_index(word);
}

kg_status kg_collect_fault(kg_device device) {
    uint64_t *word = kg_find_gpu(device)->fault_word;
    uint64_t held = __atomic_load_n(word, __ATOMIC_RELAXED);
    if (held) held = __atomic_exchange_n(word, 0, __ATOMIC_RELAXED);
    return held ? kg_fail_fault(held) : KG_OK;
}

/* ---- A fault that no call has reported is printed at exit. */
static atomic_bool may_fault[KG_MAX_GPUS];

uint64_t *kg_fault_word(const kg_scope *scope) {
    atomic_bool *flag = &may_fault[scope->device - 1];
    if (!atomic_load_explicit(flag, memory_order_relaxed)) *flag = true;
    return kg_find_gpu(scope->device)->fault_word;
}

/* cudaDeviceReset frees the word, and its address may then be reused. To recognise ours, the next word holds
 * that address. */
static bool word_exists(kg_device device, const uint64_t *word) {
    kg_location place;
    return kg_cuda->has_context(device) && kg_cuda->locate("kgen", word, &place) == KG_OK &&
           place.kind == KG_PINNED_MEMORY && word[1] == (uintptr_t)word;
}

static void print_uncollected(void) {
    /* Queued work gets some time to finish, but an endless kernel must not hang the exit. */
    enum { TIMEOUT_MS = 1000 };
    for (kg_device device = KG_CUDA(0); device <= KG_MAX_GPUS; device++) {
        const kg_gpu *gpu = kg_find_gpu(device);
        if (!gpu || !may_fault[device - 1] || !word_exists(device, gpu->fault_word)) continue;
        kg_cuda->await_device(device, TIMEOUT_MS);
        if (kg_collect_fault(device))
            fprintf(stderr, "kgen: an error on GPU %d was never collected: %s\n", device - 1, kg_error());
    }
}

kg_status kg_new_fault_word(const char *who, uint64_t **out) {
    void *block = NULL;
    KG_TRY(kg_cuda->new_pinned(who, 2 * sizeof **out, &block));
    uint64_t *word = *out = block;
    word[0] = 0;
    word[1] = (uintptr_t)word;
    /* Exit handlers run in reverse order, and CUDA has registered its own, so it still works in this one. */
    static atomic_flag registered = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&registered)) atexit(print_uncollected);
    return KG_OK;
}
