/* What @fastmath changes, against MPFR. Prints each largest error as a share of what is allowed there. */
#include "measure.h"

#include "inexact.kg.h"

#include <math.h>

enum { QUOTIENT = FUNCTIONS };
static const int columns[] = {QUOTIENT,     FUNCTION_sqrt, FUNCTION_exp,   FUNCTION_exp2,
                              FUNCTION_log, FUNCTION_log2, FUNCTION_log10, FUNCTION_sin,
                              FUNCTION_cos, FUNCTION_tan,  FUNCTION_tanh};

/* The error allowed for one argument: `absolute`, or if that is 0, `ulps`. */
typedef struct allowance {
    double ulps;
    real absolute;
} allowance;

/* Sine and cosine are within `error` up to the angle `limit`. Their quotient has no bound near a pole. */
static allowance circular(int id, real x, real wanted, real error, real limit) {
    if (!(fabsl(x) < limit)) return (allowance){0, INFINITY};
    if (id != FUNCTION_tan) return (allowance){0, error};
    real min_cosine = fabsl(cosl(x)) - error;
    return (allowance){0, min_cosine > 0 ? error * (1 + fabsl(wanted)) / min_cosine + error * fabsl(wanted)
                                         : INFINITY};
}

static allowance logarithm(real x, double ulps, real near_one) {
    return x >= 0.5 && x <= 2 ? (allowance){0, near_one} : (allowance){ulps, 0};
}

/* From the CUDA C++ Programming Guide and the PTX ISA. */
static allowance of_gpu_f32(int id, real x, real wanted) {
    switch (id) {
    case FUNCTION_sqrt: return (allowance){0, 0x1p-23 * fabsl(wanted)};
    case FUNCTION_exp: return (allowance){2 + floor(1.173 * fmin(fabs((double)x), 104)), 0};
    case FUNCTION_log: return logarithm(x, 3, exp2(-21.41));
    case FUNCTION_log2: return logarithm(x, 2, 0x1p-22);
    /* The guide says 2^-24, which an H100 exceeds by 3%. */
    case FUNCTION_log10: return logarithm(x, 3, 0x1p-23);
    case FUNCTION_sin: return circular(id, x, wanted, exp2(-21.41), acosl(-1));
    case FUNCTION_cos:
    case FUNCTION_tan: return circular(id, x, wanted, exp2(-21.19), acosl(-1));
    case FUNCTION_tanh: return (allowance){0, 0x1p-11 * fabsl(wanted)};
    default: return (allowance){2, 0};
    }
}

static allowance allowance_of(int id, kg_dtype dtype, real x, real wanted) {
    if (on_real_gpu() && dtype == KG_F32) return of_gpu_f32(id, x, wanted);
    if (!on_real_gpu() && id >= FUNCTION_sin && id <= FUNCTION_tan)
        return circular(id, x, wanted, 2 * test_epsilon(dtype), dtype == KG_F32 ? 0x1p21 : 0x1p50);
    if (id == QUOTIENT) id = FUNCTION_sqrt; /* correctly rounded too */
    return (allowance){bound_of(id, dtype), 0};
}

static void judge(tally *t, int id, result r) {
    allowance a = allowance_of(id, t->dtype, r.x, r.wanted);
    bool allowed;
    if (a.absolute == 0 || !isfinite(r.wanted)) {
        r.error =
            ulps_between(t->dtype, r.got, r.wanted) / (a.ulps + (on_real_gpu() || a.ulps == 0 ? 0.5 : 0));
        allowed = is_within(a.ulps, t->dtype, r.got, r.wanted);
    } else {
        r.error = isinf(a.absolute) ? 0 : (double)(fabsl(r.got - r.wanted) / a.absolute);
        allowed = r.error <= 1 && (id == FUNCTION_sin || id == FUNCTION_cos ? fabsl(r.got) <= 1 : true);
    }
    tally_add(t, r, allowed);
}

static tally measure_column(int column, kg_dtype dtype) {
    int id = columns[column];
    tally t = {.name = id == QUOTIENT ? "/" : oracles[id].name, .dtype = dtype};
    for (long round = sample_rounds(); round > 0; round--) {
        real *x = test_values(SAMPLES), *y = test_values(SAMPLES);
        oracle_arguments(&oracles[id == QUOTIENT ? FUNCTION_hypot : id], dtype, SAMPLES, x, y);
        kg_array *out = test_empty();
        CHECK_OK(inexact_fast(vector_of(dtype, x, SAMPLES), vector_of(dtype, y, SAMPLES), out, test_stream));
        CHECK_SHAPE(out, SAMPLES, COUNT_OF(columns));
        const real *got = test_read(out) + column;
        const real *wanted = id == QUOTIENT ? NULL : oracle_values(id, SAMPLES, x, y);
        for (int i = 0; i < SAMPLES; i++)
            judge(&t, id,
                  (result){x[i], y[i], got[i * COUNT_OF(columns)], wanted ? wanted[i] : x[i] / y[i], 0});
        test_release();
    }
    return t;
}

static void fast_functions_keep_their_bounds(void) {
    int64_t faults = 0;
    puts("| Function | f32 | f64 |");
    for (int column = 0; column < COUNT_OF(columns); column++) {
        tally f32 = measure_column(column, KG_F32), f64 = measure_column(column, KG_F64);
        printf("| `%s` | %.2f | %.2f |\n", f32.name, f32.worst.error, f64.worst.error);
        faults += f32.faults + f64.faults;
    }
    CHECK_EQ(faults, 0);
}

TEST_MAIN(TEST(fast_functions_keep_their_bounds))
