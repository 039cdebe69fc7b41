/* Copies that the public functions need beyond those of scope.h. kernels/primitives/move.c has both sets. */
#ifndef KGEN_CORE_MOVE_H
#define KGEN_CORE_MOVE_H
#include "runtime/core/scope.h"
#include <kgen/kernel/body.h>

/* As kg_copy_elements, but `to_count`, if set, receives the length, and the CPU may use threads. In a GPU's
 * scope, either array and either count may be in pinned memory. */
kg_status kg_move_elements(kg_scope *scope, const kg_array *to, int64_t *to_count, const kg_array *from);
/* As kg_copy_bytes, between any two devices, one of which is the scope's GPU. */
kg_status kg_move_bytes(kg_scope *scope, void *to, kg_device to_device, const void *from,
                        kg_device from_device, size_t bytes);

#endif
