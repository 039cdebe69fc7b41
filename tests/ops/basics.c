/* The values that the ops of basics.kspec compute. */
#include "basics.kg.h"
#include "testing.h"

#include <math.h>

static void check_exp(const trial *t) {
    real *x = test_random(t->dtype, t->size, -30, 30), *wanted = test_values(t->size);
    for (int64_t i = 0; i < t->size; i++) wanted[i] = expl(x[i]);
    kg_array *y = trial_output(t, t->dtype, TRIAL_SHAPE(t));
    CHECK_OK(basics_exp(trial_array(t, t->dtype, t->in, x), y, test_stream));
    CHECK_AXES(y, TRIAL_SHAPE(t));
    CHECK_CLOSE(y, wanted, t->size, 2 * test_epsilon(t->dtype), 0);
}

static void exp_values(void) { TRY(check_exp, ANY_SHAPES, KG_F32, KG_F64); }

static void exp_special_values(void) {
    FOR_EACH(kg_dtype, dtype, KG_F32, KG_F64) {
        kg_array *y = test_empty();
        CHECK_OK(
            basics_exp(TEST_LIST(dtype, 0, -0.0, INFINITY, -INFINITY, NAN, 1000, -1000), y, test_stream));
        CHECK_LIST(y, 1, 1, INFINITY, 0, NAN, INFINITY, 0);
    }
}

static void check_ones_like(const trial *t) {
    real *wanted = test_values(t->size);
    for (int64_t i = 0; i < t->size; i++) wanted[i] = 1;
    kg_array *y = trial_output(t, t->dtype, TRIAL_SHAPE(t));
    CHECK_OK(basics_ones_like(trial_array(t, t->dtype, t->in, NULL), y, test_stream));
    CHECK(y->dtype == t->dtype && y->device == test_device);
    CHECK_VALUES(y, wanted, t->size);
}

static void ones_like(void) { TRY(check_ones_like, ANY_SHAPES, KG_F32, KG_F64, KG_I32); }

/* Rounds after each step, as unfused IEEE arithmetic does. */
static real times(kg_dtype dtype, real a, real b) { return test_round(dtype, (double)a * (double)b); }
static real plus(kg_dtype dtype, real a, real b) { return test_round(dtype, (double)a + (double)b); }

static void check_axpy(const trial *t) {
    kg_dtype dtype = t->dtype;
    real *a = test_random(dtype, 1, -2, 2), *wanted = test_values(2 * t->size);
    real *x = test_random(dtype, t->size, -1, 1), *y = test_random(dtype, t->size, -1, 1);
    bool is_complex = test_parts(dtype) == 2;
    for (int64_t i = 0; i < t->size; i++) {
        if (is_complex) {
            wanted[2 * i] = a[0] * x[2 * i] - a[1] * x[2 * i + 1] + y[2 * i];
            wanted[2 * i + 1] = a[0] * x[2 * i + 1] + a[1] * x[2 * i] + y[2 * i + 1];
        } else {
            wanted[i] = plus(dtype, times(dtype, a[0], x[i]), y[i]);
        }
    }
    kg_scalar scale = is_complex ? kg_complex((double)a[0], (double)a[1]) : kg_real((double)a[0]);
    kg_array *z = trial_output(t, dtype, TRIAL_SHAPE(t));
    CHECK_OK(basics_axpy(scale, trial_array(t, dtype, t->in, x), trial_array(t, dtype, t->other, y), z,
                         test_stream));
    CHECK_CLOSE(z, wanted, t->size, 0, is_complex ? 6 * test_epsilon(dtype) : 0);
}

static void axpy(void) { TRY(check_axpy, ANY_SHAPES, KG_F32, KG_F64, KG_C64, KG_C128); }

