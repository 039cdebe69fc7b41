/* Stream-ordered allocation from the system, on any GPU. gpu_pool.h puts its caches in front of this. */
#ifndef KGEN_CORE_DEVICE_HEAP_H
#define KGEN_CORE_DEVICE_HEAP_H
#include "runtime/core/scope.h"

kg_status kg_heap_take(kg_scope *scope, size_t bytes, void **out);
/* The scope is not capturing. */
void kg_heap_give(kg_scope *scope, void *block);
/* Scratch for the graph that is being captured. It must be given back within the same capture. */
kg_status kg_heap_take_for_graph(kg_scope *scope, size_t bytes, void **out);
void kg_heap_give_for_graph(kg_scope *scope, void *block);
/* Returns to the system what no queued work uses. */
void kg_heap_trim(kg_device device);
size_t kg_heap_reserved(kg_device device);

#endif
