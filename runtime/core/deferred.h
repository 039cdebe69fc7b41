/* Frees that a capture puts off. */
#ifndef KGEN_CORE_DEFERRED_H
#define KGEN_CORE_DEFERRED_H
#include "runtime/core/scope.h"

typedef struct kg_garbage {
    void (*free)(kg_scope *scope, void *what,
                 size_t bytes); /* in the order of a scope that is not capturing */
    void *what;
    size_t bytes;
} kg_garbage;

/* Frees it once the graph that the scope is capturing has been destroyed. */
kg_status kg_defer_free(const kg_scope *scope, kg_garbage garbage);

/* Frees it now, or defers that. `entered` is what entering the scope gave. KG_ERR_CAPTURE there means that
 * the legacy stream is unusable while a blocking stream is being captured, which also only defers the free.
 */
static inline kg_status kg_free_and_leave(kg_scope *scope, kg_status entered, kg_garbage garbage) {
    if (entered) return entered == KG_ERR_CAPTURE ? kg_defer_free(scope, garbage) : entered;
    kg_status status = KG_OK;
    if (scope->capturing)
        status = kg_defer_free(scope, garbage);
    else
        garbage.free(scope, garbage.what, garbage.bytes);
    kg_scope_leave(scope);
    return status;
}

/* Destroys the scope's stream once its capture has ended. */
kg_status kg_defer_stream(const kg_scope *scope);

/* The scopes of the rest are not capturing. */
/* Frees what is safe in the order of the scope's stream. True if so much is left that kg_drain_deferred is
 * due.
 */
bool kg_free_deferred(kg_scope *scope);
/* Waits for the whole GPU, and frees all there that no graph holds. */
kg_status kg_drain_deferred(kg_scope *scope);
/* Before the scope's stream is destroyed. */
void kg_detach_deferred(kg_scope *scope);

#endif
