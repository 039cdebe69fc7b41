/* Every CUDA function that the runtime calls. The build wraps all that driver_cuda.c names, so one that is
 * missing here does not link. */
#include "sabotage.h"

#include <cuda_runtime_api.h>
#include <kgen/kgen.h>

static cudaError_t injected(void) {
    sabotage_so_far.error_left = true;
    return sabotage_means_shortage() ? cudaErrorMemoryAllocation : cudaErrorLaunchFailure;
}

static cudaError_t come_back(cudaError_t error) {
    sabotage_depth -= 2;
    return error;
}
#define PASS_ON(call) (sabotage_depth += 2, come_back(call))

static cudaError_t note_work(call_kind kind, cudaError_t error) {
    sabotage_so_far.wrote |= kind == WRITES;
    return error;
}

#define FAILS(kind, name, arguments, ...)                                                                    \
    WRAP_SYMBOL(cudaError_t, real_##name, wrapped_##name, name, __VA_ARGS__) {                               \
        return sabotage_strikes(#name, kind) ? injected() : note_work(kind, PASS_ON(real_##name arguments)); \
    }

/* Wraps a function that creates a resource and stores its handle in *out. */
#define MAKES(kind, name, arguments, ...)                                                                    \
    WRAP(cudaError_t, name, __VA_ARGS__) {                                                                   \
        cudaError_t error = sabotage_strikes(#name, kind) ? injected() : PASS_ON(real_##name arguments);     \
        if (!error) sabotage_note_taken(#name, *out);                                                        \
        return error;                                                                                        \
    }

/* Wraps a function that does its work even when it fails, as a wait does when it reports a kernel's error.
 * `handle` counts as released, since the caller can do no more. */
#define FAILS_AFTERWARDS(name, handle, arguments, ...)                                                       \
    WRAP(cudaError_t, name, __VA_ARGS__) {                                                                   \
        sabotage_note_returned(handle);                                                                      \
        cudaError_t error = PASS_ON(real_##name arguments);                                                  \
        return sabotage_strikes(#name, OTHER) ? injected() : error;                                          \
    }

/* ---- What cannot fail, but may allocate for itself. */
WRAP(cudaError_t, cudaGetLastError, void) {
    sabotage_so_far.error_left = false;
    return PASS_ON(real_cudaGetLastError());
}

WRAP(cudaError_t, cudaThreadExchangeStreamCaptureMode, enum cudaStreamCaptureMode *mode) {
    return PASS_ON(real_cudaThreadExchangeStreamCaptureMode(mode));
}

#if CUDART_VERSION >= 12050
WRAP(cudaError_t, cudaGetDriverEntryPointByVersion, const char *name, void **out, unsigned version,
     unsigned long long flags, enum cudaDriverEntryPointQueryResult *found) {
    return PASS_ON(real_cudaGetDriverEntryPointByVersion(name, out, version, flags, found));
}
#else
WRAP(cudaError_t, cudaGetDriverEntryPoint, const char *name, void **out, unsigned long long flags,
     enum cudaDriverEntryPointQueryResult *found) {
    return PASS_ON(real_cudaGetDriverEntryPoint(name, out, flags, found));
}
#endif

#define DESCRIBES(name)                                                                                      \
    WRAP(const char *, name, cudaError_t error) {                                                            \
        sabotage_depth += 2;                                                                                 \
        const char *text = real_##name(error);                                                               \
        sabotage_depth -= 2;                                                                                 \
        return text;                                                                                         \
    }
DESCRIBES(cudaGetErrorName)
DESCRIBES(cudaGetErrorString)

/* ---- Devices. */
FAILS(OTHER, cudaDriverGetVersion, (version), int *version)
FAILS(OTHER, cudaGetDeviceCount, (count), int *count)
FAILS(OTHER, cudaGetDeviceProperties, (out, device), struct cudaDeviceProp *out, int device)
FAILS(OTHER, cudaGetDevice, (device), int *device)
FAILS_AFTERWARDS(cudaDeviceSynchronize, NULL, (), void)

/* ---- Streams and events. */
MAKES(OTHER, cudaStreamCreateWithFlags, (out, flags), cudaStream_t *out, unsigned flags)
FAILS(OTHER, cudaStreamIsCapturing, (stream, out), cudaStream_t stream, enum cudaStreamCaptureStatus *out)
FAILS(OTHER, cudaStreamGetId, (stream, out), cudaStream_t stream, unsigned long long *out)
FAILS(OTHER, cudaStreamQuery, (stream), cudaStream_t stream)
FAILS_AFTERWARDS(cudaStreamSynchronize, NULL, (stream), cudaStream_t stream)
FAILS(OTHER, cudaStreamWaitEvent, (stream, event, flags), cudaStream_t stream, cudaEvent_t event,
      unsigned flags)
MAKES(OTHER, cudaEventCreateWithFlags, (out, flags), cudaEvent_t *out, unsigned flags)
FAILS(OTHER, cudaEventRecord, (event, stream), cudaEvent_t event, cudaStream_t stream)
FAILS(OTHER, cudaEventQuery, (event), cudaEvent_t event)
FAILS_AFTERWARDS(cudaEventDestroy, event, (event), cudaEvent_t event)

/* The stream lives on, so that the caller can try again. */
WRAP(cudaError_t, cudaStreamDestroy, cudaStream_t stream) {
    sabotage_note_returned(stream);
    return sabotage_strikes("cudaStreamDestroy", OTHER) ? injected()
                                                        : PASS_ON(real_cudaStreamDestroy(stream));
}

/* ---- Graphs. */
#if CUDART_VERSION >= 13000
FAILS(OTHER, cudaStreamGetCaptureInfo, (stream, status, id, graph, nodes, edges, count), cudaStream_t stream,
      enum cudaStreamCaptureStatus *status, unsigned long long *id, cudaGraph_t *graph,
      const cudaGraphNode_t **nodes, const cudaGraphEdgeData **edges, size_t *count)
#else
FAILS(OTHER, cudaStreamGetCaptureInfo, (stream, status, id, graph, nodes, count), cudaStream_t stream,
      enum cudaStreamCaptureStatus *status, unsigned long long *id, cudaGraph_t *graph,
      const cudaGraphNode_t **nodes, size_t *count)
#endif
FAILS(OTHER, cudaUserObjectCreate, (out, context, destroy, count, flags), cudaUserObject_t *out,
      void *context, void (*destroy)(void *), unsigned count, unsigned flags)
FAILS(OTHER, cudaGraphRetainUserObject, (graph, object, count, flags), cudaGraph_t graph,
      cudaUserObject_t object, unsigned count, unsigned flags)

/* ---- Memory. */
FAILS(OTHER, cudaMemPoolCreate, (out, wanted), cudaMemPool_t *out, const struct cudaMemPoolProps *wanted)
FAILS(OTHER, cudaMemPoolDestroy, (pool), cudaMemPool_t pool)
FAILS(OTHER, cudaMemPoolSetAttribute, (pool, which, value), cudaMemPool_t pool, enum cudaMemPoolAttr which,
      void *value)
FAILS(OTHER, cudaMemPoolGetAttribute, (pool, which, out), cudaMemPool_t pool, enum cudaMemPoolAttr which,
      void *out)
FAILS(OTHER, cudaMemPoolTrimTo, (pool, kept), cudaMemPool_t pool, size_t kept)
MAKES(ALLOCATES, cudaMallocFromPoolAsync, (out, bytes, pool, stream), void **out, size_t bytes,
      cudaMemPool_t pool, cudaStream_t stream)
FAILS_AFTERWARDS(cudaFreeAsync, block, (block, stream), void *block, cudaStream_t stream)
MAKES(ALLOCATES, cudaMalloc, (out, bytes), void **out, size_t bytes)
FAILS_AFTERWARDS(cudaFree, block, (block), void *block)
MAKES(ALLOCATES, cudaHostAlloc, (out, bytes, flags), void **out, size_t bytes, unsigned flags)
FAILS_AFTERWARDS(cudaFreeHost, block, (block), void *block)
FAILS(OTHER, cudaPointerGetAttributes, (out, address), struct cudaPointerAttributes *out, const void *address)

/* ---- Work. */
FAILS(OTHER, cudaFuncGetAttributes, (out, kernel), struct cudaFuncAttributes *out, const void *kernel)
FAILS(OTHER, cudaFuncSetAttribute, (kernel, which, value), const void *kernel, enum cudaFuncAttribute which,
      int value)
FAILS(WRITES, cudaLaunchKernel, (kernel, grid, block, arguments, shared, stream), const void *kernel,
      dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream)
FAILS(WRITES, cudaLaunchKernelExC, (config, kernel, arguments), const cudaLaunchConfig_t *config,
      const void *kernel, void **arguments)
FAILS(WRITES, cudaMemsetAsync, (to, byte, bytes, stream), void *to, int byte, size_t bytes,
      cudaStream_t stream)
FAILS(WRITES, cudaMemcpyAsync, (to, from, bytes, kind, stream), void *to, const void *from, size_t bytes,
      enum cudaMemcpyKind kind, cudaStream_t stream)
FAILS(WRITES, cudaMemcpyPeerAsync, (to, to_gpu, from, from_gpu, bytes, stream), void *to, int to_gpu,
      const void *from, int from_gpu, size_t bytes, cudaStream_t stream)

/* CUB caches the answers to its queries about a device, failures included, so those queries are never
 * failed. */
struct kg_scope;
struct kg_radix_job;
WRAP(kg_status, kg_cuda_radix_sort, struct kg_scope *scope, struct kg_radix_job *job) {
    sabotage_depth++;
    kg_status status = real_kg_cuda_radix_sort(scope, job);
    sabotage_depth--;
    sabotage_so_far.wrote |= status == KG_OK;
    return status;
}
