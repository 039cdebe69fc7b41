/* kgen's runtime: arrays, streams and memory for generated ops. It compiles as C11 and as C++17, and needs no
 * CUDA header. docs/reference/c-api.md has the rules for all calls. Values and layouts here do not change.
 *
 * Any thread may call anything. A call that fails has changed no argument and leaked nothing, though after
 * KG_ERR_CUDA the elements of its outputs may be partly written. Only functions that say so wait for a GPU.
 * A bad index that an op meets there is reported once, by a later call on that GPU, or else printed at exit.
 */
#ifndef KGEN_KGEN_H
#define KGEN_KGEN_H
#include <kgen/base.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define KG_VERSION "0.1.0"

/* Marks the definition of an `extern fn`, so that one header serves the CPU and the GPU. */
#ifdef __CUDACC__
#define KG_FN static inline __host__ __device__ __attribute__((unused))
#else
#define KG_FN static inline __attribute__((unused))
#endif

/* KG_SHAPE(3, 4) stands for the two arguments ndim and shape. For 0-d pass 0, NULL. */
#ifdef __cplusplus
extern "C++" {
#include <array>
template <class... N> constexpr std::array<int64_t, sizeof...(N)> kg_dims(N... n) {
    return {{int64_t(n)...}};
}
}
#define KG_SHAPE(...) int(decltype(kg_dims(__VA_ARGS__))().size()), kg_dims(__VA_ARGS__).data()
extern "C" {
#else
#define KG_SHAPE(...)                                                                                        \
    (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), (int64_t[]) { __VA_ARGS__ }
#endif

/* ---- Element types: integer constants, compared with ==. A struct's is module_Name_dtype. */
typedef uint64_t kg_dtype;
/* clang-format off */
enum { KG_NONE = 0, KG_BOOL = 0x100, KG_I8, KG_I16, KG_I32, KG_I64, KG_U8, KG_U16, KG_U32, KG_U64,
       KG_F16, KG_BF16, KG_F32, KG_F64, KG_C64, KG_C128 };
typedef struct kg_c64 { float re, im; } kg_c64;
typedef struct kg_c128 { double re, im; } kg_c128;
/* clang-format on */

/* Bytes in one element; 0 if `dtype` is not a type. */
size_t kg_dtype_size(kg_dtype dtype);
/* As a spec spells it: "f32", "Point". Never NULL. */
const char *kg_dtype_name(kg_dtype dtype);
/* The language's common(); KG_NONE if there is none. */
kg_dtype kg_common_dtype(kg_dtype a, kg_dtype b);

/* A number whose type the call decides. */
typedef struct kg_scalar {
    kg_dtype dtype;
    union {
        int64_t i;
        uint64_t u;
        double f;
        kg_c128 c;
    } as;
} kg_scalar;
kg_scalar kg_int(int64_t value);            /* KG_I64 */
kg_scalar kg_uint(uint64_t value);          /* KG_U64 */
kg_scalar kg_real(double value);            /* KG_F64 */
kg_scalar kg_complex(double re, double im); /* KG_C128 */

/* ---- Devices and streams. Their types, and the errors, are in <kgen/base.h>. */

/* 0 without a driver. */
int kg_gpu_count(void);
/* The current GPU if there is one and KG_DEVICE is not "cpu", else KG_CPU. */
kg_device kg_default_device(void);
/* A stream that does not synchronise with the default one; NULL for KG_CPU. */
kg_status kg_stream_new(kg_device device, kg_stream *out);
/* Work already queued still runs, and the host does not wait. NULL is fine. */
kg_status kg_stream_free(kg_stream stream);
/* What is queued on `later` from now on runs after what `earlier` holds now. The host does not wait. */
kg_status kg_stream_after(kg_stream later, kg_stream earlier);
/* Waits, and reports what failed there. KG_OK with no GPU. */
kg_status kg_sync(kg_stream stream);

/* ---- Arrays. `kg_array y = {0}` is empty: an output for the op to allocate. One of size 0 is not. */
#define KG_MAX_DIMS 8
typedef struct kg_array {
    void *data;
    kg_dtype dtype;
    kg_device device;
    int32_t ndim;
    int64_t shape[KG_MAX_DIMS];
    int64_t strides[KG_MAX_DIMS]; /* in elements; may be 0 or negative */
    int64_t *count;               /* if set: on `device`, how many of shape[0] are in use */
    struct kg_owner *owner;       /* what kg_free releases; NULL in a view */
} kg_array;

/* These three overwrite *out, and leave the elements unset and uncounted. The caller frees it. */
/* Row-major. */
kg_status kg_new(kg_dtype dtype, kg_device device, int ndim, const int64_t *shape, kg_array *out,
                 kg_stream stream);
/* Dense, with the type, device, shape and order of axes in memory that `like` has. */
kg_status kg_similar(const kg_array *like, kg_array *out, kg_stream stream);
/* A CPU array that a GPU can copy without the host waiting; a plain one if there is no GPU. */
kg_status kg_new_pinned(kg_dtype dtype, int ndim, const int64_t *shape, kg_array *out);
/* Right for any array, empty ones and views too. In stream order; leaves it empty. During a capture
 * the graph keeps the memory until it is destroyed. */
kg_status kg_free(kg_array *array, kg_stream stream);

/* Views own nothing, and last as long as the memory that they show. Bad arguments, such as cutting or moving
 * a counted axis, give a view that every call refuses, saying why. Axes are numbered from 0. */
/* Shows the caller's memory. NULL strides mean row-major. */
kg_array kg_wrap(const void *data, kg_dtype dtype, kg_device device, int ndim, const int64_t *shape,
                 const int64_t *strides);
/* Positions start, start + step, ... before `stop`. Positions below 0 do not wrap, so an axis of length n is
 * reversed by (n - 1, -1, -1). */
kg_array kg_slice(const kg_array *a, int axis, int64_t start, int64_t stop, int64_t step);
/* One position of the axis, which is dropped. */
kg_array kg_select(const kg_array *a, int axis, int64_t index);
/* Swaps two axes. */
kg_array kg_transpose(const kg_array *a, int axis1, int axis2);
/* The same elements in row-major order under another shape, if strides can say so. It never copies. */
kg_array kg_reshape(const kg_array *a, int ndim, const int64_t *shape);
/* The product of its shape; 0 for an empty or malformed array. */
int64_t kg_size(const kg_array *a);

/* The easy copy, of any array to any device: `out` has the resize policy and gets the true length and
 * no count. It waits if `a` is counted or either side is the CPU, unless both are. */
kg_status kg_to(const kg_array *a, kg_device device, kg_array *out, kg_stream stream);
/* The copy for frame loops: `out` has the given policy and the rules for counts. Between GPU and pinned
 * arrays it does not wait, and can be captured. */
kg_status kg_copy(const kg_array *a, kg_array *out, kg_stream stream);
/* Reads the one element of `a`, whose type must be `dtype`, into *value. Waits. */
kg_status kg_item(const kg_array *a, kg_dtype dtype, void *value, kg_stream stream);
/* *count, clamped to the room (waits), or shape[0] if there is no count. */
kg_status kg_length(const kg_array *a, int64_t *length, kg_stream stream);
/* Sets the count, from 0 to shape[0]; an array that owns its memory is given one. It does not wait. */
kg_status kg_set_length(kg_array *a, int64_t length, kg_stream stream);
/* Prints the elements in use and a newline, abridged as NumPy does. Waits. */
kg_status kg_print(FILE *file, const kg_array *a, kg_stream stream);

/* ---- Memory. Each device has one pool, shared by all modules and threads. */
/* A 256-byte aligned block, usable in the order of `stream`; NULL for 0 bytes. */
kg_status kg_alloc(kg_device device, size_t bytes, void **out, kg_stream stream);
/* Returns it as kg_free does. `bytes` is what was asked for. NULL is fine. */
kg_status kg_dealloc(kg_device device, void *block, size_t bytes, kg_stream stream);
/* Takes so much from the system now, and keeps it for later calls. */
kg_status kg_pool_reserve(kg_device device, size_t bytes);
/* Allocations that would bring the bytes in use above this are KG_ERR_MEMORY. 0 lifts the limit. */
kg_status kg_pool_limit(kg_device device, size_t bytes);
/* Gives back what is unused. Waits for the whole device. */
kg_status kg_pool_release(kg_device device);

typedef struct kg_allocator { /* another pool in place of ours, such as RMM's or PyTorch's */
    void *(*alloc)(void *context, size_t bytes,
                   kg_stream stream); /* 256-byte aligned; NULL when it is full */
    void (*dealloc)(void *context, void *block, size_t bytes, kg_stream stream);
    void *context;
} kg_allocator;
/* Only while nothing is in use on the device. *allocator is copied; NULL brings ours back. */
kg_status kg_set_allocator(kg_device device, const kg_allocator *allocator);
/* This thread's GPU calls on `stream` take their scratch from this 256-byte aligned block, until it is set to
 * NULL. A call that needs more is KG_ERR_MEMORY. */
kg_status kg_set_workspace(kg_stream stream, void *block, size_t bytes);

/* ---- Seeing what happens. */
typedef struct kg_stats {
    size_t in_use, peak, reserved; /* bytes */
    uint64_t allocations;          /* blocks handed out, scratch included */
    uint64_t launches;             /* kernels, copies and memsets queued; on the CPU, stages run */
    uint64_t waits;                /* times the host waited for the device */
} kg_stats;
/* Since the process began. All 0 for a device that is absent or unused. */
kg_stats kg_get_stats(kg_device device);
/* For CPU ops, from all threads; 0 restores the default. */
void kg_set_threads(int threads);
/* Prints the version, build options, CPU path, threads, driver, GPUs or why there are none, and pools. */
void kg_report(FILE *file);

#ifdef __cplusplus
}
#endif
#endif
