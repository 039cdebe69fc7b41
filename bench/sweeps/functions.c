/* A row for each built-in maths function and float type, in cache on one thread. libm gives the expected
 * values. */
#include "exact.kg.h"
#include "kg_float.kg.h"
#include "kg_math.kg.h"
#include "kg_trig.kg.h"
#include "rows.h"

#include <math.h>

enum { LENGTH = 10000 };

struct function {
    bench_workload workload; /* first, so that a job's workload leads here */
    bench_range range;       /* of every operand */
    kg_status (*unary)(const kg_array *, kg_array *, kg_stream);
    double (*of_one)(double);
    kg_status (*binary)(const kg_array *, const kg_array *, kg_array *, kg_stream);
    double (*of_two)(double, double);
    kg_dtype second, result; /* where these are not the row's float */
    const char *peer;        /* where NumPy lacks it */
};

static const struct function *function_of(const bench_job *job) {
    return (const struct function *)job->workload;
}

/* fma is the one function of three. */
static int operands(const struct function *function) {
    return function->unary ? 1 : function->binary ? 2 : 3;
}

static double value_at(bench_job *job, int64_t i) {
    const struct function *function = function_of(job);
    double x = bench_input(job, 0, i);
    if (function->unary) return function->of_one(x);
    if (function->binary) return function->of_two(x, bench_input(job, 1, i));
    return fma(x, bench_input(job, 1, i), bench_input(job, 2, i));
}

static kg_status prepare(bench_job *job) {
    const struct function *function = function_of(job);
    for (int k = 0; k < operands(function); k++) {
        kg_dtype dtype = k == 1 && function->second ? function->second : job->element;
        BENCH_TRY(bench_add_input(job, dtype, function->range, 1, job->shape));
    }
    bench_expectation expect = {value_at, .relative = job->element == KG_F32 ? 1e-6 : 2e-15};
    return bench_add_output(job, function->result ? function->result : job->element, expect, 1, job->shape);
}

static kg_status run(bench_job *job) {
    const struct function *function = function_of(job);
    if (function->unary) return function->unary(job->in, job->out, job->stream);
    if (function->binary) return function->binary(&job->in[0], &job->in[1], job->out, job->stream);
    return kg_float_fma(&job->in[0], &job->in[1], &job->in[2], job->out, job->stream);
}

static double inverse_root(double x) { return 1 / sqrt(x); }
static double sign_of(double x) { return (x > 0) - (x < 0); }
static double clamped(double x) { return fmin(fmax(x, -1), 1); }
static double is_nan(double x) { return isnan(x) != 0; }
static double is_infinite(double x) { return isinf(x) != 0; }
static double is_finite(double x) { return isfinite(x) != 0; }
static double exponent_of(double x) { return ilogb(x) + 1; }
static double mantissa_of(double x) { return ldexp(x, -ilogb(x) - 1); }
static double scaled(double x, double exponent) { return ldexp(x, (int)exponent); }
static double quotient(double a, double b) { return floor(a / b); }

/* clang-format off */
#define SIGNED {-4, 8}
#define POSITIVE {0x1p-4, 16}
#define UNIT {-1, 2}
#define FROM_ONE {1, 16}
#define UNARY(module, name, host, ...) {{#name, prepare, run, NULL}, .unary = module##_##name, .of_one = (host), .range = __VA_ARGS__}
#define BINARY(module, name, host, ...) {{#name, prepare, run, NULL}, .binary = module##_##name, .of_two = (host), .range = __VA_ARGS__}
/* clang-format on */

static const struct function FUNCTIONS[] = {
    UNARY(kg_math, sqrt, sqrt, POSITIVE),
    UNARY(kg_math, rsqrt, inverse_root, POSITIVE),
    UNARY(kg_math, cbrt, cbrt, SIGNED),
    BINARY(kg_math, hypot, hypot, SIGNED),
    BINARY(kg_math, pow, pow, POSITIVE),
    UNARY(kg_math, exp, exp, SIGNED),
    UNARY(kg_math, exp2, exp2, SIGNED),
    UNARY(kg_math, expm1, expm1, SIGNED),
    UNARY(kg_math, log, log, POSITIVE),
    UNARY(kg_math, log2, log2, POSITIVE),
    UNARY(kg_math, log10, log10, POSITIVE),
    UNARY(kg_math, log1p, log1p, POSITIVE),
    UNARY(kg_math, erf, erf, SIGNED, .peer = "SciPy"),
    UNARY(kg_math, erfc, erfc, SIGNED, .peer = "SciPy"),
    UNARY(kg_trig, sin, sin, SIGNED),
    UNARY(kg_trig, cos, cos, SIGNED),
    UNARY(kg_trig, tan, tan, SIGNED),
    UNARY(kg_trig, asin, asin, UNIT),
    UNARY(kg_trig, acos, acos, UNIT),
    UNARY(kg_trig, atan, atan, SIGNED),
    BINARY(kg_trig, atan2, atan2, SIGNED),
    UNARY(kg_trig, sinh, sinh, SIGNED),
    UNARY(kg_trig, cosh, cosh, SIGNED),
    UNARY(kg_trig, tanh, tanh, SIGNED),
    UNARY(kg_trig, asinh, asinh, SIGNED),
    UNARY(kg_trig, acosh, acosh, FROM_ONE),
    UNARY(kg_trig, atanh, atanh, UNIT),
    UNARY(kg_float, floor, floor, SIGNED),
    UNARY(kg_float, ceil, ceil, SIGNED),
    UNARY(kg_float, trunc, trunc, SIGNED),
    UNARY(kg_float, round, round, SIGNED),
    UNARY(kg_float, rint, rint, SIGNED),
    UNARY(kg_float, isnan, is_nan, SIGNED, .result = KG_BOOL),
    UNARY(kg_float, isinf, is_infinite, SIGNED, .result = KG_BOOL),
    UNARY(kg_float, isfinite, is_finite, SIGNED, .result = KG_BOOL),
    BINARY(kg_float, copysign, copysign, SIGNED),
    BINARY(kg_float, fmod, fmod, SIGNED),
    BINARY(kg_float, ldexp, scaled, SIGNED, .second = KG_I32),
    {{"fma", prepare, run, NULL}, .range = POSITIVE},
    UNARY(exact, abs, fabs, SIGNED),
    UNARY(exact, sign, sign_of, SIGNED),
    UNARY(exact, clamp, clamped, SIGNED),
    UNARY(exact, mantissa, mantissa_of, SIGNED),
    UNARY(exact, exponent, exponent_of, SIGNED, .result = KG_I32),
    BINARY(exact, min, fmin, SIGNED),
    BINARY(exact, max, fmax, SIGNED),
    BINARY(exact, div, quotient, POSITIVE),
    BINARY(exact, mod, fmod, POSITIVE),
};

static void add_rows(const char *family, kg_dtype element) {
    for (size_t k = 0; k < sizeof FUNCTIONS / sizeof *FUNCTIONS; k++) {
        const struct function *function = &FUNCTIONS[k];
        bench_row row = {BENCH_ONE_THREAD, family, .workload = &function->workload, .shape = {LENGTH},
                         .element = element};
        row.targets[0] = (bench_target){function->peer ? function->peer : "NumPy", 1};
        bench_name_row(&row, "%s", function->workload.name);
        bench_add_row_like(&row);
    }
}

void bench_add_functions(void) {
    add_rows("functions f32", KG_F32);
    add_rows("functions f64", KG_F64);
}
