/* The values, layouts and functions of kgen 0.1's kgen.h, on a 64-bit machine. */
#include <kgen/kgen.h>

#define IS(value, wanted) _Static_assert((value) == (wanted), #value " was " #wanted)
#define HAS_TYPE(thing, ...)                                                                                 \
    _Static_assert(__builtin_types_compatible_p(__typeof__(thing), __VA_ARGS__), #thing " was"               \
                                                                                        " " #__VA_ARGS__)
#define STRUCT(name, size, alignment)                                                                        \
    IS(sizeof(name), size);                                                                                  \
    IS(_Alignof(name), alignment)
#define MEMBER(name, member, offset, ...)                                                                    \
    IS(offsetof(name, member), offset);                                                                      \
    HAS_TYPE(((name *)0)->member, __VA_ARGS__)

IS(KG_OK, 0);
IS(KG_ERR_ARGUMENT, 1);
IS(KG_ERR_TYPE, 2);
IS(KG_ERR_SHAPE, 3);
IS(KG_ERR_DEVICE, 4);
IS(KG_ERR_OVERLAP, 5);
IS(KG_ERR_INDEX, 6);
IS(KG_ERR_MEMORY, 7);
IS(KG_ERR_CAPTURE, 8);
IS(KG_ERR_NO_GPU, 9);
IS(KG_ERR_CUDA, 10);
IS(KG_NONE, 0);
IS(KG_BOOL, 0x100);
IS(KG_I8, 0x101);
IS(KG_I16, 0x102);
IS(KG_I32, 0x103);
IS(KG_I64, 0x104);
IS(KG_U8, 0x105);
IS(KG_U16, 0x106);
IS(KG_U32, 0x107);
IS(KG_U64, 0x108);
IS(KG_F16, 0x109);
IS(KG_BF16, 0x10A);
IS(KG_F32, 0x10B);
IS(KG_F64, 0x10C);
IS(KG_C64, 0x10D);
IS(KG_C128, 0x10E);
IS(KG_CPU, 0);
IS(KG_CUDA(2), 3);
IS(KG_MAX_DIMS, 8);
IS(sizeof(kg_status), 4);
HAS_TYPE(kg_dtype, uint64_t);
HAS_TYPE(kg_device, int32_t);
HAS_TYPE(kg_stream, struct CUstream_st *);

STRUCT(kg_f16, 2, 2);
MEMBER(kg_f16, bits, 0, uint16_t);
STRUCT(kg_bf16, 2, 2);
MEMBER(kg_bf16, bits, 0, uint16_t);
STRUCT(kg_c64, 8, 4);
MEMBER(kg_c64, re, 0, float);
MEMBER(kg_c64, im, 4, float);
STRUCT(kg_c128, 16, 8);
MEMBER(kg_c128, re, 0, double);
MEMBER(kg_c128, im, 8, double);
STRUCT(kg_scalar, 24, 8);
MEMBER(kg_scalar, dtype, 0, kg_dtype);
MEMBER(kg_scalar, as.i, 8, int64_t);
MEMBER(kg_scalar, as.u, 8, uint64_t);
MEMBER(kg_scalar, as.f, 8, double);
MEMBER(kg_scalar, as.c, 8, kg_c128);
STRUCT(kg_array, 168, 8);
MEMBER(kg_array, data, 0, void *);
MEMBER(kg_array, dtype, 8, kg_dtype);
MEMBER(kg_array, device, 16, kg_device);
MEMBER(kg_array, ndim, 20, int32_t);
MEMBER(kg_array, shape, 24, int64_t[8]);
MEMBER(kg_array, strides, 88, int64_t[8]);
MEMBER(kg_array, count, 152, int64_t *);
MEMBER(kg_array, owner, 160, struct kg_owner *);
STRUCT(kg_allocator, 24, 8);
MEMBER(kg_allocator, alloc, 0, void *(*)(void *, size_t, kg_stream));
MEMBER(kg_allocator, dealloc, 8, void (*)(void *, void *, size_t, kg_stream));
MEMBER(kg_allocator, context, 16, void *);
STRUCT(kg_stats, 48, 8);
MEMBER(kg_stats, in_use, 0, size_t);
MEMBER(kg_stats, peak, 8, size_t);
MEMBER(kg_stats, reserved, 16, size_t);
MEMBER(kg_stats, allocations, 24, uint64_t);
MEMBER(kg_stats, launches, 32, uint64_t);
MEMBER(kg_stats, waits, 40, uint64_t);

HAS_TYPE(kg_error, const char *(void));
HAS_TYPE(kg_status_name, const char *(kg_status));
HAS_TYPE(kg_dtype_size, size_t(kg_dtype));
HAS_TYPE(kg_dtype_name, const char *(kg_dtype));
HAS_TYPE(kg_common_dtype, kg_dtype(kg_dtype, kg_dtype));
HAS_TYPE(kg_int, kg_scalar(int64_t));
HAS_TYPE(kg_uint, kg_scalar(uint64_t));
HAS_TYPE(kg_real, kg_scalar(double));
HAS_TYPE(kg_complex, kg_scalar(double, double));
HAS_TYPE(kg_gpu_count, int(void));
HAS_TYPE(kg_default_device, kg_device(void));
HAS_TYPE(kg_stream_new, kg_status(kg_device, kg_stream *));
HAS_TYPE(kg_stream_free, kg_status(kg_stream));
HAS_TYPE(kg_stream_after, kg_status(kg_stream, kg_stream));
HAS_TYPE(kg_sync, kg_status(kg_stream));
HAS_TYPE(kg_new, kg_status(kg_dtype, kg_device, int, const int64_t *, kg_array *, kg_stream));
HAS_TYPE(kg_similar, kg_status(const kg_array *, kg_array *, kg_stream));
HAS_TYPE(kg_new_pinned, kg_status(kg_dtype, int, const int64_t *, kg_array *));
HAS_TYPE(kg_free, kg_status(kg_array *, kg_stream));
HAS_TYPE(kg_wrap, kg_array(const void *, kg_dtype, kg_device, int, const int64_t *, const int64_t *));
HAS_TYPE(kg_slice, kg_array(const kg_array *, int, int64_t, int64_t, int64_t));
HAS_TYPE(kg_select, kg_array(const kg_array *, int, int64_t));
HAS_TYPE(kg_transpose, kg_array(const kg_array *, int, int));
HAS_TYPE(kg_reshape, kg_array(const kg_array *, int, const int64_t *));
HAS_TYPE(kg_size, int64_t(const kg_array *));
HAS_TYPE(kg_to, kg_status(const kg_array *, kg_device, kg_array *, kg_stream));
HAS_TYPE(kg_copy, kg_status(const kg_array *, kg_array *, kg_stream));
HAS_TYPE(kg_item, kg_status(const kg_array *, kg_dtype, void *, kg_stream));
HAS_TYPE(kg_length, kg_status(const kg_array *, int64_t *, kg_stream));
HAS_TYPE(kg_set_length, kg_status(kg_array *, int64_t, kg_stream));
HAS_TYPE(kg_print, kg_status(FILE *, const kg_array *, kg_stream));
HAS_TYPE(kg_alloc, kg_status(kg_device, size_t, void **, kg_stream));
HAS_TYPE(kg_dealloc, kg_status(kg_device, void *, size_t, kg_stream));
HAS_TYPE(kg_pool_reserve, kg_status(kg_device, size_t));
HAS_TYPE(kg_pool_limit, kg_status(kg_device, size_t));
HAS_TYPE(kg_pool_release, kg_status(kg_device));
HAS_TYPE(kg_set_allocator, kg_status(kg_device, const kg_allocator *));
HAS_TYPE(kg_set_workspace, kg_status(kg_stream, void *, size_t));
HAS_TYPE(kg_get_stats, kg_stats(kg_device));
HAS_TYPE(kg_set_threads, void(int));
HAS_TYPE(kg_report, void(FILE *));
