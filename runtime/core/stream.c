/* The public functions on streams. */
#include "platform/settings.h"
#include "runtime/core/deferred.h"
#include "runtime/core/error.h"
#include "runtime/core/gpu.h"
#include "runtime/core/gpu_pool.h"
#include <kgen/kernel/embed.h>

kg_status kg_stream_new(kg_device device, kg_stream *out) {
    if (!out) return kg_fail(KG_ERR_ARGUMENT, "%s: out is NULL", __func__);
    kg_stream stream = NULL;
    if (device != KG_CPU) {
        /* Entering a scope queries the default stream, which is an error while another is captured. */
        kg_device current = KG_CPU;
        KG_TRY(kg_check_device(__func__, device));
        KG_TRY(kg_current_gpu(__func__, &current));
        if (current != device) KG_TRY(kg_cuda->push_device(__func__, device));
        kg_status status = kg_cuda->new_stream(__func__, &stream);
        if (current != device) kg_cuda->pop_device();
        KG_TRY(status);
    }
    *out = stream;
    return KG_OK;
}

static kg_status destroy(kg_scope *scope) {
    if (kg_find_gpu(scope->device)) {
        kg_free_deferred(scope);
        kg_detach_deferred(scope);
        kg_cache_drop(scope);
    }
    return kg_cuda->free_stream(scope->who, scope->stream);
}

static kg_status destroy_or_refuse(kg_scope *scope) {
    KG_TRY(kg_refuse_capture(scope, "destroy it"));
    return destroy(scope);
}

static kg_status destroy_or_defer(kg_scope *scope) {
    return scope->capturing ? kg_defer_stream(scope) : destroy(scope);
}

static kg_status free_stream(const char *who, kg_stream stream, kg_status (*end)(kg_scope *scope)) {
    if (!stream) return KG_OK;
    if (kg_is_default_stream(stream))
        return kg_fail(KG_ERR_ARGUMENT, "%s: the stream is one of CUDA's default streams", who);
    KG_TRY(kg_on_each_gpu_of(who, stream, end));
    kg_forget_workspace(stream);
    return KG_OK;
}

kg_status kg_stream_free(kg_stream stream) { return free_stream(__func__, stream, destroy_or_refuse); }
void kg_stream_free_later(kg_stream stream) { free_stream(__func__, stream, destroy_or_defer); }

void kg_discard_stream(const char *who, kg_device device, kg_stream stream) {
    kg_scope scope;
    kg_scope_enter_to_free(&scope, who, device, stream);
    destroy(&scope);
    kg_scope_leave(&scope);
}

kg_status kg_order_after(const char *who, kg_device later_device, kg_stream later, const kg_scope *earlier) {
    kg_event event = NULL;
    KG_TRY(kg_cuda->record_event(who, earlier->stream, &event));
    bool elsewhere = later_device != earlier->device;
    kg_status status = elsewhere ? kg_cuda->push_device(who, later_device) : KG_OK;
    if (!status) {
        status = kg_cuda->await_event(who, later, event);
        if (elsewhere) kg_cuda->pop_device();
    }
    kg_cuda->free_event(event);
    return status;
}

kg_status kg_stream_after(kg_stream later, kg_stream earlier) {
    if (later == earlier) return KG_OK;
    kg_gpu_set later_gpus = 0, earlier_gpus = 0;
    KG_TRY(kg_gpus_of_stream(__func__, later, &later_gpus));
    KG_TRY(kg_gpus_of_stream(__func__, earlier, &earlier_gpus));
    /* A default stream also stands for the one on the other stream's GPU. */
    kg_gpu_set both = later_gpus | earlier_gpus;
    if (kg_is_default_stream(later)) later_gpus = both;
    if (kg_is_default_stream(earlier)) earlier_gpus = both;

    kg_status status = KG_OK;
    for (; earlier_gpus && !status; earlier_gpus &= earlier_gpus - 1) {
        kg_scope scope;
        KG_TRY(kg_scope_enter(&scope, __func__, kg_first_gpu(earlier_gpus), earlier));
        for (kg_gpu_set left = later_gpus; left && !status; left &= left - 1)
            status = kg_order_after(__func__, kg_first_gpu(left), later, &scope);
        kg_scope_leave(&scope);
    }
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
    return kg_on_each_gpu_of(__func__, stream, kg_scope_wait);
}
