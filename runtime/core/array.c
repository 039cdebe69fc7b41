/* Arrays that own their memory: making, remaking and freeing them. */
#include "runtime/core/array.h"
#include "platform/pinned.h"
#include "platform/settings.h"
#include "runtime/core/deferred.h"
#include "runtime/core/dtype.h"
#include "runtime/core/error.h"
#include "runtime/core/gpu.h"
#include "runtime/core/pool.h"
#include "runtime/core/view.h"
#include <stdlib.h>
#include <string.h>

static kg_status take_pinned(kg_scope *scope, kg_owner *owner) {
    size_t bytes = owner->bytes;
    KG_TRY(kg_charge(scope, bytes));
    kg_status status = kg_pinned_take(scope->who, kg_align_block(bytes) + sizeof(int64_t), &owner->block);
    if (status) {
        kg_refund(KG_CPU, bytes);
        return status;
    }
    kg_count_allocation(KG_CPU);
    owner->count = (int64_t *)owner->block + kg_align_block(bytes) / sizeof(int64_t);
    if (kg_get_settings()->debug) memset(owner->block, 0xFF, bytes);
    return KG_OK;
}

static kg_status refuse_allocation(const kg_scope *scope, const char *what, const char *name) {
    return kg_fail(
        KG_ERR_CAPTURE,
        "%s: cannot allocate %s%s while the stream is being captured; make the call once beforehand",
        scope->who, what, name);
}

static inline kg_status new_owner(kg_scope *scope, size_t bytes, bool pinned, kg_owner **out) {
    kg_owner *owner = malloc(sizeof *owner);
    if (!owner) return kg_fail(KG_ERR_MEMORY, "%s: the host is out of memory", scope->who);
    *owner = (kg_owner){.bytes = bytes, .device = scope->device, .pinned = pinned};
    if (scope->device == KG_CPU) owner->count = &owner->host_count;
    kg_status status = pinned ? take_pinned(scope, owner) : kg_block_take(scope, bytes, &owner->block);
    if (status) {
        free(owner);
        return status;
    }
    *out = owner;
    return KG_OK;
}

kg_status kg_new_owner(kg_scope *scope, const char *name, size_t bytes, kg_owner **out) {
    return scope->capturing ? refuse_allocation(scope, "", name) : new_owner(scope, bytes, false, out);
}

void kg_adopt(kg_array *a, kg_owner *owner, kg_dtype dtype, int ndim, const int64_t *shape,
              const int *order) {
    a->data = owner->block;
    a->dtype = dtype;
    a->device = owner->device;
    a->ndim = ndim;
    for (int axis = 0; axis < ndim; axis++) a->shape[axis] = shape[axis];
    kg_lay_out(a, order);
    a->count = NULL;
    a->owner = owner;
}

void kg_free_owner(kg_scope *scope, kg_owner *owner) {
    if (owner->pinned) {
        kg_pinned_give(scope->device == KG_CPU ? NULL : scope, owner->block);
        kg_refund(KG_CPU, owner->bytes);
    } else {
        kg_block_give(scope, owner->block, owner->bytes);
        if (owner->device != KG_CPU) kg_block_give(scope, owner->count, sizeof *owner->count);
    }
    free(owner);
}

/* Enters the scope whose stream orders the freeing of this memory. For a pinned block that is the scope of
 * the stream's GPU. */
static kg_status enter_owner(kg_scope *scope, const char *who, const kg_owner *owner, kg_stream stream) {
    return owner->pinned ? kg_scope_enter_stream(scope, who, stream)
                         : kg_scope_enter(scope, who, owner->device, stream);
}

static void free_garbage_owner(kg_scope *scope, void *owner, size_t bytes) {
    (void)bytes;
    kg_free_owner(scope, owner);
}

