/* Short vectors of elements, which are loaded and stored with the widest instructions that their size
 * allows. */
#ifndef KGEN_KERNEL_CUDA_VECTORS_H
#define KGEN_KERNEL_CUDA_VECTORS_H
#include <kgen/kernel/cuda/stage.h>

namespace kg {

template <int Bytes>
using word_for =
    std::conditional_t<Bytes % 4 == 0, uint32_t, std::conditional_t<Bytes % 2 == 0, uint16_t, uint8_t>>;

/* std::bit_cast, which C++17 lacks. */
template <class To, class From> KG_INLINE To reinterpret(const From &from) {
    static_assert(sizeof(To) == sizeof(From), "only between types of one size");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

/* Holds raw words, and unpacks an element only when a body needs it, so that no load is waited for early. */
template <class T, int Lanes> struct __attribute__((may_alias)) word_vector {
    using word = word_for<Lanes * sizeof(T)>;
    using unit = word_for<sizeof(T)>;
    static constexpr int units = sizeof(T) / sizeof(unit), per_word = sizeof(word) / sizeof(unit);
    struct spread {
        unit units[word_vector::units];
    };
    alignas(access_bytes<Lanes * sizeof(T)>) word words[Lanes * units / per_word];

    static constexpr int words_at_once = access_bytes<sizeof words> / 4;

    KG_MEMBER void load(int64_t address) {
        if constexpr (words_at_once > 1) {
            KG_UNROLL
            for (unsigned i = 0; i < sizeof words / 4; i += words_at_once)
                kg_load_words<words_at_once>(words + i, address + 4 * i);
        } else {
            *this = *kg_global<const word_vector>(address);
        }
    }
    KG_MEMBER void store(int64_t address) const {
        if constexpr (words_at_once > 1) {
            KG_UNROLL
            for (unsigned i = 0; i < sizeof words / 4; i += words_at_once)
                kg_store_words<words_at_once>(address + 4 * i, words + i);
        } else {
            *kg_global<word_vector>(address) = *this;
        }
    }

    KG_MEMBER T get(int lane) const {
        spread value;
        KG_UNROLL
        for (int i = 0; i < units; i++) {
            int k = lane * units + i;
            value.units[i] = unit(words[k / per_word] >> k % per_word * 8 * sizeof(unit));
        }
        return reinterpret<T>(value);
    }
    /* Lanes must be set in increasing order. */
    KG_MEMBER void set(int lane, T element) {
        spread value = reinterpret<spread>(element);
        KG_UNROLL
        for (int i = 0; i < units; i++) {
            int k = lane * units + i;
            word below = k % per_word ? words[k / per_word] : 0;
            if constexpr (per_word == 2 && sizeof(word) == 4)
                if (k % 2) {
                    words[k / 2] = kg_pack_halves(uint16_t(below), value.units[i]);
                    continue;
                }
            words[k / per_word] = word(below | word(value.units[i]) << k % per_word * 8 * sizeof(unit));
        }
    }
};

/* For a single element that a wider access would not help. */
template <class T> struct plain_vector {
    T element;
    KG_MEMBER void load(int64_t address) { element = *kg_global<const T>(address); }
    KG_MEMBER void store(int64_t address) const { *kg_global<T>(address) = element; }
    KG_MEMBER T get(int) const { return element; }
    KG_MEMBER void set(int, const T &value) { element = value; }
};

/* A vector of computed values. Narrow ones are packed, since they would otherwise be moved one by one. */
template <class T, int Lanes>
struct alignas(max(int(alignof(T)), access_bytes<Lanes * sizeof(T)>)) value_array {
    T items[Lanes];
    KG_MEMBER T get(int lane) const { return items[lane]; }
    KG_MEMBER void set(int lane, const T &value) { items[lane] = value; }
};
template <class T, int Lanes>
using value_vector = std::conditional_t<(sizeof(T) < 4 && Lanes * sizeof(T) % 4 == 0), word_vector<T, Lanes>,
                                        value_array<T, Lanes>>;

template <class T, int Lanes>
constexpr bool worth_vectorising = Lanes > 1 ||
                                   (sizeof(T) <= largest_record && access_bytes<sizeof(T)> > int(alignof(T)));
template <class T, int Lanes>
using vector_of = std::conditional_t<worth_vectorising<T, Lanes>, word_vector<T, Lanes>, plain_vector<T>>;

} // namespace kg
#endif
