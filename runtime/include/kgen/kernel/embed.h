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

/* Stores the number as one element of any number type. False if that cannot hold it; a float may round. */
bool kg_store_scalar(const kg_scalar *scalar, kg_dtype dtype, void *element);

typedef struct kg_output_plan {
    kg_array layout; /* type, device, shape and strides, with no data */
    bool counted;
} kg_output_plan;

/* For callers that allocate outputs themselves. It takes what kg_call_op does, checks the inputs and runs
 * nothing. plans[p] is filled in for each output p, whether that exists or not. */
kg_status kg_plan_outputs(const kg_op *op, kg_device device, const kg_dtype *types,
                          const void *const *arguments, kg_output_plan *plans);

/* ---- Streams of a GPU that need not be the current one, which decides what a default stream means. */
kg_status kg_stream_after_on(kg_device gpu, kg_stream later, kg_stream earlier);
kg_status kg_sync_on(kg_device gpu, kg_stream stream);
kg_status kg_is_capturing_on(kg_device gpu, kg_stream stream, bool *capturing);
/* Waits for every stream there, whoever made it, and leaves a bad index for a later wait to report.
 * `stream` is any that is not being captured. */
kg_status kg_drain_gpu(kg_device gpu, kg_stream stream);

#ifdef __cplusplus
}
#endif
#endif
