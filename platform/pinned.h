/* Pinned host memory. Freeing it to CUDA waits for the device, so a freed block is kept, behind an event that
 * says when its stream is done with it. There is a GPU whenever these are called. */
#ifndef KGEN_PLATFORM_PINNED_H
#define KGEN_PLATFORM_PINNED_H
#include "platform/scope.h"

kg_status kg_pinned_take(const char *who, size_t bytes, void **out);
/* In the order of a GPU's scope; NULL if no GPU has seen the block. */
void kg_pinned_give(const kg_scope *scope, void *data);
/* Gives the unused blocks back to the system. */
void kg_pinned_release(void);
size_t kg_pinned_reserved(void);

#endif
