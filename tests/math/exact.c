/* The functions that have one right answer: integers, conversions, halves, rounding and random numbers. */
#include "loops.h"

#include <math.h>

enum { SAMPLES = 1 << 14 };
static const kg_math tuned = {.kind = KG_MATH_TUNED};
__extension__ typedef __int128 wide;

/* ---- Integers, against arithmetic that is wide enough not to wrap. */

static uint64_t edge_or_random(int index) {
    static const uint64_t edges[] = {0,
                                     1,
                                     2,
                                     3,
                                     7,
                                     8,
                                     16,
                                     32,
                                     63,
                                     64,
                                     0x7F,
                                     0x80,
                                     0x7FFF,
                                     0x8000,
                                     INT32_MAX,
                                     0x80000000,
                                     0x100000001,
                                     INT64_MAX,
                                     UINT64_C(1) << 63};
    uint64_t size =
        index / 2 < COUNT_OF(edges) ? edges[index / 2] : test_random_bits() >> test_random_below(64);
    return index % 2 ? 0 - size : size;
}

static wide quotient(wide a, wide b) { return b ? a / b : 0; }
static wide floored(wide a, wide b) { return quotient(a, b) - (b && a % b && (a < 0) != (b < 0)); }

/* Modulo 2^64. It squares from the highest bit down, to be independent of integer.h, which goes up. */
static uint64_t power(wide a, wide b) {
    if (b < 0) return a == 1 || a == -1 ? power(a, -b) : 0;
    uint64_t result = 1;
    for (int bit = 63; bit >= 0; bit--) result *= result * (b >> bit & 1 ? (uint64_t)a : 1);
    return result;
}

/* How many of the low `width` bits of `a` are 0, going by `step` from one end to the first that is not. */
static int zeros(wide a, int width, int step) {
    int count = 0;
    while (count < width && !(a >> (step > 0 ? count : width - 1 - count) & 1)) count++;
    return count;
}

static int ones(wide a, int width) { return width ? (int)(a & 1) + ones(a >> 1, width - 1) : 0; }

/* clang-format off */
#define INTEGER_TYPES(X)                                                                                     \
    X(i8, int8_t, KG_I8) X(i16, int16_t, KG_I16) X(i32, int32_t, KG_I32) X(i64, int64_t, KG_I64)             \
    X(u8, uint8_t, KG_U8) X(u16, uint16_t, KG_U16) X(u32, uint32_t, KG_U32) X(u64, uint64_t, KG_U64)
/* clang-format on */

