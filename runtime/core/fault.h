/* Faults are the errors that only a running stage can find: a bad index, or lengths that disagree. The stage
 * stores a description in a 64-bit fault word. Each GPU has one in pinned memory, so the host can poll it
 * without waiting. */
#ifndef KGEN_CORE_FAULT_H
#define KGEN_CORE_FAULT_H
#include "runtime/core/scope.h"
#include <kgen/kernel/op.h>

/* A bad index stores the address of its kg_site. This returns the word for a parameter `input` whose length
 * differs from that of `other`; or, if the two are equal, from the length that its declaration computes. */
uint64_t kg_length_fault(const kg_op *op, int input, int other);
/* Sets the message that the word describes, and returns KG_ERR_INDEX or KG_ERR_SHAPE. */
kg_status kg_fail_fault(uint64_t word);

/* Allocates a GPU's fault word, when the GPU is opened. It is never freed. */
kg_status kg_new_fault_word(const char *who, uint64_t **out);
/* The word of the scope's GPU, for a call that may store to it. */
uint64_t *kg_fault_word(const kg_scope *scope);
/* Reports the fault in an open GPU's word, if there is one, and clears it. It does not wait. */
kg_status kg_collect_fault(kg_device device);

#endif
