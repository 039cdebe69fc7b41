/* kg_to, kg_copy, and the functions that read an element or a length.
 *
 * A copy takes one of three paths. Within a device it is one strided copy, through scratch if the arrays
 * overlap. Between a GPU and pinned memory, kg_copy lets the GPU do the same, with no wait. Every other copy
 * goes through transfer.c. */
#include "runtime/core/array.h"
#include "runtime/core/dtype.h"
#include "runtime/core/error.h"
#include "runtime/core/fault.h"
#include "runtime/core/gpu.h"
#include "runtime/core/host_access.h"
#include "runtime/core/move.h"
#include "runtime/core/transfer.h"
#include "runtime/core/view.h"
#include <inttypes.h>
#include <kgen/kernel/embed.h>
#include <stdlib.h>
#include <string.h>

/* Copies bytes to the host. It waits for the stream, unless they are in pageable host memory. */
static kg_status read_bytes(const char *who, kg_device device, void *to, const void *from, size_t bytes,
                            kg_stream stream) {
    if (device == KG_CPU) KG_TRY(kg_await_value(who, from, stream));
    kg_scope scope;
    KG_TRY(kg_scope_enter(&scope, who, device, stream));
    kg_status status = kg_refuse_capture(&scope, "wait");
    if (!status) status = kg_move_bytes(&scope, to, KG_CPU, from, device, bytes);
    if (!status) status = kg_scope_wait(&scope);
    return kg_leave_with(&scope, status);
}

/* A view of the elements in use, with no count. */
static kg_status live_part(const char *who, const kg_array *a, kg_stream stream, kg_array *out) {
    *out = *a;
    out->owner = NULL;
    out->count = NULL;
    if (!a->count) return KG_OK;
    int64_t count = 0;
    if (kg_owns_host_count(a))
        count = *a->count;
    else
        KG_TRY(read_bytes(who, a->device, &count, a->count, sizeof count, stream));
    out->shape[0] = kg_clamp_count(count, a->shape[0]);
    return KG_OK;
}

/* ---- Within one scope. */
static kg_status move_through_scratch(kg_scope *scope, const kg_array *to, const kg_array *from) {
    kg_scratch scratch;
    KG_TRY(kg_scratch_take(scope, kg_dense_bytes(from), &scratch));
    kg_array between = *from;
    between.data = scratch.data;
    kg_lay_out(&between, NULL);
    kg_status status = kg_copy_elements(scope, &between, from);
    if (!status) status = kg_move_elements(scope, to, to->count, &between);
    kg_scratch_give(scope, &scratch);
    return status;
}

/* The arrays are on one device, and `to` has at least the capacity of `from`. */
static kg_status move_directly(kg_scope *scope, const kg_array *to, const kg_array *from) {
    if (scope->device == KG_CPU) {
        KG_TRY(kg_await_array(scope->who, from, scope->stream));
        KG_TRY(kg_await_array(scope->who, to, scope->stream));
        scope->launches++;
    }
    if (kg_same_view(to, from) && to->count == from->count) return KG_OK;
    if (kg_arrays_overlap(to, from)) return move_through_scratch(scope, to, from);
    return kg_move_elements(scope, to, to->count, from);
}

/* ---- Checks. */
static kg_status check_target(const char *who, const kg_array *a, const kg_array *out,
                              bool capacity_suffices) {
    if (out->dtype != a->dtype)
        return kg_fail(KG_ERR_TYPE, "%s: out has type %s, but a has %s", who, kg_dtype_name(out->dtype),
                       kg_dtype_name(a->dtype));
    bool fits = out->ndim == a->ndim;
    for (int axis = 0; fits && axis < a->ndim; axis++)
        fits = axis == 0 && capacity_suffices ? out->shape[0] >= a->shape[0]
                                              : out->shape[axis] == a->shape[axis];
    if (!fits)
        return kg_fail(
            KG_ERR_SHAPE, "%s: out has shape %s, but a %s %s", who, kg_shape_text(out->ndim, out->shape).text,
            capacity_suffices ? "needs a capacity of" : "has", kg_shape_text(a->ndim, a->shape).text);
    if (kg_overlaps_itself(out)) return kg_fail(KG_ERR_OVERLAP, "%s: out shares memory with itself", who);
    return KG_OK;
}