static kg_status release(const char *who, kg_owner *owner, kg_stream stream) {
    if (owner->device == KG_CPU && !owner->pinned) { /* no GPU can be using it */
        kg_free_owner(&(kg_scope){.who = who, .stream = stream}, owner);
        return KG_OK;
    }
    kg_scope scope;
    kg_status entered = enter_owner(&scope, who, owner, stream);
    return kg_free_and_leave(&scope, entered, (kg_garbage){free_garbage_owner, owner, owner->bytes});
}

static void discard(const char *who, kg_owner *owner, kg_device device, kg_stream stream) {
    kg_scope scope;
    kg_scope_enter_to_free(&scope, who, device, stream);
    kg_free_owner(&scope, owner);
    kg_scope_leave(&scope);
}

void kg_discard(const char *who, const kg_array *buffer, kg_stream stream) {
    if (buffer->owner) discard(who, buffer->owner, buffer->device, stream);
}

bool kg_owns_pinned(const kg_array *a) { return a->owner && a->owner->pinned; }
bool kg_owns_host_count(const kg_array *a) { return a->owner && a->count == &a->owner->host_count; }
size_t kg_owned_bytes(const kg_array *a) { return a->owner ? a->owner->bytes : 0; }

/* ---- Pending outputs. */
static bool is_freed_in(const kg_scope *scope, const kg_owner *owner) {
    return owner->device == scope->device && !owner->pinned;
}

/* A commit cannot fail, so this asks beforehand whether it could free what it replaces. */
static kg_status check_replaceable(const kg_scope *scope, kg_pending_output *pending) {
    const kg_owner *owner = pending->array.owner;
    if (!owner || is_freed_in(scope, owner)) return KG_OK;
    kg_scope other;
    KG_TRY(enter_owner(&other, scope->who, owner, scope->stream));
    pending->freed_on = other.device;
    kg_scope_leave(&other);
    return kg_refuse_capture(&other, "replace an array");
}

static kg_status reshape(kg_scope *scope, kg_pending_output *pending, const char *name, kg_dtype dtype,
                         int ndim, const int64_t *shape, const int *order, bool pinned) {
    size_t bytes = kg_element_size(dtype);
    if (ndim > KG_MAX_DIMS)
        return kg_fail(KG_ERR_SHAPE, "%s: %s would have %d axes, but the limit is %d", scope->who, name, ndim,
                       KG_MAX_DIMS);
    if (!kg_shape_fits(bytes, ndim, shape))
        return kg_fail(KG_ERR_SHAPE,
                       "%s: %s cannot have shape %s: a length is below 0, or the size overflows", scope->who,
                       name, kg_shape_text(ndim, shape).text);
    for (int axis = 0; axis < ndim; axis++) bytes *= (size_t)shape[axis];

    kg_array *a = &pending->array;
    kg_owner *owner = a->owner;
    if (!owner || owner->device != scope->device || owner->bytes < bytes) {
        if (scope->capturing) return refuse_allocation(scope, "", name);
        KG_TRY(check_replaceable(scope, pending));
        KG_TRY(new_owner(scope, bytes, pinned, &owner));
        pending->new_owner = true;
    }
    kg_adopt(a, owner, dtype, ndim, shape, order);
    return KG_OK;
}

kg_status kg_pending_output_reshape(kg_scope *scope, kg_pending_output *pending, const char *name,
                                    kg_dtype dtype, int ndim, const int64_t *shape, const int *order) {
    bool stays_pinned = kg_owns_pinned(&pending->array) && scope->device == KG_CPU;
    return reshape(scope, pending, name, dtype, ndim, shape, order, stays_pinned);
}

kg_status kg_pending_output_anew(kg_scope *scope, kg_pending_output *pending, const char *name,
                                 const kg_array *like) {
    KG_TRY(check_replaceable(scope, pending));
    bool pinned = kg_owns_pinned(&pending->array);
    int order[KG_MAX_DIMS];
    kg_memory_order(like->ndim, like->shape, like->strides, order);
    pending->array.owner = NULL;
    return reshape(scope, pending, name, like->dtype, like->ndim, like->shape, order, pinned);
}

