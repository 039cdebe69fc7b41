/* The simulated version of kgen/kernel/device_tiles.h. It has tensor cores only for bf16 and f64, so that f16
 * and TF32 test what older GPUs run. Its copies are synchronous. */
#ifndef KGEN_KERNEL_DEVICE_TILES_H
#define KGEN_KERNEL_DEVICE_TILES_H
#include <kgen/kernel/device.h>
#include <kgen/kernel/math/half.h>
#include <math.h>
#include <type_traits>

template <class Factor>
constexpr bool kg_has_tensor_cores = std::is_same_v<Factor, kg_bf16> || std::is_same_v<Factor, double>;
constexpr bool kg_has_warpgroups = false;
#ifdef KG_SIM_ONE_TILE_SHAPE /* which compiles much sooner */
constexpr int kg_first_tile_shape = 3;
#else
constexpr int kg_first_tile_shape = 0;
#endif

KG_INLINE unsigned char *kg_tile_memory() { return kg_dynamic_shared(); }

template <int Bytes> KG_INLINE void kg_copy_async(void *to, int64_t from, bool valid) {
    void *aligned = kg_aligned_words<Bytes / 4>(int64_t(uintptr_t(to)));
    if (valid)
        memcpy(aligned, kg_aligned_words<Bytes / 4>(from), Bytes);
    else
        memset(aligned, 0, Bytes);
}
KG_INLINE void kg_commit_copies() {}
template <int Pending> KG_INLINE void kg_await_copies() {}

KG_INLINE void kg_meet_block() { kg_sync_block(); }
template <bool Flushes> KG_INLINE float kg_quick_exp2(float x) { return Flushes && x < -126 ? 0 : exp2f(x); }

/* Calls `use(all)`, where all[lane] is what that lane of the warp passed. */
template <class T, class Use> KG_INLINE void kg_with_all_lanes(const T &own, Use use) {
    KG_SHARED(posted, T[8][KG_WARP]);
    T *all = posted[kg_thread() / KG_WARP];
    all[kg_thread() % KG_WARP] = own;
    kg_sync_warp();
    use(all);
    kg_sync_warp();
}

template <bool Transposed> KG_INLINE void kg_load_matrices(uint32_t (&m)[4], const void *row) {
    const unsigned group = kg_thread() % KG_WARP / 4, pair = kg_thread() % 4 * 2;
    kg_with_all_lanes(kg_aligned_words<4>(int64_t(uintptr_t(row))), [&](void *const *rows) {
        for (unsigned matrix = 0; matrix < 4; matrix++) {
            uint16_t halves[2];
            for (unsigned i = 0; i < 2; i++)
                memcpy(halves + i,
                       static_cast<const char *>(rows[8 * matrix + (Transposed ? pair + i : group)]) +
                           2 * (Transposed ? group : pair + i),
                       2);
            m[matrix] = kg_pack_halves(halves[0], halves[1]);
        }
    });
}

template <bool Brain>
KG_INLINE void kg_mma_halves(float *c, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    struct fragments {
        uint32_t a[4], b[2];
    };
    auto half = [](uint32_t word, unsigned k) {
        const uint16_t bits = uint16_t(word >> k % 2 * 16);
        return Brain ? kg_f32_from_bf16({bits}) : kg_f32_from_f16({bits});
    };
    const unsigned group = kg_thread() % KG_WARP / 4, pair = kg_thread() % 4 * 2;
    kg_with_all_lanes(fragments{{a[0], a[1], a[2], a[3]}, {b0, b1}}, [&](const fragments *all) {
        for (unsigned i = 0; i < 4; i++)
            for (unsigned k = 0; k < 16; k++)
                c[i] += half(all[4 * group + k % 8 / 2].a[i / 2 + k / 8 * 2], k) *
                        half(all[4 * (pair + i % 2) + k % 8 / 2].b[k / 8], k);
    });
}

KG_INLINE double kg_as_factor(double x) { return x; }
template <class T> KG_INLINE void kg_mma(T *c, const T (&a)[4], const T (&b)[2]) {
    struct fragments {
        T a[2], b;
    };
    const unsigned group = kg_thread() % KG_WARP / 4, pair = kg_thread() % 4 * 2;
    for (int half = 0; half < 2; half++)
        kg_with_all_lanes(fragments{{a[2 * half], a[2 * half + 1]}, b[half]}, [&](const fragments *all) {
            for (unsigned i = 0; i < 4; i++)
                for (unsigned k = 0; k < 4; k++)
                    c[i] += all[4 * group + k].a[i / 2] * all[4 * (pair + i % 2) + k].b;
        });
}

/* It has no copy engine or wgmma. */
template <bool = true> void kg_start_arrivals(uint64_t *arrival);
template <bool = true> void kg_expect_bytes(uint64_t *arrival, uint32_t bytes);
template <bool = true> void kg_await_arrival(uint64_t *arrival, uint32_t parity);
template <bool = true>
void kg_copy_box(void *to, const void *map, uint32_t x, uint32_t y, uint32_t z, uint64_t *arrival);
uint64_t kg_tile_descriptor(const void *tile);
template <bool = true> void kg_publish_tiles();
template <bool = true> void kg_begin_wgmmas();
template <bool = true> void kg_commit_wgmmas();
template <int Pending> void kg_await_wgmmas();
void kg_pin(float &total);
template <bool Brain, bool LeftAlongDepth, bool RightAlongDepth>
void kg_wgmma(float (&c)[128], uint64_t a, uint64_t b);
template <bool Brain, bool RightAlongDepth, bool Adds>
void kg_wgmma_from_registers(float (&c)[32], const uint32_t (&a)[4], uint64_t b);

#endif