/* For a copy that has to wait: fails if the endpoint's stream is being captured. */
static kg_status check_may_wait(const kg_endpoint *end) {
    kg_scope scope;
    KG_TRY(kg_scope_enter(&scope, end->who, end->device, end->stream));
    kg_scope_leave(&scope);
    return kg_refuse_capture(&scope, "wait for a copy (only one between a GPU and pinned memory need not)");
}

/* ---- What kg_to and kg_copy share. A route is the two endpoints of a copy. */
typedef struct route {
    kg_endpoint source, target;
} route;

static kg_status open_route(route *path, const char *who, kg_device from, kg_device to, kg_stream stream) {
    KG_TRY(kg_check_device(who, from));
    KG_TRY(kg_check_device(who, to));
    KG_TRY(kg_open_endpoint(&path->source, who, from, to, stream));
    kg_status status = kg_open_endpoint(&path->target, who, to, from, stream);
    if (status) kg_close_endpoint(&path->source);
    return status;
}

/* Enters the target's device. A copy from the CPU does not report an earlier bad index here: if it waits, it
 * does so afterwards, when all earlier work has finished. */
static kg_status enter_target(kg_scope *scope, const route *path) {
    const kg_endpoint *end = &path->target;
    return (path->source.device == KG_CPU ? kg_scope_enter : kg_scope_begin)(scope, end->who, end->device,
                                                                             end->stream);
}

static kg_status close_route(route *path, kg_status status) {
    kg_close_endpoint(&path->target);
    kg_close_endpoint(&path->source);
    return status;
}

/* Copies between two devices. `from` has no count, and `to` has the capacity for it. */
static kg_status move_across(const route *path, const kg_array *to, const kg_array *from) {
    kg_array part = *to;
    part.count = NULL;
    part.shape[0] = from->shape[0];
    KG_TRY(kg_transfer(&path->target, &part, &path->source, from));
    if (to->device != KG_CPU && from->device != KG_CPU) return KG_OK;
    return kg_collect_fault(to->device == KG_CPU ? from->device : to->device);
}

/* Commits the output if `status` is KG_OK and otherwise abandons it, and leaves the scope. */
static kg_status commit_and_leave(kg_scope *scope, kg_pending_output *pending, kg_status status) {
    if (status)
        kg_pending_output_abandon(scope, pending);
    else
        kg_pending_output_commit(scope, pending);
    return kg_leave_with(scope, status);
}

/* Nothing may fail after the commit, so the endpoints' streams are joined first. */
static kg_status commit_route(const route *path, kg_scope *scope, kg_pending_output *pending,
                              kg_status status) {
    return commit_and_leave(scope, pending,
                            kg_join_endpoint(&path->source, kg_join_endpoint(&path->target, status)));
}

/* ---- kg_to. */
/* Trims an array that owns its memory to the shape of `live`, and drops its count. If little of its block is
 * then in use, the elements move to a smaller one. */
static kg_status cut_in_place(const kg_endpoint *end, kg_array *a, const kg_array *live) {
    size_t bytes = kg_dense_bytes(live);
    if (a->count && kg_is_worth_shrinking(bytes, kg_owned_bytes(a))) {
        kg_scope scope;
        KG_TRY(kg_scope_enter(&scope, end->who, end->device, end->stream));
        kg_pending_output pending;
        kg_pending_output_begin(&pending, a);
        kg_status status = kg_pending_output_anew(&scope, &pending, "out", live);
        if (!status) status = kg_move_elements(&scope, &pending.array, NULL, live);
        /* If there is no memory for a smaller block, the array keeps the large one. */
        if (commit_and_leave(&scope, &pending, status) != KG_ERR_MEMORY) return status;
    }
    a->shape[0] = live->shape[0];
    a->count = NULL;
    return KG_OK;
}

