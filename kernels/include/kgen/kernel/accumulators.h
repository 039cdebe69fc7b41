/* The accumulators of a scatter that adds or multiplies floats, for both devices.
 *
 * A running sum in the target's own type stops growing once its terms are below half an ULP. So updates go to
 * wider accumulators in scratch memory, and a last pass rounds each once into its place. A place is an
 * element of the target, or a field of one, and places are numbered by address. The table is either direct,
 * with a slot for each number, or a hash table with open addressing and about two slots for each update,
 * whichever is smaller.
 *
 * Each real part of an accumulator is a value and, in some kinds, an extra word that is only ever added to.
 * KG_ACCUMULATE_SUM is the value alone. KG_ACCUMULATE_COMPENSATED is value + extra, a compensated sum whose
 * extra word collects the rounding errors. KG_ACCUMULATE_PRODUCT is value * 2^extra, so that no order of the
 * factors overflows. */
#ifndef KGEN_KERNEL_ACCUMULATORS_H
#define KGEN_KERNEL_ACCUMULATORS_H
#include <kgen/kernel/math/half.h>
#include <kgen/kernel/op.h>
#include <math.h>

/* A slot is the words of each part and then, in a hash table, the number of its place. */
typedef union kg_slot_word {
    double real;
    uint64_t key;
} kg_slot_word;

#define KG_NO_KEY UINT64_MAX
#define KG_PART_WORDS(kind) ((kind) == KG_ACCUMULATE_SUM ? 1 : 2)

typedef struct kg_accumulators {
    kg_slot_word *words;
    int64_t lowest;  /* the offset of the target's element with the lowest address, which has number 0 */
    int64_t numbers; /* every place's number is below this */
    int64_t slots;
    int slot_words;
    bool hashed;
} kg_accumulators;

/* ---- The table. */

/* So many consecutive numbers hash to consecutive slots, which keeps a row's updates close in memory. */
#define KG_HASHED_RUN 32

/* Chooses the smaller form of table for at most `touched` distinct places. Its size never falls as that
 * grows. */
KG_INLINE void kg_size_accumulators(kg_accumulators *table, int value_words, int64_t touched) {
    int64_t hashed_slots = 2 * touched + KG_HASHED_RUN + 1; /* odd, so that probing reaches every slot */
    table->hashed = hashed_slots * (value_words + 1) < table->numbers * value_words;
    table->slots = table->hashed ? hashed_slots : table->numbers;
    table->slot_words = value_words + table->hashed;
}

KG_INLINE int64_t kg_later_slot(const kg_accumulators *table, int64_t slot, int64_t distance) {
    return slot + distance < table->slots ? slot + distance : slot + distance - table->slots;
}

/* Where probing starts. It goes on in steps of KG_HASHED_RUN. */
KG_INLINE int64_t kg_home_slot(const kg_accumulators *table, uint64_t number) {
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = number / KG_HASHED_RUN * golden_ratio;
    hash = (hash ^ hash >> 32) * golden_ratio;
    int64_t run = (int64_t)((__uint128_t)hash * (uint64_t)table->slots >> 64);
    return kg_later_slot(table, run, (int64_t)(number % KG_HASHED_RUN));
}

/* ---- One real part. */

/* The identity of addition is -0, because -0 + 0 is 0. */
KG_INLINE double kg_neutral_value(kg_accumulator_kind kind) {
    return kind == KG_ACCUMULATE_PRODUCT ? 1 : -0.0;
}

KG_INLINE void kg_clear_part(kg_accumulator_kind kind, kg_slot_word *part) {
    part[0].real = kg_neutral_value(kind);
    if (KG_PART_WORDS(kind) > 1) part[1].real = 0;
}

KG_INLINE double kg_extra_of(kg_accumulator_kind kind, const kg_slot_word *part) {
    return KG_PART_WORDS(kind) > 1 ? part[1].real : 0;
}

/* Whether folding it into a place would change nothing. */
KG_INLINE bool kg_is_neutral(kg_accumulator_kind kind, const kg_slot_word *part) {
    return kg_bits_f64(part[0].real) == kg_bits_f64(kg_neutral_value(kind)) && kg_extra_of(kind, part) == 0;
}

/* What rounding a + b loses, exactly: Knuth's TwoSum. It is NaN if the sum is not finite. */
KG_INLINE double kg_sum_error(double a, double b) {
    double sum = a + b, b_share = sum - a;
    return (a - (sum - b_share)) + (b - b_share);
}

/* a * b is the result times 2^*exponent. */
KG_INLINE double kg_scaled_product(double a, double b, double *exponent) {
    double product = a * b;
    *exponent = 0;
    if (fabs(product) > 0x1p-900 && fabs(product) < 0x1p900) return product;
    int a_exponent = 0, b_exponent = 0;
    product = frexp(a, &a_exponent) * frexp(b, &b_exponent);
    if (fabs(product) < 1) *exponent = (double)a_exponent + b_exponent; /* not of inf or NaN */
    return product;
}

/* Returns the updated value, and in *carry what must be added to the extra word. */
KG_INLINE double kg_accumulate(kg_accumulator_kind kind, double value, double item, double *carry) {
    if (kind == KG_ACCUMULATE_PRODUCT) return kg_scaled_product(value, item, carry);
    *carry = kind == KG_ACCUMULATE_COMPENSATED ? kg_sum_error(value, item) : 0;
    return value + item;
}

/* a * b * 2^exponent. Each factor takes half of the scale, so that only the product rounds. */
KG_INLINE double kg_unscaled_product(double a, double b, double exponent) {
    if (exponent == 0) return a * b;
    int a_exponent = 0, b_exponent = 0;
    a = frexp(a, &a_exponent);
    b = frexp(b, &b_exponent);
    int scale = (int)fmin(fmax(exponent + a_exponent + b_exponent, -2000.0), 2000.0);
    return ldexp(a, scale / 2) * ldexp(b, scale - scale / 2);
}

/* The new value of a place that holds `old`. */
KG_INLINE double kg_total(kg_accumulator_kind kind, double old, double value, double extra) {
    if (kind == KG_ACCUMULATE_PRODUCT) return kg_unscaled_product(old, value, extra);
    double carry = 0, sum = kg_accumulate(kind, old, value, &carry), error = extra + carry;
    return fabs(error) > 0 ? sum + error : sum; /* neither a NaN nor the sign of a zero may reach the sum */
}

KG_INLINE double kg_accumulated(kg_accumulator_kind kind, double old, const kg_slot_word *part) {
    return kg_total(kind, old, part[0].real, kg_extra_of(kind, part));
}

/* Halves are computed as f32, here as in every other statement. */
KG_INLINE kg_f16 kg_f16_from_total(double total) { return kg_f16_from_f32((float)total); }
KG_INLINE kg_bf16 kg_bf16_from_total(double total) { return kg_bf16_from_f32((float)total); }

#endif
