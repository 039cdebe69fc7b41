/* The real functions against long double libm and NumPy's tables. Prints the largest errors that it meets.
 * KGEN_MATH_ROUNDS multiplies the number of random arguments. */
#include "loops.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 1 << 14 };

#define LIBM(name, ...)                                                                                      \
    LOOP(libm_##name##_f32, static, , float, float, float, kg_##name##_f32(__VA_ARGS__, KG_MATH_LIBM))       \
    LOOP(libm_##name##_f64, static, , double, double, double, kg_##name##_f64(__VA_ARGS__, KG_MATH_LIBM))
#define UNARY(name, ...) LIBM(name, a)
#define BINARY(name, ...) LIBM(name, a, b)
UNARY_FUNCTIONS(UNARY)
BINARY_FUNCTIONS(BINARY)

#define ENTRY(name, ...) {libm_##name##_f32, libm_##name##_f64},
static loop *const libm[FUNCTIONS][2] = {UNARY_FUNCTIONS(ENTRY) BINARY_FUNCTIONS(ENTRY)};

static real *apply(loop *function, kg_dtype dtype, int64_t count, const real *x, const real *y) {
    void *out = test_alloc(count, sizeof(double));
    function(count, test_encode(dtype, x, count), test_encode(dtype, y, count), out);
    return test_decode(dtype, out, count);
}

/* worst[0] is raised to the largest error of our function, and worst[1] to that of libm's. */
static void measure(int id, kg_dtype dtype, int64_t count, const real *x, const real *y, const real *wanted,
                    double worst[2]) {
    loop *const versions[] = {(dtype == KG_F32 ? tuned_f32 : tuned_f64)[id], libm[id][dtype == KG_F64]};
    for (int v = 0; v < 2; v++) {
        const real *got = apply(versions[v], dtype, count, x, y);
        for (int64_t i = 0; i < count; i++) {
            double error = ulps_between(dtype, got[i], wanted[i]);
            if (error > oracles[id].ulps)
                test_fail(__FILE__, __LINE__, "%s %s %s(%La, %La) is %La, %.2f ULP from %La",
                          v ? "libm" : "tuned", kg_dtype_name(dtype), oracles[id].name, x[i], y[i], got[i],
                          error, wanted[i]);
            worst[v] = fmax(worst[v], error);
        }
    }
}

static void measure_random(int id, kg_dtype dtype, double worst[2]) {
    real *x = test_values(SAMPLES), *y = test_values(SAMPLES), *wanted = test_values(SAMPLES);
    oracle_arguments(&oracles[id], dtype, SAMPLES, x, y);
    for (int i = 0; i < SAMPLES; i++) wanted[i] = oracle_value(&oracles[id], x[i], y[i]);
    measure(id, dtype, SAMPLES, x, y, wanted, worst);
    test_release();
}

static void functions_keep_their_bounds(void) {
    require_vector_loops();
    const char *setting = getenv("KGEN_MATH_ROUNDS");
    long rounds = setting ? strtol(setting, NULL, 10) : 1;
    puts("| Function | Bound | f32 | f64 | libm f32 | libm f64 |");
    for (int id = 0; id < FUNCTIONS; id++) {
        double f32[2] = {0}, f64[2] = {0};
        for (long round = 0; round < rounds; round++) {
            measure_random(id, KG_F32, f32);
            measure_random(id, KG_F64, f64);
        }
        printf("| `%s` | %g | %.2f | %.2f | %.2f | %.2f |\n", oracles[id].name, oracles[id].ulps, f32[0],
               f64[0], f32[1], f64[1]);
    }
}

static real from_hex(kg_dtype dtype, const char *text, char **end) {
    uint64_t bits = strtoull(text, end, 16);
    return dtype == KG_F32 ? kg_f32_from_bits((uint32_t)bits) : kg_f64_from_bits(bits);
}

/* Returns the number of rows of this type, or 0 if NumPy has no table for the function. */
static int read_table(const char *name, kg_dtype dtype, real *x, real *wanted) {
    char line[1024];
    snprintf(line, sizeof line, "%s/umath-validation-set-%s%s.csv", NUMPY_TABLES, name[0] == 'a' ? "arc" : "",
             name + (name[0] == 'a'));
    FILE *file = fopen(line, "r");
    if (!file) return 0;
    const char *prefix = dtype == KG_F32 ? "np.float32," : "np.float64,";
    int rows = 0;
    while (rows < SAMPLES && fgets(line, sizeof line, file)) {
        if (strncmp(line, prefix, strlen(prefix)) != 0) continue;
        char *end;
        x[rows] = from_hex(dtype, line + strlen(prefix), &end);
        wanted[rows++] = from_hex(dtype, end + 1, &end);
    }
    fclose(file);
    return rows;
}

static void numpy_tables_agree(void) {
    require_vector_loops();
    real *x = test_values(SAMPLES), *wanted = test_values(SAMPLES);
    double worst[2] = {0};
    int total = 0;
    for (int id = 0; id < FUNCTIONS; id++)
        for (kg_dtype dtype = KG_F32; dtype <= KG_F64; dtype++) {
            int rows = read_table(oracles[id].name, dtype, x, wanted);
            measure(id, dtype, rows, x, x, wanted, worst);
            total += rows;
        }
    if (total == 0) test_skip("no tables in " NUMPY_TABLES);
    printf("%d rows: at most %g ULP off, and libm %g\n", total, worst[0], worst[1]);
}

static void check_exact(int id, kg_dtype dtype, real x, real y, real wanted) {
    test_context("%s %s(%Lg, %Lg)", kg_dtype_name(dtype), oracles[id].name, x, y);
    CHECK_EQ(*apply((dtype == KG_F32 ? tuned_f32 : tuned_f64)[id], dtype, 1, &x, &y), wanted);
}

/* People take the floor of these, so being near is not enough. */
static void whole_results_are_exact(void) {
    require_vector_loops();
    for (kg_dtype dtype = KG_F32; dtype <= KG_F64; dtype++) {
        for (int n = -149; n < 128; n++) {
            check_exact(FUNCTION_exp2, dtype, n, 0, ldexpl(1, n));
            check_exact(FUNCTION_pow, dtype, 2, n, ldexpl(1, n));
            check_exact(FUNCTION_log2, dtype, ldexpl(1, n), 0, n);
        }
        for (int n = 0; n <= (dtype == KG_F32 ? 10 : 22); n++) {
            check_exact(FUNCTION_log10, dtype, powl(10, n), 0, n);
            check_exact(FUNCTION_pow, dtype, 10, n, powl(10, n));
        }
        for (int n = -250; n <= 250; n++) {
            check_exact(FUNCTION_cbrt, dtype, n * n * n, 0, n);
            check_exact(FUNCTION_pow, dtype, n, 3, n * n * n);
            check_exact(FUNCTION_hypot, dtype, 3 * n, 4 * n, abs(5 * n));
        }
        check_exact(FUNCTION_exp, dtype, 0, 0, 1);
        check_exact(FUNCTION_cos, dtype, 0, 0, 1);
        check_exact(FUNCTION_cosh, dtype, 0, 0, 1);
        check_exact(FUNCTION_erfc, dtype, 0, 0, 1);
    }
}

static void check_fast_circular(int id, kg_dtype dtype, loop *function) {
    real *x = test_values(SAMPLES), limit = dtype == KG_F32 ? 0x1p21 : 0x1p50;
    oracle_arguments(&oracles[id], dtype, SAMPLES, x, x);
    const real *got = apply(function, dtype, SAMPLES, x, x);
    for (int i = 0; i < SAMPLES; i++) {
        test_context("%s %s(%La)", kg_dtype_name(dtype), oracles[id].name, x[i]);
        CHECK_NEAR(got[i], oracles[id].unary(x[i]), fabsl(x[i]) < limit ? 2 * test_epsilon(dtype) : 2);
    }
}

static void fast_sines_are_near_and_bounded(void) {
    require_vector_loops();
    check_fast_circular(FUNCTION_sin, KG_F32, fast_sin_f32);
    check_fast_circular(FUNCTION_sin, KG_F64, fast_sin_f64);
    check_fast_circular(FUNCTION_cos, KG_F32, fast_cos_f32);
    check_fast_circular(FUNCTION_cos, KG_F64, fast_cos_f64);
}

TEST_MAIN(TEST(functions_keep_their_bounds), TEST(numpy_tables_agree), TEST(whole_results_are_exact),
          TEST(fast_sines_are_near_and_bounded))
