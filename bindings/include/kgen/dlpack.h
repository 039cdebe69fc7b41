/* Conversions between kg_array and DLPack's tensors, which share their elements. They use the
 * application's own dlpack.h, 0.6 or later; include that first unless it is <dlpack/dlpack.h>. The versioned
 * functions exist from DLPack 1.0 on. DLPack has no structs and no counts, and orders no streams. */
#ifndef KGEN_DLPACK_H
#define KGEN_DLPACK_H
#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif
#include <kgen/kernel/embed.h>
#include <stdlib.h>
#include <string.h>

/* No lanes if DLPack has no such type. */
static inline DLDataType kg_dtype_to_dlpack(kg_dtype dtype) {
    enum { bool_code = 6 }; /* kDLBool, which came with DLPack 0.8 */
    static const uint8_t codes[] = {bool_code, kDLInt,   kDLInt,   kDLInt,     kDLInt,
                                    kDLUInt,   kDLUInt,  kDLUInt,  kDLUInt,    kDLFloat,
                                    kDLBfloat, kDLFloat, kDLFloat, kDLComplex, kDLComplex};
    DLDataType type = {0, 0, 0};
    if (dtype < KG_BOOL || dtype > KG_C128) return type;
    type.code = codes[dtype - KG_BOOL];
    type.bits = (uint8_t)(8 * kg_dtype_size(dtype));
    type.lanes = 1;
    return type;
}

/* KG_NONE if kgen has no such type. */
static inline kg_dtype kg_dtype_from_dlpack(DLDataType type) {
    for (kg_dtype dtype = KG_BOOL; dtype <= KG_C128 && type.lanes == 1; dtype++) {
        DLDataType own = kg_dtype_to_dlpack(dtype);
        if (own.code == type.code && own.bits == type.bits) return dtype;
    }
    return KG_NONE;
}

static inline DLDevice kg_device_to_dlpack(kg_device device) {
    DLDevice place = {device == KG_CPU ? kDLCPU : kDLCUDA, device == KG_CPU ? 0 : device - KG_CUDA(0)};
    return place;
}

/* Pinned memory is the CPU's, and managed memory a GPU's; kg_from_dlpack finds out which. Below 0 for a
 * device that kgen cannot use. */
static inline kg_device kg_device_from_dlpack(DLDevice device) {
    if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return KG_CPU;
    bool is_cuda = device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged;
    return is_cuda && device.device_id >= 0 && device.device_id < INT32_MAX ? KG_CUDA(device.device_id) : -1;
}

/* A view of the tensor, which stays the caller's. It overwrites *out. */
static inline kg_status kg_from_dlpack(const DLTensor *tensor, kg_array *out) {
    if (!tensor || !out)
        return kg_refuse(KG_ERR_ARGUMENT, "%s: %s is NULL", __func__, out ? "tensor" : "out");
    kg_dtype dtype = kg_dtype_from_dlpack(tensor->dtype);
    kg_device device = kg_device_from_dlpack(tensor->device);
    if (dtype == KG_NONE)
        return kg_refuse(KG_ERR_TYPE, "%s: no type has DLPack's code %d, %d bits and %d lanes", __func__,
                         tensor->dtype.code, tensor->dtype.bits, tensor->dtype.lanes);
    if (device < 0)
        return kg_refuse(KG_ERR_DEVICE, "%s: DLPack's device (%d, %d) is neither the CPU nor a CUDA GPU",
                         __func__, (int)tensor->device.device_type, tensor->device.device_id);
    const char *data = tensor->data ? (const char *)tensor->data + tensor->byte_offset : NULL;
    /* DLPack gives managed memory the index 0, wherever it was allocated. */
    kg_device home = KG_CPU;
    bool lacks_index = tensor->device.device_type == kDLCUDAManaged && tensor->device.device_id == 0;
    if (lacks_index && kg_gpu_of_address(data, &home) == KG_OK && home != KG_CPU) device = home;
    kg_array view = kg_wrap(data, dtype, device, tensor->ndim, tensor->shape, tensor->strides);
    kg_status status = kg_validate(__func__, "the tensor", &view);
    if (status == KG_OK) *out = view;
    return status;
}

/* Describes the array, which stays the caller's. The tensor points at a->shape and a->strides, so it lasts
 * only as long as the struct *a does. */
static inline kg_status kg_as_dlpack(const kg_array *a, DLTensor *out) {
    kg_status status = kg_validate(__func__, "a", a);
    if (status != KG_OK) return status;
    if (!out) return kg_refuse(KG_ERR_ARGUMENT, "%s: out is NULL", __func__);
    if (!kg_dtype_to_dlpack(a->dtype).lanes)
        return kg_refuse(KG_ERR_TYPE, "%s: a is %s, but DLPack has no structs", __func__,
                         kg_dtype_name(a->dtype));
    if (a->count)
        return kg_refuse(KG_ERR_SHAPE, "%s: a is counted, but DLPack has no counts; use kg_to_dlpack",
                         __func__);
    DLTensor tensor = {a->data,
                       kg_device_to_dlpack(a->device),
                       a->ndim,
                       kg_dtype_to_dlpack(a->dtype),
                       (int64_t *)a->shape,
                       (int64_t *)a->strides,
                       0};
    *out = tensor;
    return KG_OK;
}

