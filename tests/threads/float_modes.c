/* A caller's floating-point mode changes no result, and is still there after the call. */
#include "modes.kg.h"
#include "probes.h"
#include "testing.h"
#include <fenv.h>
#include <math.h>
#include <string.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
enum { FLUSH_BITS = 0x8040, STATUS_BITS = 0x3F }; /* flush to zero, and denormals are zero */
static uint64_t get_control(void) { return _mm_getcsr() & ~STATUS_BITS; }
static void flush_subnormals(void) { _mm_setcsr(_mm_getcsr() | FLUSH_BITS); }
#elif defined(__aarch64__)
enum { FLUSH_BITS = 1 << 24 };
static uint64_t get_control(void) {
    uint64_t fpcr;
    __asm__ volatile("mrs %0, fpcr" : "=r"(fpcr));
    return fpcr;
}
static void flush_subnormals(void) { __asm__ volatile("msr fpcr, %0" : : "r"(get_control() | FLUSH_BITS)); }
#else
static uint64_t get_control(void) { return (uint64_t)fegetround(); }
static void flush_subnormals(void) {}
#endif

typedef enum mode { FLUSHING, UPWARD, DOWNWARD, TOWARD_ZERO, TRAPPING, MODES } mode;
static uint64_t control;
static int rounding;

static void enter(mode wanted) {
    static const int directions[MODES] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(rounding = directions[wanted]);
    if (wanted == FLUSHING) flush_subnormals();
#ifdef __GLIBC__
    if (wanted == TRAPPING) feenableexcept(FE_ALL_EXCEPT);
#endif
    control = get_control();
}

static void leave(kg_status status) {
    bool kept = get_control() == control && fegetround() == rounding;
    fesetenv(FE_DFL_ENV);
    CHECK(kept);
    CHECK_OK(status);
}
#define IN_MODE(wanted, call) (enter(wanted), leave(call))
#define FOR_MODES(name) for (mode name = FLUSHING; (name) < MODES; (name)++)

static int64_t large(void) { return test_simulated ? 3000 : 300000; }

static void quotients_are_those_of_ieee_754(void) {
    /* A subnormal result and operand, two roundings that go opposite ways, and each exception. */
    static const float cases[][3] = {{0x1p-126F, 4, 0x1p-128F},
                                     {0x1p-140F, 0x1p-40F, 0x1p-100F},
                                     {1, 3, 0x1.555556p-2F},
                                     {1, 25, 0x1.47ae14p-5F},
                                     {1, 0, INFINITY},
                                     {0x1p127F, 0.25F, INFINITY},
                                     {0, 0, NAN}};
    FOR_MODES(m) FOR_EACH(int, threads, 1, 3) FOR_EACH(int64_t, n, COUNT_OF(cases), large()) {
        test_context("mode %d, %d threads, %d elements", m, threads, (int)n);
        float *x = test_alloc(n, sizeof *x), *y = test_alloc(n, sizeof *y), *z = test_alloc(n, sizeof *z);
        real *wanted = test_values(n);
        for (int64_t i = 0; i < n; i++) {
            const float *row = cases[i % COUNT_OF(cases)];
            x[i] = row[0], y[i] = row[1], wanted[i] = row[2];
        }
        kg_array *a = test_upload(KG_F32, DENSE, x, KG_SHAPE(n)),
                 *b = test_upload(KG_F32, DENSE, y, KG_SHAPE(n));
        kg_array *result = test_empty();
        kg_set_threads(threads);
        if (test_device == KG_CPU) {
            IN_MODE(m, modes_quotient_cpu(x, y, z, n));
            CHECK_VALUES(test_upload(KG_F32, DENSE, z, KG_SHAPE(n)), wanted, n);
        }
        IN_MODE(m, modes_quotient(a, b, result, test_stream));
        CHECK_VALUES(result, wanted, n);
        test_release();
    }
}

static void subnormals_add_up(void) {
    FOR_EACH(int, threads, 1, 3) {
        int64_t n = large();
        real *x = test_values(n);
        for (int64_t i = 0; i < n; i++) x[i] = 0x1p-149L;
        kg_array *a = test_array(KG_F32, DENSE, x, KG_SHAPE(n)), *result = test_empty();
        kg_set_threads(threads);
        IN_MODE(FLUSHING, modes_total(a, result, test_stream));
        CHECK_LIST(result, n * 0x1p-149L);
    }
}

static void values_are_converted_to_nearest(void) {
    static const double cases[][2] = {{0x1p-140, 0x1p-140}, {0x1.0000001p0, 1}, {0x1.fffffffp0, 2}};
    FOR_MODES(m) for (int k = 0; k < COUNT_OF(cases); k++) {
        test_context("mode %d, %a", m, cases[k][0]);
        kg_array *one = TEST_LIST(KG_F32, 1), *result = test_empty();
        IN_MODE(m, modes_scale(cases[k][0], one, result, test_stream));
        CHECK_LIST(result, cases[k][1]);
    }
}

static void printing_is_the_same(void) {
    FOR_MODES(m) {
        char text[100] = "";
        kg_array a = kg_wrap((float[]){0.1F, 0.7F, 0x1p-149F}, KG_F32, KG_CPU, KG_SHAPE(3), NULL);
        FILE *file = fmemopen(text, sizeof text, "w");
        IN_MODE(m, kg_print(file, &a, NULL));
        fclose(file);
        test_context("mode %d: %s", m, text);
        CHECK(strcmp(text, "[  0.1,   0.7, 1e-45]\n") == 0);
    }
}

TEST_MAIN(TEST(quotients_are_those_of_ieee_754), TEST(subnormals_add_up),
          TEST(values_are_converted_to_nearest), TEST(printing_is_the_same))
