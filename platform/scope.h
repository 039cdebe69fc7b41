/* Where a call runs: its device and stream. runtime/core/scope.h enters and leaves a scope. */
#ifndef KGEN_PLATFORM_SCOPE_H
#define KGEN_PLATFORM_SCOPE_H
#include <kgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The alignment of every block and of all scratch. */
#define KG_BLOCK_ALIGNMENT 256

static inline size_t kg_align_block(size_t bytes) {
    return (bytes + KG_BLOCK_ALIGNMENT - 1) & ~(size_t)(KG_BLOCK_ALIGNMENT - 1);
}

typedef struct kg_gpu_properties {
    int multiprocessors;
    int capability;          /* 90 for 9.0 */
    size_t shared_per_block; /* the most that a kernel may ask for */
    size_t l2_bytes;
} kg_gpu_properties;

typedef struct kg_scope {
    const char *who; /* "vec_axpy" */
    kg_device device;
    kg_stream stream;
    bool capturing;
    const kg_gpu_properties *gpu; /* NULL on the CPU */
    int launches;                 /* so far, for KG_TRACE */
    size_t allocated;             /* bytes so far, scratch included */

    /* Private to runtime/core. */
    bool pushed; /* its GPU was not the current one */
    bool stream_known;
    uint64_t stream_id;
    size_t workspace_used;
} kg_scope;

typedef struct kg_launch_shape {
    uint32_t blocks_x, blocks_y; /* y is at most 65,535 */
    uint32_t threads;            /* blocks have one dimension */
    uint32_t shared_bytes;       /* dynamic. Above 48 KiB, the kernel's limit is raised first */
    /* Use a programmatic dependent launch, so that the kernel may start before the previous one has ended. It
     * must begin with kg_await_earlier_work(). */
    bool early;
} kg_launch_shape;

#ifdef __cplusplus
}
#endif
#endif
