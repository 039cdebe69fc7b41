/* The values that the ops of fields.kspec compute. */
#include "fields.kg.h"
#include "testing.h"

#include <math.h>

static const real f64_epsilon = 0x1p-52;

/* Trials give the shape without ghost cells. */
static void check_laplace(const trial *t) {
    if (t->ndim < 2) return;
    int64_t parts = test_parts(t->dtype), h = t->shape[t->ndim - 2], w = t->n, planes = 1, shape[KG_MAX_DIMS];
    for (int axis = 0; axis < t->ndim; axis++) {
        shape[axis] = t->shape[axis] + (axis >= t->ndim - 2 ? 2 : 0);
        if (axis < t->ndim - 2) planes *= shape[axis];
    }
    real *u = test_random(t->dtype, planes * (h + 2) * (w + 2), -1, 1),
         *wanted = test_values(t->size * parts);
    int64_t down = (w + 2) * parts;
    for (int64_t row = 0; row < planes * h; row++) {
        const real *centre = u + (row / h * (h + 2) + row % h + 1) * down + parts;
        for (int64_t j = 0; j < w * parts; j++, centre++)
            wanted[row * w * parts + j] =
                4 * (centre[-down] + centre[down] + centre[-parts] + centre[parts] - 4 * *centre);
    }
    kg_array *y = trial_output(t, t->dtype, TRIAL_SHAPE(t));
    CHECK_OK(fields_laplace(test_array(t->dtype, t->in, u, t->ndim, shape), 0.5, y, test_stream));
    CHECK_AXES(y, TRIAL_SHAPE(t));
    CHECK_CLOSE(y, wanted, t->size, 0, 40 * test_epsilon(t->dtype));
}

static void laplace(void) { TRY(check_laplace, ROWS, KG_F32, KG_F64, KG_C128); }

static void a_negative_length_is_refused(void) {
    kg_array *y = test_empty();
    CHECK_STATUS(fields_laplace(test_array(KG_F64, DENSE, NULL, KG_SHAPE(1, 5)), 1, y, test_stream),
                 KG_ERR_SHAPE);
    CHECK_ERROR_SAYS("fields_laplace");
    CHECK_STATUS(fields_laplace(test_array(KG_F64, DENSE, NULL, KG_SHAPE(5)), 1, y, test_stream),
                 KG_ERR_SHAPE);
    CHECK(y->dtype == KG_NONE);
}

static void check_gradient(const trial *t) {
    int64_t h = t->rows, w = t->n, down = w + 2;
    real *u = test_random(KG_F64, (h + 2) * down, -1, 1), *wanted = test_values(2 * t->size);
    for (int64_t i = 0; i < t->size; i++) {
        const real *centre = u + (i / w + 1) * down + i % w + 1;
        wanted[i] = ((double)centre[down] - (double)centre[-down]) * (0.5 / 0.3);
        wanted[t->size + i] = ((double)centre[1] - (double)centre[-1]) * (0.5 / 0.3);
    }
    kg_array *g = trial_output(t, KG_F64, KG_SHAPE(2, h, w));
    CHECK_OK(fields_gradient(test_array(KG_F64, t->in, u, KG_SHAPE(h + 2, down)), 0.3, g, test_stream));
    CHECK_SHAPE(g, 2, h, w);
    CHECK_VALUES(g, wanted, 2 * t->size);
}

static void gradient(void) { TRY(check_gradient, MATRICES, KG_F64); }

static void check_polar_laplace(const trial *t) {
    const double dr = 0.25;
    real *u = test_random(KG_F64, t->n + 2, -1, 1), *wanted = test_values(t->n);
    for (int64_t i = 0; i < t->n; i++)
        wanted[i] = (u[i + 2] - 2 * u[i + 1] + u[i] + (u[i + 2] - u[i]) / (real)(2 * i + 1)) / (dr * dr);
    kg_array *y = trial_output(t, KG_F64, TRIAL_SHAPE(t));
    CHECK_OK(fields_polar_laplace(test_array(KG_F64, t->in, u, KG_SHAPE(t->n + 2)), dr, y, test_stream));
    CHECK_CLOSE(y, wanted, t->n, 0, 200 * f64_epsilon);
}

static void polar_laplace(void) { TRY(check_polar_laplace, VECTORS, KG_F64); }

static void check_set_ghosts(const trial *t) {
    int64_t h = t->rows + 2, w = t->n + 2;
    real *u = test_random(KG_F64, h * w, -1, 1);
    kg_array *field = test_array(KG_F64, t->in, u, KG_SHAPE(h, w));
    CHECK_OK(fields_set_ghosts(field, 1.5, test_stream));
    for (int64_t j = 0; j < w; j++) u[j] = 3 - (double)u[w + j];
    for (int64_t j = 0; j < w; j++) u[(h - 1) * w + j] = 3 - (double)u[(h - 2) * w + j];
    for (int64_t i = 0; i < h; i++) u[i * w] = u[i * w + 1];
    for (int64_t i = 0; i < h; i++) u[i * w + w - 1] = u[i * w + w - 2];
    CHECK_VALUES(field, u, h * w);
}

