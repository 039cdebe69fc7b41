/* The finite differences, against calculus and against py-pde. */
#include "common.h"

#include "kg_field.kg.h"

#include <string.h>

enum { MAX_VALUES = 3, MAX_ARRAYS = 3 };

/* Each has one of the four signatures. */
typedef struct field_op {
    const char *name;
    binary_op *product;
    kg_status (*with1)(const kg_array *, double, kg_array *, kg_stream);
    kg_status (*with2)(const kg_array *, double, double, kg_array *, kg_stream);
    kg_status (*with3)(const kg_array *, double, double, double, kg_array *, kg_stream);
} field_op;

#define OP(op, signature)                                                                                    \
    { #op, .signature = kg_field_##op }
#define CARTESIAN(op) OP(op##_1d, with1), OP(op##_2d, with2), OP(op##_3d, with3)
static const field_op ops[] = {
    CARTESIAN(laplace),
    CARTESIAN(gradient),
    CARTESIAN(gradient_squared),
    CARTESIAN(divergence),
    OP(vector_gradient_2d, with2),
    OP(vector_laplace_2d, with2),
    OP(tensor_divergence_2d, with2),
    OP(laplace_polar, with2),
    OP(gradient_polar, with1),
    OP(gradient_squared_polar, with1),
    OP(divergence_polar, with2),
    OP(inner, product),
    OP(outer, product),
};

static const field_op *find_op(const char *name) {
    for (int k = 0; k < COUNT_OF(ops); k++)
        if (strcmp(ops[k].name, name) == 0) return &ops[k];
    test_fail(__FILE__, __LINE__, "no op is named %s", name);
}

static kg_array *run(const char *name, kg_array *const *in, const double v[MAX_VALUES]) {
    const field_op *op = find_op(name);
    test_context("%s of %s", name, kg_dtype_name(in[0]->dtype));
    if (op->product) return combine(op->product, in[0], in[1]);
    kg_array *y = test_empty();
    CHECK_OK(op->with1   ? op->with1(in[0], v[0], y, test_stream)
             : op->with2 ? op->with2(in[0], v[0], v[1], y, test_stream)
                         : op->with3(in[0], v[0], v[1], v[2], y, test_stream));
    return y;
}

/* ---- Central differences are exact for a quadratic. Component c is (c + 1) (x^2 + 2 y^2 + 3 z^2). */

static const double spacing[] = {0.5, 0.25, 2};
static const int64_t cells[] = {4, 5, 35};

/* `count` components on `dims` axes, with or without ghost cells. The first inner cell is at half a step. */
typedef struct grid {
    int dims, count, ghosts;
} grid;
typedef real formula(int dims, int component, const real *point);

static real *sample(grid g, formula *f, int64_t *size) {
    int64_t points = 1;
    for (int a = 0; a < g.dims; a++) points *= cells[a] + 2 * g.ghosts;
    *size = g.count * points;
    real *values = test_values(*size), point[3] = {0};
    for (int64_t i = 0; i < *size; i++) {
        int64_t rest = i;
        for (int a = g.dims - 1; a >= 0; rest /= cells[a--] + 2 * g.ghosts)
            point[a] = ((real)(rest % (cells[a] + 2 * g.ghosts) - g.ghosts) + 0.5) * spacing[a];
        values[i] = f(g.dims, (int)rest, point);
    }
    return values;
}

static real quadratic(int dims, int c, const real *p) {
    (void)dims;
    return (c + 1) * (p[0] * p[0] + 2 * p[1] * p[1] + 3 * p[2] * p[2]);
}

static real laplace(int dims, int c, const real *p) {
    (void)p;
    return (c + 1) * dims * (dims + 1);
}

static real gradient(int dims, int c, const real *p) {
    int component = c / dims, axis = c % dims;
    return (component + 1) * 2 * (axis + 1) * p[axis];
}

static real gradient_squared(int dims, int c, const real *p) {
    real sum = 0;
    for (int a = 0; a < dims; a++) sum += powl(gradient(dims, c * dims + a, p), 2);
    return sum;
}

static real divergence(int dims, int c, const real *p) {
    real sum = 0;
    for (int a = 0; a < dims; a++) sum += gradient(dims, (c * dims + a) * dims + a, p);
    return sum;
}

static int components(int dims, int rank) { return rank == 0 ? 1 : rank == 1 ? dims : dims * dims; }

static void check_calculus(const char *op, int dims, int rank_in, int rank_out, formula *wanted) {
    int64_t shape[KG_MAX_DIMS], size;
    for (int a = 0; a < rank_in + dims; a++) shape[a] = a < rank_in ? dims : cells[a - rank_in] + 2;
    const real *values = sample((grid){dims, components(dims, rank_in), 1}, quadratic, &size);
    kg_array *u = test_array(KG_F64, DENSE, values, rank_in + dims, shape);
    char name[64];
    snprintf(name, sizeof name, "%s_%dd", op, dims);
    values = sample((grid){dims, components(dims, rank_out), 0}, wanted, &size);
    CHECK_VALUES(run(name, &u, spacing), values, size);
}

static void cartesian_operators_are_exact_on_quadratics(void) {
    for (int dims = 1; dims <= 3; dims++) {
        check_calculus("laplace", dims, 0, 0, laplace);
        check_calculus("gradient", dims, 0, 1, gradient);
        check_calculus("gradient_squared", dims, 0, 0, gradient_squared);
        check_calculus("divergence", dims, 1, 0, divergence);
    }
    check_calculus("vector_gradient", 2, 1, 2, gradient);
    check_calculus("vector_laplace", 2, 1, 1, laplace);
    check_calculus("tensor_divergence", 2, 2, 1, divergence);
}

/* u = r^2 at r = 1, 2, 3 and 4, the outer two being ghosts. */
static void polar_operators_are_exact_on_quadratics(void) {
    static const double inner_and_step[MAX_VALUES] = {1.5, 1}, step[MAX_VALUES] = {1};
    kg_array *u = TEST_LIST(KG_F64, 1, 4, 9, 16);
    kg_array *v = test_array(KG_F64, DENSE, VALUES(1, 4, 9, 16, 5, 6, 7, 8), KG_SHAPE(2, 4));
    CHECK_CLOSE(run("laplace_polar", &u, inner_and_step), VALUES(4, 4), 2, 1e-15, 0);
    CHECK_CLOSE(run("divergence_polar", &v, inner_and_step), VALUES(6, 9), 2, 1e-15, 0);
    CHECK_LIST(run("gradient_polar", &u, step), 4, 6, 0, 0);
    CHECK_LIST(run("gradient_squared_polar", &u, step), 16, 36);
}

static void only_the_inner_product_conjugates(void) {
    kg_array *pair[] = {test_array(KG_C128, DENSE, VALUES(1, 2, 3, 0), KG_SHAPE(2, 1, 1)),
                        test_array(KG_C128, DENSE, VALUES(0, 1, 2, -1), KG_SHAPE(2, 1, 1))};
    CHECK_LIST(run("inner", pair, spacing), 8, 2);
    CHECK_LIST(run("outer", pair, spacing), -2, 1, 4, 3, 0, 3, 6, -3);
}

/* ---- The cases that py_pde_cases.py writes. */

static real read_number(FILE *file) {
    real value;
    CHECK(fscanf(file, "%Lf", &value) == 1);
    return value;
}

static int read_count(FILE *file, int max) {
    int count = (int)read_number(file);
    CHECK(count >= 0 && count <= max);
    return count;
}

static kg_array *read_array(FILE *file) {
    int parts = read_count(file, 2), ndim = read_count(file, KG_MAX_DIMS);
    int64_t shape[KG_MAX_DIMS], size = parts;
    for (int a = 0; a < ndim; a++) size *= shape[a] = read_count(file, LENGTH);
    real *values = test_values(size);
    for (int64_t i = 0; i < size; i++) values[i] = read_number(file);
    return test_array(parts == 2 ? KG_C128 : KG_F64, DENSE, values, ndim, shape);
}

static void operators_agree_with_py_pde(void) {
    FILE *file = fopen(PY_PDE_CASES, "r");
    if (!file) test_skip("py-pde has not written " PY_PDE_CASES);
    bool met[COUNT_OF(ops)][2] = {{false}};
    char name[64];
    while (fscanf(file, "%63s", name) == 1) {
        double values[MAX_VALUES] = {0};
        kg_array *arrays[MAX_ARRAYS] = {0};
        int count = read_count(file, MAX_VALUES);
        for (int k = 0; k < count; k++) values[k] = (double)read_number(file);
        count = read_count(file, MAX_ARRAYS);
        CHECK(count >= 2);
        for (int k = 0; k < count; k++) arrays[k] = read_array(file);

        const kg_array *wanted = arrays[count - 1], *got = run(name, arrays, values);
        test_check_shape(TEST_HERE(got), got, wanted->ndim, wanted->shape);
        CHECK_CLOSE(got, test_read(wanted), test_size(wanted), 0, 1e-12);
        met[find_op(name) - ops][wanted->dtype == KG_C128] = true;
        test_release();
    }
    fclose(file);
    for (int k = 0; k < COUNT_OF(ops); k++) CHECK(met[k][0] && met[k][1]);
}

TEST_MAIN(TEST(cartesian_operators_are_exact_on_quadratics), TEST(polar_operators_are_exact_on_quadratics),
          TEST(only_the_inner_product_conjugates), TEST(operators_agree_with_py_pde))
