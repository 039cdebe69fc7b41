/* Temporary storage on the current GPU, for one call of an algorithm. It comes from the pool, or from the
 * graph if the stream is being captured. */
#ifndef KGEN_THRUST_TEMPORARY_H
#define KGEN_THRUST_TEMPORARY_H
#include <kgen/kgen.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NULL for 0 bytes. */
kg_status kg_temporary_take(size_t bytes, void **out, kg_stream stream);
/* With the same GPU current, and in the same capture or in none. */
kg_status kg_temporary_give(void *block, size_t bytes, kg_stream stream);

#ifdef __cplusplus
}
#endif
#endif
