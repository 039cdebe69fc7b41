/* The public functions on streams. */
#include "core/error.h"
#include "core/gpu.h"
#include "core/gpu_pool.h"
#include "core/settings.h"

kg_status kg_stream_new(kg_device device, kg_stream *out) {
    if (!out) return kg_fail(KG_ERR_ARGUMENT, "%s: out is NULL", __func__);
    kg_stream stream = NULL;
    if (device != KG_CPU) {
        /* No scope: it would ask after the default stream, which is an error during another's capture. */
        kg_device current = KG_CPU;
        KG_TRY(kg_check_device(__func__, device));
        KG_TRY(kg_current_gpu(__func__, &current));
        if (current != device) KG_TRY(kg_cuda->set_device(__func__, device));
        kg_status status = kg_cuda->new_stream(__func__, &stream);
        if (current != device) kg_cuda->set_device(__func__, current);
        KG_TRY(status);
    }
    *out = stream;
    return KG_OK;
}

kg_status kg_stream_free(kg_stream stream) {
    if (!stream) return KG_OK;
    if (kg_is_default_stream(stream))
        return kg_fail(KG_ERR_ARGUMENT, "%s: the stream is one of CUDA's default streams", __func__);
    kg_scope scope;
    KG_TRY(kg_scope_enter_stream(&scope, __func__, stream));
    kg_status status = kg_refuse_capture(&scope, "destroy it");
    if (!status) {
        kg_cache_drop(&scope);
        status = kg_cuda->free_stream(__func__, stream);
    }
    if (!status) kg_forget_workspace(stream);
    kg_scope_leave(&scope);
    return status;
}

void kg_discard_stream(const char *who, kg_device device, kg_stream stream) {
    kg_scope scope;
    kg_scope_enter_to_free(&scope, who, device, stream);
    if (kg_find_gpu(device)) kg_cache_drop(&scope);
    kg_cuda->free_stream(who, stream);
    kg_scope_leave(&scope);
}

kg_status kg_order_after(const char *who, kg_device later_device, kg_stream later, const kg_scope *earlier) {
    kg_event event = NULL;
    KG_TRY(kg_cuda->record_event(who, earlier->stream, &event));
    bool elsewhere = later_device != earlier->device;
    kg_status status = elsewhere ? kg_cuda->set_device(who, later_device) : KG_OK;
    if (!status) status = kg_cuda->await_event(who, later, event);
    if (elsewhere) kg_cuda->set_device(who, earlier->device);
    kg_cuda->free_event(event);
    return status;
}

kg_status kg_stream_after(kg_stream later, kg_stream earlier) {
    if (later == earlier) return KG_OK;
    kg_scope scope;
    KG_TRY(kg_scope_enter_stream(&scope, __func__, earlier));
    kg_status status = kg_order_after(__func__, scope.caller_device, later, &scope);
    kg_scope_leave(&scope);
    return status;
}

static bool any_gpu_is_open(void) {
    for (int index = 0; index < KG_MAX_GPUS; index++)
        if (kg_find_gpu(KG_CUDA(index))) return true;
    return false;
}

kg_status kg_sync(kg_stream stream) {
    if (kg_is_default_stream(stream)) {
        bool kept_off_gpus = kg_get_settings()->prefer_cpu && !any_gpu_is_open();
        if (kept_off_gpus || !kg_gpu_count()) return KG_OK;
    }
    kg_scope scope;
    KG_TRY(kg_scope_enter_stream(&scope, __func__, stream));
    kg_status status = kg_scope_wait(&scope);
    kg_scope_leave(&scope);
    return status;
}
