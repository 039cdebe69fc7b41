/* Temporary storage on the current GPU, for one call of an algorithm. It comes from the pool, or from the
 * graph if the stream is being captured. */
#ifndef KGEN_THRUST_TEMPORARY_H
#define KGEN_THRUST_TEMPORARY_H
#include <kgen/kgen.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Allocates a block for use in the order of `stream`. *out is NULL for 0 bytes, and unchanged after a
 * failure. The caller releases it with kg_temporary_give. */
kg_status kg_temporary_take(size_t bytes, void **out, kg_stream stream);
/* Releases such a block in stream order. `bytes` and the current GPU must be those of the allocation, and
 * both calls must be inside the same capture, or both outside any. */
kg_status kg_temporary_give(void *block, size_t bytes, kg_stream stream);

#ifdef __cplusplus
}
#endif
#endif
