/* Changing GPUs without creating a context on any other. Since CUDA 12, cudaSetDevice creates one, so going
 * back to the caller's GPU with it costs hundreds of MiB on a GPU that may never be used. The driver API can
 * push and pop a context instead, and the runtime API then works in it. The driver's functions are looked up
 * at run time, so that programs start on a machine with no driver. */
#include "platform/context.h"
#include "platform/driver.h"
#include "platform/error.h"
#include <cuda.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

static struct {
    CUresult (*device_at)(CUdevice *, int);
    CUresult (*primary_state)(CUdevice, unsigned *, int *);
    CUresult (*retain_primary)(CUcontext *, CUdevice);
    CUresult (*current)(CUcontext *);
    CUresult (*current_device)(CUdevice *);
    CUresult (*push)(CUcontext);
    CUresult (*pop)(CUcontext *);
    CUresult (*context_of_stream)(CUstream, CUcontext *);
    CUresult (*error_name)(CUresult, const char **);
    CUresult (*new_event)(CUevent *, unsigned);
    CUresult (*query_event)(CUevent);
    CUresult (*free_event)(CUevent);
    CUresult (*record_context)(CUcontext, CUevent); /* NULL before CUDA 12.5 */
    CUresult (*encode_tiled)(void *, int, uint32_t, uintptr_t, const uint64_t *, const uint64_t *,
                             const uint32_t *, const uint32_t *, int, int, int, int);
} cu;

static int device_count;
static CUdevice devices[KG_MAX_GPUS];
static _Atomic(CUcontext) primary_contexts[KG_MAX_GPUS];

static bool store_function(void *member, void *function) {
    memcpy(member, &function, sizeof function);
    return function != NULL;
}

bool kg_load_contexts(int gpu_count, void *(*find)(const char *name, unsigned version)) {
#define LOAD(member, name) store_function((void *)&cu.member, find(name, 12000))
    bool loaded = LOAD(device_at, "cuDeviceGet") && LOAD(primary_state, "cuDevicePrimaryCtxGetState") &&
                  LOAD(retain_primary, "cuDevicePrimaryCtxRetain") && LOAD(current, "cuCtxGetCurrent") &&
                  LOAD(current_device, "cuCtxGetDevice") && LOAD(push, "cuCtxPushCurrent") &&
                  LOAD(pop, "cuCtxPopCurrent") && LOAD(context_of_stream, "cuStreamGetCtx") &&
                  LOAD(error_name, "cuGetErrorName") && LOAD(new_event, "cuEventCreate") &&
                  LOAD(query_event, "cuEventQuery") && LOAD(free_event, "cuEventDestroy");
#undef LOAD
    store_function((void *)&cu.record_context, find("cuCtxRecordEvent", 12050));
    store_function((void *)&cu.encode_tiled, find("cuTensorMapEncodeTiled", 12000));
    device_count = gpu_count < KG_MAX_GPUS ? gpu_count : KG_MAX_GPUS;
    for (int index = 0; loaded && index < device_count; index++)
        loaded = cu.device_at(&devices[index], index) == CUDA_SUCCESS;
    return loaded;
}

static kg_status check(const char *who, const char *call, CUresult result) {
    if (result == CUDA_SUCCESS) return KG_OK;
    const char *name = NULL;
    cu.error_name(result, &name);
    return kg_fail(KG_ERR_CUDA, "%s: %s failed: %s", who, call, name ? name : "an unknown error");
}

kg_status kg_push_device(const char *who, kg_device device) {
    CUcontext context = primary_contexts[device - 1];
    if (!context) {
        KG_TRY(check(who, "cuDevicePrimaryCtxRetain", cu.retain_primary(&context, devices[device - 1])));
        primary_contexts[device - 1] = context;
    }
    return check(who, "cuCtxPushCurrent", cu.push(context));
}

void kg_pop_device(void) {
    CUcontext popped = NULL;
    cu.pop(&popped);
}

bool kg_has_context(kg_device device) {
    unsigned flags = 0;
    int active = 0;
    return cu.primary_state(devices[device - 1], &flags, &active) == CUDA_SUCCESS && active;
}

bool kg_thread_has_context(void) {
    CUcontext context = NULL;
    return cu.current(&context) == CUDA_SUCCESS && context;
}

kg_status kg_stream_device(const char *who, kg_stream stream, kg_device *out) {
    CUcontext context = NULL;
    CUdevice device = 0;
    KG_TRY(check(who, "cuStreamGetCtx", cu.context_of_stream(stream, &context)));
    KG_TRY(check(who, "cuCtxPushCurrent", cu.push(context)));
    CUresult result = cu.current_device(&device);
    kg_pop_device();
    KG_TRY(check(who, "cuCtxGetDevice", result));
    for (int index = 0; index < device_count; index++) {
        if (devices[index] != device) continue;
        *out = KG_CUDA(index);
        return KG_OK;
    }
    return kg_fail(KG_ERR_NO_GPU, "%s: the stream's GPU is not among the first %d", who, KG_MAX_GPUS);
}

void kg_await_device(kg_device device, int milliseconds) {
    if (!cu.record_context || kg_push_device("kgen", device)) return;
    CUevent event = NULL;
    if (cu.new_event(&event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
        if (cu.record_context(primary_contexts[device - 1], event) == CUDA_SUCCESS)
            while (cu.query_event(event) == CUDA_ERROR_NOT_READY && milliseconds-- > 0)
                nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        cu.free_event(event);
    }
    kg_pop_device();
}

bool kg_map_tensor(uint64_t map[16], const kg_tensor *tensor) {
    enum {
        NOT_INTERLEAVED = 0,
        NOT_SWIZZLED = 0,
        SWIZZLE_128_BYTES = 3,
        PROMOTE_128_BYTES = 2,
        FILL_ZEROS = 0
    };
    int type = tensor->element_size / 2; /* the driver's numbers for u16, u32 and u64 */
    return cu.encode_tiled &&
           cu.encode_tiled(map, type, 3, (uintptr_t)tensor->address, tensor->lengths, tensor->strides,
                           tensor->box, (const uint32_t[]){1, 1, 1}, NOT_INTERLEAVED,
                           tensor->element_size == 2 ? SWIZZLE_128_BYTES : NOT_SWIZZLED, PROMOTE_128_BYTES,
                           FILL_ZEROS) == CUDA_SUCCESS;
}

kg_context_source kg_borrow_context(void) {
    if (kg_thread_has_context()) return KG_OWN_CONTEXT;
    for (kg_device device = KG_CUDA(0); device <= device_count; device++)
        if (kg_has_context(device) && kg_push_device("kgen", device) == KG_OK) return KG_BORROWED_CONTEXT;
    return KG_NO_CONTEXT;
}

void kg_return_context(kg_context_source source) {
    if (source == KG_BORROWED_CONTEXT) kg_pop_device();
}