#define CHECK_INTEGER_PAIR(t, T, dtype)                                                                      \
    static void check_##t(T x, T y, int64_t count) {                                                         \
        const int width = 8 * sizeof(T);                                                                     \
        wide a = (wide)x, b = (wide)y;                                                                       \
        bool shifts = count >= 0 && count < width;                                                           \
        test_context(#t " %.0Lf and %.0Lf", (real)a, (real)b);                                               \
        CHECK_EQ(kg_add_##t(x, y), (T)(a + b));                                                              \
        CHECK_EQ(kg_sub_##t(x, y), (T)(a - b));                                                              \
        CHECK_EQ(kg_mul_##t(x, y), (T)((uint64_t)a * (uint64_t)b));                                          \
        CHECK_EQ(kg_quot_##t(x, y), (T)quotient(a, b));                                                      \
        CHECK_EQ(kg_rem_##t(x, y), (T)(b ? a % b : 0));                                                      \
        CHECK_EQ(kg_div_##t(x, y), (T)floored(a, b));                                                        \
        CHECK_EQ(kg_mod_##t(x, y), (T)(b ? a - floored(a, b) * b : 0));                                      \
        CHECK_EQ(kg_div_by_constant_##t(x, y), (T)floored(a, b));                                            \
        CHECK_EQ(kg_mod_by_constant_##t(x, y), (T)(b ? a - floored(a, b) * b : 0));                          \
        CHECK_EQ(kg_min_##t(x, y), fminl(x, y));                                                             \
        CHECK_EQ(kg_max_##t(x, y), fmaxl(x, y));                                                             \
        CHECK_EQ(kg_pow_##t(x, y), (T)power(a, b));                                                          \
        CHECK_EQ(kg_neg_##t(x), (T)-a);                                                                      \
        CHECK_EQ(kg_abs_##t(x), (T)(wide)fabsl((real)x));                                                    \
        CHECK_EQ(kg_sign_##t(x), a ? copysignl(1, x) : 0);                                                   \
        CHECK_EQ(kg_shl_##t(x, count), (T)(shifts ? a * ((wide)1 << count) : 0));                            \
        CHECK_EQ(kg_shr_##t(x, count), (T)floored(a, (wide)1 << (shifts ? count : width)));                  \
        CHECK_EQ(kg_popcount_##t(x), ones(a, width));                                                        \
        CHECK_EQ(kg_clz_##t(x), zeros(a, width, -1));                                                        \
        CHECK_EQ(kg_ctz_##t(x), zeros(a, width, 1));                                                         \
    }
INTEGER_TYPES(CHECK_INTEGER_PAIR)

static void integers_wrap_and_never_trap(void) {
    enum { OPERANDS = 64 };
    for (int i = 0; i < OPERANDS * OPERANDS; i++) {
        uint64_t x = edge_or_random(i / OPERANDS), y = edge_or_random(i % OPERANDS);
#define CALL(t, T, dtype) check_##t((T)x, (T)y, (int64_t)y);
        INTEGER_TYPES(CALL)
    }
}

/* ---- Conversions. */

static real saturated(kg_dtype dtype, real x) {
    return isnan(x) ? 0 : fminl(fmaxl(truncl(x), test_lowest(dtype)), test_highest(dtype));
}

/* Special values, then the neighbours of powers of two and numbers of every size. */
static double float_near_integers(int index) {
    if (index < SPECIAL_VALUES) return (double)special_value(KG_F64, index);
    double power_of_two = ldexp(index & 1 ? -1 : 1, (int)test_random_below(68) - 2);
    switch (test_random_below(4)) {
    case 0: return power_of_two + 0.5 * (double)(test_random_below(7) - 3);
    case 1: return nextafter(power_of_two, 0);
    case 2: return nextafterf((float)power_of_two, 0);
    default: return power_of_two * test_random_between(1, 2);
    }
}

static void *run_loop(loop *function, const void *in) {
    require_vector_loops();
    void *out = test_alloc(SAMPLES, sizeof(double));
    function(SAMPLES, in, in, out);
    return out;
}

static void floats_saturate_to_integers(void) {
    double *x = test_alloc(SAMPLES, sizeof *x);
    for (int i = 0; i < SAMPLES; i++) {
        x[i] = float_near_integers(i);
        test_context("%a", x[i]);
#define CHECK_SATURATES(t, T, dtype)                                                                         \
    CHECK_EQ(kg_##t##_from_f64(x[i]), saturated(dtype, x[i]));                                               \
    CHECK_EQ(kg_##t##_from_f32((float)x[i]), saturated(dtype, (float)x[i]));
        INTEGER_TYPES(CHECK_SATURATES)
    }
    const int64_t *as_signed = run_loop(i64_from_f64, x);
    const uint64_t *as_unsigned = run_loop(u64_from_f64, x);
    for (int i = 0; i < SAMPLES; i++) {
        test_context("%a in a vector loop", x[i]);
        CHECK_EQ(as_signed[i], saturated(KG_I64, x[i]));
        CHECK_EQ(as_unsigned[i], saturated(KG_U64, x[i]));
    }
}

static void long_integers_round_once(void) {
    uint64_t *x = test_alloc(SAMPLES, sizeof *x);
    for (int i = 0; i < SAMPLES; i++) {
        /* Halfway between two f32, and just to each side: rounding to f64 first would lose that
         * difference. */
        uint64_t tie = (test_random_bits() >> 39 | 1) << test_random_below(40);
        x[i] = i % 4 ? (i & 4 ? 0 - tie : tie) + (uint64_t)(i % 4 - 2) : edge_or_random(i / 4);
    }
    const double *signed_f64 = run_loop(f64_from_i64, x), *unsigned_f64 = run_loop(f64_from_u64, x);
    const float *signed_f32 = run_loop(f32_from_i64, x), *unsigned_f32 = run_loop(f32_from_u64, x);
    for (int i = 0; i < SAMPLES; i++) {
        test_context("%.0Lf", (real)x[i]);
        CHECK_EQ(signed_f64[i], (double)(int64_t)x[i]);
        CHECK_EQ(unsigned_f64[i], (double)x[i]);
        CHECK_EQ(signed_f32[i], (float)(int64_t)x[i]);
        CHECK_EQ(unsigned_f32[i], (float)x[i]);
    }
}

#define CHECK_SAME(dtype, got, wanted) CHECK_EQ(ulps_between(dtype, got, wanted), 0)

static real value_of_half(kg_dtype dtype, uint16_t bits) { return *test_decode(dtype, &bits, 1); }

/* For each half: its value, then the tie with the next one up and that tie's neighbours in f32 and f64. */
static void check_halves(kg_dtype dtype, loop *widen, loop *narrow, uint16_t (*narrow_f64)(double),
                         int first) {
    uint16_t *halves = test_alloc(SAMPLES, sizeof *halves);
    float *ties = test_alloc(SAMPLES, sizeof *ties), *probes = test_alloc(SAMPLES, sizeof *probes);
    for (int i = 0; i < SAMPLES; i++) halves[i] = (uint16_t)(first + i);
    const float *values = run_loop(widen, halves);
    const uint16_t *back = run_loop(narrow, values);
    for (int i = 0; i < SAMPLES; i++) {
        test_context("%s 0x%04X", kg_dtype_name(dtype), halves[i]);
        real value = value_of_half(dtype, halves[i]), next = value_of_half(dtype, (uint16_t)(halves[i] + 1));
        CHECK_SAME(KG_F32, values[i], value);
        CHECK_SAME(KG_F32, value_of_half(dtype, back[i]), value);
        ties[i] = (float)(isinf(next) ? value + (value - value_of_half(dtype, (uint16_t)(halves[i] - 1))) / 2
                                      : (value + next) / 2);
    }
    for (int side = -1; side <= 1; side++) {
        for (int i = 0; i < SAMPLES; i++) probes[i] = kg_f32_from_bits(kg_bits_f32(ties[i]) + (uint32_t)side);
        const uint16_t *rounded = run_loop(narrow, probes);
        for (int i = 0; i < SAMPLES; i++) {
            if (!isfinite(ties[i])) continue;
            test_context("%s 0x%04X, side %d", kg_dtype_name(dtype), halves[i], side);
            int wanted = halves[i] + (side ? side > 0 : halves[i] & 1);
            CHECK_EQ(rounded[i], wanted);
            CHECK_EQ(narrow_f64(kg_f64_from_bits(kg_bits_f64(ties[i]) + (uint64_t)side)), wanted);
        }
    }
    for (int i = 0; i < SPECIAL_VALUES; i++) {
        real x = special_value(KG_F64, i);
        CHECK_EQ(value_of_half(dtype, narrow_f64((double)x)), test_round(dtype, x));
    }
    /* A NaN whose payload lies wholly in the bits that are dropped. */
    probes[0] = kg_f32_from_bits(0x7F800001);
    CHECK(isnan(value_of_half(dtype, *(const uint16_t *)run_loop(narrow, probes))));
    test_release();
}

static uint16_t f16_bits(double x) { return kg_f16_from_f64(x).bits; }
static uint16_t bf16_bits(double x) { return kg_bf16_from_f64(x).bits; }

static void halves_round_to_nearest_even(void) {
    for (int first = 0; first <= UINT16_MAX; first += SAMPLES) {
        check_halves(KG_F16, widen_f16, narrow_f16, f16_bits, first);
        check_halves(KG_BF16, widen_bf16, narrow_bf16, bf16_bits, first);
    }
}

/* ---- Floats. */

#define CHECK_FLOAT_PAIR(t, T, dtype)                                                                        \
    static void check_##t(T x, T y, int64_t shift) {                                                         \
        test_context(#t " %a, %a and %.0Lf", x, y, (real)shift);                                             \
        int exponent;                                                                                        \
        CHECK_SAME(dtype, kg_mantissa_##t(x), frexpl(x, &exponent));                                         \
        CHECK_EQ(kg_exponent_##t(x), isfinite(x) ? exponent : 0);                                            \
        CHECK_SAME(dtype, kg_ldexp_##t(x, shift, tuned),                                                     \
                   (T)ldexpl(x, (int)fminl(fmaxl(shift, -9999), 9999)));                                     \
        CHECK_SAME(dtype, kg_round_##t(x), roundl(x));                                                       \
        CHECK_SAME(dtype, kg_sign_##t(x), x > 0 ? 1 : x < 0 ? -1 : x);                                       \
        CHECK_EQ(kg_isinf_##t(x), isinf(x) != 0);                                                            \
        CHECK_EQ(kg_isfinite_##t(x), isfinite(x) != 0);                                                      \
        CHECK_EQ(kg_min_##t(x, y), isunordered(x, y) ? NAN : fminl(x, y));                                   \
        CHECK_EQ(kg_max_##t(x, y), isunordered(x, y) ? NAN : fmaxl(x, y));                                   \
    }
CHECK_FLOAT_PAIR(f32, float, KG_F32)
CHECK_FLOAT_PAIR(f64, double, KG_F64)

static void floats_come_apart_exactly(void) {
    real *x = test_values(SAMPLES), *y = test_values(SAMPLES);
    oracle_arguments(&oracles[FUNCTION_hypot], KG_F32, SAMPLES, x, y);
    for (int i = 0; i < SAMPLES; i++)
        check_f32((float)x[i], (float)y[i],
                  i % 7 ? test_random_below(600) - 300 : (int64_t)edge_or_random(i % 38));
    oracle_arguments(&oracles[FUNCTION_hypot], KG_F64, SAMPLES, x, y);
    for (int i = 0; i < SAMPLES; i++)
        check_f64((double)x[i], (double)y[i],
                  i % 7 ? test_random_below(4400) - 2200 : (int64_t)edge_or_random(i % 38));
    CHECK_EQ(kg_round_f32(nextafterf(0.5F, 0)), 0);
    CHECK_EQ(kg_round_f64(nextafter(0.5, 0)), 0);
}

static void float_div_and_mod_are_numpys(void) {
    static const double rows[][4] = {{7, 2, 3, 1},
                                     {-7, 2, -4, 1},
                                     {7, -2, -4, -1},
                                     {-7, -2, 3, -1},
                                     {6, -3, -2, -0.0},
                                     {-0.0, 3, -0.0, 0},
                                     {1, 0.1, 9, 0.09999999999999995},
                                     {-1e-20, 1, -1, 1},
                                     {1, INFINITY, 0, 1},
                                     {-1, INFINITY, -1, INFINITY},
                                     {INFINITY, 2, NAN, NAN},
                                     {1, 0, INFINITY, NAN},
                                     {0, 0, NAN, NAN}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        test_context("%g and %g", rows[i][0], rows[i][1]);
        CHECK_SAME(KG_F64, kg_div_f64(rows[i][0], rows[i][1], tuned), rows[i][2]);
        CHECK_SAME(KG_F64, kg_mod_f64(rows[i][0], rows[i][1], tuned), rows[i][3]);
    }
}

/* z times its conjugate is real only if both products are rounded. */
static void products_are_never_fused(void) {
    require_vector_loops();
    enum { COUNT = 64 };
    kg_c128 z[COUNT], conjugate[COUNT], product[COUNT];
    for (int i = 0; i < COUNT; i++) {
        z[i] = (kg_c128){test_random_between(1, 2), test_random_between(1, 2)};
        conjugate[i] = (kg_c128){z[i].re, -z[i].im};
    }
    complex_product(COUNT, z, conjugate, product);
    for (int i = 0; i < COUNT; i++) CHECK_EQ(product[i].im, 0);
}

/* ---- Random numbers. */

static void check_block(kg_philox_block got, kg_philox_block wanted) {
    CHECK_EQ(got.w0, wanted.w0);
    CHECK_EQ(got.w1, wanted.w1);
    CHECK_EQ(got.w2, wanted.w2);
    CHECK_EQ(got.w3, wanted.w3);
}

/* The three known answers that Random123 publishes for Philox4x32-10. */
static void philox_gives_the_published_answers(void) {
    check_block(kg_philox(0, 0, 0), (kg_philox_block){0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8});
    check_block(kg_philox(UINT64_MAX, UINT64_MAX, UINT64_MAX),
                (kg_philox_block){0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD});
    check_block(kg_philox(0x299F31D0A4093822, 0x85A308D3243F6A88, 0x0370734413198A2E),
                (kg_philox_block){0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1});
    CHECK_EQ(kg_uniform_f32(0, 0, tuned), 0x6627E8 * 0x1p-24);
    CHECK_EQ(kg_uniform_f64(0, 0, tuned), (UINT64_C(0x6627E8D5E169C58D) >> 11) * 0x1p-53L);
    CHECK(kg_fraction_f32(UINT32_MAX, UINT32_MAX) < 1 && kg_fraction_f64(UINT32_MAX, UINT32_MAX) < 1);
}

TEST_MAIN(TEST(integers_wrap_and_never_trap), TEST(floats_saturate_to_integers),
          TEST(long_integers_round_once), TEST(halves_round_to_nearest_even), TEST(floats_come_apart_exactly),
          TEST(float_div_and_mod_are_numpys), TEST(products_are_never_fused),
          TEST(philox_gives_the_published_answers))
