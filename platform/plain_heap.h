/* Stream-ordered allocation on a GPU without CUDA's memory pools, such as a vGPU slice. */
#ifndef KGEN_PLATFORM_PLAIN_HEAP_H
#define KGEN_PLATFORM_PLAIN_HEAP_H
#include "platform/scope.h"

kg_status kg_plain_take(kg_scope *scope, size_t bytes, void **out);
/* A scope that is capturing may give back only a block that nothing has used. */
void kg_plain_give(kg_scope *scope, void *block);
void kg_plain_trim(kg_device device);
size_t kg_plain_reserved(kg_device device);

#endif
