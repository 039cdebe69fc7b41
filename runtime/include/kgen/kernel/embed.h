/* What a binding to another language, or to another library's arrays, needs beyond kgen.h. */
#ifndef KGEN_KERNEL_EMBED_H
#define KGEN_KERNEL_EMBED_H
#include <kgen/kernel/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets this thread's kg_error(), and gives `status`. */
__attribute__((format(printf, 2, 3))) kg_status kg_refuse(kg_status status, const char *format, ...);

/* Refuses NULL, empty, malformed and misaligned arrays and bad views: "<who>: <name> is ...". */
kg_status kg_validate(const char *who, const char *name, const kg_array *a);

/* Stores the number as one element of any number type. False if that cannot hold it; a float may round, but
 * not to an infinity. */
bool kg_store_scalar(const kg_scalar *scalar, kg_dtype dtype, void *element);

typedef struct kg_output_plan {
    kg_array layout; /* type, device, shape and strides, with no data */
    bool counted;
} kg_output_plan;

/* For callers that allocate outputs themselves. It takes what kg_call_op does, checks the inputs and runs
 * nothing. plans[p] is filled in for each output p, whether that exists or not. */
kg_status kg_plan_outputs(const kg_op *op, kg_device device, const kg_dtype *types,
                          const void *const *arguments, kg_output_plan *plans);

/* Whether a result that is cut to `used` bytes should leave its block of `held`. Copying an eighth costs
 * little beside the op that filled it. */
static inline bool kg_is_worth_shrinking(size_t used, size_t held) { return held > 4096 && used < held / 8; }

/* Reports, once and with no wait, a bad index or differing lengths that an op has met on that GPU. */
kg_status kg_take_fault(kg_device gpu);
/* The GPU on which device, managed or mapped pinned memory was allocated. KG_CPU for any other address. */
kg_status kg_gpu_of_address(const void *address, kg_device *out);
/* kg_stream_free for destructors. A stream that is being captured is destroyed after that has ended. */
void kg_stream_free_later(kg_stream stream);

/* ---- Streams of a GPU that need not be the current one, which decides what a default stream means. */
kg_status kg_stream_after_on(kg_device gpu, kg_stream later, kg_stream earlier);
kg_status kg_sync_on(kg_device gpu, kg_stream stream);
kg_status kg_is_capturing_on(kg_device gpu, kg_stream stream, bool *capturing);
/* Waits for every stream there, whoever made it, and leaves a bad index for a later call to report.
 * `stream` is any that is not being captured. Captures on other streams stay valid. */
kg_status kg_drain_gpu(kg_device gpu, kg_stream stream);
/* For a user who asks for that wait. It is quicker and reports a bad index, but spoils every capture there.
 */
kg_status kg_sync_gpu(kg_device gpu);

#ifdef __cplusplus
}
#endif
#endif
