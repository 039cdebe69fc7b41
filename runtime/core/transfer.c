/* Only dense bytes cross between devices. A strided source is first packed into a buffer on its own device,
 * and a strided target is unpacked from one on its device. */
#include "runtime/core/transfer.h"
#include "runtime/core/array.h"
#include "runtime/core/error.h"
#include "runtime/core/gpu.h"
#include "runtime/core/host_access.h"
#include "runtime/core/move.h"
#include <kgen/kernel/embed.h>

kg_status kg_open_endpoint(kg_endpoint *end, const char *who, kg_device device, kg_device other,
                           kg_stream stream) {
    *end = (kg_endpoint){who, device, stream, stream};
    if (device == KG_CPU || other == KG_CPU || device == other || kg_is_default_stream(stream)) return KG_OK;
    kg_scope scope;
    KG_TRY(kg_scope_enter_stream(&scope, who, stream));
    kg_status status = kg_leave_with(&scope, kg_refuse_capture(&scope, "copy between GPUs"));
    if (status || scope.device == device) return status;

    KG_TRY(kg_stream_new(device, &end->stream));
    status = kg_stream_after(end->stream, stream);
    if (status) kg_close_endpoint(end);
    return status;
}

void kg_close_endpoint(const kg_endpoint *end) {
    if (end->stream != end->callers) kg_discard_stream(end->who, end->device, end->stream);
}

kg_status kg_join_endpoint(const kg_endpoint *end, kg_status status) {
    if (end->stream == end->callers) return status;
    kg_status joined = kg_stream_after(end->callers, end->stream);
    if (joined) kg_cuda->sync_stream(end->who, end->stream);
    return status ? status : joined;
}

/* Gives a view of `a` if it is dense, and otherwise a new dense buffer of its shape, which *out then owns. */
static kg_status make_dense(const kg_endpoint *end, const kg_array *a, kg_array *out) {
    *out = *a;
    out->owner = NULL;
    if (kg_is_dense(a)) return KG_OK;
    kg_scope scope;
    KG_TRY(kg_scope_enter(&scope, end->who, end->device, end->stream));
    kg_pending_output pending = {.target = out};
    kg_status status =
        kg_pending_output_reshape(&scope, &pending, "a buffer", a->dtype, a->ndim, a->shape, NULL);
    if (!status) kg_pending_output_commit(&scope, &pending);
    return kg_leave_with(&scope, status);
}

static kg_status copy_at(const kg_endpoint *end, const kg_array *to, const kg_array *from) {
    kg_scope scope;
    KG_TRY(kg_scope_enter(&scope, end->who, end->device, end->stream));
    return kg_leave_with(&scope, kg_copy_elements(&scope, to, from));
}

static kg_status order_endpoints(const kg_endpoint *later, const kg_endpoint *earlier) {
    kg_scope scope;
    kg_status status = kg_scope_enter(&scope, earlier->who, earlier->device, earlier->stream);
    if (!status)
        status = kg_leave_with(&scope, kg_order_after(earlier->who, later->device, later->stream, &scope));
    if (!status) return KG_OK;
    /* Wait instead, since the caller is about to free memory that the earlier endpoint may still use. */
    kg_scope_enter_to_free(&scope, earlier->who, earlier->device, earlier->stream);
    kg_scope_drain(&scope);
    return kg_leave_with(&scope, status);
}

static kg_status cross(const kg_endpoint *target, const kg_array *to, const kg_endpoint *source,
                       const kg_array *from) {
    bool between_gpus = target->device != KG_CPU && source->device != KG_CPU;
    const kg_endpoint *mover = source->device == KG_CPU ? target : source;
    if (between_gpus) KG_TRY(order_endpoints(source, target));

    kg_scope scope;
    KG_TRY(kg_scope_enter(&scope, mover->who, mover->device, mover->stream));
    size_t bytes = kg_dense_bytes(from);
    kg_status status = kg_move_bytes(&scope, to->data, to->device, from->data, from->device, bytes);
    if (!status && !between_gpus) status = kg_scope_drain(&scope);
    kg_scope_leave(&scope);
    return !status && between_gpus ? order_endpoints(target, source) : status;
}

kg_status kg_transfer(const kg_endpoint *target, const kg_array *to, const kg_endpoint *source,
                      const kg_array *from) {
    kg_array sent, received = {0};
    kg_status status = make_dense(source, from, &sent);
    if (!status) status = make_dense(target, to, &received);
    if (!status && sent.owner && source->device == KG_CPU)
        status = kg_await_array(source->who, from, source->stream);
    if (!status && sent.owner) status = copy_at(source, &sent, from);
    if (!status) status = cross(target, &received, source, &sent);
    if (!status && received.owner) status = copy_at(target, to, &received);
    kg_discard(target->who, &received, target->stream);
    kg_discard(source->who, &sent, source->stream);
    return status;
}
