/* The only header through which kernels use CUDA's built-ins. The tests put a replacement first on the
 * include path, to run the same kernels on a simulated device.
 *
 * A kernel is declared as `KG_KERNEL(256) scale(KG_PARAMETERS(scale_parameters) p)`, and launched through
 * `KG_KERNEL_HANDLE(scale)`. */
#ifndef KGEN_KERNEL_DEVICE_H
#define KGEN_KERNEL_DEVICE_H
#include <kgen/kernel/portable.h>
#include <stdint.h>
#include <string.h>

/* The arguments are those of __launch_bounds__. A kernel takes one trivially copyable parameter. */
#define KG_KERNEL(...) static __global__ void __launch_bounds__(__VA_ARGS__)
#define KG_PARAMETERS(...) const __grid_constant__ __VA_ARGS__
/* What kg_launch takes. It is a constant expression. */
#define KG_KERNEL_HANDLE(...) ((const void *)(__VA_ARGS__))
/* KG_INLINE, for member functions. */
#define KG_MEMBER __device__ __forceinline__
#define KG_UNROLL _Pragma("unroll")
#define KG_NO_UNROLL _Pragma("unroll 1")
#define KG_DEVICE_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define KG_UNROLL_BY(...) KG_DEVICE_PRAGMA(unroll(__VA_ARGS__))

/* The threads that a multiprocessor holds. Launch bounds that ask for more draw a warning. */
#if __CUDA_ARCH__ == 750
constexpr int kg_resident_threads = 1024;
#elif (__CUDA_ARCH__ > 800 && __CUDA_ARCH__ < 900) || __CUDA_ARCH__ > 1000
constexpr int kg_resident_threads = 1536;
#else
constexpr int kg_resident_threads = 2048;
#endif

/* ---- Thread and block indices. */
constexpr unsigned KG_WARP = 32;
constexpr unsigned KG_ALL_LANES = 0xFFFFFFFF;
KG_INLINE unsigned kg_thread() { return threadIdx.x; }
KG_INLINE unsigned kg_block_threads() { return blockDim.x; }
KG_INLINE unsigned kg_block_x() { return blockIdx.x; }
KG_INLINE unsigned kg_block_y() { return blockIdx.y; }
KG_INLINE unsigned kg_blocks_x() { return gridDim.x; }
KG_INLINE unsigned kg_blocks_y() { return gridDim.y; }

/* An address as a pointer that the compiler knows to be into global memory. */
template <class T> KG_INLINE T *kg_global(int64_t address) {
    asm("" : "+l"(address)); /* nvcc 13.0 may hang if it sees that this is a kernel's parameter */
    return static_cast<T *>(__cvta_global_to_generic(size_t(address)));
}

/* One vector access to 2 or 4 words, aligned to their size. It is assembly because the compiler may split
 * such an access, to share code with narrower ones nearby. */
template <int Words> KG_INLINE void kg_load_words(uint32_t *w, int64_t address) {
    if constexpr (Words == 4)
        asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                     : "l"(address));
    else
        asm volatile("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(w[0]), "=r"(w[1]) : "l"(address));
}
template <int Words> KG_INLINE void kg_store_words(int64_t address, const uint32_t *w) {
    if constexpr (Words == 4)
        asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};"
                     :
                     : "l"(address), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])
                     : "memory");
    else
        asm volatile("st.global.v2.u32 [%0], {%1, %2};" : : "l"(address), "r"(w[0]), "r"(w[1]) : "memory");
}

/* Prefetches a line of global memory into the L2 cache. */
constexpr unsigned KG_LINE_BYTES = 128;
KG_INLINE void kg_prefetch_line(int64_t address) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

/* ---- Shared memory, which starts uninitialised: KG_SHARED(tile, float[256]); */
#define KG_SHARED(name, ...)                                                                                 \
    using name##_type = __VA_ARGS__;                                                                         \
    __shared__ name##_type name
/* The launch's shared_bytes, aligned to 16. */
KG_INLINE unsigned char *kg_dynamic_shared() {
    extern __shared__ __align__(16) unsigned char kg_dynamic_bytes[];
    return kg_dynamic_bytes;
}

/* ---- Barriers. Threads that have returned count as having arrived. */
KG_INLINE void kg_sync_block() { __syncthreads(); }
KG_INLINE bool kg_sync_block_any(bool value) { return __syncthreads_or(value); }
KG_INLINE void kg_sync_warp() { __syncwarp(); }

/* ---- Votes and shuffles, which all 32 lanes must call together. A lane with no source keeps its own
 * value. */
KG_INLINE unsigned kg_ballot(bool value) { return __ballot_sync(KG_ALL_LANES, value); }

/* A bit for each lane with the same value. */
KG_INLINE unsigned kg_match(uint32_t value) { return __match_any_sync(KG_ALL_LANES, value); }

