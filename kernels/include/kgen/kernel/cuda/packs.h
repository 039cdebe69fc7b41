/* Several elements that move in the widest accesses. */
#ifndef KGEN_KERNEL_CUDA_PACKS_H
#define KGEN_KERNEL_CUDA_PACKS_H
#include <kgen/kernel/cuda/stage.h>

namespace kg {

/* The widest access that `Bytes` is a multiple of. */
template <int Bytes> constexpr int access_bytes = smaller(Bytes & -Bytes, KG_CUDA_PACK_BYTES);
template <int Bytes>
using word_for = either<Bytes % 4 == 0, uint32_t, either<Bytes % 2 == 0, uint16_t, uint8_t>>;

template <class To, class From> KG_INLINE To reinterpret(const From &from) {
    static_assert(sizeof(To) == sizeof(From), "only between types of one size");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

/* Raw words, so that nothing waits for a load until a body needs its element. */
template <class T, int Items> struct __attribute__((may_alias)) word_pack {
    using word = word_for<Items * sizeof(T)>;
    using unit = word_for<sizeof(T)>;
    static constexpr int units = sizeof(T) / sizeof(unit), per_word = sizeof(word) / sizeof(unit);
    struct spread {
        unit units[word_pack::units];
    };
    alignas(access_bytes<Items * sizeof(T)>) word words[Items * units / per_word];

    static constexpr int words_at_once = access_bytes<sizeof words> / 4;

    KG_MEMBER void load(int64_t address) {
        if constexpr (words_at_once > 1) {
            KG_UNROLL
            for (unsigned i = 0; i < sizeof words / 4; i += words_at_once)
                kg_load_words<words_at_once>(words + i, address + 4 * i);
        } else {
            *this = *kg_global<const word_pack>(address);
        }
    }
    KG_MEMBER void store(int64_t address) const {
        if constexpr (words_at_once > 1) {
            KG_UNROLL
            for (unsigned i = 0; i < sizeof words / 4; i += words_at_once)
                kg_store_words<words_at_once>(address + 4 * i, words + i);
        } else {
            *kg_global<word_pack>(address) = *this;
        }
    }

    KG_MEMBER T get(int item) const {
        spread value;
        KG_UNROLL
        for (int i = 0; i < units; i++) {
            int k = item * units + i;
            value.units[i] = unit(words[k / per_word] >> k % per_word * 8 * sizeof(unit));
        }
        return reinterpret<T>(value);
    }
    /* Items are set in order. */
    KG_MEMBER void set(int item, T element) {
        spread value = reinterpret<spread>(element);
        KG_UNROLL
        for (int i = 0; i < units; i++) {
            int k = item * units + i;
            word below = k % per_word ? words[k / per_word] : 0;
            words[k / per_word] = word(below | word(value.units[i]) << k % per_word * 8 * sizeof(unit));
        }
    }
};

/* For single elements that no wider access would help. */
template <class T> struct plain_pack {
    T element;
    KG_MEMBER void load(int64_t address) { element = *kg_global<const T>(address); }
    KG_MEMBER void store(int64_t address) const { *kg_global<T>(address) = element; }
    KG_MEMBER T get(int) const { return element; }
    KG_MEMBER void set(int, const T &value) { element = value; }
};

template <class T, int Items>
constexpr bool worth_packing = Items > 1 || (sizeof(T) <= 64 && access_bytes<sizeof(T)> > int(alignof(T)));
template <class T, int Items>
using pack = either<worth_packing<T, Items>, word_pack<T, Items>, plain_pack<T>>;

} // namespace kg
#endif
