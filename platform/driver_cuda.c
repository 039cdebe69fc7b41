/* The kg_driver table, over CUDA's runtime API. */
#include "platform/context.h"
#include "platform/driver.h"
#include "platform/error.h"
#include <cuda_runtime_api.h>
#include <stdio.h>

static kg_status status_of(cudaError_t error) {
    switch (error) {
    case cudaErrorStreamCaptureUnsupported:
    case cudaErrorStreamCaptureInvalidated:
    case cudaErrorStreamCaptureIsolation:
    case cudaErrorStreamCaptureImplicit: return KG_ERR_CAPTURE;
    default: return KG_ERR_CUDA;
    }
}

static bool succeeded(cudaError_t error) {
    if (error != cudaSuccess) (void)cudaGetLastError();
    return error == cudaSuccess;
}

static kg_status check(const char *who, const char *call, int cuda_error) {
    cudaError_t error = (cudaError_t)cuda_error;
    if (succeeded(error)) return KG_OK;
    return kg_fail(status_of(error), "%s: %s failed: %s (%s)", who, call, cudaGetErrorString(error),
                   cudaGetErrorName(error));
}

/* Only an allocation gives KG_ERR_MEMORY. That status promises that no output was written, which a launch
 * that runs out of memory cannot promise. */
static kg_status check_allocation(const char *who, const char *call, cudaError_t error) {
    kg_status status = check(who, call, error);
    return error == cudaErrorMemoryAllocation ? KG_ERR_MEMORY : status;
}

/* While any thread captures in CUDA's global mode, a call that allocates or waits fails on every stream and
 * invalidates that capture, unless the calling thread is in the relaxed mode. These two set and restore
 * it. */
static enum cudaStreamCaptureMode relax(void) {
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    succeeded(cudaThreadExchangeStreamCaptureMode(&mode));
    return mode;
}

static cudaError_t restore(enum cudaStreamCaptureMode mode, cudaError_t result) {
    succeeded(cudaThreadExchangeStreamCaptureMode(&mode));
    return result;
}

#define CALL(who, function, ...) check(who, #function, function(__VA_ARGS__))

/* ---- Devices. */
static kg_status describe(const char *who, kg_device device, kg_gpu_description *out) {
    struct cudaDeviceProp found;
    KG_TRY(CALL(who, cudaGetDeviceProperties, &found, device - 1));
    snprintf(out->name, sizeof out->name, "%s", found.name);
    out->memory = found.totalGlobalMem;
    out->has_pools = found.memoryPoolsSupported;
    out->properties = (kg_gpu_properties){
        .multiprocessors = found.multiProcessorCount,
        .capability = found.major * 10 + found.minor,
        .shared_per_block = found.sharedMemPerBlockOptin,
        .l2_bytes = (size_t)found.l2CacheSize,
    };
    return KG_OK;
}

static kg_status get_device(const char *who, kg_device *out) {
    int index = 0;
    KG_TRY(CALL(who, cudaGetDevice, &index));
    *out = KG_CUDA(index);
    return KG_OK;
}

/* ---- Streams and events. */
static kg_status new_stream(const char *who, kg_stream *out) {
    return CALL(who, cudaStreamCreateWithFlags, out, cudaStreamNonBlocking);
}

static kg_status free_stream(const char *who, kg_stream stream) {
    return CALL(who, cudaStreamDestroy, stream);
}

static kg_status is_capturing(const char *who, kg_stream stream, bool *out) {
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    KG_TRY(CALL(who, cudaStreamIsCapturing, stream, &status));
    *out = status != cudaStreamCaptureStatusNone;
    return KG_OK;
}

static kg_status stream_id(const char *who, kg_stream stream, uint64_t *out) {
    unsigned long long id = 0;
    KG_TRY(CALL(who, cudaStreamGetId, stream, &id));
    *out = id;
    return KG_OK;
}

