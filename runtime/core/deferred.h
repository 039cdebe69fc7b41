/* Frees that cannot happen during a graph capture, and are deferred until they can. */
#ifndef KGEN_CORE_DEFERRED_H
#define KGEN_CORE_DEFERRED_H
#include "runtime/core/scope.h"

typedef struct kg_garbage {
    /* Called in a scope that is not capturing. */
    void (*free)(kg_scope *scope, void *what, size_t bytes);
    void *what;
    size_t bytes;
} kg_garbage;

/* Frees it once the graph that the scope is capturing has been destroyed. */
kg_status kg_defer_free(const kg_scope *scope, kg_garbage garbage);

/* Frees the garbage now or defers that, and leaves the scope. `entered` is the status of entering the scope.
 * KG_ERR_CAPTURE there means that the legacy stream is unusable because a blocking stream is being captured,
 * and the free is then deferred too. */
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

/* ---- These need a scope that is not capturing. */
/* Frees the entries that are safe in the order of the scope's stream. Returns true if so many remain that the
 * caller should call kg_drain_deferred. */
bool kg_free_deferred(kg_scope *scope);
/* Waits for the whole GPU, and frees all its entries that no graph holds. */
kg_status kg_drain_deferred(kg_scope *scope);
/* Call this before destroying the scope's stream. Its entries then depend on an event instead. */
void kg_detach_deferred(kg_scope *scope);

#endif
