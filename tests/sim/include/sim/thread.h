/* What a simulated thread can ask of the scheduler. One thread runs at a time, until it calls one of these.
 */
#ifndef KGEN_SIM_THREAD_H
#define KGEN_SIM_THREAD_H
#include <stddef.h>

namespace sim {

struct launch_shape {
    unsigned blocks_x, blocks_y, threads;
    size_t shared_bytes;
};

struct place {
    unsigned thread, block_x, block_y;
    launch_shape shape;
};
extern place here;

/* What a kernel's handle points to. */
struct kernel {
    void (*run)(const void *parameters);
    size_t parameter_bytes;
};

template <auto Function, class Parameters> constexpr kernel describe(void (*)(const Parameters &)) {
    static_assert(sizeof(Parameters) <= 32764 && __is_trivially_copyable(Parameters));
    return {[](const void *p) { Function(*static_cast<const Parameters *>(p)); }, sizeof(Parameters)};
}
template <auto Function> constexpr kernel kernel_of = describe<Function>(Function);

void *static_shared(const void *key, size_t bytes, size_t alignment);
unsigned char *dynamic_shared();
/* Gives whether any thread's value was true. */
bool sync_block(bool value);
unsigned ballot(bool value);
/* A warp shuffle: replaces the bytes with those that `lane` passed. */
void exchange(void *value, size_t bytes, unsigned lane);
void maybe_yield();
void pause();

} // namespace sim

#endif
