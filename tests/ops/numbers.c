/* Each operator's and conversion's edge rules. */
#include "numbers.kg.h"
#include "testing.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <string.h>

__extension__ typedef __int128 exact_integer;

/* Appends one element's results to the expected values at `next`. */
#define EXPECT(next, ...)                                                                                    \
    ((next) = (real *)memcpy(next, VALUES(__VA_ARGS__), sizeof(VALUES(__VA_ARGS__))) +                       \
              COUNT_OF(VALUES(__VA_ARGS__)))

typedef struct operands {
    real *a, *b;
    int64_t n;
} operands;

/* Every pair of the edge values, then random ones. */
static operands pairs_of(kg_dtype dtype, const real *edges, int count, real low, real high) {
    int64_t n = count * count + 300;
    operands o = {test_random(dtype, n, low, high), test_random(dtype, n, low, high), n};
    for (int i = 0; i < count * count; i++) {
        o.a[i] = test_round(dtype, edges[i / count]);
        o.b[i] = test_round(dtype, edges[i % count]);
    }
    return o;
}

static kg_array *vector(kg_dtype dtype, const real *values, int64_t n) {
    return test_array(dtype, DENSE, values, KG_SHAPE(n));
}

static real *expect_integers(real *next, kg_dtype dtype, exact_integer a, exact_integer b) {
    int width = 8 * (int)kg_dtype_size(dtype), ones = 0, leading = width, trailing = width;
    for (int bit = 0; bit < width; bit++) {
        if (!(a >> bit & 1)) continue;
        leading = width - 1 - bit;
        if (ones++ == 0) trailing = bit;
    }
    exact_integer quotient = b ? a / b : 0, rest = b ? a % b : 0;
    bool floors = rest != 0 && (rest < 0) != (b < 0), shifts = b >= 0 && b < width;
    const exact_integer results[] = {a + b,
                                     a - b,
                                     (uint64_t)a * (uint64_t)b,
                                     quotient,
                                     rest,
                                     quotient - floors,
                                     floors ? rest + b : rest,
                                     a & b,
                                     a | b,
                                     a ^ b,
                                     ~a,
                                     -a,
                                     a < 0 ? -a : a,
                                     (a > 0) - (a < 0),
                                     a < b ? a : b,
                                     a > b ? a : b,
                                     shifts ? (uint64_t)a << b : 0,
                                     shifts ? a >> b : -(a < 0),
                                     ones,
                                     leading,
                                     trailing};
    for (int k = 0; k < COUNT_OF(results); k++) *next++ = test_round(dtype, (uint64_t)results[k]);
    return next;
}

static void integers(void) {
    FOR_EACH(kg_dtype, dtype, KG_I8, KG_I16, KG_I32, KG_I64, KG_U8, KG_U16, KG_U32, KG_U64) {
        real low = test_lowest(dtype), high = test_highest(dtype);
        const real edges[] = {0,  1,  -1, 2,  -3, 7,   8,       15,   16,
                              31, 32, 63, 64, 65, low, low + 1, high, high - 1};
        operands o = pairs_of(dtype, edges, COUNT_OF(edges), low, high);
        real *wanted = test_values(21 * o.n), *next = wanted;
        for (int64_t i = 0; i < o.n; i++)
            next = expect_integers(next, dtype, (exact_integer)o.a[i], (exact_integer)o.b[i]);
        kg_array *y = test_empty();
        CHECK_OK(numbers_integers(vector(dtype, o.a, o.n), vector(dtype, o.b, o.n), y, test_stream));
        CHECK_VALUES(y, wanted, next - wanted);
    }
}

static void mixed_integers(void) {
    kg_array *y = test_empty();
    CHECK_OK(numbers_mixed(TEST_LIST(KG_U8, 255, 6), TEST_LIST(KG_I32, -1, 65537),
                           TEST_LIST(KG_U32, UINT32_MAX, 65537), TEST_LIST(KG_U64, UINT64_MAX, 5),
                           TEST_LIST(KG_BOOL, 1, 0), y, test_stream));
    CHECK_LIST(y, 510, 4080, -1, 2, 4294967294, 1, 1, 0, 1, 1, 1, -1, /* */
               12, 96, -250, 0, 131074, 0, 0, 1, 0, 0, 131073, 196609);
}

