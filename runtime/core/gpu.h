/* The GPUs of this process. Each is opened by the first call that needs it, and never closed. */
#ifndef KGEN_CORE_GPU_H
#define KGEN_CORE_GPU_H
#include "core/driver.h"

#define KG_MAX_GPUS 64

typedef struct kg_gpu {
    kg_gpu_description description;
    kg_cuda_pool pool;
    uint64_t *fault_word;
    struct kg_stream_caches *caches;
} kg_gpu;

/* Set once kg_gpu_count() has given more than 0. */
extern const kg_driver *kg_cuda;

/* Why kg_gpu_count() is 0. */
const char *kg_why_no_gpu(void);
/* Refuses what is neither the CPU nor a GPU that this process can use. It opens nothing. */
kg_status kg_check_device(const char *who, kg_device device);
/* NULL if it is not an open GPU. */
kg_gpu *kg_find_gpu(kg_device device);
/* The device is checked and current. */
kg_status kg_open_gpu(const char *who, kg_device device, kg_gpu **out);

/* Enters the GPU to which a stream belongs. */
kg_status kg_scope_enter_stream(kg_scope *scope, const char *who, kg_stream stream);
/* For clean-ups, which cannot fail. The stream is known not to be capturing. */
void kg_scope_enter_to_free(kg_scope *scope, const char *who, kg_device device, kg_stream stream);
/* Destroys a stream that the runtime made for itself. It cannot fail. */
void kg_discard_stream(const char *who, kg_device device, kg_stream stream);
/* Waits for the scope's stream, and leaves a bad index for a later wait to report. */
kg_status kg_scope_drain(kg_scope *scope);
/* KG_ERR_INDEX, once, if an op on that open GPU has met a bad index. */
kg_status kg_collect_fault(kg_device device);
/* Ends this thread's workspace for the stream, if it has one. */
void kg_forget_workspace(kg_stream stream);
/* What is queued on `later` from now on runs after what `earlier` holds. `later` may be on another GPU. */
kg_status kg_order_after(const char *who, kg_device later_device, kg_stream later, const kg_scope *earlier);

#endif
