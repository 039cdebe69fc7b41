/* What every generated source file starts with. */
#ifndef KGEN_KERNEL_GENERATED_H
#define KGEN_KERNEL_GENERATED_H
#include <kgen/kernel/ieee754.h>

#include <kgen/kernel/math.h>
#include <kgen/kernel/op.h>
#include <kgen/kernel/record.h>
#include <string.h>

/* An inlined function's instructions keep its own line. As macros, the commonest operations take the line of
 * the spec, so that a profiler shows that line. */
#ifndef __cplusplus
#define kg_add_f32(a, b) ((float)(a) + (float)(b))
#define kg_sub_f32(a, b) ((float)(a) - (float)(b))
#define kg_mul_f32(a, b) KG_UNFUSED((float)(a) * (float)(b))
#define kg_add_f64(a, b) ((double)(a) + (double)(b))
#define kg_sub_f64(a, b) ((double)(a) - (double)(b))
#define kg_mul_f64(a, b) KG_UNFUSED((double)(a) * (double)(b))
#endif

/* pkg-config defines this. CMake compares the versions itself. */
#if defined(__CUDACC__) && defined(KG_RUNTIME_CUDA_MAJOR) && __CUDACC_VER_MAJOR__ != KG_RUNTIME_CUDA_MAJOR
#error "kgen was built with another major version of CUDA than this nvcc: use that one, or build kgen again"
#endif

#ifdef __cplusplus
#define KG_ZERO                                                                                              \
    {}
#else
#define KG_ZERO                                                                                              \
    { 0 }
#endif

/* A spec may compute what it does not use, or compare what can only be equal, so these warnings do not
 * apply. */
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wself-assign"
#pragma GCC diagnostic ignored "-Wbitwise-instead-of-logical"
#endif
#ifdef __CUDACC__
#pragma nv_diag_suppress 111, 128, 177, 186, 514, 550
#endif

#endif
