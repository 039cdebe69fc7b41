/* The built-ins that only contractions and chains use: asynchronous copies to shared memory, and tensor
 * cores. Like device.h, it has a replacement in the tests. */
#ifndef KGEN_KERNEL_DEVICE_TILES_H
#define KGEN_KERNEL_DEVICE_TILES_H
#include <kgen/kernel/device.h>
#include <kgen/kernel/math/half.h>

/* Both differ from one architecture to the next, so nothing that the host sees may depend on them. */
#if __CUDA_ARCH__ >= 800
template <class Factor> constexpr bool kg_has_tensor_cores = true;
#else
template <class Factor> constexpr bool kg_has_tensor_cores = false;
#endif
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool kg_has_warpgroups = true;
#else
constexpr bool kg_has_warpgroups = false;
#endif

/* A contraction has the shapes of tile from this one on. */
constexpr int kg_first_tile_shape = 0;

/* The launch's shared_bytes, aligned as a swizzled tile must be. */
KG_INLINE unsigned char *kg_tile_memory() {
    extern __shared__ __align__(1024) unsigned char kg_tile_bytes[];
    return kg_tile_bytes;
}
KG_INLINE uint32_t kg_shared_address(const void *at) { return uint32_t(__cvta_generic_to_shared(at)); }

/* ---- Copies of 4, 8 or 16 aligned bytes from global to shared memory. One that is not `valid` reads
 * nothing, and writes zeros. Before sm_80 they are synchronous. */
template <int Bytes> KG_INLINE void kg_copy_async(void *to, int64_t from, bool valid) {
#if __CUDA_ARCH__ >= 800
    if constexpr (Bytes == 16)
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                     :
                     : "r"(kg_shared_address(to)), "l"(from), "r"(valid ? 16 : 0));
    else
        asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %2, %3;"
                     :
                     : "r"(kg_shared_address(to)), "l"(from), "n"(Bytes), "r"(valid ? Bytes : 0));
#else
    struct alignas(Bytes) words {
        uint32_t of[Bytes / 4];
    };
    *static_cast<words *>(to) = valid ? *kg_global<const words>(from) : words{};
#endif
}
/* Makes a group of the thread's copies since the last call. */
KG_INLINE void kg_commit_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" : : : "memory");
#endif
}
/* Waits for all of the thread's groups but the latest few. */
template <int Pending> KG_INLINE void kg_await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" : : "n"(Pending) : "memory");
#endif
}

/* A barrier for the block, which its warps may reach at different places in the code. */
KG_INLINE void kg_meet_block() { asm volatile("barrier.sync 1;" : : : "memory"); }

/* Within 2 ulp. It is one instruction if a result below 2^-126 may be 0. */
template <bool Flushes> KG_INLINE float kg_quick_exp2(float x) {
    if constexpr (Flushes)
        asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    else
        asm("ex2.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

/* ---- A warp's matrix instructions. PTX's manual gives the layout of each fragment. */

/* ldmatrix: four matrices of 8 by 8 halves. Each lane gives the address of one row. */
template <bool Transposed> KG_INLINE void kg_load_matrices(uint32_t (&m)[4], const void *row) {
    if constexpr (Transposed)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                     : "r"(kg_shared_address(row))
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                     : "r"(kg_shared_address(row))
                     : "memory");
}

/* mma.m16n8k16, of f16 or bf16. */
#define KG_MMA_OF_HALVES(type)                                                                               \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                                               \
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                               \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                                     \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
template <bool Brain>
KG_INLINE void kg_mma_halves(float *c, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#if __CUDA_ARCH__ >= 800
    if constexpr (Brain)
        KG_MMA_OF_HALVES("bf16");
    else
        KG_MMA_OF_HALVES("f16");
#else
    /* Only a later GPU that compiles this architecture's PTX comes here. */
    auto half = [](uint32_t word, unsigned lane, unsigned k) {
        const uint16_t bits = uint16_t(kg_shuffle(word, lane + k % 8 / 2) >> k % 2 * 16);
        return Brain ? kg_f32_from_bf16({bits}) : kg_f32_from_f16({bits});
    };
    KG_NO_UNROLL
    for (unsigned k = 0; k < 16; k++) {
        KG_UNROLL
        for (unsigned i = 0; i < 4; i++)
            c[i] += half(k < 8 ? a[i / 2] : a[i / 2 + 2], kg_thread() % KG_WARP / 4 * 4, k) *
                    half(k < 8 ? b0 : b1, kg_thread() % 4 * 8 + i % 2 * 4, k);
    }
#endif
}
#undef KG_MMA_OF_HALVES

/* mma.m16n8k8, of doubles, and of floats that kg_as_factor has rounded to TF32. */
KG_INLINE double kg_as_factor(double x) { return x; }
KG_INLINE float kg_as_factor(KG_UNUSED float x) {
    uint32_t bits = 0;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
#endif
    return __uint_as_float(bits);
}
template <class T> KG_INLINE void kg_mma(T *c, const T (&a)[4], const T (&b)[2]) {
    if constexpr (sizeof(T) == 4) {
        asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, "
            "%9}, {%0, %1, %2, %3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(__float_as_uint(a[0])), "r"(__float_as_uint(a[1])), "r"(__float_as_uint(a[2])),
              "r"(__float_as_uint(a[3])), "r"(__float_as_uint(b[0])), "r"(__float_as_uint(b[1])));
    } else {
#if __CUDA_ARCH__ >= 900
        asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
            "{%0, %1, %2, %3};"
            : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
            : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
        KG_UNROLL
        for (int i = 0; i < 4; i++)
            asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                : "+d"(c[i % 2 * 2]), "+d"(c[i % 2 * 2 + 1])
                : "d"(a[i]), "d"(b[i / 2]));
#endif
    }
}

