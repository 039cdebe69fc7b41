#include "runtime/core/host_access.h"
#include "runtime/core/array.h"
#include "runtime/core/dtype.h"
#include "runtime/core/error.h"
#include "runtime/core/fault.h"
#include "runtime/core/gpu.h"

atomic_bool kg_has_queued_host_copy;

static kg_status is_shared_with_gpus(const char *who, const void *address, kg_stream stream, bool *out) {
    *out = false;
    /* A CPU-only program must not initialise CUDA, which is slow and does not survive a fork. */
    if (!address || !(stream || kg_cuda_is_started()) || !kg_gpu_count()) return KG_OK;
    kg_location place;
    KG_TRY(kg_cuda->locate(who, address, &place));
    *out = place.kind != KG_PAGEABLE_MEMORY;
    return KG_OK;
}

static kg_status await_and_report(kg_scope *scope) {
    bool is_idle = !scope->capturing && kg_cuda->is_idle(scope->stream);
    return is_idle ? kg_collect_fault(scope->device) : kg_scope_wait(scope);
}

kg_status kg_await_value(const char *who, const void *address, kg_stream stream) {
    bool shared = false;
    KG_TRY(is_shared_with_gpus(who, address, stream, &shared));
    return shared ? kg_on_each_gpu_of(who, stream, await_and_report) : KG_OK;
}

static kg_status await_unless_capturing(kg_scope *scope) {
    return scope->capturing || kg_cuda->is_idle(scope->stream) ? KG_OK : kg_scope_drain(scope);
}

kg_status kg_await_array(const char *who, const kg_array *a, kg_stream stream) {
    bool shared = false;
    KG_TRY(is_shared_with_gpus(who, a->data, stream, &shared));
    if (!shared) KG_TRY(is_shared_with_gpus(who, a->count, stream, &shared));
    kg_status status = shared ? kg_on_each_gpu_of(who, stream, await_unless_capturing) : KG_OK;
    /* The legacy stream cannot be queried while a blocking stream is being captured. */
    return status == KG_ERR_CAPTURE ? KG_OK : status;
}

/* Clears *reachable unless the address is pinned and mapped. */
static kg_status check_mapped(const char *who, const void *address, bool *reachable) {
    if (!*reachable) return KG_OK;
    kg_location place;
    KG_TRY(kg_cuda->locate(who, address, &place));
    *reachable = place.kind == KG_PINNED_MEMORY && place.mapped;
    return KG_OK;
}

kg_status kg_gpu_can_reach(const char *who, const kg_array *a, bool *out) {
    *out = true;
    if (kg_size(a)) {
        /* The caller may have registered only a part, so both ends are checked. */
        int64_t size = (int64_t)kg_element_size(a->dtype), first = 0, last = size - 1;
        for (int axis = 0; axis < a->ndim; axis++)
            *(a->strides[axis] < 0 ? &first : &last) += (a->shape[axis] - 1) * a->strides[axis] * size;
        KG_TRY(check_mapped(who, (const char *)a->data + first, out));
        if (!kg_owns_pinned(a)) KG_TRY(check_mapped(who, (const char *)a->data + last, out));
    }
    return a->count ? check_mapped(who, a->count, out) : KG_OK;
}