static kg_status watch_graph(const char *who, kg_stream stream, void (*gone)(void *), void *context,
                             bool *watching) {
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = NULL;
#if CUDART_VERSION >= 13000
    KG_TRY(CALL(who, cudaStreamGetCaptureInfo, stream, &status, NULL, &graph, NULL, NULL, NULL));
#else
    KG_TRY(CALL(who, cudaStreamGetCaptureInfo, stream, &status, NULL, &graph, NULL, NULL));
#endif
    *watching = status == cudaStreamCaptureStatusActive;
    if (!*watching) return KG_OK;
    cudaUserObject_t object = NULL;
    enum cudaStreamCaptureMode mode = relax();
    cudaError_t error = cudaUserObjectCreate(&object, context, gone, 1, cudaUserObjectNoDestructorSync);
    /* If this fails the object is not released, because that would call `gone`. */
    if (!error) error = cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
    return check(who, "cudaGraphRetainUserObject", restore(mode, error));
}

static kg_status sync_stream(const char *who, kg_stream stream) {
    enum cudaStreamCaptureMode mode = relax();
    return check(who, "cudaStreamSynchronize", restore(mode, cudaStreamSynchronize(stream)));
}

static bool is_complete(cudaError_t answer) { return answer != cudaErrorNotReady && succeeded(answer); }

static bool is_idle(kg_stream stream) {
    enum cudaStreamCaptureMode mode = relax();
    return is_complete(restore(mode, cudaStreamQuery(stream)));
}

static void free_event(kg_event event) {
    kg_context_source context = kg_borrow_context();
    succeeded(cudaEventDestroy(event));
    kg_return_context(context);
}

static kg_status record_event(const char *who, kg_stream stream, kg_event *out) {
    KG_TRY(CALL(who, cudaEventCreateWithFlags, out, cudaEventDisableTiming));
    kg_status status = CALL(who, cudaEventRecord, *out, stream);
    if (status) free_event(*out);
    return status;
}

static kg_status await_event(const char *who, kg_stream stream, kg_event event) {
    return CALL(who, cudaStreamWaitEvent, stream, event, 0);
}

static bool event_passed(kg_event event) {
    kg_context_source context = kg_borrow_context();
    enum cudaStreamCaptureMode mode = relax();
    bool passed = is_complete(restore(mode, cudaEventQuery(event)));
    kg_return_context(context);
    return passed;
}

/* ---- Memory. */
static kg_status new_pool(const char *who, kg_device device, kg_cuda_pool *out) {
    struct cudaMemPoolProps wanted = {.allocType = cudaMemAllocationTypePinned,
                                      .location = {.type = cudaMemLocationTypeDevice, .id = device - 1}};
    /* By default, every synchronisation returns the pool's unused memory to the system, and getting it back
     * is slow. The highest release threshold prevents that. */
    uint64_t keep = UINT64_MAX;
    enum cudaStreamCaptureMode mode = relax();
    kg_cuda_pool pool = NULL;
    cudaError_t error = cudaMemPoolCreate(&pool, &wanted);
    if (!error) {
        error = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep);
        if (error) succeeded(cudaMemPoolDestroy(pool));
    }
    if (!error) *out = pool;
    return check(who, "cudaMemPoolCreate", restore(mode, error));
}

static size_t pool_reserved(kg_cuda_pool pool) {
    uint64_t bytes = 0;
    kg_context_source context = kg_borrow_context();
    enum cudaStreamCaptureMode mode = relax();
    succeeded(restore(mode, cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &bytes)));
    kg_return_context(context);
    return bytes;
}

static void trim_pool(kg_cuda_pool pool) {
    enum cudaStreamCaptureMode mode = relax();
    succeeded(restore(mode, cudaMemPoolTrimTo(pool, 0)));
}

static kg_status allocate(const char *who, kg_cuda_pool pool, size_t bytes, kg_stream stream, void **out) {
    enum cudaStreamCaptureMode mode = relax();
    return check_allocation(who, "cudaMallocFromPoolAsync",
                            restore(mode, cudaMallocFromPoolAsync(out, bytes, pool, stream)));
}

