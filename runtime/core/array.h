/* Validation and layout of arrays, and outputs that change only if their call succeeds. */
#ifndef KGEN_CORE_ARRAY_H
#define KGEN_CORE_ARRAY_H
#include "runtime/core/scope.h"

static inline bool kg_is_empty(const kg_array *a) { return a->dtype == KG_NONE && a->ndim == 0 && !a->data; }

/* Fails for NULL, an empty, malformed or misaligned array, or an invalid view: "<who>: <name> is ...". If it
 * succeeds, the size in bytes and every offset fit an int64_t, and an array with a count has a first axis. */
kg_status kg_check_array(const char *who, const char *name, const kg_array *a);

/* ---- Layout. The arrays have passed that check. Counts are ignored, so the whole capacity is considered. */
/* Row-major with no gaps. */
bool kg_is_dense(const kg_array *a);
/* Lists the axes from the largest stride to the smallest. The sort is stable, and axes of length 1 or stride
 * 0 keep their places. */
void kg_memory_order(int ndim, const int64_t *shape, const int64_t *strides, int *order);
/* The same elements at the same indices. */
bool kg_same_view(const kg_array *a, const kg_array *b);
/* Whether any byte belongs to both. It is exact, except that it answers true if the search takes too long. */
bool kg_arrays_overlap(const kg_array *a, const kg_array *b);
/* Whether two indices address the same element. It is exact, with the same exception. */
bool kg_overlaps_itself(const kg_array *a);

/* ---- What an array owns. A view owns nothing. */

/* An array's allocation. It records the block as it was taken, so the user may edit the array's fields. */
typedef struct kg_owner {
    void *block;
    size_t bytes;
    kg_device device;
    bool pinned;
    /* Where the array's count is stored. On a GPU it is a separate block, NULL until it is needed. On the
     * CPU it follows a pinned block, or else is host_count. */
    int64_t *count;
    int64_t host_count;
} kg_owner;

/* Takes a block on the scope's device for the array `name`, which is not pinned. */
kg_status kg_new_owner(kg_scope *scope, const char *name, size_t bytes, kg_owner **out);
/* `scope` is the one in which the owner was made, or one whose stream orders the freeing of its memory. */
void kg_free_owner(kg_scope *scope, kg_owner *owner);
/* Makes `a` a dense array without a count in the owner's block. `order` is as for kg_lay_out. */
void kg_adopt(kg_array *a, kg_owner *owner, kg_dtype dtype, int ndim, const int64_t *shape, const int *order);
bool kg_owns_pinned(const kg_array *a);
/* Whether its count is the one inside its kg_owner, which is pageable and so can be read without a wait. */
bool kg_owns_host_count(const kg_array *a);
size_t kg_owned_bytes(const kg_array *a);

/* ---- A pending output is a copy of the caller's kg_array on which a call makes its changes, as in a
 * transaction. The call begins one for each output, and in the end commits them all or abandons them all.
 * These functions do not enforce output policies. */
typedef struct kg_pending_output {
    kg_array array; /* the new state; if `count` is cleared, the owner keeps that memory for reuse */
    kg_array *target;
    bool new_owner, new_count;
    kg_device freed_on; /* the device that frees the replaced block, if that is not the scope's */
} kg_pending_output;

static inline void kg_pending_output_begin(kg_pending_output *pending, kg_array *target) {
    pending->array = *target;
    pending->target = target;
    pending->new_owner = pending->new_count = false;
}
/* Makes it a dense array without a count on the scope's device. `order` is as kg_memory_order gives, or NULL
 * for row-major. It reuses the target's own block if that is large enough. It fails with KG_ERR_SHAPE if the
 * size overflows, with KG_ERR_MEMORY, or with KG_ERR_CAPTURE. `name` is for messages. */
kg_status kg_pending_output_reshape(kg_scope *scope, kg_pending_output *pending, const char *name,
                                    kg_dtype dtype, int ndim, const int64_t *shape, const int *order);
/* The same, with the type, shape and order of axes of `like`, but always in a new block. */
kg_status kg_pending_output_anew(kg_scope *scope, kg_pending_output *pending, const char *name,
                                 const kg_array *like);
/* Gives it a count, uninitialised, if it has none. Call this after any reshape. It fails with KG_ERR_ARGUMENT
 * for a view without one. */
kg_status kg_pending_output_count(kg_scope *scope, kg_pending_output *pending, const char *name);
/* Stores the new state in the target, and frees in stream order any block that it replaces. Cannot fail. */
void kg_pending_output_commit(kg_scope *scope, kg_pending_output *pending);
/* Frees what was allocated for it. It may be called after any of the functions above has failed. */
void kg_pending_output_abandon(kg_scope *scope, kg_pending_output *pending);
/* kg_free for a buffer of the runtime's own, on a stream that is not capturing. It cannot fail. */
void kg_discard(const char *who, const kg_array *buffer, kg_stream stream);

#endif
