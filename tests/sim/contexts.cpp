/* The driver API for contexts. As in CUDA 12, a GPU's primary context is created by the first call that needs
 * it. */
#include "machine.h"
#include <atomic>
#include <cuda.h>
#include <map>
#include <sim/control.h>
#include <string_view>

struct CUctx_st {
    std::atomic<bool> active;
};

namespace sim {

thread_local int current_device;

static CUctx_st contexts[gpu_count];

/* Plain data, because the runtime's handler at exit outlives a thread's destructors. */
struct binding {
    int device;
    bool bound;
};
static thread_local bool is_bound;
static thread_local binding pushed[16];
static thread_local size_t push_count;

void bind_context() { contexts[current_device].active = is_bound = true; }

} // namespace sim

using namespace sim;

bool sim_has_context(int gpu) { return contexts[gpu].active; }

namespace {

CUresult device_at(CUdevice *device, int index) { return *device = index, CUDA_SUCCESS; }

CUresult primary_state(CUdevice device, unsigned *flags, int *active) {
    *flags = 0;
    *active = contexts[device].active;
    return CUDA_SUCCESS;
}

CUresult retain_primary(CUcontext *context, CUdevice device) {
    *context = &contexts[device];
    (*context)->active = true;
    return CUDA_SUCCESS;
}

CUresult get_current(CUcontext *context) {
    return *context = is_bound ? &contexts[current_device] : nullptr, CUDA_SUCCESS;
}

CUresult get_device(CUdevice *device) {
    return *device = current_device, is_bound ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult push(CUcontext context) {
    if (push_count == std::size(pushed)) die("contexts are pushed and never popped");
    pushed[push_count++] = {current_device, is_bound};
    current_device = int(context - contexts);
    is_bound = true;
    return CUDA_SUCCESS;
}

CUresult pop(CUcontext *context) {
    if (!push_count) die("a context was popped that was never pushed");
    get_current(context);
    current_device = pushed[--push_count].device;
    is_bound = pushed[push_count].bound;
    return CUDA_SUCCESS;
}

CUresult context_of_stream(CUstream handle, CUcontext *context) {
    if (uintptr_t(handle) <= 2) die("cuStreamGetCtx was given a default stream");
    return CUresult(
        query("cuStreamGetCtx", [&] { return *context = &contexts[device_of(handle)], cudaSuccess; }));
}

CUresult error_name(CUresult result, const char **name) {
    return *name = cudaGetErrorName(cudaError_t(result)), CUDA_SUCCESS;
}

CUresult new_event(CUevent *event, unsigned flags) {
    return CUresult(cudaEventCreateWithFlags(event, flags));
}
CUresult query_event(CUevent event) { return CUresult(cudaEventQuery(event)); }
CUresult free_event(CUevent event) { return CUresult(cudaEventDestroy(event)); }
/* Simulated work runs only when something waits for it, and polling does not. So it is run here. */
CUresult record_context(CUcontext, CUevent) { return CUresult(cudaDeviceSynchronize()); }

template <class Function> void *address_of(Function *function) { return reinterpret_cast<void *>(function); }

} // namespace

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult *) {
    const std::map<std::string_view, void *> functions = {
        {"cuDeviceGet", address_of(device_at)},
        {"cuDevicePrimaryCtxGetState", address_of(primary_state)},
        {"cuDevicePrimaryCtxRetain", address_of(retain_primary)},
        {"cuCtxGetCurrent", address_of(get_current)},
        {"cuCtxGetDevice", address_of(get_device)},
        {"cuCtxPushCurrent", address_of(push)},
        {"cuCtxPopCurrent", address_of(pop)},
        {"cuStreamGetCtx", address_of(context_of_stream)},
        {"cuGetErrorName", address_of(error_name)},
        {"cuEventCreate", address_of(new_event)},
        {"cuEventQuery", address_of(query_event)},
        {"cuEventDestroy", address_of(free_event)},
        {"cuCtxRecordEvent", address_of(record_context)}};
    auto found = functions.find(name);
    *function = found == functions.end() ? nullptr : found->second;
    return cudaSuccess;
}
