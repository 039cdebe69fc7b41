/* The CPU first runs a speculative loop that is right only in the fast-path domain of angles, quotients and
 * exponents. Its results must be right, and the same as when one argument outside that domain makes the
 * general loop run. */
#include "measure.h"
#include "std_ops.h"

#include "kg_float.kg.h"
#include "same.kg.h"

#include <math.h>

/* Runs on arguments in the fast-path domain, and then in place with each of `odd` in turn among them. */
typedef struct subject {
    kg_dtype dtype;
    int function;
    kg_status (*call)(const struct subject *s, const real *y, kg_array *x, kg_array *out);
    void (*judge)(const struct subject *s, real x, real y, real got);
} subject;

static void check_subject(const subject *s, real *x, real *y, const real (*odd)[2], int odd_count) {
    kg_array *out = test_empty();
    CHECK_OK(s->call(s, y, vector_of(s->dtype, x, SAMPLES), out));
    const real *in_fast_domain = test_read(out);
    for (int i = 0; i < SAMPLES; i++) s->judge(s, x[i], y[i], in_fast_domain[i]);
    for (int k = 0; k < odd_count; k++) {
        int64_t at = k == 0 ? SAMPLES - 1 : test_random_below(SAMPLES);
        real kept[] = {x[at], y[at]};
        x[at] = odd[k][0];
        y[at] = odd[k][1];
        kg_array *in_place = vector_of(s->dtype, x, SAMPLES);
        CHECK_OK(s->call(s, y, in_place, in_place));
        const real *got = test_read(in_place);
        s->judge(s, x[at], y[at], got[at]);
        for (int i = 0; i < SAMPLES; i++)
            if (i != at) CHECK_EQ(ulps_between(s->dtype, got[i], in_fast_domain[i]), 0);
        x[at] = kept[0];
        y[at] = kept[1];
    }
}

static real nudged(kg_dtype dtype, real x) {
    return test_round(dtype, x * (1 + (real)(test_random_below(5) - 2) * test_epsilon(dtype) / 2));
}

static kg_status call_circular(const subject *s, const real *y, kg_array *x, kg_array *out) {
    (void)y;
    return call_function(s->function, x, NULL, out);
}

static void judge_circular(const subject *s, real x, real y, real got) {
    test_context("%s of %La", oracles[s->function].name, x);
    CHECK(is_within(bound_of(s->function, s->dtype), s->dtype, got, oracle_value(s->function, x, y)));
}

static void angles(void) {
    static const real odd[][2] = {{0x1p100}, {-0x1.8p30}, {0x1p15}, {INFINITY}, {NAN}};
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_F64)
    FOR_EACH(int, function, FUNCTION_sin, FUNCTION_cos, FUNCTION_tan) {
        real *x = test_values(SAMPLES);
        for (int i = 0; i < SAMPLES; i++) {
            real turns =
                ldexpl(test_random_between(-1, 1), (int)test_random_below(dtype == KG_F32 ? 15 : 30));
            x[i] = nudged(dtype, (i % 2 ? turns : rintl(turns)) * acosl(0));
        }
        check_subject(&(subject){dtype, function, call_circular, judge_circular}, x, test_values(SAMPLES),
                      odd, COUNT_OF(odd));
    }
}

enum { DIV, MOD, FMOD };

static kg_status call_remainder(const subject *s, const real *y, kg_array *x, kg_array *out) {
    kg_array *divisors = vector_of(s->dtype, y, SAMPLES);
    return (s->function == DIV   ? same_floored
            : s->function == MOD ? same_modulo
                                 : kg_float_fmod)(x, divisors, out, test_stream);
}

static void judge_remainder(const subject *s, real x, real y, real got) {
    real rest = fmodl(x, y), wanted = rest;
    bool wraps = rest != 0 && (rest < 0) != (y < 0);
    if (s->function == MOD) wanted = rest == 0 ? copysignl(0, y) : wraps ? rest + y : rest;
    if (s->function == DIV) wanted = y == 0 ? x / y : rintl((x - rest) / y) - wraps;
    test_context("remainder %d of %La and %La", s->function, x, y);
    /* NumPy's quotient is rounded twice, which shows once it needs nearly all of the significand. */
    if (s->function == DIV && isfinite(wanted))
        CHECK_NEAR(got, wanted, floorl(2 * fabsl(wanted) * test_epsilon(s->dtype)));
    else
        CHECK_EQ(ulps_between(s->dtype, got, test_round(s->dtype, wanted)), 0);
}

/* Most quotients are so close to an integer that they may round to it. */
static void remainders(void) {
    static const real odd[][2] = {{0x1p100, 3},  {0x1.000002p54, 3}, {1, 0},
                                  {5, INFINITY}, {INFINITY, 2},      {1, NAN}};
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_F64) FOR_EACH(int, function, DIV, MOD, FMOD) {
        real *x = test_values(SAMPLES), *y = test_values(SAMPLES);
        int min = dtype == KG_F32 ? -148 : -1073, digits = dtype == KG_F32 ? 24 : 53;
        for (int i = 0; i < SAMPLES; i++) {
            int scale = (int)test_random_below(60) + (i % 8 ? -30 : min);
            real times = ldexpl(test_random_between(-0.99, 0.99), (int)test_random_below(digits + 1));
            y[i] = test_round(dtype, ldexpl(test_random_between(1, 2), scale) * (i & 4 ? -1 : 1));
            x[i] = nudged(dtype, y[i] * (i % 3 ? rintl(times) : times));
        }
        check_subject(&(subject){dtype, function, call_remainder, judge_remainder}, x, y, odd, COUNT_OF(odd));
    }
}

static kg_status call_ldexp(const subject *s, const real *y, kg_array *x, kg_array *out) {
    (void)s;
    return kg_float_ldexp(x, vector_of(KG_I32, y, SAMPLES), out, test_stream);
}

static void judge_ldexp(const subject *s, real x, real y, real got) {
    test_context("%La by 2^%.0Lf", x, y);
    CHECK_EQ(ulps_between(s->dtype, got, test_round(s->dtype, ldexpl(x, (int)y))), 0);
}

static void exponents(void) {
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_F64) {
        real max = dtype == KG_F32 ? 127 : 1023, *x = test_values(SAMPLES), *y = test_values(SAMPLES);
        const real odd[][2] = {{0.75, max + 1}, {3, -max}, {0x1p-100, max + 90}, {1, -9000}};
        oracle_arguments(&oracles[FUNCTION_hypot], dtype, SAMPLES, x, y);
        check_subject(&(subject){dtype, 0, call_ldexp, judge_ldexp}, x,
                      test_random(KG_I32, SAMPLES, 1 - max, max), odd, COUNT_OF(odd));
    }
}

TEST_MAIN(TEST(angles), TEST(remainders), TEST(exponents))
