/* The GPUs of this process. Each is opened by the first call that needs it, and never closed. */
#ifndef KGEN_CORE_GPU_H
#define KGEN_CORE_GPU_H
#include "platform/driver.h"
#include "runtime/core/launch.h"

typedef struct kg_gpu {
    kg_gpu_description description;
    uint64_t *fault_word;
    struct kg_stream_caches *caches;
} kg_gpu;

/* Whether anything has called kg_gpu_count(), which starts CUDA. */
bool kg_cuda_is_started(void);
/* Why kg_gpu_count() is 0. */
const char *kg_why_no_gpu(void);
/* Fails unless the device is the CPU or a GPU that this process can use. It does not open the GPU. */
kg_status kg_check_device(const char *who, kg_device device);
/* Whether kgen's kernels need a newer GPU than this one, which has passed kg_check_device. */
bool kg_is_too_old(kg_device device);
/* NULL if it is not an open GPU. */
kg_gpu *kg_find_gpu(kg_device device);
/* Opens the GPU if it is not yet open. It must have passed kg_check_device, and be current. */
kg_status kg_open_gpu(const char *who, kg_device device, kg_gpu **out);

/* A set of GPUs, with bit 0 for GPU 0. */
typedef uint64_t kg_gpu_set;
static inline kg_gpu_set kg_gpu_bit(kg_device device) { return (kg_gpu_set)1 << (device - 1); }
static inline kg_device kg_first_gpu(kg_gpu_set gpus) { return KG_CUDA(__builtin_ctzll(gpus)); }

/* Finds the GPUs that a stream stands for. An ordinary stream has one. A default stream exists on every GPU,
 * so it stands for all that may hold this thread's work: the current GPU if that is in use, and any other to
 * which the thread has sent work on a default stream. The set may be empty. */
kg_status kg_gpus_of_stream(const char *who, kg_stream stream, kg_gpu_set *out);
/* Calls `use` in a scope on each of those, until one fails. */
kg_status kg_on_each_gpu_of(const char *who, kg_stream stream, kg_status (*use)(kg_scope *scope));
/* Enters the first of those GPUs, and orders its stream after the others'. With none, it enters the CPU. */
kg_status kg_scope_enter_stream(kg_scope *scope, const char *who, kg_stream stream);
/* As kg_scope_enter, for clean-up code that cannot fail. The stream must not be capturing. */
void kg_scope_enter_to_free(kg_scope *scope, const char *who, kg_device device, kg_stream stream);
/* Destroys a stream that the runtime made for itself. It cannot fail. */
void kg_discard_stream(const char *who, kg_device device, kg_stream stream);
/* Waits for the scope's stream, and leaves a bad index for a later call to report. */
kg_status kg_scope_drain(kg_scope *scope);
/* Ends this thread's workspace for the stream, if it has one. */
void kg_forget_workspace(kg_stream stream);
/* As kg_stream_after, where `earlier` is the scope's stream. `later` may be on another GPU. */
kg_status kg_order_after(const char *who, kg_device later_device, kg_stream later, const kg_scope *earlier);

#endif
