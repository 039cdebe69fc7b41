/* Conversions between kg_array and DLPack's tensors, which share the elements and do not copy them.
 *
 * This header uses the application's own dlpack.h, version 0.6 or later. Include that first, unless it is
 * found as <dlpack/dlpack.h>. The versioned functions need DLPack 1.0. A DLPack tensor cannot express structs
 * or counts, and names no stream, so the caller orders the streams. A function that fails sets kg_error(),
 * and changes none of its arguments. */
#ifndef KGEN_DLPACK_H
#define KGEN_DLPACK_H
#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif
#include <kgen/kernel/embed.h>
#include <stdlib.h>
#include <string.h>

/* Returns DLPack's type for `dtype`. Its `lanes` is 0 if there is none, as for a struct. */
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

/* Returns kgen's type for DLPack's, or KG_NONE if there is none. */
static inline kg_dtype kg_dtype_from_dlpack(DLDataType type) {
    for (kg_dtype dtype = KG_BOOL; dtype <= KG_C128 && type.lanes == 1; dtype++) {
        DLDataType own = kg_dtype_to_dlpack(dtype);
        if (own.code == type.code && own.bits == type.bits) return dtype;
    }
    return KG_NONE;
}

/* Returns kDLCPU, or kDLCUDA with the GPU's index. */
static inline DLDevice kg_device_to_dlpack(kg_device device) {
    DLDevice place = {device == KG_CPU ? kDLCPU : kDLCUDA, device == KG_CPU ? 0 : device - KG_CUDA(0)};
    return place;
}

/* Returns kgen's device, or a negative number for one that kgen cannot use. Pinned memory counts as the
 * CPU's, and managed memory as a GPU's. DLPack need not say which GPU that is, so kg_from_dlpack asks
 * CUDA. */
static inline kg_device kg_device_from_dlpack(DLDevice device) {
    if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return KG_CPU;
    bool is_cuda = device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged;
    return is_cuda && device.device_id >= 0 && device.device_id < INT32_MAX ? KG_CUDA(device.device_id) : -1;
}

/* Overwrites *out with a view of the tensor's elements. The caller still owns the tensor, and must keep it
 * alive while the view is in use. */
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

/* Describes an array that has no count as a tensor. The caller still owns the array. The tensor points at
 * a->shape and a->strides, so the struct *a itself must outlive it. */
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

/* ---- Internal: the code that the plain and the versioned managed tensor share. */
typedef struct kg_dlpack_holder {
    kg_array array;
    kg_stream stream;
    union {
        DLManagedTensor plain;
#ifdef DLPACK_MAJOR_VERSION
        DLManagedTensorVersioned versioned;
#endif
    } as;
} kg_dlpack_holder;

static inline void kg_dlpack_release(void *context) {
    kg_dlpack_holder *holder = (kg_dlpack_holder *)context;
    kg_free(&holder->array, holder->stream);
    free(holder);
}

static inline kg_status kg_dlpack_hold(const char *who, kg_array *a, kg_stream stream, kg_dlpack_holder **out,
                                       DLTensor *tensor) {
    memset(tensor, 0, sizeof *tensor); /* compilers cannot see that kg_refuse returns a failure */
    kg_status status = kg_validate(who, "a", a);
    if (status != KG_OK) return status;
    kg_dlpack_holder *holder = (kg_dlpack_holder *)calloc(1, sizeof *holder);
    if (!holder) return kg_refuse(KG_ERR_MEMORY, "%s: the host is out of memory", who);
    kg_array emptied = holder->array;
    holder->array = *a;
    holder->array.count = NULL;
    holder->stream = stream;
    status = kg_as_dlpack(&holder->array, tensor);
    if (status == KG_OK && a->owner) {
        /* Copying it onto itself trims it to its length, and waits for a pending copy into pinned memory. */
        holder->array.count = a->count;
        status = kg_to(&holder->array, a->device, &holder->array, stream);
        tensor->data = holder->array.data;
    } else if (status == KG_OK && a->count) {
        status = kg_length(a, &holder->array.shape[0], stream);
    }
    if (status != KG_OK) {
        free(holder);
        return status;
    }
    *a = emptied;
    *out = holder;
    return KG_OK;
}

static inline void kg_dlpack_delete(DLManagedTensor *tensor) { kg_dlpack_release(tensor->manager_ctx); }

/* ---- Managed tensors. */
/* Moves the array into a new managed tensor, and leaves *a empty. The tensor's receiver calls its deleter,
 * which frees the memory in the order of `stream`. That stream must still exist then, and must be ordered
 * after all work that uses the tensor. A counted array is trimmed to its length, for which the host waits. If
 * *a is a view, the tensor does not own the elements either. */
static inline kg_status kg_to_dlpack(kg_array *a, DLManagedTensor **out, kg_stream stream) {
    if (!out) return kg_refuse(KG_ERR_ARGUMENT, "%s: out is NULL", __func__);
    kg_dlpack_holder *holder = NULL;
    DLTensor tensor;
    kg_status status = kg_dlpack_hold(__func__, a, stream, &holder, &tensor);
    if (!holder) return status;
    DLManagedTensor managed = {tensor, holder, kg_dlpack_delete};
    holder->as.plain = managed;
    *out = &holder->as.plain;
    return KG_OK;
}

#ifdef DLPACK_MAJOR_VERSION
static inline void kg_dlpack_delete_versioned(DLManagedTensorVersioned *tensor) {
    kg_dlpack_release(tensor->manager_ctx);
}

/* As kg_to_dlpack, but makes a versioned tensor. */
static inline kg_status kg_to_dlpack_versioned(kg_array *a, DLManagedTensorVersioned **out,
                                               kg_stream stream) {
    if (!out) return kg_refuse(KG_ERR_ARGUMENT, "%s: out is NULL", __func__);
    kg_dlpack_holder *holder = NULL;
    DLTensor tensor;
    kg_status status = kg_dlpack_hold(__func__, a, stream, &holder, &tensor);
    if (!holder) return status;
    DLManagedTensorVersioned managed = {
        {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, holder, kg_dlpack_delete_versioned, 0, tensor};
    holder->as.versioned = managed;
    *out = &holder->as.versioned;
    return KG_OK;
}

/* As kg_from_dlpack. It fails with KG_ERR_ARGUMENT if the tensor has another major version of DLPack, or if
 * it is read-only and `for_writing` is set. */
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
