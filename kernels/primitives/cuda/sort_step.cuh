/* The parameter of the sort's kernels, and how they reach keys and results. */
#ifndef KGEN_KERNELS_PRIMITIVES_CUDA_SORT_STEP_CUH
#define KGEN_KERNELS_PRIMITIVES_CUDA_SORT_STEP_CUH
#include "kernels/primitives/cuda/sort.h"
#include <kgen/kernel/device.h>

namespace kg_sorting {

constexpr int max_axes = 2 * KG_MAX_DIMS;

struct sort_step {
    kg_sort_keys keys;
    int64_t total;
    int rank; /* the sorted axis is the last */
    kg_extent axes[max_axes];
    int64_t bases[KG_SORT_ACCESSES], strides[KG_SORT_ACCESSES][max_axes];
    bool wants_values, wants_order;
    int value_bytes, piece_bytes;

    kg_sort_payload payload;
    int code_bytes, payload_bytes;
    void *codes, *payloads;
    bool first;    /* nothing has been moved yet */
    int64_t word;  /* the one to encode, or -1 */
    int row_shift; /* where a code has the row's number, or -1 */
};

/* An element, found from its row-major position within the capacities of all axes. */
struct element {
    int64_t row, index;
    int64_t row_start[KG_SORT_ACCESSES];
    bool live;
};

KG_INLINE element find(const sort_step &s, int64_t position) {
    int last = s.rank - 1;
    int64_t length = s.axes[last].capacity;
    element e;
    e.row = length == s.total ? 0 : position / length;
    e.index = position - e.row * length;
    e.live = e.index < kg_live(s.axes[last]);
    for (int k = 0; k < KG_SORT_ACCESSES; k++) e.row_start[k] = s.bases[k];
    int64_t rest = e.row;
    for (int a = last - 1; a >= 0; a--) {
        int64_t above = a > 0 ? rest / s.axes[a].capacity : 0, index = rest - above * s.axes[a].capacity;
        e.live &= index < kg_live(s.axes[a]);
        for (int k = 0; k < KG_SORT_ACCESSES; k++) e.row_start[k] += index * s.strides[k][a];
        rest = above;
    }
    return e;
}

KG_INLINE char *address(const sort_step &s, const element &row, int access, int64_t index) {
    return kg_global<char>(row.row_start[access] + index * s.strides[access][s.rank - 1]);
}

KG_INLINE uint64_t load_bits(const void *from, int bytes, int64_t at = 0) {
    switch (bytes) {
    case 1: return static_cast<const uint8_t *>(from)[at];
    case 2: return static_cast<const uint16_t *>(from)[at];
    case 4: return static_cast<const uint32_t *>(from)[at];
    default: return static_cast<const uint64_t *>(from)[at];
    }
}

KG_INLINE void store_bits(void *to, int bytes, int64_t at, uint64_t bits) {
    switch (bytes) {
    case 1: static_cast<uint8_t *>(to)[at] = uint8_t(bits); break;
    case 2: static_cast<uint16_t *>(to)[at] = uint16_t(bits); break;
    case 4: static_cast<uint32_t *>(to)[at] = uint32_t(bits); break;
    default: static_cast<uint64_t *>(to)[at] = bits; break;
    }
}

KG_INLINE uint64_t load_key(const sort_step &s, const element &row, int64_t index, int64_t word = 0) {
    return load_bits(address(s, row, KG_SORT_KEYS, index) + word * s.keys.word_stride, s.keys.bytes);
}

/* Codes compare as unsigned numbers in the order wanted. For integers it is its own inverse. */
KG_INLINE uint64_t encode(const kg_sort_keys &keys, uint64_t bits) {
    uint64_t code = bits ^ keys.sign;
    if (keys.infinity) {
        uint64_t magnitude = bits & ~keys.sign;
        if (magnitude > keys.infinity) return keys.mask;
        code = magnitude == 0 ? keys.sign : bits & keys.sign ? ~bits : code;
    }
    return (keys.descending ? ~code : code) & keys.mask;
}

KG_INLINE void copy_value(const sort_step &s, char *to, const char *from) {
    KG_NO_UNROLL
    for (int at = 0; at < s.value_bytes; at += s.piece_bytes) {
        if (s.piece_bytes < 16) {
            store_bits(to + at, s.piece_bytes, 0, load_bits(from + at, s.piece_bytes));
        } else {
            uint32_t words[4];
            kg_load_words<4>(words, int64_t(from + at));
            kg_store_words<4>(int64_t(to + at), words);
        }
    }
}

KG_INLINE bool has_word_values(const sort_step &s) {
    return s.value_bytes == s.piece_bytes && s.value_bytes <= 8;
}

/* Element `origin` of the row belongs at `index`. */
template <bool WordValues = false>
KG_INLINE void write_result(const sort_step &s, const element &row, int64_t index, int64_t origin) {
    if (s.wants_values) {
        char *to = address(s, row, KG_SORT_SORTED, index), *from = address(s, row, KG_SORT_VALUES, origin);
        if (WordValues)
            store_bits(to, s.value_bytes, 0, load_bits(from, s.value_bytes));
        else
            copy_value(s, to, from);
    }
    if (s.wants_order) store_bits(address(s, row, KG_SORT_ORDER, index), 8, 0, uint64_t(origin));
}

/* Sorts rows of single keys, each within one block. */
kg_status sort_by_network(kg_scope *scope, const sort_step &step, int key_bits);

} // namespace kg_sorting
#endif