static void deallocate(void *block, kg_stream stream) {
    enum cudaStreamCaptureMode mode = relax();
    succeeded(restore(mode, cudaFreeAsync(block, stream)));
}

static kg_status allocate_plain(const char *who, size_t bytes, void **out) {
    enum cudaStreamCaptureMode mode = relax();
    return check_allocation(who, "cudaMalloc", restore(mode, cudaMalloc(out, bytes)));
}

static void free_plain(void *block) {
    enum cudaStreamCaptureMode mode = relax();
    succeeded(restore(mode, cudaFree(block)));
}

static kg_status new_pinned(const char *who, size_t bytes, void **out) {
    kg_context_source context = kg_borrow_context();
    enum cudaStreamCaptureMode mode = relax();
    cudaError_t error = restore(mode, cudaHostAlloc(out, bytes, cudaHostAllocPortable | cudaHostAllocMapped));
    kg_return_context(context);
    return check_allocation(who, "cudaHostAlloc", error);
}

static cudaError_t free_host(void *block) {
    kg_context_source context = kg_borrow_context();
    enum cudaStreamCaptureMode mode = relax();
    cudaError_t error = restore(mode, cudaFreeHost(block));
    kg_return_context(context);
    return error;
}

static void free_pinned(void *block) { succeeded(free_host(block)); }

/* cudaDeviceSynchronize invalidates every capture on the GPU, in any mode, and CUDA cannot say whether there
 * is one. cudaFreeHost waits for the same work and is allowed, so a dummy block is allocated and freed. It is
 * large enough that the driver does not carve it out of another allocation. */
static kg_status sync_device(const char *who, bool spare_captures) {
    if (!spare_captures) return check(who, "cudaDeviceSynchronize", cudaDeviceSynchronize());
    void *block = NULL;
    KG_TRY(new_pinned(who, 2 << 20, &block));
    return check(who, "cudaFreeHost", free_host(block));
}

static kg_status locate(const char *who, const void *address, kg_location *out) {
    *out = (kg_location){KG_PAGEABLE_MEMORY, KG_CPU, false};
    kg_context_source context = kg_borrow_context();
    if (context == KG_NO_CONTEXT) return KG_OK;
    struct cudaPointerAttributes found;
    kg_status status = CALL(who, cudaPointerGetAttributes, &found, address);
    kg_return_context(context);
    if (status || found.type == cudaMemoryTypeUnregistered) return status;
    out->kind = found.type == cudaMemoryTypeHost     ? KG_PINNED_MEMORY
                : found.type == cudaMemoryTypeDevice ? KG_DEVICE_MEMORY
                                                     : KG_MANAGED_MEMORY;
    out->gpu = KG_CUDA(found.device);
    out->mapped = found.devicePointer == address;
    return KG_OK;
}

/* ---- Work. */
enum { DEFAULT_SHARED_LIMIT = 48 << 10 };

static int driver_version;

/* Graphs can record a programmatic dependent launch only since CUDA 12.3. */
static bool may_launch_early(const kg_scope *scope) { return !scope->capturing || driver_version >= 12030; }

/* Raises the kernel's limit on dynamic shared memory to the maximum, so that threads which race here all set
 * the same value. */
static kg_status raise_shared_limit(const kg_scope *scope, const void *kernel) {
    struct cudaFuncAttributes found;
    KG_TRY(CALL(scope->who, cudaFuncGetAttributes, &found, kernel));
    int max = (int)(scope->gpu->shared_per_block - found.sharedSizeBytes);
    if (found.maxDynamicSharedSizeBytes == max) return KG_OK;
    return CALL(scope->who, cudaFuncSetAttribute, kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, max);
}

