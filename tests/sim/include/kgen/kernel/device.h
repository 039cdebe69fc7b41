/* The simulated version of kgen/kernel/device.h. The real header has the contract of each function. */
#ifndef KGEN_KERNEL_DEVICE_H
#define KGEN_KERNEL_DEVICE_H
#include <kgen/kernel/portable.h>
#include <sim/thread.h>
#include <stdint.h>
#include <string.h>

#define KG_SIMULATED 1

#define KG_KERNEL(...) static void
#define KG_PARAMETERS(...) const __VA_ARGS__ &
#define KG_KERNEL_HANDLE(...) ((const void *)&sim::kernel_of<__VA_ARGS__>)
#define KG_MEMBER inline
#define KG_UNROLL
#define KG_NO_UNROLL
#define KG_UNROLL_BY(...)

constexpr int kg_resident_threads = 2048;

/* ---- Where a thread is. */
constexpr unsigned KG_WARP = 32;
constexpr unsigned KG_ALL_LANES = 0xFFFFFFFF;
KG_INLINE unsigned kg_thread() { return sim::here.thread; }
KG_INLINE unsigned kg_block_threads() { return sim::here.shape.threads; }
KG_INLINE unsigned kg_block_x() { return sim::here.block_x; }
KG_INLINE unsigned kg_block_y() { return sim::here.block_y; }
KG_INLINE unsigned kg_blocks_x() { return sim::here.shape.blocks_x; }
KG_INLINE unsigned kg_blocks_y() { return sim::here.shape.blocks_y; }

template <class T> KG_INLINE T *kg_global(int64_t address) { return reinterpret_cast<T *>(address); }

template <int Words> KG_INLINE void *kg_aligned_words(int64_t address) {
    if (address % (4 * Words)) __builtin_trap();
    return kg_global<void>(address);
}
template <int Words> KG_INLINE void kg_load_words(uint32_t *w, int64_t address) {
    memcpy(w, kg_aligned_words<Words>(address), 4 * Words);
}
template <int Words> KG_INLINE void kg_store_words(int64_t address, const uint32_t *w) {
    memcpy(kg_aligned_words<Words>(address), w, 4 * Words);
}

constexpr unsigned KG_LINE_BYTES = 128;
KG_INLINE void kg_prefetch_line(int64_t address) { (void)*kg_global<volatile char>(address); }

/* ---- Shared memory. */
#define KG_SHARED(name, ...)                                                                                 \
    using name##_type = __VA_ARGS__;                                                                         \
    static char name##_key;                                                                                  \
    name##_type &name = *static_cast<name##_type *>(                                                         \
        sim::static_shared(&name##_key, sizeof(name##_type), alignof(name##_type)))
KG_INLINE unsigned char *kg_dynamic_shared() { return sim::dynamic_shared(); }

/* ---- Barriers. */
KG_INLINE void kg_sync_block() { sim::sync_block(false); }
KG_INLINE bool kg_sync_block_any(bool value) { return sim::sync_block(value); }
KG_INLINE void kg_sync_warp() { sim::ballot(false); }

/* ---- Exchanges. */
KG_INLINE unsigned kg_ballot(bool value) { return sim::ballot(value); }

template <class T> KG_INLINE T kg_shuffle(T value, unsigned lane) {
    sim::exchange(&value, sizeof value, lane % KG_WARP);
    return value;
}
template <class T> KG_INLINE T kg_shuffle_up(T value, unsigned delta) {
    unsigned lane = kg_thread() % KG_WARP;
    return kg_shuffle(value, lane >= delta ? lane - delta : lane);
}
template <class T> KG_INLINE T kg_shuffle_xor(T value, unsigned mask) {
    return kg_shuffle(value, kg_thread() ^ mask);
}
KG_INLINE unsigned kg_match(uint32_t value) {
    unsigned same = 0;
    for (unsigned left = KG_ALL_LANES; left;) {
        bool equal = kg_shuffle(value, unsigned(__builtin_ctz(left))) == value;
        unsigned lanes = kg_ballot(equal);
        if (equal) same = lanes;
        left &= ~lanes;
    }
    return same;
}

KG_INLINE void kg_keep_branch() {}
KG_INLINE uint32_t kg_opaque_zero(uint32_t below_2_to_31) { return below_2_to_31 >> 31; }

/* ---- Bits. */
KG_INLINE int kg_count_bits(uint32_t x) { return __builtin_popcount(x); }
KG_INLINE int kg_lowest_bit(uint32_t x) { return x ? __builtin_ctz(x) : -1; }
KG_INLINE int kg_highest_bit(uint32_t x) { return x ? 31 - __builtin_clz(x) : -1; }
KG_INLINE uint32_t kg_pack_halves(uint16_t low, uint16_t high) { return uint32_t(high) << 16 | low; }
KG_INLINE uint32_t kg_multiply_high(uint32_t a, uint32_t b) { return uint32_t(uint64_t(a) * b >> 32); }

/* ---- Atomics. The scheduler may switch threads before each one. A test may define this function to observe
 * their addresses. */
extern "C" __attribute__((weak)) void sim_observe_atomic(const void *at, size_t bytes);
template <class T, class Update> KG_INLINE T kg_atomic_update(T *at, Update update) {
    static_assert(sizeof(T) >= 4, "a device would widen it to the whole word");
    if (sim_observe_atomic) sim_observe_atomic(at, sizeof(T));
    sim::maybe_yield();
    T old = *at;
    *at = update(old);
    return old;
}
#define KG_DEFINE_ATOMIC(name, result)                                                                       \
    template <class T> KG_INLINE T name(T *at, T value) {                                                    \
        return kg_atomic_update(at, [=](KG_UNUSED T old) { return T(result); });                             \
    }
KG_DEFINE_ATOMIC(kg_atomic_add, old + value)
KG_DEFINE_ATOMIC(kg_atomic_and, (old & value))
KG_DEFINE_ATOMIC(kg_atomic_or, old | value)
KG_DEFINE_ATOMIC(kg_atomic_xor, old ^ value)
KG_DEFINE_ATOMIC(kg_atomic_exchange, value)
KG_DEFINE_ATOMIC(kg_atomic_min, value < old ? value : old)
KG_DEFINE_ATOMIC(kg_atomic_max, value > old ? value : old)
#undef KG_DEFINE_ATOMIC
template <class T> KG_INLINE T kg_atomic_cas(T *at, T expected, T value) {
    return kg_atomic_update(at, [=](T old) { return old == expected ? value : old; });
}

/* ---- Ordering between blocks. Memory here is sequentially consistent: only the interleaving varies. */
KG_INLINE void kg_fence() { sim::maybe_yield(); }
KG_INLINE uint64_t kg_load_relaxed(const uint64_t *at) { return sim::maybe_yield(), *at; }
KG_INLINE void kg_store_relaxed(uint64_t *at, uint64_t value) { kg_atomic_exchange(at, value); }
KG_INLINE void kg_pause(unsigned = 0) { sim::pause(); }

/* ---- Ordering between launches, which never overlap here. */
KG_INLINE void kg_await_earlier_work() {}
KG_INLINE void kg_admit_later_work() {}
constexpr bool kg_can_start_early = false;

#endif