/* A double has more than twice a float's digits, so double rounding is harmless for + - * / and sqrt. */
static real *expect_floats(real *next, kg_dtype dtype, double a, double b) {
    double product = (double)test_round(dtype, a * b), either = a + b;
    double fused = dtype == KG_F32 ? fmaf((float)a, (float)b, (float)a) : fma(a, b, a);
    bool unordered = isnan(a) || isnan(b);
    real *first = next;
    EXPECT(next, a + b, a - b, product, a / b, product + a, fused, sqrt(a), floor(a), ceil(a), trunc(a),
           round(a), rint(a), fabs(a), copysign(a, b), unordered ? either : fmin(a, b),
           unordered ? either : fmax(a, b), isnan(a) ? a : fmin(fmax(a, -1), 2), fmod(a, b), ldexp(a, -3),
           a * a,
           isnan(a)   ? 1
           : isinf(a) ? 2
                      : 4,
           (a < b) + 2 * (a >= b) + 4 * (a != b));
    for (; first < next; first++) *first = test_round(dtype, *first);
    return next;
}

static void floats_are_ieee(void) {
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_F64) {
        real tiny = dtype == KG_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN, epsilon = test_epsilon(dtype);
        const real edges[] = {0,
                              -0.0,
                              1,
                              -1,
                              0.5,
                              -0.5,
                              1.5,
                              2.5,
                              -3.5,
                              0.5 - epsilon / 4,
                              1 / epsilon + 1,
                              tiny,
                              -13 * tiny,
                              tiny / epsilon,
                              test_highest(dtype),
                              INFINITY,
                              -INFINITY,
                              NAN};
        operands o = pairs_of(dtype, edges, COUNT_OF(edges), -10, 10);
        real *wanted = test_values(22 * o.n), *next = wanted;
        for (int64_t i = 0; i < o.n; i++) next = expect_floats(next, dtype, (double)o.a[i], (double)o.b[i]);
        kg_array *y = test_empty();
        CHECK_OK(numbers_floats(vector(dtype, o.a, o.n), vector(dtype, o.b, o.n), y, test_stream));
        CHECK_VALUES(y, wanted, next - wanted);

        const real *got = test_read(y);
        for (int64_t i = 0; i < next - wanted; i++) {
            bool either_zero = i % 22 == 14 || i % 22 == 15; /* min and max of 0 and -0 */
            test_context("the sign of result %d of %Lg and %Lg", (int)(i % 22), o.a[i / 22], o.b[i / 22]);
            if (wanted[i] == 0 && !either_zero) CHECK(!signbit(got[i]) == !signbit(wanted[i]));
        }
    }
}

static void float_div_and_mod_floor(void) {
    kg_array *y = test_empty();
    CHECK_OK(numbers_floored(TEST_LIST(KG_F64, 7.5, -7.5, 7.5, -7.5, 0), TEST_LIST(KG_F64, 2, 2, -2, -2, 3),
                             y, test_stream));
    CHECK_LIST(y, 3, 1.5, 1.5, 1, -4, 0.5, -1.5, -1, -4, -0.5, 1.5, 1, 3, -1.5, -1.5, -1, 0, 0, 0, 0);
}

static real clamped(kg_dtype dtype, real x) {
    return isnan(x) ? 0 : fminl(fmaxl(x, test_lowest(dtype)), test_highest(dtype));
}

static void floats_to_integers_saturate(void) {
    static const real edges[] = {0,        0.4,
                                 0.6,      1.5,
                                 127.4,    127.6,
                                 128.7,    255.9,
                                 256,      32767.9,
                                 65535.7,  0x1p31 - 0.4,
                                 0x1p31,   0x1p32 - 0.7,
                                 0x1p32,   0x1p63 - 0x1p39,
                                 0x1p63,   0x1p64 - 0x1p40,
                                 0x1p64,   1e30,
                                 INFINITY, NAN};
    enum { N = 2 * COUNT_OF(edges) };
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_F64) {
        real *x = test_values(N), *wanted = test_values(11 * N), *next = wanted, *tops = test_values(2 * N);
        for (int i = 0; i < N; i++) {
            x[i] = test_round(dtype, i % 2 ? -edges[i / 2] : edges[i / 2]);
            FOR_EACH(kg_dtype, to, KG_I8, KG_U8, KG_I16, KG_U16, KG_I32, KG_U32, KG_I64) {
                *next++ = clamped(to, truncl(x[i]));
            }
            FOR_EACH(kg_dtype, to, KG_I8, KG_U16, KG_I32, KG_I64) { *next++ = clamped(to, rintl(x[i])); }
            tops[2 * i] = clamped(KG_U64, truncl(x[i]));
            tops[2 * i + 1] = clamped(KG_U64, rintl(x[i]));
        }
        kg_array *y = test_empty(), *top = test_empty();
        CHECK_OK(numbers_to_integers(vector(dtype, x, N), y, top, test_stream));
        CHECK_VALUES(y, wanted, next - wanted);
        CHECK_VALUES(top, tops, 2 * N);
    }
}