/* ---- Hopper's copy engine. An arrival is an mbarrier, whose phase ends when the expected bytes have come.
 */
template <bool = true> KG_INLINE void kg_start_arrivals(uint64_t *arrival) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;"
                 :
                 : "r"(kg_shared_address(arrival))
                 : "memory");
}
template <bool = true> KG_INLINE void kg_expect_bytes(uint64_t *arrival, uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(kg_shared_address(arrival)), "r"(bytes)
                 : "memory");
}
template <bool = true> KG_INLINE void kg_await_arrival(uint64_t *arrival, uint32_t parity) {
    asm volatile(
        "{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again;}"
        :
        : "r"(kg_shared_address(arrival)), "r"(parity)
        : "memory");
}
template <bool = true>
KG_INLINE void kg_copy_box(void *to, const void *map, uint32_t x, uint32_t y, uint32_t z, uint64_t *arrival) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, "
                 "{%2, %3, %4}], [%5];"
                 :
                 : "r"(kg_shared_address(to)), "l"(map), "r"(x), "r"(y), "r"(z),
                   "r"(kg_shared_address(arrival))
                 : "memory");
}

/* ---- Hopper's wgmma, in which four warps multiply tiles in shared memory while they go on with other work.
 */

/* A tile whose lines of 128 bytes are swizzled. They run along the depth, or else across it in blocks of 64
 * lines. */
KG_INLINE uint64_t kg_tile_descriptor(const void *tile) {
    constexpr uint64_t swizzled = uint64_t(1) << 62, eight_lines = uint64_t(1024 / 16) << 32,
                       block = 8192 / 16 << 16;
    return swizzled | eight_lines | block | (kg_shared_address(tile) & 0x3FFFF) / 16;
}
/* Lets a later wgmma see what this thread has written to shared memory. A barrier must follow. */
template <bool = true> KG_INLINE void kg_publish_tiles() {
    asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}
template <bool = true> KG_INLINE void kg_begin_wgmmas() {
    asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
}
template <bool = true> KG_INLINE void kg_commit_wgmmas() {
    asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
}
template <int Pending> KG_INLINE void kg_await_wgmmas() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(Pending) : "memory");
}
/* Keeps the compiler from moving a use of a total across such a wait. */
KG_INLINE void kg_pin(float &total) { asm volatile("" : "+f"(total) : : "memory"); }

#define KG_TOTALS_8(use, i)                                                                                  \
    use(c[i]), use(c[(i) + 1]), use(c[(i) + 2]), use(c[(i) + 3]), use(c[(i) + 4]), use(c[(i) + 5]),          \
        use(c[(i) + 6]), use(c[(i) + 7])
#define KG_TOTALS_32(use, i)                                                                                 \
    KG_TOTALS_8(use, i), KG_TOTALS_8(use, (i) + 8), KG_TOTALS_8(use, (i) + 16), KG_TOTALS_8(use, (i) + 24)
#define KG_TEN(tens)                                                                                         \
    "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" #tens "5, %" #tens "6, %" #tens     \
    "7, %" #tens "8, %" #tens "9, "
#define KG_WGMMA(type)                                                                                       \
    asm volatile(                                                                                            \
        "wgmma.mma_async.sync.aligned.m64n256k16.f32." type "." type " {" KG_TEN() KG_TEN(1) KG_TEN(2)       \
            KG_TEN(3) KG_TEN(4) KG_TEN(5) KG_TEN(6) KG_TEN(7) KG_TEN(8) KG_TEN(9) KG_TEN(10) KG_TEN(         \
                11) "%120, %121, %122, %123, %124, %125, %126, %127}, %128, %129, 1, 1, 1, %130, %131;"      \
        : KG_TOTALS_32("+f", 0), KG_TOTALS_32("+f", 32), KG_TOTALS_32("+f", 64), KG_TOTALS_32("+f", 96)      \
        : "l"(a), "l"(b), "n"(int(!LeftAlongDepth)), "n"(int(!RightAlongDepth)))
/* wgmma.m64n256k16, of f16 or bf16. */
template <bool Brain, bool LeftAlongDepth, bool RightAlongDepth>
KG_INLINE void kg_wgmma(float (&c)[128], uint64_t a, uint64_t b) {
    if constexpr (Brain)
        KG_WGMMA("bf16");
    else
        KG_WGMMA("f16");
}
#undef KG_WGMMA
#define KG_WGMMA(type, use)                                                                                  \
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32." type "." type " {" KG_TEN() KG_TEN(1)         \
                     KG_TEN(2) "%30, %31}, {%32, %33, %34, %35}, %36, %37, 1, 1, %38;"                       \
                 : KG_TOTALS_32(use, 0)                                                                      \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(int(Adds)),                       \
                   "n"(int(!RightAlongDepth)))
/* wgmma.m64n64k16, whose left side is in registers as that of mma is. Unless it `Adds`, it overwrites `c`. */
template <bool Brain, bool RightAlongDepth, bool Adds>
KG_INLINE void kg_wgmma_from_registers(float (&c)[32], const uint32_t (&a)[4], uint64_t b) {
    if constexpr (Brain && Adds)
        KG_WGMMA("bf16", "+f");
    else if constexpr (Brain)
        KG_WGMMA("bf16", "=f");
    else if constexpr (Adds)
        KG_WGMMA("f16", "+f");
    else
        KG_WGMMA("f16", "=f");
}
#undef KG_WGMMA
#undef KG_TEN
#undef KG_TOTALS_32
#undef KG_TOTALS_8

#endif
