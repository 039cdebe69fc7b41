/* Runs a sort on the GPU, by the method that sort_plan.c chooses. Around CUB's radix sort, one kernel maps
 * keys to unsigned codes before each pass, and another writes the results after the last. A batch of rows is
 * sorted as one array, with the row's number in the codes' high bits. One dense row whose codes are at hand
 * needs neither kernel, unless positions are carried. */
#include "kernels/cuda/driver.h"
#include "kernels/primitives/cuda/sort_step.cuh"
#include "runtime/core/error.h"
#include "runtime/core/launch.h"

using namespace kg_sorting;

namespace {

constexpr unsigned block_threads = 256, blocks_per_multiprocessor = 64;

template <class Each> KG_INLINE void for_positions(const sort_step &s, Each each) {
    kg_await_earlier_work();
    for (int64_t at = int64_t(kg_block_x()) * block_threads + kg_thread(); at < s.total;
         at += int64_t(kg_blocks_x()) * block_threads)
        each(at);
}

KG_INLINE bool goes_before(const sort_step &s, const element &e, int64_t other) {
    for (int64_t word = 0; word < s.keys.words; word++) {
        uint64_t own = encode(s.keys, load_key(s, e, e.index, word));
        uint64_t others = encode(s.keys, load_key(s, e, other, word));
        if (own != others) return others < own;
    }
    return other < e.index;
}

} // namespace

KG_KERNEL(block_threads) kg_sort_by_rank(KG_PARAMETERS(sort_step) s) {
    for_positions(s, [&](int64_t at) {
        element e = find(s, at);
        if (!e.live) return;
        int64_t rank = 0, length = kg_live(s.axes[s.rank - 1]);
        for (int64_t other = 0; other < length; other++) rank += goes_before(s, e, other);
        write_result(s, e, rank, e.index);
    });
}

/* Elements past a count get the highest code. They start last in their row, so a stable sort leaves them
 * there. */
KG_KERNEL(block_threads) kg_sort_encode(KG_PARAMETERS(sort_step) s) {
    for_positions(s, [&](int64_t at) {
        element e = find(s, s.first ? at : int64_t(load_bits(s.payloads, s.payload_bytes, at)));
        uint64_t code = 0, payload = uint64_t(at);
        if (s.word >= 0) code = e.live ? encode(s.keys, load_key(s, e, e.index, s.word)) : s.keys.mask;
        if (s.payload == KG_CARRY_VALUE && e.live)
            payload = load_bits(address(s, e, KG_SORT_VALUES, e.index), s.value_bytes);
        if (s.row_shift >= 0) code |= uint64_t(e.row) << s.row_shift;
        store_bits(s.codes, s.code_bytes, at, code);
        if (s.first && s.payload != KG_CARRY_NOTHING) store_bits(s.payloads, s.payload_bytes, at, payload);
    });
}

KG_KERNEL(block_threads) kg_sort_deliver(KG_PARAMETERS(sort_step) s) {
    for_positions(s, [&](int64_t at) {
        element e = find(s, at);
        if (!e.live) return;
        uint64_t carried = s.payload == KG_CARRY_NOTHING
                               ? encode(s.keys, load_bits(s.codes, s.code_bytes, at))
                               : load_bits(s.payloads, s.payload_bytes, at);
        if (s.payload == KG_CARRY_POSITION)
            write_result(s, e, e.index, int64_t(carried - uint64_t(at - e.index)));
        else
            store_bits(address(s, e, KG_SORT_SORTED, e.index), s.value_bytes, 0, carried);
    });
}

static sort_step first_step(const kg_sort_plan &plan) {
    const kg_space &space = plan.space;
    sort_step s{};
    s.keys = plan.keys;
    s.total = plan.total;
    s.rank = space.outer_rank + 1;
    memcpy(s.axes, space.axes, size_t(s.rank) * sizeof *s.axes);
    for (int k = 0; k < KG_SORT_ACCESSES; k++) {
        if (!space.accesses[k].size) continue;
        s.bases[k] = space.accesses[k].base;
        memcpy(s.strides[k], space.accesses[k].strides, size_t(s.rank) * sizeof(int64_t));
    }
    s.value_bytes = plan.value_bytes;
    s.piece_bytes = plan.piece_bytes;
    s.wants_values = space.accesses[KG_SORT_SORTED].size != 0;
    s.wants_order = space.accesses[KG_SORT_ORDER].size != 0;
    s.payload = plan.payload;
    s.code_bytes = plan.code_bytes;
    s.payload_bytes = plan.payload_bytes;
    s.first = true;
    return s;
}

