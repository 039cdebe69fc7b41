/* The part of <kgen/kgen.h> that knows nothing of arrays: errors, devices, streams and 16-bit floats. */
#ifndef KGEN_BASE_H
#define KGEN_BASE_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors. Nothing in the library exits or aborts. */
typedef enum kg_status {
    KG_OK = 0,
    KG_ERR_ARGUMENT, /* NULL, a malformed or misaligned array, or an empty `given` output */
    KG_ERR_TYPE,
    KG_ERR_SHAPE,
    KG_ERR_DEVICE,  /* arrays on different devices */
    KG_ERR_OVERLAP, /* outputs that share memory */
    KG_ERR_INDEX,
    KG_ERR_MEMORY,
    KG_ERR_CAPTURE, /* would allocate or wait while the stream is being captured */
    KG_ERR_NO_GPU,  /* no driver, no such GPU, or built without CUDA */
    KG_ERR_CUDA
} kg_status;

/* Returns the message of this thread's last failure, such as "vec_axpy: z has shape (3, 4), but x and y give
 * (3, 5)", or "" if there has been none. The runtime owns the text, and the thread's next failure overwrites
 * it. A call that succeeds does not clear it. */
const char *kg_error(void);
/* Returns the constant's name, such as "KG_ERR_SHAPE", as a static string. */
const char *kg_status_name(kg_status status);

/* ---- Devices and streams. A kg_stream is a cudaStream_t, and NULL is the default stream. Work on the CPU
 * runs at once, and waits for the stream only before it touches pinned or managed memory. */
typedef int32_t kg_device;
#define KG_CPU 0
#define KG_CUDA(index) ((index) + 1)
typedef struct CUstream_st *kg_stream;

/* ---- IEEE 754 binary16 and bfloat16, as their bits, since C11 has no types for them. */
/* clang-format off */
typedef struct kg_f16 { uint16_t bits; } kg_f16;
typedef struct kg_bf16 { uint16_t bits; } kg_bf16;
/* clang-format on */

#ifdef __cplusplus
}
#endif
#endif
