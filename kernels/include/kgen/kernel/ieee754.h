/* Holds the compiler to IEEE 754 arithmetic in the file that includes this. NaNs, signed zeros and the error
 * terms of the maths functions all depend on it.
 *
 * kgen's CMake functions undo any flag to the contrary. For other builds, a pragma undoes what it can, and
 * the rest stops the build here. */
#ifndef KGEN_KERNEL_IEEE754_H
#define KGEN_KERNEL_IEEE754_H

#ifdef __CUDACC__

/* nvcc defines no macro for these options, but it constant-folds __nvvm_reflect, as it does for its own maths
 * library. A wrong option leaves an invalid instruction in the PTX, whose name ptxas quotes in its error.
 * Under -G nvcc folds `== 0`, but not `!`. */
extern "C" __device__ int __nvvm_reflect(const char *option);
static __device__ __attribute__((used)) void kg_check_nvcc_options() {
    if (__nvvm_reflect("__CUDA_FTZ")) asm("kgen_code_needs_ftz_false_and_no_use_fast_math;");
    if (__nvvm_reflect("__CUDA_PREC_DIV") == 0) asm("kgen_code_needs_prec_div_true_and_no_use_fast_math;");
    if (__nvvm_reflect("__CUDA_PREC_SQRT") == 0) asm("kgen_code_needs_prec_sqrt_true_and_no_use_fast_math;");
}

#else

#if defined(__FAST_MATH__)
#error "kgen's code is wrong under -ffast-math, -Ofast or -ffp-model=fast: add -fno-fast-math after it"
#elif __FINITE_MATH_ONLY__
#error "kgen's code is wrong under -ffinite-math-only: add -fno-fast-math after it"
#elif __FLT_EVAL_METHOD__ == 2 || __FLT_EVAL_METHOD__ < 0
#error "kgen's code is wrong under -mfpmath=387, which keeps excess precision: add -msse2 -mfpmath=sse"
#elif defined(__GCC_IEC_559) && __GCC_IEC_559 == 0
#error "kgen's code is wrong under -funsafe-math-optimizations, -fassociative-math, -freciprocal-math, \
-fno-signed-zeros, -ffp-contract=fast or -fsingle-precision-constant: remove it for this file"
#endif

/* Both compilers fuse a * b + c by default, and clang has no macro for -funsafe-math-optimizations. */
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma float_control(precise, on)
#pragma clang diagnostic pop
#pragma clang fp contract(off) reassociate(off)
#elif !defined(__cplusplus)
/* Before gcc 12 this pragma resets the other two. */
#pragma GCC optimize("fp-contract=off", "no-trapping-math", "no-math-errno")
#if __GNUC__ >= 10
#pragma GCC optimize("no-allow-store-data-races") /* -Ofast leaves them on, even after -fno-fast-math */
#endif
#if __GNUC__ >= 13
/* Where |a| + |b| > c is false, gcc 13 to 15 infer that |b| <= c, and forget that a may be NaN. They then
 * give NaN for hypot(NaN, inf). These are the passes that act on ranges of floats. */
#pragma GCC optimize("no-tree-vrp", "no-tree-dominator-opts", "no-thread-jumps")
#endif
#endif

#endif

#endif
