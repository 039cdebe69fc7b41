/* Spellings that differ between C, C++ and CUDA. */
#ifndef KGEN_KERNEL_PORTABLE_H
#define KGEN_KERNEL_PORTABLE_H

#ifdef __CUDACC__
#define KG_INLINE static __device__ __forceinline__ __attribute__((unused))
#define KG_OUTLINE static __device__ __noinline__ __attribute__((unused))
#define KG_TABLE static __device__ const
#else
/* Loops vectorise only if everything that they call is inlined. */
#define KG_INLINE static inline __attribute__((always_inline, unused))
#define KG_OUTLINE static __attribute__((noinline, unused))
#define KG_TABLE static const
#endif

#define KG_UNUSED __attribute__((unused))

#endif
