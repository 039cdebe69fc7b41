/* The GPUs of this process. Each is opened by the first call that needs it, and never closed. */
#ifndef KGEN_CORE_GPU_H
#define KGEN_CORE_GPU_H
#include "platform/driver.h"
#include "runtime/core/launch.h"

typedef struct kg_gpu {
    kg_gpu_description description;
    kg_cuda_pool pool; /* NULL if the GPU has none */
    uint64_t *fault_word;
    struct kg_stream_caches *caches;
} kg_gpu;

/* Whether anything has called kg_gpu_count(), which starts CUDA. */
bool kg_cuda_is_started(void);
/* Why kg_gpu_count() is 0. */
const char *kg_why_no_gpu(void);
/* Refuses what is neither the CPU nor a GPU that this process can use. It opens nothing. */
kg_status kg_check_device(const char *who, kg_device device);
/* Whether a checked GPU is one that kgen's kernels do not run on. */
bool kg_is_too_old(kg_device device);
/* NULL if it is not an open GPU. */
kg_gpu *kg_find_gpu(kg_device device);
/* The device is checked and current. */
kg_status kg_open_gpu(const char *who, kg_device device, kg_gpu **out);

/* A set of GPUs, with bit 0 for GPU 0. */
typedef uint64_t kg_gpu_set;
static inline kg_gpu_set kg_gpu_bit(kg_device device) { return (kg_gpu_set)1 << (device - 1); }
static inline kg_device kg_first_gpu(kg_gpu_set gpus) { return KG_CUDA(__builtin_ctzll(gpus)); }

/* The GPU of a stream. A default stream exists on each, and in a call that names no GPU it stands for those
 * where it may hold the thread's work: the current one if that is in use, and any other to which the thread
 * has sent work on a default stream. That may be none. */
kg_status kg_gpus_of_stream(const char *who, kg_stream stream, kg_gpu_set *out);
/* Calls `use` in a scope on each of those, until one fails. */
kg_status kg_on_each_gpu_of(const char *who, kg_stream stream, kg_status (*use)(kg_scope *scope));
/* Enters the first of those, behind the work of the others; or the CPU if there is none. */
kg_status kg_scope_enter_stream(kg_scope *scope, const char *who, kg_stream stream);
/* For clean-ups, which cannot fail. The stream is known not to be capturing. */
void kg_scope_enter_to_free(kg_scope *scope, const char *who, kg_device device, kg_stream stream);
/* Destroys a stream that the runtime made for itself. It cannot fail. */
void kg_discard_stream(const char *who, kg_device device, kg_stream stream);
/* Waits for the scope's stream, and leaves a bad index for a later call to report. */
kg_status kg_scope_drain(kg_scope *scope);
/* Ends this thread's workspace for the stream, if it has one. */
void kg_forget_workspace(kg_stream stream);
/* What is queued on `later` from now on runs after what `earlier` holds. `later` may be on another GPU. */
kg_status kg_order_after(const char *who, kg_device later_device, kg_stream later, const kg_scope *earlier);

#endif