kg_status kg_pending_output_count(kg_scope *scope, kg_pending_output *pending, const char *name) {
    kg_array *a = &pending->array;
    if (a->count) return KG_OK;
    if (!a->owner)
        return kg_fail(KG_ERR_ARGUMENT, "%s: %s needs a count, and a view must bring its own", scope->who,
                       name);
    if (!a->owner->count) {
        if (scope->capturing) return refuse_allocation(scope, "a count for ", name);
        void *count = NULL;
        KG_TRY(kg_block_take(scope, sizeof *a->count, &count));
        a->owner->count = count;
        pending->new_count = true;
    }
    a->count = a->owner->count;
    return KG_OK;
}

void kg_pending_output_commit(kg_scope *scope, kg_pending_output *pending) {
    kg_owner *replaced = pending->new_owner ? pending->target->owner : NULL;
    *pending->target = pending->array;
    pending->new_owner = pending->new_count = false;
    if (!replaced) return;
    if (is_freed_in(scope, replaced))
        kg_free_owner(scope, replaced);
    else
        discard(scope->who, replaced, pending->freed_on, scope->stream);
}

void kg_pending_output_abandon(kg_scope *scope, kg_pending_output *pending) {
    kg_owner *owner = pending->array.owner;
    if (pending->new_owner) {
        kg_free_owner(scope, owner);
    } else if (pending->new_count) {
        kg_block_give(scope, owner->count, sizeof *owner->count);
        owner->count = NULL;
    }
    pending->new_owner = pending->new_count = false;
}

/* ---- The public functions. */
typedef struct array_request {
    kg_dtype dtype;
    kg_device device;
    int ndim;
    const int64_t *shape;
    const int *order;
    bool pinned;
} array_request;

static kg_status make(const char *who, array_request wanted, kg_array *out, kg_stream stream) {
    if (!out) return kg_fail(KG_ERR_ARGUMENT, "%s: out is NULL", who);
    if (!kg_element_size(wanted.dtype))
        return kg_fail(KG_ERR_TYPE, "%s: dtype %#llx is not a type", who, (unsigned long long)wanted.dtype);
    if (wanted.ndim < 0) return kg_fail(KG_ERR_SHAPE, "%s: ndim is %d", who, wanted.ndim);
    if (wanted.ndim && !wanted.shape) return kg_fail(KG_ERR_ARGUMENT, "%s: shape is NULL", who);

    kg_scope scope;
    KG_TRY(kg_scope_begin(&scope, who, wanted.device, stream));
    kg_pending_output pending = {.target = out};
    kg_status status = reshape(&scope, &pending, "an array", wanted.dtype, wanted.ndim, wanted.shape,
                               wanted.order, wanted.pinned);
    if (!status) *out = pending.array;
    return kg_leave_with(&scope, status);
}

kg_status kg_new(kg_dtype dtype, kg_device device, int ndim, const int64_t *shape, kg_array *out,
                 kg_stream stream) {
    return make(__func__, (array_request){dtype, device, ndim, shape, NULL, false}, out, stream);
}

kg_status kg_similar(const kg_array *like, kg_array *out, kg_stream stream) {
    KG_TRY(kg_check_array(__func__, "like", like));
    int order[KG_MAX_DIMS];
    kg_memory_order(like->ndim, like->shape, like->strides, order);
    return make(__func__, (array_request){like->dtype, like->device, like->ndim, like->shape, order, false},
                out, stream);
}

kg_status kg_new_pinned(kg_dtype dtype, int ndim, const int64_t *shape, kg_array *out) {
    return make(__func__, (array_request){dtype, KG_CPU, ndim, shape, NULL, kg_gpu_count() > 0}, out, NULL);
}

kg_status kg_free(kg_array *array, kg_stream stream) {
    if (!array) return KG_OK;
    if (array->owner) KG_TRY(release(__func__, array->owner, stream));
    /* A copy is a few vector moves, where compilers clear this much with a slow string instruction. */
    static const kg_array empty;
    const kg_array *volatile source = &empty;
    *array = *source;
    return KG_OK;
}
