/* The errors, checks and streams of kgen/kernel/embed.h. */
#include "core/array.h"
#include "core/error.h"
#include "core/gpu.h"
#include "core/pool.h"
#include <kgen/kernel/embed.h>
#include <stdarg.h>

kg_status kg_refuse(kg_status status, const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return kg_fail(status, "%s", message);
}

kg_status kg_validate(const char *who, const char *name, const kg_array *a) {
    return kg_check_array(who, name, a);
}

static kg_status enter_gpu(kg_scope *scope, const char *who, kg_device gpu, kg_stream stream) {
    if (gpu == KG_CPU) return kg_fail(KG_ERR_DEVICE, "%s: the device is the CPU, but must be a GPU", who);
    return kg_scope_enter(scope, who, gpu, stream);
}

static kg_status leave(kg_scope *scope, kg_status status) {
    kg_scope_leave(scope);
    return status;
}

kg_status kg_stream_after_on(kg_device gpu, kg_stream later, kg_stream earlier) {
    if (later == earlier) return KG_OK;
    kg_scope scope;
    KG_TRY(enter_gpu(&scope, __func__, gpu, earlier));
    return leave(&scope, kg_order_after(__func__, gpu, later, &scope));
}

kg_status kg_sync_on(kg_device gpu, kg_stream stream) {
    kg_scope scope;
    KG_TRY(enter_gpu(&scope, __func__, gpu, stream));
    return leave(&scope, kg_scope_wait(&scope));
}

kg_status kg_is_capturing_on(kg_device gpu, kg_stream stream, bool *capturing) {
    kg_scope scope;
    KG_TRY(enter_gpu(&scope, __func__, gpu, stream));
    *capturing = scope.capturing;
    return leave(&scope, KG_OK);
}

kg_status kg_drain_gpu(kg_device gpu, kg_stream stream) {
    kg_scope scope;
    KG_TRY(enter_gpu(&scope, __func__, gpu, stream));
    if (scope.capturing) return leave(&scope, kg_refuse_capture(&scope, "wait"));
    kg_count_wait(gpu);
    return leave(&scope, kg_cuda->sync_device(__func__));
}
