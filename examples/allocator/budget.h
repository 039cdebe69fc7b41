/* An application's own allocator, which keeps accounts and refuses to pass a limit. On a GPU it draws from
 * CUDA's default pool, which other libraries in the process can share. */
#ifndef ALLOCATOR_BUDGET_H
#define ALLOCATOR_BUDGET_H
#include <kgen/kgen.h>
#include <stdatomic.h>

/* kgen calls an allocator from whichever threads call ops, hence the atomics. */
typedef struct budget {
    kg_device device;
    size_t limit;
    atomic_size_t in_use, blocks_given;
} budget;

/* The budget must last until kg_set_allocator(device, NULL). */
kg_allocator budget_allocator(budget *b);

#endif
