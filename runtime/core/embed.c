/* The errors, checks and streams of kgen/kernel/embed.h. */
#include "runtime/core/array.h"
#include "runtime/core/error.h"
#include "runtime/core/fault.h"
#include "runtime/core/gpu.h"
#include "runtime/core/pool.h"
#include <kgen/kernel/embed.h>
#include <stdarg.h>

kg_status kg_refuse(kg_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    kg_vset_error(format, arguments);
    va_end(arguments);
    return status;
}

kg_status kg_validate(const char *who, const char *name, const kg_array *a) {
    return kg_check_array(who, name, a);
}

kg_status kg_take_fault(kg_device gpu) { return kg_find_gpu(gpu) ? kg_collect_fault(gpu) : KG_OK; }

kg_status kg_gpu_of_address(const void *address, kg_device *out) {
    KG_TRY(kg_check_device(__func__, KG_CUDA(0)));
    kg_location place;
    KG_TRY(kg_cuda->locate(__func__, address, &place));
    *out = place.kind == KG_PINNED_MEMORY && !place.mapped ? KG_CPU : place.gpu;
    return KG_OK;
}

static kg_status enter_gpu(kg_scope *scope, const char *who, kg_device gpu, kg_stream stream) {
    if (gpu == KG_CPU) return kg_fail(KG_ERR_DEVICE, "%s: the device is the CPU, but must be a GPU", who);
    return kg_scope_enter(scope, who, gpu, stream);
}

kg_status kg_stream_after_on(kg_device gpu, kg_stream later, kg_stream earlier) {
    if (later == earlier) return KG_OK;
    kg_scope scope;
    KG_TRY(enter_gpu(&scope, __func__, gpu, earlier));
    return kg_leave_with(&scope, kg_order_after(__func__, gpu, later, &scope));
}

kg_status kg_sync_on(kg_device gpu, kg_stream stream) {
    kg_scope scope;
    KG_TRY(enter_gpu(&scope, __func__, gpu, stream));
    return kg_leave_with(&scope, kg_scope_wait(&scope));
}

kg_status kg_is_capturing_on(kg_device gpu, kg_stream stream, bool *capturing) {
    kg_scope scope;
    KG_TRY(enter_gpu(&scope, __func__, gpu, stream));
    *capturing = scope.capturing;
    return kg_leave_with(&scope, KG_OK);
}

static kg_status wait_for_gpu(const char *who, kg_device gpu, kg_stream stream, bool spare_captures) {
    kg_scope scope;
    KG_TRY(enter_gpu(&scope, who, gpu, stream));
    if (scope.capturing) return kg_leave_with(&scope, kg_refuse_capture(&scope, "wait"));
    kg_count_wait(gpu);
    return kg_leave_with(&scope, kg_cuda->sync_device(who, spare_captures));
}

kg_status kg_drain_gpu(kg_device gpu, kg_stream stream) { return wait_for_gpu(__func__, gpu, stream, true); }

kg_status kg_sync_gpu(kg_device gpu) {
    KG_TRY(wait_for_gpu(__func__, gpu, NULL, false));
    return kg_collect_fault(gpu);
}
