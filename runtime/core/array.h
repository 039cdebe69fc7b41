/* Checking arrays, reasoning about their layout, and making outputs all or nothing. */
#ifndef KGEN_CORE_ARRAY_H
#define KGEN_CORE_ARRAY_H
#include "runtime/core/scope.h"

#ifdef __cplusplus
extern "C" {
#endif

static inline bool kg_is_empty(const kg_array *a) { return a->dtype == KG_NONE && a->ndim == 0 && !a->data; }

/* Refuses NULL, empty, malformed and misaligned arrays and bad views: "<who>: <name> is ...". Afterwards its
 * size in bytes and every offset in it fit an int64_t, and it has a first axis if it has a count. */
kg_status kg_check_array(const char *who, const char *name, const kg_array *a);

/* ---- Layout, of checked arrays. Counts are ignored: the whole room matters. */
/* Row-major with no gaps. */
bool kg_is_dense(const kg_array *a);
/* Its axes from the longest stride to the shortest. Ties, and axes that do not move, keep their places. */
void kg_memory_order(int ndim, const int64_t *shape, const int64_t *strides, int *order);
/* The same elements at the same indices. */
bool kg_same_view(const kg_array *a, const kg_array *b);
/* Whether a byte belongs to both. Exact, but for layouts so tangled that it gives up and says yes. */
bool kg_arrays_overlap(const kg_array *a, const kg_array *b);
/* Whether two of its indices name one element. Exact in the same way. */
bool kg_overlaps_itself(const kg_array *a);

/* ---- What an array owns. A view owns nothing. */
bool kg_owns_pinned(const kg_array *a);
/* Its count is the one that kgen keeps for it in pageable memory. */
bool kg_owns_host_count(const kg_array *a);
size_t kg_owned_bytes(const kg_array *a);

/* ---- A draft is what an output will become. The caller's array is untouched until the commit, so a call
 * drafts all its outputs, then commits or abandons them all. Policies are the caller's business. */
typedef struct kg_pending_output {
    kg_array array; /* work on this; `count` may be set to NULL, and the owner keeps it for later */
    kg_array *target;
    bool new_owner, new_count;
    kg_device freed_on; /* in whose order the commit frees a block that is not the scope's */
} kg_pending_output;

static inline void kg_pending_output_begin(kg_pending_output *pending, kg_array *target) {
    pending->array = *target;
    pending->target = target;
    pending->new_owner = pending->new_count = false;
}
/* Makes it a dense, uncounted array on the scope's device, with its axes laid out in `order` (as
 * kg_memory_order gives; NULL: row-major). The target's block is reused if it owns one that is large enough.
 * KG_ERR_SHAPE if the size overflows, KG_ERR_MEMORY, KG_ERR_CAPTURE. `name` is for messages. */
kg_status kg_pending_output_reshape(kg_scope *scope, kg_pending_output *pending, const char *name,
                                    kg_dtype dtype, int ndim, const int64_t *shape, const int *order);
/* The same, with the type, shape and order of axes of `like`, but always in a new block. */
kg_status kg_pending_output_anew(kg_scope *scope, kg_pending_output *pending, const char *name,
                                 const kg_array *like);
/* After any reshape: sees that it has a count, whose value is unset if new. KG_ERR_ARGUMENT for a view. */
kg_status kg_pending_output_count(kg_scope *scope, kg_pending_output *pending, const char *name);
/* Stores it in the target, and frees in stream order a block that it replaces. */
void kg_pending_output_commit(kg_scope *scope, kg_pending_output *pending);
/* Frees what the draft took. Right after any failure too. */
void kg_pending_output_abandon(kg_scope *scope, kg_pending_output *pending);
/* kg_free for a buffer of the runtime's own, on a stream that is not capturing. It cannot fail. */
void kg_discard(const char *who, const kg_array *buffer, kg_stream stream);

#ifdef __cplusplus
}
#endif
#endif
