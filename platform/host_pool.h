/* A caching allocator for host memory. malloc returns large blocks to the system, and faulting in fresh
 * pages costs more than most ops that fill them. The caller holds the lock of the CPU's pool. */
#ifndef KGEN_PLATFORM_HOST_POOL_H
#define KGEN_PLATFORM_HOST_POOL_H
#include <stdbool.h>
#include <stddef.h>

/* A block aligned to KG_BLOCK_ALIGNMENT, or NULL if the system is out of memory. `bytes` is not 0. */
void *kg_host_take(size_t bytes);
/* `bytes` is what the block was taken with. */
void kg_host_give(void *block, size_t bytes);
/* Makes sure that a block of `bytes` can be taken with no page fault. False if the system is out of
 * memory. */
bool kg_host_reserve(size_t bytes);
/* Returns all idle memory to the system. */
void kg_host_release(void);
/* The bytes that are mapped, in use or idle. */
size_t kg_host_reserved(void);

#endif
