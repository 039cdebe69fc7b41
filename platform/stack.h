/* Stages keep their buffers and values on the stack, and a caller's thread may have as little as 128 KiB. So
 * they run on the caller's stack if enough of it is left, and otherwise on one that kgen lends. */
#ifndef KGEN_PLATFORM_STACK_H
#define KGEN_PLATFORM_STACK_H
#include <kgen/base.h>

/* Calls the function on this thread, with at least `bytes` of stack, and returns its status. If there is no
 * memory for a stack, it fails with KG_ERR_MEMORY and does not call it. */
kg_status kg_with_stack(const char *who, size_t bytes, kg_status (*function)(void *context), void *context);
/* Returns the `bytes` of this thread's innermost kg_with_stack, which worker threads need too; or 0. */
size_t kg_stack_bytes_needed(void);

/* ---- For worker threads, which must not touch a thread-local variable. In a library loaded by dlopen, the
 * first access calls malloc, and that would reserve a 64 MiB arena for each worker. */
typedef struct kg_stack {
    char *low; /* NULL if there is none */
    size_t bytes;
} kg_stack;

/* The usual size of a thread's stack, or less if address space is limited. */
size_t kg_default_stack_bytes(void);
/* Maps a stack with a guard region below it. `low` is NULL on failure. */
kg_stack kg_map_stack(size_t bytes);
void kg_unmap_stack(kg_stack stack);
/* As kg_with_stack, for a thread that knows its `own` stack. Returns false if there is no memory. */
bool kg_with_known_stack(kg_stack own, size_t bytes, void (*function)(void *context), void *context);

#endif
