/* What a binding to another language, or to another library's arrays, needs beyond kgen.h. */
#ifndef KGEN_KERNEL_EMBED_H
#define KGEN_KERNEL_EMBED_H
#include <kgen/kernel/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets this thread's kg_error(), and returns `status`. */
__attribute__((format(printf, 2, 3))) kg_status kg_refuse(kg_status status, const char *format, ...);

/* Fails for NULL, an empty, malformed or misaligned array, or an invalid view. The message is "<who>: <name>
 * is ...". */
kg_status kg_validate(const char *who, const char *name, const kg_array *a);

/* Converts the number to any numeric type, and stores it in *element. Returns false, and stores nothing, if
 * the type cannot hold it. A float may be rounded, but a finite number may not become infinite. */
bool kg_store_scalar(const kg_scalar *scalar, kg_dtype dtype, void *element);

typedef struct kg_output_plan {
    kg_array layout; /* type, device, shape and strides, with no data */
    bool counted;
} kg_output_plan;

/* For callers that allocate outputs themselves. It takes the arguments of kg_call_op and checks the inputs,
 * but runs and allocates nothing. For each parameter p that is an output, plans[p] receives the layout that a
 * new output would have, even if the caller has passed an existing one. */
kg_status kg_plan_outputs(const kg_op *op, kg_device device, const kg_dtype *types,
                          const void *const *arguments, kg_output_plan *plans);

/* The bytes that the elements of a well-formed array take when they are dense. */
static inline size_t kg_dense_bytes(const kg_array *a) {
    return (size_t)kg_size(a) * kg_dtype_size(a->dtype);
}

/* Whether a result that is trimmed to `used` bytes should be copied out of its block of `held` bytes, so that
 * the block can be freed. Copying an eighth costs little beside the op that filled it. */
static inline bool kg_is_worth_shrinking(size_t used, size_t held) { return held > 4096 && used < held / 8; }

/* Reports and clears a bad index or a length mismatch that an op has met on that GPU. It does not wait. */
kg_status kg_take_fault(kg_device gpu);
/* Stores the GPU on which device, managed or mapped pinned memory was allocated, or KG_CPU for any other
 * address. It fails with KG_ERR_NO_GPU if there is no GPU. */
kg_status kg_gpu_of_address(const void *address, kg_device *out);
/* As kg_stream_free, for destructors. A stream that is being captured is destroyed after the capture ends. */
void kg_stream_free_later(kg_stream stream);

/* ---- Functions on the streams of a named GPU, which need not be current. A default stream means the default
 * stream of that GPU. */
kg_status kg_stream_after_on(kg_device gpu, kg_stream later, kg_stream earlier);
kg_status kg_sync_on(kg_device gpu, kg_stream stream);
kg_status kg_is_capturing_on(kg_device gpu, kg_stream stream, bool *capturing);
/* Waits for every stream of the GPU, including those of other libraries, without invalidating their captures.
 * A bad index is left for a later call to report. `stream` is any that is not being captured. */
kg_status kg_drain_gpu(kg_device gpu, kg_stream stream);
/* The same wait, for when the user asks for it. It is quicker and reports a bad index, but like
 * cudaDeviceSynchronize it invalidates every capture on the GPU. */
kg_status kg_sync_gpu(kg_device gpu);

#ifdef __cplusplus
}
#endif
#endif