static kg_status launch_step(kg_scope *scope, const void *kernel, const sort_step &step) {
    int64_t blocks = (step.total + block_threads - 1) / block_threads;
    int64_t max = int64_t(scope->gpu->multiprocessors) * blocks_per_multiprocessor;
    return kg_launch(scope, kernel,
                     {uint32_t(blocks < max ? blocks : max), 1, block_threads, 0, kg_can_start_early}, &step);
}

/* What the radix sort moves goes straight to the result, unless it is positions. */
static kg_status sort_directly(kg_scope *scope, const kg_sort_plan &plan, char *scratch) {
    void *result = reinterpret_cast<void *>(plan.space.accesses[KG_SORT_SORTED].base);
    size_t buffers = plan.code_buffer_bytes + plan.payload_buffer_bytes;
    kg_radix_job job{};
    job.count = plan.total;
    job.key_bytes = plan.keys.bytes;
    job.bits = plan.key_bits;
    job.value_bytes = plan.payload_bytes;
    job.keys[0] = plan.codes;
    job.keys[1] = plan.payload == KG_CARRY_NOTHING ? result : scratch;
    job.values[0] = plan.payloads;
    job.values[1] = plan.payload == KG_CARRY_VALUE ? result : scratch + plan.code_buffer_bytes;
    job.direct = true;
    job.is_signed = plan.payload == KG_CARRY_NOTHING && plan.keys.sign != 0;
    job.scratch = scratch + buffers;
    job.scratch_bytes = plan.scratch_bytes - buffers;
    KG_TRY(kg_cuda_radix_sort(scope, &job));
    if (plan.payload != KG_CARRY_POSITION) return KG_OK;
    sort_step step = first_step(plan);
    step.payloads = job.values[1];
    return launch_step(scope, KG_KERNEL_HANDLE(kg_sort_deliver), step);
}

/* One stable sort for each word, the last first. The row's number goes above the first word's bits, or gets a
 * final sort of its own if it does not fit. */
static kg_status sort_codes(kg_scope *scope, const kg_sort_plan &plan, char *scratch) {
    size_t buffers = plan.code_buffer_bytes + plan.payload_buffer_bytes;
    kg_radix_job job{};
    job.count = plan.total;
    job.key_bytes = plan.code_bytes;
    job.value_bytes = plan.payload_bytes;
    for (size_t side = 0; side < 2; side++) {
        job.keys[side] = scratch + side * buffers;
        job.values[side] = scratch + side * buffers + plan.code_buffer_bytes;
    }
    job.scratch = scratch + 2 * buffers;
    job.scratch_bytes = plan.scratch_bytes - 2 * buffers;

    sort_step step = first_step(plan);
    auto launch = [&](const void *kernel) {
        step.codes = job.keys[job.current];
        step.payloads = job.values[job.current];
        return launch_step(scope, kernel, step);
    };
    int64_t last_pass = plan.row_pass || plan.keys.words == 0 ? -1 : 0;
    for (step.word = plan.keys.words - 1; step.word >= last_pass; step.word--) {
        int key_bits = step.word >= 0 ? plan.key_bits : 0;
        int row_bits = step.word == last_pass ? plan.row_bits : 0;
        step.row_shift = row_bits ? key_bits : -1;
        KG_TRY(launch(KG_KERNEL_HANDLE(kg_sort_encode)));
        step.first = false;
        job.bits = key_bits + row_bits;
        if (job.bits) KG_TRY(kg_cuda_radix_sort(scope, &job));
    }
    return launch(KG_KERNEL_HANDLE(kg_sort_deliver));
}

static kg_status run_sort(const kg_call *call, const kg_stage *stage, void *scratch) {
    kg_sort_plan plan;
    kg_plan_sort(&plan, call, stage);
    switch (plan.method) {
    case KG_SORT_BY_RANK:
        return launch_step(call->scope, KG_KERNEL_HANDLE(kg_sort_by_rank), first_step(plan));
    case KG_SORT_BY_NETWORK: return sort_by_network(call->scope, first_step(plan), plan.key_bits);
    case KG_SORT_DIRECT: return sort_directly(call->scope, plan, static_cast<char *>(scratch));
    case KG_SORT_ENCODED: return sort_codes(call->scope, plan, static_cast<char *>(scratch));
    default: return KG_OK;
    }
}

static kg_cuda_needs sort_needs(const kg_call *call, const kg_stage *stage) {
    kg_sort_plan plan;
    kg_plan_sort(&plan, call, stage);
    return {plan.scratch_bytes, 0};
}

static kg_cuda_needs sort_needs_bound(const kg_call *call, const kg_stage *stage) {
    return {kg_sort_scratch_bound(call, stage), 0};
}

extern "C" const kg_cuda_driver kg_cuda_sort_driver = {run_sort, sort_needs, sort_needs_bound, nullptr,
                                                       nullptr,  nullptr,    nullptr};
