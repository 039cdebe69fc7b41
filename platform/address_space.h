/* How much address space remains under `ulimit -v` and `ulimit -d`. Both limits count mapped memory, even if
 * it is never touched. */
#ifndef KGEN_PLATFORM_ADDRESS_SPACE_H
#define KGEN_PLATFORM_ADDRESS_SPACE_H
#include <stddef.h>

/* The bytes that the process may still map, or SIZE_MAX if it has no limit. It does not call malloc. */
size_t kg_address_space_left(void);

#endif
