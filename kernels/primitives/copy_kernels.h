/* The core's own kernels: a strided copy and the upload of a small value. */
#ifndef KGEN_KERNELS_PRIMITIVES_COPY_KERNELS_H
#define KGEN_KERNELS_PRIMITIVES_COPY_KERNELS_H
#include <kgen/kgen.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { KG_COPY_THREADS = 256, KG_COPY_UNITS_PER_THREAD = 4, KG_COPY_UNIT_SIZES = 5, KG_UPLOAD_BYTES = 240 };

/* A strided copy, for either device: a loop nest around a contiguous run of `run` bytes. */
typedef struct kg_copy_plan {
    char *to;
    const char *from;
    int rank; /* outermost first; strides are in bytes */
    int64_t shape[KG_MAX_DIMS], to_strides[KG_MAX_DIMS], from_strides[KG_MAX_DIMS];
    int64_t run;

    /* The copy stops after length * row_bytes bytes. The length is *from_count, clamped, or else `capacity`.
     */
    int64_t capacity, row_bytes;
    const int64_t *from_count;
    int64_t *to_count; /* if set, it receives the length */
} kg_copy_plan;

typedef struct kg_upload_plan {
    char *to;
    uint32_t bytes;
    char value[KG_UPLOAD_BYTES];
} kg_upload_plan;

typedef struct kg_copy_kernels {
    const void *copy[KG_COPY_UNIT_SIZES]; /* in units of 1, 2, 4, 8 and 16 bytes */
    const void *upload;
} kg_copy_kernels;

extern const kg_copy_kernels kg_core_kernels;

#ifdef __cplusplus
}
#endif
#endif
