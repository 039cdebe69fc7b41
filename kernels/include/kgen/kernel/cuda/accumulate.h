/* The device's side of a scatter's accumulators, which kgen/kernel/accumulators.h describes. An atomic
 * operation returns the old value, from which the thread works out the rounding error or the exponent that
 * it then adds to the accumulator's extra word. */
#ifndef KGEN_KERNEL_CUDA_ACCUMULATE_H
#define KGEN_KERNEL_CUDA_ACCUMULATE_H
#include <kgen/kernel/cuda/merge.h>

namespace kg {

template <class Stage> struct accumulators {
    static constexpr kg_accumulator_kind kind = Stage::places.kind;
    static constexpr kg_dtype dtype = Stage::places.dtype;
    static constexpr int parts = Stage::places.parts;
    static constexpr int part_words = KG_PART_WORDS(kind), value_words = parts * part_words;
    static constexpr int64_t first = Stage::places.first, pitch = Stage::places.pitch,
                             numbers = Stage::places.numbers;
    using item = typename Stage::item;
    using real = std::conditional_t<
        dtype == KG_F16, kg_f16,
        std::conditional_t<dtype == KG_BF16, kg_bf16, std::conditional_t<dtype == KG_F32, float, double>>>;

    struct __attribute__((may_alias)) stored {
        alignas(Stage::packed ? 1 : alignof(real)) char bytes[sizeof(real)];
    };

    /* The host sizes the table for the worst case. If a kernel has counted the updates, a smaller one may do.
     */
    static KG_MEMBER kg_accumulators table_of(const kg_cuda_scatter &s) {
        kg_accumulators fitted = s.table;
        if (!Stage::ranged || !s.counts_updates || *kg_update_count(&s) >= uint64_t(s.table.slots / 2))
            return fitted;
        kg_size_accumulators(&fitted, value_words, int64_t(*kg_update_count(&s)));
        return fitted.slots < s.table.slots ? fitted : s.table;
    }

    static KG_MEMBER kg_slot_word *slot_of(const kg_accumulators &table, int64_t slot) {
        return kg_global<kg_slot_word>(int64_t(table.words)) + slot * table.slot_words;
    }

    /* A slot of the block's private copy of the table. The threads of a warp often update the same column of
     * different rows, whose slots would share a few banks of shared memory. So each whole group of 16 slots
     * is permuted by an XOR swizzle. */
    static KG_MEMBER kg_slot_word *shared_slot(const kg_accumulators &table, uint32_t slot) {
        uint32_t swizzle = (slot | 15) < uint32_t(table.slots) ? (slot >> 4 ^ slot >> 8) & 15 : 0;
        return reinterpret_cast<kg_slot_word *>(kg_dynamic_shared()) + (slot ^ swizzle) * value_words;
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

    /* Updates the block's private copy of the table, which is never a hash table. */
    static KG_MEMBER void add_to_shared(const kg_accumulators &table, uint32_t cell, int64_t byte,
                                        item value) {
        add_to_slot(shared_slot(table, number_of(table, cell, byte)), value);
    }

    static KG_MEMBER void flush_shared(const kg_accumulators &table, uint32_t slot) {
        KG_UNROLL
        for (int word = 0; word < value_words; word += part_words) {
            const kg_slot_word *part = shared_slot(table, slot) + word;
            if (!kg_is_neutral(kind, part))
                add_to_part(slot_of(table, slot) + word, part->real, kg_extra_of(kind, part));
        }
    }

    /* ---- Passes over the table. */

    static KG_MEMBER real folded(real old, const kg_slot_word *part) {
        if constexpr (dtype == KG_F16)
            return kg_f16_from_total(kg_accumulated(kind, kg_f32_from_f16(old), part));
        else if constexpr (dtype == KG_BF16)
            return kg_bf16_from_total(kg_accumulated(kind, kg_f32_from_bf16(old), part));
        else
            return real(kg_accumulated(kind, old, part));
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

    static KG_MEMBER void pass_over_table(const parameters<Stage> &p) {
        const kg_accumulators table = table_of(p.scatter);
        KG_NO_UNROLL
        for (int64_t slot = kg_block_x() * kg_block_threads() + kg_thread(); slot < table.slots;
             slot += kg_blocks_x() * kg_block_threads()) {
            if (p.scatter.pass == KG_CUDA_FOLD_SLOTS) {
                fold(table, slot, p.team.target.base);
            } else {
                clear(slot_of(table, slot));
                if (table.hashed) slot_of(table, slot)[value_words].key = KG_NO_KEY;
            }
        }
    }
};

} // namespace kg
#endif