static kg_status launch(const kg_scope *scope, const void *kernel, kg_launch_shape shape,
                        const void *parameters) {
    /* The limit covers static shared memory too, which gets a margin here. */
    if (shape.shared_bytes > DEFAULT_SHARED_LIMIT - (8 << 10)) KG_TRY(raise_shared_limit(scope, kernel));
    dim3 grid = {shape.blocks_x, shape.blocks_y, 1}, block = {shape.threads, 1, 1};
    void *arguments[] = {(void *)parameters};
    if (!shape.early || !may_launch_early(scope))
        return CALL(scope->who, cudaLaunchKernel, kernel, grid, block, arguments, shape.shared_bytes,
                    scope->stream);
    cudaLaunchAttribute overlap = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                   .val.programmaticStreamSerializationAllowed = 1};
    cudaLaunchConfig_t config = {grid, block, shape.shared_bytes, scope->stream, &overlap, 1};
    return CALL(scope->who, cudaLaunchKernelExC, &config, kernel, arguments);
}

static kg_status fill(const kg_scope *scope, void *to, int byte, size_t bytes) {
    return CALL(scope->who, cudaMemsetAsync, to, byte, bytes, scope->stream);
}

static kg_status copy(const kg_scope *scope, void *to, kg_device to_device, const void *from,
                      kg_device from_device, size_t bytes) {
    if (to_device != KG_CPU && from_device != KG_CPU && to_device != from_device)
        return CALL(scope->who, cudaMemcpyPeerAsync, to, to_device - 1, from, from_device - 1, bytes,
                    scope->stream);
    return CALL(scope->who, cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, scope->stream);
}

/* Returns the driver's function with the signature that it had in that version of CUDA, or NULL. */
static void *find_driver_function(const char *name, unsigned version) {
    void *function = NULL;
    if (driver_version && version > (unsigned)driver_version) return NULL;
#if CUDART_VERSION >= 12050
    cudaError_t error =
        cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableLegacyStream, NULL);
#else
    cudaError_t error = cudaGetDriverEntryPoint(name, &function, cudaEnableLegacyStream, NULL);
#endif
    return succeeded(error) ? function : NULL;
}

const kg_driver *kg_start_driver(int *gpu_count, const char **why_not) {
    static kg_driver driver = {
        .runtime_version = CUDART_VERSION,
        .check = check,
        .describe = describe,
        .get_device = get_device,
        .push_device = kg_push_device,
        .pop_device = kg_pop_device,
        .has_context = kg_has_context,
        .thread_has_context = kg_thread_has_context,
        .await_device = kg_await_device,
        .map_tensor = kg_map_tensor,
        .sync_device = sync_device,
        .new_stream = new_stream,
        .free_stream = free_stream,
        .is_capturing = is_capturing,
        .stream_id = stream_id,
        .watch_graph = watch_graph,
        .stream_device = kg_stream_device,
        .sync_stream = sync_stream,
        .is_idle = is_idle,
        .record_event = record_event,
        .await_event = await_event,
        .event_passed = event_passed,
        .free_event = free_event,
        .new_pool = new_pool,
        .pool_reserved = pool_reserved,
        .trim_pool = trim_pool,
        .allocate = allocate,
        .deallocate = deallocate,
        .allocate_plain = allocate_plain,
        .free_plain = free_plain,
        .new_pinned = new_pinned,
        .free_pinned = free_pinned,
        .locate = locate,
        .launch = launch,
        .fill = fill,
        .copy = copy,
    };
    succeeded(cudaDriverGetVersion(&driver_version));
    driver.driver_version = driver_version;
    cudaError_t error = cudaGetDeviceCount(gpu_count);
    if (!succeeded(error) || *gpu_count <= 0)
        *why_not = driver_version ? cudaGetErrorString(error ? error : cudaErrorNoDevice)
                                  : "no NVIDIA driver is installed";
    else if (!kg_load_contexts(*gpu_count, find_driver_function))
        *why_not = "the NVIDIA driver lacks a function of CUDA 12.0";
    else
        return &driver;
    *gpu_count = 0;
    return NULL;
}
