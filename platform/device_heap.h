/* Stream-ordered allocation from the system, on any GPU. The runtime puts its caches in front of this. */
#ifndef KGEN_PLATFORM_DEVICE_HEAP_H
#define KGEN_PLATFORM_DEVICE_HEAP_H
#include "platform/scope.h"

/* Call this, in one thread, before the others for that GPU. */
kg_status kg_heap_open(const char *who, kg_device device, bool has_pools);
kg_status kg_heap_take(kg_scope *scope, size_t bytes, void **out);
/* Without pools, a scope that is capturing may give back only a block that nothing has used. */
void kg_heap_give(kg_scope *scope, void *block);
/* Returns to the system what no queued work uses. */
void kg_heap_trim(kg_device device);
size_t kg_heap_reserved(kg_device device);

#endif
