/* The types of CUDA's driver API that the runtime uses. It finds the functions by name. */
#ifndef KGEN_SIM_CUDA_H
#define KGEN_SIM_CUDA_H

typedef enum cudaError_enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_INVALID_CONTEXT = 201,
    CUDA_ERROR_NOT_READY = 600
} CUresult;
enum { CU_EVENT_DISABLE_TIMING = 2 };

typedef int CUdevice;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;

#endif