/* ---- Not for applications: what the two kinds of managed tensor share. */
typedef struct kg_dlpack_gift {
    kg_array array;
    kg_stream stream;
    union {
        DLManagedTensor plain;
#ifdef DLPACK_MAJOR_VERSION
        DLManagedTensorVersioned versioned;
#endif
    } as;
} kg_dlpack_gift;

static inline void kg_dlpack_release(void *context) {
    kg_dlpack_gift *gift = (kg_dlpack_gift *)context;
    kg_free(&gift->array, gift->stream);
    free(gift);
}

static inline kg_status kg_dlpack_give(const char *who, kg_array *a, kg_stream stream, kg_dlpack_gift **given,
                                       DLTensor *tensor) {
    memset(tensor, 0, sizeof *tensor); /* compilers cannot see that kg_refuse never gives KG_OK */
    kg_status status = kg_validate(who, "a", a);
    if (status != KG_OK) return status;
    kg_dlpack_gift *gift = (kg_dlpack_gift *)calloc(1, sizeof *gift);
    if (!gift) return kg_refuse(KG_ERR_MEMORY, "%s: the host is out of memory", who);
    kg_array emptied = gift->array;
    gift->array = *a;
    gift->array.count = NULL;
    gift->stream = stream;
    status = kg_as_dlpack(&gift->array, tensor);
    if (status == KG_OK && a->owner) {
        /* This cuts it to its length, and awaits a copy that is on its way to pinned memory. */
        gift->array.count = a->count;
        status = kg_to(&gift->array, a->device, &gift->array, stream);
        tensor->data = gift->array.data;
    } else if (status == KG_OK && a->count) {
        status = kg_length(a, &gift->array.shape[0], stream);
    }
    if (status != KG_OK) {
        free(gift);
        return status;
    }
    *a = emptied;
    *given = gift;
    return KG_OK;
}

static inline void kg_dlpack_delete(DLManagedTensor *tensor) { kg_dlpack_release(tensor->manager_ctx); }

/* ---- Giving arrays away. */
/* Moves the array into a managed tensor, and leaves *a empty. A counted array goes at its length, which
 * waits. The deleter frees it in the order of `stream`, so that must still exist then, and follow all who
 * read it. */
static inline kg_status kg_to_dlpack(kg_array *a, DLManagedTensor **out, kg_stream stream) {
    if (!out) return kg_refuse(KG_ERR_ARGUMENT, "%s: out is NULL", __func__);
    kg_dlpack_gift *gift = NULL;
    DLTensor tensor;
    kg_status status = kg_dlpack_give(__func__, a, stream, &gift, &tensor);
    if (!gift) return status;
    DLManagedTensor managed = {tensor, gift, kg_dlpack_delete};
    gift->as.plain = managed;
    *out = &gift->as.plain;
    return KG_OK;
}

#ifdef DLPACK_MAJOR_VERSION
static inline void kg_dlpack_delete_versioned(DLManagedTensorVersioned *tensor) {
    kg_dlpack_release(tensor->manager_ctx);
}

/* As kg_to_dlpack. */
static inline kg_status kg_to_dlpack_versioned(kg_array *a, DLManagedTensorVersioned **out,
                                               kg_stream stream) {
    if (!out) return kg_refuse(KG_ERR_ARGUMENT, "%s: out is NULL", __func__);
    kg_dlpack_gift *gift = NULL;
    DLTensor tensor;
    kg_status status = kg_dlpack_give(__func__, a, stream, &gift, &tensor);
    if (!gift) return status;
    DLManagedTensorVersioned managed = {
        {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, gift, kg_dlpack_delete_versioned, 0, tensor};
    gift->as.versioned = managed;
    *out = &gift->as.versioned;
    return KG_OK;
}

/* As kg_from_dlpack. It refuses another major version, and a read-only tensor if the view is `for_writing`.
 */
static inline kg_status kg_from_dlpack_versioned(const DLManagedTensorVersioned *tensor, bool for_writing,
                                                 kg_array *out) {
    if (!tensor) return kg_refuse(KG_ERR_ARGUMENT, "%s: tensor is NULL", __func__);
    if (tensor->version.major != DLPACK_MAJOR_VERSION)
        return kg_refuse(KG_ERR_ARGUMENT, "%s: the tensor is of DLPack %u, but this program knows DLPack %d",
                         __func__, tensor->version.major, DLPACK_MAJOR_VERSION);
    if (for_writing && tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY)
        return kg_refuse(KG_ERR_ARGUMENT, "%s: the tensor is read-only", __func__);
    return kg_from_dlpack(&tensor->dl_tensor, out);
}
#endif

#endif