static void check_mul(const trial *t) {
    FOR_EACH(kg_dtype, second, KG_F64, KG_C128) {
        real *a = test_random(t->dtype, t->size, -1, 1), *b = test_random(second, t->size, -1, 1);
        int a_parts = test_parts(t->dtype), b_parts = test_parts(second);
        kg_dtype result = a_parts + b_parts > 2 ? KG_C128 : KG_F64;
        real *wanted = test_values(2 * t->size), *next = wanted;
        for (int64_t i = 0; i < t->size; i++) {
            real a_im = a_parts == 2 ? a[2 * i + 1] : 0, b_im = b_parts == 2 ? b[2 * i + 1] : 0;
            *next++ = a[a_parts * i] * b[b_parts * i] - a_im * b_im;
            if (result == KG_C128) *next++ = a[a_parts * i] * b_im + a_im * b[b_parts * i];
        }
        kg_array *c = trial_output(t, result, TRIAL_SHAPE(t));
        CHECK_OK(basics_mul(trial_array(t, t->dtype, t->in, a), trial_array(t, second, t->other, b), c,
                            test_stream));
        CHECK(c->dtype == result);
        CHECK_CLOSE(c, wanted, t->size, 0, 2 * test_epsilon(KG_F64));
    }
}

static void mul_of_mixed_types(void) { TRY(check_mul, ANY_SHAPES, KG_F64, KG_C128); }

static void check_convert(const trial *t) {
    real *x =
        t->dtype == KG_U8 ? test_random(KG_U8, t->size, 0, 255) : test_random(KG_F32, t->size, -50, 300);
    kg_array *input = trial_array(t, t->dtype, t->in, x);
    FOR_EACH(kg_dtype, to, KG_U8, KG_F16, KG_F32) {
        real *wanted = test_values(t->size);
        for (int64_t i = 0; i < t->size; i++)
            wanted[i] = test_round(to, to == KG_U8 ? fminl(fmaxl(x[i], 0), 255) : x[i]);
        kg_array *y = trial_output(t, to, TRIAL_SHAPE(t));
        CHECK_OK(basics_convert(to, input, y, test_stream));
        CHECK_VALUES(y, wanted, t->size);
    }
}

static void convert(void) { TRY(check_convert, ANY_SHAPES, KG_U8, KG_F32); }

static void convert_at_the_edges(void) {
    kg_array *x = TEST_LIST(KG_F32, NAN, INFINITY, -INFINITY, 65519, 65520, 2049, 2051, 0x1p-25, 0x1.8p-24);
    kg_array *y = test_empty();
    CHECK_OK(basics_convert(KG_F16, x, y, test_stream));
    CHECK_LIST(y, NAN, INFINITY, -INFINITY, 65504, INFINITY, 2048, 2052, 0, 0x1p-23);
    CHECK_OK(basics_convert(KG_U8, x, y, test_stream));
    CHECK_LIST(y, 0, 255, 0, 255, 255, 255, 255, 0, 0);
}

static void check_frexp(const trial *t) {
    real *x = test_random(t->dtype, t->size, -1, 1);
    real *mantissas = test_values(t->size), *exponents = test_values(t->size);
    int64_t reach = t->dtype == KG_F32 ? 150 : 1075; /* down to subnormals and zero */
    for (int64_t i = 0; i < t->size; i++) {
        int exponent;
        x[i] = test_round(t->dtype, ldexpl(x[i], (int)(test_random_below(reach + 120) - reach)));
        mantissas[i] = frexpl(x[i], &exponent);
        exponents[i] = exponent;
    }
    kg_array *m = trial_output(t, t->dtype, TRIAL_SHAPE(t)), *e = trial_array(t, KG_I32, t->other, NULL);
    CHECK_OK(basics_frexp(trial_array(t, t->dtype, t->in, x), m, e, test_stream));
    CHECK_VALUES(m, mantissas, t->size);
    CHECK_VALUES(e, exponents, t->size);
}

static void frexp_has_two_outputs(void) { TRY(check_frexp, ANY_SHAPES, KG_F32, KG_F64); }

