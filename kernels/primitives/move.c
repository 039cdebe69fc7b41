/* Moving bytes and elements in stream order. */
#include "runtime/core/move.h"
#include "kernels/primitives/copy_kernels.h"
#include "kernels/primitives/cpu/copy.h"
#include "platform/cpus.h"
#include "runtime/core/array.h"
#include "runtime/core/dtype.h"
#include "runtime/core/error.h"
#include "runtime/core/gpu.h"
#include <string.h>

kg_status kg_fill_bytes(kg_scope *scope, void *to, int byte, size_t bytes) {
    if (!bytes) return KG_OK;
    if (scope->device == KG_CPU) {
        memset(to, byte, bytes);
        return KG_OK;
    }
    KG_TRY(kg_cuda->fill(scope, to, byte, bytes));
    return kg_launched(scope, 1, 0);
}

kg_status kg_move_bytes(kg_scope *scope, void *to, kg_device to_device, const void *from,
                        kg_device from_device, size_t bytes) {
    if (!bytes) return KG_OK;
    if (scope->device == KG_CPU) {
        memcpy(to, from, bytes);
        return KG_OK;
    }
    KG_TRY(kg_cuda->copy(scope, to, to_device, from, from_device, bytes));
    return kg_launched(scope, 1, 0);
}

kg_status kg_copy_bytes(kg_scope *scope, void *to, const void *from, size_t bytes) {
    return kg_move_bytes(scope, to, scope->device, from, scope->device, bytes);
}

kg_status kg_upload(kg_scope *scope, void *to, const void *value, size_t bytes) {
    if (scope->device == KG_CPU) return kg_copy_bytes(scope, to, value, bytes);
    for (size_t done = 0; done < bytes; done += KG_UPLOAD_BYTES) {
        size_t piece = bytes - done < KG_UPLOAD_BYTES ? bytes - done : KG_UPLOAD_BYTES;
        kg_upload_plan plan = {.to = (char *)to + done, .bytes = (uint32_t)piece};
        memcpy(plan.value, (const char *)value + done, piece);
        kg_launch_shape shape = {.blocks_x = 1, .blocks_y = 1, .threads = plan.bytes};
        KG_TRY(kg_launch(scope, kg_core_kernels.upload, shape, &plan));
    }
    return KG_OK;
}

/* ---- Elements. */
static void append_axis(kg_copy_plan *plan, int64_t length, int64_t to_stride, int64_t from_stride) {
    int last = plan->rank - 1;
    int64_t to_span, from_span;
    if (last >= 0 && !__builtin_mul_overflow(length, to_stride, &to_span) &&
        !__builtin_mul_overflow(length, from_stride, &from_span) && plan->to_strides[last] == to_span &&
        plan->from_strides[last] == from_span) {
        length *= plan->shape[last];
        plan->rank--;
    }
    plan->shape[plan->rank] = length;
    plan->to_strides[plan->rank] = to_stride;
    plan->from_strides[plan->rank++] = from_stride;
}

/* Orders the axes by the destination's strides. An axis with a count stays outermost, so that the copy can
 * stop early. */
static kg_copy_plan plan_copy(const kg_array *to, const kg_array *from) {
    int64_t size = (int64_t)kg_element_size(from->dtype);
    kg_copy_plan plan = {.to = to->data, .from = from->data, .run = size, .from_count = from->count};
    plan.capacity = from->ndim ? from->shape[0] : 1;
    plan.row_bytes = plan.capacity ? kg_size(from) / plan.capacity * size : 0;
    if (!plan.row_bytes) return plan;

    int order[KG_MAX_DIMS], fixed = from->count != NULL;
    if (fixed && plan.capacity > 1)
        append_axis(&plan, plan.capacity, to->strides[0] * size, from->strides[0] * size);
    kg_memory_order(from->ndim - fixed, from->shape + fixed, to->strides + fixed, order);
    for (int at = 0; at < from->ndim - fixed; at++) {
        int axis = order[at] + fixed;
        if (from->shape[axis] > 1)
            append_axis(&plan, from->shape[axis], to->strides[axis] * size, from->strides[axis] * size);
    }
    int last = plan.rank - 1;
    if (last >= 0 && plan.to_strides[last] == size && plan.from_strides[last] == size)
        plan.run *= plan.shape[--plan.rank];
    return plan;
}

static kg_status move_on_cpu(const kg_array *to, int64_t *to_count, const kg_array *from, int threads) {
    kg_array live = *from;
    live.count = NULL;
    if (from->count) live.shape[0] = kg_clamp_count(*from->count, from->shape[0]);
    kg_copy_plan plan = plan_copy(to, &live);
    if (to_count) *to_count = plan.capacity;
    kg_cpu_copy(&plan, threads);
    return KG_OK;
}

static int log2_of_unit(const kg_copy_plan *plan) {
    uint64_t bits = (uintptr_t)plan->to | (uintptr_t)plan->from | 1U << (KG_COPY_UNIT_SIZES - 1);
    for (int axis = 0; axis < plan->rank; axis++)
        bits |= (uint64_t)(plan->to_strides[axis] | plan->from_strides[axis] | plan->run | plan->row_bytes);
    return __builtin_ctzll(bits);
}

kg_status kg_move_elements(kg_scope *scope, const kg_array *to, int64_t *to_count, const kg_array *from) {
    if (scope->device == KG_CPU) return move_on_cpu(to, to_count, from, kg_thread_count());
    kg_copy_plan plan = plan_copy(to, from);
    int64_t bytes = plan.capacity * plan.row_bytes;
    if (!plan.rank && !plan.from_count) {
        KG_TRY(kg_move_bytes(scope, plan.to, to->device, plan.from, from->device, (size_t)bytes));
        return to_count ? kg_upload(scope, to_count, &plan.capacity, sizeof plan.capacity) : KG_OK;
    }
    if (!bytes && !to_count) return KG_OK;

    /* A few blocks fill the bus, and leave the rest of the device to other streams. */
    bool over_bus = to->device != from->device;
    int64_t max = over_bus ? 32 : (int64_t)scope->gpu->multiprocessors * 16;
    int unit = log2_of_unit(&plan);
    int64_t tiles = (bytes >> unit) / ((int64_t)KG_COPY_THREADS * KG_COPY_UNITS_PER_THREAD) + 1;
    kg_launch_shape shape = {
        .blocks_x = (uint32_t)(tiles < max ? tiles : max), .blocks_y = 1, .threads = KG_COPY_THREADS};
    plan.to_count = to_count;
    return kg_launch(scope, kg_core_kernels.copy[unit], shape, &plan);
}

kg_status kg_copy_elements(kg_scope *scope, const kg_array *to, const kg_array *from) {
    /* An op that copies its input may be @serial. */
    return scope->device == KG_CPU ? move_on_cpu(to, NULL, from, 1) : kg_move_elements(scope, to, NULL, from);
}
