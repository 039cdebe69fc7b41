/* kgen's runtime: arrays, streams and memory for generated ops. It compiles as C11 and as C++17, and needs no
 * CUDA header. The values of its constants and the layouts of its structs are stable across versions.
 *
 * These rules hold for every function, and docs/reference/c-api.md explains them. Any thread may call any
 * function. A call that fails returns a kg_status and sets kg_error(). It has then changed no argument and
 * leaked nothing, except that after KG_ERR_CUDA the elements of its outputs may be partly written. Work on a
 * GPU is queued on the call's stream, and the host waits for it only where a comment says so. A GPU finds a
 * bad index only after the op's call has returned, so a later call on that GPU reports it, once; if none
 * does, it is printed at exit. */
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

/* KG_SHAPE(3, 4) expands to two arguments, `ndim` and `shape`. For a 0-d array, pass 0, NULL. */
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

/* ---- Element types. They are integer constants, so compare them with ==. A spec's struct Name has the
 * constant module_Name_dtype in the module's header. */
typedef uint64_t kg_dtype;
/* clang-format off */
enum { KG_NONE = 0, KG_BOOL = 0x100, KG_I8, KG_I16, KG_I32, KG_I64, KG_U8, KG_U16, KG_U32, KG_U64,
       KG_F16, KG_BF16, KG_F32, KG_F64, KG_C64, KG_C128 };
typedef struct kg_c64 { float re, im; } kg_c64;
typedef struct kg_c128 { double re, im; } kg_c128;
/* clang-format on */

/* Returns the bytes in one element, or 0 if `dtype` is not a type. */
size_t kg_dtype_size(kg_dtype dtype);
/* Returns the name as a spec spells it, such as "f32" or "Point". It is never NULL, and is not to be freed. A
 * struct's name is valid while the module that defines it is loaded. */
const char *kg_dtype_name(kg_dtype dtype);
/* Returns the type in which the two are combined, as the language's common() does, or else KG_NONE. */
kg_dtype kg_common_dtype(kg_dtype a, kg_dtype b);

/* A number for a value parameter whose type is generic. The op converts it to the type that it has chosen,
 * and fails with KG_ERR_TYPE if that cannot hold it. Make one with the four functions below. */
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

/* Returns the number of GPUs, which is 0 if there is no usable driver or kgen was built without CUDA. The
 * first call initialises CUDA. */
int kg_gpu_count(void);
/* Returns the thread's current GPU. Returns KG_CPU if there is none, if it is too old for kgen, or if
 * KG_DEVICE=cpu is in the environment. */
kg_device kg_default_device(void);
/* Creates a stream that does not synchronise with the default stream. The caller releases it with
 * kg_stream_free. For KG_CPU it sets *out to NULL. */
kg_status kg_stream_new(kg_device device, kg_stream *out);
/* Destroys a stream. Work that is already queued still runs, and the host does not wait. NULL is ignored. It
 * fails with KG_ERR_CAPTURE if the stream is being captured, and the stream then stays valid. */
kg_status kg_stream_free(kg_stream stream);
/* Makes all work that is queued on `later` from now on run after the work that `earlier` holds now. The host
 * does not wait. */
kg_status kg_stream_after(kg_stream later, kg_stream earlier);
/* Waits for the stream, and reports an error that its GPU has met, such as a bad index. On a machine without
 * a GPU, kg_sync(NULL) returns KG_OK. */
kg_status kg_sync(kg_stream stream);

/* ---- Arrays. A kg_array describes strided memory, and may own it. Copying the struct does not copy the
 * ownership: free only one of the copies.
 *
 * `kg_array y = {0}` is an empty array: it has no type or shape yet, and an op allocates it if it is passed
 * as an output. An array with 0 elements is not empty in this sense.
 *
 * A counted array keeps its length on its own device, so that the host need not wait to learn it. Its
 * shape[0] is then the capacity, and its length is *count, clamped to 0..shape[0]. */
