/* The runtime's whole interface to CUDA, as a table of functions. Only driver_cuda.c and context_cuda.c call
 * CUDA itself. */
#ifndef KGEN_PLATFORM_DRIVER_H
#define KGEN_PLATFORM_DRIVER_H
#include "platform/scope.h"

#define KG_MAX_GPUS 64

typedef struct CUevent_st *kg_event;
typedef struct CUmemPoolHandle_st *kg_cuda_pool;

typedef struct kg_gpu_description {
    char name[256];
    size_t memory;
    bool has_pools;
    kg_gpu_properties properties;
} kg_gpu_description;

typedef struct kg_location {
    enum { KG_PAGEABLE_MEMORY, KG_PINNED_MEMORY, KG_DEVICE_MEMORY, KG_MANAGED_MEMORY } kind;
    kg_device gpu; /* on which it was allocated or registered, unless it is pageable */
    bool mapped;   /* a GPU sees it at the same address */
} kg_location;

/* Its first axis is contiguous, and the strides of the others are in bytes. It is copied a box at a time, and
 * a box of halves is swizzled. */
typedef struct kg_tensor {
    int64_t address;
    int element_size;
    uint64_t lengths[3], strides[2];
    uint32_t box[3];
} kg_tensor;

/* A function that fails sets a message that starts with `who`, and clears CUDA's last error. The void
 * functions are for clean-up: they fail only on a broken device, which the next call reports. Unless its
 * comment says so, no function invalidates another stream's capture, or creates a context on a GPU that is
 * not current. */
typedef struct kg_driver {
    int runtime_version, driver_version; /* 13000 for 13.0 */
    /* Turns the cudaError_t of a call into a status and a message. */
    kg_status (*check)(const char *who, const char *call, int cuda_error);

    kg_status (*describe)(const char *who, kg_device device, kg_gpu_description *out);
    kg_status (*get_device)(const char *who, kg_device *out);
    /* Makes its primary context current, until the pop. */
    kg_status (*push_device)(const char *who, kg_device device);
    void (*pop_device)(void);
    bool (*has_context)(kg_device device); /* whether its primary context exists */
    bool (*thread_has_context)(void);
    /* Waits for the current GPU. Without `spare_captures` it is faster, but invalidates every capture
     * there. */
    kg_status (*sync_device)(const char *who, bool spare_captures);
    /* A wait with a timeout, for use at exit. It invalidates captures, and does nothing before CUDA 12.5. */
    void (*await_device)(kg_device device, int milliseconds);

    kg_status (*new_stream)(const char *who, kg_stream *out);
    kg_status (*free_stream)(const char *who, kg_stream stream);
    kg_status (*is_capturing)(const char *who, kg_stream stream, bool *out);
    /* Has CUDA call `gone`, on any thread, once the graph being captured and its executables are destroyed. A
     * capture that is already invalidated has no graph, and *watching is then false. */
    kg_status (*watch_graph)(const char *who, kg_stream stream, void (*gone)(void *), void *context,
                             bool *watching);
    kg_status (*stream_id)(const char *who, kg_stream stream, uint64_t *out); /* not during capture */
    /* Not for a default stream. */
    kg_status (*stream_device)(const char *who, kg_stream stream, kg_device *out);
    kg_status (*sync_stream)(const char *who, kg_stream stream);
    bool (*is_idle)(kg_stream stream);

    kg_status (*record_event)(const char *who, kg_stream stream, kg_event *out);
    kg_status (*await_event)(const char *who, kg_stream stream, kg_event event);
    bool (*event_passed)(kg_event event);
    void (*free_event)(kg_event event);

    kg_status (*new_pool)(const char *who, kg_device device, kg_cuda_pool *out);
    size_t (*pool_reserved)(kg_cuda_pool pool);
    void (*trim_pool)(kg_cuda_pool pool);
    /* During a capture these add allocation nodes to the graph, and the graph owns the memory. */
    kg_status (*allocate)(const char *who, kg_cuda_pool pool, size_t bytes, kg_stream stream, void **out);
    void (*deallocate)(void *block, kg_stream stream);
    /* For a GPU without pools. Freeing waits for the device. */
    kg_status (*allocate_plain)(const char *who, size_t bytes, void **out);
    void (*free_plain)(void *block);

    /* Host memory that every GPU sees at the same address. Freeing it waits for the device. */
    kg_status (*new_pinned)(const char *who, size_t bytes, void **out);
    void (*free_pinned)(void *block);
    kg_status (*locate)(const char *who, const void *address, kg_location *out);

    /* Describes it to Hopper's copy engine. False if the driver cannot. */
    bool (*map_tensor)(uint64_t map[16], const kg_tensor *tensor);

    kg_status (*launch)(const kg_scope *scope, const void *kernel, kg_launch_shape shape,
                        const void *parameters);
    kg_status (*fill)(const kg_scope *scope, void *to, int byte, size_t bytes);
    kg_status (*copy)(const kg_scope *scope, void *to, kg_device to_device, const void *from,
                      kg_device from_device, size_t bytes);
} kg_driver;

/* Initialises CUDA without creating a context. If there is no usable GPU it returns NULL, and sets *why_not
 * to a static string. Call it only once. */
const kg_driver *kg_start_driver(int *gpu_count, const char **why_not);

/* Set once kg_gpu_count() has given more than 0. */
extern const kg_driver *kg_cuda;

/* Sets scope->stream_id, or returns false. The scope must not be capturing. */
bool kg_identify_stream(kg_scope *scope);

/* NULL, cudaStreamLegacy and cudaStreamPerThread each name a stream on whichever GPU is current. */
static inline bool kg_is_default_stream(kg_stream stream) { return (uintptr_t)stream <= 2; }
static inline bool kg_is_per_thread_stream(kg_stream stream) { return (uintptr_t)stream == 2; }

#endif
