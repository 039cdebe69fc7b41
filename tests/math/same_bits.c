/* Operations with one right answer give the same bits on the device as on the CPU, NaN payloads aside. The
 * CPU's path comes from the environment. exact.c and tests/ops/numbers.c check that those bits are the right
 * ones. */
#include "measure.h"

#include "numbers.kg.h"
#include "same.kg.h"

#include <math.h>
#include <string.h>

enum { MAX_INPUTS = 4, MAX_OUTPUTS = 3 };

/* The arguments of one call, on one device. */
typedef struct side {
    kg_array *in[MAX_INPUTS], *out[MAX_OUTPUTS];
} side;

typedef struct comparison {
    side cpu, device;
    int inputs;
} comparison;

static void add_input(comparison *c, kg_dtype dtype, const real *values) {
    kg_array *view = test_alloc(1, sizeof *view);
    *view = kg_wrap(test_encode(dtype, values, SAMPLES), dtype, KG_CPU, KG_SHAPE(SAMPLES), NULL);
    c->cpu.in[c->inputs] = view;
    c->device.in[c->inputs++] = vector_of(dtype, values, SAMPLES);
}

static void describe_inputs(const comparison *c, int64_t i) {
    for (int k = 0; k < c->inputs; k++)
        printf("input %d: %s %La\n", k, kg_dtype_name(c->cpu.in[k]->dtype), test_read(c->cpu.in[k])[i]);
}

static void compare_outputs(const comparison *c, const char *op) {
    CHECK(kg_size(c->cpu.out[0]) >= SAMPLES);
    for (int k = 0; k < MAX_OUTPUTS && c->cpu.out[k]->dtype != KG_NONE; k++) {
        const kg_array *ours = c->cpu.out[k], *theirs = c->device.out[k];
        CHECK(ours->device == KG_CPU && theirs->device == test_device);
        CHECK_AXES(theirs, ours->ndim, ours->shape);
        const char *wanted = test_download(ours), *got = test_download(theirs);
        int64_t size = (int64_t)kg_dtype_size(ours->dtype), count = kg_size(ours), width = count / SAMPLES;
        for (int64_t i = 0; i < count; i++) {
            if (memcmp(got + i * size, wanted + i * size, size) == 0) continue;
            real a = *test_decode(ours->dtype, got + i * size, 1),
                 b = *test_decode(ours->dtype, wanted + i * size, 1);
            if (isnan(a) && isnan(b)) continue;
            describe_inputs(c, i / width);
            test_fail(__FILE__, __LINE__,
                      "%s: result %d of output %d is %La on the device and %La on the CPU", op,
                      (int)(i % width), k, a, b);
        }
    }
}