#define KG_MAX_DIMS 8
typedef struct kg_array {
    void *data;
    kg_dtype dtype;
    kg_device device;
    int32_t ndim;
    int64_t shape[KG_MAX_DIMS];
    int64_t strides[KG_MAX_DIMS]; /* in elements; may be 0 or negative */
    int64_t *count;               /* NULL, or the length in use, in `device`'s memory */
    struct kg_owner *owner;       /* what kg_free releases; NULL in a view */
} kg_array;

/* Allocates a dense row-major array, with uninitialised elements and no count, for use in the order of
 * `stream`. It overwrites *out without freeing what that held. The caller releases it with kg_free. */
kg_status kg_new(kg_dtype dtype, kg_device device, int ndim, const int64_t *shape, kg_array *out,
                 kg_stream stream);
/* As kg_new, with the type, device and shape of `like`, and its axes in the same order in memory. */
kg_status kg_similar(const kg_array *like, kg_array *out, kg_stream stream);
/* As kg_new, in pinned CPU memory, which kg_copy moves to and from a GPU without the host waiting. If there
 * is no GPU, the memory is ordinary. */
kg_status kg_new_pinned(kg_dtype dtype, int ndim, const int64_t *shape, kg_array *out);
/* Releases what the array owns, after the work that is queued on `stream`, and makes the array empty. The
 * host does not wait. It also accepts NULL, an empty array and a view, which own nothing. During a capture,
 * the graph keeps the memory until it is destroyed. */
kg_status kg_free(kg_array *array, kg_stream stream);

/* ---- Views. A view owns nothing, and is valid as long as the memory that it shows. Axes are numbered from
 * 0. These functions return no status. Given bad arguments, such as cutting or moving a counted axis, they
 * return an invalid view, and any call that receives it fails with a message that names the mistake. */

/* Returns a view of the caller's memory. `shape` and `strides` are copied. Strides count elements, and NULL
 * means row-major. */
kg_array kg_wrap(const void *data, kg_dtype dtype, kg_device device, int ndim, const int64_t *shape,
                 const int64_t *strides);
/* Returns the positions start, start + step, ... of an axis, up to but excluding `stop`. Negative positions
 * do not count from the end, so (n - 1, -1, -1) reverses an axis of length n. */
kg_array kg_slice(const kg_array *a, int axis, int64_t start, int64_t stop, int64_t step);
/* Returns the elements at one position of an axis, without that axis. */
kg_array kg_select(const kg_array *a, int axis, int64_t index);
/* Returns the array with two axes swapped. */
kg_array kg_transpose(const kg_array *a, int axis1, int axis2);
/* Returns the same elements, in row-major order, under another shape. It never copies, so the view is invalid
 * if no strides can express that shape. */
kg_array kg_reshape(const kg_array *a, int ndim, const int64_t *shape);
/* Returns the product of the shape, ignoring any count; 0 for NULL, an empty array or a malformed shape. */
int64_t kg_size(const kg_array *a);

/* ---- Copies and single values. */
/* Copies any array to any device. `out` has the resize policy: if it is empty or owns its memory, it is
 * allocated or resized as needed, and the caller frees it; a view must already fit. It gets the length in
 * use, and no count. `out` may be `a` itself. The host waits if the copy is between the CPU and a GPU, or if
 * `a` has a count on a GPU. */
kg_status kg_to(const kg_array *a, kg_device device, kg_array *out, kg_stream stream);
/* Copies into an existing array of the same type and shape, and never resizes it. If either has a count,
 * `out` needs only enough capacity, and its count receives the length; an `out` that owns its memory is given
 * a count if it lacks one. Within one GPU, or between a GPU and pinned memory, the host does not wait and the
 * copy can be captured in a graph. */
