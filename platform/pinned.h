/* A cache of pinned host memory. cudaFreeHost waits for the whole device, so a freed block is kept instead,
 * with an event that marks its last use, and is reused once that has passed. These functions need a GPU. */
#ifndef KGEN_PLATFORM_PINNED_H
#define KGEN_PLATFORM_PINNED_H
#include "platform/scope.h"

kg_status kg_pinned_take(const char *who, size_t bytes, void **out);
/* Frees the block in the order of a GPU's scope. `scope` is NULL if no GPU has used the block. */
void kg_pinned_give(const kg_scope *scope, void *data);
/* Gives the unused blocks back to the system. */
void kg_pinned_release(void);
size_t kg_pinned_reserved(void);

#endif
