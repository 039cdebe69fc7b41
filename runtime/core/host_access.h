/* A GPU reads and writes pinned, registered and managed memory in stream order, whoever allocated it. So
 * before the host touches such memory, it waits for the call's stream. Pageable memory needs no wait. */
#ifndef KGEN_CORE_HOST_ACCESS_H
#define KGEN_CORE_HOST_ACCESS_H
#include <kgen/kgen.h>
#include <stdatomic.h>

/* Call this before reading a value for the caller. If it has to wait, it reports a bad index, and fails
 * during a capture. */
kg_status kg_await_value(const char *who, const void *address, kg_stream stream);
/* Call this before the CPU works on an array's elements or count. A bad index is left for a later call.
 * During a capture it does nothing, since the host's work is not part of the graph. */
kg_status kg_await_array(const char *who, const kg_array *a, kg_stream stream);

/* Whether a GPU can reach all of a CPU array, and its count, at their own addresses. */
kg_status kg_gpu_can_reach(const char *who, const kg_array *a, bool *out);

/* Set once a copy to or from host memory has been queued with no wait. */
extern atomic_bool kg_has_queued_host_copy;

/* Asking CUDA what kind of memory an address is takes longer than a small op. So a CPU op asks only if it was
 * given a stream, or if kgen has ever queued such a copy. */
static inline bool kg_op_must_await_arrays(kg_stream stream) {
    return stream || atomic_load_explicit(&kg_has_queued_host_copy, memory_order_relaxed);
}

#endif