static void integers_to_floats_round_once(void) {
    enum { N = 1000 };
    real *x = test_values(N), *singles = test_values(2 * N), *doubles = test_values(2 * N);
    real *narrows = test_values(4 * N), *next = narrows;
    for (int i = 0; i < N; i++) {
        /* Some lie just beside a tie between two floats, where rounding through a double goes wrong. */
        uint64_t bits =
            i % 2 ? test_random_bits() : (test_random_bits() << 40 | UINT64_C(1) << 38) + i % 3 - 1;
        int64_t value = (int64_t)bits >> (i % 4 == 1 ? i % 64 : 0);
        x[i] = (real)value;
        for (int k = 0; k < 2; k++) {
            singles[2 * i + k] = test_round(KG_F32, k ? (real)(uint64_t)value : x[i]);
            doubles[2 * i + k] = test_round(KG_F64, k ? (real)(uint64_t)value : x[i]);
        }
        EXPECT(next, test_round(KG_I8, x[i]), clamped(KG_U8, x[i]), clamped(KG_I32, x[i]), value != 0);
    }
    kg_array *single = test_empty(), *twice = test_empty(), *narrow = test_empty();
    CHECK_OK(numbers_from_integers(vector(KG_I64, x, N), single, twice, narrow, test_stream));
    CHECK_VALUES(single, singles, 2 * N);
    CHECK_VALUES(twice, doubles, 2 * N);
    CHECK_VALUES(narrow, narrows, next - narrows);
}

static void every_half_is_read_exactly(void) {
    enum { N = 1 << 16 };
    uint16_t *bits = test_alloc(N, sizeof *bits);
    for (int i = 0; i < N; i++) bits[i] = (uint16_t)i;
    kg_array *half = test_empty(), *brain = test_empty();
    CHECK_OK(numbers_from_halves(test_upload(KG_U16, DENSE, bits, KG_SHAPE(N)), half, brain, test_stream));
    CHECK_VALUES(half, test_decode(KG_F16, bits, N), N);
    CHECK_VALUES(brain, test_decode(KG_BF16, bits, N), N);
}

static void halves_round_to_nearest_even(void) {
    int64_t n = test_small ? 8000 : 100000;
    uint32_t *bits = test_alloc(n, sizeof *bits);
    for (int64_t i = 0; i < n; i++) /* ties of either type, and their neighbours */
        bits[i] = ((uint32_t)test_random_bits() << (i % 2 ? 12 : 15)) + (uint32_t)(i % 3) - 1;
    real *x = test_decode(KG_F32, bits, n), *halves = test_values(n), *brains = test_values(n),
         *sums = test_values(n);
    for (int64_t i = 0; i < n; i++) {
        halves[i] = test_round(KG_F16, x[i]);
        brains[i] = test_round(KG_BF16, x[i]);
        sums[i] = (float)halves[i] + (float)brains[i];
    }
    kg_array *half = test_empty(), *brain = test_empty(), *through = test_empty();
    CHECK_OK(
        numbers_to_halves(test_upload(KG_F32, DENSE, bits, KG_SHAPE(n)), half, brain, through, test_stream));
    CHECK_VALUES(half, halves, n);
    CHECK_VALUES(brain, brains, n);
    CHECK_VALUES(through, sums, n);
}

static void literals_take_the_type_they_meet(void) {
    enum { N = 200 };
    real *values = test_random(KG_F32, N, -9, 9), *indices = test_random(KG_I32, N, -50, 50);
    real *wanted = test_values(9 * N), *next = wanted, *wides = test_values(4 * N), *next_wide = wides;
    for (int k = 0; k < N; k++) {
        float x = (float)values[k], i = (float)indices[k];
        EXPECT(next, 0.1F * x, x * sqrtf(2), x * ((i + 0.1F) / 3), x + (i > 0), x * 3.14159265F, 0.5F * x + 2,
               x / 8, x + i, -x);
        EXPECT(next_wide, 0.1, 0.1F, 258, x * 1e-3);
    }
    kg_array *y = test_empty(), *wide = test_empty();
    CHECK_OK(numbers_literals(vector(KG_F32, values, N), vector(KG_I32, indices, N), y, wide, test_stream));
    CHECK_VALUES(y, wanted, next - wanted);
    CHECK_VALUES(wide, wides, next_wide - wides);
}

static void limits(void) {
    kg_array *y = test_empty();
    CHECK_OK(numbers_limits(test_device, y, test_stream));
    CHECK_LIST(y, -128, 65535, -0x1p63, FLT_MAX, -DBL_MAX, FLT_EPSILON, 65504, -INFINITY, NAN);
}