static kg_status run_to(const route *path, const kg_array *a, kg_array *out) {
    const char *who = path->target.who;
    kg_device device = path->target.device;
    if (device != a->device) {
        KG_TRY(check_may_wait(&path->source));
        KG_TRY(check_may_wait(&path->target));
    } else if (device == KG_CPU) {
        KG_TRY(kg_await_value(who, a->data, path->source.stream));
    }
    kg_array live;
    KG_TRY(live_part(who, a, path->source.stream, &live));

    if (a == out && out->owner && device == a->device) return cut_in_place(&path->target, out, &live);

    bool resizes = kg_is_empty(out) || (out->owner && (out->device != device || !kg_arrays_overlap(a, out)));
    if (!resizes && out->device != device)
        return kg_fail(KG_ERR_DEVICE, "%s: out is a view on %s, but the copy goes to %s", who,
                       kg_device_text(out->device).text, kg_device_text(device).text);
    if (!resizes) KG_TRY(check_target(who, &live, out, false));

    kg_scope scope;
    KG_TRY(enter_target(&scope, path));
    kg_pending_output pending;
    kg_pending_output_begin(&pending, out);
    pending.array.count = NULL;
    kg_status status =
        resizes ? kg_pending_output_reshape(&scope, &pending, "out", a->dtype, a->ndim, live.shape, NULL)
                : KG_OK;
    if (!status)
        status = device == a->device ? move_directly(&scope, &pending.array, &live)
                                     : move_across(path, &pending.array, &live);
    return commit_route(path, &scope, &pending, status);
}

kg_status kg_to(const kg_array *a, kg_device device, kg_array *out, kg_stream stream) {
    KG_TRY(kg_check_array(__func__, "a", a));
    if (!out) return kg_fail(KG_ERR_ARGUMENT, "%s: out is NULL", __func__);
    if (!kg_is_empty(out)) KG_TRY(kg_check_array(__func__, "out", out));
    route path;
    KG_TRY(open_route(&path, __func__, a->device, device, stream));
    return close_route(&path, run_to(&path, a, out));
}

/* ---- kg_copy. */
static kg_status move_through_pinned(const route *path, const kg_array *to, const kg_array *from) {
    const kg_endpoint *gpu = to->device == KG_CPU ? &path->source : &path->target;
    kg_scope scope;
    KG_TRY(kg_scope_begin(&scope, gpu->who, gpu->device, gpu->stream));
    atomic_store_explicit(&kg_has_queued_host_copy, true, memory_order_relaxed);
    return kg_leave_with(&scope, kg_move_elements(&scope, to, to->count, from));
}

static kg_status move_counted(const route *path, kg_scope *scope, const kg_array *to, const kg_array *from) {
    if (to->device == from->device) return move_directly(scope, to, from);
    const kg_array *host = to->device == KG_CPU ? to : from;
    bool reachable = false;
    if (host->device == KG_CPU) KG_TRY(kg_gpu_can_reach(scope->who, host, &reachable));
    if (reachable) return move_through_pinned(path, to, from);

    KG_TRY(check_may_wait(&path->source));
    KG_TRY(check_may_wait(&path->target));
    kg_array live;
    KG_TRY(live_part(scope->who, from, path->source.stream, &live));
    KG_TRY(move_across(path, to, &live));
    return to->count ? kg_upload(scope, to->count, live.shape, sizeof *to->count) : KG_OK;
}

static kg_status run_copy(const route *path, const kg_array *a, kg_array *out) {
    kg_scope scope;
    KG_TRY(enter_target(&scope, path));
    kg_pending_output pending;
    kg_pending_output_begin(&pending, out);
    kg_status status = a->count ? kg_pending_output_count(&scope, &pending, "out") : KG_OK;
    if (!status) status = move_counted(path, &scope, &pending.array, a);
    return commit_route(path, &scope, &pending, status);
}