kg_status kg_copy(const kg_array *a, kg_array *out, kg_stream stream);
/* Waits, and copies the only element of `a` to *value. `dtype` must be its type: nothing is converted. */
kg_status kg_item(const kg_array *a, kg_dtype dtype, void *value, kg_stream stream);
/* Stores the length in use in *length. For a counted array that is its count, clamped to the capacity, and
 * the host waits for it. For any other it is shape[0]. */
kg_status kg_length(const kg_array *a, int64_t *length, kg_stream stream);
/* Sets the count to a length from 0 to shape[0]. An array that owns its memory is given a count if it lacks
 * one; a view must bring its own. The host does not wait: a GPU's count is stored in stream order, and the
 * CPU's at once. */
kg_status kg_set_length(kg_array *a, int64_t length, kg_stream stream);
/* Waits, and prints the elements in use and a newline. A large array is abridged, as in NumPy. */
kg_status kg_print(FILE *file, const kg_array *a, kg_stream stream);

/* ---- Memory. Each device has one pool, shared by all modules and threads. */
/* Allocates a block that is aligned to 256 bytes, for use in the order of `stream`. *out is NULL for 0 bytes.
 * The caller releases it with kg_dealloc. It fails with KG_ERR_CAPTURE during a capture. */
kg_status kg_alloc(kg_device device, size_t bytes, void **out, kg_stream stream);
/* Releases a block of kg_alloc, in stream order as kg_free does. `device` and `bytes` must be those that it
 * was allocated with. NULL is ignored. */
kg_status kg_dealloc(kg_device device, void *block, size_t bytes, kg_stream stream);
/* Obtains this many bytes from the system now, and keeps them in the pool for later allocations. */
kg_status kg_pool_reserve(kg_device device, size_t bytes);
/* Makes any allocation fail with KG_ERR_MEMORY if it would raise the bytes in use above this limit. 0 removes
 * the limit. */
kg_status kg_pool_limit(kg_device device, size_t bytes);
/* Returns the pool's unused memory to the system. On a GPU, it first waits for every stream. */
kg_status kg_pool_release(kg_device device);

/* A pool to use in place of kgen's, such as RMM's or PyTorch's. Any thread may call its functions. */
typedef struct kg_allocator {
    /* Returns a block that is aligned to 256 bytes, or NULL on failure. */
    void *(*alloc)(void *context, size_t bytes, kg_stream stream);
    void (*dealloc)(void *context, void *block, size_t bytes, kg_stream stream);
    void *context;
} kg_allocator;
/* Makes all later allocations on the device use `allocator`, which is copied; its context must stay valid.
 * NULL restores kgen's own pool. It fails with KG_ERR_ARGUMENT if any memory is in use there. */
kg_status kg_set_allocator(kg_device device, const kg_allocator *allocator);
/* Lends a block of GPU memory, aligned to 256 bytes, from which this thread's calls on `stream` take their
 * scratch. A call that needs more fails with KG_ERR_MEMORY. The block stays the caller's, and must outlive
 * the work that uses it. A NULL block ends the loan. */
kg_status kg_set_workspace(kg_stream stream, void *block, size_t bytes);

/* ---- Statistics and settings. */
typedef struct kg_stats {
    size_t in_use, peak, reserved; /* bytes: in use now, the most ever in use, held from the system */
    uint64_t allocations;          /* blocks handed out, scratch included */
    uint64_t launches;             /* kernels, copies and memsets queued; on the CPU, stages run */
    uint64_t waits;                /* times the host waited for the device */
} kg_stats;
/* Returns the device's figures since the process began. All are 0 for a device that is absent or unused. */
kg_stats kg_get_stats(kg_device device);
/* Sets the most threads that a CPU op may use, for the whole process. 0 restores the default. */
void kg_set_threads(int threads);
/* Prints what a bug report needs: the version, build options, CPU path, threads, driver, pools, and the GPUs
 * or the reason that there are none. */
void kg_report(FILE *file);

#ifdef __cplusplus
}
#endif
#endif
