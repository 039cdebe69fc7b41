/* Errors that only running code can find: a bad index, or counts that disagree. The code stores a word that
 * describes the error. A GPU's word lies in pinned memory, so the host can look at it without waiting. */
#ifndef KGEN_CORE_FAULT_H
#define KGEN_CORE_FAULT_H
#include "runtime/core/scope.h"
#include <kgen/kernel/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The word of a bad index is the address of its kg_site. This gives the word for an input whose length is not
 * that of `other`, or not what its declaration computes if `other` is the input itself. */
uint64_t kg_length_fault(const kg_op *op, int input, int other);
/* KG_ERR_INDEX or KG_ERR_SHAPE, with the word's message. */
kg_status kg_fail_fault(uint64_t word);

/* Makes a GPU's word, as that is opened. */
kg_status kg_new_fault_word(const char *who, uint64_t **out);
/* The word of the scope's GPU, for a call that may store to it. */
uint64_t *kg_fault_word(const kg_scope *scope);
/* Reports, once, what the word of that open GPU holds. */
kg_status kg_collect_fault(kg_device device);

#ifdef __cplusplus
}
#endif
#endif