kg_status kg_copy(const kg_array *a, kg_array *out, kg_stream stream) {
    KG_TRY(kg_check_array(__func__, "a", a));
    KG_TRY(kg_check_array(__func__, "out", out));
    KG_TRY(check_target(__func__, a, out, a->count || out->count));
    route path;
    KG_TRY(open_route(&path, __func__, a->device, out->device, stream));
    return close_route(&path, run_copy(&path, a, out));
}

/* ---- Single values. */
/* Any byte but 0 is true in an array, but a C bool must be 0 or 1. */
static void normalise_bools(kg_dtype dtype, unsigned char *element) {
    if (dtype == KG_BOOL) *element = *element != 0;
    const kg_record_def *record = kg_is_record(dtype) ? kg_find_record(dtype) : NULL;
    for (int k = 0; record && k < record->field_count; k++) {
        const kg_field_def *field = &record->fields[k];
        size_t count = 1;
        for (int axis = 0; axis < field->rank; axis++) count *= (size_t)field->shape[axis];
        for (size_t at = 0; at < count; at++)
            normalise_bools(field->dtype, element + field->offset + at * kg_element_size(field->dtype));
    }
}

kg_status kg_item(const kg_array *a, kg_dtype dtype, void *value, kg_stream stream) {
    KG_TRY(kg_check_array(__func__, "a", a));
    if (!value) return kg_fail(KG_ERR_ARGUMENT, "%s: value is NULL", __func__);
    if (dtype != a->dtype)
        return kg_fail(KG_ERR_TYPE, "%s: a has type %s, but %s was asked for", __func__,
                       kg_dtype_name(a->dtype), kg_dtype_name(dtype));
    kg_array live;
    KG_TRY(live_part(__func__, a, stream, &live));
    if (kg_size(&live) != 1)
        return kg_fail(KG_ERR_SHAPE, "%s: a has shape %s, but must have one element", __func__,
                       kg_shape_text(live.ndim, live.shape).text);

    /* Read into a buffer, since the wait may still fail and *value must then be unchanged. */
    size_t bytes = kg_dtype_size(dtype);
    void *element = malloc(bytes);
    if (!element) return kg_fail(KG_ERR_MEMORY, "%s: the host is out of memory", __func__);
    kg_status status = read_bytes(__func__, a->device, element, a->data, bytes, stream);
    if (!status) normalise_bools(dtype, memcpy(value, element, bytes));
    free(element);
    return status;
}

static kg_status check_has_length(const char *who, const kg_array *a) {
    KG_TRY(kg_check_array(who, "a", a));
    return a->ndim ? KG_OK : kg_fail(KG_ERR_SHAPE, "%s: a is 0-d, and so has no length", who);
}

kg_status kg_length(const kg_array *a, int64_t *length, kg_stream stream) {
    KG_TRY(check_has_length(__func__, a));
    if (!length) return kg_fail(KG_ERR_ARGUMENT, "%s: length is NULL", __func__);
    kg_array live;
    KG_TRY(live_part(__func__, a, stream, &live));
    *length = live.shape[0];
    return KG_OK;
}

kg_status kg_set_length(kg_array *a, int64_t length, kg_stream stream) {
    KG_TRY(check_has_length(__func__, a));
    if (length < 0 || length > a->shape[0])
        return kg_fail(KG_ERR_SHAPE, "%s: the length is %" PRId64 ", but the capacity of a is %" PRId64,
                       __func__, length, a->shape[0]);
    kg_scope scope;
    KG_TRY(kg_scope_begin(&scope, __func__, a->device, stream));
    kg_pending_output pending;
    kg_pending_output_begin(&pending, a);
    kg_status status = kg_pending_output_count(&scope, &pending, "a");
    if (!status) status = kg_upload(&scope, pending.array.count, &length, sizeof length);
    return commit_and_leave(&scope, &pending, status);
}
