/* The real functions, as ops, against MPFR and NumPy's tables. Prints the largest errors, in ULP. */
#include "measure.h"
#include "std_ops.h"

#include "inexact.kg.h"
#include "numbers.kg.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const real *apply(int id, kg_dtype dtype, int64_t count, const real *x, const real *y) {
    kg_array *out = test_empty();
    CHECK_OK(call_function(id, vector_of(dtype, x, count), vector_of(dtype, y, count), out));
    return test_read(out);
}

static tally measure_random(int id, kg_dtype dtype) {
    tally t = {.name = oracles[id].name, .dtype = dtype};
    for (long round = sample_rounds(); round > 0; round--) {
        real *x = test_values(SAMPLES), *y = test_values(SAMPLES);
        oracle_arguments(&oracles[id], dtype, SAMPLES, x, y);
        const real *got = apply(id, dtype, SAMPLES, x, y), *wanted = oracle_values(id, SAMPLES, x, y);
        for (int i = 0; i < SAMPLES; i++)
            tally_add(&t, (result){x[i], y[i], got[i], wanted[i], ulps_between(dtype, got[i], wanted[i])},
                      is_within(bound_of(id, dtype), dtype, got[i], wanted[i]));
        test_release();
    }
    return t;
}

static void functions_keep_their_bounds(void) {
    int64_t faults = 0;
    printf("%ld arguments each, against %s\n", sample_rounds() * SAMPLES, oracle_source);
    puts("| Function | f32 bound | f64 bound | f32 | f64 |");
    for (int id = 0; id < FUNCTIONS; id++) {
        tally f32 = measure_random(id, KG_F32), f64 = measure_random(id, KG_F64);
        printf("| `%s` | %g | %g | %.2f | %.2f |\n", oracles[id].name, bound_of(id, KG_F32),
               bound_of(id, KG_F64), f32.worst.error, f64.worst.error);
        faults += f32.faults + f64.faults;
    }
    CHECK_EQ(faults, 0);
}

/* ---- NumPy's tables. */

static real from_hex(kg_dtype dtype, const char *text, char **end) {
    uint64_t bits = strtoull(text, end, 16);
    return *test_decode(dtype, &bits, 1);
}

/* Returns the number of rows of this type, or 0 if NumPy has no table for the function. */
static int read_table(const char *folder, const char *name, kg_dtype dtype, real *x, real *wanted) {
    char line[4096];
    snprintf(line, sizeof line, "%s/umath-validation-set-%s%s.csv", folder, name[0] == 'a' ? "arc" : "",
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
    CHECK(rows < SAMPLES);
    return rows;
}

/* A few of NumPy's rows are not correctly rounded. There a result may be within its bound of the true value
 * instead. */
static bool agrees_with_row(int id, kg_dtype dtype, real x, real got, real listed) {
    if (is_within(bound_of(id, dtype), dtype, got, listed)) return true;
    real exact = oracle_value(id, x, 0);
    return test_round(dtype, exact) != listed && is_within(bound_of(id, dtype), dtype, got, exact);
}

static void numpy_tables_agree(void) {
    const char *chosen = getenv("KGEN_NUMPY_TABLES"), *folder = chosen ? chosen : NUMPY_TABLES;
    real *x = test_values(SAMPLES), *listed = test_values(SAMPLES);
    int64_t total = 0, faults = 0;
    double worst = 0;
    for (int id = 0; id < UNARY_COUNT; id++)
        for (kg_dtype dtype = KG_F32; dtype <= KG_F64; dtype++) {
            tally t = {.name = oracles[id].name, .dtype = dtype};
            int rows = read_table(folder, t.name, dtype, x, listed);
            const real *got = apply(id, dtype, rows, x, x);
            for (int i = 0; i < rows; i++)
                tally_add(&t, (result){x[i], 0, got[i], listed[i], ulps_between(dtype, got[i], listed[i])},
                          agrees_with_row(id, dtype, x[i], got[i], listed[i]));
            total += rows;
            faults += t.faults;
            worst = fmax(worst, t.worst.error);
        }
    if (total == 0 && !chosen) test_skip("no tables in " NUMPY_TABLES ", and KGEN_NUMPY_TABLES is not set");
    printf("%ld rows in %s: at most %g ULP off\n", (long)total, folder, worst);
    CHECK(total > 0);
    CHECK_EQ(faults, 0);
}

/* ---- Halves. */

enum { HALVES = 1 << 16 };

/* An op on halves widens, computes in f32 and narrows. Three ops do that here, which spares compiling each
 * function twice more. */
static const uint16_t *apply_to_halves(int id, kg_dtype dtype, const kg_array *bits) {
    kg_array *wide[] = {test_empty(), test_empty()}, *y = test_empty(),
             *narrow[] = {test_empty(), test_empty()};
    CHECK_OK(numbers_from_halves(bits, wide[0], wide[1], test_stream));
    CHECK_OK(call_function(id, wide[dtype == KG_BF16], NULL, y));
    CHECK_OK(numbers_to_halves(y, narrow[0], narrow[1], test_empty(), test_stream));
    return test_download(narrow[dtype == KG_BF16]);
}

static int64_t check_every_half(kg_dtype dtype) {
    uint16_t *bits = test_alloc(HALVES, sizeof *bits);
    for (int i = 0; i < HALVES; i++) bits[i] = (uint16_t)i;
    const kg_array *all = test_upload(KG_U16, DENSE, bits, KG_SHAPE(HALVES));
    const real *values = test_decode(dtype, bits, HALVES);
    int64_t faults = 0;
    double worst = 0;
    for (int id = 0; id < UNARY_COUNT; id++) {
        tally t = {.name = oracles[id].name, .dtype = dtype};
        const uint16_t *got = apply_to_halves(id, dtype, all);
        double bound =
            0.5 + (bound_of(id, KG_F32) + 0.5) * (double)(test_epsilon(KG_F32) / test_epsilon(dtype));
        for (int i = 0; i < HALVES; i++) {
            result r = {values[i], 0, values[got[i]], oracles[id].unary((double)values[i]), 0};
            r.error = ulps_between(dtype, r.got, r.wanted);
            tally_add(&t, r, r.error <= bound);
        }
        faults += t.faults;
        worst = fmax(worst, t.worst.error);
    }
    printf("every %s: at most %.5f ULP off\n", kg_dtype_name(dtype), worst);

    kg_array *in_one_op = test_empty();
    CHECK_OK(inexact_exp_of_half(test_upload(dtype, DENSE, bits, KG_SHAPE(HALVES)), in_one_op, test_stream));
    CHECK_VALUES(in_one_op, test_decode(dtype, apply_to_halves(FUNCTION_exp, dtype, all), HALVES), HALVES);
    test_release();
    return faults;
}

static void every_half_keeps_its_bounds(void) {
    int64_t faults = check_every_half(KG_F16);
    CHECK_EQ(faults + check_every_half(KG_BF16), 0);
}

/* ---- Results that are integers must be exact, because programs take their floor. */

static void check_exact(int id, kg_dtype dtype, real x, real y, real wanted) {
    test_context("%s %s(%Lg, %Lg)", kg_dtype_name(dtype), oracles[id].name, x, y);
    CHECK_EQ(*apply(id, dtype, 1, &x, &y), wanted);
    test_release();
}

static void whole_results_are_exact(void) {
    if (test_device != KG_CPU) test_skip("CUDA does not promise it");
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

TEST_MAIN(TEST(functions_keep_their_bounds), TEST(numpy_tables_agree), TEST(every_half_keeps_its_bounds),
          TEST(whole_results_are_exact))
