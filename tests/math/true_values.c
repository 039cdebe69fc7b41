/* The true values of the real functions, rounded to long double. */
#include "oracle.h"

#include <float.h>
#include <math.h>

#ifdef KGEN_HAVE_MPFR
#include <mpfr.h>

const char *const oracle_source = "MPFR " MPFR_VERSION_STRING;

/* MPFR's is +inf at -0, where IEEE 754 has -inf. */
static int mpfr_rsqrt(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
    return mpfr_zero_p(x) ? mpfr_ui_div(y, 1, x, rounding) : mpfr_rec_sqrt(y, x, rounding);
}

#define ENTRY(name, ...) [FUNCTION_##name] = mpfr_##name,
static int (*const unary[FUNCTIONS])(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t) = {UNARY_FUNCTIONS(ENTRY)};
static int (*const binary[FUNCTIONS])(mpfr_ptr, mpfr_srcptr, mpfr_srcptr,
                                      mpfr_rnd_t) = {BINARY_FUNCTIONS(ENTRY)};

real oracle_value(int function, real x, real y) {
    MPFR_DECL_INIT(a, DBL_MANT_DIG);
    MPFR_DECL_INIT(b, DBL_MANT_DIG);
    MPFR_DECL_INIT(value, LDBL_MANT_DIG);
    mpfr_set_d(a, (double)x, MPFR_RNDN);
    mpfr_set_d(b, (double)y, MPFR_RNDN);
    if (unary[function])
        unary[function](value, a, MPFR_RNDN);
    else
        binary[function](value, a, b, MPFR_RNDN);
    return mpfr_get_ld(value, MPFR_RNDN);
}
#else
const char *const oracle_source = "long double libm, since MPFR was not found";

static real rsqrtl(real x) { return 1 / sqrtl(x); }

#define ENTRY(name, ...) [FUNCTION_##name] = name##l,
static real (*const unary[FUNCTIONS])(real) = {UNARY_FUNCTIONS(ENTRY)};
static real (*const binary[FUNCTIONS])(real, real) = {BINARY_FUNCTIONS(ENTRY)};

real oracle_value(int function, real x, real y) {
    return unary[function] ? unary[function](x) : binary[function](x, y);
}
#endif

real *oracle_values(int function, int64_t count, const real *x, const real *y) {
    real *values = test_values(count);
#pragma omp parallel
    {
#pragma omp for schedule(dynamic, 64)
        for (int64_t i = 0; i < count; i++) values[i] = oracle_value(function, x[i], y[i]);
#ifdef KGEN_HAVE_MPFR
        mpfr_free_cache(); /* Each thread has its own, which would leak when OpenMP ends the thread. */
#endif
    }
    return values;
}