/* Calls the op on both sides. Its arguments are written with `in` and `out`. */
#define COMPARE(c, op, ...)                                                                                  \
    do {                                                                                                     \
        FOR_EACH(int, on_cpu, 1, 0) {                                                                        \
            side *s = on_cpu ? &(c).cpu : &(c).device;                                                       \
            kg_array **in = s->in, **out = s->out;                                                           \
            for (int k = 0; k < MAX_OUTPUTS; k++) out[k] = test_empty();                                     \
            CHECK_OK(op(__VA_ARGS__, test_stream));                                                          \
        }                                                                                                    \
        compare_outputs(&(c), #op);                                                                          \
    } while (0)

/* Bits of any length, with runs of zeros and ones: small numbers, limits, and ties for each narrower float.
 */
static real *hard_integers(kg_dtype dtype) {
    real *values = test_values(SAMPLES);
    for (int i = 0; i < SAMPLES; i++) {
        uint64_t bits = test_random_bits() >> test_random_below(64);
        if (test_random_below(2)) bits = (bits << test_random_below(64)) + (uint64_t)test_random_below(3) - 1;
        if (i % 8 == 0) bits = ((0x101 | (test_random_bits() & 0xFF)) << test_random_below(56)) + i % 3 - 1;
        values[i] = test_round(dtype, test_random_below(2) ? bits : 0 - bits);
    }
    return values;
}

/* Those integers, exact or not, anywhere in f32's range and a little beyond. */
static real *hard_floats(kg_dtype dtype) {
    real *values = hard_integers(KG_I64);
    for (int i = 0; i < SAMPLES; i++) {
        int scale = (int)(i % 4 == 0   ? test_random_below(340) - 210
                          : i % 4 == 1 ? 0
                                       : -test_random_below(64));
        values[i] =
            i < SPECIAL_VALUES ? special_value(dtype, i) : test_round(dtype, ldexpl(values[i], scale));
    }
    return values;
}

static void compare_arithmetic(kg_dtype dtype) {
    real *a = test_values(SAMPLES), *b = test_values(SAMPLES), *third = hard_floats(dtype);
    oracle_arguments(&oracles[FUNCTION_hypot], dtype, SAMPLES, a, b);
    /* Adding the negated product leaves the product's rounding error. */
    for (int i = 1; i < SAMPLES; i += 3) third[i] = test_round(dtype, -a[i] * b[i]);
    real reach = dtype == KG_F32 ? 300 : 2200;
    comparison c = {0};
    add_input(&c, dtype, a);
    add_input(&c, dtype, b);
    add_input(&c, dtype, third);
    add_input(&c, KG_I32, test_random(KG_I32, SAMPLES, -reach, reach));
    COMPARE(c, same_floats, in[0], in[1], in[2], in[3], out[0]);
    COMPARE(c, same_floats, in[2], in[0], in[1], in[3], out[0]);
    COMPARE(c, same_remainders, in[0], in[1], out[0]);
    COMPARE(c, numbers_floats, in[0], in[1], out[0]);
}

static void compare_float_conversions(kg_dtype dtype) {
    comparison c = {0};
    add_input(&c, dtype, hard_floats(dtype));
    COMPARE(c, numbers_to_integers, in[0], out[0], out[1]);
    if (dtype == KG_F32)
        COMPARE(c, numbers_to_halves, in[0], out[0], out[1], out[2]);
    else
        COMPARE(c, same_narrowed, in[0], out[0]);
}

static void compare_integers(kg_dtype dtype) {
    comparison c = {0};
    add_input(&c, dtype, hard_integers(dtype));
    add_input(&c, dtype, hard_integers(dtype));
    COMPARE(c, numbers_integers, in[0], in[1], out[0]);
    if (kg_dtype_size(dtype) >= 4) COMPARE(c, same_narrowed, in[0], out[0]);
    if (dtype == KG_I32 || dtype == KG_U64) COMPARE(c, same_power, in[0], in[1], out[0]);
    if (dtype == KG_U16) COMPARE(c, numbers_from_halves, in[0], out[0], out[1]);
    if (dtype == KG_I64) COMPARE(c, numbers_from_integers, in[0], out[0], out[1], out[2]);
    if (dtype == KG_U64) COMPARE(c, same_uniforms, in[0], in[1], out[0]);
}

/* Agreement is not enough here, because both devices could suffer the same double rounding. */
static void check_narrowing(kg_dtype dtype) {
    real *x = dtype == KG_F64 ? hard_floats(dtype) : hard_integers(dtype), *wanted = test_values(4 * SAMPLES);
    real limit = test_highest(KG_BF16);
    for (int i = 0; i < SAMPLES; i++) {
        wanted[4 * i] = test_round(KG_F32, x[i]);
        wanted[4 * i + 1] = test_round(KG_F16, x[i]);
        wanted[4 * i + 2] = test_round(KG_BF16, x[i]);
        wanted[4 * i + 3] = fabsl(x[i]) > limit ? copysignl(limit, x[i]) : wanted[4 * i + 2];
    }
    kg_array *y = test_empty();
    test_context("%s", kg_dtype_name(dtype));
    CHECK_OK(same_narrowed(vector_of(dtype, x, SAMPLES), y, test_stream));
    CHECK_VALUES(y, wanted, 4 * SAMPLES);
}

static void narrowing_rounds_once(void) {
    FOR_EACH(kg_dtype, dtype, KG_I32, KG_U32, KG_I64, KG_U64, KG_F64) { check_narrowing(dtype); }
}

static void in_rounds(void (*compare)(kg_dtype), kg_dtype first, kg_dtype last) {
    if (test_device == KG_CPU) test_skip("it compares a device with the CPU");
    for (long round = sample_rounds(); round > 0; round--)
        for (kg_dtype dtype = first; dtype <= last; dtype++) {
            compare(dtype);
            test_release();
        }
}

static void float_arithmetic(void) { in_rounds(compare_arithmetic, KG_F32, KG_F64); }
static void conversions_of_floats(void) { in_rounds(compare_float_conversions, KG_F32, KG_F64); }
static void integers_and_uniform(void) { in_rounds(compare_integers, KG_I8, KG_U64); }

TEST_MAIN(TEST(float_arithmetic), TEST(conversions_of_floats), TEST(integers_and_uniform),
          TEST(narrowing_rounds_once))
