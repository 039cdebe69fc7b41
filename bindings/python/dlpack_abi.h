/* The layouts that DLPack 1.x fixes, under its names, so that an extension builds with no DLPack package. */
#ifndef KGEN_BINDINGS_PYTHON_DLPACK_ABI_H
#define KGEN_BINDINGS_PYTHON_DLPACK_ABI_H
#include <stdint.h>

#define DLPACK_DLPACK_H_ /* tells <kgen/dlpack.h> that they are declared */
#define DLPACK_MAJOR_VERSION 1
#define DLPACK_MINOR_VERSION 0
#define DLPACK_FLAG_BITMASK_READ_ONLY UINT64_C(1)
#define DLPACK_FLAG_BITMASK_IS_COPIED UINT64_C(2)

enum { kDLCPU = 1, kDLCUDA = 2, kDLCUDAHost = 3, kDLCUDAManaged = 13 };
enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBfloat = 4, kDLComplex = 5 };

typedef struct DLPackVersion {
    uint32_t major, minor;
} DLPackVersion;

typedef struct DLDevice {
    int32_t device_type, device_id;
} DLDevice;

typedef struct DLDataType {
    uint8_t code, bits;
    uint16_t lanes;
} DLDataType;

typedef struct DLTensor {
    void *data;
    DLDevice device;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} DLTensor;

typedef struct DLManagedTensor {
    DLTensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *);
} DLManagedTensor;

typedef struct DLManagedTensorVersioned {
    DLPackVersion version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;

/* What a type's __dlpack_c_exchange_api__ holds. Its functions give 0, or -1 with a Python error. */
typedef struct DLPackExchangeAPI {
    DLPackVersion version;
    const struct DLPackExchangeAPI *older;
    void (*for_managed_tensors[3])(void);
    int (*describe)(void *object, DLTensor *out); /* may be NULL */
    int (*current_stream)(int32_t device_type, int32_t device_id, void **out);
} DLPackExchangeAPI;

#include <kgen/dlpack.h>

#define KGPY_CAPSULE "dltensor"
#define KGPY_VERSIONED_CAPSULE "dltensor_versioned"

#endif
