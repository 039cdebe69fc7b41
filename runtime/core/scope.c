/* Entering and leaving a device, and waiting for it. */
#include "runtime/core/deferred.h"
#include "runtime/core/error.h"
#include "runtime/core/fault.h"
#include "runtime/core/gpu.h"
#include "runtime/core/gpu_pool.h"
#include "runtime/core/pool.h"

/* The GPUs, other than its current one, to which this thread has sent work on a default stream. */
static _Thread_local kg_gpu_set default_stream_gpus;

static kg_status make_current(kg_scope *scope) {
    kg_device current = KG_CPU;
    KG_TRY(kg_current_gpu(scope->who, &current));
    if (current == scope->device) return KG_OK;
    KG_TRY(kg_cuda->push_device(scope->who, scope->device));
    scope->pushed = true;
    return KG_OK;
}

static void restore_device(const kg_scope *scope) {
    if (scope->pushed) kg_cuda->pop_device();
}

__attribute__((noinline)) static kg_status enter_gpu(kg_scope *scope) {
    const char *who = scope->who;
    if (!kg_find_gpu(scope->device)) KG_TRY(kg_check_device(who, scope->device));
    KG_TRY(make_current(scope));

    kg_gpu *gpu = NULL;
    kg_status status = kg_open_gpu(who, scope->device, &gpu);
    if (!status) status = kg_cuda->is_capturing(who, scope->stream, &scope->capturing);
    if (status)
        restore_device(scope);
    else if (scope->pushed && kg_is_default_stream(scope->stream))
        default_stream_gpus |= kg_gpu_bit(scope->device);
    scope->gpu = &gpu->description.properties;
    return status;
}

kg_status kg_scope_enter(kg_scope *scope, const char *who, kg_device device, kg_stream stream) {
    *scope = (kg_scope){.who = who, .device = device, .stream = stream};
    return device == KG_CPU ? KG_OK : enter_gpu(scope);
}

__attribute__((noinline)) static kg_status begin_on_gpu(kg_scope *scope) {
    KG_TRY(enter_gpu(scope));
    kg_status status = scope->capturing ? KG_OK : kg_collect_fault(scope->device);
    if (!status) return KG_OK;
    restore_device(scope);
    return kg_fail(status, "%s (in an earlier call; this call of %s did nothing)", kg_error(), scope->who);
}

kg_status kg_scope_begin(kg_scope *scope, const char *who, kg_device device, kg_stream stream) {
    *scope = (kg_scope){.who = who, .device = device, .stream = stream};
    return device == KG_CPU ? KG_OK : begin_on_gpu(scope);
}

void kg_scope_enter_to_free(kg_scope *scope, const char *who, kg_device device, kg_stream stream) {
    *scope = (kg_scope){.who = who, .device = device, .stream = stream};
    if (device != KG_CPU && make_current(scope)) scope->pushed = kg_cuda->push_device(who, device) == KG_OK;
}

void kg_scope_leave(kg_scope *scope) {
    restore_device(scope);
    if (scope->launches) kg_count_launches(scope->device, scope->launches);
}

kg_status kg_leave_with(kg_scope *scope, kg_status status) {
    kg_scope_leave(scope);
    return status;
}

/* ---- Calls that name only a stream. */
kg_status kg_gpus_of_stream(const char *who, kg_stream stream, kg_gpu_set *out) {
    kg_device device = KG_CPU;
    KG_TRY(kg_current_gpu(who, &device));
    if (kg_is_default_stream(stream)) {
        bool in_use = kg_find_gpu(device) || kg_cuda->thread_has_context() || kg_cuda->has_context(device);
        *out = default_stream_gpus | (in_use && !kg_is_too_old(device) ? kg_gpu_bit(device) : 0);
        return KG_OK;
    }
    if (kg_gpu_count() > 1) KG_TRY(kg_cuda->stream_device(who, stream, &device));
    *out = kg_gpu_bit(device);
    return KG_OK;
}

kg_status kg_on_each_gpu_of(const char *who, kg_stream stream, kg_status (*use)(kg_scope *scope)) {
    kg_gpu_set gpus = 0;
    kg_status status = kg_gpus_of_stream(who, stream, &gpus);
    for (; gpus && !status; gpus &= gpus - 1) {
        kg_scope scope;
        KG_TRY(kg_scope_enter(&scope, who, kg_first_gpu(gpus), stream));
        status = kg_leave_with(&scope, use(&scope));
    }
    return status;
}

kg_status kg_scope_enter_stream(kg_scope *scope, const char *who, kg_stream stream) {
    kg_gpu_set gpus = 0;
    KG_TRY(kg_gpus_of_stream(who, stream, &gpus));
    kg_device first = gpus ? kg_first_gpu(gpus) : KG_CPU;
    while ((gpus &= gpus - 1)) {
        KG_TRY(kg_scope_enter(scope, who, kg_first_gpu(gpus), stream));
        KG_TRY(kg_leave_with(scope, kg_order_after(who, first, stream, scope)));
    }
    return kg_scope_enter(scope, who, first, stream);
}

kg_status kg_refuse_capture(const kg_scope *scope, const char *action) {
    if (!scope->capturing) return KG_OK;
    return kg_fail(KG_ERR_CAPTURE, "%s: cannot %s while the stream is being captured", scope->who, action);
}

kg_status kg_scope_drain(kg_scope *scope) {
    KG_TRY(kg_refuse_capture(scope, "wait"));
    uint64_t moment = kg_caches_time(scope);
    kg_count_wait(scope->device);
    KG_TRY(kg_cuda->sync_stream(scope->who, scope->stream));
    kg_cache_mark_idle(scope, moment);
    kg_free_deferred(scope);
    return KG_OK;
}

kg_status kg_scope_wait(kg_scope *scope) {
    if (scope->device == KG_CPU) return KG_OK;
    KG_TRY(kg_scope_drain(scope));
    return kg_collect_fault(scope->device);
}
