/* The device's side of a scatter's accumulators, which kgen/kernel/accumulators.h describes. An atomic
 * operation returns the old value, from which the thread works out the rounding error or the exponent that
 * it then adds to the accumulator's extra word. */
#ifndef KGEN_KERNEL_CUDA_ACCUMULATE_H
#define KGEN_KERNEL_CUDA_ACCUMULATE_H
#include <kgen/kernel/cuda/merge.h>

namespace kg {

template <class Scatter> struct accumulators {
    static constexpr kg_accumulator_kind kind = Scatter::places.kind;
    static constexpr kg_dtype dtype = Scatter::places.dtype;
    static constexpr int parts = Scatter::places.parts;
    static constexpr int part_words = KG_PART_WORDS(kind), value_words = parts * part_words;
    static constexpr int64_t first = Scatter::places.first, pitch = Scatter::places.pitch,
                             numbers = Scatter::places.numbers;
    using item = typename Scatter::item;
    using real = std::conditional_t<
        dtype == KG_F16, kg_f16,
        std::conditional_t<dtype == KG_BF16, kg_bf16, std::conditional_t<dtype == KG_F32, float, double>>>;

    struct __attribute__((may_alias)) stored {
        alignas(Scatter::packed ? 1 : alignof(real)) char bytes[sizeof(real)];
    };

    /* The table, shrunk to fit the count of updates that lies before it. */
    static KG_MEMBER kg_accumulators fitted(const kg_accumulators &table) {
        kg_accumulators smaller = table;
        if (*kg_update_count(&table) >= uint64_t(table.slots / 2)) return table;
        kg_size_accumulators(&smaller, value_words, int64_t(*kg_update_count(&table)));
        return smaller.slots < table.slots ? smaller : table;
    }

    static KG_MEMBER kg_slot_word *slot_of(const kg_accumulators &table, int64_t slot) {
        return kg_global<kg_slot_word>(int64_t(table.words)) + slot * table.slot_words;
    }

    static KG_MEMBER void clear(kg_slot_word *slot) {
        KG_UNROLL
        for (int word = 0; word < value_words; word += part_words) kg_clear_part(kind, slot + word);
    }

    /* ---- Updates. */

    static KG_MEMBER void add_to_part(kg_slot_word *part, double value, double extra) {
        double carry = 0;
        if constexpr (kind == KG_ACCUMULATE_PRODUCT)
            swap_in(&part->real, [&](double old) { return kg_accumulate(kind, old, value, &carry); });
        else
            kg_accumulate(kind, kg_atomic_add(&part->real, value), value, &carry);
        if constexpr (part_words > 1)
            if (carry + extra != 0) kg_atomic_add(&part[1].real, carry + extra);
    }

    static KG_MEMBER void add_to_slot(kg_slot_word *slot, item value) {
        if constexpr (parts == 2) {
            add_to_part(slot, value.re, 0);
            add_to_part(slot + part_words, value.im, 0);
        } else {
            add_to_part(slot, value, 0);
        }
    }

    template <class Index>
    static KG_MEMBER Index number_of(const kg_accumulators &table, Index cell, int64_t byte) {
        return (cell - Index(table.lowest)) * Index(numbers) + Index(byte - first) / Index(pitch);
    }

    /* Finds or inserts this number in the hash table. */
    static KG_MEMBER int64_t claim_slot(const kg_accumulators &table, uint64_t number) {
        KG_NO_UNROLL
        for (int64_t slot = kg_home_slot(&table, number);;
             slot = kg_later_slot(&table, slot, KG_HASHED_RUN)) {
            uint64_t found =
                kg_atomic_cas(&slot_of(table, slot)[value_words].key, uint64_t(KG_NO_KEY), number);
            if (found == KG_NO_KEY || found == number) return slot;
        }
    }

    static KG_MEMBER void add_to_table(const kg_accumulators &table, int64_t cell, int64_t byte, item value) {
        uint64_t number = number_of(table, uint64_t(cell), byte);
        add_to_slot(slot_of(table, table.hashed ? claim_slot(table, number) : int64_t(number)), value);
    }

    /* A slot in a thread's registers. */
    struct total {
        kg_slot_word words[value_words];

        KG_MEMBER total() { clear(words); }
        KG_MEMBER void add_part(int word, double value, KG_UNUSED double extra) {
            double carry = 0;
            words[word].real = kg_accumulate(kind, words[word].real, value, &carry);
            if constexpr (part_words > 1) words[word + 1].real += carry + extra;
        }
        KG_MEMBER void add(item value) {
            if constexpr (parts == 2) {
                add_part(0, value.re, -0.0);
                add_part(part_words, value.im, -0.0);
            } else {
                add_part(0, value, -0.0);
            }
        }
        KG_MEMBER void add_slot(const kg_slot_word *slot) {
            KG_UNROLL
            for (int word = 0; word < value_words; word += part_words)
                add_part(word, slot[word].real, kg_extra_of(kind, slot + word));
        }
        /* Adds it atomically to a slot, which it leaves alone if there is nothing to add. */
        KG_MEMBER void add_to(kg_slot_word *slot) const {
            KG_UNROLL
            for (int word = 0; word < value_words; word += part_words)
                if (!kg_is_neutral(kind, words + word))
                    add_to_part(slot + word, words[word].real, kg_extra_of(kind, words + word));
        }
    };

    /* ---- Passes over the table. */

    static KG_MEMBER real folded(real old, const kg_slot_word *part) {
        if constexpr (dtype == KG_F16)
            return kg_f16_from_total(kg_accumulated(kind, kg_f32_from_f16(old), part));
        else if constexpr (dtype == KG_BF16)
            return kg_bf16_from_total(kg_accumulated(kind, kg_f32_from_bf16(old), part));
        else
            return real(kg_accumulated(kind, old, part));
    }

    template <class Element> static KG_MEMBER Element folded_element(Element old, const kg_slot_word *slot) {
        if constexpr (parts == 2)
            return {folded(old.re, slot), folded(old.im, slot + part_words)};
        else
            return folded(old, slot);
    }

    static KG_MEMBER void fold(const kg_accumulators &table, int64_t slot, int64_t target) {
        const kg_slot_word *words = slot_of(table, slot);
        KG_UNROLL
        for (int part = 0; part < parts; part++) {
            if (kg_is_neutral(kind, words + part * part_words)) continue;
            int64_t number = table.hashed ? int64_t(words[value_words].key) : slot;
            stored *at = kg_global<stored>(target + (table.lowest * numbers + number) * pitch + first) + part;
            *at = reinterpret<stored>(folded(reinterpret<real>(*at), words + part * part_words));
        }
    }

    static KG_MEMBER void pass_over_table(const kg_accumulators &table, bool folds, int64_t target) {
        KG_NO_UNROLL
        for (int64_t slot = kg_block_x() * kg_block_threads() + kg_thread(); slot < table.slots;
             slot += kg_blocks_x() * kg_block_threads()) {
            if (folds) {
                fold(table, slot, target);
            } else {
                clear(slot_of(table, slot));
                if (table.hashed) slot_of(table, slot)[value_words].key = KG_NO_KEY;
            }
        }
    }
};

} // namespace kg
#endif