static void set_ghosts(void) { TRY(check_set_ghosts, MATRICES, KG_F64); }

static void set_ghosts_on_too_small_a_grid(void) {
    FOR_EACH(int, h, 0, 1) {
        CHECK_BAD_INDEX(fields_set_ghosts(test_array(KG_F64, DENSE, NULL, KG_SHAPE(h, 4)), 0, test_stream));
        CHECK_ERROR_SAYS("set_ghosts");
    }
    CHECK_BAD_INDEX(fields_set_ghosts(test_array(KG_F64, DENSE, NULL, KG_SHAPE(4, 1)), 0, test_stream));
}

static real periodic_laplace(const real *u, int64_t h, int64_t w, int64_t at) {
    int64_t i = at / w, j = at % w;
    return u[(i + h - 1) % h * w + j] + u[(i + 1) % h * w + j] + u[i * w + (j + w - 1) % w] +
           u[i * w + (j + 1) % w] - 4 * u[at];
}

static void check_cahn_hilliard(const trial *t) {
    real *c = test_random(KG_F64, t->size, -1, 1), *mu = test_values(t->size), *wanted = test_values(t->size);
    real largest = -INFINITY;
    for (int64_t i = 0; i < t->size; i++)
        mu[i] = c[i] * c[i] * c[i] - c[i] - 0.75 * periodic_laplace(c, t->rows, t->n, i);
    for (int64_t i = 0; i < t->size; i++) {
        wanted[i] = c[i] + 0.01 * periodic_laplace(mu, t->rows, t->n, i);
        largest = fmaxl(largest, fabsl(wanted[i] - c[i]));
    }
    kg_array *field = trial_array(t, KG_F64, t->in, c);
    kg_array *const outputs[] = {trial_output(t, KG_F64, TRIAL_SHAPE(t)), field}; /* apart, then in place */
    for (int k = 0; k < COUNT_OF(outputs); k++) {
        kg_array *change = trial_output(t, KG_F64, 0, NULL);
        CHECK_OK(fields_cahn_hilliard(field, 0.75, 0.01, outputs[k], change, test_stream));
        CHECK_CLOSE(outputs[k], wanted, t->size, 0, 8 * f64_epsilon);
        CHECK_CLOSE(change, &largest, 1, 0, 8 * f64_epsilon);
    }
}

static void cahn_hilliard(void) { TRY(check_cahn_hilliard, MATRICES, KG_F64); }

static real imaginary(kg_dtype dtype, const real *values, int64_t i) {
    return dtype == KG_C128 ? values[2 * i + 1] : 0;
}

static void check_inner(const trial *t) {
    kg_dtype second = test_random_below(2) ? KG_C128 : KG_F64;
    kg_dtype result = t->dtype == KG_C128 ? KG_C128 : second;
    int64_t d = t->size < 100 ? test_random_below(300) : test_random_below(4), parts = test_parts(result);
    real *a = test_random(t->dtype, d * t->size, -1, 1), *b = test_random(second, d * t->size, -1, 1);
    real *wanted = test_values(parts * t->size);
    for (int64_t i = 0; i < d * t->size; i++) {
        real a_re = a[test_parts(t->dtype) * i], a_im = imaginary(t->dtype, a, i);
        real b_re = b[test_parts(second) * i], b_im = imaginary(second, b, i);
        wanted[i % t->size * parts] += a_re * b_re + a_im * b_im;
        if (parts == 2) wanted[i % t->size * parts + 1] += a_im * b_re - a_re * b_im;
    }
    kg_array *y = trial_output(t, result, TRIAL_SHAPE(t));
    CHECK_OK(fields_inner(test_array(t->dtype, t->in, a, KG_SHAPE(d, t->rows, t->n)),
                          test_array(second, t->other, b, KG_SHAPE(d, t->rows, t->n)), y, test_stream));
    CHECK(y->dtype == result);
    CHECK_CLOSE(y, wanted, t->size, 0, 4 * (real)d * f64_epsilon);
}

static void inner(void) { TRY(check_inner, MATRICES, KG_F64, KG_C128); }

TEST_MAIN(TEST(laplace), TEST(a_negative_length_is_refused), TEST(gradient), TEST(polar_laplace),
          TEST(set_ghosts), TEST(set_ghosts_on_too_small_a_grid), TEST(cahn_hilliard), TEST(inner))
