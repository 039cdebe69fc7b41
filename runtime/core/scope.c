/* Entering and leaving a device, and waiting for it. */
#include "core/error.h"
#include "core/gpu.h"
#include "core/gpu_pool.h"
#include "core/pool.h"

static void restore_device(const kg_scope *scope) {
    if (scope->caller_device != scope->device) kg_cuda->set_device(scope->who, scope->caller_device);
}

__attribute__((noinline)) static kg_status enter_gpu(kg_scope *scope) {
    const char *who = scope->who;
    if (!kg_find_gpu(scope->device)) KG_TRY(kg_check_device(who, scope->device));
    KG_TRY(kg_current_gpu(who, &scope->caller_device));
    if (scope->caller_device != scope->device) KG_TRY(kg_cuda->set_device(who, scope->device));

    kg_gpu *gpu = NULL;
    kg_status status = kg_open_gpu(who, scope->device, &gpu);
    if (!status) status = kg_cuda->is_capturing(who, scope->stream, &scope->capturing);
    if (status) restore_device(scope);
    scope->gpu = &gpu->description.properties;
    return status;
}

kg_status kg_scope_enter(kg_scope *scope, const char *who, kg_device device, kg_stream stream) {
    *scope = (kg_scope){.who = who, .device = device, .stream = stream};
    return device == KG_CPU ? KG_OK : enter_gpu(scope);
}

kg_status kg_scope_enter_stream(kg_scope *scope, const char *who, kg_stream stream) {
    kg_device device = KG_CPU;
    KG_TRY(kg_current_gpu(who, &device));
    if (kg_gpu_count() > 1 && !kg_is_default_stream(stream)) {
        bool capturing = false;
        KG_TRY(kg_cuda->is_capturing(who, stream, &capturing));
        if (!capturing) KG_TRY(kg_cuda->stream_device(who, stream, &device));
    }
    return kg_scope_enter(scope, who, device, stream);
}

void kg_scope_enter_to_free(kg_scope *scope, const char *who, kg_device device, kg_stream stream) {
    *scope = (kg_scope){.who = who, .device = device, .stream = stream, .caller_device = device};
    kg_device current = device;
    if (device == KG_CPU || kg_current_gpu(who, &current) || current == device) return;
    if (kg_cuda->set_device(who, device) == KG_OK) scope->caller_device = current;
}

void kg_scope_leave(kg_scope *scope) {
    if (scope->launches) kg_count_launches(scope->device, scope->launches);
    restore_device(scope);
}

kg_status kg_refuse_capture(const kg_scope *scope, const char *action) {
    if (!scope->capturing) return KG_OK;
    return kg_fail(KG_ERR_CAPTURE, "%s: cannot %s while the stream is being captured", scope->who, action);
}

kg_status kg_scope_drain(kg_scope *scope) {
    KG_TRY(kg_refuse_capture(scope, "wait"));
    uint64_t moment = kg_caches_moment(scope);
    kg_count_wait(scope->device);
    KG_TRY(kg_cuda->sync_stream(scope->who, scope->stream));
    kg_cache_settled(scope, moment);
    return KG_OK;
}

kg_status kg_scope_wait(kg_scope *scope) {
    if (scope->device == KG_CPU) return KG_OK;
    KG_TRY(kg_scope_drain(scope));
    return kg_collect_fault(scope->device);
}
