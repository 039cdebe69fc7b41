/* Host memory that is kept for reuse: fresh pages cost more than most ops that fill them. The caller holds
 * the lock of the CPU's pool. */
#ifndef KGEN_PLATFORM_HOST_POOL_H
#define KGEN_PLATFORM_HOST_POOL_H
#include <stdbool.h>
#include <stddef.h>

/* NULL if the system has no more. `bytes` is not 0. */
void *kg_host_take(size_t bytes);
void kg_host_give(void *block, size_t bytes);
/* Sees that so much is at hand, with its pages present. */
bool kg_host_reserve(size_t bytes);
void kg_host_release(void);
size_t kg_host_reserved(void);

#endif