static void complex_functions(void) {
    enum { N = 300, RESULTS = 14 };
    FOR_EACH(kg_dtype, dtype, KG_C64, KG_C128) {
        real *left = test_random(dtype, N, -2, 2), *right = test_random(dtype, N, -2, 2);
        kg_array *y = test_empty();
        CHECK_OK(numbers_complexes(vector(dtype, left, N), vector(dtype, right, N), y, test_stream));
        const real *got = test_read(y);
        for (int i = 0; i < N; i++) {
            long double complex a = left[2 * i] + I * left[2 * i + 1],
                                b = right[2 * i] + I * right[2 * i + 1];
            const long double complex wanted[RESULTS] = {a + b,
                                                         a - b,
                                                         a * b,
                                                         a / b,
                                                         -conjl(a),
                                                         cabsl(a) + I * cargl(a),
                                                         cimagl(a) + I * creall(b),
                                                         2 * a + 1,
                                                         csqrtl(a),
                                                         cexpl(a),
                                                         clogl(a),
                                                         csinl(a),
                                                         ccosl(a),
                                                         cpowl(a, b)};
            for (int k = 0; k < RESULTS; k++, got += 2) {
                test_context("%s, result %d of element %d", kg_dtype_name(dtype), k, i);
                CHECK_NEAR(cabsl(got[0] + I * got[1] - wanted[k]), 0,
                           16 * test_epsilon(dtype) * (1 + cabsl(wanted[k])));
            }
        }
    }
}

static void complex_division_is_scaled(void) {
    FOR_EACH(kg_dtype, dtype, KG_C64, KG_C128) {
        real big = dtype == KG_C64 ? 0x1p120L : 0x1p1000L;
        kg_array *y = test_empty();
        CHECK_OK(numbers_complexes(TEST_LIST(dtype, 0, 0, 2 * big, 0, 0, 2 / big),
                                   TEST_LIST(dtype, 1e-36, 0, big, big, 1 / big, 1 / big), y, test_stream));
        kg_array quotients = kg_select(y, 1, 3);
        CHECK_CLOSE(&quotients, VALUES(0, 0, 1, -1, 1, 1), 3, 2 * test_epsilon(dtype), 0);
    }
}

static void check_choose(const trial *t) {
    int parts = test_parts(t->dtype);
    real *flag = test_random(KG_BOOL, t->size, 0, 1), *wanted = test_values(t->size * parts);
    real *x = test_random(t->dtype, t->size, test_lowest(t->dtype), test_highest(t->dtype));
    for (int64_t i = 0; i < t->size * parts; i++) wanted[i] = flag[i / parts] != 0 ? x[i] : i % parts == 0;
    kg_array *y = trial_output(t, t->dtype, TRIAL_SHAPE(t));
    CHECK_OK(numbers_choose(trial_array(t, KG_BOOL, t->other, flag), trial_array(t, t->dtype, t->in, x),
                            kg_int(1), y, test_stream));
    CHECK_VALUES(y, wanted, t->size);
}

static void elements_of_every_width(void) {
    TRY(check_choose, ANY_SHAPES, KG_I8, KG_BOOL, KG_U16, KG_U64, KG_BF16, KG_C64);
}

static void a_value_must_fit_its_type(void) {
    kg_array *no = TEST_LIST(KG_BOOL, 0), *y = test_empty();
    CHECK_STATUS(numbers_choose(no, TEST_LIST(KG_I8, 0), kg_int(128), y, test_stream), KG_ERR_TYPE);
    CHECK_STATUS(numbers_choose(no, TEST_LIST(KG_U16, 0), kg_real(2.5), y, test_stream), KG_ERR_TYPE);
    CHECK_STATUS(numbers_choose(no, TEST_LIST(KG_U64, 0), kg_int(-1), y, test_stream), KG_ERR_TYPE);
    CHECK_OK(numbers_choose(no, TEST_LIST(KG_U64, 0), kg_uint(UINT64_MAX), y, test_stream));
    CHECK_LIST(y, UINT64_MAX);
}

TEST_MAIN(TEST(integers), TEST(mixed_integers), TEST(floats_are_ieee), TEST(float_div_and_mod_floor),
          TEST(floats_to_integers_saturate), TEST(integers_to_floats_round_once),
          TEST(every_half_is_read_exactly), TEST(halves_round_to_nearest_even),
          TEST(literals_take_the_type_they_meet), TEST(limits), TEST(complex_functions),
          TEST(complex_division_is_scaled), TEST(elements_of_every_width), TEST(a_value_must_fit_its_type))