template <class T, class Exchange> KG_INLINE T kg_exchange_words(T value, Exchange exchange) {
    uint32_t words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof(T));
    KG_UNROLL
    for (unsigned i = 0; i < (sizeof(T) + 3) / 4; i++) words[i] = exchange(words[i]);
    memcpy(&value, words, sizeof(T));
    return value;
}
template <class T> KG_INLINE T kg_shuffle(T value, unsigned lane) {
    return kg_exchange_words(value, [=](uint32_t word) { return __shfl_sync(KG_ALL_LANES, word, lane); });
}
template <class T> KG_INLINE T kg_shuffle_up(T value, unsigned delta) {
    return kg_exchange_words(value, [=](uint32_t word) { return __shfl_up_sync(KG_ALL_LANES, word, delta); });
}
template <class T> KG_INLINE T kg_shuffle_xor(T value, unsigned mask) {
    return kg_exchange_words(value, [=](uint32_t word) { return __shfl_xor_sync(KG_ALL_LANES, word, mask); });
}

/* Keeps the compiler from moving a branch's code out of it, where every thread would run it. */
KG_INLINE void kg_keep_branch() { asm volatile(""); }
/* 0, but the compiler cannot know it. What depends on it stays in its loop, instead of holding a register. */
KG_INLINE uint32_t kg_opaque_zero(uint32_t below_2_to_31) {
    uint32_t zero;
    asm volatile("shr.u32 %0, %1, 31;" : "=r"(zero) : "r"(below_2_to_31));
    return zero;
}

/* ---- Bits. */
KG_INLINE int kg_count_bits(uint32_t x) { return __popc(x); }
KG_INLINE int kg_lowest_bit(uint32_t x) { return __ffs(int(x)) - 1; }   /* -1 for 0 */
KG_INLINE int kg_highest_bit(uint32_t x) { return 31 - __clz(int(x)); } /* -1 for 0 */
/* From this the assembler can make one conversion of two floats. */
KG_INLINE uint32_t kg_pack_halves(uint16_t low, uint16_t high) {
    uint32_t word;
    asm("mov.b32 %0, {%1, %2};" : "=r"(word) : "h"(low), "h"(high));
    return word;
}
KG_INLINE uint32_t kg_multiply_high(uint32_t a, uint32_t b) { return __umulhi(a, b); }

/* ---- Relaxed atomics on global or shared memory. Each gives the old value. They take integers of 32 and 64
 * bits; add takes float and double too, and compare-and-swap takes only unsigned ones. */
template <class T> struct kg_atomic_type {
    using wrapping = T;
    using ordered = T;
};
template <> struct kg_atomic_type<int64_t> {
    using wrapping = unsigned long long;
    using ordered = long long;
};
template <> struct kg_atomic_type<uint64_t> {
    using wrapping = unsigned long long;
    using ordered = unsigned long long;
};
#define KG_DEFINE_ATOMIC(name, builtin, kind)                                                                \
    template <class T> KG_INLINE T name(T *at, T value) {                                                    \
        using native = typename kg_atomic_type<T>::kind;                                                     \
        return T(builtin(reinterpret_cast<native *>(at), native(value)));                                    \
    }
KG_DEFINE_ATOMIC(kg_atomic_add, atomicAdd, wrapping)
KG_DEFINE_ATOMIC(kg_atomic_and, atomicAnd, wrapping)
KG_DEFINE_ATOMIC(kg_atomic_or, atomicOr, wrapping)
KG_DEFINE_ATOMIC(kg_atomic_xor, atomicXor, wrapping)
KG_DEFINE_ATOMIC(kg_atomic_exchange, atomicExch, wrapping)
KG_DEFINE_ATOMIC(kg_atomic_min, atomicMin, ordered)
KG_DEFINE_ATOMIC(kg_atomic_max, atomicMax, ordered)
#undef KG_DEFINE_ATOMIC
template <class T> KG_INLINE T kg_atomic_cas(T *at, T expected, T value) {
    using native = typename kg_atomic_type<T>::wrapping;
    return T(atomicCAS(reinterpret_cast<native *>(at), native(expected), native(value)));
}

/* ---- Ordering between blocks, in global memory. */
KG_INLINE void kg_fence() { asm volatile("fence.acq_rel.gpu;" : : : "memory"); }
KG_INLINE uint64_t kg_load_relaxed(const uint64_t *at) {
    uint64_t value;
    asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(value) : "l"(at) : "memory");
    return value;
}
KG_INLINE void kg_store_relaxed(uint64_t *at, uint64_t value) {
    asm volatile("st.relaxed.gpu.u64 [%0], %1;" : : "l"(at), "l"(value) : "memory");
}
/* Belongs in every loop that waits for another thread. */
KG_INLINE void kg_pause(unsigned nanoseconds = 20) { __nanosleep(nanoseconds); }

/* ---- Programmatic dependent launch. A kernel that is launched `early` may start before the previous one has
 * ended, and must call this before it touches global memory. */
KG_INLINE void kg_await_earlier_work() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}
/* Lets the next kernel start early, once every block has called this or ended. */
KG_INLINE void kg_admit_later_work() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;" : : : "memory");
#endif
}
/* Whether that works in every architecture being compiled, which the list has in rising order. */
constexpr int kg_architectures[] = {__CUDA_ARCH_LIST__};
constexpr bool kg_can_start_early = kg_architectures[0] >= 900;

#endif
