/* Each device's allocator, through which all blocks pass, with its limit and statistics. */
#ifndef KGEN_CORE_POOL_H
#define KGEN_CORE_POOL_H
#include "runtime/core/scope.h"

/* On the scope's device, which is not capturing. 0 bytes give NULL. */
kg_status kg_block_take(kg_scope *scope, size_t bytes, void **out);
void kg_block_give(kg_scope *scope, void *block, size_t bytes);

/* Add to and subtract from the bytes in use, and enforce the limit. These are for pinned memory, which counts
 * as the CPU's but is allocated elsewhere. */
kg_status kg_charge(kg_scope *scope, size_t bytes);
void kg_refund(kg_device device, size_t bytes);

bool kg_has_own_allocator(kg_device device);
kg_status kg_fail_memory(const kg_scope *scope, size_t bytes);
void kg_count_allocation(kg_device device);
void kg_count_launches(kg_device device, int launches);
void kg_count_wait(kg_device device);

#endif