static void check_bias_gelu(const trial *t) {
    real *x = test_random(t->dtype, t->size, -4, 4), *bias = test_random(t->dtype, t->n, -1, 1);
    real *wanted = test_values(t->size);
    for (int64_t i = 0; i < t->size; i++) {
        real v = x[i] + bias[i % t->n];
        wanted[i] = 0.5 * v * (1 + tanhl(0.7978845608028654 * (v + 0.044715 * v * v * v)));
    }
    kg_array *y = trial_array(t, t->dtype, t->out % LAYOUTS, NULL);
    CHECK_OK(basics_bias_gelu(trial_array(t, t->dtype, t->in, x),
                              test_array(t->dtype, t->other, bias, t->ndim > 0, &t->n), y, test_stream));
    /* A GPU's own tanh is good to 11 bits. */
    CHECK_CLOSE(y, wanted, t->size, test_epsilon(t->dtype), test_device == KG_CPU ? 1e-5 : 2e-3);
}

static void bias_gelu(void) { TRY(check_bias_gelu, ANY_SHAPES, KG_F32, KG_F16, KG_BF16); }

static void check_adam(const trial *t) {
    basics_Adam with = {.rate = 0.01F, .beta1 = 0.9F, .beta2 = 0.999F, .eps = 1e-8F};
    real *w = test_random(KG_F32, t->size, -1, 1), *m = test_random(KG_F32, t->size, -1, 1);
    real *v = test_random(KG_F32, t->size, 0, 1), *grad = test_random(KG_F32, t->size, -1, 1);
    kg_array *weights = trial_array(t, KG_F32, t->in, w), *first = trial_array(t, KG_F32, t->other, m);
    kg_array *second = trial_array(t, KG_F32, t->out % LAYOUTS, v);
    CHECK_OK(basics_adam(weights, first, second, trial_array(t, KG_F32, t->in, grad), with, test_stream));
    for (int64_t i = 0; i < t->size; i++) {
        m[i] = with.beta1 * (float)m[i] + (1 - with.beta1) * (float)grad[i];
        v[i] = with.beta2 * (float)v[i] + (1 - with.beta2) * (float)grad[i] * (float)grad[i];
        w[i] = (float)w[i] - with.rate * (float)m[i] / (sqrtf((float)v[i]) + with.eps);
    }
    CHECK_VALUES(first, m, t->size);
    CHECK_VALUES(second, v, t->size);
    CHECK_VALUES(weights, w, t->size);
}

static void adam_updates_in_order(void) { TRY(check_adam, ANY_SHAPES, KG_F32); }

static int escape_time(float c_re, float c_im, int limit) {
    float re = c_re, im = c_im;
    for (int step = 0; step < limit; step++) {
        if (re * re + im * im > 4) return step;
        float next = re * re - im * im + c_re;
        im = re * im + im * re + c_im;
        re = next;
    }
    return limit;
}

static void mandelbrot_broadcasts_a_row_and_a_column(void) {
    enum { HEIGHT = 45, WIDTH = 131 };
    real *re = test_random(KG_F32, WIDTH, -2, 0.6), *im = test_random(KG_F32, HEIGHT, -1.2, 1.2);
    real *wanted = test_values((int64_t)HEIGHT * WIDTH);
    FOR_EACH(int, limit, 0, 1, 60) {
        for (int i = 0; i < HEIGHT * WIDTH; i++)
            wanted[i] = escape_time((float)re[i % WIDTH], (float)im[i / WIDTH], limit);
        kg_array *steps = test_empty();
        CHECK_OK(basics_mandelbrot(test_array(KG_F32, DENSE, re, KG_SHAPE(WIDTH)),
                                   test_array(KG_F32, DENSE, im, KG_SHAPE(HEIGHT, 1)), limit, steps,
                                   test_stream));
        CHECK_SHAPE(steps, HEIGHT, WIDTH);
        CHECK_VALUES(steps, wanted, (int64_t)HEIGHT * WIDTH);
    }
}

TEST_MAIN(TEST(exp_values), TEST(exp_special_values), TEST(ones_like), TEST(axpy), TEST(mul_of_mixed_types),
          TEST(convert), TEST(convert_at_the_edges), TEST(frexp_has_two_outputs), TEST(bias_gelu),
          TEST(adam_updates_in_order), TEST(mandelbrot_broadcasts_a_row_and_a_column))
