/* A strided copy in a grid-stride loop, in the widest units that the alignment allows, and a kernel that
 * writes a small value from its parameter. */
#include "kernels/primitives/copy_kernels.h"
#include <kgen/kernel/device.h>

template <int Bytes> struct alignas(Bytes) unit { uint32_t words[Bytes / 4]; };
template <> struct unit<2> { uint16_t half; };
template <> struct unit<1> { uint8_t byte; };

struct place {
    int64_t to, from;
};

/* Returns index % length, and leaves the quotient in `index`. 32-bit division is several times faster. */
KG_INLINE int64_t split_off(int64_t &index, int64_t length) {
    int64_t quotient = (index | length) >> 32 ? index / length : int64_t(uint32_t(index) / uint32_t(length));
    int64_t remainder = index - quotient * length;
    index = quotient;
    return remainder;
}

KG_INLINE place locate(const kg_copy_plan &plan, int64_t byte) {
    if (plan.rank == 0) return {byte, byte};
    int64_t within = split_off(byte, plan.run);
    place at = {within, within};
    KG_NO_UNROLL
    for (int axis = plan.rank - 1; axis >= 0; axis--) {
        int64_t index = axis ? split_off(byte, plan.shape[axis]) : byte;
        at.to += index * plan.to_strides[axis];
        at.from += index * plan.from_strides[axis];
    }
    return at;
}

template <int Bytes> KG_KERNEL(KG_COPY_THREADS) kg_strided_copy(KG_PARAMETERS(kg_copy_plan) plan) {
    /* Only one thread of a block reads the count, since it may be in host memory. */
    KG_SHARED(length, int64_t);
    if (kg_thread() == 0) {
        int64_t count = plan.from_count ? *plan.from_count : plan.capacity;
        length = count < 0 ? 0 : count < plan.capacity ? count : plan.capacity;
        if (plan.to_count && kg_block_x() == 0) *plan.to_count = length;
    }
    kg_sync_block();

    constexpr int64_t step = int64_t(KG_COPY_THREADS) * Bytes, tile = step * KG_COPY_UNITS_PER_THREAD;
    int64_t bytes = length * plan.row_bytes, whole = bytes - bytes % Bytes;
    for (int64_t first = kg_block_x() * tile + int64_t(kg_thread()) * Bytes; first < whole;
         first += kg_blocks_x() * tile) {
        unit<Bytes> values[KG_COPY_UNITS_PER_THREAD] = {};
        int64_t targets[KG_COPY_UNITS_PER_THREAD] = {};
        KG_UNROLL
        for (int k = 0; k < KG_COPY_UNITS_PER_THREAD; k++) {
            if (first + k * step >= whole) continue;
            place at = locate(plan, first + k * step);
            values[k] = *reinterpret_cast<const unit<Bytes> *>(plan.from + at.from);
            targets[k] = at.to;
        }
        KG_UNROLL
        for (int k = 0; k < KG_COPY_UNITS_PER_THREAD; k++)
            if (first + k * step < whole) *reinterpret_cast<unit<Bytes> *>(plan.to + targets[k]) = values[k];
    }

    /* Only a copy with no axes can end inside a unit. */
    int64_t last = whole + kg_thread();
    if (kg_block_x() == 0 && last < bytes) plan.to[last] = plan.from[last];
}

KG_KERNEL(KG_COPY_THREADS) kg_upload_value(KG_PARAMETERS(kg_upload_plan) plan) {
    if (kg_thread() < plan.bytes) plan.to[kg_thread()] = plan.value[kg_thread()];
}

const kg_copy_kernels kg_core_kernels = {
    {KG_KERNEL_HANDLE(kg_strided_copy<1>), KG_KERNEL_HANDLE(kg_strided_copy<2>),
     KG_KERNEL_HANDLE(kg_strided_copy<4>), KG_KERNEL_HANDLE(kg_strided_copy<8>),
     KG_KERNEL_HANDLE(kg_strided_copy<16>)},
    KG_KERNEL_HANDLE(kg_upload_value),
};
